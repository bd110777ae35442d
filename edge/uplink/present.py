"""What is true now, as far as the sender can tell. It judges the worker by its own clock."""

import time
from collections import deque
from collections.abc import Iterator, Sequence

from edge.tags import Snapshot, Tag, blank
from edge.uplink.payloads import Standing

SHORTEST_VALIDITY_S = 5.0
LATE_S = 2.0
MOST_WAITING = 20_000


class Present:
    """The worker adds snapshots and the sender takes them. Their stamps play no part in staleness."""

    def __init__(self, tags: Sequence[Tag], publish_s: float) -> None:
        self._tags = tags
        self.valid_for_s = max(SHORTEST_VALIDITY_S, 3 * publish_s)
        self.waiting: deque[tuple[float, Snapshot]] = deque(maxlen=MOST_WAITING)
        self._latest: tuple[float, Snapshot] | None = None

    def add(self, snapshot: Snapshot) -> None:
        self._latest = entry = time.monotonic(), snapshot
        self.waiting.append(entry)

    def late(self, keep: int = MOST_WAITING) -> Iterator[Snapshot]:
        """Take those that have waited too long to pass as current, and all but the last `keep`."""
        while self.waiting and (len(self.waiting) > keep or time.monotonic() - self.waiting[0][0] > LATE_S):
            yield self.waiting.popleft()[1]

    def standing(self) -> Standing:
        if self._latest is None:
            return "starting"
        added_s, snapshot = self._latest
        if time.monotonic() - added_s > self.valid_for_s:
            return "stalled"
        return "watching" if snapshot.values["daq_ok"][0] else "not_watching"

    def snapshot(self) -> Snapshot:
        if self._latest is None:
            return blank(self._tags, time.time(), "bad")
        if self.standing() == "stalled":
            return blank(self._tags, max(time.time(), self._latest[1].utc_s), "stale")
        return self._latest[1]
