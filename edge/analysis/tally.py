"""Sums up the pipeline's events for one recording, in memory that does not grow with its length."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from edge.analysis.result import Diagnosis, Result
from edge.config.kinds import KINDS, NAMED_FAULTS
from edge.diagnose.frames import FrameReading, Levels
from edge.diagnose.limits import Limits
from edge.pipeline import Event, WindowReading
from edge.records import AlarmChange, Finding

Key = tuple[str, str, str | None]

MODEL_MAJORITY, FEWEST_WINDOWS = 0.8, 5
_WITNESSES = ("physics", "baseline", "model")
_MACHINE_KINDS = {name for name, kind in KINDS.items() if kind.group != "monitor"} - {"stopped"}


class Tally:
    """A defect counts if it would have raised an alarm, or is found in half of the frames."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._frames = self._running = 0
        self._found: Counter[Key] = Counter()
        self._strongest: dict[Key, Finding] = {}
        self._alarms: dict[str, AlarmChange] = {}
        self._verdicts: Counter[str] = Counter()
        self._examined: Counter[str] = Counter()
        self._gaps: Counter[str] = Counter()
        self._sums: dict[str | None, Counter[str]] = {None: Counter()}
        self._shown: tuple[float, FrameReading] | None = None

    def hear(self, event: Event) -> None:
        match event:
            case FrameReading():
                self._frame(event)
            case WindowReading(fault=str(fault)):
                self._verdicts[fault] += 1
            case AlarmChange(active=True) if event.kind in _MACHINE_KINDS:
                self._alarms[event.kind] = event

    def _frame(self, reading: FrameReading) -> None:
        self._frames += 1
        self._running += reading.state in ("steady", "unknown")
        self._examined.update(reading.examined)
        self._gaps.update(reading.not_assessed)
        if reading.rpm:
            self._sums[None].update(rpm=reading.rpm, count=1)  # type: ignore[call-overload]
        for levels in reading.levels:
            _add(self._sums.setdefault(levels.channel, Counter()), levels)
        findings = [f for said in reading.assessments for f in said.findings if f.kind in _MACHINE_KINDS]
        for finding in findings:
            key = finding.kind, finding.witness, finding.channel
            self._found[key] += 1
            self._strongest[key] = max(self._strongest.get(key, finding), finding, key=_strength)
        interest = max(map(_strength, findings), default=0.1 * len(reading.examined) / len(reading.levels))
        if not self._shown or interest > self._shown[0]:
            self._shown = interest, reading

    def result(self, path: Path, seconds: float, keep_frame: bool) -> Result:
        if not self._shown:
            return Result(path, doubt="too few samples for anything to be measured", seconds=seconds)
        names = [name for name in self._sums if name]
        gaps = tuple(gap for gap, count in self._gaps.items() if 2 * count >= self._frames)
        doubt = None
        if any(2 * self._examined[name] < self._frames for name in names):
            doubt = "; ".join(gaps or self._gaps) or "a channel has no usable signal"
        speed = self._sums[None]
        return Result(
            path,
            self._diagnoses(),
            doubt,
            tuple(_mean(name, self._sums[name], self._limits) for name in names),
            gaps,
            speed["rpm"] / speed["count"] if speed else None,
            seconds,
            shown=self._shown[1] if keep_frame else None,
        )

    def _diagnoses(self) -> tuple[Diagnosis, ...]:
        def frames(kind: str) -> int:
            return self._frames if kind.startswith("velocity") else self._running

        heard = {
            key: self._strongest[key] for key, count in self._found.items() if 2 * count >= frames(key[0])
        }
        for alarm in self._alarms.values():
            for finding in alarm.findings:
                key = finding.kind, finding.witness, finding.channel
                heard[key] = self._strongest.get(key, finding)
        if not self._alarms and self._frames == 1 and (verdict := self._verdict()):
            heard[verdict.kind, "model", None] = verdict

        cases: dict[str, list[Finding]] = {}
        for finding in sorted(heard.values(), key=_rank):
            # A named fault accounts for whatever else is abnormal, and a shutdown level for an alarm level.
            kind = finding.kind
            if kind == "anomaly" and (named := [each for each in cases if each in NAMED_FAULTS]):
                kind = named[0]
            cases.setdefault(kind, []).append(finding)
        if "velocity_shutdown" in cases:
            cases.pop("velocity", None)
        return tuple(
            Diagnosis(tuple(findings), self._alarms[kind].dissent if kind in self._alarms else None)
            for kind, findings in cases.items()
        )

    def _verdict(self) -> Finding | None:
        """The model's, for a recording that ends before any alarm could be raised."""
        total = self._verdicts.total()
        for fault, count in self._verdicts.most_common(1):
            if fault != "normal" and count >= max(MODEL_MAJORITY * total, FEWEST_WINDOWS):
                kind = fault if fault in NAMED_FAULTS else "anomaly" if fault == "unknown" else "other_fault"
                return Finding(kind, fault, "model", f"The model says {fault} of {count} windows in {total}.")
        return None


def _strength(finding: Finding) -> float:
    return finding.strength


def _rank(finding: Finding) -> tuple[bool, int, float]:
    """A name says more than a level, and lines that can be checked more than a model's word."""
    return finding.kind not in NAMED_FAULTS, _WITNESSES.index(finding.witness), -finding.strength


_POWERS = {"velocity_mm_s": 2, "acceleration_g": 2, "kurtosis": 1}


def _add(sums: Counter[str], levels: Levels) -> None:
    for name, power in _POWERS.items():
        if (value := getattr(levels, name)) is not None:
            sums.update({name: value**power, f"{name} count": 1})
    for name in ("peak_g", "crest_factor"):
        if value := getattr(levels, name):
            sums[name] = max(sums[name], value)


def _mean(channel: str, sums: Counter[str], limits: Limits) -> Levels:
    """RMS values over the whole recording, and the highest peak and crest factor of any frame."""
    means = {
        name: (sums[name] / sums[f"{name} count"]) ** (1 / p) for name, p in _POWERS.items() if name in sums
    }
    levels = Levels(channel, peak_g=sums.get("peak_g"), crest_factor=sums.get("crest_factor"), **means)
    return replace(levels, zone=limits.zone(levels.velocity_mm_s)) if levels.velocity_mm_s else levels
