import numpy as np
import pytest

from edge.dsp.fourier import ifft, rfft

SHAPES = [(rows, length) for rows in (1, 3, 4, 5) for length in (4, 8, 12, 75, 90, 100, 4320)]


@pytest.mark.parametrize(("rows", "length"), SHAPES)
def test_rfft_agrees_with_numpy_in_double_precision(rows, length):
    signals = np.random.default_rng(length).standard_normal((rows, length), np.float32)

    expected = np.fft.rfft(signals.astype(float), norm="forward")
    np.testing.assert_allclose(rfft(signals), expected, atol=1e-6 / length**0.5)


@pytest.mark.parametrize("share", [0.1, 0.4, 0.7, 1])
@pytest.mark.parametrize(("rows", "length"), SHAPES)
def test_ifft_takes_missing_bins_as_zero(rows, length, share):
    parts = np.random.default_rng(length).standard_normal((rows, 2 * length), np.float32)
    bins = parts.view(np.complex64)[:, : max(int(share * length), 1)]

    expected = np.fft.ifft(bins.astype(complex), length, norm="forward")
    np.testing.assert_allclose(ifft(bins, length), expected, atol=3e-6 * length**0.5)
