"""The daemon's control socket in its state folder. It takes no disk space, so it works on a full disk."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from threading import Event, Thread
from zlib import crc32

import structlog

from edge.errors import StateError

NAME = ".control"
ANSWER_S = 10.0
RETRY_S = 0.2
LONGEST_MESSAGE = 16_384


def call(folder: Path, message: bytes) -> bytes | None:
    """The daemon's answer, or None if no daemon listens to this user."""
    with suppress(OSError, EOFError), _address(folder) as address, Client(address) as daemon:
        daemon.send_bytes(message)
        if not daemon.poll(ANSWER_S + 1):
            raise StateError(f"{folder}: the daemon did not answer within {ANSWER_S:.0f} s; see its log")
        return daemon.recv_bytes()
    return None


@contextmanager
def listen(folder: Path, answer: Callable[[bytes], bytes]) -> Iterator[str | None]:
    """Answer each caller in a thread of its own. Whoever may write in the folder may call.

    It yields why no one can call, or None.
    """

    def accept(listener: Listener) -> None:
        with listener:
            while not closing.is_set():
                try:
                    Thread(target=serve, args=[listener.accept()], daemon=True).start()
                except (OSError, RuntimeError):  # The process is out of files or threads for now.
                    closing.wait(RETRY_S)

    def serve(caller: Connection) -> None:
        with suppress(OSError, EOFError), caller:
            if caller.poll(ANSWER_S):
                message = caller.recv_bytes(LONGEST_MESSAGE)
                # A caller that has given up has closed its end. Its command must not act long after.
                if not caller.poll():
                    caller.send_bytes(answer(message))

    def wake() -> None:
        """Connect to the socket, because nothing else ends the wait in `accept`."""
        closing.set()
        with suppress(OSError):
            Client(address).close()

    closing, problem = Event(), None
    with ExitStack() as stack:
        try:
            address = stack.enter_context(_address(folder))
            (folder / NAME).unlink(missing_ok=True)
            (thread := Thread(target=accept, args=[Listener(address, backlog=1024)], daemon=True)).start()
            stack.callback(thread.join, 1)
            stack.callback(wake)
            (folder / NAME).chmod(folder.stat().st_mode & 0o666)
        except OSError as error:
            problem = (
                f"the page and the command line cannot give commands, because the socket {NAME} cannot be"
                f" made: {error.strerror or error}; put the state folder on a local disk, and restart"
            )
            structlog.get_logger().error(problem)
        yield problem


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path has at most 107 bytes, so on Linux it goes through the open folder."""
    if sys.platform == "win32":
        yield rf"\\.\pipe\fanwatch-{crc32(bytes(folder.resolve()))}"
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{NAME}" if sys.platform == "linux" else str(folder / NAME)
    finally:
        os.close(descriptor)
