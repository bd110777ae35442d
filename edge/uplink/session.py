"""What is sent when, on one connection: alarms first, then health and measurements, then the backlog."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from edge.alarms.events import AlarmEvent
from edge.store.backlog import Backlog
from edge.store.journal import Journal
from edge.tags import Snapshot
from edge.uplink.connection import Connection, Flight, Message
from edge.uplink.denials import Denials
from edge.uplink.dialect import Dialect
from edge.uplink.payloads import HealthPayload, Origin, Standing, health_payload
from edge.uplink.present import Present

HEARTBEAT_S = 5.0
HEALTH_VALID_S = 3 * HEARTBEAT_S
# What only waits to be read back holds nothing up, as for an account that may not read, it waits in vain.
UNANSWERED_ALARMS, UNANSWERED_VALUES = 10, 8
ALARMS_IN_FLIGHT = 500
# At the usual one snapshot a second, nothing else wakes the sender.
IDLE_S, WAITING_S = 1.25, 0.25
# Brokers drop what a slow subscriber cannot take, alarms included, so the backlog must not rush it.
BATCH_EVERY_S = 0.05


@dataclass(frozen=True, slots=True)
class _Batch:
    number: int


class _Greeting:
    pass


@dataclass(frozen=True, slots=True)
class Sources:
    """What outlasts a connection."""

    origin: Origin
    journal: Journal
    backlog: Backlog
    present: Present
    denials: Denials


class Session:
    """What is denied is kept, with all that would overtake it, and tried again after a new greeting."""

    def __init__(self, connection: Connection, dialect: Dialect, sources: Sources) -> None:
        self._connection, self._dialect, self._denials = connection, dialect, sources.denials
        self._origin, self._journal = sources.origin, sources.journal
        self._backlog, self._present = sources.backlog, sources.present
        self._spoilt: set[str] = set()
        self._kept_kinds: set[str] = set()
        self._retry_at_s: float | None = None
        self._told_why = self._backlog_denied = False
        self._flying: Counter[type] = Counter()
        self._sent_seq = 0
        self._said: object = None
        self._health_at_s = self._batch_at_s = 0.0
        self._backfilling = self._stalled = False
        dialect.owes_greeting = True
        dialect.begin(connection)

    @property
    def problem(self) -> str | None:
        return self._dialect.awaited or next(iter(self._denials.reasons.values()), None)

    @property
    def busy(self) -> bool:
        """Whether anything but the backlog is still on its way."""
        return self._dialect.owes_greeting or bool(self._connection.flights or self._present.waiting)

    @property
    def _retries(self) -> bool:
        """If nothing has ever come back, the account may just be unable to read, and a retry would repeat."""
        return self._told_why or self._connection.reads_back

    def step(self) -> float:
        """Settle what has landed and send what is due. Gives the time until more could be."""
        self.settle()
        dialect, now_s = self._dialect, time.monotonic()
        if self._retry_at_s and now_s > self._retry_at_s and self._retries:
            dialect.owes_greeting = True
        if dialect.owes_greeting and not (dialect.awaited or self._flying[AlarmEvent]):
            self._greet()
        if not (dialect.owes_greeting or dialect.awaited):
            self._send_alarms()
            self._send_health(now_s)
            self._send_values()
            self._send_backlog(now_s)
        self._backlog.add(self._present.late())
        if self._backfilling:
            return BATCH_EVERY_S
        return WAITING_S if self.busy else IDLE_S

    def settle(self) -> None:
        delivered = []
        for flight in self._connection.landed():
            self._flying[type(flight.cargo)] -= 1
            kept = self._judge(flight)
            match flight.cargo:
                case AlarmEvent() if not kept:
                    delivered.append(flight.cargo)
                case AlarmEvent(kind=kind):
                    self._kept_kinds.add(kind)
                case Snapshot() if kept:
                    self._backlog.add([flight.cargo])
                case _Batch() if kept:
                    self._backlog_denied = True
                case _Batch(number):
                    self._backlog.remove(number)
        if delivered:
            self._journal.delivered(delivered)

    def unconfirmed(self) -> Iterator[Snapshot]:
        return (flight.cargo for flight in self._connection.flights if isinstance(flight.cargo, Snapshot))

    def _judge(self, flight: Flight) -> bool:
        """Whether it must be sent again: it was denied, or it would overtake one that was."""
        topic = flight.message.topic
        if flight.denial:
            self._denials.reasons[topic] = flight.denial
            self._spoilt.add(topic)
            self._told_why |= not flight.unheard
            self._retry_at_s = self._retry_at_s or time.monotonic() + self._denials.retry_s
        elif topic not in self._spoilt:
            self._denials.accepted(topic)
        return topic in self._spoilt or (self._dialect.one_stream and bool(self._spoilt))

    def _greet(self) -> None:
        self._dialect.owes_greeting = self._told_why = self._backlog_denied = False
        self._spoilt, self._kept_kinds, self._retry_at_s, self._sent_seq = set(), set(), None, 0
        self._backlog.add(self._present.late(keep=1))
        self._said, self._health_at_s = self._news(), time.monotonic() + HEARTBEAT_S
        self._send(self._dialect.greeting(self._health(), self._present.snapshot()), _Greeting())

    def _send_alarms(self) -> None:
        room = min(
            UNANSWERED_ALARMS - self._connection.unanswered(AlarmEvent),
            ALARMS_IN_FLIGHT - self._flying[AlarmEvent],
        )
        # Were the ACL mended meanwhile, a later change would overtake the kept one. It waits for the retry.
        kept = self._kept_kinds if self._retries else set()
        waiting = [] if kept and self._dialect.one_stream else self._journal.outbox(self._sent_seq)
        for event in [event for event in waiting if event.kind not in kept][: max(room, 0)]:
            self._send(self._dialect.alarm(event), event)
            self._sent_seq = event.seq
        if not (self._flying[_Greeting] or self._flying[AlarmEvent]):
            for message in self._dialect.corrections(self._denials.reasons.keys() - self._spoilt):
                self._send(message)

    def _send_health(self, now_s: float) -> None:
        if (news := self._news()) != self._said or now_s >= self._health_at_s:
            self._said, self._health_at_s = news, now_s + HEARTBEAT_S
            self._send(self._dialect.health(self._health()))

    def _send_values(self) -> None:
        present = self._present
        self._backlog.add(present.late())
        while present.waiting and self._connection.unanswered(Snapshot) < UNANSWERED_VALUES:
            _, snapshot = present.waiting.popleft()
            self._send(self._dialect.values(snapshot), snapshot)
        stalled = present.standing() == "stalled"
        if stalled and not self._stalled:
            self._send(self._dialect.values(present.snapshot()))
        self._stalled = stalled

    def _send_backlog(self, now_s: float) -> None:
        if self._backlog_denied:
            self._backfilling = False
        elif now_s >= self._batch_at_s and not (self._flying[_Batch] or self._flying[AlarmEvent]):
            batch = self._backlog.oldest()
            self._backfilling, self._batch_at_s = bool(batch), now_s + BATCH_EVERY_S
            if batch and not self._send(self._dialect.history(batch[1]), _Batch(batch[0])):
                self._backlog.remove(batch[0])

    def _send(self, message: Message | None, cargo: object = None) -> bool:
        if message:
            self._connection.send(message, cargo, self._denials.held(message.topic))
            self._flying[type(cargo)] += 1
        return bool(message)

    def _news(self) -> tuple[Standing, int, bool, str | None]:
        journal = self._journal
        active = sum(alarm.active for alarm in journal.present())
        problem = journal.problem or self._backlog.problem or self.problem
        return self._present.standing(), active, journal.flood, problem

    def _health(self) -> HealthPayload:
        standing, active, flood, problem = self._news()
        return health_payload(self._origin, standing, time.time(), HEALTH_VALID_S, active, flood, problem)
