"""CSV and other text with one sample a row, as people, spreadsheets and loggers save it."""

import re
from dataclasses import replace
from pathlib import Path

from edge.formats import labels, qpzz, start_time
from edge.formats.columns import Column, from_columns
from edge.formats.contents import Contents
from edge.formats.layout import Layout, Text, find_layout
from edge.formats.line import TEXT
from edge.formats.preamble import stated_facts
from edge.formats.rows import Rows


def read(path: Path) -> Contents:
    layout = find_layout(path)
    contents = from_layout("text", path, layout)
    return qpzz.recognise(path, layout, contents) or contents


def from_layout(format: str, text: Text, layout: Layout) -> Contents:
    kept = [c for c, kind in enumerate(layout.kinds) if kind != TEXT]
    columns = [Column(layout.headings[c], layout.units[c], layout.stamps.get(c, "")) for c in kept]
    rows = Rows(text, layout)
    worded = [heading for heading, kind in zip(layout.headings, layout.kinds, strict=False) if kind == TEXT]
    contents = from_columns(format, columns, rows.table, layout.facts, rows.place, rows.last, worded)
    return replace(contents, unread_text=not all(_is_read(line, layout) for line in layout.preamble))


def _is_read(line: str, layout: Layout) -> bool:
    """Whether a line above the rows has no words, or states a fact that is used. Others may be headings."""
    facts = stated_facts([line], layout.separator, len(layout.kinds))
    uses = (labels.stated_rate, labels.stated_rpm, labels.stated_unit, start_time.from_facts)
    return not re.search(r"[^\W\d]|[?\ufffd]", line) or any(use(facts) for use in uses)
