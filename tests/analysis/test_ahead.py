"""A second process that reads ahead changes no result."""

import multiprocessing
from dataclasses import replace

import numpy as np
import pytest

from edge.acquire.windows import Windower
from edge.analysis import ahead
from edge.analysis.job import Job
from edge.analysis.snapshots import follow
from edge.config import Config
from edge.diagnose import physics
from edge.diagnose.inputs import Choices
from edge.diagnose.measure import Premeasured, measure
from edge.pipeline import WindowReading
from tests.machines import Machine

JOB = Job(Config(machine={"rpm": 1480, "bearing": "6205"}), Choices(None, 12_800, "g"))


@pytest.fixture
def snapshots(tmp_path, monkeypatch):
    """A defect begins in the fourth. The sixth is clipped, and the seventh cannot be read."""
    monkeypatch.setattr(ahead, "WHILE_STARTING", 1)
    paths = [tmp_path / f"2024-03-0{day}T06-00.npy" for day in range(1, 9)]
    for at, path in enumerate(paths):
        samples = Machine(seconds=1, seed=at).impacts(3.585, at >= 3).samples
        np.save(path, samples.clip(-0.1, 0.1) if at == 5 else samples)
    paths[6].write_bytes(b"\x93NUMPY")
    return paths


def test_the_results_are_the_same_and_sound_snapshots_are_measured_ahead(snapshots, monkeypatch):
    alone, measured_here = list(follow(snapshots, JOB)), []
    monkeypatch.setattr(physics, "measure", lambda frame: measured_here.append(frame) or measure(frame))
    assert list(follow(snapshots, JOB, second_core=True)) == alone
    assert alone[4].status == "fault" and alone[6].refused
    assert [round(frame.end_s / 86_400) for frame in measured_here] == [0, 5]


@pytest.mark.parametrize("loose", [False, True])
def test_windows_that_were_cut_ahead_read_the_same(tmp_path, monkeypatch, loose):
    samples = Machine(seconds=2).samples
    samples[12_000 : 16_000 * loose] = 0
    np.save(path := tmp_path / "snapshot.npy", samples)
    loaded = ahead._snapshot(path, JOB)
    loaded = replace(loaded, stream=replace(loaded.stream, origin_s=600.1))

    def windows(pipeline):
        events = [*(event for item in loaded.items() for event in pipeline.push(item)), *pipeline.finish()]
        return [(each.time_s, each.mvaape) for each in events if isinstance(each, WindowReading)]

    here, offered = (JOB.pipeline(loaded.stream, loaded.config, None) for _ in range(2))
    expected = windows(here)
    loaded.offer_to(offered)
    monkeypatch.delattr(Windower, "push")
    assert windows(offered) == expected
    assert len(expected) == 11 and any(value is None for _, value in expected) == loose


def test_no_file_is_lost_if_the_second_process_dies(snapshots):
    others, coming = set(multiprocessing.active_children()), ahead.read_ahead(snapshots, JOB)
    first = next(coming)
    (worker,) = set(multiprocessing.active_children()) - others
    worker.kill()
    worker.join()
    assert [first, *coming] == [None] * len(snapshots)


def test_a_measurement_of_other_samples_is_not_used():
    frame = Machine(seconds=1).frame()
    ready = Premeasured(frame.stream, measure(frame))
    assert ready.fits(replace(frame, end_s=9)) and not ready.fits(Machine(seconds=1, seed=1).frame())
