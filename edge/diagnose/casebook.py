"""Where the rules write down what they find, rule out and cannot judge."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from edge.records import Assessment, Finding, Line, Witness

DEADBAND = 0.9
_UNNAMED = ("anomaly", "velocity", "velocity_shutdown")


@dataclass
class Casebook:
    witness: Witness
    findings: list[Finding] = field(default_factory=list)
    absent: set[tuple[str, str | None]] = field(default_factory=set)

    def weigh(self, kind: str, channel: str | None, strength: float, deadband: float = DEADBAND) -> bool:
        """Whether `strength` is enough to report. If it is well short, the kind is ruled out."""
        if strength < deadband:
            self.absent.add((kind, channel))
        return strength >= 1

    def has_found(self, channel: str) -> bool:
        return any(finding.channel == channel for finding in self.findings)

    def rule_out(self, kinds: Iterable[str], channel: str | None) -> None:
        self.absent.update((kind, channel) for kind in kinds)

    def report(
        self, kind: str, channel: str | None, strength: float, evidence: str, lines: Iterable[Line] = ()
    ) -> None:
        fault = "unknown" if kind in _UNNAMED else kind
        severity = "slight" if strength < 1.5 else "marked" if strength < 3 else "severe"
        self.findings.append(
            Finding(kind, fault, self.witness, evidence, channel, severity, float(strength), tuple(lines))
        )

    def close(self, time_s: float, span_s: float, confirmations: int) -> Assessment:
        findings = tuple(sorted(self.findings, key=lambda finding: -finding.strength))
        absent = frozenset(self.absent - {(finding.kind, finding.channel) for finding in findings})
        return Assessment(self.witness, time_s, span_s, findings, absent, confirmations)
