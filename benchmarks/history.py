"""What a second core saves in a history of snapshots: python -m benchmarks.history

Needs FANWATCH_DATA with ims-life, which has every fourth of the 984 snapshots. Each is used four times.
The two processes work side by side, so on two free cores the busier one sets the time. CPU time shows that
on a busy computer too.
"""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.analysis.snapshots import follow
from edge.cli.output import print_table
from testbed.scores import IMS, job

NAME = "%Y.%m.%d.%H.%M.%S"


def whole_life(folder):
    for path in (Path(os.environ["FANWATCH_DATA"]) / "ims-life").iterdir():
        start = datetime.strptime(path.name, NAME).replace(tzinfo=UTC)
        for minutes in range(0, 40, 10):
            name = (start + timedelta(minutes=minutes)).strftime(NAME)
            (folder / name).symlink_to(path.resolve())
    return sorted(folder.iterdir())


def timed(paths, second_core):
    """The results, and the seconds on the clock, of this process's CPU, and of the second one's."""

    def clocks():
        return time.perf_counter(), time.process_time(), sum(os.times()[2:4])

    began_s = clocks()
    results = list(follow(paths, job(None, 20_480, unit="g", **IMS), second_core))
    return results, [now - then for now, then in zip(clocks(), began_s, strict=True)]


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        paths = whole_life(Path(name))
        timed(paths[:3], False)
        (alone, one), (shared, two) = timed(paths, False), timed(paths, True)
    assert alone == shared
    print_table(
        [f"{len(paths)} snapshots", "clock, s", "CPU s, first", "second"], [["one core", *one], ["two", *two]]
    )
    print(f"By CPU time, two cores are {one[1] / max(two[1:]):.2f} times as fast.")
