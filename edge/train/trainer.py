"""One recipe on one dataset: a model of any part of it, and that model's verdicts on the rest."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
import structlog
from joblib import cpu_count
from numpy.typing import NDArray

from edge.diagnose.classifier import Classifier, Verdict
from edge.diagnose.classifier.metadata import SPEED_MARGIN, Metadata
from edge.errors import ConfigError
from edge.features import DEFAULT_RECIPE, Recipe, Settings
from edge.features.entropy import Parameters
from edge.features.recipes import peak_columns
from edge.records import Samples
from edge.train.classifiers import Choice, name_of
from edge.train.datasets import Dataset
from edge.train.extraction import Progress, Table, extract, quietly
from edge.train.fitting import MAX_COLUMNS, Chain, fit, share_out, trial_loss
from edge.train.grid import KEEP, gathered
from edge.train.kelm import evenly
from edge.train.model_file import model_file
from edge.train.mrmr import PAPERS_COUNT, mrmr
from edge.train.scores import Outcome, Score, settings_text
from edge.train.splits import SPLITS, Folds, at_new_speed
from edge.train.transformer import learner
from edge.train.vmd_chain import choose_columns

Mask = NDArray[np.bool_]

BAND_QUANTILES = (0.05, 0.95)
"""A class's entropy band holds nine in ten of its training windows at each scale."""
_HEADROOM = 0.8 * math.log(10)  # 8 dB, or 2.5 times the amplitude
_WINDOWS_FOR_SETTINGS = 120
_WINDOWS_CHECKED = 500
_HASH_DIGITS = 16


class Trainer:
    """`candidates` are the settings to choose from. `table` has the rows that every candidate shares.

    Features are computed once for each candidate, unless each fold must learn the recipe's settings.
    """

    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        candidates: Sequence[Settings],
        seed: int,
        progress: Progress,
        other_speeds: bool = True,
    ) -> None:
        self._dataset, self._recipe, self._seed, self._progress = dataset, recipe, int(seed), progress
        self._candidates, self._learn = candidates, learner(recipe)
        self._other_speeds = other_speeds and recipe.at_speed is not None
        self._races = race_orders(dataset, recipe)
        self._tables: dict[Parameters, Table] = {}
        for candidate in candidates:
            if self._learn:
                self._tables[Parameters()] = extract(dataset, lambda window: np.empty(0))
            elif (parameters := Parameters.of(candidate)) not in self._tables:
                self._tables[parameters] = self._extract(self._settings(candidate), progress)
        self.table = self._tables[Parameters.of(candidates[0])]
        widest = max(table.features.shape[1] for table in self._tables.values()) - len(self._races)
        most = min(widest, MAX_COLUMNS)
        if (keep := max(candidate.get(KEEP, 0) for candidate in candidates)) > most:
            structlog.get_logger().warning(f"--{KEEP} {keep:g}: mRMR has only {most} features to keep")

    def score(self, folds: Folds, classifier: Choice | None, among: Sequence[Settings] = ()) -> Score:
        """Each fold chooses `among` these candidates, or among all, by its own training rows."""
        among = among or self._candidates

        def test(held: Mask) -> tuple[Settings, list[Outcome]]:
            model, table = self.model(~held, classifier, chosen := self.choose(~held, among))
            return chosen, list(outcomes(Classifier(model), table.take(held)))

        job = f"Holding out {SPLITS[folds.split].held_out}"
        with ThreadPoolExecutor(cpu_count()) as pool:
            turns = list(self._progress(pool.map(test, folds.held), len(folds.held), job))
        tested, notes = tuple(outcome for _, turn in turns for outcome in turn), folds.notes
        if new := np.count_nonzero(at_new_speed(self.table, folds)):
            notes += (
                f"{new} of {len(tested)} windows were tested at a new speed, where no alarm is raised.",
            )
        if len(among) > 1:
            chosen = "; ".join(settings_text(candidate) for candidate, _ in turns)
            notes += (f"Each fold chose its settings from its own training windows: {chosen}.",)
        names = self._dataset.name, self._recipe.name, name_of(self._chain({}, classifier).classifier)
        return Score(*names, folds.split, folds.split == "bearing", tested, notes, gathered(among))

    def compare(self, folds: Folds, classifier: Choice | None) -> list[Score]:
        """A score for each candidate, if there are several."""
        several = self._candidates if len(self._candidates) > 1 else ()
        return [self.score(folds, classifier, [candidate]) for candidate in several]

    def model(self, rows: Mask, classifier: Choice | None, candidate: Settings) -> tuple[bytes, Table]:
        """A model that has seen those rows alone, and the whole table in its features."""
        dataset = self._dataset
        table, settings = self._tables[Parameters.of(candidate)], self._settings(candidate)
        if self._learn:
            settings = learnt_settings(self._recipe, table.take(rows), self._seed)
            table = self._extract(settings, quietly)
        training, chain = table.take(rows), self._chain(candidate, classifier)
        try:
            fitted = fit(training, chain, tuple(self._races), self._seed)
        except ValueError as error:
            if isinstance(chain.classifier, str):
                raise
            numbers = ", ".join(f"{number} for {label}" for number, label in enumerate(dataset.classes))
            cause = f"{name_of(chain.classifier)} cannot be fitted to the classes {numbers}: {error}"
            raise ConfigError(cause) from error
        metadata = Metadata(
            rate_hz=dataset.rate_hz,
            channels=dataset.channels,
            recipe=self._recipe.name,
            recipe_version=self._recipe.version,
            settings=dict(settings),
            classes=fitted.classes,
            novelty_limit=fitted.novelty_limit,
            healthy_ceiling=fitted.healthy_ceiling,
            lines=fitted.lines,
            provenance={
                "dataset": dataset.name,
                "credit": dataset.credit,
                "recordings": " ".join(hashes(training)),
                "speeds_rpm": [*_spans(training.speeds_rpm)],
                "other_speeds": self._other_speeds,
                "entropy_bands": entropy_bands(training),
                "classifier": name_of(chain.classifier),
                "parameters": fitted.parameters,
                "columns": fitted.chosen.tolist(),
                KEEP: len(fitted.chosen),
                "seed": self._seed,
                "fanwatch": version("fanwatch"),
            },
        )
        finite = training.features[np.isfinite(training.features).all(axis=1)]
        return model_file(fitted, metadata, finite[evenly(len(finite), _WINDOWS_CHECKED)]), table

    def choose(self, rows: Mask, among: Sequence[Settings] = ()) -> Settings:
        """The candidate that does best on parts held out of these rows."""
        among = among or self._candidates

        def loss(candidate: Settings) -> float:
            training = self._tables[Parameters.of(candidate)].take(rows)
            return trial_loss(training, self._chain(candidate), tuple(self._races), self._seed)

        return min(among, key=loss) if len(among) > 1 else among[0]

    def _settings(self, candidate: Settings) -> Settings:
        return recipe_settings(self._dataset, self._recipe, candidate)

    def _chain(self, candidate: Settings, classifier: Choice | None = None) -> Chain:
        keep = int(candidate[KEEP]) if KEEP in candidate else None
        if self._recipe.name == DEFAULT_RECIPE:
            # The vector opens with entropy and peaks. Both follow tones that change with the load.
            peaks = peak_columns(len(self._dataset.channels), candidate)
            chain = Chain(unwatched=peaks.stop, headroom=_HEADROOM, peaks=peaks, keep=keep)
        elif self._recipe.name == "rcmvmaape":
            chain = Chain("kelm", partial(mrmr, count=keep or PAPERS_COUNT))
        else:
            chain = Chain("svm", choose_columns) if self._recipe.name == "vmd" else Chain(keep=keep)
        return chain if classifier is None else replace(chain, classifier=classifier)

    def _extract(self, settings: Settings, progress: Progress) -> Table:
        features = partial(self._recipe.vector, **settings)
        return extract(self._dataset, features, self._chain({}).choose is None, self._seed, progress)


def race_orders(dataset: Dataset, recipe: Recipe) -> dict[str, float]:
    """The fault lines that the recipe measures on this dataset."""
    if recipe.name != DEFAULT_RECIPE or not dataset.orders:
        return {}
    return {"inner_race": dataset.orders.inner, "outer_race": dataset.orders.outer}


def recipe_settings(dataset: Dataset, recipe: Recipe, candidate: Settings) -> Settings:
    """The settings for a recipe that learns none: the user's, and the speed and orders of its fault lines."""
    given = {name: value for name, value in candidate.items() if name != KEEP}
    if not (races := race_orders(dataset, recipe)):
        return given
    if not dataset.rpm:
        raise ConfigError(f"{dataset.name}: a bearing's orders need the shaft speed; give --rpm")
    return {**given, "rpm": dataset.rpm, **races}


def learnt_settings(recipe: Recipe, training: Table, seed: int) -> Settings:
    """The settings that the recipe learns from some windows of each class. Empty if it learns none."""
    if not (learn := learner(recipe)):
        return {}
    few = training.take(share_out(training.classes, _WINDOWS_FOR_SETTINGS))
    return learn([window.samples for window in few.windows()], few.classes, seed)


def outcomes(model: Classifier, table: Table) -> Iterator[Outcome]:
    """Windows at a speed to which the model adapts are read again, as their features then differ."""
    adapted = np.array([bool(rpm > 0 and model.speed_ratio(rpm)) for rpm in table.speeds_rpm], bool)
    windows = table.take(adapted).windows()
    for recording, features, again in zip(table.recordings, table.features, adapted, strict=True):
        verdict = model.classify(next(windows)) if again else model.judge(features)
        yield table.dataset.examples[recording].label, verdict or Verdict("unknown", None, 0.0)


def hashes(table: Table) -> list[str]:
    return [table.dataset.examples[each].sha256[:_HASH_DIGITS] for each in np.unique(table.recordings)]


def entropy_bands(table: Table) -> dict[str, Any]:
    """By class, the lower and the upper curve."""
    curves = {
        table.dataset.classes[each]: table.entropy[table.classes == each] for each in np.unique(table.classes)
    }
    return {
        str(label): np.nanquantile(own, BAND_QUANTILES, axis=0).round(3).tolist()
        for label, own in curves.items()
    }


def _spans(speeds_rpm: Samples) -> Iterator[Any]:
    """The lowest and highest of each group of close speeds. There are none if any speed is NaN."""
    if not np.isnan(speeds_rpm).any():
        speeds = np.sort(speeds_rpm).round(1)
        gaps = np.flatnonzero(speeds[1:] * (1 - SPEED_MARGIN) > speeds[:-1] * (1 + SPEED_MARGIN))
        yield from (run[[0, -1]].tolist() for run in np.split(speeds, gaps + 1))
