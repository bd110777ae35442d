"""Captures of a chosen length, and their copies in other formats."""

from contextlib import closing

import numpy as np
import pytest
import soundfile

from edge.config import Config
from edge.formats import open_recording
from edge.records import Block, Channel, ProcessValue, Stream
from edge.status import Health, Status
from edge.store import captures, history
from edge.store.capture_request import CaptureOptions
from edge.tags import Update, blank, tags_for
from hwsim.fan import SETTINGS, SimulatedFan
from testbed.rig import ScriptedDaemon, endless

RATE_HZ, START_S = 1000, 2e9
STREAM = Stream(
    RATE_HZ, (Channel("DE", "g"), Channel("Non-drive end", "m/s2"), Channel("tach", "V", "tachometer"))
)
TAGS = tags_for(["DE"])


def record(folder, seconds, arriving):
    """Asks after second 0. Each sample's value is its own time."""
    with closing(history.History(folder, Config(), TAGS)) as kept:
        for second in range(40):
            kept.add_value(ProcessValue(second, "speed_rpm", 1000 + second))
            if second in arriving:
                samples = np.tile(second + np.arange(RATE_HZ) / RATE_HZ, (3, 1))
                kept.add_block(Block(STREAM, second * RATE_HZ, samples), START_S + second + 1)
            now_s = START_S + second + 1
            if second < 2:
                kept.capture_now(now_s, Status(now_s), CaptureOptions(seconds, {"label": "normal"}))
            kept.publish(Update(Status(now_s), blank(TAGS, now_s, "bad"), Health("watching"), ()))
    return [open_recording(each.path) for each in captures.listed(folder)], kept.problem


@pytest.mark.parametrize(
    ("seconds", "arriving", "held_s"),
    [(20.5, range(40), 20.5), (600, range(40), 40), (30, [0, 1, 4, 5], 6), (30, [0, 1, 20, 21], 2)],
)
def test_a_long_capture_has_its_length_its_gaps_and_its_process_values(tmp_path, seconds, arriving, held_s):
    (recording,), problem = record(tmp_path, seconds, arriving)
    times_s = np.arange(held_s * RATE_HZ) / RATE_HZ
    expected = np.where(np.isin(times_s // 1, arriving), times_s, np.nan)
    np.testing.assert_allclose(recording.read()[0], expected, atol=1e-5)
    speeds = [item.value for item in recording.items() if isinstance(item, ProcessValue)]
    assert speeds == list(1000 + np.arange(held_s)) and recording.properties["label"] == "normal"
    assert problem is None and captures.read(recording.path).start_utc_s == START_S


def test_a_long_capture_keeps_to_its_share_of_the_quota(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "LONG_CAPTURE_SHARE", 5 * 3 * 4 * RATE_HZ / 2000e6)
    (recording,), _ = record(tmp_path, 30, range(40))
    assert recording.read().shape == (3, 5 * RATE_HZ)


def test_a_long_capture_that_cannot_be_written_is_a_problem(tmp_path):
    (tmp_path / "captures").touch()
    recordings, problem = record(tmp_path, 30, range(40))
    assert not recordings and "was not stored" in problem


def test_the_command_records_while_the_daemon_watches(tmp_path, fanwatch):
    run, folder, copy = ScriptedDaemon(SETTINGS), tmp_path / "state", tmp_path / "copy.uff"

    def script():
        yield run.after(3)
        assert "1 to 600" in fanwatch("capture", "--seconds", 601, "--state", folder).err
        words = "capture", "--seconds", 2, "--out", copy, "--state", folder, "--json"
        (saved,) = (yield from run.meanwhile(fanwatch, *words)).json
        samples = open_recording(saved["file"]).read()
        assert samples.shape == (2, 2 * 12_800) and np.array_equal(open_recording(copy).read(), samples)

    run.play(folder, script(), source=endless(SimulatedFan()))
    assert copy.exists() and not list(folder.rglob("*.partial"))


@pytest.fixture
def broken(tmp_path):
    """A capture of one second, a gap, and three seconds; and the samples of those three."""
    samples = np.random.default_rng(0).normal(5, 1, (3, 3 * RATE_HZ))
    blocks = [Block(STREAM, 0, samples[:, :RATE_HZ]), Block(STREAM, 2 * RATE_HZ, samples)]
    captures.write(tmp_path / "in.tdms", blocks, START_S, captures.Notes(START_S, 4))
    return tmp_path / "in.tdms", samples


def test_a_uff_copy_keeps_names_units_and_samples(broken, tmp_path, fanwatch):
    assert "from 2.0 to 5.0 s" in fanwatch("convert", broken[0], tmp_path / "out.uff").out
    copy = open_recording(tmp_path / "out.uff")
    assert copy.stream == STREAM and np.array_equal(copy.read(), broken[1])


def test_a_wav_copy_is_loud_and_states_its_scale(broken, tmp_path, fanwatch):
    fanwatch("convert", broken[0], tmp_path / "out.wav")
    with soundfile.SoundFile(tmp_path / "out.wav") as file:
        sound, full_scale_g = file.read().T, float(file.comment.split()[-2])
    in_g = broken[1][:2] / [[1], [9.80665]]
    assert 0.85 < abs(sound).max() < 1
    np.testing.assert_allclose(sound * full_scale_g, in_g - in_g.mean(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.mp3", ".uff or"), ("no/a.wav", "folder"), ("my.wav", "kept")]
)
def test_a_wrong_name_for_a_copy_is_refused(broken, tmp_path, fanwatch, name, cause):
    (tmp_path / "my.wav").write_text("mine")
    result = fanwatch("convert", broken[0], tmp_path / name)
    assert result.code == 2 and cause in result.err and (tmp_path / "my.wav").read_text() == "mine"
