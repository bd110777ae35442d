"""The proof test finds the smallest fault that alarms, and does not pass a monitor that is blind."""

from contextlib import closing

import numpy as np
import pytest

from edge.alarms.lifecycle import Request
from edge.analysis import diagnose
from edge.analysis.job import Job
from edge.analysis.proof import search
from edge.analysis.proof.faults import ADDED_FAULTS
from edge.analysis.proof.loop import Loop, joined
from edge.analysis.proof.prepare import prepare
from edge.analysis.proof.search import STEP, HousingFault
from edge.analysis.proof.trials import Detection
from edge.analysis.recordings import learn_baseline
from edge.config import Config
from edge.config.kinds import KINDS
from edge.diagnose.inputs import Choices
from edge.records import Block, Channel, Stream
from edge.store import captures
from edge.store.baseline import replace_baseline
from edge.store.folder import claim
from edge.store.journal import Journal
from edge.store.maintenance import LogEntry, add_entry
from tests.machines import Machine

RATE_HZ = 12_800
OPTIONS = ("--rate", RATE_HZ, "--unit", "g")
FAN = 'name = "f"\n[machine]\nrpm = 1480\nbearing = "6205"\n'


@pytest.fixture
def prepared(tmp_path):
    def make(rows=None, channels=(), **machine):
        np.save(tmp_path / "fan.npy", np.transpose(rows or [Machine(seconds=6).samples]))
        config = Config.model_validate({"machine": {"rpm": 1480} | machine, "channels": channels})
        names = tuple(str(row + 1) for row in range(len(rows or [0])))
        return prepare(tmp_path / "fan.npy", Job(config, Choices(names, RATE_HZ, "g")), None)

    return make


@pytest.fixture
def proof_test(fanwatch, tmp_path, monkeypatch):
    """The command, for unbalance alone."""
    monkeypatch.setattr(search, "ADDED_FAULTS", {"unbalance": ADDED_FAULTS["unbalance"]})
    np.save(tmp_path / "fan.npy", Machine(seconds=6).samples)

    def run(*words, settings=""):
        (tmp_path / "fan.toml").write_text(f'state = "state"\n{FAN}{settings}')
        return fanwatch("proof-test", *words, "--config", tmp_path / "fan.toml")

    return run


def test_each_kind_with_a_rule_has_an_added_fault():
    """A band is a site's own level, which any of the faults may pass."""
    assert ADDED_FAULTS.keys() == {name for name, kind in KINDS.items() if kind.rule} - {"band"}


@pytest.mark.parametrize(
    ("machine", "faults"),
    [
        ({"bearing": "6205", "blades": 9}, ADDED_FAULTS.keys() - {"whirl", "belt", "gear"}),
        ({"bearing": "sleeve", "belt_order": 0.29, "teeth": 31}, {"whirl", "belt", "gear"}),
    ],
)
def test_each_added_fault_has_its_stated_size_and_gets_its_own_name(prepared, monkeypatch, machine, faults):
    monkeypatch.setattr(search, "ADDED_S", 12)
    test = prepared(**machine)
    for fault in sorted(faults):
        added, in_g = test.search.added(HousingFault(("ch1",), fault)), ADDED_FAULTS[fault].unit == "g"
        assert test.trials.detect(added, 0.3 if in_g else 6).kinds[0] == fault
        if in_g:
            assert added[0].std() == pytest.approx(1, rel=0.03)
        else:
            power = (
                abs(np.fft.rfft(added[0] * np.hanning(len(added[0])))[24:]) ** 2 * 16 / 3 / len(added[0]) ** 2
            )
            hz = np.fft.rfftfreq(len(added[0]), 1 / RATE_HZ)[24:]
            mm_s = 9806.65 * np.sqrt(power @ (2 * np.pi * hz) ** -2.0)
            assert mm_s == pytest.approx(1, rel=0.03)


def test_the_smallest_unbalance_is_where_analyze_begins_to_find_it(proof_test, tmp_path):
    run = proof_test(tmp_path / "fan.npy", *OPTIONS, "--json")
    (found,) = run.json
    assert (run.code, found["channel"], found["unit"], found["called"]) == (0, "ch1", "mm/s", "unbalance")
    assert 4 <= found["after_s"] <= 10

    def status(added_mm_s):
        faulty = Machine(seed=1).lines({1: np.hypot(1.2, added_mm_s) - 1.2})
        return diagnose(faulty.samples, RATE_HZ, rpm=1480, healthy=Machine().samples).status

    assert (status(found["smallest"] * 1.02), status(found["smallest"] / STEP / 1.02)) == ("fault", "healthy")


def test_a_fault_that_the_input_cannot_pass_fails_the_test(proof_test, tmp_path):
    sheet, deaf = tmp_path / "sheet.html", "[daq]\nlowest_hz = 40\n"
    run = proof_test(tmp_path / "fan.npy", *OPTIONS, "--json", "--report", sheet, settings=deaf)
    assert (run.code, run.json[0]["smallest"], run.json[0]["after_s"]) == (1, None, None)
    assert "passes 24.7 Hz" in run.json[0]["needs"]
    assert "1 of 1 faults would be missed" in sheet.read_text() and "passes 24.7 Hz" in sheet.read_text()


def test_a_dead_sensor_is_not_brought_to_life(prepared):
    test = prepared([Machine(seconds=6).samples, np.zeros(6 * RATE_HZ)])
    outcome = test.search.outcome(HousingFault(("ch2",), "unbalance"))
    assert (outcome.missed, outcome.smallest, outcome.needs) == (True, None, "repair the sensor")


def test_an_alarm_that_the_fan_has_anyway_proves_nothing(prepared):
    test = prepared([Machine(seconds=6).lines({1: 9}).samples])
    assert test.search.outcome(HousingFault(("ch1",), "unbalance")).in_alarm and test.warnings
    assert test.trials.detect({0: np.ones(1)}, 0) is None


def test_a_housing_is_one_place_and_a_sleeve_has_no_races(prepared):
    channels = [
        {"name": "A", "housing": "fan", "direction": "axial", "bearing": "sleeve"},
        {"name": "H", "housing": "fan", "bearing": "sleeve"},
    ]
    cases = prepared([Machine(seconds=4, seed=seed).samples for seed in (1, 2)], channels).search.cases
    assert {case.channels for case in cases} == {("H", "A")}
    assert {"whirl", "outer_race", "lubrication"} & {case.fault for case in cases} == {"whirl"}


def test_it_takes_the_daemons_capture_and_baseline_and_changes_nothing(proof_test, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    with claim(tmp_path / "state", "live") as folder:
        assert "fanwatch capture" in proof_test().err
        stream = Stream(RATE_HZ, (Channel("DE", "g"),))
        for utc_s, rpm, samples in ((1e9, 1480, Machine(seconds=6).samples), (2e9, 0, np.zeros(RATE_HZ))):
            notes = captures.Notes(utc_s, 4, rpm)
            captures.write(
                captures.path_for(folder, utc_s, "manual"), [Block(stream, 0, samples[None])], utc_s, notes
            )
        job = Job(Config(machine={"rpm": 1480}), Choices())
        replace_baseline(folder, learn_baseline([captures.listed(folder)[0].path], job))
        before, run = contents(), proof_test()
        assert contents() == before
    assert run.code == 0 and "Baseline: the daemon's" in run.out and "recorded 2001-09-09" in run.out


def test_it_tells_what_keeps_alarms_from_the_control_room_and_takes_no_capture_from_before_a_repair(
    proof_test, tmp_path
):
    with claim(tmp_path / "state", "live") as folder:
        block = Block(Stream(RATE_HZ, (Channel("DE", "g"),)), 0, Machine(seconds=6).samples[None])
        captures.write(captures.path_for(folder, 1e9, "routine"), [block], 1e9, captures.Notes(1e9, 4, 1480))
        with closing(Journal(folder, Config(name="north"), "live")) as journal:
            journal.grant(Request("shelve", "unbalance", 3600), 2e9)
            journal.grant(Request("out_of_service"), 2e9)
    warnings = " ".join(proof_test().err.split())
    for part in ("No daemon answers", "settings of north", "out of service", "`unbalance` is shelved"):
        assert part in warnings
    add_entry(folder, LogEntry(1e9 + 60, "bearing_change"))
    assert "since the last work" in proof_test().err


def test_a_fault_that_never_gets_its_name_is_pointed_out(prepared, monkeypatch):
    test = prepared(bearing="6205")
    monkeypatch.setattr(test.trials, "detect", lambda *_, **__: Detection(8, ("anomaly",)))
    outcome = test.search.outcome(HousingFault(("ch1",), "unbalance"))
    assert not outcome.missed and "when `anomaly` is raised" in outcome.needs


def test_it_says_what_it_could_not_use(proof_test, tmp_path):
    sensors = '[[channels]]\nname = "ch1"\n[[channels]]\nname = "far"\n'
    np.save(tmp_path / "slow.npy", Machine(1100, seconds=6).samples)
    with claim(tmp_path / "state", "live") as folder:
        job = Job(Config(machine={"rpm": 1100}), Choices(None, RATE_HZ, "g"))
        replace_baseline(folder, learn_baseline([tmp_path / "slow.npy"], job))
        short = Block(Stream(RATE_HZ, (Channel("DE", "g"),)), 0, Machine(seconds=1).samples[None])
        captures.write(captures.path_for(folder, 1e9, "manual"), [short], 1e9, captures.Notes(1e9, 1, 1480))
    assert "Run `fanwatch capture` while" in proof_test().err
    shown = proof_test(tmp_path / "fan.npy", *OPTIONS, "--channels", "1", settings=sensors).out
    assert "learnt at another speed" in shown and "Not tried: any fault on far" in shown


@pytest.mark.parametrize(
    ("seconds", "options", "cause"), [(2, OPTIONS, "4 s of unbroken signal"), (6, OPTIONS[:2], "give --unit")]
)
def test_a_recording_that_will_not_do_is_refused(proof_test, tmp_path, seconds, options, cause):
    np.save(tmp_path / "bad.npy", Machine(seconds=seconds).samples)
    run = proof_test(tmp_path / "bad.npy", *options)
    assert run.code == 2 and cause in run.err


@pytest.mark.parametrize("rpm", [371, 742, 1483, 2975])
def test_the_shaft_and_its_tachometer_run_on_over_the_joint(rpm):
    machine = Machine(rpm, seconds=8, noise_g=0.003)
    stream = Stream(RATE_HZ, (Channel("A", "g"), Channel("tach", "V", "tachometer")))
    loop = Loop(stream, joined(np.array([machine.samples, machine.turns % 1 < 0.1]), stream))
    periods = np.diff(np.flatnonzero(np.diff(loop.read(0, 30 * RATE_HZ)[1]) > 0))
    assert np.ptp(periods) <= 2
    assert np.allclose(np.diff(loop.turns(0, rpm / 60, 30 * RATE_HZ)), rpm / 60 / RATE_HZ, rtol=0.01)


def test_a_baseline_is_learnt_from_a_recording_that_lacks_the_run_command(tmp_path):
    np.save(tmp_path / "fan.npy", Machine().samples)
    config = Config(
        machine={"rpm": 1480},
        process=[{"name": "running", "topic": "fan/run"}],
        mqtt={"url": "mqtt://127.0.0.1"},
    )
    assert learn_baseline([tmp_path / "fan.npy"], Job(config, Choices(None, RATE_HZ, "g"))).states
