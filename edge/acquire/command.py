"""A live source whose samples come from another process. After any failure it is started again."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from threading import Event
from typing import IO

import structlog

from edge.acquire.clock import SourceClock
from edge.acquire.live import FIRST_RETRY_S, LONGEST_RETRY_S, SETTLING, CheckResult, require_channels
from edge.acquire.pipes import POLL_S, Process, read_ahead
from edge.config import Config
from edge.records import Block, Outage, Stream

log = structlog.get_logger()

START_S = 15.0
"""How long a process may take to give its first samples. A script on a small computer loads slowly."""
STALL_S = 3.0
RATE_WINDOW_S = 30.0
RATE_TOLERANCE = 0.03
"""The allowed error of the sample rate.

It is more than any clock's error, and less than the step between usual rates such as 12,000 and 12,800.
"""
ROUGH_RATE_TOLERANCE = 0.25
"""The allowed error of the sample rate over the few seconds that `check` reads."""
RATE_ADVICE = "check daq.rate_hz, the format and the number of channels"
STARTING = "the input is starting"


class InputError(Exception):
    """Why there are no samples. `stderr` is the process's last line, which may differ each time."""

    def __init__(self, cause: str, advice: str, stderr: str = "") -> None:
        self.cause, self.advice = cause, advice
        self.detail = f"{cause}: {stderr}" if stderr else cause
        super().__init__(f"{self.detail}; {advice}")


class RateCheck:
    """Compares the samples that arrive with the computer's clock. A wrong rate falsifies every frequency.

    `ratio` is their rate in the present window, over the stated rate. A late burst makes one window slow and
    the next fast, so two windows in a row must agree on a `problem`.
    """

    def __init__(self) -> None:
        self.ratio = self._previous_ratio = 1.0
        self.problem: InputError | None = None
        self._window: tuple[float, float] | None = None

    def note(self, block: Block, now_s: float) -> None:
        began_s, first_s = self._window = self._window or (now_s, block.end_s)
        if now_s > began_s:
            self.ratio = (block.end_s - first_s) / (now_s - began_s)
        if now_s - began_s < RATE_WINDOW_S:
            return
        lower, higher = sorted((self._previous_ratio, self.ratio))
        self._window, self._previous_ratio = (now_s, block.end_s), self.ratio
        if lower <= 1 + RATE_TOLERANCE and higher >= 1 - RATE_TOLERANCE:
            self.problem = None
        elif not self.problem:
            rate_hz = block.stream.rate_hz
            cause = f"about {self.ratio * rate_hz:,.0f} samples a second arrive, not {rate_hz:,.0f}"
            self.problem = InputError(cause, RATE_ADVICE)


class CommandSource(ABC):
    """A source that reads a child process.

    `title` names the process in an alarm, and `advice` says what to do when it ends or stalls.
    """

    live = True
    stream: Stream
    properties: Mapping[str, str]

    def __init__(self, config: Config, command: Sequence[str], title: str, advice: str) -> None:
        require_channels(config)
        self.channel_names = tuple(sensor.name for sensor in config.channels)
        self._daq, self._command, self._title, self._advice = config.daq, command, title, advice
        self._clock, self._rate = SourceClock(), RateCheck()
        self._error: InputError | None = None
        self._retry_s = FIRST_RETRY_S

    @abstractmethod
    def decode(self, pipe: IO[bytes]) -> Iterator[Block]:
        """One run's blocks, counted from 0. A block that does not follow the last one comes after a loss."""

    @abstractmethod
    def describe(self) -> str:
        """What is read, for `fanwatch check`."""

    def check(self, delivered: bool) -> Iterator[CheckResult]:
        if self._error and not delivered:
            yield CheckResult("daq", "failed", self._error.detail, self._error.advice)
            return
        detail = f"{self.describe()}, at {self.stream.rate_hz:g} samples a second"
        if abs((ratio := self._rate.ratio) - 1) > ROUGH_RATE_TOLERANCE:
            yield CheckResult(
                "daq", "warning", f"{detail}; they arrive {ratio:,.2f} times as fast", RATE_ADVICE
            )
        else:
            yield CheckResult("daq", "ok", detail)

    def read(self, stop: Event) -> Iterator[Block | Outage]:
        self._clock = SourceClock()
        while not stop.is_set():
            try:
                with closing(self._start()) as process:
                    yield from self._acquire(process, stop)
            except InputError as error:
                yield self._outage(error)
                stop.wait(self._retry_s)
                self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)

    def _start(self) -> Process:
        try:
            return Process(self._command, self._daq.folder)
        except OSError as error:
            cause = f"{self._title} cannot be started: {error.filename}: {error.strerror}"
            raise InputError(cause, "check daq.command, and that the service's account may run it") from None

    def _acquire(self, process: Process, stop: Event) -> Iterator[Block | Outage]:
        rate = self._rate = RateCheck()
        previous, origin_s = None, self._clock.now_s()
        for block in self._blocks(process, stop):
            if block is None:
                if previous is None:
                    yield self._outage(self._error)
                continue
            if previous is None or not block.follows(previous):
                # How much was lost is not known, so the computer's clock says where these samples belong.
                origin_s = max(origin_s, self._clock.now_s() - block.end_s)
            previous = block
            rate.note(block, time.monotonic())
            timed = replace(block, stream=replace(block.stream, origin_s=origin_s))
            self._clock.follow(timed.end_s)
            if rate.problem:
                previous = None
                yield self._outage(rate.problem)
            elif block.stream.time_s(block.start) < self._daq.settle_s:
                yield Outage(timed.end_s, SETTLING, expected=True)
            else:
                if self._error:
                    log.info("the input delivers again", rate_hz=block.stream.rate_hz)
                self._error, self._retry_s = None, FIRST_RETRY_S
                yield timed

    def _blocks(self, process: Process, stop: Event) -> Iterator[Block | None]:
        """The process's output until `stop`, with None while it waits. An exit or a stall raises an error."""
        waited_s, longest_s = 0.0, START_S
        for block in read_ahead(self._read_to_end(process.output)):
            if stop.is_set():
                return
            # Silence is counted in polls, so that a pause of the daemon itself is not blamed on the process.
            waited_s, longest_s = (0.0, STALL_S) if block else (waited_s + POLL_S, longest_s)
            if waited_s >= longest_s:
                cause = f"{self._title} sent no samples for {longest_s:g} s"
                raise InputError(cause, self._advice, process.last_line)
            yield block
        raise InputError(f"{self._title} {process.ending()}", self._advice, process.last_line)

    def _read_to_end(self, pipe: IO[bytes]) -> Iterator[Block]:
        """The thread that reads the pipe also closes it, so that it is never closed during a read."""
        with pipe:
            yield from self.decode(pipe)

    def _outage(self, error: InputError | None) -> Outage:
        """Each new cause is logged once: an outage may last for weeks."""
        if error and (not self._error or error.cause != self._error.cause):
            log.warning(error.detail, advice=error.advice)
        self._error = error
        return Outage(self._clock.now_s(), str(error or STARTING), expected=not error)
