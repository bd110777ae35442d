"""Permutation entropies of a channels-by-samples window, all from one kernel."""

import math

import numba
import numpy as np
from numpy.typing import ArrayLike


def aape(x: ArrayLike, *, m: int = 5, delay: int = 1, A: float = 0.5) -> float:
    return float(_entropy(x, 1, m, delay, A, False)[0])


def mvaape(x: ArrayLike, *, m: int = 5, delay: int = 1, A: float = 0.5) -> float:
    return float(_entropy(x, 1, m, delay, A, False)[0])


def mvmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    return _entropy(x, scales, m, delay, A, False)


def rcmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    return _entropy(x, scales, m, delay, A, True)


def rcmvmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    return _entropy(x, scales, m, delay, A, True)


def rcmvmpe(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1) -> np.ndarray:
    return _entropy(x, scales, m, delay, None, True)


def mpe(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1) -> np.ndarray:
    return _entropy(x, scales, m, delay, None, False) / math.log(math.factorial(m))


def _entropy(x: ArrayLike, scales: int, m: int, delay: int, A: float | None, refined: bool) -> np.ndarray:
    window = np.array(x, dtype=np.float64, order="C", ndmin=2)
    if window.ndim != 2 or window.shape[1] < scales * ((m - 1) * delay + 2) - 1:
        raise ValueError(f"a window of shape {window.shape} is too short for {scales} scales")
    if not np.isfinite(window).all() or (np.ptp(window, axis=1) == 0).any():
        return np.full(scales, np.nan)
    return _kernel(window, scales, m, delay, -1.0 if A is None else float(A), refined, math.factorial(m))


@numba.njit(cache=True, nogil=True)
def _kernel(
    x: np.ndarray, scales: int, m: int, delay: int, A: float, refined: bool, patterns: int
) -> np.ndarray:
    out = np.zeros(scales)
    sums = np.zeros(x.shape)
    for scale in range(1, scales + 1):
        length = x.shape[1] - scale + 1
        lag = scale * delay
        for c in range(x.shape[0]):
            for i in range(length):
                sums[c, i] += x[c, i + scale - 1]
        offsets = scale if refined else 1
        mean = np.zeros(patterns)
        for offset in range(offsets):
            histogram = np.zeros(patterns)
            total = 0.0
            for c in range(x.shape[0]):
                for j in range(offset, length - (m - 1) * lag, scale):
                    code, level, change = 0, 0.0, 0.0
                    for i in range(m):
                        here = sums[c, j + i * lag]
                        smaller = 0
                        for k in range(i + 1, m):
                            smaller += sums[c, j + k * lag] < here
                        code = code * (m - i) + smaller
                        level += abs(here)
                        if i:
                            change += abs(here - sums[c, j + (i - 1) * lag])
                    weight = 1.0 if A < 0 else A * level / m + (1 - A) * change / (m - 1)
                    histogram[code] += weight
                    total += weight
            for code in range(patterns):
                mean[code] += histogram[code] / max(total, 1e-300) / offsets
        for p in mean:
            if p > 0:
                out[scale - 1] -= p * np.log(p)
    return out
