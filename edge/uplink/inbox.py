"""What others may tell the daemon: the drive's speed, and operators' commands. None of it is trusted."""

import math
import time

import structlog
from paho.mqtt.client import MQTTMessage

from edge.alarms.lifecycle import Request
from edge.config import Config
from edge.store.journal import Journal

log = structlog.get_logger()

SPEED_VALID_S = 30.0
FASTEST_RPM = 100_000
LONGEST_COMMAND = 4096
COMPLAINTS_A_MINUTE = 20


class Inbox:
    def __init__(self, config: Config, journal: Journal) -> None:
        self._commands, self._journal = config.mqtt.commands, journal
        self._speed: tuple[float, float] | None = None
        self._minute = self._complaints = 0

    @property
    def drive_rpm(self) -> float | None:
        speed = self._speed
        return speed[0] if speed and time.monotonic() - speed[1] < SPEED_VALID_S else None

    def hear_speed(self, message: MQTTMessage) -> None:
        """A retained speed may be of any age."""
        if message.retain:
            return
        try:
            rpm = abs(float(message.payload)) if len(message.payload) < 64 else math.nan
        except ValueError:
            rpm = math.nan
        self._speed = (rpm, time.monotonic()) if rpm <= FASTEST_RPM else None
        if self._speed is None:
            self.ignore(message, "the speed must be a plain number of rpm")

    def admits(self, command: MQTTMessage) -> bool:
        if command.retain:
            self.ignore(command, "it is retained, so it would act again at every connection")
        elif len(command.payload) > LONGEST_COMMAND:
            self.ignore(command, f"it is longer than {LONGEST_COMMAND} bytes")
        else:
            return True
        return False

    def obey(self, command: MQTTMessage, request: Request) -> None:
        if self._commands:
            self._journal.submit(request)
        else:
            self.ignore(command, "mqtt.commands is off")

    def ignore(self, message: MQTTMessage, why: str) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._complaints = minute, 0
        self._complaints += 1
        if self._complaints <= COMPLAINTS_A_MINUTE:
            log.warning("ignored a message", topic=message.topic, why=why)
