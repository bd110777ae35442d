"""Steady causes that shake a healthy fan's sensors. Each claims what it explains, up to its ceiling."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from edge.config.kinds import ROTOR_FAULTS
from edge.diagnose.baseline.features import HIGH_OCTAVES_HZ, RATIO_MARGIN, WIDE, Feature
from edge.diagnose.detect import DEADBAND, Check, check
from edge.diagnose.faults.unbalance import MOVED, change_turns
from edge.diagnose.indicators import ORDER1, SUBSYNCHRONOUS, VELOCITY, octaves
from edge.diagnose.measure import FLOW
from edge.diagnose.record import PLAIN_CHANGE
from edge.diagnose.sensor import MATERIAL, NEIGHBOUR_SHARE, Claim, Sensor
from edge.diagnose.shaft_lines import OWN_GROUPS
from edge.diagnose.tones import PROMINENT, together
from edge.dsp.spectra import HANN_BINS, Floats, noise_floor
from edge.records import M_S2_PER_UNIT

TONES_SHARE = 0.15
"""Tuned. The most of the acceleration limit that a drive's or a neighbour's pure tones may take."""
MOST_DRIVE_TONES = 8
"""Derived: a drive makes tones at its switching frequency and at twice that, with two pairs of sidebands
each.
"""
OFF_ORDER_BINS = 0.5
"""Derived: a plain line and the speed are each read to a quarter of a bin. The speed adds a thousandth."""
SAME_LEVEL = 1.15
"""Tuned. Entropy moves with the mix of the levels, so it is judged only while each is within this ratio."""
_ROOM_OVER_FLOW = {"acceleration": WIDE, "octave": PLAIN_CHANGE, "blade_pass": PLAIN_CHANGE}


def drive_tones(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """A few pure tones are all that has grown in the high frequencies. Damage makes noise, or many lines."""
    grown = [
        each
        for each in sensor.unexplained
        if each.feature.measure == "octave" and each.feature.at >= HIGH_OCTAVES_HZ
    ]
    if not (grown and sensor.channel.calibrated):
        return
    rest = _without_tones(sensor.indicators.banded)
    left = octaves(sensor.channel, rest)
    if _rms(sensor, sensor.indicators.banded - rest) <= _most_tones(sensor) and all(
        left[each.feature] < RATIO_MARGIN * (each.usual or 0) for each in grown
    ):
        sums = (
            each
            for each in sensor.checks
            if each.measure in ("acceleration", "peak_high", "contrast", "entropy")
        )
        yield Claim("drive", sensor.name, frozenset(each.feature for each in grown).union(sums))


def twin(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """A neighbour's line that nearly meets one of the fan's own beats with it, or stands right beside it."""
    for line in sensor.exceeding("order1", "order2", "harmonics", "blade_pass"):
        beats = line.feature == ORDER1 and sensor.record.recent.beats
        if may_be_a_twin(sensor, line.feature) and (beats or _is_off_its_order(sensor, line.feature)):
            sums = (each for each in sensor.features("overall") if each.row.quantity == "velocity")
            yield Claim("neighbour", sensor.name, frozenset([line.feature, *sums]))
    moved = sensor.checks.get(MOVED)
    small = moved and moved.exceeded and moved.value < NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm
    if small and not sensor.alarmed & ROTOR_FAULTS and change_turns(sensor):
        yield Claim("neighbour", sensor.name, frozenset([MOVED]))


def _is_off_its_order(sensor: Sensor, feature: Feature) -> bool:
    """The power of the fan's own line is centred on its order, even where a moving speed spreads it."""
    at = max(sensor.tones(feature.measure), key=lambda tone: tone.rms).hz / sensor.channel.spectrum.step_hz
    reach = 3 + at * sensor.speed.estimate.drift / 2
    bins = np.arange(math.ceil(at - reach), math.floor(at + reach) + 1)
    centre = float(np.average(bins, weights=sensor.indicators.power[bins]))
    return sensor.speed.measured and sensor.speed.settled and abs(centre - at) > OFF_ORDER_BINS + at / 1000


def may_be_a_twin(sensor: Sensor, feature: Feature = ORDER1) -> bool:
    """A set of the fan's lines has grown, by no more than a neighbour may send."""
    line = sensor.checks.get(feature)
    if not (line and line.exceeded and line.usual and sensor.tones(feature.measure)) or line.over_limit:
        return False
    small = sensor.channel.calibrated and line.value - line.usual < NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm
    return small and not sensor.alarmed & ROTOR_FAULTS


def neighbour(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """Another machine sends its lines and its thumps through the floor.

    A line just under its limit is claimed too, or it would keep an old alarm from clearing.
    """
    groups = ["low", "peaks", *(measure for measure in sensor.indicators.lines if measure not in OWN_GROUPS)]
    nearly = sensor.alarmed and any(each.strength * WIDE > 1 for each in sensor.groups.get("peaks", ()))
    if not (nearly or sensor.exceeding("overall", *groups)) or VELOCITY not in sensor.checks:
        return
    tones, own = _rms(sensor, sensor.indicators.peaks), _own_velocity(sensor, groups)
    most = NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm if sensor.channel.calibrated else own
    most *= DEADBAND if "anomaly" in sensor.alarmed else 1
    if sensor.velocity**2 - own**2 < most**2 and (
        tones <= _most_tones(sensor) or not sensor.indicators.lines
    ):
        sums = {each for each in sensor.features("overall") if _is_usual_without(sensor, each, tones)}
        yield Claim("neighbour", sensor.name, sensor.features(*groups) | sums)


def load(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A damper or the blades' pitch moves the flow noise, and with it all else that the air makes."""
    exceeding = sensor.exceeding("overall", "flow", "blade_pass")
    features = {each.feature for each in exceeding if follows_the_air(sensor, each)}
    entropies = {each.feature for each in exceeding if each.feature.measure == "entropy"}
    if entropies and not all(map(has_its_usual_levels, (sensor, *others))):
        features |= entropies
    if features:
        yield Claim("load", sensor.name, frozenset(features))


def follows_the_air(sensor: Sensor, level: Check) -> bool:
    """Whether it has grown hardly more than the flow noise, which is itself within its limit."""
    flow, room = sensor.checks.get(FLOW), _ROOM_OVER_FLOW.get(level.feature.measure, 0)
    if not (flow and flow.growth and level.growth) or level.over_limit:
        return False
    return level.growth < room * flow.growth and (level.feature.group == "overall" or not flow.exceeded)


def smeared_lines(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """A moving speed spreads the fan's own lines into the bands around them, but adds nothing to the sums."""
    speed = sensor.speed
    if not (speed.moving or speed.estimate.drift) or not (bands := sensor.exceeding("low", "flow")):
        return
    sums = (each for each in sensor.groups["overall"] if each.feature.measure in ("velocity", "acceleration"))
    if all((each.growth or math.inf) < WIDE for each in sums):
        yield Claim(
            "smear",
            sensor.name,
            frozenset(each.feature for each in bands if each.feature.measure == "octave"),
        )


def loud_when_healthy(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """The recordings that the user gave as healthy were over the acceleration limit too."""
    for each in sensor.exceeding("overall"):
        if each.feature.measure != "acceleration" or not (each.limit and each.usual and each.usual_limit):
            continue
        # Only recordings can be learnt over the limit. A level just under it may scatter across it.
        if each.value < (each.usual_limit if each.usual >= each.limit else each.usual / DEADBAND):
            yield Claim("loud_when_healthy", sensor.name, frozenset([each.feature]))


STEADY_CAUSES = (neighbour, load, smeared_lines, loud_when_healthy)


def has_its_usual_levels(sensor: Sensor) -> bool:
    """Whether its main levels are as they were learnt, and no neighbour's lines have come or gone."""
    measures = "flow", "velocity", "acceleration", "high_floor"
    ratios = (each.growth or 1 for each in sensor.checks.values() if each.feature.measure in measures)
    lines = (each for group in ("peaks", "harmonics") for each in sensor.groups.get(group, ()))
    change = sum(
        each.value**2 - each.usual**2 for each in lines if each.usual and each.feature != SUBSYNCHRONOUS
    )
    same_lines = abs(change) <= (MATERIAL * sensor.velocity) ** 2
    return same_lines and all(1 / SAME_LEVEL < ratio < SAME_LEVEL for ratio in ratios)


def _without_tones(power: Floats) -> Floats:
    rest, floor = power.copy(), noise_floor(power)
    for _ in range(MOST_DRIVE_TONES):
        if rest[at := int((rest * (rest > PROMINENT * floor)).argmax())] > PROMINENT * floor[at]:
            rest[at - 4 : at + 5] = floor[at - 4 : at + 5]
    return rest


def _rms(sensor: Sensor, power: Floats) -> float:
    return sensor.channel.scale * max(float(power.sum()) / HANN_BINS, 0) ** 0.5


def _most_tones(sensor: Sensor) -> float:
    channel = sensor.channel
    return (
        TONES_SHARE * sensor.limits.acceleration_g * M_S2_PER_UNIT["g"]
        if channel.calibrated
        else channel.rms / 2
    )


def _own_velocity(sensor: Sensor, groups: Sequence[str]) -> float:
    """The velocity in the fan's own lines, without those of these groups that have grown.

    Or else the usual one.
    """
    grown = {"subsynchronous", *(each.feature.measure for each in sensor.exceeding(*groups))}
    own = together(
        tone for measure, tones in sensor.indicators.lines.items() if measure not in grown for tone in tones
    )
    return own if own and sensor.channel.calibrated else sensor.checks[VELOCITY].usual or 0


def _is_usual_without(sensor: Sensor, feature: Feature, tones: float) -> bool:
    """Whether an overall level would be within its limits without the neighbour."""
    if feature.measure != "acceleration":
        return feature.row.quantity == "velocity"
    each = sensor.checks[feature]
    rest = max(each.value**2 - tones**2, 0) ** 0.5
    return not check(feature, rest, sensor.reference.get(feature), each.limit).exceeded
