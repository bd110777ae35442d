"""The site's own bands: parts of one sensor's spectrum, each with its own levels and advice."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from edge.config.scada import TopicName
from edge.config.section import ConfigSection

MOST_BANDS = 64
TAG_PREFIX = "band_"
MODBUS_ADDRESSES = range(5000, 6000, 4)
"""A band has its value in two registers, and its quality in the third."""


def _one_line(text: str) -> str:
    """A long text may be broken over several lines of the file."""
    if not (line := " ".join(text.split())).isprintable() or not line:
        raise ValueError("give plain words, with no control characters")
    return line


Edge = Annotated[float, Field(gt=0, le=100_000)]
Level = Annotated[float, Field(ge=1e-6, le=10_000)]


class Band(ConfigSection):
    """A band of your own. Its level is an RMS: in mm/s for velocity, and otherwise in g."""

    name: TopicName
    """Its name in alarms and tags."""
    channel: TopicName
    """The sensor."""
    hz: tuple[Edge, Edge] | None = None
    """Its low and high end."""
    orders: tuple[Edge, Edge] | None = None
    """Or the same in multiples of the speed of the sensor's shaft."""
    quantity: Literal["velocity", "acceleration", "envelope"] = "velocity"
    """The envelope is that of the acceleration from 1 to 10 kHz."""
    limits: tuple[Level, Level] | None = None
    """Alarm and severe."""
    harmless_up_to: Level | None = None
    """Up to this level, the band's tones are no fault."""
    advice: Annotated[str, Field(max_length=300), AfterValidator(_one_line)] | None = None
    """What its alarm tells people to do."""
    modbus_address: (
        Annotated[int, Field(ge=MODBUS_ADDRESSES[0], le=MODBUS_ADDRESSES[-1], multiple_of=4)] | None
    ) = None
    """Its first register. By default it follows from the name."""

    @model_validator(mode="after")
    def _has_a_range_and_levels(self) -> Self:
        if bool(self.hz) == bool(self.orders):
            raise ValueError("give either hz or orders, as [low, high]")
        if (ends := self.hz or self.orders) and ends[0] >= ends[1]:
            raise ValueError(f"{'hz' if self.hz else 'orders'} must rise: low, high")
        if bool(self.limits) == bool(self.harmless_up_to):
            raise ValueError("give either limits, as [alarm, severe], or harmless_up_to")
        if self.limits and self.limits[0] > self.limits[1]:
            raise ValueError("limits must rise: alarm, severe")
        if self.harmless_up_to and self.quantity == "envelope":
            raise ValueError("an envelope cannot be marked as harmless, as that could hide a damaged bearing")
        return self

    @property
    def levels(self) -> tuple[float, ...]:
        """The levels for the alarm and for `severe`. A known tone has only the first."""
        return self.limits or (self.harmless_up_to or 0.0,)

    @property
    def unit(self) -> str:
        return "mm/s" if self.quantity == "velocity" else "g"

    @property
    def tag(self) -> str:
        """The tag's name within its channel. It ends in the unit, so that a trend never mixes two units."""
        return f"{TAG_PREFIX}{self.name}_{self.unit.replace('/', '_')}"

    def is_on(self, channel: str) -> bool:
        return self.channel.casefold() == channel.casefold()


def band_tag_names(bands: Sequence[Band], channel_names: Sequence[str]) -> dict[str, Band]:
    """The bands on these channels, by the whole names of their tags."""
    return {f"{name}/{band.tag}": band for name in channel_names for band in bands if band.is_on(name)}


def name_and_unit(tag: str) -> tuple[str, str] | None:
    """The name and unit of the band that has this tag within its channel, or None for any other tag."""
    found = re.fullmatch(f"{TAG_PREFIX}(.+)_(mm_s|g)", tag)
    return (found[1], found[2].replace("_", "/")) if found else None


def check_bands(bands: Sequence[Band], channel_names: Sequence[str]) -> None:
    """Sparkplug turns punctuation into underscores, so names must differ by more than that."""
    taken: dict[object, Band] = {}
    for band in bands:
        if channel_names and not any(map(band.is_on, channel_names)):
            raise ValueError(f"bands: {band.channel!r} is not one of the channels {', '.join(channel_names)}")
        name = band.channel.casefold(), re.sub(r"\W", "_", band.name.casefold())
        if (other := taken.setdefault(name, band)) is not band:
            raise ValueError(
                f"bands: {other.name!r} and {band.name!r} on {band.channel} need different names"
            )
        if band.modbus_address and taken.setdefault(band.modbus_address, band) is not band:
            raise ValueError(f"two bands have modbus_address = {band.modbus_address}")
