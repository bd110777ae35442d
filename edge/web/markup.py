"""Sections as HTML. Markup is made in this module alone, and all text is escaped on the way."""

import json
import re
from collections.abc import Iterable, Mapping
from html import escape

from edge.web.figure import Figure
from edge.web.local_time import in_local_time
from edge.web.parts import (
    Abnormal,
    Cell,
    Checklist,
    Controls,
    Link,
    Menu,
    Part,
    Section,
    Summary,
    Table,
    TextBox,
)

SHORT_LETTERS = 12
"""The longest cell that is never broken across lines."""
BLANK = "–"
_VOID = {"input"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
"""A date gets an element of its own, so that no line is broken at its hyphens."""


def markup(sections: Iterable[Section]) -> str:
    return "\n".join(
        _element("section", _text("h2", each.title), *map(_part, each.parts), id=each.anchor)
        for each in sections
    )


def _part(part: Part) -> str:
    match part:
        case Figure():
            return _figure(in_local_time(part))
        case Table():
            return _table(part)
        case Summary():
            first, stop, rest = part.text.partition(". ")
            lead = _element("strong", escape(first + stop), class_="abnormal" if part.abnormal else None)
            return _element("p", lead, escape(rest), _link(part.link) if part.link else "", class_="summary")
        case Controls():
            return _element("div", *map(_field, part.fields), class_="controls")
        case Mapping():
            return _element("dl", *(_element("div", _cell("dt", k), _cell("dd", v)) for k, v in part.items()))
        case list():
            return _element("nav", *map(_link, part))
        case _:
            return _cell("p", part)


def _figure(figure: Figure) -> str:
    spec = json.dumps({"data": figure.data, "layout": figure.layout}, separators=(",", ":"))
    return _element(
        "figure",
        _element("figcaption", escape(figure.title)),
        _element("div", class_="plot", style=f"--height:{figure.layout['height']}px"),
        _element("script", spec.replace("<", "\\u003c"), type="application/json"),
        _element("small", escape(figure.note)),
        class_="wide" if figure.wide else "half",
        data_x=figure.zoom[0],
        data_y=figure.zoom[1],
    )


def _table(table: Table) -> str:
    """Each cell bears its column's name, which a phone shows in place of the header."""
    head = _element("thead", _element("tr", *(_element("th", escape(name)) for name in table.header)))
    rows = (
        _element("tr", *(_cell("td", cell, name) for cell, name in zip(row, table.header, strict=False)))
        for row in table.rows
    )
    whole = _element("table", _text("caption", table.caption), head, _element("tbody", *rows))
    return _element("div", whole, class_="table")


def _field(field: TextBox | Menu | Checklist) -> str:
    label = _element("span", escape(field.label))
    match field:
        case TextBox(name, _, value, placeholder):
            return _element(
                "label", label, _element("input", name=name, value=value, placeholder=placeholder)
            )
        case Menu(name, _, options, chosen):
            items = (_element("option", escape(v), value=k, selected=k == chosen) for k, v in options.items())
            return _element("label", label, _element("select", *items, name=name))
        case Checklist(name, _, options, ticked):
            boxes = (
                _element(
                    "label",
                    _element("input", type="checkbox", name=name, value=value, checked=value in ticked),
                    escape(words),
                )
                for value, words in options.items()
            )
            summary = ", ".join(words for value, words in options.items() if value in ticked) or "none"
            return _element("details", _element("summary", label, escape(summary)), _element("div", *boxes))


def _cell(tag: str, cell: Cell, column: str | None = None) -> str:
    match cell:
        case Abnormal():
            inner = _element("span", escape(cell.text), class_="abnormal")
        case Link():
            inner = _link(cell)
        case _ if cell is None or cell != cell:
            inner = BLANK
        case float():
            inner = f"{cell:.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
        case _:
            inner = escape(str(cell))
    kind = "blank" if inner == BLANK else "short" if len(inner) <= SHORT_LETTERS else None
    if tag == "td" and not isinstance(cell, Link):
        inner = _DATE.sub(lambda date: _element("time", date[0]), inner)
    return _element(tag, inner, data_column=column, class_=kind)


def _link(link: Link) -> str:
    marks = {
        "aria_current": "true" if link.current else None,
        "class_": "abnormal" if link.abnormal else None,
    }
    return _element("a", escape(link.text), href=link.address, id=link.id, **marks)


def _text(tag: str, text: str) -> str:
    return _element(tag, escape(text)) if text else ""


def _element(tag: str, /, *children: str, **attributes: str | bool | None) -> str:
    """`children` are markup. An attribute that is None or False is left out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{"" if value is True else escape(value)}"'
        for name, value in attributes.items()
        if value is not None and value is not False
    )
    return f"<{tag}{written}>" if tag in _VOID else f"<{tag}{written}>{''.join(children)}</{tag}>"
