"""Named arrays, as MATLAB and NumPy files hold them: which are signals, and which only describe them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge.formats import labels
from edge.formats.columns import Column, from_columns
from edge.formats.contents import Contents, Unreadable, check_signals, check_size, on_one_clock, sliced
from edge.records import Channel

# Shorter arrays are settings, such as one sensitivity a channel.
MIN_SAMPLES = 16
MAX_DEPTH = 32
MAX_ARRAYS = 100_000
_NAMES_KEY = re.compile(r"channels?|labels|columns|((channel|column) )?names")
_DATA_KEYS = ("data", "values", "signal", "samples", "y")

Variables = Mapping[str, Any]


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


def check_nesting(depth: int, arrays: int) -> None:
    if depth > MAX_DEPTH:
        raise Unreadable(f"nests structs or cells more than {MAX_DEPTH} deep; save the signals alone")
    if arrays > MAX_ARRAYS:
        raise Unreadable(f"has more than {MAX_ARRAYS:,} arrays; save the signals alone")


def from_arrays(format: str, variables: Variables) -> Contents:
    """`variables` holds arrays, words and lists of words, under names like `bearing.gs`.

    What is under an array's own name, as HDF5's attributes are, describes that array.
    """
    variables = dict(item for name, value in variables.items() for item in _fields(name, value))
    series = [name for name, value in variables.items() if _is_series(value)]
    if not series:
        raise Unreadable(f"no signal: no variable is a series of {MIN_SAMPLES} or more real numbers")
    facts = _facts(variables)
    held, bare = Counter(map(_owner, series)), [n for n in series if labels.words(_stem(n)) in _DATA_KEYS]
    # A struct with one series, called `data` or the like, is a record of that signal.
    records = [name for name in bare if "." in name and held[_owner(name)] == 1]
    # The `name` in a file's only struct may be the name of the run, and not of the signal.
    name_key = re.compile("channel|signal name" + "|name|label" * (len(records) != 1))

    def column(name: str) -> Column:
        # `Channel_1_Data` may have its name and unit in `Channel_1_Header`.
        record = _owner(name) if name in records else re.sub("_Data$", "_Header", name)
        heading = _word(facts[record], name_key) if record != name else ""
        unit = _word(facts[name] + facts[record], labels.UNIT_KEY)
        return Column(heading or _stem(name), unit, common_unit=labels.stated_unit(facts[_owner(name)]))

    columns = {name: column(name) for name in series}
    channels = [labels.describe(each.heading, each.unit or each.common_unit) for each in columns.values()]
    # A unit that belongs to some signals does not apply to the others.
    for owner in filter(None, [*held, *series]):
        facts[owner] = [fact for fact in facts[owner] if not labels.stated_unit([fact])]
    rates = [labels.stated_rate(facts[name] + facts[_owner(name)]) for name in series]
    # A signal whose struct states no rate takes the first that another does.
    usual = next(filter(None, rates), None)
    lengths = (max(variables[name].shape) for name in series)
    clocks = [((rate or usual or [None])[0], length) for rate, length in zip(rates, lengths, strict=True)]

    def contents_of(rows: Sequence[int]) -> Contents:
        kept = {series[row]: columns[series[row]] for row in rows}
        owners = dict.fromkeys([series[rows[0]], _owner(series[rows[0]]), *facts])
        return _contents(format, kept, variables, [fact for owner in owners for fact in facts[owner]])

    return on_one_clock(channels, clocks, contents_of)


def _contents(format: str, kept: dict[str, Column], variables: Variables, facts: labels.Facts) -> Contents:
    names = list(kept)
    counts = {name: variables[name].size // max(variables[name].shape) for name in names}
    check_signals(sum(counts.values()))
    stems = Counter(column.heading for column in kept.values())
    signals = [(name, index) for name, count in counts.items() for index in range(count)]
    headings = []
    for name, count in counts.items():
        shortest = heading if stems[heading := kept[name].heading] == 1 else name
        numbered = [shortest and f"{shortest}{number}" for number in range(1, count + 1)]
        headings += [shortest] if count == 1 else _listed(variables, _NAMES_KEY, count, name) or numbered
    own_units = [kept[name].unit or "" for name, _ in signals]
    units = _listed(variables, labels.UNIT_KEY, len(signals), names[0]) or own_units
    # MFPT names its signal for its unit, and calls the shaft's turns a second `rate`.
    if "gs" in stems and "sr" in dict(facts):
        units = ["g" if _stem(name) == "gs" else unit for (name, _), unit in zip(signals, units, strict=True)]
        if isinstance(shaft_hz := dict(facts).get("rate"), int | float):
            format, facts = f"MFPT {format}", [*facts, ("rpm", 60 * shaft_hz)]

    def fetch(rows: Sequence[int], span: slice) -> Iterable[Any]:
        spans = {name: _span(variables[name], span) for name in {signals[row][0] for row in rows}}
        all_of_one = len(names) == 1 and list(rows) == [*range(len(signals))]
        if all_of_one and isinstance(variables[names[0]], OnDisk):
            return spans[names[0]]
        return (spans[signals[row][0]][signals[row][1]] for row in rows)

    table = sliced([max(variables[name].shape) for name, _ in signals], fetch)
    described = zip(signals, headings, units, strict=True)
    columns = [replace(kept[name], heading=heading, unit=unit) for (name, _), heading, unit in described]
    # A lone variable is often named after its run, as `speed_1200` is.
    lone = len(columns) == 1 and not units[0] and re.search(r"\d{3}|\d\D+\d", headings[0])
    if lone and labels.describe(headings[0]).quantity == "other":
        columns = [Column(channel=Channel(headings[0], labels.stated_unit(facts)))]
    return from_columns(format, columns, table, facts)


def _stem(name: str) -> str:
    return name.rpartition(".")[2]


def _owner(name: str) -> str:
    return name.rpartition(".")[0]


def _facts(variables: Variables) -> dict[str, list[tuple[str, object]]]:
    """The words and single numbers, by the struct or array that they belong to."""
    facts: dict[str, list[tuple[str, object]]] = defaultdict(list)
    for name, value in variables.items():
        if isinstance(value, str):
            facts[_owner(name)].append((_stem(name), value))
        elif not isinstance(value, list) and value.size == 1 and value.dtype.kind in "iuf":
            beside = (variables.get(name + end) for end in (".unit", ".units", "_unit", "_units"))
            number, unit = value[...].item(), next((word for word in beside if isinstance(word, str)), "")
            facts[_owner(name)].append((_stem(name), f"{number} {unit}" if unit else number))
    return facts


def _word(facts: labels.Facts, key: re.Pattern[str]) -> str:
    return next((v for k, v in facts if isinstance(v, str) and key.fullmatch(labels.words(k))), "")


def _fields(name: str, value: Any) -> list[tuple[str, Any]]:
    """The fields of a record array, each as an array of its own."""
    if isinstance(value, str | list) or not value.dtype.names:
        return [(name, value)]

    def field(key: str) -> OnDisk:
        return OnDisk(value.shape, value.dtype[key], lambda index: value[index][key].copy())

    return [(f"{name}.{key}", field(key)) for key in value.dtype.names]


def whole(array: Any) -> Any:
    check_size(8 * array.size, "one of its arrays, which is read whole,")
    return np.ravel(array[...])


def _span(array: Any, span: slice) -> Any:
    """Signals × samples, of an array that may still be on disk. Samples run along its longest axis."""
    along = array.shape.index(max(array.shape))
    piece = np.swapaxes(array[(slice(None),) * along + (span,)], along, -1)
    return piece.reshape(array.size // max(array.shape), piece.shape[-1])


def _is_series(value: Any) -> bool:
    if isinstance(value, str | list) or value.dtype.kind not in "iuf" or not value.size:
        return False
    return max(value.shape, default=0) >= MIN_SAMPLES and sum(n != 1 for n in value.shape) <= 2


def _listed(variables: Variables, key: re.Pattern[str], count: int, array: str) -> list[str] | None:
    """A list of words of that length, under one of those keys. The list nearest to the array is preferred."""
    lists = [name for name, value in variables.items() if isinstance(value, list) and len(value) == count]
    lists.sort(key=lambda name: (_owner(name) != array, _owner(name) != _owner(array)))
    return next((variables[name] for name in lists if key.fullmatch(labels.words(_stem(name)))), None)
