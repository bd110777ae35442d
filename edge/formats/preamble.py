"""What the lines above the rows say: the columns' names and units, and keys with their values."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from edge.formats.labels import UNIT_KEY, is_unit, is_unit_row, time_unit_s, words
from edge.formats.line import CLOCK, NUMBER, TEXT, is_value, split

SEPARATORS = ("\t", ";", "|", ",")
_NEAR_LINES, _MAX_BLOCK_LINES = 4, 60
_DATED_FACT = re.compile(r'\W*([^\W\d][^\d:=,;\t"]*)[:=,;\t"][:=,;\s"]*(.*\d[-/.:]\w+[-/.:]\d.*)')
_FACT = re.compile(
    r"([^\W\d][^\d:=,;\t\"]{0,60})[:=\s\"]*(\d(?:[\d.,]*\d)?(?: \d{3}\b)?(?:[eE][-+]?\d+)? ?[^\s,;]*)"
)
_DAY_OR_TIME = re.compile(r"\d+(:|[-/.]\w+[-/.])\d")
_COMMENT_MARK = re.compile(r"^ *(#+|%+|//|;) *(?=[^,;\t])")
_NAMES_KEY = re.compile(
    r"legend|headers?|headings?|columns?|labels?|((channel|column|signal|trace) )?(names?|titles)|channels?"
)


def stated_facts(above: Sequence[str], separator: str, width: int) -> list[tuple[str, str]]:
    """Keys and values: `Sample rate;12000`, `# fs = 12 kHz, speed: 990 rpm`, or a number under its key."""
    facts = []
    rows = [split(_uncommented(line, separator, width), separator) for line in above]
    for line, cells in zip(above, rows, strict=True):
        if dated := _DATED_FACT.match(line[:200]):
            facts.append((dated[1], re.sub(r'[,;\t"]+(?=\s|\d\d?:|$)', " ", dated[2]).strip()))
        if separator != " " and len(cells) > 1 and not re.search(r"\d", cells[0]):
            # The third cell is the unit, unless it is the next channel's value.
            facts.append((cells[0], " ".join(cells[1:2] + [c for c in cells[2:3] if not is_value(c)])))
        else:
            facts += _FACT.findall(line[:1000]) + re.findall(r"(?i)\b(units?)\s*[:=]\s*([^\s,;\"]+)", line)
    for keys, values in pairwise(rows):
        if len(keys) == len(values) > 1 and not any(map(is_value, keys)):
            facts += [(key, value) for key, value in zip(keys, values, strict=True) if is_value(value)]
    return [(key.strip("#%:=; \t"), value) for key, value in facts]


def names_and_units(above: list[str], separator: str, kinds: Sequence[int]) -> tuple[list[str], list[str]]:
    """The names and the units. A legend gives them, unless a row of names stands right above the data."""
    names, units = _headings(above, separator, kinds)
    last = [line for line in above if split(line, separator)][-1:]
    adjoins = any(_heading_cells(line, separator, kinds) in (names, units) for line in last)
    whole = len(set(names)) == len(names) >= len(kinds)
    if not (adjoins and whole) or _keyed_row(last, separator, len(kinds), _NAMES_KEY)[len(kinds) - 1 :]:
        names = _keyed_row(above, separator, len(kinds), _NAMES_KEY) or names
    keyed = _keyed_row(above, separator, len(kinds), UNIT_KEY)
    return names, keyed if any(map(is_unit, keyed)) else units


def _headings(above: Sequence[str], separator: str, kinds: Sequence[int]) -> tuple[list[str], list[str]]:
    """The row of names and the row of units. Rows of settings for each column may follow them."""
    lines = [line for line in above if split(line, separator)][:-_MAX_BLOCK_LINES:-1]
    rows, fewest = [_heading_cells(line, separator, kinds) for line in lines], len(kinds) - (len(kinds) > 2)
    block = [*takewhile(lambda row: len(row) >= max(fewest, 1) and not _DAY_OR_TIME.match(row[0]), rows)]
    rows = rows[: max(_NEAR_LINES, len(block))]
    # Far from the data, a row of units must not be a key with its values.
    near = (row for at, row in enumerate(rows) if at < _NEAR_LINES or is_unit(row[0] or "s"))
    units = next((row for row in near if is_unit_row([cell for cell in row if cell][: len(kinds)])), [])
    first = rows.index(units) + 1 if units else 0
    # The row that names the time outranks those below it.
    timed = [at for at in range(first, len(block)) if time_unit_s(rows[at][0])]
    for at in [*timed, *range(len(rows))[first : first + _NEAR_LINES]]:
        named = [cell for cell in rows[at] if cell]
        wide = len(named) > len(kinds) // 2 and len(rows[at]) >= fewest
        is_fact = len(kinds) <= 2 and re.search(r"[:=]\s*\d", lines[at])
        if wide and _are_names(named) and not is_fact and not all(map(is_value, named[1:] or named)):
            return rows[at], units
    # With no names above it, `time,a,g` or `ms,a` is itself the row of names, and `a` does not mean amperes.
    names = [cell for cell in units if cell and not is_unit(cell) and cell[0] not in "([-"]
    return (units, []) if names or {"a", "A"} & set(units) else ([], units)


def _are_names(cells: Sequence[str]) -> bool:
    """A name may be a channel's number, but not a measurement or a setting such as `Range = 5`."""
    values = [cell for cell in cells if is_value(cell)]
    keys = [found[0] for cell in cells if (found := re.match(r"[^:=]+(=|: )", cell))]
    is_setting = len(keys) > max(len(cells) - 2, 1) and len(set(keys)) == 1
    return len(values) < len(cells) and all(cell.isdigit() for cell in values) and not is_setting


def _uncommented(line: str, separator: str, width: int) -> str:
    """The line without its comment mark.

    Where semicolons separate the cells, a leading one is an empty cell. It is a comment mark only if a space
    follows it, or if the line would have too many cells.
    """
    is_cell = separator == ";" and re.match(r";\S", line) and len(split(line, ";")) <= width
    return line if is_cell else _COMMENT_MARK.sub("", line)


def _keyed_row(above: Sequence[str], separator: str, width: int, key: re.Pattern[str]) -> list[str]:
    """The words after a key, as in `Legend,Motor,Gear` or `; Columns: time, x, y`. Time may have none."""
    for line in reversed(above):
        found = re.match(r'[\W_]*(\w[\w ]{0,30}?)"? *[:=,;\t]', line)
        if found and key.fullmatch(words(found[1])):
            rest = line[found.end() :].removeprefix(separator if line[found.end() - 1] in ":=" else "")
            cells = _heading_cells(rest, separator, [NUMBER] * width)
            if width - (width > 2) <= len(cells) and _are_names(cells):
                return [""] * (width - len(cells)) + cells
    return []


def _heading_cells(line: str, separator: str, kinds: Sequence[int]) -> list[str]:
    """A heading is often typed by hand, with another separator than the rows', or spaces in its names."""
    width = len(kinds)
    line = _uncommented(line, separator, width)
    if separator != " " and (separator in line or width == 1):
        cells = split(line, separator)
        # In a spreadsheet, people work out results beyond an empty column.
        has_results = cells[width : width + 1] == [""] and any(map(is_value, cells[width:]))
        return cells[:width] if has_results else cells
    tries = [split(line, mark) for mark in (*SEPARATORS, " ")]
    tries += [re.split(r" (?![(\[])", " ".join(line.split())), re.split(r"\s{2,}", line.strip())]
    if list(kinds[:2]) == [TEXT, CLOCK]:  # one heading over a date and its time
        tries.append(["", *split(line, " ")])
    return next((cells for cells in tries[: 4 if separator != " " else None] if len(cells) == width), [])
