"""How long `fanwatch fleet` takes to show 500 fans, from its start to its exit. The target is 2 s.

The broker is a real Mosquitto with its default limits. One client stands in for all the daemons: it sends
the messages of fanwatch's own dialects under 500 names, each fan once a second. Every tenth has a fault.
"""

import json
import resource
import statistics
import subprocess
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from benchmarks.running import FANWATCH
from edge.status import Status
from edge.uplink.metrics import with_seq
from edge.uplink.payloads import Origin, health_payload
from edge.uplink.topics import SPARKPLUG
from testbed.memory_link import MemoryLink
from testbed.mosquitto import Mosquitto
from testbed.uplink import barrier, snapshot

FANS, RUNS = 500, 5


def messages(folder: Path, dialect: str, faulty: bool):
    """What one fan sends at its start, and then each second."""
    folder.mkdir()
    with closing(MemoryLink(folder, dialect=dialect)) as fan:
        if faulty:
            fan.alarm("outer_race")
        fan.context.update(Status(time.time()))
        health = health_payload(Origin(fan="fan", role="live"), fan.context.health())
        start = [fan.dialect.birth(health, fan.context.snapshot()), *fan.dialect.corrections({"all"})]
        start += [
            fan.dialect.alarm(event) for event in fan.journal.present() if event.seq and dialect == "json"
        ]
        values = fan.dialect.values(snapshot())
        return start, [values] if dialect == "json" else [values, fan.dialect.health(health)]


class Daemons:
    def __init__(self, broker: Mosquitto, folder: Path, dialect: str) -> None:
        kinds = [messages(folder / f"{dialect}-{faulty}", dialect, faulty) for faulty in (False, True)]
        self._fans = {f"fan{n}": kinds[n % 10 == 9] for n in range(FANS)}
        self._seq = dict.fromkeys(self._fans, 0)
        self._subscriber, self._stop = broker.subscribe(f"{SPARKPLUG}/+/NCMD/+"), Event()
        for name, (start, _) in self._fans.items():
            self._send(name, start)
        barrier(self._subscriber)
        self._subscriber.messages.clear()
        self._thread = Thread(target=self._run)
        self._thread.start()

    def _run(self) -> None:
        names, began_s = list(self._fans), time.monotonic()
        for turn in count():
            if self._stop.wait(max(began_s + turn / FANS - time.monotonic(), 0)):
                return
            while self._subscriber.messages:
                name = self._subscriber.messages.pop(0).topic.rpartition("/")[2]
                self._send(name, self._fans[name][0])
            name = names[turn % FANS]
            self._send(name, self._fans[name][1])

    def _send(self, name: str, sent) -> None:
        for message in sent:
            levels = (name if level == "fan" else level for level in message.topic.split("/"))
            payload = message.payload
            if message.topic.startswith(SPARKPLUG):
                self._seq[name] = 0 if "NBIRTH" in message.topic else (self._seq[name] + 1) % 256
                payload = with_seq(payload, self._seq[name])
            self._subscriber.client.publish("/".join(levels), payload, retain=message.retain)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()


def cpu_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    for dialect in ("json", "sparkplug"):
        with (
            TemporaryDirectory() as folder,
            Mosquitto(Path(folder), "allow_anonymous true\nmax_queued_messages 1000") as broker,
            closing(Daemons(broker, Path(folder), dialect)),
        ):
            times, before_s = [], cpu_s()
            for _ in range(RUNS):
                began_s = time.perf_counter()
                options = ["--broker", broker.url, "--state", folder, "--json"]
                output = subprocess.check_output([FANWATCH, "fleet", *options])
                times.append(time.perf_counter() - began_s)
                faults = [json.loads(line)["fault"] for line in output.splitlines()]
                assert faults[: FANS // 10] == ["outer_race"] * (FANS // 10) and len(faults) == FANS
            print(
                f"{dialect}: {FANS} fans in {statistics.median(times):.2f} s "
                f"(median of {RUNS}, slowest {max(times):.2f} s), {(cpu_s() - before_s) / RUNS:.2f} s of CPU"
            )


if __name__ == "__main__":
    main()
