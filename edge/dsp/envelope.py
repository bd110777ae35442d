"""Envelope spectra: how the power in each band of the signal rises and falls.

The spectrum is first whitened, and its shaft and gear lines are cut down to the noise around them, so
that neither a loud band nor a pair of beating tones outweighs a train of small impacts. Each band's
envelope then comes from a short inverse transform of its bins alone.

Impacts that keep exact time are lines too, and whitening removes them. So one more envelope is taken of
all the high frequencies as they are. That is the usual acceleration envelope, and its lines have a size in g.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numba
import numpy as np

from edge.dsp.fourier import ifft, rfft
from edge.dsp.spectra import Bins, Floats, Spectrum, fast_length, noise_floor, transform
from edge.records import Samples

BandHz = tuple[float, float]

BAND_HZ = 2000.0
"""The width of a band. It is wide enough for a housing's resonance and three harmonics of most defects."""
WHITENED_HZ = (300.0, 20_000.0)
HIGH_HZ = (1000.0, 10_000.0)
"""The plain envelope's band. It lies above the velocity band, and within an industrial sensor's range."""
TALLEST_LINE = 2.0
"""Lines are cut to this many times the power of the noise."""
PLAIN_ROW = -1
"""The row of the envelope that was not whitened."""


@dataclass(frozen=True)
class Modulation:
    """Bands × frequencies. `power` is the square of the depth to which a band's power is modulated.

    Depth is 0 for steady noise, 1 for noise that swells and dies away, and 2 for sharp impacts alone.
    `kurtosis` is that of each single band's envelope, 2 for noise. `averages` counts the independent
    spectra in `power`.
    """

    bands_hz: tuple[BandHz, ...]
    step_hz: float
    power: Floats
    kurtosis: Samples
    averages: float = 1.0

    @cached_property
    def floor(self) -> Floats:
        return noise_floor(self.power, max(int(32 / self.step_hz), 48), self.averages)

    @property
    def prominence(self) -> Floats:
        return self.power / self.floor


def high_band(spectrum: Spectrum) -> slice:
    low_hz, high_hz = min(HIGH_HZ[0], spectrum.top_hz / 2), min(HIGH_HZ[1], spectrum.top_hz)
    return slice(int(low_hz / spectrum.step_hz), int(high_hz / spectrum.step_hz) + 1)


def modulation(spectrum: Spectrum, width_hz: float = BAND_HZ, warp: Samples | None = None) -> Modulation:
    """Overlapping whitened bands of `width_hz`, their neighbouring pairs, all together, and the plain row.

    `warp` gives the times, from 0 to 1, of equal steps of shaft angle, and keeps orders sharp.
    """
    step_hz = spectrum.step_hz
    first = int(min(WHITENED_HZ[0], spectrum.top_hz / 8) / step_hz)
    bins = spectrum.bins[first : int(min(spectrum.top_hz, WHITENED_HZ[1]) / step_hz) + 1]
    # Half as many samples again as bins keep the envelope free of aliases up to half the width.
    length = fast_length(int(1.5 * min(width_hz / step_hz, len(bins))))
    width = max(int(length / 1.5), 1)
    starts, kept = _band_starts(len(bins), width), width // 2 + 2

    power = _squared(bins)
    floor = noise_floor(power[::2], max(int(50 / step_hz), 16)).repeat(2)[: len(power)]
    # Far below any sensor's range there is only rounding error. It repeats with the tones, so it is not
    # whitened.
    rounding = 1e-9 * float(np.vdot(spectrum.bins, spectrum.bins).real)
    flat = np.empty_like(bins)
    _whiten(bins.view(np.float32), power, floor, np.float32(rounding / len(power)), flat.view(np.float32))
    envelopes = _squared(ifft(np.array([flat[start : start + width] for start in starts]), length))
    kurtosis = _usual_kurtosis(envelopes)
    rows = [_lines(envelopes, warp, kept, 0.05 * width)]

    edges = [((first + start) * step_hz, (first + start + width) * step_hz) for start in starts]
    if len(edges) > 2:
        rows += [(rows[0][:-1] + rows[0][1:]) * 0.5, rows[0].sum(axis=0, keepdims=True) * (1 / len(edges))]
        edges += [*((low[0], high[1]) for low, high in pairwise(edges)), (edges[0][0], edges[-1][1])]
    high = high_band(spectrum)
    plain_length = fast_length(max(int(1.07 * (high.stop - high.start + kept)), length))
    plain = _squared(ifft(spectrum.bins[np.newaxis, high], plain_length))
    rows.append(_lines(plain, warp, kept, 1e3 * rounding))
    edges.append((high.start * step_hz, (high.stop - 1) * step_hz))
    return Modulation(tuple(edges), step_hz, _squared(np.concatenate(rows)), kurtosis)


@lru_cache(8)
def _band_starts(bins: int, width: int) -> tuple[int, ...]:
    return tuple(np.linspace(0, bins - width, 1 + round((bins / width - 1) / 0.65)).astype(int).tolist())


def _squared(values: Bins) -> Floats:
    squares = np.empty(values.shape, np.float32)
    _add_squares(values.ravel().view(np.float32), squares.ravel())
    return squares


@numba.njit(cache=True, nogil=True)
def _add_squares(parts: Floats, squares: Floats) -> None:
    """`parts` are real and imaginary in turn."""
    for k in range(len(squares)):
        squares[k] = parts[2 * k] * parts[2 * k] + parts[2 * k + 1] * parts[2 * k + 1]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _whiten(parts: Floats, power: Floats, floor: Floats, least: np.float32, flat: Floats) -> None:
    """Bring the noise to a power of 1, and lines to at most `TALLEST_LINE`."""
    for k in range(len(power)):
        gain = np.float32(1) / np.sqrt(max(floor[k], least, power[k] / np.float32(TALLEST_LINE)))
        flat[2 * k], flat[2 * k + 1] = gain * parts[2 * k], gain * parts[2 * k + 1]


def _usual_kurtosis(envelopes: Floats) -> Samples:
    """The kurtosis as a median over four quarters, so that one blow cannot move it.

    The ends ring, and are left out.
    """
    rows, length = envelopes.shape
    edge, quarter = length // 32, max(15 * length // 64, 1)
    quarters = envelopes[:, edge : edge + 4 * quarter].reshape(rows, -1, quarter)
    each = quarter * np.vecdot(quarters, quarters) / np.maximum(quarters.sum(axis=-1) ** 2, 1e-30)
    return np.asarray(np.sort(each)[:, 1:3].mean(axis=-1), np.float64)


def _lines(envelopes: Floats, warp: Samples | None, kept: int, least_mean: float) -> Bins:
    """The first `kept` bins of each envelope's spectrum, over its mean."""
    if warp is not None:
        envelopes = resample(envelopes, warp)
    envelopes *= _hann(envelopes.shape[1])
    lines = rfft(envelopes)[:, :kept]
    lines *= 2 / np.maximum(lines[:, :1].real, np.float32(least_mean + 1e-30))
    lines[:, :2] = 0
    return lines


def resample(signals: Floats, warp: Samples) -> Floats:
    """Rows read again at the times in `warp`, which run from 0 to 1 on a coarser grid."""
    length = signals.shape[-1]
    return read_at(signals, np.interp(np.arange(length), np.linspace(0, length, len(warp)), warp * length))


def read_at(rows: Floats, places: Samples) -> Floats:
    """Each row between its samples, by straight lines."""
    read = np.empty((len(rows), len(places)), np.float32)
    _interpolate(rows, places, read)
    return read


@numba.njit(cache=True, nogil=True)
def _interpolate(rows: Floats, places: Samples, read: Floats) -> None:
    last = rows.shape[1] - 2.0
    for n in range(len(places)):
        place = min(places[n], last) if places[n] > 0 else 0.0
        before, share = np.uint64(place), np.float32(place - np.floor(place))
        for row in range(len(rows)):
            earlier = rows[row, before]
            read[row, n] = earlier + (rows[row, before + np.uint64(1)] - earlier) * share


def envelope_spectrum(
    samples: Samples, rate_hz: float, lines_hz: Sequence[float] = (), band_hz: BandHz | None = None
) -> tuple[Samples, Floats, BandHz]:
    """Frequencies, modulation depth, and the band.

    That is the one nearest `band_hz`, or else the one in which `lines_hz`, or any lines, stand out most.
    """
    found = modulation(transform(samples[np.newaxis], rate_hz)[0])
    hz = np.arange(found.power.shape[1], dtype=np.float64) * found.step_hz
    if band_hz:
        row = int(abs(np.subtract(found.bands_hz, band_hz)).sum(axis=1).argmin())
    else:
        near = [abs(hz - line) <= 0.01 * line + found.step_hz for line in lines_hz if line < hz[-1]]
        prominence = found.prominence
        peaks = [prominence[:, bins].max(axis=1) for bins in near] or np.sort(prominence).T[-12:]
        row = int(np.argmax(np.log1p(peaks).sum(axis=0)))
    return hz, np.sqrt(found.power[row]), found.bands_hz[row]


@lru_cache(8)
def _hann(length: int) -> Floats:
    return np.hanning(length + 1)[:-1].astype(np.float32)
