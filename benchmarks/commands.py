"""Each command on a small and a large input, start-up included; then ten daemons on one broker.

`python -m benchmarks.commands WORD...` times only the commands that begin with one of those words.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.monitor import CWRU, start, write_block, write_fan, write_main_fan
from benchmarks.running import FANWATCH
from edge.cli.output import print_table
from hwsim.rotor import SimulatedRotor, SupportMode
from hwsim.standin import StandIn
from testbed.mosquitto import Mosquitto
from testbed.rig import rig, write_rig

# Run in this order, in one folder.
COMMANDS = (
    "info short.tdms",
    "info long.tdms",
    "analyze short.tdms --config rig.toml",
    "analyze long.tdms --config rig.toml",
    "analyze short.tdms --config rig.toml --explain",
    "analyze long.tdms --config rig.toml --explain",
    "analyze short.tdms --config rig.toml --report out.html",
    "proof-test healthy.tdms --config rig.toml",
    "proof-test main.tdms --config main.toml",
    "balance first10.tdms trial10.tdms --weight 300@90 --state short",
    "balance first300.tdms trial300.tdms --weight 300@90 --state long",
    "features small -o small.csv --rpm 1480",
    "features large -o large.csv --rpm 1480",
    "replay short.tdms --config rig.toml --model sim-fan --speed max --state replayed",
    "replay long.tdms --config rig.toml --model sim-fan --speed max",
    "alarms --state replayed",
    "history trends --state replayed",
    "history report outer_race alarm.html --state replayed",
    "baseline learn long.tdms --config rig.toml",
    "baseline show --config rig.toml",
    "tags --config rig.toml",
    "check --config rig.toml",
    "install fan --dry-run",
    "demo --seconds 1",
    "bench",
)
RECORDS = {105: "inner_race", 130: "outer_race", 118: "ball", 97: None}


def write_inputs(folder):
    """The main fan has twelve sensors, and all else two. A dataset has a healthy and a faulty recording."""
    write_fan(folder / "short.tdms", 10, "outer_race")
    write_fan(folder / "healthy.tdms", 10)
    write_fan(folder / "long.tdms", 600)
    write_main_fan(folder, 60)
    for name, seconds in (("small", 10), ("large", 600)):
        for fault in ("normal", "outer_race"):
            (folder / name / fault).mkdir(parents=True)
            write_fan(folder / name / fault / "run.tdms", seconds, None if fault == "normal" else fault)
    rotor = SimulatedRotor([SupportMode(2200, 8)], (400, 0))
    for seconds in (10, 300):
        write_block(folder / f"first{seconds}.tdms", rotor.steady(seconds))
        write_block(folder / f"trial{seconds}.tdms", rotor.steady(seconds, (300j, 0), 1))


def timed(command, folder):
    """Seconds by the clock and of processor time, and the exit code."""
    began_s, used_s = time.perf_counter(), sum(os.times()[2:4])
    code = subprocess.run([FANWATCH, *command.split()], cwd=folder, capture_output=True).returncode
    return round(time.perf_counter() - began_s, 2), round(sum(os.times()[2:4]) - used_s, 2), code


def commands(folder, chosen):
    write_inputs(folder)
    with StandIn(settle_s=0) as device:
        write_rig(folder, rig(device.port))
        rows = [(each, *timed(each, folder)) for each in COMMANDS if not chosen or each.split()[0] in chosen]
    print_table(("Command", "Seconds", "CPU seconds", "Exit"), rows)


def ten_daemons(folder):
    records = {f"fan{number}": [*RECORDS][number % len(RECORDS)] for number in range(10)}
    with Mosquitto(folder) as broker:
        received, running = broker.subscribe("+/+/alarms/+").messages, []
        for name, record in records.items():
            (config := folder / f"{name}.toml").write_text(f'name = "{name}"')
            words = ("--model", "cwru", "--config", config, "--broker", broker.url, "--json")
            running.append(start("replay", CWRU / f"{record}.mat", *words))
        lines = [json.loads(line) for process in running for line in process.communicate()[0].splitlines()]
    printed = {line["id"] for line in lines if line["type"] == "alarm"}
    alarms = [(message.topic.split("/")[1], json.loads(message.payload)) for message in received]
    crossed = sum((alarm["fan"], alarm["kind"]) != (name, RECORDS[records[name]]) for name, alarm in alarms)
    lost = len(printed - {alarm["id"] for _, alarm in alarms})
    print(f"Ten daemons on one broker: {len(printed)} alarm changes, {lost} lost, {crossed} crossed")


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        commands(Path(name), sys.argv[1:])
        if not sys.argv[1:]:
            ten_daemons(Path(name, "ten"))
