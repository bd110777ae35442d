"""The page's own process: `python -m edge.web.process ADDRESS PORT`.

It prints the port it has taken, or why it cannot, before any slow import. Then it reads the daemon's
messages from stdin, and ends when that pipe does: with the daemon, however the daemon ends.
"""

import os
import pickle
import signal
import socket
import sys


def main(address: str, port: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        listener = socket.create_server((address, int(port)), family=family)
    except (OSError, TypeError) as error:
        print(str(getattr(error, "strerror", error)).partition(" (")[0])
        return
    print(listener.getsockname()[1], flush=True)

    from edge.web.app import serve

    if sys.platform != "win32":
        os.nice(10)
    try:
        live = serve(listener, pickle.load(sys.stdin.buffer))
        while True:
            live.take(pickle.load(sys.stdin.buffer))
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
