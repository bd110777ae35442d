import csv
import re

import numpy as np
import pyarrow
import pytest
from pyarrow import parquet

from edge.acquire.windows import Window
from edge.diagnose.classifier import load_model
from edge.dsp.entropy import rcmvmaape
from edge.errors import ConfigError
from edge.features import Recipe
from edge.features.entropy import channel_curves
from edge.features.settling import Settling
from edge.records import Block, Channel, Stream
from edge.reproduce.feature_report import sections
from edge.train.datasets import dataset_from_arrays, load_dataset
from edge.train.feature_table import feature_table, save_table
from edge.train.training import evaluate
from tests.train.rigs import folders, signal, write


def first_window(samples):
    return samples[:, :2048] - samples[:, :2048].mean(axis=1, keepdims=True)


def test_features_writes_a_row_for_each_window_and_the_papers_figures(fanwatch, tmp_path):
    folders(tmp_path, each=1)
    (tmp_path / "manifest.csv").write_text(
        "file,label,condition,rpm\nnormal/0.npz,normal,=1+1,900\nrub/0.npz,rub,,\n"
    )
    words = ["features", tmp_path, "--m", "4", "--A", "0.2", "--scales", "6", "-o"]
    assert fanwatch(*words, tmp_path / "t.csv", "--report", tmp_path / "r.html").code == 0
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [(row["label"], row["condition"], row["rpm"]) for row in rows] == (
        [("normal", "'=1+1", "900.0")] * 12 + [("rub", "", "")] * 12
    )
    expected = rcmvmaape(first_window(signal("normal", [0, 0])), 6, m=4, A=0.2)
    assert [float(rows[0][f"RCmvMAAPE {scale}"]) for scale in range(1, 7)] == pytest.approx(expected)
    report = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(title in report for title in ("Entropy against scale", "The mRMR order", "The best features"))
    assert re.search(r"as the paper ranks them: (\d, ){5}\d\.", report)

    assert not any(fanwatch(*words, tmp_path / name).code for name in ("t.parquet", "t.parquet", "t.csv"))
    in_python = feature_table(tmp_path, settings={"m": 4, "A": 0.2, "scales": 6})
    assert parquet.read_table(tmp_path / "t.parquet").equals(in_python)
    parquet.write_table(pyarrow.table({"mine": [1]}), tmp_path / "mine.parquet")
    assert [fanwatch(*words, tmp_path / name).code for name in ("mine.parquet", "manifest.csv")] == [2, 2]


@pytest.mark.parametrize("recipe", ["robust", "rcmvmaape", "entropy"])
def test_the_settings_are_stored_in_the_model_and_used_by_it(fanwatch, tmp_path, recipe):
    settings = ["--m", "3", "--delay", "2", "--A", "0.9", "--scales", "7", "--keep", "4"]
    words = ["--recipe", recipe, "--classifier", "logistic", "--split", "time", "-o", tmp_path / "m.onnx"]
    assert fanwatch("train", folders(tmp_path / "rig", each=1), *settings, *words).code == 0
    model, samples = load_model(tmp_path / "m.onnx"), signal("rub", 5)
    assert model.metadata.settings == {"m": 3, "delay": 2, "A": 0.9, "scales": 7}
    assert len(model.metadata.provenance["columns"]) == 4
    window = next(
        load_dataset(write(tmp_path / "new/rub/a.npz", samples).parents[1]).examples[0].windows(12_000)
    )
    curve = model.features(window)[:7]
    if recipe == "entropy":
        assert curve == pytest.approx(channel_curves(window, m=3, delay=2, A=0.9)[:7])
        assert curve.max() < np.log(6) < channel_curves(window)[:7].min()
    else:
        assert curve == pytest.approx(rcmvmaape(first_window(samples), 7, m=3, delay=2, A=0.9))
    assert model.classify(window).fault == "rub"


def test_each_fold_chooses_its_settings_without_the_windows_that_it_is_tested_on():
    noise = np.random.default_rng(0).standard_normal((4, 30_001))
    # Neighbours are alike in one faulty recording, and samples three apart in the other.
    arrays = [noise[0], noise[1] + np.roll(noise[1], 1), noise[2], noise[3] + np.roll(noise[3], 3)]
    dataset = dataset_from_arrays(arrays, ["normal", "rub"] * 2, 12_000, conditions=[0, 0, 1, 1])
    scores = evaluate(dataset, "rcmvmaape", "logistic", settings={"delay": [1, 3], "m": 3, "scales": 1})
    assert [score.settings["delay"] for score in scores] == [1, 3, [1, 3]]
    assert scores[-1].notes[-1].endswith("delay 3, m 3, scales 1; delay 1, m 3, scales 1.")


def test_train_scores_each_of_a_list_and_says_which_it_kept(fanwatch, tmp_path):
    words = ["train", folders(tmp_path / "rig", each=1), "--recipe", "rcmvmaape", "--classifier", "logistic"]
    words += ["--m", "2,5", "--scales", "3", "--keep", "9", "-o", tmp_path / "m.onnx"]
    shown = fanwatch(*words)
    assert load_model(tmp_path / "m.onnx").metadata.settings == {"m": 5, "scales": 3}
    assert "Each combination" in shown.out and "The saved model has m 5, scales 3, keep 9." in shown.out
    assert "mRMR has only 3 features" in shown.err
    (result,) = fanwatch(*words, "--json").json
    assert result["model_settings"]["m"] == 5
    assert [each["settings"]["m"] for each in result["combinations"]] == [2, 5]


def test_a_table_has_a_name_of_its_own_for_each_feature(tmp_path):
    twice = load_dataset(folders(tmp_path / "rig", each=1), channels="DE,DE")
    save_table(table := feature_table(twice, "entropy"), tmp_path / "t.parquet")
    assert parquet.read_table(tmp_path / "t.parquet")["DE 0-598 Hz RCMAAPE 3 (2)"].equals(
        table["DE 0-598 Hz RCMAAPE 3"]
    )
    with pytest.raises(ConfigError, match="gives 20 features, but names 1"):
        feature_table(twice, Recipe("misnamed", lambda window: window.entropy, lambda *_: ["one"]))
    with pytest.raises(ConfigError, match="leave out keep"):
        feature_table(twice, settings={"keep": 3})


def test_a_report_draws_few_curves_and_ranks_nothing_for_one_class(tmp_path):
    curves, order = sections(feature_table(folders(tmp_path, ["normal"], each=1), "entropy"))
    assert len(curves.parts) == 9 and curves.parts[-1] == "These are 8 of 54 curves."
    assert "only for two classes" in order.parts[0]


def test_a_tone_hardly_moves_the_entropy_recipe_though_it_moves_the_papers_curve():
    plain = first_window(signal("rub", 0))
    toned = plain + 3 * np.sin(2 * np.pi * 700 * np.arange(2048) / 2048)
    assert np.abs(rcmvmaape(toned) - rcmvmaape(plain)).max() > 0.3
    assert np.abs(channel_curves(Window(toned, 12_000)) - channel_curves(Window(plain, 12_000))).max() < 0.15


TIMES_S = np.arange(96_000) / 12_000


@pytest.mark.parametrize(
    ("offset_g", "settling_s"),
    [
        (np.exp(-TIMES_S / 0.7), 3),
        (0.1 * np.exp(-TIMES_S / 0.33), 1),
        (0.1 * np.exp(-TIMES_S / 1.2), 1.75),
        (-TIMES_S / 8, 8),
        (5 + 0 * TIMES_S, None),
        (np.sin(2 * np.pi * 1.3 * TIMES_S), None),
        (1.0 * (TIMES_S < 0.3), None),
    ],
)
def test_a_ramp_is_told_from_an_offset_a_slow_swing_and_a_knock(offset_g, settling_s):
    stream, noise = (
        Stream(12_000, (Channel("DE"), Channel("FE"))),
        np.random.default_rng(0).normal(0, 0.05, (2, 96_000)),
    )
    watch = Settling(stream)
    watch.push(Block(stream, 0, noise + np.outer([1, 0], offset_g)))
    assert watch.ramps() == ({"DE": pytest.approx(settling_s, abs=0.5)} if settling_s else {})


def test_a_settling_start_is_reported_and_left_out(fanwatch, tmp_path):
    samples = 0.02 * signal("normal", 0, seconds=8) + np.exp(-TIMES_S / 0.7)
    write(tmp_path / "rig/normal/a.npz", samples)
    result = fanwatch("features", tmp_path / "rig", "-o", tmp_path / "t.parquet")
    assert "still settling" in result.err
    start_s = min(parquet.read_table(tmp_path / "t.parquet")["start_s"].to_pylist())
    assert 2 < start_s < 4
    assert feature_table(dataset_from_arrays([samples], ["normal"], 12_000))["start_s"][0].as_py() == start_s
