"""The rows of a text file, piece by piece, and what to do about a line that is no row."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from edge.formats.cells import CLOCK, DONE, PADDING, TOO_MANY_CELLS, Bytes, Slots, parse_rows
from edge.formats.contents import BLOCK_VALUES, Unreadable
from edge.formats.layout import MAX_LINE_BYTES, Layout, split, too_long
from edge.records import Samples

MAX_FOOTER_LINES = 100
_PIECE_BYTES = 2**20
_THREADS = min(os.cpu_count() or 1, 4)
_LINE_END = re.compile(rb"\r\n?|\n")
# Not a spreadsheet's #VALUE! or #DIV/0!, which stand for a number.
_COMMENT = re.compile(r"(?!#[A-Z/0]+[!?]$)(#|%|//|\x1a)")
_FOOTER = re.compile(r"[^\W\d]|[*\[`]|--|==")


@dataclass(frozen=True, slots=True)
class _OddLine:
    offset: int
    cells: list[str]
    why: int
    column: int


Parsed = Iterator[Samples | _OddLine]


def read_rows(path: Path, layout: Layout, columns: Sequence[int], values: int) -> Iterator[Samples]:
    """Pieces of those columns, and as their last row the offset of each line."""
    slots = np.full(len(layout.kinds), len(columns))
    slots[list(columns)] = range(len(columns))
    capacity = min(values, BLOCK_VALUES) // len(columns) + 1
    parse = partial(_parse, path, layout, slots, (len(columns) + 1, capacity))
    spans = _spans(path, layout, min(_PIECE_BYTES, 12 * values))
    remarks = {tuple(split(above, layout.separator)) for above in layout.preamble}
    footer: list[_OddLine] = []
    for found in _ahead(parse, spans):
        if isinstance(found, _OddLine):
            first = next((cell for cell in found.cells if cell), "#")
            if _COMMENT.match(first) or tuple(found.cells) in remarks:
                continue
            # Words below the last row are a footer. If rows follow them, they were a damaged row.
            footer.append(found)
            if not _FOOTER.match(first) or len(footer) > MAX_FOOTER_LINES:
                raise _refusal(path, layout, footer[0])
        elif footer:
            raise _refusal(path, layout, footer[0])
        else:
            yield found


def line_number(path: Path, offset: int) -> int:
    """Counted only for a refusal, so that pieces can be parsed in any order."""
    with path.open(encoding="latin-1", newline="") as file:
        number, last = 1, ""
        while offset and (text := file.read(min(offset, _PIECE_BYTES))):
            number += text.count("\n") + text.count("\r") - (last + text).count("\r\n")
            offset, last = offset - len(text), text[-1]
    return number


def _spans(path: Path, layout: Layout, size: int) -> Iterator[range]:
    """Runs of whole lines."""
    with path.open("rb") as file:
        start = layout.offset
        while start < layout.end:
            end = start + size
            if end < layout.end:
                file.seek(end)
                beyond = file.read(MAX_LINE_BYTES)
                found = _LINE_END.search(beyond)
                if not found and len(beyond) == MAX_LINE_BYTES:
                    raise too_long(line_number(path, end))
                end += found.end() if found else len(beyond)
            yield range(start, min(end, layout.end))
            start = end


def _ahead(parse: Callable[[range], Parsed], spans: Iterator[range]) -> Parsed:
    """In order, with the next few spans parsed meanwhile on other cores. A short file is not worth it."""

    def begin(span: range) -> Parsed:
        parsed = parse(span)
        return chain(list(islice(parsed, 1)), parsed)

    for span in islice(spans, 2):
        yield from parse(span)
    with ThreadPoolExecutor(_THREADS) as pool:
        begun: deque[Future[Parsed]] = deque()
        for span in spans:
            begun.append(pool.submit(begin, span))
            if len(begun) > _THREADS + 1:
                yield from begun.popleft().result()
        while begun:
            yield from begun.popleft().result()


def _parse(path: Path, layout: Layout, slots: Slots, shape: tuple[int, int], span: range) -> Parsed:
    text = np.empty(len(span) + 1 + PADDING, np.uint8)
    with path.open("rb") as file:
        file.seek(span.start)
        size = file.readinto(text[: len(span)].data)
    text[size:] = ord("\n")
    kinds, marks = (
        np.array(layout.kinds, np.uint8),
        (ord(layout.separator), ord(layout.decimal), layout.grouped),
    )
    if span.stop == layout.end:
        _check_last_line(path, layout, text[:size][-MAX_LINE_BYTES:].tobytes())
    at = 0
    while at < size:
        out = np.empty((shape[0], min(shape[1], (size - at) // 2 + 1)))
        count, at, why, column = parse_rows(text, at, kinds, slots, marks, out)
        if count:
            out[-1, :count] += span.start
            yield out[:, :count]
        if why == DONE:
            continue
        end = _line_end(text, at)
        if end - at > MAX_LINE_BYTES:
            raise too_long(line_number(path, span.start + at))
        cells = split(text[at:end].tobytes().decode("utf-8-sig", "replace").rstrip("\r\n"), layout.separator)
        if why == TOO_MANY_CELLS and span.start + at == layout.offset:
            # Some loggers append a summary to the first row.
            row = layout.separator.join(cells[: len(kinds)]).encode().ljust(end - at, b"\n")
            if len(row) == end - at and '"' not in "".join(cells) and layout.separator not in "".join(cells):
                text[at:end] = np.frombuffer(row, np.uint8)
                continue
        yield _OddLine(span.start + at, cells, why, column)
        at = end


def _line_end(text: Bytes, at: int) -> int:
    found = _LINE_END.search(text.data, at)
    return found.end() if found else len(text)


def _check_last_line(path: Path, layout: Layout, tail: bytes) -> None:
    line = tail[max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1 :].decode("utf-8", "replace")
    # The added cell keeps empty ones at the end from being dropped.
    count = len(split(f"{line}{layout.separator}x", layout.separator)) - 1
    if re.match(r'[\s"]*[-+.\d]', line) and count < layout.width:
        number = line_number(path, layout.end)
        raise Unreadable(f"cut off in line {number}, after {count} of {layout.width} cells; delete that line")


def _refusal(path: Path, layout: Layout, odd: _OddLine) -> Unreadable:
    line = f"line {line_number(path, odd.offset)}"
    if odd.why == TOO_MANY_CELLS:
        return Unreadable(
            f"{line} has {len(odd.cells)} cells, and the other rows {len(layout.kinds)}; mend it"
        )
    cell = "".join(odd.cells[odd.column : odd.column + 1])[:40]
    expected = "a time" if layout.kinds[odd.column] == CLOCK else f"a number like 1{layout.decimal}5"
    return Unreadable(f"{line}, column {odd.column + 1}: {cell!r} is not {expected}; mend or empty that cell")
