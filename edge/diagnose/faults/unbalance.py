"""Unbalance: the 1× line dominates and turns with the shaft, or its vector has moved."""

import cmath
import math
from collections.abc import Iterator, Sequence

from edge.config.kinds import ROTOR_FAULTS
from edge.diagnose.baseline.features import Feature
from edge.diagnose.detect import Check, check
from edge.diagnose.faults import Fault
from edge.diagnose.phases import FirstOrder
from edge.diagnose.record import BEAT_S, VECTOR_S
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import first_order_dominates

MOVED_SHARE = 0.25
"""Convention, after ISO 20816: a change by this share of the alarm limit is significant in any direction."""
TURNING = math.atan(math.tau * VECTOR_S / BEAT_S) / 2
"""Derived: half of the angle by which the mean vector lags behind the slowest twin's line."""
MOVED, PARTS = Feature("order1_moved"), (Feature("vector", 0), Feature("vector", 1))
OF_THE_MOTOR = "Check the motor's own fan, and its coupling half or pulley. Then balance the motor."


def checks(sensor: Sensor) -> Iterator[Check]:
    """The vector is learnt as its two parts. It holds only at the speed and load where it was learnt.

    Its mean lags behind a fault that has ended, so the present vector must have moved too.
    """
    vector = sensor.record.recent.vector
    if vector is None or not (sensor.channel.calibrated and sensor.speed.settled):
        return
    yield from map(Check, PARTS, (vector.real, vector.imag))
    if all(part in sensor.reference and sensor.reference[part].settled for part in PARTS):
        moved = min(abs(each - _usual(sensor)) for each in (vector, sensor.vector or vector))
        yield check(MOVED, moved, None, MOVED_SHARE * sensor.limits.mm_s.alarm)


def change_turns(sensor: Sensor) -> bool:
    """Whether the change of the vector turns, as a twin's line does. Its mean then lags behind it."""
    now, mean = sensor.vector, sensor.record.recent.vector
    if now is None or mean is None:
        return False
    return abs(cmath.phase((now - _usual(sensor)) * (mean - _usual(sensor)).conjugate())) > TURNING


def _usual(sensor: Sensor) -> complex:
    return complex(*(sensor.reference[part].mean for part in PARTS))


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    if not (exceeding := sensor.exceeding("order1")):
        return
    advice, tones = (
        OF_THE_MOTOR if sensor.train and sensor.train.part == "motor" else None,
        tuple(sensor.tones("order1")),
    )
    if (grown := [each for each in exceeding if each.feature != MOVED]) and first_order_dominates(sensor):
        signs = _signs(FirstOrder(sensor, others))
        yield sensor.claim("unbalance", grown, "order1", tones=tones, signs=signs, advice=advice)
    elif _has_moved_alone(sensor, others) and (vector := sensor.record.recent.vector):
        signs = (
            f"It was {_polar(_usual(sensor))}, and is {_polar(vector)}."
            f" A weight may have moved, or a blade cracked. {_signs(FirstOrder(sensor, others))}"
        )
        yield sensor.claim("unbalance", [sensor.checks[MOVED]], "order1", signs=signs, advice=advice)


def _has_moved_alone(sensor: Sensor, others: Sequence[Sensor]) -> bool:
    """Any other fault of the rotor moves the vector too."""
    causes = {cause for each in (sensor, *others) for cause in (*each.alarmed, *each.claimed.values())}
    return MOVED in (each.feature for each in sensor.unexplained) and not causes & ROTOR_FAULTS - {
        "unbalance"
    }


def _signs(first: FirstOrder) -> str:
    if first.turns_with_the_shaft:
        overhung = " The rotor rocks along its shaft too, as an overhung one does." * first.is_axial
        return f"Horizontal and vertical are a quarter of a turn apart, as they are with unbalance.{overhung}"
    if first.turns_with_the_shaft is None:
        return (
            "This is unbalance or a bent shaft, a soft foot or a resonance. To tell, measure the phase"
            " from horizontal to vertical, and along the shaft at both bearings."
        )
    return (
        "It shakes along one line only. This is unbalance or a loose base, or a resonance in that"
        " direction. To tell, check the bolts and make a bump test."
    )


def _polar(vector: complex) -> str:
    return f"{abs(vector):.1f} mm/s at {cmath.phase(vector) * 180 / cmath.pi % 360:.0f}°"


FAULT = Fault(80, rule, ("order1",), checks=checks, occasional=MOVED)
