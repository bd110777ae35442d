"""The one test that every indicator gets: against its limit, and against its reference."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from edge.diagnose.baseline.features import Feature, HealthyRange
from edge.diagnose.baseline.learning import Reference

DEADBAND = 0.9
"""Convention. A value under this share of its limit is back to normal."""
PLAIN = 1.5
"""Convention. A value at this many times its limit is too large to be chance."""


class Check(NamedTuple):
    """`limit` is a standard's or the site's. `usual` and `usual_limit` are the reference's.

    Each is None where there is none. `strength` is 1 at the nearer limit. `least_usual` is the lowest that
    the usual value may be at this speed.
    """

    feature: Feature
    value: float
    strength: float = 0.0
    limit: float | None = None
    usual: float | None = None
    usual_limit: float | None = None
    least_usual: float | None = None

    @property
    def exceeded(self) -> bool:
        return self.strength >= 1

    @property
    def over_limit(self) -> bool:
        return bool(self.limit and self.value >= self.limit)

    @property
    def growth(self) -> float | None:
        return self.value / self.usual if self.usual else None

    @property
    def share_left(self) -> float | None:
        return self.value / self.least_usual if self.least_usual else None


def check(
    feature: Feature, value: float, band: HealthyRange | None, limit: float | None = None, least: float = 0.0
) -> Check:
    """Test one indicator.

    Growth to a value under `least` does not count. Entropy has a limit on each side.
    """
    strength = value / limit if limit else 0.0
    if band is None:
        return Check(feature, value, strength, limit)
    (low, mean, high), settled = band, band.settled
    if feature.measure == "entropy":
        edge = high if value > mean else low
        strength = (value - mean) / (edge - mean) if settled else 0.0
        return Check(feature, value, strength, None, mean, edge if settled else None)
    usual_limit = max(math.exp(high), least) if settled else None
    strength = max(strength, value / usual_limit) if usual_limit else strength
    return Check(feature, value, strength, limit, math.exp(mean), usual_limit, math.exp(low))


def detect(
    values: Mapping[Feature, float],
    reference: Reference,
    limits: Mapping[Feature, float],
    least: Mapping[Feature, float],
) -> dict[Feature, Check]:
    return {
        feature: check(feature, value, reference.get(feature), limits.get(feature), least.get(feature, 0.0))
        for feature, value in values.items()
    }
