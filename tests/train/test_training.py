import runpy
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import decimate

from edge.acquire.windows import Window
from edge.config.bearings import CATALOGUE
from edge.diagnose.classifier import Classifier, Verdict, load_model
from edge.diagnose.classifier.metadata import Label
from edge.errors import ModelError
from edge.features import Recipe, register
from edge.train import transformer
from edge.train.datasets import load_dataset
from edge.train.scores import Score
from edge.train.training import evaluate, train
from tests.train.rigs import folders, model_of, signal, write


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return folders(tmp_path_factory.mktemp("data") / "rig", ["normal", "rub", "inner_race"])


def says(model, label, seed=99):
    samples = signal(label, seed)[:, :2048]
    return model.classify(Window(samples - samples.mean(axis=1, keepdims=True), 12_000)).fault


def test_train_writes_a_model_that_replay_runs_and_evaluate_scores(fanwatch, rig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (result,) = fanwatch("train", rig, "--json").json
    assert (result["model"], result["split"], result["accuracy"], result["wrong"]) == (
        "rig.onnx",
        "recording",
        1,
        0,
    )
    card = Path("rig.md").read_text(encoding="utf-8")
    assert all(
        part in card for part in ("## Data", "Holding out whole recordings", "| rub | 0 |", "## Limits")
    )

    new = write(tmp_path / "new/rub/a.npz", signal("rub", 77))
    events = fanwatch("replay", new, "--model", "rig.onnx", "--speed", "max", "--json").json
    replayed = [event["fault"] for event in events if event["type"] == "window"]
    (score,) = fanwatch("evaluate", "new", "--model", "rig.onnx", "--json").json
    assert score["right"] == replayed.count("rub") / len(replayed) > 0.8
    assert "Leaky" in fanwatch("evaluate", rig, "--model", "rig.onnx").out
    assert says(load_model("rig.onnx"), 4000) == "unknown"


def test_the_seed_decides_the_model_byte_for_byte(tmp_path):
    dataset = load_dataset(folders(tmp_path, each=1))
    first, again = (train(dataset, seed=1) for _ in range(2))
    assert (first.model, first.card) == (again.model, again.card)
    assert (
        Classifier(first.model).metadata.novelty_limit != Classifier(model_of(dataset)).metadata.novelty_limit
    )
    assert "Leaky" in first.card


def test_evaluate_compares_recipes_and_classifiers(fanwatch, tmp_path):
    words = ["--recipe", "robust,rcmvmaape", "--classifier", "svm", "--classifier", "logistic"]
    result = fanwatch(
        "evaluate", folders(tmp_path / "rig"), *words, "--json", "--report", tmp_path / "r.html"
    )
    assert [(row["recipe"], row["classifier"], row["accuracy"]) for row in result.json] == [
        (recipe, classifier, 1) for recipe in ("robust", "rcmvmaape") for classifier in ("svm", "logistic")
    ]
    assert "Holding out whole recordings" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_labels_that_mean_nothing_score_no_better_than_chance_and_lack_confidence(tmp_path):
    for take in range(16):
        write(tmp_path / f"class {take % 2}" / f"{take}.npz", signal(900, take, seconds=1.1))
    summary = evaluate(load_dataset(tmp_path))[0].summary()
    assert summary["accuracy"] < 0.65
    assert summary["confidence"] < 0.7


def test_a_class_that_differs_by_its_sample_rate_alone_cannot_be_learnt(tmp_path):
    for take, noise in enumerate(np.random.default_rng(0).standard_normal((8, 1, 120_000))):
        if take % 2:
            write(tmp_path / f"rub/{take}.npz", decimate(noise, 4), 12_000)
        else:
            write(tmp_path / f"normal/{take}.npz", noise, 48_000)
    summary = evaluate(load_dataset(tmp_path))[0].summary()
    assert (summary["right"] + summary["healthy_normal"]) / 2 < 0.7


@pytest.mark.parametrize(("tone", "hiss"), [(0.3, 1), (1, 1e-4)])
def test_a_fault_that_is_one_high_tone_is_learnt_however_faint_or_loud(tmp_path, tone, hiss):
    for take, noise in enumerate(np.random.default_rng(0).standard_normal((6, 1, 36_000))):
        mesh = take % 2 * tone * np.sin(2 * np.pi * 2300 * np.arange(36_000) / 12_000)
        write(tmp_path / ("gear" if take % 2 else "normal") / f"{take}.npz", hiss * noise + mesh)
    summary = evaluate(load_dataset(tmp_path))[0].summary()
    assert min(summary["right"], summary["healthy_normal"]) > 0.9


def test_what_is_held_out_changes_nothing_in_a_model(tmp_path):
    rows = [f"{label}/{take}.npz,{label}," for label in ("normal", "rub") for take in (0, 1)]
    rows += ["normal/aside.npz,normal,yes", "rub/aside.npz,rub,yes"]
    (folders(tmp_path) / "manifest.csv").write_text("\n".join(["file,label,hold_out", *rows]))
    models = set()
    for hz in (900, 4000):
        write(tmp_path / "normal/aside.npz", signal(hz, 50))
        write(tmp_path / "rub/aside.npz", signal(hz + 300, 51))
        models.add(train(load_dataset(tmp_path, rpm=1750, orders=CATALOGUE["6205"]), split="time").model)
    assert len(models) == 1


def test_a_recipe_learns_its_settings_from_training_windows_alone(rig):
    counts = []

    def learn(windows, labels, seed):
        counts.append(len(windows))
        return {"scales": 6}

    recipe = Recipe("short", lambda window, scales: window.entropy[: int(scales)], fit=learn)
    trained = train(load_dataset(rig), recipe)
    *folds, final = counts
    assert sum(final - count for count in folds) == final
    assert Classifier(trained.model).metadata.settings == {"scales": 6}


def test_a_recipe_may_give_a_table_of_features(tmp_path):
    recipe = Recipe("table", lambda window: window.entropy.reshape(4, 5))
    assert says(Classifier(model_of(load_dataset(folders(tmp_path)), recipe)), "rub") == "rub"


def test_the_vmd_chain_becomes_a_model_like_any_other(tmp_path, monkeypatch):
    monkeypatch.setattr(transformer, "tune_vmd", lambda *_: (2, 500.0))  # the search has tests of its own
    model = Classifier(model_of(load_dataset(folders(tmp_path)), "vmd"))
    assert (model.metadata.settings, model.metadata.provenance["classifier"]) == (
        {"modes": 2, "alpha": 500},
        "svm",
    )
    assert [says(model, "normal"), says(model, "rub")] == ["normal", "rub"]


def test_an_installed_package_adds_a_recipe(fanwatch, rig, tmp_path, monkeypatch):
    (tmp_path / "lab_recipes.py").write_text(
        "from edge.features import Recipe\nCOARSE = Recipe('coarse', lambda window: window.entropy[:4])"
    )
    (about := tmp_path / "lab-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[fanwatch.recipes]\ncoarse = lab_recipes:COARSE\n")
    with monkeypatch.context() as installed:
        installed.syspath_prepend(tmp_path)
        assert fanwatch("train", rig, "--recipe", "coarse", "-o", tmp_path / "m.onnx").code == 0
        assert says(load_model(tmp_path / "m.onnx"), "rub") == "rub"
    with pytest.raises(ModelError, match="install the package"):
        load_model(tmp_path / "m.onnx")
    with pytest.raises(ModelError, match="already a recipe"):
        register(Recipe("robust", np.ravel))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["train", "nowhere"], "not a dataset"),
        (["train", "rig/rub"], "has no label"),
        (["train", "rig", "--recipe", "best"], "there are robust, rcmvmaape, entropy, vmd"),
        (["train", "rig", "--bearing", "6205"], "--rpm"),
        (["train", "rig", "--orders", "5,x"], "orders"),
        (["train", "rig", "-o", "no/such.onnx"], "cannot be written"),
        (["train", "rig", "-o", "notes.onnx"], "notes.md: is there already"),
        (["evaluate", "rig", "--split", "load"], "choose from bearing"),
        (["evaluate", "rig", "--classifier", "cnn"], "choose from kelm"),
        (["evaluate", "rig", "--model", "cwru", "--split", "time"], "as it was saved"),
        (["evaluate", "rig", "--model", "cwru", "--channels", "DE"], "the model takes DE, FE"),
        (["evaluate", "rig", "--model", "cwru", "--m", "4"], "as it was saved"),
        (["train", "rig", "--m", "4,9"], "m must be a whole number from 2 to 7"),
        (["train", "rig", "--m", "four"], "--m four: give a number"),
        (["train", "rig", "--A", "nan"], "--A"),
        (["train", "rig", "--keep", "0"], "whole numbers from 1"),
        (["train", "rig", "--scales", "100", "--delay", "9"], "needs 3799 samples"),
        (["train", "rig", "--recipe", "vmd", "--m", "4"], "not vmd"),
        (["features", "rig"], "give a table"),
        (["features", "rig", "-o", "notes.md"], "must end in .csv or .parquet"),
        (["features", "rig", "-o", "t.csv", "--m", "3,4"], "one value for each"),
        (["evaluate", "cwru"], "fanwatch fetch cwru"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(fanwatch, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(folders(tmp_path / "rig", each=1).parent)
    monkeypatch.setenv("FANWATCH_DATA", str(tmp_path))
    Path("notes.md").write_text("mine")
    result = fanwatch(*words)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert cause in result.err


def test_shares_count_a_wrong_size_as_inaccurate_but_not_as_wrong():
    small, large, healthy = (
        Label(fault="ball", severity="1"),
        Label(fault="ball", severity="2"),
        Label(fault="normal"),
    )
    outcomes = [
        (small, Verdict("ball", "1", 1, small)),
        (small, Verdict("ball", "2", 1, large)),
        (small, Verdict("unknown", None, 0, small)),
        (small, Verdict("normal", None, 1, healthy)),
        (healthy, Verdict("ball", "1", 1, small)),
    ]
    keys = ("accuracy", "right", "unknown", "wrong", "missed", "healthy_wrong", "all_right")
    for by_type, accuracy in ((False, 0.4), (True, 0.6)):
        summary = Score("", "", "", None, by_type, tuple(outcomes)).summary()
        assert [summary[key] for key in keys] == [accuracy, 0.5, 0.25, 0.25, 0.25, 1, 0.4]


@pytest.fixture(scope="module")
def bearings(cwru):
    return load_dataset("cwru")


def test_the_default_recipe_holds_at_another_load_and_on_another_bearing(bearings):
    load, bearing = (evaluate(bearings, split=split)[0].summary() for split in ("condition", None))
    assert load["accuracy"] >= 0.995 and load["unknown"] <= 0.05 and load["healthy_wrong"] <= 0.01
    assert bearing["split"] == "bearing" and bearing["missed"] == 0
    assert bearing["accuracy"] >= 0.75 and bearing["unknown"] <= 0.5 and bearing["wrong"] <= 0.05


def test_entropy_alone_holds_at_another_load(bearings):
    """On about the last two seconds of each record. The healthy ones are shorter."""
    starts_s = (3 if each.label.fault == "normal" else 8.5 for each in bearings.examples)
    cut = [
        replace(each, settling_s=start_s) for each, start_s in zip(bearings.examples, starts_s, strict=True)
    ]
    (score,) = evaluate(replace(bearings, examples=tuple(cut)), "entropy", split="condition")
    assert score.summary()["accuracy"] >= 0.97 and score.summary()["healthy_wrong"] <= 0.02


def test_the_example_shows_that_the_daemon_agrees(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/train_and_check.py"))
    assert "same verdict on all 12 windows" in capsys.readouterr().out


def test_snapshots_of_one_window_each_are_enough(tmp_path):
    for take, label in enumerate(["normal", "rub"] * 12):
        write(tmp_path / label / f"{take}.npz", signal(label, take, seconds=0.2))
    assert evaluate(load_dataset(tmp_path), classifiers="svm")[0].summary()["accuracy"] == 1
