"""The thread that talks to the broker."""

from collections.abc import Sequence

from edge.config import Config
from edge.records import Role
from edge.store.journal import Journal
from edge.tags import Snapshot, Tag


class Uplink:
    """No method but `close` ever waits. `problem` says why SCADA is not being reached.

    `drive_rpm` is the speed last published on the machine's speed topic, or None once that is stale.
    """

    def __init__(self, config: Config, role: Role, journal: Journal, tags: Sequence[Tag]) -> None:
        self.problem: str | None = None
        self.drive_rpm: float | None = None

    def wake(self) -> None:
        """The journal has something new."""

    def publish(self, snapshot: Snapshot) -> None:
        pass

    def close(self) -> None:
        """Send what is pending, for at most 3 s, and say goodbye."""
