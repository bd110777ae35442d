"""One sensor's checks in one frame, for people who ask why there was an alarm, or why there was none."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from edge.config.kinds import KINDS
from edge.diagnose.baseline.features import Feature
from edge.diagnose.detect import Check
from edge.diagnose.sensors import CONDITIONS
from edge.records import M_S2_PER_UNIT
from edge.wording import words

HEADER = ("check", "value", "unit", "usual", "learnt limit", "fixed limit", "of its limit", "claimed by")
LEGEND = (
    "A check is exceeded from 100 % of its nearer limit. If it stays exceeded, it alarms as the fault that"
    " claims it, or as an anomaly if nothing does. The depth at a defect's rate counts only if it has"
    " harmonics or sidebands. Velocity is checked from 2 Hz, so it may be higher than the published value."
)


class CheckRow(NamedTuple):
    """`limit` is a standard's or the site's. `share_of_limit` is 1 at the nearer limit, and None with none.

    `claimed_by` is an alarm kind, a sensor's condition or a harmless cause.
    """

    check: str
    value: float
    unit: str | None
    reference: float | None
    reference_limit: float | None
    limit: float | None
    share_of_limit: float | None
    claimed_by: str | None

    @property
    def exceeded(self) -> bool:
        return (self.share_of_limit or 0) >= 1

    @property
    def cells(self) -> list[str | float | None]:
        """The cells of its row, in the order of `HEADER`."""
        share = None if self.share_of_limit is None else f"{100 * self.share_of_limit:.0f} %"
        return [*self[:6], share, self._cause]

    @property
    def _cause(self) -> str | None:
        if not (cause := self.claimed_by):
            return "nothing" if self.exceeded else None
        whose = "" if cause in KINDS else "sensor: " if cause in CONDITIONS else "harmless: "
        return whose + words(cause)


@dataclass(frozen=True, slots=True)
class Checks:
    """The diagnosis' own records. They are put into words only when someone asks, so they cost no time."""

    by_feature: Mapping[Feature, Check]
    claimed: Mapping[Feature, str]
    calibrated: bool

    def rows(self) -> list[CheckRow]:
        """The nearest to its limit comes first."""
        checks = sorted(self.by_feature.values(), key=lambda each: -each.strength)
        return [self._row(each) for each in checks]

    def _row(self, check: Check) -> CheckRow:
        units = {"velocity": ("mm/s", 1.0), "acceleration": ("g", M_S2_PER_UNIT["g"])}
        unit, scale = units.get(check.feature.row.quantity, (None, 1.0)) if self.calibrated else (None, 1.0)
        usual, usual_limit, limit = (
            None if each is None else float(each) / scale
            for each in (check.usual, check.usual_limit, check.limit)
        )
        return CheckRow(
            str(check.feature).removeprefix("the "),
            float(check.value) / scale,
            unit,
            usual,
            usual_limit,
            limit,
            float(check.strength) if check.strength or limit or usual_limit else None,
            self.claimed.get(check.feature),
        )
