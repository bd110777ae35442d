"""Fourier transforms of long rows in single precision, about twice as fast as NumPy's for a few rows.

NumPy transforms four rows side by side in a vector register, but fewer rows one by one. So each of those
is split into four, by one step of a radix-4 FFT. The forward transform is divided by the length, as with
`norm="forward"`.
"""

from functools import lru_cache

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bins = NDArray[np.complex64]

LANES = 4
_I = np.complex64(1j)


def rfft(rows: Floats, out: Bins | None = None) -> Bins:
    """The bins of each row, from 0 to half of its length."""
    count, length = rows.shape
    bins = np.empty((count, length // 2 + 1), np.complex64) if out is None else out
    if count >= LANES or length % LANES:
        np.fft.rfft(rows, norm="forward", out=bins)  # type: ignore[arg-type]
    else:
        parts = np.fft.rfft(rows.reshape(count, -1, LANES), axis=1, norm="forward")
        _join(parts.astype(np.complex64, copy=False), _twiddles(length), bins)
    return bins


def ifft(bins: Bins, length: int) -> Bins:
    """Each row's complex signal of `length` samples. The bins that a row lacks are zero.

    The bins are scaled here, because NumPy's inverse with `norm="forward"` works in double precision.
    """
    count, known = bins.shape
    signals: Bins = np.empty((count, length), np.complex64)
    if count >= LANES or length % LANES:
        # NumPy transforms rows side by side only if it does not have to pad them.
        parts, signals[:, known:] = signals, 0
        np.multiply(bins, np.float32(length), out=signals[:, :known])
    else:
        parts = signals.reshape(count, -1, LANES)
        _split(np.ascontiguousarray(bins), _twiddles(length), parts)
    np.fft.ifft(parts, axis=1, out=parts)  # type: ignore[arg-type]
    return signals


@lru_cache(16)
def _twiddles(length: int) -> Bins:
    return np.exp(2j * np.pi * np.arange(length // LANES) / length).astype(np.complex64)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _join(parts: Bins, twiddles: Bins, bins: Bins) -> None:
    """X[k] = ¼ Σ exp(−2πi r k / length) × part r at k. Each k gives four bins, as the signal is real."""
    quarter = len(twiddles)
    for row in range(len(parts)):
        for k in range(parts.shape[1]):
            turn = twiddles[k].conjugate()
            once = turn * np.float32(0.25)
            twice = once * turn
            a, b = parts[row, k, 0] * np.float32(0.25), parts[row, k, 1] * once
            c, d = parts[row, k, 2] * twice, parts[row, k, 3] * (twice * turn)
            bins[row, k] = (a + c) + (b + d)
            bins[row, np.uint64(quarter - k)] = ((a - c) + _I * (b - d)).conjugate()
            bins[row, np.uint64(quarter + k)] = (a - c) - _I * (b - d)
            bins[row, np.uint64(2 * quarter - k)] = ((a + c) - (b + d)).conjugate()


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _split(bins: Bins, twiddles: Bins, parts: Bins) -> None:
    """Part r gets the spectrum of every fourth sample from sample r on, times its length."""
    quarter, known, zero = len(twiddles), bins.shape[1], np.complex64(0)
    scale = np.float32(quarter)
    for row in range(len(parts)):
        for k in range(quarter):
            a = bins[row, k] if k < known else zero
            b = bins[row, np.uint64(k + quarter)] if k + quarter < known else zero
            c = bins[row, np.uint64(k + 2 * quarter)] if k + 2 * quarter < known else zero
            d = bins[row, np.uint64(k + 3 * quarter)] if k + 3 * quarter < known else zero
            once = twiddles[k] * scale
            twice = once * twiddles[k]
            parts[row, k, 0] = ((a + c) + (b + d)) * scale
            parts[row, k, 1] = ((a - c) + _I * (b - d)) * once
            parts[row, k, 2] = ((a + c) - (b + d)) * twice
            parts[row, k, 3] = ((a - c) - _I * (b - d)) * (twice * twiddles[k])
