"""What is back to normal at one sensor, and what must stand although it is not seen."""

from collections.abc import Iterator, Sequence, Set

from edge.config.kinds import DAMAGE_FAULTS, KINDS
from edge.diagnose import damage
from edge.diagnose.baseline.features import WIDE
from edge.diagnose.baseline.law import STEEPEST_POWER
from edge.diagnose.detect import DEADBAND, Check
from edge.diagnose.faults import faults
from edge.diagnose.indicators import PEAKS, VELOCITY
from edge.diagnose.sensor import NEIGHBOUR_SHARE, Sensor
from edge.diagnose.sensors import CONDITIONS
from edge.diagnose.sensors.signs import hears_again, is_intact
from edge.records import Finding, Witness

AlarmKey = tuple[Witness, str]
"""A witness and an alarm kind."""


def is_reliable(sensor: Sensor) -> bool:
    """Whether the sensor hears the fan as it did before, and nothing is wrong with its signal."""
    faulty = sensor.channel.clipped or any(claim.cause in CONDITIONS for claim in sensor.claims)
    return not faulty and is_intact(sensor, bands=3)


def witness_of(check: Check) -> Witness | None:
    """The witness that would report this anomaly. Entropy and the velocity limits are reported separately."""
    grown = check.usual_limit and check.value >= DEADBAND * check.usual_limit
    if check.feature.measure == "entropy" or (check.feature == VELOCITY and not grown):
        return None
    return "baseline" if grown and check.feature.measure != "impacts" else "physics"


def absent(sensor: Sensor) -> set[AlarmKey]:
    """The alarms that are absent at this sensor. Call it only if the fan's state allows an alarm to clear."""
    cases: set[AlarmKey] = (
        {("physics", "sensor")} if hears_again(sensor) and not sensor.channel.clipped else set()
    )
    if is_reliable(sensor):
        cases |= {("physics", kind) for kind in (*_within_limits(sensor), *_absent_faults(sensor))}
        cases.update(_absent_anomalies(sensor))
    return {
        case for case in cases if not (is_too_slow(sensor, case[1]) or _is_over_its_margin(sensor, case[1]))
    }


def _is_over_its_margin(sensor: Sensor, kind: str) -> bool:
    """Limits are wider at another speed or load. An alarm must still go back under the margin that raised it.

    What is over the wider limit too has been judged by the rules.
    """
    margin = sensor.record.alarm_margins.get(kind)
    check = sensor.checks.get(margin.feature) if margin and margin.feature not in sensor.claimed else None
    if not (margin and check and check.growth) or check.exceeded:
        return False
    growth = min(check.growth * fading(sensor, kind), check.share_left or check.growth)
    return growth >= DEADBAND * margin.growth


def is_too_slow(sensor: Sensor, kind: str) -> bool:
    """No law says how some kinds fade with speed, so they need nearly the speed at which they were found."""
    has_no_law = kind in ("anomaly", "lubrication", "band", "electrical")
    found_rpm = sensor.record.alarm_rpm.get(kind, 0) if has_no_law else 0
    return (sensor.speed.rpm or found_rpm) < damage.SLOWEST_REPAIR * found_rpm


def unrepaired(sensor: Sensor, alarms: Sequence[Finding], gone: Set[AlarmKey]) -> Iterator[Finding]:
    """The alarms of damage that must stay active.

    Damage that has a name keeps only the alarm of that name.
    """
    named = any(each.kind in DAMAGE_FAULTS for each in alarms)
    for alarm in alarms:
        if alarm.kind in DAMAGE_FAULTS or (alarm.damage and not named):
            unfounded = alarm.witness == "baseline" and not sensor.reference
            if (alarm.witness, alarm.kind) not in gone or not (unfounded or _is_mended(sensor)):
                yield alarm


def _is_mended(sensor: Sensor) -> bool:
    """If the speed is mistaken, impacts that match no defect may still be the old damage."""
    heard_elsewhere = any(claim.supports and claim.cause not in sensor.alarmed for claim in sensor.claims)
    ratios = (each for each in sensor.checks.values() if each.feature.measure in ("family", "impacts"))
    return damage.is_repaired(sensor) and (heard_elsewhere or not any(each.exceeded for each in ratios))


def _is_small(sensor: Sensor, kind: str, check: Check) -> bool:
    """Whether it is back to normal, even at the peak of a beat and at the speed where the alarm was found."""
    if check.feature.row.quantity != "velocity":
        return check.strength < DEADBAND
    return check.strength * sensor.record.recent.peak_hold_ratio * fading(sensor, kind) < DEADBAND


def _within_limits(sensor: Sensor) -> Iterator[str]:
    zones, mm_s = sensor.limits.mm_s, sensor.channel.in_mm_s(sensor.velocity)
    for kind, most in (("velocity", zones.alarm), ("velocity_shutdown", zones.shutdown)):
        if mm_s and _is_small(sensor, kind, Check(VELOCITY, mm_s, mm_s / most)):
            yield kind


def _absent_faults(sensor: Sensor) -> Iterator[str]:
    for kind, fault in faults().items():
        if fault.absent:
            yield from (each for each in fault.absent(sensor) if each == kind)
        elif _could_be_seen(sensor, kind):
            groups = (sensor.groups.get(group, ()) for group in fault.clears_by or fault.groups)
            own = (each for group in groups for each in group if each.strength)
            gone = all(_is_small(sensor, kind, each) or _is_harmless(sensor, kind, each) for each in own)
            if gone and fault.also_absent(sensor):
                yield kind


def _could_be_seen(sensor: Sensor, kind: str) -> bool:
    needed = faults()[kind].occasional if kind in sensor.record.by_occasional else None
    looked = bool(sensor.indicators.lines) and (needed is None or needed in sensor.checks)
    return looked and not _may_have_moved(sensor)


def _may_have_moved(sensor: Sensor) -> bool:
    """A speed from the vibration alone may be mistaken. Unexplained velocity may then be the old fault."""
    unexplained = any(each.feature in (PEAKS, VELOCITY) for each in sensor.unexplained)
    return unexplained and not sensor.speed.estimate.reported


def _is_harmless(sensor: Sensor, kind: str, check: Check) -> bool:
    """What a harmless cause has claimed keeps no alarm active, unless it may be the fault on a slower fan."""
    if sensor.claimed.get(check.feature, "anomaly") in KINDS:
        return False
    faded = fading(sensor, kind)
    in_mm_s = check.feature.row.quantity == "velocity" and sensor.channel.calibrated
    return not in_mm_s or faded < WIDE or faded * check.value < NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm


def fading(sensor: Sensor, kind: str) -> float:
    """The most by which a velocity may have fallen with the speed, since its alarm was found."""
    rpm = sensor.speed.rpm
    return float(max(sensor.record.alarm_rpm.get(kind, 0) / rpm, 1) ** STEEPEST_POWER) if rpm else 1.0


def _absent_anomalies(sensor: Sensor) -> Iterator[AlarmKey]:
    unclaimed = (each for feature, each in sensor.checks.items() if feature not in sensor.claimed)
    present = {witness_of(each) for each in unclaimed if each.strength >= DEADBAND}
    verdict, named = sensor.bearings, any(claim.cause in DAMAGE_FAULTS for claim in sensor.claims)
    if "baseline" not in present:
        yield "baseline", "anomaly"
    if "physics" not in present and (not verdict or "anomaly" in verdict.absent or named):
        yield "physics", "anomaly"
        if verdict and not verdict.faults:
            yield "physics", "other_fault"
