"""The trial of `testbed/crashes.py`, with 100 kills in each dialect."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.cli.output import print_table
from testbed.crashes import trial
from testbed.mosquitto import Mosquitto


def main(kills=100):
    rows = []
    for seed, dialect in enumerate(("json", "sparkplug")):
        with TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
            outcome = trial(broker, Path(name, "state"), dialect, kills, seed)
        rows.append([dialect, kills, *vars(outcome).values()])
    print_table(["dialect", "kills", "printed", "left pending", "lost", "damaged", "in order"], rows)
    sys.exit(any(row[4:] != [0, 0, True] for row in rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
