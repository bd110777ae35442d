"""Turns the witnesses' findings into alarms that begin, worsen and end. One defect gives one alarm.

Each witness keeps a case for each kind and channel it finds. A case is held once it has persisted for
the on-delay, and dropped once that same witness has seen the fault absent for the off-delay. An alarm
is active while any case for it is held. Time is counted in samples.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from edge.alarms.cases import Case
from edge.alarms.news import Announcer
from edge.alarms.recurrence import Recurrence
from edge.config.kinds import BEARING_FAULTS, DAMAGE_FAULTS, KINDS, MACHINE_FAULTS, NAMED_FAULTS
from edge.config.scada import Alarms
from edge.diagnose.detect import PLAIN
from edge.records import AlarmChange, Assessment, Finding, Maintenance, Witness, Work

# A witness disagrees only after it has found nothing for this long. Windows see a fault come and go one frame
# sooner than spectra do.
DISSENT_AFTER_S = 6.0
# How often the evidence of active alarms is reviewed. Alarms still begin and end at once.
REVIEW_S = 1.0
FEWEST_WINDOWS_S = 0.8
IN_A_ROW = 3
GAPS_TO_CLEAR = 1.5
"""Convention. A fault that comes and goes must stay away for this many times its longest gap."""
_ONCE = Recurrence()
_SPEAKERS: dict[Witness, str] = {"model": "The model", "physics": "The spectrum"}
_REPEATING_FAULTS = DAMAGE_FAULTS | {"looseness", "other_fault"}
_RECURRING = MACHINE_FAULTS - DAMAGE_FAULTS
_REPAIRS: dict[Work, frozenset[str]] = {
    "bearing_change": DAMAGE_FAULTS | {"anomaly", "other_fault", "lubrication"},
    "balancing": frozenset({"unbalance"}),
}

Key = tuple[str, str | None]


class Conditions:
    """`active` are the alarms of an earlier run, which go on until the signal clears them.

    `new_names` are the channels which that run did not have. A stop is placed on one of `rotor_names`.
    """

    def __init__(
        self,
        settings: Alarms,
        channel_names: Sequence[str],
        witnesses: Iterable[Witness],
        active: Iterable[AlarmChange] = (),
        new_names: Sequence[str] = (),
        rotor_names: Sequence[str] = (),
    ) -> None:
        self.settings = settings
        self._cases: dict[Witness, dict[Key, Case]] = {witness: {} for witness in witnesses}
        self._latest: dict[Witness, Assessment] = {}
        self._dropped_s: dict[tuple[Witness, str], float] = {}
        self._recurrences: defaultdict[tuple[Witness, str, str | None], Recurrence] = defaultdict(Recurrence)
        self._announcer = Announcer()
        self._assessed_s: defaultdict[Witness, float] = defaultdict(float)
        self._review_s = 0.0
        for alarm in active:
            self._restore(
                replace(alarm, since_s=0.0, findings=tuple(map(_migrated, alarm.findings))),
                (rotor_names or [None]) if alarm.kind == "stopped" else channel_names,
                new_names,
            )

    @property
    def active(self) -> dict[str, AlarmChange]:
        """By kind, each alarm that is present, with its latest evidence."""
        return self._announcer.active

    @property
    def findings(self) -> list[Finding]:
        """The findings that keep the present alarms active."""
        return [case.finding for case in self._all() if case.held]

    def weigh(self, assessment: Assessment) -> list[AlarmChange]:
        self._latest[assessment.witness] = assessment
        self._assessed_s[assessment.witness] += assessment.span_s
        cases, before = self._cases.setdefault(assessment.witness, {}), self._held(assessment.witness)
        found = {
            (f.kind, f.place): f
            for f in reversed(assessment.findings)
            if not self._explanations(f, assessment)
        }
        for key, finding in found.items():
            case = cases.setdefault(key, Case(finding, max(assessment.time_s - assessment.span_s, 0)))
            case.see(finding, assessment)
            if finding.kind in _RECURRING and assessment.witness in ("physics", "baseline"):
                self._recurrences[assessment.witness, *key].note(finding, assessment)
        for key, case in list(cases.items()):
            if not self._advance(case, assessment, key in found, key in assessment.absent):
                del cases[key]
                self._dropped_s[assessment.witness, key[0]] = assessment.time_s
        if self._held(assessment.witness) == before and not (
            self.active and assessment.time_s >= self._review_s
        ):
            return []
        return self._changes(assessment.time_s)

    def raise_at_once(self, finding: Finding, time_s: float) -> list[AlarmChange]:
        """Raise an alarm with no on-delay, unless the site has set one for this kind."""
        cases = self._cases[finding.witness]
        case = cases.get(key := (finding.kind, finding.channel))
        if self.settings.on_delay_s.get(finding.kind) or (case and case.held):
            return []
        cases[key] = Case(finding, time_s, held=True)
        return self._changes(time_s)

    def conclude(self, time_s: float, in_history: bool = False) -> None:
        """Decide the open cases when a recording ends, which may be before their delay has passed.

        A finding counts if it filled half of the recording. In a history of snapshots, a marginal finding
        needs several snapshots in a row.
        """
        for case in sorted(self._all(), key=lambda case: case.finding.kind not in NAMED_FAULTS):
            finding, assessment = case.finding, self._latest.get(case.finding.witness)
            least_s = max(
                self._assessed_s[finding.witness] / 2, FEWEST_WINDOWS_S * (finding.witness == "model")
            )
            # Lines in a running spectrum rest on the whole recording, however late they show.
            summed = bool(
                finding.damage and finding.lines and assessment and case.seen_s == assessment.time_s
            )
            found = case.end_recording(0 if summed else least_s, in_history)
            if finding.kind not in MACHINE_FAULTS or not assessment:
                continue
            confirmed = not in_history or case.recordings >= _in_a_row(finding)
            if (
                found
                and confirmed
                and not (self._overruled(finding) or self._explanations(finding, assessment))
            ):
                case.hold()
            elif not found and (not case.held or (finding.kind, finding.place) in assessment.absent):
                self._drop(case)
        self._assessed_s.clear()
        self._recurrences.clear()
        self._changes(time_s)

    @property
    def unconfirmed(self) -> list[tuple[Finding, int]]:
        """The findings of the last recording that need more in a row, with how many they have."""
        waiting = (case for case in self._all() if not case.held and case.recordings)
        return [(case.finding, case.recordings) for case in waiting if case.finding.kind in MACHINE_FAULTS]

    def maintain(self, work: Maintenance) -> list[AlarmChange]:
        """Clear the alarms that were about the replaced part.

        If the fault is still there, it is raised again.
        """
        named = work.channel and work.channel.casefold()
        for case in self._all():
            finding = case.finding
            here = (
                not (named and finding.channel)
                or finding.channel.casefold() == named
                or work.work == "balancing"
            )
            if here and finding.kind in _REPAIRS.get(work.work, ()):
                self._drop(case)
        self._latest.clear()
        self._recurrences.clear()
        return self._changes(work.time_s)

    def interrupt(self) -> None:
        """The signal is lost, so each finding that is not yet an alarm starts its on-delay again."""
        for case in self._all():
            if not case.held and case.finding.witness not in ("system", "process"):
                self._drop(case)

    def _advance(self, case: Case, assessment: Assessment, found: bool, absent: bool) -> bool:
        """Run a case's timers, and say whether the case is still open."""
        finding, span_s = case.finding, assessment.span_s
        confirmed_s = (assessment.confirmations - 0.5) * span_s
        recurrence = self._recurrences.get((assessment.witness, finding.kind, finding.place), _ONCE)
        if case.held:
            case.timer_s = 0 if found else max(case.timer_s + (span_s if absent else -span_s), 0)
            off_s = self.settings.off_delay_s.get(finding.kind, KINDS[finding.kind].off_delay_s)
            return not (absent and case.timer_s >= max(off_s, confirmed_s, GAPS_TO_CLEAR * recurrence.gap_s))
        if self._is_due(case, span_s if found else -span_s, confirmed_s, recurrence) and not self._overruled(
            finding
        ):
            case.hold()
            for other in self._pending({"anomaly"}) if finding.kind in NAMED_FAULTS else ():
                other.timer_s = other.plain_s = 0
        return found or case.timer_s > 1e-9

    def _is_due(self, case: Case, step_s: float, confirmed_s: float, recurrence: Recurrence) -> bool:
        """Run the on-delay. `step_s` is negative where the fault was not found.

        An anomaly waits while a named fault is in its own on-delay.
        """
        finding, named_s = case.finding, 0.0
        if finding.kind == "anomaly":
            named_s = max((other.plain_s for other in self._pending(NAMED_FAULTS)), default=0)
        delay_s, plain = self._on_delay_s(finding, confirmed_s) + named_s, finding.wait_s is None
        case.timer_s = min(case.timer_s + step_s, max(delay_s, case.timer_s))
        case.plain_s = min(max(case.plain_s + (step_s if plain else -abs(step_s)), 0), case.timer_s)
        too_often = recurrence.too_often and finding.kind not in self.settings.on_delay_s and not named_s
        return step_s > 0 and ((case.plain_s if plain else case.timer_s) >= delay_s or too_often)

    def _on_delay_s(self, finding: Finding, confirmed_s: float = 0.0) -> float:
        """The on-delay of a finding.

        It may differ from its kind's, but is never less than what the site has set.
        """
        site_s = self.settings.on_delay_s.get(finding.kind)
        if finding.wait_s is not None:
            return max(finding.wait_s, site_s or 0)
        return max(KINDS[finding.kind].on_delay_s if site_s is None else site_s, confirmed_s)

    def _all(self) -> list[Case]:
        return [case for cases in self._cases.values() for case in cases.values()]

    def _drop(self, dropped: Case) -> None:
        for witness, cases in self._cases.items():
            self._cases[witness] = {key: case for key, case in cases.items() if case is not dropped}

    def _pending(self, kinds: Container[str]) -> list[Case]:
        return [case for case in self._all() if not case.held and case.finding.kind in kinds]

    def _held(self, witness: Witness) -> list[tuple[Key, str | None]]:
        return [(key, case.finding.severity) for key, case in self._cases[witness].items() if case.held]

    def _held_kinds(self, witness: Witness) -> set[str]:
        return {kind for (kind, _), case in self._cases.get(witness, {}).items() if case.held}

    def _overruled(self, finding: Finding) -> bool:
        """Whether the spectrum shows another bearing fault than the model names.

        The model's name is then dropped.
        """
        shown = self._held_kinds("physics") & BEARING_FAULTS
        return finding.witness == "model" and bool(shown) and finding.kind in BEARING_FAULTS - shown

    def _explanations(self, finding: Finding, assessment: Assessment) -> set[str]:
        """The faults in alarm that explain an anomaly.

        The anomaly is then their evidence, and no alarm of its own.
        """
        if finding.kind != "anomaly":
            return set()
        if finding.supports == "anomaly":
            return {"anomaly"}
        if assessment.witness == "model":
            candidates = self._held_kinds("physics") | {other.kind for other in assessment.findings}
            return candidates & NAMED_FAULTS & {case.finding.kind for case in self._all() if case.held}
        modelled = self._held_kinds("model") & (_REPEATING_FAULTS if finding.damage else NAMED_FAULTS)
        return modelled | (self._held_kinds("physics") & {finding.supports})

    def _changes(self, time_s: float) -> list[AlarmChange]:
        self._review_s = time_s + REVIEW_S
        held: dict[str, list[Case]] = {}
        for case in self._all():
            if case.held:
                held.setdefault(case.finding.kind, []).append(case)
        ended = [kind for kind in self.active if kind not in held]
        changes = [self._announcer.clear(kind, time_s) for kind in ended]
        # When an alarm ends, its recurrence starts from zero. Otherwise one knock could raise it again.
        for recurrence in (each for (_, kind, _), each in self._recurrences.items() if kind in ended):
            recurrence.busy_s = 0
        for kind, cases in held.items():
            since_s = (
                self.active[kind].since_s if kind in self.active else min(case.since_s for case in cases)
            )
            findings = (*sorted((case.finding for case in cases), key=_rank), *self._support(kind))
            dissent = self._dissent(kind, since_s) if any(case.timer_s == 0 for case in cases) else None
            if change := self._announcer.review(
                AlarmChange(time_s, kind, "raised", since_s, findings, dissent)
            ):
                changes.append(change)
        return changes

    def _support(self, kind: str) -> Iterator[Finding]:
        for witness in ("physics", "baseline"):
            if assessment := self._latest.get(witness):
                explained = (f for f in assessment.findings if kind in self._explanations(f, assessment))
                yield from (replace(f, supports=kind, severity=None, forecast=None) for f in explained)

    def _dissent(self, kind: str, since_s: float) -> str | None:
        if kind not in NAMED_FAULTS:
            return None
        for witness, speaker in _SPEAKERS.items():
            assessment, cases = self._latest.get(witness), self._cases.get(witness, {})
            if assessment is None or any(own == kind for own, _ in cases):
                continue
            ripe = {
                own for (own, _), c in cases.items() if c.held or c.timer_s >= self._on_delay_s(c.finding)
            }
            if kind in BEARING_FAULTS and (rivals := ripe & BEARING_FAULTS):
                return f"{speaker} points to {' and '.join(sorted(rivals))} instead."
            silent_s = assessment.time_s - max(since_s, self._dropped_s.get((witness, kind), 0))
            supports = any(kind in self._explanations(finding, assessment) for finding in assessment.findings)
            if (
                silent_s > DISSENT_AFTER_S
                and not supports
                and any(own == kind for own, _ in assessment.absent)
            ):
                return f"{speaker} shows no sign of it."
        return None

    def _restore(
        self, alarm: AlarmChange, channel_names: Sequence[str | None], new_names: Sequence[str]
    ) -> None:
        """If an alarm's model or channel has left the configuration, those that remain must clear it.

        But one bearing cannot clear another's damage. Such an alarm moves to a renamed channel, or else waits
        for a logged repair.
        """
        findings = []
        for finding in alarm.findings:
            if finding.kind != alarm.kind or finding.supports:
                findings.append(finding)
                continue
            witness: Witness = finding.witness if finding.witness in self._cases else "physics"
            unplaced = not finding.channel and alarm.kind != "stopped"
            remains = witness == finding.witness and (unplaced or finding.channel in channel_names)
            damage = finding.channel and (finding.damage or finding.kind in DAMAGE_FAULTS)
            own = [replace(finding, channel=name) for name in new_names if damage and not remains] or [
                finding
            ]
            findings += own
            for each in own:
                for channel in [each.place] if remains or damage or each.band else channel_names:
                    self._cases[witness].setdefault((alarm.kind, channel), Case(each, 0.0, held=True))
        self._announcer.restore(replace(alarm, findings=tuple(findings)))


def _migrated(finding: Finding) -> Finding:
    """The finding with its present witness. Version 2 of the journal stored another for these two alarms."""
    if finding.kind == "stopped":
        return replace(finding, witness="sensors")
    return replace(finding, witness="physics") if finding.severity == "detached" else finding


def _in_a_row(finding: Finding) -> int:
    """How many snapshots in a row a finding needs.

    A blast can fill one snapshot, and chance can fill two. Fewer are needed for a strong finding, a velocity
    limit, a model's majority and a bearing's lines, because chance does not produce those.
    """
    exempt = (
        finding.kind.startswith("velocity") or finding.kind in BEARING_FAULTS or finding.witness == "model"
    )
    if not (exempt or finding.strength >= PLAIN):
        return IN_A_ROW
    return 2 if finding.wait_s else 1


def _rank(finding: Finding) -> tuple[bool, int, float]:
    """The sort key of findings.

    Spectral lines come before a model's verdict, and severity before strength.
    """
    return finding.witness == "model", -finding.grade, -finding.strength
