"""Notices that wait for their receivers, and the limit on how often a receiver gets a message.

It has no clock or I/O.
"""

from collections.abc import Collection
from typing import NamedTuple

from pydantic import BaseModel

BURST = 10
"""A receiver that has had no message for a while may get this many without waiting."""
EVERY_S = 300.0
"""After a burst, a receiver gets one message in this time."""
URGENT_EVERY_S = 60.0
"""An urgent notice waits no longer than this, even after a burst."""
MOST_IN_FULL = 10
"""Further notices in one message have only their titles."""
MOST_TITLES = 100


class Notice(BaseModel):
    """`urgency` is a place in `URGENCIES`, and puts the notices of a message in order."""

    title: str
    text: str
    urgency: int
    urgent: bool
    number: int = 0


class Receiver(BaseModel):
    """What one address has been sent.

    `number` is the last notice that it got. From `rested_utc_s` on, it may get a whole `BURST` again.
    """

    number: int = 0
    sent_utc_s: float = 0.0
    rested_utc_s: float = 0.0


class Digest(NamedTuple):
    """One message with all that waits for a receiver, up to the notice `number`."""

    title: str
    body: str
    urgency: int
    number: int


class NoticeQueue(BaseModel):
    """It holds the latest notice of each subject, until every receiver has it. So its size is bounded."""

    count: int = 0
    notices: dict[str, Notice] = {}
    receivers: dict[str, Receiver] = {}

    def set_receivers(self, keys: Collection[str]) -> None:
        """A new receiver gets all that still waits, so nothing is lost when a wrong address is corrected."""
        self.receivers = {key: self.receivers.get(key) or Receiver() for key in keys}

    def add(self, subject: str, notice: Notice) -> None:
        self.count += 1
        replaced = self.notices.get(subject)
        unsent = replaced and all(each.number < replaced.number for each in self.receivers.values())
        urgent = notice.urgent or bool(unsent and replaced and replaced.urgent)
        self.notices[subject] = notice.model_copy(update={"number": self.count, "urgent": urgent})

    def waiting(self, key: str) -> list[Notice]:
        """Worst first."""
        unsent = (notice for notice in self.notices.values() if notice.number > self.receivers[key].number)
        return sorted(unsent, key=lambda notice: (-notice.urgency, notice.number))

    def due(self, key: str, utc_s: float) -> Digest | None:
        receiver, waiting = self.receivers[key], self.waiting(key)
        if utc_s < receiver.sent_utc_s:
            # The clock was set back. Messages must not wait until it has caught up.
            receiver.rested_utc_s -= receiver.sent_utc_s - utc_s
            receiver.sent_utc_s = utc_s
        has_room = receiver.rested_utc_s - utc_s <= (BURST - 1) * EVERY_S
        urgent = any(notice.urgent for notice in waiting) and utc_s - receiver.sent_utc_s >= URGENT_EVERY_S
        return _digest(waiting) if waiting and (has_room or urgent) else None

    def delivered(self, key: str, digest: Digest, utc_s: float) -> None:
        rested_utc_s = min(max(self.receivers[key].rested_utc_s, utc_s) + EVERY_S, utc_s + BURST * EVERY_S)
        self.receivers[key] = Receiver(number=digest.number, sent_utc_s=utc_s, rested_utc_s=rested_utc_s)
        everyone = min(receiver.number for receiver in self.receivers.values())
        self.notices = {subject: each for subject, each in self.notices.items() if each.number > everyone}


def _digest(notices: list[Notice]) -> Digest:
    first, more = notices[0], len(notices) - 1
    parts = [f"{notice.title}\n{notice.text}" for notice in notices[:MOST_IN_FULL]]
    if titles := [notice.title for notice in notices[MOST_IN_FULL:MOST_TITLES]]:
        parts.append("\n".join(titles))
    if len(notices) > MOST_TITLES:
        parts.append(
            f"{len(notices) - MOST_TITLES} more are less urgent, or as urgent. See the list of all fans."
        )
    title = f"{first.title}, and {more} more" if more else first.title
    return Digest(title, "\n\n".join(parts), first.urgency, max(notice.number for notice in notices))
