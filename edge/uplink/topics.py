"""The one owner of topic names, metric names and client ids. Only the live daemon gets the live ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from secrets import token_hex

from edge.config import Config
from edge.errors import ConfigError
from edge.records import Role

SPARKPLUG = "spBv1.0"
REBIRTH = "Node Control/Rebirth"
# An Ignition tag or folder begins with a letter, digit or underscore, and may go on with ' - : ( ) and space.
_NOT_IN_IGNITION = re.compile(r"^\W|[^\w ':()/-]")


@dataclass(frozen=True, slots=True)
class Topics:
    config: Config
    role: Role

    @property
    def root(self) -> str:
        return self.root_of(self.config.name)

    def root_of(self, fan: str) -> str:
        return f"{self._apart(self.config.mqtt.topic_root)}/{fan}"

    @property
    def filter(self) -> str:
        """What to subscribe to for all that this fan says."""
        return self.json("#") if self.config.mqtt.dialect == "json" else self.sparkplug("+")

    def json(self, leaf: str) -> str:
        """`leaf` is `health`, `values`, `history`, `commands`, `replies`, `check`, or `#` for all."""
        return f"{self.root}/{leaf}"

    def alarm(self, kind: str) -> str:
        """`kind` may be `+`, for all."""
        return self.json(f"alarms/{kind}")

    def sparkplug(self, message_type: str) -> str:
        return f"{SPARKPLUG}/{self._apart(self.config.mqtt.group)}/{message_type}/{self.config.name}"

    @property
    def host_state(self) -> str:
        return f"{SPARKPLUG}/STATE/{self.config.mqtt.primary_host}"

    @property
    def ignition_problem(self) -> str | None:
        """Why Ignition would refuse the group's or the fan's name.

        They are in the broker's ACL, so fanwatch does not change them.
        """
        for key, name in (("name", self.config.name), ("mqtt.group", self.config.mqtt.group)):
            if (valid := metric_name(name)) != name:
                return f"Ignition makes no tags for {name!r}; if you use it, set {key} to {valid!r}"
        return None

    def client_id(self) -> str:
        """A broker drops a session when another takes its id, so all but the live one are unique."""
        live = self.config.mqtt.client_id or self.root.replace("/", "-")
        return live if self.role == "live" else f"{live}-{token_hex(4)}"

    def _apart(self, name: str) -> str:
        return name if self.role == "live" else f"{name}-{self.role}"


def metric_name(tag: str) -> str:
    """Sparkplug allows any name, but Ignition leaves out a metric such as `brg.1/peak_g`."""
    return _NOT_IN_IGNITION.sub("_", tag)


def check_metric_folders(channels: Sequence[str]) -> None:
    owners: dict[str, str | None] = {"health": None}
    for channel in channels:
        if owners.setdefault(folder := metric_name(channel).casefold(), channel) != channel:
            raise ConfigError(f"channel {channel!r} would share the Sparkplug folder {folder!r}; rename it")
