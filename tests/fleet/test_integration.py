"""What a browser on one computer cannot show."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge.wording import time_left
from hwsim.fan import SETTINGS, SimulatedFan
from testbed.mosquitto import PROGRAM, wait_for
from testbed.rig import ScriptedDaemon, endless
from tests.fleet.rig import get, watching
from tests.fleet.two_hosts import FAN

NEW_HOST = ["unshare", "--net", "--map-root-user"]


def test_the_link_to_a_fan_works_from_another_host(tmp_path):
    if not (PROGRAM and shutil.which("ip") and shutil.which("unshare")):
        pytest.skip("needs Linux, Mosquitto and ip: `apt install mosquitto iproute2`")
    if subprocess.run([*NEW_HOST, "true"]).returncode:
        pytest.skip("needs the right to make a network namespace: run it as root")
    # In its namespace this user is root, and the broker must not change to another.
    environment = os.environ | {"LOGNAME": "root", "no_proxy": "*"}
    command = [*NEW_HOST, sys.executable, "-m", "tests.fleet.two_hosts", "office", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, check=True, timeout=180)

    found = json.loads((tmp_path / "found.json").read_text())

    assert found["link"].startswith(f"http://{FAN}:") and found["name"] == "north"


def test_the_forecast_of_a_growing_fault_reaches_the_fleet(broker, quick, tmp_path, dialect):
    mqtt = {"url": broker.url, "protocol": broker.protocol, "dialect": dialect}
    fan, run = SimulatedFan(seed=0), ScriptedDaemon(SETTINGS | {"analysis": {"hop": 24_000}, "mqtt": mqtt})

    def script():
        forecasts = []
        for size in np.geomspace(0.15, 3, 90):
            fan.set_fault("outer_race", size)
            yield run.after(1)
            if "outer_race" in run.active() and (soonest_h := run.value("DE/soonest_h")[0]):
                forecasts.append((soonest_h, f"DE {time_left(soonest_h, run.value('DE/likely_h')[0])}"))
            if len(forecasts) == 3:
                break
        hours, words = zip(*forecasts, strict=True)

        def arrived(row):
            return row.fault and row.outlook in words and row.forecast and row.forecast.soonest_h in hours

        shown.extend(wait_for(lambda: list(filter(arrived, watch.listing.rows))))
        wait_for(lambda: words[-1] in get(f"{watch.url}now")[1])

    shown = []
    with watching(broker.url, tmp_path) as watch:
        run.play(tmp_path / "state", script(), source=endless(fan))
    assert (shown[0].fault, shown[0].channel) == ("outer_race", "DE")
    assert "It is growing, and may be severe after" in shown[0].summary
