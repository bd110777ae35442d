"""The JSON messages. The published schema is made from these types."""

import time
from collections.abc import Sequence
from typing import Any, Literal, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter
from typing_extensions import TypedDict

from edge import __version__
from edge.alarms.events import AlarmEvent, AlarmPayload, iso_utc
from edge.alarms.urgency import Coverage, Urgency
from edge.commands import Command
from edge.records import Role
from edge.status import Health, HealthStatus
from edge.tags import HEALTH_TAGS, Quality, Snapshot, Tag, Value

HEALTH_VALID_S = 15.0
SHORTEST_VALIDITY_S = 5.0
REPLY_TAGS = (
    Tag("accepted", "bool", "", "The latest command was carried out"),
    Tag("reason", "string", "", "Why it was refused"),
    Tag("command", "string", "", "Its action and kind"),
    Tag("ref", "string", "", "The text that came with it"),
    Tag("utc", "time", "", "When it was answered"),
)
JSON_COMMAND_TAG = Tag("command", "string", "", "Write any command here, as JSON")


class Origin(TypedDict):
    fan: str
    role: Role


class HealthPayload(Origin):
    """Whether the silence can be trusted. Only while `watched`, with no problem, until `valid_until`."""

    online: bool
    status: HealthStatus | Literal["offline"]
    utc: str | None
    """Null in the last will, which is written before the death that it reports."""
    valid_until: str | None
    valid_for_s: float
    """The same limit, counted from arrival, for a subscriber whose clock is not ours."""
    watched: bool
    """The status is `watching`, and `not_assessed` is empty."""
    not_assessed: list[str]
    """What is not being watched, and why."""
    active_alarms: int | None
    unacknowledged_alarms: int | None
    severity: str | None
    """The worst of the active alarms, or `none`."""
    flood: bool | None
    problem: str | None
    config_changed: bool | None
    version: str
    page: str | None
    """The address of this fan's page."""
    coverage: Coverage
    """How much of the fan is being judged."""
    urgency: Urgency
    """The worst of the alarms not set aside, and of what is not watched. Sort fans by it."""
    worst_alarm: str | None
    """The kind of the worst active alarm, or `none`. Tests do not count."""
    summary: str
    """The worst alarm with its advice, and what is not watched."""
    forecast: str | None
    """The soonest forecast in words, if a fault is growing."""
    standby: bool | None
    """The fan is stopped, and the plant does not tell it to run."""
    out_of_service_h: float | None
    """How long the fan has been out of service; 0 while it is in service."""
    model: str | None
    """The name and checksum of the model in use."""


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


class ReplyPayload(Origin):
    """The answer to one command."""

    utc: str
    accepted: bool
    reason: str | None
    command: str | None
    """Its action and kind. Null, as is `ref`, if the command could not be read."""
    ref: str | None


def alarm_payload(event: AlarmEvent, fan: str) -> AlarmPayload:
    """Under the fan's present name, though it may have been raised under another."""
    return {**event.payload(), "fan": fan}


def health_payload(origin: Origin, health: Health) -> HealthPayload:
    now_s = time.time()
    validity = {"utc": iso_utc(now_s), "valid_until": iso_utc(now_s + HEALTH_VALID_S)}
    fields = {tag.name: getattr(health, tag.name) for tag in HEALTH_TAGS if tag.name not in validity}
    return cast(HealthPayload, {**origin, "online": True, "valid_for_s": HEALTH_VALID_S} | validity | fields)


def offline_payload(origin: Origin, utc: str | None) -> HealthPayload:
    unknown = dict.fromkeys(tag.name for tag in HEALTH_TAGS)
    offline = {"online": False, "status": "offline", "utc": utc, "valid_until": utc, "valid_for_s": 0}
    reason = "fanwatch is not connected."
    known = {"watched": False, "not_assessed": [reason], "version": __version__}
    known |= {"coverage": "none", "urgency": "unwatched", "summary": f"Not watched: {reason}"}
    return cast(HealthPayload, {**origin, **unknown, **offline, **known})


def values_payload(origin: Origin, tags: Sequence[Tag], snapshot: Snapshot, period_s: float) -> ValuesPayload:
    """Validity follows the wall clock, because the timestamps of a fast replay run ahead of it."""
    utc, valid_for_s = iso_utc(snapshot.utc_s), max(SHORTEST_VALIDITY_S, 3 * period_s)
    values: dict[str, Reading] = {}
    for tag in tags:
        value, quality = snapshot.values[tag.name]
        values[tag.name] = {"value": value, "unit": tag.unit, "quality": quality, "utc": utc}
    valid_until = iso_utc(time.time() + valid_for_s)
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
    class AnyMessage(BaseModel):
        model_config = ConfigDict(use_attribute_docstrings=True)

        message: AlarmPayload | HealthPayload | ValuesPayload | HistoryPayload | Command | ReplyPayload

    schema = TypeAdapter(AnyMessage).json_schema()
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "fanwatch MQTT messages",
        "anyOf": schema["properties"]["message"]["anyOf"],
        "$defs": schema["$defs"],
    }
