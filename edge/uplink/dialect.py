"""What the sender asks of a dialect: to word things. What is sent when is the session's business."""

from collections.abc import Sequence
from typing import Protocol

from paho.mqtt.client import MQTTMessage

from edge.alarms.events import AlarmEvent
from edge.tags import Snapshot
from edge.uplink.connection import Connection, Message
from edge.uplink.payloads import HealthPayload


class Dialect(Protocol):
    one_stream: bool
    """Whether a denied message spoils those after it on other topics too."""
    owes_greeting: bool
    awaited: str | None
    """Why nothing may be sent yet."""

    def will(self) -> Message:
        """Called once for each CONNECT."""
        ...

    def begin(self, connection: Connection) -> None:
        """Subscribe, and forget what the last connection knew."""
        ...

    def hear(self, message: MQTTMessage) -> None:
        """Raises BrokerError to end the connection."""
        ...

    def greeting(self, health: HealthPayload, snapshot: Snapshot) -> Message: ...

    def health(self, health: HealthPayload) -> Message: ...

    def alarm(self, event: AlarmEvent) -> Message: ...

    def corrections(self, denied: set[str]) -> list[Message]:
        """Whatever makes the broker's retained alarms the present ones. Called after the greeting lands."""
        ...

    def values(self, snapshot: Snapshot) -> Message | None: ...

    def history(self, snapshots: Sequence[Snapshot]) -> Message | None: ...

    def end(self, connection: Connection) -> None:
        """Say goodbye and disconnect."""
        ...
