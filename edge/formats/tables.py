"""Small tables of words, such as a dataset's manifest, as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from edge.formats.contents import Unreadable, refusing
from edge.formats.labels import words
from edge.formats.preamble import SEPARATORS
from edge.formats.registry import WORKBOOK, check_text

MAX_TABLE_BYTES = 2**25
MAX_TITLE_LINES = 100


def read_table(
    path: Path, required: Collection[str], rename: Callable[[str], str] = str
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by heading. Headings come as `lower_case`; cells are trimmed.

    The heading row is the first that has all the `required` headings. Rows above it, blank rows, `#`
    comments and repeats of it are passed over. `rename` gives the caller's own word for a heading.
    """

    def key_of(heading: str) -> str:
        return rename(words(heading).removeprefix("# ").replace(" ", "_"))

    with refusing(path):
        with path.open("rb") as file:
            raw = file.read(MAX_TABLE_BYTES + 1)
        if re.match(WORKBOOK, raw):
            raw = _sheet_with(path, required, key_of)
        check_text(raw)
        if len(raw) > MAX_TABLE_BYTES:
            raise Unreadable(f"is larger than the {MAX_TABLE_BYTES // 2**20} MiB a table may be")
        try:
            lines = io.StringIO(raw.decode("utf-8-sig"), newline=None).readlines()
        except UnicodeDecodeError as error:
            line = raw.count(b"\n", 0, error.start) + 1
            raise Unreadable(f"line {line} is not UTF-8; save it as CSV UTF-8") from error
        start, separator, headings = _heading_row(lines, required, key_of)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
        rows = []
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith(("# ", "```")) or list(map(key_of, cells)) == headings:
                continue
            line = start + reader.line_num
            if any(cells[len(headings) :]):
                raise Unreadable(f"line {line} has more cells than headings; quote those with {separator!r}")
            cells += [""] * len(headings)
            rows.append((line, {key: cell for key, cell in zip(headings, cells, strict=False) if key}))
        return rows


def _sheet_with(path: Path, required: Collection[str], key_of: Callable[[str], str]) -> bytes:
    """The first sheet that has those headings. If none has, the first sheet, which is then refused."""
    from edge.formats.workbook import sheets

    texts = list(sheets(path).values())
    for text in texts:
        with suppress(Unreadable):
            _heading_row(text.decode().splitlines(), required, key_of)
            return text
    return next(iter(texts), b"")


def _heading_row(
    lines: list[str], required: Collection[str], key_of: Callable[[str], str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            headings = list(map(key_of, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
            if set(required) <= set(headings):
                if twice := [key for key in headings if key and headings.count(key) > 1]:
                    raise Unreadable(f"line {number} has the heading {twice[0]!r} twice")
                return number, separator if separator in line else ",", headings
    raise Unreadable(f"has no row of headings with {' and '.join(required)}")
