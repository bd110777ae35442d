"""An alarm from its raise to its end, with all its changes in between."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.alarms.events import AlarmEvent, ChannelAlarm, State
from edge.alarms.summary import condition, worst_severity
from edge.alarms.urgency import fault_rank
from edge.config.kinds import MACHINE_FAULTS
from edge.config.times import plain_stamp, stamp, zone
from edge.errors import StateError
from edge.records import SEVERITIES
from edge.status import worst_first
from edge.store.journal_file import read_alarm, read_present, read_remarks
from edge.web.choice import address
from edge.web.messages import PageUpdate
from edge.web.parts import Abnormal, Cell, Link, Summary, Table
from edge.wording import capitalised, kind_in_words

MOST_ROWS = 200
_STATES: dict[State, str] = {
    "unacknowledged": "not acknowledged",
    "returned_unacknowledged": "not acknowledged",
    "acknowledged": "acknowledged",
    "suppressed": "suppressed in a flood",
    "shelved": "shelved",
    "out_of_service": "fan out of service",
}


@dataclass(frozen=True, slots=True)
class AlarmHistory:
    """`changes` come oldest first. A `superseded` alarm was followed by another of its kind.

    `count` is more than 1 if it also stands for older alarms like it, which were too many to read.
    """

    changes: Sequence[AlarmEvent]
    superseded: bool = False
    count: int = 1

    @property
    def latest(self) -> AlarmEvent:
        return self.changes[-1]

    @property
    def began_s(self) -> float:
        return self.latest.since_utc_s or self.changes[0].utc_s

    @property
    def cleared_s(self) -> float | None:
        return next((each.utc_s for each in self.changes if each.change == "cleared"), None)

    @property
    def ended_s(self) -> float:
        return math.inf if self.latest.active else self.cleared_s or self.latest.utc_s

    @property
    def was_raised(self) -> bool:
        """A kind can be shelved before it has ever been raised."""
        return self.latest.since_utc_s is not None

    @property
    def is_test(self) -> bool:
        return self.latest.role == "test" or self.changes[0].role == "test"

    @property
    def is_of_machine(self) -> bool:
        """Whether it is a fault of the machine, and not a test, a stop or a trouble of the monitor."""
        return self.was_raised and not self.is_test and self.latest.kind in MACHINE_FAULTS

    @property
    def is_fault(self) -> bool:
        """Something was wrong with the machine, as far as anyone knows."""
        return self.is_of_machine and self.latest.review != "false"

    @property
    def is_abnormal(self) -> bool:
        """It is shown in the alarm colour."""
        return self.latest.active and not self.is_test and self.latest.state != "out_of_service"

    @property
    def waits(self) -> bool:
        """Whether it waits for an operator's acknowledgement."""
        return self.latest.unacknowledged and not self.superseded

    @property
    def name(self) -> str:
        kind, own = self.latest.kind, self.latest.own_findings
        name = capitalised(kind_in_words(kind))
        if self.is_test:
            return f"{name} (test)"
        return f"{name}: {own[0].fault}" if kind == "other_fault" and own else name

    @property
    def sensors(self) -> list[str]:
        """Where it is, strongest first. Empty for an alarm of the whole fan."""
        found = (channel for each in reversed(self.changes) for channel in own_sensors(each))
        return list(dict.fromkeys(found))

    @property
    def severity(self) -> str | None:
        """The present severity or, once the alarm has cleared, its worst."""
        if self.latest.active:
            return graded(self.latest.severity)
        return graded(worst_severity([finding for each in self.changes for finding in each.own_findings]))

    @property
    def rank_at_worst(self) -> tuple[int, int, bool]:
        """Its place in the order of alarms, whatever has become of it since."""
        return max(fault_rank(each.kind, each.urgency, each.priority) for each in self.changes)

    @property
    def remarks(self) -> list[str]:
        """Who did what with it, and what they wrote. The oldest comes first."""
        return [each.remark for each in self.changes if each.by or each.note]

    @property
    def state(self) -> str:
        latest = self.latest
        parts = ["Active" if latest.active else "Cleared" if self.was_raised else "Never raised"]
        states = {each.channel: self._channel_state(each) for each in latest.by_channel}
        if len(set(states.values())) == 1:
            parts += filter(None, set(states.values()))
        else:
            parts.append("; ".join(f"{state} at {name}" for name, state in states.items() if state))
        return ", ".join(parts)

    def _channel_state(self, alarm: ChannelAlarm) -> str:
        parts = []
        if alarm.state in _STATES and not self.superseded:
            until = f" until {stamp(alarm.shelved_until_s)}" if alarm.shelved_until_s else ""
            parts.append(_STATES[alarm.state] + until)
        if alarm.review:
            parts.append("confirmed" if alarm.review == "confirmed" else "marked as false")
        return ", ".join(parts)

    def summary(self, link: bool = False) -> Summary:
        latest, evidence = self.latest, Link("Evidence", self.address) if link else None
        if not latest.summary:
            return Summary(f"{self.name} has never been raised. It was only shelved.", link=evidence)
        if latest.active:
            shelved = f" {self.state}." * (latest.state == "shelved")
            return Summary(latest.summary + shelved, self.is_abnormal, evidence)
        when = f" at {stamp(self.cleared_s)}" if self.cleared_s else ""
        what = f"The alarm was: {condition(latest.kind, latest.findings)}."
        ended = f"The test ended{when}." if self.is_test else f"{self.name} has cleared{when}. {what}"
        return Summary(ended + " No one has acknowledged it yet." * self.waits, link=evidence)

    @property
    def address(self) -> str:
        return address("alarm", id=self.latest.id)


def open_alarm(folder: Path, event_id: str) -> AlarmHistory:
    """`event_id` may be that of any of its changes, or a kind for its latest alarm."""
    present = {event.kind: event.id for event in read_present(folder)}
    if not (changes := read_alarm(folder, present.get(event_id, event_id))):
        raise StateError(f"there is no alarm with the id or kind {event_id[:64]!r}")
    return AlarmHistory(changes, changes[-1].id not in present.values())


def abnormal_alarms(update: PageUpdate) -> list[AlarmHistory]:
    """Those that are active or wait for an operator, the most urgent first."""
    events = worst_first(update.alarms, update.health.coverage)
    return [AlarmHistory([event]) for event in events if event.active or event.unacknowledged]


def with_remarks(folder: Path, alarm: AlarmHistory) -> AlarmHistory:
    """The alarm with all its remarks. The latest change alone lacks the names and notes of earlier ones."""
    earlier = (each for each in read_remarks(folder, alarm.latest) if each.seq < alarm.latest.seq)
    return AlarmHistory([*earlier, alarm.latest])


def alarms_table(alarms: Sequence[AlarmHistory], linked: bool) -> Table:
    """In the order given. Of too many, the active and the worst are kept, and then the first."""

    def row(alarm: AlarmHistory) -> list[Cell]:
        urgent = alarm.is_abnormal
        plain = Abnormal(alarm.name) if urgent else alarm.name
        return [
            Link(alarm.name, alarm.address, abnormal=urgent) if linked else plain,
            ", ".join(alarm.sensors) or None,
            alarm.severity,
            alarm.latest.priority,
            alarm.state,
            plain_stamp(alarm.began_s) if alarm.was_raised else None,
            plain_stamp(alarm.cleared_s) if alarm.cleared_s else None,
            "; ".join(alarm.remarks) or None,
        ]

    times = f"Began, {zone()}", f"Cleared, {zone()}"
    header = "Alarm", "Sensor", "Severity", "Priority", "State", *times, "Notes"
    places = sorted(range(len(alarms)), key=lambda place: _importance(alarms[place]), reverse=True)
    shown, total = min(len(alarms), MOST_ROWS), sum(alarm.count for alarm in alarms)
    caption = f"The worst {shown} of {total:,}" if total > shown else ""
    return Table(header, [row(alarms[place]) for place in sorted(places[:MOST_ROWS])], caption)


def _importance(alarm: AlarmHistory) -> tuple[object, ...]:
    """The sort key. Faults come before stops, so that daily stops cannot push them out of the list."""
    return alarm.latest.active, alarm.is_fault, alarm.rank_at_worst


def own_sensors(event: AlarmEvent) -> list[str]:
    """The alarm's sensors, without those that only pick up another bearing's fault."""
    own = (finding.channel for finding in event.own_findings if finding.channel)
    return list(dict.fromkeys(own))


def graded(severity: str | None) -> str | None:
    """The severity, if it is a grade.

    Some findings give a sensor's condition, such as `quiet`, in its place.
    """
    return severity if severity in SEVERITIES else None


def rank(severity: str | None) -> int:
    return SEVERITIES.index(severity) + 1 if severity in SEVERITIES else 0
