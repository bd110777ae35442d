"""Each command as a user waits for it, start-up included; then ten daemons on one broker."""

import json
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.monitor import CWRU, start, write_fan
from benchmarks.running import FANWATCH
from edge.cli.output import print_table
from hwsim.standin import StandIn
from testbed.mosquitto import Mosquitto
from testbed.rig import rig, write_rig

# Run in this order, in one folder.
COMMANDS = (
    "info short.tdms",
    "info long.tdms",
    "analyze short.tdms --config rig.toml",
    "analyze long.tdms --config rig.toml",
    "analyze short.tdms --config rig.toml --report out.html",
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


def commands(folder):
    write_fan(folder / "short.tdms", 10, "outer_race")
    write_fan(folder / "long.tdms", 600)
    rows = []
    with StandIn(settle_s=0) as device:
        write_rig(folder, rig(device.port))
        for command in COMMANDS:
            began_s = time.perf_counter()
            code = subprocess.run([FANWATCH, *command.split()], cwd=folder, capture_output=True).returncode
            rows.append((command, round(time.perf_counter() - began_s, 2), code))
    print_table(("Command (10 s and 10 min of two channels)", "Seconds", "Exit"), rows)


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
        commands(Path(name))
        ten_daemons(Path(name, "ten"))
