"""Permutation entropies of a channels × samples window, all from one kernel.

A vector is `m` samples, `delay` apart. Its pattern is their ascending order, with equal values ranked by
position. Its weight is A × mean |sample| + (1 − A) × mean |difference of neighbours|, so remove any DC first.
The entropy is −Σ p ln p over the weighted histogram of the m! patterns. At scale s the samples are the means
of blocks of s. The variants differ only in the weight, the channels, and whether the blocks are laid from the
first sample alone or from each of the first s ("refined composite"), whose histograms are then averaged.

A window in which any channel is constant or not finite gives NaN.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from edge.dsp.patterns import Plan, pattern_entropies, plan

MAX_DIMENSION = 7
MAX_SCALES = 500
MAX_CELLS = 2**24  # of all histograms together, which allows 215 scales at m = 6 and 81 at m = 7
_MOST_LIKELY_CHANNELS = 64  # more rows than this, and than columns, is samples × channels by mistake


def aape(x: ArrayLike, *, m: int = 5, delay: int = 1, A: float = 0.5) -> float:
    """Amplitude-aware permutation entropy of one channel (Azami and Escudero, 2016)."""
    return mvaape(_one_channel(x), m=m, delay=delay, A=A)


def mvaape(x: ArrayLike, *, m: int = 5, delay: int = 1, A: float = 0.5) -> float:
    """Multivariate AAPE: all channels add to one histogram. At most ln m!."""
    return float(_entropy(x, 1, m, delay, A, False)[0])


def mvmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    """mvAAPE at scales 1 to `scales`, with blocks laid from the first sample alone."""
    return _entropy(x, scales, m, delay, A, False)


def rcmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    """Refined composite multiscale AAPE of one channel."""
    return _entropy(_one_channel(x), scales, m, delay, A, True)


def rcmvmaape(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1, A: float = 0.5) -> np.ndarray:
    """Refined composite multivariate multiscale AAPE. Scale 1 is mvAAPE."""
    return _entropy(x, scales, m, delay, A, True)


def rcmvmpe(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1) -> np.ndarray:
    """RCmvMAAPE with every weight 1."""
    return _entropy(x, scales, m, delay, None, True)


def mpe(x: ArrayLike, scales: int = 20, *, m: int = 5, delay: int = 1) -> np.ndarray:
    """Multiscale permutation entropy of one channel: unweighted, and divided by ln m! to run from 0 to 1."""
    return _entropy(_one_channel(x), scales, m, delay, None, False) / math.log(math.factorial(m))


def _one_channel(x: ArrayLike) -> np.ndarray:
    x = np.asarray(x)
    if x.ndim > 1 and len(x) != 1:
        raise ValueError(f"this entropy takes one channel, not shape {x.shape}")
    return x


def _entropy(x: ArrayLike, scales: int, m: int, delay: int, A: float | None, refined: bool) -> np.ndarray:
    window = np.array(x, dtype=np.float64, order="C", ndmin=2, copy=None).view()
    window.setflags(write=False)  # one array type, so one compilation
    return pattern_entropies(window, *_checked_plan(window.shape, scales, m, delay, A, refined))


@lru_cache(maxsize=32)
def _checked_plan(
    shape: tuple[int, ...], scales: int, m: int, delay: int, A: float | None, refined: bool
) -> Plan:
    if len(shape) != 2 or 0 in shape or shape[0] > max(shape[1], _MOST_LIKELY_CHANNELS):
        raise ValueError(f"a window is channels × samples, not shape {shape}")
    if m not in range(2, MAX_DIMENSION + 1):
        raise ValueError(f"m must be a whole number from 2 to {MAX_DIMENSION}, not {m}")
    if not (scales >= 1 and delay >= 1) or scales % 1 or delay % 1:
        raise ValueError(f"scales and delay must be whole numbers from 1, not {scales} and {delay}")
    if A is not None and not 0 <= A <= 1:
        raise ValueError(f"A must be from 0 to 1, not {A}")
    needed = scales * ((m - 1) * delay + 1) + (scales - 1 if refined else 0)
    if shape[1] < needed:
        raise ValueError(
            f"scale {scales} with m = {m} and delay {delay} needs {needed} samples a channel, "
            f"and the window (channels × samples) has shape {shape}"
        )
    if scales > MAX_SCALES or scales * (scales + 1) // 2 * math.factorial(int(m)) > MAX_CELLS:
        raise ValueError(f"{scales} scales are too many at m = {m}: lower one or the other")
    return plan(shape, int(scales), int(m), int(delay), None if A is None else float(A), refined)
