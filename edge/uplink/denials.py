"""What the broker will not take, remembered from one connection to the next. It has no clock or I/O.

Some brokers answer a denied message by disconnecting, with or without a reason. One such topic would stop
all the others, so it is found, by sending one message at a time, and then held back between tries.
"""

from collections import Counter

from edge.uplink.inflight import Inflight, Message

DISCONNECTS = 2
LONGEST_HOLD_S = 300.0
SHORT_S = 3.0


class Denials:
    """`reasons` has each topic that was denied when it was last tried."""

    def __init__(self, retry_s: float) -> None:
        self.retry_s = retry_s
        self.reasons: dict[str, str] = {}
        self._disconnects: Counter[str] = Counter()
        self._held_until_s: dict[str, float] = {}
        self._cut_short = False

    def suspects(self, age_s: float) -> bool:
        """Whether a connection of this age must send one message at a time, to find a denied topic."""
        return bool(self._disconnects) or (self._cut_short and age_s < SHORT_S)

    def held(self, topic: str, now_s: float) -> str | None:
        return self.reasons.get(topic) if now_s < self._held_until_s.get(topic, 0) else None

    def accepted(self, topic: str) -> None:
        self.reasons.pop(topic, None)
        self._disconnects.pop(topic, None)

    def explain(self, inflight: Inflight, opened_s: float, now_s: float) -> str | None:
        """Why the broker disconnected, if it was over a message."""
        last, self._cut_short = inflight.last_sent, now_s - opened_s < SHORT_S
        if not (last and inflight.in_doubt and now_s - (last.sent_s or 0) < SHORT_S):
            return None
        topic = last.message.topic
        self._disconnects[topic] += DISCONNECTS if last.denial else 1
        if self._disconnects[topic] < DISCONNECTS:
            return None
        self.reasons[topic] = last.denial or disconnect_reason(last.message)
        hold_s = self.retry_s * (self._disconnects[topic] - DISCONNECTS + 1)
        self._held_until_s[topic] = now_s + min(hold_s, LONGEST_HOLD_S)
        return self.reasons[topic]


def disconnect_reason(message: Message) -> str:
    return (
        f"the broker disconnects at {message.topic}; let this account write it, in the ACL, "
        f"and check that the broker takes a packet of {message.size} bytes"
    )
