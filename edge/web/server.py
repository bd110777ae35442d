"""The daemon's end of the live page.

The page is served by its own process, so that no client, however slow or demanding, can delay an alarm.
"""

from dataclasses import replace

import structlog

from edge import outputs
from edge.alarms.events import AlarmEvent
from edge.diagnose.frames import FrameReading
from edge.status import Status
from edge.store.captures import Waveform
from edge.store.history import notes_on
from edge.supervisor import Child, Supervisor
from edge.web.messages import PageUpdate, Setup

log = structlog.get_logger()

SHORTEST_PAUSE_S = 0.25
NICENESS = 10
"""On a busy computer, the analysis gets the processor before the page does."""


class Page:
    """Serves until closed. `url` is its address."""

    period_s = 1.0

    def __init__(self, context: outputs.Context) -> None:
        config, folder = context.config, context.folder.resolve()
        web, has_broker = config.web, config.mqtt.url is not None
        hosts = tuple(host.lower() for host in (web.address, *web.hosts))
        self._setup = Setup(
            config.name, context.role, folder, context.tags, context.channel_names, has_broker, hosts, config
        )
        self._address, self._port, self._frame_s = web.address, web.port or 0, config.analysis.frame_s
        self._latest: outputs.Update | None = None
        self._sent: FrameReading | None = None
        self.supervisor = Supervisor(
            "the page", "edge.web.process", self._start, self._feed, SHORTEST_PAUSE_S
        )
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(web.address, web.address)
        self.url = f"http://[{host}]:{self._port}/" if ":" in host else f"http://{host}:{self._port}/"
        context.page_url = self.url
        log.info("serving the page", url=self.url)

    @property
    def problem(self) -> str | None:
        return self.supervisor.problem

    def publish(self, update: outputs.Update) -> None:
        self._latest = update
        self.supervisor.wake()

    def alarm(self, event: AlarmEvent, status: Status) -> None:
        """The next update will carry this change."""

    def close(self) -> None:
        self.supervisor.close()

    def _start(self, child: Child) -> None:
        self._port, self._sent = child.listen((self._address, self._port, NICENESS)), None
        child.send(self._setup)

    def _feed(self, child: Child) -> None:
        if latest := self._latest:
            child.send(self._update(latest, new_frame=latest.status.frame is not self._sent))
            self._sent = latest.status.frame

    def _update(self, update: outputs.Update, new_frame: bool) -> PageUpdate:
        status, reading, waveform = update.status, update.status.frame, None
        if reading and new_frame:
            frame, notes = reading.frame, notes_on(status, self._frame_s)
            stream = replace(frame.stream, channels=frame.stream.accelerometers)
            start_s = notes.utc_s - frame.samples.shape[1] / stream.rate_hz
            notes = replace(notes, sensors={each.channel: each.condition for each in frame.sensors})
            waveform = Waveform(stream, frame.samples, start_s, notes)
        return PageUpdate(
            update.snapshot,
            update.health,
            tuple(status.with_present_forecast(alarm) for alarm in update.alarms if alarm.state != "normal"),
            status.forecasts,
            reading.not_assessed if reading else (),
            # A DAQ that is still settling has no problem yet, and no samples either.
            status.daq_problem or (None if status.sensors else "no samples have arrived"),
            reading is not None,
            waveform,
            status.model,
            reading.checks if reading and new_frame else {},
        )
