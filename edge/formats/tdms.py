"""National Instruments TDMS, through npTDMS: scaled, without the channels that hold no waveform."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager

from edge.formats import labels
from edge.formats.columns import Column, from_columns
from edge.formats.contents import Chunks, Contents, Table, Unreadable, check_signals, on_one_clock, sliced
from edge.formats.start_time import from_utc_s
from edge.formats.tdms_spans import OpenedFile, direct_table, stored_bytes, unknown_scale
from edge.records import Channel, Quantity, Samples
from edge.units import spelling

FORMAT_VERSION = 1
_UNIT_KEYS = ("unit_string", "NI_UnitDescription", "unit")
_AXIS = ("wf_xname", "wf_xunit_string")
_JITTER_S = 0.05
"""A computer may stamp a segment this late, though no sample was lost."""

# npTDMS prints warnings about a damaged file to stderr. fanwatch reports the damage in one line instead.
log_manager.set_level(logging.CRITICAL)


def read(path: Path) -> Contents:
    # Given an open file, npTDMS does not consult an index file, which may be stale.
    with path.open("rb") as file:
        tdms = OpenedFile(file, read_metadata_only=True, keep_open=True)
        cut_off = _check(tdms, path)
    found = [c for group in tdms.groups() for c in group.channels() if len(c) > 1 and c.dtype.kind in "iufM"]
    check_signals(len(found))
    waveforms = [c for c in found if not labels.is_frequency(*(str(c.properties.get(k, "")) for k in _AXIS))]
    if not waveforms:
        raise Unreadable("is a spectrum; export the time waveform" if found else "no signal: it is empty")
    names, scales = Counter(c.name for c in waveforms), [unknown_scale(tdms, c) for c in waveforms]
    channels = [_channel(c, f"{c.group_name}/" * (names[c.name] > 1)) for c in waveforms]
    for row in np.flatnonzero(scales):
        if channels[row].quantity == "other":  # Its counts could be taken as a process value.
            raise Unreadable(f"{channels[row].name} has a scale ({scales[row]}) that cannot be applied")
        channels[row] = replace(channels[row], unit="counts", full_scale=None)
    longest = max(map(len, waveforms))
    clocks = [(_interval_s(c), longest if cut_off else len(c)) for c in waveforms]

    def contents_of(rows: Sequence[int]) -> Contents:
        kept, first = [waveforms[row] for row in rows], waveforms[rows[0]]
        facts = [fact for owner in (first, tdms[first.group_name], tdms) for fact in owner.properties.items()]
        if interval_s := _interval_s(first):
            facts.insert(0, ("wf_increment", interval_s))
        columns = [_column(waveforms[row], channels[row]) for row in rows]
        table = direct_table(path, tdms, kept) or _library_table(path, kept)
        contents = from_columns("TDMS", columns, table, [f for f in facts if f != ("wf_increment", 1)])
        (start_s, pauses), *_ = (_runs(tdms, channel) for channel in kept)
        if pauses and not contents.with_gaps:
            contents = replace(contents, with_gaps=partial(_paused, contents, pauses))
        if not any(channel.dtype.kind == "M" for channel in kept):
            contents = replace(contents, start=from_utc_s(start_s) or contents.start)
        stamp = first.properties.get("wf_start_time")
        return replace(
            contents,
            properties=({} if stamp is None else {"start_utc": stamp}) | dict(tdms.properties),
            notes=[*cut_off, *contents.notes],
            certain=all("quantity" in channel.properties for channel in kept),
            unapplied_scale=next(filter(None, (scales[row] for row in rows)), contents.unapplied_scale),
        )

    return on_one_clock(channels, clocks, contents_of)


def _check(tdms: TdmsFile, path: Path) -> list[str]:
    version = tdms.properties.get("fanwatch_format")
    if version not in (None, FORMAT_VERSION):
        raise Unreadable(f"has fanwatch_format {version}, which is not {FORMAT_VERSION}; upgrade fanwatch")
    if stored_bytes(tdms) == path.stat().st_size and not tdms.file_status.channel_statuses:
        return []
    # fanwatch's own recordings are written so that they can be read after a power cut.
    if version is None:
        raise Unreadable("cut off in its last segment; copy it again, or defragment it in LabVIEW")
    return ["cut off: read as far as it goes"]


def _runs(tdms: OpenedFile, channel: TdmsChannel) -> tuple[float, dict[int, int]]:
    """The start in Unix time, and how many samples are missing before each appended run."""
    known: dict[str, Any] = {}
    start_s, before, before_s, pauses, interval_s = 0.0, 0, 0.0, {}, _interval_s(channel)
    for sample, stated in tdms.restated[channel.path]:
        for key, value in stated.items():
            if sample and not key.startswith("wf_start") and known.get(key, 1) not in (value, 1):
                raise Unreadable(f"its segments differ in {key}: {known[key]} and {value}; split the file")
        known |= stated
        own_s = sum(_numbers(v) for k, v in known.items() if "start" in k and not isinstance(v, str))
        if not sample or (from_utc_s(own_s) and not from_utc_s(start_s)):
            start_s = before_s = float(own_s)
        elif interval_s and own_s != before_s and sample < len(channel):
            if own_s < before_s:
                raise Unreadable(f"time runs backwards at sample {sample + 1}; split the file there")
            length_s = (sample - before) * interval_s
            if (late_s := own_s - before_s - length_s) > min(_JITTER_S, length_s / 2):
                pauses[sample] = round(late_s / interval_s)
            before, before_s = sample, own_s
    return start_s, pauses


def _paused(contents: Contents, pauses: dict[int, int], rows: Sequence[int], values: int) -> Chunks:
    ahead, missing = deque(pauses.items()), 0
    for start, chunk in contents.chunks(rows, values):
        while ahead and (cut := ahead[0][0] - start) < chunk.shape[1]:
            yield start + missing, chunk[:, :cut]
            start, chunk, missing = start + cut, chunk[:, cut:], missing + ahead.popleft()[1]
        yield start + missing, chunk


def _numbers(values: Any) -> Any:
    """Timestamps become Unix time."""
    is_time = np.asarray(values).dtype.kind == "M"
    return (values - np.datetime64(0, "us")) / np.timedelta64(1, "s") if is_time else values


def _interval_s(channel: TdmsChannel) -> float | None:
    interval = channel.properties.get("wf_increment", 1)
    unit_s = labels.SECONDS.get(spelling(str(channel.properties.get("wf_xunit_string", ""))), 1.0)
    # LabVIEW writes 1 for a waveform that was given no interval.
    return None if interval == 1 and unit_s == 1 else float(f"{float(interval) * unit_s:.12g}")


def _channel(source: TdmsChannel, prefix: str) -> Channel:
    properties = source.properties
    unit = next((str(properties[key]) for key in _UNIT_KEYS if key in properties), None)
    full_scale = properties.get("full_scale")
    full_scale = float(full_scale) if isinstance(full_scale, int | float) and full_scale > 0 else None
    if properties.get("quantity") in get_args(Quantity):
        return Channel(prefix + source.name, unit, properties["quantity"], full_scale)
    channel = labels.describe(source.name, unit, full_scale)
    return replace(channel, name=prefix + channel.name)


def _column(source: TdmsChannel, channel: Channel) -> Column:
    if source.dtype.kind == "M":
        return Column("time", "s")
    may_be_time = labels.time_unit_s(source.name, channel.unit) or labels.is_frequency(source.name)
    is_ours = "quantity" in source.properties
    return Column(source.name, channel.unit) if may_be_time and not is_ours else Column(channel=channel)


def _library_table(path: Path, channels: Sequence[TdmsChannel]) -> Table:
    """For DAQmx's raw layout and for timestamps, which only npTDMS decodes."""

    def table(rows: Sequence[int], values: int) -> Iterator[Samples]:
        with path.open("rb") as file:
            tdms = TdmsFile.open(file)
            opened = [tdms[each.group_name][each.name] for each in channels]
            spans = sliced([*map(len, opened)], lambda rows, at: (_numbers(opened[row][at]) for row in rows))
            yield from spans(rows, values)

    return table
