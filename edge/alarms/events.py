"""An alarm as the control room sees it after each change, and its JSON form."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from typing_extensions import TypedDict

from edge.config.kinds import KINDS, Priority
from edge.records import Finding, Role, Witness

State = Literal[
    "normal", "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed"
]
Change = Literal[
    "none", "raised", "worsened", "updated", "cleared", "acknowledged", "shelved", "unshelved", "unsuppressed"
]


def iso_utc(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class FindingPayload(TypedDict):
    """One witness's case for the alarm."""

    witness: Witness
    fault: str
    channel: str | None
    severity: str | None
    evidence: str


class AlarmPayload(TypedDict):
    """The whole state of one kind of alarm, after one change."""

    kind: str
    active: bool
    """The condition is present. Acknowledgement, shelving and flood control never change this."""
    state: State
    """The ISA-18.2 state."""
    change: Change
    """What happened; `none` for a kind that has never been raised."""
    priority: Priority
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
    evidence: str | None
    advice: str | None
    dissent: str | None
    """What another witness makes of the same signal."""
    findings: list[FindingPayload]
    """Every witness and channel, strongest first."""
    shelved_until: str | None
    by: str | None
    """Who asked for this change, as they named themselves."""
    id: str
    """Unique to this change. A message whose id has been seen is a repeat."""
    seq: int
    """Counts this fan's changes from 1. It starts again with a fresh state folder."""


@dataclass(frozen=True, slots=True)
class AlarmEvent:
    """`findings` come strongest first. `test_until_s` is set while an alarm stands only on request."""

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

    def payload(self) -> AlarmPayload:
        """What SCADA gets as JSON, and what `--json` prints."""
        kind, findings = KINDS[self.kind], self.findings
        own = [finding for finding in findings if finding.kind == self.kind]
        return {
            "kind": self.kind,
            "active": self.active,
            "state": self.state,
            "change": self.change,
            "priority": self.priority,
            "fan": self.fan,
            "role": self.role,
            "test": self.role == "test",
            "utc": iso_utc(self.utc_s),
            "since": None if self.since_utc_s is None else iso_utc(self.since_utc_s),
            "meaning": kind.meaning,
            "fault": own[0].fault if own else None,
            "channel": next((finding.channel for finding in own if finding.channel), None),
            "severity": next((finding.severity for finding in own if finding.severity), None),
            "evidence": self._evidence() or None,
            "advice": kind.advice if findings else None,
            "dissent": self.dissent,
            "findings": [
                FindingPayload(
                    witness=f.witness,
                    fault=f.fault,
                    channel=f.channel,
                    severity=f.severity,
                    evidence=f.evidence,
                )
                for f in findings
            ],
            "shelved_until": None if self.shelved_until_s is None else iso_utc(self.shelved_until_s),
            "by": self.by,
            "id": self.id,
            "seq": self.seq,
        }

    def _evidence(self) -> str:
        """Each witness's strongest finding. Each broken sensor is a case of its own."""
        strongest: dict[object, Finding] = {}
        for finding in self.findings:
            strongest.setdefault(finding.channel if self.kind == "sensor" else finding.witness, finding)
        return " ".join(
            f"{f.channel}: {f.evidence}" if f.channel and f.channel not in f.evidence.split() else f.evidence
            for f in strongest.values()
        )
