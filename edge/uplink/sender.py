"""The thread that talks to the broker, and starts again whatever goes wrong."""

import select
import socket
import time
from contextlib import suppress
from threading import Event, Thread

import structlog

from edge.alarms.events import AlarmEvent
from edge.errors import FanwatchError
from edge.outputs import Context, Update
from edge.status import Status
from edge.store.backlog import Backlog
from edge.tags import Snapshot
from edge.uplink.connection import BrokerError, Connection
from edge.uplink.denials import Denials
from edge.uplink.dialect import Dialect
from edge.uplink.inbox import Inbox
from edge.uplink.inflight import Message
from edge.uplink.links import page_link
from edge.uplink.login import password, tls_context
from edge.uplink.plain import Plain
from edge.uplink.retained import EarlierNames
from edge.uplink.session import Session, Sources
from edge.uplink.snapshots import Snapshots
from edge.uplink.states import BEFORE_BIRTH, SENDS_NOTHING
from edge.uplink.topics import Topics

log = structlog.get_logger()

FIRST_RETRY_S, LAST_RETRY_S = 0.1, 4.0
STEADY_S = 10.0
DRAIN_S, CLOSE_S = 2.4, 3.0
HOPELESS_S = 0.5
# A fast replay's snapshots are taken several at a time, because each change of thread slows the worker.
WAKE_EVERY_S = 0.05
# The worker pauses this long after an alarm. Otherwise the sender could wait 5 ms for the GIL at every turn.
HANDOVER_S = 0.002


class Uplink:
    """No method but `close` waits for the broker. `problem` says why SCADA is not being reached."""

    def __init__(self, context: Context) -> None:
        config, journal = context.config, context.journal
        self._config, self._journal, self._topics = config, journal, Topics(config, context.role)
        self._context, self.period_s = context, config.mqtt.publish_s
        # A secret that cannot be read is a mistake in the configuration, which no retry would mend.
        password(config.mqtt)
        tls_context(config.mqtt)
        self.problem: str | None = "not connected yet"
        self._outbox, self._snapshots = journal.outboxes["mqtt"], Snapshots()
        self._inbox, self._earlier_names = Inbox(context, self._wake), EarlierNames(context, self._topics)
        self._dialect = self._choose_dialect()
        self._backlog = Backlog(journal.folder, config.mqtt.buffer_mb)
        self._denials = Denials(config.mqtt.keepalive_s)
        self._wakeup, self._waker = socket.socketpair()
        self._wakeup.setblocking(False)
        self._waker.setblocking(False)
        self._woken_s = 0.0
        self._stepped = Event()
        self._drain_until_s: float | None = None
        self._thread = Thread(target=self._run, name="sender", daemon=True)
        self._thread.start()

    def alarm(self, event: AlarmEvent, status: Status) -> None:
        self._stepped.clear()
        self._wake()
        if not self.problem:
            self._stepped.wait(HANDOVER_S)

    def publish(self, update: Update) -> None:
        self._snapshots.append((now_s := time.monotonic(), update.snapshot))
        if now_s - self._woken_s > WAKE_EVERY_S:
            self._woken_s = now_s
            self._wake()

    def close(self) -> None:
        """Send what is pending, for at most 3 s, and disconnect."""
        self._journal.end_tests()
        self._drain_until_s = time.monotonic() + DRAIN_S
        self._wake()
        self._thread.join(CLOSE_S)
        self._earlier_names.wait(self._drain_until_s - time.monotonic())
        self._backlog.add(self._snapshots.late(time.monotonic(), keep=0))
        self._backlog.close()
        self._waker.close()
        if pending := len(self._outbox):
            log.warning(
                "alarm changes are still pending; a start with the same --state sends them",
                pending=pending,
                why=self.problem or "the broker is slow",
            )

    def _choose_dialect(self) -> Dialect:
        if self._config.mqtt.dialect == "json":
            return Plain(self._context, self._topics, self._inbox)
        from edge.uplink.sparkplug import Sparkplug

        return Sparkplug(self._context, self._topics, self._inbox)

    def _run(self) -> None:
        pause_s, last_try = 0.0, False
        with self._wakeup:
            while not (last_try or self._out_of_time()):
                began_s = time.monotonic()
                try:
                    self._pause(pause_s)
                    last_try = self._drain_until_s is not None
                    self._connect()
                    return
                except FanwatchError as error:
                    self._report(str(error))
                except Exception as error:
                    log.exception("the sender failed, and starts again")
                    self.problem = f"the sender failed: {error!r}"
                steady = time.monotonic() - began_s > STEADY_S
                pause_s = FIRST_RETRY_S if steady else min(2 * pause_s or FIRST_RETRY_S, LAST_RETRY_S)

    def _pause(self, seconds: float) -> None:
        until_s = time.monotonic() + seconds
        while self._drain_until_s is None and (left_s := until_s - time.monotonic()) > 0:
            select.select([self._wakeup], [], [], left_s)
            self._tidy()
            self._backlog.add(self._snapshots.late(time.monotonic()))

    def _connect(self) -> None:
        """Returns only after a clean stop."""
        settings = self._config.mqtt
        connection = Connection(settings, self._topics.client_id(), self._will)
        session = None
        try:
            while not connection.accepted:
                if self._out_of_time():
                    raise BrokerError(f"the broker {settings.url} does not answer")
                connection.exchange(0.1)
            process_topics = {each.topic: 0 for each in self._config.process_inputs if each.topic}
            for topic, qos in [*process_topics.items(), *self._dialect.subscriptions()]:
                connection.subscribe(topic, qos)
            sources = Sources(
                self._context, self._backlog, self._snapshots, self._inbox.replies, self._denials
            )
            session = Session(connection.inflight, self._dialect, sources, connection.own_address)
            self._earlier_names.clear()
            self._serve(connection, session)
        finally:
            connection.drop()
            # What settled after the primary host was lost has reached the broker, but not the host.
            if session and session.state != "host_lost":
                session.settle(time.monotonic())
            subjects = (delivery.subject for delivery in connection.inflight.deliveries)
            self._backlog.add(subject for subject in subjects if isinstance(subject, Snapshot))

    def _will(self, own_address: str) -> Message:
        return self._dialect.will(page_link(self._context, own_address))

    def _serve(self, connection: Connection, session: Session) -> None:
        while session.state != "host_lost":
            # Both are read first, so that whatever came before the wakeup or the close is in this step.
            self._tidy()
            closing, age_s = self._drain_until_s is not None, time.monotonic() - connection.opened_s
            connection.inflight.one_at_a_time = self._denials.suspects(age_s)
            wait_s = session.step(time.monotonic())
            connection.flush()
            self._stepped.set()
            self._report(session.problem)
            hopeless = session.state in SENDS_NOTHING and age_s > HOPELESS_S
            if closing and (hopeless or not session.busy or self._out_of_time()):
                break
            try:
                received = connection.exchange(0.05 if closing else wait_s, [self._wakeup])
            except BrokerError as error:
                reason = self._denials.explain(connection.inflight, connection.opened_s, time.monotonic())
                raise BrokerError(reason or str(error)) from error
            for message in received:
                if not self._inbox.process_value(message):
                    session.receive(message)
        born = session.state not in BEFORE_BIRTH
        sparkplug = self._config.mqtt.dialect == "sparkplug"
        connection.close(self._dialect.death() if born else [], with_will=born and sparkplug)
        if session.state == "host_lost":
            raise BrokerError(session.problem)

    def _wake(self) -> None:
        with suppress(OSError):
            self._waker.send(b"\0")

    def _tidy(self) -> None:
        with suppress(BlockingIOError):
            self._wakeup.recv(4096)
        if self._journal.problem:
            self._backlog.make_room()

    def _out_of_time(self) -> bool:
        return self._drain_until_s is not None and time.monotonic() > self._drain_until_s

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("SCADA is not being reached", why=problem, pending=len(self._outbox))
        elif self.problem and not problem:
            log.info("publishing", broker=self._config.mqtt.url, topics=self._topics.filter)
        self.problem = problem
