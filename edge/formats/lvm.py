"""LabVIEW measurement files: text in one or more segments, each under a header of its own.

The rows go through the text reader, which streams and refuses a damaged number with its line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from edge.formats.contents import Chunks, Contents, FileRate, Unreadable, check_signals
from edge.formats.labels import is_frequency
from edge.formats.layout import MAX_LINE_BYTES, Layout
from edge.formats.line import NUMBER, TEXT, split
from edge.formats.start_time import StartTime
from edge.formats.text import from_layout

_MAX_HEADER_LINES = 1000
_UNUSED = "it has no samples"
_MARK_BETWEEN_TABS = rb"(?m)(?:^|\t)-?\d+([.,])\d+[\tEe\r\n]"
_SEGMENT = re.compile(rb"\n(?:Channels|Notes|Test_Name|\*\*\*Start_Special)[\t,*]")

# The contents of a segment, and the place of its first sample on the time axis.
_Segment = tuple[Contents, float]


def read(path: Path) -> Contents:
    if not (first := next(_segments(path), None)):
        raise Unreadable("no signal: no row of headings starts with X_Value")

    def with_gaps(rows: Sequence[int], values: int) -> Chunks:
        end, origin, (before, before_s) = 0, 0, first
        for own, x0_s in chain([first], islice(_segments(path), 1, None)):
            if (own.channels, own.rate.hz) != (before.channels, before.rate.hz):
                raise Unreadable("its segments differ in channels or rate; write each to a file of its own")
            later_s = max(own.start.since(before.start) if own.start and before.start else 0, x0_s - before_s)
            due, before, before_s = origin + round(later_s * (own.rate.hz or 0)), own, x0_s
            # The header's interval is rounded, so a segment that follows on may seem a little late.
            origin = due if due > end + 1 + (end - origin) // 100 else end
            for start, chunk in own.chunks(rows, values):
                end = origin + start + chunk.shape[1]
                yield origin + start, chunk

    return replace(first[0], with_gaps=with_gaps)


def _segments(path: Path) -> Iterator[_Segment]:
    with path.open("rb") as file:
        separator = "," if re.match(rb"[^\n\t]*,", file.readline(256)) else "\t"
        header: dict[str, list[str]] = {}
        while _read_header(file, separator, header):
            offset, end = file.tell(), _next_header(file)
            if end - offset > 2:
                yield _segment(path, header, Layout(separator, ".", (), (), (), offset, end))
            file.seek(end)


def _read_header(file: BinaryIO, separator: str, header: dict[str, list[str]]) -> bool:
    """Lay the keys down to the row of headings over `header`, if there is such a row."""
    for _ in range(_MAX_HEADER_LINES):
        if not (line := file.readline(MAX_LINE_BYTES)):
            break
        key, *values = split(line.decode(errors="replace").rstrip("\r\n"), separator) or [""]
        header[key] = values
        if key == "X_Value":
            return True
    return False


def _next_header(file: BinaryIO) -> int:
    """The offset at which these rows end."""
    at, size = file.tell(), 2**14
    while piece := file.read(size) + file.readline(MAX_LINE_BYTES):
        # Rows hold no such letters, and looking for one byte is far quicker than for a pattern.
        if any(letter in piece for letter in b"CNT*") and (found := _SEGMENT.search(b"\n" + piece)):
            return at + found.start()
        at, size = at + len(piece), 2**20
    return at


def _segment(path: Path, header: dict[str, list[str]], layout: Layout) -> _Segment:
    def first(key: str, default: str = "") -> str:
        return next((value for value in header.get(key, ()) if value), default)

    if is_frequency(first("X_Dimension"), first("X_Unit_Label")):
        raise Unreadable("is a spectrum, by its X_Dimension; export the time waveform")
    headings = ["X_Value", *header["X_Value"]]
    check_signals(len(headings))
    step, left_out = _left_out(header)
    x_kind = TEXT if first("X_Columns") == "No" else NUMBER
    kinds = [x_kind if name == "X_Value" else TEXT if name == "Comment" else NUMBER for name in headings]
    for column, why in left_out.items():
        kinds[column] = TEXT
        # One column of times is the first channel's, or else the first's that has samples.
        if headings[column - 1] == "X_Value" and (headings.count("X_Value") > 1 or why != _UNUSED):
            kinds[column - 1] = TEXT
    units = [*header.get("Y_Unit_Label", ()), *[""] * len(headings)]
    units = ["s" if name == "X_Value" else unit for name, unit in zip(headings, ["", *units], strict=False)]
    # The header's decimal mark may be missing, or stale, so the first row's counts first.
    with path.open("rb") as file:
        file.seek(layout.offset)
        row = file.read(min(256, layout.end - layout.offset))
    mark = re.search(rb"\d(\.)\d" if layout.separator == "," else _MARK_BETWEEN_TABS, row)
    decimal = mark[1].decode() if mark else first("Decimal_Separator", "," if "," in step else ".")[0]
    names = [heading if kind == NUMBER else "" for heading, kind in zip(headings, kinds, strict=True)]
    layout = replace(layout, decimal=decimal, kinds=kinds, headings=names, units=units)
    # LabVIEW writes 1 for a waveform that was given no interval.
    facts = [] if _number(step) == 1 else [("Delta_X", step)]
    facts.append(("start", f"{first('Date')} {first('Time')}"))
    clock_s = sum(_number(part) * 60**n for n, part in enumerate(first("Time", "0").split(":")[::-1]))
    contents = from_layout("LVM", path, replace(layout, facts=facts))
    if contents.rate.hz == 1 == _number(step):
        contents = replace(contents, rate=FileRate(None, "its X column only counts the rows"))
    notes = [f"left out {headings[column]}: {why}" for column, why in left_out.items()]
    start = contents.start or (StartTime(clock_s, dated=False) if first("Time") else None)
    return replace(contents, start=start, notes=[*notes, *contents.notes]), _number(first("X0", "0"))


def _left_out(header: dict[str, list[str]]) -> tuple[str, dict[int, str]]:
    """The shortest interval, and why some columns do not go with it."""
    columns = range(1, len(header["X_Value"]) + 1)
    counts, steps = (dict(zip(columns, header.get(key, ()), strict=False)) for key in ("Samples", "Delta_X"))
    # A header that was written before the first sample counts none in any channel.
    unused = {c: _UNUSED for c in counts if counts[c] == "0" and set(counts.values()) - {"0", ""}}
    used = {column: step for column, step in steps.items() if step and column not in unused}
    step = min(used.values(), key=_number, default="1")
    why = "its rate is not that of the others; write it to a file of its own"
    return step, unused | {c: why for c in used if _number(used[c]) > 1.001 * _number(step)}


def _number(text: str) -> float:
    return float(text.replace(",", "."))
