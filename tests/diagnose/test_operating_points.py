"""Limits are wider at another speed or load, but a change of speed or load is no repair."""

import math

import pytest

from edge.diagnose.baseline.features import Feature, HealthyRange
from edge.diagnose.baseline.law import moved
from edge.records import Maintenance
from hwsim.fan import DESIGN
from tests.machines import Machine, ruled_out
from tests.runs import LEARNT_S, Run


def grown(fault, size, **options):
    run = Run(learns=True, **options)
    run.plant["load"] = 100
    run.go(LEARNT_S).fan.set_fault(fault, size)
    return run


@pytest.mark.parametrize(("speed", "load"), [(0.92, 100), (1, 85), (1.08, 100)])
@pytest.mark.parametrize(
    ("fault", "size", "kind"), [("misalignment", 0.33, "misalignment"), ("roughness", 0.22, "lubrication")]
)
def test_an_alarm_that_growth_raised_ends_only_with_its_fault(fault, size, kind, speed, load):
    run = grown(fault, size)
    assert run.go(14).active == {kind}
    run.fan.set_speed(speed * DESIGN.rpm, 2)
    run.plant["load"] = load
    assert run.go(30).alarms == [(kind, "raised")]
    run.fan.set_fault(fault, 0)
    assert not run.go(30).active


@pytest.mark.parametrize(("speed", "limit"), [(1, 2.8), (0.64, 2.24), (0.2, 2)])
def test_a_slower_fan_has_a_lower_limit_for_its_bearing_noise(speed, limit):
    band = moved(Feature("high_floor", 6), HealthyRange(0, 0, math.log(2)), speed, other_load=False)
    assert math.exp(band.high) == pytest.approx(limit)


def test_a_repair_is_not_believed_at_a_speed_that_hides_the_fault():
    run = grown("roughness", 0.5, tachometer=True).go(14)
    worst = run.levels().severity
    run.push(Maintenance(run.time_s, "bearing_change", None))
    run.fan.set_speed(0.45 * DESIGN.rpm, 1)
    assert not run.go(LEARNT_S + 20).active
    run.fan.set_speed(DESIGN.rpm, 2)
    assert run.go(14).levels().severity == worst == "marked"


@pytest.mark.parametrize(
    ("mm_s", "drive_rpm", "clears"), [(9, None, False), (9, 1480, True), (0.5, None, True)]
)
def test_a_large_unknown_line_may_be_the_old_fault_unless_the_speed_is_reported(mm_s, drive_rpm, clears):
    machine = Machine().hum(67, mm_s)
    assert ("misalignment" in ruled_out(machine.assess(frame=machine.frame(drive_rpm=drive_rpm)))) == clears


def test_grease_is_not_advised_at_any_sensor_of_a_damaged_bearing():
    channels = [
        each | {"housing": "DE", "direction": direction}
        for each, direction in zip(DESIGN.settings["channels"], ("horizontal", "vertical"), strict=True)
    ]
    run = grown("outer_race", 0.3, channels=channels).go(10)
    hiss = Machine(rate_hz=12_001, seconds=1, noise_g=0.4, shaft_lines=False).samples
    run.spoil = lambda samples: samples + [[0], [1]] * (hiss[1:] - hiss[:-1])
    assert run.go(14).active == {"outer_race", "anomaly"}


def test_grease_is_not_advised_for_a_broken_cage_in_a_bearing_that_was_not_described():
    run = grown("cage", 1.5, channels=[{"name": "DE"}, {"name": "NDE"}])
    run.fan.set_fault("roughness", 0.12)
    assert run.go(34).active == {"anomaly"}
