"""An office and a fan on two hosts, for `test_integration.py`. Each host is a new network namespace.

The office has the broker and the fleet. It notes the link to the fan, and what that link gives.
"""

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

OFFICE, FAN = "192.0.2.1", "192.0.2.2"


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def fan(folder):
    print("ready", flush=True)
    from edge.web.server import Page
    from testbed.uplink import UplinkRig, snapshot
    from tests.fleet.rig import SENSORS

    url = input()
    ip("link set lo up", f"address add {FAN}/30 dev fan", "link set fan up")
    web = {"address": "0.0.0.0", "port": 0}
    with (
        closing(UplinkRig(folder / "fan", url, name="north", web=web)) as north,
        closing(Page(north.context)),
    ):
        north.publish(snapshot(), sensors=SENSORS)
        sys.stdin.read()


def office(folder):
    command = ["unshare", "--net", sys.executable, "-m", __spec__.name, "fan", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other:
        other.stdout.readline()
        from testbed.mosquitto import Mosquitto, wait_for
        from tests.fleet.rig import get, watching

        ip("link set lo up", f"link add office type veth peer name fan netns {other.pid}")
        ip(f"address add {OFFICE}/30 dev office", "link set office up")
        with Mosquitto(folder, address=OFFICE) as broker, watching(broker.url, folder) as watch:
            print(broker.url, file=other.stdin, flush=True)

            def links():
                return re.findall('href="(.*?)"', json.loads(get(f"{watch.url}now")[1])["table"])

            (link,) = wait_for(links, 60)
            found = {"link": link, "name": json.loads(get(f"{link}now")[1])["name"]}
        other.communicate()
    (folder / "found.json").write_text(json.dumps(found))


if __name__ == "__main__":
    {"office": office, "fan": fan}[sys.argv[1]](Path(sys.argv[2]))
