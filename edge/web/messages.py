"""What the daemon tells the page's process. The daemon imports this, and none of the plots."""

from dataclasses import dataclass
from pathlib import Path

from edge.alarms.events import AlarmEvent
from edge.records import Role
from edge.store.captures import Notes, Waveform
from edge.tags import Snapshot, Tag, Value


@dataclass(frozen=True, slots=True)
class Setup:
    """What does not change while the daemon runs."""

    name: str
    role: Role
    folder: Path
    tags: tuple[Tag, ...]
    channels: tuple[str, ...]
    has_broker: bool
    hosts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Update:
    """`alarms` are those that are not in their normal state. A problem is None while all is well.

    `frame` is sent once; `has_frame` says whether the last one sent is still fresh.
    """

    snapshot: Snapshot
    alarms: tuple[AlarmEvent, ...]
    notes: Notes
    not_assessed: tuple[str, ...]
    daq_problem: str | None
    broker_problem: str | None
    storage_problem: str | None
    has_frame: bool
    frame: Waveform | None

    @property
    def without_samples(self) -> str | None:
        """Why, if so. A DAQ that is still settling has no problem yet, and no samples either."""
        return self.daq_problem or (None if self.notes.sensors else "no samples have arrived")

    def value(self, tag: str) -> Value:
        return self.snapshot.values[tag][0]
