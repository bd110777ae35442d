"""Runs a server in a process of its own, so that no client shares a thread or a lock with an alarm.

The two processes exchange pickles on the child's stdin and stdout. The child ends when its stdin does.
"""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread
from typing import Any

import structlog

from edge.errors import ConfigError

log = structlog.get_logger()

RESTART_S = 2.0
LONGEST_RESTART_S = 30.0
UNRESPONSIVE_S = 30.0


class Child:
    """One run of `python -m MODULE`. Once it has ended, `send` and `receive` raise BrokenPipeError."""

    def __init__(self, module: str) -> None:
        command = [sys.executable, "-P", "-m", module]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdin and self.process.stdout
        self._to, self._from = self.process.stdin, self.process.stdout
        self._sending = Lock()
        self.sending_since_s: float | None = None

    def listen(self, request: object) -> int:
        """Send the first message. The answer is the port that it listens on, or why it cannot."""
        try:
            self.send(request)
            answer = self.receive()
        except OSError:
            answer = "its process did not start"
        if isinstance(answer, str):
            raise ConfigError(answer)
        return answer

    def send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self._sending:
            self.sending_since_s = time.monotonic()
            try:
                self._to.write(data)
                self._to.flush()
            except ValueError:  # another thread has closed it
                raise BrokenPipeError from None
            finally:
                self.sending_since_s = None

    def receive(self) -> Any:
        try:
            return pickle.load(self._from)
        except (EOFError, ValueError, pickle.UnpicklingError):
            raise BrokenPipeError from None

    def close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Supervisor:
    """Calls `start` on each new child, and then `feed` after each `wake`, at most once in `pause_s`.

    A child that ends or hangs is replaced, and `problem` says so meanwhile. If the first one cannot start,
    its ConfigError is raised, unless told to `keep_trying`.
    """

    def __init__(
        self,
        title: str,
        module: str,
        start: Callable[[Child], None],
        feed: Callable[[Child], None],
        pause_s: float,
        keep_trying: bool = False,
    ) -> None:
        self._title, self._module, self._pause_s = title, module, pause_s
        self._start, self._feed = start, feed
        self._woken, self._closing = Event(), Event()
        self.problem: str | None = None
        self.child = Child(module)
        if not keep_trying:
            try:
                start(self.child)
            except ConfigError as error:
                self.child.close()
                raise ConfigError(f"{title}: {error}") from None
        self._thread = Thread(target=self._keep_running, args=[not keep_trying], name=title, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Ask for a call of `feed`. It never waits."""
        if (since_s := self.child.sending_since_s) and time.monotonic() - since_s > UNRESPONSIVE_S:
            self.child.process.kill()
        self._woken.set()

    def close(self) -> None:
        self._closing.set()
        self._woken.set()
        self.child.process.kill()
        self._thread.join()

    def _keep_running(self, is_started: bool) -> None:
        wait_s = RESTART_S
        while not self._closing.is_set():
            try:
                if not is_started:
                    self._start(self.child)
                self.problem, wait_s = None, RESTART_S
                self._keep_fed()
            except Exception as error:
                self._report(error)
            self.child.close()
            if not self._closing.wait(wait_s):
                is_started, wait_s = False, min(2 * wait_s, LONGEST_RESTART_S)
                with suppress(OSError):  # the closed child then fails to start, which is reported
                    self.child = Child(self._module)
        self.child.close()

    def _keep_fed(self) -> None:
        while self._woken.wait() and not self._closing.is_set():
            self._woken.clear()
            self._feed(self.child)
            self._closing.wait(self._pause_s)

    def _report(self, error: Exception) -> None:
        problem = f"{self._title}: {error if isinstance(error, ConfigError) else 'its process has stopped'}"
        if problem != self.problem and not self._closing.is_set():
            is_our_fault = not isinstance(error, ConfigError | OSError)
            log.error("starting a server again", cause=problem, exc_info=is_our_fault)
        self.problem = problem
