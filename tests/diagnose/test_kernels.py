"""The compiled loops of the diagnosis, each against its formula in plain NumPy."""

import numpy as np
import pytest

from edge.diagnose.bearings.families import Families
from edge.diagnose.bearings.lines import RATE_ERROR, Lines
from edge.diagnose.drivetrain import Defect, Drivetrain
from edge.diagnose.tones import CLEAR, VelocitySpectrum, line_bins
from edge.dsp.envelope import Modulation, read_at
from edge.dsp.shaft import PROMINENT, best_comb, between_bins
from edge.dsp.spectra import HANN_BINS, noise_floor, noise_quantile

pytestmark = pytest.mark.parametrize("seed", range(8))
STEP_HZ = 0.25


def spiky(random, *shape):
    """The power of noise, with a line in one bin of twenty."""
    return (random.exponential(size=shape) * np.where(random.random(shape) < 0.05, 300, 1)).astype(np.float32)


def as_velocity(power):
    return power / (2 * np.pi * STEP_HZ * np.arange(len(power)).clip(1)) ** 2 / HANN_BINS


def test_the_floor_is_the_higher_of_a_blocks_median_and_its_neighbourhoods(seed):
    random = np.random.default_rng(seed)
    power = spiky(random, 2, random.integers(11, 100))
    for row, floor in zip(power, noise_floor(power, 11), strict=True):
        medians = np.median(row[: len(row) // 11 * 11].reshape(-1, 11), axis=1)
        levels = [
            max(median, medians[at - 1 : at + 2].mean() if 0 < at < len(medians) - 1 else 0)
            for at, median in enumerate(medians)
        ]
        naive = np.take(levels, np.arange(len(row)) // 11, mode="clip") / noise_quantile(0)
        assert floor == pytest.approx(naive, rel=1e-5)


def test_rows_are_read_between_their_samples_by_straight_lines(seed):
    random = np.random.default_rng(seed)
    rows, places = spiky(random, 3, 50), random.uniform(-5, 55, 200)
    naive = [np.interp(places, np.arange(49), row[:-1]) for row in rows]
    assert read_at(rows, places) == pytest.approx(np.array(naive), abs=1e-3)


def test_the_best_comb_has_the_greatest_sum_of_heights_and_the_rate_of_its_lines(seed):
    prominence, orders = spiky(np.random.default_rng(seed), 1000), np.arange(1, 13)
    bins = (np.outer(np.arange(80, 100.001, 1 / 12), orders) + 0.5).astype(int)
    heights = np.log(np.maximum(np.pad(prominence, (0, 201))[bins] / (PROMINENT / 3), 1))
    scores = heights @ orders**-0.5
    bins, heights = bins[scores.argmax()], heights[scores.argmax()]
    found = heights >= np.log(3)
    rates = between_bins(prominence, bins[found].clip(1, 998)) / orders[found]
    comb = best_comb(prominence, STEP_HZ, 20, 25)
    assert sorted(comb.harmonics) == orders[found].tolist() and comb.score == pytest.approx(scores.max())
    assert comb.hz == pytest.approx(STEP_HZ * np.average(rates, weights=(orders**2 * heights)[found]))


def test_a_tone_has_the_power_of_its_bins_and_is_clear_of_its_quieter_side(seed):
    random = np.random.default_rng(seed)
    power = spiky(random, 800)
    lines = line_bins((0.6, 199.9, *random.uniform(1, 199, 40)), STEP_HZ, 25, 0.01)
    tones = VelocitySpectrum(power, STEP_HZ, 1).tones(lines, floor := noise_floor(power))
    density, floor = as_velocity(power), as_velocity(floor)
    assert len(set(lines.taken)) == len(lines.taken) and {each.clear for each in tones} == {False, True}
    for tone, start, end in zip(tones, lines.starts, lines.ends, strict=True):
        width, inside = end - start, density[start:end].sum()
        beside = min(density[max(start - width, 0) : start].sum(), density[end : end + width].sum())
        noise = max(beside, width * floor[min((start + end) // 2, 799)])
        assert (tone.rms**2, tone.clear) == (pytest.approx(inside, rel=1e-5), inside > CLEAR * noise)


def test_a_peak_below_shaft_speed_is_clear_but_noise_and_a_slope_are_not(seed):
    random = np.random.default_rng(seed)
    noise, at = random.exponential(size=200).astype(np.float32), random.integers(30, 80)
    sloped, peaked = noise * np.arange(1, 201, dtype=np.float32) ** -3, noise.copy()
    peaked[at - 1 : at + 2] = 250, 1000, 250
    *without, peak = (
        VelocitySpectrum(each, STEP_HZ, 1).subsynchronous_peak(25) for each in (noise, sloped, peaked)
    )
    assert peak.clear and not any(each.clear for each in without)
    naive = at * STEP_HZ, as_velocity(peaked)[at - 1 : at + 2].sum()
    assert (peak.hz, peak.rms**2 * (1 - peak.spread)) == pytest.approx(naive, rel=1e-5)


def test_the_depth_at_a_frequency_is_that_of_the_deepest_usable_line_near_it(seed):
    random = np.random.default_rng(seed)
    lines = Lines(random.uniform(10, 20, 30), spiky(random, 3, 30), STEP_HZ)
    expected_hz, usable = random.uniform(10, 20, 6), random.random(30) < 0.7
    near = abs(lines.hz - expected_hz[:, np.newaxis]) <= 0.75 * STEP_HZ + RATE_ERROR * lines.hz
    naive = [(lines.depths * (usable & each)).max(axis=1) for each in near]
    np.testing.assert_array_equal(lines.among(expected_hz), near.any(axis=0))
    np.testing.assert_array_equal(lines.depths_at(expected_hz, usable).T, naive)


def test_a_family_has_the_rate_that_fits_its_lines_and_the_depth_of_its_first_four(seed):
    random, orders = np.random.default_rng(seed), np.arange(1, 7)
    bins, depths = 365 * orders + [0, 1, 0, -1, 0, 1], random.uniform(0.1, 1, 6) * [3, 1, 1, 1, 1, 1]
    power = np.full((2, 2400), 1e-9, np.float32)
    power[0, bins] = HANN_BINS * depths**2
    families = Families(Modulation(((0, 1), (0, 1)), STEP_HZ, power, np.ones(1)), Drivetrain(25), True)
    (family,) = families.within((80, 100), 0)
    higher = np.linalg.norm(depths[1:4])
    assert family.hz == pytest.approx(np.average(STEP_HZ * bins / orders, weights=(orders * depths) ** 2))
    assert family.depth == pytest.approx(np.hypot(min(depths[0], 2 * higher), higher), rel=1e-5)


def test_the_plain_depth_is_the_greatest_sum_of_four_harmonics_apart_from_the_shafts(seed):
    random = np.random.default_rng(seed)
    power, defect = spiky(random, 2, 1200), Defect("outer_race", random.uniform(40, 90), 25, 0.05, None)
    families = Families(Modulation(((0, 1), (0, 1)), STEP_HZ, power, np.ones(1)), Drivetrain(25), True)
    hz = np.outer([1, 2, 3, 4], np.arange(*families.range_hz(defect), STEP_HZ / 4))
    heights = power[-1].take(np.rint(hz / STEP_HZ).astype(int), mode="clip")
    apart = abs(hz - 25 * np.rint(hz / 25)) > 2 * STEP_HZ
    naive = (np.minimum(heights, 2 * heights[0]) * apart).sum(axis=0).max() ** 0.5
    assert families.plain_depth([defect]) == pytest.approx(naive, rel=1e-5)
