"""Bearing defects. Every sensor hears a defect, so it is reported at the one where it is strongest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from edge.config.kinds import DAMAGE_FAULTS
from edge.diagnose.bearings.families import SAME_DEFECT, SAME_HUMP
from edge.diagnose.bearings.verdict import FAINT, HarmonicMatch
from edge.diagnose.detect import Check
from edge.diagnose.faults import Fault
from edge.diagnose.sensor import Claim, Sensor

SAME_RATE = 0.002
"""Derived: no two bearings slip alike, so one rate within this share at two sensors is one defect."""
OWN_SHARE = 0.7
"""Tuned. A sensor may have a defect of its own if it has this share of the level of the one in alarm."""
OWN_GROWTH = 2.0
"""Convention: 6 dB. That share must also have grown, as what travels along the shaft keeps its share."""


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    ratios = frozenset(feature for feature in sensor.features("high") if not feature.is_level)
    for match in sensor.bearings.matches if sensor.bearings else ():
        source = _source(sensor, match, others) if match.strength >= FAINT else None
        if not (source or match.defect) and match.strength >= 1:
            source = min(sensor.alarmed & DAMAGE_FAULTS, default=None)
        if source:
            yield Claim(source, sensor.name, ratios, match=match, supports=True)
        elif match.strength >= 1:
            yield damage_claim(sensor, match.kind, match=match)


def absent(sensor: Sensor) -> set[str]:
    return sensor.bearings.absent - {"anomaly"} if sensor.bearings else set()


def damage_claim(sensor: Sensor, kind: str, *groups: str, **more: Any) -> Claim:
    """Impacts also raise the velocity, but not to its limits, and by less than they raise the high
    frequencies.
    """
    lower = {
        each.feature for each in sensor.checks.values() if each.exceeded and _may_be_impacts(sensor, each)
    }
    claim = sensor.claim(kind, more.pop("checks", ()), "high", *groups, **more)
    return replace(claim, features=claim.features.union(lower))


def _may_be_impacts(sensor: Sensor, check: Check) -> bool:
    if check.feature.row.quantity == "velocity":
        return check.feature.group != "order1" and not check.over_limit
    if check.feature.group == "belt_slip":
        return False
    return not check.feature.is_level or check.value <= sensor.channel.envelope


def share_of_the_alarmed(sensor: Sensor, kind: str, others: Sequence[Sensor]) -> float | None:
    """Its level at a defect's rate, over that of the loudest sensor which has that alarm."""
    loudest = max((_level(each, kind) for each in others if kind in each.alarmed), default=0)
    return _level(sensor, kind) / loudest if loudest else None


def _level(sensor: Sensor, kind: str) -> float:
    return sensor.channel.envelope * (sensor.bearings.share(kind) or 0) if sensor.bearings else 0.0


def _source(sensor: Sensor, match: HarmonicMatch, others: Sequence[Sensor]) -> str | None:
    """The kind of the fault at another sensor that this family comes from."""
    if match.strength >= 1 and (
        match.kind in sensor.alarmed or _has_its_own(sensor, match.kind, others) == 2
    ):
        return None
    step_hz = sensor.bearings.lines.step_hz if sensor.bearings else 0
    same = next(
        (other.kind for other in _stronger(sensor, match, others) if _same_family(other, match, step_hz)),
        None,
    )
    if same or match.strength < 1:
        return same
    return match.kind if _follows(sensor, match, others) else _at_the_rate_of_an_alarm(sensor, match, others)


def _at_the_rate_of_an_alarm(sensor: Sensor, match: HarmonicMatch, others: Sequence[Sensor]) -> str | None:
    """The kind of a far louder bearing's alarm, if that defect strikes at this rate.

    In another type of bearing, the same rate may be that of another defect.
    """
    for other in others:
        if other.train and sensor.channel.envelope < OWN_SHARE * other.channel.envelope:
            for defect in (each for each in other.train.defects if each.kind in other.alarmed):
                if abs(match.family.hz / defect.hz - 1) < SAME_DEFECT and defect.kind != match.kind:
                    return defect.kind
    return None


def _stronger(sensor: Sensor, match: HarmonicMatch, others: Sequence[Sensor]) -> Iterator[HarmonicMatch]:
    """The other sensors' faults that could be its source. A fault with no name cannot cause a named one."""
    named = match.defect and match.strength >= 1
    for each in others:
        for other in each.bearings.faults if each.bearings else ():
            if _rank(each, other) > _rank(sensor, match) and (other.defect or not named):
                yield other


def _follows(sensor: Sensor, match: HarmonicMatch, others: Sequence[Sensor]) -> bool:
    """An alarm whose lines cannot be seen just now is the likeliest source.

    On a ramp, the rates may differ.
    """
    for other in (each for each in others if match.defect and match.kind in each.alarmed):
        seen = [each for each in (other.bearings.faults if other.bearings else ()) if each.kind == match.kind]
        alike = any(abs(each.family.hz / match.family.hz - 1) < SAME_DEFECT for each in seen)
        if not seen or (alike and not _has_its_own(sensor, match.kind, others)):
            return True
    return False


def _has_its_own(sensor: Sensor, kind: str, others: Sequence[Sensor]) -> int:
    """How many of the two signs of a second bearing it shows: a large share, and one that has grown."""
    if not (share := share_of_the_alarmed(sensor, kind, others)):
        return 0
    return (share >= OWN_SHARE) + (share >= OWN_GROWTH * sensor.record.recent.least_shares.get(kind, share))


def _rank(sensor: Sensor, match: HarmonicMatch) -> tuple[bool, bool, bool, float, str]:
    level = sensor.channel.envelope * match.share
    return match.strength >= 1, match.kind in sensor.alarmed, bool(match.defect), level, sensor.name


def _same_family(stronger: HarmonicMatch, other: HarmonicMatch, step_hz: float) -> bool:
    """A slow rate is known only to a quarter of a bin."""
    family, hz = stronger.family, other.family.hz
    within = SAME_HUMP if family.smeared or other.family.smeared else SAME_RATE
    return bool((abs(family.members_hz - hz) <= max(within * hz, step_hz / 4)).any())


FAULT = Fault(40, rule, ("high",), absent=absent)
