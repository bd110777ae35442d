"""The machine, and where on it each sensor sits."""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from edge.config.bearing_settings import BearingSettings, MachineBearings
from edge.config.scada import Topic
from edge.config.section import ConfigSection, Positive


def _rotor_name(name: str) -> str:
    """It becomes part of tags' names, and Prometheus allows no other characters there."""
    if not re.fullmatch(r"[A-Za-z]\w{0,31}", name, re.ASCII):
        raise ValueError('begin with a letter, and use up to 32 of A to Z, digits and _, as in "stage2"')
    return name


Ratio = Annotated[float, Field(ge=0.01, le=100)]
Millimetres = Annotated[float, Field(ge=20, le=50_000)]
Density = Annotated[float, Field(ge=0.4, le=2.5)]
RotorName = Annotated[str, AfterValidator(_rotor_name)]
Standard = Literal["14694-BV-3", "14694-BV-4", "20816-3-medium", "20816-3-large"]

FRAME_TURNS = 36
"""A frame's turns at the nominal speed. Bearings need 16, and a drive may go a little under half speed."""
LONGEST_DEFAULT_FRAME_S = 20.0


def check_lowest_rpm(lowest_rpm: float | None, rpm: float | None) -> None:
    if lowest_rpm and rpm and lowest_rpm >= 0.9 * rpm:
        raise ValueError("lowest_rpm must be under 90 % of rpm, or a running fan would count as stopped")


class SiteLimits(ConfigSection):
    """A sensor's own outrank the machine's."""

    velocity_limits_mm_s: tuple[Positive, Positive, Positive] | None = None
    """Your own limits: as new, alarm, shutdown."""
    acceleration_limit_g: Positive | None = None
    """RMS that is severe and raises `anomaly`. Left out, it is 2, or 5 with `teeth`."""
    temperature_limits_c: tuple[Positive, Positive] | None = None
    """Alarm and severe. Left out, 85 and 95."""

    @model_validator(mode="after")
    def _limits_rise(self) -> Self:
        if (limits := self.velocity_limits_mm_s) and not limits[0] <= limits[1] <= limits[2]:
            raise ValueError("velocity_limits_mm_s must rise: as new, alarm, shutdown")
        if self.temperature_limits_c and self.temperature_limits_c[0] > self.temperature_limits_c[1]:
            raise ValueError("temperature_limits_c must rise: alarm, severe")
        return self


class Machine(SiteLimits, MachineBearings):
    """Whatever is left out is not assessed. This bearing serves every sensor that names none."""

    rpm: Annotated[float, Field(ge=10, le=100_000)] | None = None
    """Nominal speed of the impeller's shaft."""
    lowest_rpm: Annotated[float, Field(ge=1, le=100_000)] | None = None
    """Below this speed the fan has stopped, unless a drive commands it. Left out, 30 % of `rpm`."""
    power_kw: Annotated[float, Field(gt=0, le=100_000)] | None = None
    """Motor power. It chooses the `standard`."""
    mounting: Literal["rigid", "flexible"] | None = None
    """How the fan is supported. Left out, it counts as flexible, but alarms by 7.1 mm/s."""
    standard: Standard | None = None
    """The table of [velocity limits](diagnosis.md#limits-on-levels)."""
    blades: Annotated[int, Field(ge=2, le=200)] | None = None
    """Number of impeller blades."""
    teeth: Annotated[int, Field(ge=5, le=1000)] | None = None
    """Teeth of the gear on the shaft whose speed is `rpm`."""
    mating_teeth: Annotated[int, Field(ge=5, le=1000)] | None = None
    """Teeth of the gear that it meshes with."""
    belt_order: Annotated[float, Field(ge=0.02, le=2)] | None = None
    """Laps of the belt for each turn of the shaft."""
    motor_pulley_mm: Millimetres | None = None
    """The pitch diameter of the motor's pulley."""
    fan_pulley_mm: Millimetres | None = None
    """The pitch diameter of the fan's pulley."""
    belt_length_mm: Millimetres | None = None
    """The belt's pitch length. With the pulleys, it takes the place of `belt_order`."""
    poles: Annotated[int, Field(ge=2, le=40, multiple_of=2)] | None = None
    """Poles of the induction motor."""
    rotor_bars: Annotated[int, Field(ge=10, le=400)] | None = None
    """Bars in the motor's rotor."""
    line_hz: Annotated[float, Field(ge=1, le=1000)] | None = None
    """Supply frequency. Left out, the hum of both 50 Hz and 60 Hz is recognised."""
    pulses_per_turn: Annotated[int, Field(ge=1, le=4096)] = 1
    """The tachometer's pulses in each turn."""
    rotor: RotorName = "rotor1"
    """With `[[rotors]]`: the first rotor's name."""
    air_density_kg_m3: Density | None = None
    """At the fan's inlet, for the stall margin by pressure. Left out, that of the stall points."""
    speed_topic: Topic | None = None
    """The `topic` of the process value `speed_rpm`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_lowest_rpm(self.lowest_rpm, self.rpm)
        if self.mating_teeth and not self.teeth:
            raise ValueError("mating_teeth needs teeth")
        return self

    @model_validator(mode="after")
    def _belts_fit(self) -> Self:
        pulleys = [each for each in (self.motor_pulley_mm, self.fan_pulley_mm) if each]
        if len(pulleys) == 1 or (self.belt_length_mm and not pulleys):
            raise ValueError("a belt drive needs both motor_pulley_mm and fan_pulley_mm")
        if self.belt_length_mm and self.belt_order:
            raise ValueError("give belt_length_mm or belt_order, not both")
        if self.belt_length_mm and self.belt_length_mm < (1 + math.pi / 2) * sum(pulleys):
            raise ValueError("belt_length_mm is too short to go round the two pulleys")
        return self

    @property
    def motor_ratio(self) -> float:
        """The motor's speed over the fan's, if the belts did not slip."""
        return (
            self.fan_pulley_mm / self.motor_pulley_mm if self.fan_pulley_mm and self.motor_pulley_mm else 1.0
        )

    @property
    def belt_laps(self) -> float | None:
        """For each turn of the fan."""
        return (
            math.pi * self.fan_pulley_mm / self.belt_length_mm
            if self.fan_pulley_mm and self.belt_length_mm
            else self.belt_order
        )


class Placement(SiteLimits, BearingSettings):
    """What one accelerometer listens to."""

    housing: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """Sensors that name the same housing raise one alarm for one fault."""
    part: Literal["fan", "motor"] = "fan"
    """What the housing belongs to. The advice follows it, and with pulleys so does the speed."""
    direction: Literal["radial", "horizontal", "vertical", "axial"] = "radial"
    """All axial sensors must point the same way, as their phases are compared."""
    shaft_ratio: Ratio = 1.0
    """With gears: this sensor's shaft speed, divided by `machine.rpm`."""


class Analysis(ConfigSection):
    """Windows, frames and the baseline."""

    hop: Annotated[int, Field(ge=64, le=120_000)] = 2048
    """Samples from one window's start to the next."""
    frame_s: Annotated[float, Field(ge=0.5, le=60)] = 4.0
    """Length of a frame. Left out, it is longer below 540 rpm."""
    frame_hop_s: Annotated[float, Field(ge=0.25, le=60)] = 2.0
    """Time from one frame to the next. Left out, it grows with the frame."""
    learn_baseline: bool = True
    """If false, only `fanwatch baseline learn` starts a baseline."""
    baseline_hours: Annotated[float, Field(ge=0.005, le=2000)] = 24.0
    """Steady running at each speed that a baseline is learnt from. It is then frozen."""

    @model_validator(mode="after")
    def _frames_meet(self) -> Self:
        if self.frame_hop_s > self.frame_s:
            raise ValueError("frame_hop_s is longer than frame_s, so some of the signal would go unseen")
        return self

    def at_speed(self, rpm: float | None) -> Self:
        """With frames long enough for a shaft this slow, unless their length was set."""
        needed_s = min(math.ceil(FRAME_TURNS * 60 / rpm), LONGEST_DEFAULT_FRAME_S) if rpm else 0
        if needed_s <= self.frame_s or "frame_s" in self.model_fields_set:
            return self
        hop_s = self.frame_hop_s if "frame_hop_s" in self.model_fields_set else needed_s / 2
        # They stay unset, so that another speed laid over the configuration chooses again.
        settings = dict(self) | {"frame_s": float(needed_s), "frame_hop_s": hop_s}
        return self.model_construct(self.model_fields_set, **settings)
