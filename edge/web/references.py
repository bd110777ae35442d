"""The limits, baselines and markers for plots. They depend on the speed, so they come from a frame at it."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from edge.config.kinds import MACHINE_FAULTS
from edge.errors import FanwatchError
from edge.records import Forecast, Line
from edge.store import captures
from edge.store.captures import Capture, Notes
from edge.store.trends import LIKE_SPEED

MOST_CAPTURES = 100
"""How many of the latest captures are searched for one at the right speed."""


@dataclass(frozen=True, slots=True)
class Reference:
    """What values are judged against, by tag name. `forecasts` were made at `utc_s`.

    `markers` are by channel. They, the limits and the baseline are those of `rpm`.
    """

    limits: Mapping[str, Sequence[float]] = field(default_factory=dict)
    usual: Mapping[str, float] = field(default_factory=dict)
    forecasts: Mapping[str, Forecast] = field(default_factory=dict)
    utc_s: float = 0.0
    markers: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    rpm: float | None = None

    @classmethod
    def of(cls, notes: Notes) -> "Reference":
        zones = {f"{channel}/velocity_mm_s": notes.velocity_limits_mm_s for channel in notes.markers}
        markers = {channel: lines for channel, lines in notes.markers.items() if lines}
        return cls(zones | notes.limits, notes.usual, markers=markers, rpm=notes.rpm)

    def is_at(self, rpm: float | None) -> bool:
        return bool(self.rpm and rpm and abs(self.rpm / rpm - 1) <= LIKE_SPEED)

    def over(self, earlier: "Reference") -> "Reference":
        """This reference, with its gaps filled from an `earlier` one. A broken sensor leaves such gaps."""
        limits, markers = {**earlier.limits, **self.limits}, {**earlier.markers, **self.markers}
        return Reference(limits, self.usual or earlier.usual, markers=markers, rpm=self.rpm)


def latest_at(references: Iterable[Reference], rpm: float | None) -> Reference | None:
    """The newest of `references` that is for this speed. Without `rpm`, any speed will do."""
    return next((each for each in references if not rpm or each.is_at(rpm)), None)


def stored_reference(folder: Path, until_s: float = math.inf, rpm: float | None = None) -> Reference:
    """From the last routine or fault capture up to then. It is empty if none was taken at `rpm`."""
    return latest_at(_stored(folder, until_s), rpm) or Reference()


def _stored(folder: Path, until_s: float) -> Iterator[Reference]:
    kinds = {captures.ROUTINE, *MACHINE_FAULTS}
    judged = [each for each in captures.listed(folder) if each.kind in kinds and each.utc_s <= until_s]
    for capture in judged[::-1][:MOST_CAPTURES]:
        with suppress(FanwatchError):
            yield _reference_in(capture)


@lru_cache(MOST_CAPTURES)
def _reference_in(capture: Capture) -> Reference:
    return Reference.of(captures.read_notes(capture.path))
