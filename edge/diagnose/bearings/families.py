"""Families of lines in the envelope spectrum: the harmonics of one rate, with their sidebands.

Healthy bearings show their defect frequencies too, and any long record makes a faint line prominent. So
what counts is how deep a family is, and that it is no part of some other pattern.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import median

import numba
import numpy as np

from edge.diagnose.bearings.lines import RATE_ERROR, Mask, band_weights, find_lines
from edge.diagnose.drivetrain import Defect, Drivetrain
from edge.dsp.envelope import PLAIN_ROW, Modulation
from edge.dsp.spectra import HANN_BINS, Floats, noise_quantile
from edge.records import Samples

HARMONICS = np.arange(1, 7)
SIDEBANDS = np.array([-2, -1, 1, 2])
_MEMBERS = np.array([(order, side) for order in HARMONICS for side in (0, *SIDEBANDS)], float)
COUNTED = 4
"""The harmonics that make up a family's depth."""
MOST_TRIED = 4
FEWEST_LINES = 3
"""Derived: noise gives a line or two in any long spectrum, but not three at related rates."""
SLIP = {
    "inner_race": (0.985, 1.025),
    "outer_race": (0.965, 1.015),
    "ball": (0.965, 1.015),
    "cage": (0.96, 1.02),
}
"""Convention. The share of its calculated rate at which each defect may strike.

Slip slows the cage, which raises the inner race's rate and lowers the rest. Thrust does the reverse.
"""
UNMEASURED_SPEED = (0.975, 1.005)
"""Convention. How far a motor runs from the speed on its name plate."""
SAME_DEFECT = 0.015
"""Derived: slip moves one defect's rate by this share."""
SAME_HUMP = 0.03
"""Derived: the width of the hump that a ball makes, whose axis of spin wanders."""
HUMP_HEIGHTS = (5.0, 2.0, 1.5)
"""Tuned. How far a ball's two harmonics and its sidebands stand over the noise, as medians of eleven bins."""
FAMILY_SHARE = 0.35
"""Tuned. The least share of the nearby lines' power. A family with less may be a few lines of a rattle."""
AS_DEEP = 0.6
"""Tuned. A family is part of a slower one if its fractions have this share of its first line's depth."""


@dataclass(frozen=True, slots=True)
class Family:
    """`depths` is bands × harmonics, and `depth` sums it up for `row`, the band that shows it best.
    `whitened_depth` leaves out the plain band, and so all that keeps exact time.

    `source` names the shaft, belt or mains that it keeps step with. It is not `distinct` if it may be a
    few lines of a larger pattern. A family that is `smeared` has humps in place of lines. `sharpness` is
    the fourth harmonic over the first: impacts have many harmonics, and a smooth swell hardly any.
    """

    hz: float
    depths: Floats
    row: int
    depth: float
    whitened_depth: float
    spacing_hz: float = 0.0
    sidebands: tuple[int, ...] = ()
    sideband_depth: float = 0.0
    source: str | None = None
    sharpness: float = 0.0
    distinct: bool = True
    smeared: bool = False

    @property
    def harmonics(self) -> list[int]:
        return HARMONICS[self.depths.any(axis=0)].tolist()

    @property
    def plain_depth(self) -> float:
        return float(np.linalg.norm(self.depths[PLAIN_ROW, :COUNTED]))

    @property
    def on_a_shaft_harmonic(self) -> bool:
        """Whether it is in step with the shaft, and not with the blades, the mesh, the belt or the mains."""
        return bool(self.source and self.source.endswith("×"))

    @property
    def members_hz(self) -> Samples:
        """Sidebands below zero fold back."""
        return np.asarray(abs(_MEMBERS @ (self.hz, self.spacing_hz)))


class Families:
    """Searches one envelope spectrum. A line that is `taken` by one family is no evidence for another."""

    def __init__(self, envelope: Modulation, train: Drivetrain, measured: bool) -> None:
        self.envelope, self.train, self.measured = envelope, train, measured
        self.lines = lines = find_lines(envelope)
        self._weights = band_weights(envelope)
        self._in_step = np.zeros(len(lines.hz), bool)
        for name, rate_hz in ({"": train.shaft_hz} | train.others).items():
            self._in_step |= lines.harmonics_of(rate_hz) & (lines.hz < train.top_hz(name))
        self._taken_hz = np.empty(0)
        self._set_free(np.ones(len(lines.hz), bool))

    def take(self, family: Family) -> None:
        self._taken_hz = np.append(self._taken_hz, family.members_hz)
        self._set_free(self._free & ~self._members(family) & ~self.lines.harmonics_of(family.hz))

    @property
    def deepest(self) -> float:
        """An upper bound on the depth of any family in the whitened bands."""
        return COUNTED**0.5 * float(
            (self.lines.depths.max(axis=1, initial=0) * self._weights)[:PLAIN_ROW].max()
        )

    def range_hz(self, defect: Defect) -> tuple[float, float]:
        (low, high), (slower, faster) = SLIP[defect.kind], (1, 1) if self.measured else UNMEASURED_SPEED
        return (
            defect.hz * low * slower * (1 - defect.tolerance) - self.lines.step_hz / 2,
            defect.hz * high * faster * (1 + defect.tolerance) + self.lines.step_hz / 2,
        )

    def of_defect(self, defect: Defect) -> Iterator[Family]:
        for family in self.within(self.range_hz(defect), defect.spacing_hz):
            # The cage's sidebands slip with the ball's rate.
            slipped = defect.kind == "ball" and not defect.tolerance
            yield (
                self._with_sidebands(family, defect.spacing_hz * family.hz / defect.hz) if slipped else family
            )

    def within(
        self, range_hz: tuple[float, float], spacing_hz: float, in_step_too: bool = True
    ) -> Iterator[Family]:
        """The families whose first harmonic is one of the deepest lines in `range_hz`."""
        low_hz, high_hz = range_hz
        for lines in self._by_depth[: 1 + in_step_too]:
            for first in [at for at, hz in lines if low_hz <= hz <= high_hz][:MOST_TRIED]:
                if family := self._family(first, spacing_hz):
                    yield family

    def plain_depth(self, defects: Iterable[Defect]) -> float:
        """The greatest depth at any rate that these defects may have, noise included: it is never zero."""
        ranges_hz = np.array(_joined(map(self.range_hz, defects)))
        power, step_hz = self.envelope.power[PLAIN_ROW], self.envelope.step_hz
        return _greatest_depth(power, step_hz, ranges_hz, self.train.shaft_hz, self._taken_hz)

    def smeared_ball(self, defect: Defect) -> Family | None:
        """A ball's spin axis wanders, so its defect strikes in bursts, whose lines are humps.

        It takes humps at two harmonics, and at a pair of the cage's sidebands.
        """
        envelope, step_hz = self.envelope, self.envelope.step_hz
        reach = round(SAME_HUMP / 2 * defect.hz / step_hz)
        # With fewer bins, a hump looks like a line. Beside a shaft harmonic, it looks like that line's
        # skirts.
        if reach < 5 or abs(math.remainder(defect.hz, self.train.shaft_hz)) < 0.04 * defect.hz:
            return None
        rates_hz = defect.hz * np.linspace(*SLIP["ball"], 6)
        sidebands_hz = rates_hz[:, np.newaxis] + defect.spacing_hz * SIDEBANDS
        centres = np.column_stack((rates_hz, 2 * rates_hz, sidebands_hz)) / step_hz
        bins = (centres + 0.5).astype(int)[..., np.newaxis] + np.arange(-reach, reach + 1)
        power, floor = envelope.power.take(bins, 1, mode="clip"), envelope.floor.take(bins, 1, mode="clip")
        # A median, so that a sharp line of something else within the hump's width counts for nothing.
        heights = np.sort(power / floor)[..., reach] / noise_quantile(0, envelope.averages)
        sidebands = np.sqrt(heights[..., 2:4] * heights[..., :3:-1]).max(axis=-1)
        first, second, beside = HUMP_HEIGHTS
        humped = (heights[..., 0] >= first) & (heights[..., 1] >= second) & (sidebands >= beside)
        depths = np.zeros((*humped.shape, len(HARMONICS)), np.float32)
        depths[..., :2] = np.sqrt((power - floor)[..., :2, :].sum(axis=-1).clip(0) / HANN_BINS)
        scores = humped * np.linalg.norm(depths, axis=-1) * self._weights[:, np.newaxis]
        row, rate = map(int, np.unravel_index(scores.argmax(), scores.shape))
        if not (depth := float(scores[row, rate])):
            return None
        return Family(
            float(rates_hz[rate]), depths[:, rate], row, depth, depth, defect.spacing_hz, smeared=True
        )

    def _set_free(self, free: Mask) -> None:
        """`_by_depth` lists the free lines, deepest first: those that are out of step, and then the rest."""
        self._free, self._out_of_step = free, free & ~self._in_step
        deepest = np.argsort(-self.lines.depth)
        places = (deepest[each[deepest]] for each in (self._out_of_step, free & self._in_step))
        self._by_depth = [[*zip(at.tolist(), self.lines.hz[at].tolist(), strict=True)] for at in places]

    def _family(self, first: int, spacing_hz: float) -> Family | None:
        # A line that is in step with the shaft is evidence only for a family that starts on such a line.
        lines, usable = self.lines, self._free if self._in_step[first] else self._out_of_step
        hz = _fitted_hz(lines.hz, lines.depth, usable, first, lines.step_hz, RATE_ERROR)
        depths = lines.depths_at(hz * HARMONICS, usable)
        if not np.count_nonzero(depths[:, 1:COUNTED]):
            return None
        depths[:, 0] = lines.depths[:, first]
        scores = self._weights.copy()
        _score(depths, lines.depths_at(hz * HARMONICS, self._free), scores)
        source = self.train.name_of(hz, 0.3 * lines.step_hz + RATE_ERROR * hz)
        row, whitened = int(scores.argmax()), max(scores[:PLAIN_ROW].tolist())
        top = min(int((self.envelope.power.shape[1] - 2) * lines.step_hz / hz), COUNTED)
        sharpness = float(depths[row, top - 1] / (depths[row, 0] or np.inf))
        family = Family(hz, depths, row, scores.item(row), whitened, source=source, sharpness=sharpness)
        family = self._with_sidebands(family, spacing_hz)
        enough = len(family.harmonics) + len(family.sidebands) >= FEWEST_LINES
        return replace(family, distinct=enough and self._distinct(family))

    def _with_sidebands(self, family: Family, spacing_hz: float) -> Family:
        if not spacing_hz:
            return family
        # A harmonic cannot also be a sideband.
        others = ~self.lines.among(family.hz * HARMONICS)
        depths = self.lines.depths_at(family.hz + spacing_hz * SIDEBANDS, others).max(axis=0)
        sidebands = tuple(SIDEBANDS[depths > 0].tolist())
        return replace(family, spacing_hz=spacing_hz, sidebands=sidebands, sideband_depth=float(depths.sum()))

    def _members(self, family: Family) -> Mask:
        return self.lines.among(family.members_hz)

    def _distinct(self, family: Family) -> bool:
        lines, depths, members = self.lines, self.lines.depths[family.row], self._members(family)
        around = self._out_of_step & (lines.hz > 0.6 * family.hz)
        power = depths**2 * (lines.hz < 3.4 * family.hz)
        if power[members].sum() < FAMILY_SHARE * power[members | around].sum():
            return False
        # Every third harmonic of a shaft looks like an outer race, and every twelfth of a cage like a ball.
        least = AS_DEEP * family.depths[family.row, 0]
        deep_hz = lines.hz[depths >= least]
        if not len(deep_hz) or deep_hz.min() > 0.95 * family.hz:
            return True
        cages_hz = (each.hz for each in self.train.defects if each.kind == "cage")
        slower_hz = (self.train.shaft_hz, *cages_hz, float(deep_hz.min()))
        steps = {*range(2, 9), *(round(family.hz / hz) for hz in slower_hz)} - {0, 1}
        fractions = (lines.depths_at(family.hz / step * np.arange(1, step)) for step in steps)
        return all(median(each[family.row].tolist()) < least for each in fractions)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fitted_hz(hz: Samples, depth: Floats, usable: Mask, first: int, step_hz: float, error: float) -> float:
    """The rate of a line and its deepest harmonics, by least squares, so a faint line hardly moves it."""
    fitted_hz, weight = hz[first], np.float64(depth[first]) ** 2
    for order in HARMONICS[1:]:
        reach_hz, deepest = step_hz + 2 * error * order * fitted_hz, -1
        for at in range(len(hz)):
            near = usable[at] and abs(hz[at] - order * fitted_hz) <= reach_hz
            deepest = at if near and (deepest < 0 or depth[at] > depth[deepest]) else deepest
        if deepest >= 0:
            weight += (order * depth[deepest]) ** 2
            fitted_hz += (hz[deepest] / order - fitted_hz) * (order * depth[deepest]) ** 2 / weight
    return float(fitted_hz)


@numba.njit(cache=True, nogil=True)
def _score(depths: Floats, free: Floats, scores: Samples) -> None:
    """Multiply each band's score by the family's depth there. `free` includes the lines that are in step."""
    has_second = False
    for band in range(len(depths)):
        has_second |= depths[band, 1] > 0
    for band in range(len(depths)):
        # With two harmonics present, higher ones count even if they are in step by chance.
        for at in range(2, depths.shape[1] if has_second else 0):
            depths[band, at] = min(free[band, at], max(depths[band, 1], depths[band, at]))
        higher = 0.0
        for at in range(1, COUNTED):
            higher = math.hypot(higher, depths[band, at])
        # The first harmonic counts only as far as the others confirm it.
        scores[band] *= math.hypot(min(depths[band, 0], 2 * higher), higher)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _greatest_depth(
    power: Floats, step_hz: float, ranges_hz: Samples, shaft_hz: float, taken_hz: Samples
) -> float:
    """Harmonics that lie beside one of the shaft's, or beside a line that is taken, count for nothing."""
    greatest = 0.0
    for each in range(len(ranges_hz)):
        low_hz, high_hz = ranges_hz[each, 0], ranges_hz[each, 1]
        for step in range(math.ceil((high_hz - low_hz) / (step_hz / COUNTED))):
            total = most = 0.0
            for order in range(1, COUNTED + 1):
                hz = order * (low_hz + step * step_hz / COUNTED)
                height = power[min(int(hz / step_hz + 0.5), len(power) - 1)]
                # Harmonics get smaller with their order, so a far larger one belongs to another family.
                most = 2 * height if order == 1 else most
                apart = abs(hz - math.floor(hz / shaft_hz + 0.5) * shaft_hz) > 2 * step_hz
                for line in range(len(taken_hz)):
                    apart &= abs(hz - taken_hz[line]) > 2 * step_hz
                total += apart * (height if height < most else most)
            greatest = total if total > greatest else greatest
    return math.sqrt(greatest)


def _joined(ranges: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Merge the ranges that overlap, as the candidates for an estimated bearing mostly do."""
    joined: list[tuple[float, float]] = []
    for low, high in sorted(ranges):
        if joined and low <= joined[-1][1]:
            low, last_high = joined.pop()
            high = max(high, last_high)
        joined.append((low, high))
    return joined
