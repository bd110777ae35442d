"""Streams to TDMS, which LabVIEW, DIAdem and Excel open, and which `open_recording` reads back exactly."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO

import nptdms
import numpy as np

from edge.errors import RecordingError
from edge.formats.contents import BLOCK_VALUES, EMPTY
from edge.formats.tdms import FORMAT_VERSION
from edge.records import Block, Samples, Stream

GROUP = "Waveform"
Properties = Mapping[str, str | int | float | bool | None]


class TdmsWriter:
    """Takes blocks in time order. A gap between them is stored as `EMPTY`, so later samples keep their time.

    Samples keep their type. Blocks are gathered into segments of about a second: readers keep an index
    entry for each segment, and a power cut costs no more than the last.
    """

    def __init__(self, file: BinaryIO, stream: Stream, start_utc: datetime, properties: Properties) -> None:
        self._file, self._stream, self._writer = file, stream, nptdms.TdmsWriter(file)
        self._pending: list[Samples] = []
        self._end: int | None = None
        timing = {
            "wf_increment": 1 / stream.rate_hz,
            "wf_start_time": np.datetime64(start_utc.astimezone(UTC).replace(tzinfo=None), "us"),
            "wf_start_offset": 0.0,
            "wf_samples": 1,
        }
        about = {**properties, "rpm": stream.rpm, "fanwatch_format": FORMAT_VERSION}
        self._writer.write_segment([nptdms.RootObject(_stated(about)), nptdms.GroupObject(GROUP)])
        self._unwritten = [
            timing | _stated({"unit_string": c.unit, "quantity": c.quantity, "full_scale": c.full_scale})
            for c in stream.channels
        ]

    def write(self, block: Block) -> None:
        missing = 0 if self._end is None else block.start - self._end
        if missing < 0 or block.stream.channels != self._stream.channels:
            raise ValueError("a TDMS file takes the blocks of one stream, in time order")
        for done in range(0, missing, BLOCK_VALUES):
            shape = len(block.samples), min(BLOCK_VALUES, missing - done)
            self._add(np.full(shape, EMPTY, block.samples.dtype))
        self._add(block.samples.copy())
        self._end = block.end

    def add_properties(self, properties: Properties) -> None:
        """Those of the file that were not known at its start."""
        self._writer.write_segment([nptdms.RootObject(_stated(properties))])

    def close(self) -> None:
        self._flush()

    def _add(self, samples: Samples) -> None:
        self._pending.append(samples)
        if sum(piece.shape[1] for piece in self._pending) >= self._stream.rate_hz:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            samples, self._pending = np.concatenate(self._pending, axis=1), []
            rows = zip_longest((channel.name for channel in self._stream.channels), samples, self._unwritten)
            self._writer.write_segment([nptdms.ChannelObject(GROUP, *row) for row in rows])
            self._unwritten = []
        self._file.flush()


@contextmanager
def writing_tdms(
    path: Path,
    stream: Stream,
    start_utc: datetime,
    properties: Properties | None = None,
    *,
    overwrite: bool = False,
) -> Iterator[TdmsWriter]:
    """`start_utc` is the time of the first sample written. What was written is kept, however it ends."""
    try:
        with (
            path.open("wb") if overwrite else path.open("xb") as file,
            closing(TdmsWriter(file, stream, start_utc, properties or {})) as writer,
        ):
            yield writer
    except OSError as error:
        raise RecordingError(f"{path}: cannot be written: {error.strerror or error}") from error


def _stated(properties: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in properties.items() if value is not None}
