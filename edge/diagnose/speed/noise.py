"""What the noise between the lines says of the speed. A neighbour sends lines through the floor, and
little noise."""

import math
from collections.abc import Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from edge.diagnose.baseline.features import Feature, HealthyRange
from edge.diagnose.baseline.law import USUAL_POWER, Point
from edge.diagnose.baseline.learning import Baseline, Reference, Statistic
from edge.diagnose.measure import FLOW, Measured
from edge.diagnose.sensors.check import RUNNING_G
from edge.records import M_S2_PER_UNIT

INTACT = 0.6
"""Tuned. Load and weather leave at least this share of a running fan's noise."""
NOISY = 1.8
"""Tuned. Stall multiplies the flow noise by more than this, and a damper seldom does."""
BEARING_POWER = 1.5
"""Convention. The noise of rolling grows with a power of the speed between 1 and 2."""
LOST = 0.25
"""Convention: 12 dB under the least that is usual. The fan has stopped, or the sensor does not hear it."""


class NoiseRatio(NamedTuple):
    """Noise over the least that is usual, at the sensor that has kept most of it.

    `mean` is of the flow noise and the bearing noise, and `highest` of the band that has fallen least.
    """

    mean: float
    highest: float


class Noise:
    """The noise of one frame, compared with what `baseline` has learnt.

    Without that, it gives no ratio or speed.
    """

    def __init__(
        self, channels: Sequence[Measured], baseline: Baseline, duty: tuple[float | None, ...]
    ) -> None:
        self.channels, self._baseline, self._duty = channels, baseline, duty

    @property
    def faint(self) -> bool:
        """No sensor hears the high frequencies of a running bearing."""
        most = RUNNING_G * M_S2_PER_UNIT["g"]
        return all(each.calibrated and each.floors[each.high_floor] < most for each in self.channels)

    @property
    def level(self) -> float:
        return max((each.rms for each in self.channels), default=0.0)

    @property
    def rolling(self) -> float:
        """The bearings' noise, which blasts, knocks and neighbours leave as it is."""
        return max((each.floors[each.high_floor] for each in self.channels), default=0.0)

    @property
    def flow(self) -> float:
        return max((each.floors[FLOW] for each in self.channels), default=0.0)

    @property
    def fastest_learnt_hz(self) -> float:
        return max((state.point.rpm or 0 for state in self._baseline.states), default=0) / 60

    def ratio(self, hz: float | None) -> NoiseRatio | None:
        """The noise over what would be usual if the fan turned at this speed."""
        point = Point(hz and 60 * hz, *self._duty)
        ratios = [_ratio(each, self._baseline.reference(each.subject, point)) for each in self.channels]
        known = [ratio for ratio in ratios if ratio]
        return NoiseRatio(*map(max, zip(*known, strict=True))) if known else None

    def least_usual(self, channel: Measured, feature: Feature, hz: float) -> float | None:
        band = self._baseline.reference(channel.subject, Point(60 * hz, *self._duty)).get(feature)
        return _least(band) if band else None

    def is_raised(self, hz: float) -> bool:
        """The flow noise is far more than this speed explains, so it may hide the shaft's lines."""
        usual = (
            self._baseline.reference(each.subject, Point(60 * hz, *self._duty)).get(FLOW)
            for each in self.channels
        )
        return any(
            band and each.floors[FLOW] > NOISY * math.exp(band.mean)
            for each, band in zip(self.channels, usual, strict=True)
        )

    def is_intact(self, hz: float) -> bool:
        """True where nothing was learnt, unless it is faint."""
        ratio = self.ratio(hz)
        return ratio.mean >= INTACT if ratio else not self.faint

    def speed_hz(self, full_hz: float) -> float | None:
        """A rough speed, from the slowest one that was learnt. `full_hz` stands in for an unknown one.

        A speed that was learnt for only a few seconds may be a mistake, so it counts last.
        """
        first_s = self._baseline.first_s
        for state in sorted(
            self._baseline.states, key=lambda s: (s.seconds < first_s, s.point.rpm or math.inf)
        ):
            shares = (_speed_share(each, state.subjects.get(each.subject, {})) for each in self.channels)
            if share := max(shares, default=0):
                return (state.point.rpm or 60 * full_hz) / 60 * share
        return None


def _speed_share(channel: Measured, learnt: Mapping[Feature, Statistic]) -> float:
    """The speed that would give this noise, over the speed at which it was learnt. 0 if it was not."""
    shares = [
        (channel.floors[band] / math.exp(learnt[band].mean)) ** (1 / power)
        for band, power in ((FLOW, USUAL_POWER), (channel.high_floor, BEARING_POWER))
        if band in learnt
    ]
    return geometric_mean(shares) if shares else 0.0


def _least(band: HealthyRange) -> float:
    return math.exp(band.low if band.settled else band.mean)


def _ratio(channel: Measured, usual: Reference) -> NoiseRatio | None:
    ratios = {f: level / _least(usual[f]) for f, level in channel.floors.items() if f in usual}
    own = [ratios[feature] for feature in (FLOW, channel.high_floor) if feature in ratios]
    return NoiseRatio(geometric_mean(own), max(ratios.values())) if own else None
