"""Whether samples are arriving well enough for the fan to count as watched."""

from collections import deque

import structlog

from edge.records import Block, Outage

log = structlog.get_logger()

# This many gaps raise `daq`, because few frames are then complete.
MOST_GAPS = 6
GAPS_WITHIN_S = 30.0
# A longer pause leaves the fan unwatched, whatever its cause.
LONGEST_PAUSE_S = 30.0


class Intake:
    """`outage` is why no samples are arriving just now."""

    def __init__(self, live: bool) -> None:
        self.gaps = 0
        self.outage: Outage | None = None
        self._live = live
        self._previous: Block | None = None
        self._gaps_s: deque[float] = deque(maxlen=MOST_GAPS)

    def note(self, item: Block | Outage) -> None:
        if isinstance(item, Outage):
            self.outage = item
            return
        previous, self._previous, self.outage = self._previous, item, None
        # A change of recording is not a gap, but a change of DAQ task is.
        if previous and not item.follows(previous) and (self._live or item.stream == previous.stream):
            start_s = item.stream.time_s(item.start)
            self.gaps += 1
            self._gaps_s.append(start_s)
            log.warning("samples were lost", lost_s=round(start_s - previous.end_s, 3), gaps=self.gaps)

    def fault(self, time_s: float) -> str | None:
        """The reason for a `daq` alarm, if there is one. A short pause that ends by itself is no reason."""
        paused_s = time_s - (self._previous.end_s if self._previous else 0)
        if self.outage and (not self.outage.expected or paused_s > LONGEST_PAUSE_S):
            return self.outage.reason
        if len(self._gaps_s) == MOST_GAPS and time_s - self._gaps_s[0] < GAPS_WITHIN_S:
            return f"samples were lost {MOST_GAPS} times within {GAPS_WITHIN_S:.0f} s"
        return None
