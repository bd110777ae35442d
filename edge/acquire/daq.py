"""An NI DAQ as a live source. After any failure it is tried again, without limit."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from threading import Event

import structlog
from nidaqmx.errors import Error

from edge.acquire import daq_check
from edge.acquire.clock import SourceClock
from edge.acquire.daq_errors import NO_ANSWER, Trouble, explain
from edge.acquire.daq_library import try_library
from edge.acquire.daq_plan import TaskPlan
from edge.acquire.daq_task import Task, open_task, reserve
from edge.acquire.live import FIRST_RETRY_S, LONGEST_RETRY_S, SETTLING, CheckResult
from edge.records import Block, Outage

log = structlog.get_logger()

# The wait when the driver is missing. It is long because each search for it starts other programs.
NO_DRIVER_RETRY_S = 8.0
REPORT_S = 0.5
# The time between restarts while an input is shorted. Some modules power it again only at a restart,
# but each restart is a gap on every channel.
SHORTED_RESTART_S = 60.0
# The shortest time that a task runs before it restarts for a short that has ended.
REPAIRED_RESTART_S = 10.0


class DaqSource:
    live = True

    def __init__(self, plan: TaskPlan) -> None:
        self.plan, self.stream = plan, plan.stream
        self.channel_names = tuple(channel.name for channel in plan.stream.accelerometers)
        self.properties: Mapping[str, str] = {
            "source": "stand-in" if plan.standin_port else "NI-DAQmx",
            "module": plan.module.name,
        }
        self._task: Task | None = None
        self._outage_cause = NO_ANSWER
        self._trouble: Trouble | None = None
        self._retry_s = FIRST_RETRY_S
        self._clock = SourceClock()

    def read(self, stop: Event) -> Iterator[Block | Outage]:
        self._clock = SourceClock()
        response = "reload"
        while not stop.is_set():
            try:
                if response == "reload" and not self.plan.standin_port:
                    try_library()
                if response == "reserve":
                    with suppress(Error):  # If this fails, the task either reports the cause or works anyway.
                        reserve(self.plan)
                with open_task(self.plan) as self._task:
                    yield from self._acquire(self._task, stop)
            except Exception as error:  # The driver is foreign code, so it can raise any error.
                self._outage_cause = self._note(error)
                response = self._outage_cause.response
                yield from self._wait(self._outage_cause, stop)

    def check(self, delivered: bool) -> Iterator[CheckResult]:
        if delivered and self._task:
            return daq_check.success(self.plan, self._task)
        return daq_check.failure(self.plan, self._outage_cause)

    def _acquire(self, task: Task, stop: Event) -> Iterator[Block | Outage]:
        """Read one task until it fails.

        It is restarted after an overrun or a timeout, but not twice in a row.
        """
        unsettled = round(self.plan.settle_s * task.rate_hz)
        if not self._trouble:
            log.info("the DAQ is set up", rate_hz=task.rate_hz, standin=bool(self.plan.standin_port))
        while not stop.is_set():
            try:
                for block in self._blocks(task, stop):
                    if unsettled > 0:
                        unsettled -= block.samples.shape[1]
                        yield Outage(block.end_s, SETTLING, expected=True)
                        continue
                    if self._trouble:
                        log.info("the DAQ delivers again", rate_hz=task.rate_hz)
                    self._trouble, self._retry_s = None, FIRST_RETRY_S
                    yield block
            except Exception as error:
                if self._trouble or explain(error).response != "restart":
                    raise
                yield Outage(self._clock.now_s(), str(self._note(error)), expected=True)
                task.stop()

    def _blocks(self, task: Task, stop: Event) -> Iterator[Block]:
        """The blocks from a start of the task until it must restart to power a shorted input again."""
        task.start()
        stream, start = replace(self.plan.stream, rate_hz=task.rate_hz, origin_s=self._clock.now_s()), 0
        was_shorted = False
        while not stop.is_set():
            block = Block(stream, start, task.read(), task.flags.read())
            self._clock.follow(block.end_s)
            start = block.end
            yield block
            was_shorted |= task.flags.shorted
            restart_s = SHORTED_RESTART_S if task.flags.shorted else REPAIRED_RESTART_S
            if was_shorted and start >= restart_s * task.rate_hz:
                log.info("restarting the task, to power a shorted input again")
                task.stop()
                return

    def _wait(self, trouble: Trouble, stop: Event) -> Iterator[Outage]:
        left_s = NO_DRIVER_RETRY_S if trouble.response == "reload" else self._retry_s
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
        while left_s > 0 and not stop.is_set():
            yield Outage(self._clock.now_s(), str(trouble))
            stop.wait(min(left_s, REPORT_S))
            left_s -= REPORT_S

    def _note(self, error: Exception) -> Trouble:
        """Log each new trouble once, with the driver's own words: an outage may last for weeks."""
        trouble = explain(error)
        if trouble != self._trouble:
            log.warning(trouble.cause, advice=trouble.advice, response=trouble.response, driver=str(error))
        self._trouble = trouble
        return trouble
