"""Each logged repair in a report: the vibration before and after it, against the as-new limit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.config.times import plain_stamp, stamp
from edge.store.balancing import LOG_KIND, LONGEST_JOB_S
from edge.store.maintenance import WORK, LogEntry, read_log
from edge.store.trends import DAY_S, LIKE_SPEED, MEAN, Trend
from edge.web.figure import Range
from edge.web.parts import Abnormal, Cell, Part, Section, Table
from edge.web.references import stored_reference
from edge.web.trending import Trends
from edge.wording import number

MOST_REPAIRS = 10
LEVELS = {"velocity_mm_s": "Velocity, mm/s", "order1_mm_s": "1×, mm/s", "envelope_g": "Envelope, g"}
MEASURED_S = 600
"""The level after the work is the median of at most this much steady running."""
BEFORE_S = 60
"""The same before the work. It is short, as a fan is often stopped soon after a sudden fault."""
SEARCHED_S = (600, 6 * 3600, DAY_S, 14 * DAY_S, 90 * DAY_S)
"""The times in which steady running is searched for.

The shortest comes first, because it has the most detail.
"""
LOGGED_WITHIN_S = 12 * 3600
"""Work that is logged while the fan runs is taken to have been done in a stop within this time."""


@dataclass(frozen=True, slots=True)
class _Running:
    """The steady `spans` of a trend that lie nearest to the work."""

    trend: Trend
    spans: np.ndarray

    def median(self, tag: str) -> float | None:
        values = self.trend.numbers(tag)[self.spans, MEAN]
        return float(np.median(known)) if len(known := values[np.isfinite(values)]) else None

    def __str__(self) -> str:
        rpm = self.median("rpm")
        return plain_stamp(self.trend.start_s[self.spans].min()) + (f" at {number(rpm)} rpm" if rpm else "")


def sections(
    trends: Trends, log: Sequence[LogEntry], channels: Sequence[str], period: Range
) -> list[Section]:
    repairs = [entry for entry in log if entry.kind in WORK]
    parts = [part for entry in repairs[-MOST_REPAIRS:] for part in _parts(trends, entry, channels, period[1])]
    if len(repairs) > MOST_REPAIRS:
        parts.append(
            f"These are the last {MOST_REPAIRS} of {len(repairs)}. Choose a shorter period for others."
        )
    return [Section("Before and after the work", parts)] if parts else []


def _parts(trends: Trends, entry: LogEntry, channels: Sequence[str], end_s: float) -> Iterator[Part]:
    channels = [name for name in channels if entry.channel in (None, name)]
    names = ["state", "rpm", *(f"{name}/{level}" for name in channels for level in LEVELS)]
    began_s = _began_s(trends, entry)
    before = _nearest(trends, names, [(began_s - each, began_s) for each in SEARCHED_S], latest=True)
    later = [(entry.utc_s, min(entry.utc_s + each, end_s)) for each in SEARCHED_S]
    rpm = before.median("rpm") if before else None
    after = _nearest(replace(trends, rpm=rpm), names, later) or _nearest(trends, names, later)
    what = f"{entry.title}, {stamp(entry.utc_s)}"
    if not after:
        yield f"{what}: not judged, as no steady running is stored from after it."
        return
    slower = (after.median("rpm") or 0) < (1 - LIKE_SPEED) * (rpm or 0)
    limits = {**trends.reference.limits, **stored_reference(trends.folder, entry.utc_s).limits}
    rows: list[list[Cell]] = []
    for name in channels:
        changes = [_change(before, after, f"{name}/{level}") for level in LEVELS]
        limit = next(iter(limits.get(f"{name}/velocity_mm_s", ())), None)
        rows.append([name, *changes, limit, _verdict(after.median(f"{name}/velocity_mm_s"), limit, slower)])
    header = "Sensor", *LEVELS.values(), "As-new limit, mm/s", "Result"
    yield Table(header, rows, f"{what}. Before: {before or 'nothing is stored'}. After: {after}")


def _began_s(trends: Trends, entry: LogEntry) -> float:
    """When the work began.

    Trial runs are part of it, and it is often logged only after the fan has started again.
    """
    if entry.kind == "balancing":
        earlier = read_log(trends.folder, entry.utc_s - LONGEST_JOB_S, entry.utc_s)
        done_s = max((e.utc_s for e in earlier if e.kind == entry.kind and e != entry), default=0)
        runs_s = [each.utc_s for each in earlier if each.kind == LOG_KIND and each.utc_s > done_s]
        # A correction from recordings is entered only after its trial runs, so it does not mark the start.
        if len(runs_s) > 1:
            return runs_s[0]
    if entry.kind == "greasing":
        return entry.utc_s
    trend = trends.read(["state"], (entry.utc_s - LOGGED_WITHIN_S, entry.utc_s))
    stopped = trend.shares("state").get("stopped", np.zeros(len(trend.start_s))) > 0
    return float(trend.start_s[stopped][-1]) if stopped.any() else entry.utc_s


def _nearest(
    trends: Trends, names: Sequence[str], periods: Sequence[Range], latest: bool = False
) -> _Running | None:
    for from_s, to_s in dict.fromkeys(periods):
        trend = trends.read(names, (from_s, to_s), MEASURED_S)
        inside = (trend.start_s >= from_s) & (trend.start_s + trend.span_s <= to_s)
        spans = np.flatnonzero(inside & (trend.shares("state").get("steady", 0) > 0.95))
        if len(spans):
            away_s = abs(trend.start_s[spans] - trend.start_s[spans[-1 if latest else 0]])
            return _Running(trend, spans[away_s < (BEFORE_S if latest else MEASURED_S)])
    return None


def _change(before: _Running | None, after: _Running, tag: str) -> str | None:
    old, new = before.median(tag) if before else None, after.median(tag)
    return None if new is None else f"{'unknown' if old is None else number(old)} to {number(new)}"


def _verdict(velocity_mm_s: float | None, limit: float | None, slower: bool) -> Cell:
    """Whether the repair passed. A fan that runs slower vibrates less, so it can fail but cannot pass."""
    if velocity_mm_s is None or limit is None:
        return "not judged: no velocity or no limit"
    if velocity_mm_s > limit:
        return Abnormal("fails")
    return "not judged: the fan ran slower" if slower else "passes"
