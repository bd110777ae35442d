"""Stored trends as plots that share one time axis, with alarms and log entries marked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge.store import trends
from edge.store.database import visit
from edge.store.trends import HIGH, MEAN, Trend
from edge.tags import Tag
from edge.web.figure import Figure, Range, time_axis
from edge.web.marks import Mark, draw_marks
from edge.web.references import Reference
from edge.web.trend_marks import read_marks
from edge.web.trend_plots import numbers_figure, words_figure
from edge.wording import duration

POINTS = 400
# A level may go on rising for this long after its alarm began.
AT_ALARM_S = 600


@dataclass(frozen=True, slots=True)
class Trends:
    """A state folder's trends. With `rpm`, only the values from near that speed."""

    folder: Path
    reference: Reference = field(default_factory=Reference)
    rpm: float | None = None

    def read(self, names: Sequence[str], period: Range, points: int = POINTS) -> Trend:
        with visit(self.folder / trends.FILE, trends.LAYOUT) as database:
            return trends.read(database, set(names), *period, points, self.rpm)

    def with_values(self, tags: Sequence[Tag], period: Range) -> list[Tag]:
        trend = self.read([tag.name for tag in tags], period)
        return [tag for tag in tags if _has_values(trend, tag)]

    def figures(
        self,
        groups: Sequence[Sequence[Tag]],
        period: Range,
        *,
        axis: str = "time",
        wide: int = 1,
        trim: bool = False,
    ) -> list[Figure]:
        """One for each group of tags that has had a good value. The first `wide` have a row each.

        With `trim`, the plots begin at the first value. They reach past the period to show a forecast if they
        are trimmed, or if the period ends when the forecast was made.
        """
        trend = self.read([tag.name for group in groups for tag in group], period)
        groups = [known for group in groups if (known := [tag for tag in group if _has_values(trend, tag)])]
        if not groups:
            return []
        if trim:
            period = max(period[0], min(float(trend.start_s[0]), period[1] - 60)), period[1]
        if trim or period[1] == self.reference.utc_s:
            period = self._with_forecasts(period, groups)
        marks = read_marks(self.folder, period)
        figures = []
        for index, tags in enumerate(groups):
            own = marks.on({tag.channel for tag in tags if tag.channel})
            figure = self._figure(tags, trend, period, own)
            figure.layout["xaxis"] |= time_axis(period)
            draw_marks(figure.layout, own if tags[0].datatype != "string" else [])
            figure.layout["margin"]["l"] = 58 if index >= wide else 72
            figures.append(replace(figure, wide=index < wide, zoom=(axis, None)))
        return figures

    def _figure(self, tags: Sequence[Tag], trend: Trend, period: Range, marks: Sequence[Mark]) -> Figure:
        if tags[0].datatype == "string":
            return words_figure(_title(tags), tags[0], trend)
        alarmed = max((self._highest_at(mark, tags, period) for mark in marks if mark.abnormal), default=0)
        figure = numbers_figure(_title(tags), tags, trend, self.reference, period, alarmed)
        spans = f"; mean and range of each {duration(trend.span_s)}" if trend.span_s > 1 else ""
        figure.layout["xaxis"]["title"]["text"] = f"UTC{spans}"
        figure.layout["height"] += 30 + 30 * (len(tags) > 1)
        return figure

    def _highest_at(self, alarm: Mark, tags: Sequence[Tag], period: Range) -> float:
        """The highest level at an alarm.

        It is read from finer trends, because one span of the plot may also hold a knock.
        """
        at_s = int(np.asarray(alarm.at).astype(int))
        trend = self.read([tag.name for tag in tags], (at_s, min(at_s + AT_ALARM_S, period[1])))
        return float(np.nan_to_num([trend.numbers(tag.name)[:, HIGH] for tag in tags]).max(initial=0))

    def _with_forecasts(self, period: Range, groups: Sequence[Sequence[Tag]]) -> Range:
        from_s, to_s = period
        forecasts = (self.reference.forecasts.get(tag.name) for group in groups for tag in group)
        ahead_s = max((3600 * forecast.likely_h for forecast in forecasts if forecast), default=0)
        return from_s, to_s + min(ahead_s, (to_s - from_s) / 2)


def by_unit(tags: Sequence[Tag]) -> list[list[Tag]]:
    """The tags grouped into plots.

    Numbers of one unit share a plot. Those with no unit share one only with their own kind.
    """
    groups: dict[str, list[Tag]] = {}
    for tag in tags:
        key = tag.name if tag.datatype == "string" else tag.title if tag.unit in ("", "1") else tag.unit
        groups.setdefault(key, []).append(tag)
    return list(groups.values())


def _has_values(trend: Trend, tag: Tag) -> bool:
    if tag.datatype == "string":
        return bool(trend.shares(tag.name))
    return bool(np.isfinite(trend.numbers(tag.name)[:, MEAN]).any())


def _title(tags: Sequence[Tag]) -> str:
    channels, titles = {tag.channel for tag in tags}, ", ".join(dict.fromkeys(tag.title for tag in tags))
    return f"{tags[0].channel}: {titles}" if len(channels) == 1 and tags[0].channel else titles
