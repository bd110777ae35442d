"""`check`, `record`, `standin`, and what `run` refuses."""

import itertools
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from ctypes.util import find_library
from threading import Event

import nptdms
import numpy as np
import pytest

from edge.cli.live import open_rig
from edge.cli.standin import obey
from edge.diagnose.classifier import load_model
from edge.errors import ConfigError
from edge.formats import open_recording
from edge.records import Block, Channel, Stream
from edge.store.folder import claim
from hwsim.feeds import Feed
from testbed.rig import ScriptedDaemon, quick_standin, rig, source_for, write_rig


@pytest.fixture
def device():
    with quick_standin(speed=20) as standin:
        yield standin


@pytest.fixture
def check(fanwatch, tmp_path):
    def run(settings):
        result = fanwatch("check", "--config", write_rig(tmp_path, settings), "--json")
        assert result.code != 2, result.err
        return result.code, {row["check"]: row for row in result.json}

    return run


def verdicts(rows):
    return {name: row["verdict"] for name, row in rows.items()}


def test_check_passes_a_healthy_rig_and_leaves_no_trace(check, device, broker, tmp_path):
    code, rows = check(
        rig(
            device.port,
            model={"file": "sim-fan"},
            mqtt={"url": broker.url, "protocol": broker.protocol},
            history={"quota_mb": 200},
        )
    )
    names = ["config", "bearings", "model", "driver", "daq", "flags", "sensor DE", "sensor NDE", "speed"]
    names += ["lowest_hz", "broker", "disk", "limits", "velocity", "orders", "motor", "faults", "left out"]
    assert (code, verdicts(rows)) == (0, dict.fromkeys(names, "ok"))
    assert 1 < float(rows["sensor DE"]["detail"].split(" mm/s")[0]) < 3
    assert not (tmp_path / "state").exists() and not device.chassis.tasks


def test_check_names_each_thing_that_is_wrong_and_what_to_do(check, device, tmp_path):
    device.break_sensor(1, "open")
    (tmp_path / "state").touch()
    code, rows = check(
        rig(
            device.port,
            daq={"module": "9231"},
            mqtt={"url": f"mqtt://127.0.0.1:{device.port}", "keepalive_s": 1},
        )
    )
    failed = {name for name, row in rows.items() if row["verdict"] == "failed" and row["advice"]}
    assert (code, failed) == (1, {"daq", "sensor NDE", "broker", "disk"})
    assert rows["sensor DE"]["verdict"] == "ok"


@pytest.mark.parametrize(
    ("machine", "shown", "advice"),
    [
        ({}, "configured 1480 rpm, tachometer 14", None),
        ({"rpm": 1700}, "configured 1700 rpm, tachometer 14", "correct machine.rpm"),
        ({"pulses_per_turn": 2}, "tachometer 7", "disagree"),
    ],
)
def test_check_shows_the_speeds_side_by_side_and_warns_if_they_differ(machine, shown, advice, check, device):
    settings = rig(device.port, daq={"tachometer": "cDAQ1Mod1/ai3"})
    row = check(settings | {"machine": settings["machine"] | machine})[1]["speed"]
    assert shown in row["detail"] and "from the vibration 14" in row["detail"]
    assert row["verdict"] == ("warning" if advice else "ok") and (advice or "") in (row["advice"] or "")


def test_check_warns_of_a_speed_that_cannot_be_found_and_of_a_missing_bearing(check):
    random = np.random.default_rng(0)
    noise = (random.normal(0, 0.2, (1, 1024)) for _ in itertools.count())
    with quick_standin(Feed(Stream(12_800, (Channel("noise", "g"),)), noise), speed=20) as device:
        code, rows = check(rig(device.port, machine={"rpm": 1480}))
    assert "no speed was found" in rows["speed"]["advice"] and "DE, NDE" in rows["bearings"]["detail"]
    assert code == 0 and {rows[name]["verdict"] for name in ("speed", "bearings", "unwatched")} == {"warning"}


def test_check_tries_a_plc_server_and_then_needs_no_broker(check, device, tmp_path):
    device.unplug()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = rig(device.port, modbus={"port": taken.getsockname()[1]})
        refused = verdicts(check(settings)[1])
        with claim(tmp_path / "state/standin", "live"):
            beside_the_daemon = verdicts(check(settings)[1])
    assert (refused["broker"], refused["modbus"], beside_the_daemon["modbus"]) == ("skipped", "failed", "ok")


def test_check_does_not_pass_the_sensors_of_a_stopped_fan(check, device):
    device.fan.set_speed(0)
    device.fan.read(12_800)
    assert check(rig(device.port))[1]["sensor DE"]["verdict"] == "warning"


def test_check_leaves_a_running_daemons_task_alone(check, device, monkeypatch):
    monkeypatch.setattr("hwsim.chassis.ABANDONED_S", 600)
    device.chassis.speed = np.inf
    with closing(source_for(rig(device.port)).read(Event())) as items:
        before = next(items)
        code, rows = check(rig(device.port))
        assert next(items).follows(before)
    assert (code, rows["daq"]["verdict"], rows["sensor DE"]["verdict"]) == (0, "warning", "skipped")


def test_check_says_how_to_install_a_missing_driver(fanwatch, tmp_path):
    if find_library("nidaqmx"):
        pytest.skip("NI's driver is installed")
    result = fanwatch("check", "--config", write_rig(tmp_path, rig()))
    assert result.code == 1
    assert "driver is not installed" in result.out and "installdriver" in result.out


@pytest.mark.parametrize(
    ("daq", "verdict", "reported"),
    [({}, "ok", "open, short;"), ({"tachometer": "cDAQ1Mod1/ai2"}, "warning", "open;")],
)
def test_check_shows_which_flags_work_and_why_one_does_not(daq, verdict, reported, check):
    with quick_standin(module="9232", speed=20) as device:
        row = check(rig(device.port, daq={"module": "9232"} | daq))[1]["flags"]
    assert row["verdict"] == verdict and f"reports: {reported}" in row["detail"]
    assert ("tach has none" in (row["advice"] or "")) == bool(daq)


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("gcc"), reason="needs Linux and gcc: `apt install gcc`"
)
def test_a_library_that_aborts_as_it_is_loaded_is_reported_and_raises_daq(check, tmp_path, monkeypatch):
    source = """#include <stdio.h>
    #include <stdlib.h>
    __attribute__((constructor)) void load(void) { fputs("libnipalu.so failed", stderr); abort(); }"""
    command = ["gcc", "-shared", "-fPIC", "-Wl,-soname,libnidaqmx.so", "-o", tmp_path / "libnidaqmx.so"]
    subprocess.run([*command, "-xc", "-"], input=source, text=True, check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))

    code, rows = check(rig())
    assert code == 1 and "libnipalu.so failed" in rows["driver"]["detail"]
    assert "dkms autoinstall" in rows["driver"]["advice"]
    run = ScriptedDaemon(rig())
    run.play(tmp_path / "live", [run.active])
    assert run.active() == {"daq"} and "libnipalu.so failed" in run.alarms[0]["evidence"]


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("misfit", [{"names": ["a", "b"]}, {"daq": {"rate_hz": 5120}}])
def test_a_model_that_does_not_fit_is_refused_before_the_driver_is_touched(
    command, misfit, fanwatch, tmp_path, monkeypatch
):
    monkeypatch.delattr("nidaqmx.Task")
    result = fanwatch(command, "--config", write_rig(tmp_path, rig(model={"file": "sim-fan"}, **misfit)))
    assert result.code == 2 and "rig.toml: the model does not fit" in result.err


def test_a_recording_is_labelled_and_opens_in_nptdms_and_replay(fanwatch, device, tmp_path):
    device.fan.set_fault("outer_race")
    config = write_rig(tmp_path, rig(device.port, daq={"tachometer": "cDAQ1Mod1/ai3"}))
    path = tmp_path / "a.tdms"

    result = fanwatch(
        "record",
        path,
        "--config",
        config,
        "--seconds",
        8.05,
        "--label",
        "outer_race",
        "--condition",
        "half load",
        "--json",
    )

    assert result.json[0]["samples"] == 103_040 and result.json[0]["warnings"] == []
    file = nptdms.TdmsFile.read(path)
    assert (file.properties["label"], file.properties["condition"]) == ("outer_race", "half load")
    assert [channel.name for channel in file.groups()[0].channels()] == ["DE", "NDE", "tach"]
    assert file.groups()[0]["DE"].time_track()[-1] == pytest.approx(8.05, abs=1e-3)
    replayed = fanwatch("replay", path, "--config", config, "--speed", "max", "--json").json
    assert {line["kind"] for line in replayed if line["type"] == "alarm"} == {"outer_race"}


def test_train_takes_its_labels_from_the_recordings(fanwatch, device, tmp_path):
    config, folder = write_rig(tmp_path, rig(device.port)), tmp_path / "recordings"
    folder.mkdir()
    for number, label in enumerate(["normal", "outer_race"] * 2):
        device.fan.set_fault("outer_race", number % 2)
        device.fan.read(6400)  # what was made before the change
        fanwatch("record", folder / f"{number}.tdms", "--config", config, "--seconds", 3, "--label", label)

    assert fanwatch("train", folder, "--out", tmp_path / "own.onnx").code == 0
    assert load_model(str(tmp_path / "own.onnx")).faults == {"outer_race"}


def test_check_gives_up_on_a_driver_that_hangs(check, device, monkeypatch):
    monkeypatch.setattr("edge.daemon.reader.SILENCE_S", 0)
    monkeypatch.setattr("edge.daemon.sampling.PATIENCE_S", 0)
    device.hang()
    code, rows = check(rig(device.port))
    assert code == 1 and "stopped answering" in rows["daq"]["detail"]


def test_a_recording_warns_of_a_broken_sensor(fanwatch, device, tmp_path):
    device.break_sensor(0, "clipped")
    result = fanwatch(
        "record", tmp_path / "a.tdms", "--config", write_rig(tmp_path, rig(device.port)), "--seconds", 0.5
    )
    assert result.code == 0 and "DE clips" in result.out


@pytest.mark.parametrize(
    ("code", "status", "said"), [(-200279, 0, "stored as a gap"), (-200045, 2, "first 0.5 s")]
)
def test_a_recording_keeps_what_it_has_when_the_daq_fails(code, status, said, fanwatch, device, tmp_path):
    read, count = device.chassis.read, itertools.count(1)

    def read_then_fail(task, samples):
        if next(count) == 1:
            device.fail(code, times=1)
        return read(task, samples)

    device.chassis.read = read_then_fail
    path = tmp_path / "a.tdms"
    result = fanwatch("record", path, "--config", write_rig(tmp_path, rig(device.port)), "--seconds", 3)
    assert result.code == status and said in result.out + result.err
    assert np.isfinite(open_recording(path).read()[:, :6400]).all()


def test_a_recording_says_so_if_a_gap_lasts_until_its_end(fanwatch, tmp_path, monkeypatch):
    stream = Stream(12_800, (Channel("DE", "g"),))
    noise = np.random.default_rng(0).standard_normal((1, 6400))
    blocks = (Block(stream, start, noise) for start in (0, 50_000))
    monkeypatch.setattr("edge.daemon.sampling.read_live", lambda *_: blocks)
    result = fanwatch("record", tmp_path / "a.tdms", "--config", write_rig(tmp_path, rig()), "--seconds", 3)
    assert "The last 2.50 s were not recorded." in result.out


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("rig.toml", "exists"),
        ("no/a.tdms", "No such file or directory; make its folder"),
        ("a.tdms", "-201003"),
    ],
)
def test_record_overwrites_nothing_and_leaves_no_empty_file(name, said, fanwatch, device, tmp_path):
    device.unplug()
    config = write_rig(tmp_path, rig(device.port))
    result = fanwatch("record", tmp_path / name, "--config", config)
    assert result.code == 2 and said in result.err
    assert list(tmp_path.iterdir()) == [config] and open_rig(config)


def test_the_standin_obeys_its_commands(device):
    with closing(source_for(rig(device.port)).read(Event())) as items:
        obey(device, "Break 2 flat\n")
        assert next(items).samples.any(axis=1).tolist() == [True, False]
        obey(device, "error 200045")
        assert "removed" in next(items).reason
        for line in ("", "repair 2", "mend"):
            obey(device, line)
        assert next(items).samples.any(axis=1).all()
    for line in ("fault rust", "rpm nan", "break 0 flat", "error x", "dance"):
        with pytest.raises(ConfigError, match="not understood"):
            obey(device, line)


@pytest.mark.parametrize(
    ("words", "said"),
    [(["--fault", "rust"], "outer_race"), (["--module", "1"], "NI 9234"), (["no.mat"], "no.mat")],
)
def test_the_standin_refuses_what_it_cannot_imitate(words, said, fanwatch):
    result = fanwatch("standin", "--port", 0, *words)
    assert result.code == 2 and said in result.err


def test_a_second_standin_cannot_share_a_port(device, fanwatch):
    result = fanwatch("standin", "--port", device.port)
    assert result.code == 2 and "in use" in result.err
