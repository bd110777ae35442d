"""What the sweeps of one fan say together: its resonances, the speeds to skip, and which have moved."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from edge.dynamics.sweeps import Resonance, Sweep
from edge.wording import number

SAME_SHARE = 0.04
"""Peaks this near each other are one resonance."""
MOVED_SHARE = 0.05
"""A resonance has moved if it differs by this share, and by more than the errors of its measurements."""
FURTHEST_MOVE = 0.35
"""A resonance that is further than this from an earlier one counts as a new one."""
REFERENCE_SWEEPS = 3
"""Later sweeps are compared with the first few that show a resonance."""
SKIP_SHARES = (0.05, 0.15)
"""The least and the most that a band to skip reaches to each side."""
NEAR_TOP_SHARE = 0.2
"""A known resonance within this share of a sweep's highest speed explains a steep rise there."""
HEADER = ("rpm", "amplification", "sensor", "mm/s", "skip, rpm", "at first")


@dataclass(frozen=True, slots=True)
class KnownResonance(Resonance):
    """As it was last measured, at the sensor where it is largest.

    `first_rpm` is where earlier sweeps first found it. `seen_s` are the start times of those that show it.
    """

    first_rpm: float | None
    moved: bool
    seen_s: tuple[float, ...]

    @property
    def skip_rpm(self) -> tuple[int, int]:
        """The speeds at which the response is over half of its peak, rounded outwards."""
        share = min(max(3**0.5 / 2 / self.amplification, SKIP_SHARES[0]), SKIP_SHARES[1])
        return 5 * math.floor(self.rpm * (1 - share) / 5), 5 * math.ceil(self.rpm * (1 + share) / 5)

    @property
    def move(self) -> str | None:
        """A sentence, if it has moved."""
        if not (self.moved and self.first_rpm):
            return None
        change = self.rpm / self.first_rpm - 1
        advice = (
            "The support is less stiff, or carries more mass: look for cracks in the foundation and frame,"
            " loose bolts, and deposits."
            if change < 0
            else "The support is stiffer, or has lost mass: if no work explains it, look for what now touches"
            " the fan or has come off it."
        )
        speeds = f"from {number(self.first_rpm)} to {number(self.rpm)} rpm ({change:+.0%})"
        return f"A resonance at {self.channel} has moved {speeds}. {advice}"

    def parked(self, rpm: float | None) -> str | None:
        """A sentence, if that steady speed is on it."""
        low, high = self.skip_rpm
        if not (rpm and low < rpm < high):
            return None
        return (
            f"The fan runs at {number(rpm)} rpm, on a resonance. The one at {number(self.rpm)} rpm amplifies"
            f" vibration up to {self.amplification:.0f} times: run below {low:,} or above {high:,} rpm."
        )

    def as_json(self, steady_rpm: float | None = None) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if name != "seen_s"}
        return fields | {"skip_rpm": list(self.skip_rpm), "parked": bool(self.parked(steady_rpm))}

    def row(self) -> list[str | float | None]:
        skip = "{:,} to {:,}".format(*self.skip_rpm)
        first = self.first_rpm and number(self.first_rpm)
        return [
            f"{number(self.rpm)} ± {self.error_rpm:.0f}",
            self.amplification,
            self.channel,
            self.peak_mm_s,
            skip,
            first,
        ]


def known_resonances(sweeps: Sequence[Sweep]) -> list[KnownResonance]:
    """`sweeps` are oldest first. A resonance stays known when a later sweep is too faint to show it."""
    histories: list[dict[float, Resonance]] = []
    for count, sweep in enumerate(sweeps):
        found, latest = _of_all_sensors(sweep), [[*history.values()][-1] for history in histories]
        # The nearest pairs are joined first, and each resonance only once.
        pairs = sorted(
            (_distance(before.rpm, each.rpm), old, new)
            for old, before in enumerate(latest)
            for new, each in enumerate(found)
            if _may_be_one(before, each, sweeps[:count], sweep)
        )
        joined: dict[int, int] = {}
        for _, old, new in pairs:
            if new not in joined and old not in joined.values():
                joined[new] = old
                histories[old][sweep.start_s] = found[new]
        histories += [{sweep.start_s: each} for new, each in enumerate(found) if new not in joined]
    return sorted(map(_summed_up, histories), key=lambda each: each.rpm)


def skip_bands(resonances: Iterable[KnownResonance]) -> list[tuple[int, int]]:
    """Bands that overlap are joined, as a drive has only a few."""
    bands: list[tuple[int, int]] = []
    for low, high in sorted(each.skip_rpm for each in resonances):
        if bands and low <= bands[-1][1]:
            low, high = bands[-1][0], max(bands.pop()[1], high)
        bands.append((low, high))
    return bands


def skip_advice(resonances: Sequence[KnownResonance], sweeps: Sequence[Sweep]) -> str:
    """A resonance at the fan's highest speed is never passed through, so it can only be suspected."""
    speeds = [rpm for sweep in sweeps for rpm in sweep.rpm]
    top_rpm, sentences = max(speeds), []
    if bands := ", and ".join(f"{low:,} to {high:,} rpm" for low, high in skip_bands(resonances)):
        sentences.append(f"Set the drive to skip {bands}.")
    latest = next(sweep for sweep in reversed(sweeps) if _distance(max(sweep.rpm), top_rpm) < SAME_SHARE)
    if latest.steep_at_top and all(_distance(each.rpm, top_rpm) > NEAR_TOP_SHARE for each in resonances):
        sentences.append(
            f"At {number(max(latest.rpm))} rpm the fan may be on a resonance: the 1× at"
            f" {', '.join(latest.steep_at_top)} rises steeply towards that speed. Make a bump test."
        )
    span = f"from {number(min(speeds))} to {number(top_rpm)} rpm"
    return " ".join(sentences) or f"No resonance was found {span}. One near either end may not show."


def warnings(resonances: Sequence[KnownResonance], steady_rpm: float | None) -> list[str]:
    return [text for each in resonances for text in (each.move, each.parked(steady_rpm)) if text]


def _of_all_sensors(sweep: Sweep) -> list[Resonance]:
    """One for each resonance, from the sensor at which it is largest."""
    kept: list[Resonance] = []
    for each in sorted(sweep.resonances, key=lambda each: -_level(sweep, each)):
        if all(_distance(each.rpm, other.rpm) > max(SAME_SHARE, 0.5 / other.amplification) for other in kept):
            kept.append(each)
    return kept


def _level(sweep: Sweep, resonance: Resonance) -> float:
    points = zip(sweep.rpm, sweep.levels[resonance.channel], strict=True)
    return max((level for rpm, level in points if _distance(rpm, resonance.rpm) < SAME_SHARE), default=0)


def _may_be_one(old: Resonance, new: Resonance, earlier: Sequence[Sweep], sweep: Sweep) -> bool:
    """A resonance has moved only if the same sensor has passed both speeds, before and now."""
    if (distance := _distance(old.rpm, new.rpm)) <= SAME_SHARE or _agree(old, new):
        return True
    passed_both = sweep.covers(old.rpm) and any(each.covers(new.rpm) for each in earlier)
    still_there = any(_distance(old.rpm, each.rpm) <= SAME_SHARE for each in sweep.resonances)
    same_sensor = any(
        each.channel == old.channel and _distance(each.rpm, new.rpm) <= SAME_SHARE
        for each in sweep.resonances
    )
    return distance < FURTHEST_MOVE and passed_both and same_sensor and not still_there


def _summed_up(history: dict[float, Resonance]) -> KnownResonance:
    """Of measurements that agree, the more exact is used: a start is often much slower than a stop."""
    *earlier, last = history.values()
    now = _most_exact([last, *earlier[-1:]])
    first = _most_exact(earlier[:REFERENCE_SWEEPS]) if earlier else None
    moved = bool(first and abs(now.rpm / first.rpm - 1) >= MOVED_SHARE and not _agree(first, now))
    return KnownResonance(
        **asdict(now), first_rpm=first.rpm if first else None, moved=moved, seen_s=tuple(history)
    )


def _most_exact(measured: Sequence[Resonance]) -> Resonance:
    """Of those that agree with the first."""
    return min((each for each in measured if _agree(each, measured[0])), key=lambda each: each.error_rpm)


def _agree(one: Resonance, other: Resonance) -> bool:
    return abs(one.rpm - other.rpm) <= one.error_rpm + other.error_rpm


def _distance(rpm: float, other_rpm: float) -> float:
    return abs(math.log(rpm / other_rpm))
