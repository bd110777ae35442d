"""A recording: the chosen signals of a file of any format, and its process values."""

import heapq
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import ConfigError
from edge.formats import accelerometers, choices, rates, registry, scales
from edge.formats.contents import BLOCK_VALUES, EMPTY, Contents, Unreadable, check_size, is_empty, refusing
from edge.formats.labels import split_unit, stated_rpm
from edge.formats.process import ProcessColumn, column_values, interleave, stored_values
from edge.formats.start_time import StartTime, best_start
from edge.records import Block, ProcessValue, Samples, Stream
from edge.units import Scale, parse_scale

# A damaged file holds infinities and signalling NaNs. They are dealt with, and need no warning.
_quiet_next = np.errstate(all="ignore")(next)


@dataclass(frozen=True, slots=True)
class Recording:
    """The chosen signals of a file. It holds no file open between reads."""

    path: Path
    stream: Stream
    rate_origin: str
    _contents: Contents = field(repr=False)
    _rows: Sequence[int] = field(repr=False)
    _factors: Sequence[float] = field(repr=False)
    _columns: Sequence[tuple[Contents, Sequence[tuple[int, ProcessColumn]]]] = field(default=(), repr=False)

    @property
    def format(self) -> str:
        return self._contents.format

    @property
    def properties(self) -> Mapping[str, Any]:
        """What else the file says of itself, such as a TDMS file's `label`."""
        return self._contents.properties

    @property
    def notes(self) -> Sequence[str]:
        """What was left out, and what is in doubt."""
        return [*self._contents.notes, *scales.missing(self.stream, self._contents)]

    @property
    def start(self) -> StartTime | None:
        """When it began, by the file or else by its name."""
        return best_start(self._contents.start, self.path)

    @property
    def speed_column(self) -> str | None:
        """The name of a column that gives the shaft speed in rpm."""
        others = (each for each in self._contents.channels if each.quantity == "other")
        return next((c.name for c in others if stated_rpm([(f"{c.name} {c.unit or ''}", 1)])), None)

    def with_sensitivities(self, mv_g: Mapping[str, float | None]) -> "Recording":
        """With the accelerometers that are in volts turned to g. The keys are their names in lower case."""
        channels, factors = list(self.stream.channels), list(self._factors)
        for row, each in enumerate(channels):
            if scales.raw_unit(each) == "V" and (own := mv_g.get(each.name.casefold())):
                scale = Scale("g", 1e3 / own, "V")
                channels[row], factors[row] = scales.in_our_unit(each, self._contents, scale)
        return replace(self, stream=replace(self.stream, channels=tuple(channels)), _factors=factors)

    def with_columns(self, inputs: Sequence[ProcessColumn]) -> "Recording":
        """With the process values that `items` is to take from columns. A missing column gets a note."""
        clocks: dict[int, tuple[Contents, list[tuple[int, ProcessColumn]]]] = {}
        notes = list(self._contents.notes)
        with refusing(self.path):
            for each in inputs:
                name = split_unit(each.heading)[0]
                contents = choices.holding(self._contents, name)
                if (row := choices.find_row(contents.channels, name)) is not None:
                    clocks.setdefault(id(contents), (contents, []))[1].append((row, each))
                elif each.expected and "process_values" not in self.properties:
                    notes.append(f"no {each.name}: the file has no column {each.heading!r}")
        return replace(self, _contents=replace(self._contents, notes=notes), _columns=[*clocks.values()])

    def items(self) -> Iterator[Block | ProcessValue]:
        """The blocks and the process values, in time order."""
        with refusing(self.path):
            values = [
                column_values(contents, contents.rate.hz or self.stream.rate_hz, columns)
                for contents, columns in self._columns
            ]
            merged = heapq.merge(stored_values(self._contents), *values, key=lambda value: value.time_s)
            yield from interleave(self._blocks(BLOCK_VALUES), iter(merged))

    def blocks(self) -> Iterator[Block]:
        """The samples, piece by piece. A jump in time, or an accelerometer's empty cell, is a gap."""
        return (replace(b, samples=np.ascontiguousarray(b.samples)) for b in self._blocks(BLOCK_VALUES))

    def _blocks(self, values: int) -> Iterator[Block]:
        watched = self.stream.rows("acceleration") or list(range(len(self._rows)))
        empty = True
        with refusing(self.path):
            if self._contents.unapplied_scale and (unscaled := scales.missing(self.stream, self._contents)):
                raise Unreadable(unscaled[0])
            chunks = self._contents.chunks(self._rows, values)
            while found := _quiet_next(chunks, None):
                start, chunk = found
                runs = _present(chunk, watched)
                for row, factor in enumerate(self._factors):
                    if factor != 1:
                        chunk[row] *= factor
                for first, last in runs:
                    empty = False
                    yield Block(self.stream, start + first, chunk[:, first:last])
            if empty:
                raise Unreadable("no signal: it holds no samples")

    def read(self) -> Samples:
        """Channels × samples, whole, with NaN in the gaps."""
        blocks = []
        with refusing(self.path):
            for block in self._blocks(sys.maxsize):
                check_size(8 * len(self._rows) * block.end, "reading it whole, gaps included,")
                blocks.append(block)
        if len(blocks) == 1 and blocks[0].start == 0:
            return np.ascontiguousarray(blocks[0].samples)
        whole, end = np.empty((len(self._rows), blocks[-1].end)), 0
        for block in blocks:
            whole[:, end : block.start] = EMPTY
            whole[:, block.start : block.end] = block.samples
            end = block.end
        return whole


def open_recording(
    path: str | os.PathLike[str],
    *,
    channels: Sequence[str] | None = None,
    rate_hz: float | None = None,
    unit: str | None = None,
    tachometers: int = 1,
) -> Recording:
    """Open a recording. `channels` are names, or signal numbers from 1; up to `tachometers` follow them.

    `rate_hz` and `unit` fill in what the file does not say, and are refused if it says otherwise.
    `unit` may be a scale, such as `100 mV/g`.
    """
    if rate_hz is not None and not rates.RATES_HZ[0] <= rate_hz <= rates.RATES_HZ[1]:
        raise ConfigError(f"--rate {rate_hz:g}: give samples a second, from 1 to {rates.RATES_HZ[1]:,.0f}")
    given = None if unit is None else parse_scale(unit)
    path = Path(path)
    with refusing(path), np.errstate(all="ignore"):
        contents = registry.read(path)
        if channels:
            contents = choices.holding(contents, str(channels[0]))
        named, left_out = accelerometers.identify(contents, channels or (), rate_hz or contents.rate.hz or 0)
        rows = choices.choose(named, channels, contents.notes, tachometers)
        chosen, factors = zip(*(scales.in_our_unit(named[row], contents, given) for row in rows), strict=True)
        rate_hz, origin, doubts = rates.with_given(contents.rate, rate_hz)
        doubts += scales.doubts([named[row] for row in rows], contents, given)
    contents = replace(contents, notes=[*contents.notes, *doubts, *([] if channels else left_out)])
    return Recording(path, Stream(rate_hz, chosen, rpm=contents.rpm), origin, contents, rows, factors)


def _present(chunk: Samples, rows: Sequence[int]) -> list[list[int]]:
    """From and to, for each run of samples where none of the rows is empty."""
    if not chunk.size or not np.isnan(chunk.min()):
        return [[0, chunk.shape[1]]] if chunk.size else []
    missing = is_empty(chunk[rows]).any(axis=0)
    return np.flatnonzero(np.diff(missing, prepend=True, append=True)).reshape(-1, 2).tolist()
