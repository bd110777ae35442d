"""The tables of what is published. Every output, the tag list, trends and exports follow from them.

Add rows and words only at the end: a row's place is its Modbus address, and a word's place its code.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

from edge.alarms.events import AlarmEvent, State
from edge.alarms.urgency import URGENCIES, Coverage
from edge.config.bands import name_and_unit
from edge.config.kinds import KINDS, Priority
from edge.diagnose.frames import Levels
from edge.diagnose.sensors import CONDITIONS
from edge.records import SEVERITIES
from edge.status import Health, Status

Value = float | int | bool | str | None
Quality = Literal["good", "uncertain", "bad", "stale"]
Datatype = Literal["float", "int", "bool", "string", "time"]


@dataclass(frozen=True)
class Tag:
    """`name` is `field`, or `channel/field` for a channel's own value. `title` is short, for a plot.

    `source` says where a measurement comes from: a path of attributes from `status`, from the channel's
    `levels` or `sensor`, or `process.` and a process value's name. `words` are all that a text can be.
    A `headline` value is shown where there is room for only a few.
    """

    name: str
    datatype: Datatype
    unit: str
    description: str
    title: str = ""
    source: str = ""
    words: tuple[str, ...] = ()
    position: int = 0
    headline: bool = False

    @property
    def channel(self) -> str | None:
        return self.name.rpartition("/")[0] or None

    @cached_property
    def origin(self) -> tuple[str, str | None]:
        """The start of `source`, and the channel. A process value's whole source is its start."""
        whole = self.source.startswith("process.")
        return self.source if whole else self.source.partition(".")[0], self.channel

    @cached_property
    def path(self) -> list[str]:
        """The rest of `source`. A band's name may have dots."""
        rest = self.source.removeprefix(self.origin[0])
        return rest.split(".", 2 if self.source.startswith(_BAND) else -1)[1:]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """Every tag's value and quality at one time. A bad value is None, never zero."""

    utc_s: float
    values: dict[str, tuple[Value, Quality]]


@dataclass(frozen=True, slots=True)
class Update:
    """All that an output publishes of one moment. `alarms` has the latest event of every kind."""

    status: Status
    snapshot: Snapshot
    health: Health
    alarms: tuple[AlarmEvent, ...]


def _table(*rows: Tag) -> tuple[Tag, ...]:
    return tuple(replace(row, position=position) for position, row in enumerate(rows))


_FAULTS = ("normal", "unknown", *KINDS)
_SEVERITIES = ("none", *SEVERITIES)

# fmt: off
MACHINE_TAGS = _table(
    Tag("state", "string", "", "stopped, changing or steady",
        "State", "status.frame.state", ("stopped", "changing", "steady", "unknown")),
    Tag("rpm", "float", "rpm", "Shaft speed", "Speed", "status.frame.rpm"),
    Tag("mvaape", "float", "nat", "Multivariate amplitude-aware permutation entropy",
        "Entropy", "status.window.mvaape"),
    Tag("fault", "string", "", "The verdict that the model's latest windows agree on",
        "Model's verdict", "status.model.fault", _FAULTS),
    Tag("confidence", "float", "1", "The model's confidence in that verdict",
        "Confidence", "status.model.confidence"),
    Tag("baseline", "string", "", "none, learning or ready, for the present operating state",
        "Baseline", "status.frame.baseline", ("none", "learning", "ready")),
    Tag("daq_ok", "bool", "", "Samples are arriving", "Samples arrive", "status.daq_ok"),
    Tag("gaps", "int", "1", "Breaks in the sample stream since the daemon started", "Gaps", "status.gaps"),
    Tag("run_command", "bool", "", "The plant tells the fan to run", "Run command", "process.running"),
    Tag("load", "float", "1", "The plant's measure of load, in its own unit", "Load", "process.load"),
    Tag("running_h", "float", "h", "Hours that the fan has been seen running",
        "Running hours", "status.frame.running_h"),
    Tag("starts", "int", "1", "Starts that have been seen", "Starts", "status.frame.starts"),
    Tag("unknown_share", "float", "1", "The share of the model's recent verdicts that are unknown",
        "Unknown share", "status.model.unknown_share"),
    Tag("disagreement_share", "float", "1", "The share of them that the spectrum contradicts",
        "Disagreement share", "status.model.disagreement_share"),
    Tag("pressure_pa", "float", "Pa", "Fan pressure, from the plant", "Pressure", "process.pressure_pa"),
    Tag("flow_m3_s", "float", "m³/s", "The flow of air, from the plant", "Flow", "process.flow_m3_s"),
    Tag("pitch_deg", "float", "deg", "The blades' pitch, from the plant", "Pitch", "process.pitch_deg"),
    Tag("stall_margin_pct", "float", "%", "How far the flow or the pressure is from the stall point",
        "Stall margin", "status.frame.stall_margin_pct"),
)
ENTROPY_TAGS = _table(*(
    Tag(f"rcmvmaape_{scale}", "float", "nat", f"RCmvMAAPE at scale {scale}",
        f"Entropy at scale {scale}", f"status.window.entropy.{scale - 1}")
    for scale in range(1, 21)
))
"""They are published and trended, but a PLC gets only the first, as `mvaape`."""
ROTOR_TAGS = _table(
    Tag("state", "string", "", "stopped, changing or steady", "State", "state", MACHINE_TAGS[0].words),
    Tag("rpm", "float", "rpm", "Shaft speed", "Speed", "rpm"),
    Tag("run_command", "bool", "", "The plant tells it to run", "Run command", "plant.running"),
    Tag("load", "float", "1", "The plant's measure of its load", "Load", "plant.load"),
)
"""Each rotor of a fan with several has these, after its name: `stage2_rpm`."""
CHANNEL_TAGS = _table(
    Tag("velocity_mm_s", "float", "mm/s", "Velocity RMS by ISO 2954",
        "Velocity", "levels.velocity_mm_s", headline=True),
    Tag("acceleration_g", "float", "g", "Acceleration RMS",
        "Acceleration", "levels.acceleration_g", headline=True),
    Tag("peak_g", "float", "g", "Peak acceleration", "Peak", "levels.peak_g"),
    Tag("crest_factor", "float", "1", "Peak over RMS acceleration", "Crest factor", "levels.crest_factor"),
    Tag("kurtosis", "float", "1", "Kurtosis of acceleration; 3 for Gaussian noise",
        "Kurtosis", "levels.kurtosis", headline=True),
    Tag("zone", "string", "", "Velocity zone, A to D",
        "Zone", "levels.zone", ("A", "B", "C", "D"), headline=True),
    Tag("ne107", "int", "1", "Sensor status by NAMUR NE 107", "NE 107", "sensor.ne107"),
    Tag("sensor", "string", "", "good, or what is wrong with the sensor",
        "Sensor", "sensor.condition", tuple(CONDITIONS)),
    Tag("fault", "string", "", "The worst alarm at this sensor, or normal",
        "Fault", "levels.fault", _FAULTS, headline=True),
    Tag("severity", "string", "", "How bad that fault is",
        "Severity", "levels.severity", _SEVERITIES, headline=True),
    Tag("inner_race_g", "float", "g", "Envelope level at the inner race's rate",
        "Inner race", "levels.inner_race_g"),
    Tag("outer_race_g", "float", "g", "Envelope level at the outer race's rate",
        "Outer race", "levels.outer_race_g"),
    Tag("ball_g", "float", "g", "Envelope level at a rolling element's rate", "Ball", "levels.ball_g"),
    Tag("cage_g", "float", "g", "Envelope level at the cage's rate", "Cage", "levels.cage_g"),
    Tag("envelope_g", "float", "g", "Overall level of the envelope",
        "Envelope", "levels.envelope_g", headline=True),
    Tag("order1_mm_s", "float", "mm/s", "Velocity at shaft speed", "1×", "levels.order1_mm_s"),
    Tag("order1_deg", "float", "deg", "Its phase from the tachometer's pulse",
        "1× phase", "levels.order1_deg"),
    Tag("order2_mm_s", "float", "mm/s", "Velocity at twice shaft speed", "2×", "levels.order2_mm_s"),
    Tag("blade_pass_mm_s", "float", "mm/s", "Velocity at the blade-pass frequency",
        "Blade pass", "levels.blade_pass_mm_s"),
    Tag("temperature_c", "float", "°C", "Bearing temperature, from the plant",
        "Temperature", "process.temperature_c", headline=True),
    Tag("soonest_h", "float", "h", "Fewest running hours until severe; missing unless a level is growing",
        "Soonest severe", "levels.forecast.soonest_h"),
    Tag("likely_h", "float", "h", "Likely running hours until severe",
        "Likely severe", "levels.forecast.likely_h"),
    Tag("doubling_h", "float", "h", "Running hours in which the growing level doubles",
        "Doubling time", "levels.forecast.doubling_h"),
    Tag("forecast_indicator", "string", "", "The tag whose growth the forecast rests on",
        "Growing level", "levels.forecast.indicator"),
) + tuple(
    Tag(kind.indicator, "float", "mm/s", kind.trend[2], kind.trend[1], f"levels.lines.{kind.indicator}",
        position=kind.trend[0])
    for kind in KINDS.values() if kind.trend and kind.indicator
)
LEVEL_TAGS = tuple(tag for tag in CHANNEL_TAGS if tag.source.startswith("levels."))
HEALTH_TAGS = _table(
    Tag("status", "string", "", "starting, watching, not_watching, out_of_service, stalled or offline",
        words=("starting", "watching", "not_watching", "stalled", "offline", "out_of_service")),
    Tag("valid_until", "time", "", "Unless newer health has come by then, believe nothing from this fan"),
    Tag("active_alarms", "int", "1", "How many alarm conditions are present"),
    Tag("flood", "bool", "", "Alarms are flooding"),
    Tag("problem", "string", "", "What is wrong with storage, delivery, the clock, a reload or the model"),
    Tag("watched", "bool", "", "The status is watching, and nothing is left unassessed"),
    Tag("not_assessed", "string", "", "What is not being watched, and why"),
    Tag("unacknowledged_alarms", "int", "1", "How many alarms wait for an operator"),
    Tag("severity", "string", "", "The worst severity of the active alarms", words=_SEVERITIES),
    Tag("config_changed", "bool", "", "The configuration file differs from the settings in use"),
    Tag("version", "string", "", "The version of fanwatch"),
    Tag("page", "string", "", "The address of this fan's page, if it has one"),
    Tag("coverage", "string", "", "How much of the fan is being judged", words=get_args(Coverage)),
    Tag("urgency", "string", "", "The worst of the alarms not set aside, and of what is not watched",
        words=URGENCIES),
    Tag("worst_alarm", "string", "", "The kind of the worst active alarm", words=("none", *KINDS)),
    Tag("summary", "string", "", "The worst alarm with its advice, and what is not watched"),
    Tag("forecast", "string", "", "The soonest forecast in words, if a fault is growing"),
    Tag("standby", "bool", "", "The fan is stopped, and the plant does not tell it to run"),
    Tag("out_of_service_h", "float", "h", "How long the fan has been out of service; 0 while in service"),
    Tag("model", "string", "", "The name and checksum of the model in use"),
)
ALARM_TAGS = _table(
    Tag("active", "bool", "", "The condition is present"),
    Tag("state", "string", "", "ISA-18.2 state", words=get_args(State)),
    Tag("priority", "string", "", "low, medium or high", words=get_args(Priority)),
    Tag("test", "bool", "", "Raised on request, not by the fan"),
    Tag("channel", "string", "", "Where it is strongest"),
    Tag("severity", "string", "", "How bad it is", words=_SEVERITIES),
    Tag("since", "time", "", "When the condition began"),
    Tag("evidence", "string", "", "Why it was raised"),
    Tag("advice", "string", "", "What to do"),
    Tag("event", "string", "", "The whole change as JSON, with its id and sequence number"),
    Tag("unacknowledged", "bool", "", "Set from the raise until the acknowledgement"),
    Tag("summary", "string", "", "What is wrong, where, how bad it is, and what to do"),
)
"""Each kind of alarm has these."""
COMMAND_TAGS = _table(
    Tag("acknowledge", "bool", "", "Write true to acknowledge"),
    Tag("shelve_s", "int", "s", "Write a time to shelve for, or 0 to unshelve"),
)
"""The tags that each kind of alarm also has when commands are turned on."""
# fmt: on

HEADLINE_NUMBERS = tuple(tag for tag in CHANNEL_TAGS if tag.headline and tag.datatype == "float")

_BAND = "levels.bands."
_PLAIN: dict[Datatype, type] = {"float": float, "int": int, "bool": bool, "string": str}


def tags_for(
    channel_names: Sequence[str], band_names: Iterable[str] = (), rotor_names: Sequence[str] = ()
) -> tuple[Tag, ...]:
    """The measurements. They depend on the channels, the bands and the rotors alone, never on a model."""
    own = (replace(tag, name=f"{channel}/{tag.name}") for channel in channel_names for tag in CHANNEL_TAGS)
    return (*MACHINE_TAGS, *own, *ENTROPY_TAGS, *band_tags(band_names), *rotor_tags(rotor_names))


def band_tags(names: Iterable[str]) -> list[Tag]:
    """The tags of the bands among these names.

    A name says all about its tag, so stored trends need nothing else.
    """
    fields = {name: name.rpartition("/")[2] for name in names}
    return [
        Tag(name, "float", band[1], "RMS in one of the site's own bands", band[0], _BAND + field, position=-1)
        for name, field in fields.items()
        if (band := name_and_unit(field))
    ]


def rotor_tags(rotor_names: Sequence[str]) -> tuple[Tag, ...]:
    """A rotor has eight places in their Modbus block."""
    return tuple(
        replace(
            tag,
            name=f"{name}_{tag.name}",
            description=f"{name}: {tag.description}",
            title=f"{tag.title} of {name}",
            source=f"status.frame.rotors.{number}.{tag.source}",
            position=8 * number + tag.position,
        )
        for number, name in enumerate(rotor_names)
        for tag in ROTOR_TAGS
    )


def is_of_a_rotor(tag: Tag) -> bool:
    return tag.source.startswith("status.frame.rotors.")


def blank(tags: Sequence[Tag], utc_s: float, quality: Quality) -> Snapshot:
    return Snapshot(utc_s, {tag.name: (None, quality) for tag in tags})


def snapshot(status: Status, tags: Sequence[Tag]) -> Snapshot:
    sources: dict[tuple[str, str | None], tuple[object, Quality]] = {("status", None): (status, "good")}
    if frame := status.frame:
        for levels, sensor in zip(frame.levels, frame.frame.sensors, strict=True):
            sources["levels", levels.channel] = _graded(levels), "uncertain" if sensor.lower_bound else "good"
    for sensor in status.sensors.channels if status.sensors else ():
        sources["sensor", sensor.channel] = sensor, "good"
        # When a sensor has just failed, the levels of its last frame are no longer valid.
        if not (sensor.trusted or sensor.lower_bound):
            sources.pop(("levels", sensor.channel), None)
    for each in status.process:
        fresh = status.time_s - each.time_s <= each.valid_s
        sources[f"process.{each.name}", each.channel] = (each.value, "good") if fresh else (None, "stale")
    values: dict[str, tuple[Value, Quality]] = {}
    for tag in tags:
        source, quality = sources.get(tag.origin, (None, "bad"))
        value = _value(tag, source)
        values[tag.name] = value, "bad" if value is None and quality != "stale" else quality
    return Snapshot(status.utc_s, values)


def level_values(levels: Levels) -> Mapping[str, Value]:
    """The channel tags that one frame's levels give, for the analysis of recordings."""
    graded = _graded(levels)
    values = {tag.name: _value(tag, graded) for tag in LEVEL_TAGS}
    return {**values, **levels.bands}


def _graded(levels: Levels) -> Levels:
    """The severity of a channel that was judged.

    It is `none` if nothing was found, because None means bad quality.
    """
    return replace(levels, severity="none") if levels.fault and not levels.severity else levels


def _value(tag: Tag, value: Any) -> Value:
    """Follow the tag's path. Each step is a dictionary's entry, an attribute or, for a number, an item."""
    for name in tag.path:
        if isinstance(value, dict):
            value = value.get(name)
        elif value is not None:
            value = value[int(name)] if name.isdigit() else getattr(value, name)
    if value is None or (tag.datatype == "float" and not math.isfinite(value)):
        return None
    return _PLAIN[tag.datatype](value)
