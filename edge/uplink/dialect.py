"""What a session asks of a dialect: to encode and decode messages. The session decides when to send them."""

from collections.abc import Sequence
from typing import Protocol

from edge.alarms.events import AlarmEvent
from edge.tags import Snapshot
from edge.uplink.inflight import Message
from edge.uplink.payloads import HealthPayload, ReplyPayload
from edge.uplink.states import Event


class Dialect(Protocol):
    one_stream: bool
    """Whether messages are numbered together, so that all after a denied one must be sent again too."""
    heartbeat_s: float

    def will(self, page: str | None) -> Message:
        """Called once for each CONNECT. The `page` still works if only the broker is lost."""

    def subscriptions(self) -> list[tuple[str, int]]:
        """Topics and their QoS. Called once for each connection."""

    def receive(self, message: Message) -> Sequence[Event]: ...

    def birth(self, health: HealthPayload, snapshot: Snapshot) -> Message: ...

    def health(self, health: HealthPayload) -> Message: ...

    def alarm(self, event: AlarmEvent) -> Message: ...

    def corrections(self, denied: set[str]) -> list[Message]:
        """Whatever makes the broker's retained alarms the present ones. Called after the birth settles."""

    def values(self, snapshot: Snapshot) -> Message | None: ...

    def history(self, snapshots: Sequence[Snapshot]) -> Message | None: ...

    def reply(self, reply: ReplyPayload) -> Message: ...

    def numbered(self, message: Message) -> Message:
        """The message as it goes out next. One that is held back takes no number."""

    def death(self) -> list[Message]:
        """The messages to send before a clean stop."""
