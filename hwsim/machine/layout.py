"""The rotors and bearing housings of a fan, as its configuration describes them."""

from dataclasses import dataclass

import numpy as np

from edge.config import Config
from edge.config.bearings import Orders, orders_from
from edge.config.machine import Machine
from edge.config.rig import Sensor

USUAL_RPM = 1480.0
USUAL_BLADES = 11
USUAL_ORDERS = orders_from(13, 0.17, 1)
"""For a bearing that the configuration does not describe."""


@dataclass(frozen=True)
class Belt:
    """`fan_turns` and `laps` are for each turn of the motor, with no slip."""

    fan_turns: float
    laps: float


@dataclass(frozen=True)
class RotorLayout:
    """An impeller with its induction motor. `rpm` is the impeller's at full speed and load."""

    name: str
    rpm: float
    blades: int
    line_hz: float
    poles: int
    rotor_bars: int
    belt: Belt | None
    pulses_per_turn: int

    @property
    def motor_hz(self) -> float:
        return self.rpm / 60 / (self.belt.fan_turns if self.belt else 1)

    @property
    def slip(self) -> float:
        """The share by which the loaded motor lags its field. A drive may feed it at any frequency."""
        slip = 1 - self.motor_hz * self.poles / 2 / self.line_hz
        return slip if 0.002 < slip < 0.06 else 0.013


@dataclass(frozen=True)
class Housing:
    """`rows` are its sensors, by direction. A sleeve bearing has no `orders`.

    The impellers of a fan with several rotors hang on their motors' shafts, so each housing is `in_motor`.
    """

    name: str
    rotor: RotorLayout
    part: str
    drive_end: bool
    orders: Orders | None
    rows: tuple[tuple[int, str], ...]
    in_motor: bool = False

    @property
    def shaft(self) -> str:
        """The name of its shaft's frequency. Without a belt, motor and fan turn as one."""
        return f"{self.rotor.name} {self.part if self.rotor.belt else 'fan'}"


def housings_of(config: Config, random: np.random.Generator) -> tuple[Housing, ...]:
    """A part's first housing is at its drive end, unless it has NDE in its name."""
    rotors, housings = rotors_of(config), list[Housing]()
    for names in dict.fromkeys(config.housing_of(each.name) for each in config.channels):
        sensors = {row: each for row, each in enumerate(config.channels) if each.name in names}
        first = config.sensor(names[0])
        name = first.housing or first.name
        rotor, part = rotors[config.rotor_number(first.rotor)], first.part
        taken = any((each.rotor, each.part, each.drive_end) == (rotor, part, True) for each in housings)
        rows = tuple((row, each.direction.replace("radial", "horizontal")) for row, each in sensors.items())
        drive_end = not taken and "nde" not in name.casefold()
        orders, in_motor = _orders(config, first, random), part == "motor" or len(rotors) > 1
        housings.append(Housing(name, rotor, part, drive_end, orders, rows, in_motor))
    return tuple(housings)


def rotors_of(config: Config) -> tuple[RotorLayout, ...]:
    return tuple(_rotor(config.of_rotor(number).machine) for number in range(1 + len(config.rotors)))


def _rotor(machine: Machine) -> RotorLayout:
    belt = None
    if machine.motor_pulley_mm and machine.fan_pulley_mm:
        length_mm = machine.belt_length_mm or 4.3 * (machine.motor_pulley_mm + machine.fan_pulley_mm)
        belt = Belt(
            machine.motor_pulley_mm / machine.fan_pulley_mm, np.pi * machine.motor_pulley_mm / length_mm
        )
    rpm, line_hz = machine.rpm or USUAL_RPM, machine.line_hz or 50.0
    poles = machine.poles or 2 * max(int(60 * line_hz * (belt.fan_turns if belt else 1) / rpm), 1)
    bars = machine.rotor_bars or 34 + 6 * poles
    return RotorLayout(
        machine.rotor,
        rpm,
        machine.blades or USUAL_BLADES,
        line_hz,
        poles,
        bars,
        belt,
        machine.pulses_per_turn,
    )


def _orders(config: Config, sensor: Sensor, random: np.random.Generator) -> Orders | None:
    """The bearing's orders.

    A designation does not fix the geometry, so one of the possible ones is drawn at random.
    """
    if config.machine.is_sleeve_at(sensor):
        return None
    if not (bearings := config.machine.bearings_at(sensor)):
        return USUAL_ORDERS
    candidates = bearings[0].candidates
    return candidates[random.integers(len(candidates))].orders
