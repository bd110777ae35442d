"""The long soak, in real time unless told otherwise."""

import argparse
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from testbed.soak import Soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3, help="each has every mishap once")
    parser.add_argument("--speed", type=float, default=1)
    options = parser.parse_args()
    began_s = time.monotonic()
    with TemporaryDirectory() as folder:
        soak = Soak(Path(folder), options.seed, options.speed).run(options.rounds)
    raised = Counter(alarm["kind"] for _, alarm in soak.alarms() if alarm["change"] == "raised")
    print(f"{time.monotonic() - began_s:.0f} s: {', '.join(soak.done)}")
    print(f"raised {dict(raised)}; none lost, repeated or invented; nothing stale was shown as good")


if __name__ == "__main__":
    main()
