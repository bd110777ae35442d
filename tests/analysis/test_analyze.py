import numpy as np
import pytest

from edge.analysis import diagnose
from edge.analysis import recordings as batch
from edge.config.machine import Analysis
from edge.errors import FanwatchError
from testbed import scores
from tests.machines import Machine

OPTIONS = ("--rate", 12_800, "--unit", "g", "--rpm", 1480)


def save(path, machine):
    np.save(path, machine.samples)
    return path


def faults(result):
    return [finding["fault"] for finding in result["findings"]]


def test_cwru_is_named_rightly_or_not_at_all_and_graded_by_size(cwru):
    records = scores.cwru(cwru)
    clear = scores.score(each for number, each in records.items() if number not in scores.UNCLEAR)
    assert clear["named"] >= 42 and scores.score(records.values())["wrong"] == 0
    assert {records[number][1].status for number in range(185, 189)} == {"fault"}
    assert [records[number][1].diagnoses[0].first.severity for number in (130, 3005)] == ["slight", "severe"]


def test_cwru_against_its_healthy_record(cwru):
    counts = scores.score(
        scores.cwru(
            cwru, healthy=[cwru / "97.mat"], which=lambda _, number: number in (121, 197, *scores.UNCLEAR)
        ).values()
    )
    assert counts["faulty records: fault"] >= 55 - 42 and counts["wrong"] == 0


def test_cwrus_clear_races_are_named_from_an_estimated_bearing(cwru):
    counts = scores.score(
        scores.cwru(
            cwru, "~6205", which=lambda *record: scores.clear_races(*record) and record[1] % 2
        ).values()
    )
    assert counts["named"] >= 0.9 * counts["faulty records"] and counts["wrong"] == 0


@pytest.mark.parametrize("rpm", [600, 1000, 1200, 1400, 3000])
def test_a_wrong_speed_does_not_make_a_fault_healthy(cwru, rpm):
    result = batch.analyze(cwru / "105.mat", scores.job(["DE"], rpm=rpm, bearing="6205"))
    assert scores.first(result) in ("anomaly", "inner_race")


@pytest.mark.parametrize("with_baseline", [False, True])
def test_uestc_is_found_named_and_never_flagged_when_healthy(unpacked, with_baseline):
    counts = scores.score(scores.uestc(unpacked("uestc"), with_baseline))
    assert (counts["faulty records: fault"], counts["named"], counts["wrong"]) == (6, 4, 0)
    assert counts["healthy records: healthy"] == 6


def test_the_ims_bearing_is_named_early_and_never_reads_healthy_again(unpacked):
    life = scores.ims(unpacked("ims-life"), slice(115, 205))
    named = {result.path.name[:16]: scores.first(result) for result in life}
    assert {kind for time, kind in named.items() if time < "2004.02.16.01.12"} == {"healthy"}
    assert {kind for time, kind in named.items() if time >= "2004.02.16.05.12"} == {"outer_race"}
    assert any(result.forecast for result in life)
    # The other bearings only hear it, at first too faintly for a name.
    assert {each.fault for result in life if result.diagnoses for each in result.levels[1:]} == {"normal"}


def test_a_faint_family_on_a_machine_in_service_is_to_be_watched(recordings):
    result = scores.field(recordings)
    assert result.status == "not_assessed" and "46.9 Hz" in result.to_watch[0]


def test_no_healthy_recording_has_a_finding(cwru, recordings):
    assert scores.score(scores.healthy(cwru, recordings))["healthy records: fault"] == 0


def test_a_broken_tooth_differs_from_its_baseline(recordings):
    assert [scores.first(result) for _, result in scores.broken_teeth(recordings)] == ["anomaly"] * 2


def test_real_rotors_get_no_wrong_name_and_a_loud_bearing_is_not_healthy(unpacked):
    folder = unpacked("rotor")
    results = [*scores.rotors(folder), *scores.misaligned(folder)]
    counts = scores.score(results)
    assert (counts["named"], counts["wrong"], counts["healthy records: healthy"]) == (3, 0, 3)
    assert dict(results)["bearing"].status == "not_assessed"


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
    assert channel["velocity_mm_s"] == pytest.approx(np.hypot(1.2, np.hypot(0.3, 0.1)), rel=0.02)
    assert channel["acceleration_g"] == pytest.approx(machine.samples.std(), rel=0.01)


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
        (Machine(noise_g=1e-4, shaft_lines=False), "stopped"),
        (Machine(noise_g=0, shaft_lines=False), "flat"),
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
        save(tmp_path / f"{'abcde'[number]}.npy", Machine(seconds=1).impacts(3.58, number % 2))
    (tmp_path / "d.npy").write_text("not vibration")
    words = "analyze", tmp_path, *OPTIONS, "--bearing", 6205, "--json"
    alone = fanwatch(*words)
    assert alone.code == 2 and "d.npy" in alone.err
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
    assert scores.first(batch.analyze(cwru / f"{number}.mat", scores.job(["DE"]))) == "anomaly"


def test_impacts_that_come_and_go_are_not_health(tmp_path, fanwatch):
    parts = [
        Machine(seconds=1, seed=at).impacts(0.5, 0.5 * int(on), jitter=0.3).samples
        for at, on in enumerate("1100011100101")
    ]
    np.save(tmp_path / "a.npy", np.concatenate(parts))
    assert fanwatch("analyze", tmp_path / "a.npy", *OPTIONS, "--json").json[0]["status"] != "healthy"


def snapshots(folder, sizes, name="{}.npy"):
    for number, g in enumerate(sizes):
        save(folder / name.format(number), Machine(seconds=1, seed=number).impacts(3.585, g))
    return "analyze", folder, *OPTIONS, "--bearing", 6205, "--json"


def test_snapshots_are_one_history_whose_forecast_uses_only_the_past(tmp_path, fanwatch):
    words = snapshots(tmp_path, [0] * 12 + list(np.geomspace(0.3, 2.5, 28)))
    results = fanwatch(*words, "--every", 7200).json
    severe = next(at for at, each in enumerate(results) if each["channels"][0]["severity"] == "severe")
    told = {at: each["forecast"] for at, each in enumerate(results) if each["forecast"]}
    assert min(told) > 12 and severe - 8 in told and max(told) < severe
    assert told[severe - 8]["soonest_h"] < 16 and 16 / 3 < told[severe - 8]["likely_h"] < 16 * 3
    untimed = fanwatch(*words).json[severe - 8]
    assert untimed["forecast"] is None and "--every" in untimed["not_assessed"][-1]
    for number in range(severe - 7, 40):
        (tmp_path / f"{number}.npy").unlink()
    assert fanwatch(*words, "--every", 7200).json[-1]["forecast"] == told[severe - 8]


def test_a_history_is_reported_by_its_latest_snapshot_and_its_true_times(tmp_path, fanwatch):
    (folder := tmp_path / "fan").mkdir()
    for day, g in zip((1, 2, 3, 4, 11, 12), (0, 0, 2, 2, 0, 0), strict=True):
        save(folder / f"2025-03-{day:02}.npy", Machine(seconds=1, seed=day).impacts(3.585, g))
    words = "analyze", folder, *OPTIONS, "--bearing", 6205
    assert [each["running_h"] for each in fanwatch(*words, "--json").json] == [0, 24, 48, 72, 240, 264]
    assert "2025-03-12.npy: healthy" in fanwatch(*words, "--report", tmp_path / "fan.html").out
    report = (tmp_path / "fan.html").read_text()
    assert "Latest: 2025-03-12.npy" in report and "Hours since the first file" in report


def test_several_histories_give_the_same_in_one_process_or_many(tmp_path, fanwatch, monkeypatch):
    for name, sizes in (("a", (0, 2, 2)), ("b", (0, 0, 0))):
        (tmp_path / name).mkdir()
        _, _, *options = snapshots(tmp_path / name, sizes)
    alone = fanwatch("analyze", tmp_path, *options, "--every", 3600).json
    assert [(each["status"][0], each["running_h"]) for each in alone] == list(
        zip("hffhhh", [0, 1, 2] * 2, strict=True)
    )
    monkeypatch.setattr(batch, "WORTH_WORKERS_S", 0)
    assert fanwatch("analyze", tmp_path, *options, "--every", 3600).json == alone


@pytest.mark.parametrize(("names", "last"), [(["1", "2", "3"], "fault"), (["a", "b", "c"], "healthy")])
def test_damage_does_not_heal_among_snapshots_and_other_files_stand_alone(tmp_path, fanwatch, names, last):
    machines = (
        Machine(seconds=1).impacts(3.585),
        Machine(seconds=1).impacts(3.585),
        Machine(seconds=1, noise_g=0.3),
    )
    for name, machine in zip(names, machines, strict=True):
        save(tmp_path / f"{name}.npy", machine)
    assert fanwatch("analyze", tmp_path, *OPTIONS, "--bearing", 6205, "--json").json[-1]["status"] == last


def test_an_array_is_diagnosed_as_its_file_is():
    healthy, damaged = Machine().samples, Machine(seed=1).impacts(3.585).samples
    assert diagnose(healthy, 12_800, rpm=1480, bearing=6205).status == "healthy"
    assert (
        diagnose(damaged, 12_800, rpm=1480, orders=[5.415, 3.585, 2.357, 0.398]).diagnoses[0].first.kind
        == "outer_race"
    )
    assert diagnose(5 * healthy, 12_800, rpm=1480, unit=None, healthy=healthy).status == "fault"
    for wrong in ({"unit": "V"}, {"rpm": "fast"}, {"healthy": damaged, "rpm": 1480}):
        with pytest.raises(FanwatchError):
            diagnose(healthy, 12_800, **wrong)


def test_an_array_may_come_with_a_configuration_file_and_must_be_real(tmp_path):
    (path := tmp_path / "fan.toml").write_text('[machine]\nrpm = 1480\nbearing = "6205"')
    samples = Machine().impacts(3.585).samples
    assert diagnose(samples, 12_800, config=str(path)).diagnoses[0].first.kind == "outer_race"
    assert diagnose(np.ma.masked_all(len(samples)), 12_800, config=path).status != "healthy"
    with pytest.raises(FanwatchError, match="real"):
        diagnose(samples * 1j, 12_800)


def test_a_slow_fan_gets_frames_long_enough_for_its_bearings(tmp_path, fanwatch):
    path = save(tmp_path / "slow.npy", Machine(180, seconds=10).impacts(3.585))
    (result,) = fanwatch("analyze", path, *OPTIONS[:4], "--rpm", 180, "--bearing", 6205, "--json").json
    assert faults(result) == ["outer_race"]


@pytest.mark.parametrize(
    ("settings", "rpm", "expected"),
    [
        ({}, 990, (4, 2)),
        ({}, 180, (12, 6)),
        ({}, 10, (20, 10)),
        ({"frame_s": 4}, 180, (4, 2)),
        ({"frame_hop_s": 1}, 180, (12, 1)),
    ],
)
def test_only_frames_that_were_not_set_grow_for_a_slow_shaft(settings, rpm, expected):
    analysis = Analysis(**settings).at_speed(rpm)
    assert (analysis.frame_s, analysis.frame_hop_s) == expected
    assert analysis.model_dump(exclude_unset=True) == settings


@pytest.mark.parametrize(("number", "nominal_rpm"), [(261, 1626), (261, 1938), (147, 1626)])
def test_a_nominal_speed_that_is_a_little_wrong_does_not_make_the_cage_the_shaft(cwru, number, nominal_rpm):
    result = batch.analyze(cwru / f"{number}.mat", scores.job(["DE"], rpm=nominal_rpm, bearing="6205"))
    assert (scores.first(result), result.rpm) == ("outer_race", pytest.approx(1722, abs=8))


def test_files_that_each_hold_one_signal_are_compared_whatever_it_is_called(tmp_path, fanwatch):
    np.savez(tmp_path / "a.npz", good=Machine().samples)
    np.savez(tmp_path / "b.npz", today=Machine(noise_g=0.2).samples)
    (result,) = fanwatch(
        "analyze", tmp_path / "b.npz", *OPTIONS, "--baseline", tmp_path / "a.npz", "--json"
    ).json
    assert result["status"] == "fault"


def test_snapshots_are_taken_in_the_order_of_their_own_dates(tmp_path, fanwatch):
    for day in ("2024-03-30", "2024-03-31", "2024-04-01"):
        rows = "\n".join(f"{value:.4f}" for value in Machine(seconds=0.5).samples)
        (tmp_path / f"fan_{day[8:]}-{day[5:7]}.csv").write_text(f"Start time: {day} 10:00:00\nDE (g)\n{rows}")
    assert [each["file"][-9:-7] for each in fanwatch("analyze", tmp_path, *OPTIONS, "--json").json] == [
        "30",
        "31",
        "01",
    ]


def test_one_blasted_snapshot_is_no_fault(tmp_path, fanwatch):
    for number in range(12):
        machine = Machine(seconds=1, seed=number)
        machine.samples += (number == 10) * np.convolve(
            machine.random.normal(size=12_800), np.hanning(400) / 30, "same"
        )
        save(tmp_path / f"{number}.npy", machine)
    results = fanwatch("analyze", tmp_path, *OPTIONS, "--json").json
    assert results[10]["channels"][0]["zone"] == "D" and [each["status"][0] for each in results[9:]] == list(
        "hnh"
    )
