"""A finding that comes and goes: how much of the time it takes, and how long it stays away."""

import math
from dataclasses import dataclass

from edge.records import Assessment, Finding

SHARE = 1 / 8
"""Convention. A harmless cause that passes, such as a blast, may take this share of the time."""
ALLOWANCE_S = 46.0
"""Convention.

The time by which it may exceed `SHARE`. Blasts come in groups, so this is just over three rounds of blasting.
"""
ONE_ROUND_S = 6.0
"""Derived: the longest pause within one round of blasting.

A level near the limit may be missed for two frames.
"""
GAP_MEMORY = 0.8
"""Convention. A long gap still counts for this share of its length after each shorter one."""
LONGEST_GAP_S = 120.0
"""Convention. A finding that returns within this time counts as the same trouble."""


@dataclass
class Recurrence:
    """`busy_s` is the time by which it exceeds its allowed share.

    `gap_s` is how long it was lately absent.
    """

    busy_s: float = 0.0
    gap_s: float = 0.0
    _seen_s: float = -math.inf
    _counted_s: float = -math.inf
    _began_s: float = -math.inf
    _advance_s: float = 0.0

    @property
    def too_often(self) -> bool:
        return self.busy_s > ALLOWANCE_S

    def note(self, finding: Finding, assessment: Assessment) -> None:
        now_s, away_s = assessment.time_s, assessment.time_s - assessment.span_s - self._seen_s
        if away_s > assessment.span_s / 2:
            # The next gap may be one frame longer, as frames cut the rounds at other moments.
            longest_s = max(away_s + assessment.span_s, GAP_MEMORY * self.gap_s)
            self.gap_s = longest_s if away_s <= LONGEST_GAP_S else 0.0
            self._began_s = now_s
        elif now_s - self._began_s > 2 * self.gap_s + ONE_ROUND_S:
            self.gap_s = 0.0
        self._seen_s = now_s
        if finding.round_s is not None:
            self._count(now_s, assessment.span_s, finding.round_s)

    def _count(self, now_s: float, span_s: float, round_s: float) -> None:
        """A new round counts as `round_s` at once, and for more only when it has lasted longer."""
        since_s, self._counted_s = now_s - self._counted_s, now_s
        self.busy_s = max(self.busy_s - SHARE * since_s, 0)
        if since_s - span_s > ONE_ROUND_S:
            since_s, self._advance_s = span_s, round_s
            self.busy_s += round_s
        self.busy_s = min(self.busy_s + max(since_s - self._advance_s, 0), ALLOWANCE_S + ONE_ROUND_S)
        self._advance_s = max(self._advance_s - since_s, 0)
