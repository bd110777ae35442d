import numpy as np
import pytest
from scipy.io import savemat
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from edge.diagnose.classifier import Classifier
from edge.errors import FanwatchError, ModelError, RecordingError
from edge.features import Recipe
from edge.train.datasets import dataset_from_arrays, load_dataset
from edge.train.training import evaluate_model, train
from tests.train.rigs import folders, model_of, signal

LABELS = ["normal", "rub"]
ARRAYS = [signal(label, 0) for label in LABELS]


@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(5),
        RidgeClassifier(),
        GridSearchCV(make_pipeline(PCA(3), SVC(decision_function_shape="ovo")), {"svc__C": [1, 9]}, cv=2),
        KNeighborsClassifier(3),
    ],
    ids=lambda each: type(each).__name__,
)
def test_any_classifier_becomes_a_model(classifier):
    model = Classifier(model_of(dataset_from_arrays(ARRAYS, LABELS, 12_000), "rcmvmaape", classifier))
    for label in LABELS:
        assert {each.guess.fault for each in model.classify_array(signal(label, 1), 12_000)} == {label}


def test_a_classifier_that_onnx_cannot_hold_is_refused():
    with pytest.raises(ModelError, match="cannot be saved as ONNX"):
        train(dataset_from_arrays(ARRAYS, LABELS, 12_000), classifier=DummyClassifier())


def test_arrays_give_the_model_that_their_files_give(tmp_path):
    files = load_dataset(
        folders(tmp_path, each=1), channels="DE,FE", rpm="1750", orders=[5.415, 3.585, 2.357, 0.398]
    )
    arrays = [signal(label, [number, 0]) for number, label in enumerate(LABELS)]
    own = dataset_from_arrays(arrays, np.array(LABELS), 12e3, channels=["DE", "FE"], rpm=1750, bearing=6205)
    assert (own.classes, own.channels, own.orders[:2]) == (files.classes, files.channels, files.orders[:2])
    for one, other in zip(own.examples, files.examples, strict=True):
        assert [(w.rpm, w.samples.tolist()) for w in one.windows(12e3)] == [
            (w.rpm, w.samples.tolist()) for w in other.windows(12e3)
        ]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": ["normal"]}, "1 values for 2 recordings"),
        ({"labels": ["normal", None]}, "recording 1: has no label"),
        ({"labels": np.array([0, np.nan])}, "recording 1: has no label"),
        ({"labels": {0: "normal", 1: "rub"}}, "give a list"),
        ({"channels": ["DE", "de"]}, "a name of its own"),
        ({"recordings": [each.T for each in ARRAYS]}, "recording 0: give channels × samples"),
        ({"recordings": [ARRAYS[0], ARRAYS[1][0]]}, "recording 1: has 1 rows"),
        ({"recordings": ["a.mat", "b.mat"]}, "not an array of numbers"),
        ({"rate_hz": "fast"}, "rate_hz must be a number"),
        ({"rpm": [1500, -1]}, "recording 1: rpm"),
        ({"orders": [5.4, 3.6]}, "four numbers"),
        ({"orders": 5.4}, "four numbers"),
        ({"bearing": "big"}, "not in the catalogue"),
    ],
)
def test_bad_arguments_are_refused_at_once(changes, cause):
    with pytest.raises(FanwatchError, match=cause):
        dataset_from_arrays(**{"recordings": ARRAYS, "labels": LABELS, "rate_hz": 12_000} | changes)


@pytest.mark.parametrize(
    "arguments",
    [{"classifier": Ridge()}, {"classifier": SVC}, {"recipe": np.ravel}, {"seed": -1}, {"dataset": ARRAYS}],
)
def test_training_refuses_bad_arguments_before_its_work(arguments):
    with pytest.raises(FanwatchError, match="give "):
        train(**{"dataset": dataset_from_arrays(ARRAYS, LABELS, 12_000)} | arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"recipe": Recipe("ragged", lambda window: np.flatnonzero(window.samples > 1))}, "as many values"),
        ({"recipe": Recipe("empty", lambda window: [])}, "'empty' must give"),
        ({"recipe": Recipe("named", lambda window: {"rms": 1})}, "'named' must give"),
        ({"classifier": RandomForestClassifier(class_weight={"rub": 2})}, "0 for normal, 1 for rub"),
    ],
)
def test_a_part_that_fails_at_its_work_is_named(arguments, cause):
    with pytest.raises(FanwatchError, match=cause):
        train(dataset_from_arrays(ARRAYS, LABELS, 12_000), **arguments)


def test_a_model_is_scored_without_being_saved():
    trained = train(dataset_from_arrays(ARRAYS, LABELS, 12_000), classifier="logistic")
    later = dataset_from_arrays([signal(label, 1) for label in LABELS], LABELS, 12_000)
    assert evaluate_model(trained, later).summary()["accuracy"] == 1


def one_signal_a_file(folder, name):
    for label in LABELS:
        (folder / label).mkdir()
        for run in (1, 2):
            savemat(folder / label / f"{run}.mat", {name(label, run): signal(label, run, channels=1).T})
    return folder


@pytest.mark.parametrize("channels", [None, 1])
def test_files_may_each_name_their_one_signal_after_the_run(tmp_path, channels):
    folder = one_signal_a_file(tmp_path, lambda label, run: f"{label}_run{run}")
    assert load_dataset(folder, rate_hz=12_000, channels=channels).channels == ("ch1",)


def test_one_signal_named_alike_within_a_class_needs_the_users_word(tmp_path):
    folder = one_signal_a_file(tmp_path, lambda label, run: "DE" if label == "rub" else "FE")
    with pytest.raises(RecordingError, match=r"would learn the sensor.*--channels 1"):
        load_dataset(folder, rate_hz=12_000)
    assert len(load_dataset(folder, rate_hz=12_000, channels=1).examples) == 4
