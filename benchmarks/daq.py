"""The live path: the sensor check, and how soon the real daemon process recovers and stops."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import race
from edge.diagnose.sensors import SensorCheck
from edge.records import Channel, Stream
from hwsim.fan import SimulatedFan
from hwsim.standin import StandIn
from testbed.rig import rig, write_rig

STEP = 2185


def numpy_check(x: np.ndarray) -> object:
    """The usual range and stuck-value checks, which see less than ours."""
    top, bottom = x.max(axis=1, keepdims=True), x.min(axis=1, keepdims=True)
    return np.isfinite(x).all(), x.std(axis=1), ((x == top) | (x == bottom)).sum(1), (np.diff(x) == 0).sum(1)


def sensor_check(channels: int) -> None:
    x = np.tile(SimulatedFan(7).read(STEP), (channels // 2, 1))
    stream, check = Stream(12_800, tuple(Channel(str(n), "g") for n in range(channels))), SensorCheck()
    took = race({"ours": lambda: check.check(x, stream, 0, {}), "numpy": lambda: numpy_check(x)})
    print(f"{channels:8} {1e6 * took['ours']:12.0f} {1e6 * took['numpy']:12.0f}")


def daemon(channels: int) -> None:
    with StandIn() as device, TemporaryDirectory() as folder:
        settings = rig(device.port, [f"c{n}" for n in range(channels)], daq={"settle_s": 5})
        command = [Path(sys.executable).with_name("fanwatch"), "run", "--json", "--config"]
        command.append(write_rig(Path(folder), settings))
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:

            def until(seen: Callable[[dict], object]) -> float:
                began_s = time.monotonic()
                next(filter(seen, map(json.loads, process.stdout)))
                return time.monotonic() - began_s

            try:
                until(lambda line: line["type"] == "frame")
                device.unplug()
                raised_s = until(lambda line: line.get("kind") == "daq")
                time.sleep(2)  # until the retries are at their slowest
                device.mend()
                resumed_s = until(lambda line: line["type"] == "window")
                cleared_s = resumed_s + until(lambda line: line.get("kind") == "daq" and not line["active"])
            finally:
                began_s = time.monotonic()
                process.terminate()
                process.communicate()
    times_s = "".join(f"{s:11.2f}" for s in (raised_s, resumed_s, cleared_s, time.monotonic() - began_s))
    print(f"{channels:8}{times_s}")


if __name__ == "__main__":
    print("Sensor check, a step of 171 ms\nchannels  fanwatch µs     NumPy µs")
    for count in (2, 32):
        sensor_check(count)
    print("\n`fanwatch run` on the stand-in, which is unplugged and plugged in again")
    print("channels   daq on s  resumed s  daq off s  SIGTERM s")
    for count in (2, 32):
        daemon(count)
