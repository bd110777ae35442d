"""What a window's spectrum and envelope show, whatever the sensors' gain.

Edges are in bins, so they scale with the rate. All stop at 0.4 of it, below which the anti-alias filters of
loggers and resamplers are flat: above it a model would learn how a file was made.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from edge.records import WINDOW, Samples

Spectrum = NDArray[np.complex128]

# Narrow where the shaft's harmonics lie, then even: resonances are no wider at 4 kHz than at 1 kHz.
BAND_EDGES = np.r_[2:16:2, 16:32:4, 32:64:8, 64:817:16]
ENVELOPE_EDGES = np.array([1, 3, 6, 9, 13, 17, 22, 28, 35, 44, 56, 80, 128])
SPEED_TOLERANCE = 0.02

_RINGING = slice(WINDOW // 6, BAND_EDGES[-1])
_ENVELOPE_POINTS = 512
_ZOOM = 2
_HARMONICS = 3
_TINY = 1e-300


def _averaging(edges: NDArray[np.int_]) -> Samples:
    """The matrix that takes bins to the mean of each band."""
    bins = np.arange(edges[-1])
    return np.array([((low <= bins) & (bins < high)) / (high - low) for low, high in pairwise(edges)]).T


_BAND_WIDTHS = np.diff(BAND_EDGES)
_BAND_SHARES = _BAND_WIDTHS / _BAND_WIDTHS.sum()
_ENVELOPE_BANDS = _averaging(_ZOOM * ENVELOPE_EDGES)
_FROM_END = np.minimum(np.arange(_ENVELOPE_POINTS), np.arange(_ENVELOPE_POINTS)[::-1]) / _ENVELOPE_POINTS
_TAPER = np.sin(np.pi / 2 * np.minimum(8 * _FROM_END, 1)) ** 2


def band_levels(spectrum: Spectrum) -> Samples:
    """Channels × bands: the mean log power of each band, less the channel's.

    A mean of logarithms follows the floor, which the machine's state shapes. A mean of powers would follow
    the tones, which come and go with the load.
    """
    low, high = BAND_EDGES[0], BAND_EDGES[-1]
    hann = 2 * spectrum[:, low:high] - spectrum[:, low - 1 : high - 1] - spectrum[:, low + 1 : high + 1]
    levels = np.add.reduceat(np.log(np.abs(hann) + _TINY), BAND_EDGES[:-1] - low, axis=1) * (2 / _BAND_WIDTHS)
    return levels - (levels @ _BAND_SHARES)[:, None]


def envelope_spectrum(spectrum: Spectrum) -> Samples:
    """Channels × half-bins: the envelope's amplitudes, in the band where impacts ring.

    Only the band's phases are kept, which removes tones and the mounting's resonances alike.
    """
    band = spectrum[:, _RINGING]
    envelope = np.abs(np.fft.ifft(band * (1 / (np.abs(band) + _TINY)), _ENVELOPE_POINTS))
    envelope -= envelope.sum(axis=1, keepdims=True) / _ENVELOPE_POINTS
    return np.abs(np.fft.rfft(envelope * _TAPER, _ZOOM * _ENVELOPE_POINTS)) + 1e-12


def envelope_levels(envelope: Samples) -> Samples:
    return np.log(np.square(envelope[:, : len(_ENVELOPE_BANDS)]) @ _ENVELOPE_BANDS)


def line_evidence(envelope: Samples, orders: tuple[float, ...], shaft_bins: float) -> Samples:
    """For each order, how clearly the envelope repeats at it, at the best channel and speed near nominal.

    It is the mean log height of three harmonics over the floor, less the log of how far the first falls
    short of the tallest line. That shortfall keeps another fault's harmonic or sideband from counting.
    """
    combs = _combs(orders, shaft_bins)
    if combs is None:
        return np.zeros(len(orders))
    teeth, heights, first_bin = combs
    logs = np.log(envelope[:, : len(heights)])
    evidence = (logs @ heights).reshape(len(logs), *teeth.shape) + logs[:, teeth]
    return (evidence.max(axis=2) - logs[:, first_bin:].max(axis=1, keepdims=True)).max(axis=0)


@lru_cache(maxsize=32)
def _combs(orders: tuple[float, ...], shaft_bins: float) -> tuple[NDArray[np.int_], Samples, int] | None:
    """First harmonics as orders × speeds, the matrix that gives their combs' heights, and the bin at 1.5×.

    None where a window cannot tell the orders from their sidebands, or does not reach their harmonics.
    """
    speeds = _ZOOM * shaft_bins * np.linspace(1 - SPEED_TOLERANCE, 1 + SPEED_TOLERANCE, 9)
    teeth = np.rint(np.multiply.outer(np.outer(orders, speeds), np.arange(1, _HARMONICS + 1))).astype(int)
    reach = 10 * _ZOOM
    bins = np.arange(max(teeth.max() + reach, _ZOOM * ENVELOPE_EDGES[-1]) + 1)
    if shaft_bins < 1.5 or bins[-1] > _ZOOM * _ENVELOPE_POINTS // 2:
        return None
    away = abs(bins - teeth[..., None])
    near = (away <= reach) & (bins > 0)
    heights = ((away == 0) - near / near.sum(axis=-1, keepdims=True)).mean(axis=2)
    return (
        teeth[..., 0],
        np.ascontiguousarray(heights.reshape(-1, len(bins)).T),
        round(1.5 * _ZOOM * shaft_bins),
    )
