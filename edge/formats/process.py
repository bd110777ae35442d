"""Process values in a recording: those that a capture stored, and those in its columns."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.formats.contents import BLOCK_VALUES, Contents, is_empty
from edge.records import Block, ProcessName, ProcessValue
from edge.units import spelling

INTERVAL_S = 0.25
"""A column has a value in every row. One for each such interval is given: the median."""

# The factors that take a column's unit to that of its process value, and the units that have another zero.
_CFM = 0.3048**3 / 60
_WATER_GAUGES = {"mmh2o mmwg mmwc": 9.80665, "inh2o inwg inwc": 249.089}
_FACTORS: dict[ProcessName, dict[str, float]] = {
    "speed_rpm": {"hz rps": 60, "rad/s": 30 / math.pi},
    "temperature_c": {"f °f degf": 5 / 9},
    "pressure_pa": {"hpa mbar": 100, "kpa": 1e3, "bar": 1e5, "psi": 6894.76, **_WATER_GAUGES},
    "flow_m3_s": {"m3/min": 1 / 60, "m3/h m3/hr": 1 / 3600, "l/s": 1e-3, "cfm": _CFM, "kcfm": 1e3 * _CFM},
    "pitch_deg": {"rad": 180 / math.pi},
}
_ZEROS_C = {"k": 273.15, "f": 32, "°f": 32, "degf": 32}


@dataclass(frozen=True, slots=True)
class ProcessColumn:
    """Where to find one process value. `value` makes the item from a time and a number."""

    heading: str
    name: ProcessName
    value: Callable[[float, float | None], ProcessValue]
    expected: bool = True


def stored_values(contents: Contents) -> list[ProcessValue]:
    """A capture has them as a JSON list, timed from its first sample."""
    if not (stored := contents.properties.get("process_values")):
        return []
    from pydantic import TypeAdapter

    return TypeAdapter(list[ProcessValue]).validate_json(stored)


def column_values(
    contents: Contents, rate_hz: float, columns: Sequence[tuple[int, ProcessColumn]]
) -> Iterator[ProcessValue]:
    """The values of those rows, in time order. An empty cell gives none, and NaN is bad quality."""
    rows = list(dict.fromkeys(row for row, _ in columns))
    for start, chunk in contents.chunks(rows, BLOCK_VALUES):
        values = []
        for row, source in columns:
            unit = spelling(contents.channels[row].unit or "")
            factor = next((f for key, f in _FACTORS.get(source.name, {}).items() if unit in key.split()), 1)
            zero = _ZEROS_C.get(unit, 0) if source.name == "temperature_c" else 0
            samples = chunk[rows.index(row)]
            filled = np.flatnonzero(~is_empty(samples))
            intervals = (start + filled) // (INTERVAL_S * rate_hz)
            for part in np.split(filled, np.flatnonzero(np.diff(intervals)) + 1) if len(filled) else ():
                median = float(np.sort(samples[part])[len(part) // 2])
                number = (median - zero) * factor if math.isfinite(median) else None
                values.append(source.value((start + int(part[0])) / rate_hz, number))
        yield from sorted(values, key=lambda value: value.time_s)


def interleave(blocks: Iterable[Block], values: Iterator[ProcessValue]) -> Iterator[Block | ProcessValue]:
    """Each value, moved to the stream's time, comes just before the first sample that is not earlier."""
    value = next(values, None)
    for block in blocks:
        stream = block.stream
        while value and (sample := math.ceil(value.time_s * stream.rate_hz - 1e-6)) < block.end:
            if (cut := sample - block.start) > 0:
                yield replace(block, samples=np.ascontiguousarray(block.samples[:, :cut]))
                block = replace(block, start=sample, samples=block.samples[:, cut:])
            yield replace(value, time_s=stream.origin_s + value.time_s)
            value = next(values, None)
        yield replace(block, samples=np.ascontiguousarray(block.samples))
