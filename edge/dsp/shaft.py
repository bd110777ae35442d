"""A shaft's speed and angle, from a tachometer's pulses or from its own harmonics."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numba
import numpy as np

from edge.dsp.levels import block_means
from edge.dsp.spectra import Floats, Spectrum
from edge.records import Samples

HARMONICS = 12
PROMINENT = 12.0
"""Noise alone reaches this many times its mean power in about one bin of 100,000."""
FEWEST_TURNS = 30
"""The fewest turns for tracking. With fewer, a line's neighbours are mistaken for changes of its speed."""
NEIGHBOURS = np.array([[-1], [0], [1]])
"""Added to some bins, it gives a row for those below them, one for them, and one for those above."""
POINTS = 64
_TIMES = np.arange(POINTS + 1) / POINTS
_WINDOW = np.sin(np.pi * _TIMES[:-1]) ** 2
_MIDDLE = slice(POINTS // 8, -POINTS // 8)


@dataclass(frozen=True, slots=True)
class Rotation:
    """`drift` is the range of speed over its mean. `warp` is for `resample`, and None if not needed.

    `pulses` are the samples at which a tachometer's pulses rise.
    """

    hz: float
    drift: float = 0.0
    warp: Samples | None = None
    pulses: np.ndarray | None = None


@dataclass(frozen=True, slots=True)
class Comb:
    """The harmonics of `hz` that stand out, most prominent first."""

    hz: float
    score: float
    harmonics: tuple[int, ...]


def from_pulses(samples: Samples, rate_hz: float, per_turn: int = 1) -> Rotation | None:
    """None without a regular train of pulses, of either sign, right through the signal."""
    low, high = samples.min(), samples.max()
    if not 0 < high - low < np.inf:
        return None
    # Two thresholds, so that noise on an edge makes no second pulse.
    side = (samples > low + 0.6 * (high - low)).astype(np.int8) - (samples < low + 0.4 * (high - low))
    decided = np.flatnonzero(side)
    edges = decided[1:][np.diff(side[decided]) > 0]
    gaps = np.diff(edges)
    if len(gaps) < 2 or gaps.min() < 3 or (abs(np.diff(gaps)) > 0.3 * gaps[1:] + 1).any():
        return None
    if edges[0] > 2 * gaps[0] or len(samples) - edges[-1] > 2 * gaps[-1]:
        return None
    fit = np.polynomial.Polynomial.fit(
        edges / len(samples), np.arange(len(edges)) / per_turn, min(max(len(gaps) // 4, 1), 5)
    )
    return replace(_rotation(fit(_TIMES), len(samples) / rate_hz), pulses=edges)


def first_order_phases(samples: Samples, pulses: np.ndarray) -> Samples:
    """For each row of acceleration, the degrees that the shaft turns from a pulse to the peak of velocity."""
    size = max(int(np.diff(pulses).min()) // 16, 1)
    means, _ = block_means(samples[:, pulses[0] : pulses[-1]], size, 1)
    centres = pulses[-1] - size * np.arange(means.shape[1], 0, -1) + size / 2
    turns = np.interp(centres, pulses, np.arange(len(pulses)))
    window = np.hanning(len(turns))
    lines = (means - means.mean(axis=1, keepdims=True)) @ (window * np.exp(2j * np.pi * turns))
    return np.asarray((np.degrees(np.angle(lines)) + 90) % 360)


def best_comb(prominence: Floats, step_hz: float, low_hz: float, high_hz: float, blades: int = 0) -> Comb:
    """The rate between `low_hz` and `high_hz` whose harmonics stand out most.

    Low harmonics count more, and so does the blade pass.
    """
    orders, order_weights = _comb_orders(blades)
    rates = np.arange(low_hz / step_hz, high_hz / step_hz + 1e-3, 1 / orders[-1])
    heights = np.empty((len(rates), len(orders)))
    best, score = _best_rate(prominence, rates, orders, order_weights, heights)
    lines = zip(orders.tolist(), heights[best].tolist(), strict=True)
    found = sorted((line for line in lines if line[1] >= math.log(3)), key=lambda line: -line[1])
    if not found:
        return Comb(rates.item(best) * step_hz, 0.0, ())
    # Each harmonic measures the rate, and the high ones best.
    total = weight = 0.0
    for order, height in found:
        at = min(max(int(rates.item(best) * order + 0.5), 1), len(prominence) - 2)
        total += order * height * (at + tone_offset(*prominence[at - 1 : at + 2].tolist()))
        weight += order**2 * height
    return Comb(total / weight * step_hz, score, tuple(order for order, _ in found))


@numba.njit(cache=True, nogil=True)
def _best_rate(
    prominence: Floats, rates: Samples, orders: np.ndarray, weights: Samples, heights: Samples
) -> tuple[int, float]:
    """Its place, and its score: the weighted sum of its harmonics' `heights`, which are filled in.

    A height is the logarithm of the prominence over a third of `PROMINENT`, and at least 0.
    """
    best, best_score = 0, 0.0
    for rate in range(len(rates)):
        score = 0.0
        for harmonic in range(len(orders)):
            at = int(rates[rate] * orders[harmonic] + 0.5)
            ratio = prominence[at] / (PROMINENT / 3) if 0 <= at < len(prominence) else 0.0
            heights[rate, harmonic] = math.log(ratio) if ratio > 1 else 0.0
            score += weights[harmonic] * heights[rate, harmonic]
        if score > best_score:
            best, best_score = rate, score
    return best, best_score


@cache
def _comb_orders(blades: int) -> tuple[np.ndarray, Samples]:
    orders = np.array([*range(1, HARMONICS + 1), *[blades] * (blades > HARMONICS)])
    return orders, np.where(orders == blades, 1, orders**-0.5)


def between_bins(power: Floats, bins: np.ndarray) -> Samples:
    """Where, in bins, the tones lie that peak at or beside `bins` under a Hann window."""
    return np.asarray(bins + tone_offset(*power[bins + NEIGHBOURS]))


def tone_offset(below: Any, at: Any, above: Any) -> Any:
    """How far above the middle of three bins a tone lies, from their powers. These may be arrays."""
    below, at, above = below**0.5, at**0.5, above**0.5
    return 2 * (above - below) / (below + 2 * at + above + 1e-30)


def from_harmonic(spectrum: Spectrum, shaft_hz: float, order: int) -> Rotation | None:
    """Follow one harmonic's phase through the signal. None unless it is one clean line of steady size."""
    turns = shaft_hz / spectrum.step_hz
    centre, reach = round(order * turns), int(min(0.4 * turns, 10 + 0.04 * order * turns, POINTS / 2 - 1))
    if turns < FEWEST_TURNS or centre + reach + 1 >= len(spectrum.bins):
        return None
    offsets = np.arange(-reach, reach + 1)
    band = np.zeros(POINTS, complex)
    band[offsets] = spectrum.hann(centre - reach, centre + reach)
    line = np.fft.ifft(band)
    steps = np.angle(line[1:] * line[:-1].conj())
    phase = _smoother() @ np.append(0, steps.cumsum())
    steady = 2 * np.pi * (order * turns - centre) * _TIMES
    models = _WINDOW * np.exp(-1j * np.array([phase, steady])[:, :-1])
    left, left_if_steady = 1 - abs(models @ line) ** 2 / (
        _WINDOW @ _WINDOW * np.vdot(line, line).real + 1e-60
    )
    if left > 0.015:
        return None
    # Any fit takes up some noise, and following noise would blur a steady shaft's orders.
    if left_if_steady < 10 * left + 0.002:
        return Rotation(shaft_hz)
    return _rotation((centre * _TIMES + phase / (2 * np.pi)) / order, 1 / spectrum.step_hz)


@cache
def _smoother() -> Samples:
    """Takes a phase to the polynomial that fits it best where the window lets the line through."""
    powers = np.vander(2 * _TIMES - 1, 6)
    weights = _WINDOW * (_WINDOW > 0.1)
    return powers @ np.linalg.pinv(powers[:-1] * weights[:, np.newaxis]) * weights


def _rotation(turns: Samples, duration_s: float) -> Rotation:
    speeds = np.diff(turns) * POINTS
    # The fit is unreliable at the ends, where the windows leave almost no signal.
    middle = speeds[_MIDDLE]
    speeds = speeds.clip(middle.min(), middle.max())
    turns = np.append(0, speeds.cumsum()) / POINTS
    # A fiftieth of a turn is most of a cycle at the twentieth order.
    strays = abs(turns - _TIMES * turns[-1]).max() > 0.02 and middle.min() > 0
    warp = np.interp(_TIMES * turns[-1], turns, _TIMES) if strays else None
    return Rotation(float(turns[-1]) / duration_s, float(np.ptp(middle) / abs(turns[-1])), warp)
