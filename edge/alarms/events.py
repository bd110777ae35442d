"""An alarm as the control room sees it after each change, and its JSON form."""

import math
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Literal, cast

from typing_extensions import TypedDict

from edge.alarms.summary import (
    OUT_OF_SERVICE,
    advice,
    condition,
    headline,
    own_findings,
    soonest_forecast,
    summarise,
    worst_severity,
)
from edge.alarms.urgency import Rank, Urgency, fault_rank, urgency_of
from edge.config.kinds import KINDS, Priority
from edge.records import Finding, Forecast, Role, Witness
from edge.wording import words

State = Literal[
    "normal", "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed",
    "out_of_service",
]  # fmt: skip
Change = Literal[
    "none", "raised", "worsened", "updated", "cleared", "acknowledged", "shelved", "unshelved",
    "unsuppressed", "confirmed", "marked_false", "out_of_service", "returned_to_service",
]  # fmt: skip
Review = Literal["confirmed", "false"]

UNACKNOWLEDGED = ("unacknowledged", "returned_unacknowledged", "suppressed")


def iso_utc(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class ForecastPayload(TypedDict):
    """Running hours until the tag `indicator` grows from `level` to `severe_level`."""

    soonest_h: float
    likely_h: float
    indicator: str
    doubling_h: float
    level: float
    severe_level: float


class FindingPayload(TypedDict):
    """One witness's case for the alarm."""

    witness: Witness
    fault: str
    channel: str | None
    severity: str | None
    evidence: str
    supports: bool
    """It only backs up the other findings. The fault is not placed at this channel."""
    strength: float | None
    estimated: bool
    forecast: ForecastPayload | None


class ChannelPayload(TypedDict):
    """The alarm at one channel. `channel` is null for an alarm of the whole fan."""

    channel: str | None
    active: bool
    state: State
    shelved_until: str | None
    review: Review | None


class AlarmPayload(TypedDict):
    """The whole state of one kind of alarm, after one change."""

    kind: str
    summary: str | None
    """What is wrong, where, how bad it is, and what to do."""
    active: bool
    """The condition is present. Nothing that an operator or flood control does changes this."""
    unacknowledged: bool
    """Set from the raise until the acknowledgement, even if the condition has gone."""
    state: State
    """The ISA-18.2 state."""
    change: Change
    """What happened; `none` for a kind that has never been raised."""
    priority: Priority
    urgency: Urgency
    """Its place in the order of alarms while it is active, whatever its state."""
    fan: str
    role: Role
    """Only `live` is the real fan."""
    test: bool
    """Raised on request, to prove the screens."""
    utc: str
    """When it changed."""
    since: str | None
    """When the condition began."""
    meaning: str
    fault: str | None
    """The kind again, or something more exact, such as a label of the user's."""
    channel: str | None
    severity: str | None
    """How bad the damage is."""
    strength: float | None
    """How sure the evidence is: 1 at the threshold."""
    estimated: bool
    """The bearing's frequencies were estimated from its size."""
    forecast: ForecastPayload | None
    """Null does not mean that a long life is left."""
    evidence: str | None
    advice: str | None
    dissent: str | None
    """What another witness makes of the same signal."""
    model: str | None
    """The name and checksum of the model, if one is among the witnesses."""
    findings: list[FindingPayload]
    """Every witness and channel, strongest first."""
    by_channel: list[ChannelPayload]
    """Each is acknowledged, shelved and marked on its own. `state` is that of the one that most needs it."""
    shelved_until: str | None
    by: str | None
    """Who asked for this change, as they named themselves."""
    note: str | None
    """What they wrote with it."""
    review: Review | None
    """What an inspection made of this alarm."""
    id: str
    """Unique to this change. A message whose id has been seen is a repeat."""
    seq: int
    """Counts this fan's changes from 1. It starts again with a fresh state folder."""


@dataclass(frozen=True, slots=True)
class ChannelAlarm:
    """An alarm at one channel, or of the whole fan. It was `raised` as part of its kind's latest alarm."""

    channel: str | None = None
    state: State = "normal"
    active: bool = False
    raised: bool = False
    shelved_until_s: float | None = None
    review: Review | None = None

    @property
    def unacknowledged(self) -> bool:
        return self.state in UNACKNOWLEDGED


@dataclass(frozen=True, slots=True)
class AlarmEvent:
    """`findings` come strongest first. `test_until_s` is set while an alarm is active only on request."""

    id: str
    seq: int
    utc_s: float
    fan: str
    role: Role
    kind: str
    priority: Priority
    change: Change = "none"
    state: State = "normal"
    active: bool = False
    since_utc_s: float | None = None
    findings: tuple[Finding, ...] = ()
    dissent: str | None = None
    shelved_until_s: float | None = None
    test_until_s: float | None = None
    by: str | None = None
    note: str | None = None
    review: Review | None = None
    channels: tuple[ChannelAlarm, ...] = ()

    @property
    def by_channel(self) -> tuple[ChannelAlarm, ...]:
        """Before format 3 the journal had no `channels`, and all shared the state of their kind."""
        names = dict.fromkeys(finding.channel for finding in self.own_findings if finding.channel)
        shared = self.state, self.active, self.since_utc_s is not None, self.shelved_until_s, self.review
        return self.channels or tuple(ChannelAlarm(name, *shared) for name in names or [None])

    @property
    def own_findings(self) -> list[Finding]:
        return own_findings(self.kind, self.findings)

    @property
    def channel(self) -> str | None:
        return next((finding.channel for finding in self.own_findings if finding.channel), None)

    @property
    def severity(self) -> str | None:
        return worst_severity(self.own_findings)

    @property
    def urgency(self) -> Urgency:
        return urgency_of(self.kind, self.severity, self.priority)

    @property
    def rank(self) -> Rank:
        real = self.role != "test"
        calls = self.active and real and self.state not in ("shelved", "out_of_service")
        fault = fault_rank(self.kind, self.urgency, self.priority)
        return Rank(calls, self.active, real, *fault, self.since_utc_s or 0)

    @property
    def unacknowledged(self) -> bool:
        return self.state in UNACKNOWLEDGED

    @property
    def remark(self) -> str:
        """What was done, by whom, and what they wrote."""
        return words(self.change) + f" by {self.by}" * bool(self.by) + f": {self.note}" * bool(self.note)

    @property
    def summary(self) -> str | None:
        """None for a kind that has never been raised."""
        if self.since_utc_s is None:
            return None
        what = condition(self.kind, self.findings)
        if not self.active:
            return f"{'Test ended' if self.role == 'test' else 'Cleared'}: {what}."
        if self.role == "test":
            return f"Test: {what}. It was raised on request, not by the fan."
        if self.state == "out_of_service":
            return f"{OUT_OF_SERVICE} This alarm calls no operator: {headline(self.kind, self.findings)}"
        return summarise(self.kind, self.findings, self.dissent)

    def payload(self) -> AlarmPayload:
        """What SCADA gets as JSON, and what `--json` prints."""
        kind, findings, own = KINDS[self.kind], self.findings, self.own_findings
        return {
            "kind": self.kind,
            "summary": self.summary,
            "active": self.active,
            "unacknowledged": self.unacknowledged,
            "state": self.state,
            "change": self.change,
            "priority": self.priority,
            "urgency": self.urgency if self.active else "none",
            "fan": self.fan,
            "role": self.role,
            "test": self.role == "test",
            "utc": iso_utc(self.utc_s),
            "since": _iso(self.since_utc_s),
            "meaning": kind.meaning,
            "fault": own[0].fault if own else None,
            "channel": self.channel,
            "severity": self.severity,
            "strength": _finite(own[0].strength) if own else None,
            "estimated": any(finding.estimated for finding in own),
            "forecast": _forecast(soonest_forecast(own)) if self.active else None,
            "evidence": self._evidence() or None,
            "advice": advice(self.kind, findings, self.dissent) if findings else None,
            "dissent": self.dissent,
            "model": next((finding.model for finding in findings if finding.model), None),
            "findings": [
                FindingPayload(
                    witness=f.witness,
                    fault=f.fault,
                    channel=f.channel,
                    severity=f.severity,
                    evidence=f.evidence,
                    supports=f not in own,
                    strength=_finite(f.strength),
                    estimated=f.estimated,
                    forecast=_forecast(f.forecast),
                )
                for f in findings
            ],
            "by_channel": [
                ChannelPayload(
                    channel=each.channel,
                    active=each.active,
                    state=each.state,
                    shelved_until=_iso(each.shelved_until_s),
                    review=each.review,
                )
                for each in self.by_channel
            ],
            "shelved_until": _iso(self.shelved_until_s),
            "by": self.by,
            "note": self.note,
            "review": self.review,
            "id": self.id,
            "seq": self.seq,
        }

    def _evidence(self) -> str:
        """The evidence of each witness's strongest finding.

        Each broken sensor and each band is listed separately.
        """
        strongest: dict[object, Finding] = {}
        for finding in (*self.own_findings, *self.findings):
            strongest.setdefault(
                finding.place if self.kind in ("sensor", "band") else finding.witness, finding
            )
        return " ".join(
            f"{f.channel}: {f.evidence}" if f.channel and f.channel not in f.evidence.split() else f.evidence
            for f in strongest.values()
        )


def _iso(utc_s: float | None) -> str | None:
    return None if utc_s is None else iso_utc(utc_s)


def _forecast(forecast: Forecast | None) -> ForecastPayload | None:
    return cast(ForecastPayload, asdict(forecast)) if forecast else None


def _finite(number: float) -> float | None:
    """The number, or None if it is not finite. JSON has no infinity."""
    return float(number) if math.isfinite(number) else None
