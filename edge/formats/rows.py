"""The rows of a text file, piece by piece, and what to do about a line that is not like the others."""

import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from edge.formats.arrow_csv import parse
from edge.formats.contents import Unreadable, is_empty
from edge.formats.layout import MAX_LINE_BYTES, Layout, Text, opened, too_long
from edge.formats.line import CLOCK, EMPTY_WORDS, NUMBER, SPARSE, TEXT, split
from edge.formats.stamps import is_stamp, seconds_since
from edge.records import Samples

MAX_FOOTER_LINES = 100
_PIECE_BYTES = 2**21
_PIECES_AHEAD = 2
_LINE_BY_LINE_BYTES = 2**12
_LINE_END = re.compile(rb"\r\n?|\n")
_PLAIN_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.ASCII)
# A comment line. A spreadsheet's #VALUE! or #DIV/0! is not one, because it stands for a number.
_COMMENT = re.compile(r"(?!#[A-Z/0]+[!?]$)(#|%|//|;|\x1a)")
_REMARK = re.compile(r"; ?[^\W\d]|; \d+ [^\W\d]")
_FOOTER = re.compile(r"[^\W\d]|[*\[`]|--|==")

# Where the words below the latest row are: the offset of each line, and why it is no row.
Footer = list[tuple[int, str]]


class Rows:
    """The columns of numbers and times in a text."""

    def __init__(self, text: Text, layout: Layout) -> None:
        self._text, self._layout = text, layout
        self._count = sum(kind != TEXT for kind in layout.kinds)
        self._remarks = {tuple(split(above, layout.separator)) for above in layout.preamble}

    def table(self, columns: Sequence[int], values: int) -> Iterator[Samples]:
        step = max(values // len(columns), 1)
        for _, _, rows in self._pieces():
            yield from (rows[columns, at : at + step] for at in range(0, rows.shape[1], step))

    def last(self) -> tuple[int, Samples] | None:
        """The number of lines and the last row of a long text, without parsing the others."""
        piece, offset, count = b"", self._layout.offset, 0
        while self._layout.end > _PIECE_BYTES and offset < self._layout.end:
            offset += len(piece := self._piece(offset))
            count += int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        rows = self._regular(piece[piece.rfind(b"\n", 0, -1) + 1 :]) if piece else None
        return None if rows is None else (count + (not piece.endswith(b"\n")), rows[:, -1:])

    def place(self, row: int) -> str:
        """The line of a row. Lines are counted only for a refusal."""
        for offset, piece, rows in self._pieces():
            if row < rows.shape[1]:
                return f"line {self._line_number(int(self._line_by_line(offset, piece, [])[-1, row]))}"
            row -= rows.shape[1]
        return "its end"

    @cached_property
    def _first(self) -> tuple[bytes, Samples, Footer]:
        """The first piece is kept, because its rows are read several times."""
        piece, footer = self._piece(self._layout.offset), Footer()
        return piece, self._parsed(self._layout.offset, piece, self._regular(piece), footer), footer

    def _pieces(self) -> Iterator[tuple[int, bytes, Samples]]:
        piece, rows, footer = self._first
        offset, footer = self._layout.offset, footer.copy()
        yield offset, piece, rows
        for at, later, regular in self._parsing_ahead(offset + len(piece)):
            yield at, later, self._parsed(at, later, regular.result(), footer)

    def _parsing_ahead(self, offset: int) -> Iterator[tuple[int, bytes, Future[Samples | None]]]:
        """The pieces from there on. Other cores parse the next ones while the caller works."""
        ahead: deque[tuple[int, bytes, Future[Samples | None]]] = deque()
        with ThreadPoolExecutor(_PIECES_AHEAD, "csv") as pool:
            while piece := self._piece(offset):
                ahead.append((offset, piece, pool.submit(self._regular, piece)))
                offset += len(piece)
                if len(ahead) > _PIECES_AHEAD:
                    yield ahead.popleft()
            yield from ahead

    def _piece(self, offset: int) -> bytes:
        """The next run of whole lines."""
        layout = self._layout
        with opened(self._text) as file:
            file.seek(offset)
            piece = file.read(min(_PIECE_BYTES + MAX_LINE_BYTES, layout.end - offset))
        if found := _LINE_END.search(piece, _PIECE_BYTES, len(piece) - 1):
            return piece[: found.end()]
        if len(piece) == _PIECE_BYTES + MAX_LINE_BYTES:
            raise too_long(self._line_number(offset + _PIECE_BYTES))
        last = _LINE_END.split(piece[max(piece.rfind(b"\n"), 0) :])[-1].decode(errors="replace")
        # The added cell keeps empty ones at the end from being dropped.
        count = len(split(f"{last}{layout.separator}x", layout.separator)) - 1
        width = max((column + 1 for column, kind in enumerate(layout.kinds) if kind == NUMBER), default=0)
        if re.match(r'[\s"]*[-+.\d]', last) and count < width:
            place = f"line {self._line_number(layout.end)}, after {count} of {width} cells"
            raise Unreadable(f"cut off in {place}; delete that line")
        return piece

    def _regular(self, piece: bytes) -> Samples | None:
        """None unless every line is a row like the others. One with no values may be blank, or a gap."""
        rows = parse(piece, self._layout)
        blank = rows is not None and np.isnan(rows[0]).any() and is_empty(rows).all(axis=0).any()
        return None if blank else rows

    def _parsed(self, offset: int, piece: bytes, regular: Samples | None, footer: Footer) -> Samples:
        """A piece that is not regular is halved, so that only the lines near an odd one are read slowly."""
        if regular is not None and not footer:
            return regular
        middle = _LINE_END.search(piece, len(piece) // 2)
        if len(piece) <= _LINE_BY_LINE_BYTES or not middle or middle.end() == len(piece):
            return self._line_by_line(offset, piece, footer)[:-1]
        halves = (offset, piece[: middle.end()]), (offset + middle.end(), piece[middle.end() :])
        return np.hstack([self._parsed(at, half, self._regular(half), footer) for at, half in halves])

    def _line_by_line(self, offset: int, piece: bytes, footer: Footer) -> Samples:
        """The rows, written again in one plain way for Arrow. The last column is the offset of each."""
        plain = []
        for raw in piece.splitlines(keepends=True):
            at, offset = offset, offset + len(raw)
            if len(raw) > MAX_LINE_BYTES:
                raise too_long(self._line_number(at))
            line = raw.decode(errors="replace").strip("\r\n\ufeff")
            cells = split(line, self._layout.separator)
            # In a single column, `""` is how an empty cell is told from a blank row.
            if not cells and not ('"' in line and len(self._layout.kinds) == 1):
                continue
            # Some loggers append a summary to the first row.
            row = self._plain(cells[: len(self._layout.kinds)] if at == self._layout.offset else cells)
            first = next(filter(None, cells), "")
            is_comment = _COMMENT.match(first)
            if isinstance(row, list) and (any(row) or not is_comment or first.lower() in EMPTY_WORDS):
                # More rows follow the line of words, so it was a damaged row and not a footer.
                if footer:
                    raise self._refusal(footer)
                plain.append("\t".join([*row, f"{at}\n"]))
            elif not (is_comment or _REMARK.match(line) or tuple(cells) in self._remarks):
                footer.append((at, str(row)))
                if not _FOOTER.match(first) or len(footer) > MAX_FOOTER_LINES:
                    raise self._refusal(footer)
        layout = replace(self._layout, separator="\t", decimal=".", kinds=[NUMBER] * (self._count + 1))
        rows = parse("".join(plain).encode(), layout) if plain else np.empty((1 + self._count, 0))
        assert rows is not None
        return rows

    def _plain(self, cells: Sequence[str]) -> list[str] | str:
        """The cells as Arrow reads them, or else why they are no row."""
        kinds, row = self._layout.kinds, []
        for column, (cell, kind) in enumerate(zip([*cells, *[""] * len(kinds)], kinds, strict=False), 1):
            text = cell.lower()
            if kind == TEXT:
                continue
            if kind == CLOCK and is_stamp(cell, first := self._layout.stamps[column - 1]):
                row.append(repr(seconds_since(first, cell)))
            elif kind != CLOCK and _PLAIN_NUMBER.fullmatch(number := self._plain_number(text)):
                row.append(number)
            elif text in EMPTY_WORDS or text == "nan" or kind == SPARSE:
                row.append("")
            else:
                expected = "a time" if kind == CLOCK else f"a number like 1{self._layout.decimal}5"
                return f", column {column}: {cell[:40]!r} is not {expected}; mend or empty that cell"
        if any(cell.lower() not in (*EMPTY_WORDS, "nan") for cell in cells[len(kinds) :]):
            return f" has {len(cells)} cells, and the other rows {len(kinds)}; mend it"
        return row

    def _plain_number(self, text: str) -> str:
        if self._layout.decimal == ",":
            text = text.translate({ord(","): ".", ord("."): ","})
        if self._layout.grouped:
            text = re.sub(r"^[-+−]?0*[1-9]\d*(,\d{3})+(?!\d)", lambda whole: whole[0].replace(",", ""), text)
        return text.replace("−", "-").replace("∞", "inf")

    def _refusal(self, footer: Footer) -> Unreadable:
        offset, why = footer[0]
        return Unreadable(f"line {self._line_number(offset)}{why}")

    def _line_number(self, offset: int) -> int:
        with io.TextIOWrapper(opened(self._text), "latin-1", newline="") as file:
            number, last = 1, ""
            while offset and (text := file.read(min(offset, _PIECE_BYTES))):
                number += text.count("\n") + text.count("\r") - (last + text).count("\r\n")
                offset, last = offset - len(text), text[-1]
        return number
