"""The whole configuration: one machine, its sensors, and where the results go."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from edge.config.bands import MOST_BANDS, Band, check_bands
from edge.config.daq import Daq, Tachometer, Wiring, tachometer_name
from edge.config.history import HistorySettings, Web
from edge.config.machine import Analysis, Machine, Placement
from edge.config.plc import Modbus, Opcua
from edge.config.process import ProcessInput
from edge.config.rotors import MAX_ROTORS, Rotor, check_rotors
from edge.config.scada import Alarms, Mqtt, TopicName
from edge.config.section import ConfigSection
from edge.config.stall import MOST_STALL_POINTS, StallPoint, check_stall_points
from edge.config.times import zone_named
from edge.records import MAX_CHANNELS


class Sensor(Placement, Wiring):
    """One accelerometer."""

    name: TopicName
    """Its name in alarms, tags and recordings."""
    rotor: str | None = None
    """The rotor that it is on. Left out, the first."""
    modbus_address: Annotated[int, Field(ge=6000, le=65_400, multiple_of=100)] | None = None
    """Its first register. By default it follows from the name."""


class Model(ConfigSection):
    """The [classifier](training.md). There is none by default."""

    file: str | None = None
    """An `.onnx` file, or the name of a shipped model."""
    channels: tuple[str, ...] | None = None
    """The channels to feed it, in its order, where their names are not the ones it was trained with."""


class Config(ConfigSection):
    """One fan."""

    name: TopicName = "fan"
    """The fan's name, unique on a broker."""
    state: Path | None = None
    """The state folder. By default systemd's, or the user's."""
    timezone: str = "UTC"
    """How times are shown and typed, such as `Australia/Perth`."""
    machine: Machine = Field(default_factory=Machine)
    rotors: Annotated[tuple[Rotor, ...], Field(max_length=MAX_ROTORS - 1)] = ()
    channels: Annotated[tuple[Sensor, ...], Field(max_length=MAX_CHANNELS)] = ()
    process: Annotated[tuple[ProcessInput, ...], Field(max_length=MAX_CHANNELS + 6 + 3 * MAX_ROTORS)] = ()
    bands: Annotated[tuple[Band, ...], Field(max_length=MOST_BANDS)] = ()
    stall_points: Annotated[tuple[StallPoint, ...], Field(max_length=MOST_STALL_POINTS)] = ()
    daq: Daq = Field(default_factory=Daq)
    model: Model = Field(default_factory=Model)
    analysis: Analysis = Field(default_factory=Analysis, validate_default=True)
    alarms: Alarms = Field(default_factory=Alarms)
    mqtt: Mqtt = Field(default_factory=Mqtt)
    modbus: Modbus | None = None
    opcua: Opcua | None = None
    history: HistorySettings = Field(default_factory=HistorySettings)
    web: Web = Field(default_factory=Web)

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        zone_named(name)
        return name

    @field_validator("channels")
    @classmethod
    def _motors_turn_with_their_pulley(
        cls, channels: tuple[Sensor, ...], info: ValidationInfo
    ) -> tuple[Sensor, ...]:
        ratio = info.data["machine"].motor_ratio if "machine" in info.data else 1
        return tuple(
            each.model_copy(update={"shaft_ratio": ratio}) if each.part == "motor" and ratio != 1 else each
            for each in channels
        )

    @field_validator("analysis")
    @classmethod
    def _frames_hold_enough_turns(cls, analysis: Analysis, info: ValidationInfo) -> Analysis:
        rotors = filter(None, (info.data.get("machine"), *info.data.get("rotors", ())))
        return analysis.at_speed(min((each.rpm for each in rotors if each.rpm), default=None))

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [sensor.name.casefold() for sensor in self.channels]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two channels are named {min(twice)!r}")
        return self

    @model_validator(mode="after")
    def _modbus_addresses_differ(self) -> Self:
        addresses = [sensor.modbus_address for sensor in self.channels if sensor.modbus_address]
        if twice := {address for address in addresses if addresses.count(address) > 1}:
            raise ValueError(f"two channels have modbus_address = {min(twice)}")
        return self

    @model_validator(mode="after")
    def _rotors_fit(self) -> Self:
        check_rotors(self)
        return self

    @model_validator(mode="after")
    def _process_values_fit(self) -> Self:
        inputs = self.process_inputs
        labels = [each.label.casefold() for each in inputs]
        if twice := {label for label in labels if labels.count(label) > 1}:
            also = "; machine.speed_topic counts as one" if self.machine.speed_topic else ""
            raise ValueError(f"process: {min(twice)} is given twice{also}")
        names = [sensor.name for sensor in self.channels]
        for each in inputs:
            if each.channel and names and each.channel not in names:
                raise ValueError(f"process: {each.channel!r} is not one of the channels {', '.join(names)}")
        check_stall_points(self.stall_points, inputs)
        return self

    @model_validator(mode="after")
    def _bands_fit(self) -> Self:
        check_bands(self.bands, [sensor.name for sensor in self.channels])
        return self

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        ports = [table.port for table in (self.web, self.modbus, self.opcua) if table and table.port]
        if len(set(ports)) < len(ports):
            raise ValueError("the page, Modbus and OPC UA each need a port of their own")
        return self

    @property
    def process_inputs(self) -> tuple[ProcessInput, ...]:
        """Every process value, with `machine.speed_topic` as one, and its channel or rotor spelt as named."""
        inputs = tuple(map(self._spelt_as_named, self.process))
        topic = self.machine.speed_topic
        return (*inputs, ProcessInput(name="speed_rpm", topic=topic)) if topic else inputs

    @property
    def rotor_names(self) -> tuple[str, ...]:
        """Empty for a fan with one rotor, which needs no name."""
        return (self.machine.rotor, *(each.name for each in self.rotors)) if self.rotors else ()

    @property
    def tachometers(self) -> tuple[Tachometer, ...]:
        """Those that are wired, in the order of their rotors."""
        inputs = [(tachometer_name(), "daq.tachometer", self.daq.tachometer)] + [
            (tachometer_name(each.name), f"rotors[{number}].tachometer", each.tachometer)
            for number, each in enumerate(self.rotors, 1)
        ]
        return tuple(Tachometer(name, key, typed) for name, key, typed in inputs if typed is not None)

    def rotor_number(self, name: str | None) -> int:
        """From 0, for the `rotor` of a channel or of a process value."""
        return [each.casefold() for each in self.rotor_names].index(name.casefold()) if name else 0

    def rotor_at(self, channel: str) -> str:
        """The name of the rotor that this sensor is on."""
        return (self.rotor_names or [self.machine.rotor])[self.rotor_number(self.sensor(channel).rotor)]

    def of_rotor(self, number: int) -> Self:
        """As if this rotor were the first, with only its own channels. `rotors` then holds the others."""
        if not self.rotors:
            return self
        first = Rotor.model_construct(
            name=self.machine.rotor, rpm=self.machine.rpm, blades=self.machine.blades
        )
        rotors = [first, *self.rotors]
        own = rotors.pop(number)
        channels = tuple(each for each in self.channels if self.rotor_number(each.rotor) == number)
        machine = own.as_machine(self.machine) if number else self.machine
        return self.model_copy(update={"machine": machine, "rotors": tuple(rotors), "channels": channels})

    def for_recording(self, rpm: float | None) -> Self:
        """With frames long enough for the speed that a recording states, where none is configured."""
        return self.model_copy(update={"analysis": self.analysis.at_speed(self.machine.rpm or rpm)})

    def housing_of(self, name: str) -> tuple[str, ...]:
        """The channels that share a housing with this one, and itself."""
        own = (self.sensor(name).housing or "").casefold()
        return tuple(
            each.name for each in self.channels if own and (each.housing or "").casefold() == own
        ) or (name,)

    def sensor(self, name: str) -> Sensor:
        """The settings of a channel, or the defaults if it has none."""
        matches = (sensor for sensor in self.channels if sensor.name.casefold() == name.casefold())
        return next(matches, None) or _unconfigured(name)

    def _spelt_as_named(self, process: ProcessInput) -> ProcessInput:
        if process.rotor:
            return process.model_copy(update={"rotor": self.rotor_names[self.rotor_number(process.rotor)]})
        if process.channel:
            return process.model_copy(update={"channel": self.sensor(process.channel).name})
        return process


@lru_cache(4 * MAX_CHANNELS)
def _unconfigured(name: str) -> Sensor:
    return Sensor.model_construct(name=name)
