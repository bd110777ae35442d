from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from edge.acquire.windows import cut_windows
from edge.diagnose.classifier import Classifier, load_model
from edge.formats import open_recording
from edge.formats.tdms_writer import writing_tdms
from edge.records import Block, Channel, Stream
from edge.train.datasets import dataset_from_arrays, load_dataset
from edge.train.training import evaluate, train
from hwsim.fan import ORDERS, SimulatedFan
from tests.train.rigs import model_of, signal

STREAM = Stream(12_800, (Channel("DE", "g"), Channel("tach", "V", "tachometer")), rpm=1500)


def run(rpm, order=None, per_turn=1, seconds=2.2):
    """Noise, impacts at `order` if it is given, and a tachometer."""
    turns = np.cumsum(np.broadcast_to(rpm, round(seconds * 12_800))) / 60 / 12_800
    noise = np.random.default_rng([int(np.mean(rpm)), int(order or 0)]).standard_normal(len(turns))
    impacts = 25 * np.diff(np.floor(turns * (order or 0)), prepend=0)
    return np.array([noise + impacts, 5.0 * (turns * per_turn % 1 < 0.2)])


def record(path, samples, **about):
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_tdms(path, STREAM, datetime.now(UTC), about) as writer:
        writer.write(Block(STREAM, 0, samples))


def speeds(samples, size, **choices):
    blocks = (Block(STREAM, at, samples[:, at : at + size]) for at in range(0, samples.shape[1], size))
    return [window.rpm for window in cut_windows(blocks, [0], **choices)]


@pytest.fixture(scope="module")
def rub_model():
    labels = ["normal", "rub"]
    dataset = dataset_from_arrays([signal(label, 0) for label in labels], labels, 12_000)
    return Classifier(model_of(dataset, classifier="logistic"))


def test_windows_follow_the_tachometer_at_any_block_size():
    samples = run(np.linspace(1400, 1000, 64_000), seconds=5)
    measured = speeds(samples, 64_000)
    assert measured == speeds(samples, 777)
    assert measured[0] == pytest.approx(1395, abs=10) and measured[-1] == pytest.approx(1080, abs=50)


def test_a_dead_or_miscounted_tachometer_leaves_the_nominal_speed():
    assert set(speeds(run(1200) * [[1], [0]], 4096)) == set(speeds(run(1200, per_turn=4), 4096)) == {1500}
    assert speeds(run(1200, per_turn=4), 4096, pulses_per_turn=4) == pytest.approx([1200] * 12, rel=0.002)


def test_training_takes_each_runs_speed_from_its_tachometer_and_the_rest_from_the_config(fanwatch, tmp_path):
    for label, order in {"normal": None, "inner_race": 5.415, "outer_race": 3.585}.items():
        for rpm in (900, 1500):
            record(tmp_path / f"rig/{label}{rpm}.tdms", run(rpm, order, 2), label=label, condition=str(rpm))
    (config := tmp_path / "fan.toml").write_text('[machine]\nbearing = "6205"\npulses_per_turn = 2\n')
    (score,) = fanwatch(
        "train", tmp_path / "rig", "--config", config, "-o", tmp_path / "m.onnx", "--json"
    ).json
    model = load_model(tmp_path / "m.onnx")
    assert score["split"] == "condition" and len(model.metadata.lines) == 2
    for example in load_dataset(tmp_path / "rig", config=config).examples:
        features = np.median([model.features(window) for window in example.windows(12_000)], axis=0)
        clear = [line.fault for line in model.metadata.lines if features[line.column] >= line.limit]
        assert (clear or ["normal"]) == [example.label.fault]
    assert [model.covers(rpm) for rpm in (700, 920, 1200, 1450, 1700)] == [False, True, False, True, False]
    assert "828 to 972 or 1380 to 1620 rpm" in (tmp_path / "m.md").read_text(encoding="utf-8")


def test_a_score_at_new_speeds_says_so_and_is_followed_by_one_at_the_trained_speeds():
    runs = list(product(("normal", "outer_race"), (900, 1500)))
    labels, rpms = zip(*runs, strict=True)
    arrays = [run(rpm, 3.585 * (label != "normal"))[0] for label, rpm in runs]
    dataset = dataset_from_arrays(arrays, labels, 12_800, rpm=rpms, conditions=rpms)
    new, trained = train(dataset, classifier="logistic").scores
    assert new.split == "condition" and "48 of 48 windows were tested at a new speed" in new.notes[0]
    assert trained.split == "time" and not any("new speed" in note for note in trained.notes)
    near = dataset_from_arrays(arrays, labels, 12_800, rpm=[1450, 1500] * 2, conditions=rpms)
    trained = train(near, classifier="logistic", other_speeds=False)
    assert [score.notes for score in trained.scores] == [()] and not Classifier(trained.model).reaches(1000)


def test_training_follows_the_tachometer_through_a_run_up(tmp_path):
    record(tmp_path / "a.tdms", run(np.linspace(800, 1500, 128_000), seconds=10), label="normal")
    *_, last = load_dataset(tmp_path).examples[0].windows(12_000)
    assert last.rpm == pytest.approx(1450, abs=70)


def test_a_recordings_own_speed_outranks_the_configs_but_not_the_option(tmp_path):
    record(tmp_path / "rig/a.tdms", run(1500) * [[1], [0]], label="normal")
    (config := tmp_path / "fan.toml").write_text("[machine]\nrpm = 1000\n")
    assert load_dataset(tmp_path / "rig", config=config).rpm == 1500
    assert load_dataset(tmp_path / "rig", config=config, rpm=1200).rpm == 1200


def test_a_tachometer_scores_as_well_as_typed_speeds_where_the_nominal_speed_fails(tmp_path):
    rows = {"tachometer": [], "typed": [], "nominal": []}
    for seed, (label, rpm) in enumerate(product(("normal", "inner_race", "outer_race"), (1480, 1040))):
        for name, tachometer in (("with", True), ("without", False)):
            fan = SimulatedFan(seed, rpm=rpm, tachometer=tachometer)
            if label != "normal":
                fan.set_fault(label)
            with writing_tdms(tmp_path / f"{name}{seed}.tdms", fan.stream, datetime.now(UTC)) as writer:
                writer.write(Block(fan.stream, 0, fan.read(40_000)))
        rows["tachometer"].append(f"with{seed}.tdms,{label},{rpm},")
        rows["typed"].append(f"without{seed}.tdms,{label},{rpm},{rpm}")
        rows["nominal"].append(f"without{seed}.tdms,{label},{rpm},")
    right = {}
    for name, lines in rows.items():
        (manifest := tmp_path / f"{name}.csv").write_text("\n".join(["file,label,condition,rpm", *lines]))
        (score,) = evaluate(load_dataset(manifest, orders=ORDERS.values()), classifiers="logistic")
        right[name] = score.summary()["right"]
    assert right["tachometer"] >= right["typed"] > 0.95 and right["nominal"] < 0.6


def test_a_listed_speed_outranks_a_tachometer_that_contradicts_it(tmp_path):
    record(tmp_path / "a.tdms", run(1200))
    record(tmp_path / "b.tdms", run(1230))
    (tmp_path / "manifest.csv").write_text("file,label,rpm\na.tdms,normal,1000\nb.tdms,rub,1200\n")
    assert [each.entry.rpm for each in load_dataset(tmp_path).examples] == pytest.approx(
        [1000, 1230], rel=0.002
    )


@pytest.mark.parametrize(
    ("rpm", "other_speeds", "judged"),
    [(1000, False, False), (1000, True, True), (600, True, False), (None, False, True)],
)
def test_a_model_gives_no_verdict_beyond_its_reach_if_it_knows_its_speeds(rpm, other_speeds, judged):
    labels = ["normal", "rub"]
    dataset = dataset_from_arrays([signal(label, 0) for label in labels], labels, 12_000, rpm=rpm)
    model = Classifier(model_of(dataset, classifier="logistic", other_speeds=other_speeds))
    assert all(model.classify_array(signal("rub", 1), 12_000, rpm=1.01 * (rpm or 1000)))
    assert any(model.classify_array(signal("rub", 1), 12_000, rpm=1500)) == judged


def test_a_released_model_covers_the_speeds_around_the_one_it_records():
    model = load_model("cwru")
    released = model.metadata.model_copy(update={"provenance": {}})
    assert released.speeds_rpm() == (pytest.approx((1409, 2113), abs=1),)
    assert load_model(Path(__file__).parents[1] / "stored/0.1.0/model.onnx").covers(None)


def test_uestc_is_named_at_the_other_speed(unpacked):
    paths = sorted(unpacked("uestc").glob("*_1.mat"))
    arrays = [open_recording(path, rate_hz=20_000).read()[:, :140_000] for path in paths]
    labels = [path.name[0].replace("N", "normal") for path in paths]
    rpms = [int(path.name.split("_")[1]) for path in paths]
    summary = evaluate(dataset_from_arrays(arrays, labels, 20_000, rpm=rpms, conditions=rpms))[0].summary()
    assert summary["right"] >= 0.9 and summary["wrong"] <= 0.02 and summary["healthy_wrong"] <= 0.02


@pytest.mark.parametrize(
    ("best", "distances", "speed_ratio", "verdict"),
    [
        (1, (2, 1.3), 1, "unknown"),
        (1, (2, 1.3), 1.17, "rub"),
        (1, (2, 1.3), 1 / 1.17, "rub"),
        (1, (3, 2.0), 1.5, "unknown"),
        (1, (0.8, 0.9), 1, "rub"),
        (1, (0.8, 0.9), 1.5, "unknown"),
        (0, (0.9, 0.8), 1.5, "normal"),
        (0, (1.3, 2), 1.17, "unknown"),
    ],
)
def test_a_new_speed_gives_a_fault_more_room_if_it_is_nearer_than_normal(
    rub_model, monkeypatch, best, distances, speed_ratio, verdict
):
    outputs = np.eye(2)[[best]], rub_model.metadata.novelty_limit * np.array([distances])
    monkeypatch.setattr(rub_model, "_session", SimpleNamespace(run=lambda *_: outputs))
    below_any_ceiling = np.array(rub_model.metadata.healthy_ceiling) - 1
    assert rub_model.judge(below_any_ceiling, speed_ratio).fault == verdict


def test_the_rotors_tones_are_followed_to_another_speed():
    def fan(label, rpm):
        simulated = SimulatedFan(3, rate_hz=12_000, rpm=rpm)
        if label != "normal":
            simulated.set_fault(label)
        return simulated.read(40_000)

    labels = ["normal", "unbalance", "misalignment", "blade_pass"]
    dataset = dataset_from_arrays([fan(label, 1480) for label in labels], labels, 12_000, rpm=1480)
    model = Classifier(model_of(dataset))
    for label in labels:
        verdicts = model.classify_array(fan(label, 1100), 12_000, 1100)
        assert np.mean([each.fault == label and each.new_speed for each in verdicts]) >= 0.8
