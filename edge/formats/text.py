"""CSV and other text with one sample a row, as people, spreadsheets and loggers save it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.formats import qpzz
from edge.formats.cells import CLOCK, TEXT
from edge.formats.columns import Column, from_columns
from edge.formats.contents import BLOCK_VALUES, Contents
from edge.formats.labels import Facts
from edge.formats.layout import Layout, find_layout, stated_facts
from edge.formats.rows import line_number, read_rows
from edge.records import Samples


def read(path: Path) -> Contents:
    layout = find_layout(path)
    contents = from_layout("text", path, layout, stated_facts(layout))
    return qpzz.recognise(path, layout, contents) or contents


def from_layout(format: str, path: Path, layout: Layout, facts: Facts) -> Contents:
    kept = [column for column, kind in enumerate(layout.kinds) if kind != TEXT]
    columns = [Column(layout.headings[c], layout.units[c], clock=layout.kinds[c] == CLOCK) for c in kept]

    def table(wanted: Sequence[int], values: int) -> Iterator[Samples]:
        return (rows[:-1] for rows in read_rows(path, layout, [kept[column] for column in wanted], values))

    def place(row: int) -> str:
        for rows in read_rows(path, layout, kept[:1], BLOCK_VALUES):
            if row < rows.shape[1]:
                break
            row -= rows.shape[1]
        return f"line {line_number(path, int(rows[-1, row]))}"

    return from_columns(format, columns, table, facts, place)
