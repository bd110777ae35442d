"""Runs functions in a child process, for a C library that crashes or spins on some damaged files.

The child is started on first use and serves all later calls. It ends when its input is closed.
"""

import atexit
import faulthandler
import os
import pickle
import sys
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any, TypeVar

from edge.formats.contents import Unreadable

Result = TypeVar("Result")

_lock = Lock()
# By the process that started it: a fork must not talk to its parent's child.
_children: dict[int, Popen[bytes]] = {}


def isolated(limit_s: float, function: Callable[..., Result], *arguments: Any) -> Result:
    with _lock:
        if os.getpid() not in _children:
            command = [sys.executable, "-P", "-m", __name__]
            _children[os.getpid()] = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        child = _children[os.getpid()]
        assert child.stdin and child.stdout
        try:
            pickle.dump((limit_s, function, arguments), child.stdin)
            child.stdin.flush()
            result = pickle.load(child.stdout)
        except BaseException as error:
            _stop()
            if isinstance(error, EOFError | pickle.UnpicklingError):
                raise Unreadable(
                    "damaged: its format's library crashed or hung on it; copy it again"
                ) from None
            raise
    if isinstance(result, Exception):
        raise result
    return result


@atexit.register
def _stop() -> None:
    if child := _children.pop(os.getpid(), None):
        child.kill()
        child.communicate()


def _serve() -> None:
    while True:  # until EOFError ends the process
        limit_s, function, arguments = pickle.load(sys.stdin.buffer)
        # Its timer is a thread of C, which a library that holds the interpreter cannot stop.
        faulthandler.dump_traceback_later(limit_s, exit=True)
        try:
            result = function(*arguments)
        except Exception as error:
            result = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
