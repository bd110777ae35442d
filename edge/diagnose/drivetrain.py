"""The frequencies that a machine makes, as one sensor hears them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from edge.config import Config
from edge.config.bearings import Bearing, Candidate
from edge.config.machine import Machine
from edge.records import Line

DefectKind = Literal["inner_race", "outer_race", "ball", "cage"]
DEFECTS: tuple[DefectKind, ...] = get_args(DefectKind)
BELT_ORDERS = 8
"""Convention. Above this, a belt's harmonics are faint, and so dense that any line would lie on one."""
SHORT_NAMES = {"inner_race": "BPFI", "outer_race": "BPFO", "ball": "2×BSF", "cage": "FTF"}
SAME_SHAFT_HZ = 0.5
"""Derived: two bins of a frame. Shafts that are closer than this make one line, which beats."""
SUM_TONES = ((1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1))
"""Convention. Two rotors' blades meet at sums of these multiples of their blade passes."""


class OtherRotor(NamedTuple):
    """Another rotor that runs in the same casing."""

    name: str
    hz: float
    blades: int


@dataclass(frozen=True, slots=True)
class Defect:
    """How often one defect of one bearing would strike. `tolerance` is the share that `hz` may be out by.

    A defect meets the load once a turn of whatever carries it, which gives sidebands `spacing_hz` apart.
    Unbalance carries the load round to an outer race.
    """

    kind: DefectKind
    hz: float
    spacing_hz: float
    tolerance: float
    bearing: Bearing


@dataclass(frozen=True)
class Drivetrain:
    """`shaft_hz` is the shaft under the sensor. `belt_slip` is the motor's speed over what the fan's needs.

    `twice_supply_hz` begins with the likeliest.
    """

    shaft_hz: float
    other_shafts_hz: tuple[float, ...] = ()
    twice_supply_hz: tuple[float, ...] = ()
    bearings: tuple[Bearing, ...] = ()
    sleeve: bool = False
    housing: str | None = None
    part: str = "fan"
    direction: str = "radial"
    blade_pass_hz: float | None = None
    mesh_hz: float | None = None
    gears_hz: tuple[float, ...] = ()
    motor_hz: float | None = None
    pole_pass_hz: float | None = None
    bar_pass_hz: float | None = None
    belted: bool = False
    belt_hz: float | None = None
    belt_slip: float | None = None
    rotors: tuple[OtherRotor, ...] = ()

    @cached_property
    def rotor_lines(self) -> dict[str, float]:
        """The blade pass of the other rotors and the sum tones, by name."""
        lines: dict[str, float] = {}
        for name, hz, blades in self.rotors:
            lines |= {f"{k}× blade pass of {name}".removeprefix("1× "): k * blades * hz for k in (1, 2, 3)}
            for own, other in SUM_TONES:
                sum_hz = own * (self.blade_pass_hz or 0) + other * blades * hz
                lines[f"sum tone {own}+{other} with {name}"] = sum_hz
        return lines

    @cached_property
    def others(self) -> dict[str, float]:
        """The rest of what turns or hums, by name."""
        others = {f"the shaft at {60 * hz:.0f} rpm": hz for hz in self.other_shafts_hz}
        others |= {f"blade pass of {each.name}": each.blades * each.hz for each in self.rotors}
        others |= {"belt": self.belt_hz} if self.belt_hz else {}
        return others | {f"twice line frequency ({hz / 2:.3g} Hz)": hz for hz in self.twice_supply_hz}

    @cached_property
    def defects(self) -> list[Defect]:
        tried = ((bearing, candidate) for bearing in self.bearings for candidate in bearing.candidates)
        return [defect for bearing, candidate in tried for defect in self._defects(bearing, candidate)]

    def _defects(self, bearing: Bearing, candidate: Candidate) -> tuple[Defect, ...]:
        inner, outer, spin, cage = (order * self.shaft_hz for order in candidate.orders)
        tolerance = candidate.tolerance
        return (
            Defect("inner_race", inner, self.shaft_hz, tolerance.inner, bearing),
            Defect("outer_race", outer, self.shaft_hz, tolerance.outer, bearing),
            Defect("ball", 2 * spin, cage, tolerance.spin, bearing),
            Defect("cage", cage, 0.0, tolerance.cage, bearing),
        )

    @cached_property
    def markers(self) -> tuple[Line, ...]:
        """The defects' rates. For a bearing whose orders are estimated, they are the likeliest ones."""
        lines = {f"{order}×": order * self.shaft_hz for order in (1, 2, 3)}
        named = lines | {"BPF": self.blade_pass_hz, "GMF": self.mesh_hz, "belt": self.belt_hz}
        named |= {f"BPF {each.name}": each.blades * each.hz for each in self.rotors}
        likeliest = (
            each for bearing in self.bearings for each in self._defects(bearing, bearing.candidates[0])
        )
        return (
            *(Line(name, hz, "velocity") for name, hz in named.items() if hz),
            Line("1×", self.shaft_hz, "envelope"),
            *(Line(SHORT_NAMES[each.kind], each.hz, "envelope") for each in likeliest),
        )

    def top_hz(self, name: str) -> float:
        """How far the harmonics of one of the `others` reach."""
        return (BELT_ORDERS + 0.5) * (self.belt_hz or 0) if name == "belt" else math.inf

    def name_of(self, hz: float, within_hz: float) -> str | None:
        """What an analyst would call a line."""
        named = {
            "blade pass": self.blade_pass_hz,
            "gear mesh": self.mesh_hz,
            "rotor-bar pass": self.bar_pass_hz,
            **self.rotor_lines,
        }
        for name, line_hz in named.items():
            if line_hz and abs(hz - line_hz) <= within_hz:
                return name
        misses = {
            f"{order}× {name}".removeprefix("1× " if name else "").strip(): abs(hz - order * rate_hz)
            for name, rate_hz in ({"": self.shaft_hz} | self.others).items()
            if (order := round(hz / rate_hz))
            and abs(hz - order * rate_hz) <= within_hz
            and hz < self.top_hz(name)
        }
        return min(misses, key=misses.__getitem__, default=None)


def supplies_hz(machine: Machine) -> tuple[float, ...]:
    return (machine.line_hz,) if machine.line_hz else (50.0, 60.0)


class Motor(NamedTuple):
    """`hz` was `found` in the vibration, or else follows from the fan's. `supply_hz` is a drive's output."""

    hz: float
    found: bool = False
    supply_hz: float | None = None


def drivetrain(
    config: Config, channel: str, fan_hz: float, motor: Motor, beside: Sequence[OtherRotor] = ()
) -> Drivetrain:
    machine, sensor = config.machine, config.sensor(channel)
    gears = _gear_ratios(machine)
    ratios = sorted({1.0, machine.motor_ratio, *gears, *(each.shaft_ratio for each in config.channels)})
    shafts_hz = {ratio: motor.hz if ratio == machine.motor_ratio else ratio * fan_hz for ratio in ratios}
    supplies = (*filter(None, [motor.supply_hz]), *supplies_hz(machine))
    return Drivetrain(
        shafts_hz[sensor.shaft_ratio],
        (
            *(hz for ratio, hz in shafts_hz.items() if abs(ratio / sensor.shaft_ratio - 1) > 0.002),
            *(each.hz for each in beside if abs(each.hz - fan_hz) > SAME_SHAFT_HZ),
        ),
        tuple(2 * hz for hz in dict.fromkeys(supplies)),
        machine.bearings_at(sensor),
        machine.is_sleeve_at(sensor),
        sensor.housing and sensor.housing.casefold(),
        sensor.part,
        sensor.direction,
        machine.blades and machine.blades * fan_hz,
        machine.teeth and machine.teeth * fan_hz,
        tuple(ratio * fan_hz for ratio in gears),
        rotors=tuple(beside),
        **_of_the_motor(machine, motor),
        **_of_the_belts(machine, motor, fan_hz),
    )


def _gear_ratios(machine: Machine) -> list[float]:
    """Each gear's speed over the fan's."""
    if not machine.teeth:
        return []
    return [1.0, machine.teeth / machine.mating_teeth] if machine.mating_teeth else [1.0]


def _of_the_motor(machine: Machine, motor: Motor) -> dict[str, Any]:
    return {
        "motor_hz": motor.hz,
        "pole_pass_hz": 2 * motor.supply_hz - machine.poles * motor.hz
        if motor.supply_hz and machine.poles
        else None,
        "bar_pass_hz": machine.rotor_bars and machine.rotor_bars * motor.hz,
    }


def _of_the_belts(machine: Machine, motor: Motor, fan_hz: float) -> dict[str, Any]:
    return {
        "belted": bool(machine.belt_laps or machine.fan_pulley_mm),
        "belt_hz": machine.belt_laps and machine.belt_laps * fan_hz,
        "belt_slip": motor.hz / machine.motor_ratio / fan_hz if motor.found else None,
    }
