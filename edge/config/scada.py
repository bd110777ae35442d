"""The broker, and how alarms behave."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from edge.config.commands import UpkeepAction, check_upkeep
from edge.config.kinds import KindName, Priority
from edge.config.section import ConfigSection


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


def broker_address(url: str) -> Address:
    # No error message repeats the URL, because it may hold a password.
    if "@" in url:
        raise ValueError("leave the login out of the URL; use mqtt.username and mqtt.password_file")
    try:
        parts = urlsplit(url if "://" in url else f"mqtt://{url}")
        host, port, tls = parts.hostname, parts.port, parts.scheme == "mqtts"
        extra = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme in ("mqtt", "mqtts") and host and host.encode("idna") and port != 0 and not extra:
            return Address(host, port or (8883 if tls else 1883), tls)
    except ValueError:
        pass
    raise ValueError("give the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")


def _url(url: str) -> str:
    broker_address(url)
    return url


def _level(name: str) -> str:
    if not name.isprintable():
        raise ValueError(f"{name!r} would break a topic; leave out the characters that cannot be seen")
    if set(name) & set("/+#\\") or name != name.strip() or name[:1] in "$.":
        raise ValueError(
            f"{name!r} would break a topic; leave out / + # \\, a leading $ or dot, and spaces at the ends"
        )
    return name


def _levels(topic: str) -> str:
    for level in topic.split("/"):
        _level(level)
    return topic


def _topic(topic: str) -> str:
    if not topic.isprintable() or set(topic) & set("+#"):
        raise ValueError(f"{topic!r} must name one topic; leave out + and #")
    return topic


TopicName = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_level)]
Topic = Annotated[str, Field(min_length=1, max_length=256), AfterValidator(_topic)]
Delay = Annotated[float, Field(ge=0, le=3600)]


class Mqtt(ConfigSection):
    """The connection to SCADA."""

    url: Annotated[str, AfterValidator(_url)] | None = None
    """The broker, as `mqtt://HOST:PORT`, or `mqtts://HOST:PORT` for TLS."""
    dialect: Literal["json", "sparkplug"] = "json"
    """Plain JSON, or Sparkplug B 3.0."""
    protocol: Annotated[Literal["5", "3.1.1"], BeforeValidator(str)] = "5"
    """The MQTT version."""
    topic_root: Annotated[Topic, AfterValidator(_levels)] = "fanwatch"
    """JSON topics begin with this and the fan's name."""
    group: TopicName = "fanwatch"
    """The Sparkplug group."""
    primary_host: TopicName | None = None
    """The Sparkplug host application to wait for."""
    repeat_datatypes: bool = False
    """Repeat datatypes in Sparkplug data, for decoders that forget the birth."""
    client_id: TopicName | None = None
    """By default the topic root and the fan's name. Replays add a suffix."""
    username: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """The account to log in with."""
    password_file: Path | None = None
    """The password's file. By default the credential `mqtt-password`, or `NAME.mqtt-password`."""
    ca_file: Path | None = None
    """The broker's certificate authority, as PEM. By default the system's."""
    cert_file: Path | None = None
    """This client's certificate, as PEM."""
    key_file: Path | None = None
    """Its unencrypted key. By default the credential `mqtt-key`, `NAME.key`, or in `cert_file`."""
    read_back: bool = True
    """[Read alarms back](scada.md#security) from the broker."""
    commands: bool = False
    """Take alarm commands from anyone who may write to their topic."""
    upkeep_commands: tuple[UpkeepAction, ...] = ()
    """Which of `log`, `capture` and `learn` to take as well."""
    publish_s: Annotated[float, Field(ge=0.1, le=60)] = 1.0
    """Time between sets of measurements."""
    keepalive_s: Annotated[int, Field(ge=1, le=600)] = 10
    """A broker that is silent for this long is lost. It declares fanwatch dead after 1.5 times this."""
    buffer_mb: Annotated[float, Field(ge=0, le=100_000)] = 256
    """Disk space for measurements while the broker is away. The oldest go first."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.url and not broker_address(self.url).tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates are set but the URL is not encrypted; begin it with mqtts://")
        check_upkeep(self.commands, self.upkeep_commands)
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        if self.password_file and not self.username:
            raise ValueError("password_file needs username")
        if self.primary_host and self.dialect != "sparkplug":
            raise ValueError('primary_host needs dialect = "sparkplug"')
        return self


class Alarms(ConfigSection):
    """Changes to the [alarm kinds](alarms.md#the-kinds), shelving and floods."""

    on_delay_s: dict[KindName, Delay] = Field(default_factory=dict)
    """By kind, how long a condition must last to alarm."""
    off_delay_s: dict[KindName, Delay] = Field(default_factory=dict)
    """By kind, how long it must stay away to clear."""
    priority: dict[KindName, Priority] = Field(default_factory=dict)
    """`low`, `medium` or `high`, by kind."""
    longest_shelf_h: Annotated[float, Field(gt=0, le=24 * 90)] = 24
    """The longest time for shelving."""
    flood_alarms: Annotated[int, Field(ge=2, le=1000)] = 10
    """More alarms than this in ten minutes are a flood, until there are fewer than half."""
