"""Whether samples are arriving well enough for the fan to count as watched."""

from collections import deque

import structlog

from edge.records import Block, Outage

log = structlog.get_logger()

# At this rate of gaps few frames are ever whole.
MOST_GAPS = 6
GAPS_WITHIN_S = 30.0


class Intake:
    def __init__(self, live: bool) -> None:
        self.gaps = 0
        self._live = live
        self._outage: str | None = None
        self._previous: Block | None = None
        self._gaps_s: deque[float] = deque(maxlen=MOST_GAPS)

    def note(self, item: Block | Outage) -> None:
        if isinstance(item, Outage):
            self._outage = item.reason
            return
        previous, self._previous, self._outage = self._previous, item, None
        # One recording after another is no gap; a DAQ task after another is.
        if previous and not item.follows(previous) and (self._live or item.stream == previous.stream):
            start_s = item.stream.time_s(item.start)
            self.gaps += 1
            self._gaps_s.append(start_s)
            log.warning("samples were lost", lost_s=round(start_s - previous.end_s, 3), gaps=self.gaps)

    def problem(self, time_s: float) -> str | None:
        if not self._outage and len(self._gaps_s) == MOST_GAPS and time_s - self._gaps_s[0] < GAPS_WITHIN_S:
            return f"samples were lost {MOST_GAPS} times within {GAPS_WITHIN_S:.0f} s"
        return self._outage
