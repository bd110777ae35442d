"""`kill -9` at random moments on one state folder: is every alarm that was printed delivered, in order?

The real monitor runs on a source that changes an alarm every few milliseconds, so that most kills
land in a commit or a send. One run in three has no broker, and one kill in five comes during start-up.
"""

import json
import multiprocessing
import random
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass

from testbed.flicker import daemon
from testbed.mosquitto import free_port, wait_for
from testbed.uplink import alarms, barrier


@dataclass
class CrashResult:
    printed: int
    left_pending: int
    lost: int
    damaged: int
    in_order: bool


def trial(broker, folder, dialect, kills, seed):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["testbed.flicker"])
    rng, scada, printout = random.Random(seed), broker.subscribe(), folder.with_name("printed")
    printed, left_pending, damaged, start_s = set(), 0, 0, 0.0

    def run(url, steps):
        printout.write_text("")
        process = context.Process(target=daemon, args=(folder, url, dialect, steps, printout))
        process.start()
        return process

    for kill in range(kills):
        process = run(f"mqtt://127.0.0.1:{free_port()}" if kill % 3 == 1 else broker.url, 10**6 + kill)
        if kill % 5 == 3:
            time.sleep(rng.uniform(0, start_s))
        else:
            began_s = time.monotonic()
            wait_for(lambda: printout.stat().st_size, timeout_s=120)
            start_s = time.monotonic() - began_s
            time.sleep(rng.uniform(0, 0.15))
        process.kill()
        process.join()
        printed |= {json.loads(line)["id"] for line in printout.read_text().split("\n")[:-1]}
        # Read-only, so that recovering the write-ahead log for good is left to the next start.
        with closing(sqlite3.connect(f"{(folder / 'alarms.db').as_uri()}?mode=ro", uri=True)) as db:
            damaged += db.execute("PRAGMA integrity_check").fetchone() != ("ok",)
            left_pending += db.execute("SELECT count(*) FROM outbox").fetchone()[0]
    run(broker.url, 0).join()
    barrier(scada)
    received = alarms(scada)
    lost = len(printed - {alarm["id"] for alarm in received})
    in_order = [alarm["seq"] for alarm in received] == list(range(1, len(received) + 1))
    return CrashResult(
        len(printed), left_pending, lost, damaged + len(list(folder.glob("*.damaged-*"))), in_order
    )
