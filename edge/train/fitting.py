"""From a table of features to a model. Every choice is made by holding out some of that table alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from edge.diagnose.classifier.metadata import FaultLine, Label
from edge.errors import RecordingError
from edge.records import Samples
from edge.train.classifiers import TUNING_ROWS, Choice, class_scores, tuned
from edge.train.extraction import Rows, Table
from edge.train.kelm import KELM, evenly
from edge.train.mrmr import mrmr
from edge.train.scatter import Discriminant, Gate, fit_gate
from edge.train.splits import KEPT, choose_folds

MAX_FITTED_WINDOWS = 3000
MAX_COLUMNS = 400
LEAST_WINDOWS_A_CLASS = 6
FAMILIAR_SHARE = 0.98
UNSEEN_DRIFT = 1.3
"""The factor that widens a novelty limit which was measured within single recordings.

On CWRU other loads lie near 1.1 times such a limit, and other bearings beyond 1.4.
"""
LINE_SHARE = 0.99
LEAST_LINE_PRECISION = 0.75
LEAST_LINE_EVIDENCE = 0.8
"""White noise passes this in about two windows of a thousand, on two channels."""

_SELECTING_ROWS = 1000


@dataclass(frozen=True, slots=True)
class Chain:
    """How a recipe's features become a model.

    `choose` picks the columns. Without it, folds decide how many of mRMR's to keep, and for a built-in
    classifier those are projected. `keep` fixes that number.
    The first `unwatched` columns stay out of the distance. With `headroom`, a window is not `normal` if a
    feature is that far above any healthy one's; the `peaks`, since tones move with speed, share the highest.
    """

    classifier: Choice = "kelm"
    choose: Callable[[Samples, Rows], Any] | None = None
    unwatched: int = 0
    headroom: float | None = None
    peaks: range = range(0)
    keep: int | None = None


@dataclass(frozen=True, slots=True)
class Fitted:
    """`pipeline` classifies the `chosen` columns, and `gate` measures the `watched` ones."""

    classes: tuple[Label, ...]
    chosen: Rows
    pipeline: Pipeline
    sharpness: float
    watched: Rows
    gate: Gate
    novelty_limit: float
    healthy_ceiling: tuple[float, ...] | None
    lines: tuple[FaultLine, ...]

    @property
    def parameters(self) -> dict[str, Any]:
        values = {name: getattr(self.pipeline[-1], name, None) for name in ("C", "gamma")}
        return {name: value for name, value in values.items() if isinstance(value, float)}

    def confidence(self, features: Samples) -> Samples:
        return softmax(self.sharpness * class_scores(self.pipeline, features[:, self.chosen]), axis=1)


@dataclass(frozen=True, slots=True)
class _Rows:
    features: Samples
    classes: Rows
    recordings: Rows
    folds: Rows

    def take(self, rows: Any) -> "_Rows":
        return _Rows(self.features[rows], self.classes[rows], self.recordings[rows], self.folds[rows])

    def columns(self, columns: Rows) -> "_Rows":
        return replace(self, features=self.features.take(columns, axis=1))

    def few(self, count: int) -> "_Rows":
        """About `count` rows, as many from each class in each fold."""
        cells = self.classes * (self.folds.max() - KEPT + 1) + self.folds - KEPT
        return self.take(share_out(cells, count, least=2))

    def turns(self) -> Iterator[tuple["_Rows", "_Rows"]]:
        """What to fit to and what to test on, for each fold."""
        for fold in np.unique(self.folds[self.folds != KEPT]):
            yield self.take(self.folds != fold), self.take(self.folds == fold)


def share_out(groups: Rows, count: int, least: int = 1) -> Rows:
    """About `count` rows, in order: an equal share from each group, evenly spread over it."""
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    share = max(count // len(members), least)
    return np.sort(np.concatenate([rows[evenly(len(rows), share)] for rows in members]))


def fit(table: Table, chain: Chain, line_faults: tuple[str, ...] = (), seed: int = 0) -> Fitted:
    """The table's last columns are the evidence for `line_faults`.

    That evidence needs the right speed, so it is not classified with the other columns.
    """
    table = _usable(table)
    rows, split = _training_rows(table, len(line_faults), seed)
    classes = tuple(table.dataset.classes[each] for each in np.unique(table.classes))
    width = rows.features.shape[1]
    watched, chosen = _columns(rows, chain)
    pipeline, sharpness = _classify(rows.columns(chosen), chain, seed)
    gate, limit = _novelty_gate(rows.columns(watched))
    limit *= UNSEEN_DRIFT if split == "time" else 1
    faults = np.array([label.fault for label in classes])[rows.classes]
    lines = (_line(fault, column, table.features, faults) for column, fault in enumerate(line_faults, width))
    ceiling = _ceiling(table.take(faults == "normal"), chain)
    return Fitted(
        classes, chosen, pipeline, sharpness, watched, gate, limit, ceiling, tuple(filter(None, lines))
    )


def trial_loss(table: Table, chain: Chain, line_faults: tuple[str, ...] = (), seed: int = 0) -> float:
    """How badly a quick, untuned model does on rows held out of this table. It serves to compare settings."""
    rows = _training_rows(_usable(table), len(line_faults), seed)[0].few(_SELECTING_ROWS)

    def columns(kept: _Rows) -> Rows:
        width = kept.features.shape[1]
        return (
            _columns(kept, chain)[1] if chain.choose else _best(kept, chain.keep or min(width, MAX_COLUMNS))
        )

    return _loss(rows, columns, project=chain.choose is None)


def _training_rows(table: Table, line_count: int, seed: int) -> tuple[_Rows, str]:
    """Without the lines' columns, with every second row altered, and in folds. Also the folds' split."""
    # Holding out bearings here would widen the limit until any unknown bearing passed it.
    folds = choose_folds(table, None, seed, among=("condition", "recording", "time"))
    features = table.features[:, : table.features.shape[1] - line_count]
    if table.altered is not None:
        features = features.copy()
        features[1::2] = table.altered[1::2, : features.shape[1]]
    codes = np.unique(table.classes, return_inverse=True)[1]
    return _Rows(features, codes, table.recordings, folds.of_row), folds.split


def _usable(table: Table) -> Table:
    """Finite rows, and no more of a class than its share of what is fitted."""
    both = table.features if table.altered is None else table.features + table.altered
    finite = np.flatnonzero(np.isfinite(both).all(axis=1))
    for each in np.unique(table.classes):
        if (count := np.count_nonzero(table.classes[finite] == each)) < LEAST_WINDOWS_A_CLASS:
            raise RecordingError(
                f"{table.dataset.classes[each]} has {count} usable windows to train on, and a class needs "
                f"{LEAST_WINDOWS_A_CLASS} besides those held out; record it for longer"
            )
    return table.take(finite[share_out(table.classes[finite], MAX_FITTED_WINDOWS)])


def _columns(rows: _Rows, chain: Chain) -> tuple[Rows, Rows]:
    """The columns for the distance, and those to classify: all, or mRMR's better half if folds prefer."""
    if chain.choose:
        chosen = np.asarray(chain.choose(rows.features, rows.classes))
        return chosen, chosen
    rows = rows.few(_SELECTING_ROWS)
    worth = _best(rows, MAX_COLUMNS)
    rows = rows.columns(worth)
    count = chain.keep or min(
        (len(worth), -(-len(worth) // 2)),
        key=lambda count: _loss(rows, lambda kept: _best(kept, count), project=True),
    )
    return worth[worth >= chain.unwatched], worth[_best(rows, count)]


def _best(rows: _Rows, count: int) -> Rows:
    width = rows.features.shape[1]
    return np.arange(width) if count >= width else np.sort(mrmr(rows.features, rows.classes, count))


def _loss(rows: _Rows, columns: Callable[[_Rows], Rows], project: bool) -> float:
    """The squared error of a small KELM on held-out rows. Each fold chooses its own `columns`."""
    turns = ((kept.columns(chosen := columns(kept)), held.columns(chosen)) for kept, held in rows.turns())
    scores, truth = _held_out(KELM(max_centres=100), turns, project)
    return float(np.square(scores - truth).mean())


def _prepare(rows: _Rows, project: bool) -> Pipeline:
    """What comes before the classifier, fitted."""
    if not project:
        return make_pipeline(StandardScaler()).fit(rows.features)
    steps = make_pipeline(Discriminant(), StandardScaler())
    return steps.fit(rows.features, rows.classes, discriminant__recordings=rows.recordings)


def _fit(classifier: Any, rows: _Rows, before: Pipeline) -> Pipeline:
    fitted = clone(classifier).fit(before.transform(rows.features), rows.classes)
    return Pipeline([*before.steps, ("classifier", fitted)])


def _held_out(
    classifier: Any, turns: Iterator[tuple[_Rows, _Rows]], project: bool
) -> tuple[Samples, Samples]:
    """Scores and one-hot truth of the rows that folds hold out."""
    pairs = [
        (class_scores(_fit(classifier, kept, _prepare(kept, project)), held.features), held.classes)
        for kept, held in turns
    ]
    scores, classes = map(np.concatenate, zip(*pairs, strict=True))
    return scores, np.eye(scores.shape[1])[classes]


def _classify(rows: _Rows, chain: Chain, seed: int) -> tuple[Pipeline, float]:
    """The tuned classifier, and the factor on its scores that makes their softmax true of held-out rows."""
    project = chain.choose is None and isinstance(chain.classifier, str)
    before, few = _prepare(rows, project), rows.few(TUNING_ROWS)
    folds = [np.flatnonzero(few.folds == fold) for fold in np.unique(few.folds) if fold != KEPT]
    classifier = tuned(chain.classifier, before.transform(few.features), few.classes, folds, seed)

    scores, truth = _held_out(classifier, rows.turns(), project)
    # As if one more row had been given to each class: folds without an error do not prove certainty.
    truth = (len(truth) * truth + 1) / (len(truth) + truth.shape[1])
    best = minimize_scalar(lambda factor: -(truth * log_softmax(factor * scores, 1)).sum(), bounds=(0.1, 100))
    return _fit(classifier, rows, before), float(best.x)


def _novelty_gate(rows: _Rows) -> tuple[Gate, float]:
    """The gate, and the distance from their own class within which nearly all held-out rows lie."""
    distances = []
    for kept, held in rows.turns():
        to_each = fit_gate(kept.features, kept.classes, kept.recordings).distances(held.features)
        distances.append(to_each[np.arange(len(to_each)), held.classes])
    limit = max(float(np.quantile(np.concatenate(distances), FAMILIAR_SHARE)), 1e-6)
    return fit_gate(rows.features, rows.classes, rows.recordings), limit


def _ceiling(healthy: Table, chain: Chain) -> tuple[float, ...] | None:
    if not (chain.headroom and len(healthy.features)):
        return None
    highest = np.vstack([each for each in (healthy.features, healthy.altered) if each is not None]).max(
        axis=0
    )
    highest[chain.peaks] = highest[chain.peaks].max(initial=-np.inf)
    return tuple((highest + chain.headroom).round(3).tolist())


def _line(fault: str, column: int, features: Samples, faults: Any) -> FaultLine | None:
    """The evidence that few windows of any other class reach. None if this fault's own rarely do either."""
    evidence, own = features[:, column], faults == fault
    if own.all() or not own.any():
        return None
    limit = max(float(np.quantile(evidence[~own], LINE_SHARE)), LEAST_LINE_EVIDENCE)
    named = own[evidence >= limit]
    precision = (named.sum() + 1) / (len(named) + 2)
    if precision < LEAST_LINE_PRECISION:
        return None
    veto = max(float(evidence[~own].max()), limit)
    return FaultLine(fault=fault, column=column, limit=limit, veto=veto, precision=precision)
