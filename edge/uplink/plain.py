"""The JSON dialect: retained alarms and health, with a last will."""

import time
from collections.abc import Mapping, Sequence

from pydantic_core import from_json, to_json

from edge.alarms.events import AlarmEvent, iso_utc
from edge.outputs import Context
from edge.tags import Snapshot, blank
from edge.uplink.inbox import Inbox
from edge.uplink.inflight import Message
from edge.uplink.payloads import (
    HealthPayload,
    Origin,
    ReplyPayload,
    alarm_payload,
    history_payload,
    offline_payload,
    values_payload,
)
from edge.uplink.states import Event
from edge.uplink.topics import Topics


class Plain:
    one_stream = False
    heartbeat_s = 5.0

    def __init__(self, context: Context, topics: Topics, inbox: Inbox) -> None:
        self._topics, self._tags, self._journal, self._inbox = topics, context.tags, context.journal, inbox
        self._settings = settings = topics.config.mqtt
        self._origin = Origin(fan=topics.config.name, role=topics.role)
        self._read_back = settings.read_back and settings.protocol == "3.1.1"
        self._retained: dict[str, object] = {}
        self._unchecked = True

    def will(self, page: str | None) -> Message:
        return self.health({**offline_payload(self._origin, None), "page": page})

    def subscriptions(self) -> list[tuple[str, int]]:
        """Subscribe only to what is needed.

        Some brokers disconnect an account that subscribes without the right to.
        """
        self._retained = {}
        wanted = {
            (self._topics.alarm("+"), 0): self._settings.read_back,
            (self._topics.json("health"), 0): self._read_back,
            (self._topics.json("commands"), 1): self._settings.commands or self._settings.read_back,
        }
        return [subscription for subscription in wanted if wanted[subscription]]

    def receive(self, message: Message) -> Sequence[Event]:
        if message.topic == self._topics.json("commands"):
            if self._inbox.admits(message):
                self._inbox.command(message, message.payload, "MQTT")
        elif message.retain:
            try:
                version = _version(from_json(message.payload))
            except (ValueError, TypeError, KeyError):
                version = None
            self._retained.setdefault(message.topic, version)
            self._unchecked = True
        return ()

    def birth(self, health: HealthPayload, snapshot: Snapshot) -> Message:
        self._unchecked = True
        return self.health(health)

    def health(self, health: HealthPayload) -> Message:
        return Message(self._topics.json("health"), to_json(health), retain=True, read_back=self._read_back)

    def alarm(self, event: AlarmEvent) -> Message:
        topic, payload = self._topics.alarm(event.kind), alarm_payload(event, self._origin["fan"])
        self._retained[topic], self._unchecked = _version(payload), True
        return Message(topic, to_json(payload), retain=True, read_back=self._read_back)

    def corrections(self, denied: set[str]) -> list[Message]:
        """The alarms whose retained message is out of date.

        What the broker already holds is not sent again.
        """
        if not self._unchecked:
            return []
        present = self._journal.present()
        coming = {event.kind for event in self._journal.outboxes["mqtt"].pending()}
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
        payload = values_payload(self._origin, self._tags, snapshot, self._settings.publish_s)
        return Message(self._topics.json("values"), to_json(payload))

    def history(self, snapshots: Sequence[Snapshot]) -> Message:
        return Message(
            self._topics.json("history"), to_json(history_payload(self._origin, self._tags, snapshots))
        )

    def reply(self, reply: ReplyPayload) -> Message:
        return Message(self._topics.json("replies"), to_json(reply))

    def numbered(self, message: Message) -> Message:
        return message

    def death(self) -> list[Message]:
        offline = offline_payload(self._origin, iso_utc(time.time()))
        return [self.values(blank(self._tags, time.time(), "stale")), self.health(offline)]


def _version(payload: Mapping[str, object]) -> object:
    """What identifies an alarm's message. All messages that say "never raised" count as the same."""
    return payload["id"] if payload["seq"] else "never raised"
