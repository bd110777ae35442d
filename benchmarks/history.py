"""What a second core saves in a history of snapshots: python -m benchmarks.history

Needs FANWATCH_DATA with ims-life. The two processes work side by side, so on two free cores the busier
one sets the time. CPU time shows that on a busy computer too.
"""

import os
import time
from pathlib import Path

from edge.analysis.snapshots import follow
from edge.cli.output import print_table
from testbed.scores import IMS, job


def timed(paths, second_core):
    """The results, and the seconds on the clock, of this process's CPU, and of the second one's."""

    def clocks():
        return time.perf_counter(), time.process_time(), sum(os.times()[2:4])

    began_s = clocks()
    results = list(follow(paths, job(None, 20_480, unit="g", **IMS), second_core))
    return results, [now - then for now, then in zip(clocks(), began_s, strict=True)]


if __name__ == "__main__":
    paths = sorted((Path(os.environ["FANWATCH_DATA"]) / "ims-life").iterdir())
    timed(paths[:3], False)
    (alone, one), (shared, two) = timed(paths, False), timed(paths, True)
    assert alone == shared
    print_table(
        [f"{len(paths)} snapshots", "clock, s", "CPU s, first", "second"], [["one core", *one], ["two", *two]]
    )
    print(f"By CPU time, two cores are {one[1] / max(two[1:]):.2f} times as fast.")
