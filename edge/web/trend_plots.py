"""One plot of stored trends, with the limits, baseline and forecast of what it shows."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.records import SEVERITIES
from edge.store.trends import HIGH, LOW, MEAN, Cells, Trend
from edge.tags import Tag
from edge.web import plots
from edge.web.figure import (
    INK,
    Curve,
    Figure,
    Range,
    ShadedBand,
    Spec,
    band_traces,
    hover,
    new_layout,
    new_trace,
    text,
)
from edge.web.marks import Mark, draw_levels
from edge.web.references import Reference
from edge.web.wording import growth, unit_of
from edge.wording import number, words

# The curves' colours leave out orange, because it marks what is abnormal.
COLOURS = (INK, "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#8c6d1f", "#6a51a3", "#737c85")
ZONES = ("zone B", "C, alarm", "D, shutdown")
MOST_WORDS, MOST_WITH_OWN_LINES = 8, 4
# A level is lasting if most of this many spans in a row reach it. A knock is in two at the most.
LASTING_SPANS = 5
ROOM_FOR_PEAKS = 2
"""The axis is stretched by at most this factor to show a short peak."""
ROOM_FOR_LIMITS = 5
"""The axis is stretched by at most this factor to show a limit."""


def numbers_figure(
    title: str,
    tags: Sequence[Tag],
    trend: Trend,
    reference: Reference,
    period: Range,
    alarmed: float,
) -> Figure:
    """A plot of `tags`, which have one unit.

    `alarmed` is their highest level at an alarm, which is never taken for a knock.
    """
    unit, times = unit_of(tags[0]), trend.start_s.astype("datetime64[s]")
    cells = [trend.numbers(tag.name) for tag in tags]
    forecasts = [_forecast(reference, tag, period) for tag in tags]
    names, levels = _names(tags), _levels(tags, reference)
    lasting = max(alarmed, *map(_lasting, cells))
    lasting = max([lasting, *(float(np.max(curve.y)) for curves in forecasts for curve in curves)])
    highest, lowest = (
        np.nanmax([each[:, HIGH] for each in cells]),
        np.nanmin([each[:, LOW] for each in cells]),
    )
    top = float(highest if highest <= ROOM_FOR_PEAKS * lasting or lasting <= 0 else lasting)
    top = max([top, lasting, *(float(level.at) for level in levels if level.at <= ROOM_FOR_LIMITS * top)])
    bottom = float(lowest if unit == "nat" else min(lowest, 0))
    top += 0.12 * (top - bottom or 1)

    data: list[Spec] = []
    for name, own, ahead, (dash, colour) in zip(
        names, cells, forecasts, itertools.product(plots.DASHES, COLOURS), strict=False
    ):
        traces = band_traces(
            ShadedBand(name, times, own[:, LOW], own[:, HIGH]), colour, 0.2 / len(tags) ** 0.5
        )
        traces.append(_mean(Curve(name, times, own[:, MEAN]), unit, colour, dash))
        traces += _peaks_above(top, Curve(name, times, own[:, HIGH]), unit, colour)
        traces += [
            _ahead(each, unit, colour, dash) for each, dash in zip(ahead, ("dash", "dot"), strict=False)
        ]
        data += [trace | {"legendgroup": text(name)} for trace in traces]
    layout = new_layout("", unit, legend=len(tags) > 1)
    layout["yaxis"] |= {"type": "linear", "range": (bottom, top)}
    draw_levels(layout, [level for level in levels if bottom <= level.at <= top])
    notes = [
        f"{tag.channel}: {growth(reference.forecasts[tag.name])}."
        for tag, f in zip(tags, forecasts, strict=True)
        if f
    ]
    if notes:
        notes.append("The dotted curve is the soonest, and the dashed one the likely.")
    if len(tags) > MOST_WITH_OWN_LINES and any(tag.name in reference.usual for tag in tags):
        notes.append(f"With over {MOST_WITH_OWN_LINES} curves, only the limits that all share are drawn.")
    if highest > top:
        notes.append(f"△ marks a peak above the plot; the highest is {number(float(highest))} {unit}.")
    if above := [level.name for level in levels if level.at > top]:
        notes.append(f"Limits above the plot: {'; '.join(f'{name} {unit}'.strip() for name in above[:6])}.")
    return Figure(title, data, layout, note=" ".join(notes))


def words_figure(title: str, tag: Tag, trend: Trend) -> Figure:
    """A row for each word, dark while the tag had that value."""
    shares = trend.shares(tag.name)
    names = sorted(sorted(shares, key=lambda word: -np.nansum(shares[word]))[:MOST_WORDS])
    # Each word gets a least shade, so that a brief one can still be seen.
    shade = np.array([np.where(shares[name] > 0, np.maximum(shares[name], 0.25), np.nan) for name in names])
    edges = np.r_[trend.start_s, trend.start_s[-1] + trend.span_s].astype("datetime64[s]")
    figure = plots.heat_map(title, "", "", edges, [words(name) for name in names], shade)
    figure.data[0] |= {"showscale": False, "zmin": 0, "zmax": 1.4, "ygap": 6, "hoverinfo": "x+y"}
    figure.layout["yaxis"] |= {"type": "category", "showgrid": False}
    figure.layout["height"] = 70 + 24 * len(names)
    return figure


def _lasting(cells: Cells) -> float:
    """The highest level that was not just a knock, because it lasted or is there now."""
    cells = cells[np.isfinite(cells[:, HIGH])]
    if len(cells) <= LASTING_SPANS:
        return float(cells[:, HIGH].max())
    lasted = np.median(sliding_window_view(cells[:, HIGH], LASTING_SPANS), axis=1)
    return float(max(lasted.max(), cells[-1, MEAN]))


def _mean(curve: Curve, unit: str, colour: str, dash: str) -> Spec:
    trace = new_trace(curve) | {"mode": "lines", "line": {"color": colour, "dash": dash, "width": 1.6}}
    # A value between two gaps has no line to be part of.
    known = np.pad(np.isfinite(np.asarray(curve.y)), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():
        marker = {"size": (4 * alone).tolist(), "opacity": 1, "line": {"width": 0}}
        trace |= {"mode": "lines+markers", "marker": marker}
    return trace | hover("UTC", unit, curve.name)


def _peaks_above(top: float, highs: Curve, unit: str, colour: str) -> list[Spec]:
    values = np.asarray(highs.y)
    if not (above := values > top).any():
        return []
    trace = new_trace(Curve(highs.name, np.asarray(highs.x)[above], np.full(above.sum(), 0.98 * top)))
    trace |= {"mode": "markers", "marker": {"symbol": "triangle-up-open", "size": 9, "color": colour}}
    template = hover("UTC", unit, highs.name)["hovertemplate"].replace("%{y:", "%{customdata:")
    return [trace | {"customdata": values[above].tolist(), "hovertemplate": template, "showlegend": False}]


def _ahead(curve: Curve, unit: str, colour: str, dash: str) -> Spec:
    line = {"color": colour, "dash": dash, "width": 1.4}
    return (
        new_trace(curve)
        | {"mode": "lines", "line": line, "showlegend": False}
        | hover("UTC", unit, curve.name)
    )


def _forecast(reference: Reference, tag: Tag, period: Range) -> list[Curve]:
    """The likely growth and the fastest, as far as the plot reaches, if the fan runs without a stop."""
    forecast = reference.forecasts.get(tag.name)
    if forecast is None or forecast.level <= 0 or not period[0] <= reference.utc_s <= period[1]:
        return []
    # A time that is later than steady doubling would give comes from a straight line.
    curves, doubling_on_h = [], forecast.doubling_h * np.log2(forecast.severe_level / forecast.level)
    for name, hours in (("Likely", forecast.likely_h), ("Soonest", forecast.soonest_h)):
        whole_s = max(3600 * hours, 1)
        ahead_s = np.unique(np.linspace(0, min(whole_s, period[1] - reference.utc_s), 20).round())
        ratio, share = forecast.severe_level / forecast.level, ahead_s / whole_s
        level = forecast.level * (1 + (ratio - 1) * share if hours > doubling_on_h else ratio**share)
        curves.append(Curve(f"{name} forecast", (reference.utc_s + ahead_s).astype("datetime64[s]"), level))
    return curves


def _levels(tags: Sequence[Tag], reference: Reference) -> list[Mark]:
    """The horizontal lines of limits and baselines.

    A line that is not for all curves is labelled with its own.
    """
    owners: dict[tuple[str, float], list[str]] = {}
    for tag, name in zip(tags, _names(tags), strict=True):
        limits = reference.limits.get(tag.name, ())
        labels = ZONES if tag.name.endswith("/velocity_mm_s") else SEVERITIES[1:]
        own = dict(zip(labels, limits, strict=False))
        if forecast := reference.forecasts.get(tag.name):
            own["severe"] = forecast.severe_level
        if tag.name in reference.usual:
            own["baseline"] = reference.usual[tag.name]
        for level in own.items():
            owners.setdefault(level, []).append(name)
    return [
        Mark(f"{'' if len(names) == len(tags) else names[0] + ' '}{label}: {number(at)}", at)
        for (label, at), names in sorted(owners.items(), key=lambda each: each[0][1])
        if len(names) == len(tags) or len(tags) <= MOST_WITH_OWN_LINES
    ]


def _names(tags: Sequence[Tag]) -> list[str]:
    """The curves' names, shortened to the parts that differ."""
    channels, titles = {tag.channel for tag in tags}, {tag.title for tag in tags}
    parts = (
        (tag.channel if len(channels) > 1 else None, tag.title if len(titles) > 1 else None) for tag in tags
    )
    return [" ".join(filter(None, each)) for each in parts]
