"""The further rotors of a fan whose stages have motors of their own, such as a contra-rotating one."""

from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from edge.config.daq import tachometer_name
from edge.config.machine import Machine, RotorName, check_lowest_rpm
from edge.config.section import ConfigSection
from edge.records import Stream

if TYPE_CHECKING:
    from edge.config.rig import Config

MAX_ROTORS = 4
"""The most rotors, counting the first. Their tags fill half of one Modbus block."""
_SHARED = {
    "power_kw", "mounting", "standard", "line_hz", "bearing", "geometry", "orders", "catalogue",
    "velocity_limits_mm_s", "acceleration_limit_g", "temperature_limits_c",
}  # fmt: skip
"""The keys of `[machine]` that hold for every rotor."""


class Rotor(ConfigSection):
    """A further rotor in the same casing, on its own motor. Limits and bearings are those of `[machine]`."""

    name: RotorName
    """The rotor's name."""
    rpm: Annotated[float, Field(ge=10, le=100_000)]
    """Its nominal speed."""
    blades: Annotated[int, Field(ge=2, le=200)]
    """Its number of blades."""
    lowest_rpm: Annotated[float, Field(ge=1, le=100_000)] | None = None
    """As in `[machine]`. Left out, the same share of `rpm`."""
    poles: Annotated[int, Field(ge=2, le=40, multiple_of=2)] | None = None
    """Poles of the induction motor."""
    rotor_bars: Annotated[int, Field(ge=10, le=400)] | None = None
    """Bars in the motor's rotor."""
    tachometer: Annotated[str, Field(max_length=256)] | None = None
    """Its tachometer's input, given as `daq.tachometer` is."""
    pulses_per_turn: Annotated[int, Field(ge=1, le=4096)] = 1
    """The tachometer's pulses in each turn."""

    @model_validator(mode="after")
    def _runs_above_its_lowest_speed(self) -> Self:
        check_lowest_rpm(self.lowest_rpm, self.rpm)
        return self

    def as_machine(self, first: Machine) -> Machine:
        """What `[machine]` would say if this rotor were the first."""
        defaults = {key: field.default for key, field in Machine.model_fields.items() if key not in _SHARED}
        own = self.model_dump(exclude={"name", "tachometer"}) | {"rotor": self.name}
        if first.lowest_rpm and first.rpm and not self.lowest_rpm:
            own["lowest_rpm"] = first.lowest_rpm / first.rpm * self.rpm
        return first.model_copy(update=defaults | own)


def tachometer_rows(config: "Config", stream: Stream) -> list[int | None]:
    """The row of each rotor's tachometer.

    Those that are not named for a rotor are taken in order, first by the rotors that have one wired.
    """
    rows = {stream.channels[row].name.casefold(): row for row in stream.rows("tachometer")}
    names = [tachometer_name(), *(tachometer_name(each.name) for each in config.rotors)]
    found = {name: rows.pop(name.casefold()) for name in names if name.casefold() in rows}
    in_turn = dict.fromkeys((*(each.name for each in config.tachometers), *names))
    found |= zip([name for name in in_turn if name not in found], rows.values(), strict=False)
    return [found.get(name) for name in names]


def check_rotors(config: "Config") -> None:
    """Refuse rotors that could not be told apart, and a rotor that no sensor would watch."""
    names = [name.casefold() for name in config.rotor_names]
    named = [("channels", each.rotor) for each in config.channels]
    for table, rotor in named + [("process", each.rotor) for each in config.process]:
        if rotor is not None and rotor.casefold() not in names:
            known = (
                f"the rotors are {', '.join(config.rotor_names)}" if names else "there is no [[rotors]] table"
            )
            raise ValueError(f"{table}: no rotor is named {rotor[:64]!r}; {known}")
    if not names:
        return
    if not (config.machine.rpm and config.machine.blades):
        raise ValueError("with [[rotors]], machine.rpm and machine.blades are required, for the first rotor")
    taken = names + [each.name.casefold() for each in config.channels]
    if twice := [name for name in names if taken.count(name) > 1]:
        raise ValueError(f"rotors: {twice[0]!r} is also the name of a channel or of another rotor")
    _check_sensors(config)


def _check_sensors(config: "Config") -> None:
    numbers = {each.name: config.rotor_number(each.rotor) for each in config.channels}
    for number, name in enumerate(config.rotor_names):
        if number not in numbers.values():
            raise ValueError(f'rotors: no sensor is on {name}; give its [[channels]] rotor = "{name}"')
    for name, number in numbers.items():
        if other := next((each for each in config.housing_of(name) if numbers[each] != number), None):
            raise ValueError(f"channels: {name} and {other} share a housing, but are on different rotors")
