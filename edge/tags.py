"""The table of measurements. Both MQTT dialects, the tag list, trends and metrics follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from edge.status import Status

Value = float | int | bool | str | None
Quality = Literal["good", "uncertain", "bad"]
Datatype = Literal["float", "int", "bool", "string"]


@dataclass(frozen=True, slots=True)
class Tag:
    """`name` is `field`, or `channel/field` for a channel's own value."""

    name: str
    datatype: Datatype
    unit: str
    description: str


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Every tag's value and quality at one time. A bad value is None, never zero."""

    utc_s: float
    values: dict[str, tuple[Value, Quality]]


_MACHINE = (
    Tag("state", "string", "", "stopped, changing or steady"),
    Tag("rpm", "float", "rpm", "Shaft speed"),
    Tag("mvaape", "float", "nat", "Multivariate amplitude-aware permutation entropy"),
    Tag("fault", "string", "", "The model's verdict on the latest window"),
    Tag("confidence", "float", "1", "The model's confidence in that verdict"),
    Tag("baseline", "string", "", "none, learning or ready, for the present operating state"),
    Tag("daq_ok", "bool", "", "Samples are arriving"),
    Tag("gaps", "int", "1", "Breaks in the sample stream since the daemon started"),
)
_CHANNEL = (
    Tag("velocity_mm_s", "float", "mm/s", "Velocity RMS by ISO 2954"),
    Tag("acceleration_g", "float", "g", "Acceleration RMS"),
    Tag("peak_g", "float", "g", "Peak acceleration"),
    Tag("crest_factor", "float", "1", "Peak over RMS acceleration"),
    Tag("kurtosis", "float", "1", "Kurtosis of acceleration; 3 for Gaussian noise"),
    Tag("zone", "string", "", "Velocity zone, A to D"),
    Tag("ne107", "int", "1", "Sensor status by NAMUR NE 107"),
    Tag("sensor", "string", "", "good, or what is wrong with the sensor"),
)


def tags_for(channel_names: Sequence[str]) -> tuple[Tag, ...]:
    return _MACHINE + tuple(
        Tag(f"{channel}/{tag.name}", tag.datatype, tag.unit, tag.description)
        for channel in channel_names
        for tag in _CHANNEL
    )


def snapshot(status: Status, tags: Sequence[Tag]) -> Snapshot:
    known: dict[str, Value] = {"daq_ok": status.daq_problem is None, "gaps": status.gaps}
    lower_bounds: set[str] = set()
    if window := status.window:
        known |= {"mvaape": window.mvaape, "fault": window.fault, "confidence": window.confidence}
    if frame := status.frame:
        known |= {"state": frame.state, "rpm": frame.rpm, "baseline": frame.baseline}
        for levels, health in zip(frame.levels, frame.frame.sensors, strict=True):
            own = {f"{levels.channel}/{tag.name}": getattr(levels, tag.name, None) for tag in _CHANNEL}
            known |= own
            if health.lower_bound:
                lower_bounds |= {name for name, value in own.items() if value is not None}
    for health in status.sensors.channels if status.sensors else ():
        known |= {f"{health.channel}/ne107": health.ne107, f"{health.channel}/sensor": health.condition}

    def quality(name: str) -> Quality:
        return "bad" if known.get(name) is None else "uncertain" if name in lower_bounds else "good"

    return Snapshot(status.utc_s, {tag.name: (known.get(tag.name), quality(tag.name)) for tag in tags})
