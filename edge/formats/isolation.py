"""Runs functions in a child process, for a library that crashes, spins or fills memory on a damaged file.

The child is started on first use and serves all later calls. It ends when its input is closed.
"""

import atexit
import faulthandler
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any, TypeVar

from edge.formats.contents import MAX_LOADED_BYTES, MAX_PACKING, Unreadable

Returned = TypeVar("Returned")

LIMIT_S = 20.0
_SLOWEST_BYTES_S = 2e5
_LIBRARIES_BYTES = 2**29

_lock = Lock()
# The children, by the process that started each. A fork must not talk to its parent's child.
_children: dict[int, Popen[bytes]] = {}


def read_isolated(function: Callable[..., Returned], path: Path, *arguments: Any) -> Returned:
    """Call a function in the child, with as much time and memory as a valid file of that size can need."""
    size = path.stat().st_size
    limit_s, limit_bytes = LIMIT_S + size / _SLOWEST_BYTES_S, min(MAX_PACKING * size, MAX_LOADED_BYTES)
    return isolated(limit_s, function, path.absolute(), *arguments, limit_bytes=limit_bytes)


def isolated(
    limit_s: float, function: Callable[..., Returned], *arguments: Any, limit_bytes: int = MAX_LOADED_BYTES
) -> Returned:
    with _lock:
        if os.getpid() not in _children:
            command = [sys.executable, "-P", "-m", __name__]
            # Each thread of OpenBLAS reserves memory, which would count against the limit.
            environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))  # the same fanwatch
            _children[os.getpid()] = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)
        child = _children[os.getpid()]
        assert child.stdin and child.stdout
        try:
            pickle.dump((limit_s, limit_bytes, function, arguments), child.stdin)
            child.stdin.flush()
            result = pickle.load(child.stdout)
        except BaseException as error:
            _stop()
            if isinstance(error, EOFError | pickle.UnpicklingError | BrokenPipeError):
                raise Unreadable("damaged, or too large for memory: its library crashed or hung") from None
            raise
    if isinstance(result, Exception):
        raise result
    return result


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        child.kill()
        child.communicate()


@contextmanager
def _memory_limit(limit_bytes: int) -> Iterator[None]:
    if sys.platform != "linux":  # the others have no such limit, or do not apply it to mapped memory
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_DATA)
    outer = [before[0], resource.getrlimit(resource.RLIMIT_AS)[0], _LIBRARIES_BYTES + MAX_LOADED_BYTES]
    most = min(each for each in outer if each != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (min(most, _LIBRARIES_BYTES + limit_bytes), before[1]))
    try:
        yield
    except MemoryError:
        if _LIBRARIES_BYTES + limit_bytes < most:
            raise Unreadable("damaged: it declares more data than it holds; copy it again") from None
        raise
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _serve() -> None:
    while True:  # until EOFError ends the process
        limit_s, limit_bytes, function, arguments = pickle.load(sys.stdin.buffer)
        # The timer runs in a C thread, so it works even while a library holds the interpreter's lock.
        faulthandler.dump_traceback_later(limit_s, exit=True)
        try:
            with _memory_limit(limit_bytes):
                result = function(*arguments)
        except Exception as error:
            result = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
        del result


if __name__ == "__main__":
    _serve()
