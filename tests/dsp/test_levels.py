import numpy as np
import pytest
from scipy import signal, stats

from edge.dsp.envelope import envelope_spectrum
from edge.dsp.levels import levels_in_time, moments, octave_powers, velocity_rms
from edge.dsp.shaft import from_pulses
from edge.dsp.spectra import fast_length, noise_floor, transform, velocity_spectrum


def tone(hz, rate_hz, seconds):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz + 1)


def spectrum(samples, rate_hz):
    return transform(samples[np.newaxis], rate_hz)[0]


@pytest.mark.parametrize(("rate_hz", "seconds"), [(2560, 4), (12_000, 0.5), (48_828, 1)])
def test_a_tones_velocity_is_right_within_one_percent_despite_an_offset(rate_hz, seconds):
    for hz in np.geomspace(20, 500, 15):
        measured = velocity_rms(spectrum(tone(hz, rate_hz, seconds) + 50, rate_hz))
        assert measured == pytest.approx(1 / (2 * np.pi * hz * 2**0.5), rel=0.01)


@pytest.mark.parametrize(
    ("hz", "low_hz", "gain"), [(10, 10, 0.707), (5, 10, 0.124), (1000, 10, 0.707), (5, 2, 1)]
)
def test_the_velocity_band_has_third_order_edges(hz, low_hz, gain):
    measured = velocity_rms(spectrum(tone(hz, 12_000, 4), 12_000), low_hz)
    assert measured * 2 * np.pi * hz * 2**0.5 == pytest.approx(gain, rel=0.02)


def test_a_snapshot_too_short_for_the_band_has_no_velocity():
    assert velocity_rms(spectrum(tone(100, 25_600, 0.1), 25_600)) is None


def test_power_is_that_of_a_hann_periodogram():
    samples = np.random.default_rng(0).normal(size=4800)
    _, naive = signal.periodogram(samples, 1200, "hann", scaling="spectrum")
    assert spectrum(samples, 1200).power[2:-1] == pytest.approx(naive[2:-1], rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_moments_match_their_definitions(seed):
    samples = np.random.default_rng(seed).laplace(900, 10.0**-seed, 4096)
    rms, peak, kurtosis, *_ = moments(samples)
    naive = samples.std(), abs(samples - samples.mean()).max(), stats.kurtosis(samples, fisher=False)
    assert (rms, peak, kurtosis) == pytest.approx(naive)


def test_one_blow_is_a_knock_and_leaves_the_usual_values_alone_but_a_train_of_them_is_not():
    samples = np.random.default_rng(0).normal(size=48_000)
    samples[20_000] += 400
    blown = moments(samples)
    assert blown.knocked and blown.kurtosis > 100
    assert (blown.usual_rms, blown.usual_kurtosis) == pytest.approx((1, 3), rel=0.05)
    samples[::1000] += 400
    assert not moments(samples).knocked


def test_a_line_that_drifts_five_percent_never_doubles_an_octave():
    for hz in np.geomspace(30, 60, 12):
        before, after = (octave_powers(spectrum(tone(f, 2000, 4), 2000).power, 0.25) for f in (hz, 1.05 * hz))
        assert max(max(after[c] / before[c], before[c] / after[c]) for c in before) < 2


def test_a_tone_in_the_last_bin_keeps_its_level_through_time_for_any_number_of_bins():
    for count in range(20, 450):
        (spectrum,) = transform(np.sin(2 * np.pi * (count - 1) * np.arange(1000)[np.newaxis] / 1000), 1000)
        assert levels_in_time(spectrum, np.ones(count, np.float32)) == pytest.approx(0.5**0.5, rel=1e-4)


def test_the_noise_floor_ignores_lines():
    power = np.random.default_rng(0).exponential(size=4800).astype(np.float32)
    power[::25] = 1e6
    assert noise_floor(power).mean() == pytest.approx(1, rel=0.25)


def test_fast_lengths_are_the_longest_with_small_factors():
    smooth = sorted(2**a * 3**b * 5**c for a in range(14) for b in range(8) for c in range(6))
    for limit in range(1, 5000, 37):
        assert fast_length(limit) == max(length for length in smooth if length <= limit)


def test_the_plotted_spectra_read_true():
    hz, rms = velocity_spectrum(tone(50, 12_000, 2), 12_000)
    assert (hz[rms.argmax()], rms.max()) == pytest.approx((50, 1 / (100 * np.pi * 2**0.5)), rel=1e-3)
    noise = np.random.default_rng(0).normal(size=48_000) * np.sqrt(1 + 0.5 * tone(80, 12_000, 4))
    hz, depth, _ = envelope_spectrum(noise, 12_000, [80])
    assert (hz[depth.argmax()], depth.max()) == pytest.approx((80, 0.45), rel=0.15)


@pytest.mark.parametrize(("sign", "per_turn"), [(1, 1), (-1, 1), (1, 60)])
def test_noisy_pulses_of_either_sign_give_the_speed(sign, per_turn):
    pulses = sign * (tone(16.4 * per_turn, 12_000, 4) > 0.5) + np.random.default_rng(0).normal(
        0, 0.03, 48_000
    )
    assert from_pulses(pulses, 12_000, per_turn).hz == pytest.approx(16.4, rel=2e-4)


def test_noise_or_pulses_that_end_give_no_speed():
    ending = (tone(20, 12_000, 4) > 0.5) * (np.arange(48_000) < 30_000) * 1.0
    for samples in (ending, np.random.default_rng(0).normal(size=48_000), np.zeros(48_000), ending * np.nan):
        assert from_pulses(samples, 12_000) is None
