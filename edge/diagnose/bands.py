"""The level in each of the site's own bands, in one frame."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from edge.config import Config
from edge.config.bands import Band
from edge.diagnose.measure import Measured
from edge.diagnose.tones import PROMINENT
from edge.dsp.envelope import high_band
from edge.dsp.spectra import HANN_BINS, Spectrum, fast_length, noise_floor, transform
from edge.records import M_S2_PER_UNIT

FIRST_BIN = 2
"""Derived: the window spreads a sensor's offset over the bins before this one."""
FEWEST_BINS = 3
"""Derived: the window spreads a tone over this many bins, so a narrower band is widened."""
NOISE_BINS = 64
"""Derived: the median of this many bins beside a band is within a fifth of the noise."""


class BandLevel(NamedTuple):
    """`level` is in the band's unit. It is None where it cannot be measured, and `gap` then says why.

    A band that is measured only in part has both. `tones` is the level of its lines, without the noise, and
    `peak_hz` is the largest of them.
    """

    band: Band
    level: float | None = None
    gap: str | None = None
    bins: slice = slice(0)
    tones: float = 0.0
    peak_hz: float = 0.0

    @property
    def strength(self) -> float:
        return (self.level or 0) / self.band.levels[0]


def band_levels(config: Config, channel: Measured, shaft_hz: float | None) -> tuple[BandLevel, ...]:
    """`shaft_hz` is None unless the speed is known."""
    if not config.bands:
        return ()
    envelope, levels = cache(lambda: _envelope(channel.spectrum)), []
    for band in (each for each in config.bands if each.is_on(channel.name)):
        if not channel.calibrated:
            levels.append(BandLevel(band, gap="the signal's unit is not known"))
        elif not (ends_hz := band.hz or [order * shaft_hz for order in band.orders or () if shaft_hz]):
            levels.append(BandLevel(band, gap="the speed is not known"))
        elif band.quantity == "envelope":
            levels.append(_measured(band, envelope(), ends_hz, channel.scale, 0))
        else:
            levels.append(_measured(band, channel.spectrum, ends_hz, channel.scale, config.daq.lowest_hz))
    return tuple(levels)


def _measured(
    band: Band, spectrum: Spectrum, ends_hz: Sequence[float], scale: float, lowest_hz: float
) -> BandLevel:
    """`lowest_hz` is the lowest frequency that the input passes."""
    (low_hz, high_hz), step_hz, power = ends_hz, spectrum.step_hz, spectrum.power
    lowest_hz, top_hz = max(lowest_hz, FIRST_BIN * step_hz), spectrum.top_hz
    gap = f"the signal holds only {lowest_hz:.2g} to {top_hz:.0f} Hz"
    if high_hz <= lowest_hz or low_hz >= top_hz:
        return BandLevel(band, gap=gap)
    middle = round((low_hz + high_hz) / 2 / step_hz)
    first = max(min(round(low_hz / step_hz), middle - FEWEST_BINS // 2), FIRST_BIN)
    end = min(max(round(high_hz / step_hz), middle + FEWEST_BINS // 2) + 1, len(power))
    hz, own = np.arange(first, end) * step_hz, power[first:end]
    gain = 1000 / (2 * np.pi * hz) if band.quantity == "velocity" else 1 / M_S2_PER_UNIT["g"]
    squares = own * (scale * gain) ** 2 / HANN_BINS
    start = max(first - NOISE_BINS, 0)
    floor = noise_floor(power[start : end + NOISE_BINS])[first - start : end - start]
    return BandLevel(
        band,
        float(squares.sum()) ** 0.5,
        gap if low_hz < lowest_hz or high_hz > top_hz else None,
        slice(first, end),
        float(squares[own > PROMINENT / 2 * floor].sum()) ** 0.5,
        float(hz[squares.argmax()]),
    )


def _envelope(spectrum: Spectrum) -> Spectrum:
    """The spectrum of the high frequencies' amplitude. Twice as many samples as bins keep aliases small."""
    bins = spectrum.bins[high_band(spectrum)]
    length = fast_length(int(2.2 * len(bins)))
    amplitude = 2 * np.abs(np.fft.ifft(bins, length, norm="forward"))
    return transform(amplitude[np.newaxis], length * spectrum.step_hz)[0]
