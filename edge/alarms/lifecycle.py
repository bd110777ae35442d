"""The ISA-18.2 life cycle: what conditions, operators and time do to each alarm. It has no clock or I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from secrets import token_hex
from typing import Any, Literal

from edge.alarms.events import AlarmEvent, Change, State
from edge.config.kinds import KINDS
from edge.config.scada import Alarms
from edge.errors import FanwatchError
from edge.records import AlarmChange, Finding, Role

FLOOD_WINDOW_S = 600.0
LONGEST_TEST_S = 3600.0
TEST_EVIDENCE = "TEST: raised on request, not by the fan."

# Cause → state before → state after. A state that a row leaves out is not changed by that cause.
TRANSITIONS: dict[str, dict[State, State]] = {
    "raised": {"normal": "unacknowledged", "returned_unacknowledged": "unacknowledged"},
    "raised again in a flood": {"normal": "suppressed", "returned_unacknowledged": "suppressed"},
    "worsened": dict.fromkeys(("acknowledged", "suppressed", "shelved"), "unacknowledged"),
    "updated": {},
    "cleared": {
        "unacknowledged": "returned_unacknowledged",
        "suppressed": "returned_unacknowledged",
        "acknowledged": "normal",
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
    "test ended": dict.fromkeys(("unacknowledged", "acknowledged", "shelved"), "normal"),
}


class RefusedError(FanwatchError):
    """An operator asked for something that an alarm's state does not allow."""


@dataclass(frozen=True, slots=True)
class Request:
    """What an operator wants. With `id`, it holds only if that is still the alarm's latest change."""

    action: Literal["acknowledge", "shelve", "unshelve", "test"]
    kind: str
    seconds: float | None = None
    by: str | None = None
    id: str | None = None


class Lifecycle:
    """`present` has the latest event of every kind. `earlier` are an earlier run's events, oldest first."""

    def __init__(
        self, fan: str, role: Role, settings: Alarms, utc_s: float, earlier: Iterable[AlarmEvent] = ()
    ) -> None:
        self._fan, self._role, self._settings = fan, role, settings
        self._priority = {name: kind.priority for name, kind in KINDS.items()} | settings.priority
        self.present = {
            kind: AlarmEvent(token_hex(8), 0, utc_s, fan, role, kind, self._priority[kind]) for kind in KINDS
        }
        self.flood = False
        self._seq = 0
        self._raised: list[AlarmEvent] = []
        for event in earlier:
            self._note(event)

    def follow(self, change: AlarmChange, utc_s: float) -> list[AlarmEvent]:
        """The last event is the change itself. A test gives way first, so that `active` rises anew."""
        kind = change.kind
        events = self.end_tests(utc_s, [kind])
        cause: str = change.change
        fields: dict[str, Any] = {"active": change.active, "findings": change.findings}
        if change.change == "raised":
            fields["since_utc_s"] = utc_s - (change.time_s - change.since_s)
            self._count(utc_s, coming=int(self.present[kind].state != "shelved"))
            if self.flood and self._priority[kind] != "high" and any(e.kind == kind for e in self._raised):
                cause = "raised again in a flood"
        step = self._step(
            kind, change.change, utc_s, cause, role=self._role, dissent=change.dissent, **fields
        )
        return [*events, step]

    def grant(self, request: Request, utc_s: float) -> AlarmEvent:
        kind, seconds, by = request.kind, request.seconds or 0, request.by
        if (alarm := self.present.get(kind)) is None:
            raise RefusedError(f"{kind!r} is no alarm kind; the kinds are {', '.join(KINDS)}")
        if request.id not in (None, alarm.id):
            raise RefusedError(f"{kind} has changed meanwhile; look at it again")
        match request.action:
            case "acknowledge" if alarm.state in TRANSITIONS["acknowledged"]:
                return self._step(kind, "acknowledged", utc_s, by=by)
            case "shelve":
                longest_h = self._settings.longest_shelf_h
                if not 0 < seconds <= longest_h * 3600:
                    raise RefusedError(f"a shelf must end, within {longest_h:g} h (alarms.longest_shelf_h)")
                role = alarm.role if alarm.active else self._role
                return self._step(kind, "shelved", utc_s, shelved_until_s=utc_s + seconds, role=role, by=by)
            case "unshelve" if alarm.state == "shelved":
                return self._unshelve(alarm, utc_s, by)
            case "test" if alarm.state == "normal":
                if not 0 < seconds <= LONGEST_TEST_S:
                    raise RefusedError(f"a test must end, within {LONGEST_TEST_S:.0f} s")
                findings = (Finding(kind, kind, "system", TEST_EVIDENCE),)
                test = {
                    "role": "test",
                    "test_until_s": utc_s + seconds,
                    "findings": findings,
                    "dissent": None,
                }
                return self._step(kind, "raised", utc_s, None, active=True, since_utc_s=utc_s, by=by, **test)
        raise RefusedError(f"cannot {request.action} {kind}: it is {alarm.state.replace('_', ' ')}")

    def expire(self, utc_s: float) -> list[AlarmEvent]:
        """End the tests, shelves and flood whose time is up."""
        self._count(utc_s)
        events = []
        for kind, alarm in self.present.items():
            if alarm.test_until_s is not None and utc_s >= alarm.test_until_s:
                events += self.end_tests(utc_s, [kind])
            elif alarm.shelved_until_s is not None and utc_s >= alarm.shelved_until_s:
                events.append(self._unshelve(alarm, utc_s))
            elif alarm.state == "suppressed" and not self.flood:
                events.append(self._step(kind, "unsuppressed", utc_s))
        return events

    def end_tests(self, utc_s: float, kinds: Iterable[str] = KINDS) -> list[AlarmEvent]:
        """A test leaves nothing behind: no shelf, and nothing to acknowledge."""
        return [
            self._step(kind, "cleared", utc_s, "test ended", active=False, test_until_s=None)
            for kind in kinds
            if self.present[kind].test_until_s is not None
        ]

    def _unshelve(self, alarm: AlarmEvent, utc_s: float, by: str | None = None) -> AlarmEvent:
        cause = "unshelved while active" if alarm.active else "unshelved"
        return self._step(alarm.kind, "unshelved", utc_s, cause, by=by)

    def _step(
        self, kind: str, change: Change, utc_s: float, cause: str | None = None, /, **fields: Any
    ) -> AlarmEvent:
        before = self.present[kind]
        state = TRANSITIONS[cause or change].get(before.state, before.state)
        fields.setdefault("by", None)
        if state != "shelved":
            fields["shelved_until_s"] = None
        fields |= {
            "id": token_hex(8),
            "seq": self._seq + 1,
            "fan": self._fan,
            "priority": self._priority[kind],
        }
        self._note(event := replace(before, utc_s=utc_s, change=change, state=state, **fields))
        return event

    def _note(self, event: AlarmEvent) -> None:
        self.present[event.kind] = event
        self._seq = max(self._seq, event.seq)
        if event.change == "raised" and event.test_until_s is None and event.state != "shelved":
            self._raised.append(event)
            self._count(event.utc_s)

    def _count(self, utc_s: float, coming: int = 0) -> None:
        most = self._settings.flood_alarms
        recent = [event for event in self._raised if abs(utc_s - event.utc_s) < FLOOD_WINDOW_S]
        self._raised = recent[-most - len(KINDS) :]
        count = len(recent) + coming
        self.flood = count >= most / 2 if self.flood else count > most
