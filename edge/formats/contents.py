"""What the module of each format hands over, and the limits that all of them keep."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.errors import FanwatchError, RecordingError
from edge.formats.start_time import StartTime
from edge.records import Channel, Samples
from edge.units import Raw

MAX_SIGNALS = 1024
MAX_LOADED_BYTES = 2**31
MAX_PACKING = 1100
"""Deflate's highest compression ratio. A file that declares more data than that cannot hold them."""
BLOCK_VALUES = 2**18

# A special NaN that marks an empty cell. It is a gap, which a sensor's own reading of NaN is not.
# Its payload survives float32.
EMPTY = float(np.int64(0x7FF8_0000_2000_0000).view(np.float64))

Chunks = Iterator[tuple[int, Samples]]
# Gives the columns asked for in pieces of at most about so many values, each a new array of columns × rows.
Table = Callable[[Sequence[int], int], Iterator[Samples]]


class Unreadable(Exception):
    """A file cannot be read. The message gives the cause and what to do. The caller adds the file's name."""


@dataclass(frozen=True, slots=True)
class FileRate:
    """A file's sample rate, and the share by which rounding may have moved it. Else `origin` says why not.

    `possible_hz` are the readings of a time column. They bind the user's rate, unless it `may_count_rows`.
    """

    hz: float | None = None
    origin: str = "the file does not state it"
    error: float = 0.0
    possible_hz: Sequence[float] = ()
    may_count_rows: bool = False


@dataclass(frozen=True, slots=True)
class Contents:
    """A file as it describes itself. `channels` are `certain` where the format says what each measures.

    `table` gives their rows as they are stored, and `with_gaps` as they are placed in time.
    `other_clocks` open the signals that differ from `channels` in rate or length.
    `sample_size` is how much of each raw unit a sample of 1 is, where its channel has no unit.
    `unread_text` says that there are words above the rows, which may be the headings of unnamed columns.
    `unapplied_scale` quotes a scale that the file declares and its samples lack.
    """

    format: str
    channels: Sequence[Channel]
    table: Table
    rate: FileRate
    with_gaps: Callable[[Sequence[int], int], Chunks] | None = None
    rpm: float | None = None
    start: StartTime | None = None
    properties: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    other_clocks: Sequence[Callable[[], "Contents"]] = ()
    certain: bool = False
    unread_text: bool = False
    sample_size: Mapping[Raw | None, float] = field(default_factory=lambda: {None: 1, "V": 1, "count": 1})
    unapplied_scale: str = ""

    def chunks(self, rows: Sequence[int], values: int) -> Chunks:
        """Pieces of those channels, each with the number of its first sample."""
        if self.with_gaps:
            yield from self.with_gaps(rows, values)
            return
        start = 0
        for piece in self.table(rows, values):
            yield start, piece
            start += piece.shape[1]


def check_size(size_bytes: int, what: str) -> None:
    """Refuse data that would be too large to hold in memory. Call it before they are read."""
    if size_bytes > MAX_LOADED_BYTES:
        size, limit = f"{size_bytes / 2**30:,.1f} GiB", f"{MAX_LOADED_BYTES / 2**30:g} GiB"
        raise Unreadable(f"{what} would take {size} of memory, and the limit is {limit}; split the file")


def check_signals(count: int) -> None:
    if count > MAX_SIGNALS:
        raise Unreadable(f"holds {count:,} signals, and the limit is {MAX_SIGNALS:,}; export fewer")


@contextmanager
def refusing(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in reading into one line that names the file."""
    try:
        yield
    except FanwatchError:
        raise
    except Unreadable as error:
        raise RecordingError(f"{path}: {error}") from None
    except Exception as error:
        if isinstance(error, MemoryError) or isinstance(error.__context__, MemoryError):
            cure = "split it, or save it as TDMS, WAV, CSV or MATLAB 7.3, which are read in pieces"
            raise RecordingError(f"{path}: does not fit in memory; {cure}") from None
        # Each library has its own ways to fail on a damaged file, down to KeyError and bare Exception.
        damaged = f"damaged or cut off ({str(error)[:200] or repr(error)}); copy it again"
        cause = getattr(error, "strerror", None) or damaged
        raise RecordingError(f"{path}: {cause}") from error


def is_empty(samples: Samples) -> NDArray[np.bool_]:
    return samples.view(np.int64) == np.float64(EMPTY).view(np.int64)


def sliced(lengths: Sequence[int], fetch: Callable[[Sequence[int], slice], Iterable[Any]]) -> Table:
    """A table of signals that can be read at any place.

    `fetch` gives a span of each of some rows: one by one, or as one new array, which is not copied again.
    """

    def table(rows: Sequence[int], values: int) -> Iterator[Samples]:
        length, step = max(lengths[row] for row in rows), max(values // len(rows), 1)
        check_size(8 * len(rows) * min(step, length), "reading it whole")
        for start in range(0, length, step):
            spans = fetch(rows, slice(start, start + step))
            if isinstance(spans, np.ndarray):
                yield spans.astype(np.float64, copy=False)
                continue
            piece = np.empty((len(rows), min(step, length - start)))
            for target, span in zip(piece, spans, strict=True):
                target[: len(span)] = span
                target[len(span) :] = EMPTY
            yield piece

    return table


def in_memory(signals: Sequence[NDArray[Any]]) -> Table:
    return sliced([len(each) for each in signals], lambda rows, span: (signals[row][span] for row in rows))


def on_one_clock(
    channels: Sequence[Channel],
    clocks: Sequence[tuple[object, int]],
    contents_of: Callable[[Sequence[int]], Contents],
) -> Contents:
    """The signals whose interval and length show that they go with the longest accelerometer."""
    check_signals(len(clocks))

    def led_by(lead: int) -> Contents:
        interval, length = clocks[lead]
        alike = [step == interval and abs(n - length) <= length / 100 for step, n in clocks]
        contents = contents_of([row for row, same in enumerate(alike) if same])
        others = [row for row, same in enumerate(alike) if not same]
        why = f"its rate or length is not that of {channels[lead].name}; choose it alone with --channels"
        notes = [*contents.notes, *(f"left out {channels[row].name}: {why}" for row in others)]
        leads = [partial(led_by, row) for row in {clocks[row]: row for row in others}.values()]
        return replace(contents, notes=notes, other_clocks=[*contents.other_clocks, *leads])

    rows = range(len(clocks))
    return led_by(max(rows, key=lambda row: (channels[row].quantity == "acceleration", clocks[row][1])))
