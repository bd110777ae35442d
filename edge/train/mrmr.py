"""Feature selection by maximum relevance and minimum redundancy (Peng, Long and Ding, 2005)."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

Indices = NDArray[np.intp]


def mrmr(features: ArrayLike, labels: ArrayLike, count: int = 9, bins: int | None = None) -> Indices:
    """The best `count` columns, best first.

    Each has the most mutual information with the labels, less its mean with those already chosen.
    Columns are cut into equally filled `bins`: by default as many as leave a joint histogram 5 rows a cell.
    """
    table = np.asarray(features, float)
    bins = bins or int(np.clip(np.sqrt(len(table) / 5), 2, 16))
    edges = np.quantile(table, np.arange(1, bins) / bins, axis=0)
    codes = sum(table > edge for edge in edges)
    relevance = _information(codes, np.unique(np.asarray(labels), return_inverse=True)[1])
    redundancy = np.zeros(table.shape[1])
    chosen: list[int] = []
    for _ in range(min(count, table.shape[1])):
        merit = relevance - redundancy / max(len(chosen), 1)
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
        redundancy += _information(codes, codes[:, chosen[-1]])
    return np.array(chosen)


def _information(codes: Any, other: Indices) -> NDArray[np.float64]:
    """Mutual information of each column with `other`, in nats."""
    shape = (codes.shape[1], codes.max() + 1, other.max() + 1)
    cells = np.ravel_multi_index((np.arange(shape[0]), codes, other[:, None]), shape)
    joint = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / len(other)
    return entr(joint.sum(1)).sum(1) + entr(joint.sum(2)).sum(1) - entr(joint).sum((1, 2))


class Select(SelectorMixin, BaseEstimator):
    """Keeps the columns that `choose(features, labels)` names. `ranking_` has them in its order."""

    def __init__(self, choose: Callable[[Any, Any], ArrayLike] = mrmr) -> None:
        self.choose = choose

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.ranking_ = np.asarray(self.choose(*validate_data(self, X, y)))
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
