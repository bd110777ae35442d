"""What the broker will not take, remembered from one connection to the next.

Some brokers answer a denied message by hanging up, with or without a reason. One such topic would stop
all the others, so it is found, by sending one message at a time, and then held back between tries.
"""

import time
from collections import Counter

from edge.uplink.connection import Connection

STRIKES = 2
LONGEST_HOLD_S = 300.0
SHORT_S = 3.0


class Denials:
    """`reasons` has each topic that was denied when it was last tried."""

    def __init__(self, retry_s: float) -> None:
        self.retry_s = retry_s
        self.reasons: dict[str, str] = {}
        self._strikes: Counter[str] = Counter()
        self._held_until_s: dict[str, float] = {}
        self._cut_short = False

    def suspects(self, connection: Connection) -> bool:
        """Whether it must go one message at a time, for now."""
        return bool(self._strikes) or (self._cut_short and time.monotonic() - connection.opened_s < SHORT_S)

    def held(self, topic: str) -> str | None:
        return self.reasons.get(topic) if time.monotonic() < self._held_until_s.get(topic, 0) else None

    def accepted(self, topic: str) -> None:
        self.reasons.pop(topic, None)
        self._strikes.pop(topic, None)

    def blame(self, connection: Connection) -> str | None:
        """Why the broker hung up, if it was over a message."""
        flight, now_s = connection.last_sent, time.monotonic()
        self._cut_short = now_s - connection.opened_s < SHORT_S
        if not (flight and connection.in_doubt and now_s - flight.sent_s < SHORT_S):
            return None
        topic = flight.message.topic
        self._strikes[topic] += STRIKES if flight.denial else 1
        if self._strikes[topic] < STRIKES:
            return None
        self.reasons[topic] = flight.denial or hang_up_reason(topic)
        hold_s = self.retry_s * (self._strikes[topic] - STRIKES + 1)
        self._held_until_s[topic] = now_s + min(hold_s, LONGEST_HOLD_S)
        return self.reasons[topic]


def hang_up_reason(topic: str) -> str:
    return f"the broker hangs up at {topic}, so its ACL may be denying it; let this account write it"
