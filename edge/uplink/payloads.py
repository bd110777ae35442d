"""The JSON messages. The published schema is made from these types."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from typing_extensions import TypedDict

from edge.alarms.events import AlarmPayload, iso_utc
from edge.config.kinds import KindName
from edge.records import Role
from edge.tags import Quality, Snapshot, Tag, Value

Standing = Literal["starting", "watching", "not_watching", "stalled", "offline"]


class Origin(TypedDict):
    fan: str
    role: Role


class HealthPayload(Origin):
    """Whether the silence can be trusted. Only `watching` with no problem, until `valid_until`."""

    online: bool
    status: Standing
    utc: str | None
    """Null in the last will, which is written before the death that it reports."""
    valid_until: str | None
    valid_for_s: float
    """The same limit, counted from arrival, for a subscriber whose clock is not ours."""
    active_alarms: int | None
    flood: bool | None
    problem: str | None


class Reading(TypedDict):
    value: Value
    """Null unless the quality is good, or uncertain: a lower bound from a sensor that clips."""
    unit: str
    quality: Quality
    utc: str


class ValuesPayload(Origin):
    """Every measurement, as it is now."""

    utc: str
    valid_until: str
    valid_for_s: float
    values: dict[str, Reading]


class Series(TypedDict):
    unit: str
    value: list[Value]
    quality: list[Quality]


class HistoryPayload(Origin):
    """Measurements that could not be sent in time. Each list has an item for each time in `utc`."""

    utc: list[str]
    series: dict[str, Series]


class Command(BaseModel):
    """What SCADA may ask, once commands are turned on."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    action: Literal["acknowledge", "shelve", "unshelve"]
    kind: KindName
    seconds: Annotated[float, Field(gt=0, description="How long to shelve for.")] | None = None
    id: Annotated[str, Field(description="Act only if this is still the alarm's latest change.")] | None = (
        None
    )
    by: Annotated[str, Field(max_length=64, pattern=r"^\P{C}*$")] | None = None


def health_payload(
    origin: Origin,
    status: Standing,
    utc_s: float | None = None,
    valid_for_s: float = 0,
    active_alarms: int | None = None,
    flood: bool | None = None,
    problem: str | None = None,
) -> HealthPayload:
    return {
        **origin,
        "online": status != "offline",
        "status": status,
        "utc": None if utc_s is None else iso_utc(utc_s),
        "valid_until": None if utc_s is None else iso_utc(utc_s + valid_for_s),
        "valid_for_s": valid_for_s,
        "active_alarms": active_alarms,
        "flood": flood,
        "problem": problem,
    }


def values_payload(
    origin: Origin, tags: Sequence[Tag], snapshot: Snapshot, now_s: float, valid_for_s: float
) -> ValuesPayload:
    """Validity runs by the wall clock, which a fast replay's own stamps outrun."""
    utc = iso_utc(snapshot.utc_s)
    values: dict[str, Reading] = {}
    for tag in tags:
        value, quality = snapshot.values[tag.name]
        values[tag.name] = {"value": value, "unit": tag.unit, "quality": quality, "utc": utc}
    valid_until = iso_utc(now_s + valid_for_s)
    return {**origin, "utc": utc, "valid_until": valid_until, "valid_for_s": valid_for_s, "values": values}


def history_payload(origin: Origin, tags: Sequence[Tag], snapshots: Sequence[Snapshot]) -> HistoryPayload:
    series: dict[str, Series] = {}
    for tag in tags:
        pairs = [snapshot.values.get(tag.name, (None, "bad")) for snapshot in snapshots]
        series[tag.name] = {
            "unit": tag.unit,
            "value": [v for v, _ in pairs],
            "quality": [q for _, q in pairs],
        }
    return {**origin, "utc": [iso_utc(snapshot.utc_s) for snapshot in snapshots], "series": series}


def json_schema() -> dict[str, Any]:
    class Message(BaseModel):
        model_config = ConfigDict(use_attribute_docstrings=True)

        message: AlarmPayload | HealthPayload | ValuesPayload | HistoryPayload | Command

    schema = TypeAdapter(Message).json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fanwatch MQTT messages",
        "anyOf": schema["properties"]["message"]["anyOf"],
        "$defs": schema["$defs"],
    }
