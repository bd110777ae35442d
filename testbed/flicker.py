"""The real monitor, on a source that changes an alarm every few milliseconds. The crash tests kill it."""

import os
import random
import sys
from pathlib import Path

from edge.cli.output import start_logging
from edge.cli.watching import JsonDisplay, watch
from edge.config import Config, override
from edge.daemon import monitor
from edge.records import Assessment, Finding

KINDS = ("unbalance", "gear", "velocity", "stopped")


class Flicker:
    live = False
    channel_names = ("DE",)

    def __init__(self, steps):
        self._steps = steps

    def read(self, stop):
        rng = random.Random(self._steps)
        for step in range(self._steps):
            kind = rng.choice(KINDS)
            if rng.random() < 0.5:
                yield Assessment(
                    "physics", step / 10, 0.1, (Finding(kind, kind, "physics", "Made up.", "DE"),)
                )
            else:
                yield Assessment("physics", step / 10, 0.1, absent=frozenset({(kind, "DE")}))
            stop.wait(0.001)


def daemon(folder, url, dialect, steps, printout):
    sys.stdout, sys.stderr = printout.open("w"), Path(os.devnull).open("w")  # noqa: SIM115
    start_logging()
    # The kernels are not loaded. No samples come, and loading them would take most of each run.
    monitor.warm_up = lambda *_: None
    delays = dict.fromkeys(KINDS, 0)
    config = override(
        Config(), mqtt={"url": url, "dialect": dialect}, alarms={"on_delay_s": delays, "off_delay_s": delays}
    )
    watch(config, Flicker(steps), None, folder, "live", JsonDisplay())
