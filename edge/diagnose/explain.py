"""The table of rules. Each may claim exceedances, and what none claims is an `anomaly`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from edge.config.kinds import DAMAGE_FAULTS, ROTOR_FAULTS
from edge.diagnose import harmless
from edge.diagnose.baseline.features import Feature
from edge.diagnose.detect import Check
from edge.diagnose.drivetrain import SAME_SHAFT_HZ
from edge.diagnose.faults import faults
from edge.diagnose.faults.band import known_tones
from edge.diagnose.faults.bearing import damage_claim
from edge.diagnose.indicators import ORDER1
from edge.diagnose.sensor import Claim, Rule, Sensor
from edge.diagnose.sensors import signs
from edge.diagnose.shaft_lines import DOMINANT, OTHER_LINES, SHAFT_LINES
from edge.diagnose.tones import LineSet, together

TRANSMITTED = 0.5
"""Tuned. The most of a fault's high frequencies that reach another bearing without its lines."""
TRANSMITTED_RANK = 47


def _alarmed_damage(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """Claim the noise of damage that is in alarm. That noise remains even when its lines fade."""
    for kind in sorted(sensor.alarmed & DAMAGE_FAULTS)[:1]:
        yield replace(damage_claim(sensor, kind, checks=sensor.exceeding("high")), supports=True)


def _transmitted_damage(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """Claim noise that comes along the shaft from another bearing. It is weaker here, and has grown less."""
    if not sensor.unexplained or sensor.record.damage or "lubrication" in sensor.alarmed:
        return
    hears_lines = any(claim.match for claim in sensor.claims)
    for other in others:
        kind = _kind_of_damage(other)
        weaker = (
            sensor.channel.envelope <= (1 / DOMINANT if hears_lines else TRANSMITTED) * other.channel.envelope
        )
        if kind and weaker and (hears_lines or (sensor.growth or 0) <= (other.growth or math.inf)):
            yield replace(damage_claim(sensor, kind, checks=sensor.exceeding("high")), supports=True)
            return


def _kind_of_damage(sensor: Sensor) -> str | None:
    named = (claim.cause for claim in sensor.claims if claim.cause in (*DAMAGE_FAULTS, "anomaly"))
    return next(named, "anomaly" if sensor.exceeding("high") else None)


def _same_rotor(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """Claim what another sensor's rotor fault causes here, because such a fault shakes every sensor."""
    for other in others:
        for claim in other.claims:
            if claim.cause in ROTOR_FAULTS and not claim.supports:
                yield _support(sensor, other, claim.cause, {feature.group for feature in claim.features})


def _alarmed_rotor(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """Keep a rotor fault that is in alarm while another fault hides its pattern."""
    for each in (sensor, *others) if sensor.unexplained else ():
        for kind in sorted(each.alarmed & ROTOR_FAULTS & faults().keys()):
            if (claim := _support(sensor, each, kind, set(faults()[kind].groups))).checks:
                yield claim


def _support(sensor: Sensor, source: Sensor, kind: str, own: set[str]) -> Claim:
    groups = own if _make_one_line(source, sensor) else _at_another_shaft(own)
    groups = groups | ({"other_rotors"} if "blade_pass" in own else set())
    claim = sensor.claim(kind, sensor.exceeding(*groups - {"high"}), *groups - {"high"}, supports=True)
    if "high" in groups and _is_no_rougher(sensor, source):
        return replace(claim, features=claim.features | sensor.features("high"))
    return claim


def _is_no_rougher(sensor: Sensor, source: Sensor) -> bool:
    """Otherwise its high frequencies have a cause of their own."""
    if sensor.growth and source.growth:
        return DOMINANT * sensor.growth <= source.growth
    return DOMINANT * sensor.channel.envelope <= source.channel.envelope


def _make_one_line(one: Sensor, other: Sensor) -> bool:
    """Whether two sensors are on one shaft, or on two rotors whose speeds are too close to separate."""
    apart_hz = SAME_SHAFT_HZ if one.train and one.train.rotors else 0
    return abs(one.shaft_hz - other.shaft_hz) <= apart_hz


def _at_another_shaft(groups: set[str]) -> set[str]:
    lines = groups & {"order1", "order2", "harmonics"}
    return groups - lines | ({"other_shafts"} if lines else set())


@cache
def rules() -> tuple[Rule, ...]:
    """The sensors' own faults come first, as the rest is judged without them. Old alarms come last."""
    ranked = {fault.rule: fault.rank for fault in faults().values()}
    ranked |= {_alarmed_damage: TRANSMITTED_RANK, _transmitted_damage: TRANSMITTED_RANK}
    named = sorted(ranked, key=ranked.__getitem__)
    return (
        signs.clipping,
        signs.ski_slope,
        signs.hum,
        signs.deafness,
        known_tones,
        harmless.drive_tones,
        harmless.twin,
        *named,
        _same_rotor,
        *harmless.STEADY_CAUSES,
        _alarmed_rotor,
    )


@cache
def line_sets() -> tuple[LineSet, ...]:
    own = dict.fromkeys(each for fault in faults().values() for each in fault.lines)
    return *SHAFT_LINES, *own, *OTHER_LINES


def own_checks(sensor: Sensor) -> dict[Feature, Check]:
    """The indicators that single faults add."""
    return {
        each.feature: each for fault in faults().values() if fault.checks for each in fault.checks(sensor)
    }


def explain(sensors: Sequence[Sensor]) -> list[Sensor]:
    """The sensors, each with its claims. A rule sees the claims of the rules before it."""
    sensors = list(sensors)
    for rule in rules():
        before = tuple(sensors)
        made = [
            (at, claim)
            for at, sensor in enumerate(before)
            for claim in rule(sensor, before[:at] + before[at + 1 :])
        ]
        for at, claim in made:
            rivals = ((before[other], rival) for other, rival in made if other != at)
            sensors[at] = sensors[at].after(_located(before[at], claim, rivals))
    return sensors


def _located(sensor: Sensor, claim: Claim, others: Iterable[tuple[Sensor, Claim]]) -> Claim:
    """A fault of the rotor is one fault, at the sensor that has its alarm or else shows it most.

    Two sensors often show it alike. It then stays where it was, or its delay would never run out.
    """

    def rank(each: Sensor, own: Claim, rival: Sensor) -> tuple[bool, float, str]:
        # One rotor's alarm must not hide a larger fault of another.
        keeps_it = each.shaft_hz == rival.shaft_hz or not (each.train and each.train.rotors)
        stays = 1 / DOMINANT if keeps_it and claim.cause in each.record.recent.own_causes else 1
        size = stays * (together(own.tones) or own.strength)
        return keeps_it and claim.cause in each.alarmed, size, each.name

    if claim.cause not in ROTOR_FAULTS or claim.supports:
        return claim
    stronger = (
        rank(each, other, sensor) > rank(sensor, claim, each)
        for each, other in others
        if other.cause == claim.cause and (_make_one_line(each, sensor) or ORDER1 not in claim.features)
    )
    return replace(claim, supports=any(stronger))
