"""What is sent when, on one connection: the birth, alarms, health, measurements, and then the backlog.

It has no socket or thread. It is told the monotonic time, and queues its messages in `inflight`.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import structlog

from edge.alarms.events import AlarmEvent
from edge.outputs import Context
from edge.status import Health
from edge.store.backlog import Backlog
from edge.tags import Snapshot
from edge.uplink.denials import Denials
from edge.uplink.dialect import Dialect
from edge.uplink.inflight import Delivery, Inflight, Message
from edge.uplink.links import page_link
from edge.uplink.payloads import Origin, ReplyPayload, health_payload
from edge.uplink.snapshots import Snapshots
from edge.uplink.states import SENDS_BIRTH, SENDS_DATA, TRANSITIONS, WITHOUT_HOST, Event, SessionState

log = structlog.get_logger()

# The limit on messages in flight. Those that only wait to be read back do not count, because an account that
# may not read would wait for ever.
UNACKED_ALARMS, UNACKED_VALUES, UNACKED_REPLIES = 10, 8, 2
INFLIGHT_ALARMS = 500
# The idle wait is just over a second, so that the usual snapshot each second is all that wakes the sender.
IDLE_S, WAITING_S = 1.25, 0.25
# Brokers drop what a slow subscriber cannot take, alarms included, so the backlog must not rush it.
BATCH_EVERY_S = 0.05


@dataclass(frozen=True, slots=True)
class _Batch:
    number: int
    last_part: bool


class _Birth:
    pass


class _Reply:
    pass


@dataclass(frozen=True, slots=True)
class Sources:
    """What a session sends from. It is kept from one connection to the next."""

    context: Context
    backlog: Backlog
    snapshots: Snapshots
    replies: deque[ReplyPayload]
    denials: Denials


class Session:
    """Decides what is sent on one connection.

    A denied message is kept, with all that must follow it, and is tried again after a new birth.
    """

    def __init__(self, inflight: Inflight, dialect: Dialect, sources: Sources, own_address: str) -> None:
        self._inflight, self._dialect, self._denials = inflight, dialect, sources.denials
        self._context, self._backlog, self._snapshots = sources.context, sources.backlog, sources.snapshots
        self._replies, self._own_address = sources.replies, own_address
        self._outbox = self._context.journal.outboxes["mqtt"]
        self._origin = Origin(fan=self._context.config.name, role=self._context.role)
        self._host = self._context.config.mqtt.primary_host
        self.state: SessionState = "awaiting_host" if self._host else "birth_due"
        self._denied_topics: set[str] = set()
        self._kept_kinds: set[str] = set()
        self._sent_seq = 0
        self._sent_health: Health | None = None
        self._retry_at_s, self._health_at_s, self._batch_at_s = math.inf, 0.0, 0.0
        self._denial_stated = self._birth_denied = self._backlog_denied = False
        self._backfilling = self._stalled = False

    @property
    def problem(self) -> str | None:
        if self.state in WITHOUT_HOST:
            return f"the Sparkplug primary host {self._host} is away, or this account may not read its STATE"
        return next(iter(self._denials.reasons.values()), None)

    @property
    def busy(self) -> bool:
        """Whether anything but the backlog is still on its way."""
        return self.state not in SENDS_DATA or bool(self._inflight.deliveries or self._snapshots)

    def receive(self, message: Message) -> None:
        for event in self._dialect.receive(message):
            self._move(event)

    def step(self, now_s: float) -> float:
        """Settle what the broker has answered, and queue what is due. Gives the time until more could be."""
        self.settle(now_s)
        if now_s > self._retry_at_s:
            self._move("retry_due")
        if self.state in SENDS_BIRTH and not self._inflight.about(AlarmEvent):
            self._send_birth(now_s)
        if self.state in SENDS_DATA:
            self._send_alarms(now_s)
            self._send_health(now_s)
            self._send_replies(now_s)
            self._send_values(now_s)
            self._send_backlog(now_s)
        self._backlog.add(self._snapshots.late(now_s))
        if self._backfilling:
            return BATCH_EVERY_S
        return WAITING_S if self.busy else min(IDLE_S, self._health_at_s - now_s)

    def settle(self, now_s: float) -> None:
        delivered = []
        for delivery in self._inflight.settled():
            kept = self._must_keep(delivery, now_s)
            match delivery.subject:
                case AlarmEvent() if not kept:
                    delivered.append(delivery.subject)
                case AlarmEvent(kind=kind):
                    self._kept_kinds.add(kind)
                case Snapshot() if kept:
                    self._backlog.add([delivery.subject])
                case _Batch() if kept:
                    self._backlog_denied = True
                case _Batch(number, last_part=True):
                    self._backlog.remove(number)
                case _Birth() if self._dialect.one_stream:
                    self._birth_denied = bool(delivery.denial)
                    if not (delivery.denial and self._sure_of_denial):
                        self._move("birth_accepted")
        if delivered:
            self._outbox.delivered(delivered)
        if self._denied_topics and self._sure_of_denial:
            self._move("birth_denial" if self._birth_denied else "denial")

    @property
    def _sure_of_denial(self) -> bool:
        """Whether a message that did not come back was really denied.

        If nothing has ever come back, the account may lack the right to read, and a retry would be a repeat.
        """
        return self._denial_stated or self._inflight.reads_back

    def _move(self, event: Event) -> None:
        self.state = TRANSITIONS[self.state].get(event, self.state)

    def _must_keep(self, delivery: Delivery, now_s: float) -> bool:
        """Whether it must be sent again: it was denied, or it would overtake one that was."""
        topic = delivery.message.topic
        if delivery.denial and isinstance(delivery.subject, _Reply) and not self._dialect.one_stream:
            log.warning("a command could not be answered", why=delivery.denial)
        elif delivery.denial:
            self._denials.reasons[topic] = delivery.denial
            self._denied_topics.add(topic)
            self._denial_stated |= not delivery.unread
            self._retry_at_s = min(self._retry_at_s, now_s + self._denials.retry_s)
        elif topic not in self._denied_topics:
            self._denials.accepted(topic)
        return topic in self._denied_topics or (self._dialect.one_stream and bool(self._denied_topics))

    def _send_birth(self, now_s: float) -> None:
        self._denial_stated = self._birth_denied = self._backlog_denied = False
        self._denied_topics, self._kept_kinds, self._retry_at_s, self._sent_seq = set(), set(), math.inf, 0
        self._backlog.add(self._snapshots.late(now_s, keep=1))
        self._sent_health, self._health_at_s = self._health(), now_s + self._dialect.heartbeat_s
        health = health_payload(self._origin, self._sent_health)
        denial = self._send(now_s, self._dialect.birth(health, self._context.snapshot()), _Birth())
        self._move("birth_sent")
        if denial and self._dialect.one_stream:
            self._move("birth_denial")

    def _send_alarms(self, now_s: float) -> None:
        inflight = len(self._inflight.about(AlarmEvent))
        room = min(UNACKED_ALARMS - self._unacked(AlarmEvent), INFLIGHT_ALARMS - inflight)
        # If the ACL were corrected meanwhile, a later change would overtake the kept one. So it waits for the
        # retry.
        kept = self._kept_kinds if self.state == "denied" else set()
        waiting = [] if kept and self._dialect.one_stream else self._outbox.pending(self._sent_seq)
        for event in [event for event in waiting if event.kind not in kept][: max(room, 0)]:
            self._send(now_s, self._dialect.alarm(event), event)
            self._sent_seq = event.seq
        if not self._inflight.about(_Birth, AlarmEvent):
            for message in self._dialect.corrections(self._denials.reasons.keys() - self._denied_topics):
                self._send(now_s, message)

    def _send_health(self, now_s: float) -> None:
        if (health := self._health()) != self._sent_health or now_s >= self._health_at_s:
            self._sent_health, self._health_at_s = health, now_s + self._dialect.heartbeat_s
            self._send(now_s, self._dialect.health(health_payload(self._origin, health)))

    def _send_replies(self, now_s: float) -> None:
        while self._replies and self._unacked(_Reply) < UNACKED_REPLIES:
            self._send(now_s, self._dialect.reply(self._replies.popleft()), _Reply())

    def _send_values(self, now_s: float) -> None:
        self._backlog.add(self._snapshots.late(now_s))
        while self._snapshots and self._unacked(Snapshot) < UNACKED_VALUES:
            _, snapshot = self._snapshots.popleft()
            self._send(now_s, self._dialect.values(snapshot), snapshot)
        stalled = bool(self._sent_health and self._sent_health.status == "stalled")
        if stalled and not self._stalled:
            self._send(now_s, self._dialect.values(self._context.snapshot()))
        self._stalled = stalled

    def _send_backlog(self, now_s: float) -> None:
        if self._backlog_denied:
            self._backfilling = False
        elif now_s >= self._batch_at_s and not self._inflight.about(_Batch, AlarmEvent):
            batch = self._backlog.oldest()
            self._backfilling, self._batch_at_s = bool(batch), now_s + BATCH_EVERY_S
            if batch:
                number, parts = batch[0], self._history(batch[1])
                for part in parts:
                    self._send(now_s, part, _Batch(number, part is parts[-1]))
                if not parts:
                    self._backlog.remove(number)

    def _history(self, snapshots: list[Snapshot]) -> list[Message]:
        """Send measurements in as few messages as the broker's packet size allows."""
        message, half = self._dialect.history(snapshots), len(snapshots) // 2
        if message and half and self._inflight.too_large(message):
            return self._history(snapshots[:half]) + self._history(snapshots[half:])
        return [message] if message else []

    def _send(self, now_s: float, message: Message | None, subject: object = None) -> str | None:
        """Gives the denial, if one is known beforehand."""
        if not message:
            return None
        denial = self._inflight.too_large(message) or self._denials.held(message.topic, now_s)
        self._inflight.add(message if denial else self._dialect.numbered(message), subject, denial)
        return denial

    def _unacked(self, subject: type) -> int:
        return sum(delivery.acked_s is None for delivery in self._inflight.about(subject))

    def _health(self) -> Health:
        """Health with this output's present problem. The context has only the problem of the last step."""
        health = self._context.health()
        stated = {**health.problems, "mqtt": self._backlog.problem or self.problem}
        problems = {where: why for where, why in stated.items() if why}
        page = health.page and page_link(self._context, self._own_address)
        return replace(health, problems=problems, page=page)
