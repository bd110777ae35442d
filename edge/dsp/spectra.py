"""One transform a channel, and the spectra that are read from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np

from edge.dsp.fourier import LANES, rfft
from edge.dsp.fourier import Bins as Bins
from edge.dsp.fourier import Floats as Floats
from edge.records import Samples

HANN_BINS = 1.5
"""The noise bandwidth of the Hann window: a tone's power, summed over bins, is this much too large."""
FLOOR_BINS = 48
"""The usual number of bins that share one noise floor."""


@dataclass(frozen=True, slots=True)
class Spectrum:
    """The transform of one signal, or a row for each of several. Indexing it gives one row's spectrum.

    `bins` are not windowed, and are scaled so that a tone's bin has half its peak amplitude.
    `power` is under a Hann window, and has a tone's mean square at its bin.
    """

    bins: Bins
    power: Floats
    step_hz: float
    top_hz: float

    def __getitem__(self, row: int) -> "Spectrum":
        return Spectrum(self.bins[row], self.power[row], self.step_hz, self.top_hz)

    def __iter__(self) -> Iterator["Spectrum"]:
        return map(self.__getitem__, range(len(self.bins)))

    def hann(self, first: int, last: int) -> Bins:
        """Those bins under a Hann window, which in frequency is a three-point filter."""
        bins = self.bins[first - 1 : last + 2]
        windowed = bins[:-2] + bins[2:]
        windowed *= -0.5
        windowed += bins[1:-1]
        return windowed


def highest_prominence(spectra: Iterable[Spectrum], top_hz: float) -> Floats:
    """Each bin's power over the noise around it, up to `top_hz`, in the spectrum where that is highest."""
    power = np.array([each.power[: int(top_hz / each.step_hz) + 1] for each in spectra])
    floor = np.maximum(noise_floor(power), 1e-14 * power.max(axis=1, keepdims=True))
    return np.asarray((power / floor).max(axis=0))


def transform(samples: Samples | Floats, rate_hz: float) -> Spectrum:
    """The spectrum of each row, less its mean. The oldest few samples are dropped to reach a fast length."""
    length = fast_length(samples.shape[1])
    bins = np.empty((len(samples), length // 2 + 1), np.complex64)
    power = np.empty(bins.shape, np.float32)
    # More rows at once would only take more memory.
    for first in range(0, len(samples), LANES):
        rows = slice(first, first + LANES)
        some = samples[rows, -length:]
        centred = np.subtract(some, some.mean(axis=1, keepdims=True), out=np.empty(some.shape, np.float32))
        _hann_power(rfft(centred, bins[rows]).view(np.float32), power[rows])
    return Spectrum(bins, power, rate_hz / length, length // 2 * (rate_hz / length))


@numba.njit(cache=True, nogil=True)
def _hann_power(parts: Floats, power: Floats) -> None:
    """2 |`Spectrum.hann`|² for each bin, and 0 at the two ends. `parts` are real and imaginary in turn."""
    half = np.float32(0.5)
    for row in range(power.shape[0]):
        power[row, 0] = power[row, -1] = 0
        for k in range(power.shape[1] - 2):
            real = parts[row, 2 * k + 2] - half * (parts[row, 2 * k] + parts[row, 2 * k + 4])
            imaginary = parts[row, 2 * k + 3] - half * (parts[row, 2 * k + 1] + parts[row, 2 * k + 5])
            power[row, k + 1] = (real * real + imaginary * imaginary) / half


@lru_cache(64)
def fast_length(limit: int) -> int:
    """The longest length within `limit` that has no prime factor above 5."""
    odd = (3**threes * 5**fives for threes in range(8) for fives in range(8))
    return max(factor << (limit // factor).bit_length() - 1 for factor in odd if factor <= limit)


def noise_quantile(sigmas: float, averages: float = 1.0) -> float:
    """The power, over its mean, that a bin of noise exceeds as rarely as a Gaussian exceeds `sigmas`.

    The mean of n spectra of noise has a gamma distribution. This is Wilson and Hilferty's formula for it.
    """
    return float((1 - 1 / (9 * averages) + sigmas / (3 * averages**0.5)) ** 3)


def noise_floor(power: Floats, block: int = FLOOR_BINS, averages: float = 1.0) -> Floats:
    """The mean power of the noise under the lines, along the last axis.

    It is taken from the median, which lines hardly move.
    Each block takes the higher of its own and its neighbourhood's, since a low floor invents lines.
    """
    length = power.shape[-1]
    rows, block = power.reshape(-1, length), min(block, length)
    blocks = rows[:, : length - length % block].reshape(len(rows), -1, block).astype(np.float32, order="C")
    blocks.sort()
    floor = np.empty(rows.shape, np.float32)
    _spread_medians(blocks, noise_quantile(0, averages), floor)
    return floor.reshape(power.shape)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _spread_medians(blocks: Floats, median_over_mean: float, floor: Floats) -> None:
    """`blocks` is rows × blocks × their sorted bins. The last block also covers the bins after it."""
    rows, count, size = blocks.shape
    for row in range(rows):
        for at in range(count):
            median = around = blocks[row, at, size // 2]
            if 0 < at < count - 1:
                around = (blocks[row, at - 1, size // 2] + median + blocks[row, at + 1, size // 2]) / 3
            level = (around if around > median else median) / median_over_mean
            for k in range(at * size, (at + 1) * size if at < count - 1 else floor.shape[1]):
                floor[row, np.uint64(k)] = 1e-30 if level < 1e-30 else level


def velocity_spectrum(samples: Samples, rate_hz: float, low_hz: float = 2.0) -> tuple[Samples, Samples]:
    """Frequencies from `low_hz` up, and the RMS velocity of a line at each: m/s for a signal in m/s2."""
    (spectrum,) = transform(samples[np.newaxis], rate_hz)
    first = max(int(np.ceil(low_hz / spectrum.step_hz)), 2)
    hz = np.arange(first, len(spectrum.bins), dtype=np.float64) * spectrum.step_hz
    return hz, np.sqrt(spectrum.power[first:]) / (2 * np.pi * hz)
