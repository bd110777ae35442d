"""The RCmvMAAPE paper's figures, drawn for a user's own table of features."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow

from edge.reproduce.figures import by_class, by_scale
from edge.train.feature_table import FACTS
from edge.train.fitting import share_out
from edge.train.mrmr import mrmr
from edge.web import plots
from edge.web.report import Section, Table

MOST_WINDOWS = 3000
MOST_CURVES = 8
"""A recipe may have hundreds of entropy curves. Those with the most scales are drawn."""
MOST_RANKED = 20
SCATTERED = 3
"""The best features, of which each pair gets a scatter plot."""
_SCALE = re.compile(r"(.*AAPE) \d+")


def sections(table: pyarrow.Table) -> Iterator[Section]:
    """Entropy against scale by class, the mRMR order, and the best features against each other."""
    names = table.column_names[len(FACTS) :]
    features = np.column_stack([column.to_numpy() for column in table.columns[len(FACTS) :]])
    pairs = zip(table["label"].to_pylist(), table["severity"].to_pylist(), strict=True)
    found, labels = np.unique([" ".join(filter(None, pair)) for pair in pairs], return_inverse=True)
    classes, finite = found.tolist(), np.flatnonzero(np.isfinite(features).all(axis=1))
    if not len(finite):
        yield Section("Features", ["No window has a number for every feature."])
        return
    rows = finite[share_out(labels[finite], MOST_WINDOWS)]
    features, labels = features[rows], labels[rows]

    curves: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if scale := _SCALE.fullmatch(name):
            curves.setdefault(scale[1], []).append(column)
    if curves:
        drawn = sorted(curves, key=lambda name: -len(curves[name]))[:MOST_CURVES]
        figures = [by_scale(name, classes, labels, features[:, curves[name]]) for name in drawn]
        notes = [f"These are {len(drawn)} of {len(curves)} curves."] if len(drawn) < len(curves) else []
        yield Section("Entropy against scale", [*figures, *notes])

    if len(np.unique(labels)) < 2:
        yield Section("The mRMR order", ["Features can be ranked only for two classes or more."])
        return
    order = mrmr(features, labels, MOST_RANKED)
    ranks = Table(("Rank", "Feature"), [(rank, names[column]) for rank, column in enumerate(order, 1)])
    caution = "This order rests on all the recordings. The evaluate command tests on recordings held out."
    parts: list[Table | str] = [ranks, caution]
    if 0 < len(scales := curves.get("RCmvMAAPE", [])) < len(names):
        among_scales = ", ".join(str(place + 1) for place in mrmr(features[:, scales], labels, MOST_RANKED))
        parts.insert(1, f"RCmvMAAPE's scales alone, as the paper ranks them: {among_scales}.")
    yield Section("The mRMR order", parts)
    scatters = [
        plots.scatter(
            f"{names[y]} against {names[x]}",
            names[x],
            names[y],
            by_class(classes, labels, features[:, x], features[:, y]),
        )
        for x, y in combinations(order[:SCATTERED], 2)
    ]
    if scatters:
        yield Section("The best features", scatters)
