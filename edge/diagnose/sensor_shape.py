"""What one step of one signal looks like, in the few numbers that tell a broken sensor from a good one."""

from typing import NamedTuple

import numba
import numpy as np

from edge.records import Samples

SEGMENTS = 8
SHORTEST_HOLD = 12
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


def measure(samples: Samples, full_scales: Samples) -> list[Shape]:
    """A shape for each row. An unknown full scale is infinite."""
    rows = np.ascontiguousarray(samples, np.float64)
    shapes = np.zeros((len(rows), len(Shape._fields)))
    _measure(rows, full_scales, shapes)
    return list(map(Shape._make, shapes.tolist()))


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _measure(rows: Samples, full_scales: Samples, shapes: Samples) -> None:
    for row in range(len(rows)):
        x = rows[row]
        first, total, squares = x[0], 0.0, 0.0
        for n in range(len(x)):
            total += x[n] - first
            squares += (x[n] - first) * (x[n] - first)
        if not squares < 1e200:
            shapes[row, 0] = np.nan
        elif squares > 0:
            shapes[row, 0] = np.sqrt(max(squares / len(x) - (total / len(x)) ** 2, 0.0))
            _describe(x, min(NEAR_FULL_SCALE * full_scales[row], 1e300), shapes[row])


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _describe(x: Samples, limit: float, shape: Samples) -> None:
    """Only finite samples come here, which lets the loops be vectorised."""
    changes = len(x) - 1
    top = bottom = x[0]
    energy, calmest, least_variance, quantum, ties = 0.0, 1e300, 1e300, 1e300, 0
    for segment in range(SEGMENTS):
        part = x[segment * changes // SEGMENTS : (segment + 1) * changes // SEGMENTS + 1]
        own = total = squares = 0.0
        for n in range(len(part) - 1):
            value = part[n + 1]
            change = abs(value - part[n])
            own += change * change
            total += value - part[0]
            squares += (value - part[0]) ** 2
            ties += change == 0
            quantum = np.fmin(quantum, change if change > 0 else 1e300)
            top, bottom = np.fmax(top, value), np.fmin(bottom, value)
        energy, calmest = energy + own, min(calmest, own)
        least_variance = min(least_variance, squares / len(part) - (total / len(part)) ** 2)
    at_top = at_bottom = beyond = 0
    for n in range(len(x)):
        at_top += x[n] == top
        at_bottom += x[n] == bottom
        beyond += abs(x[n]) >= limit
    shape[1] = np.sqrt(
        max(SEGMENTS * calmest / max(energy, 1e-300), least_variance / max(shape[0] ** 2, 1e-300))
    )
    shape[2] = quantum
    shape[3] = np.sqrt(energy / (changes - ties)) / quantum
    shape[4] = ties / changes
    shape[5] = _longest_hold(x, quantum) if ties >= SHORTEST_HOLD - 1 else 0
    shape[6] = _heap(x, top, at_top, top - bottom, quantum) + _heap(
        x, bottom, at_bottom, top - bottom, quantum
    )
    shape[7] = beyond
    shape[8] = at_top + at_bottom > 0.8 * len(x) and _dwells(x)


@numba.njit(cache=True, nogil=True)
def _dwells(x: Samples) -> bool:
    """A tone at a third or a quarter of the rate can have only two values too, but never thrice in a row."""
    for n in range(2, len(x)):  # noqa: SIM110 (numba has no any() of a generator)
        if x[n] == x[n - 1] == x[n - 2]:
            return True
    return False


@numba.njit(cache=True, nogil=True)
def _longest_hold(x: Samples, quantum: float) -> int:
    """A smooth or coarse signal creeps into a run by one quantum. A dropout jumps in and out."""
    longest = start = 0
    for end in range(1, len(x) + 1):
        if end < len(x) and x[end] == x[start]:
            continue
        if end - start >= SHORTEST_HOLD:
            jumps_in = start == 0 or abs(x[start] - x[start - 1]) > 2.5 * quantum
            jumps_out = end == len(x) or abs(x[end] - x[start]) > 2.5 * quantum
            if (jumps_in and jumps_out and start > 0) or end - start > LONG_HOLD_SHARE * len(x):
                longest = max(longest, end - start)
        start = end
    return longest


@numba.njit(cache=True, nogil=True)
def _heap(x: Samples, extreme: float, count: int, swing: float, quantum: float) -> int:
    """`count`, if the extreme value is far more common than the values next to it.

    A tone or a coarse converter repeats its extreme too, but at most 2.4 times as often as the next value.
    Among few levels chance makes larger heaps, so more is asked there.
    """
    chance = 1 if swing > 200 * quantum else 12
    if count <= 4 + chance:
        return 0
    gap = swing
    for value in x:
        if value != extreme:
            gap = min(gap, abs(value - extreme))
    neighbours = -count
    for value in x:
        neighbours += abs(value - extreme) <= gap + 0.005 * swing
    return count if count > 4 * neighbours + chance else 0
