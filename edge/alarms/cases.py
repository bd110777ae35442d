"""The evidence that one witness has for one kind of alarm on one channel, and its timers."""

from dataclasses import dataclass, field, replace

from edge.records import SEVERITIES, Assessment, Finding


@dataclass
class Case:
    """A finding with its timers. It is `held` once it has lasted for the on-delay.

    `timer_s` counts the on-delay and, once the case is held, the off-delay. `plain_s` counts only the time in
    which no passing cause could explain the finding. `found_s` is how long it was found in this recording,
    and `seen_s` when it was last found. `recordings` is the number of recordings in a row that showed it.
    """

    finding: Finding
    since_s: float
    held: bool = False
    timer_s: float = 0.0
    plain_s: float = 0.0
    found_s: float = 0.0
    seen_s: float = 0.0
    recordings: int = 0
    _worse: list[Finding] = field(default_factory=list)
    _votes: dict[str, float] = field(default_factory=dict)

    def see(self, finding: Finding, assessment: Assessment) -> None:
        """Keep the latest finding with the most frequent label, so that one odd window renames no fault."""
        self.found_s, self.seen_s = self.found_s + assessment.span_s, assessment.time_s
        self._votes = {fault: 0.9 * votes for fault, votes in self._votes.items() if votes > 0.01}
        self._votes[finding.fault] = self._votes.get(finding.fault, 0) + 1
        if self._votes[finding.fault] < max(self._votes.values()):
            return
        if self.held and self.finding.grade and finding.grade:
            finding = replace(finding, severity=self._lasting_severity(finding, assessment))
        self.finding = finding

    def hold(self) -> None:
        self.held, self.timer_s = True, 0

    def end_recording(self, least_s: float, in_history: bool) -> bool:
        """Whether the fault was found for long enough in this recording.

        Its latest severity counts too, unless a blast may be the cause.
        """
        found = self.found_s > 0 and self.found_s >= 0.999 * least_s
        if found and self._worse and (self._worse[1:] or not (in_history and self._worse[0].worsens_after_s)):
            self.finding, self._worse = self._worse[-1], []
        self.recordings, self.found_s = (self.recordings + 1) * found, 0
        if not self.held:
            self.timer_s = self.plain_s = 0
        return found

    def _lasting_severity(self, finding: Finding, assessment: Assessment) -> str | None:
        """The severity to show. It never falls, and it rises only to a grade that has lasted."""
        self._worse = [*self._worse, finding] if finding.grade > self.finding.grade else []
        wait_s = max((each.worsens_after_s for each in self._worse), default=0)
        if len(self._worse) < assessment.confirmations or len(self._worse) * assessment.span_s < wait_s:
            return self.finding.severity
        lasting = min(each.grade for each in self._worse[-assessment.confirmations :])
        self._worse = []
        return SEVERITIES[lasting - 1]
