"""The live source: an NI DAQ, taken up again for ever, whatever happens to it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from threading import Event

import structlog
from nidaqmx.errors import Error

from edge.acquire.daq_errors import NO_DRIVER, Trouble, explain
from edge.acquire.daq_plan import Plan
from edge.acquire.daq_task import Task, open_task, reserve
from edge.acquire.source import DRIFT_S
from edge.records import Block, Outage

log = structlog.get_logger()

# With settling and the alarm's off-delay, the longest wait still resumes within 10 s of a return.
FIRST_RETRY_S, LONGEST_RETRY_S = 0.1, 1.0
# Looking for the driver starts other programs, and nobody installs it in a second.
NO_DRIVER_RETRY_S = 8.0
REPORT_S = 0.5
SETTLING = "the sensors are settling"


class DaqSource:
    live = True

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.channel_names = tuple(channel.name for channel in plan.stream.accelerometers)
        self.latest_trouble = NO_DRIVER
        self._trouble: Trouble | None = None
        self._retry_s = FIRST_RETRY_S
        self._zero_s = time.monotonic()

    def read(self, stop: Event) -> Iterator[Block | Outage]:
        self._zero_s = time.monotonic()
        while not stop.is_set():
            try:
                if self._trouble and self._trouble.response == "reserve":
                    with suppress(Error):  # the task then says why, or works all the same
                        reserve(self.plan)
                with open_task(self.plan) as task:
                    yield from self._acquire(task, stop)
            except Exception as error:  # a driver is foreign code, and fails in its own ways too
                yield from self._wait(self._note(error), stop)

    def _acquire(self, task: Task, stop: Event) -> Iterator[Block | Outage]:
        """One task's life. After an overrun or a timeout it starts again, unless that has just failed."""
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
                yield Outage(self._now_s(), str(self._note(error)), expected=True)
                task.stop()

    def _blocks(self, task: Task, stop: Event) -> Iterator[Block]:
        task.start()
        stream, start = replace(self.plan.stream, rate_hz=task.rate_hz, origin_s=self._now_s()), 0
        while not stop.is_set():
            block = Block(stream, start, task.read(), task.flags())
            # A block that comes late, as after a stall, says nothing of the DAQ's clock.
            self._zero_s = min(time.monotonic() - block.end_s, self._zero_s + DRIFT_S)
            start = block.end
            yield block

    def _wait(self, trouble: Trouble, stop: Event) -> Iterator[Outage]:
        left_s = NO_DRIVER_RETRY_S if trouble is NO_DRIVER else self._retry_s
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
        while left_s > 0 and not stop.is_set():
            yield Outage(self._now_s(), str(trouble))
            stop.wait(min(left_s, REPORT_S))
            left_s -= REPORT_S

    def _note(self, error: Exception) -> Trouble:
        """Log each new trouble once, with the driver's own words: an outage may last for weeks."""
        trouble = explain(error)
        if trouble != self._trouble:
            log.warning(trouble.cause, advice=trouble.advice, response=trouble.response, driver=str(error))
        self._trouble = self.latest_trouble = trouble
        return trouble

    def _now_s(self) -> float:
        """By the DAQ's clock, which after months is minutes from ours. `_zero_s` is our time at its zero."""
        return time.monotonic() - self._zero_s
