"""The live input, and how each sensor is wired to it."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from edge.config.section import ConfigSection

SampleFormat = Literal[
    "f32le", "f64le", "s16le", "s24le", "s32le", "u16le", "f32be", "f64be", "s16be", "s24be", "s32be", "u16be"
]
SOURCES_OF_KEYS = {
    "module": ("ni",),
    "standin_port": ("ni",),
    "device": ("audio",),
    "command": ("stream",),
    "folder": ("stream",),
    "format": ("stream",),
    "unit": ("audio", "stream"),
    "range_v": ("audio", "stream"),
}
"""The keys that only some sources take."""


class Tachometer(NamedTuple):
    """`name` is its channel's, and `key` the setting that gives its `input`."""

    name: str
    key: str
    input: str


def tachometer_name(further_rotor: str | None = None) -> str:
    return f"tach_{further_rotor}" if further_rotor else "tach"


def _default_rate_hz(daq: dict[str, Any]) -> float:
    return 48_000 if daq.get("source") == "audio" else 12_800


def _default_lowest_hz(daq: dict[str, Any]) -> float:
    """Only a device that is built for vibration brings its own scale. Any other is made for hearing."""
    if daq.get("source") == "audio" and (daq.get("unit") or daq.get("range_v")):
        return 20
    return 0.5 if daq.get("source") == "ni" else 2


class Daq(ConfigSection):
    """Where the samples come from."""

    source: Literal["ni", "audio", "stream"] = "ni"
    """NI's hardware, or [another input](inputs.md)."""
    module: Annotated[str, Field(max_length=64)] = "NI 9234"
    """`ni`: the [type](commissioning.md#choose-the-parts) of every input module."""
    standin_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """`ni`: the local port of `fanwatch standin`."""
    device: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """`audio`: a part of its name. By default the calibrated one."""
    command: Annotated[tuple[Annotated[str, Field(pattern=r"^[^\x00]*$")], ...], Field(max_length=256)] = ()
    """`stream`: the program and its arguments. No shell reads them."""
    folder: Path | None = None
    """`stream`: where the command runs. By default the configuration's folder."""
    format: SampleFormat | None = None
    """`stream`: the type of one sample."""
    unit: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """`audio`, `stream`: the samples' [unit or scale](formats.md#units-and-scales)."""
    range_v: Annotated[float, Field(ge=0.001, le=1000)] | None = None
    """`audio`, `stream`: the volts at full scale, where the samples are whole numbers."""
    rate_hz: Annotated[float, Field(ge=2000, le=102_400)] = Field(default_factory=_default_rate_hz)
    """Samples a second. By default 12,800 for `ni`, whose module may round up, and 48,000 for `audio`."""
    lowest_hz: Annotated[float, Field(ge=0, le=200)] = Field(default_factory=_default_lowest_hz)
    """The lowest frequency that the input passes, and so that is watched.
    By default 0.5 for `ni`, 20 for `audio` with `unit` or `range_v`, and otherwise 2."""
    settle_s: Annotated[float, Field(ge=0, le=20)] = 5
    """Signal to discard each time the sensors are powered up."""
    tachometer: Annotated[str, Field(max_length=256)] | None = None
    """The tachometer's input: such as `cDAQ1Mod1/ai3` for `ni`, or else its number."""

    @model_validator(mode="after")
    def _keys_fit_the_source(self) -> Self:
        for key, sources in SOURCES_OF_KEYS.items():
            if getattr(self, key) != Daq.model_fields[key].default and self.source not in sources:
                raise ValueError(f"{key} needs source = " + " or ".join(f'"{each}"' for each in sources))
        return self

    @property
    def states_scale(self) -> bool:
        return bool(self.unit or self.range_v)


class Wiring(ConfigSection):
    """How one accelerometer is connected."""

    input: Annotated[str, Field(max_length=256)] | None = None
    """`ni`: the physical channel, such as `cDAQ1Mod1/ai0`. `audio`: its number, by default in order."""
    sensitivity_mv_g: Annotated[float, Field(ge=0.5, le=20_000)] | None = None
    """From the calibration sheet (mV per m/s² × 9.807)."""
    range_g: Annotated[float, Field(ge=0.1, le=100_000)] | None = None
    """Peak at which the signal counts as clipped. By default the input's."""
    excitation_ma: Annotated[float, Field(ge=0, le=20)] | None = None
    """IEPE current. By default the module's own; 0 for a sensor that is powered from elsewhere."""
    coupling: Literal["ac", "dc"] = "ac"
    """`dc` is only for a sensor without IEPE current."""
