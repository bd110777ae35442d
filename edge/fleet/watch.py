"""Follows the broker until it is stopped, for the page and for `--notify`."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING

import structlog

from edge.config.scada import Mqtt
from edge.errors import FanwatchError
from edge.fleet.fleet import Fleet
from edge.fleet.listener import LISTEN_S, LONGEST_READ_S, listen
from edge.fleet.memory import Memory
from edge.fleet.row import Row

if TYPE_CHECKING:
    from edge.fleet.notifier import Notifier

log = structlog.get_logger()

REFRESH_S = 0.5
RETRY_S = 2.0
HUNG_S = 30.0
"""A list that is older than this is out of date. An attempt to connect takes less time."""
READING = "the broker is being read"


@dataclass(frozen=True, slots=True)
class Listing:
    """The list at one moment. `lost` says why it is not being kept up to date."""

    rows: list[Row]
    lost: str | None
    caution: str | None = None
    made_s: float = field(default_factory=time.monotonic)


class Watch:
    """Only the thread that calls `follow` touches the fleet. Other threads read `listing`."""

    def __init__(self, fleet: Fleet, memory: Memory, notifier: "Notifier | None" = None) -> None:
        self._fleet, self._memory, self.notifier = fleet, memory, notifier
        self.nothing_found = f"No fan publishes under {fleet.root}, or in the group {fleet.group}."
        self.listing = Listing([], READING)

    @property
    def stale(self) -> str | None:
        """Why the list is out of date, if it is."""
        listing = self.listing
        return listing.lost or (
            "fanwatch fleet has hung" if time.monotonic() - listing.made_s > HUNG_S else None
        )

    @property
    def problems(self) -> list[str]:
        """Other problems that stop the list from working.

        Paths and the servers' answers are only in the log.
        """
        storage = self._memory.problem and "fans and messages cannot be stored; see the log"
        return list(filter(None, [storage, self.notifier.problem if self.notifier else None]))

    def follow(self, settings: Mqtt, stop: Event, progress: Callable[[], None] = lambda: None) -> None:
        """`progress` is called for as long as this has not hung, even while the broker is lost."""
        while not stop.is_set():
            progress()
            try:
                with closing(listen(settings, self._fleet)) as turns:
                    refresh_at_s = LISTEN_S
                    for age_s, reading in turns:
                        if stop.is_set():
                            break
                        if age_s > refresh_at_s:
                            self._refresh(
                                READING if reading and self.listing.lost and age_s < LONGEST_READ_S else None
                            )
                            refresh_at_s = age_s + REFRESH_S
                            progress()
            except FanwatchError as error:
                if str(error) != self.listing.lost:
                    log.warning("the fleet is not being followed", why=str(error))
                self._refresh(str(error))
                stop.wait(RETRY_S)
        self._memory.sync(time.monotonic())

    def _refresh(self, lost: str | None) -> None:
        self._memory.sync(now_s := time.monotonic())
        self.listing = Listing(self._fleet.rows(now_s), lost, self._fleet.caution)
        if self.notifier:
            self.notifier.see(self.listing.rows, lost)
