"""The result of analysing one recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edge.alarms.summary import own_findings, soonest_forecast, summarise, worst_severity
from edge.alarms.urgency import fault_rank, urgency_of
from edge.config.kinds import KINDS
from edge.diagnose.checks import Checks
from edge.diagnose.frames import Averaged, FrameReading, Levels
from edge.diagnose.scope import Scope
from edge.dynamics.resonances import known_resonances
from edge.dynamics.sweeps import Sweep
from edge.records import Finding, Forecast
from edge.tags import HEADLINE_NUMBERS, LEVEL_TAGS, level_values

FINDINGS_HEADER = ("fault", "channel", "severity", "evidence")
_SHOWN = [tag for tag in LEVEL_TAGS if tag in HEADLINE_NUMBERS or tag.name in ("peak_g", "zone")]
LEVELS_HEADER = ("channel", *(f"{tag.title.lower()} {tag.unit}".removesuffix(" 1").strip() for tag in _SHOWN))
_INTERNAL = ("supports", "wait_s", "worsens_after_s", "damage", "size", "round_s", "advice")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """One defect. `findings` come strongest first, one for each channel and witness."""

    findings: tuple[Finding, ...]
    dissent: str | None = None
    files_in_a_row: int = 1

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def summary(self) -> str:
        """What is wrong, where, how bad it is, and what to do."""
        return summarise(self.first.kind, self.findings, self.dissent)

    @property
    def severity(self) -> str | None:
        return worst_severity(own_findings(self.first.kind, self.findings))

    @property
    def rank(self) -> tuple[int, int, bool]:
        """Greater is worse, in the order of live alarms."""
        kind, priority = self.first.kind, KINDS[self.first.kind].priority
        return fault_rank(kind, urgency_of(kind, self.severity, priority), priority)

    def as_json(self) -> dict[str, Any]:
        support = [
            {"witness": f.witness, "channel": f.channel, "evidence": f.evidence} for f in self.findings[1:]
        ]
        first = {name: value for name, value in asdict(self.first).items() if name not in _INTERNAL}
        return first | {
            "summary": self.summary,
            "support": support,
            "dissent": self.dissent,
            "files_in_a_row": self.files_in_a_row,
        }


@dataclass(frozen=True, slots=True)
class PackedAverage:
    """An averaged spectrum in a sixth of the memory, as a history has thousands."""

    top_hz: float
    depth: NDArray[np.float16]
    band_hz: tuple[float, float]
    seconds: float

    @classmethod
    def of(cls, whole: Averaged) -> "PackedAverage":
        return cls(float(whole.hz[-1]), whole.depth.astype(np.float16), whole.band_hz, whole.seconds)

    def unpacked(self) -> Averaged:
        hz = np.linspace(0, self.top_hz, len(self.depth))
        return Averaged(hz, self.depth.astype(np.float32), self.band_hz, self.seconds)


@dataclass(frozen=True, slots=True)
class Result:
    """`doubt` says why silence would not mean health. `shown` is a frame to plot, if one was asked for.

    `to_watch` are signs too faint to be faults. `notes` say how the file was read.
    `averaged` has, by channel, the envelope spectrum whose depths the findings quote.
    `running_h` is the time since the first snapshot, in a history whose times are known.
    `history` is the first file of the history that this one was judged in. `unconfirmed` says that it shows
    a fault which has not yet been in enough files in a row.
    `sweeps` are its starts and stops. `checks` are by channel, from the frame that ends at `checked_s`.
    `scope` says which faults were looked for, unless one was found.
    """

    path: Path
    diagnoses: tuple[Diagnosis, ...] = ()
    doubt: str | None = None
    levels: tuple[Levels, ...] = ()
    not_assessed: tuple[str, ...] = ()
    rpm: float | None = None
    seconds: float = 0.0
    refused: bool = False
    shown: FrameReading | None = None
    to_watch: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    running_h: float | None = None
    history: Path | None = None
    unconfirmed: bool = False
    averaged: Mapping[str, PackedAverage] = field(default_factory=dict, compare=False, repr=False)
    sweeps: tuple[Sweep, ...] = field(default=(), repr=False)
    checks: Mapping[str, Checks] = field(default_factory=dict, compare=False, repr=False)
    checked_s: float = field(default=0.0, compare=False, repr=False)
    scope: Scope | None = field(default=None, compare=False, repr=False)

    @property
    def worst_first(self) -> list[Diagnosis]:
        return sorted(self.diagnoses, key=lambda each: each.rank, reverse=True)

    @property
    def forecast(self) -> Forecast | None:
        return soonest_forecast([finding for each in self.diagnoses for finding in each.findings])

    def without_forecasts(self, why: str) -> "Result":
        if not self.diagnoses:
            return self
        diagnoses = (
            replace(each, findings=tuple(replace(finding, forecast=None) for finding in each.findings))
            for each in self.diagnoses
        )
        levels = tuple(replace(each, forecast=None) for each in self.levels)
        gaps = (*self.not_assessed, f"a forecast: {why}")
        return replace(self, diagnoses=tuple(diagnoses), levels=levels, not_assessed=gaps)

    @property
    def status(self) -> Literal["healthy", "fault", "not_assessed"]:
        return "fault" if self.diagnoses else "not_assessed" if self.doubt else "healthy"

    @property
    def summary(self) -> str | None:
        named = (
            f"{each.first.kind}{f' on {each.first.channel}' if each.first.channel else ''}"
            + f", {each.severity}" * bool(each.severity)
            + f", {each.files_in_a_row} files in a row" * (each.files_in_a_row > 1)
            for each in self.diagnoses
        )
        return "; ".join(named) or self.doubt

    def highest(self, level: str) -> float | None:
        return max(filter(None, (getattr(levels, level) for levels in self.levels)), default=None)

    def finding_rows(self) -> Iterator[list[str | None]]:
        for diagnosis in self.diagnoses:
            first = diagnosis.first
            for finding in diagnosis.findings:
                name = first.kind if first.fault == "unknown" else first.fault
                yield [name if finding is first else "", finding.channel, finding.severity, finding.evidence]
            if diagnosis.dissent:
                yield ["", "", "", diagnosis.dissent]

    def level_rows(self) -> Iterator[list[Any]]:
        for each in self.levels:
            values = level_values(each)
            yield [each.channel, *(values[tag.name] for tag in _SHOWN)]

    @property
    def scope_lines(self) -> list[str]:
        if not (self.scope and self.status == "healthy"):
            return []
        gaps = (f"not looked for: {gap}; {gap.need.advice}" for gap in self.scope.gaps)
        return [f"looked for: {', '.join(self.scope.looked_for) or 'no named fault'}", *gaps]

    def checks_title(self, channel: str) -> str:
        return f"Checks of {channel}, in the frame that ends at {self.checked_s:.1f} s"

    def as_json(self, explain: bool = False) -> dict[str, Any]:
        channels = [
            {"name": levels.channel, **level_values(levels)}
            | ({"checks": self._check_objects(levels.channel)} if explain else {})
            for levels in self.levels
        ]
        return {
            "file": str(self.path),
            "status": self.status,
            "reason": None if self.diagnoses else self.doubt,
            "findings": [diagnosis.as_json() for diagnosis in self.diagnoses],
            "channels": channels,
            "rpm": self.rpm,
            "duration_s": self.seconds,
            "running_h": self.running_h,
            "forecast": self.forecast and asdict(self.forecast),
            "sweeps": [each.as_json() for each in self.sweeps],
            "resonances": [each.as_json() for each in known_resonances(self.sweeps)],
            "not_assessed": list(self.not_assessed),
            "looked_for": self.scope and self.scope.looked_for,
            "not_looked_for": self.scope and [gap.as_json() for gap in self.scope.gaps],
            "to_watch": list(self.to_watch),
            "notes": list(self.notes),
        }

    def _check_objects(self, channel: str) -> list[dict[str, Any]]:
        return [row._asdict() for row in self.checks[channel].rows()] if channel in self.checks else []


def is_one_history(results: Sequence[Result]) -> bool:
    """Whether the results are of one machine in order of time. The last is then its present state."""
    histories = {result.history for result in results if not result.refused}
    return len(histories) == 1 and None not in histories
