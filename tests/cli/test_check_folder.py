"""`fanwatch check` on the configurations of one computer."""

import shutil
import socket

import pytest

from edge.shipped import FIRMWARE_CONFIG
from testbed.rig import rig, write_rig

BROKER = {"url": "mqtt://127.0.0.1", "client_id": "fans"}
STREAM = {"source": "stream", "command": ["reader", "1"], "format": "f32le", "unit": "g", "rate_hz": 12_800}


def wired(*inputs):
    return {
        "channels": [
            {"name": f"S{n}", "input": each, "sensitivity_mv_g": 100} for n, each in enumerate(inputs)
        ]
    }


def other_source(**daq):
    return {"daq": daq, "channels": [{"name": "DE"}]}


@pytest.fixture
def check(fanwatch, tmp_path, monkeypatch):
    def run(*changes):
        for number, change in enumerate(changes):
            own = {"name": f"fan{number}", "state": f"state{number}"} | wired(f"Dev{number}/ai0")
            write_rig(tmp_path, rig() | own | change).rename(tmp_path / f"{number}.toml")
        before = sorted(tmp_path.iterdir())
        result = fanwatch("check", "--config", tmp_path, "--json")
        assert sorted(tmp_path.iterdir()) == before
        return result.code, [(row["check"], row["detail"]) for row in result.json if row["verdict"] != "ok"]

    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    return run


@pytest.mark.parametrize(
    ("clash", "first", "second"),
    [
        ("name", {"name": "North"}, {"name": "north"}),
        ("state", {"state": "here"}, {"state": "there/../here"}),
        ("client id", {"mqtt": BROKER}, {"mqtt": BROKER | {"url": "127.0.0.1:1883"}}),
        ("port", {"web": {"port": 8080}}, {"web": {"port": 8080, "address": "localhost"}}),
        ("port", {"modbus": {}}, {"web": {"port": 502, "address": "0.0.0.0"}}),
        ("input", wired("cDAQ1Mod1/ai0"), wired("/cdaq1mod1/AI0")),
        ("input", wired("cDAQ1Mod1/ai0"), wired("cDAQ1Mod1/ai1", "cDAQ1Mod1/ai2")),
        ("input", {}, {"daq": {"tachometer": "Dev0/ai3"}}),
        ("input", other_source(source="audio"), other_source(source="audio")),
        ("input", other_source(**STREAM), other_source(**STREAM)),
    ],
)
def test_each_clash_is_found_once_with_both_files(check, clash, first, second):
    code, ((found, detail),) = check(first, second, {})
    assert (code, found) == (1, clash) and detail.startswith("0.toml has") and "1.toml has" in detail


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"web": {"port": 0}}, {"web": {"port": 0}}),
        ({"modbus": {"address": "192.0.2.1"}}, {"modbus": {"address": "192.0.2.2"}}),
        ({"mqtt": BROKER}, {"mqtt": BROKER | {"url": "127.0.0.1:1884"}}),
        (wired("Dev0/ai0") | {"daq": {"standin_port": 1}}, wired("Dev0/ai0") | {"daq": {"standin_port": 2}}),
        (other_source(**STREAM), other_source(**STREAM | {"command": ["reader", "2"]})),
    ],
)
def test_what_can_run_side_by_side_passes(check, first, second):
    assert check(first, second) == (0, [])


def test_a_refused_file_is_named_and_the_others_are_still_compared(check):
    code, found = check(
        {"nmae": "x"}, {"name": "a", "model": {"file": "gone.onnx"}}, {"name": "a"}, {"channels": []}
    )
    assert (code, [name for name, _ in found]) == (2, ["config", "config", "config", "name"])
    assert found[0][1].startswith("0.toml: nmae: unknown key") and found[2][1] == "3.toml: has no channels"


def test_a_fans_own_warnings_are_given_with_its_file(check):
    code, ((name, detail),) = check({}, {"machine": {"rpm": 990}})
    assert (code, name) == (0, "bearings") and detail.startswith("1.toml: no bearing is given")


def test_a_sleeve_bearing_is_not_a_missing_one(check):
    _, found = check({}, {"machine": {"rpm": 990, "bearing": "sleeve"}})
    assert "bearings" not in [name for name, _ in found]


def test_the_shipped_station_has_no_clash_and_an_empty_folder_is_refused(fanwatch, tmp_path):
    assert "has 0 .toml files" in fanwatch("check", tmp_path).err
    for name in ("station-a.toml", "station-b.toml"):
        shutil.copy(FIRMWARE_CONFIG / name, tmp_path)
    result = fanwatch("check", tmp_path)
    assert result.code == 0 and "none among the 2 of 2" in result.out
