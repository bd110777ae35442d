"""Temperatures, the run command and the load."""

import pytest

from edge.config import Config
from edge.diagnose.classifier import load_model
from edge.diagnose.plant import Plant
from edge.records import ProcessValue
from tests.runs import LEARNT_S, Run

HEAT = ("temperature_c", "DE")
LEVEL = [50] * 8


def judged(temperatures, started=False, **sensor):
    """What is found and ruled out at the end of one reading every ten seconds."""
    plant = Plant(Config.model_validate({"channels": [{"name": "DE"} | sensor]}), ["DE"])
    if started:
        plant.note_stop(plant.config.machine.rotor)
    for step, celsius in enumerate(temperatures, 1):
        plant.take(ProcessValue(10 * step, "temperature_c", celsius, "DE"))
        said = plant.advance(10 * step)
    return [finding.severity for finding in said.findings], bool(said.absent)


@pytest.mark.parametrize(
    ("temperatures", "options", "expected"),
    [
        ([60], {}, ([], True)),
        ([84], {}, ([], False)),
        ([86], {}, (["marked"], False)),
        ([96], {}, (["severe"], False)),
        ([72], {"temperature_limits_c": (70, 80)}, (["marked"], False)),
        ([96, None], {}, ([], False)),
        ([*LEVEL, *range(50, 64)], {}, (["slight"], False)),
        ([*LEVEL, *range(50, 64), *[63] * 100], {}, (["slight"], False)),
        ([*LEVEL, *range(50, 64), 53], {}, ([], True)),
        (range(20, 60), {"started": True}, ([], True)),
        ([50 + step / 12 for step in range(240)], {}, ([], True)),
        ([*LEVEL, 0, 0, 0, 50], {}, ([], True)),
        ([*LEVEL, 88, *[0] * 100], {}, ([], False)),
        ([55 - 35 * 0.99**step for step in range(100)], {}, ([], True)),
        ([*(55 - 35 * 0.99**step for step in range(300)), *range(54, 68)], {}, (["slight"], False)),
    ],
)
def test_heat_is_judged_by_its_limits_and_its_rise(temperatures, options, expected):
    assert judged(temperatures, **options) == expected


def test_heat_beside_a_bearing_fault_makes_it_worse_and_a_stale_value_clears_nothing():
    run = Run(process=[{"name": "temperature_c", "channel": "DE", "stale_s": 5}])
    run.plant[HEAT] = 60
    run.fan.set_fault("outer_race")
    run.go(10).plant[HEAT] = 88
    assert run.go(24).severities("outer_race") == ["slight", "marked"]
    del run.plant[HEAT]
    assert run.go(40).active == {"outer_race", "temperature"}
    assert "DE/temperature_c" in run.frames[-1].unwatched[0]


def test_a_standby_fan_raises_nothing_beside_the_duty_fan_and_its_starts_and_hours_are_counted():
    run = Run(process=[{"name": "running", "stale_s": 10}])
    run.fan.set_speed(0)
    run.fan.surroundings.neighbour_rpm, run.fan.surroundings.neighbour_mm_s = 1480, 0.3
    run.go(8).plant["running"] = 0
    assert (run.go(20).frames[-1].state, run.frames[-1].unwatched) == ("stopped", ())
    run.plant["running"] = 1
    run.go(10).fan.set_speed(1480, 4)
    run.go(36).plant["running"] = 0
    run.fan.set_speed(0, 4)
    assert not run.go(20).alarms
    assert (run.frames[-1].starts, 3600 * run.frames[-1].running_h) == (1, pytest.approx(44, abs=6))


@pytest.mark.parametrize(("command", "within_s"), [(1, 1), (None, 4)])
def test_a_fan_that_stops_while_told_to_run_is_told_at_once(command, within_s):
    run = Run()
    run.plant["running"] = command
    run.go(8).fan.set_speed(0)
    assert not run.go(within_s - 1).alarms and run.go(1).alarms == [("stopped", "raised")]


def test_a_trip_soon_after_a_start_is_told_at_once():
    run = Run()
    run.fan.set_speed(0)
    run.plant["running"] = 0
    run.go(6).plant["running"] = 1
    run.fan.set_speed(1480, 2)
    run.go(12).fan.set_speed(0)
    assert run.go(1).alarms == [("stopped", "raised")]


def test_a_fan_that_does_not_start_is_told_and_one_that_will_not_stop_is_still_watched():
    idle, runaway = Run(), Run()
    idle.fan.set_speed(0)
    idle.plant["running"] = runaway.plant["running"] = 0
    idle.go(6).plant["running"] = 1
    assert not idle.go(28).alarms and idle.go(4).active == {"stopped"}
    runaway.fan.set_fault("outer_race")
    assert runaway.go(12).active == {"outer_race"}


@pytest.mark.parametrize(
    ("load", "roughness", "alarms"), [(None, 0, {"anomaly"}), (40, 0, set()), (40, 1, {"lubrication"})]
)
def test_a_known_load_excuses_a_damper_but_not_a_rough_bearing(load, roughness, alarms):
    run = Run(learns=True)
    run.plant["load"] = load and 90
    run.go(LEARNT_S).plant["load"] = load
    run.fan.flow = 3.6
    run.fan.set_fault("roughness", roughness)
    assert run.go(34).active == alarms


def test_a_model_outside_its_speeds_is_not_assessed_and_raises_nothing():
    model = load_model("sim-fan")
    model.speeds_rpm = ((1000, 1600),)
    run = Run(model=model)
    run.fan.set_speed(700)
    assert not run.go(12).alarms
    assert any("the model" in gap for gap in run.frames[-1].not_assessed)


def test_heat_clears_once_its_probe_has_left_the_configuration():
    run = Run(process=[{"name": "temperature_c", "channel": "DE"}])
    run.plant[HEAT] = 90
    assert run.go(14).active == {"temperature"}
    run.config, run.plant, run.time_s = run.config.model_copy(update={"process": ()}), {}, 0
    assert not run.restart().go(36).active


def test_a_reload_of_the_pulses_in_a_turn_keeps_the_model_at_work():
    run = Run(model=load_model("sim-fan"), tachometer=True, machine={"pulses_per_turn": 4}).go(6)
    machine = run.config.machine.model_copy(update={"pulses_per_turn": 1})
    run.pipeline.reconfigure(run.config.model_copy(update={"machine": machine}))
    run.go(3).fan.set_fault("outer_race")
    assert "model" in {each.witness for each in run.go(6).pipeline.conditions.findings}


@pytest.mark.parametrize(
    ("temperatures", "believed"),
    [
        ([55, 130, 55], True),
        ([55, *[70] * 8, 55], False),
        ([55, 0, 0, 0], False),
        ([*[130] * 8, 105], True),
    ],
)
def test_a_probe_may_step_down_only_after_a_glitch_or_to_a_hot_reading(temperatures, believed):
    plant = Plant(Config(), ["DE"])
    values = [ProcessValue(10 * step, "temperature_c", each, "DE") for step, each in enumerate(temperatures)]
    assert ([plant.believed(each) for each in values][-1].value is not None) == believed
