"""The Sparkplug B 3.0 dialect. A fan is an edge node without devices, and metrics go by name."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import structlog
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import Request
from edge.alarms.summary import as_sentences
from edge.config.kinds import KINDS
from edge.outputs import Context
from edge.tags import ALARM_TAGS, COMMAND_TAGS, HEALTH_TAGS, Quality, Snapshot, Tag, Value
from edge.uplink.inbox import Inbox
from edge.uplink.inflight import Message
from edge.uplink.metrics import Metric, decode, encode, with_seq
from edge.uplink.payloads import JSON_COMMAND_TAG, REPLY_TAGS, HealthPayload, ReplyPayload, alarm_payload
from edge.uplink.states import Event
from edge.uplink.topics import REBIRTH, Topics, check_metric_folders, metric_name

log = structlog.get_logger()

# How far back alarm changes are sent again. A host's death is announced only when its keep-alive runs out,
# and until then it seems to listen.
HOST_DOUBT_S = 180.0
CLOCK_JUMP_S = 60.0


class HostState(BaseModel, strict=True):
    online: bool
    timestamp: int


class Sparkplug:
    one_stream = True
    # Nothing is retained, so a new subscriber learns of a fan only from its next message.
    heartbeat_s = 0.9

    def __init__(self, context: Context, topics: Topics, inbox: Inbox) -> None:
        self._topics, self._tags, self._journal, self._inbox = topics, context.tags, context.journal, inbox
        self._context, self._settings = context, topics.config.mqtt
        self._names = {tag.name: metric_name(tag.name) for tag in context.tags}
        check_metric_folders(context.channel_names)
        if topics.ignition_problem:
            log.warning(topics.ignition_problem)
        self._host: HostState | None = None
        self._host_missed = self._stalled = False
        self._recent: deque[tuple[float, AlarmEvent]] = deque()
        self._seq = self._born_with_seq = 0
        self._alarms: dict[str, AlarmEvent] = {}
        self._sent: Mapping[str, tuple[Value, Quality]] = {}
        self._floor_s = self._newest_s = 0.0
        self._retained_command: bytes | None = None

    def will(self, page: str | None) -> Message:
        last = self._journal.recall("bdSeq")
        self._journal.note("bdSeq", 0 if last is None else (last + 1) % 256)
        return self.death()[0]

    def subscriptions(self) -> list[tuple[str, int]]:
        host = [(self._topics.host_state, 1)] if self._settings.primary_host else []
        own = [(self._topics.sparkplug(each), 0) for each in ("NBIRTH", "NDATA") if self._settings.read_back]
        return [(self._topics.sparkplug("NCMD"), 1), *host, *own]

    def receive(self, message: Message) -> Sequence[Event]:
        if message.retain and message.topic == self._topics.sparkplug("NCMD"):
            # MQTT 3.1.1 sends it again with each round trip, and one complaint is enough.
            if message.payload == self._retained_command:
                return ()
            self._retained_command = message.payload
        if message.topic == self._topics.host_state:
            return self._host_state(message)
        if message.topic == self._topics.sparkplug("NCMD") and self._inbox.admits(message):
            return self._command(message)
        return ()

    def birth(self, health: HealthPayload, snapshot: Snapshot) -> Message:
        """The birth message. It has the present state, so every earlier change is sent as historical."""
        if self._host_missed:
            self._send_recent_again()
        self._host_missed, self._stalled = False, health["status"] == "stalled"
        self._alarms = {event.kind: event for event in self._journal.present()}
        self._born_with_seq = max(event.seq for event in self._alarms.values())
        now_s = self._restamp()
        self._seq, self._sent = 0, snapshot.values
        metrics = [
            self._bd_seq(now_s),
            Metric(REBIRTH, "bool", False, now_s),
            *_health_metrics(health, now_s),
        ]
        for tag in self._tags:
            value, quality = snapshot.values[tag.name]
            metrics.append(Metric(self._names[tag.name], tag.datatype, value, now_s, quality, tag.unit))
        metrics += self._every_alarm(now_s)
        metrics += _metrics("reply", REPLY_TAGS, {tag.name: None for tag in REPLY_TAGS}, now_s, "good")
        if self._settings.commands:
            metrics.append(Metric(JSON_COMMAND_TAG.name, JSON_COMMAND_TAG.datatype, "", now_s))
            for kind, tag in product(KINDS, COMMAND_TAGS):
                idle = False if tag.datatype == "bool" else 0
                metrics.append(Metric(f"alarms/{kind}/{tag.name}", tag.datatype, idle, now_s, unit=tag.unit))
        return self._message("NBIRTH", metrics)

    def health(self, health: HealthPayload) -> Message:
        while self._recent and time.monotonic() - self._recent[0][0] > HOST_DOUBT_S:
            self._recent.popleft()
        if self._stalled == (health["status"] == "stalled"):
            return self._message("NDATA", _health_metrics(health, max(self._now_s(), self._floor_s)))
        self._stalled, now_s = not self._stalled, self._restamp()
        return self._message("NDATA", [*_health_metrics(health, now_s), *self._every_alarm(now_s)])

    def alarm(self, event: AlarmEvent) -> Message:
        if self._settings.primary_host:
            self._recent.append((time.monotonic(), event))
        if event.seq <= self._born_with_seq:
            return self._message("NDATA", self._alarm_metrics(event, event.utc_s, "good"), historical=True)
        self._alarms[event.kind] = event
        return self._message("NDATA", self._alarm_metrics(event, self._stamp(event.utc_s), "good"))

    def corrections(self, denied: set[str]) -> list[Message]:
        """Sparkplug retains nothing, so there is nothing to correct."""
        return []

    def values(self, snapshot: Snapshot) -> Message | None:
        metrics = self._changes(self._sent, snapshot, self._stamp(snapshot.utc_s))
        self._sent = snapshot.values
        return self._message("NDATA", metrics) if metrics else None

    def history(self, snapshots: Sequence[Snapshot]) -> Message | None:
        metrics: list[Metric] = []
        before: Mapping[str, tuple[Value, Quality]] = {}
        for snapshot in snapshots:
            metrics += self._changes(before, snapshot, snapshot.utc_s)
            before = snapshot.values
        return self._message("NDATA", metrics, historical=True) if metrics else None

    def reply(self, reply: ReplyPayload) -> Message:
        now_s = max(self._now_s(), self._floor_s)
        return self._message("NDATA", _metrics("reply", REPLY_TAGS, reply, now_s, "good"))

    def numbered(self, message: Message) -> Message:
        seq, self._seq = self._seq, (self._seq + 1) % 256
        return replace(message, payload=with_seq(message.payload, seq))

    def death(self) -> list[Message]:
        payload = encode([self._bd_seq(now_s := time.time())], now_s, typed=True)
        return [Message(self._topics.sparkplug("NDEATH"), payload)]

    def _host_state(self, message: Message) -> Sequence[Event]:
        try:
            state = HostState.model_validate_json(message.payload)
        except ValidationError:
            self._inbox.ignore(message, "a Sparkplug 3.0 STATE is JSON with `online` and `timestamp`")
            return ()
        if self._host and state.timestamp < self._host.timestamp:
            return ()
        changed, self._host = self._host not in (None, state), state
        self._host_missed |= changed
        if state.online:
            return ("host_online", "rebirth_requested") if changed else ("host_online",)
        self._send_recent_again()
        return ("host_offline",)

    def _send_recent_again(self) -> None:
        self._journal.outboxes["mqtt"].send_again([event for _, event in self._recent])

    def _command(self, message: Message) -> Sequence[Event]:
        try:
            _, written = decode(message.payload)
        except ValueError as error:
            self._inbox.refuse(message, f"malformed: {error}")
            return ()
        for name, value in written.items():
            match name.split("/"), value:
                case ["Node Control", "Rebirth"], bool():
                    pass
                case [JSON_COMMAND_TAG.name], str(text):
                    self._inbox.command(message, text, "Sparkplug")
                case ["alarms", kind, "acknowledge"], bool() if kind in KINDS:
                    if value:
                        self._inbox.submit(message, Request("acknowledge", kind, by="Sparkplug"))
                case ["alarms", kind, "shelve_s"], int(s) | float(s) if kind in KINDS and type(s) is not bool:
                    self._inbox.submit(message, Request("shelve" if s else "unshelve", kind, s, "Sparkplug"))
                case _:
                    self._inbox.refuse(message, f"{name[:64]!r} cannot be written, or not with this datatype")
        return ("rebirth_requested",) if written.get(REBIRTH) is True else ()

    def _now_s(self) -> float:
        """The wall clock, unless it has jumped ahead of the samples' own."""
        wall_s, sampled_s = time.time(), self._context.snapshot().utc_s
        return wall_s if wall_s - sampled_s < CLOCK_JUMP_S else sampled_s

    def _restamp(self) -> float:
        """A time for restating what is known. Hosts drop a value that is older than the one they have."""
        self._floor_s = self._stamp(max(self._now_s(), self._newest_s))
        return self._floor_s

    def _stamp(self, utc_s: float) -> float:
        self._newest_s = max(self._newest_s, utc_s)
        return max(utc_s, self._floor_s)

    def _every_alarm(self, utc_s: float) -> Iterator[Metric]:
        for event in self._alarms.values():
            yield from self._alarm_metrics(event, utc_s, "stale" if self._stalled else "good")

    def _alarm_metrics(self, event: AlarmEvent, utc_s: float, quality: Quality) -> Iterator[Metric]:
        payload = alarm_payload(event, self._topics.config.name)
        fields = {**payload, "event": to_json(payload).decode()}
        return _metrics(f"alarms/{event.kind}", ALARM_TAGS, fields, utc_s, quality)

    def _changes(
        self, before: Mapping[str, tuple[Value, Quality]], snapshot: Snapshot, utc_s: float
    ) -> list[Metric]:
        return [
            Metric(self._names[tag.name], tag.datatype, now[0], utc_s, now[1])
            for tag in self._tags
            if (now := snapshot.values.get(tag.name)) and now != before.get(tag.name)
        ]

    def _bd_seq(self, utc_s: float) -> Metric:
        return Metric("bdSeq", "int", self._journal.recall("bdSeq"), utc_s)

    def _message(self, message_type: str, metrics: Iterable[Metric], historical: bool = False) -> Message:
        typed = message_type == "NBIRTH" or self._settings.repeat_datatypes
        payload = encode(metrics, time.time(), typed, historical)
        return Message(
            self._topics.sparkplug(message_type), payload, qos=0, read_back=self._settings.read_back
        )


def _health_metrics(health: HealthPayload, utc_s: float) -> Iterator[Metric]:
    fields = {**health, "not_assessed": as_sentences(health["not_assessed"])}
    return _metrics("health", HEALTH_TAGS, fields, utc_s, "good")


def _metrics(
    folder: str, tags: Sequence[Tag], fields: Mapping[str, Any], utc_s: float, quality: Quality
) -> Iterator[Metric]:
    return (Metric(f"{folder}/{tag.name}", tag.datatype, fields[tag.name], utc_s, quality) for tag in tags)
