"""What the VMD paper's chain learns before its SVM: K and α, the modes, and a scale for each.

The paper takes all of them from each window's true class, which a monitor does not know. Here they are
fitted once, to training windows of every class, and then applied to every window alike.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge.dsp.modal import CORRELATION, KURTOSIS, MEASURES, SCALES, least_envelope_entropy
from edge.records import Samples
from edge.train.mrmr import Indices
from edge.train.optimise import Optimiser, Search, woa

MAIN_MODES = 3
MOST_SIGNALS = 16  # a search decomposes each about a hundred times


def tune_vmd(windows: Sequence[Samples], labels: ArrayLike, seed: int = 0) -> tuple[int, float]:
    """K and α for all classes."""
    modes, alpha = search_vmd(examples(windows, labels, seed), seed=seed).position
    return int(modes), alpha


def examples(windows: Sequence[Samples] | Samples, labels: ArrayLike, seed: int) -> Samples:
    """Each channel of one window a class, drawn at random; fewer where that would be too many."""
    random, labels = np.random.default_rng(seed), np.asarray(labels)
    drawn = [windows[random.choice(np.flatnonzero(labels == label))] for label in np.unique(labels)]
    return random.permutation(np.vstack(drawn))[:MOST_SIGNALS]


def search_vmd(signals: Samples, optimiser: Optimiser = woa, **budget: Any) -> Search:
    """The (K, α) of least mean envelope entropy, by default with the paper's bounds and budget."""

    def cost(position: tuple[float, ...]) -> float:
        return float(np.mean([least_envelope_entropy(x, int(position[0]), position[1]) for x in signals]))

    return optimiser(
        cost, (3, 300), (10, 3000), steps=(1, 50), **{"population": 20, "iterations": 10} | budget
    )


def choose_columns(features: ArrayLike, labels: ArrayLike) -> Indices:
    """Among flattened `mode_measures`: each class's main modes, each at its best scale."""
    measures, labels = np.reshape(features, (len(np.asarray(labels)), -1, len(MEASURES))), np.asarray(labels)
    modes = np.unique([main_modes(measures[labels == label]) for label in np.unique(labels)])
    return np.array([mode * len(MEASURES) + best_scale(measures[:, mode], labels) - 1 for mode in modes])


def main_modes(measures: Samples) -> Indices:
    """Of one class's windows × modes × measures: the modes of highest kurtosis.

    Where those are not the same in most windows, as for the paper's healthy bearing, correlation decides.
    """
    usual = leading_modes(measures, KURTOSIS)
    agreeing = [np.array_equal(leading_modes(one[None], KURTOSIS), usual) for one in measures]
    return usual if np.mean(agreeing) >= 0.5 else leading_modes(measures, CORRELATION)


def leading_modes(measures: Samples, measure: int) -> Indices:
    return np.sort(np.argsort(np.median(measures[..., measure], axis=0))[-MAIN_MODES:])


def best_scale(measures: Samples, labels: ArrayLike) -> int:
    """Of one mode's windows × measures: the scale with the most mean plus least distance between classes.

    A distance is that of two classes' mean MPE, in their standard deviations.
    """
    classes = [measures[np.asarray(labels) == label, :SCALES] for label in np.unique(np.asarray(labels))]
    means, variances = (np.array([reduce(own, axis=0) for own in classes]) for reduce in (np.mean, np.var))
    a, b = np.triu_indices(len(classes), 1)
    distances = abs(means[a] - means[b]) / np.sqrt(variances[a] + variances[b] + 1e-12)
    return int((distances.mean(axis=0) + distances.min(axis=0)).argmax()) + 1
