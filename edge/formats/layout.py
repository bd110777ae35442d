"""How a text file is laid out, found from its first lines: separator, decimal mark, headings, preamble."""

import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import BinaryIO

from edge.formats.contents import Unreadable, check_signals
from edge.formats.labels import Facts, words
from edge.formats.line import CLOCK, NUMBER, SPARSE, TEXT, is_value, kind_meant, kind_of_cell, split
from edge.formats.preamble import SEPARATORS, names_and_units, stated_facts
from edge.formats.stamps import DATE, is_stamp

MAX_HEAD_BYTES = 2**20
MAX_PREAMBLE_LINES = 5000
MAX_LINE_BYTES = 2**16
_SAMPLE_ROWS = 12
_SENSOR_COLUMN = re.compile(r"(sensor|device|channel|axis)( (id|name|type))?")

# A file, or the text that another format was turned into.
Text = Path | bytes

_STARTS_AS_DATA = re.compile(r'(?!; ?\d+ [^\W\d])[\s",;|]*[-+−.]?\d')
_TWO_NUMBERS = re.compile(r"(?m)(^|\t) *[-+−.,\deE]+( +[-+−.]?\d+\b(?!:)| *[;|]|,[ -]|, *$|,\t)|\d\.\d+,")


@dataclass(frozen=True, slots=True)
class Layout:
    """The rows run from byte `offset` to byte `end`. `stamps` has the first cell of each CLOCK column."""

    separator: str
    decimal: str
    kinds: Sequence[int]
    headings: Sequence[str]
    units: Sequence[str]
    offset: int
    end: int
    grouped: bool = False
    preamble: Sequence[str] = ()
    facts: Facts = ()
    stamps: Mapping[int, str] = field(default_factory=dict)


def opened(text: Text) -> BinaryIO:
    return io.BytesIO(text) if isinstance(text, bytes) else text.open("rb")


def find_layout(text: Text) -> Layout:
    raw, lines, sample = _head(text)
    separator = _separator(sample, lines)
    rows = [split(line, separator) for line in sample]
    kinds = _kinds(rows)
    start = _first_row(lines, separator, kinds)
    headings, units = names_and_units(lines[:start], separator, kinds)
    kinds += [SPARSE] * (len(headings) - len(kinds))
    numbers = [cell for row in rows for cell, kind in zip(row, kinds, strict=False) if kind == NUMBER]
    decimal, grouped = _marks(numbers, separator)
    offset, size = sum(map(len, raw[:start])), len(text) if isinstance(text, bytes) else text.stat().st_size
    offset += len(BOM_UTF8) * (start == 0 and raw[0].startswith(BOM_UTF8))
    first, above = split(lines[start], separator), lines[:start]
    headings, units, first = ([*row, *[""] * len(kinds)][: len(kinds)] for row in (headings, units, first))
    check_one_sensor(headings, rows)
    # An oscilloscope may write its settings beside the first rows.
    beside = [line for line in lines[start:] if kinds[0] == SPARSE and line.lstrip('"')[:1].isalpha()]
    facts = stated_facts(above + beside, separator, len(kinds))
    days = [c for c, kind in enumerate(kinds) if kind == TEXT and CLOCK in kinds and DATE.fullmatch(first[c])]
    kinds = [CLOCK if c in days[:1] else kind for c, kind in enumerate(kinds)]
    stamps = {c: first[c] if is_stamp(first[c]) else "0:0" for c, kind in enumerate(kinds) if kind == CLOCK}
    return Layout(separator, decimal, kinds, headings, units, offset, size, grouped, above, facts, stamps)


def _head(text: Text) -> tuple[list[bytes], list[str], list[str]]:
    """The first lines, as bytes and as text, and a sample of those that are likely to be rows."""
    size = 2**11
    while True:
        with opened(text) as file:
            head = file.read(size)
        raw, whole = head.splitlines(keepends=True), len(head) < size
        for number, each in enumerate(raw, 1):
            if len(each) > MAX_LINE_BYTES:
                raise too_long(number)
        lines = [line.decode(errors="replace").strip("\r\n\ufeff") for line in (raw if whole else raw[:-1])]
        likely = [line for line in lines if _STARTS_AS_DATA.match(line)]
        at_limit = size >= MAX_HEAD_BYTES or len(lines) > MAX_PREAMBLE_LINES
        if whole or at_limit or len(likely) >= 2 * _SAMPLE_ROWS:
            return raw, lines, (likely or [line for line in lines if line.strip()])[-_SAMPLE_ROWS:]
        size *= 8


def check_one_sensor(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Refuse a file whose rows belong to several sensors in turn. They would be read as one signal."""
    for heading, cells in zip(headings, zip(*rows, strict=False), strict=False):
        found = _SENSOR_COLUMN.fullmatch(words(heading))
        holds_names = found and (found[3] == "id" or not any(map(is_value, cells)))
        if holds_names and sum(a != b for a, b in pairwise(cells)) > 2:
            raise Unreadable(f"its rows mix several sensors, by column {heading!r}; give each its own column")


def too_long(line: int) -> Unreadable:
    return Unreadable(f"line {line} is longer than {MAX_LINE_BYTES:,} bytes; write one sample a row")


def _separator(sample: Sequence[str], lines: Sequence[str]) -> str:
    """The separator that leaves the least text which is not a number."""
    if all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*", line) for line in sample):
        return ";" if _is_one_column(sample, lines) else ","
    if all(re.fullmatch(r"\s*-?\d+(,\d+,-?\d+)+,\d+\s*", line) for line in sample):
        for number, line in enumerate(lines, 1):
            if re.search(r"(^|,)-0,", line) and line in sample:
                raise Unreadable(f"line {number} has commas both in and between numbers; use semicolons")
    # Words between tabs may hold spaces and commas, but a cell that starts with two numbers is two cells.
    ungrouped = re.sub(r"(?<=\d)\.(?=\d{3},\d+(\t|\n|$))", "", "\n".join(sample))
    if all("\t" in line.strip() for line in sample) and not _TWO_NUMBERS.search(ungrouped):
        return "\t"
    stray = {}
    for separator in sorted((*SEPARATORS, " "), key=lambda mark: mark not in "".join(sample[-1:])):
        cells = [cell for line in sample[-5:] for cell in split(line, separator)]
        kinds = [*map(kind_meant if separator != " " and separator in sample[-1] else kind_of_cell, cells)]
        text = (c for c, kind in zip(cells, kinds, strict=True) if kind == TEXT and not DATE.fullmatch(c))
        stray[separator] = (NUMBER not in kinds, sum(map(len, text)), separator == " ")
        if not stray[separator][1] and (separator != " " or len(sample[-1].split()) > 1):
            return separator
    return min(stray, key=stray.__getitem__)


def _is_one_column(sample: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether a line such as `12,5` is one number with a decimal comma.

    It is, if the heading is a single name, or if some row cannot be two whole numbers: `-0,5`, `1,05`, `7`.
    """
    above = [line for line in lines if line.strip() and not _STARTS_AS_DATA.match(line)]
    return (
        any(re.match(r"\s*(-0,|-?(0|[1-9]\d*),0\d)", line) for line in lines)
        or any("," not in line for line in sample)
        or any("," not in heading and len(heading.split()) < 3 for heading in above[-1:])
    )


def _kinds(rows: Sequence[Sequence[str]]) -> list[int]:
    widths = sorted(map(len, rows))
    width = widths[(len(widths) - 1) * 3 // 4] if len(widths) > 2 else max(widths[-1:], default=0)
    check_signals(width)
    kinds = []
    for column in list(zip_longest(*rows, fillvalue=""))[:width]:
        votes = Counter(map(kind_meant, column))
        votes[NUMBER] *= 3
        kind = max((NUMBER, CLOCK, TEXT), key=votes.__getitem__)
        kinds.append(kind if votes[kind] else SPARSE)
    if NUMBER not in kinds:
        raise Unreadable("no signal: it has no columns of numbers, and is in no other format fanwatch reads")
    return kinds


def _first_row(lines: Sequence[str], separator: str, kinds: Sequence[int]) -> int:
    """The index of the first line of data. A damaged row counts as data, so that it is refused."""
    valued = [column for column, kind in enumerate(kinds) if kind in (NUMBER, CLOCK)]
    found: list[int] = []
    for index, line in enumerate(lines):
        row = split(line, separator)
        texts = [row[column] for column in valued if column < len(row) and row[column]]
        cells = [kind_meant(text) for text in texts]
        is_dash = not texts or (texts[0] in ("-", "--") and not any(map(is_value, texts)))
        if is_dash or (texts[0].startswith(("#", ";")) and cells[0] == TEXT):
            continue
        starts = cells[0] != TEXT or (len(cells) == len(valued) > 1 and re.search(r"\d[.,]\d+$", texts[0]))
        wide = 2 * len(cells) > len(valued) or len(cells) > 1 or separator in line.strip()
        if starts and wide and cells.count(TEXT) <= len(cells) // 2:
            found.append(index)
        elif cells.count(TEXT) == len(valued) > 1 and len(found) < 3 < len(lines) - index:
            found.clear()  # Those were numbers in the preamble, and this is the heading.
        if len(found) == 4:
            break
    if not found:
        raise Unreadable("no signal: it has no full row of numbers")
    # pandas heads unnamed columns with their numbers.
    numbered = [cell for cell in split(lines[found[0]], separator) if cell]
    headed = found[0] > 0 and len(split(lines[found[0] - 1], separator)) >= len(kinds)
    if len(found) > 1 and len(numbered) > 1 and not headed and numbered == [*map(str, range(len(numbered)))]:
        return found[0] if all(c.isdigit() for c in split(lines[found[1]], separator)) else found[1]
    return found[0]


def _marks(numbers: Sequence[str], separator: str) -> tuple[str, bool]:
    """The decimal mark, and whether the other mark may group thousands."""
    text = "\n".join(numbers)
    if "," not in text:
        return ".", separator != "," and bool(re.search(r"\.\d+\.", text))
    # A mark is surely decimal if it follows the other, or does not have the place of a thousands mark.
    sure = r"(?m){other}\d+{mark}|{mark}(?!\d{{3}}(?![\deE]))|(^\D?0?|\d{{4}}){mark}"
    if re.search(sure.format(mark=r"\.", other=","), text):
        return ".", True
    if re.search(sure.format(mark=",", other=r"\."), text):
        return ",", "." in text
    if re.search(r",\d+,", text):
        return ".", True
    if separator != ";" and re.search(r"(?m)^-?\d{3}$", text):
        example = next(number for number in numbers if "," in number)
        raise Unreadable(f"{example} may have a decimal comma or a thousands mark; save it without grouping")
    return ",", "." in text
