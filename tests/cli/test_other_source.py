"""`run`, `check` and `record` work with a source that is not NI's, and has only what `LiveSource` asks."""

import pytest

from edge.acquire.live import CheckResult
from edge.formats import open_recording
from edge.records import Block
from hwsim.fan import CHANNEL_NAMES, SimulatedFan
from testbed.rig import rig, write_rig


class Logger:
    live = True
    channel_names = CHANNEL_NAMES

    def __init__(self, config):
        self._fan = SimulatedFan(3)
        self.stream, self.properties = self._fan.stream, {"source": "a logger"}

    def read(self, stop):
        for start in range(0, 64_000, 6400):
            yield Block(self.stream, start, self._fan.read(6400))

    def check(self, delivered):
        yield CheckResult("logger", "ok" if delivered else "failed", "a logger")


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr("edge.cli.live.choose_source", Logger)
    return write_rig(tmp_path, rig())


def test_run_analyses_it(fanwatch, config):
    assert "frame" in {line["type"] for line in fanwatch("run", "--config", config, "--json").json}


def test_check_shows_its_own_lines_and_its_sensors(fanwatch, config):
    verdicts = {row["check"]: row["verdict"] for row in fanwatch("check", "--config", config, "--json").json}
    assert verdicts["logger"] == verdicts["sensor DE"] == "ok" and "driver" not in verdicts


def test_record_says_where_the_samples_came_from(fanwatch, config, tmp_path):
    assert fanwatch("record", tmp_path / "a.tdms", "--config", config, "--seconds", 1).code == 0
    assert open_recording(tmp_path / "a.tdms").properties["source"] == "a logger"
