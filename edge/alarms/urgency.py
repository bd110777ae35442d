"""Which alarm is worst. The page, reports, commands, health and the fleet all use this one order."""

from typing import Literal, NamedTuple, cast, get_args

from edge.config.kinds import Priority
from edge.records import SEVERITIES

Urgency = Literal[
    "none", "slight", "partly_unwatched", "marked", "unwatched", "severe", "shutdown", "stop_or_stall"
]
URGENCIES: tuple[Urgency, ...] = get_args(Urgency)
"""The least urgent comes first."""

Coverage = Literal["none", "partial", "full"]
UNWATCHED: tuple[Urgency, ...] = ("partly_unwatched", "unwatched")
URGENCY_OF_COVERAGE: dict[str, Urgency] = {"none": "unwatched", "partial": "partly_unwatched", "full": "none"}
_OF_KIND: dict[str, Urgency] = {
    "stopped": "stop_or_stall",
    "stall": "stop_or_stall",
    "velocity_shutdown": "shutdown",
    "daq": "unwatched",
    "sensor": "partly_unwatched",
    "unwatched": "partly_unwatched",
}
_OF_PRIORITY: dict[Priority, Urgency] = {"low": "slight", "medium": "marked", "high": "severe"}
_NAME_NO_CAUSE = ("velocity", "anomaly")


class Rank(NamedTuple):
    """An alarm's place in the order: greater is worse. Each field only breaks the ties of those before it.

    An alarm `calls` an operator while it is active and real, and has not been set aside.
    """

    calls: bool
    active: bool
    real: bool
    urgency: int
    priority: int
    names_cause: bool
    began_s: float

    def given(self, coverage: str) -> "Rank":
        """The rank under this coverage. If no sensor is left, `partly_unwatched` becomes `unwatched`."""
        wholly = coverage == "none" and URGENCIES[self.urgency] == "partly_unwatched"
        return self._replace(urgency=URGENCIES.index("unwatched")) if wholly else self


def urgency_of(kind: str, severity: str | None, priority: Priority = "medium") -> Urgency:
    """The urgency of an alarm. If it has no severity, its priority decides."""
    graded = cast(Urgency, severity) if severity in SEVERITIES else _OF_PRIORITY[priority]
    return _OF_KIND.get(kind, graded)


def fault_rank(kind: str, urgency: Urgency, priority: Priority) -> tuple[int, int, bool]:
    """The part of a `Rank` that a fault in a recording has too."""
    return URGENCIES.index(urgency), get_args(Priority).index(priority), kind not in _NAME_NO_CAUSE


def most_urgent(*urgencies: Urgency) -> Urgency:
    return max(urgencies, key=URGENCIES.index, default="none")
