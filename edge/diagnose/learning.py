"""What each frame adds to the record. An indicator that a fault touches is not learnt, and the others are."""

from collections.abc import Sequence

from edge.config.kinds import DAMAGE_FAULTS
from edge.diagnose.baseline.features import Feature
from edge.diagnose.clearing import is_reliable
from edge.diagnose.entropy import Entropy
from edge.diagnose.faults import faults
from edge.diagnose.faults.bearing import share_of_the_alarmed
from edge.diagnose.faults.stall import may_be_stalled
from edge.diagnose.frames import Frame
from edge.diagnose.harmless import has_its_usual_levels
from edge.diagnose.long_signal import LongSignal
from edge.diagnose.measure import FLOW
from edge.diagnose.passing import is_shaken_by_noise
from edge.diagnose.record import FanRecord, Reading
from edge.diagnose.sensor import Sensor
from edge.diagnose.speed.noise import LOST, NOISY
from edge.diagnose.tones import together

_NOT_LEARNT = ("entropy", "contrast", "order1_moved", "pulsation")
"""The first is learnt for all sensors together, and the others have fixed limits."""


def add_to_averages(sensor: Sensor, frame: Frame) -> None:
    """Update the indicators that span several frames. Call it before the rules."""
    recent, once = sensor.record.recent, together(sensor.tones("order1"))
    if not sensor.speed.is_constant:
        recent.long_signal = LongSignal()
    elif sensor.train and sensor.train.pole_pass_hz:
        recent.long_signal.add(sensor.channel, frame.end_s)
    if once and sensor.speed.settled:
        recent.first_orders.append(once)
    else:
        recent.first_orders.clear()
    recent.add_vector(sensor.vector, frame.span_s)


def note_frame(sensors: Sequence[Sensor], end_s: float) -> None:
    """Remember what the rules will need from this frame when they judge the next ones."""
    for sensor in sensors:
        recent, others = sensor.record.recent, [each for each in sensors if each is not sensor]
        if sensor.speed.state == "stopped":
            recent.peak_hold_ratio = 1.0
            recent.velocities.clear()
            recent.latest.clear()
        elif sensor.velocity:
            recent.add(end_s, sensor.velocity, sensor.channel.envelope)
        sensor.record.by_occasional = _by_occasional(sensor)
        recent.own_causes = frozenset(claim.cause for claim in sensor.claims if not claim.supports)
        _note_peak(sensor)
        recent.least_shares = _least_shares(sensor, others)


def _by_occasional(sensor: Sensor) -> list[str]:
    causes = {(claim.cause, each.feature) for claim in sensor.claims for each in claim.checks}
    kept = sensor.alarmed.intersection(sensor.record.by_occasional)
    return [kind for kind, fault in faults().items() if kind in kept or (kind, fault.occasional) in causes]


def _note_peak(sensor: Sensor) -> None:
    recent, peak = sensor.record.recent, next((t for t in sensor.tones("subsynchronous") if t.clear), None)
    recent.subsynchronous_hz = peak.hz if peak else None
    if (sensor.growth_of(FLOW) or NOISY) < NOISY**0.5:
        recent.peak_in_calm_air = peak


def _least_shares(sensor: Sensor, others: Sequence[Sensor]) -> dict[str, float]:
    kinds = {kind for each in others for kind in each.alarmed & DAMAGE_FAULTS}
    least = {kind: share for kind, share in sensor.record.recent.least_shares.items() if kind in kinds}
    for kind in kinds:
        if share := share_of_the_alarmed(sensor, kind, others):
            least[kind] = min(least.get(kind, share), share)
    return least


def learn(
    record: FanRecord, sensors: Sequence[Sensor], entropy: Entropy, span_s: float, for_trend: bool
) -> None:
    """Learn from a frame of steady running."""
    calm = _calm(sensors, record.baseline.trusts_all)
    any_damage, stalled = any(each.record.damage for each in sensors), any(map(may_be_stalled, sensors))
    for sensor in calm:
        channel = sensor.channel
        if for_trend:
            levels = sensor.velocity, channel.floors[FLOW], channel.envelope
            sensor.record.add(Reading(record.running_h, sensor.speed.rpm or 0.0, *levels))
        # Damage is heard at every bearing. If that were learnt, their sensors would seem deaf after the
        # repair.
        touched = _touched(sensor) | _missed_lines(sensor) | ({channel.high_floor} if any_damage else set())
        touched |= sensor.features("low", "flow", "high", "overall") if stalled else set()
        values = {
            feature: each.value
            for feature, each in sensor.checks.items()
            if feature.measure not in _NOT_LEARNT
        }
        record.baseline.spellings[channel.subject.name] = channel.name
        record.learn(channel, entropy.point, values, touched, span_s)
    if entropy.values and (
        record.baseline.trusts_all or (len(calm) == len(sensors) and all(map(_is_usual, calm)))
    ):
        record.baseline.learn(entropy.point, entropy.subject, entropy.values, span_s)


def _calm(sensors: Sequence[Sensor], called_healthy: bool) -> list[Sensor]:
    """The sensors that may be learnt from. Large noise may have raised any indicator of any sensor."""
    if not called_healthy and any(map(is_shaken_by_noise, sensors)):
        return []
    return [each for each in sensors if is_reliable(each) and not each.channel.moments.knocked]


def _touched(sensor: Sensor) -> set[Feature]:
    groups = {group for kind in sensor.alarmed & faults().keys() for group in faults()[kind].groups}
    groups |= {each.feature.group for each in sensor.record.alarm_margins.values()}
    groups |= {"high"} if sensor.record.damage else set()
    touched = {*sensor.claimed, *(each.feature for each in sensor.unexplained), *sensor.features(*groups)}
    return touched | sensor.features("overall") if groups or sensor.unexplained else touched


def _missed_lines(sensor: Sensor) -> set[Feature]:
    """A speed that is slightly wrong misses the high lines, which would then be learnt as far too small."""
    lines = (each for each in sensor.checks.values() if each.feature.measure in sensor.indicators.lines)
    return {each.feature for each in lines if not sensor.speed.measured or (each.share_left or 1) < LOST}


def _is_usual(sensor: Sensor) -> bool:
    return not (sensor.claims or sensor.alarmed or sensor.unexplained) and has_its_usual_levels(sensor)
