"""A rig's configuration, checked against its module's profile and turned into driver settings."""

import math
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass

from edge.acquire.live import require_channels
from edge.config import Config
from edge.config.rig import Sensor
from edge.errors import ConfigError
from edge.records import Channel, ModuleFlag, Stream
from edge.shipped import FIRMWARE_CONFIG


@dataclass(frozen=True, slots=True)
class Module:
    """A profile from `firmware-config/modules.toml`, which explains the fields."""

    name: str
    inputs: int
    range_v: float
    excitation_ma: float
    top_rate_hz: float
    divisors: Sequence[float]
    flags: Sequence[ModuleFlag]
    unconfirmed: Sequence[str]

    def rate_hz(self, wanted_hz: float) -> float | None:
        """The module's lowest rate that is at least the wanted one, to the nearest hertz."""
        rates_hz = [self.top_rate_hz / n for n in self.divisors] or [min(wanted_hz, self.top_rate_hz)]
        return min((rate_hz for rate_hz in rates_hz if rate_hz > wanted_hz - 1), default=None)

    def is_called(self, name: str) -> bool:
        """Whether the name means this module.

        People and drivers write `9234`, `NI-9234` or `NI 9234 (BNC)`.
        """
        return re.findall(r"\d+", name)[:1] == re.findall(r"\d+", self.name)


@dataclass(frozen=True, slots=True)
class Input:
    """One channel of the task. `limit` is in the channel's unit; only an accelerometer has a sensitivity."""

    channel: Channel
    physical: str
    limit: float
    coupling: str
    sensitivity_mv_g: float | None = None
    excitation_ma: float = 0.0

    @property
    def device(self) -> str:
        return self.physical.partition("/")[0]


@dataclass(frozen=True, slots=True)
class TaskPlan:
    """The settings of a task. `stream` is what it should deliver, but the driver may choose another rate."""

    module: Module
    inputs: tuple[Input, ...]
    stream: Stream
    settle_s: float
    standin_port: int | None

    @property
    def devices(self) -> list[str]:
        return list(dict.fromkeys(each.device for each in self.inputs))


def find_module(name: str, key: str) -> Module:
    profiles = tomllib.loads((FIRMWARE_CONFIG / "modules.toml").read_text("utf-8"))
    for known, profile in profiles.items():
        if (module := Module(known, **profile)).is_called(name):
            return module
    raise ConfigError(f"{key}: there is no profile for {name!r}; the modules are {', '.join(profiles)}")


def plan_task(config: Config) -> TaskPlan:
    """Refuses what the module cannot do, without touching the driver."""
    daq = config.daq
    module = find_module(daq.module, "daq.module")
    require_channels(config)
    if (rate_hz := module.rate_hz(daq.rate_hz)) is None:
        raise ConfigError(f"daq.rate_hz: the {module.name} samples at {module.top_rate_hz:g} Hz at most")
    taken: set[str] = set()
    inputs = [
        _accelerometer(sensor, f"channels[{number}]", module, taken)
        for number, sensor in enumerate(config.channels, 1)
    ]
    for tachometer in config.tachometers:
        physical = _physical(tachometer.input, tachometer.key, module, taken)
        inputs.append(Input(Channel(tachometer.name, "V", "tachometer"), physical, module.range_v, "dc"))
    stream = Stream(rate_hz, tuple(each.channel for each in inputs), rpm=config.machine.rpm)
    return TaskPlan(module, tuple(inputs), stream, daq.settle_s, daq.standin_port)


def _accelerometer(sensor: Sensor, key: str, module: Module, taken: set[str]) -> Input:
    physical = _physical(sensor.input or "", f"{key}.input", module, taken)
    if (mv_g := sensor.sensitivity_mv_g) is None:
        raise ConfigError(f"{key}.sensitivity_mv_g: is required; take it from the sensor's calibration sheet")
    # The range is rounded down, because the driver refuses one that is even slightly too wide.
    widest_g = math.floor(module.range_v / mv_g * 1e6) / 1e3
    if (range_g := sensor.range_g or widest_g) > widest_g:
        raise ConfigError(
            f"{key}.range_g: at {mv_g:g} mV/g the {module.name} clips at {widest_g:g} g;"
            " leave the key out, or fit a less sensitive sensor"
        )
    current_ma = module.excitation_ma if sensor.excitation_ma is None else sensor.excitation_ma
    if current_ma not in (0, module.excitation_ma):
        raise ConfigError(
            f"{key}.excitation_ma: the {module.name} supplies {module.excitation_ma:g} mA, or 0 for none"
        )
    if current_ma and sensor.coupling == "dc":
        raise ConfigError(f'{key}.coupling: IEPE current needs "ac"; for a DC sensor set excitation_ma = 0')
    channel = Channel(sensor.name, "g", full_scale=range_g)
    return Input(channel, physical, range_g, sensor.coupling, mv_g, current_ma)


def _physical(typed: str, key: str, module: Module, taken: set[str]) -> str:
    match = re.fullmatch(r"\s*/?([\w-]+)\s*[/\\]\s*ai(\d{1,3})\s*", typed, re.IGNORECASE)
    if not match:
        raise ConfigError(f'{key}: give one analog input, such as "cDAQ1Mod1/ai0"; `nilsdev` lists devices')
    if int(match[2]) >= module.inputs:
        raise ConfigError(f"{key}: the {module.name} has only the inputs ai0 to ai{module.inputs - 1}")
    physical = f"{match[1]}/ai{int(match[2])}"
    if physical.casefold() in taken:
        raise ConfigError(f"{key}: {physical} is already another channel's input")
    taken.add(physical.casefold())
    return physical
