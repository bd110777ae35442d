"""Entropy as features: the papers' curve with the user's settings, and curves that change less with load."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge.acquire.windows import Window
from edge.dsp.entropy import rcmaape, rcmvmaape
from edge.features import spectral
from edge.records import WINDOW, Samples

TOP_BIN = int(spectral.BAND_EDGES[-1])
FLOOR_BINS = 33
"""The noise floor is the geometric mean of this many bins, which is 190 Hz at 12 kHz."""
HIGH_BAND = slice(WINDOW // 8, TOP_BIN)
"""The bins in which impacts ring: 1.5 to 4.8 kHz at 12 kHz."""
ENVELOPE_SCALES = 20
ENVELOPE_M = 4
"""A window's envelope has a few hundred points, too few to fill the 120 patterns of m = 5."""
POINTS_A_TURN = 256
_FEWEST_POINTS = 256
_TINY = 1e-300


class Subbands(NamedTuple):
    """Bands that each take one of `parts` equal parts of the spectrum, and overlap by half."""

    parts: int
    scales: int
    m: int

    @property
    def bins(self) -> NDArray[np.intp]:
        """Bands × the bins in each."""
        width = TOP_BIN // self.parts
        return np.arange(0, TOP_BIN - width + 1, width // 2)[:, None] + np.arange(width)


SUBBANDS = (Subbands(2, scales=6, m=4), Subbands(4, scales=4, m=4), Subbands(8, scales=3, m=3))
"""A narrower band has fewer samples, so it gets fewer scales and patterns."""


class Parameters(NamedTuple):
    """RCmvMAAPE's settings, by default the papers'. `scales` is the highest scale."""

    m: float = 5
    delay: float = 1
    A: float = 0.5
    scales: float = 20

    @classmethod
    def of(cls, settings: Mapping[str, float]) -> "Parameters":
        return cls(**{name: settings[name] for name in cls._fields if name in settings})

    def curve(self, samples: Samples) -> Samples:
        return rcmvmaape(samples, int(self.scales), m=int(self.m), delay=int(self.delay), A=self.A)


def curve(window: Window, **settings: float) -> Samples:
    """RCmvMAAPE of all channels together."""
    parameters = Parameters.of(settings)
    return window.entropy if parameters == Parameters() else parameters.curve(window.samples)


def curve_names(channels: Sequence[str], rate_hz: float, **settings: float) -> list[str]:
    return _numbered("RCmvMAAPE", Parameters.of(settings).scales)


def channel_curves(window: Window, **settings: float) -> Samples:
    """Each channel's entropy without its tones, whole and in subbands, and then its envelope's entropy.

    The settings apply to the whole signal alone.
    """
    spectrum = np.fft.rfft(window.samples)[:, :TOP_BIN]
    phases = np.exp(1j * np.angle(spectrum))
    # Tones come and go with the load, and a strong one would decide every pattern.
    toneless = phases * _noise_floor(spectrum)
    curves = [Parameters.of(settings).curve(np.fft.irfft(toneless, WINDOW)[:, None])]
    for bands in SUBBANDS:
        shifted_to_0_hz = np.fft.irfft(toneless[:, bands.bins], WINDOW // bands.parts)
        curves.append(rcmaape(np.concatenate(shifted_to_0_hz), bands.scales, m=bands.m))
    curves.append(rcmaape(_envelope(phases, window), ENVELOPE_SCALES, m=ENVELOPE_M))
    return np.concatenate(curves, axis=None)


def channel_curve_names(channels: Sequence[str], rate_hz: float, **settings: float) -> list[str]:
    def names(parts: Sequence[str], scales: float) -> list[str]:
        curves = (f"{channel} {part} RCMAAPE" for channel in channels for part in parts)
        return [name for each in curves for name in _numbered(each, scales)]

    found = names(["signal"], Parameters.of(settings).scales)
    for bands in SUBBANDS:
        edges_hz = (bands.bins[:, [0, -1]] + [0, 1]) * rate_hz / WINDOW
        found += names([f"{low:.0f}-{high:.0f} Hz" for low, high in edges_hz], bands.scales)
    return found + names(["envelope"], ENVELOPE_SCALES)


def _noise_floor(spectrum: spectral.Spectrum) -> Samples:
    """The first bin is left out of the mean, because a window has no DC."""
    logs = np.log(np.abs(spectrum[:, 1:]) + _TINY)
    padded = np.pad(logs, ((0, 0), (FLOOR_BINS // 2 + 1, FLOOR_BINS // 2)), "symmetric")
    return np.exp(sliding_window_view(padded, FLOOR_BINS, axis=1).mean(axis=2))


def _envelope(phases: spectral.Spectrum, window: Window) -> Samples:
    """The envelope of the whitened high band. It is resampled to shaft angle if the speed is known."""
    envelope = np.abs(np.fft.ifft(phases[:, HIGH_BAND], WINDOW // 2))
    turns = (window.rpm or 0) / 60 * WINDOW / window.rate_hz
    points = int(np.clip(turns * POINTS_A_TURN, _FEWEST_POINTS, WINDOW)) if turns else WINDOW // 2
    return np.fft.irfft(np.fft.rfft(envelope - envelope.mean(axis=1, keepdims=True)), points)


def _numbered(name: str, scales: float) -> list[str]:
    return [f"{name} {scale}" for scale in range(1, int(scales) + 1)]
