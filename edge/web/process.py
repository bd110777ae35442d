"""The page's own process: `python -m edge.web.process`.

It answers the address on its stdin with the port it has taken, or why it cannot, before any slow import.
Then it reads the daemon's messages, and ends when that pipe does: with the daemon, however the daemon ends.
"""

import os
import pickle
import signal
import socket
import sys


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    address, port, niceness = pickle.load(sys.stdin.buffer)
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, port), family=family)
    except (OSError, TypeError) as error:
        why = str(getattr(error, "strerror", error)).partition(" (")[0]
        _answer(f"cannot listen on {address} port {port}: {why}; give another port with --web, or 0 for any")
        return
    _answer(listener.getsockname()[1])

    from edge.web.app import serve

    if sys.platform != "win32":
        os.nice(niceness)
    try:
        live = serve(listener, pickle.load(sys.stdin.buffer))
        while True:
            live.take(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


def _answer(port_or_problem: int | str) -> None:
    pickle.dump(port_or_problem, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
