"""From a complete window to the alarm at a subscriber in another process, through Mosquitto on loopback.

The real monitor runs the simulated fan through the `sim-fan` model with the delays at zero, so the time
includes the entropy, the model, the commit and whatever else the worker does meanwhile. Beside it stand
the floor, a bare synced write and a bare paho publish, and the same alarms while a backlog of 72 hours
at one snapshot a second is going out.
"""

import json
import multiprocessing
import os
import random
import socket
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import numpy as np
import structlog

from edge.cli.output import print_table
from edge.config import Config, override
from edge.config.kinds import KINDS
from edge.daemon.monitor import Monitor
from edge.diagnose.classifier import load_model
from edge.records import WINDOW, WINDOW_RATE_HZ, Block
from edge.store.backlog import Backlog
from edge.store.folder import claim
from hwsim.fan import CHANNEL_NAMES, SETTINGS, SimulatedFan
from testbed.mosquitto import Mosquitto, Subscriber
from testbed.uplink import TAGS, metrics, snapshot

PAUSE_S = 0.015


class Alternating:
    """Two windows of a healthy fan, two of a faulty one, and so on. It is the display too."""

    live = False
    channel_names = CHANNEL_NAMES

    def __init__(self, alarms):
        self._alarms = alarms
        self.began_s = {}

    def read(self, stop):
        fans = [SimulatedFan(rate_hz=WINDOW_RATE_HZ) for _ in range(2)]
        fans[1].set_fault("outer_race")
        for n in range(10 * self._alarms):
            samples = [fan.read(WINDOW) for fan in fans][n // 2 % 2]
            if stop.wait(PAUSE_S) or len(self.began_s) >= self._alarms:
                return
            self._handed_s = time.perf_counter()
            yield Block(fans[0].stream, n * WINDOW, samples)

    def reading(self, reading):
        pass

    def alarm(self, alarm, time_s):
        self.began_s[alarm.id] = self._handed_s


def listen(port, pipe):
    """Notes when each message came, and looks into them only afterwards."""
    scada, received = Subscriber(port, "#"), []
    scada.client.on_message = lambda _, __, message: received.append((time.perf_counter(), message))
    pipe.send("ready")
    pipe.recv()
    scada.close()
    times = {}
    for received_s, message in reversed(received):
        if "/alarms/" in message.topic:
            times[json.loads(message.payload)["id"]] = received_s
        elif "/NDATA/" in message.topic and b"/event" in message.payload:
            events = (m.string_value for m in metrics(message.payload) if m.name.endswith("/event"))
            times |= {json.loads(event)["id"]: received_s for event in events}
    pipe.send(times)


def latencies_ms(job):
    with TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        context = multiprocessing.get_context("fork")
        near, far = context.Pipe()
        (process := context.Process(target=listen, args=(broker.port, far))).start()
        near.recv()
        began_s = job(broker, Path(name, "state"))
        time.sleep(0.2)
        near.send("done")
        received_s = near.recv()
        process.join()
    return np.array([1e3 * (received_s[key] - began_s[key]) for key in began_s])


def bare(alarms):
    def job(broker, path):
        client, began_s = broker.subscribe("nothing").client, {}
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with path.open("wb", buffering=0) as file:
            for n in range(alarms):
                time.sleep(PAUSE_S)
                began_s[n] = time.perf_counter()
                file.write(payload := json.dumps({"id": n, "rest": "x" * 800}).encode())
                os.fdatasync(file.fileno())
                client.publish("bare/alarms/x", payload, qos=1, retain=True)
        return began_s

    return job


def monitored(alarms, dialect, backlog_h):
    def job(broker, folder):
        zero = dict.fromkeys(set(KINDS) - {"anomaly", "sensor", "stopped"}, 0)
        config = override(
            Config(),
            machine=SETTINGS["machine"],
            # Another bearing's orders: the spectrum does all its work, but does not hold the alarm up.
            channels=[{"name": name, "orders": [9.3, 6.7, 3.1, 0.42]} for name in CHANNEL_NAMES],
            mqtt={"url": broker.url, "dialect": dialect},
            alarms={"on_delay_s": zero, "off_delay_s": zero},
        )
        floats = [tag.name for tag in TAGS if tag.datatype == "float"]
        with claim(folder, "live"), closing(Backlog(folder, config.mqtt.buffer_mb)) as backlog:
            seconds = range(1, backlog_h * 3600 + 1)
            backlog.add(snapshot(n, **{name: random.random() for name in floats}) for n in seconds)
        if backlog_h:
            print(f"{backlog_h} h of backlog take {(folder / 'backlog.db').stat().st_size / 1e6:.0f} MB")
        source = Alternating(alarms)
        with closing(Monitor(config, source, load_model("sim-fan"), folder, "live", source)) as monitor:
            monitor.run(Event())
        return source.began_s

    return job


def main(alarms=400, backlog_h=72):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    jobs = {"bare write and publish": bare(alarms)}
    for hours in (0, backlog_h):
        for dialect in ("json", "sparkplug"):
            jobs[dialect + f", {hours} h of backlog" * bool(hours)] = monitored(alarms, dialect, hours)
    rows = []
    for name, job in jobs.items():
        times = latencies_ms(job)
        rows.append([name, len(times), *map(float, np.percentile(times, [50, 90, 99, 100]).round(2))])
    print_table(["", "alarms", "median ms", "p90 ms", "p99 ms", "worst ms"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
