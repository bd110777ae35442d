"""The monitor's memory over a simulated week, with a broker, and a fault that comes and goes every 3 hours.

So that it takes half an hour, windows come every 2 s and frames every 4 s. The argument is the days.
"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import psutil

from edge.cli.output import start_logging
from testbed.mosquitto import Mosquitto

PIECE_S, HOUR_S = 20, 3600


class Week:
    """The source and the display."""

    live = False
    channel_names = ("DE", "NDE")

    def __init__(self, days):
        self._days, self._alarms = days, 0

    def read(self, stop):
        from edge.records import Block
        from hwsim.fan import RATE_HZ, SimulatedFan

        fan = SimulatedFan(5)
        healthy = fan.read(PIECE_S * RATE_HZ)
        fan.set_fault("outer_race")
        faulty = fan.read(PIECE_S * RATE_HZ)
        for second in range(round(self._days * 24 * HOUR_S) + 1):
            if second == HOUR_S or second % (12 * HOUR_S) == 0:
                memory = psutil.Process().memory_full_info()
                # The kernel may drop pages of library code at any time, which would hide a leak.
                own = memory.rss - memory.shared + memory.swap
                print(
                    f"{second // HOUR_S:4} h {memory.rss / 1e6:6.1f} MB, {own / 1e6:6.1f} MB of it data"
                    f" {self._alarms:5} alarm changes",
                    flush=True,
                )
            samples = faulty if second % (3 * HOUR_S) > 3 * HOUR_S - 120 else healthy
            at = second % PIECE_S * RATE_HZ
            yield Block(fan.stream, second * RATE_HZ, samples[:, at : at + RATE_HZ])

    def reading(self, reading):
        pass

    def alarm(self, alarm, time_s):
        self._alarms += 1


def main(days=7.0):
    start_logging()
    from edge.config import Config
    from edge.daemon.monitor import Monitor
    from edge.diagnose.classifier import load_model
    from hwsim.fan import SETTINGS

    with TemporaryDirectory() as name, Mosquitto(Path(name, "broker")) as broker:
        config = Config(**SETTINGS, mqtt={"url": broker.url}, analysis={"hop": 24_000, "frame_hop_s": 4})
        week = Week(days)
        with closing(
            Monitor(config, week, load_model("sim-fan"), Path(name, "state"), "replay", week)
        ) as monitor:
            monitor.run(Event())


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
