"""Named arrays, as MATLAB and NumPy files hold them: which are signals, and which only describe them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge.formats import labels
from edge.formats.columns import Column, from_columns
from edge.formats.contents import Contents, Unreadable, check_signals, sliced

# Shorter arrays are settings, such as one sensitivity a channel.
MIN_SAMPLES = 16
_NAME_KEYS = ("channels", "names", "channel names", "columns")


@dataclass(frozen=True, slots=True)
class OnDisk:
    """An array that is read only where it is indexed, each time into a new array."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Any], Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: Any) -> Any:
        return self.read(index)


def from_arrays(format: str, variables: Mapping[str, Any]) -> Contents:
    """`variables` holds arrays, words and lists of words, under names like `bearing.gs`."""
    variables = dict(item for name, value in variables.items() for item in _fields(name, value))
    facts = [(name.rpartition(".")[2], value) for name, value in _facts(variables)]
    series = {name: value for name, value in variables.items() if _is_series(value)}
    if not series:
        raise Unreadable(
            f"no signal: none of its variables is a series of {MIN_SAMPLES} or more real numbers"
        )
    length = max(max(array.shape) for array in series.values())
    kept = {name: array for name, array in series.items() if max(array.shape) >= 0.99 * length}
    check_signals(sum(array.size // max(array.shape) for array in kept.values()))
    short = Counter(name.rpartition(".")[2] for name in kept)
    columns, signals = [], []
    for name, array in kept.items():
        stem = name.rpartition(".")[2]
        headings = _headings(stem if short[stem] == 1 else name, array.size // max(array.shape), variables)
        # MFPT names its signal for its unit, and calls the shaft's turns a second `rate`.
        mfpt = stem == "gs" and "sr" in dict(facts)
        columns += [Column(heading, "g" if mfpt else None) for heading in headings]
        signals += [(name, index) for index in range(len(headings))]
        if mfpt and isinstance(shaft_hz := dict(facts).get("rate"), int | float):
            format, facts = f"MFPT {format}", [*facts, ("rpm", 60 * shaft_hz)]

    def fetch(rows: Sequence[int], span: slice) -> Iterable[Any]:
        spans = {name: _span(kept[name], span) for name in {signals[row][0] for row in rows}}
        if (
            len(kept) == 1
            and isinstance(kept[signals[0][0]], OnDisk)
            and list(rows) == [*range(len(signals))]
        ):
            return spans[signals[0][0]]
        return (spans[signals[row][0]][signals[row][1]] for row in rows)

    table = sliced([max(kept[name].shape) for name, _ in signals], fetch)
    contents = from_columns(format, columns, table, facts)
    left_out = [f"left out {name}: shorter than the other signals" for name in series if name not in kept]
    return replace(contents, notes=[*contents.notes, *left_out])


def _fields(name: str, value: Any) -> list[tuple[str, Any]]:
    """A record array is its fields."""
    if isinstance(value, str | list) or not value.dtype.names:
        return [(name, value)]

    def field(key: str) -> OnDisk:
        return OnDisk(value.shape, value.dtype[key], lambda index: value[index][key].copy())

    return [(f"{name}.{key}", field(key)) for key in value.dtype.names]


def _span(array: Any, span: slice) -> Any:
    """Signals × samples, of an array that may still be on disk. Samples run along its longest axis."""
    along = array.shape.index(max(array.shape))
    piece = np.swapaxes(array[(slice(None),) * along + (span,)], along, -1)
    return piece.reshape(array.size // max(array.shape), piece.shape[-1])


def _is_series(value: Any) -> bool:
    if isinstance(value, str | list) or value.dtype.kind not in "iuf":
        return False
    return (
        max(value.shape, default=0) >= MIN_SAMPLES
        and sum(n != 1 for n in value.shape) <= 2
        and value.size > 0
    )


def _facts(variables: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    for name, value in variables.items():
        if isinstance(value, str):
            yield name, value
        elif not isinstance(value, list) and value.size == 1 and value.dtype.kind in "iuf":
            yield name, value[...].item()


def _headings(name: str, count: int, variables: Mapping[str, Any]) -> list[str]:
    if count == 1:
        return [name]
    for key, value in variables.items():
        if (
            isinstance(value, list)
            and len(value) == count
            and labels.words(key.rpartition(".")[2]) in _NAME_KEYS
        ):
            return value
    return [name and f"{name}{number}" for number in range(1, count + 1)]
