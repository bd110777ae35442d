"""The plots that the page and every report share, as the plain data that plotly.js draws.

plotly.js reads tags and links in its labels, so every string passes through `_text`. NaN is a gap.
"""

import base64
import html
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Spec = dict[str, Any]

INK, GRID, ABNORMAL = "#23282d", "#e4e6e8", "#c2410c"
GREYS = (INK, "#737c85", "#4a535c", "#9aa2aa")
# Okabe and Ito's colours, for comparing methods or classes. Dashes and symbols differ too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "triangle-down", "star")
MOST_POINTS = 4000
LABEL_ROWS, LABEL_ROW_PX = 4, 14
# Of the width of a wide plot, on a tablet.
LETTER_SHARE = 1 / 88


@dataclass(frozen=True, slots=True)
class Figure:
    """`title` and `note` are shown as text around the plot. A figure that is not `wide` shares its row."""

    title: str
    data: list[Spec]
    layout: Spec
    wide: bool = False
    note: str = ""


@dataclass(frozen=True, slots=True)
class Curve:
    """`x` holds numbers, or `datetime64` in UTC."""

    name: str
    x: ArrayLike
    y: ArrayLike


@dataclass(frozen=True, slots=True)
class Band:
    name: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike


@dataclass(frozen=True, slots=True)
class Mark:
    """A labelled line across a plot. An abnormal one is solid, bold and in colour."""

    name: str
    at: float | np.datetime64
    abnormal: bool = False


def lines(
    title: str,
    x_label: str,
    y_label: str,
    curves: Sequence[Curve],
    *,
    bands: Sequence[Band] = (),
    limits: Sequence[Mark] = (),
    marks: Sequence[Mark] = (),
    points: bool = False,
    from_zero: bool = False,
    grey: bool = False,
    wide: bool = False,
) -> Figure:
    """`limits` are levels of y and `marks` are places on x. `grey` keeps colour for the abnormal."""
    data = [trace for band in bands for trace in _band(band, named=len(bands) == 1)]
    for index, curve in enumerate(curves):
        dense = np.size(curve.x) > 500 and len(curves) == 1
        line = {
            "color": _colour(index, grey),
            "dash": DASHES[index % len(DASHES)],
            "width": 1 if dense else 1.6,
        }
        marker = {"symbol": SYMBOLS[index % len(SYMBOLS)], "size": 5}
        mode = "lines+markers" if points else "lines"
        data.append(_trace(curve) | {"mode": mode, "line": line, "marker": marker})
    layout = _layout(x_label, y_label, legend=len(curves) > 1 or len(bands) == 1)
    layout["yaxis"] |= {"type": "linear", "rangemode": "tozero" if from_zero else "normal"}
    # The legend takes its rows from the plot.
    layout["height"] += 30 * (len(curves) // 3)
    _draw_limits(layout, limits)
    _draw_marks(layout, marks, _extent(curves[0].x) if marks and curves else 0, wide)
    return Figure(title, data, layout, wide)


def scatter(title: str, x_label: str, y_label: str, groups: Sequence[Curve], *, wide: bool = False) -> Figure:
    data = [
        _trace(group)
        | {
            "mode": "markers",
            "marker": {"color": _colour(index), "symbol": symbol, "size": 6, "opacity": 0.75},
        }
        for (index, group), symbol in zip(enumerate(groups), itertools.cycle(SYMBOLS))
    ]
    return Figure(title, data, _layout(x_label, y_label, legend=len(groups) > 1) | {"height": 360}, wide)


def bars(
    title: str,
    y_label: str,
    categories: Sequence[str],
    series: Mapping[str, ArrayLike],
    *,
    errors: Mapping[str, ArrayLike] | None = None,
    wide: bool = False,
) -> Figure:
    """Each series has a value for each category, and may have a ± error under the same name."""
    data = []
    for index, (name, values) in enumerate(series.items()):
        pattern = {"shape": ("", "/", ".", "x", "-")[index % 5], "fillmode": "overlay", "size": 6}
        bar: Spec = {"type": "bar", "name": _text(name), "x": _texts(categories), "y": _array(values)}
        bar["marker"] = {"color": _colour(index), "pattern": pattern}
        if errors and name in errors:
            bar["error_y"] = {"array": _array(errors[name]), "color": INK, "thickness": 1}
        data.append(bar)
    layout: Spec = _layout("", y_label, legend=len(series) > 1) | {"height": 340}
    layout["xaxis"] |= {"type": "category", "showgrid": False}
    return Figure(title, data, layout, wide)


def heat_map(
    title: str,
    x_label: str,
    y_label: str,
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike,
    unit: str = "",
    *,
    marks: Sequence[Mark] = (),
    wide: bool = False,
) -> Figure:
    """`z` has a row for each `y`. Darker is more."""
    bar = {"title": {"text": _text(unit), "side": "right"}, "thickness": 10, "outlinewidth": 0}
    trace: Spec = {"type": "heatmap", "x": _array(x), "y": _array(y), "z": _array(z), "colorbar": bar}
    trace |= {"colorscale": [[0, "#ffffff"], [1, "#101418"]], "hoverongaps": False, "name": ""}
    layout = _layout(x_label, y_label) | {"height": 320}
    _draw_marks(layout, marks, _extent(x) if marks else 0, wide)
    return Figure(title, [trace], layout, wide)


def confusion(
    title: str, true: Sequence[str], predicted: Sequence[str], counts: ArrayLike, *, wide: bool = False
) -> Figure:
    """`counts` has a row for each true class. A cell is shaded by its share of that row."""
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1e-12)
    figure = heat_map(title, "Predicted", "True", predicted, true, shares, wide=wide)
    cells: Spec = {
        "text": [[f"{count:.6g}" if count else "" for count in row] for row in table],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y} called %{x}: %{z:.1%}<extra></extra>",
    }
    figure.data[0] |= cells | {"showscale": False, "zmin": 0, "zmax": 1, "xgap": 1, "ygap": 1}
    figure.layout["xaxis"] |= {"type": "category", "showgrid": False, "dtick": 1}
    figure.layout["yaxis"] |= {"type": "category", "showgrid": False, "dtick": 1, "autorange": "reversed"}
    # Long names are turned upright under their columns.
    names_px = 7 * min(max(map(len, predicted), default=0), 60)
    figure.layout.update(height=110 + names_px + 28 * len(true), plot_bgcolor=GRID)
    return figure


def waveform(
    title: str,
    samples: ArrayLike,
    rate_hz: float,
    unit: str | None,
    *,
    start_s: float = 0.0,
    marks: Sequence[Mark] = (),
    wide: bool = False,
) -> Figure:
    """Of any length: a long one is thinned to its peaks."""
    values = np.asarray(samples)
    kept = peaks(values)
    curve = Curve("", start_s + kept / rate_hz, values[kept])
    return lines(title, "Time, s", unit or "Unit unknown", [curve], marks=marks, grey=True, wide=wide)


def spectrum(
    title: str,
    hz: ArrayLike,
    amplitude: ArrayLike,
    unit: str,
    marks: Sequence[Mark] = (),
    *,
    top_hz: float = np.inf,
    before: Curve | None = None,
    wide: bool = True,
) -> Figure:
    """Up to `top_hz`. `before` is an earlier spectrum, drawn in a pale shade for comparison."""
    curves = []
    for curve in [*([before] if before else []), Curve("This signal", hz, amplitude)]:
        shown = np.asarray(curve.x) <= top_hz
        x, y = np.asarray(curve.x)[shown], np.asarray(curve.y)[shown]
        kept = peaks(y)
        curves.append(Curve(curve.name, x[kept], y[kept]))
    end_hz = float(np.max(curves[-1].x, initial=0))
    figure = lines(title, "Frequency, Hz", unit, curves, from_zero=True, grey=True, wide=wide)
    for trace, colour in zip(reversed(figure.data), (INK, "#a9b8c6"), strict=False):
        trace["line"] = {"color": colour, "width": 1.1}
    figure.layout["xaxis"]["rangemode"] = "tozero"
    _draw_marks(figure.layout, [mark for mark in marks if mark.at <= end_hz], end_hz, wide)
    return figure


def peaks(values: NDArray[Any], most: int = MOST_POINTS) -> NDArray[np.intp]:
    """The indices of about `most` values that keep the lowest and the highest of each stretch."""
    if len(values) <= most:
        return np.arange(len(values))
    width = -(-2 * len(values) // most)
    whole = len(values) // width * width
    stretches, starts = values[:whole].reshape(-1, width), np.arange(0, whole, width)
    rest = [whole + pick(values[whole:]) for pick in (np.argmin, np.argmax) if whole < len(values)]
    picked = (starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), np.array(rest, np.intp))
    return np.unique(np.concatenate(picked))


def _layout(x_label: str, y_label: str, legend: bool = False) -> Spec:
    axis = {"gridcolor": GRID, "zeroline": False, "showline": True, "linecolor": GREYS[3], "automargin": True}
    return {
        "height": 270,
        "margin": {"l": 58, "r": 14, "t": 8, "b": 42},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "xaxis": axis | {"title": {"text": _text(x_label), "standoff": 6}},
        "yaxis": axis | {"title": {"text": _text(y_label), "standoff": 6}, "exponentformat": "power"},
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
        "shapes": [],
        "annotations": [],
    }


def _band(band: Band, named: bool) -> Iterable[Spec]:
    """One closed outline for each unbroken stretch, as a fill between two lines would bridge their gaps."""
    x, low, high = np.asarray(band.x), np.asarray(band.low, float), np.asarray(band.high, float)
    edges = np.flatnonzero(np.diff(np.isfinite(low + high), prepend=False, append=False)).reshape(-1, 2)
    if len(edges):
        out_and_back = (np.r_[a:b, len(x) + np.arange(a, b)[::-1], 2 * len(x)] for a, b in edges)
        order = np.concatenate(list(out_and_back))
        outline = Curve(band.name, np.concatenate((x, x, x[:1]))[order], np.r_[low, high, np.nan][order])
        style = {"fill": "toself", "fillcolor": "rgba(115,124,133,0.22)", "line": {"width": 0}}
        yield _trace(outline) | style | {"mode": "lines", "hoverinfo": "skip", "showlegend": named}


def _draw_limits(layout: Spec, limits: Sequence[Mark]) -> None:
    for index, limit in enumerate(limits):
        at = float(np.float64(limit.at))
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": at, "y1": at}
        layout["shapes"].append(line | _stroke(limit))
        place = {"xref": "paper", "x": index / max(len(limits), 4), "y": at}
        layout["annotations"].append(_label(limit) | place | {"xanchor": "left", "bgcolor": "#fff"})


def _draw_marks(layout: Spec, marks: Sequence[Mark], extent: float, wide: bool) -> None:
    """Labels stand in rows above the plot. Abnormal ones are placed first; one with no room is left out."""
    letter = extent * LETTER_SHARE * (1 if wide else 1.4)
    rows: list[list[tuple[float, float]]] = [[] for _ in range(LABEL_ROWS)]
    labels: list[Spec] = []
    for mark in sorted(marks, key=lambda mark: not mark.abnormal):
        place, half = float(np.asarray(mark.at).astype(np.float64)), (len(mark.name) + 0.5) * letter / 2
        at = str(mark.at) if isinstance(mark.at, np.datetime64) else place
        layout["shapes"].append(
            {"type": "line", "yref": "paper", "x0": at, "x1": at, "y0": 0, "y1": 1} | _stroke(mark)
        )
        free = (row for row in range(LABEL_ROWS) if all(abs(place - x) > half + w for x, w in rows[row]))
        if (row := next(free, None)) is not None:
            rows[row].append((place, half))
            where = {
                "x": at,
                "yref": "paper",
                "y": 1,
                "yanchor": "bottom",
                "ax": 0,
                "ay": -3 - row * LABEL_ROW_PX,
            }
            leader = {"showarrow": True, "arrowhead": 0, "arrowwidth": 0.7, "arrowcolor": GREYS[3]}
            hover = _text(f"{mark.name}: {at if isinstance(at, str) else format(at, '.5g')}")
            labels.append(_label(mark) | where | leader | {"bgcolor": "#fff", "hovertext": hover})
    # The highest first, so that its leader passes behind the others.
    layout["annotations"] += sorted(labels, key=lambda label: label["ay"])
    layout["margin"]["t"] += LABEL_ROW_PX * sum(map(bool, rows))


def _extent(x: ArrayLike) -> float:
    return float(np.ptp(np.asarray(x).astype(np.float64))) if np.size(x) else 0.0


def _stroke(mark: Mark) -> Spec:
    line = (
        {"color": ABNORMAL, "width": 2} if mark.abnormal else {"color": GREYS[1], "width": 1, "dash": "dot"}
    )
    return {"line": line, "layer": "between", "opacity": 0.45 if mark.abnormal else 0.9}


def _label(mark: Mark) -> Spec:
    text = f"<b>{_text(mark.name)}</b>" if mark.abnormal else _text(mark.name)
    font = {"size": 11, "color": ABNORMAL if mark.abnormal else GREYS[2]}
    return {"text": text, "font": font, "showarrow": False, "borderpad": 0}


def _trace(curve: Curve) -> Spec:
    return {"type": "scatter", "name": _text(curve.name), "x": _array(curve.x), "y": _array(curve.y)}


def _colour(index: int, grey: bool = False) -> str:
    palette = GREYS if grey else COLOURS
    return palette[index % len(palette)]


def _array(values: ArrayLike) -> Spec | list[str]:
    array = np.asarray(values)
    if array.dtype.kind == "M":
        # As text, since plotly.js would shift a number into the browser's time zone.
        return np.datetime_as_string(array, "s").tolist()
    if array.dtype.kind == "U":
        return _texts(array.tolist())
    with np.errstate(over="ignore"):
        packed = base64.b64encode(array.astype("<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": packed, "shape": ",".join(map(str, array.shape))}


def _texts(texts: Iterable[str]) -> list[str]:
    return [_text(text) for text in texts]


def _text(text: str) -> str:
    return html.escape(str(text), quote=False)
