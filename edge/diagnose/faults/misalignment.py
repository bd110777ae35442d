"""Misalignment: 2× or 3× is nearly as large as 1×.

Or 1× is large, and its phases are not those of unbalance.
"""

from collections.abc import Iterator, Sequence

from edge.diagnose.faults import Fault
from edge.diagnose.faults.looseness import is_knocking
from edge.diagnose.phases import FirstOrder
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import RIVAL, first_order_dominates, misaligned_orders, second_and_third
from edge.diagnose.tones import together

GROUPS = ("order1", "order2", "harmonics")
BENT_SHAFT = (
    "The two bearings of one shaft move against each other along it, as they do with a bent shaft.",
    "Measure the shaft's run-out with a dial gauge. Balancing will not cure a bent shaft.",
)
ACROSS_THE_COUPLING = "The motor and the fan move against each other along the shaft.", None
SOFT_FOOT = (
    "The motor shakes along one line only, as it does with a soft foot.",
    "Loosen each of the motor's feet in turn, and shim the one that lifts. Then check the alignment.",
)
ALONG_THE_SHAFT = (
    "It is along the shaft. This is misalignment, an overhung rotor's unbalance or a bent shaft."
    " To tell, measure the phase along the shaft at each bearing.",
    None,
)
_KNOCKS = "It also knocks once in each turn, so check the coupling for wear and the bolts for looseness."


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A coupling that is far out of line also knocks once a turn."""
    if checks := misaligned_orders(sensor):
        low = second_and_third(sensor)
        tones, knocks = tuple(each for each in low if each.rms > RIVAL * together(low)), is_knocking(sensor)
        groups = (*GROUPS, "peaks", "high") if knocks else GROUPS
        yield sensor.claim("misalignment", checks, *groups, tones=tones, signs=_KNOCKS * knocks)
    elif (grown := sensor.exceeding("order1")) and (cause := _cause(sensor, FirstOrder(sensor, others))):
        once = tuple(sensor.tones("order1"))
        yield sensor.claim("misalignment", grown, *GROUPS, tones=once, signs=cause[0], advice=cause[1])


def _cause(sensor: Sensor, first: FirstOrder) -> tuple[str, str | None] | None:
    """The signs and the advice, or None where it is unbalance."""
    if not first_order_dominates(sensor):
        return None
    if not first.is_axial:
        return SOFT_FOOT if sensor.part == "motor" and first.turns_with_the_shaft is False else None
    if first.opposed(across_the_coupling=False):
        return BENT_SHAFT
    if first.opposed(across_the_coupling=True):
        return ACROSS_THE_COUPLING
    overhung = first.turns_with_the_shaft or first.opposed(across_the_coupling=False) is False
    along = sensor.train and sensor.train.direction == "axial"
    return ALONG_THE_SHAFT if along and not overhung else None


FAULT = Fault(70, rule, GROUPS)
