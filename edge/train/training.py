"""Training and evaluation. A score is always that of an exported model, judged by the daemon's own code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from edge.acquire.windows import Window
from edge.diagnose.classifier import Classifier, Verdict
from edge.diagnose.metadata import FORMAT, FORMAT_KEY, Metadata
from edge.errors import ConfigError, ModelError, RecordingError
from edge.features import DEFAULT_RECIPE, Recipe, Settings, find_recipe, register
from edge.formats.contents import refusing
from edge.records import Samples
from edge.train import vmd_chain
from edge.train.card import TITLE, card
from edge.train.datasets import Dataset
from edge.train.extraction import Progress, Table, extract, quietly
from edge.train.fitting import CLASSIFIERS, Chain, fit
from edge.train.kelm import evenly
from edge.train.model_file import model_file
from edge.train.mrmr import mrmr
from edge.train.scores import Outcome, Score
from edge.train.splits import SPLITS, Folds, choose_folds

WINDOWS_A_CLASS_FOR_SETTINGS = 12

_PAPERS = {"rcmvmaape": Chain("kelm", mrmr), "vmd": Chain("svm", vmd_chain.choose_columns)}


@dataclass(frozen=True, slots=True)
class Trained:
    """`scores` are of models made the same way without what they were tested on, strictest first."""

    model: bytes
    card: str
    scores: tuple[Score, ...]

    def save(self, path: Path) -> Path:
        """Write the model, and its card beside it. A daemon that starts meanwhile reads the old one whole."""
        check_replaceable(path)
        try:
            for target, content in ((path.with_suffix(".md"), self.card.encode()), (path, self.model)):
                (partial_file := target.with_name(f".{target.name}.part")).write_bytes(content)
                partial_file.replace(target)
        except OSError as error:
            raise ModelError(f"{path}: cannot be written: {error.strerror}") from error
        return path.with_suffix(".md")


def check_replaceable(path: Path) -> None:
    """Refuse a place for a model where it, or its card, would replace anything but its own kind."""
    marks = {path: f"{FORMAT_KEY}\x12\x01{FORMAT}", path.with_suffix(".md"): TITLE}
    for file, mark in marks.items():
        with refusing(file):
            if file.exists() and file.stat().st_size and mark.encode() not in file.read_bytes():
                raise ModelError(
                    f"{file}: is there already, and this fanwatch did not write it; choose another name"
                )


class _Trainer:
    """One recipe on one dataset. Features are computed once, unless the recipe learns its settings."""

    def __init__(self, dataset: Dataset, recipe: str | Recipe, seed: int, progress: Progress) -> None:
        if len(dataset.classes) < 2:
            raise RecordingError(
                f"{dataset.name}: all is {dataset.classes[0]}; a model needs two classes or more"
            )
        self.recipe = find_recipe(recipe) if isinstance(recipe, str) else register(recipe)
        self.chain = _PAPERS.get(self.recipe.name, Chain())
        self._learn = _vmd_settings if self.recipe.name == "vmd" else self.recipe.fit
        self._seed, self._progress = seed, progress
        self._races: dict[str, float] = {}
        if self.recipe.name == DEFAULT_RECIPE and dataset.orders:
            if not dataset.rpm:
                raise ConfigError(f"{dataset.name}: a bearing's orders need the shaft speed; give --rpm")
            self._races = {"inner_race": dataset.orders.inner, "outer_race": dataset.orders.outer}
        self._settings: Settings = {"rpm": dataset.rpm or 0, **self._races} if self._races else {}
        self.table = (
            extract(dataset, _nothing) if self._learn else self._extract(dataset, self._settings, progress)
        )

    def score(self, folds: Folds, classifier: str) -> Score:
        jobs = Parallel(-1, prefer="threads", return_as="generator")(
            delayed(self._test)(held, classifier) for held in folds.held
        )
        turns = self._progress(jobs, len(folds.held), f"Holding out {SPLITS[folds.split].held_out}")
        outcomes = tuple(outcome for turn in turns for outcome in turn)
        name, by_type = self.table.dataset.name, folds.split == "bearing"
        return Score(name, self.recipe.name, classifier, folds.split, by_type, outcomes, folds.notes)

    def model(self, rows: np.ndarray, classifier: str) -> tuple[bytes, Table]:
        """A model that has seen those rows alone, and the whole table in its features."""
        table, settings, dataset = self.table, self._settings, self.table.dataset
        if self._learn:
            members = (np.flatnonzero(rows & (table.classes == each)) for each in np.unique(table.classes))
            few = table.take(
                np.sort(
                    np.concatenate(
                        [each[evenly(len(each), WINDOWS_A_CLASS_FOR_SETTINGS)] for each in members]
                    )
                )
            )
            settings = self._learn([window.samples for window in few.windows()], few.classes, self._seed)
            table = self._extract(dataset, settings, quietly)
        training = table.take(rows)
        fitted = fit(training, replace(self.chain, classifier=classifier), tuple(self._races), self._seed)
        examples = [dataset.examples[each] for each in np.unique(training.recordings)]
        metadata = Metadata(
            rate_hz=dataset.rate_hz,
            channels=dataset.channels,
            recipe=self.recipe.name,
            recipe_version=self.recipe.version,
            settings=dict(settings),
            classes=fitted.classes,
            novelty_limit=fitted.novelty_limit,
            lines=fitted.lines,
            provenance={
                "dataset": dataset.name,
                "credit": dataset.credit,
                "recordings": [example.sha256[:_DIGITS] for example in examples],
                "classifier": classifier,
                "parameters": fitted.parameters,
                "columns": [int(column) for column in fitted.chosen],
                "seed": self._seed,
                "fanwatch": version("fanwatch"),
            },
        )
        finite = training.features[np.isfinite(training.features).all(axis=1)]
        return model_file(fitted, metadata, finite[evenly(len(finite), 1000)]), table

    def _test(self, held: np.ndarray, classifier: str) -> list[Outcome]:
        model, table = self.model(~held, classifier)
        return list(_outcomes(Classifier(model), table.take(held)))

    def _extract(self, dataset: Dataset, settings: Settings, progress: Progress) -> Table:
        features = partial(self.recipe.extract, **settings)
        return extract(dataset, features, self.chain.choose is None, self._seed, progress)


_DIGITS = 16


@threadpool_limits.wrap(1)
def evaluate(
    dataset: Dataset,
    recipes: Sequence[str | Recipe] = (DEFAULT_RECIPE,),
    classifiers: Sequence[str | None] = (None,),
    split: str | None = None,
    seed: int = 0,
    progress: Progress = quietly,
) -> list[Score]:
    """Each recipe with each classifier (None for its own), all on the same folds."""
    _check(classifiers, split)
    recipes = [find_recipe(recipe) if isinstance(recipe, str) else recipe for recipe in recipes]
    scores = []
    for recipe in recipes:
        trainer = _Trainer(dataset, recipe, seed, progress)
        folds = choose_folds(trainer.table, split, seed)
        scores += [trainer.score(folds, name or trainer.chain.classifier) for name in classifiers]
    return scores


@threadpool_limits.wrap(1)
def train(
    dataset: Dataset,
    recipe: str | Recipe = DEFAULT_RECIPE,
    classifier: str | None = None,
    split: str | None = None,
    seed: int = 0,
    progress: Progress = quietly,
) -> Trained:
    """A model of all but the recordings marked `hold_out`, with the scores to expect of it."""
    _check([classifier], split)
    trainer = _Trainer(dataset, recipe, seed, progress)
    classifier = classifier or trainer.chain.classifier
    aside = trainer.table.column(lambda example: example.entry.hold_out)
    if len(np.unique(trainer.table.classes[~aside])) < 2:
        raise RecordingError(
            f"{dataset.name}: fewer than two classes are left once hold_out rows are set aside"
        )
    foldings = [choose_folds(trainer.table, split, seed)]
    if foldings[0].split == "bearing" and not split:
        # That is the score for a fault it never met. Most of service is faults it did.
        foldings.append(choose_folds(trainer.table, None, seed, among=list(SPLITS)[1:]))
    scores = [trainer.score(folds, classifier) for folds in foldings]
    model, table = trainer.model(~aside, classifier)
    loaded = Classifier(model)
    if aside.any():
        scores.append(_score_saved(loaded, table.take(aside)))
    return Trained(model, card(loaded, table, scores), tuple(scores))


def evaluate_model(model: Classifier, dataset: Dataset, progress: Progress = quietly) -> Score:
    """A saved model on labelled recordings, whose channels stand in order for the model's."""
    if dataset.rate_hz != model.rate_hz or len(dataset.channels) != len(model.channels):
        raise ModelError(
            f"the model takes {', '.join(model.channels)} at {model.rate_hz:g} Hz, and {dataset.name} has "
            f"{', '.join(dataset.channels)} at {dataset.rate_hz:g} Hz; name one of --channels for each"
        )
    features = partial(model.recipe.extract, **model.metadata.settings)
    return _score_saved(model, extract(dataset, features, progress=progress))


def _score_saved(model: Classifier, table: Table) -> Score:
    about = model.metadata
    examples = [table.dataset.examples[each] for each in np.unique(table.recordings)]
    notes = []
    trained_on = str(about.provenance.get("recordings"))
    if seen := sum(example.sha256[:_DIGITS] in trained_on for example in examples):
        notes.append(f"Leaky: the model was trained on {seen} of these {len(examples)} recordings.")
    if strange := {example.label.fault for example in examples} - {label.fault for label in about.classes}:
        notes.append(
            f"The model has no class for {', '.join(sorted(strange))}: `unknown` is the best it can say."
        )
    by_type = any(example.label not in about.classes for example in examples)
    classifier, outcomes = str(about.provenance.get("classifier")), tuple(_outcomes(model, table))
    return Score(table.dataset.name, about.recipe, classifier, None, by_type, outcomes, tuple(notes))


def _outcomes(model: Classifier, table: Table) -> Iterator[Outcome]:
    for recording, features in zip(table.recordings, table.features, strict=True):
        yield table.dataset.examples[recording].label, model.judge(features) or Verdict("unknown", None, 0.0)


def _check(classifiers: Sequence[str | None], split: str | None) -> None:
    for option, names, known in (("--classifier", classifiers, CLASSIFIERS), ("--split", [split], SPLITS)):
        if odd := [name for name in names if name is not None and name not in known]:
            raise ConfigError(f"{option} {odd[0]}: choose from {', '.join(known)}")


def _vmd_settings(windows: Sequence[Samples], classes: np.ndarray, seed: int) -> Settings:
    modes, alpha = vmd_chain.tune_vmd(windows, classes, seed)
    return {"modes": modes, "alpha": alpha}


def _nothing(window: Window) -> Samples:
    return np.empty(0)
