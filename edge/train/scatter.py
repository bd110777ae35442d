"""Features measured against how much they vary within a class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator, TransformerMixin

from edge.records import Samples
from edge.train.extraction import Rows
from edge.train.kelm import evenly, one_hot, squared_distances

CENTRES = 8
ROWS_A_CENTRE = 20
MAX_DIRECTIONS = 24
LEAST_VARIANCE = 0.2
DRIFT_WEIGHT = 4.0
LEAST_SHRINKAGE = 0.05


def whitening(features: Samples, classes: Rows, recordings: Rows) -> Samples:
    """The matrix after which the scatter within a class is about 1 in every direction.

    What drifts between recordings of one class counts extra: the next recording will drift further still.
    """
    residuals = features - _means(features, classes)
    scatter = residuals.T @ residuals / len(features)
    drift = np.square(_means(residuals, recordings)).mean(axis=0)
    # Few rows cannot show how many features vary together.
    shrinkage = max(LEAST_SHRINKAGE, features.shape[1] / (features.shape[1] + len(features)))
    diagonal = shrinkage * scatter.diagonal() + DRIFT_WEIGHT * drift + 1e-6 * features.var(axis=0) + 1e-18
    root = np.linalg.cholesky((1 - shrinkage) * scatter + np.diag(diagonal))
    return solve_triangular(root, np.eye(len(root)), lower=True).T


def _means(features: Samples, groups: Rows) -> Samples:
    """For each row, the mean of its group."""
    codes = np.unique(groups, return_inverse=True)[1]
    counts = np.bincount(codes)
    sums = np.add.reduceat(features[np.argsort(codes, kind="stable")], np.cumsum(counts) - counts)
    return (sums / counts[:, None])[codes]


class Discriminant(TransformerMixin, BaseEstimator):
    """The directions in which recordings differ most, for the scatter within their classes."""

    def fit(self, X: Samples, y: Rows, recordings: Rows) -> Self:
        self.n_features_in_ = X.shape[1]
        white = whitening(X, y, recordings)
        between = (_means(X, recordings) - X.mean(axis=0)) @ white
        variances, directions = np.linalg.eigh(between.T @ between / len(X))
        # Short recordings differ by chance alone, up to the Marchenko-Pastur edge.
        chance = (np.sqrt(len(np.unique(recordings))) + np.sqrt(X.shape[1])) ** 2 / len(X)
        least = min(len(np.unique(y)) - 1, MAX_DIRECTIONS // 2)
        count = np.clip(np.count_nonzero(variances > max(chance, LEAST_VARIANCE)), least, MAX_DIRECTIONS)
        self.matrix_ = white @ directions[:, ::-1][:, :count]
        return self

    def transform(self, X: ArrayLike) -> Samples:
        return np.asarray(X) @ self.matrix_


@dataclass(frozen=True, slots=True)
class Gate:
    """How far a window is from each class: the RMS of its whitened features from the nearest centre.

    `centres` is classes × `CENTRES` × features.
    """

    mean: Samples
    matrix: Samples
    centres: Samples

    def distances(self, features: Samples) -> Samples:
        squares = squared_distances((features - self.mean) @ self.matrix, np.concatenate(self.centres))
        return np.sqrt(squares.reshape(len(features), -1, CENTRES).min(axis=2))


def fit_gate(features: Samples, classes: Rows, recordings: Rows) -> Gate:
    matrix = whitening(features, classes, recordings) / np.sqrt(features.shape[1])
    mean = features.mean(axis=0)
    white = (features - mean) @ matrix
    return Gate(mean, matrix, np.array([_centres(white[classes == each]) for each in np.unique(classes)]))


def _centres(rows: Samples) -> Samples:
    """A few rounds of k-means, from rows spread over the recordings."""
    centres = rows[evenly(len(rows), int(np.clip(len(rows) // ROWS_A_CENTRE, 1, CENTRES)))]
    for _ in range(5):
        members = one_hot(squared_distances(rows, centres).argmin(axis=1))[1]
        centres = members.T @ rows / members.sum(axis=0)[:, None]
    return np.resize(centres, (CENTRES, rows.shape[1]))
