import json
import shutil
import time

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from testbed.mosquitto import free_port, wait_for

FAULTS = {
    **dict.fromkeys((105, 169, 209), "inner_race"),
    **dict.fromkeys((130, 197, 234), "outer_race"),
    **dict.fromkeys((118, 185, 222), "ball"),
}
FAST = ("--speed", "max", "--json")


def only(kind, result):
    assert result.code == 0, result.err
    return [line for line in result.json if line["type"] == kind]


def alarms_at(subscriber):
    """What a subscriber has heard of alarms, once the replay has said goodbye."""
    wait_for(lambda: any(json.loads(m.payload).get("online") is False for m in subscriber.messages))
    return [payload for m in subscriber.messages if "kind" in (payload := json.loads(m.payload))]


@pytest.mark.parametrize(("record", "fault"), FAULTS.items())
def test_each_fault_the_model_was_trained_on_reaches_the_broker(fanwatch, cwru, mosquitto, record, fault):
    subscriber = mosquitto.subscribe()

    result = fanwatch("replay", cwru / f"{record}.mat", "--model", "cwru", "--broker", mosquitto.url, *FAST)

    assert np.mean([window["fault"] == fault for window in only("window", result)]) >= 0.95
    assert {(alarm["kind"], alarm["active"]) for alarm in alarms_at(subscriber)} == {(fault, True)}


def test_the_healthy_record_raises_nothing(fanwatch, cwru, mosquitto):
    subscriber = mosquitto.subscribe()
    result = fanwatch("replay", cwru / "97.mat", "--model", "cwru", "--broker", mosquitto.url, *FAST)
    assert [window["fault"] for window in only("window", result)] == ["normal"] * 29
    assert alarms_at(subscriber) == []


def test_a_healthy_record_it_never_saw_gets_no_named_fault(fanwatch, cwru):
    result = fanwatch("replay", cwru / "99.mat", "--model", "cwru", *FAST)
    assert {window["fault"] for window in only("window", result)} <= {"normal", "unknown"}
    assert {alarm["kind"] for alarm in only("alarm", result)} <= {"anomaly"}


def test_files_play_one_after_another_and_health_clears_the_alarm(fanwatch, cwru):
    result = fanwatch("replay", cwru / "105.mat", *[cwru / "97.mat"] * 3, "--model", "cwru", *FAST)
    changes = [(a["kind"], a["active"]) for a in only("alarm", result) if a["change"] != "updated"]
    assert changes == [("inner_race", True), ("inner_race", False)]
    times_s = [window["time_s"] for window in only("window", result)]
    assert len(times_s) == 59 + 3 * 29 and times_s == sorted(times_s)


def test_speed_changes_the_pace_and_nothing_else(fanwatch, cwru):
    began_s = time.monotonic()
    paced = fanwatch("replay", cwru / "97.mat", "--model", "cwru", "--speed", "5", "--json")
    assert time.monotonic() - began_s > 1
    assert paced.json == fanwatch("replay", cwru / "97.mat", "--model", "cwru", *FAST).json


def test_without_a_model_windows_have_entropy_and_no_verdict(fanwatch, cwru):
    windows = only("window", fanwatch("replay", cwru / "105.mat", "--channels", "DE,FE", *FAST))
    assert windows[0]["mvaape"] == pytest.approx(4.36, abs=0.02)
    assert {window["fault"] for window in windows} == {None}


def test_chosen_channels_stand_for_the_models(fanwatch, cwru, tmp_path):
    record = loadmat(cwru / "130.mat")
    savemat(tmp_path / "mine.mat", {"far": record["X130_FE_time"], "near": record["X130_DE_time"]})
    words = ("replay", tmp_path / "mine.mat", "--rate", 12000, "--model", "cwru", *FAST)

    assert "--channels" in fanwatch(*words).err
    assert only("alarm", fanwatch(*words, "--channels", "near,far"))[0]["kind"] == "outer_race"


def test_bad_files_are_reported_and_the_others_still_play(fanwatch, cwru, tmp_path):
    rows = [f"{a:.5f},{b:.5f}" for a, b in np.random.default_rng(0).normal(size=(300_000, 2))]
    rows[-9] = "0.1,oops"
    (tmp_path / "late.csv").write_text("\n".join(["DE,FE", *rows]))
    (tmp_path / "empty.mat").touch()
    files = (tmp_path / "empty.mat", tmp_path / "late.csv", cwru / "105.mat")

    result = fanwatch("replay", *files, "--rate", 12000, "--model", "cwru", *FAST)

    assert result.code == 2 and "empty.mat" in result.err and "late.csv" in result.err
    assert "inner_race" in {line.get("kind") for line in result.json}


def test_frames_grow_for_the_slow_shaft_that_a_file_states(fanwatch, tmp_path):
    np.savez(tmp_path / "slow.npz", x=np.random.default_rng(0).normal(size=20 * 4000), fs=4000, rpm=180)
    frames = only("frame", fanwatch("replay", tmp_path / "slow.npz", *FAST))
    assert frames[0]["time_s"] == pytest.approx(12)


def test_a_dead_broker_stalls_nothing(fanwatch, cwru):
    dead = f"mqtt://127.0.0.1:{free_port()}"
    result = fanwatch("replay", cwru / "105.mat", "--model", "cwru", "--broker", dead, *FAST)
    assert len(only("window", result)) == 59 and only("alarm", result)
    assert all("event" in json.loads(line) for line in result.err.splitlines()) and result.err


def test_text_shows_the_alarm_and_its_advice(fanwatch, cwru):
    out = fanwatch("replay", cwru / "105.mat", "--model", "cwru", "--speed", "max").out
    assert "ALARM  inner_race" in out and "plan a bearing change" in " ".join(out.split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.mat"], "missing.mat"),
        (["empty.mat"], "empty"),
        (["cut.mat"], "cut off"),
        (["short.npy", "--rate", "12000"], "too short"),
        (["3001.mat", "--model", "cwru"], "FE"),
        (["105.mat", "--model", "cut.mat"], "cut.mat"),
        (["105.mat", "--model", "cwrr"], "cwrr"),
        (["105.mat", "--config", "typo.toml"], "blaids"),
        (["105.mat", "--speed", "0"], "--speed"),
        (["105.mat", "--speed", "nan"], "--speed"),
        (["105.mat", "--rpm", "-5"], "rpm"),
        (["105.mat", "--broker", "http://127.0.0.1"], "mqtt://"),
        (["105.mat", "--config", "live.toml", "--state", "live"], "live daemon"),
    ],
)
def test_bad_input_is_one_line_that_names_the_cause(fanwatch, cwru, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    for name in ("105.mat", "3001.mat"):
        shutil.copy(cwru / name, name)
    (tmp_path / "empty.mat").touch()
    (tmp_path / "cut.mat").write_bytes((cwru / "105.mat").read_bytes()[:500_000])
    (tmp_path / "typo.toml").write_text("[machine]\nblaids = 9")
    (tmp_path / "live.toml").write_text('state = "live"')
    np.save("short.npy", np.random.default_rng(0).normal(size=100))

    result = fanwatch("replay", *words)

    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err
