"""Each harmless cause is silent under its ceiling, and an alarm over it."""

import numpy as np
import pytest
from scipy import signal

from edge.diagnose.record import Recent
from hwsim.fan import DESIGN
from hwsim.machine import outside
from hwsim.surroundings import sine, tone_g
from tests.runs import LEARNT_S, RATE_HZ, Run

ALARM_MM_S = 7.1


def add(run, effect, rows=(0, 1)):
    """From now on, these sensors deliver what `effect` makes of their samples and times."""

    def spoil(samples):
        times_s = run.time_s + np.arange(RATE_HZ) / RATE_HZ
        for row in rows:
            samples[row] = effect(samples[row], times_s)
        return samples

    run.spoil = spoil
    return run


def tone(hz, mm_s):
    return lambda samples, times_s: samples + tone_g(mm_s, hz) * sine(hz * times_s)


def learnt(**options):
    return Run(learns=True, **options).go(LEARNT_S)


@pytest.mark.parametrize(("share", "alarms"), [(0.39, set()), (0.51, {"anomaly"})])
def test_a_neighbour_may_take_45_percent_of_the_alarm_limit(share, alarms):
    run = add(learnt(), tone(1.37 * DESIGN.rpm / 60, share * ALARM_MM_S))
    assert run.go(34).active == alarms


@pytest.mark.parametrize(("g", "alarms"), [(0.26, set()), (0.34, {"anomaly"})])
def test_a_drives_tones_may_take_15_percent_of_the_acceleration_limit(g, alarms):
    run = add(learnt(), lambda samples, times_s: samples + g * 2**0.5 * sine(4100 * times_s))
    assert run.go(14).active == alarms


@pytest.mark.parametrize(("mm_s", "seconds", "alarmed"), [(20, 16, False), (20, 34, True), (60, 16, True)])
def test_a_blast_has_a_size_and_a_longest_time(mm_s, seconds, alarmed):
    tones = [tone(hz, mm_s / 24**0.5) for hz in np.random.default_rng(0).uniform(8, 60, 24)]
    run = add(Run().go(8), lambda samples, times_s: samples + sum(each(0, times_s) for each in tones))
    add(run.go(seconds), None, ()).go(6)
    assert (("velocity_shutdown", "raised") in run.alarms) == alarmed


@pytest.mark.parametrize("period_s", [1.5, 16])
def test_bursts_that_go_on_are_one_alarm(period_s):
    run = add(Run().go(8), outside.Bursts(30, 10, period_s, 0.3))
    changes = [change for kind, change in run.go(100).alarms if kind.startswith("velocity")]
    assert changes and set(changes) == {"raised"}


def test_the_limits_hold_from_2_hz_and_the_tag_keeps_its_band():
    run = add(Run(), tone(3, 14)).go(34)
    assert "velocity_shutdown" in run.active and run.levels().velocity_mm_s < 2


@pytest.mark.parametrize(
    ("effect", "condition"),
    [
        (outside.Hum(50, 15), "hum"),
        (outside.SkiSlope(np.random.default_rng(4), RATE_HZ), "ski_slope"),
        (outside.DetachedSensor(np.random.default_rng(4), RATE_HZ), "detached"),
    ],
)
def test_one_sensors_own_fault_blames_that_sensor_alone(effect, condition):
    run = add(learnt(), effect, rows=[1]).go(16)
    assert run.active == {"sensor"}
    assert [health.condition for health in run.frames[-1].frame.sensors] == ["good", condition]


def test_hum_hides_no_unbalance():
    run = add(Run().go(6), outside.Hum(50, 15), rows=[0])
    run.fan.set_fault("unbalance", 0.8)
    assert {"sensor", "unbalance"} <= run.go(16).active


def test_a_slope_that_every_sensor_shows_may_be_true_and_raises_both_alarms():
    slopes = [outside.SkiSlope(np.random.default_rng(4), RATE_HZ) for _ in range(2)]
    run = Run().go(6)
    run.spoil = lambda samples: np.array(
        [slope(row, None) for slope, row in zip(slopes, samples, strict=True)]
    )
    assert {"sensor", "velocity"} <= run.go(36).active


def test_a_stall_hides_no_rough_bearing_at_the_other_end():
    run, random = learnt(), np.random.default_rng(0)
    run.fan.set_fault("stall")
    add(run.go(12), lambda samples, _: samples + np.diff(random.normal(0, 3, RATE_HZ + 1)), rows=[1])
    assert {"stall", "anomaly"} <= run.go(14).active


def test_a_fan_that_was_learnt_near_the_acceleration_limit_keeps_that_limit():
    def hiss(g):
        return lambda samples, _: samples + np.diff(random.normal(0, g / 2**0.5, RATE_HZ + 1))

    random = np.random.default_rng(0)
    run = add(Run(learns=True), hiss(1.85)).go(LEARNT_S + 4)
    assert not run.active and add(run, hiss(2.4)).go(12).active == {"anomaly"}


def test_a_small_growth_of_the_first_order_does_not_delay_a_shutdown_alarm():
    run = learnt(machine={"mounting": "flexible"})
    once, twice = tone(DESIGN.rpm / 60, 5.2), tone(DESIGN.rpm / 30, 12)
    add(run, lambda samples, times_s: twice(once(samples, times_s), times_s))
    assert "velocity_shutdown" in run.go(14).active


@pytest.mark.parametrize(("hz_apart", "alarmed"), [(0.55, False), (0, True)])
def test_a_line_right_beside_the_shafts_is_a_twin_and_one_on_it_is_not(hz_apart, alarmed):
    run = Run(learns=True, tachometer=True)
    run.spoil = lambda samples: samples * [[0.3], [0.3], [1]]
    run.go(LEARNT_S)
    turns = 0.0

    def spoil(samples):
        nonlocal turns
        ahead = turns + (run.fan.rpm / 60 + hz_apart) * np.arange(1, RATE_HZ + 1) / RATE_HZ
        samples[:2], turns = 0.3 * samples[:2] + tone_g(2.9, run.fan.rpm / 60) * sine(ahead), ahead[-1]
        return samples

    run.spoil = spoil
    assert bool(run.go(60).active) == alarmed


def test_a_lone_sensor_that_keeps_only_its_lowest_band_is_deaf():
    run = learnt()
    deaf = signal.butter(4, 150, fs=RATE_HZ, output="sos")
    whole = run.fan.read(20 * RATE_HZ)
    seconds = iter(np.split(signal.sosfilt(deaf, whole) + 0.003 * whole[:, ::-1], 20, axis=1))
    run.spoil = lambda _: next(seconds)
    assert run.go(20).active - {"unwatched"} == {"sensor"}


@pytest.mark.parametrize(("alone_s", "alarms"), [(10, set()), (0, {"stall"})])
def test_a_steady_line_is_a_stall_cell_only_if_it_comes_with_the_flow_noise(alone_s, alarms):
    run = add(learnt(), tone(0.7 * DESIGN.rpm / 60, 2.1)).go(alone_s)
    run.fan.flow = 2.1
    assert run.go(36).active == alarms


@pytest.mark.parametrize(("hz_apart", "alarms"), [(0.35, set()), (0, {"misalignment"})])
def test_a_small_line_beside_the_second_order_is_a_neighbours(hz_apart, alarms):
    run, turns = learnt(tachometer=True), [0.0]

    def spoil(samples):
        hz = 2 * run.fan.rpm / 60 + hz_apart
        ahead = turns[-1] + hz * np.arange(1, RATE_HZ + 1) / RATE_HZ
        samples[:2] += tone_g(2.8, hz) * sine(ahead)
        turns.append(ahead[-1])
        return samples

    run.spoil = spoil
    assert run.go(16).active == alarms


@pytest.mark.parametrize(("flow", "alarms"), [(3.5, set()), (1, {"blade_pass"})])
def test_a_blade_pass_may_grow_as_much_as_the_flow_noise(flow, alarms):
    run = learnt()
    usual, run.fan.flow = run.levels().blade_pass_mm_s, flow
    run.fan.set_fault("blade_pass", 0.32)
    assert run.go(14).active == alarms and run.levels().blade_pass_mm_s > 3.5 * usual


@pytest.mark.parametrize(("mm_s", "alarmed"), [(20, False), (60, True)])
def test_shaking_that_also_knocks_has_the_ceiling_of_a_blast(mm_s, alarmed):
    run = add(Run().go(8), tone(0.43 * DESIGN.rpm / 60, mm_s))
    for _ in range(12):
        run.fan.knock(30)
        run.go(1)
    assert ("velocity_shutdown" in run.active) == alarmed


def test_one_calm_sensor_does_not_overrule_two_that_share_a_slope():
    slope, names = outside.SkiSlope(np.random.default_rng(4), RATE_HZ), ("DE", "NDE", "motor")
    run = Run().restart(names)
    run.spoil = lambda samples: samples[[0, 1, 1]] + slope(np.zeros(RATE_HZ), None) * [[1], [0.8], [0]]
    assert {"sensor", "velocity"} <= run.go(40).active


def test_a_damaged_bearing_does_not_prove_that_its_slope_is_the_sensors():
    run = Run()
    run.fan.set_fault("outer_race", 0.3)
    slope = outside.SkiSlope(np.random.default_rng(4), RATE_HZ)
    run.go(10).spoil = lambda samples: samples + slope(np.zeros(RATE_HZ), None)
    findings = run.go(36).pipeline.conditions.findings
    assert {"outer_race", "sensor", "velocity"} <= {each.kind for each in findings if each.channel == "DE"}


@pytest.mark.parametrize(("rpm_apart", "alarms"), [(0.3, set()), (0, {"unbalance"})])
def test_a_small_change_of_the_vector_is_a_twins_only_while_it_turns(rpm_apart, alarms):
    run, turns = learnt(tachometer=True), [0.0]

    def spoil(samples):
        pulses = np.flatnonzero(np.diff(samples[2]) > 0)
        own = np.polyval(np.polyfit(pulses, np.arange(len(pulses)), 1), np.arange(RATE_HZ))
        turns.append(turns[-1] + rpm_apart / 60)
        samples[:2] += tone_g(2.6, DESIGN.rpm / 60) * sine(own + turns[-1] + 0.5)
        return samples

    run.spoil = spoil
    assert run.go(70).active == alarms


def test_the_scatter_of_a_small_line_is_no_beat_once_it_has_grown():
    recent = Recent()
    recent.first_orders.extend([0.6, 0.5, 0.62, 0.5])
    assert recent.beats
    recent.first_orders.append(2.6)
    assert not recent.beats
    recent.first_orders.append(2.0)
    assert recent.beats
