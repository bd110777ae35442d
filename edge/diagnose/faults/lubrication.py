"""A bearing that is short of grease: its noise is raised up to the top of the band, and nothing repeats."""

from collections.abc import Iterator, Sequence

from edge.config.kinds import DAMAGE_FAULTS
from edge.diagnose.baseline.features import BEARING_OCTAVES_HZ, RATIO_MARGIN
from edge.diagnose.baseline.learning import FIRST_S
from edge.diagnose.bearings.rules import DEFECT_DEPTH, IN_STEP_DEPTH
from edge.diagnose.bearings.verdict import FAINT, Verdict
from edge.diagnose.detect import DEADBAND, Check
from edge.diagnose.faults import Fault
from edge.diagnose.faults.bearing import damage_claim
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import DOMINANT

RETURNS_WITHIN_H = 72.0
"""Convention. If a lack of grease was the cause, new grease helps for longer than three days of running."""
HELPS_WITHIN_H = FIRST_S / 3600


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """After grease is logged, the alarm stays until the level has been checked, as after any repair."""
    checks, greased_h = sensor.exceeding("high"), sensor.since_greasing_h
    checking = greased_h < HELPS_WITHIN_H and "lubrication" in sensor.alarmed
    if checking and not checks and sensor.speed.settled and sensor.growth and not sensor.channel.clipped:
        helped = [sensor.checks[sensor.channel.high_floor]._replace(strength=1)]
        yield damage_claim(
            sensor, "lubrication", checks=helped, signs="The grease has helped.", advice="Add no more."
        )
    damaged = any(each.housing == sensor.housing and each.alarmed & DAMAGE_FAULTS for each in others)
    if damaged or not (checks and _has_the_signs(sensor) and _is_alone(sensor, others)):
        return
    if checking:
        signs = "Grease was logged, and it has not helped yet."
        yield damage_claim(sensor, "lubrication", checks=checks, signs=signs, advice="Add no more.")
    elif greased_h < RETURNS_WITHIN_H:
        advice = "Add no more grease. Ask an analyst to check the spectra, and plan a bearing change."
        signs = "Grease did not help, or not for long, so this is damage."
        yield damage_claim(sensor, "anomaly", checks=checks, signs=signs, advice=advice)
    else:
        yield damage_claim(sensor, "lubrication", checks=checks, signs="Nothing in it repeats.")


def absent(sensor: Sensor) -> list[str]:
    """It also ends where the noise has turned out to be damage."""
    near = any(sensor.checks[feature].strength >= DEADBAND for feature in sensor.features("high"))
    return ["lubrication"] if not near or _is_damaged(sensor) else []


def _is_damaged(sensor: Sensor) -> bool:
    return bool(sensor.alarmed & DAMAGE_FAULTS or ("anomaly" in sensor.alarmed and sensor.record.damage))


def _has_the_signs(sensor: Sensor) -> bool:
    """Damage rings the housing's resonances, and friction raises the highest frequencies as much."""
    verdict, train = sensor.bearings, sensor.train
    if (
        not (verdict and train)
        or train.sleeve
        or _is_damaged(sensor)
        or any(map(sensor.is_too_loud, sensor.checks))
    ):
        return False
    if "lubrication" in sensor.alarmed:  # a faint family comes and goes, and must not make it damage for good
        return not verdict.faults
    raised = sensor.features("high").union(each.feature for each in sensor.exceeding("flow"))
    return not _repeats(verdict) and _rises_to_the_top([sensor.checks[feature] for feature in raised])


def _repeats(verdict: Verdict) -> bool:
    """A line that only impacts can make counts at any rate, as the bearing's own rates may not be known."""
    at_a_defect = max(verdict.depths.values(), default=0) >= DEFECT_DEPTH
    anywhere = verdict.lines.depth.max(initial=0) > IN_STEP_DEPTH
    return bool(at_a_defect or anywhere) or any(match.strength >= FAINT for match in verdict.matches)


def _rises_to_the_top(checks: Sequence[Check]) -> bool:
    """A signal whose sample rate is too low for the bearing's octaves cannot show it."""
    floor = max((each.growth or 0 for each in checks if each.feature.measure == "high_floor"), default=0)
    octaves = {
        each.feature.at: each.growth for each in checks if each.feature.measure == "octave" and each.growth
    }
    if floor < RATIO_MARGIN or (top_hz := max(octaves, default=0)) < BEARING_OCTAVES_HZ:
        return False
    return octaves[top_hz] >= DOMINANT * max(octaves.values())


def _is_alone(sensor: Sensor, others: Sequence[Sensor]) -> bool:
    """Two bearings do not run dry at the same moment, so noise that grows at both has another cause."""
    apart = (each for each in others if each.housing != sensor.housing and "lubrication" not in each.alarmed)
    alike = any(
        each.exceeding("high") and (each.growth or 0) > DOMINANT * (sensor.growth or 0) for each in apart
    )
    return "lubrication" in sensor.alarmed or not alike


FAULT = Fault(48, rule, ("high",), absent=absent)
