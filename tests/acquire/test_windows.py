import numpy as np
import pytest

from edge.acquire.windows import cut_windows
from edge.records import Block, Channel, Stream


def blocks(samples, rate_hz, size):
    stream = Stream(rate_hz, (Channel("a"),))
    return [Block(stream, at, samples[None, at : at + size]) for at in range(0, len(samples), size)]


@pytest.mark.parametrize("rate_hz", [12_000, 12_800, 20_000, 48_000, 48_828])
def test_a_tone_keeps_its_level_and_time_and_loses_its_offset(rate_hz):
    def tone(times_s):
        return np.sin(2 * np.pi * 750 * times_s)

    windows = list(cut_windows(blocks(5 + tone(np.arange(rate_hz) / rate_hz), rate_hz, 999), [0]))

    assert len(windows) == 5
    for window in windows:
        expected = tone(window.start_s + np.arange(2048) / 12_000)
        np.testing.assert_allclose(window.samples[0, 16:], expected[16:], atol=2e-3)


def test_a_window_has_the_very_bits_that_released_models_were_trained_on():
    counts = 0.000163 * np.random.default_rng(0).integers(-300, 400, (20, 2048))
    windows = [window.samples[0] for window in cut_windows(blocks(counts.ravel(), 12_000, 999), [0])]
    np.testing.assert_array_equal(windows, counts - counts.mean(axis=1, keepdims=True))


def test_what_lies_above_the_new_band_does_not_fold_into_it():
    high = np.sin(2 * np.pi * 9000 * np.arange(48_000) / 48_000)
    assert np.abs(list(cut_windows(blocks(high, 48_000, 4800), [0]))[2].samples).max() < 1e-4


def test_the_hop_sets_where_windows_begin():
    noise = np.random.default_rng(0).normal(size=4096)
    windows = cut_windows(blocks(noise, 12_000, 100), [0], hop=512)
    assert [round(window.start_s * 12_000) for window in windows] == [0, 512, 1024, 1536, 2048]


def test_no_window_spans_a_gap():
    pieces = blocks(np.random.default_rng(0).normal(size=9000), 12_000, 1000)
    del pieces[3]
    assert [round(window.start_s * 12_000) for window in cut_windows(pieces, [0])] == [0, 4000, 6048]


@pytest.mark.parametrize("defect", [np.nan, np.inf, "constant"])
def test_constant_and_non_finite_windows_are_invalid(defect):
    samples = np.random.default_rng(0).normal(size=3 * 2048)
    if defect == "constant":
        samples[2048:4096] = 0.3
    else:
        samples[3000] = defect
    assert [window.valid for window in cut_windows(blocks(samples, 12_000, 500), [0])] == [True, False, True]
