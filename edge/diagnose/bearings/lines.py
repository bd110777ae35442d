"""The lines of an envelope spectrum."""

from dataclasses import dataclass
from functools import cache, cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from edge.dsp.envelope import Modulation
from edge.dsp.shaft import NEIGHBOURS, between_bins
from edge.dsp.spectra import HANN_BINS, Floats, noise_quantile
from edge.records import Samples

MOST_LINES = 120
RATE_ERROR = 0.001
"""Derived: the error of a line's frequency, on top of that within a bin."""
LINE_SIGMAS = 4.26
"""Derived: only one bin of noise in 100,000 is this high, and so is mistaken for a line."""
ONE_BAND = 0.75
"""Tuned. The weight of a depth that only one band shows. Impacts show in every band, and a whistle in one."""
PLAIN_BAND = 0.6
"""Tuned. The weight of the plain envelope, in which a healthy machine's tones beat with each other."""

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Lines:
    """`depths` has a row for each band of the envelope, and is 0 where the line is not clear of the noise."""

    hz: Samples
    depths: Floats
    step_hz: float

    @cached_property
    def depth(self) -> Floats:
        return self.depths.max(axis=0)

    def among(self, expected_hz: np.ndarray) -> Mask:
        found = np.zeros(len(self.hz), bool)
        _mark_near(self.hz, self._reach_hz, expected_hz, found)
        return found

    def harmonics_of(self, rate_hz: float) -> Mask:
        return abs(self.hz - np.maximum(np.rint(self.hz / rate_hz), 1) * rate_hz) <= self._reach_hz

    def depths_at(self, expected_hz: np.ndarray, usable: Mask | None = None) -> Floats:
        """Bands × expected frequencies: the depth of the deepest usable line near each, or 0."""
        depths = np.zeros((len(self.depths), len(expected_hz)), np.float32)
        usable = np.ones(len(self.hz), bool) if usable is None else usable
        _gather_depths(self.hz, self._reach_hz, self.depths, usable, expected_hz, depths)
        return depths

    @cached_property
    def _reach_hz(self) -> Samples:
        return 0.75 * self.step_hz + RATE_ERROR * self.hz


@numba.njit(cache=True, nogil=True)
def _mark_near(hz: Samples, reach_hz: Samples, expected_hz: Samples, found: Mask) -> None:
    for at in range(len(expected_hz)):
        for line in range(len(hz)):
            found[line] |= abs(hz[line] - expected_hz[at]) <= reach_hz[line]


@numba.njit(cache=True, nogil=True)
def _gather_depths(
    hz: Samples, reach_hz: Samples, depths: Floats, usable: Mask, expected_hz: Samples, found: Floats
) -> None:
    for line in range(len(hz)):
        for at in range(len(expected_hz)):
            if usable[line] and abs(hz[line] - expected_hz[at]) <= reach_hz[line]:
                for band in range(len(depths)):
                    found[band, at] = max(found[band, at], depths[band, line])


def find_lines(envelope: Modulation) -> Lines:
    prominence, least = envelope.prominence, noise_quantile(LINE_SIGMAS, envelope.averages)
    highest = prominence.max(axis=0)
    bins = np.flatnonzero(highest[3:-1] >= least) + 3
    bins = bins[(highest[bins] > highest[bins - 1]) & (highest[bins] >= highest[bins + 1])]
    bins = bins[np.argsort(-highest[bins])[:MOST_LINES]]
    # Three bins hold a line's power wherever it falls between them, and when slip has widened it.
    power = envelope.power.take(bins + NEIGHBOURS, axis=1).sum(axis=1) - 3 * envelope.floor.take(bins, axis=1)
    depths = np.sqrt(np.maximum(power, 0) * (prominence.take(bins, axis=1) >= least) / HANN_BINS)
    return Lines(between_bins(highest, bins) * envelope.step_hz, depths, envelope.step_hz)


def band_weights(envelope: Modulation) -> Samples:
    return _weights(len(envelope.kurtosis), len(envelope.bands_hz))


@cache
def _weights(singles: int, rows: int) -> Samples:
    """With a low sample rate, one or two bands are all that there are."""
    one, two, every, plain = ONE_BAND, ONE_BAND**0.5, 1 / ONE_BAND, PLAIN_BAND
    if rows == singles + 1:
        return np.array([1.0] * singles + [plain])
    return np.array([one] * singles + [two] * (singles - 1) + [every, plain])
