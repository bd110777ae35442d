"""The unmodified nidaqmx package against the stand-in."""

import itertools
from contextlib import closing
from dataclasses import replace
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from nidaqmx.errors import DaqError

from edge.acquire.daq import DaqSource
from edge.acquire.daq_task import open_task
from edge.acquire.source import BLOCK_S
from edge.acquire.windows import cut_windows
from edge.daemon.reader import item_time_s
from edge.records import Block, Channel, Outage, Stream
from hwsim.feeds import Feed
from testbed.rig import quick_standin, rig, source_for


@pytest.fixture
def device():
    with quick_standin() as standin:
        yield standin


def reading(source):
    return closing(source.read(Event()))


def blocks(items, count):
    return list(itertools.islice((item for item in items if isinstance(item, Block)), count))


def until_block(items):
    return list(itertools.takewhile(lambda item: isinstance(item, Outage), itertools.islice(items, 30)))


def tone(hz, rate_hz=12_800):
    chunks = (
        np.sin(2 * np.pi * hz * (n + np.arange(1000)) / rate_hz)[None] for n in itertools.count(0, 1000)
    )
    return Feed(Stream(rate_hz, (Channel("tone", "g"),)), chunks)


def frequency_hz(x, rate_hz):
    rising = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    crossings = rising - x[rising] / (x[rising + 1] - x[rising])
    return rate_hz / np.polyfit(np.arange(len(crossings)), crossings, 1)[0]


@pytest.mark.parametrize("hz", [159.155, 1234.5, 4321.0])
def test_a_tone_keeps_its_frequency_and_level_as_sampled_and_in_the_models_windows(hz):
    with quick_standin(tone(hz), sensitivity_mv_g=97.3) as device:
        settings = rig(device.port, ["a"], {"sensitivity_mv_g": 97.3}, {"rate_hz": 12_000})
        with reading(source_for(settings)) as items:
            got = blocks(items, 20)

    assert got[0].stream.rate_hz == 12_800
    sampled = np.hstack([block.samples[0] for block in got])
    window = list(cut_windows(got, [0]))[5].samples[0]
    for signal, rate_hz in ((sampled, 12_800), (window, 12_000)):
        assert frequency_hz(signal, rate_hz) == pytest.approx(hz, rel=1e-4)
        assert signal.std() == pytest.approx(0.5**0.5, rel=0.01)


def test_a_wrong_sensitivity_gives_a_wrong_level_as_on_hardware():
    with (
        quick_standin(tone(100), sensitivity_mv_g=500) as device,
        reading(source_for(rig(device.port))) as items,
    ):
        assert next(items).samples.max() == pytest.approx(5, rel=0.01)


def test_the_rate_is_the_one_that_the_driver_reports(device):
    plan = source_for(rig(device.port)).plan
    with reading(DaqSource(replace(plan, stream=replace(plan.stream, rate_hz=15_000)))) as items:
        assert next(items).stream.rate_hz == 51_200 / 3


def test_every_setting_reaches_the_driver_and_the_task_is_closed(device):
    settings = rig(device.port, ["a"], {"range_g": 20}, {"tachometer": "cDAQ1Mod1/ai3"})
    with reading(source_for(settings)) as items:
        first, second = blocks(items, 2)
        (task,) = device.chassis.tasks.values()

    sensor, tachometer = task.inputs
    assert (sensor.volts_per_unit, sensor.limit, sensor.excitation_ma, sensor.ac) == (0.1, 20, 2, True)
    assert (tachometer.excitation_ma, tachometer.ac) == (0, False)
    assert first.stream.channels == (Channel("a", "g", full_scale=20), Channel("tach", "V", "tachometer"))
    assert first.samples[1].max() == pytest.approx(5, abs=0.01)
    assert second.follows(first) and not np.shares_memory(first.samples, second.samples)
    assert not device.chassis.tasks


def test_settling_is_discarded_and_reported_twice_a_second():
    with (
        quick_standin(settle_s=4) as device,
        reading(source_for(rig(device.port, daq={"settle_s": 5}))) as items,
    ):
        waiting = until_block(items)
        assert abs(next(items).samples.mean()) < 0.01
    assert len(waiting) == 10 and all(outage.expected for outage in waiting)


def test_a_block_too_large_for_one_read_comes_whole():
    with quick_standin(tone(1000, 51_200)) as device:
        settings = rig(device.port, [f"c{n}" for n in range(32)], daq={"rate_hz": 51_200})
        with reading(source_for(settings)) as items:
            samples = blocks(items, 2)[1].samples
    assert samples.shape == (32, 25_600) and frequency_hz(samples[31], 51_200) == pytest.approx(
        1000, rel=1e-6
    )


def test_32_channels_come_in_their_order(device):
    device.break_sensor(30, "flat")
    with reading(source_for(rig(device.port, [f"c{n}" for n in range(32)]))) as items:
        assert np.flatnonzero(next(items).samples.std(axis=1) == 0).tolist() == [30]


@pytest.mark.parametrize(
    ("module", "mishap", "flag"),
    [
        ("9232", "open", "open"),
        ("9230", "short", "short"),
        ("4431", "clipped", "overload"),
        ("9234", "open", None),
    ],
)
def test_flags_come_from_the_modules_that_have_them(module, mishap, flag):
    with (
        quick_standin(module=module) as device,
        reading(source_for(rig(device.port, daq={"module": module}))) as items,
    ):
        assert next(items).flags == {}
        device.break_sensor(1, mishap)
        assert next(items).flags == ({"NDE": flag} if flag else {})
        device.break_sensor(1, None)
        assert next(items).flags == {}


@pytest.mark.parametrize("current_loop", [True, False])
def test_an_open_input_is_reported_by_either_property_and_stays_flagged_while_it_settles(current_loop):
    with quick_standin(module="9232") as device:
        device.chassis.current_loop = current_loop
        device.break_sensor(0, "open")
        with reading(source_for(rig(device.port, daq={"module": "9232", "settle_s": 1}))) as items:
            assert blocks(items, 1)[0].flags == {"DE": "open"}
            device.break_sensor(0, None)
            assert [block.flags for block in blocks(items, 3)] == [{"DE": "open"}] * 2 + [{}]


def test_a_shorted_input_gets_its_current_back_by_restarts_too_rare_to_raise_daq():
    with (
        quick_standin(tone(100), module="9230") as device,
        reading(source_for(rig(device.port, daq={"module": "9230", "rate_hz": 5120}))) as items,
    ):
        device.break_sensor(1, "short")
        shorted = blocks(items, 125)
        device.break_sensor(1, None)
        repaired = blocks(items, 40)

    assert all(block.flags == {"NDE": "short"} for block in shorted)
    assert [n for n, block in enumerate(shorted + repaired) if block.start == 0] == [0, 120, 140]
    assert repaired[0].samples[1].std() < 0.01 < repaired[-1].samples[1].std()


def test_a_daq_that_is_lost_as_its_flags_are_first_read_is_not_taken_for_one_without_flags():
    with quick_standin(module="9232") as device:
        device.fail(-200045, times=1, calls={"GetReadAttributeBool"})
        device.break_sensor(0, "open")
        with reading(source_for(rig(device.port, daq={"module": "9232"}))) as items:
            assert "removed" in next(items).reason
            assert blocks(items, 1)[0].flags == {"DE": "open"}


@pytest.mark.parametrize(
    "call", ["StopTask", "CreateAIAccelChan", "CfgSampClkTiming", "TaskControl", "StartTask"]
)
def test_a_failure_during_recovery_is_recovered_from_and_time_never_runs_backwards(device, call):
    with reading(source_for(rig(device.port))) as items:
        seen = blocks(items, 3)
        device.fail(-200279 if call == "StopTask" else -200045, times=1)
        seen.append(next(items))
        device.fail(-88708, times=1, calls={call})
        seen += [*until_block(items), next(items)]
        assert len(device.chassis.tasks) == 1

    assert "-88708" in seen[-2].reason and isinstance(seen[-1], Block)
    times_s = [item_time_s(item) for item in seen]
    assert times_s == sorted(times_s) and seen[-1].stream.origin_s >= seen[2].end_s


@pytest.mark.parametrize("code", [-200279, -200361, -200284])
def test_one_overrun_or_timeout_restarts_the_same_task_without_settling_again(device, code):
    with reading(source_for(rig(device.port, daq={"settle_s": 1}))) as items:
        (before,), tasks = blocks(items, 1), set(device.chassis.tasks)
        device.fail(code, times=1)
        pause, after = next(items), next(items)
        assert set(device.chassis.tasks) == tasks
    assert pause.expected and not after.follows(before) and after.stream.origin_s >= before.end_s


def test_a_reader_that_falls_a_buffer_behind_overruns():
    with quick_standin(speed=1) as device, open_task(source_for(rig(device.port)).plan) as task:
        task.start()
        next(iter(device.chassis.tasks.values())).started_at_s -= 9
        with pytest.raises(DaqError, match="-200279"):
            task.read()


def test_a_block_that_comes_late_does_not_hide_the_time_that_was_lost(device, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("edge.acquire.clock.time", clock)
    with reading(source_for(rig(device.port))) as items:
        next(items)
        clock.monotonic = lambda: 60
        late = next(items)
        device.fail(-200279, times=1)
        (after,) = blocks(items, 1)
    assert after.stream.origin_s - late.end_s == pytest.approx(60 - BLOCK_S, abs=0.01)


def test_a_driver_that_repeats_its_buffer_is_an_outage_but_flat_inputs_are_not(device, monkeypatch):
    with reading(source_for(rig(device.port, ["a"]))) as items:
        stale = next(items).samples
        with monkeypatch.context() as patch:
            patch.setattr(device.chassis, "read", lambda *_: stale)
            assert "repeats old samples" in next(items).reason
        device.break_sensor(0, "flat")
        assert [type(next(items)) for _ in range(3)] == [Block] * 3


def test_a_server_that_dies_is_found_again():
    with quick_standin() as device:
        items = source_for(rig(device.port)).read(Event())
        next(items)
    assert "stand-in does not answer" in next(items).reason
    with quick_standin(port=device.port), closing(items):
        until_block(items)
        assert isinstance(next(items), Block)


def test_an_unlisted_error_is_retried_and_told_in_the_drivers_words(device):
    device.fail(-209999, times=1)
    with reading(source_for(rig(device.port))) as items:
        assert "refuses CreateAIAccelChan (NI error -209999)" in next(items).reason
        assert isinstance(next(items), Block)


def test_a_module_other_than_the_configured_one_is_a_configuration_error():
    with quick_standin(module="9232") as device, reading(source_for(rig(device.port))) as items:
        assert "configuration error" in next(items).reason
