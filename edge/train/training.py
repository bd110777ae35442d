"""Training and evaluation. A score is always that of an exported model, judged by the daemon's own code."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import structlog
from threadpoolctl import threadpool_limits

from edge import saving
from edge.diagnose.classifier import Classifier, load_model
from edge.errors import ConfigError, ModelError, RecordingError
from edge.features import DEFAULT_RECIPE, Recipe, Settings
from edge.train import card
from edge.train.classifiers import Choice, check_choice
from edge.train.datasets import Dataset, load_dataset
from edge.train.extraction import Progress, Table, extract, quietly
from edge.train.grid import Grid, combinations
from edge.train.scores import Score
from edge.train.splits import SPLITS, choose_folds
from edge.train.trainer import Trainer, hashes, outcomes
from edge.train.transformer import as_recipe

Source: TypeAlias = Dataset | str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Trained:
    """`scores` are of models made the same way without what they were tested on, strictest first.

    `settings` are those that the model has. If they were chosen from lists, `combinations` scores each one
    on the folds of the first score. Those scores play no part in the choice.
    """

    model: bytes
    card: str
    scores: tuple[Score, ...]
    settings: Settings = field(default_factory=dict)
    combinations: tuple[Score, ...] = ()

    def save(self, path: str | Path) -> Path:
        """Write the model, and return its card, beside it. A daemon starting meanwhile reads a whole file."""
        check_target(path := Path(path))
        saving.save(path.with_suffix(".md"), saving.MODEL_CARD, self.card.encode())
        saving.save(path, saving.MODEL, self.model)
        return path.with_suffix(".md")


def check_target(path: Path) -> None:
    """Refuse a place where a model cannot go, or where it or its card would replace another kind of file."""
    if path.suffix.lower() != ".onnx":
        raise ModelError(f"{path}: a model's name must end in .onnx")
    saving.check_target(path, saving.MODEL)
    saving.check_target(path.with_suffix(".md"), saving.MODEL_CARD)


@threadpool_limits.wrap(1)
def train(
    dataset: Source,
    recipe: str | Recipe = DEFAULT_RECIPE,
    classifier: Choice | None = None,
    split: str | None = None,
    seed: int = 0,
    progress: Progress = quietly,
    settings: Grid | None = None,
    other_speeds: bool = True,
) -> Trained:
    """A model of all but the recordings marked `hold_out`, with the scores to expect of it.

    `settings` may give `m`, `delay`, `A`, `scales` and `keep`, each as a number or as a list to choose from.
    Without `other_speeds`, the model gives no verdict at a speed that it was not trained at.
    """
    dataset = _checked(dataset, [classifier], split, seed)
    if len({example.label for example in dataset.examples if not example.entry.hold_out}) < 2:
        raise RecordingError(f"{dataset.name}: hold_out leaves fewer than two classes to train on")
    if dataset.classes[0].fault != "normal":
        structlog.get_logger().warning("no class is labelled normal, so this model will always alarm")
    recipe = as_recipe(recipe)
    trainer = Trainer(dataset, recipe, combinations(settings, recipe), seed, progress, other_speeds)
    foldings = [choose_folds(trainer.table, split, seed)]
    if not split:
        # The first score may be for a new bearing or speed. The second is for those that were trained on.
        with suppress(RecordingError):  # recordings of one window may allow none
            familiar = choose_folds(trainer.table, None, seed, list(SPLITS)[1:], trained_speeds=True)
            foldings += [familiar] if familiar.split != foldings[0].split else []
    scores = [trainer.score(folds, classifier) for folds in foldings]
    aside = trainer.table.column(lambda example: example.entry.hold_out)
    model, table = trainer.model(~aside, classifier, chosen := trainer.choose(~aside))
    loaded = Classifier(model)
    if aside.any():
        scores.append(_score_saved(loaded, table.take(aside)))
    compared = trainer.compare(foldings[0], classifier)
    return Trained(model, card.write(loaded, table, scores), tuple(scores), chosen, tuple(compared))


@threadpool_limits.wrap(1)
def evaluate(
    dataset: Source,
    recipes: str | Recipe | Sequence[str | Recipe] = DEFAULT_RECIPE,
    classifiers: Choice | Sequence[Choice | None] | None = None,
    split: str | None = None,
    seed: int = 0,
    progress: Progress = quietly,
    settings: Grid | None = None,
) -> list[Score]:
    """Each recipe with each classifier (None for its own), all on the same folds.

    Lists in `settings` give a score for each combination, and then one for which each fold chose its own.
    """
    recipes, classifiers = _listed(recipes), _listed(classifiers)
    dataset = _checked(dataset, classifiers, split, seed)
    scores = []
    for recipe, candidates in [(each, combinations(settings, each)) for each in map(as_recipe, recipes)]:
        trainer = Trainer(dataset, recipe, candidates, seed, progress)
        folds = choose_folds(trainer.table, split, seed)
        for classifier in classifiers:
            scores += [*trainer.compare(folds, classifier), trainer.score(folds, classifier)]
    return scores


def evaluate_model(
    model: Trained | Classifier | str | Path, dataset: Source, progress: Progress = quietly
) -> Score:
    """A finished model on labelled recordings, whose channels stand in order for the model's."""
    if not isinstance(model, Classifier):
        model = Classifier(model.model) if isinstance(model, Trained) else load_model(str(model))
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, channels=model.channels, model_rate_hz=model.rate_hz)
    if dataset.rate_hz != model.rate_hz or len(dataset.channels) != len(model.channels):
        raise ModelError(
            f"the model takes {', '.join(model.channels)} at {model.rate_hz:g} Hz, and {dataset.name} has "
            f"{', '.join(dataset.channels)} at {dataset.rate_hz:g} Hz; name one of --channels for each"
        )
    features = partial(model.recipe.vector, **model.metadata.settings)
    return _score_saved(model, extract(dataset, features, progress=progress))


def _score_saved(model: Classifier, table: Table) -> Score:
    about, tested = model.metadata, hashes(table)
    labels = {table.dataset.classes[each] for each in np.unique(table.classes)}
    trained_on, notes = set(str(about.provenance.get("recordings")).split()), []
    if seen := sum(each in trained_on for each in tested):
        notes.append(f"Leaky: the model was trained on {seen} of these {len(tested)} recordings.")
    if strange := {label.fault for label in labels} - {label.fault for label in about.classes}:
        notes.append(f"The model has no class for {', '.join(sorted(strange))}: at best it says unknown.")
    if outside := sum(not model.covers(rpm) for rpm in table.speeds_rpm if rpm > 0):
        notes.append(f"{outside} windows are outside {model.speeds_text}, where it raises no alarm.")
    names = table.dataset.name, about.recipe, str(about.provenance.get("classifier"))
    return Score(*names, None, not labels <= set(about.classes), tuple(outcomes(model, table)), tuple(notes))


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [given]


def _checked(source: Source, classifiers: Sequence[Choice | None], split: str | None, seed: int) -> Dataset:
    for choice in classifiers:
        if choice is not None:
            check_choice(choice)
    if split not in (None, *SPLITS):
        raise ConfigError(f"--split {split}: choose from {', '.join(SPLITS)}")
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
        raise ConfigError(f"--seed {seed!r}: give a whole number from 0 to {2**32 - 1}")
    dataset = source if isinstance(source, Dataset) else load_dataset(source)
    if len(dataset.classes) < 2:
        raise RecordingError(f"{dataset.name}: all of it is {dataset.classes[0]}; a model needs two classes")
    return dataset
