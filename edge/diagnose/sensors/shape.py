"""What one step of one signal looks like, in the few numbers that tell a broken sensor from a good one."""

import math
from typing import NamedTuple

import numba
import numpy as np

from edge.records import Samples

SEGMENTS = 8
SHORTEST_HOLD = 12
SMALLEST_HEAP = 6
LONG_HOLD_SHARE = 0.15
NEAR_FULL_SCALE = 0.99


class Shape(NamedTuple):
    """All but `rms` are zero for a step that is constant or not finite."""

    rms: float
    """About the mean. NaN where a sample is not finite."""
    lull: float
    """The calmest eighth of the step over the whole: in RMS or in RMS of differences, whichever is more."""
    quantum: float
    """The smallest change between neighbours: the converter's resolution, or more."""
    stride: float
    """The RMS change between neighbours that differ, in quanta."""
    ties: float
    """The share of samples that equal the one before."""
    held: float
    """The longest run of one value that the rest of the signal cannot explain, in samples."""
    piled: float
    """Samples heaped on the highest or lowest value."""
    at_full_scale: float
    railed: float
    """1 if it does little but dwell on its highest and lowest value by turns."""


_RMS, _LULL, _QUANTUM, _STRIDE, _TIES, _HELD, _PILED, _AT_FULL_SCALE, _RAILED = range(len(Shape._fields))


def measure(samples: Samples, full_scales: Samples) -> list[Shape]:
    """A shape for each row. An unknown full scale is infinite."""
    rows = np.ascontiguousarray(samples, np.float64)
    shapes = np.zeros((len(rows), len(Shape._fields)))
    # Each kernel is called from here, because one that calls others takes several times as long to compile.
    _deviations(rows, shapes)
    _describe(rows, np.minimum(NEAR_FULL_SCALE * full_scales, 1e300), shapes)
    _find_holds(rows, shapes)
    measured = shapes.tolist()
    for row, shape in enumerate(measured):
        # Few steps repeat their extremes, so what follows from that is not worth compiling.
        if repeats := shape[_PILED]:
            x, quantum = rows[row], shape[_QUANTUM]
            top, bottom = x.max(), x.min()
            shape[_PILED] = _heap(x, top, top - bottom, quantum) + _heap(x, bottom, top - bottom, quantum)
            shape[_RAILED] = float(repeats > 0.8 * len(x) and _dwells(x))
    return list(map(Shape._make, measured))


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _deviations(rows: Samples, shapes: Samples) -> None:
    """Fill `rms`, and set `lull` to 1 in the rows that are finite and not constant."""
    count, length = rows.shape
    for row in range(count):
        total = squares = 0.0
        for n in range(length):
            offset = rows[row, n] - rows[row, 0]
            total += offset
            squares += offset * offset
        variance = (squares - total * total / length) / length
        shapes[row, _RMS] = (math.sqrt(variance) if variance > 0 else 0.0) if squares < 1e200 else np.nan
        shapes[row, _LULL] = 0 < squares < 1e200


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _describe(rows: Samples, limits: Samples, shapes: Samples) -> None:
    """Fill the shapes whose `lull` is set. Those rows are finite, which lets the loops be vectorised.

    `piled` is left as the number of samples at the two extremes, if there are enough for a heap.
    """
    count, length = rows.shape
    changes = length - 1
    for row in range(count):
        if not shapes[row, _LULL]:
            continue
        top = bottom = rows[row, 0]
        energy, calmest, least_variance, quantum, ties = 0.0, 1e300, 1e300, 1e300, 0
        for segment in range(SEGMENTS):
            first, last = segment * changes // SEGMENTS, (segment + 1) * changes // SEGMENTS
            own = total = squares = 0.0
            for n in range(first, last):
                value = rows[row, np.uint64(n + 1)]
                change, offset = abs(value - rows[row, np.uint64(n)]), value - rows[row, first]
                own += change * change
                total += offset
                squares += offset * offset
                ties += change == 0
                quantum = np.fmin(quantum, change if change > 0 else 1e300)
                top, bottom = np.fmax(top, value), np.fmin(bottom, value)
            size = last - first + 1
            energy, calmest = energy + own, np.fmin(calmest, own)
            least_variance = np.fmin(least_variance, (squares - total * total / size) / size)
        at_extremes = beyond = 0
        for n in range(length):
            at_extremes += (rows[row, n] == top) | (rows[row, n] == bottom)
            beyond += abs(rows[row, n]) >= limits[row]
        variance = np.fmax(shapes[row, _RMS] * shapes[row, _RMS], 1e-300)
        calmest_share = np.fmax(SEGMENTS * calmest / np.fmax(energy, 1e-300), least_variance / variance)
        shapes[row, _LULL] = math.sqrt(calmest_share)
        shapes[row, _QUANTUM] = quantum
        shapes[row, _STRIDE] = math.sqrt(energy / (changes - ties)) / quantum
        shapes[row, _TIES] = ties / changes
        shapes[row, _PILED] = at_extremes if at_extremes > SMALLEST_HEAP else 0
        shapes[row, _AT_FULL_SCALE] = beyond


@numba.njit(cache=True, nogil=True)
def _find_holds(rows: Samples, shapes: Samples) -> None:
    """Fill `held`.

    A smooth or coarse signal creeps into a run of one value by one quantum. A dropout jumps in and out.
    """
    count, length = rows.shape
    for row in range(count):
        start, jump = 0, 2.5 * shapes[row, _QUANTUM]
        for end in range(1, length + 1 if shapes[row, _TIES] * length >= SHORTEST_HOLD - 1 else 0):
            if end < length and rows[row, end] == rows[row, start]:
                continue
            if end - start >= SHORTEST_HOLD and end - start > shapes[row, _HELD]:
                jumps_in = start > 0 and abs(rows[row, start] - rows[row, start - 1]) > jump
                jumps_out = end == length or abs(rows[row, end] - rows[row, start]) > jump
                if (jumps_in and jumps_out) or end - start > LONG_HOLD_SHARE * length:
                    shapes[row, _HELD] = end - start
            start = end


def _dwells(x: Samples) -> bool:
    """A tone at a third or a quarter of the rate can have only two values too, but never thrice in a row."""
    same = x[1:] == x[:-1]
    return bool((same[1:] & same[:-1]).any())


def _heap(x: Samples, extreme: float, peak_to_peak: float, quantum: float) -> float:
    """How many samples have the extreme value, if it is far more common than the values next to it.

    A tone or a coarse converter repeats its extreme too, but at most 2.4 times as often as the next value.
    With few levels, chance repeats a value more often, so the limit is higher there.
    """
    distances = np.abs(x[x != extreme] - extreme)
    count, chance = len(x) - len(distances), 1 if peak_to_peak > 200 * quantum else 12
    neighbours = np.count_nonzero(distances <= distances.min() + 0.005 * peak_to_peak)
    return float(count) if count > 4 * neighbours + chance else 0.0
