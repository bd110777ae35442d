"""The JSON dialect: retained alarms and health, with a last will."""

import time
from collections.abc import Mapping, Sequence

from paho.mqtt.client import MQTTMessage
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import Request
from edge.store.journal import Journal
from edge.tags import Snapshot, Tag, blank
from edge.uplink.connection import Connection, Message
from edge.uplink.inbox import Inbox
from edge.uplink.payloads import (
    Command,
    HealthPayload,
    Origin,
    health_payload,
    history_payload,
    values_payload,
)
from edge.uplink.topics import Topics


class Plain:
    one_stream = False
    awaited: str | None = None

    def __init__(
        self, topics: Topics, tags: Sequence[Tag], journal: Journal, inbox: Inbox, valid_for_s: float
    ) -> None:
        self._topics, self._tags, self._journal, self._inbox = topics, tags, journal, inbox
        self._valid_for_s = valid_for_s
        self._settings = settings = topics.config.mqtt
        self._origin = Origin(fan=topics.config.name, role=topics.role)
        self._read_back = settings.read_back and settings.protocol == "3.1.1"
        self.owes_greeting = True
        self._retained: dict[str, object] = {}
        self._unchecked = True

    def will(self) -> Message:
        return Message(
            self._topics.json("health"), to_json(health_payload(self._origin, "offline")), retain=True
        )

    def begin(self, connection: Connection) -> None:
        self._retained = {}
        # Some brokers hang up on an account that subscribes without the right to.
        if self._settings.read_back:
            connection.subscribe(self._topics.alarm("+"), qos=0)
        if self._read_back:
            connection.subscribe(self._topics.json("health"), qos=0)
        if self._settings.commands:
            connection.subscribe(self._topics.json("commands"), qos=1)

    def hear(self, message: MQTTMessage) -> None:
        if message.topic == self._topics.json("commands"):
            self._command(message)
        elif message.retain:
            try:
                version = _version(from_json(message.payload))
            except (ValueError, TypeError, KeyError):
                version = None
            self._retained.setdefault(message.topic, version)
            self._unchecked = True

    def greeting(self, health: HealthPayload, snapshot: Snapshot) -> Message:
        self._unchecked = True
        return self.health(health)

    def health(self, health: HealthPayload) -> Message:
        return Message(self._topics.json("health"), to_json(health), retain=True, read_back=self._read_back)

    def alarm(self, event: AlarmEvent) -> Message:
        topic, payload = self._topics.alarm(event.kind), event.payload()
        self._retained[topic], self._unchecked = _version(payload), True
        return Message(topic, to_json(payload), retain=True, read_back=self._read_back)

    def corrections(self, denied: set[str]) -> list[Message]:
        """A restart repeats nothing that the broker still holds, and leaves nothing old standing."""
        if not self._unchecked:
            return []
        present = self._journal.present()
        coming = {event.kind for event in self._journal.outbox()}
        wrong = []
        for event in present:
            topic = self._topics.alarm(event.kind)
            # Screens need every tag from the start. Someone who watches a replay needs only its alarms.
            wanted = event.seq or topic in self._retained or self._topics.role != "replay"
            differs = topic in denied or self._retained.get(topic) != _version(event.payload())
            if wanted and differs and event.kind not in coming:
                wrong.append(self.alarm(event))
        self._unchecked = bool(coming and not denied)
        return wrong

    def values(self, snapshot: Snapshot) -> Message:
        """Not retained, so that no one finds a good value left by a dead daemon."""
        payload = values_payload(self._origin, self._tags, snapshot, time.time(), self._valid_for_s)
        return Message(self._topics.json("values"), to_json(payload))

    def history(self, snapshots: Sequence[Snapshot]) -> Message:
        return Message(
            self._topics.json("history"), to_json(history_payload(self._origin, self._tags, snapshots))
        )

    def end(self, connection: Connection) -> None:
        offline = health_payload(self._origin, "offline", time.time())
        connection.close([self.values(blank(self._tags, time.time(), "stale")), self.health(offline)])

    def _command(self, message: MQTTMessage) -> None:
        if not self._inbox.admits(message):
            return
        try:
            command = Command.model_validate_json(message.payload)
        except ValidationError as error:
            first = error.errors()[0]
            self._inbox.ignore(message, f"malformed: {' '.join(map(str, first['loc']))[:64]} {first['msg']}")
        else:
            by = f"{command.by} (MQTT)" if command.by else "MQTT"
            self._inbox.obey(message, Request(command.action, command.kind, command.seconds, by, command.id))


def _version(payload: Mapping[str, object]) -> object:
    """All messages that say "never raised" are as good as one another."""
    return payload["id"] if payload["seq"] else "never raised"
