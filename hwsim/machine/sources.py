"""The lines, impacts and noise that shake a fan's housings, and those of a healthy fan.

A line's velocity at a sensor is a complex number, so it has a phase. A rotating force reaches the vertical
sensor a quarter of a turn after the horizontal one. A force that keeps its direction reaches both in
phase, or in opposite phase.
"""

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hwsim.machine.layout import Housing

Law = Literal["rotating", "forced", "air", "magnetic", "outside"]
"""How a line's velocity follows the speed: see `SimulatedMachine._law`."""


class Motion(NamedTuple):
    horizontal: complex
    vertical: complex
    axial: complex


class ExcitationLine(NamedTuple):
    """Its frequency is the sum of these `multiples` of named frequencies. `mm_s` is by sensor, as RMS."""

    multiples: Mapping[str, float]
    mm_s: Mapping[int, complex]
    law: Law


class Impacts(NamedTuple):
    """So many for each turn of the housing's shaft. The load zone modulates them at `load_order`."""

    order: float
    g: float
    load_order: float = 0.0
    jitter: float = 0.01


@dataclass(frozen=True)
class Excitation:
    """All at size 1 and full speed.

    `friction_g` is high-frequency noise at the housing. `turbulence` adds so many times the usual flow
    noise, and `rumble` is the velocity of low-frequency noise, in the units of the lines. `pulsation` is the
    share by which all noise swings with each surge.
    """

    housing: Housing
    lines: Sequence[ExcitationLine] = ()
    impacts: Impacts | None = None
    friction_g: float = 0.0
    turbulence: float = 0.0
    rumble: float = 0.0
    pulsation: float = 0.0
    belt_slip: float = 0.0
    heat_c: float = 0.0


@dataclass
class Place:
    """A housing where a force acts, and how the other housings of the machine feel that force."""

    housing: Housing
    housings: Sequence[Housing]
    random: np.random.Generator
    heavy_spot: complex = 1
    vertical: float = 0.7
    """A pedestal is stiffer vertically, so it moves by this share of its horizontal motion."""

    def line(
        self,
        multiples: float | Mapping[str, float],
        mm_s: complex,
        motion: Motion,
        law: Law = "forced",
        other_end: Motion | complex = 0.6,
        other_part: Motion | complex = 0.3,
    ) -> ExcitationLine:
        """A number for `multiples` is an order of this shaft. Other housings feel the motion multiplied."""
        here, vectors = self.housing, {}
        for housing in self.housings:
            share = 1 if housing is here else other_end if housing.part == here.part else other_part
            if housing.rotor != here.rotor:
                share = 0.25
            shares = share if isinstance(share, Motion) else Motion(share, share, share)
            for row, direction in housing.rows:
                vectors[row] = mm_s * getattr(motion, direction) * getattr(shares, direction)
        return ExcitationLine(
            multiples if isinstance(multiples, Mapping) else {here.shaft: multiples}, vectors, law
        )

    def rate(self, name: str) -> str:
        return f"{self.housing.rotor.name} {name}"

    def phase(self) -> complex:
        return cmath.exp(2j * math.pi * self.random.random())

    def about(self, mm_s: float) -> complex:
        """Within a third of this size, at any phase."""
        return mm_s * self.random.uniform(0.7, 1.3) * self.phase()

    def near_heavy_spot(self) -> complex:
        """A direction in which more 1× adds to the fan's own, and does not balance it by luck."""
        return self.heavy_spot * cmath.exp(1j * self.random.uniform(-1.2, 1.2))

    def rotating(self, axial: float = 0.12) -> Motion:
        return Motion(1, -1j * self.vertical, axial)

    def in_one_direction(self, axial: float = 0.15) -> Motion:
        angle = self.random.uniform(0.3, 1.1) * self.random.choice([-1, 1])
        horizontal, vertical = math.cos(angle), self.vertical * math.sin(angle)
        largest = max(horizontal, abs(vertical))
        return Motion(horizontal / largest, vertical / largest, axial)


def healthy_impeller(at: Place) -> Iterator[ExcitationLine]:
    """The sources of a healthy impeller, relative to its residual unbalance."""
    random, blades, fan = at.random, at.housing.rotor.blades, at.rate("fan")
    yield at.line({fan: 1}, at.heavy_spot, at.rotating(random.uniform(0.1, 0.4)), "rotating", 0.75, 0.5)
    yield at.line({fan: 2}, at.about(random.uniform(0.08, 0.3)), at.in_one_direction(0.6), other_part=-0.7)
    yield at.line({fan: 3}, at.about(random.uniform(0.03, 0.1)), at.in_one_direction(0.6), other_part=-0.7)
    blade_pass = random.uniform(0.1, 0.5)
    yield at.line({fan: blades}, at.about(blade_pass), at.in_one_direction(0.7), "air", 0.8, 0.4)
    yield at.line({fan: 2 * blades}, at.about(0.2 * blade_pass), at.in_one_direction(0.7), "air", 0.8, 0.4)


def healthy_motor(at: Place) -> Iterator[ExcitationLine]:
    """The sources of a healthy motor and its belts, relative to the impeller's residual unbalance."""
    hum = at.about(at.random.uniform(0.03, 0.15))
    yield at.line({at.rate("supply"): 2}, hum, at.in_one_direction(), "magnetic", 0.9)
    if at.housing.rotor.belt:
        yield at.line({at.rate("motor"): 1}, at.about(0.5), at.rotating(0.2), "rotating", 0.8)
        for multiple in (1, 2):
            yield at.line({at.rate("belt"): multiple}, at.about(0.08), at.in_one_direction(), other_part=-0.8)
