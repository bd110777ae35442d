"""Overall levels of a channel."""

import math
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np

from edge.dsp.fourier import ifft
from edge.dsp.spectra import HANN_BINS, Floats, Spectrum, fast_length, noise_floor, noise_quantile
from edge.records import Samples

LOWEST_HZ, VELOCITY_TOP_HZ = 2.0, 1000.0
FEWEST_CYCLES = 4
"""The fewest cycles of the velocity band's lowest frequency. With fewer, the window smears its edge."""
OCTAVES_HZ = 1000 * 2.0 ** (np.arange(-17, 9) / 2)
LOWEST_OCTAVE_BIN = 11
FLOW_BAND = ((100.0, 0.05), (1000.0, 0.5))
"""Each edge in Hz, and the share of the whole band that it may not pass."""
BLOCKS = 32


class Moments(NamedTuple):
    """The `usual` values are medians over eighths of the signal, which a single blow does not move.

    Roughness is the RMS step between samples, a measure of the highest frequencies. Its usual and its peak
    value are those of 32 blocks. `knocked` says that a few blocks hold far more of it than the rest.
    """

    rms: float
    peak: float
    kurtosis: float
    usual_rms: float
    usual_kurtosis: float
    roughness: float
    usual_roughness: float
    peak_roughness: float
    knocked: bool


def moments(samples: Samples) -> Moments:
    """About the mean, so a sensor's offset counts for nothing. Gaussian noise has a kurtosis of 3."""
    samples, sums = np.ascontiguousarray(samples), np.zeros((3, BLOCKS))
    mean = _add_up(samples, sums)
    second, fourth = (sums[:2].reshape(2, 8, -1).sum(axis=2) / (len(samples) // BLOCKS * BLOCKS / 8)).tolist()
    power, roughness = sum(second) / 8, sorted(sums[2].tolist())
    if not 1e-60 < power < 1e60:
        return Moments(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, False)
    usual = roughness[BLOCKS // 2]
    mean_step, usual_step, peak_step = (
        max(each * BLOCKS / len(samples), 1e-12 * power) ** 0.5
        for each in (sum(roughness) / BLOCKS, usual, roughness[-1])
    )
    return Moments(
        power**0.5,
        max(float(samples.max()) - mean, mean - float(samples.min())),
        sum(fourth) / 8 / power**2,
        sorted(second)[3] ** 0.5,
        sorted(high / (low**2 or 1) for low, high in zip(second, fourth, strict=True))[3],
        mean_step,
        usual_step,
        peak_step,
        sum(roughness) > 1.5 * BLOCKS * usual and roughness[-BLOCKS // 4] < 2 * usual,
    )


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _add_up(samples: Samples, sums: Samples) -> float:
    """Returns the mean. Each block gets its sums of x², of x⁴, and of the squared steps between samples."""
    total, size = 0.0, len(samples) // BLOCKS
    for n in range(len(samples)):
        total += samples[n]
    mean = total / len(samples)
    for block in range(BLOCKS if size else 0):
        first = len(samples) % BLOCKS + block * size
        second = (samples[first] - mean) * (samples[first] - mean)
        fourth, steps = second * second, 0.0
        for n in range(first, first + size - 1):
            value = samples[np.uint64(n + 1)]
            square, step = (value - mean) * (value - mean), value - samples[np.uint64(n)]
            second, fourth, steps = second + square, fourth + square * square, steps + step * step
        sums[0, block], sums[1, block], sums[2, block] = second, fourth, steps
    return mean


def block_means(samples: Samples, size: int, rate_hz: float) -> tuple[Samples, float]:
    """A cheap way down to a low rate, and the time from one mean to the next."""
    rows, length = samples.shape
    blocks = samples[:, length % size :].reshape(rows, -1, size)
    return blocks @ np.full(size, 1 / size, samples.dtype), size / rate_hz


def flow_rms(spectra: Spectrum) -> Floats:
    """For each row, the level of the noise between the tones, in the band where the air flow makes most."""
    first, last = (int(min(hz, share * spectra.top_hz) / spectra.step_hz) for hz, share in FLOW_BAND)
    power = np.sort(spectra.power[:, first : last + 1 : 1 + (last - first) // 1000])
    return np.sqrt(power[:, power.shape[1] // 2] * ((last + 1 - first) / noise_quantile(0) / HANN_BINS))


def floor_rms(spectra: Spectrum, low_hz: float, high_hz: float) -> Floats:
    """For each row, the level of the noise between the lines, resonances included. An empty band has 0."""
    first, last = (int(hz / spectra.step_hz) for hz in (low_hz, min(high_hz, spectra.top_hz)))
    power = spectra.power[:, first : last + 1 : 1 + abs(last - first) // 2000]
    if not power.size:
        return np.zeros(len(power), np.float32)
    return np.sqrt(noise_floor(power).sum(axis=1) * ((last + 1 - first) / power.shape[1] / HANN_BINS))


def levels_in_time(spectrum: Spectrum, gains: Floats, blocks: int = 16) -> Floats:
    """The RMS in each block of the signal or signals, filtered by a gain for each of the first bins.

    The filter joins the signal's two ends, so the first and the last block are left out.
    """
    rows, least = spectrum.bins.shape[:-1], math.ceil(len(gains) / blocks)
    # Short fast lengths lie far apart, so the nearest one may not hold all the bins.
    size = max(fast_length(int(1.1 * len(gains)) // blocks + 1), least)
    analytic = ifft((spectrum.bins[..., : len(gains)] * gains).reshape(-1, len(gains)), blocks * size)
    parts = analytic.view(np.float32).reshape(*rows, blocks, -1)[..., 1:-1, :]
    return np.sqrt(np.vecdot(parts, parts) * (2 / size))


def has_velocity(spectrum: Spectrum, low_hz: float) -> bool:
    """Whether the signal is long enough, and sampled fast enough, for the band that begins at `low_hz`."""
    return low_hz >= FEWEST_CYCLES * spectrum.step_hz * 0.98 and spectrum.top_hz >= 10 * low_hz


def velocity_rms(spectrum: Spectrum, low_hz: float = 10.0) -> float | None:
    """The RMS velocity by ISO 2954, in the signal's unit times seconds. None without `has_velocity`."""
    if not has_velocity(spectrum, low_hz):
        return None
    weights = velocity_weights(len(spectrum.bins), spectrum.step_hz, low_hz)
    return float(spectrum.power[: len(weights)] @ weights) ** 0.5


def peak_velocity_rms(spectra: Spectrum, low_hz: float) -> Floats:
    """For each row, the RMS velocity in the sixteenth of the signal that has most."""
    weights = velocity_weights(spectra.bins.shape[1], spectra.step_hz, low_hz)
    gains = np.sqrt(HANN_BINS * weights[: int(VELOCITY_TOP_HZ / spectra.step_hz)])
    return levels_in_time(spectra, gains).max(axis=1)


@lru_cache(8)
def velocity_weights(length: int, step_hz: float, low_hz: float) -> Floats:
    """Integration, and a third-order Butterworth edge at each end of the band."""
    hz = np.arange(1, min(length, 4 * VELOCITY_TOP_HZ / step_hz)) * step_hz
    passed = 1 / ((1 + (low_hz / hz) ** 6) * (1 + (hz / VELOCITY_TOP_HZ) ** 6))
    return np.append(0, passed / (2 * np.pi * hz) ** 2 / HANN_BINS).astype(np.float32)


def octave_powers(power: Floats, step_hz: float) -> dict[float, float]:
    """Mean square by centre frequency, in octave bands that overlap by half.

    Bands too narrow for the signal's length, or too near its anti-alias filter, are left out.
    """
    centres_hz, starts, weights = _octave_filters(len(power), step_hz)
    powers = weights @ np.add.reduceat(power, starts)
    return dict(zip(centres_hz, powers.tolist(), strict=True))


@lru_cache(8)
def _octave_filters(length: int, step_hz: float) -> tuple[list[float], np.ndarray, Samples]:
    """Second-order Butterworth weights for groups of bins.

    A line that drifts over an edge then shows no sudden growth.
    """
    starts = np.unique(np.geomspace(2, length, 300, endpoint=False).astype(int))
    hz = (starts + np.append(starts[1:], length) - 1) / 2 * step_hz
    usable = (LOWEST_OCTAVE_BIN * step_hz <= OCTAVES_HZ) & (0.67 * length * step_hz >= OCTAVES_HZ)
    ratios = hz / OCTAVES_HZ[usable, np.newaxis]
    return OCTAVES_HZ[usable].tolist(), starts, 1 / (1 + 4 * (ratios - 1 / ratios) ** 4) / HANN_BINS
