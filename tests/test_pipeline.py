import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.classifier import load_model
from edge.diagnose.frames import FrameReading
from edge.pipeline import Pipeline, WindowReading
from edge.records import AlarmChange, Block, Outage
from hwsim.fan import CHANNEL_NAMES, SETTINGS, SimulatedFan

RATE_HZ = 12_800


def signal(seconds, fault=None, seed=1234):
    fan = SimulatedFan(seed)
    if fault:
        fan.set_fault(fault)
    return fan.read(seconds * RATE_HZ)


def blocks(samples, edges=(), start=0):
    stream, pieces = SimulatedFan().stream, np.split(samples, edges, axis=1)
    return [Block(stream, start + at, piece) for at, piece in zip([0, *edges], pieces, strict=True)]


def run(items, kind=object, **settings):
    pipeline = Pipeline(Config(**SETTINGS, **settings), CHANNEL_NAMES, load_model("sim-fan"))
    events = [event for item in items for event in pipeline.push(item)] + list(pipeline.finish())
    return [event for event in events if isinstance(event, kind)]


def plain(event):
    match event:
        case WindowReading():
            return event.time_s, event.mvaape, event.fault, event.confidence
        case FrameReading():
            return event.time_s, event.rpm, event.levels, event.assessments
    return event


@pytest.mark.parametrize("seed", range(3))
def test_results_do_not_depend_on_block_size(seed):
    samples = signal(9, "outer_race") + 0.9
    random = np.random.default_rng(seed)
    edges = np.unique(random.integers(1, samples.shape[1], size=10**seed * 9)).tolist()

    whole = run(blocks(samples))

    assert any(isinstance(event, AlarmChange) for event in whole)
    assert list(map(plain, run(blocks(samples, edges)))) == list(map(plain, whole))


def test_a_fault_raises_its_alarm_and_a_repair_clears_it():
    samples = np.hstack([signal(6), signal(12, "inner_race"), signal(24)])
    changes = [change for change in run(blocks(samples), AlarmChange) if change.change != "updated"]
    assert [(change.kind, change.active) for change in changes] == [
        ("inner_race", True),
        ("inner_race", False),
    ]
    assert changes[0].time_s == pytest.approx(9, abs=0.5)


def test_no_window_or_frame_spans_a_gap():
    events = run(blocks(signal(5)) + blocks(signal(5), start=7 * RATE_HZ))
    spans = [(e.time_s - 2048 / 12_000, e.time_s) for e in events if isinstance(e, WindowReading)]
    assert len(spans) == 2 * 29
    spans += [
        (e.time_s - e.frame.samples.shape[1] / RATE_HZ, e.time_s)
        for e in events
        if isinstance(e, FrameReading)
    ]
    assert len(spans) > 2 * 29
    assert all(end <= 5 or start >= 7 - 1e-9 for start, end in spans)


def test_an_outage_brings_out_what_was_waiting():
    assert len(run([*blocks(signal(1)), Outage(2, "unplugged")], WindowReading)) == 5


@pytest.mark.parametrize(("expected", "alarms"), [(True, 1), (False, 0)])
def test_a_fault_must_persist_afresh_after_an_outage_but_not_after_a_pause(expected, alarms):
    before, after = (blocks(signal(2, "outer_race"), start=at * RATE_HZ) for at in (0, 3))
    changes = run([*before, Outage(2.5, "away", expected), *after], AlarmChange)
    assert sum(change.change == "raised" for change in changes) == alarms


@pytest.mark.parametrize("broken", [0.0, np.nan, np.inf])
def test_a_broken_sensor_gives_no_verdict_and_clears_no_alarm(broken):
    samples = np.hstack([signal(5, "inner_race"), signal(20)])
    samples[0, 5 * RATE_HZ :] = broken

    events = run(blocks(samples))

    late = [event for event in events if isinstance(event, WindowReading) and event.time_s > 5.2]
    assert late and all(window.fault is None and window.mvaape is None for window in late)
    changes = [event for event in events if isinstance(event, AlarmChange)]
    assert {(change.kind, change.active) for change in changes} == {("inner_race", True), ("sensor", True)}


def test_windows_are_believed_again_after_one_bad_sample():
    samples = signal(12)
    samples[1, RATE_HZ] = np.nan
    assert {window.fault for window in run(blocks(samples), WindowReading) if window.time_s > 8} == {"normal"}


def test_a_smaller_hop_gives_more_windows_but_the_same_delay():
    events = run(blocks(signal(5, "outer_race")), analysis={"hop": 512})
    assert sum(isinstance(event, WindowReading) for event in events) == 114
    assert next(e.time_s for e in events if isinstance(e, AlarmChange)) == pytest.approx(3.2, abs=0.2)
