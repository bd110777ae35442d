"""How a healthy level may change with speed and load.

A level grows with the square of speed as a rule, and with its cube at most. A slower fan need not shake
less, but its bearings are quieter. The limit at any speed is the lowest that this law allows from any speed
that was learnt, so a fault cannot lift it by growing a little at each new speed.
"""

import math
from typing import NamedTuple

from edge.diagnose.baseline.features import WIDE, Feature, HealthyRange

USUAL_POWER = 2.0
"""Derived: the forces of unbalance and of the air grow with the square of speed."""
STEEPEST_POWER = 3.0
"""Derived: below the first resonance, the velocity from unbalance grows with the cube of speed."""
LEAST_POWER = 0.5
"""Convention. A bearing's noise falls with at least this power of the speed."""
SAME_SPEED = 0.05
"""Convention. Within this share, vibration changes by far less than any margin."""
OTHER_LOAD = 1.5
"""Tuned. More room for bearing noise at another load, and for a part that was just repaired. Lines and flow
noise get its square, also at another speed, where they may meet a resonance."""


class Point(NamedTuple):
    """An operating point. A part is None where it is not known."""

    rpm: float | None
    load: float | None = None
    pitch_deg: float | None = None

    def speed_over(self, other: "Point") -> float:
        return self.rpm / other.rpm if self.rpm and other.rpm else 1.0

    def speed_gap(self, other: "Point") -> float:
        return abs(math.log(self.speed_over(other))) if self.rpm and other.rpm else SAME_SPEED


def moved(feature: Feature, band: HealthyRange, speed_ratio: float, other_load: bool) -> HealthyRange:
    """A range that was learnt at another operating point, moved to this one."""
    if not feature.is_level:
        return band
    faster, slower = math.log(max(speed_ratio, 1)), math.log(min(speed_ratio, 1))
    room = other_load if feature.group == "high" else 2
    reach = max(band.high - band.mean, math.log(WIDE * feature.row.margin)) + room * math.log(OTHER_LOAD)
    if feature.group == "high":
        # What is left on a very slow fan is the sensor's own noise, so the limit stays over the usual level.
        reach = max(reach + LEAST_POWER * slower, math.log(feature.row.margin))
    return HealthyRange(
        band.mean + STEEPEST_POWER * slower,
        band.mean + USUAL_POWER * faster,
        band.mean + STEEPEST_POWER * faster + reach,
    )
