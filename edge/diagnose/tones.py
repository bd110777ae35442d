"""The lines of the velocity spectrum. Each bin belongs to one line at most, so their powers add up."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np

from edge.diagnose.drivetrain import Drivetrain
from edge.dsp.shaft import tone_offset
from edge.dsp.spectra import HANN_BINS, Floats
from edge.records import Samples

CLEAR = 3.0
"""Derived: noise seldom has this many times the power of as many bins beside it."""
PROMINENT = 25.0
"""Derived: a bin of noise is this far over its mean once in 10¹¹. Such a peak needs no harmonics."""
DRIFT_HZ = 1.5
"""Convention. Below this, an industrial accelerometer gives little but its own drift."""
SUBSYNCHRONOUS_TOP = 0.85
"""Convention. The order below which whirl, stall cells and belts lie."""
WANDER = 0.07
"""Convention. The share by which a stall cell's rate may wander to either side."""


class Tone(NamedTuple):
    """`rms` is velocity. A tone is `clear` if it stands out of the noise beside it.

    `spread` is the share of its power that lies outside a steady line.
    """

    hz: float
    rms: float
    clear: bool
    spread: float = 0.0


class LineSet(NamedTuple):
    """The lines that make up one indicator. Alone, they may take this `share` of the velocity alarm limit."""

    measure: str
    hz: Callable[[Drivetrain], Iterable[float]]
    share: float | None = None


class LineBins(NamedTuple):
    """Where some lines lie in a spectrum. Each has the bins from its start up to, but not including, its end.

    `taken` are the bins of all lines. `reach` bins are enough to read them, and the peak below shaft speed.
    """

    hz: tuple[float, ...]
    starts: np.ndarray
    ends: np.ndarray
    taken: np.ndarray
    reach: int


def together(tones: Iterable[Tone]) -> float:
    return math.hypot(*[tone.rms for tone in tones])


@lru_cache(8)
def line_bins(wanted_hz: tuple[float, ...], step_hz: float, shaft_hz: float, drift: float) -> LineBins:
    """A line within one bin of an earlier line gets no bins. Two that overlap share their bins halfway."""
    centres = np.array(wanted_hz) / step_hz
    first_near = (abs(centres[:, np.newaxis] - centres) <= 1).argmax(axis=1)
    kept = np.flatnonzero(first_near == np.arange(len(centres)))
    kept = kept[centres[kept].argsort()]
    own = centres[kept]
    reach = np.minimum(2 + own * (0.001 + drift / 2), 0.2 * shaft_hz / step_hz)
    low, high, halfway = own - reach, own + reach, (own[1:] + own[:-1]) / 2
    low[1:], high[:-1] = np.maximum(low[1:], halfway), np.minimum(high[:-1], halfway)
    starts, ends = np.zeros((2, len(centres)), np.intp)
    starts[kept], ends[kept] = np.maximum(low, 0) + 1, high + 1
    widths = ends - starts
    taken = (ends - widths.cumsum()).repeat(widths) + np.arange(widths.sum())
    return LineBins(
        wanted_hz, starts, ends, taken, int((ends + widths).max(initial=round(2 * shaft_hz / step_hz)))
    )


class VelocitySpectrum:
    """The first bins of a spectrum of acceleration, as velocity. `scale` takes the signal to mm/s2."""

    def __init__(self, power: Floats, step_hz: float, scale: float) -> None:
        self._power, self._step_hz = power, step_hz
        self._gain = (scale / (2 * math.pi * step_hz)) ** 2 / HANN_BINS
        self._sums = np.zeros(len(power) + 1)
        _integrate(power, self._gain, self._sums)

    def tones(self, lines: LineBins, floor: Floats) -> list[Tone]:
        """`floor` is the power of the noise in each bin."""
        sizes, clear = np.empty(len(lines.hz)), np.empty(len(lines.hz), bool)
        _read_lines(self._sums, floor, self._gain, lines.starts, lines.ends, sizes, clear)
        return list(map(Tone, lines.hz, sizes.tolist(), clear.tolist()))

    def subsynchronous_peak(self, shaft_hz: float) -> Tone:
        """The largest peak below shaft speed, with room for it to wander."""
        power, sums, step_hz = self._power, self._sums, self._step_hz
        first = max(int(min(DRIFT_HZ, shaft_hz / 2) / step_hz), 6)
        end = int(SUBSYNCHRONOUS_TOP * shaft_hz / step_hz)
        median = float(np.sort(power[first:end])[(end - first) // 2])
        at, whole, clear = _largest_peak(power, sums, first, end, median)
        offset = min(max(tone_offset(*power[at - 1 : at + 2].tolist()), -1), 1)
        whole, steady = max(whole, 1e-60), sums.item(at + 2) - sums.item(at - 1)
        return Tone((at + offset) * step_hz, whole**0.5, clear, 1 - steady / whole)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _integrate(power: Floats, gain: float, sums: Samples) -> None:
    """Item k of `sums` becomes the power of the velocity in all bins below k."""
    total = 0.0
    for k in range(len(power)):
        total += power[k] * gain / (k * k or 1)
        sums[k + 1] = total


@numba.njit(cache=True, nogil=True)
def _between(sums: Samples, start: int, end: int) -> float:
    """The power in these bins. Those outside the spectrum have none."""
    last = len(sums) - 1
    return float(sums[min(max(end, 0), last)] - sums[min(max(start, 0), last)])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _read_lines(
    sums: Samples,
    floor: Floats,
    gain: float,
    starts: np.ndarray,
    ends: np.ndarray,
    sizes: Samples,
    clear: np.ndarray,
) -> None:
    """A line's noise is the power of as many bins on its quieter side, or the floor's if that is more."""
    for line in range(len(starts)):
        start, end = starts[line], ends[line]
        width, middle = end - start, min((start + end) // 2, len(floor) - 1)
        inside = _between(sums, start, end)
        beside = min(_between(sums, start - width, start), _between(sums, end, end + width))
        noise = max(beside, floor[middle] * gain / (middle * middle or 1) * width)
        sizes[line], clear[line] = math.sqrt(inside), inside > CLEAR * noise


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _largest_peak(
    power: Floats, sums: Samples, first: int, end: int, median: float
) -> tuple[int, float, bool]:
    """Its bin, its power, and whether it is clear. If none is clear, it is the band with the most power.

    Integration makes noise large at low frequencies, so a peak must stand out as acceleration too,
    and above what lies below it: a sensor that impacts have upset gives a slope that rises towards 0 Hz.
    """
    best, best_power, tallest = first, -1.0, 0.0
    for at in range(first, end):
        reach = max(WANDER * at, 3.0)
        low, high = int(at - reach + 1), int(at + reach + 1)
        inside = _between(sums, low, high)
        below, above = (
            _between(sums, int(at - 3 * reach + 1), low),
            _between(sums, high, int(at + 3 * reach + 1)),
        )
        if inside > best_power and not tallest:
            best, best_power = at, inside
        if inside > 2 * max(below, above) and power[at] > PROMINENT * median:
            lower, start, stop = 0.0, at // 4 + 1, at * 3 // 4
            for k in range(start, stop):
                lower += power[k]
            if power[at] > PROMINENT * lower / (stop - start) and power[at] / (at * at) > tallest:
                best, best_power, tallest = at, inside, power[at] / (at * at)
    return best, best_power, tallest > 0
