"""Balancing: a published example, the conventions, the refusals, and a whole job beside the daemon."""

import cmath
import math
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from edge.analysis import balancing as steps
from edge.config import Config
from edge.dsp.shaft import first_order_phases, from_pulses
from edge.dynamics.balancing import parse_weight, split_between_blades
from edge.dynamics.runs import measure_run
from edge.dynamics.sweeps import Resonance, Sweep
from edge.formats.tdms_writer import writing_tdms
from edge.records import Block, Stream
from edge.store.maintenance import LogEntry, add_entry, read_log
from edge.store.sweeps import add_sweep
from hwsim.rotor import CHANNELS, RATE_HZ, SimulatedRotor, SupportMode
from testbed.rig import ScriptedDaemon, write_rig

MODES = SupportMode(1000, 8, (1, 0.3), (1, 0.4)), SupportMode(1100, 6, (0.3, 1), (0.3, 1))
ROTOR = SimulatedRotor(MODES, (parse_weight("400@40"), parse_weight("250@200")))
SETTINGS = {"machine": {"rpm": 1480, "blades": 11}}


def steady(*vectors, rpm=1480, seconds=6, drift_deg=0, speed_up=0):
    """Each vector is `mm/s@lag`. The velocity peaks when the shaft has turned by the lag since a pulse."""
    share = np.arange(seconds * RATE_HZ) / (seconds * RATE_HZ)
    turns = 0.3 + rpm / 60 * seconds * (share + speed_up * share**2 / 2)
    angles, rows = math.tau * turns - np.radians(drift_deg) * share, []
    for size, lag in map(cmath.polar, map(parse_weight, vectors)):
        rows.append(-size * 2**0.5 * math.tau * rpm / 60 / 9806.65 * np.sin(angles - lag))
    channels = (*CHANNELS[: len(rows)], CHANNELS[-1])
    return Block(Stream(RATE_HZ, channels), 0, np.vstack((*rows, 5.0 * (turns % 1 < 0.1))))


@pytest.fixture
def balance(tmp_path, fanwatch):
    """Runs the command on blocks, which it first saves as recordings."""
    config = write_rig(tmp_path, SETTINGS)

    def run(blocks, *words):
        paths = [tmp_path / f"run{number}.tdms" for number in range(len(blocks))]
        for path, block in zip(paths, blocks, strict=True):
            with writing_tdms(path, block.stream, datetime.now(UTC), overwrite=True) as writer:
                writer.write(block)
        words = [part for word in words for part in (("--weight", word) if "@" in str(word) else (word,))]
        return fanwatch("balance", *paths, *words, "--config", config)

    return run


def weights(result):
    return [cmath.rect(each["mass_g"], math.radians(each["angle_deg"])) for each in result.json]


def test_the_published_two_plane_example_is_reproduced(balance):
    runs = steady("170@112", "53@78"), steady("235@94", "58@68"), steady("185@115", "77@104")
    planes = balance(runs, "1.15@0", "1.15@0", "--json").json
    assert [each["mass_g"] for each in planes] == pytest.approx([1.979, 1.071], abs=0.005)
    assert [each["angle_deg"] for each in planes] == pytest.approx([236.2, 121.8], abs=0.2)
    assert planes[0]["channels"][0]["order1_mm_s"] == pytest.approx(170, rel=0.002)


def test_a_heavy_weight_is_written_as_it_can_be_typed(balance):
    shown = balance([steady("4@0"), steady("4@90")], "3000@30").out
    assert re.search(r"add 21\d\d g at 75°, or 15\d\d g on blade 3", shown)


def test_the_phase_is_the_one_that_is_published():
    block = steady("5@70", "2@300")
    pulses = from_pulses(block.samples[2], RATE_HZ).pulses
    measured = np.angle(measure_run("run", [block], Config()).vectors, deg=True) % 360
    assert measured == pytest.approx([70, 300], abs=0.3)
    assert measured == pytest.approx(first_order_phases(block.samples[:2], pulses), abs=2.5)


@pytest.mark.parametrize("left_on", [False, True])
def test_two_planes_with_cross_effect_get_the_opposite_of_their_unbalance(balance, left_on):
    one, two = parse_weight("300@90"), parse_weight("200@10")
    runs = [ROTOR.steady(8, each, seed) for seed, each in enumerate([(0, 0), (one, 0), (left_on * one, two)])]
    found = weights(balance(runs, "300@90", "200@10", "--json", *["--left-on"] * left_on))
    assert abs(np.add(found, ROTOR.unbalance_g)).max() < 15


def test_kept_coefficients_trim_without_a_trial_run_until_a_sensor_is_moved(balance, fanwatch, tmp_path):
    assert "no coefficients" in balance([steady("4@0")]).err
    shown = balance([steady("4@0"), steady("4@90")], "100@30", "--report", tmp_path / "sheet.html").out
    assert "add 70.7 g at 75°, or 51.5 g on blade 3 and 21.7 g on blade 4" in shown
    assert "scatterpolar" in (tmp_path / "sheet.html").read_text().partition("<script")[2][:2000]
    assert weights(balance([steady("2@10")], "--json")) == pytest.approx([parse_weight("35.36@85")], abs=0.2)
    assert "within 2%" in balance([steady("2@10", rpm=1200)]).err
    logged = fanwatch("log", "--state", tmp_path / "state", "--json").json
    assert [each["kind"] for each in logged] == ["balancing_run"] * 2
    assert logged[0]["text"].endswith(
        "with 100 g at 30° in plane 1: 1,480 rpm, 1× up to 4 mm/s. Correction: plane 1, 70.7 g at 75°."
    )
    assert "within the as-new limit" in balance([steady("2@10")]).out
    assert "as-new" not in balance([steady("7@10")]).out
    add_entry(tmp_path / "state", LogEntry(datetime.now(UTC).timestamp(), "sensor_moved", channel="DE"))
    assert "sensor was moved" in balance([steady("2@10")]).err


def test_the_level_to_expect_allows_for_runs_at_slightly_different_speeds(balance):
    rotor, trial_g = SimulatedRotor([SupportMode(1900, 10)], (400, 0)), parse_weight("200@120")
    runs = rotor.steady(6), replace(rotor, rpm=1505).steady(6, (trial_g, 0))
    result = balance(runs, "200@120", "--json")
    assert 0.07 < abs(weights(result)[0] / 400 + 1) < result.json[0]["expected_share"] < 0.3


def test_the_log_ends_with_the_correction_and_not_with_a_needless_trim(balance):
    balance([steady("9@0"), steady("9@90")], "100@30"), balance([steady("0.3@10")])
    assert "70.7 g at 75°" in balance([], "--done").out


def test_it_warns_of_balancing_on_a_known_resonance(balance, tmp_path):
    runs = steady("4@0"), steady("4@90")
    assert not balance(runs, "100@30").err
    resonance = Resonance(1450, 10, 15, "DE", 5)
    add_sweep(
        tmp_path / "state", Sweep(1e9, 60, True, (1800, 1450, 200), {"DE": (1, 5, 1)}, {}, (resonance,))
    )
    assert "on a resonance" in balance(runs, "100@30").err


def test_each_of_two_rotors_has_its_own_blades_and_coefficients(balance, tmp_path):
    def both(one, two):
        block = steady(one, two)
        channels = (*block.stream.channels, replace(CHANNELS[-1], name="tach_second"))
        return Block(Stream(RATE_HZ, channels), 0, block.samples[[0, 1, 2, 2]])

    write_rig(
        tmp_path,
        {
            "machine": {"rpm": 1480, "blades": 11, "rotor": "first"},
            "rotors": [{"name": "second", "rpm": 1480, "blades": 8}],
            "channels": [{"name": "DE", "rotor": "first"}, {"name": "NDE", "rotor": "second"}],
        },
    )
    runs = both("4@0", "4@0"), both("4@90", "8@0")
    assert "51.5 g on blade 3" in balance(runs, "100@30").out
    assert "or 100 g on blade 7." in balance(runs, "100@90", "--channels", "NDE").out
    assert "add 70.7 g at 75°" in balance(runs[:1]).out
    assert "add 100 g at 270°" in balance(runs[:1], "--channels", "NDE").out


def changed(block, row, change):
    samples = block.samples.copy()
    samples[row] = change(samples[row])
    return replace(block, samples=samples)


FIRST, TRIAL = steady("8@0", "5@90"), steady("5@40", "4@120")
WITHOUT_TACHOMETER = Block(Stream(RATE_HZ, CHANNELS[:2]), 0, TRIAL.samples[:2])


@pytest.mark.parametrize(
    ("runs", "words", "cause"),
    [
        ([FIRST, steady("8.3@3", "5@93")], ["50@0"], "heavier one, about 150 g"),
        ([FIRST, steady("5@40", "4@120", rpm=1400)], ["50@0"], "repeat it within 2%"),
        ([FIRST, steady("5@40", "4@120", speed_up=0.05)], ["50@0"], "when it is steady"),
        ([steady("8@0", "5@90", drift_deg=40), TRIAL], ["50@0"], "run0.tdms: the 1× vector is not steady"),
        ([FIRST, TRIAL, steady("5.1@41", "4@121")], ["50@0", "60@90"], "cannot be told apart"),
        ([steady("8@0"), steady("5@40"), steady("5@300")], ["50@0", "50@0"], "two sensors"),
        ([FIRST, steady("5@40")], ["50@0"], "choose the same ones"),
        ([FIRST, WITHOUT_TACHOMETER], ["50@0"], "no tachometer"),
        ([FIRST, changed(TRIAL, 2, np.zeros_like)], ["50@0"], "no regular pulses"),
        ([FIRST, changed(TRIAL, 1, np.zeros_like)], ["50@0"], "NDE gives no signal"),
        ([FIRST, changed(TRIAL, 0, lambda x: np.where(x > 0.1, np.inf, x))], ["50@0"], "DE is overloaded"),
        ([FIRST, steady("5@40", "4@120", seconds=0.5)], ["50@0"], "10 s or more"),
        ([FIRST, TRIAL], [], "one --weight for each"),
        ([FIRST, TRIAL], ["50@0", "--left-on"], "only for the trial run of plane 2"),
        ([FIRST, TRIAL], ["0@0"], "as in 50@90"),
        ([FIRST, TRIAL], ["50@nan"], "as in 50@90"),
        ([], ["--done"], "no correction is waiting"),
    ],
)
def test_a_refusal_says_what_to_do_and_keeps_nothing(balance, tmp_path, runs, words, cause):
    result = balance(runs, *words)
    assert (result.code, result.out) == (2, "") and cause in result.err
    assert not (tmp_path / "state").exists()


def test_a_missed_pulse_and_an_extra_one_do_not_move_the_vector():
    samples = FIRST.samples.copy()
    samples[2, 4000:4110], samples[2, 9053:9056] = 0, 5
    assert measure_run("run", [replace(FIRST, samples=samples)], Config()).vectors == pytest.approx(
        [8, 5j], abs=0.05
    )


def test_the_parts_on_two_blades_add_up_to_the_weight():
    random = np.random.default_rng(0)
    for blades, weight in zip(
        random.integers(3, 30, 200), random.normal(0, 50, 400).view(complex), strict=True
    ):
        parts = split_between_blades(weight, int(blades))
        on_blades = [cmath.rect(abs(part), math.tau * (blade - 1) / blades) for blade, part in parts]
        assert sum(on_blades) == pytest.approx(weight, rel=2e-3)


class Turning:
    """A source of the rotor at steady speed, with whatever `weights_g` are on it."""

    live, channel_names, weights_g = False, ("DE", "NDE"), (0, 0)

    def read(self, stop):
        for second in range(1000):
            # 1,500 rpm is a whole number of turns in each second, so the pieces join.
            rotor = replace(ROTOR, rpm=1500)
            block = rotor.run(np.full(int(2 * RATE_HZ), 1500.0), self.weights_g)
            yield Block(block.stream, int(second * RATE_HZ), block.samples[:, int(RATE_HZ) :])


def test_a_job_beside_the_daemon_goes_step_by_step(tmp_path, fanwatch, monkeypatch):
    monkeypatch.setattr(steps, "RUN_S", 3)
    daemon, fan, folder, config = (
        ScriptedDaemon(SETTINGS),
        Turning(),
        tmp_path / "state",
        write_rig(tmp_path, SETTINGS),
    )
    results = []

    def step(weights_g, *words):
        fan.weights_g = weights_g
        yield daemon.after(3)
        results.append((yield from daemon.meanwhile(fanwatch, "balance", *words, "--config", config)))

    def script():
        yield from step((0, 0), "--weight", "300@0")
        yield from step((0, 0))
        yield from step((300, 0), "--weight", "300@0")
        yield from step((0, 200), "--weight", "200@0", "--plane", 2, "--json")
        assert not [entry for entry in read_log(folder) if entry.kind == "balancing"]
        add_entry(folder, LogEntry(datetime.now(UTC).timestamp(), "sensor_moved", channel="nde"))
        yield from step((0, 0), "--weight", "300@0")
        yield from step((0, 0), "--done")

    daemon.play(folder, script(), source=fan)
    assert "no first run" in results[0].err and "fit a trial weight" in results[1].out
    assert "3.97 g for each 100 kg" in results[1].out and "--plane 2" in results[2].out
    assert abs(np.add(weights(results[3]), ROTOR.unbalance_g)).max() < 15
    assert "sensor was moved" in results[4].err
    begun = [entry.text.partition(":")[0] for entry in read_log(folder) if entry.kind == "balancing_run"]
    assert begun[1:] == ["Trial run with 300 g at 0° in plane 1", "Trial run with 200 g at 0° in plane 2"]
    last = read_log(folder)[-1]
    assert last.kind == "balancing" and "plane 2" in last.text
