"""The daemon's end of a server. The worker never waits here; other threads do."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Lock, Thread

import structlog

from edge.alarms.events import AlarmEvent
from edge.outputs import Context, Update
from edge.plc.addresses import keep_addresses
from edge.plc.child import MODULE, make_setup
from edge.plc.commands import command, set_values
from edge.plc.messages import AlarmMessage, Refusal, RefusalNotice, Reply, ServerName, Write
from edge.plc.points import INPUTS
from edge.plc.values import ValueReader
from edge.plc.word_order import WordOrder
from edge.status import Status
from edge.supervisor import Child, Supervisor

log = structlog.get_logger()

TITLES = {"modbus": "Modbus", "opcua": "OPC UA"}
SHORTEST_PAUSE_S = 0.02
MOST_WAITING_ALARMS = 1000


class ServerOutput:
    """Serves until closed. `port` is where it listens."""

    period_s = 1.0

    def __init__(self, server: ServerName, context: Context) -> None:
        self._server, self._title, self._context = server, TITLES[server], context
        self._values, self._in_order = ValueReader(context), Lock()
        self._alarms: deque[AlarmEvent] = deque(maxlen=MOST_WAITING_ALARMS)
        self._word_order = WordOrder() if server == "modbus" else None
        self.port: int | None = None
        keep_trying = getattr(context.config, server).keep_trying
        self._supervisor = Supervisor(
            f"{self._title} server", MODULE, self._start, self._feed, SHORTEST_PAUSE_S, keep_trying
        )

    @property
    def problem(self) -> str | None:
        return self._supervisor.problem

    def publish(self, update: Update) -> None:
        self._values.note(update.status)
        self._supervisor.wake()

    def alarm(self, event: AlarmEvent, status: Status) -> None:
        self._alarms.append(event)
        self._supervisor.wake()

    def close(self) -> None:
        self._supervisor.close()

    def _start(self, child: Child) -> None:
        context, first, stalled = self._context, self._values.read(), self._values.when_stalled()
        if self._server == "modbus":
            keep_addresses(context.config, context.channel_names, context.journal)
        setup = make_setup(
            self._server, context.config, context.channel_names, context.folder, first, stalled
        )
        self.port = child.listen(replace(setup, port=self.port or setup.port))
        Thread(target=self._answer, args=[child], name=f"{self._title} writes", daemon=True).start()
        log.info(f"serving {self._title}", address=setup.address, port=self.port, write=setup.write)

    def _feed(self, child: Child) -> None:
        """Send values before events, so that a client that gets an event can already read the new state."""
        with self._in_order:
            alarms = [self._alarms.popleft() for _ in range(len(self._alarms))]
            child.send(self._values.read())
            for alarm in alarms:
                child.send(AlarmMessage(alarm.payload()))

    def _answer(self, child: Child) -> None:
        with suppress(OSError):
            while True:
                match child.receive():
                    case RefusalNotice(client, reason):
                        log.warning(f"the {self._title} server refused a client", client=client, why=reason)
                    case Write() as write:
                        child.send(Reply(self._carry_out(write, child)))

    def _carry_out(self, write: Write, child: Child) -> Refusal | None:
        if all(name.startswith(INPUTS) for name in write.numbers):
            return set_values(self._context, write, self._word_order)
        refusal = command(self._context, write, by=f"{self._title} {write.client}")
        if not refusal and self._context.health().status != "stalled":
            self._feed(child)  # so that the client's next read shows what it did
        return refusal


modbus_output = partial(ServerOutput, "modbus")
opcua_output = partial(ServerOutput, "opcua")
