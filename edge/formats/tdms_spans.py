"""Reads a span of a TDMS channel from where npTDMS found it.

npTDMS reads whole chunks, and a file that was written at once or defragmented is a single chunk, however
long. It keeps the layout and the scaling; only the reading of bytes is done here.

This is the one place that uses its private parts: the segments and a channel's scaling. So
pyproject.toml holds npTDMS to one minor version, and tests/formats/test_tdms_spans.py fails if they move.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties

from edge.formats.contents import Table, Unreadable, sliced

_BIG_ENDIAN, _INTERLEAVED = toc_properties["kTocBigEndian"], toc_properties["kTocInterleavedData"]
_DAQMX = toc_properties["kTocDAQmxRawData"]
_RUN_KEYS = ("wf_increment", "wf_start_", "unit_string", "NI_Scale[")


class OpenedFile(TdmsFile):
    """npTDMS keeps only a property's last value. This also keeps each segment's timing and scale.

    `restated` has them for each channel's path, with the number of the segment's first sample.
    """

    def _read_file(self, reader: Any, *options: Any) -> None:
        self.restated: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
        read_segment, known = reader._read_segment_metadata, reader.object_metadata

        def read_and_keep(*arguments: Any) -> Any:
            segment, stated = read_segment(*arguments)
            for path, properties in (stated or {}).items():
                kept = self._convert_properties({k: v for k, v in properties if k.startswith(_RUN_KEYS)})
                self.restated[path].append((known[path].num_values if path in known else 0, kept))
            return segment, stated

        reader._read_segment_metadata = read_and_keep
        super()._read_file(reader, *options)


@dataclass(slots=True)
class _Runs:
    """A channel's evenly spaced runs of samples: the first sample of each, its offset and its stride."""

    dtype: np.dtype[Any]
    length: int
    scaling: Any
    firsts: list[int] = field(default_factory=lambda: [0])
    places: list[tuple[int, int]] = field(default_factory=list)

    def read(self, file: BinaryIO, span: slice) -> Any:
        start, stop, _ = span.indices(self.length)
        raw, at, size = np.empty(stop - start, self.dtype), start, self.dtype.itemsize
        run = bisect_right(self.firsts, start) - 1
        while at < stop:
            offset, stride = self.places[run]
            target = raw[at - start : min(stop, self.firsts[run + 1]) - start]
            file.seek(offset + (at - self.firsts[run]) * stride)
            if stride != size:
                rows = file.read((len(target) - 1) * stride + size)
                target[:] = np.ndarray(len(target), self.dtype, rows, strides=stride)
            elif file.readinto(target) != target.nbytes:  # type: ignore[attr-defined]
                raise Unreadable("cut off while it was being read")
            at, run = at + len(target), run + 1
        return self.scaling.scale(RawChannelDataChunk.channel_data(raw)) if self.scaling else raw


def stored_bytes(tdms: TdmsFile) -> int:
    """Where the last segment ends. npTDMS passes over a header that was cut off, and does not say so."""
    segments = tdms._reader._segments
    return segments[-1].next_segment_pos if segments else 0


def unknown_scale(tdms: TdmsFile, channel: TdmsChannel) -> str:
    """The types of a scale that npTDMS lacks. It would give the raw counts in the scale's unit."""
    stated = {**tdms.properties, **tdms[channel.group_name].properties, **channel.properties}
    types = [str(value) for key, value in stated.items() if re.fullmatch(r"NI_Scale\[\d+\]_Scale_Type", key)]
    due = stated.get("NI_Scaling_Status") != "scaled" and stated.get("NI_Number_Of_Scales") != 0
    return ", ".join(types) if due and channel._scaling is None else ""


def direct_table(path: Path, tdms: TdmsFile, channels: Sequence[TdmsChannel]) -> Table | None:
    """None if the channels are stored in a way that needs npTDMS to decode."""
    if any(c.dtype.kind == "M" or c.scaler_data_types or c.data_type.nptype is None for c in channels):
        return None
    runs = {c.path: _Runs(np.dtype(c.data_type.nptype), len(c), c._scaling) for c in channels}
    for segment in tdms._reader._segments:
        stored = [each for each in segment.ordered_objects if each.has_data and each.number_values]
        if segment.toc_mask & (_BIG_ENDIAN | _DAQMX) or segment.final_chunk_lengths_override is not None:
            return None
        interleaved = segment.toc_mask & _INTERLEAVED and len(stored) > 1
        # Many small chunks would make a long list here, and npTDMS reads those well.
        if segment.num_chunks > 1 and not interleaved:
            return None
        offset, stride = segment.data_position, sum(each.data_type.size or 0 for each in stored)
        for each in stored if segment.num_chunks else ():
            size = each.data_type.size
            if each.path in runs:
                own = runs[each.path]
                own.firsts.append(own.firsts[-1] + each.number_values * segment.num_chunks)
                own.places.append((offset, stride if interleaved else size))
            offset += size if interleaved else each.data_size
    listed = list(runs.values())

    def fetch(rows: Sequence[int], span: slice) -> Iterator[Any]:
        with path.open("rb", buffering=0) as file:
            yield from (listed[row].read(file, span) for row in rows)

    return sliced([each.length for each in listed], fetch)
