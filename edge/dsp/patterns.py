"""The kernel under every permutation entropy: weighted histograms of ordinal patterns, scale by scale.

The blocks of all s offsets interleave into one moving sum, read at stride s, and each scale's sum is the last
one plus a shifted copy of the channel. Sums serve for means, since the histograms are normalised.
A channel is cut into equal strips, which run side by side in the lanes of a vector register.
"""

import math
from typing import Any

import numba
import numpy as np

from edge.dsp.pattern_ir import LANES, QUEUE, tally

IR_CHECKSUM = "3e234ddaf7d7844a"
"""The checksum of pattern_ir.py, kept true by a test. numba renews a kernel only if its own file changes."""

_CACHED_SAMPLES = 16_384
_KEPT_VALUES = 2**17  # larger working arrays are not kept for the next call
_LARGEST = 1e250  # leaves room for the sums
_ROOT_2, _LN_2 = math.sqrt(2), math.log(2)
_ANY_ORDER = {"reassoc", "contract", "nsz"}  # lets sums vectorise, and keeps NaN meaningful


class Plan:
    """The kernel, set up for windows of one shape. Several threads may `fill` at once."""

    def __init__(
        self, shape: tuple[int, ...], scales: int, m: int, delay: int, A: float | None, refined: bool
    ) -> None:
        channels, samples = shape
        strip = -(-samples // LANES)
        batch = min(channels, max(1, _CACHED_SAMPLES // samples))
        span = (strip + ((m - 1) * delay + 1) * scales) * LANES
        bins = -(-math.factorial(m) // 16) * 16  # whole turns of a vectorised loop
        below, offset = (column[:, None] for column in np.tril_indices(scales))
        homes = (offset + np.arange(LANES, dtype=np.int64) * strip) % (below + 1)
        if batch < channels:  # every scale's histograms must then last until the final batch
            homes += below * (below + 1) // 2
        # Only the ratio of the weight's two terms survives normalising.
        balance = None if A is None else A * (m - 1) / (m * (1 - A or 1e-20))
        self._arguments: tuple[Any, ...] = (
            (0,) * m,
            delay,
            balance,
            refined,
            batch,
            span,
            bins,
            homes * bins,
        )
        self._sizes = (batch * span, batch * span, (homes.max() + 1) * bins, scales, bins, QUEUE * LANES)
        self._keep = sum(self._sizes) <= _KEPT_VALUES
        self._idle: list[tuple[Any, ...]] = []

    def fill(self, entropies: np.ndarray, x: np.ndarray) -> None:
        """Windows × scales, from windows × channels × samples."""
        try:
            work = self._idle.pop()
        except IndexError:
            work = (*map(_aligned_zeros, self._sizes), _aligned_zeros(QUEUE * LANES).view(np.int64))
        _kernel(x, entropies, *work, *self._arguments)
        if self._keep:
            self._idle.append(work)


def _aligned_zeros(size: int) -> np.ndarray:
    """NumPy aligns to 16 bytes, and a row of lanes that straddles two cache lines is slow to load."""
    room = np.zeros(size + LANES)
    return room[-room.ctypes.data // 8 % LANES :][:size]


# A first run waits while this compiles. Allocating here, or calling other kernels, would double that wait.
@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_ANY_ORDER)
def _kernel(
    x: np.ndarray, entropies: np.ndarray,
    lanes: np.ndarray, sums: np.ndarray, histograms: np.ndarray, parts: np.ndarray, shares: np.ndarray,
    weights: np.ndarray, cells: np.ndarray,
    vector: tuple[int, ...], delay: int, balance: float | None, refined: bool,
    batch: int, span: int, bins: int, homes: np.ndarray,
) -> None:  # fmt: skip
    """`lanes` to `cells` are working arrays. `histograms`, `shares` and `weights` start and end as zeros.

    `vector` is any tuple of length m: numba compiles once for each length, which makes m a constant.
    A weight is `balance` × Σ |sample| + Σ |difference|, or 1 where that is None.
    `batch` channels, as many as stay in cache, go through all scales together. Each takes `span` values.
    Row s (s − 1) / 2 + o of `homes` says where each strip's histogram starts when the first strip is at
    scale s, offset o.
    """
    windows, channels, samples = x.shape
    scales, strip = entropies.shape[1], (samples + LANES - 1) // LANES
    for window in range(windows):
        valid, turn = True, 0
        for done in range(0, channels, batch):
            count = batch if done + batch < channels else channels - done
            # Lay each channel's strips side by side, each running on into the next, and NaN past the end.
            for channel in range(count):
                own, varies = done + channel, False
                for i in range(samples):
                    value = x[window, own, np.uint64(i)]
                    varies |= value != x[window, own, 0]
                    valid &= (value < _LARGEST) & (value > -_LARGEST)
                valid &= varies
                for row in range(span // LANES):
                    for lane in range(LANES):
                        n, place = lane * strip + row, np.uint64(channel * span + row * LANES + lane)
                        lanes[place] = sums[place] = x[window, own, np.uint64(n)] if n < samples else np.nan

            for scale in range(1, scales + 1):
                first, lag = scale * (scale - 1) // 2, scale * delay
                start = homes[first, 0]
                for channel in range(count):
                    for i in range(channel * span, (channel + 1) * span - scales * LANES if scale > 1 else 0):
                        sums[np.uint64(i)] += lanes[np.uint64(i + (scale - 1) * LANES)]
                    top, home = channel * span // LANES, first
                    for row in range(top, top + (lag if lag < strip else strip)):
                        wanted = refined
                        for lane in range(0 if refined else LANES):
                            wanted |= homes[home, lane] == start
                        if wanted:
                            turn = tally(
                                sums, row, top + strip, lag, vector, balance,
                                homes, home, histograms, cells, weights, turn,
                            )  # fmt: skip
                        home = home + 1 if home + 1 < first + scale else first
                if done + count < channels:
                    continue
                for i in range(QUEUE * LANES):
                    histograms[np.uint64(cells[i])] += weights[i]
                    weights[i] = 0.0

                # The mean of the offsets' normalised histograms, leaving out any of no weight.
                offsets, counted = scale if refined else 1, 0
                for k in range(offsets):
                    total = 0.0
                    for i in range(bins):
                        total += histograms[np.uint64(start + k * bins + i)]
                    parts[k] = 1 / total if total > 1e-300 else 0.0
                    counted += total > 1e-300
                for k in range(0, offsets, 2):  # two at a time halves the stores
                    other = k + 1 if k + 1 < offsets else k
                    a, b = parts[k], parts[other] * (other - k)
                    for i in range(bins):
                        shares[i] += (
                            a * histograms[np.uint64(start + k * bins + i)]
                            + b * histograms[np.uint64(start + other * bins + i)]
                        )
                for i in range(scale * bins):
                    histograms[np.uint64(start + i)] = 0.0
                entropy, part = 0.0, 1 / counted if counted else 1.0
                for i in range(bins):
                    entropy -= part * shares[i] * _log(part * shares[i])
                    shares[i] = 0.0
                entropies[window, scale - 1] = entropy if valid else np.nan


@numba.njit(inline="always")
def _log(p: float) -> float:
    """A logarithm that vectorises, which the library's does not, and that is finite at 0.

    With p = 2^e × f and f within √2 of 1, ln p = e ln 2 + 2 artanh((f − 1) / (f + 1)).
    Six terms of that series are good to 2e-11.
    """
    biased = np.float64(p * _ROOT_2).view(np.uint64) >> np.uint64(52)
    f = p * np.uint64((np.uint64(2046) - biased) << np.uint64(52)).view(np.float64)
    z = (f - 1) / (f + 1)
    y = z * z
    series = 2 + y * (2 / 3 + y * (2 / 5 + y * (2 / 7 + y * (2 / 9 + y * (2 / 11)))))
    return (np.int32(biased) - 1023.0) * _LN_2 + z * series
