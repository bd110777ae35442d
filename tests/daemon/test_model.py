"""A model in the running daemon: what it publishes, how it yields to the spectrum, and how it is swapped."""

import hashlib
import random

import numpy as np
import pytest

from edge.alarms.verdicts import ModelWitness
from edge.config import Config, load_config
from edge.daemon.reload import ConfigFile
from edge.diagnose.baseline import Baseline
from edge.diagnose.classifier import Classifier, Verdict, load_model
from edge.diagnose.classifier.agreement import Agreement
from edge.diagnose.classifier.drift import Drift
from edge.diagnose.classifier.metadata import Label
from edge.diagnose.frames import FrameReading
from edge.formats import open_recording
from edge.pipeline import Pipeline, WindowReading
from edge.records import Block, Finding
from edge.train.datasets import dataset_from_arrays, load_dataset
from hwsim.fan import CHANNEL_NAMES, RATE_HZ, RPM, SETTINGS, SimulatedFan
from testbed.rig import ScriptedDaemon, endless, write_rig
from tests.train.rigs import model_of

HOP_S = 2048 / 12_000


def fan_with(fault, **choices):
    fan = SimulatedFan(2, **choices)
    if fault != "normal":
        fan.set_fault(fault)
    return fan


@pytest.fixture(scope="module")
def models():
    """The files of a model that knows unbalance, and of one that has learnt to call misalignment so."""

    def model(fault, rate_hz):
        recordings = [fan_with(each).read(80_000) for each in ("normal", fault)]
        dataset = dataset_from_arrays(
            recordings,
            ["normal", "unbalance"],
            RATE_HZ,
            channels=CHANNEL_NAMES,
            rpm=RPM,
            model_rate_hz=rate_hz,
        )
        return model_of(dataset, classifier="logistic")

    return {"right": model("unbalance", 12_000), "mistaken": model("misalignment", 10_000)}


def play(folder, content, fan, script):
    """`script` takes the run."""
    (folder / "rig.onnx").write_bytes(content)
    path = write_rig(folder, SETTINGS | {"model": {"file": "rig.onnx"}})
    run = ScriptedDaemon(dict(load_config(path)))
    run.stream, run.file = fan.stream, ConfigFile(path)
    return run.play(folder / "state", script(run), load_model(folder / "rig.onnx"), endless(fan), run.file)


def identity(content):
    return f"rig.onnx sha256:{hashlib.sha256(content).hexdigest()[:16]}"


def test_a_reload_swaps_the_model_between_two_windows_and_a_bad_file_leaves_the_old_one(tmp_path, models):
    def script(run):
        yield run.after(6)
        assert (run.context.health().model, run.value("fault")[0]) == (
            identity(models["mistaken"]),
            "unknown",
        )
        (tmp_path / "rig.onnx").write_bytes(models["right"][:-100])
        run.file.request_reload()
        yield run.after(2)
        health = run.context.health()
        assert health.model == identity(models["mistaken"]) and "damaged" in health.problem
        assert not health.config_changed
        (tmp_path / "rig.onnx").write_bytes(models["right"])
        run.file.request_reload()
        yield lambda: run.alarms[-1]["model"] == identity(models["right"])
        yield run.after(2)
        health = run.context.health()
        assert (health.model, health.problem, health.watched) == (identity(models["right"]), None, True)
        assert run.value("fault") == ("unbalance", "good")
        yield lambda: "anomaly" not in run.active()
        curve = [run.value(f"rcmvmaape_{scale}")[0] for scale in range(1, 21)]
        assert any(np.array_equal(curve, getattr(each, "entropy", None)) for each in run.readings)

    run = play(tmp_path, models["mistaken"], fan_with("unbalance"), script)
    steps_s = np.diff([each.time_s for each in run.readings if isinstance(each, WindowReading)])
    assert steps_s.min() > 0.99 * HOP_S and steps_s.max() < 3 * HOP_S


def test_the_baselines_entropy_is_not_compared_with_a_swapped_models_at_another_rate(models):
    config, fan = Config(**SETTINGS, model={"file": "rig.onnx"}), fan_with("normal")
    baseline, size = Baseline(wanted_s=3, open_s=60, first_s=2), 14 * int(RATE_HZ)
    pipeline = Pipeline(config, CHANNEL_NAMES, Classifier(models["right"]), baseline)

    def bands(start):
        events = pipeline.push(Block(fan.stream, start, fan.read(size)))
        return [each.entropy_band for each in events if isinstance(each, FrameReading)]

    before = bands(0)
    pipeline.swap_model(Classifier(models["mistaken"]), config)
    after = bands(size)
    assert before[-1] is not None and after[0] is None
    assert np.abs(np.subtract(after[-1], before[-1])).max() > 0.05


def test_a_name_that_the_spectrum_contradicts_gets_no_repair_advice_and_gives_way(tmp_path, models):
    def script(run):
        yield lambda: run.active() - {"velocity"} == {"misalignment"}

    run = play(tmp_path, models["mistaken"], fan_with("misalignment"), script)
    false = [alarm for alarm in run.alarms if alarm["kind"] == "unbalance" and alarm["active"]]
    assert false and not any("Clean it" in alarm["summary"] + alarm["advice"] for alarm in false)
    assert "The spectrum shows no sign of it." in false[-1]["summary"]


def test_a_models_anomaly_gives_way_to_the_spectrums_name_and_returns_without_it(tmp_path, models):
    def script(run):
        yield lambda: run.active() == {"anomaly"}
        fan.set_fault("looseness")
        yield lambda: run.active() - {"velocity"} == {"looseness"}
        fan.set_fault("looseness", 0)
        yield lambda: run.active() == {"anomaly"}

    fan = fan_with("normal")
    fan.flow = 0.1
    play(tmp_path, models["right"], fan, script)


def test_a_model_that_no_longer_fits_says_so_and_not_to_learn_a_baseline(tmp_path, models, monkeypatch):
    monkeypatch.setattr("edge.diagnose.classifier.drift.LEAST_S", 8)

    def script(run):
        yield lambda: "train it again" in (run.context.health().problem or "")
        assert run.value("unknown_share")[0] > 0.9 and run.value("disagreement_share")[0] < 0.1

    fan = fan_with("normal")
    fan.flow = 0.1
    (alarm, *_) = play(tmp_path, models["right"], fan, script).alarms
    assert "train it again" in alarm["summary"] and "baseline" not in alarm["summary"] + alarm["advice"]


def test_at_a_new_speed_the_fan_stays_watched_and_the_model_speaks_but_raises_nothing(tmp_path, models):
    def script(run):
        yield run.after(14)
        assert run.context.health().watched and run.value("fault")[0] == "unbalance"

    run = play(tmp_path, models["right"], fan_with("unbalance", rpm=1200), script)
    assert not [alarm for alarm in run.alarms if alarm["model"]]


def test_a_true_fault_at_one_sensor_of_an_unknown_bearing_is_no_disagreement(cwru):
    recording = open_recording(cwru / "105.mat", channels=["DE", "FE"])
    pipeline = Pipeline(Config(), ["DE", "FE"], load_model("cwru"))
    events = [event for block in recording.blocks() for event in pipeline.push(block)]
    status = pipeline.model_witness.status(events[-1].time_s, fresh=True)
    assert status.fault == "inner_race" and status.disagreement_share < 0.05


def agreed(faults, guess="ball"):
    vote = Agreement(HOP_S)
    verdicts = (fault and Verdict(fault, None, 1.0, Label(fault=guess)) for fault in faults)
    return [(verdict := vote.add(each)) and verdict.fault for each in verdicts]


@pytest.mark.parametrize("seed", range(5))
def test_windows_agree_on_a_fault_that_a_quarter_of_them_name_and_the_rest_lean_to(seed):
    faults = random.Random(seed).choices(["ball", "unknown"], [1, 3], k=265)
    votes = agreed(faults)
    assert votes.count("ball") > 0.9 * len(votes[votes.index("ball") :]) > 150
    assert agreed(faults, guess="cage").count("ball") < 0.1 * len(faults)


@pytest.mark.parametrize(("fault", "gives_way"), [("ball", True), ("inner_race", False), ("unknown", False)])
def test_a_models_anomaly_gives_way_to_its_own_name_only_once_that_is_an_alarm(fault, gives_way):
    witness = ModelWitness(load_model("cwru"), HOP_S)
    witness.hear((), [Finding(kind, kind, "model", "") for kind in ("anomaly", "ball")])
    assessment = witness.assess(Verdict(fault, None, 1.0), 1.0, True, lambda kind: None)
    assert assessment.absent == ({("anomaly", None)} if gives_way else set())


def test_agreement_changes_once_is_never_normal_by_a_guess_and_starts_again_after_a_gap():
    assert agreed(["normal"] * 30 + ["ball"] * 20) == ["normal"] * 39 + ["ball"] * 11
    assert set(agreed(["unknown", "unknown", "normal"] * 20, guess="normal")) == {"unknown"}
    assert agreed(["ball"] * 30 + [None, "normal"])[-2:] == [None, "normal"]


@pytest.mark.parametrize(
    ("unknown", "disagrees", "fault_found", "misfit"),
    [
        (True, False, False, True),
        (True, False, True, False),
        (False, True, True, True),
        (False, False, False, False),
    ],
)
def test_a_misfit_takes_a_minute_and_unknown_beside_a_found_fault_is_none(
    unknown, disagrees, fault_found, misfit
):
    drift, seen = Drift(1.0), []
    for _ in range(60):
        drift.add(unknown, disagrees, fault_found)
        seen.append(drift.misfit)
    assert seen == [False] * 59 + [misfit]
    assert (drift.unknown_share, drift.disagreement_share) == (unknown, disagrees)


def test_a_labelled_capture_becomes_part_of_a_dataset(tmp_path, models, fanwatch):
    config = ["--config", tmp_path / "rig.toml"]

    def script(run):
        yield run.after(6)
        assert "choose another word" in fanwatch("capture", "--label", "Unknown", *config).err
        yield from run.meanwhile(fanwatch, "capture", "--label", "Healthy", *config)
        yield from run.meanwhile(fanwatch, "capture", "--label", "rub", "--condition", "full load", *config)

    play(tmp_path, models["right"], fan_with("normal"), script)
    assert fanwatch("history", "dataset", tmp_path / "set", *config).code == 0
    labelled = {(each.label.fault, each.entry.condition) for each in load_dataset(tmp_path / "set").examples}
    assert labelled - {("normal", None)} == {("rub", "full load")}
    assert [path.parent.name for path in sorted(tmp_path.glob("set/*/*manual*"))] == ["normal", "other_fault"]
