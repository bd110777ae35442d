"""Captured waveforms, as TDMS files.

A file appears only when it is complete. The names are the only index.
"""

import json
import os
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from edge.diagnose.frames import Averaged
from edge.records import Block, Line, ProcessValue, Samples, Stream

if TYPE_CHECKING:
    from edge.formats import Recording
    from edge.formats.tdms_writer import TdmsWriter

ROUTINE, MANUAL = "routine", "manual"
_STAMP = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"(\d{8}T\d{6}Z)-([a-z_]+)(?:-([\w-]+))?\.tdms")


@dataclass(frozen=True, slots=True)
class Average:
    """The envelope spectrum of one band, averaged over the last `seconds` of running."""

    hz: tuple[float, ...]
    depth: tuple[float, ...]
    band_hz: tuple[float, float]
    seconds: float

    @classmethod
    def of(cls, averaged: Averaged) -> "Average":
        hz, depth = (tuple(each.astype(float).round(3).tolist()) for each in (averaged.hz, averaged.depth))
        return cls(hz, depth, averaged.band_hz, averaged.seconds)


@dataclass(frozen=True, slots=True)
class Notes:
    """What the monitor made of the `frame_s` of signal that ended at `utc_s`: all that a plot of it needs.

    By channel, `markers` are where the machine's lines are expected, and `found` those that a finding
    rests on. `entropy_band` is the lower healthy curve, then the upper. `limits` and `usual` are by tag name.
    """

    utc_s: float
    frame_s: float
    rpm: float | None = None
    sensors: dict[str, str] = field(default_factory=dict)
    markers: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    found: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    velocity_limits_mm_s: tuple[float, ...] = ()
    entropy: tuple[float, ...] = ()
    entropy_band: tuple[tuple[float, ...], ...] = ()
    limits: dict[str, tuple[float, ...]] = field(default_factory=dict)
    usual: dict[str, float] = field(default_factory=dict)
    averaged: dict[str, Average] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Capture:
    """`kind` is that of its alarm, `routine` or `manual`. `utc_s` is when it was asked for."""

    path: Path
    utc_s: float
    kind: str
    alarm_id: str | None
    size_bytes: int


@dataclass(frozen=True, slots=True)
class Waveform:
    """`samples` has a row for each of the stream's channels, from `start_utc_s`, with NaN in gaps."""

    stream: Stream
    samples: Samples
    start_utc_s: float
    notes: Notes


def path_for(folder: Path, utc_s: float, kind: str, alarm_id: str | None = None) -> Path:
    parts = f"{datetime.fromtimestamp(utc_s, UTC):{_STAMP}}", kind, alarm_id
    return folder / "captures" / f"{'-'.join(filter(None, parts))}.tdms"


def partial_path(path: Path) -> Path:
    """Where a capture is while it is being written."""
    return path.with_name(f".{path.stem}.partial")


def listed(folder: Path) -> list[Capture]:
    """Oldest first. Files of other names are not ours, and are left alone."""
    found = []
    for path in sorted((folder / "captures").glob("*.tdms")):
        with suppress(FileNotFoundError, ValueError):
            if named := _NAME.fullmatch(path.name):
                utc_s = datetime.fromisoformat(named[1]).timestamp()
                found.append(Capture(path, utc_s, named[2], named[3], path.stat().st_size))
    return found


def write(
    path: Path,
    blocks: Sequence[Block],
    start_utc_s: float,
    notes: Notes,
    process: Sequence[ProcessValue] = (),
    properties: Mapping[str, str] | None = None,
) -> None:
    with writing(path, blocks[0].stream, start_utc_s, notes, properties or {}) as writer:
        for block in blocks:
            writer.write(block)
        add_process_values(writer, process)


@contextmanager
def writing(
    path: Path, stream: Stream, start_utc_s: float, notes: Notes, properties: Mapping[str, str]
) -> Iterator["TdmsWriter"]:
    """The file takes its name only once all of it is on the disk."""
    from edge.formats.tdms_writer import writing_tdms

    path.parent.mkdir(exist_ok=True)
    partial, start = partial_path(path), datetime.fromtimestamp(start_utc_s, UTC)
    properties = {**properties, "notes": json.dumps(asdict(notes), default=float)}
    try:
        with writing_tdms(partial, stream, start, properties, overwrite=True) as writer:
            yield writer
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def add_process_values(writer: "TdmsWriter", process: Sequence[ProcessValue]) -> None:
    """They are timed from the file's start."""
    if process:
        writer.add_properties({"process_values": json.dumps([asdict(value) for value in process])})


def remove_partial(folder: Path) -> None:
    for partial in (folder / "captures").glob(".*.partial"):
        partial.unlink()


def read(path: Path, channels: Container[str] = ()) -> Waveform:
    """Those of `channels` that it has, or else all."""
    from edge.formats import open_recording
    from edge.formats.contents import refusing

    names = [each.name for each in open_recording(path).stream.channels if each.name in channels]
    recording = open_recording(path, channels=names or None)
    with refusing(path):
        notes = _notes_of(recording)
        start_utc_s = recording.properties["start_utc"].astype("datetime64[us]").astype(int) / 1e6
    return Waveform(recording.stream, recording.read(), float(start_utc_s), notes)


def read_notes(path: Path) -> Notes:
    """Without reading the samples."""
    from edge.formats import open_recording
    from edge.formats.contents import refusing

    with refusing(path):
        return _notes_of(open_recording(path))


def _notes_of(recording: "Recording") -> Notes:
    from pydantic import TypeAdapter

    return TypeAdapter(Notes).validate_json(recording.properties["notes"])


def least_missed(routine: Sequence[Capture]) -> Iterator[Capture]:
    """The routine captures in the order of deletion, without the latest.

    Older captures are kept further apart. The very first is deleted last.
    """
    left = list(routine)
    while len(left) > 2:
        gap_for_age = [
            (after.utc_s - before.utc_s) / (left[-1].utc_s - before.utc_s + 1)
            for before, after in zip(left, left[2:], strict=False)
        ]
        yield left.pop(1 + gap_for_age.index(min(gap_for_age)))
    yield from left[:-1]
