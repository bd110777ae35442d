"""The daemon as systemd sees it, on a notify socket of the test's own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import uuid
from contextlib import closing
from threading import Event, Semaphore, Thread

import pytest

from edge.config import Config
from edge.daemon import intake, reader
from edge.daemon.monitor import Monitor
from edge.shipped import SYSTEMD
from edge.store.maintenance import read_log
from testbed.mosquitto import wait_for
from testbed.rig import quick_standin, rig, source_for, write_rig

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


class Manager:
    def __init__(self, channel):
        self._channel = channel

    def next(self):
        self._channel.settimeout(120)
        return self._channel.recv(256).decode()

    def pending(self):
        self._channel.setblocking(False)
        messages = []
        while True:
            try:
                messages.append(self._channel.recv(256).decode())
            except BlockingIOError:
                return messages


@pytest.fixture
def systemd(monkeypatch):
    name = f"fanwatch-test-{uuid.uuid4().hex}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monkeypatch.setenv("WATCHDOG_USEC", "1000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(f"\0{name}")
        yield Manager(channel)


class Worker:
    """The daemon in a thread, with a display that can hang it. `items` counts what the reader delivers."""

    live = True

    def __init__(self, settings, folder):
        self._source = source_for(settings)
        self.channel_names = self._source.channel_names
        self.hang, self.hung, self.go_on, self.alarmed, self._stop = (Event() for _ in range(5))
        self.items = Semaphore(0)
        self._thread = Thread(target=self._run, args=(Config(**settings), folder))
        self._thread.start()

    def _run(self, config, folder):
        with closing(Monitor(config, self, None, folder, "live", self)) as monitor:
            monitor.run(self._stop)

    def read(self, stop):
        for item in self._source.read(stop):
            yield item
            self.items.release()

    def reading(self, reading):
        if self.hang.is_set():
            self.hung.set()
            self.go_on.wait(60)

    def alarm(self, alarm, time_s):
        self.alarmed.set()

    def close(self):
        self.go_on.set()
        self._stop.set()
        self._thread.join()


def test_a_hung_worker_starves_the_watchdog_while_the_reader_reads_on(systemd, tmp_path):
    with quick_standin(speed=5) as device, closing(Worker(rig(device.port), tmp_path)) as worker:
        assert [systemd.next(), systemd.next()] == ["READY=1", "WATCHDOG=1"]
        worker.hang.set()
        assert worker.hung.wait(60)
        systemd.pending()
        while worker.items.acquire(blocking=False):
            pass
        assert all(worker.items.acquire(timeout=60) for _ in range(10))
        assert systemd.pending() == []
        worker.go_on.set()
        assert systemd.next() == "WATCHDOG=1"


def test_waiting_for_an_absent_daq_is_ready_and_feeds_the_watchdog(systemd, tmp_path):
    with quick_standin() as device:
        device.unplug()
        with closing(Worker(rig(device.port), tmp_path)):
            assert [systemd.next() for _ in range(4)] == ["READY=1", *["WATCHDOG=1"] * 3]


def test_a_hung_driver_raises_daq_and_starves_the_watchdog(systemd, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "SILENCE_S", 0)
    monkeypatch.setattr(intake, "LONGEST_PAUSE_S", 0)
    with quick_standin() as device:
        device.hang()
        with closing(Worker(rig(device.port), tmp_path)) as worker:
            assert worker.alarmed.wait(60)
            assert systemd.pending() == ["READY=1"]


def test_the_process_refuses_a_second_on_its_folder_reloads_on_sighup_and_ends_cleanly_on_sigterm(
    systemd, tmp_path, fanwatch
):
    with quick_standin(speed=1) as device:
        path = write_rig(tmp_path, rig(device.port))
        command = [
            sys.executable,
            "-c",
            "from edge.cli.main import main; main()",
            "run",
            "--config",
            path,
            "--json",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            try:
                assert systemd.next() == "READY=1"
                assert '"type": "window"' in daemon.stdout.readline()
                second = fanwatch("run", "--config", path)
                second_service = fanwatch("run", "--config", path, "--service")
                write_rig(tmp_path, rig(device.port, alarms={"flood_alarms": 5}))
                daemon.send_signal(signal.SIGHUP)
                wait_for(lambda: read_log(tmp_path / "state" / "standin"))
                systemd.pending()
                daemon.send_signal(signal.SIGTERM)
                while systemd.next() != "STOPPING=1":
                    pass
                assert daemon.wait(60) == 0
            finally:
                daemon.kill()
        assert not device.chassis.tasks
    assert second.code == 2 and "in use" in second.err
    assert second_service.code == 75 and "in use" in second_service.err


def test_a_service_watches_on_without_a_page_whose_port_is_taken(tmp_path, fanwatch, monkeypatch):
    pages = []
    monkeypatch.setattr(Monitor, "run", lambda monitor, stop: pages.append(monitor.outputs.get("page")))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = ["run", "--config", write_rig(tmp_path, rig()), "--web", taken.getsockname()[1]]
        assert (fanwatch(*words).code, pages) == (2, [])
        result = fanwatch(*words, "--service")
    assert (result.code, pages) == (0, [None]) and "without the page" in result.err


@pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="needs systemd-analyze: `apt install systemd`"
)
def test_systemd_accepts_the_unit_as_shipped_and_as_installed(tmp_path, fanwatch):
    assert fanwatch("install", "--root", tmp_path, "--no-compile").code == 0
    assert fanwatch("install", "--root", tmp_path, "--fleet").code == 0
    for folder in (SYSTEMD, tmp_path / "etc/systemd/system"):
        command = [
            "systemd-analyze",
            "verify",
            folder / "fanwatch@.service",
            folder / "fanwatch-fleet.service",
        ]
        result = subprocess.run(command, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
        assert result.returncode == 0 and "fanwatch" not in result.stderr, result.stderr
