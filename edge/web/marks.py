"""Labelled lines across a plot: limits, fault frequencies, alarms and log entries."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.web.figure import ABNORMAL, GREYS, Spec, text

HINT_LETTERS = 45


@dataclass(frozen=True, slots=True)
class Mark:
    """An abnormal one is solid, bold and in colour. `hint` is shown while the pointer is on its label."""

    name: str
    at: float | np.datetime64
    abnormal: bool = False
    hint: str = ""


def draw_levels(layout: Spec, marks: Sequence[Mark]) -> None:
    """Draw horizontal lines.

    Labels of neighbouring lines are set far apart, so that they do not hide each other.
    """
    half = (len(marks) + 1) // 2
    for index, mark in enumerate(marks):
        at = _place(mark)
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": at, "y1": at}
        layout["shapes"].append(line | _stroke(mark))
        # What came after an event lies above its line, and must stay in view.
        side = "top" if isinstance(mark.at, np.datetime64) else "bottom"
        place = {
            "xref": "paper",
            "x": 0.42 * (index % 2 + index // 2 / half),
            "y": at,
            "xanchor": "left",
            "yanchor": side,
        }
        layout["annotations"].append(_label(mark) | place | {"bgcolor": "rgba(255,255,255,0.6)"})


def draw_marks(layout: Spec, marks: Sequence[Mark]) -> None:
    """Upright lines on a plot whose x axis has its range. figures.js puts their labels in rows above it.

    Abnormal marks get room for their labels first, and otherwise those that are given first.
    """
    for mark in sorted(marks, key=lambda mark: not mark.abnormal):
        at = _place(mark)
        line = {"type": "line", "yref": "paper", "x0": at, "x1": at, "y0": 0, "y1": 1}
        layout["shapes"].append(line | _stroke(mark))
        place = {"name": "mark", "x": at, "yref": "paper", "y": 1, "yanchor": "bottom", "bgcolor": "#fff"}
        leader = {"showarrow": True, "ax": 0, "arrowhead": 0, "arrowwidth": 0.7, "arrowcolor": GREYS[3]}
        layout["annotations"].append(_label(mark) | place | leader)


def draw_period(layout: Spec, name: str, start: np.datetime64, end: np.datetime64) -> None:
    """A tinted stripe across a plot whose y is time."""
    stripe = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": str(start), "y1": str(end)}
    layout["shapes"].append(stripe | {"fillcolor": ABNORMAL, "opacity": 0.2, "line": {"width": 0}})
    middle = Mark(name, start + (end - start) // 2, abnormal=True)
    place = {"xref": "paper", "x": 1, "xanchor": "right", "y": _place(middle)}
    layout["annotations"].append(_label(middle) | place)


def _place(mark: Mark) -> str | float:
    return str(mark.at) if isinstance(mark.at, np.datetime64) else float(mark.at)


def _stroke(mark: Mark) -> Spec:
    if mark.abnormal:
        return {"line": {"color": ABNORMAL, "width": 2}, "layer": "between", "opacity": 0.45}
    return {"line": {"color": GREYS[1], "width": 1, "dash": "dot"}, "layer": "between", "opacity": 0.9}


def _label(mark: Mark) -> Spec:
    name = f"<b>{text(mark.name)}</b>" if mark.abnormal else text(mark.name)
    font = {"size": 11, "color": ABNORMAL if mark.abnormal else GREYS[2]}
    hint = "<br>".join(map(text, textwrap.wrap(mark.hint, HINT_LETTERS, max_lines=8)))
    label = {"text": name, "font": font, "showarrow": False, "borderpad": 0}
    return label | {"hovertext": hint, "hoverlabel": {"bgcolor": "#fff"}} if hint else label
