"""Strong vibration at the rate at which the blades pass."""

from collections.abc import Iterator, Sequence

from edge.diagnose.faults import Fault
from edge.diagnose.harmless import follows_the_air
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import DOMINANT


def rule(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """When the speed wanders, part of so high a line counts as other peaks or, above the velocity band, as
    noise.
    """
    checks = [each for each in sensor.exceeding("blade_pass") if not follows_the_air(sensor, each)]
    if checks and sensor.size("blade_pass") > DOMINANT * checks[0].value:
        tones = tuple(tone for tone in sensor.tones("blade_pass") if tone.clear)
        yield sensor.claim("blade_pass", checks, "blade_pass", "peaks", "flow", tones=tones)


FAULT = Fault(50, rule, ("blade_pass",))
