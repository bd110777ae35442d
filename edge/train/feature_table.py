"""A dataset's features as a table for other tools, with one row a window."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow
import structlog
from pyarrow import parquet

from edge import saving
from edge.errors import ConfigError
from edge.features import DEFAULT_RECIPE, Recipe
from edge.store.spreadsheet import write_csv
from edge.train.datasets import Dataset, load_dataset
from edge.train.extraction import Progress, extract, quietly
from edge.train.grid import KEEP, Grid, combinations
from edge.train.trainer import learnt_settings, recipe_settings
from edge.train.transformer import as_recipe, learner

FACTS = ("file", "label", "severity", "condition", "rpm", "start_s")
"""The columns before the features."""
MAX_ROWS = 200_000

_MAKER = b"fanwatch"
_KINDS = {
    ".csv": saving.FileKind("feature table", ",".join(FACTS).encode()),
    ".parquet": saving.FileKind("feature table", b"PAR1"),
}


def feature_table(
    dataset: Dataset | str | os.PathLike[str],
    recipe: str | Recipe = DEFAULT_RECIPE,
    settings: Grid | None = None,
    seed: int = 0,
    progress: Progress = quietly,
) -> pyarrow.Table:
    """`settings` may give `m`, `delay`, `A` and `scales`. Learnt ones come from all the data."""
    dataset, recipe = dataset if isinstance(dataset, Dataset) else load_dataset(dataset), as_recipe(recipe)
    candidate, *others = combinations(settings, recipe)
    if others:
        raise ConfigError("a table of features takes one value for each setting; `evaluate` compares lists")
    if KEEP in candidate:
        raise ConfigError(f"a table has every feature, so leave out {KEEP}; it is for `train` and `evaluate`")
    used = recipe_settings(dataset, recipe, candidate)
    if learner(recipe):
        used = learnt_settings(recipe, extract(dataset, lambda window: np.empty(0)), seed)
    table = extract(dataset, partial(recipe.vector, **used), progress=progress, most_windows=MAX_ROWS)
    if (np.diff(table.numbers) > 1).any():
        structlog.get_logger().warning(f"long recordings are thinned evenly, to {MAX_ROWS:,} rows in all")
    examples = [dataset.examples[each] for each in table.recordings]
    texts = [
        (str(each.entry.file), each.label.fault, each.label.severity, each.entry.condition)
        for each in examples
    ]
    columns = [pyarrow.array(column, pyarrow.string()) for column in zip(*texts, strict=True)]
    columns += [
        pyarrow.array(column, from_pandas=True)  # NaN becomes an empty cell
        for column in (table.speeds_rpm, table.starts_s, *table.features.T)
    ]
    names = [*FACTS, *recipe.feature_names(dataset.channels, dataset.rate_hz, **used)]
    if len(names) != len(columns):
        given, named = table.features.shape[1], len(names) - len(FACTS)
        raise ConfigError(f"the recipe {recipe.name!r} gives {given} features, but names {named}")
    return pyarrow.table(columns, list(_distinct(names)), metadata={_MAKER: recipe.name})


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """A repeated name gets a number, because Parquet's readers refuse two columns with one name."""
    uses: Counter[str] = Counter()
    for name in names:
        uses[name] += 1
        yield name if uses[name] == 1 else f"{name} ({uses[name]})"


def check_target(path: Path) -> saving.FileKind:
    """Refuse a place where a table cannot go, or that holds any file but an earlier table."""
    if not (kind := _KINDS.get(path.suffix.lower())):
        raise ConfigError(f"{path}: a table's name must end in {' or '.join(_KINDS)}")
    saving.check_target(path, kind)
    # All Parquet files begin alike, so the maker is read from the end.
    with suppress(OSError, pyarrow.ArrowInvalid):
        if path.is_file() and _MAKER not in (parquet.read_schema(path).metadata or {}):
            raise ConfigError(f"{path}: is there already and was not made by fanwatch; choose another name")
    return kind


def save_table(table: pyarrow.Table, path: str | Path) -> None:
    """As CSV or Parquet, by the name's ending."""
    kind, content = check_target(path := Path(path)), io.BytesIO()
    if kind is _KINDS[".csv"]:
        text = io.TextIOWrapper(content, "utf-8", "replace", newline="", write_through=True)
        parts = (part.columns for part in table.to_batches(1000))
        rows = (row for part in parts for row in zip(*(column.to_pylist() for column in part), strict=True))
        write_csv(text, table.column_names, rows)
    else:
        parquet.write_table(table, content)
    saving.save(path, kind, content.getvalue())
