"""What the page's process remembers of the daemon's messages."""

import math
import time
from collections import deque

from edge.store.captures import Waveform
from edge.web import signals
from edge.web.messages import Setup, Update

STALE_S = 5.0
WATERFALL_ROWS = 120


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
