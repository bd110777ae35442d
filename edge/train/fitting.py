"""From a table of features to a model. Every choice is made by holding out some of that table alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from edge.diagnose.metadata import FaultLine, Label
from edge.errors import RecordingError
from edge.records import Samples
from edge.train.extraction import Rows, Table
from edge.train.kelm import KELM, evenly, one_hot
from edge.train.mrmr import mrmr
from edge.train.scatter import Discriminant, Gate, fit_gate
from edge.train.splits import FOLDS, KEPT, choose_folds
from edge.train.tuning import Folds, tune_kelm, tune_svm

MAX_FITTED_WINDOWS = 3000
MAX_TUNED_WINDOWS = 300
MAX_COLUMNS = 400
LEAST_WINDOWS_A_CLASS = 6
FAMILIAR_SHARE = 0.995
LINE_SHARE = 0.99
LEAST_LINE_EVIDENCE = 0.7
"""White noise passes this in fewer than one window in a thousand."""


def _kelm(X: Samples, y: Rows, folds: Folds, seed: int) -> Any:
    return tune_kelm(X, y, folds, population=6, iterations=8, seed=seed)[0][-1]


def _svm(X: Samples, y: Rows, folds: Folds, seed: int) -> Any:
    svm = tune_svm(X, y, folds, population=6, iterations=8, seed=seed)[0][-1]
    return CalibratedClassifierCV(svm, cv=2, ensemble=False)


CLASSIFIERS: dict[str, Callable[[Samples, Rows, Folds, int], Any]] = {
    "kelm": _kelm,
    "svm": _svm,
    "logistic": lambda X, y, folds, seed: LogisticRegression(max_iter=1000),
}
"""Each gives an estimator for standardised features, with its parameters tuned on the folds."""


@dataclass(frozen=True, slots=True)
class Chain:
    """How a recipe's features become a model.

    `choose` picks the columns. Without it, folds decide how many of mRMR's to keep, and those are projected.
    """

    classifier: str = "kelm"
    choose: Callable[[Samples, Rows], Any] | None = None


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
    lines: tuple[FaultLine, ...]

    @property
    def parameters(self) -> dict[str, Any]:
        tuned = getattr(self.pipeline[-1], "estimator", self.pipeline[-1])
        return {name: getattr(tuned, name) for name in ("C", "gamma") if hasattr(tuned, name)}

    def confidence(self, features: Samples) -> Samples:
        return softmax(self.sharpness * _scores(self.pipeline, features[:, self.chosen]), axis=1)


@dataclass(frozen=True, slots=True)
class _Rows:
    features: Samples
    classes: Rows
    recordings: Rows
    folds: Rows

    def take(self, rows: Any = slice(None), columns: Any = slice(None)) -> "_Rows":
        return _Rows(
            self.features[rows][:, columns], self.classes[rows], self.recordings[rows], self.folds[rows]
        )

    def turns(self) -> Iterator[tuple["_Rows", "_Rows"]]:
        """What to fit to and what to test on, for each fold."""
        for fold in np.unique(self.folds[self.folds != KEPT]):
            yield self.take(self.folds != fold), self.take(self.folds == fold)


def fit(table: Table, chain: Chain, line_faults: tuple[str, ...] = (), seed: int = 0) -> Fitted:
    """The table's last columns are the evidence for `line_faults`. They rest on a stated speed, so only
    windows that the rest cannot place are judged by them.
    """
    table = _usable(table)
    present, codes = np.unique(table.classes, return_inverse=True)
    classes = tuple(table.dataset.classes[each] for each in present)
    # Holding out bearings here would widen the limit until it let in any strange one.
    folds = choose_folds(table, None, seed, among=("condition", "recording", "time")).of_row
    if folds.max() >= FOLDS and table.dataset.examples:
        folds = _fewer(folds, codes)
    copies = [table.features] if table.altered is None else [table.features, table.altered]
    width = table.features.shape[1] - len(line_faults)
    rows = _Rows(
        np.vstack(copies)[:, :width],
        *(np.tile(each, len(copies)) for each in (codes, table.recordings, folds)),
    )

    if chain.choose:
        watched = chosen = np.asarray(chain.choose(rows.features, rows.classes))
    else:
        ranked = mrmr(
            rows.features[evenly(len(rows.classes), 1000)],
            rows.classes[evenly(len(rows.classes), 1000)],
            MAX_COLUMNS,
        )
        watched = np.sort(ranked)
        options = [np.sort(ranked[: max(round(len(ranked) * share), 1)]) for share in (1,)]
        chosen = min(options, key=lambda columns: _loss(rows.take(columns=columns)))
    pipeline, sharpness = _classify(rows.take(columns=chosen), chain, seed)
    gate, limit = _guard(rows.take(columns=watched), seed)
    faults = np.array([label.fault for label in classes])[codes]
    lines = (_line(fault, column, table.features, faults) for column, fault in enumerate(line_faults, width))
    return Fitted(classes, chosen, pipeline, sharpness, watched, gate, limit, tuple(filter(None, lines)))


def _fewer(folds: Rows, codes: Rows) -> Rows:
    return folds


def _usable(table: Table) -> Table:
    """Finite rows, and no more of a class than its share of what is fitted."""
    finite = np.isfinite(table.features if table.altered is None else table.features + table.altered).all(
        axis=1
    )
    present = np.unique(table.classes)
    kept = []
    for each in present:
        rows = np.flatnonzero(finite & (table.classes == each))
        if len(rows) < LEAST_WINDOWS_A_CLASS:
            raise RecordingError(
                f"{table.dataset.classes[each]} has {len(rows)} usable windows to train on, and a class needs "
                f"{LEAST_WINDOWS_A_CLASS} besides those held out; record it for longer"
            )
        kept.append(rows[evenly(len(rows), MAX_FITTED_WINDOWS // len(present))])
    return table.take(np.concatenate(kept))


def _fit(classifier: Any, rows: _Rows, project: bool) -> Pipeline:
    steps = [Discriminant().fit(rows.features, rows.classes, rows.recordings)] if project else []
    features = steps[0].transform(rows.features) if project else rows.features
    steps.append(StandardScaler().fit(features))
    return make_pipeline(*steps, clone(classifier).fit(steps[-1].transform(features), rows.classes))


def _scores(pipeline: Pipeline, features: Samples) -> Samples:
    last = pipeline[-1]
    return (last.class_scores if isinstance(last, KELM) else last.predict_proba)(
        pipeline[:-1].transform(features)
    )


def _held_out(classifier: Any, rows: _Rows, project: bool) -> tuple[Samples, Samples]:
    """Scores and one-hot truth of the rows that folds hold out."""
    turns = [
        (_scores(_fit(classifier, kept, project), held.features), held.classes) for kept, held in rows.turns()
    ]
    scores, classes = map(np.concatenate, zip(*turns, strict=True))
    return scores, np.eye(scores.shape[1])[classes]


def _loss(rows: _Rows) -> float:
    scores, truth = _held_out(KELM(max_centres=100), rows, project=True)
    return float(np.square(scores - truth).mean())


def _classify(rows: _Rows, chain: Chain, seed: int) -> tuple[Pipeline, float]:
    """The tuned classifier, and the factor on its scores that makes their softmax true of held-out rows."""
    project = chain.choose is None
    features = _fit(KELM(max_centres=1), rows, project)[:-1].transform(rows.features)
    members = [np.flatnonzero(rows.classes == each) for each in np.unique(rows.classes)]
    share = max(MAX_TUNED_WINDOWS // len(members), 2 * FOLDS)
    few = np.concatenate([each[evenly(len(each), share)] for each in members])
    folds = [np.flatnonzero(rows.folds[few] == fold) for fold in np.unique(rows.folds[few]) if fold != KEPT]
    classifier = CLASSIFIERS[chain.classifier](features[few], rows.classes[few], folds, seed)

    scores, truth = _held_out(classifier, rows, project)
    # As if one more row of each class had gone wrong: folds without an error do not prove certainty.
    truth = (len(truth) * truth + 1) / (len(truth) + truth.shape[1])
    surprise = lambda sharpness: -(truth * log_softmax(sharpness * scores, axis=1)).sum()  # noqa: E731
    return _fit(classifier, rows, project), float(minimize_scalar(surprise, bounds=(0.1, 100)).x)


def _guard(rows: _Rows, seed: int) -> tuple[Gate, float]:
    """The gate, and the distance within which nearly all held-out rows lie of their own class."""
    gate = partial(fit_gate, seed=seed)
    distances = [
        gate(kept.features, kept.classes, kept.recordings).distances(held.features)[
            np.arange(len(held.classes)), held.classes
        ]
        for kept, held in rows.turns()
    ]
    limit = max(float(np.quantile(np.concatenate(distances), FAMILIAR_SHARE)), 1e-6)
    return gate(rows.features, rows.classes, rows.recordings), limit


def _line(fault: str, column: int, features: Samples, faults: Any) -> FaultLine | None:
    """The evidence that few windows of any other class reach. None if this fault's own rarely do either."""
    evidence, own = features[:, column], faults == fault
    if own.all() or not own.any():
        return None
    limit = max(float(np.quantile(evidence[~own], LINE_SHARE)), LEAST_LINE_EVIDENCE)
    named = own[evidence >= limit]
    precision = (named.sum() + 1) / (len(named) + 2)
    return (
        FaultLine(fault=fault, column=column, limit=limit, precision=precision) if precision > 0.75 else None
    )
