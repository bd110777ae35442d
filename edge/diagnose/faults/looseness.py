"""Looseness: a long row of the shaft's harmonics, its half orders, or a knock in each turn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from edge.diagnose.bearings.impacts import IMPACTS
from edge.diagnose.faults import Fault
from edge.diagnose.faults.bearing import damage_claim
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import misaligned_orders, rattle
from edge.diagnose.tones import together

KNOCK_DEPTH = 0.5
"""Tuned. The depth of the envelope at 1×. Unbalance alone swells a bearing's noise by less."""
AS_DEEP = 0.8
"""Derived: sharp knocks make all harmonics equally deep, and noise then moves each by up to a fifth."""
GROUPS = ("order1", "order2", "harmonics", "peaks")
"""A knock alone does not claim the first of these, as a large unbalance makes parts knock too."""


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A bearing's impacts fill the spectrum with harmonics too, though not to their limit."""
    every = (sensor, *others)
    if any(each.bearings and each.bearings.faults for each in every):
        return
    only_knocks = all(map(_hears_only_the_knock, every))
    checks = [each for each in sensor.exceeding("harmonics") if only_knocks or each.over_limit]
    if checks and (tones := rattle(sensor)):
        # The blade pass is one of the shaft's harmonics, so it grows with the row.
        blades = ["blade_pass"] if sensor.size("blade_pass") < together(tones) else []
        claim = sensor.claim("looseness", checks, *GROUPS, *blades, tones=tones)
        yield replace(
            claim, features=claim.features | (sensor.features("high") if sensor.hears_impacts else set())
        )
    elif sensor.hears_impacts and IMPACTS not in sensor.claimed and only_knocks:
        if any(map(misaligned_orders, every)):
            return
        signs = "The impacts come once in each turn of the shaft. If all is tight, check the inner race."
        yield damage_claim(sensor, "looseness", *GROUPS[1:], checks=[sensor.checks[IMPACTS]], signs=signs)


def _knocks_each_turn(sensor: Sensor) -> bool:
    """Whether the shaft's line is among the deepest of the envelope, and no bearing or gear explains it."""
    verdict, train = sensor.bearings, sensor.train
    if not (verdict and train and sensor.speed.measured) or verdict.faults or train.gears_hz:
        return False
    depth = float(verdict.lines.depths_at(np.array([train.shaft_hz])).max())
    return depth >= max(KNOCK_DEPTH, AS_DEEP * float(verdict.lines.depth.max(initial=0)))


def _hears_only_the_knock(sensor: Sensor) -> bool:
    return not sensor.hears_impacts or _knocks_each_turn(sensor)


def is_knocking(sensor: Sensor) -> bool:
    return sensor.hears_impacts and _knocks_each_turn(sensor)


FAULT = Fault(46, rule, ("harmonics",), also_absent=lambda sensor: not is_knocking(sensor))
