"""What the daemon tells the page's process, and what that process remembers of it."""

import math
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from edge.alarms.events import AlarmEvent
from edge.records import Role
from edge.store.captures import Notes, Waveform
from edge.tags import Snapshot, Tag, Value
from edge.web import signals

STALE_S = 5.0
WATERFALL_ROWS = 120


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


class Live:
    """Written by one thread and read by others, so each attribute is only ever replaced whole."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.update: Update | None = None
        self.frame: Waveform | None = None
        self.limits_mm_s: tuple[float, ...] = ()
        self.slices: dict[str, deque[signals.Slice]] = {}
        self._heard_s = -math.inf

    @property
    def silence(self) -> str | None:
        """Why there is no present state to show. It rests on this process's own monotonic clock alone."""
        if self.update is None:
            return "the monitor has not reported yet"
        silent_s = time.monotonic() - self._heard_s
        return f"the monitor has not reported for {silent_s:.0f} s" if silent_s > STALE_S else None

    @property
    def ailment(self) -> str | None:
        """Why the fan is not being watched."""
        return self.silence or (self.update.without_samples if self.update else None)

    def take(self, update: Update) -> None:
        self.update, self._heard_s = update, time.monotonic()
        if frame := update.frame:
            self.limits_mm_s = frame.notes.velocity_limits_mm_s or self.limits_mm_s
            for channel in frame.stream.accelerometers:
                rows = deque(self.slices.get(channel.name, ()), WATERFALL_ROWS)
                rows.append(signals.slice_of(signals.frame_of(frame, channel.name), frame.notes.utc_s))
                self.slices[channel.name] = rows
        self.frame = (update.frame or self.frame) if update.has_frame else None
