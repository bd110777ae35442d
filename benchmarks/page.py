"""A year of history, what keeping it costs, and alarm latency while pages are open. Needs Mosquitto."""

import json
import multiprocessing
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from edge.cli.output import print_table
from edge.config import Config
from edge.daemon.monitor import Monitor
from edge.outputs import Context, Update
from edge.records import AlarmChange, Assessment, Block, Channel, Finding, Stream
from edge.status import Health, Status
from edge.store import captures
from edge.store.archive import Archive
from edge.store.history import History
from edge.store.journal import Journal
from edge.store.trends import DAY_S, FILE
from edge.tags import Snapshot, tags_for
from edge.uplink.topics import Topics
from edge.web.server import Page
from hwsim.fan import CHANNEL_NAMES, SETTINGS, SimulatedFan
from testbed.mosquitto import Mosquitto, wait_for

NAMES = [f"ch{number}" for number in range(1, 9)]
NOW_S = 20_000 * DAY_S
QUOTA_MB = 200
VIEWS = ("overview", "signals", "waterfall", "trends", "alarms")
FLAGS = [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]
BLOCK_S, LATENCY_BLOCKS = 0.1, 150


def readings(names: list[str], times_s: range) -> list[Snapshot]:
    """Random numbers, which no compression helps."""
    tags, random = tags_for(names), np.random.default_rng(times_s.start)
    plain = {"string": "good", "int": 0, "bool": True}
    return [
        Snapshot(
            time_s, {tag.name: (plain.get(tag.datatype, x), "good") for tag, x in zip(tags, row, strict=True)}
        )
        for time_s, row in zip(
            times_s, random.lognormal(size=(len(times_s), len(tags))).tolist(), strict=True
        )
    ]


def year(folder: Path) -> Iterator[tuple[str, str]]:
    """Fills every tier as a year at one reading a second would: old hours and minutes get three each."""
    tags, peak_mb = tags_for(NAMES), 0.0
    stream = Stream(12_800, tuple(Channel(name, "g") for name in NAMES))
    block = Block(stream, 0, np.random.default_rng(0).standard_normal((8, 128_000), np.float32))
    with closing(Archive(folder, tags, QUOTA_MB * 1e6)) as archive:
        for left in range(400, 0, -1):
            day_s = NOW_S - left * DAY_S
            end_s = min(day_s + DAY_S, NOW_S - 6 * 3600)
            archive.add_trends(readings(NAMES, range(day_s, end_s, 20 if left <= 14 else 1200)))
            if left % 2:
                path = captures.path_for(folder, day_s, "ball" if left % 30 == 1 else captures.ROUTINE)
                archive.add_capture(path, [block], day_s - 10, captures.Notes(day_s, 4))
            peak_mb = max(peak_mb, megabytes(folder, "*"))
        for start_s in range(NOW_S - 6 * 3600, NOW_S, 600):
            archive.add_trends(readings(NAMES, range(start_s, start_s + 600)))
            peak_mb = max(peak_mb, megabytes(folder, "*"))
    kinds = [each.kind for each in captures.listed(folder)]
    yield f"400 days, 8 channels: most disk used, of {QUOTA_MB} MB", f"{peak_mb:.0f} MB"
    yield "  of which trends, at the end", f"{megabytes(folder, FILE):.0f} MB"
    yield (
        "  captures kept: alarms, routine",
        f"{kinds.count('ball')} of 14, {kinds.count(captures.ROUTINE)} of 186",
    )


def opening(folder: Path) -> Iterator[tuple[str, str]]:
    config = Config.model_validate({"web": {"port": 0}})
    with closing(Journal(folder, config, "replay")) as journal:
        for week in range(52, 0, -1):
            kind = "stopped" if week % 13 else "ball"
            for change in ("raised", "cleared"):
                journal.record(AlarmChange(0, kind, change, 0, (), None), NOW_S - week * 7 * DAY_S)
    with closing(Page(Context(config, "replay", journal, NAMES))) as page:
        Thread(target=keep_fresh, args=(page, done := Event()), daemon=True).start()
        wait_for(lambda: json.load(urlopen(f"{page.url}now"))["glance"])
        for name, query in {
            "year's velocity of all 8": "view=trends&span=year",
            "week's trends": "view=trends&span=week",
            "year's report": "view=report&span=year",
            "overview of all 8": "view=overview",
            "year's waterfall": "view=waterfall&source=routine+captures",
        }.items():
            began_s = time.perf_counter()
            figures = urlopen(f"{page.url}view?{query}").read().count(b"<figure")
            yield f"Serve the {name}, {figures} plots, uncached", f"{time.perf_counter() - began_s:.2f} s"
        yield from drawing(page.url)
        done.set()


def keep_fresh(page: Page, done: Event) -> None:
    """As a daemon does. A stale page is drawn through a filter, which takes longer."""
    (snapshot,) = readings(NAMES, range(NOW_S, NOW_S + 1))
    while not done.wait(1):
        page.publish(Update(Status(NOW_S), snapshot, Health("watching"), ()))


def drawing(url: str) -> Iterator[tuple[str, str]]:
    if not (program := shutil.which("chromium")):
        return
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program, args=FLAGS).new_page()
        tab.goto(f"{url}#view=alarms")
        tab.wait_for_selector("main nav")
        elapsed_ms = tab.evaluate(
            """async () => {
                const began = performance.now();
                location.hash = "view=trends&span=year";
                do await new Promise(requestAnimationFrame);
                while (!document.querySelector(".main-svg") || [...document.querySelectorAll(".plot")].some(
                    (it) => it.getBoundingClientRect().top < innerHeight && !it.querySelector(".main-svg")));
                return performance.now() - began;
            }"""
        )
    yield "Open the year's trends in Chromium, until the screen is drawn", f"{elapsed_ms / 1000:.2f} s"


def keeping(folder: Path) -> Iterator[tuple[str, str]]:
    fan, seconds = SimulatedFan(), 3600
    samples, snapshots = fan.read(12_800), readings(list(CHANNEL_NAMES), range(NOW_S, NOW_S + seconds))
    began_s = time.process_time()
    with closing(History(folder, Config(), tags_for(CHANNEL_NAMES))) as history:
        for second, snapshot in enumerate(snapshots):
            history.add_block(Block(fan.stream, second * 12_800, samples), snapshot.utc_s)
            history.publish(Update(Status(snapshot.utc_s), snapshot, Health("watching"), ()))
    yield (
        "Keep one second of 2 channels: CPU, all threads",
        f"{(time.process_time() - began_s) / seconds * 1e3:.2f} ms",
    )


class Flicker:
    """The fan at its true pace, with an alarm raised or cleared after every block. It is its own display."""

    live, channel_names = False, CHANNEL_NAMES

    def __init__(self, kind: str) -> None:
        self.due_s: list[float] = []
        self._finding = Finding(kind, kind, "sensors", "A benchmark.")

    def read(self, stop: Event) -> Iterator[Block | Assessment]:
        fan, size = SimulatedFan(), round(BLOCK_S * 12_800)
        blocks = [Block(fan.stream, step * size, fan.read(size)) for step in range(120 + LATENCY_BLOCKS)]
        yield from blocks[:120]
        began_s = time.monotonic() + 1
        for step, block in enumerate(blocks[120:]):
            stop.wait(max(began_s + step * BLOCK_S - time.monotonic(), 0))
            self.due_s.append(time.monotonic())
            yield block
            if step % 2:
                yield Assessment(
                    "sensors", block.end_s, BLOCK_S, absent=frozenset([(self._finding.kind, None)])
                )
            else:
                yield Assessment("sensors", block.end_s, BLOCK_S, (self._finding,))

    def reading(self, *_: object) -> None:
        pass

    alarm = reading


def clients(url: str, pause_s: float, stalled: int) -> None:
    """Twenty pages that ask what the browser asks, and others that ask for a large file and never read it."""

    def page(view: str) -> None:
        while True:
            for path in ("now", f"view?view={view}"):
                urlopen(url + path).read()
            time.sleep(pause_s)

    held = [socket.create_connection(("127.0.0.1", urlsplit(url).port)) for _ in range(stalled)]
    for each in held:
        each.sendall(b"GET /plotly.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
    for number in range(20):
        Thread(target=page, args=(VIEWS[number % len(VIEWS)],), daemon=True).start()
        time.sleep(pause_s / 20)
    Event().wait()


def latency(folder: Path, name: str, *load: float, kind: str = "storage") -> Iterator[tuple[str, str]]:
    """From a block's arrival to its alarm at a subscriber. A `storage` alarm has no capture."""
    with Mosquitto(folder / "broker") as broker:
        alarms = {"on_delay_s": {kind: 0}, "off_delay_s": {kind: 0}}
        config = Config.model_validate(
            SETTINGS | {"mqtt": {"url": broker.url}, "web": {"port": 0}, "alarms": alarms}
        )
        source, subscriber = Flicker(kind), broker.subscribe(Topics(config, "replay").alarm(kind))
        with closing(Monitor(config, source, None, folder, "replay", source)) as monitor:
            urlopen(f"{monitor.outputs['page'].url}now").read()
            others = multiprocessing.get_context("spawn").Process(
                target=clients, args=(monitor.outputs["page"].url, *load)
            )
            if load:
                others.start()
                time.sleep(3)
            (server,) = (p for p in psutil.Process().children() if "edge.web.process" in p.cmdline())
            server.cpu_percent()
            monitor.run(Event())
            share, memory = server.cpu_percent(), server.memory_full_info()
            if load:
                others.kill()
                others.join()
        arrivals = ((json.loads(each.payload), each.timestamp) for each in reversed(subscriber.messages))
        arrived_s = sorted(
            {alarm["id"]: at_s for alarm, at_s in arrivals if alarm["change"] != "none"}.values()
        )
    late_ms = [1e3 * (at_s - due_s) for at_s, due_s in zip(arrived_s, source.due_s, strict=True)]
    median, p99 = np.percentile(late_ms, [50, 99])
    yield f"Alarm latency, {name}: median, p99", f"{median:.1f} ms, {p99:.1f} ms"
    if kind == "storage":
        yield "  the page's process: CPU, own memory", f"{share:.1f} %, {memory.uss / 1e6:.0f} MB"


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.rglob(pattern)) / 1e6


def main() -> None:
    rows: list[tuple[str, str]] = []
    with TemporaryDirectory() as name:
        root = Path(name)
        for each in ("year", "keeping"):
            (root / each).mkdir()
        rows += [*year(root / "year"), *opening(root / "year"), *keeping(root / "keeping")]
        rows += latency(root / "none", "no page open")
        rows += latency(root / "open", "20 pages open", 1.0, 0)
        rows += latency(root / "greedy", "20 that never pause and 50 stalled", 0.0, 50)
        rows += latency(root / "captures", "ten captures written a second", kind="velocity_shutdown")
    print_table(("Measure", "Result"), rows)


if __name__ == "__main__":
    main()
