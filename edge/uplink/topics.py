"""The one owner of topic names and client ids. Only the live daemon gets the live ones."""

from dataclasses import dataclass
from secrets import token_hex

from edge.config import Config
from edge.records import Role

SPARKPLUG = "spBv1.0"


@dataclass(frozen=True, slots=True)
class Topics:
    config: Config
    role: Role

    @property
    def root(self) -> str:
        return f"{self._apart(self.config.mqtt.topic_root)}/{self.config.name}"

    @property
    def filter(self) -> str:
        """What to subscribe to for all that this fan says."""
        return self.json("#") if self.config.mqtt.dialect == "json" else self.sparkplug("+")

    def json(self, leaf: str) -> str:
        """`leaf` is `health`, `values`, `history`, `commands`, `check`, or `#` for all."""
        return f"{self.root}/{leaf}"

    def alarm(self, kind: str) -> str:
        """`kind` may be `+`, for all."""
        return self.json(f"alarms/{kind}")

    def sparkplug(self, message_type: str) -> str:
        return f"{SPARKPLUG}/{self._apart(self.config.mqtt.group)}/{message_type}/{self.config.name}"

    @property
    def host_state(self) -> str:
        return f"{SPARKPLUG}/STATE/{self.config.mqtt.primary_host}"

    def client_id(self) -> str:
        """A broker drops a session when another takes its id, so all but the live one are unique."""
        live = self.config.mqtt.client_id or self.root.replace("/", "-")
        return live if self.role == "live" else f"{live}-{token_hex(4)}"

    def _apart(self, name: str) -> str:
        return name if self.role == "live" else f"{name}-{self.role}"
