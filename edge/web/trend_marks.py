"""What happened when, for the plots that have a time axis: alarms and the maintenance log."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from edge.alarms.by_channel import grades, worsened
from edge.alarms.events import AlarmEvent
from edge.config.times import stamp
from edge.store.maintenance import read_log
from edge.web.alarms import AlarmHistory, own_sensors
from edge.web.figure import Range
from edge.web.marks import Mark
from edge.web.past_alarms import read_alarms
from edge.wording import kind_in_words

# Each kind of mark has its own limit, so that weekly stops cannot push a bearing alarm off a plot.
MOST_FAULTS, MOST_LOG_ENTRIES, MOST_OTHERS = 20, 20, 3


@dataclass(frozen=True, slots=True)
class TimeMark:
    """`sensors` is empty for what concerns the whole fan."""

    mark: Mark
    sensors: Sequence[str]


@dataclass(frozen=True, slots=True)
class TimeMarks:
    """Each list has the most important first."""

    faults: Sequence[TimeMark]
    log: Sequence[TimeMark]
    others: Sequence[TimeMark]

    def on(self, channels: Collection[str]) -> list[Mark]:
        """For a plot of those channels, or with none for a plot of the whole fan's values."""

        def own(marks: Sequence[TimeMark]) -> list[Mark]:
            shown = (m for m in marks if not (channels and m.sensors) or set(m.sensors) & set(channels))
            return [each.mark if len(channels) == 1 else _with_channel(each) for each in shown]

        return (
            own(self.faults)[:MOST_FAULTS] + own(self.log)[:MOST_LOG_ENTRIES] + own(self.others)[:MOST_OTHERS]
        )


def read_marks(folder: Path, period: Range) -> TimeMarks:
    alarms = [
        news
        for alarm in read_alarms(folder, period, (period[0], math.inf))
        for news in _news(alarm)
        if period[0] <= news.latest.utc_s <= period[1]
    ]
    faults = sorted(
        (each for each in alarms if each.is_fault), key=lambda each: each.rank_at_worst, reverse=True
    )
    log = (
        TimeMark(
            Mark(entry.title.lower(), _time(entry.utc_s), hint=f"{stamp(entry.utc_s)}. {entry.text}"),
            [entry.channel] if entry.channel else [],
        )
        for entry in sorted(read_log(folder, *period), key=lambda entry: -entry.utc_s)
    )
    return TimeMarks(
        [_alarm_mark(each, period) for each in faults],
        list(log),
        [_alarm_mark(each, period) for each in alarms if not each.is_fault],
    )


def _news(alarm: AlarmHistory) -> Iterator[AlarmHistory]:
    """Its raise and each worsening, newest first. A worsening has only the sensors that grew worse."""
    for before, event in reversed(list(pairwise([alarm.changes[0], *alarm.changes]))):
        if event.change == "worsened":
            worse = worsened(grades(before.kind, before.findings), grades(event.kind, event.findings))
            findings = tuple(each for each in event.own_findings if each.channel in worse)
            yield _in_hindsight(replace(event, findings=findings or event.findings), alarm.latest)
        elif event.change == "raised":
            yield _in_hindsight(event, alarm.latest)


def _in_hindsight(event: AlarmEvent, last: AlarmEvent) -> AlarmHistory:
    """The alarm as it is now. It may since have been marked false, or located at a sensor."""
    findings = event.findings if own_sensors(event) else (*event.findings, *last.findings)
    findings = tuple(each if each in event.findings else replace(each, severity=None) for each in findings)
    return AlarmHistory([replace(event, review=last.review, findings=findings)])


def _alarm_mark(alarm: AlarmHistory, period: Range) -> TimeMark:
    event = alarm.latest
    name = kind_in_words(event.kind) + " (test)" * alarm.is_test
    if event.review == "false":
        name += " (false)"
    elif event.change == "worsened":
        name += f", {alarm.severity or 'worse'}"
    at_s = max(alarm.began_s, period[0]) if event.change == "raised" else event.utc_s
    mark = Mark(name, _time(at_s), alarm.is_fault, f"{stamp(event.utc_s)}. {event.summary}")
    return TimeMark(mark, own_sensors(event))


def _with_channel(each: TimeMark) -> Mark:
    return replace(each.mark, name=f"{each.sensors[0]}: {each.mark.name}") if each.sensors else each.mark


def _time(utc_s: float) -> np.datetime64:
    return np.datetime64(int(utc_s), "s")
