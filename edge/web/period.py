"""One fan over a period, from the state folder alone: how it ran, how it changed and what was done."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.config.kinds import KINDS
from edge.config.times import plain_stamp, stamp, zone
from edge.errors import StateError
from edge.store.forecasts import with_stored_forecast
from edge.store.journal_file import read_notes
from edge.store.maintenance import LogEntry, read_log
from edge.store.trends import HIGH, LIKE_SPEED, Trend, stored_period, stored_tags
from edge.tags import CHANNEL_TAGS, Tag, tags_for
from edge.web import period_values as values
from edge.web import repairs
from edge.web.alarms import AlarmHistory, alarms_table
from edge.web.figure import Range
from edge.web.parts import Abnormal, Cell, Part, Section, Summary, Table
from edge.web.past_alarms import read_alarms
from edge.web.references import stored_reference
from edge.web.report import write_report
from edge.web.trending import Trends
from edge.web.wording import value_of
from edge.wording import duration, number, words

MOST_POINTS, MOST_ROWS = 600, 200
MOST_SPEEDS = 10_000
"""Speeds are read in short spans, because the mean of a long one may be a speed that was never run."""
# A period watched for less than this share cannot be called free of faults without a warning.
WELL_WATCHED = 0.9
NOTABLE_GROWTH = 0.1
ANY_SPEED = "No steady speed is stored, so start and end may be at different speeds"


@dataclass(frozen=True, slots=True)
class SensorPeriod:
    """One sensor's numbers: `trend` has them all, and `alike` those from near the usual speed.

    `last` is the end of `alike`, in finer spans.
    """

    channel: str
    tags: Sequence[Tag]
    trend: Trend
    alike: Trend
    last: Trend

    @property
    def grew_most(self) -> Tag:
        """The tag that grew most. The first tag is left out, because it is always shown."""
        return max(self.tags[1:], key=lambda tag: self.growth(tag) or -1)

    def ends(self, tag: Tag) -> Range | None:
        return values.ends(self.alike, self.last, tag)

    def growth(self, tag: Tag) -> float | None:
        """From the start to the end, as a share."""
        ends = self.ends(tag)
        return ends[1] / ends[0] - 1 if ends and ends[0] > 0 and tag.unit in values.LEVEL_UNITS else None

    def change(self, tag: Tag) -> str | None:
        growth = self.growth(tag)
        return None if growth is None else f"{growth:+z,.0%}"

    def from_to(self, tag: Tag) -> str | None:
        ends, change = self.ends(tag), self.change(tag)
        return ends and f"{number(ends[0])} to {value_of(tag, ends[1])}{f' ({change})' if change else ''}"


def write_period(path: Path, folder: Path, wanted: Range) -> None:
    """An end that is not given, and so is infinite, is that of the stored trends."""
    first_s, last_s = stored_period(folder) or (0.0, 0.0)
    from_s, to_s = wanted[0] if math.isfinite(wanted[0]) else first_s, wanted[1]
    # A fast replay's stamps run ahead of the clock.
    to_s = min(to_s, max(time.time(), last_s)) if math.isfinite(to_s) else last_s
    if from_s >= to_s:
        raise StateError(f"{folder}: nothing is stored of that time; check --from and --to")
    fan = read_notes(folder).get("config", {}).get("name", folder.name)
    write_report(path, title(fan, (from_s, to_s)), sections(folder, (from_s, to_s)))


def title(fan: str, period: Range) -> str:
    return f"{fan}: {plain_stamp(period[0], 'minutes')} to {stamp(period[1], 'minutes')}"


def sections(folder: Path, period: Range, linked: bool = False, zoom: Range | None = None) -> list[Section]:
    """As it stood at the period's end. `linked` alarms lead to their evidence. `zoom` is for the plots."""
    channels = list(dict.fromkeys(name.rpartition("/")[0] for name in stored_tags(folder) if "/" in name))
    tags, trends = (
        tags_for(channels, stored_tags(folder)),
        Trends(folder, stored_reference(folder, period[1])),
    )
    names = [tag.name for tag in tags]
    trend = trends.read(names, period, int(min((period[1] - period[0]) / 120 + 10, MOST_POINTS)))
    rpm = values.usual_rpm(trends.read(["rpm"], period, MOST_SPEEDS))
    alike = replace(trends, rpm=rpm).read(names, period) if rpm else trend
    last = replace(trends, rpm=rpm).read(names, values.last_stretch(alike, period))
    numbers = [tag for tag in tags if tag.datatype == "float"]
    bearings = [
        SensorPeriod(name, [tag for tag in numbers if tag.channel == name], trend, alike, last)
        for name in channels
        if trend.shares(f"{name}/sensor")
    ]
    alarms = [alarm for alarm in read_alarms(folder, period, (-math.inf, period[1])) if alarm.was_raised]
    listed = sorted(alarms, key=_place, reverse=True)
    active = [
        AlarmHistory([*alarm.changes[:-1], with_stored_forecast(folder, alarm.latest, period[1])])
        for alarm in alarms
        if alarm.latest.active and not alarm.is_test
    ]
    active.sort(key=lambda alarm: alarm.latest.rank, reverse=True)
    how = f"Start and end are compared within {LIKE_SPEED:.0%} of {rpm:,.0f} rpm" if rpm else ANY_SPEED
    header = "Sensor", "Fault at the end", CHANNEL_TAGS[0].title, "Grew most", "Signal"
    rows, log = [_bearing_row(each, active) for each in bearings], read_log(folder, *period)
    return [
        Section("", _opening(trend, alarms, active, period)),
        Section("Bearings", [Table(header, rows, how) if rows else "No values are stored."]),
        Section("What was done", [_log_table(log) if log else "Nothing was entered in the log."]),
        *repairs.sections(trends, log, [each.channel for each in bearings], period),
        Section("Alarms", [alarms_table(listed, linked) if alarms else "None."]),
        *(_details(each, alarms, trends, zoom or period) for each in bearings),
    ]


def _place(alarm: AlarmHistory) -> tuple[object, ...]:
    """The active alarms come first, the worst at the top. Then come the faults, and then the others."""
    return (True, *alarm.latest.rank) if alarm.latest.active else (False, alarm.is_of_machine, alarm.began_s)


def _opening(
    trend: Trend, alarms: Sequence[AlarmHistory], active: Sequence[AlarmHistory], period: Range
) -> list[Part]:
    watched_s, running_s = values.watched_and_running_s(trend, period)
    share = watched_s / (period[1] - period[0])
    percent = "a fraction of 1%" if 0 < share < 0.01 else f"{share:.0%}"
    partly_s = sum(
        min(alarm.ended_s, period[1]) - max(alarm.began_s, period[0])
        for alarm in alarms
        if alarm.latest.kind == "unwatched" and not alarm.is_test
    )
    parts: list[Part] = [alarm.summary() for alarm in active]
    if watched_s and not active:
        cleared = ", ".join(dict.fromkeys(alarm.name.lower() for alarm in alarms if alarm.is_fault))
        past = f" These faults were raised and have cleared: {cleared}." if cleared else ""
        parts.append(Summary(f"No alarm was active at the end of this period.{past}"))
    if share < WELL_WATCHED:
        how = f"watched for only {percent} of" if watched_s else "not watched in"
        parts.append(
            Summary(f"The fan was {how} this period. Nothing is known of the time without values.", True)
        )
    if partly_s > (1 - WELL_WATCHED) * (period[1] - period[0]):
        how = f"For {_hours(partly_s)} some faults could not have been found"
        parts.append(Summary(f"{how}. The unwatched alarms say which.", True))
    facts: dict[str, Cell] = {
        "Period": duration(period[1] - period[0]),
        "Time watched": f"{_hours(watched_s)}, {percent}",
        "Running, while watched": _hours(running_s),
        "Starts": values.starts(trend),
        "Alarms": sum(alarm.count for alarm in alarms if not alarm.is_test),
        "Of them, faults": sum(alarm.count for alarm in alarms if alarm.is_fault),
    }
    return [*parts, facts]


def _bearing_row(bearing: SensorPeriod, active: Sequence[AlarmHistory]) -> list[Cell]:
    channel, trend, grown = bearing.channel, bearing.trend, bearing.grew_most
    own = [alarm for alarm in active if alarm.is_of_machine and channel in (alarm.sensors or [channel])]
    faults = "; ".join(", ".join(filter(None, (alarm.name, alarm.severity))) for alarm in own)
    sensor, good = values.last_word(trend, f"{channel}/sensor"), trend.shares(f"{channel}/sensor").get("good")
    judged = sensor == "good" and values.last_word(trend, f"{channel}/fault")
    notable = (bearing.growth(grown) or 0) > NOTABLE_GROWTH
    return [
        channel,
        Abnormal(faults) if faults else "none found" if judged else "not assessed",
        bearing.from_to(bearing.tags[0]),
        f"{grown.title}: {bearing.from_to(grown)}" if notable else None,
        f"good for {0 if good is None else np.nanmean(good):.0%}; {words(str(sensor))} at the end",
    ]


def _details(bearing: SensorPeriod, alarms: Sequence[AlarmHistory], trends: Trends, period: Range) -> Section:
    rows: list[list[Cell]] = []
    for tag in bearing.tags:
        if np.isfinite(highs := bearing.trend.numbers(tag.name)[:, HIGH]).any():
            numbers = (*(bearing.ends(tag) or (None, None)), float(np.nanmax(highs)))
            rows.append([tag.title, *(value_of(tag, each) for each in numbers), bearing.change(tag)])
    # Alarms also choose plots, because a bearing that wore and was changed looks the same at both ends.
    own = (alarm.latest.kind for alarm in alarms if alarm.is_fault and bearing.channel in alarm.sensors)
    alarmed = {f"{bearing.channel}/{KINDS[kind].indicator}" for kind in own}
    alarmed |= {str(f.place) for alarm in alarms for f in alarm.latest.findings if f.band}
    shown = [
        tag for tag in bearing.tags if tag in (bearing.tags[0], bearing.grew_most) or tag.name in alarmed
    ]
    figures = trends.figures([[tag] for tag in shown], period, wide=0)
    table = Table(("Value", "Start", "End", "Highest", "Change"), rows)
    return Section(f"Sensor {bearing.channel}", [*figures, table])


def _log_table(log: Sequence[LogEntry]) -> Table:
    rows = [
        (plain_stamp(each.utc_s), each.title, each.channel or "whole fan", each.by, each.text or None)
        for each in log[-MOST_ROWS:]
    ]
    return Table((f"When, {zone()}", "What", "Where", "By", "Note"), rows, _cut(log))


def _hours(seconds: float) -> str:
    return f"{number(round(seconds / 3600, 1))} h" if seconds >= 3600 else duration(seconds)


def _cut(rows: Sequence[object]) -> str:
    return f"{MOST_ROWS} of {len(rows)}" if len(rows) > MOST_ROWS else ""
