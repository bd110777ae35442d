import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.baseline.features import Feature, Subject
from edge.diagnose.baseline.law import Point
from edge.errors import StateError
from edge.store.baseline import NAME, StoredBaseline, read_baseline, replace_baseline
from hwsim.fan import RATE_HZ, RPM, SimulatedFan


def learn(baseline, seconds):
    baseline.learn(Point(1480), Subject("a", "m/s2"), {Feature("velocity"): 2.0}, seconds)
    baseline.learn(Point(1480), Subject("entropy of a"), {Feature("entropy", 1): 4.0}, seconds)
    baseline.age(seconds)


@pytest.fixture
def daemon(tmp_path):
    stored = StoredBaseline(tmp_path, Config())
    for _ in range(3):
        learn(stored.baseline, 60)
    stored.sync()
    return stored


def test_learning_goes_on_after_a_restart(daemon, tmp_path):
    assert daemon.baseline.states[0].limits()
    assert StoredBaseline(tmp_path, Config()).baseline == daemon.baseline


def test_show_reads_what_the_daemon_has_learnt(daemon, tmp_path, fanwatch):
    (state,) = fanwatch("baseline", "show", "--state", tmp_path, "--json").json[0]["states"]
    assert (state["rpm"], state["status"]) == (1480, "learning")
    assert state["limits"]["a [m/s2]"]["velocity"]["usual"] == pytest.approx(2)
    assert "1480 rpm: learning, from 3 min" in fanwatch("baseline", "--state", tmp_path).out


def test_show_gives_each_row_a_unit_and_each_sensor_its_own_spelling(tmp_path, fanwatch):
    fan = SimulatedFan(seed=1)
    np.savetxt(
        file := tmp_path / "fan.csv", fan.read(8 * RATE_HZ).T, "%.5f", ",", header="Motor,nDE", comments=""
    )
    options = "--rate", RATE_HZ, "--unit", "g", "--rpm", RPM, "--state", tmp_path / "state"
    assert fanwatch("baseline", "learn", file, *options).code == 0
    shown = fanwatch("baseline", "--state", tmp_path / "state").out
    rows = [line.split() for line in shown.splitlines() if re.search(r"\d {3,}[\d.]+ {3,}\S+ *$", line)]
    assert {row[0] for row in rows} == {"Motor", "nDE", "entropy"}
    assert {row[-1] for row in rows} == {"g", "mm/s", "ratio", "nat"}
    usual_g = next(float(row[-3]) for row in rows if row[:2] == ["Motor", "acceleration"])
    assert usual_g == pytest.approx(fan.read(RATE_HZ)[0].std(), rel=0.1)


def test_show_names_a_sensor_that_is_being_learnt_again(daemon, tmp_path, fanwatch):
    learn(daemon.baseline, 86_400)
    daemon.baseline.learn(Point(1480), Subject("b", "m/s2"), {Feature("velocity"): 2.0}, 90)
    daemon.sync()
    shown = fanwatch("baseline", "--state", tmp_path).out
    assert "learning, from 24 h of running\n  b: only from 1.5 min\n" in shown


@pytest.mark.parametrize(("words", "hours"), [(["reset"], 24), (["learn", "--hours", 2], 2)])
def test_a_running_daemon_takes_up_a_command_rather_than_overwriting_it(
    daemon, tmp_path, fanwatch, words, hours
):
    held = daemon.baseline
    assert fanwatch("baseline", *words, "--state", tmp_path).code == 0
    learn(held, 60)
    daemon.sync()
    assert (held.states, held.wanted_s) == ([], 3600 * hours)
    assert read_baseline(tmp_path / "baseline.previous.json").states


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace('"version":3', '"version":4'), "version 4"),
        (lambda text: text.replace("fanwatch baseline", "recipe"), "recipe"),
        (lambda text: text[:100], "damaged"),
        (lambda text: text.replace("1480", "-1"), "damaged"),
        (lambda text: json.dumps([1]), "damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_never_overwritten(
    daemon, tmp_path, fanwatch, spoil, cause
):
    path = tmp_path / NAME
    path.write_text(text := spoil(path.read_text()))
    with pytest.raises(StateError, match=cause):
        read_baseline(path)
    again = StoredBaseline(tmp_path, Config())
    learn(again.baseline, 600)
    again.sync()
    assert cause in again.problem
    assert fanwatch("baseline", "reset", "--state", tmp_path).code == 2
    assert path.read_text() == text


def test_a_failed_write_is_a_problem_until_one_succeeds(daemon, tmp_path):
    (tmp_path / "baseline.partial").mkdir()
    learn(daemon.baseline, 60)
    daemon.sync()
    assert "cannot be written" in daemon.problem
    (tmp_path / "baseline.partial").rmdir()
    daemon.sync()
    assert daemon.problem is None and read_baseline(tmp_path / NAME) == daemon.baseline


def test_learning_is_refused_while_the_fan_is_in_alarm(cwru, tmp_path, fanwatch):
    fanwatch("replay", cwru / "105.mat", "--bearing", 6205, "--speed", "max", "--state", tmp_path)
    for files in ([], [cwru / "105.mat", "--bearing", 6205]):
        result = fanwatch("baseline", "learn", *files, "--state", tmp_path)
        assert result.code == 2 and "inner_race" in result.err
    assert not (tmp_path / "baseline.previous.json").exists()


def test_a_released_baseline_keeps_every_limit_under_its_typed_key(tmp_path):
    released = Path(__file__).parents[1] / "stored/0.1.0" / NAME
    (before,) = json.loads(released.read_text("utf-8"))["baseline"]["states"]
    replace_baseline(tmp_path, read_baseline(released))
    (state,) = read_baseline(tmp_path / NAME).states
    assert (state.point.rpm, state.seconds, state.status) == (before["rpm"], before["seconds"], "ready")
    for subject, bands in before["limits"].items():
        assert list(state.limits()[subject]) == [name.replace("low octave", "octave") for name in bands]
        for (low, mean, high), now in zip(bands.values(), state.limits()[subject].values(), strict=True):
            levels = (None, math.exp(mean), math.exp(high))
            assert tuple(now.values()) == (levels if subject.endswith("]") else (low, mean, high))
