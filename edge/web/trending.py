"""Stored trends as figures, with their limits and alarms marked."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.alarms.events import AlarmEvent
from edge.store import trends
from edge.store.archive import FAULT_KINDS
from edge.store.database import visit
from edge.store.trends import HIGH, LOW, MEAN, Trend
from edge.tags import Tag
from edge.web import plots
from edge.web.plots import Band, Curve, Figure, Mark

POINTS = 400
MOST_FAULT_MARKS, MOST_OTHER_MARKS = 20, 3
MOST_WORDS = 8


def trend_figures(
    folder: Path,
    tags: Sequence[Tag],
    from_s: float,
    to_s: float,
    limits_mm_s: Sequence[float],
    events: Sequence[AlarmEvent],
    up_to_end: bool = True,
) -> list[Figure]:
    """One for each tag that has had a good value. `events` come newest first."""
    with visit(folder / trends.FILE, trends.LAYOUT) as database:
        trend = trends.read(database, {tag.name for tag in tags}, from_s, to_s, POINTS)
    if not len(trend.start_s):
        return []
    marks = _marks([each for each in events if each.change == "raised" and from_s <= each.utc_s <= to_s])
    # A last, blank point carries the axis up to the end, so that a trend which has stopped is seen to.
    end_s = int(to_s) if up_to_end else trend.start_s[-1:] + trend.span_s
    times = np.r_[trend.start_s, end_s].astype("datetime64[s]")
    figures = (
        _words_figure(tag, trend, times)
        if tag.datatype == "string"
        else _number_figure(tag, trend, times, limits_mm_s, marks)
        for tag in tags
    )
    return [figure for figure in figures if figure]


def words(name: str) -> str:
    return name.replace("_", " ")


def _marks(raised: Sequence[AlarmEvent]) -> list[Mark]:
    """A fan that is stopped every week must not bury the one bearing alarm of its year."""
    faults = [each for each in raised if each.kind in FAULT_KINDS][:MOST_FAULT_MARKS]
    others = [each for each in raised if each.kind not in FAULT_KINDS][:MOST_OTHER_MARKS]
    return [Mark(words(each.kind), np.datetime64(int(each.utc_s), "s"), True) for each in faults + others]


def _limits(limits_mm_s: Sequence[float]) -> list[Mark]:
    names = ("zone B", "C, alarm", "D, shutdown")
    return [Mark(f"{name}: {limit:g}", limit) for name, limit in zip(names, limits_mm_s, strict=False)]


def _number_figure(
    tag: Tag, trend: Trend, times: NDArray[np.datetime64], limits_mm_s: Sequence[float], marks: Sequence[Mark]
) -> Figure | None:
    cells = np.vstack((trend.numbers(tag.name), np.full(4, np.nan)))
    known = np.isfinite(cells[:, MEAN])
    if not known.any():
        return None
    figure = plots.lines(
        _title(tag),
        f"UTC; mean, lowest and highest of each {_duration(trend.span_s)}" if trend.span_s > 1 else "UTC",
        "" if tag.unit == "1" else tag.unit,
        [Curve("Mean", times, cells[:, MEAN])],
        bands=[Band("Lowest to highest", times, cells[:, LOW], cells[:, HIGH])] if trend.span_s > 1 else [],
        limits=_limits(limits_mm_s) if tag.name.endswith("/velocity_mm_s") else [],
        marks=marks,
        from_zero=tag.unit != "nat",
        grey=True,
    )
    # A value between two gaps has no line to be part of.
    alone = known & ~np.roll(known, 1) & ~np.roll(known, -1)
    if alone.any():
        figure.data[-1] |= {"mode": "lines+markers", "marker": {"size": (4 * alone).tolist(), "opacity": 1}}
    figure.layout.update(showlegend=False, height=230)
    # Margins that fit themselves take a second drawing, and a view has many of these plots.
    figure.layout["xaxis"]["automargin"] = figure.layout["yaxis"]["automargin"] = False
    figure.layout["margin"]["b"] = 60
    return figure


def _words_figure(tag: Tag, trend: Trend, times: NDArray[np.datetime64]) -> Figure | None:
    shares = trend.shares(tag.name)
    names = sorted(sorted(shares, key=lambda word: -np.nansum(shares[word]))[:MOST_WORDS])
    if not names:
        return None
    # However brief, a word that was said is dark enough to see.
    shade = np.array([np.where(shares[name] > 0, np.maximum(shares[name], 0.25), np.nan) for name in names])
    edges = np.maximum(times, np.r_[times[0], times[:-1] + np.timedelta64(1, "s")])
    figure = plots.heat_map(_title(tag), "UTC", "", edges, [words(name) for name in names], shade)
    figure.data[0] |= {"showscale": False, "zmin": 0, "zmax": 1.4, "ygap": 6, "hoverinfo": "x+y"}
    figure.layout["yaxis"] |= {"type": "category", "showgrid": False}
    figure.layout["height"] = 90 + 24 * len(names)
    return figure


def _duration(seconds: float) -> str:
    size_s, unit = next(
        (pair for pair in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= pair[0]), (1, "s")
    )
    return f"{seconds / size_s:.3g} {unit}"


def _title(tag: Tag) -> str:
    channel, _, field = tag.name.rpartition("/")
    title = words(field).capitalize() if tag.datatype == "string" else tag.description
    return f"{channel}: {title}" if channel else title
