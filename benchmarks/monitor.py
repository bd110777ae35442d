"""The whole monitor as users run it: replay at full speed, start-up, and its cost in real time.

FANWATCH_DATA holds the CWRU records. FANWATCH_YARDSTICK, if set, is timed in turn with the replays.
"""

import json
import os
import runpy
import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.running import FANWATCH
from benchmarks.timing import race
from edge.cli.output import print_table
from edge.config import load_config
from edge.formats.tdms_writer import writing_tdms
from edge.pipeline import STEP_S
from edge.records import Block
from hwsim.fan import CHANNEL_NAMES, RATE_HZ, SimulatedFan
from hwsim.machine.simulated import SimulatedMachine
from hwsim.standin import StandIn
from testbed.mosquitto import Mosquitto
from testbed.rig import rig, write_rig

CWRU = Path(os.environ.get("FANWATCH_DATA", "")) / "cwru"
STEADY_S = 30
# A rig's source alone. It waits for a line before it reads, and again after a few blocks.
READER = """
import itertools, pathlib, sys, threading
from edge.cli.live import open_rig
from edge.cli.output import start_logging
start_logging()
items = open_rig(pathlib.Path(sys.argv[1]))[1].read(threading.Event())
input("\\n")
sum(1 for _ in itertools.islice(items, 6))
input("\\n")
"""


def start(*words):
    command = [FANWATCH, *map(str, words)]
    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def status_mb(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def peak_mb(process):
    return status_mb(process, "VmHWM")


def reading_mb(config):
    """What reading the stand-in adds to a process: gRPC, which a real DAQ does not need, and two blocks."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", READER, config], bufsize=0, **pipes) as process:
        peaks_mb = []
        for _ in range(2):
            process.stdout.readline()
            peaks_mb.append(peak_mb(process))
            process.stdin.write(b"\n")
    return peaks_mb[1] - peaks_mb[0]


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def replay(words, windows=3000):
    """Seconds to the first verdict, CPU seconds a window once under way, and the most memory used."""
    began_s = time.perf_counter()
    with start("replay", *words, "--speed", "max", "--loop", "--json") as process:
        lines = (line for line in process.stdout if b'"window"' in line[:20])
        next(lines)
        first_s, used_s = time.perf_counter() - began_s, []
        for count in (200, windows):
            next(islice(lines, count - 1, None))
            used_s.append(cpu_s(process))
        memory_mb = peak_mb(process)
        process.terminate()
        process.communicate()
    return first_s, (used_s[1] - used_s[0]) / windows, memory_mb


def write_block(path, block):
    with writing_tdms(path, block.stream, datetime.now(UTC)) as writer:
        writer.write(block)


def write_fan(path, seconds, fault=None):
    fan = SimulatedFan(77)
    if fault:
        fan.set_fault(fault)
    write_block(path, Block(fan.stream, 0, fan.read(seconds * RATE_HZ)))


def write_main_fan(folder, seconds=600):
    """Twelve sensors on bearings that are known only by their numbers. Returns the words for `replay`."""
    config = folder / "main.toml"
    channels = "".join(f'[[channels]]\nname = "s{number}"\n' for number in range(12))
    config.write_text(f'[machine]\nrpm = 742\nblades = 12\nbearing = "22234"\n{channels}')
    machine = SimulatedMachine(load_config(config))
    write_block(folder / "main.tdms", Block(machine.stream, 0, machine.read(seconds * RATE_HZ)))
    return [folder / "main.tdms", "--config", config]


def replays(folder):
    write_fan(folder / "fan.tdms", 600)
    config = write_rig(folder, rig())
    cases = {
        "CWRU 105 (12 kHz, in alarm), model": [CWRU / "105.mat", "--model", "cwru"],
        "the same, bearing given": [CWRU / "105.mat", "--model", "cwru", "--bearing", "6205"],
        "CWRU 97 (48 kHz, healthy), model, bearing": [
            CWRU / "97.mat",
            "--model",
            "cwru",
            "--bearing",
            "6205",
        ],
        "10 min of a healthy fan (12.8 kHz), all on": [
            folder / "fan.tdms",
            "--model",
            "sim-fan",
            "--config",
            config,
        ],
        "10 min of a healthy main fan, 12 sensors": write_main_fan(folder),
    }
    path, window = os.environ.get("FANWATCH_YARDSTICK"), np.random.default_rng(0).normal(size=(2, 2048))
    plain = path and runpy.run_path(path)["rcmvmaape"]
    rows = []
    for name, words in cases.items():
        runs = [
            (
                *replay(words),
                race({"": lambda: plain(window)}, 0.3, clock=time.process_time)[""] if plain else np.nan,
            )
            for _ in range(3)
        ]
        first_s, each_s, memory_mb, plain_s = map(median, zip(*runs, strict=True))
        rows.append((name, 1e6 * each_s, STEP_S / each_s, each_s / plain_s, first_s, memory_mb))
    header = ("Replay at max", "µs a window", "× real time", "÷ plain kernel", "First verdict, s", "Peak MB")
    print_table(header, rows)


def real_time(folder, channels, model):
    """The live daemon with physics, baseline, history and broker."""
    names = [*CHANNEL_NAMES, *(f"ch{n}" for n in range(2, channels))]
    with StandIn(settle_s=0, seed=77) as device, Mosquitto(folder) as broker:
        settings = rig(device.port, names, mqtt={"url": broker.url}, model={"file": model} if model else {})
        with start("run", "--config", config := write_rig(folder, settings), "--json") as process:
            times_s = (json.loads(line)["time_s"] for line in process.stdout)
            values = broker.subscribe("+/+/values").messages
            began_s, used_s = next(t for t in times_s if t > 20), cpu_s(process)
            span_s = next(t for t in times_s if t > began_s + STEADY_S) - began_s
            share, memory_mb = (cpu_s(process) - used_s) / span_s, peak_mb(process)
            gaps = json.loads(values[-1].payload)["values"]["gaps"]["value"]
            private_mb = status_mb(process, "RssAnon")
            process.terminate()
            process.communicate()
        return channels, model, 100 * share, memory_mb, private_mb, reading_mb(config), gaps


def live(folder):
    rigs = [(2, "sim-fan"), (8, "sim-fan"), (32, "sim-fan"), (2, None), (32, None)]
    rows = [real_time(folder / str(number), *each) for number, each in enumerate(rigs)]
    header = ("Channels", "Model", "% of one core", "Peak MB", "Not shared", "For the stand-in", "Gaps")
    print_table(header, rows, "Live on the stand-in")


def main():
    with TemporaryDirectory() as name:
        help_s = race({"": lambda: subprocess.run([FANWATCH, "--help"], capture_output=True, check=True)})[""]
        print(f"fanwatch --help: {help_s:.2f} s")
        replays(Path(name))
        live(Path(name))


if __name__ == "__main__":
    main()
