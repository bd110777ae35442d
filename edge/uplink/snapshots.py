"""Snapshots on their way from the worker to the sender."""

from collections import deque
from collections.abc import Iterator

from edge.tags import Snapshot

LATE_S = 2.0
MOST_WAITING = 20_000


class Snapshots(deque[tuple[float, Snapshot]]):
    """The waiting snapshots, each with its monotonic time of arrival.

    A fast replay's timestamps do not give its age.
    """

    def __init__(self) -> None:
        super().__init__(maxlen=MOST_WAITING)

    def late(self, now_s: float, keep: int = MOST_WAITING) -> Iterator[Snapshot]:
        """Take those that have waited too long to pass as current, and all but the last `keep`."""
        while self and (len(self) > keep or now_s - self[0][0] > LATE_S):
            yield self.popleft()[1]
