"""What is remembered of a sensor: speeds, repairs and grease."""

from dataclasses import replace

import numpy as np
import pytest

from edge.records import Maintenance
from hwsim.fan import DESIGN
from tests.runs import LEARNT_S, RATE_HZ, Run


def learnt(**options):
    return Run(learns=True, **options).go(LEARNT_S)


def log(run, work):
    return run.push(Maintenance(run.time_s, work, None))


@pytest.mark.parametrize(
    ("share", "commanded", "machine", "stopped"),
    [
        (0.25, None, {}, True),
        (0.35, None, {}, False),
        (0.25, None, {"lowest_rpm": 0.15 * DESIGN.rpm}, False),
        (0.25, 0.25, {}, False),
        (0.42, 1, {}, True),
        (0.58, 1, {}, False),
    ],
)
def test_a_fan_runs_at_its_commanded_speed_or_else_over_its_lowest(share, commanded, machine, stopped):
    run = Run(tachometer=True, machine=machine).go(6)
    run.plant["speed_rpm"] = commanded and commanded * DESIGN.rpm
    run.fan.set_speed(share * DESIGN.rpm, 4)
    assert ("stopped" in run.go(20).active) == stopped


def test_a_rotors_alarm_clears_only_at_a_speed_that_could_show_it():
    run = Run(tachometer=True)
    run.fan.set_fault("unbalance", 0.6)
    assert "unbalance" in run.go(12).active
    run.fan.set_speed(0.5 * DESIGN.rpm, 4)
    assert "unbalance" in run.go(40).active and run.levels().velocity_mm_s < 4.5


def test_a_logged_repair_of_a_bearing_that_is_as_loud_as_before_is_not_believed():
    run = learnt()
    run.fan.set_fault("roughness", 0.8)
    before = run.go(12).active
    assert before and not log(run, "bearing_change").active
    assert run.go(14).active == before


def test_grease_clears_no_damage_however_quiet_it_makes_it():
    run = learnt()
    run.fan.set_fault("outer_race", 0.6)
    log(run.go(12), "greasing").fan.set_fault("outer_race", 0)
    assert run.go(40).active == {"outer_race"}
    assert not log(run, "bearing_change").go(12).active


@pytest.mark.parametrize(("left", "words"), [(0, "has helped"), (0.8, "has not helped")])
def test_a_dry_bearings_alarm_says_whether_the_grease_helped(left, words):
    run = learnt()
    run.fan.set_fault("roughness", 0.8)
    log(run.go(12), "greasing").fan.set_fault("roughness", left)
    assert words in run.go(10).pipeline.conditions.active["lubrication"].findings[0].evidence


def test_small_steps_of_speed_do_not_lift_the_limit():
    run = learnt(tachometer=True)
    for step in range(1, 5):
        run.fan.set_speed(DESIGN.rpm * (1 - 0.06 * step), 1)
        run.fan.set_fault("roughness", 0.06 * 1.7**step)
        run.go(LEARNT_S)
    assert run.active


def test_a_dry_bearing_is_not_cured_by_a_slower_fan_or_by_grease_at_rest():
    run = learnt(tachometer=True)
    run.fan.set_fault("roughness", 0.4)
    assert run.go(12).active == {"lubrication"}
    run.fan.set_speed(0.5 * DESIGN.rpm, 4)
    assert run.go(24).active == {"lubrication"}
    run.fan.set_speed(0, 2)
    log(run.go(10), "greasing").go(6)
    assert "helped" not in run.pipeline.conditions.active["lubrication"].findings[0].evidence


def test_a_vector_that_has_moved_stands_at_another_speed_until_balancing():
    run = Run(learns=True, tachometer=True)
    run.fan.set_fault("unbalance", 0.1)
    run.go(LEARNT_S).spoil = lambda samples: samples * np.array([[-1], [-1], [1]])
    assert run.go(50).active == {"unbalance"}
    run.fan.set_speed(0.9 * DESIGN.rpm, 2)
    assert run.go(24).active == {"unbalance"} and not log(run, "balancing").go(8).active


def test_a_tachometer_that_agrees_with_the_drive_outweighs_a_slower_neighbour():
    run, neighbour = Run(tachometer=True), Run(1, replace(DESIGN, rpm=0.43 * DESIGN.rpm)).fan
    run.plant["speed_rpm"] = DESIGN.rpm
    run.spoil = lambda samples: np.vstack((neighbour.read(RATE_HZ), samples[2:]))
    assert "stopped" not in run.go(14).active and run.frames[-1].rpm == pytest.approx(DESIGN.rpm, rel=0.01)


@pytest.mark.parametrize(("left", "alarms"), [(0.44, {"unbalance"}), (0.05, set())])
def test_a_logged_balancing_is_believed_only_if_the_level_has_fallen(left, alarms):
    run = learnt()
    run.fan.set_fault("unbalance", 0.44)
    assert run.go(12).active == {"unbalance"}
    log(run, "balancing").fan.set_fault("unbalance", left)
    assert run.go(16).active == alarms


def test_the_usual_velocity_is_in_the_band_of_the_tag():
    levels = learnt().levels()
    assert levels.usual["velocity_mm_s"] == pytest.approx(levels.velocity_mm_s, rel=0.08)
