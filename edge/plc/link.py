"""A server's end of the pipes to the daemon."""

import asyncio
import pickle
import sys
import time
from typing import Any, Protocol

from edge.plc.messages import (
    REFUSAL,
    REFUSALS,
    TEST_FLOAT,
    TEST_NUMBER,
    AlarmMessage,
    Refusal,
    RefusalNotice,
    Reply,
    ServerSetup,
    Values,
    ValueUpdate,
    Write,
)

WRITES_A_SECOND = 200
MOST_WAITING_WRITES = 100
NOTICE_EVERY_S = 3.0


class ProtocolServer(Protocol):
    async def build(self) -> None: ...

    async def start(self) -> int:
        """Listen, and return the port."""

    async def show(self, utc_s: float, changes: Values) -> None: ...

    async def announce(self, alarm: AlarmMessage) -> None: ...


def receive() -> Any:
    return pickle.load(sys.stdin.buffer)


def send(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


class DaemonLink:
    """Shows the daemon's messages on a server, and passes its clients' writes to the daemon."""

    def __init__(self, setup: ServerSetup) -> None:
        self.setup = setup
        self._shown: Values = {}
        self._replies: asyncio.Queue[Reply] = asyncio.Queue()
        self._one_write = asyncio.Lock()
        self._waiting = self._refusals = 0
        self._next_notice_s = 0.0

    async def start(self, server: ProtocolServer) -> int:
        """No client can read before the first values are there."""
        self._server = server
        await server.build()
        first = self.setup.first
        unwritten: Values = {point.name: (None, "bad") for point in self.setup.points}
        own: Values = {REFUSALS: (0, "good"), REFUSAL: ("", "good"), TEST_FLOAT: (TEST_NUMBER, "good")}
        await self._show(first.utc_s, unwritten | first.values | own)
        return await server.start()

    async def run(self) -> None:
        """Show the daemon's messages until the pipe ends.

        The time limit is kept here, so it holds when the daemon hangs.
        """
        stalled_at_s = None
        while True:
            reading = asyncio.ensure_future(asyncio.to_thread(receive))
            await asyncio.wait([reading], timeout=stalled_at_s and stalled_at_s - time.monotonic())
            if not reading.done():
                stale: Values = {name: (self._shown[name][0], "stale") for name in self.setup.first.values}
                await self._show(time.time(), stale | self.setup.when_stalled)
            match await reading:
                case ValueUpdate(utc_s, values):
                    stalled_at_s = time.monotonic() + self.setup.stalled_after_s
                    await self._show(utc_s, values)
                case AlarmMessage() as alarm:
                    await self._server.announce(alarm)
                case Reply() as reply:
                    self._replies.put_nowait(reply)

    async def write(self, write: Write) -> Refusal | None:
        """Pass a write to the daemon: one at a time, and slowly enough that no alarm is delayed."""
        if self._shown["summary/status"][0] == "stalled":
            return Refusal("busy", "fanwatch is stalled")
        if self._waiting >= MOST_WAITING_WRITES:
            return Refusal("busy", f"more than {MOST_WAITING_WRITES} writes are waiting")
        self._waiting += 1
        # A client that goes away must not leave its reply for the next one.
        return await asyncio.shield(self._exchange(write))

    async def refuse(self, client: str, reason: str) -> None:
        """Put the reason where the client can read it, and now and then in the daemon's log."""
        self._refusals += 1
        await self._show(time.time(), {REFUSALS: (self._refusals, "good"), REFUSAL: (reason, "good")})
        self.notice(client, reason)

    async def show_again(self, name: str) -> None:
        """Put the daemon's value back in place of what a client wrote."""
        await self._server.show(time.time(), {name: self._shown[name]})

    def notice(self, client: str, reason: str) -> None:
        if time.monotonic() >= self._next_notice_s:
            self._next_notice_s = time.monotonic() + NOTICE_EVERY_S
            send(RefusalNotice(client, reason))

    async def _exchange(self, write: Write) -> Refusal | None:
        async with self._one_write:
            send(write)
            reply, _ = await asyncio.gather(self._replies.get(), asyncio.sleep(1 / WRITES_A_SECOND))
        self._waiting -= 1
        return reply.refusal

    async def _show(self, utc_s: float, values: Values) -> None:
        changes = {name: value for name, value in values.items() if self._shown.get(name) != value}
        self._shown |= changes
        await self._server.show(utc_s, changes)
