"""What the module of each format hands over, and the limits that all of them keep."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edge.records import Channel, Samples

MAX_SIGNALS = 1024
MAX_LOADED_BYTES = 2**31
BLOCK_VALUES = 2**18

Chunks = Iterator[tuple[int, Samples]]


class Unreadable(Exception):
    """The cause and the cure. Whoever opened the file adds its name."""


@dataclass(frozen=True, slots=True)
class Contents:
    """A file as it describes itself.

    `chunks(rows)` gives those rows of `channels`, piece by piece, each a new array with the number of
    its first sample. `rate_error` is the share by which rounding in the file may have moved `rate_hz`.
    """

    format: str
    channels: Sequence[Channel]
    chunks: Callable[[Sequence[int]], Chunks]
    rate_hz: float | None = None
    rate_origin: str = "the file's header"
    rate_error: float = 0.0
    rpm: float | None = None
    properties: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def check_size(size_bytes: int, what: str) -> None:
    """For whatever has to be held in memory whole, before it is."""
    if size_bytes > MAX_LOADED_BYTES:
        raise Unreadable(
            f"{what} would take {size_bytes / 2**30:,.1f} GiB of memory, and the limit is "
            f"{MAX_LOADED_BYTES / 2**30:g} GiB; if the file is not damaged, split it"
        )


def check_signals(count: int) -> None:
    if count > MAX_SIGNALS:
        raise Unreadable(f"holds {count:,} signals, and the limit is {MAX_SIGNALS:,}; export fewer")


def sliced(signals: Sequence[Any]) -> Callable[[Sequence[int]], Chunks]:
    """Chunks of anything that has a length and can be sliced. A signal that ends early goes on as NaN."""

    def chunks(rows: Sequence[int]) -> Chunks:
        length, step = max(len(signals[row]) for row in rows), BLOCK_VALUES // len(rows)
        for start in range(0, length, step):
            chunk = np.empty((len(rows), min(step, length - start)))
            for target, row in zip(chunk, rows, strict=True):
                piece = signals[row][start : start + step]
                target[: len(piece)] = piece
                target[len(piece) :] = np.nan
            yield start, chunk

    return chunks
