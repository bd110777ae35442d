"""CSV and other text with one sample a row, as people, spreadsheets and loggers save it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from edge.formats import qpzz
from edge.formats.cells import CLOCK, DONE, TEXT, TOO_MANY_CELLS, parse_rows
from edge.formats.columns import Column, from_columns
from edge.formats.contents import BLOCK_VALUES, Contents, Unreadable
from edge.formats.labels import Facts
from edge.formats.layout import MAX_LINE_BYTES, Layout, find_layout, split, stated_facts, too_long
from edge.records import Samples

MAX_FOOTER_LINES = 100
_PIECE_BYTES = 2**20


def read(path: Path) -> Contents:
    layout = find_layout(path)
    contents = from_layout("text", path, layout, stated_facts(layout))
    return qpzz.recognise(path, layout, contents) or contents


def from_layout(format: str, path: Path, layout: Layout, facts: Facts) -> Contents:
    kept = [column for column, kind in enumerate(layout.kinds) if kind != TEXT]
    columns = [Column(layout.headings[c], layout.units[c], clock=layout.kinds[c] == CLOCK) for c in kept]

    def table(wanted: Sequence[int], values: int) -> Iterator[Samples]:
        return (rows[[kept[column] for column in wanted]] for rows in _rows(path, layout, values))

    def place(row: int) -> str:
        for rows in _rows(path, layout):
            if row < rows.shape[1]:
                break
            row -= rows.shape[1]
        return f"line {rows[-1, row]:.0f}"

    return from_columns(format, columns, table, facts, place)


def _rows(path: Path, layout: Layout, values: int = BLOCK_VALUES) -> Iterator[Samples]:
    """All columns and then the line numbers, in a buffer that the next piece overwrites."""
    kinds, line = np.array(layout.kinds, np.uint8), layout.line
    out = np.empty((len(kinds) + 1, min(values, BLOCK_VALUES) // len(kinds) + 8))
    marks = ord(layout.separator), ord(layout.decimal), layout.grouped
    remarks = {tuple(split(above, layout.separator)) for above in layout.preamble}
    footer: list[Unreadable] = []
    for piece, ended in _pieces(path, layout):
        text, at = np.frombuffer(piece, np.uint8), 0
        if not ended:
            _check_last_line(piece, layout, line)
        while at < len(text):
            count, at, line, why, column = parse_rows(text, at, line, kinds, *marks, out)
            if footer and (count or len(footer) > MAX_FOOTER_LINES):
                raise footer[0]
            if count:
                yield out[:, :count]
            if why == DONE:
                continue
            raw = _line_at(piece, at)
            cells = split(raw.decode("utf-8-sig", "replace").rstrip("\r\n"), layout.separator)
            first = next((cell for cell in cells if cell), "#")
            if why == TOO_MANY_CELLS and line == layout.line:
                # Some loggers append a summary to the first row.
                row = layout.separator.join(f'"{cell}"' for cell in cells[: len(kinds)]).encode() + b"\n"
                if parse_rows(np.frombuffer(row, np.uint8), 0, line, kinds, *marks, out)[0]:
                    yield out[:, :1]
            elif not first.startswith(("#", "%", "//", "\x1a")) and tuple(cells) not in remarks:
                # Words below the last row are a footer. If rows follow them, they were a damaged row.
                footer.append(_bad_line(line, cells, column, why, layout))
                if not (first[0].isalpha() or first.startswith(("*", "--", "==", "["))):
                    raise footer[0]
            elif first.startswith("#") and first[1:2].isupper() and first.endswith(("!", "?")):
                raise _bad_line(line, cells, column, why, layout)  # a spreadsheet's #VALUE! is no comment
            at, line = at + len(raw), line + 1


def _pieces(path: Path, layout: Layout) -> Iterator[tuple[bytes, bool]]:
    """Whole lines, ending in a line feed, and whether the file had that end. The first piece is short."""
    with path.open("rb") as file:
        at, size = layout.offset, 2 * MAX_LINE_BYTES
        while at < layout.end:
            file.seek(at)
            piece = file.read(min(size, layout.end - at))
            # A carriage return at the very end may be the first half of a CRLF.
            cut = piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, len(piece) - (len(piece) == size)) + 1
            if not cut:
                yield piece + b"\n", False
                return
            yield piece[:cut] if piece[cut - 1] == ord("\n") else piece[:cut] + b"\n", True
            at, size = at + cut, _PIECE_BYTES


def _line_at(piece: bytes, at: int) -> bytes:
    size = 256
    while len(lines := piece[at : at + size].splitlines(keepends=True)) == 1 and at + size < len(piece):
        size *= 4
    return lines[0]


def _check_last_line(piece: bytes, layout: Layout, line: int) -> None:
    if len(piece) > MAX_LINE_BYTES:
        raise too_long(line)
    text = piece.decode("utf-8", "replace").strip("\n")
    cells, needed = split(text + layout.separator + "end", layout.separator)[:-1], layout.width
    if text.strip()[:1] in tuple("-+.0123456789") and len(cells) < needed:
        raise Unreadable(f"cut off in line {line}, after {len(cells)} of {needed} cells; delete that line")


def _bad_line(line: int, cells: Sequence[str], column: int, why: int, layout: Layout) -> Unreadable:
    if why == TOO_MANY_CELLS:
        return Unreadable(
            f"line {line} has {len(cells)} cells, where the rows above have {len(layout.kinds)}"
        )
    cell = "".join(cells[column : column + 1])[:40]
    expected = "a time" if layout.kinds[column] == CLOCK else f"a number like 1{layout.decimal}5"
    return Unreadable(
        f"line {line}, column {column + 1}: {cell!r} is not {expected}; mend or empty that cell"
    )
