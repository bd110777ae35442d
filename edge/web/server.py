"""The daemon's end of the live page.

The page is served by a process of its own, so that no client, however slow or greedy, shares a lock or
a thread with an alarm.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import structlog

from edge.alarms.events import AlarmEvent
from edge.config import Config
from edge.diagnose.frames import FrameReading
from edge.errors import ConfigError
from edge.records import Role
from edge.status import Status
from edge.store.captures import Waveform
from edge.store.history import notes_on
from edge.tags import Snapshot, Tag
from edge.web.messages import Setup, Update

log = structlog.get_logger()

SHORTEST_PAUSE_S = 0.25
RESTART_S = 2.0


class Page:
    """Serves until closed. `url` is its address."""

    def __init__(self, folder: Path, config: Config, role: Role, tags: Sequence[Tag]) -> None:
        channels = tuple(dict.fromkeys(tag.name.rpartition("/")[0] for tag in tags if "/" in tag.name))
        web, has_broker = config.web, config.mqtt.url is not None
        hosts = tuple(host.lower() for host in (web.address, *web.hosts))
        self._setup = Setup(config.name, role, folder.resolve(), tuple(tags), channels, has_broker, hosts)
        self._address, self._frame_s = web.address, config.analysis.frame_s
        self._process, self._port = _start(web.address, web.port or 0)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.address, web.address)
        self.url = f"http://[{host}]:{self._port}/" if ":" in host else f"http://{host}:{self._port}/"
        self._latest: tuple[Status, Snapshot, Sequence[AlarmEvent]] | None = None
        self._news, self._closing = Event(), Event()
        self._feeder = Thread(target=self._keep_fed, name="page", daemon=True)
        self._feeder.start()

    def show(self, status: Status, snapshot: Snapshot, alarms: Sequence[AlarmEvent]) -> None:
        """Called once a second, with the alarms that are not in their normal state. Never waits."""
        self._latest = status, snapshot, alarms
        self._news.set()

    def close(self) -> None:
        self._closing.set()
        self._news.set()
        self._process.kill()
        self._feeder.join()

    def _keep_fed(self) -> None:
        while True:
            # Whatever ends the feeding also ends the process.
            with suppress(OSError), self._process:
                try:
                    self._feed()
                finally:
                    self._process.kill()
            while not self._closing.wait(RESTART_S):
                log.error("the page has stopped; starting it again")
                with suppress(ConfigError, OSError):
                    self._process, _ = _start(self._address, self._port)
                    break
            else:
                return

    def _feed(self) -> None:
        self._send(self._setup)
        sent: FrameReading | None = None
        while self._news.wait() and not self._closing.is_set():
            assert self._latest
            self._news.clear()
            status, snapshot, alarms = self._latest
            self._send(self._update(status, snapshot, alarms, new_frame=status.frame is not sent))
            sent = status.frame
            if self._closing.wait(SHORTEST_PAUSE_S):
                return

    def _send(self, message: Setup | Update) -> None:
        assert self._process.stdin
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _update(
        self, status: Status, snapshot: Snapshot, alarms: Sequence[AlarmEvent], new_frame: bool
    ) -> Update:
        notes, reading, waveform = notes_on(status, self._frame_s), status.frame, None
        if reading and new_frame:
            frame = reading.frame
            stream = replace(frame.stream, channels=frame.stream.accelerometers)
            waveform = Waveform(
                stream, frame.samples, status.utc_s - frame.samples.shape[1] / stream.rate_hz, notes
            )
        return Update(
            snapshot,
            tuple(alarms),
            notes,
            reading.not_assessed if reading else (),
            status.daq_problem,
            status.broker_problem,
            status.storage_problem,
            reading is not None,
            waveform,
        )


def _start(address: str, port: int) -> tuple["subprocess.Popen[bytes]", int]:
    command = [sys.executable, "-P", "-m", "edge.web.process", address, str(port)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout
    answer = process.stdout.readline().decode(errors="replace").strip()
    if not answer.isdigit():
        process.communicate()
        raise ConfigError(
            f"the page cannot listen on {address} port {port}: {answer or 'its process did not start'}; "
            "give another port with --web, or 0 for any free one"
        )
    return process, int(answer)
