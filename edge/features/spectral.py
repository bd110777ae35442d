"""What a window's spectrum and envelope show, whatever the sensors' gain.

Edges are in bins, so they scale with the rate. All stop at 0.4 of it, below which the anti-alias filters of
loggers and resamplers are flat: above it a model would learn how a file was made.
"""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from edge.records import WINDOW, Samples

Spectrum = NDArray[np.complex128]

# Narrow where the rotor's tones lie, then even: resonances are no wider at 4 kHz than at 1 kHz.
TONE_BINS = 64
BAND_EDGES = np.r_[2:16:2, 16:32:4, 32:TONE_BINS:8, TONE_BINS:817:16]
PEAK_EDGES = np.r_[TONE_BINS:817:94]
ENVELOPE_EDGES = np.array([1, 3, 6, 9, 13, 17, 22, 28, 35, 44, 56, 80, 128])
SPEED_TOLERANCE = 0.02

_RINGING_FROM, _RINGING_TO = WINDOW // 6, int(BAND_EDGES[-1])
_POINTS = 512
_TAPER = np.sin(np.pi / 2 * np.minimum(np.minimum(np.arange(_POINTS), np.arange(_POINTS)[::-1]) / 64, 1)) ** 2
_HARMONICS = 3
_SPEEDS = 9
_FLOOR_REACH = 20
_TINY = 1e-300


@numba.njit(cache=True, nogil=True, error_model="numpy")
def band_levels(spectrum: Spectrum) -> tuple[Samples, Samples]:
    """Channels × bands, and channels × peaks: log power under a Hann window, less the channel's floor.

    The narrow bands take the mean power, and so follow the rotor's tones. The even ones take the mean of the
    logarithms, which follows the floor: tones up there come and go with the load. Those tones are the peaks,
    the tallest bin between each two of `PEAK_EDGES`.
    """
    levels = np.empty((len(spectrum), len(BAND_EDGES) - 1))
    peaks = np.empty((len(spectrum), len(PEAK_EDGES) - 1))
    power = np.empty(_RINGING_TO)
    for channel in range(len(spectrum)):
        row, floor = spectrum[channel], 0.0
        for k in range(1, len(power)):
            hann = 2 * row[k] - row[k - 1] - row[k + 1]
            power[k] = hann.real**2 + hann.imag**2
        for band in range(len(BAND_EDGES) - 1):
            low, high = BAND_EDGES[band], BAND_EDGES[band + 1]
            total, logs, product = 0.0, 0.0, 1.0
            for k in range(low, high):
                total += power[k]
                product *= power[k]
                if k % 4 == 3:  # one logarithm for four bins; more could overflow
                    logs, product = logs + math.log(product + _TINY), 1.0
            if low < TONE_BINS:
                levels[channel, band] = math.log(total / (high - low) + _TINY)
            else:
                levels[channel, band] = logs / (high - low)
                floor += logs / (_RINGING_TO - TONE_BINS)
        for band in range(len(BAND_EDGES) - 1):
            levels[channel, band] -= floor
        for band in range(len(PEAK_EDGES) - 1):
            tallest = _TINY
            for k in range(PEAK_EDGES[band], PEAK_EDGES[band + 1]):
                tallest = max(tallest, power[k])
            peaks[channel, band] = math.log(tallest) - floor
    return levels, peaks


def envelope_spectrum(spectrum: Spectrum) -> Spectrum:
    """Channels × half-bins: the spectrum of the envelope, in the band where impacts ring.

    Only the band's phases are kept, which removes tones and the mounting's resonances alike.
    """
    return np.fft.rfft(_tapered_envelope(np.fft.ifft(_phases(spectrum))))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _phases(spectrum: Spectrum) -> Spectrum:
    phases = np.empty((len(spectrum), _POINTS), np.complex128)
    for channel in range(len(spectrum)):
        for k in range(_POINTS):
            z = spectrum[channel, _RINGING_FROM + k]
            scale = (_RINGING_FROM + k < _RINGING_TO) / math.sqrt(z.real**2 + z.imag**2 + _TINY)
            phases[channel, k] = complex(z.real * scale, z.imag * scale)
    return phases


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _tapered_envelope(analytic: Spectrum) -> Samples:
    """Less its mean, and padded to twice its length."""
    envelope = np.empty((len(analytic), 2 * _POINTS))
    for channel in range(len(analytic)):
        row, mean = envelope[channel], 0.0
        for n in range(_POINTS):
            row[n] = math.sqrt(analytic[channel, n].real ** 2 + analytic[channel, n].imag ** 2)
            mean += row[n] / _POINTS
        for n in range(_POINTS):
            row[n], row[_POINTS + n] = (row[n] - mean) * _TAPER[n], 0.0
    return envelope


@numba.njit(cache=True, nogil=True, error_model="numpy")
def envelope_levels(envelope: Spectrum) -> Samples:
    """Channels × bands: log mean power."""
    levels = np.empty((len(envelope), len(ENVELOPE_EDGES) - 1))
    for channel in range(len(envelope)):
        for band in range(len(ENVELOPE_EDGES) - 1):
            low, high, total = 2 * ENVELOPE_EDGES[band], 2 * ENVELOPE_EDGES[band + 1], _TINY
            for k in range(low, high):
                total += envelope[channel, k].real ** 2 + envelope[channel, k].imag ** 2
            levels[channel, band] = math.log(total / (high - low))
    return levels


@numba.njit(cache=True, nogil=True, error_model="numpy")
def line_evidence(envelope: Spectrum, orders: Samples, shaft_bins: float) -> Samples:
    """For each order, how clearly the envelope repeats at it, at the best channel and speed near nominal.

    It is the mean log height of three harmonics over the floor, less any height half-way between them, less
    the log of how far the first falls short of the tallest line above 1.5×. Those two keep another fault's
    second harmonic or sideband from counting.
    It is 0 where a window cannot tell a line from its sidebands, or does not reach its harmonics.
    """
    evidence, highest = np.empty(len(orders)), 0.0
    for order in orders:
        highest = max(highest, 2 * shaft_bins * (1 + SPEED_TOLERANCE) * order * _HARMONICS)
    seen = shaft_bins >= 1.5 and highest + _FLOOR_REACH + 1 < _POINTS
    for place in range(len(orders)):
        evidence[place] = -np.inf if seen else 0.0
    if not seen:
        return evidence
    top = max(int(highest) + _FLOOR_REACH + 1, 2 * ENVELOPE_EDGES[-1])
    logs, sums = np.empty(top + 1), np.empty(top + 1)
    for row in envelope:
        sums[0], tallest = 0.0, -np.inf
        for k in range(1, top + 1):
            logs[k] = 0.5 * math.log(row[k].real ** 2 + row[k].imag ** 2 + _TINY)
            sums[k] = sums[k - 1] + logs[k]
            if k + 0.5 >= 3 * shaft_bins:
                tallest = max(tallest, logs[k])
        for place in range(len(orders)):
            for step in range(_SPEEDS):
                first = (
                    2 * shaft_bins * orders[place] * (1 + SPEED_TOLERANCE * (2 * step / (_SPEEDS - 1) - 1))
                )
                comb, between = logs[max(int(first + 0.5), 1)] - tallest, 0.0
                for half in range(1, 2 * _HARMONICS + 1):
                    k = max(int(half * first / 2 + 0.5), 1)
                    below, above = max(k - _FLOOR_REACH - 1, 0), k + _FLOOR_REACH
                    height = logs[k] - (sums[above] - sums[below]) / (above - below)
                    if half % 2:
                        between += height / _HARMONICS
                    else:
                        comb += height / _HARMONICS
                evidence[place] = max(evidence[place], comb - max(between, 0.0))
    return evidence
