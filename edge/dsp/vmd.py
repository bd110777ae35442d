"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014), with τ = 0 and a uniform start.

The method mirrors the signal at both ends, so its spectrum is a cosine transform, and with τ = 0 every
update is a real filter. A mode is therefore N real numbers, not 2N complex ones.
"""

import math
from dataclasses import dataclass

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike
from scipy.fftpack import dct  # scipy.fft's own, less 4 µs of dispatch a call

MAX_MODES = 64
_ANY_ORDER = {"reassoc", "contract", "nsz"}  # lets sums vectorise, and keeps NaN meaningful
# Spectra are scaled to this size, so that in single precision their squares neither overflow nor vanish.
_SIZE = 2.0**40


@dataclass(frozen=True)
class Decomposition:
    modes: np.ndarray
    """Modes by samples, in the signal's unit, ordered by where their centres started."""
    centres: np.ndarray
    """Each mode's centre frequency in cycles a sample, 0 to 0.5."""
    iterations: int


def vmd(
    signal: ArrayLike, modes: int, alpha: float, *, tolerance: float = 1e-7, max_iterations: int = 498
) -> Decomposition:
    """Split a signal into `modes` bands; a larger `alpha` makes them narrower.

    Each sweep sets û_k = (f̂ − Σ other modes) / (1 + α (ω − ω_k)²) and moves ω_k to the centroid of û_k².
    The result is the first iterate that the next sweep changes by no more than `tolerance` (a sum of squares
    in the signal's unit). That rule and the default limit are those of the authors' code.
    """
    x = np.asarray(signal, dtype=np.float64)
    if x.ndim == 2 and len(x) == 1:
        x = x[0]
    if x.ndim != 1 or x.size < 2:
        raise ValueError(f"VMD takes one channel of at least 2 samples, not shape {x.shape}")
    if not 1 <= modes <= MAX_MODES or modes != int(modes):
        raise ValueError(f"modes must be a whole number from 1 to {MAX_MODES}, not {modes}")
    if not 0 < alpha <= 1e12:
        raise ValueError(f"alpha must be above 0 and at most 1e12, not {alpha}")
    if not (tolerance >= 0 and max_iterations >= 1):
        raise ValueError("tolerance must not be negative, and max_iterations must be at least 1")
    spectra, centres, gain, iterations = _iterate(
        dct(x), int(modes), float(alpha), float(tolerance), int(max_iterations)
    )
    return Decomposition(_rescale(dct(spectra, 3), spectra, len(centres), gain), centres, iterations)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _iterate(
    spectrum: np.ndarray, modes: int, alpha: float, tolerance: float, max_iterations: int
) -> tuple[np.ndarray, np.ndarray, float, int]:
    bins = spectrum.size
    size = _magnitude(spectrum)
    if not math.isfinite(size):
        raise ValueError("the signal has samples that are not finite")
    gain = _SIZE / max(size, 1e-200)
    allowed = tolerance * 2 * bins * gain * gain
    step = math.sqrt(alpha) / (2 * bins)  # with bins so far apart, the filter is 1 / (1 + distance²)
    residual, distances = np.empty(bins, np.float32), np.empty(2 * bins, np.float32)
    for i in range(bins):
        residual[i] = spectrum[i] * gain
    for i in range(2 * bins):
        distances[i] = np.int32(i - bins) * step
    rows = modes + 1 if modes % 4 == 3 else modes  # scipy transforms four rows faster than three
    spectra, following = np.zeros((rows, bins), np.float32), np.zeros((rows, bins), np.float32)
    centres, moved = np.empty(modes), np.empty(modes)
    for k in range(modes):
        centres[k] = 0.5 * k / modes
    iterations = 0
    while iterations < max_iterations:
        change = 0.0
        for k in range(modes):
            # A centre creeps by less than single precision resolves, so it is split into a bin and a rest.
            below = min(max(int(centres[k] * 2 * bins), 0), bins)
            rest = np.float32((centres[k] * 2 * bins - below) * step)
            power, moment, squares = _update(
                spectra[k], following[k], residual, distances[bins - below :], rest, change <= allowed
            )
            moved[k] = centres[k] + (moment / power / (2 * bins * step) if power else 0)
            change += float(squares)
        if iterations and change <= allowed:
            break
        spectra, following, centres, moved = following, spectra, moved, centres
        iterations += 1
    return spectra, centres, gain, iterations


@register_jitable(fastmath=_ANY_ORDER)
def _magnitude(values: np.ndarray) -> float:
    total = 0.0
    for i in range(values.size):
        total += abs(values[i])
    return total


@register_jitable(error_model="numpy", fastmath=_ANY_ORDER)
def _update(
    old: np.ndarray,
    new: np.ndarray,
    residual: np.ndarray,
    distances: np.ndarray,
    rest: np.float32,
    watch: bool,
) -> tuple[np.float32, np.float32, np.float32]:
    """Filter one mode out of what the others leave. Gives its power, first moment and squared change.

    The change is summed only if `watch`: most sweeps are past the tolerance after their first mode.
    """
    power = moment = squares = np.float32(0)
    for i in range(old.size):
        distance = distances[i] - rest
        before = old[i]
        left = residual[i] + before
        after = left / (np.float32(1) + distance * distance)
        new[i], residual[i] = after, left - after
        power += after * after
        moment += after * after * distance
        if watch:
            squares += (after - before) * (after - before)
    return power, moment, squares


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _rescale(waves: np.ndarray, spectra: np.ndarray, count: int, gain: float) -> np.ndarray:
    """Back to the signal's unit. Like the authors' code, this repeats the highest bin at Nyquist."""
    samples = waves.shape[1]
    modes = np.empty((count, samples))
    unit = 1 / (2 * samples * gain)
    for k in range(count):
        nyquist = spectra[k, -1] * math.cos(math.pi / (2 * samples))
        for i in range(samples):
            modes[k, i] = (waves[k, i] + (nyquist if i & 1 else -nyquist)) * unit
    return modes
