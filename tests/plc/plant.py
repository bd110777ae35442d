"""The real monitor on the simulated fan, in a thread of the test, with a server on a free port."""

from threading import Event, Thread

from edge.config import Config
from edge.daemon.monitor import Monitor
from edge.plc.points import points
from edge.records import Block, Outage
from hwsim.fan import CHANNEL_NAMES, SETTINGS, SimulatedFan
from testbed.mosquitto import wait_for

PROCESS = [
    {"name": "running", "stale_s": 3600},
    {"name": "load", "stale_s": 5},
    {"name": "temperature_c", "channel": "DE", "stale_s": 3600},
    *({"name": name, "stale_s": 3600} for name in ("pressure_pa", "flow_m3_s", "pitch_deg")),
]
BLOCK_EVERY_S = 0.05


class Plant:
    """`condition` is `running`, `unplugged` or `hung`. `dead` is the row of a sensor that gives nothing."""

    live = False
    channel_names = CHANNEL_NAMES

    def __init__(self, folder, **tables):
        self.condition, self.dead, self.time_s, self.alarms = "running", None, 0.0, []
        self.config = Config(**SETTINGS | {"analysis": {"hop": 24_000}} | tables)
        self.points = {point.name: point for point in points(self.config, CHANNEL_NAMES)}
        self._fan, self._stop = SimulatedFan(seed=1), Event()
        self._monitor = Monitor(self.config, self, None, folder, "live", self)
        self.server = self._monitor.outputs["modbus" if self.config.modbus else "opcua"]
        self.journal = self._monitor.context.journal
        self._worker = Thread(target=self._monitor.run, args=[self._stop])
        self._worker.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._worker.join()
        self._monitor.close()

    @property
    def port(self):
        return self.server.port

    def run_on(self, seconds):
        end_s = self.time_s + seconds
        wait_for(lambda: self.time_s >= end_s)

    def short_alarm(self):
        """Raises `daq`, and waits until it has cleared."""
        wait_for(lambda: not any(alarm.active for alarm in {a.kind: a for a in self.alarms}.values()))
        earlier = len(self.alarms)
        for self.condition, change in (("unplugged", "raised"), ("running", "cleared")):
            wait_for(lambda c=change: ("daq", c) in [(a.kind, a.change) for a in self.alarms[earlier:]])

    def read(self, stop):
        stream, start = self._fan.stream, 0
        size = round(stream.rate_hz / 2)
        while not stop.wait(BLOCK_EVERY_S):
            if self.condition == "running":
                samples = self._fan.read(size)
                if self.dead is not None:
                    samples[self.dead] = 0
                yield Block(stream, start, samples)
            elif self.condition == "unplugged":
                yield Outage(stream.time_s(start + size), "the DAQ is unplugged")
            start += size
            self.time_s = stream.time_s(start)

    def reading(self, reading):
        pass

    def alarm(self, alarm, time_s):
        self.alarms.append(alarm)
