"""A PLC and an OPC UA client that watch a daemon through its restarts, for the soak test.

Each has `active`, the alarm kinds it sees now; `raised`, with the time it first saw each; and `good`, the
tags that it saw with good quality, with the times of the question and the answer.
"""

import json
import time
from contextlib import suppress
from threading import Event, Thread

from edge.config.kinds import KINDS
from testbed.plc_clients import ClientError, NodeOpcua, connect, node, read_registers

POLL_S = 0.1


class Watcher:
    def __init__(self, port, tags):
        self.port, self._tags = port, tags
        self.active, self.raised, self.good = None, [], []
        self._before, self._stop = set(), Event()
        self._thread = Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _watch(self):
        while not self._stop.wait(3 * POLL_S):
            with suppress(OSError, ClientError):
                self._poll()
            self.active = None

    def _note(self, asked_s, bits, good):
        active = {kind for number, kind in enumerate(KINDS) if bits >> number & 1}
        self.raised += [(time.monotonic(), kind) for kind in active - self._before]
        self.good.append((asked_s, time.monotonic(), good))
        self.active = self._before = active


class ModbusWatcher(Watcher):
    def _poll(self):
        with connect(self.port) as plc:
            while not self._stop.wait(POLL_S):
                asked_s, (high, low) = time.monotonic(), read_registers(plc, 4, 2)
                good = {tag.name for tag in self._tags if read_registers(plc, tag.quality_address, 1) == (1,)}
                self._note(asked_s, high << 16 | low, good)


class OpcuaWatcher(Watcher):
    """`sessions` has the alarm events of each session."""

    def __init__(self, port, tags, folder):
        super().__init__(port, tags)
        self._client, self.sessions = NodeOpcua(folder), []

    def __exit__(self, *_):
        super().__exit__()
        self._client.close()

    def events(self):
        return [[json.loads(event["Json"]) for event in session] for session in self.sessions]

    def _poll(self):
        client = self._client
        client.connect(self.port)
        client.alarms, client.changes = [], []
        self.sessions.append(client.alarms)
        client.call("events", node="i=2253")
        for tag in self._tags:
            client.call("subscribe", node=node(tag.name))
        while not self._stop.wait(POLL_S):
            asked_s, bits = time.monotonic(), client.value("summary/active")
            status = {change["node"]: change["status"] for change in list(client.changes)}
            self._note(
                asked_s, bits, {tag.name for tag in self._tags if status.get(node(tag.name)) == "Good"}
            )
