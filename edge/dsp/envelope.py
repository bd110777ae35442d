"""Envelope spectra: how the power in each band of the signal rises and falls.

The spectrum is first flattened, and its shaft and gear lines are cut down to the noise around them, so
that neither a loud band nor a pair of beating tones outweighs a train of small impacts. Each band's
envelope then comes from a short inverse transform of its bins alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from edge.dsp.spectra import Floats, Spectrum, fast_length, noise_floor, transform
from edge.records import Samples

BAND_HZ = 2000.0
"""Wide enough for a housing's resonance and three harmonics of most defects."""
LOWEST_HZ = 300.0
HIGHEST_HZ = 20_000.0
TALLEST_LINE = 2.0
"""Lines are cut to this many times the power of the noise."""


@dataclass(frozen=True)
class Modulation:
    """Bands × frequencies. `power` is the square of the depth to which a band's power is modulated.

    Depth is 0 for steady noise, 1 for noise that swells and dies away, and 2 for sharp impacts alone.
    """

    bands_hz: tuple[tuple[float, float], ...]
    step_hz: float
    power: Floats
    floor: Floats


def modulation(spectrum: Spectrum, width_hz: float = BAND_HZ, warp: Samples | None = None) -> Modulation:
    """Overlapping bands of `width_hz`, then their neighbouring pairs, then all together.

    `warp` gives the times, from 0 to 1, of equal steps of shaft angle, and keeps orders sharp.
    """
    step_hz = spectrum.step_hz
    first = int(min(LOWEST_HZ, spectrum.top_hz / 8) / step_hz)
    bins = spectrum.bins[first : int(min(spectrum.top_hz, HIGHEST_HZ) / step_hz) + 1]
    # Half as many samples again as bins keep the envelope free of aliases up to half the width.
    length = fast_length(int(1.5 * min(width_hz / step_hz, len(bins))))
    width = max(int(length / 1.5), 1)
    starts = np.linspace(0, len(bins) - width, 1 + round((len(bins) / width - 1) / 0.65)).astype(int)

    power = np.abs(bins) ** 2
    floor = noise_floor(power[::2], max(int(50 / step_hz), 16)).repeat(2)[: len(power)]
    # Far below any sensor's range there is only rounding, which repeats with the tones that were rounded.
    np.maximum(floor, np.float32(1e-9 * np.vdot(spectrum.bins, spectrum.bins).real / len(power)), out=floor)
    flat = bins * (1 / np.sqrt(np.maximum(floor, power / TALLEST_LINE)))
    bands = np.zeros((len(starts), length), np.complex64)
    for band, start in zip(bands, starts, strict=True):
        band[:width] = flat[start : start + width]
    envelopes = np.abs(np.fft.ifft(bands))
    envelopes *= envelopes
    if warp is not None:
        envelopes = resample(envelopes, warp)
    window = _hann(length)
    envelopes *= window
    lines = np.fft.rfft(envelopes, norm="forward")[:, : width // 2 + 2]
    lines *= 2 / np.maximum(lines[:, :1].real, np.float32(0.05 * width / length**2))
    lines[:, :2] = 0

    edges = [((first + start) * step_hz, (first + start + width) * step_hz) for start in starts.tolist()]
    if len(edges) > 2:
        lines = np.vstack((lines, (lines[:-1] + lines[1:]) / 2, lines.mean(axis=0)))
        pairs = [(low[0], high[1]) for low, high in pairwise(edges)]
        edges += [*pairs, (edges[0][0], edges[-1][1])]
    power = np.abs(lines) ** 2
    return Modulation(tuple(edges), step_hz, power, noise_floor(power, max(int(32 / step_hz), 48)))


def resample(signals: Floats, warp: Samples) -> Floats:
    """Rows read again at the times in `warp`, which run from 0 to 1 on a coarser grid."""
    length = signals.shape[-1]
    at = np.interp(np.arange(length), np.linspace(0, length, len(warp)), warp * length).clip(0, length - 2)
    before = at.astype(np.intp)
    earlier = signals.take(before, axis=-1)
    return earlier + (signals.take(before + 1, axis=-1) - earlier) * (at - before).astype(np.float32)


def envelope_spectrum(
    samples: Samples, rate_hz: float, lines_hz: Sequence[float] = ()
) -> tuple[Samples, Floats, tuple[float, float]]:
    """Frequencies, modulation depth, and the band in which `lines_hz`, or else any lines, stand out most."""
    found = modulation(transform(samples[np.newaxis], rate_hz)[0])
    hz = np.arange(found.power.shape[1], dtype=np.float64) * found.step_hz
    prominence = found.power / found.floor
    near = [abs(hz - line) <= 0.01 * line + found.step_hz for line in lines_hz if line < hz[-1]]
    peaks = [prominence[:, bins].max(axis=1) for bins in near] or np.sort(prominence).T[-12:]
    band = int(np.argmax(np.log1p(peaks).sum(axis=0)))
    return hz, np.sqrt(found.power[band]), found.bands_hz[band]


@lru_cache(8)
def _hann(length: int) -> Floats:
    return np.hanning(length + 1)[:-1].astype(np.float32)
