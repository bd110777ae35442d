"""Follows the fans' messages, in both dialects. It has no I/O: it says what to subscribe to and to send."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic_core import from_json

from edge.errors import FanwatchError
from edge.fleet.fan import FORECAST_TAGS, NOT_HEARD, Fan, LastKnown
from edge.fleet.payloads import FanHealth, printable
from edge.fleet.row import Row, row_of
from edge.uplink.inflight import Message
from edge.uplink.metrics import Metric, decode, encode
from edge.uplink.topics import REBIRTH, SPARKPLUG

MOST_FANS = 1000
MOST_TAGS = 1000
MOST_HOSTS = 5
REBIRTH_EVERY_S = 10.0
ALIVE_S = 5.0
"""A fan counts as heard for this long after its measurements have come."""
_HEALTH_METRICS = FanHealth.model_fields.keys() - {"valid_until"}
_FORECAST_ENDINGS = tuple(f"/{tag}" for tag in FORECAST_TAGS)
_WANTED_ENDINGS = (
    "/event",
    "mvaape",
    *_FORECAST_ENDINGS,
    *(f"health/{key}" for key in FanHealth.model_fields),
)


@dataclass(slots=True)
class _Node:
    """A Sparkplug fan. `health` has its latest health metrics, as a message may hold only some."""

    fan: Fan
    health: dict[str, object] = field(default_factory=dict)
    seq: int = 0
    rebirth_requested_s: float | None = None

    def take(self, metrics: Mapping[str, object], now_s: float) -> None:
        fan = self.fan
        for metric, value in metrics.items():
            if metric.startswith("health/") and (key := metric.removeprefix("health/")) in _HEALTH_METRICS:
                self.health[key] = [value] * bool(value) if key == "not_assessed" else value
            elif metric.startswith("alarms/") and metric.endswith("/event"):
                fan.set_alarm(metric.split("/")[1], str(value))
            elif (
                metric.endswith(_FORECAST_ENDINGS) and fan.values is not None and len(fan.values) < MOST_TAGS
            ):
                fan.values[metric] = value
        if "health/valid_until" in metrics:
            health = FanHealth.model_validate(self.health)
            fan.set_health(health, now_s + health.valid_for_s, time.time())


class Fleet:
    """`to_subscribe` has JSON fans whose alarms are still to be read, and `to_send` has rebirth requests."""

    def __init__(self, root: str, group: str, expected: Iterable[str] = ()) -> None:
        self.root, self.group = root, group
        self._expected = {name: Fan(name) for name in expected}
        self._remembered: dict[str, Fan] = {}
        self._plain: dict[str, Fan] = {}
        self._nodes: dict[str, _Node] = {}
        self._absent_hosts: set[str] = set()
        self.to_subscribe: list[Fan] = []
        self.to_send: list[Message] = []

    @property
    def caution(self) -> str | None:
        """Why a fan may be missing from the list."""
        if self._nodes and not self._expected:
            return "A Sparkplug fan that was never heard here is not listed. Name your fans with --expect."
        return None

    def fans(self) -> dict[str, Fan]:
        """The fans by name. If a name is in both dialects, the one with the latest message is listed."""
        found = sorted(self._found(), key=lambda fan: fan.valid_until_s)
        return self._expected | self._remembered | {fan.name: fan for fan in found}

    def remember(self, name: str, known: LastKnown) -> None:
        """List a fan from an earlier run, until a new message comes from it."""
        self._remembered[name] = Fan(name, known)

    def forget(self, name: str) -> None:
        for fans in (self._remembered, self._plain, self._nodes):
            fans.pop(name, None)

    def subscriptions(self) -> list[str]:
        """The topics for a new connection. What was missed since the last one is read again."""
        for fan in self._found():
            fan.alarms, fan.alarms_read = {}, False
        self.to_subscribe = list(self._plain.values())
        self._absent_hosts.clear()
        sparkplug = (f"{SPARKPLUG}/{self.group}/{kind}/+" for kind in ("NBIRTH", "NDATA", "NDEATH"))
        return [f"{self.root}/+/health", f"{self.root}/+/values", *sparkplug, f"{SPARKPLUG}/STATE/+"]

    def complete(self, now_s: float) -> bool:
        """Whether there is at least one fan, and the alarms of all that are not offline have been read."""
        fans = self.fans().values()
        return bool(fans) and all(fan.alarms_read or fan.status(now_s) == "offline" for fan in fans)

    def rows(self, now_s: float) -> list[Row]:
        """Worst first, and by name among equals."""
        rows, absent_hosts = [], sorted(self._absent_hosts)
        for _, fan in sorted(self.fans().items()):
            fan.drop_ended_alarms(now_s)
            rows.append(row_of(fan, now_s, absent_hosts))
        return sorted(rows, key=lambda row: row.rank, reverse=True)

    def receive(self, message: Message, now_s: float) -> None:
        match message.topic.removeprefix(f"{self.root}/").split("/"):
            case [name, "health"] if not message.payload:
                self._plain.pop(name, None)
                self._remembered.pop(name, None)
            case [name, "health"]:
                self._health(name, message, now_s)
            case [name, "alarms", kind] if name in self._plain:
                self._plain[name].set_alarm(kind, message.payload)
            case [name, "values"] if name in self._plain and not message.retain:
                _set_values(self._plain[name], message.payload, now_s)
        if message.topic.startswith(f"{SPARKPLUG}/STATE/"):
            self._host_state(printable(message.topic.rpartition("/")[2])[:64], message.payload)
        elif message.topic.startswith(f"{SPARKPLUG}/{self.group}/") and not message.retain:
            *_, message_type, name = message.topic.split("/")
            with suppress(ValueError):
                self._sparkplug(message_type, name, message.payload, now_s)

    def _found(self) -> list[Fan]:
        return [*self._plain.values(), *(node.fan for node in self._nodes.values())]

    def _new_fan(self, name: str, dialect: Literal["json", "sparkplug"]) -> Fan:
        if (
            name not in self._remembered
            and len(self._plain) + len(self._nodes) + len(self._remembered) >= MOST_FANS
        ):
            raise FanwatchError(
                f"there are more than {MOST_FANS} fans under this root; divide them among roots"
            )
        fan = self._remembered.pop(name, None) or Fan(name)
        fan.known.dialect = dialect
        return fan

    def _health(self, name: str, message: Message, now_s: float) -> None:
        try:
            health = FanHealth.model_validate_json(message.payload)
        except ValueError:
            health = FanHealth(status="unreadable")
        if name not in self._plain:
            self._plain[name] = self._new_fan(name, "json")
            self.to_subscribe.append(self._plain[name])
        left_s, sent_utc_s = health.valid_for_s, None if health.status in NOT_HEARD else time.time()
        # A retained message may be of any age, so only its own timestamps show whether it is fresh.
        if message.retain:
            sent_utc_s = health.utc.timestamp() if health.utc else None
        if message.retain and health.valid_until:
            left_s = health.valid_until.timestamp() - time.time()
            left_s = left_s if left_s < 2 * health.valid_for_s else -1
        self._plain[name].set_health(health, 0 if health.status == "offline" else now_s + left_s, sent_utc_s)

    def _host_state(self, host: str, payload: bytes) -> None:
        self._absent_hosts.discard(host)
        with suppress(ValueError, TypeError, KeyError):
            if from_json(payload)["online"] is False and len(self._absent_hosts) < MOST_HOSTS:
                self._absent_hosts.add(host)

    def _sparkplug(self, message_type: str, name: str, payload: bytes, now_s: float) -> None:
        seq, metrics = decode(payload, _WANTED_ENDINGS)
        # Other edge nodes may share the group. They are neither listed nor asked for anything.
        if name not in self._nodes and ("health/valid_until" in metrics or "mvaape" in metrics):
            self._nodes[name] = _Node(self._new_fan(name, "sparkplug"))
        if not (node := self._nodes.get(name)):
            return
        fan = node.fan
        if message_type == "NDEATH":
            fan.health, fan.alarms_read = FanHealth(status="offline"), False
            return
        if message_type == "NBIRTH":
            fan.alarms, fan.values, fan.alarms_read = {}, {}, True
        elif seq != (node.seq + 1) % 256:
            fan.alarms_read = False
        node.seq = seq
        node.take(metrics, now_s)
        requested_s = node.rebirth_requested_s
        if not fan.alarms_read and (requested_s is None or now_s - requested_s > REBIRTH_EVERY_S):
            node.rebirth_requested_s, request = now_s, Metric(REBIRTH, "bool", True, time.time())
            topic = f"{SPARKPLUG}/{self.group}/NCMD/{name}"
            self.to_send.append(Message(topic, encode([request], request.utc_s, typed=True), qos=0))


def _set_values(fan: Fan, payload: bytes, now_s: float) -> None:
    """Measurements are never retained, so they show that the fan is there, whatever its clock says."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        readings = from_json(payload)["values"].items()
        fan.values = {name: each["value"] for name, each in readings if name.endswith(_FORECAST_ENDINGS)}
        fan.valid_until_s = max(fan.valid_until_s, now_s + ALIVE_S)
        fan.known.heard_utc_s = time.time()
