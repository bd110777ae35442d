"""What the monitor asks of an output, and what it offers one. `daemon/outputs.py` lists them all."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Protocol

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import Request
from edge.config import Config
from edge.config.bands import band_tag_names
from edge.config.process import ProcessInput
from edge.records import ProcessValue, Role
from edge.status import Health, HealthStatus, Status, health_of
from edge.store.daemon_state import DaemonState
from edge.store.journal import Journal
from edge.tags import Snapshot, Update, blank, snapshot, tags_for

__all__ = ["Context", "Output", "Update"]

# The worker counts as stalled after this time without a report. It reports every second, and it notices a
# silent driver after 4 s.
STALLED_AFTER_S = 6.0


class Output(Protocol):
    """Called by the worker, so only `close` may wait for anything.

    Unless its context's `role` is `live`, it must keep away from wherever the real fan is published.
    """

    @property
    def period_s(self) -> float:
        """How often it wants `publish`. The loss of samples is published at once."""
        ...

    @property
    def problem(self) -> str | None:
        """What is wrong with this output, for health. Any thread may ask."""
        ...

    def publish(self, update: Update) -> None: ...

    def alarm(self, event: AlarmEvent, status: Status) -> None:
        """Every change in order, once it is in the journal. `status` is what led to it."""
        ...

    def close(self) -> None: ...


class Context:
    """What outputs may know, and how they hand things in. For any thread."""

    def __init__(self, config: Config, role: Role, journal: Journal, channel_names: Sequence[str]) -> None:
        self.config, self.role, self.journal, self.folder = config, role, journal, journal.folder
        self.channel_names = tuple(channel_names)
        self.tags = tags_for(channel_names, band_tag_names(config.bands, channel_names), config.rotor_names)
        self.outputs: dict[str, Output] = {}
        self.page_url: str | None = None
        self.control_problem: str | None = None
        self._latest: tuple[float, Status, Snapshot] | None = None
        self._incoming: dict[str, tuple[ProcessInput, float | None]] = {}

    def health(self) -> Health:
        """The present health.

        A worker that has hung shows as `stalled`, by this computer's monotonic clock.
        """
        status = self._latest[1] if self._latest else Status(0)
        problems = {
            "storage": self.journal.problem or status.storage_problem,
            "clock": status.clock_problem,
            "config": status.config_problem,
            "commands": self.control_problem,
            "model": status.model.problem if status.model else None,
        } | {name: output.problem for name, output in self.outputs.copy().items()}
        return replace(
            health_of(self._health_status(), status, self.journal.present()),
            flood=self.journal.flood,
            out_of_service_h=self.journal.out_of_service_h,
            problems={where: problem for where, problem in problems.items() if problem},
            page=self.page_url,
        )

    def snapshot(self) -> Snapshot:
        """The latest values. None of them is good before the worker's first report, or once it stalls."""
        if self._latest is None:
            return blank(self.tags, time.time(), "bad")
        latest = self._latest[2]
        if self._health_status() == "stalled":
            return blank(self.tags, max(time.time(), latest.utc_s), "stale")
        return latest

    def state(self) -> DaemonState:
        health, utc_s = self.health(), self._latest[1].utc_s if self._latest else time.time()
        return DaemonState(utc_s, health.coverage, health.not_watched, health.problem)

    def set_value(self, process: ProcessInput, number: float | None) -> None:
        """A process value has come in. None, or an impossible number, is bad quality."""
        self._incoming[process.label] = process, number

    def submit(self, request: Request) -> Future[list[AlarmEvent]]:
        """An operator's command. It is answered after the next block: a refusal is a RefusedError.

        The future's callbacks run in the worker, so they must not wait.
        """
        return self.journal.submit(request)

    def take_values(self, time_s: float) -> Iterator[ProcessValue]:
        """For the worker: the process values that have come in, as items of the stream."""
        for label in list(self._incoming):
            process, number = self._incoming.pop(label)
            yield process.value(time_s, number)

    def update(self, status: Status) -> Update:
        """For the worker: this is the present state."""
        values = snapshot(status, self.tags)
        self._latest = time.monotonic(), status, values
        return Update(status, values, self.health(), tuple(self.journal.present()))

    def _health_status(self) -> HealthStatus:
        if self._latest is None:
            return "starting"
        updated_s, status, _ = self._latest
        if time.monotonic() - updated_s > STALLED_AFTER_S:
            return "stalled"
        if self.journal.out_of_service:
            return "out_of_service"
        return "watching" if status.daq_ok else "not_watching"
