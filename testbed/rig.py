"""A rig wired to the stand-in, for the tests of everything live."""

import json
import math
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event

from edge.acquire.daq import DaqSource
from edge.acquire.daq_plan import plan_task
from edge.config import Config
from edge.daemon.monitor import Monitor
from edge.outputs import Context
from edge.store.journal import Journal
from hwsim.fan import CHANNEL_NAMES, SETTINGS
from hwsim.replay import Simulation
from hwsim.standin import StandIn


def quick_standin(feed=None, **options):
    return StandIn(feed, **{"speed": math.inf, "settle_s": 0} | options)


def rig(port=None, names=CHANNEL_NAMES, wiring=None, daq=None, **tables):
    wired = [
        {"name": name, "input": f"cDAQ1Mod{row // 3 + 1}/ai{row % 3}", "sensitivity_mv_g": 100}
        | (wiring or {})
        for row, name in enumerate(names)
    ]
    daq = {"settle_s": 0} | ({"standin_port": port} if port else {}) | (daq or {})
    machine = SETTINGS["machine"] | {"orders": SETTINGS["channels"][0]["orders"]}
    return {"machine": machine, "daq": daq, "channels": wired} | tables


def endless(fan):
    """The simulated fan as a source, without the stand-in's cost."""
    return Simulation(fan, math.inf, speed=math.inf)


def source_for(settings):
    return DaqSource(plan_task(Config(**settings)))


def write_rig(folder, settings):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
        return "[\n" + ",\n".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)

    path = folder / "rig.toml"
    settings = {"state": "state"} | settings
    path.write_text("\n".join(f"{key} = {toml(value)}" for key, value in settings.items()))
    return path


@dataclass
class ScriptedDaemon:
    """The whole daemon in the test's own thread. `script` is a generator that yields what to wait for."""

    settings: dict
    alarms: list = field(default_factory=list)
    readings: list = field(default_factory=list)
    time_s: float = 0.0
    live: bool = True

    def play(self, folder, script, model=None, source=None, config_file=None):
        self._source, self._script = source or source_for(self.settings), script
        self.channel_names = self._source.channel_names
        with closing(
            Monitor(Config(**self.settings), self, model, folder, "live", self, config_file)
        ) as monitor:
            self.context = monitor.context
            # From here on, `live` would only start the reader thread, which is not needed.
            self.live = False
            monitor.run(Event())
        return self

    def read(self, stop):
        with closing(self._source.read(stop)) as items:
            for done in self._script:
                deadline_s = self.time_s + 40
                while not done():
                    item = next(items)
                    self.time_s = item.end_s if hasattr(item, "end_s") else item.time_s
                    assert self.time_s < deadline_s, self.alarms
                    yield item

    def reading(self, reading):
        self.readings.append(reading)

    def alarm(self, alarm, time_s):
        self.alarms.append(alarm.payload())

    def active(self):
        return {
            kind for kind, active in {each["kind"]: each["active"] for each in self.alarms}.items() if active
        }

    def value(self, tag):
        return self.context.snapshot().values[tag]

    def meanwhile(self, command, *words):
        """Run a command that waits for the daemon. In a script: `result = yield from run.meanwhile(...)`."""
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(command, *words)
            yield lambda: wait([answer], 0.1).done
        return answer.result()

    def after(self, seconds):
        end_s = self.time_s + seconds
        return lambda: self.time_s >= end_s


def output_context(folder, config, role="live", names=("DE",)):
    """What the monitor gives an output, for tests that drive one by hand."""
    return Context(config, role, Journal(folder, config, role), names)
