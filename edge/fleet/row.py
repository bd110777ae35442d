"""A fan's row in the list. It shows what the fan has published, and adds only whether the fan is heard."""

from collections.abc import Sequence
from typing import Annotated, cast

from pydantic import BaseModel, Field

from edge.alarms.events import iso_utc
from edge.alarms.summary import as_sentences
from edge.alarms.urgency import UNWATCHED, URGENCIES, URGENCY_OF_COVERAGE, Urgency, most_urgent
from edge.config.kinds import KINDS
from edge.fleet.fan import NOT_HEARD, Fan
from edge.fleet.payloads import FanAlarm, FanForecast, FanHealth, printable
from edge.wording import time_left

_ANALYSING = ("watching", "not_watching", "out_of_service")
_STATUS_REASONS = {
    "silent": "Its messages have stopped.",
    "missing": "Nothing has come from it.",
    "offline": "It has lost the broker, or its daemon has ended.",
    "starting": "The daemon is starting.",
    "stalled": "The analysis has stalled.",
    "not_watching": "No usable samples arrive.",
    "out_of_service": "It is out of service.",
}


class Row(BaseModel):
    """`fault` is `normal` only for a running fan that is watched. `reasons` say why one is not watched.

    A fan is `silent` while its alarms cannot be expected to arrive. Then its last known fault is shown.
    `since` is when the fault began, and `unwatched_since` when the watch began to fail.
    `outlook` is the forecast in words.
    """

    fan: str
    urgency: Urgency
    watched: bool
    coverage: str
    silent: bool
    standby: bool
    out_of_service: bool
    out_of_service_h: float | None
    fault: str | None
    severity: str | None
    channel: str | None
    since: str | None
    unwatched_since: str | None
    summary: str
    forecast: FanForecast | None
    outlook: str | None
    alarms: list[str]
    unacknowledged: list[str]
    status: str
    last_heard: str | None
    reasons: list[str]
    problem: str | None
    page: str | None
    version: str | None
    rank: Annotated[tuple[float, ...], Field(exclude=True)]
    every_alarm: Annotated[list[FanAlarm], Field(exclude=True)]

    @property
    def has_fault(self) -> bool:
        return self.fault not in (None, "normal")


def row_of(fan: Fan, now_s: float, absent_hosts: Sequence[str] = ()) -> Row:
    """`absent_hosts` are the Sparkplug hosts that have said they are offline."""
    status, known = fan.status(now_s), fan.known
    silent = status not in _ANALYSING or not fan.has_all_alarms
    health = fan.health if fan.health and status not in NOT_HEARD else FanHealth(status=status)
    alarms = sorted(
        known.alarms.values(),
        key=lambda alarm: (alarm.kind == health.worst_alarm, alarm.rank.given(health.coverage or "full")),
        reverse=True,
    )
    active = [alarm for alarm in alarms if alarm.active and not alarm.test]
    worst = next(iter(active), None)
    counted = (alarm for alarm in active if alarm.rank.calls or not known.out_of_service)
    fault = next((alarm for alarm in counted if alarm.is_of_machine), None)
    reasons = _reasons(fan, health, active, absent_hosts)
    coverage = _coverage(health, silent, bool(reasons))
    watched = coverage == "full" and not reasons
    urgency = _urgency(health, worst, silent, coverage)
    if known.out_of_service and urgency in UNWATCHED:
        urgency = "none"
    forecast = fan.forecast if status == "watching" else None
    unacknowledged = [_label(alarm) for alarm in alarms if alarm.unacknowledged]
    gap = next(filter(_leaves_unwatched, active), None)
    last_heard = None if known.heard_utc_s is None else iso_utc(known.heard_utc_s)
    return Row(
        fan=printable(fan.name),
        urgency=urgency,
        watched=watched,
        coverage=coverage,
        silent=silent,
        standby=bool(health.standby),
        out_of_service=known.out_of_service,
        out_of_service_h=health.out_of_service_h,
        fault=fault.name if fault else "normal" if watched and not health.standby else None,
        severity=fault.severity if fault else None,
        channel=fault.channel if fault else None,
        since=_since(fault),
        unwatched_since=None if watched else _since(gap) or (last_heard if status in NOT_HEARD else None),
        summary=health.summary if health.summary and not silent else _summary(worst, reasons, silent),
        forecast=forecast,
        outlook=health.forecast or _outlook(forecast),
        alarms=[_label(alarm) for alarm in alarms if alarm.active],
        unacknowledged=unacknowledged,
        status=status,
        last_heard=last_heard,
        reasons=reasons,
        problem=health.problem,
        page=known.page,
        version=known.version,
        rank=(
            URGENCIES.index(urgency),
            not known.out_of_service,
            *(worst.rank[:-1] if worst else [0] * 6),
            bool(forecast),
            -forecast.soonest_h if forecast else 0,
            len(unacknowledged),
            bool(health.problem),
            worst.rank.began_s if worst else 0,
        ),
        every_alarm=[alarm for alarm in (fan.alarms | known.alarms).values() if alarm],
    )


def _coverage(health: FanHealth, silent: bool, has_gap: bool) -> str:
    """What the fan says. A daemon before 0.3.0 gives only its status and its reasons."""
    if silent or health.status == "not_watching":
        return "none"
    return health.coverage or ("partial" if has_gap else "full")


def _urgency(health: FanHealth, worst: FanAlarm | None, silent: bool, coverage: str) -> Urgency:
    """The urgency that the fan publishes.

    For a silent fan or a daemon before 0.3.0, it follows from alarms and coverage.
    """
    published = cast(Urgency | None, health.urgency)
    if published and not silent:
        return published
    alarmed = URGENCIES[worst.rank.urgency] if worst and worst.rank.calls else "none"
    return most_urgent(published or "none", alarmed, URGENCY_OF_COVERAGE.get(coverage, "unwatched"))


def _reasons(fan: Fan, health: FanHealth, active: list[FanAlarm], absent_hosts: Sequence[str]) -> list[str]:
    status = health.status
    if status in NOT_HEARD and absent_hosts and fan.known.dialect != "json":
        hosts = " or ".join(absent_hosts)
        return [f"It sends nothing, and may be waiting for its primary host: {hosts} is offline."]
    if status in _ANALYSING and not fan.has_all_alarms:
        return ["Its alarms cannot all be read; check the broker's ACL.", *health.not_assessed]
    if status == "not_watching" and health.not_assessed:
        return health.not_assessed
    if status != "watching":
        return [_STATUS_REASONS.get(status, f"Its status is {status}.")]
    if health.not_assessed or health.coverage:
        return health.not_assessed
    return [f"{KINDS[alarm.kind].meaning}." for alarm in filter(_leaves_unwatched, active)]


def _leaves_unwatched(alarm: FanAlarm) -> bool:
    return alarm.kind in KINDS and URGENCIES[alarm.rank.urgency] in UNWATCHED


def _since(alarm: FanAlarm | None) -> str | None:
    return iso_utc(alarm.since.timestamp()) if alarm and alarm.since else None


def _summary(worst: FanAlarm | None, reasons: list[str], silent: bool) -> str:
    """A summary for a fan that publishes none."""
    alarm = worst.summary if worst and worst.summary else ""
    gap = as_sentences(reasons)
    return f"{gap} Last known: {alarm}" if silent and alarm else f"{alarm} {gap}".strip()


def _outlook(forecast: FanForecast | None) -> str | None:
    """The forecast in words for a daemon before 0.3.0, which publishes only the numbers."""
    if not forecast:
        return None
    return f"{forecast.channel or 'It'} {time_left(forecast.soonest_h, forecast.likely_h)}"


def _label(alarm: FanAlarm) -> str:
    note = "test" if alarm.test else "shelved" if alarm.state == "shelved" else None
    return f"{alarm.kind} ({note})" if note else alarm.kind
