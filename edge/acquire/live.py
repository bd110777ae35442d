"""What `run`, `check` and `record` ask of the hardware that a rig is wired to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from edge.acquire.source import Source
from edge.config import Config
from edge.errors import ConfigError
from edge.records import Stream

FIRST_RETRY_S = 0.1
LONGEST_RETRY_S = 1.0
"""The longest wait between tries.

It lets a lost input resume within 10 s of its return, including the settling and the alarm's off-delay.
"""
SETTLING = "the sensors are settling"


def require_channels(config: Config) -> None:
    """Refuse a list of channels that no input can deliver."""
    if not config.channels:
        raise ConfigError("channels: there are none; add a [[channels]] table for each accelerometer")
    for name in (each.name for each in config.tachometers):
        if any(each.name.casefold() == name.casefold() for each in config.channels):
            raise ConfigError(f"channels: {name!r} is the tachometer's name; rename the accelerometer")


@dataclass(frozen=True, slots=True)
class CheckResult:
    """One line of `fanwatch check`."""

    check: str
    verdict: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    advice: str | None = None


class LiveSource(Source, Protocol):
    """A live input. Its constructor refuses settings that cannot work, and does not touch the hardware."""

    stream: Stream
    """What it is set up to deliver. The hardware may choose another rate."""

    properties: Mapping[str, str]
    """What a recording should say about it."""

    def check(self, delivered: bool) -> Iterator[CheckResult]:
        """What it found out about the hardware while it was read, whether it `delivered` samples or not."""
        ...
