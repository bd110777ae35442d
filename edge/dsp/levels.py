"""Overall levels of one channel."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from edge.dsp.spectra import HANN_BINS, Floats, Spectrum
from edge.records import Samples

VELOCITY_TOP_HZ = 1000.0
FEWEST_CYCLES = 4
"""Of the velocity band's lowest frequency. With fewer, the window smears the band's edge."""
BAND_EDGES_HZ = 1000 * 2.0 ** (np.arange(-15, 12) / 2)
FEWEST_BAND_BINS = 12
BLOCKS = 32


class Moments(NamedTuple):
    """`usual_kurtosis` is the median over eighths of the signal, which a single blow does not move.

    `knocked` says that a few moments hold far more high-frequency power than the rest.
    """

    rms: float
    peak: float
    kurtosis: float
    usual_kurtosis: float
    knocked: bool


def moments(samples: Samples) -> Moments:
    """About the mean, so a sensor's offset counts for nothing. Gaussian noise has a kurtosis of 3."""
    centred = np.subtract(samples, samples.mean(), out=np.empty(len(samples), np.float32))
    peak = float(max(centred.max(), -centred.min()))
    if not 0 < peak < np.inf:
        return Moments(0.0, 0.0, 0.0, 0.0, False)
    centred /= np.float32(peak)
    blocks = centred[len(centred) % BLOCKS :].reshape(BLOCKS, -1)
    squares, steps = blocks * blocks, np.diff(blocks)
    second = np.vecdot(blocks, blocks).reshape(8, -1).sum(axis=1, dtype=float) / (blocks.size / 8) + 1e-30
    fourth = np.vecdot(squares, squares).reshape(8, -1).sum(axis=1, dtype=float) / (blocks.size / 8)
    roughness = np.sort(np.vecdot(steps, steps))
    usual = roughness[BLOCKS // 2]
    return Moments(
        peak * float(second.mean()) ** 0.5,
        peak,
        float(fourth.mean() / second.mean() ** 2),
        float(np.sort(fourth / second**2)[3]),
        bool(roughness.mean() > 1.5 * usual and roughness[-BLOCKS // 4] < 2 * usual),
    )


def velocity_rms(spectrum: Spectrum, low_hz: float = 10.0) -> float | None:
    """By ISO 2954, in the signal's unit times seconds. None if the signal is too short for the band."""
    if low_hz < FEWEST_CYCLES * spectrum.step_hz * 0.98 or spectrum.top_hz < 10 * low_hz:
        return None
    weights = _velocity_weights(len(spectrum.bins), spectrum.step_hz, low_hz)
    return float(spectrum.power[: len(weights)] @ weights) ** 0.5


@lru_cache(8)
def _velocity_weights(length: int, step_hz: float, low_hz: float) -> Floats:
    """Integration, and a third-order Butterworth edge at each end of the band."""
    hz = np.arange(1, min(length, 4 * VELOCITY_TOP_HZ / step_hz)) * step_hz
    passed = 1 / ((1 + (low_hz / hz) ** 6) * (1 + (hz / VELOCITY_TOP_HZ) ** 6))
    return np.append(0, passed / (2 * np.pi * hz) ** 2 / HANN_BINS).astype(np.float32)


def octave_powers(spectrum: Spectrum) -> dict[float, float]:
    """Mean square by centre frequency, in octave bands that overlap by half.

    Bands too narrow for the signal's length, or too near its anti-alias filter, are left out.
    """
    edges_hz = BAND_EDGES_HZ[FEWEST_BAND_BINS * spectrum.step_hz <= BAND_EDGES_HZ]
    edges_hz = edges_hz[edges_hz <= 0.95 * spectrum.top_hz]
    if len(edges_hz) < 3:
        return {}
    halves = np.add.reduceat(spectrum.power, (edges_hz / spectrum.step_hz).round().astype(int))[:-1]
    # A little of each neighbour, so that a line which drifts across an edge is no sudden growth.
    powers = np.convolve(halves / HANN_BINS, [0.25, 1, 1, 0.25])[2:-2]
    return dict(zip(edges_hz[1:-1].tolist(), powers.tolist(), strict=True))
