import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.inputs import Choices, open_input
from edge.errors import RecordingError
from edge.formats.tdms_writer import writing_tdms
from edge.records import Block, Channel, Stream
from edge.train import extraction
from edge.train.datasets import load_dataset
from edge.train.extraction import extract
from edge.train.splits import KEPT, choose_folds
from tests.train.rigs import folders, signal, write


def classes(dataset):
    return list(map(str, dataset.classes))


def census(source):
    return extract(load_dataset(source), lambda window: np.array([window.start_s]))


def manifest(folder, text):
    for seed, name in enumerate("abcdefgh"):
        write(folder / "takes" / f"{name}.npz", signal("normal", seed, seconds=0.7))
    (folder / "Manifest.csv").write_text(text, encoding="utf-8")
    return folder


def test_folders_name_the_classes_and_known_faults_get_their_usual_spelling(tmp_path):
    for seed, name in enumerate(["Healthy", "Inner Race", "inner-race/monday", "Lüfter-Riss"]):
        write(tmp_path / name / "take.npz", signal("rub", seed))
    assert classes(load_dataset(tmp_path)) == ["normal", "Lüfter-Riss", "inner_race"]


def test_a_recordings_own_label_outranks_its_folder(tmp_path):
    stream = Stream(12_800, (Channel("DE", "g"),), rpm=1480)
    (tmp_path / "monday").mkdir()
    for name, about in {"a": {"label": "normal"}, "monday/b": {"label": "rub", "severity": "2"}}.items():
        with writing_tdms(tmp_path / f"{name}.tdms", stream, datetime.now(UTC), about) as writer:
            writer.write(Block(stream, 0, signal(about["label"], 0, channels=1)))
    dataset = load_dataset(tmp_path)
    assert (classes(dataset), dataset.rpm, dataset.rate_hz) == (["normal", "rub 2"], 1480, 12_000)


@pytest.mark.parametrize("names", [("de", "FE"), ("ai0", "ai1")])
def test_recordings_in_volts_get_the_configured_sensitivities_and_bearing_as_in_replay(tmp_path, names):
    sensors = [
        {"name": "DE", "sensitivity_mv_g": 100, "bearing": "6205"},
        {"name": "FE", "sensitivity_mv_g": 10},
    ]
    stream, config = Stream(12_000, tuple(Channel(name, "V") for name in names)), Config(channels=sensors)
    in_g = signal("rub", 0)
    with writing_tdms(tmp_path / "a.tdms", stream, datetime.now(UTC), {"label": "rub"}) as writer:
        writer.write(Block(stream, 0, in_g * [[0.1], [0.01]]))
    dataset = load_dataset(tmp_path, channels=names, config=config)
    trained_on = next(dataset.examples[0].windows(12_000)).samples
    replayed = open_input(tmp_path / "a.tdms", Choices(names), config, None)[0].read()[:, :2048]
    assert trained_on.std(axis=1) == pytest.approx(in_g[:, :2048].std(axis=1))
    assert trained_on.std(axis=1) == pytest.approx(replayed.std(axis=1))
    assert dataset.orders.inner == pytest.approx(5.415, abs=0.01)


def test_a_manifest_is_read_as_a_spreadsheet_saves_it(tmp_path):
    text = (
        "\ufeffRig B\n\nFile;Label;Severity;RPM;Notes\ntakes\\a.npz;RUB;0,5;1480,5;x\ntakes/b.npz;rub.;0.5\n"
    )
    dataset = load_dataset(manifest(tmp_path, text))
    assert (classes(dataset), dataset.rpm) == (["RUB 0,5"], 1480.5)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "lists 0 recordings"),
        ("takes/a.npz,", "has no label"),
        (",rub", "line 2: file"),
        ("takes/a.npz,\x1b[32mrub", "line 2: label"),
        ("takes/z.npz,rub", "z.npz"),
        ("takes/a.npz,Unknown", "another label"),
        ("takes/a.npz,rub,fast", "line 2: rpm 'fast'"),
        ('takes/a.npz,rub,"1,480"', "thousands separator"),
        ("takes/a.npz,rub\ntakes/a.npz,normal", "are one recording"),
    ],
)
def test_a_faulty_manifest_is_refused_with_the_cause(tmp_path, rows, cause):
    with pytest.raises(RecordingError, match=cause):
        load_dataset(manifest(tmp_path, f"file,label,rpm\n{rows}\n"))


def test_mixed_rates_are_resampled_to_below_the_slowest_loggers_filter_and_never_up(tmp_path):
    write(tmp_path / "normal/a.npz", signal("normal", 0), 48_000)
    write(tmp_path / "rub/a.npz", signal("rub", 0), 5120)
    assert load_dataset(tmp_path).rate_hz == 4096
    with pytest.raises(RecordingError, match=r"\(rub\) has 5120 samples a second"):
        load_dataset(tmp_path, model_rate_hz=12_000)


def test_only_the_sensors_that_all_recordings_have_are_used_in_one_order(tmp_path):
    write(tmp_path / "normal/a.npz", signal("normal", 0))
    write(tmp_path / "rub/a.npz", signal("rub", 0, channels=3), names=("BA", "fe", "de"))
    assert [each.signals for each in load_dataset(tmp_path).examples] == [("DE", "FE"), ("de", "fe")]
    with pytest.raises(RecordingError, match="would learn the sensor"):
        load_dataset(tmp_path, channels=["1"])


def test_classes_with_more_or_fewer_unnamed_columns_are_refused_until_the_user_chooses(tmp_path):
    for count, label in enumerate(["normal", "rub"], 2):
        (tmp_path / label).mkdir()
        np.save(tmp_path / label / "a.npy", signal(label, 0, channels=count))
    with pytest.raises(RecordingError, match="the channels differ"):
        load_dataset(tmp_path, rate_hz=12_000)
    assert load_dataset(tmp_path, rate_hz=12_000, channels=["2"]).channels == ("ch2",)


def test_qpzz_files_are_labelled_by_their_names_and_never_feed_their_velocity_column(tmp_path):
    for seed, name in enumerate(["normal880", "dianshi880-1"]):
        np.savetxt(tmp_path / f"{name}.txt", signal("rub", seed, channels=9, seconds=0.1).T, delimiter="\t")
    dataset = load_dataset(tmp_path)
    assert (classes(dataset), dataset.rate_hz) == (["normal", "pitting"], 5120)
    assert dataset.channels == ("input_motor", "output_load_y")
    assert {each.entry.condition for each in dataset.examples} == {"880", "880-1"}


def test_a_recording_without_a_window_is_refused_by_name(tmp_path):
    write(folders(tmp_path) / "rub/short.npz", signal("rub", 9, seconds=0.1))
    with pytest.raises(RecordingError, match=r"short\.npz: has no usable window"):
        census(tmp_path)


def test_a_long_recording_is_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_WINDOWS", 20)
    write(tmp_path / "rub/long.npz", signal("rub", 0, seconds=12))
    table = census(tmp_path)
    assert table.numbers.tolist() == list(range(0, 70, 4))
    assert table.features[:, 0] == pytest.approx(table.numbers * 2048 / 12_000)
    assert [window.start_s for window in table.take([1, 5]).windows()] == table.features[[1, 5], 0].tolist()


ROWS = ["normal,1,h", "normal,2,h", "rub,1,p", "rub,2,p", "rub,1,q", "rub,2,q"]


@pytest.mark.parametrize(
    ("header", "count", "strictest"),
    [
        ("condition,bearing", 6, "bearing"),
        ("condition,bearing", 4, "condition"),
        ("x,y", 6, "recording"),
        ("condition,bearing", 3, "time"),
    ],
)
def test_the_default_split_is_the_strictest_the_data_allows(tmp_path, header, count, strictest):
    rows = [f"takes/{name}.npz,{row}" for name, row in zip("abcdef", ROWS[:count], strict=False)]
    table = census(manifest(tmp_path, "\n".join([f"file,label,{header}", *rows])))
    folds = choose_folds(table, None)
    assert folds.split == strictest
    assert ("Leaky" in str(folds.notes)) == (strictest == "time")
    assert ("healthy bearing cannot be held out" in str(folds.notes)) == (strictest == "bearing")
    for held in folds.held if strictest != "time" else ():
        group = table.column(lambda each: getattr(each.entry, strictest, None) or each.sha256)
        assert set(group[held]) & set(group[~held]) <= {"h"}
        assert set(table.classes[~held]) == {0, 1}


def test_copies_of_a_recording_are_held_out_together_and_a_lone_class_is_not(tmp_path):
    folders(tmp_path, ["rub"])
    shutil.copy(tmp_path / "rub/0.npz", tmp_path / "rub/copy.npz")
    write(tmp_path / "normal/only.npz", signal("normal", 5))
    table = census(tmp_path)
    folds = choose_folds(table, "recording")
    lone, first, second, copy = (set(folds.of_row[table.recordings == each]) for each in range(4))
    assert lone == {KEPT} != first == copy != second
    assert "Not tested" in folds.notes[0]
    with pytest.raises(RecordingError, match="second bearing"):
        choose_folds(table, "bearing")
