"""Raw samples from real commands, and from stdin."""

import os
import random
import sys
from contextlib import closing
from itertools import islice
from threading import Event

import numpy as np
import psutil
import pytest

from edge.acquire import command
from edge.acquire.command import RateCheck
from edge.acquire.stream import StreamSource, stream_layout
from edge.config import Config
from edge.config.daq import Daq, SampleFormat
from edge.errors import ConfigError
from edge.formats import open_recording
from edge.records import Block, Outage, Stream
from hwsim.fan import SimulatedFan
from testbed.mosquitto import wait_for
from testbed.rig import ScriptedDaemon, rig, write_rig
from tests.acquire.outages import blocks, failure

RATE_HZ = 12_800
SECOND = ["head", "-c", str(8 * RATE_HZ), "fan.raw"]


@pytest.fixture
def fan(tmp_path):
    """Five seconds of the simulated fan, which are also in fan.raw."""
    samples = SimulatedFan(1).read(5 * RATE_HZ)[:2].astype("<f4")
    (tmp_path / "fan.raw").write_bytes(samples.T.tobytes())
    return samples


def settings(wiring=None, **daq):
    usual = {"source": "stream", "format": "f32le", "unit": "g", "rate_hz": RATE_HZ}
    daq = {key: value for key, value in (usual | daq).items() if value is not None}
    return rig(daq=daq) | {"channels": [{"name": name} | (wiring or {}) for name in ("DE", "NDE")]}


def items(folder, words, **daq):
    return closing(StreamSource(Config(**settings(command=words, folder=folder, **daq))).read(Event()))


@pytest.mark.parametrize("name", [name for name in SampleFormat.__args__ if name[0] != "f"])
def test_whole_numbers_of_every_format_reach_their_full_scale(name):
    bits, chance = int(name[1:3]), random.Random(name)
    top = 2 ** (bits - 1)
    numbers = [-top, top - 1, *(chance.randrange(-top, top) for _ in range(98))]
    order, signed = "little" if name.endswith("le") else "big", name[0] == "s"
    data = b"".join((n if signed else n + top).to_bytes(bits // 8, order, signed=signed) for n in numbers)
    layout = stream_layout(Config(**settings(format=name, unit="50 g/FS")))
    assert layout.decode(data + b"\0").T.ravel().tolist() == [50 * number / top for number in numbers]
    assert layout.stream.channels[0].full_scale == 50


@pytest.mark.parametrize(
    ("daq", "wiring", "dtype", "g", "range_g"),
    [
        ({"unit": "m/s2", "format": "f64be"}, {}, ">f8", 2 / 9.80665, None),
        ({"unit": "100 mV/g"}, {"range_g": 50}, "<f4", 20, 50),
        ({"unit": "100 mV/g"}, {"sensitivity_mv_g": 500}, "<f4", 4, None),
        ({"unit": None, "range_v": 5}, {"sensitivity_mv_g": 100}, "<f4", 20, None),
        ({"unit": "V", "range_v": 5, "format": "s16le"}, {"sensitivity_mv_g": 100}, "<i2", 100 / 2**15, 50),
        ({"unit": "2048 counts/g", "format": "s16le"}, {}, "<i2", 1 / 1024, 16),
    ],
)
def test_each_way_to_state_the_scale(daq, wiring, dtype, g, range_g):
    layout = stream_layout(Config(**settings(wiring, **daq)))
    assert layout.decode(np.full(2, 2, dtype).tobytes())[:, 0] == pytest.approx([g, g])
    assert layout.stream.channels[0].full_scale == pytest.approx(range_g)


def test_a_tachometer_is_taken_from_its_place_among_the_channels():
    layout = stream_layout(Config(**settings(tachometer="2")))
    assert layout.decode(np.arange(3, dtype="<f4").tobytes())[:, 0].tolist() == [0, 2, 1]
    assert layout.stream.rows("tachometer") == [2]


@pytest.mark.parametrize(
    ("daq", "cause"),
    [
        ({"command": None}, "daq.command: is required"),
        ({"command": "cat fan.raw | head"}, "no shell reads it"),
        ({"format": None}, "daq.format: is required"),
        ({"rate_hz": None}, "daq.rate_hz: is required"),
        ({"unit": None}, "channels[1]: its scale is unknown"),
        ({"unit": "mm/s"}, "daq.unit mm/s: not a unit of acceleration"),
        ({"format": "s16le"}, "g does not scale these samples"),
        ({"format": "s16le", "unit": "100 mV/g"}, "daq.range_v: is required"),
        ({"tachometer": "4"}, "from 1 to 3"),
        ({"source": None}, 'command needs source = "stream"'),
    ],
)
def test_a_stream_that_is_not_fully_described_is_refused(fanwatch, tmp_path, daq, cause):
    result = fanwatch("run", "--config", write_rig(tmp_path, settings(**{"command": ["cat"]} | daq)))
    assert result.code == 2 and cause in result.err


def test_record_and_check_read_a_command_in_the_configurations_folder(fanwatch, fan, tmp_path):
    config = write_rig(tmp_path, settings(command=["cat", "fan.raw"], settle_s=0.5))
    result = fanwatch("record", tmp_path / "a.tdms", "--config", config, "--seconds", 2)
    assert result.code == 0 and "times as fast; check daq.rate_hz" in result.out
    recorded = np.hstack([block.samples for block in open_recording(tmp_path / "a.tdms").blocks()])
    assert np.array_equal(recorded, fan[:, RATE_HZ // 2 :][:, : 2 * RATE_HZ])
    rows = {row["check"]: row for row in fanwatch("check", "--config", config, "--json").json}
    assert rows["sensor DE"]["verdict"] == rows["speed"]["verdict"] == "ok"
    assert rows["daq"]["verdict"] == "warning" and "times as fast" in rows["daq"]["detail"]
    assert "passes 2 Hz" in rows["lowest_hz"]["detail"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["no-such-program"], "cannot be started: no-such-program: No such file"),
        (["cat", "$(touch made); secret"], "the command cat ended with exit status 1: cat: "),
        (["sh", "-c", "seq 99999 >&2; kill -9 $$"], "was ended by signal 9: 99999;"),
    ],
)
def test_a_command_that_fails_is_named_with_its_last_words(tmp_path, words, cause):
    with items(tmp_path, words) as source:
        assert cause in failure(source)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("before", "dtype", "cause"),
    [
        (b"starting up\n", "<f4", "begin with text or a header"),
        (b"RIFF\x24\x00\x00\x80WAVE" + bytes(32), "<f4", "begin with text or a header"),
        (b"ok\n", "<f4", "the samples are not f32le"),
        (b"", ">f4", "the samples are not f32le"),
        (b"", "<f8", "the samples are not f32le"),
    ],
)
def test_bytes_that_are_not_the_stated_samples_are_never_analysed(replay, tmp_path, before, dtype, cause):
    samples = np.random.default_rng(0).normal(0, 0.05, 2 * RATE_HZ)
    (tmp_path / "fan.raw").write_bytes(before + samples.astype(dtype).tobytes())
    with items(tmp_path, ["cat", "fan.raw"]) as source:
        first = next(item for item in source if not getattr(item, "expected", False))
    assert isinstance(first, Outage) and cause in first.reason
    result = replay("fan.raw", "--config", write_rig(tmp_path, settings()))
    assert result.code == 2 and cause in result.err


@pytest.mark.parametrize("mark", [9.9e37, np.inf, np.nan])
def test_a_drivers_mark_on_one_channel_is_left_to_the_sensor_check(fan, tmp_path, mark):
    fan[0] = mark
    (tmp_path / "fan.raw").write_bytes(fan.T.tobytes())
    with items(tmp_path, ["cat", "fan.raw"]) as source:
        np.testing.assert_array_equal(next(blocks(source)).samples, fan[:, : RATE_HZ // 2])


def test_inputs_that_contradict_the_order_of_the_channels_are_refused():
    channels = [{"name": "DE", "input": "2"}, {"name": "NDE", "input": "1"}]
    with pytest.raises(ConfigError, match="list the channels in the stream's order"):
        stream_layout(Config(**settings() | {"channels": channels}))


def test_a_stalled_command_is_ended_with_its_children_and_a_new_one_follows_a_gap(fan, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "STALL_S", 0.5)
    script = f"trap '' TERM; sleep 60 & echo $! > pid; {' '.join(SECOND)}; printf odd; wait"
    with items(tmp_path, ["sh", "-c", script]) as source:
        first, second = islice(blocks(source), 2)
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        assert "sent no samples for 0.5 s" in failure(source)
        wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
        again = next(blocks(source))
    assert second.follows(first) and again.stream.time_s(again.start) > second.end_s
    assert np.array_equal(again.samples, first.samples)


def test_a_command_that_dies_raises_daq_until_it_works_again(fan, tmp_path):
    (tmp_path / "fan.raw").rename(tmp_path / "away")
    run = ScriptedDaemon(settings(command=["cat", "fan.raw", "fan.raw", "fan.raw"], folder=tmp_path))

    def script():
        yield lambda: "daq" in run.active()
        (tmp_path / "away").rename(tmp_path / "fan.raw")
        yield lambda: "daq" not in run.active()

    run.play(tmp_path / "state", script(), source=StreamSource(Config(**run.settings)))
    assert "ended with exit status 1" in run.alarms[0]["evidence"]


@pytest.mark.parametrize(
    ("arrival_s", "is_wrong"),
    [
        (lambda time_s: time_s * 1.001, False),
        (lambda time_s: 32.9 if 30 < time_s < 33 else time_s, False),
        (lambda time_s: 2.5 * np.ceil(time_s / 2.5), False),
        (lambda time_s: time_s * 12_800 / 12_000, True),
        (lambda time_s: time_s / 2, True),
    ],
)
def test_a_wrong_rate_is_found_but_a_drifting_clock_and_bursts_are_not(arrival_s, is_wrong):
    check, stream, problems = RateCheck(), Stream(2, ()), []
    for start in range(400):
        block = Block(stream, start, np.empty((0, 1)))
        check.note(block, arrival_s(block.end_s))
        problems.append(check.problem)
    assert any(problems) == bool(problems[-1]) == is_wrong


def test_samples_at_a_wrong_rate_are_withheld(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "RATE_WINDOW_S", 0.05)
    with items(tmp_path, ["cat", "/dev/zero"]) as source:
        assert "samples a second arrive, not 12,800" in failure(source)
        assert isinstance(next(source), Outage)


def test_the_lowest_frequency_follows_the_kind_of_input():
    tables = (
        {},
        {"source": "audio"},
        {"source": "audio", "unit": "5 g/FS"},
        {"source": "audio", "lowest_hz": 5},
    )
    assert [Daq(**table).lowest_hz for table in tables] == [0.5, 2, 20, 5]


@pytest.fixture
def replay(fanwatch, tmp_path, monkeypatch):
    def run(file, *words):
        with (tmp_path / file).open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            return fanwatch("replay", "-", "--speed", "max", "--json", *words)

    return run


def test_replay_reads_stdin_as_the_configuration_or_the_options_say(replay, fan, tmp_path):
    def levels(result):
        frame = next(line for line in result.json if line["type"] == "frame")
        return {channel["name"]: channel["velocity_rms_mm_s"] for channel in frame["channels"]}

    configured = levels(replay("fan.raw", "--config", write_rig(tmp_path, settings())))
    words = "--rate", RATE_HZ, "--format", "f32le", "--unit", "500 mV/g", "--channels", "A,B", "--rpm", 1480
    assert 1 < configured["DE"] < 3
    assert levels(replay("fan.raw", *words)) == pytest.approx(
        {"A": 2 * configured["DE"], "B": 2 * configured["NDE"]}
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--rate", 8000], "give --format, --unit"),
        (["--loop"], "stdin is read once"),
        (["--rate", 8000, "--format", "f32le", "--unit", "g"], "ended before the first sample"),
    ],
)
def test_replay_refuses_stdin_that_is_empty_or_not_described(replay, words, cause):
    result = replay(os.devnull, *words)
    assert result.code == 2 and cause in result.err
