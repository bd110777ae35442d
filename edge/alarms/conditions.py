"""From what the witnesses say to alarms that begin and end: delays, and one alarm for one defect.

Each witness keeps a case for each kind and channel it finds. A case is held once it has persisted for
the on-delay, and dropped once that same witness has seen the fault absent for the off-delay. An alarm
is active while any case for it is held. Time is counted in samples.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from edge.config.kinds import BEARING_FAULTS, KINDS, NAMED_FAULTS
from edge.config.scada import Alarms
from edge.records import AlarmChange, Assessment, Finding, Witness

# Windows see a fault come and go a frame sooner than spectra do. For that long, silence is not dissent.
DISSENT_AFTER_S = 6.0
# Alarms begin and end at once. Their evidence is looked over this often.
REVIEW_S = 1.0
_SPEAKERS: dict[Witness, str] = {"model": "The model", "physics": "The spectrum"}
_REPEATING_FAULTS = BEARING_FAULTS | {"gear", "looseness", "other_fault"}

Key = tuple[str, str | None]


@dataclass
class _Case:
    """`timer_s` counts towards being held and, once held, towards being dropped."""

    finding: Finding
    since_s: float
    held: bool = False
    timer_s: float = 0.0
    votes: dict[tuple[str, str | None], float] = field(default_factory=dict)

    def hear(self, finding: Finding) -> None:
        """Keep the latest finding that bears the usual label, so one odd window renames nothing."""
        label = finding.fault, finding.severity
        self.votes = {other: 0.9 * votes for other, votes in self.votes.items() if votes > 0.01}
        self.votes[label] = self.votes.get(label, 0) + 1
        if self.votes[label] == max(self.votes.values()):
            self.finding = finding


@dataclass
class _Standing:
    """`told` is what has been announced of this alarm, so that nothing is announced twice."""

    last: AlarmChange
    told: set[object]


class Conditions:
    """`standing` are the alarms of an earlier run, which go on until the signal clears them."""

    def __init__(
        self,
        settings: Alarms,
        channel_names: Sequence[str],
        witnesses: Iterable[Witness],
        standing: Iterable[AlarmChange] = (),
    ) -> None:
        self._on_s = {name: kind.on_delay_s for name, kind in KINDS.items()} | settings.on_delay_s
        self._off_s = {name: kind.off_delay_s for name, kind in KINDS.items()} | settings.off_delay_s
        self._cases: dict[Witness, dict[Key, _Case]] = {witness: {} for witness in witnesses}
        self._latest: dict[Witness, Assessment] = {}
        self._dropped_s: dict[tuple[Witness, str], float] = {}
        self._standing: dict[str, _Standing] = {}
        self._review_s = 0.0
        for alarm in standing:
            self._restore(replace(alarm, since_s=0.0), channel_names)

    @property
    def standing(self) -> frozenset[str]:
        return frozenset(self._standing)

    def weigh(self, said: Assessment) -> list[AlarmChange]:
        self._latest[said.witness] = said
        cases, held = self._cases[said.witness], self._held(said.witness)
        found = {(f.kind, f.channel): f for f in reversed(said.findings) if not self._explanations(f, said)}
        for key, finding in found.items():
            cases.setdefault(key, _Case(finding, max(said.time_s - said.span_s, 0))).hear(finding)
        for key, case in list(cases.items()):
            if not self._advance(case, said, key in found, key in said.absent):
                del cases[key]
                self._dropped_s[said.witness, key[0]] = said.time_s
        if self._held(said.witness) == held and not (self._standing and said.time_s >= self._review_s):
            return []
        self._review_s = said.time_s + REVIEW_S
        return list(self._changes(said.time_s))

    def interrupt(self) -> None:
        """The signal is lost, so whatever was on its way to an alarm must persist afresh."""
        for witness, cases in self._cases.items():
            self._cases[witness] = {key: c for key, c in cases.items() if c.held or witness == "system"}

    def _advance(self, case: _Case, said: Assessment, found: bool, absent: bool) -> bool:
        """Run a case's timer, and say whether the case is still open."""
        kind = case.finding.kind
        confirmed_s = (said.confirmations - 0.5) * said.span_s
        if case.held:
            case.timer_s = 0 if found else max(case.timer_s + (said.span_s if absent else -said.span_s), 0)
            return not (absent and case.timer_s >= max(self._off_s[kind], confirmed_s))
        delay_s = max(self._on_s[kind], confirmed_s)
        if kind == "anomaly":
            # It waits for as long as a named fault is on its way, and starts again if that one arrives.
            delay_s += max((other.timer_s for other in self._pending(NAMED_FAULTS)), default=0)
        case.timer_s = min(case.timer_s + (said.span_s if found else -said.span_s), delay_s)
        if found and case.timer_s >= delay_s and not self._overruled(case.finding):
            case.held, case.timer_s = True, 0
            if kind in NAMED_FAULTS:
                for other in self._pending({"anomaly"}):
                    other.timer_s = 0
        return found or case.timer_s > 1e-9

    def _pending(self, kinds: Container[str]) -> list[_Case]:
        everyone = (case for cases in self._cases.values() for case in cases.values())
        return [case for case in everyone if not case.held and case.finding.kind in kinds]

    def _held(self, witness: Witness) -> list[Key]:
        return [key for key, case in self._cases[witness].items() if case.held]

    def _spectral_faults(self) -> set[str]:
        return {kind for kind, _ in self._held("physics")}

    def _overruled(self, finding: Finding) -> bool:
        """A model may not name a second bearing fault against lines that the spectrum shows."""
        shown = self._spectral_faults() & BEARING_FAULTS
        return finding.witness == "model" and bool(shown) and finding.kind in BEARING_FAULTS - shown

    def _explanations(self, finding: Finding, said: Assessment) -> set[str]:
        """The standing faults that account for an anomaly, which then is their evidence and no alarm."""
        if finding.kind != "anomaly" or not self._standing:
            return set()
        if said.witness == "model":
            accounts = NAMED_FAULTS & (self._spectral_faults() | {other.kind for other in said.findings})
        else:
            accounts = _REPEATING_FAULTS if said.witness == "physics" else NAMED_FAULTS
        return self._standing.keys() & accounts

    def _changes(self, time_s: float) -> Iterator[AlarmChange]:
        held: dict[str, list[_Case]] = {}
        for cases in self._cases.values():
            for (kind, _), case in cases.items():
                if case.held:
                    held.setdefault(kind, []).append(case)
        for kind in [kind for kind in self._standing if kind not in held]:
            yield replace(self._standing.pop(kind).last, time_s=time_s, change="cleared", dissent=None)
        for kind, own in held.items():
            if change := self._announce(kind, own, time_s):
                yield change

    def _announce(self, kind: str, cases: list[_Case], time_s: float) -> AlarmChange | None:
        before = self._standing.get(kind)
        since_s = before.last.since_s if before else min(case.since_s for case in cases)
        findings = sorted((case.finding for case in cases), key=lambda finding: -finding.strength)
        findings += self._support(kind)
        dissent = self._dissent(kind, since_s) if any(case.timer_s == 0 for case in cases) else None
        news = _news(findings, dissent)
        if before is None:
            alarm = AlarmChange(time_s, kind, "raised", since_s, tuple(findings), dissent)
            self._standing[kind] = _Standing(alarm, news)
            return alarm
        # Sensors fail one by one, each its own job; a machine fault that reaches another sensor does not.
        now, then = (
            {f.channel for f in each if kind == "sensor"} for each in (findings, before.last.findings)
        )
        if now == then and news <= before.told:
            return None
        before.last = AlarmChange(
            time_s, kind, "worsened" if now - then else "updated", since_s, tuple(findings), dissent
        )
        before.told |= news
        return before.last

    def _support(self, kind: str) -> Iterator[Finding]:
        for witness in ("physics", "baseline"):
            if said := self._latest.get(witness):
                yield from (f for f in said.findings if kind in self._explanations(f, said))

    def _dissent(self, kind: str, since_s: float) -> str | None:
        if kind not in NAMED_FAULTS:
            return None
        for witness, speaker in _SPEAKERS.items():
            said, cases = self._latest.get(witness), self._cases.get(witness, {})
            if said is None or any(own == kind for own, _ in cases):
                continue
            ripe = {own for (own, _), case in cases.items() if case.held or case.timer_s >= self._on_s[own]}
            if kind in BEARING_FAULTS and (rivals := ripe & BEARING_FAULTS):
                return f"{speaker} points to {' and '.join(sorted(rivals))} instead."
            silent_s = said.time_s - max(since_s, self._dropped_s.get((witness, kind), 0))
            supports = any(kind in self._explanations(finding, said) for finding in said.findings)
            if silent_s > DISSENT_AFTER_S and not supports and any(own == kind for own, _ in said.absent):
                return f"{speaker} shows no sign of it."
        return None

    def _restore(self, alarm: AlarmChange, channel_names: Sequence[str]) -> None:
        self._standing[alarm.kind] = _Standing(alarm, _news(alarm.findings, alarm.dissent))
        for finding in alarm.findings:
            if finding.kind != alarm.kind:
                continue
            # Its model or channel may have left the configuration; those that remain must then clear it.
            witness: Witness = finding.witness if finding.witness in self._cases else "physics"
            remains = witness == finding.witness and finding.channel in (None, *channel_names)
            for channel in [finding.channel] if remains else channel_names:
                self._cases[witness].setdefault((alarm.kind, channel), _Case(finding, 0.0, held=True))


def _news(findings: Sequence[Finding], dissent: str | None) -> set[object]:
    """What is worth announcing. Numbers never rest, and nor does the severity at a farther sensor."""
    leading = {finding.witness: finding for finding in reversed(findings)}
    news: set[object] = {(f.witness, f.channel, f.fault) for f in findings}
    news |= {(f.witness, f.severity) for f in leading.values()}
    news |= {(f.channel, f.severity) for f in findings if f.witness == "sensors"}
    news |= {f.evidence for f in findings if f.witness == "system"}
    return news | {dissent} if dissent else news
