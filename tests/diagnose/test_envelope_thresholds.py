"""Each tuned number of the envelope's rules, a tenth to either side of its boundary, on made-up envelopes."""

import numpy as np
import pytest

from edge.config import Config
from edge.config.bearings import Orders
from edge.diagnose.baseline import Baseline
from edge.diagnose.baseline.features import Subject
from edge.diagnose.baseline.law import Point
from edge.diagnose.bearings.families import Families
from edge.diagnose.bearings.rules import judge_bearings
from edge.diagnose.drivetrain import Motor, drivetrain
from edge.diagnose.speed.search import speed_in_envelopes
from edge.dsp.envelope import PLAIN_ROW, Modulation

SHAFT_HZ, STEP_HZ = 24.0, 0.125
INNER, OUTER, BALL, CAGE, NO_DEFECT = 5.415, 3.585, 4.714, 0.3983, 6.3
CONFIG = Config.model_validate({"machine": {"rpm": 1440, "orders": Orders(INNER, OUTER, BALL / 2, CAGE)}})
TRAIN = drivetrain(CONFIG, "A", SHAFT_HZ, Motor(SHAFT_HZ), ())
ONE_BAND = ((300, 2300), (1000, 2300))
THREE_BANDS = (
    *((300, 2300), (1600, 3600), (2900, 4900)),
    *((300, 3600), (1600, 4900), (300, 4900), (1000, 4900)),
)


def envelope(depths_by_order, rows=slice(None), bands_hz=ONE_BAND, kurtosis=2.0, noise=1e-5):
    """Even noise, and in these rows the lines as a Hann window shows them. The last row is the plain one."""
    power = np.full((len(bands_hz), round(1000 / STEP_HZ)), noise, np.float32)
    for order, depth in depths_by_order.items():
        at = round(order * SHAFT_HZ / STEP_HZ)
        power[rows, at - 1 : at + 2] += depth**2 * np.array([0.25, 1, 0.25])
    return Modulation(bands_hz, STEP_HZ, power, np.full(len(bands_hz) // 2, kurtosis))


def family(order, depth):
    """Four equal harmonics, each in the middle of a bin, which have this depth together."""
    order = round(order * SHAFT_HZ / STEP_HZ) * STEP_HZ / SHAFT_HZ
    return {harmonic * order: depth / 2 for harmonic in (1, 2, 3, 4)}


def judge(envelope, usual=None, growth=None):
    return judge_bearings(Families(envelope, TRAIN, True), 8, usual or {}, growth, False, set())


def named(envelope, **more):
    return {match.kind for match in judge(envelope, **more).faults}


def learnt_from(envelope):
    baseline, subject, point = Baseline.begin(hours=1), Subject("a", "m/s2"), Point(60 * SHAFT_HZ)
    baseline.learn(point, subject, {f: each.value for f, each in judge(envelope).checks.items()}, 3600)
    return baseline.reference(subject, point)


@pytest.mark.parametrize(
    ("order", "kind", "shallow", "deep"),
    [(OUTER, "outer_race", 0.41, 0.49), (CAGE, "cage", 1.6, 1.9), (NO_DEFECT, "anomaly", 0.63, 0.77)],
)
def test_the_depth_that_a_family_needs_depends_on_its_rate(order, kind, shallow, deep):
    assert not named(envelope(family(order, shallow)))
    assert named(envelope(family(order, deep))) == {kind}


@pytest.mark.parametrize(("depth", "kinds"), [(0.55, set()), (0.66, {"outer_race"})])
def test_a_family_in_one_band_of_three_must_be_a_third_deeper(depth, kinds):
    assert named(envelope(family(OUTER, depth), rows=1, bands_hz=THREE_BANDS)) == kinds


@pytest.mark.parametrize(("depth", "kinds"), [(0.68, set()), (0.82, {"outer_race"})])
def test_a_family_in_the_plain_envelope_alone_must_be_two_thirds_deeper(depth, kinds):
    assert named(envelope(family(OUTER, depth), rows=PLAIN_ROW)) == kinds


@pytest.mark.parametrize(("depth", "kinds"), [(0.18, set()), (0.22, {"outer_race"})])
def test_a_shallow_family_is_a_defect_if_the_baseline_has_none(depth, kinds):
    assert named(envelope(family(OUTER, depth)), usual=learnt_from(envelope({}))) == kinds


@pytest.mark.parametrize(("depth", "kinds"), [(0.28, {"anomaly"}), (0.34, {"outer_race"})])
def test_a_fourfold_level_gets_a_defects_name_only_if_enough_of_it_repeats(depth, kinds):
    assert named(envelope(family(OUTER, depth)), usual=learnt_from(envelope({})), growth=4) == kinds


@pytest.mark.parametrize(("growth", "kinds"), [(1.35, set()), (1.65, {"anomaly"})])
def test_a_family_that_was_always_there_may_deepen_by_half(growth, kinds):
    usual = learnt_from(envelope(family(NO_DEFECT, 0.8)))
    assert named(envelope(family(NO_DEFECT, 0.8 * growth)), usual=usual) == kinds


@pytest.mark.parametrize(("share", "is_named"), [(0.32, False), (0.38, True)])
def test_a_family_among_many_lines_needs_35_percent_of_their_power(share, is_named):
    """The first three harmonics have a power of 0.75."""
    orders = [whole + part for whole in range(6, 12) for part in (0.33, 0.47, 0.58, 0.88)]
    others = dict.fromkeys(orders, (0.75 * (1 / share - 1) / len(orders)) ** 0.5)
    assert ("outer_race" in named(envelope(family(OUTER, 1) | others))) == is_named


@pytest.mark.parametrize(("share", "is_named"), [(0.54, True), (0.66, False)])
def test_a_family_is_part_of_a_slower_one_whose_lines_are_nearly_as_deep(share, is_named):
    slower = dict.fromkeys((OUTER / 3, 2 * OUTER / 3), share * 0.5)
    assert ("outer_race" in named(envelope(family(OUTER, 1) | slower))) == is_named


@pytest.mark.parametrize(
    ("first", "second", "sidebands", "kinds"),
    [(5.5, 2.2, 1.65, {"ball"}), (4.5, 2.2, 1.65, set()), (5.5, 1.8, 1.65, set()), (5.5, 2.2, 1.35, set())],
)
def test_a_wandering_ball_needs_humps_at_two_harmonics_and_two_sidebands(first, second, sidebands, kinds):
    humped, heights = envelope({}, noise=0.01), {BALL: first, 2 * BALL: second}
    orders = np.arange(humped.power.shape[1]) * STEP_HZ / SHAFT_HZ
    for order, height in (heights | dict.fromkeys((BALL - CAGE, BALL + CAGE), sidebands)).items():
        humped.power[:, abs(orders - order) < 0.015 * BALL] *= height
    assert named(humped) == kinds


@pytest.mark.parametrize(
    ("kurtosis", "in_doubt", "fault"),
    [(3.9, False, False), (4.6, True, False), (5.5, True, True)],
)
def test_impacts_at_no_steady_rate_are_first_a_doubt_and_then_a_fault(kurtosis, in_doubt, fault):
    verdict = judge(envelope({}, kurtosis=kurtosis))
    assert (bool(verdict.doubts), verdict.impulsive) == (in_doubt, fault)


@pytest.mark.parametrize(("kurtosis", "fault"), [(3.9, False), (4.6, True)])
def test_impacts_that_are_only_a_doubt_are_a_fault_once_they_have_grown(kurtosis, fault):
    assert judge(envelope({}, kurtosis=kurtosis), learnt_from(envelope({}))).impulsive == fault


@pytest.mark.parametrize(("kurtosis", "fault"), [(9, False), (11, True)])
def test_impacts_in_step_with_the_shaft_may_be_twice_as_sharp(kurtosis, fault):
    assert judge(envelope(family(1, 1.8), kurtosis=kurtosis)).impulsive == fault


@pytest.mark.parametrize(("over_the_noise", "gives_a_speed"), [(66, False), (123, True)])
def test_harmonics_without_the_first_give_a_speed_only_if_they_are_plain(over_the_noise, gives_a_speed):
    """The score goes by the logarithm of the height, so these heights are a tenth of it to either side."""
    depth = (over_the_noise * envelope({}).floor.mean()) ** 0.5
    hz = speed_in_envelopes([envelope({2: depth, 3: depth})], SHAFT_HZ, CONFIG.machine)
    assert hz == (pytest.approx(SHAFT_HZ, rel=0.001) if gives_a_speed else None)
