"""The ISA-18.2 life cycle: what conditions, operators and time do to each alarm. It has no clock or I/O."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, Literal, get_args

from edge.alarms.by_channel import combined, covered, grades, with_entries, worsened
from edge.alarms.events import AlarmEvent, Change, ChannelAlarm, Review, State
from edge.alarms.summary import own_findings, worst_severity
from edge.config.kinds import KINDS, Priority
from edge.config.scada import Alarms
from edge.errors import FanwatchError
from edge.records import AlarmChange, Finding, Role
from edge.wording import words

FLOOD_WINDOW_S = 600.0
LONGEST_TEST_S = 3600.0
LONGEST_NOTE = 500
SHUTDOWN = "velocity_shutdown"
TEST_EVIDENCE = "TEST: raised on request, not by the fan."

# Cause → state before → state after. A state that a row leaves out is not changed by that cause.
TRANSITIONS: dict[str, dict[State, State]] = {
    "raised": {"normal": "unacknowledged", "returned_unacknowledged": "unacknowledged"},
    "raised again in a flood": {"normal": "suppressed", "returned_unacknowledged": "suppressed"},
    "worsened": dict.fromkeys(("acknowledged", "suppressed", "shelved"), "unacknowledged"),
    "cleared": {
        "unacknowledged": "returned_unacknowledged",
        "suppressed": "returned_unacknowledged",
        "acknowledged": "normal",
        "out_of_service": "normal",
    },
    "acknowledged": {
        "unacknowledged": "acknowledged",
        "suppressed": "acknowledged",
        "returned_unacknowledged": "normal",
    },
    "shelved": dict.fromkeys(
        ("normal", "unacknowledged", "acknowledged", "returned_unacknowledged", "suppressed"), "shelved"
    ),
    "unshelved while active": {"shelved": "unacknowledged"},
    "unshelved": {"shelved": "normal"},
    "unsuppressed": {"suppressed": "unacknowledged"},
    "out_of_service": dict.fromkeys(("unacknowledged", "acknowledged", "suppressed"), "out_of_service"),
    "returned_to_service": {"out_of_service": "unacknowledged"},
}


Action = Literal[
    "acknowledge", "shelve", "unshelve", "test", "confirm", "mark_false",
    "out_of_service", "return_to_service",
]  # fmt: skip
FAN_ACTIONS = ("out_of_service", "return_to_service")
_REVIEWS: dict[str, tuple[Change, Review]] = {
    "confirm": ("confirmed", "confirmed"),
    "mark_false": ("marked_false", "false"),
}
PRIORITIES: tuple[Priority, ...] = get_args(Priority)


class RefusedError(FanwatchError):
    """An operator asked for something that an alarm's state does not allow."""


@dataclass(frozen=True, slots=True)
class Request:
    """What an operator wants. With `id`, it holds only if that is still the alarm's latest change.

    `out_of_service` and `return_to_service` are for the whole fan, and take no `kind`.
    """

    action: Action
    kind: str = ""
    seconds: float | None = None
    by: str | None = None
    id: str | None = None
    note: str | None = None
    channel: str | None = None


class Lifecycle:
    """`present` has the latest event of every kind. `earlier` are an earlier run's events, oldest first.

    While the fan is `out_of_service`, its conditions are still followed, but none asks for an operator,
    unless it is `running` over its shutdown limit.
    """

    def __init__(
        self, fan: str, role: Role, settings: Alarms, utc_s: float, earlier: Iterable[AlarmEvent] = ()
    ) -> None:
        self._fan, self._role, self.settings = fan, role, settings
        self.present = {
            kind: AlarmEvent(token_hex(8), 0, utc_s, fan, role, kind, self._priority(kind)) for kind in KINDS
        }
        self.flood = self.out_of_service = False
        self._seq = 0
        self._raised: list[AlarmEvent] = []
        for event in earlier:
            self._remember(event)
        self.running = all(each.state != "out_of_service" for each in self.present[SHUTDOWN].by_channel)

    def follow(self, change: AlarmChange, utc_s: float) -> list[AlarmEvent]:
        """Apply a change of an alarm's condition. The last event that it gives is the change itself.

        A test alarm is ended first, so that `active` rises again.
        """
        kind, events = change.kind, self.end_tests(utc_s, [change.kind])
        alarm, found = self.present[kind], grades(kind, change.findings) if change.active else {}
        fields: dict[str, Any] = {"role": self._role, "findings": change.findings, "dissent": change.dissent}
        earlier, cause, name = alarm.by_channel, "raised", change.change
        if name == "raised":
            fields["since_utc_s"] = utc_s - (change.time_s - change.since_s)
            left = (each for each in earlier if each.state != "normal")
            earlier = tuple(replace(each, raised=False, review=None) for each in left)
        elif None in found:
            # If the witness names no channel, the alarm keeps its channels.
            found = {each.channel: found[None] for each in earlier if each.active} or found
        channels = with_entries(earlier, found)
        new = {channel for channel in found if not channels[channel].active}
        worse = worsened(grades(kind, alarm.findings), found) if name == "worsened" else set()
        if name == "raised":
            calls = not self._hides(alarm) and any(channels[each].state != "shelved" for each in new)
            cause = self._cause_of_raise(change, utc_s, calls)
        elif name == "worsened" and not (new or worse):
            worse = set(found)
        elif new and alarm.active:
            name = "worsened"

        def followed(each: ChannelAlarm) -> ChannelAlarm:
            if each.channel in new:
                return _after(each, cause, active=True, raised=True, review=None)
            if each.channel not in found:
                return _after(each, "cleared", active=False)
            return _after(each, "worsened") if each.channel in worse else each

        fields["channels"] = tuple(channels.values())
        return [*events, self._step(kind, name, utc_s, map(followed, channels.values()), **fields)]

    def grant(self, request: Request, utc_s: float) -> AlarmEvent:
        kind, seconds, fields = request.kind, request.seconds or 0, _signature(request)
        if (alarm := self.present.get(kind)) is None:
            raise RefusedError(f"{kind!r} is no alarm kind; the kinds are {', '.join(KINDS)}")
        if request.id not in (None, alarm.id):
            raise RefusedError(f"{kind} has changed meanwhile; look at it again")
        chosen = covered(alarm, request.action, request.channel)
        at = f" at {request.channel}" if request.channel else ""
        match request.action:
            case "acknowledge" if chosen:
                return self._move(kind, "acknowledged", utc_s, chosen, **fields)
            case "shelve" if all(each.state != "out_of_service" for each in chosen):
                longest_h = self.settings.longest_shelf_h
                if not 0 < seconds <= longest_h * 3600:
                    raise RefusedError(f"a shelf must end, within {longest_h:g} h (alarms.longest_shelf_h)")
                chosen = [replace(each, shelved_until_s=utc_s + seconds) for each in chosen]
                role = alarm.role if alarm.active else self._role
                return self._move(kind, "shelved", utc_s, chosen, role=role, **fields)
            case "unshelve" if chosen:
                return self._step(kind, "unshelved", utc_s, map(_unshelved, chosen), **fields)
            case "confirm" | "mark_false":
                if not chosen or alarm.findings[:1] == (_test_finding(kind),):
                    raise RefusedError(f"the fan has raised no {kind} alarm{at} to mark")
                change, review = _REVIEWS[request.action]
                return self._step(kind, change, utc_s, [replace(c, review=review) for c in chosen], **fields)
            case "test" if alarm.state == "normal":
                if not 0 < seconds <= LONGEST_TEST_S:
                    raise RefusedError(f"a test must end, within {LONGEST_TEST_S:.0f} s")
                fields |= {"channels": (), "findings": (_test_finding(kind),), "dissent": None}
                fields |= {"role": "test", "since_utc_s": utc_s, "test_until_s": utc_s + seconds}
                return self._move(kind, "raised", utc_s, [ChannelAlarm(active=True, raised=True)], **fields)
        there = (each.state for each in alarm.by_channel if each.channel == request.channel)
        state = next(there, "normal") if at else alarm.state
        raise RefusedError(f"cannot {request.action} {kind}{at}: it is {words(state)}")

    def change_service(self, request: Request, utc_s: float) -> list[AlarmEvent]:
        """Take the fan out of service or return it.

        Alarms that are still active must then be acknowledged again.
        """
        out, signature = request.action == "out_of_service", _signature(request)
        if out == self.out_of_service:
            raise RefusedError(f"the fan is {'out of' if out else 'in'} service already")
        self.out_of_service = out
        return [event for kind in KINDS for event in self._follow_service(kind, utc_s, **signature)]

    def expire(self, utc_s: float) -> list[AlarmEvent]:
        """End the tests, shelves and flood whose time is up, and follow the fan's starts and stops."""
        self._count(utc_s)
        events = self._follow_service(SHUTDOWN, utc_s)
        for kind, alarm in self.present.items():
            channels = alarm.by_channel
            if alarm.test_until_s is not None and utc_s >= alarm.test_until_s:
                events += self.end_tests(utc_s, [kind])
            elif due := [each for each in channels if utc_s >= (each.shelved_until_s or math.inf)]:
                events.append(self._step(kind, "unshelved", utc_s, map(_unshelved, due)))
            elif not self.flood and any(each.state == "suppressed" for each in channels):
                events.append(self._move(kind, "unsuppressed", utc_s, channels))
        return events

    def end_tests(self, utc_s: float, kinds: Iterable[str] = KINDS) -> list[AlarmEvent]:
        """A test leaves nothing behind: no shelf, and nothing to acknowledge."""
        return [
            self._step(kind, "cleared", utc_s, [ChannelAlarm()], test_until_s=None)
            for kind in kinds
            if self.present[kind].test_until_s is not None
        ]

    def _cause_of_raise(self, change: AlarmChange, utc_s: float, calls: bool) -> str:
        """The cause to look up in the table of states.

        A raise counts towards a flood if it `calls` an operator. A flood suppresses only repeated alarms.
        """
        self._count(utc_s, coming=int(calls))
        urgent = self._priority(change.kind, change.findings) == "high"
        repeated = any(event.kind == change.kind for event in self._raised)
        return "raised again in a flood" if self.flood and repeated and not urgent else "raised"

    def _hides(self, alarm: AlarmEvent) -> bool:
        """Whether being out of service hides this alarm.

        It never hides a test, a full disk, or a running fan that is over its shutdown limit.
        """
        urgent = alarm.kind == "storage" or (alarm.kind == SHUTDOWN and self.running)
        return self.out_of_service and alarm.test_until_s is None and not urgent

    def _follow_service(self, kind: str, utc_s: float, **signature: Any) -> list[AlarmEvent]:
        alarm = self.present[kind]
        cause: Change = "out_of_service" if self._hides(alarm) else "returned_to_service"
        change: Change = "unsuppressed" if self.out_of_service and not self._hides(alarm) else cause
        moved = [_after(each, cause) for each in alarm.by_channel if each.state in TRANSITIONS[cause]]
        return [self._step(kind, change, utc_s, moved, **signature)] if moved else []

    def _move(
        self, kind: str, change: Change, utc_s: float, chosen: Iterable[ChannelAlarm], **fields: Any
    ) -> AlarmEvent:
        return self._step(kind, change, utc_s, [_after(each, change) for each in chosen], **fields)

    def _step(
        self, kind: str, change: Change, utc_s: float, changed: Iterable[ChannelAlarm], **fields: Any
    ) -> AlarmEvent:
        """The kind's next event. Its channels that are not among the `changed` stay as they are."""
        event = replace(replace(self.present[kind], by=None, note=None), **fields)
        channels = list({each.channel: each for each in (*event.by_channel, *changed)}.values())
        if self._hides(event):
            channels = [_after(each, "out_of_service") for each in channels]
        event = replace(
            event,
            id=token_hex(8),
            seq=self._seq + 1,
            utc_s=utc_s,
            fan=self._fan,
            priority=self._priority(kind, event.findings),
            change=change,
            **combined(channels),
        )
        self._remember(event)
        return event

    def _priority(self, kind: str, findings: Sequence[Finding] = ()) -> Priority:
        """Severe damage is one step more urgent than its kind."""
        usual = self.settings.priority.get(kind, KINDS[kind].priority)
        severe = worst_severity(own_findings(kind, findings)) == "severe"
        return PRIORITIES[min(PRIORITIES.index(usual) + severe, len(PRIORITIES) - 1)]

    def _remember(self, event: AlarmEvent) -> None:
        self.present[event.kind] = event
        self._seq = max(self._seq, event.seq)
        if event.change == "raised" and event.test_until_s is None and event.unacknowledged:
            self._raised.append(event)
            self._count(event.utc_s)

    def _count(self, utc_s: float, coming: int = 0) -> None:
        most = self.settings.flood_alarms
        recent = [event for event in self._raised if abs(utc_s - event.utc_s) < FLOOD_WINDOW_S]
        self._raised = recent[-most - len(KINDS) :]
        count = len(recent) + coming
        self.flood = count >= most / 2 if self.flood else count > most


def _after(alarm: ChannelAlarm, cause: str, **fields: Any) -> ChannelAlarm:
    state = TRANSITIONS[cause].get(alarm.state, alarm.state)
    shelved_until_s = alarm.shelved_until_s if state == "shelved" else None
    return replace(alarm, state=state, shelved_until_s=shelved_until_s, **fields)


def _unshelved(alarm: ChannelAlarm) -> ChannelAlarm:
    return _after(alarm, "unshelved while active" if alarm.active else "unshelved")


def channel_named(names: Iterable[str], typed: str | None) -> str | None:
    """The channel's name, as the daemon spells it."""
    spelt = {name.casefold(): name for name in names}
    if typed is not None and typed.strip().casefold() not in spelt:
        known = ", ".join(spelt.values()) or "in its configuration"
        raise RefusedError(f"there is no channel {typed[:64]!r}; this fan's channels are {known}")
    return typed and spelt[typed.strip().casefold()]


def checked_note(note: str | None) -> str:
    if note and not (note.isprintable() and len(note) <= LONGEST_NOTE):
        raise RefusedError(f"a note must be one line of at most {LONGEST_NOTE} printable characters")
    return note or ""


def _signature(request: Request) -> dict[str, Any]:
    return {"by": request.by, "note": checked_note(request.note) or None}


def _test_finding(kind: str) -> Finding:
    return Finding(kind, kind, "system", TEST_EVIDENCE)
