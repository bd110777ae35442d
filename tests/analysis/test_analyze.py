import numpy as np
import pytest

from benchmarks import diagnosis
from edge.analysis import recordings as batch
from edge.config.machine import Analysis
from tests.machines import Machine

OPTIONS = ("--rate", 12_800, "--unit", "g", "--rpm", 1480)


def save(path, machine):
    np.save(path, machine.samples)
    return path


def faults(result):
    return [finding["fault"] for finding in result["findings"]]


def test_cwru_is_named_rightly_or_not_at_all(cwru):
    (_, right), (_, wrong) = diagnosis.cwru(cwru)
    assert int(right.partition(";")[0]) >= 42 and int(wrong.split()[0]) == 0


def test_no_healthy_recording_has_a_finding(cwru, recordings):
    assert [told.strip() for _, told in diagnosis.healthy(cwru, recordings)] == ["0", "0"]


def test_other_rigs_faults_are_found_and_unbalance_is_ranked(recordings):
    told = [result for _, result in diagnosis.rigs(recordings)]
    assert told[:4] == ["inner_race"] * 2 + ["outer_race"] * 2
    names, strengths = zip(*map(str.split, told[4:8]), strict=True)
    assert set(names) == {"unbalance"} and list(strengths) == sorted(strengths, key=float)
    assert all(each.startswith("anomaly") for each in told[8:])


def test_a_run_to_failure_gets_a_finding_that_comes_early_and_stays(recordings, fanwatch):
    folder = recordings / "femto/Bearing1_1"
    results = fanwatch("analyze", folder, "--rpm", 1800, "--baseline", folder / "acc_00[0-2]*", "--json").json
    statuses = [result["status"] for result in results]
    assert "fault" not in statuses[:30] and set(statuses[55:]) == {"fault"}
    assert results[-1]["findings"][0]["files_in_a_row"] >= 40


def test_one_defect_on_three_channels_is_one_finding_with_all_the_evidence(cwru, fanwatch):
    (result,) = fanwatch(
        "analyze", cwru / "130.mat", "--bearing", 6205, "--baseline", cwru / "97.mat", "--json"
    ).json
    (finding,) = result["findings"]
    assert (result["status"], finding["fault"]) == ("fault", "outer_race")
    assert {each["witness"] for each in finding["support"]} == {"physics", "baseline"}


def test_levels_are_those_of_the_whole_file(tmp_path, fanwatch):
    machine = Machine(seconds=9, noise_g=0.01)
    (result,) = fanwatch("analyze", save(tmp_path / "a.npy", machine), *OPTIONS, "--json").json
    (channel,) = result["channels"]
    assert (result["status"], result["findings"], channel["zone"]) == ("healthy", [], "A")
    assert channel["velocity_rms_mm_s"] == pytest.approx(np.hypot(1.2, np.hypot(0.3, 0.1)), rel=0.02)
    assert channel["acceleration_rms_g"] == pytest.approx(machine.samples.std(), rel=0.01)


def test_a_fault_in_a_small_part_of_a_long_file_is_found(tmp_path, fanwatch):
    parts = [Machine(seconds=30).samples, Machine(seconds=10).impacts(3.58).samples]
    np.save(tmp_path / "a.npy", np.concatenate(parts))
    result = fanwatch("analyze", tmp_path / "a.npy", *OPTIONS, "--bearing", 6205, "--json")
    assert faults(result.json[0]) == ["outer_race"]


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        (Machine(seconds=0.01), "too few samples"),
        (Machine(seconds=0.1), "16 turns"),
        (Machine(noise_g=1e-4, sound=False), "stopped"),
        (Machine(noise_g=0, sound=False), "flat"),
    ],
)
def test_what_could_not_be_assessed_is_not_healthy(tmp_path, fanwatch, machine, reason):
    (result,) = fanwatch("analyze", save(tmp_path / "a.npy", machine), *OPTIONS, "--json").json
    assert (result["status"], result["findings"]) == ("not_assessed", [])
    assert reason in result["reason"]


def test_a_marginal_change_needs_three_snapshots_in_a_row(tmp_path, fanwatch):
    healthy = save(tmp_path / "healthy.npy", Machine(seconds=0.5))
    (tmp_path / "trend").mkdir()
    for number, noise_g in enumerate([0.03, 0.1, 0.03, 0.1, 0.1, 0.1, 0.03, 0.5]):
        save(tmp_path / f"trend/{number}.npy", Machine(seconds=0.5, noise_g=noise_g, seed=number))
    results = fanwatch("analyze", tmp_path / "trend", *OPTIONS, "--baseline", healthy, "--json").json
    assert "".join(result["status"][0] for result in results) == "hnhnnfhf"


def test_one_bad_file_costs_no_other_its_result_in_one_process_or_many(tmp_path, fanwatch, monkeypatch):
    for number in range(5):
        save(tmp_path / f"{number}.npy", Machine(seconds=1).impacts(3.58, number % 2))
    (tmp_path / "3.npy").write_text("not vibration")
    words = "analyze", tmp_path, *OPTIONS, "--bearing", 6205, "--json"
    alone = fanwatch(*words)
    assert alone.code == 2 and "3.npy" in alone.err
    assert [result["status"][0] for result in alone.json] == list("hfhnh")
    monkeypatch.setattr(batch, "WORTH_WORKERS_S", 0)
    assert fanwatch(*words).json == alone.json


def test_the_bearing_option_outranks_the_configurations(cwru, tmp_path, fanwatch):
    config = tmp_path / "fan.toml"
    config.write_text('[[channels]]\nname = "DE"\norders = [7.3, 5.41, 2.9, 0.41]\n')
    words = "analyze", cwru / "105.mat", "--config", config, "--json"
    assert faults(fanwatch(*words).json[0]) == ["outer_race"]
    assert faults(fanwatch(*words, "--bearing", 6205).json[0]) == ["inner_race"]
    assert faults(fanwatch(*words, "--orders", "5.415, 3.585, 2.357, 0.398").json[0]) == ["inner_race"]


def test_a_stored_baseline_serves_analyze(tmp_path, fanwatch):
    healthy, worse = save(tmp_path / "a.npy", Machine()), save(tmp_path / "b.npy", Machine().lines({1: 4}))
    assert fanwatch("baseline", "learn", healthy, *OPTIONS, "--state", tmp_path / "state").code == 0
    result = fanwatch("analyze", worse, *OPTIONS, "--baseline", tmp_path / "state", "--json")
    assert faults(result.json[0]) == ["unbalance"]


def test_the_table_and_the_report_show_the_evidence(cwru, tmp_path, fanwatch):
    report = tmp_path / "report.html"
    result = fanwatch("analyze", cwru / "105.mat", cwru / "97.mat", "--bearing", 6205, "--report", report)
    assert result.code == 0 and "inner_race" in result.out and "Impacts repeat" in result.out
    assert all(text in report.read_text("utf-8") for text in ("Impacts repeat", "Envelope spectrum", "BPFI"))


@pytest.mark.parametrize(
    "words",
    [
        ("--orders", "1,2"),
        ("--orders", "a,b,c,d"),
        ("--bearing", 6205, "--orders", "5,3,2,0.4"),
        ("--rpm", 0),
    ],
)
def test_a_bad_option_is_one_line(tmp_path, fanwatch, words):
    result = fanwatch("analyze", save(tmp_path / "a.npy", Machine(seconds=1)), "--rate", 12_800, *words)
    assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1)


@pytest.mark.parametrize(("name", "fault"), [("HIR", "inner_race"), ("HOR", "outer_race")])
def test_a_defect_beside_a_shaft_harmonic_is_not_taken_for_the_shaft(recordings, fanwatch, name, fault):
    path = recordings / f"adi/1800_{name}_GS_BaLo_WA_00lb.Wfm.csv"
    assert faults(fanwatch("analyze", path, "--rpm", 1800, "--bearing", 6203, "--json").json[0]) == [fault]
    assert faults(fanwatch("analyze", path, "--rpm", 1800, "--json").json[0]) == ["unknown"]


@pytest.mark.parametrize("number", [237, 246, 258])
def test_a_fault_with_strong_sidebands_is_found_with_no_bearing_given(cwru, number):
    assert diagnosis.first(batch.analyze(cwru / f"{number}.mat", diagnosis.job(["DE"]))) == "anomaly"


def test_impacts_that_keep_no_rhythm_are_not_health(cwru):
    result = batch.analyze(cwru / "185.mat", diagnosis.job(["DE"], bearing="6205"))
    assert result.status == "not_assessed" and "kurtosis" in result.doubt


def test_a_slow_fan_gets_frames_long_enough_for_its_bearings(tmp_path, fanwatch):
    path = save(tmp_path / "slow.npy", Machine(180, seconds=10).impacts(3.585))
    (result,) = fanwatch("analyze", path, *OPTIONS[:4], "--rpm", 180, "--bearing", 6205, "--json").json
    assert faults(result) == ["outer_race"]


@pytest.mark.parametrize(
    ("settings", "rpm", "expected"),
    [
        ({}, 990, (4, 2)),
        ({}, 180, (9, 4.5)),
        ({}, 10, (20, 10)),
        ({"frame_s": 4}, 180, (4, 2)),
        ({"frame_hop_s": 1}, 180, (9, 1)),
    ],
)
def test_only_frames_that_were_not_set_grow_for_a_slow_shaft(settings, rpm, expected):
    analysis = Analysis(**settings).at_speed(rpm)
    assert (analysis.frame_s, analysis.frame_hop_s) == expected
    assert analysis.model_dump(exclude_unset=True) == settings


@pytest.mark.parametrize(("number", "nominal_rpm"), [(261, 1626), (261, 1938), (147, 1626)])
def test_a_nominal_speed_that_is_a_little_wrong_does_not_make_the_cage_the_shaft(cwru, number, nominal_rpm):
    result = batch.analyze(cwru / f"{number}.mat", diagnosis.job(["DE"], rpm=nominal_rpm, bearing="6205"))
    assert (diagnosis.first(result), result.rpm) == ("outer_race", pytest.approx(1722, abs=8))
