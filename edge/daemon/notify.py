"""Readiness and the watchdog, by systemd's notify protocol. Without systemd it does nothing."""

import os
import socket
import time

import structlog

log = structlog.get_logger()


class SystemdNotifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._due_s = 0.0

    def send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(message.encode(), self._address)
        except OSError as error:
            log.warning("systemd cannot be notified", cause=str(error))

    def progress(self) -> None:
        """Reset systemd's watchdog timer. Call it only when work has really been done."""
        if self._interval_s and (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._interval_s
            self.send("WATCHDOG=1")
