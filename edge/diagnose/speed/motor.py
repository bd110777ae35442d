"""The motor's own speed behind belts that slip, and the frequency that a drive feeds it."""

import math
from collections.abc import Sequence

import numpy as np

from edge.config import Config
from edge.diagnose.drivetrain import Motor, supplies_hz
from edge.diagnose.measure import Measured
from edge.diagnose.speed.search import ShaftSearch
from edge.diagnose.tones import PROMINENT
from edge.dsp.shaft import between_bins
from edge.dsp.spectra import highest_prominence

BELT_CREEP = (0.99, 1.03)
"""Convention. The motor's speed over what the pulleys give, with sound belts."""
BELT_SLIP = (0.95, 1.2)
"""Convention. The same where the pulleys that were given are a little wrong, or the belts slip."""
MOTOR_SLIP = 0.05
"""Convention. An induction motor lags behind its field by no more than this share."""


def find_motor(config: Config, channels: Sequence[Measured], fan_hz: float) -> Motor:
    machine = config.machine
    own = [each for each in channels if config.sensor(each.name).part == "motor"]
    motor = Motor(machine.motor_ratio * fan_hz)
    if machine.fan_pulley_mm and channels:
        search = ShaftSearch([each.spectrum for each in own or channels], machine, 0)
        if hz := _behind_the_belts(search, motor.hz, fan_hz):
            motor = Motor(hz, found=len(own) < len(channels))
    if not machine.poles:
        return motor
    field_hz = machine.poles / 2 * motor.hz
    on_line = (hz for hz in supplies_hz(machine) if 1 < hz / field_hz < 1 + MOTOR_SLIP)
    return motor._replace(supply_hz=_drives_hz(own or channels, field_hz) or next(on_line, None))


def _behind_the_belts(search: ShaftSearch, expected_hz: float, fan_hz: float) -> float | None:
    # A neighbour may be plainer than the motor, so the narrow range is searched first.
    if not ((comb := search.near(expected_hz, BELT_CREEP)) and 1 in comb.harmonics):
        comb = search.near(expected_hz, BELT_SLIP)
    # The fan's harmonics come through the belts, and may be plainer than the motor's.
    return comb.hz if comb and abs(math.remainder(comb.hz / fan_hz, 1)) > MOTOR_SLIP / 2 else None


def _drives_hz(channels: Sequence[Measured], field_hz: float) -> float | None:
    """From the plain line just above the shaft's harmonic at the number of poles, if there is one."""
    step_hz = channels[0].spectrum.step_hz
    first, last = int(2 * field_hz / step_hz) + 2, int(2 * field_hz * (1 + MOTOR_SLIP) / step_hz) + 1
    if not first < last < len(channels[0].spectrum.bins) / 2:
        return None
    prominence = highest_prominence((each.spectrum for each in channels), 2 * last * step_hz)
    at = first + int(prominence[first:last].argmax())
    is_peak = prominence[at] >= max(PROMINENT, prominence[at - 1])
    return float(between_bins(prominence, np.array([at]))[0]) * step_hz / 2 if is_peak else None
