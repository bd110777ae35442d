"""One line of text: its cells, and what each of them holds."""

import csv
import re

# What a column holds. A SPARSE one showed nothing in the first rows, and may hold numbers or remarks.
NUMBER, CLOCK, TEXT, SPARSE = range(4)
EMPTY_WORDS = ("", "-", "--", "na", "n/a", "#n/a", "null", "none")

_NUMBER = re.compile(r"[-+−]?(\d{1,3}([.,])\d{3}(\2\d{3})*([.,]\d*)?|\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_CLOCK = re.compile(
    r"(?P<weekday>[A-Za-z]{3},? )?((\w+[-/. ]+\w+[-/., ]+\d+|\d{8}|\d+ days?|[A-Za-z]{3} +\d+)[T ,_-]+)?"
    r"\d+:\d\d(:\d\d)?([.,:]\d+)? ?([AaPp][Mm] ?)?([A-Z]{1,5} ?)?([-+][\d:]+)?"  # time and offset
    r"( [A-Z]{2,5}| ?[\[(][\w/ +-]+[\])])?"  # the zone's name
    r"(?(weekday)( ?\d{4})?)"  # C's ctime puts the year last
)
# A cell that is meant as a number, such as `(0.5)`, `0.5-`, `1 234,5`, `0.5 g` or `#VALUE!`. It is refused,
# and never skipped.
_DAMAGED = re.compile(
    r"\(\d[\d.,]*\)|\d[\d.,]*-|-?\d+(\s\d{3})+([.,]\d+)?|#[A-Z/0]+[!?]"
    r"|[-\uff0d]?\d+[.,\uff0e]\d+( [^\d\s]\S*)?"
)


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without padding, quotes or the empty ones at its end."""
    if separator == " ":
        line = " ".join(line.split())
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_value(cell: str) -> bool:
    return kind_of_cell(cell) in (NUMBER, CLOCK)


def kind_of_cell(cell: str) -> int:
    if _NUMBER.fullmatch(cell) or cell.lower().lstrip("+-") in ("nan", "inf", "infinity", "∞"):
        return NUMBER
    if cell.lower() in EMPTY_WORDS:
        return SPARSE
    return CLOCK if len(cell) < 100 and _CLOCK.fullmatch(cell) else TEXT


def kind_meant(cell: str) -> int:
    """A damaged number counts as a number."""
    return NUMBER if (kind := kind_of_cell(cell)) == TEXT and _DAMAGED.fullmatch(cell) else kind
