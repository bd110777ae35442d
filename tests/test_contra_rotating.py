"""A fan with two rotors outside the diagnosis: its settings, inputs, recordings and tags."""

from datetime import UTC, datetime

import numpy as np
import pytest

from edge.acquire.audio import _columns
from edge.acquire.daq_plan import plan_task
from edge.acquire.stream import stream_layout
from edge.config import Config, load_config, override
from edge.config.rotors import tachometer_rows
from edge.diagnose.plant import Plant
from edge.dynamics.runs import measure_run
from edge.errors import ConfigError, RecordingError
from edge.formats.tdms_writer import writing_tdms
from edge.plc.points import points
from edge.records import Block, Channel, Stream
from edge.shipped import FIRMWARE_CONFIG
from edge.status import Status
from edge.tags import snapshot, tags_for
from testbed.rig import write_rig
from tests.contra import NAMES, ContraFan, settings

SECOND = {"name": "stage2", "rpm": 1476, "blades": 9}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rotors": []}, "no rotor is named 'stage1'; there is no"),
        ({"rotors": [SECOND | {"name": "rear"}]}, "the rotors are stage1, rear"),
        ({"rotors": [SECOND, SECOND | {"name": "third"}]}, "no sensor is on third"),
        ({"rotors": [SECOND, SECOND | {"name": "a1"}]}, "also the name of a channel"),
        ({"rotors": [SECOND | {"name": "stage 2"}]}, "begin with a letter"),
        ({"rotors": [SECOND | {"lowest_rpm": 1400}]}, "under 90 %"),
        ({"machine": {"rpm": 1480, "rotor": "stage1"}}, "machine.blades are required"),
        ({"process": [{"name": "flow_m3_s", "rotor": "stage2"}]}, "leave rotor out"),
        ({"process": [{"name": "load", "rotor": name} for name in ("stage2", "STAGE2")]}, "given twice"),
        (
            {"channels": [{"name": n, "housing": "h", "rotor": f"stage{n[1]}"} for n in NAMES]},
            "share a housing",
        ),
    ],
)
def test_rotors_that_cannot_be_told_apart_are_refused(change, cause):
    with pytest.raises(ConfigError, match=cause):
        override(Config(), **settings(**change))


def test_a_further_rotor_keeps_the_limits_and_has_its_own_motor():
    first = settings()["machine"] | {"poles": 4, "lowest_rpm": 740, "pulses_per_turn": 2}
    config = Config(**settings(machine=first, rotors=[SECOND | {"rpm": 300}]))
    second = config.of_rotor(1).machine
    assert (second.rpm, second.lowest_rpm, second.poles, second.pulses_per_turn) == (300, 150, None, 1)
    assert (second.power_kw, second.bearings_at()) == (250, config.machine.bearings_at())
    assert config.analysis.frame_s == 8


def test_every_live_input_delivers_both_tachometers():
    shipped = plan_task(load_config(FIRMWARE_CONFIG / "contra-rotating.toml"))
    assert [(each.channel.name, each.physical) for each in shipped.inputs[4:]] == [
        ("tach", "cDAQ1Mod2/ai0"),
        ("tach_stage2", "cDAQ1Mod2/ai1"),
    ]
    daq = {"source": "stream", "format": "f32le", "unit": "g", "rate_hz": 12_800, "tachometer": "6"}
    layout = stream_layout(Config(**settings(daq=daq, rotors=[SECOND | {"tachometer": "1"}])))
    assert layout.decode(np.arange(6, dtype="<f4").tobytes())[:, 0].tolist() == [1, 2, 3, 4, 5, 0]
    with pytest.raises(ConfigError, match=r"rotors\[1\].tachometer: 6 is already"):
        stream_layout(Config(**settings(daq=daq, rotors=[SECOND | {"tachometer": "6"}])))
    audio = settings(daq={"source": "audio", "tachometer": "8"}, rotors=[SECOND | {"tachometer": "5"}])
    assert _columns(Config(**audio)) == [0, 1, 2, 3, 7, 4]


@pytest.mark.parametrize(
    ("names", "wired", "rows"),
    [
        (["TACH_stage2", "tach"], False, [1, 0]),
        (["tach_stage2"], False, [None, 0]),
        (["kph 1", "kph 2"], False, [0, 1]),
        (["kph"], False, [0, None]),
        (["kph"], True, [None, 0]),
    ],
)
def test_a_recordings_tachometers_go_by_name_and_else_in_order(names, wired, rows):
    config = Config(**settings(rotors=[SECOND | {"tachometer": "5" if wired else None}]))
    assert (
        tachometer_rows(config, Stream(1, tuple(Channel(each, "V", "tachometer") for each in names))) == rows
    )


def test_the_fans_run_command_serves_a_rotor_that_has_none_but_its_speed_does_not():
    inputs = [{"name": "running"}, {"name": "speed_rpm"}, {"name": "running", "rotor": "Stage1"}]
    config = Config(**settings(process=inputs))
    plant = Plant(config, NAMES)
    for each, number in zip(config.process_inputs[:2], (0, 900), strict=True):
        plant.take(each.value(0, number))
    plant.advance(1)
    first, second = map(plant.values_of, config.rotor_names)
    assert (first.running, first.awaits_command, first.speed_rpm) == (None, True, 900)
    assert (second.running, second.awaits_command, second.speed_rpm) == (False, False, None)


def test_each_rotor_is_published_and_no_address_moves():
    fan = ContraFan(commands=True)
    fan.commands["stage2"] = 0
    fan.stages[1].set_speed(0)
    status = Status(0, frame=fan.run(5).reading)
    values = snapshot(status, tags_for(NAMES, (), fan.config.rotor_names)).values
    shown = [values[name][0] for name in ("state", "stage2_state", "stage2_rpm", "stage2_run_command")]
    assert (shown, status.standby) == (["steady", "stopped", 0, False], False)
    assert values["stage1_rpm"] == (pytest.approx(1480, abs=5), "good")
    before, now = ({each.name: each.address for each in points(one, NAMES)} for one in (Config(), fan.config))
    assert before.items() < now.items()
    assert (now["stage1_state"], now["stage2_rpm"], now["inputs/stage2/running"]) == (800, 818, 910)
    addresses = [each for each in now.values() if each is not None]
    assert len(set(addresses)) == len(addresses)


def test_a_replay_reads_each_rotors_speed_from_its_tachometer(tmp_path, fanwatch):
    fan, path = ContraFan(tachometers=True), tmp_path / "both.tdms"
    fan.stages[1].set_speed(300)
    with writing_tdms(path, fan.stream, datetime.now(UTC)) as writer:
        for _ in range(12):
            writer.write(fan.block())
    lines = fanwatch(
        "replay", path, "--config", write_rig(tmp_path, settings()), "--speed", "max", "--json"
    ).json
    (alarm,) = (each for each in lines if each["type"] == "alarm")
    assert (alarm["kind"], alarm["channel"]) == ("stopped", "stage2")
    assert "turns at 30" in alarm["evidence"] or "turns at 29" in alarm["evidence"]
    rotors = [each for each in lines if each["type"] == "frame"][-1]["rotors"]
    assert [each["state"] for each in rotors] == ["steady", "stopped"]


def test_a_rotor_is_balanced_by_its_own_tachometer_and_sensors():
    fan = ContraFan(tachometers=True)
    fan.stages[1].set_speed(1000)
    blocks = [fan.block() for _ in range(5)][1:]
    assert measure_run("run", blocks, fan.config).channels == ("A1", "B1")
    stream = Stream(fan.stream.rate_hz, fan.stream.channels[2:])
    second = [Block(stream, each.start, each.samples[2:]) for each in blocks]
    assert measure_run("run", second, fan.config, ["A2", "B2"]).rpm == pytest.approx(1000, rel=0.01)
    with pytest.raises(RecordingError, match="different rotors"):
        measure_run("run", blocks, fan.config, NAMES)
