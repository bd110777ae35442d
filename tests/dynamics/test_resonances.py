"""Resonances from starts and stops: in arrays, in recordings, and in the daemon."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from edge.config import Config
from edge.config.machine import Machine
from edge.dynamics.balancing import correct
from edge.dynamics.lowband import LowBandRecorder
from edge.dynamics.resonances import known_resonances, skip_advice, skip_bands
from edge.dynamics.sweeps import Resonance, Sweep, find_sweeps
from edge.dynamics.watch import SweepWatch
from edge.formats.tdms_writer import writing_tdms
from edge.records import Block, Stream
from edge.store.balancing import read_balancing
from edge.store.maintenance import read_log
from edge.store.sweeps import LATEST_KEPT, add_sweep, read_sweeps
from hwsim.rotor import CHANNELS, RATE_HZ, SimulatedRotor, SupportMode
from testbed.rig import write_rig

ROTOR = SimulatedRotor([SupportMode(1000, 12)])
STIFF = SimulatedRotor([SupportMode(3000, 10)], (1500, 0))


def without_tachometer(block):
    return Block(replace(block.stream, channels=block.stream.channels[:2]), 0, block.samples[:2])


def sweeps_in(block, rpm=1480):
    recorder = LowBandRecorder(block, Machine(rpm=rpm))
    recorder.push(block)
    recorder.finish()
    sweeps = find_sweeps(recorder.kept())
    assert sweeps
    return sweeps


def found(block):
    return [(each.rpm, each.amplification) for each in known_resonances(sweeps_in(block))]


def saved(path, block, day=0):
    with writing_tdms(path, block.stream, datetime(2025, 3, 1, tzinfo=UTC) + timedelta(day)) as writer:
        writer.write(block)
    return path


@pytest.mark.parametrize("change", [np.asarray, without_tachometer], ids=["tachometer", "none"])
@pytest.mark.parametrize("sweep", [SimulatedRotor.coast_down, SimulatedRotor.run_up])
def test_two_resonances_are_found_with_their_amplifications(sweep, change):
    block = sweep(SimulatedRotor([SupportMode(750, 9), SupportMode(1100, 20, sensors=(0.6, -1))]), 50)
    speeds, amplifications = zip(*found(block if change is np.asarray else change(block)), strict=True)
    assert speeds == pytest.approx((750, 1100), rel=0.02) and amplifications == pytest.approx(
        (9, 20), rel=0.2
    )


def test_a_fast_start_does_not_shift_the_resonance_and_its_ringing_is_not_another():
    ((rpm, amplification),) = found(SimulatedRotor([SupportMode(1000, 25)]).run_up(10))
    assert rpm == pytest.approx(1000, rel=0.01) and amplification == pytest.approx(25, rel=0.25)


@pytest.mark.parametrize("volts", [-30, 30])
def test_a_spike_on_the_tachometers_cable_hides_no_resonance(volts):
    block = ROTOR.coast_down(40)
    block.samples[2, round(15.3 * RATE_HZ)] = volts
    ((rpm, _),) = found(block)
    assert rpm == pytest.approx(1000, rel=0.01)


@pytest.mark.parametrize("tachometer", [True, False])
@pytest.mark.parametrize("disturbance", ["none", "neighbour", "blast"])
def test_a_neighbour_or_a_blast_is_no_resonance(disturbance, tachometer):
    block = STIFF.coast_down(60)
    times_s = np.arange(block.end) / RATE_HZ
    blast = np.exp(-3 * abs(times_s - 20)) * np.random.default_rng(0).normal(0, 2, block.end)
    block.samples[:2] += {"none": 0, "neighbour": 0.03 * np.sin(2 * np.pi * 16.5 * times_s), "blast": blast}[
        disturbance
    ]
    assert found(block if tachometer else without_tachometer(block)) == []


@pytest.mark.parametrize("tachometer", [True, False])
@pytest.mark.parametrize(("natural_rpm", "suspected"), [(1440, True), (1560, True), (2100, False)])
def test_a_resonance_at_the_running_speed_is_suspected(natural_rpm, suspected, tachometer):
    block = SimulatedRotor([SupportMode(natural_rpm, 10)], (300, 0)).coast_down(40)
    sweeps = sweeps_in(block if tachometer else without_tachometer(block))
    assert ("may be on a resonance" in skip_advice(known_resonances(sweeps), sweeps)) == suspected


def test_the_watch_gives_the_same_for_any_size_of_block_and_keeps_little_while_steady():
    times_s = np.arange(170 * RATE_HZ) / RATE_HZ
    whole, results = ROTOR.run(np.interp(times_s, (60, 90), (1480, 600))), []
    for size in (777, 50_000):
        watch, bands, frames_s = SweepWatch(Config(machine={"rpm": 1480})), [], list(range(4, 170, 2))
        for start in range(0, whole.end, size):
            bands += watch.add_block(
                block := Block(whole.stream, start, whole.samples[:, start : start + size])
            )
            while frames_s and frames_s[0] <= block.end_s:
                bands += watch.add_speed(frames_s.pop(0), None, "unknown")
        (band,) = [*bands, *watch.finish()]
        assert 40 < band.start_s < 60
        results.append(find_sweeps(band))
    assert results[0] == results[1] and results[0][0].resonances


def sweep(start_s, *rpm, span=(1480.0, 200.0), channel="DE", error_rpm=15.0):
    speeds = tuple(np.linspace(*span, 100).tolist())
    resonances = tuple(Resonance(each, 10.0, error_rpm, channel, 5.0) for each in rpm)
    return Sweep(start_s, 60.0, True, speeds, {"DE": (1.0,) * 100, "NDE": (1.0,) * 100}, {}, resonances)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([sweep(1, 980)], [(980, False)]),
        ([sweep(1, 900)], [(900, True)]),
        ([sweep(1, 1060, error_rpm=50)], [(1000, False)]),
        ([sweep(1, 900), sweep(2, 900), sweep(3, 900), sweep(4)], [(900, True)]),
        ([sweep(day, 1000 - 15 * day) for day in range(1, 7)], [(910, True)]),
        ([sweep(1, 900), sweep(2, 995)], [(995, False)]),
        ([sweep(1, 800, 1000)], [(800, False), (1000, False)]),
        ([sweep(1, 800, span=(900, 200))], [(800, False), (1000, False)]),
        ([sweep(1, 800, channel="NDE")], [(800, False), (1000, False)]),
    ],
)
def test_a_resonance_has_moved_only_if_it_is_gone_from_where_it_was(later, expected):
    assert [(each.rpm, bool(each.move)) for each in known_resonances([sweep(0, 1000), *later])] == expected


def test_bands_to_skip_that_overlap_are_joined():
    assert skip_bands(known_resonances([sweep(0, 500, 1000, 1100)])) == [(455, 545), (910, 1200)]


def test_the_store_keeps_the_first_sweeps_and_names_a_damaged_one(tmp_path):
    for day in range(1, 30):
        add_sweep(tmp_path, sweep(day * 86_400.0, 1000.0 - 3 * day))
    stored = read_sweeps(tmp_path)
    assert len(stored.sweeps) == LATEST_KEPT + 3 and "from 997 to 913 rpm" in stored.resonances[0].move
    document = json.loads((path := max((tmp_path / "sweeps").iterdir())).read_text())
    document["sweep"]["levels"]["DE"].pop()
    path.write_text(json.dumps(document))
    assert path.name in read_sweeps(tmp_path).problems[0] and read_sweeps(tmp_path).resonances[0].rpm == 916


def test_a_reset_forgets_a_move_but_keeps_the_plots(tmp_path, fanwatch):
    (tmp_path / "live.role").touch()
    add_sweep(tmp_path, sweep(1e9, 1000.0)), add_sweep(tmp_path, sweep(1.1e9, 900.0))
    assert "has moved" in fanwatch("resonances", "--state", tmp_path).out
    assert "since the reset" in fanwatch("resonances", "--reset", "--state", tmp_path).out
    assert len(read_sweeps(tmp_path).sweeps) == 2


def test_the_first_stored_formats_still_open():
    folder = Path(__file__).parents[1] / "stored" / "dynamics-1"
    assert [each.rpm for each in read_sweeps(folder).resonances] == pytest.approx([1000], rel=0.02)
    kept = read_balancing(folder)
    assert np.abs(correct(kept.runs[0], kept.influences[0][1]).weights_g) == pytest.approx(
        [1.98, 1.07], abs=0.01
    )


def test_analyze_lists_the_resonances_of_a_coast_down_and_compares_a_history(tmp_path, fanwatch):
    blocks = (
        without_tachometer(ROTOR.coast_down(25)),
        ROTOR.steady(5),
        SimulatedRotor([SupportMode(880, 12)]).run_up(20),
    )
    paths = [saved(tmp_path / f"stop-{day}.tdms", block, day) for day, block in enumerate(blocks)]
    results = fanwatch("analyze", *paths[:2], "--rpm", 1480, "--json").json
    assert [each["rpm"] for each in results[0]["resonances"]] == pytest.approx([1000], rel=0.02)
    assert (results[1]["sweeps"], results[1]["resonances"]) == ([], [])
    shown = fanwatch("analyze", *paths, "--rpm", 1480, "--report", tmp_path / "report.html").out
    assert "has moved" in shown and "Set the drive to skip" in shown
    assert "DE: 1× phase lag" in (tmp_path / "report.html").read_text()


def test_the_daemon_says_when_a_resonance_has_moved_and_when_the_fan_is_parked_on_it(tmp_path, fanwatch):
    config, folder = write_rig(tmp_path, {"machine": {"rpm": 1480}}), tmp_path / "kept"
    times_s = np.arange(125 * RATE_HZ) / RATE_HZ
    cracked = SimulatedRotor([SupportMode(880, 12)]).run(
        np.interp(times_s, (5, 30, 35, 40), (1480, 500, 500, 890))
    )
    saved(tmp_path / "1.tdms", ROTOR.coast_down(30)), saved(tmp_path / "2.tdms", cracked)
    fanwatch(
        "replay", *sorted(tmp_path.glob("*.tdms")), "--speed", "max", "--config", config, "--state", folder
    )
    (resonance,) = fanwatch("resonances", "--state", folder, "--json").json
    assert (resonance["rpm"], resonance["first_rpm"]) == pytest.approx((880, 1000), rel=0.02)
    assert resonance["moved"] and resonance["parked"]
    assert [entry.kind for entry in read_log(folder)] == ["resonance_moved", "on_resonance"]
    assert "cracks" in fanwatch("resonances", "--state", folder, "--report", tmp_path / "bode.html").out


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_no_odd_signal_or_setting_makes_the_search_fail(seed):
    random = np.random.default_rng(seed)
    rate_hz, seconds = random.choice([1, 20, 150, 1000, 2560]), random.choice([0.1, 3.5, 12, 40])
    rpm, per_turn = random.choice([None, 10, 300, 1480, 100_000]), random.choice([1, 1, 4, 4096])
    count = max(int(rate_hz * seconds), 1)
    turns = np.cumsum(np.interp(np.linspace(0, 3, count), range(4), random.uniform(0, 30, 4))) / rate_hz
    kinds = np.sin(2 * np.pi * turns), 1.0 * (turns % 1 < 0.3), random.normal(size=count), np.zeros(count)
    samples = np.array([kinds[each] for each in random.integers((4, 4, 3))]) * random.choice(
        [1e-25, 1, 1, 1e30]
    )
    samples[:, random.integers(count)] = random.choice([0, np.nan, np.inf])
    block = Block(Stream(float(rate_hz), CHANNELS), 0, samples)
    recorder = LowBandRecorder(block, Machine(rpm=rpm, pulses_per_turn=int(per_turn)))
    recorder.push(block)
    recorder.tachometer_rpm(block.end_s)
    recorder.finish()
    for each in find_sweeps(recorder.kept()):
        assert np.isfinite([each.rpm, *each.levels.values()]).all() and min(each.rpm) > 0
