"""Belt faults: the belt's own harmonics, slip that grows, and the 1× of a pulley at the other shaft."""

from collections.abc import Iterator, Sequence

from edge.diagnose.baseline.features import Feature
from edge.diagnose.detect import Check, check
from edge.diagnose.faults import Fault
from edge.diagnose.faults.stall import wanders
from edge.diagnose.sensor import NEIGHBOUR_SHARE, Claim, Sensor
from edge.diagnose.shaft_lines import DOMINANT
from edge.diagnose.speed.estimates import Confidence
from edge.diagnose.speed.noise import INTACT
from edge.diagnose.speed.search import MISTAKEN, SAME_SPEED
from edge.diagnose.tones import LineSet, together

MOST_SLIP = 1.08
"""Convention. Belts creep by 1 or 2 %, and the pulleys that were given may be out by 5 %."""
SECOND_LINE = 0.3
"""Convention: 10 dB. A worn belt's second largest line has at least this share of its largest."""
SLIP = Feature("belt_slip")


def checks(sensor: Sensor) -> Iterator[Check]:
    """The ratio is near 1 on any drive, so its strength counts from 1, or from its usual value."""
    if sensor.train and (ratio := sensor.train.belt_slip) and _is_sure(sensor, ratio):
        slip = check(SLIP, ratio, sensor.reference.get(SLIP))
        ranges = [(1.0, MOST_SLIP)] + (
            [(slip.usual, slip.usual_limit)] if slip.usual and slip.usual_limit else []
        )
        yield slip._replace(strength=max(0, *((ratio - usual) / (most - usual) for usual, most in ranges)))


def _is_sure(sensor: Sensor, ratio: float) -> bool:
    """Belts that slip slow the fan, and not the motor. A neighbour's speed lacks the fan's blade pass."""
    speed, estimate, blades = sensor.speed, sensor.speed.estimate, sensor.checks.get(Feature("blade_pass"))
    is_the_fan = speed.measured and (
        not blades or (sensor.size("blade_pass") and (blades.share_left or 1) > INTACT)
    )
    told_hz = estimate.commanded_hz or (estimate.sources.configured_rpm or 0) / 60
    counted, on_the_motor = estimate.confidence == Confidence.COUNTED, sensor.part == "motor"
    # At the fan's own sensors, a neighbour may be taken for the motor.
    low, high = MISTAKEN if on_the_motor else SAME_SPEED
    is_the_motor = low * told_hz < ratio * (speed.hz or 0) < high * told_hz or (counted and on_the_motor)
    return speed.settled and bool(counted or is_the_fan) and is_the_motor


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    if not (sensor.train and sensor.train.belted) or _may_be_a_stall_cell(sensor):
        return
    if (lines := sensor.exceeding("belt")) and _are_the_belts(sensor, lines[0]):
        tones = tuple(tone for tone in sensor.tones("belt") if tone.clear)
        yield sensor.claim(
            "belt", lines, "belt", "belt_slip", "peaks", "harmonics", "other_shafts", tones=tones
        )
    elif slip := sensor.exceeding("belt_slip"):
        signs = f"The fan turns {1 - 1 / slip[0].value:.1%} slower than its pulleys should make it."
        yield sensor.claim("belt", slip, "belt_slip", signs=signs)
    elif (lines := sensor.exceeding("other_shafts")) and _comes_through_the_belts(sensor, others):
        signs = "It is the other shaft's 1×, as from an eccentric or loose pulley."
        yield sensor.claim(
            "belt", lines, "other_shafts", tones=tuple(sensor.tones("other_shafts")[:1]), signs=signs
        )
    elif (lines := sensor.exceeding("order1")) and _pulls_at_another_shaft(sensor, others):
        yield sensor.claim("belt", lines, "order1", supports=True)


def _may_be_a_stall_cell(sensor: Sensor) -> bool:
    """A cell may lie on a line of the belts or a pulley. But those keep exact time, and it wanders."""
    peaks = sensor.tones("subsynchronous") if sensor.exceeding("peaks") and sensor.speed.is_constant else ()
    return any(each.clear and wanders(sensor, each) for each in peaks)


def _are_the_belts(sensor: Sensor, lines: Check) -> bool:
    """A neighbour's line often falls on one of the belt's. A worn belt makes several."""
    *_, second, largest = sorted([0, 0, *(tone.rms for tone in sensor.tones("belt") if tone.clear)])
    alone = second < SECOND_LINE * largest and largest < NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm
    return sensor.size("belt") > DOMINANT * lines.value and not (alone or _spills_from_the_shaft(sensor))


def _spills_from_the_shaft(sensor: Sensor) -> bool:
    """A larger 1× line lies right beside the largest of the belt's."""
    largest = max(sensor.tones("belt"), key=lambda tone: tone.rms)
    width_hz = 3 * sensor.channel.spectrum.step_hz
    return any(
        abs(each.hz - largest.hz) < width_hz and each.rms > largest.rms for each in sensor.tones("order1")
    )


def _pulls_at_another_shaft(sensor: Sensor, others: Sequence[Sensor]) -> bool:
    return any(
        each.shaft_hz != sensor.shaft_hz
        and each.exceeding("other_shafts")
        and _comes_through_the_belts(each, [sensor, *others])
        for each in others
    )


def _comes_through_the_belts(sensor: Sensor, others: Sequence[Sensor]) -> bool:
    """An unbalanced shaft shakes its own bearings far more than the other shaft's."""
    once, *_ = tones = sensor.tones("other_shafts")
    at_source = (each.size("order1") for each in others if each.train and each.train.shaft_hz == once.hz)
    over_a_neighbours = together(tones) > NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm
    return once.clear and over_a_neighbours and once.rms > DOMINANT * max(together(tones), *at_source, 0)


BELT = LineSet("belt", lambda train: [order * (train.belt_hz or 0) for order in (1, 2, 3, 4)], 0.4)
FAULT = Fault(55, rule, ("belt", "belt_slip", "other_shafts"), (BELT,), checks=checks, occasional=SLIP)
