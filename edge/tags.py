"""The tables of what is published. Both MQTT dialects, the tag list, trends and metrics follow from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from edge.status import Status

Value = float | int | bool | str | None
Quality = Literal["good", "uncertain", "bad", "stale"]
Datatype = Literal["float", "int", "bool", "string", "time"]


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
HEALTH_TAGS = (
    Tag("status", "string", "", "starting, watching, not_watching, stalled or offline"),
    Tag("valid_until", "time", "", "Unless newer health has come by then, believe nothing from this fan"),
    Tag("active_alarms", "int", "1", "How many alarm conditions are present"),
    Tag("flood", "bool", "", "Alarms are flooding"),
    Tag("problem", "string", "", "What is wrong with storage or delivery, if anything"),
)
ALARM_TAGS = (
    Tag("active", "bool", "", "The condition is present"),
    Tag("state", "string", "", "ISA-18.2 state"),
    Tag("priority", "string", "", "low, medium or high"),
    Tag("test", "bool", "", "Raised on request, not by the fan"),
    Tag("channel", "string", "", "Where it is strongest"),
    Tag("severity", "string", "", "How bad it is"),
    Tag("since", "time", "", "When the condition began"),
    Tag("evidence", "string", "", "Why it was raised"),
    Tag("advice", "string", "", "What to do"),
    Tag("event", "string", "", "The whole change as JSON, with its id and sequence number"),
)
"""Each kind of alarm has these."""
COMMAND_TAGS = (
    Tag("acknowledge", "bool", "", "Write true to acknowledge"),
    Tag("shelve_s", "int", "s", "Write a time to shelve for, or 0 to unshelve"),
)
"""And these, in Sparkplug with commands turned on."""

_LEVELS = ("velocity_mm_s", "acceleration_g", "peak_g", "crest_factor", "kurtosis", "zone")
_PLAIN: dict[Datatype, type] = {"float": float, "int": int, "bool": bool, "string": str}


def tags_for(channel_names: Sequence[str]) -> tuple[Tag, ...]:
    """The measurements. They depend on the channels alone, never on a model."""
    return _MACHINE + tuple(
        Tag(f"{channel}/{tag.name}", tag.datatype, tag.unit, tag.description)
        for channel in channel_names
        for tag in _CHANNEL
    )


def blank(tags: Sequence[Tag], utc_s: float, quality: Quality) -> Snapshot:
    return Snapshot(utc_s, {tag.name: (None, quality) for tag in tags})


def snapshot(status: "Status", tags: Sequence[Tag]) -> Snapshot:
    known: dict[str, Value] = {"daq_ok": status.daq_problem is None, "gaps": status.gaps}
    lower_bounds: set[str] = set()
    broken: set[str] = set()
    for health in status.sensors.channels if status.sensors else ():
        known[f"{health.channel}/ne107"] = health.ne107
        known[f"{health.channel}/sensor"] = health.condition
        if not (health.trusted or health.lower_bound):
            broken.add(health.channel)
    if window := status.window:
        known |= {"mvaape": window.mvaape, "fault": window.fault, "confidence": window.confidence}
    if frame := status.frame:
        known |= {"state": frame.state, "rpm": frame.rpm, "baseline": frame.baseline}
        for levels, health in zip(frame.levels, frame.frame.sensors, strict=True):
            # A sensor that has just failed takes its last frame's levels with it.
            if levels.channel not in broken:
                own = {f"{levels.channel}/{name}": getattr(levels, name) for name in _LEVELS}
                known |= own
                if health.lower_bound:
                    lower_bounds.update(own)
    values: dict[str, tuple[Value, Quality]] = {}
    for tag in tags:
        value = known.get(tag.name)
        if value is None or (tag.datatype == "float" and not math.isfinite(float(value))):
            values[tag.name] = None, "bad"
        else:
            values[tag.name] = (
                _PLAIN[tag.datatype](value),
                "uncertain" if tag.name in lower_bounds else "good",
            )
    return Snapshot(status.utc_s, values)
