"""A network cable between a fan and the broker, to pull while the subscriber stays connected."""

import select
import socket
from contextlib import suppress
from threading import Thread


class Cable:
    """While not `plugged`, connections are dropped."""

    def __init__(self, port, plugged=True):
        self._port, self.plugged, self._open = port, plugged, True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self.first_packets = []
        self._thread = Thread(target=self._carry)
        self._thread.start()

    def _carry(self):
        ends = {}
        while self._open:
            for end in select.select([self._listener, *ends], [], [], 0.01)[0]:
                if end is self._listener:
                    self._join(end.accept()[0], ends)
                elif end in ends and not self._pass_on(end, ends[end]):
                    ends.pop(ends[end]).close()
                    ends.pop(end).close()
            while ends and not (self.plugged and self._open):
                ends.popitem()[0].close()
        self._listener.close()

    def _join(self, near, ends):
        if not self.plugged:
            near.close()
            return
        self.first_packets.append(near.recv(4096, socket.MSG_PEEK))
        far = socket.create_connection(("127.0.0.1", self._port))
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ends |= {near: far, far: near}

    @staticmethod
    def _pass_on(source, sink):
        with suppress(OSError):
            sink.sendall(data := source.recv(65536))
            return data
        return b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open = False
        self._thread.join()
