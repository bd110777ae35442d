"""Reads the alarms of a period from the journal, which may hold too many to read them all."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from edge.store.journal_file import Heading, read_events_by_id, read_headings, read_present
from edge.web.alarms import MOST_ROWS, AlarmHistory
from edge.web.figure import Range

ALL_TIME = -math.inf, math.inf


def read_alarms(folder: Path, period: Range, changed_in: Range = ALL_TIME) -> list[AlarmHistory]:
    """The alarms that stood in `period`, newest first, with those of their changes that are `changed_in`.

    Of alarms that are alike, only the newest `MOST_ROWS` are read. So an alarm that keeps coming back cannot
    push out one of another kind or severity.
    """
    present = {event.id: event for event in read_present(folder) if event.utc_s <= changed_in[1]}
    headings = {each.id: each for each in read_headings(folder, *changed_in)}
    headings |= {event.id: Heading.of(event) for event in present.values()}
    by_alarm: dict[tuple[str, float | None], list[Heading]] = defaultdict(list)
    for heading in sorted(headings.values(), key=lambda each: each.seq):
        by_alarm[heading.kind, heading.since_utc_s].append(heading)
    latest = {kind: changes for (kind, _), changes in by_alarm.items()}
    groups: dict[object, list[list[Heading]]] = defaultdict(list)
    for changes in by_alarm.values():
        if _stood_in(changes, period):
            groups[_likeness(changes)].append(changes)
    ids = [each.id for group in groups.values() for changes in group[-MOST_ROWS:] for each in changes]
    events = {event.id: event for event in read_events_by_id(folder, ids)} | present
    alarms = [
        AlarmHistory(
            own,
            superseded=changes is not latest[own[0].kind],
            count=max(len(group) - MOST_ROWS, 0) * (place == 0) + 1,
        )
        for group in groups.values()
        for place, changes in enumerate(group[-MOST_ROWS:])
        # The daemon may have removed its oldest events meanwhile.
        if (own := [events[each.id] for each in changes if each.id in events])
    ]
    return sorted(alarms, key=lambda alarm: -alarm.began_s)


def _stood_in(changes: Sequence[Heading], period: Range) -> bool:
    first, last = changes[0], changes[-1]
    cleared_s = next((each.utc_s for each in changes if each.change == "cleared"), last.utc_s)
    return (first.since_utc_s or first.utc_s) <= period[1] and (last.active or cleared_s >= period[0])


def _likeness(changes: Sequence[Heading]) -> object:
    severities = frozenset(severity for each in changes for severity in each.severities)
    return changes[0].kind, changes[0].role, changes[-1].review, severities
