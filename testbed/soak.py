"""Runs the real daemon through every mishap, in a seeded order, while faults come and go.

The daemon is its own process, between the stand-in DAQ and Mosquitto. All that is checked is what three
independent clients saw: over MQTT, Modbus and OPC UA. `python -m benchmarks.soak` is the long run.
"""

import json
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from threading import Thread

from edge.config import Config
from edge.plc.points import points
from hwsim.fan import CHANNEL_NAMES
from hwsim.standin import StandIn
from testbed.cable import Cable
from testbed.mosquitto import Mosquitto, free_port, wait_for
from testbed.plc_watchers import ModbusWatcher, OpcuaWatcher
from testbed.rig import rig, write_rig

FAULTS = ("inner_race", "outer_race", "ball", "unbalance", "misalignment")
LEVEL_ALARMS = {"velocity", "velocity_shutdown"}
SIGNAL_TAGS = ["fault", "mvaape", *(f"{name}/velocity_mm_s" for name in CHANNEL_NAMES)]
OVERRUN = -200279
# Samples already on their way when something breaks are still good.
IN_FLIGHT_S = 2.0

# The daemon, with a wall clock that signals set forward and back by an hour.
DAEMON = """
import signal, time
from edge.cli.main import main
true_time, steps = time.time, []
time.time = lambda: true_time() + sum(steps)
signal.signal(signal.SIGUSR1, lambda *_: steps.append(3600))
signal.signal(signal.SIGUSR2, lambda *_: steps.append(-3600))
main()
"""


class Soak:
    """`speed` is how much faster than real time the fan runs."""

    def __init__(self, folder, seed, speed=1.0):
        self._folder, self._seed, self._speed = folder, seed, speed
        self._chance = random.Random(seed)
        self._allowed = []
        self._blind = []
        self.log = []
        self.done = []

    def run(self, rounds=1, at_once=1):
        """Each round has every mishap once, `at_once` of them around each coming or going of a fault."""
        mishaps = [
            self._overrun, self._unplug, self._dead_sensor, self._broker_loss, self._full_disk,
            self._clock_step, self._restart, self._kill,
        ]  # fmt: skip
        waiting = [each for _ in range(rounds) for each in self._chance.sample(mishaps, len(mishaps))]
        with ExitStack() as stack:
            self._broker = stack.enter_context(Mosquitto(self._folder / "broker"))
            self._cable = stack.enter_context(Cable(self._broker.port))
            self._daq = stack.enter_context(StandIn(speed=self._speed, settle_s=0, seed=1000 + self._seed))
            self._received = self._broker.subscribe().messages
            settings = rig(self._daq.port, mqtt={"url": self._cable.url}, model={"file": "sim-fan"})
            tags = [point for point in points(Config(), CHANNEL_NAMES) if point.name in SIGNAL_TAGS]
            self._modbus = stack.enter_context(ModbusWatcher(free_port(), tags))
            self._opcua = stack.enter_context(OpcuaWatcher(free_port(), tags, self._folder))
            servers = {"modbus": {"port": self._modbus.port}, "opcua": {"port": self._opcua.port}}
            self._config = write_rig(self._folder, settings | servers)
            self._start()
            stack.callback(lambda: self._stop(signal.SIGKILL))
            while waiting:
                fault = self._chance.choice(FAULTS)
                with self._allowing({fault} | (LEVEL_ALARMS if fault in FAULTS[3:] else set())):
                    for size, expected in ((1.0, {fault}), (0.0, set())):
                        self._daq.fan.set_fault(fault, size)
                        self.done.append(f"{fault} {size}")
                        for mishap in waiting[:at_once]:
                            self._pass(self._chance.uniform(0, 6))
                            self.done.append(mishap.__name__.strip("_"))
                            mishap()
                        del waiting[:at_once]
                        self._until_all_see(lambda active, e=expected: e <= active if e else not active)
            assert self._stop(signal.SIGTERM) == 0
            self._until(lambda: self._health() == "offline")
        self._check()
        return self

    def alarms(self):
        """Each change once, as first received, with the time it came."""
        first = {}
        for received_s, alarm in self._messages("/alarms/"):
            first.setdefault(alarm["id"], (received_s, alarm))
        return [(received_s, alarm) for received_s, alarm in first.values() if alarm["seq"]]

    def _check(self):
        alarms = self.alarms()
        assert [alarm["seq"] for _, alarm in alarms] == list(range(1, len(alarms) + 1)), (
            "lost or out of order"
        )
        active = set()
        for received_s, alarm in alarms:
            kind = alarm["kind"]
            if alarm["change"] == "raised":
                assert kind not in active, f"repeated: {alarm}"
                assert self._was_caused(kind, received_s), f"invented: {alarm}"
            active = active | {kind} if alarm["active"] else active - {kind}
        for received_s, message in self._messages("/values"):
            for tags, begin_s, end_s in self._blind:
                if begin_s + IN_FLIGHT_S < received_s < end_s:
                    assert all(message["values"][tag]["quality"] != "good" for tag in tags), (
                        f"stale: {message}"
                    )
        assert not any("Traceback" in line for line in self.log), self.log
        self._check_servers([alarm for _, alarm in alarms])

    def _check_servers(self, alarms):
        """Check that the servers invented no alarm. `_until_all_see` checks that they missed none."""
        for watcher in (self._modbus, self._opcua):
            for seen_s, kind in watcher.raised:
                assert self._was_caused(kind, seen_s), f"invented: {kind} by {watcher}"
            assert any(good == set(SIGNAL_TAGS) for _, _, good in watcher.good)
            for asked_s, answered_s, good in watcher.good:
                for tags, begin_s, end_s in self._blind:
                    if begin_s + IN_FLIGHT_S < asked_s and answered_s < end_s:
                        assert good.isdisjoint(tags), f"stale: {good} by {watcher}"
        sessions = [[event["id"] for event in events] for events in self._opcua.events() if events]
        assert sessions
        ids = [alarm["id"] for alarm in alarms]
        for events in sessions:
            assert events == ids[ids.index(events[0]) :][: len(events)], "an OPC UA event was lost"

    def _was_caused(self, kind, seen_s):
        return any(kind in kinds and begin <= seen_s <= end for kinds, begin, end in self._allowed)

    def _overrun(self):
        self._daq.fail(OVERRUN, times=1)
        self._until(lambda: (latest := self._latest("/values")) and latest["values"]["gaps"]["value"])

    def _unplug(self):
        self._daq.unplug()
        self._while_broken("daq", SIGNAL_TAGS, self._daq.mend)

    def _dead_sensor(self):
        row = self._chance.randrange(len(CHANNEL_NAMES))
        self._daq.break_sensor(row, self._chance.choice(["flat", "stuck", "quiet"]))
        tags = ["fault", f"{CHANNEL_NAMES[row]}/velocity_mm_s"]
        self._while_broken("sensor", tags, lambda: self._daq.break_sensor(row, None))

    def _full_disk(self):
        def limit(size):
            resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        limit(0)
        self._while_broken("storage", [], lambda: limit(resource.RLIM_INFINITY))

    def _broker_loss(self):
        self._cable.plugged = False
        self._until(lambda: self._health() == "offline")
        self._pass(self._chance.uniform(2, 15))
        self._cable.plugged = True
        self._until(lambda: self._health() == "watching")

    def _clock_step(self):
        self._process.send_signal(self._chance.choice([signal.SIGUSR1, signal.SIGUSR2]))

    def _restart(self, how=signal.SIGTERM):
        assert self._stop(how) == (0 if how == signal.SIGTERM else -how)
        self._until(lambda: self._health() == "offline")
        # After a kill, the dead task holds the device for a moment.
        with self._allowing({"daq"}):
            self._start()
            self._until_all_see(lambda active: "daq" not in active)

    def _kill(self):
        self._restart(signal.SIGKILL)

    def _while_broken(self, kind, tags, mend):
        began_s = time.monotonic()
        with self._allowing({kind}):
            self._until_all_see(lambda active: kind in active)
            self._pass(self._chance.uniform(0, 6) + 1.5 * IN_FLIGHT_S * self._speed * bool(tags))
            self._blind.append((tags, began_s, time.monotonic()))
            mend()
            self._until_all_see(lambda active: kind not in active)

    @contextmanager
    def _allowing(self, kinds):
        began_s = time.monotonic()
        yield
        self._allowed.append((kinds, began_s, time.monotonic()))

    def _start(self):
        command = [sys.executable, "-c", DAEMON, "run", "--config", self._config]
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        Thread(target=self.log.extend, args=[self._process.stderr], daemon=True).start()
        self._until(lambda: self._health() == "watching")

    def _stop(self, how):
        self._process.send_signal(how)
        return self._process.wait(30)

    def _pass(self, seconds):
        """Let the fan run on."""
        time.sleep(seconds / self._speed)

    def _until(self, condition):
        try:
            wait_for(lambda: time.sleep(0.05) or condition(), timeout_s=120)
        except AssertionError:
            raise AssertionError(f"stuck after {self.done}, with {self._active()}: {self.log[-9:]}") from None

    def _until_all_see(self, condition):
        """`condition` is given the active alarms, as each client sees them."""

        def all_see():
            views = (self._active(), self._modbus.active, self._opcua.active)
            return all(active is not None and condition(active) for active in views)

        self._until(all_see)

    def _messages(self, leaf):
        return [(m.timestamp, json.loads(m.payload)) for m in list(self._received) if leaf in m.topic]

    def _latest(self, leaf):
        latest = next((m for m in reversed(list(self._received)) if m.topic.endswith(leaf)), None)
        return latest and json.loads(latest.payload)

    def _health(self):
        return (latest := self._latest("/health")) and latest["status"]

    def _active(self):
        latest = {m.topic: m for m in list(self._received) if "/alarms/" in m.topic}
        return {alarm["kind"] for m in latest.values() if (alarm := json.loads(m.payload))["active"]}
