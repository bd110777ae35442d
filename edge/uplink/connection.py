"""One connection to the broker, and what became of each message sent on it.

Each connection has a paho client of its own, driven by the caller's thread. So paho never resends from
a queue of its own, its callbacks only take notes, and no lock is shared with them.
"""

import math
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import paho.mqtt.client as mqtt
import structlog
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.config.scada import Mqtt, broker_address
from edge.errors import FanwatchError
from edge.uplink.login import password, tls_context

log = structlog.get_logger()

ECHO_S = 2.0
# A broker may acknowledge a message that it denies, and only then hang up.
HANG_UP_S = 0.03
LARGEST_PACKET = 1 << 20
_DISCONNECT_WITH_WILL = 4
_LOGIN = "check mqtt.username, the password and the client certificate"
_CURES = {
    132: 'set mqtt.protocol = "3.1.1"',
    133: "set mqtt.client_id to one that it allows",
    134: _LOGIN,
    135: _LOGIN,
    142: "another client has the same id; give each fan a name of its own",
}


class BrokerError(FanwatchError):
    """The connection failed or was refused."""


@dataclass(frozen=True, slots=True)
class Message:
    """With `read_back`, it counts as accepted only once it has come back on our own subscription."""

    topic: str
    payload: bytes
    qos: int = 1
    retain: bool = False
    read_back: bool = False


@dataclass(slots=True)
class Flight:
    """`mid` is the QoS 1 packet that answers for the message: its own, or a later one."""

    message: Message
    cargo: object
    unheard: bool
    sent_s: float = math.inf
    mid: int | None = None
    answered_s: float | None = None
    denial: str | None = None


class Connection:
    """Construction waits for TCP and TLS. `will` is asked for only once a CONNECT is certain to follow."""

    def __init__(self, settings: Mqtt, client_id: str, will: Callable[[], Message] | None = None) -> None:
        assert settings.url
        self._settings, self._will = settings, will
        self.one_at_a_time = False
        self._unsent: deque[Flight] = deque()
        self.last_sent: Flight | None = None
        self._repeatable: str | None = None
        self._v5 = settings.protocol == "5"
        self.flights: deque[Flight] = deque()
        self.reads_back = False
        self.opened_s = self._listened_s = time.monotonic()
        self._heard: list[mqtt.MQTTMessage] = []
        self._subscriptions: dict[int | None, str] = {}
        self._refusal: ReasonCode | None = None
        self._complaint = ""
        self.accepted = False
        self._client = client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=mqtt.MQTTv5 if self._v5 else mqtt.MQTTv311,
            reconnect_on_failure=False,
        )
        for name in ("socket_open", "connect", "disconnect", "subscribe", "publish", "message", "log"):
            setattr(client, f"on_{name}", _guarded(getattr(self, f"_on_{name}")))
        if settings.username:
            client.username_pw_set(settings.username, password(settings))  # type: ignore[arg-type]
        if context := tls_context(settings):
            client.tls_set_context(context)
        options: dict[str, Any] = {}
        if self._v5:
            options = {"clean_start": True, "properties": Properties(PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = 0
            options["properties"].MaximumPacketSize = LARGEST_PACKET
        host, port, _ = broker_address(settings.url)
        try:
            client.connect(host, port, settings.keepalive_s, **options)
        except ssl.SSLCertVerificationError as error:
            why = f"has a bad certificate ({error.verify_message}); check mqtt.ca_file and the host name"
            raise self._error(why) from error
        except ssl.SSLError as error:
            raise self._error(
                f"failed the TLS handshake ({error.reason}); check port and certificates"
            ) from error
        except OSError as error:
            why = f"cannot be reached ({error.strerror or error}); check that it runs, and mqtt.url"
            raise self._error(why) from error

    @property
    def in_doubt(self) -> bool:
        """Going one at a time, whether a hang-up now would be over the last message sent."""
        if not (self.one_at_a_time and (last := self.last_sent)):
            return False
        return last.answered_s is None or self._listened_s - last.answered_s < HANG_UP_S

    def subscribe(self, topic: str, qos: int) -> int | None:
        """QoS 1 is for orders. On MQTT 5 those show their retain flag even when they are new."""
        if self._v5:
            once = SubscribeOptions.RETAIN_SEND_IF_NEW_SUB
            options = SubscribeOptions(qos, retainAsPublished=bool(qos), retainHandling=once)
            _, mid = self._client.subscribe(topic, options=options)
        else:
            _, mid = self._client.subscribe(topic, qos)
        self._subscriptions[mid] = topic
        if qos and not self._repeatable:
            self._repeatable = topic
        return mid

    def send(self, message: Message, cargo: object = None, denial: str | None = None) -> None:
        """`cargo` comes back from `landed`. With a `denial` known beforehand, nothing goes out."""
        if denial:
            self.flights.append(Flight(message, cargo, False, answered_s=time.monotonic(), denial=denial))
        else:
            self.flights.append(flight := Flight(message, cargo, message.read_back))
            self._unsent.append(flight)
            self._launch()

    def exchange(self, timeout_s: float, bells: Sequence[socket.socket] = ()) -> list[mqtt.MQTTMessage]:
        """Wait for traffic or a bell, and give what has arrived. Raises BrokerError once it is over."""
        client = self._client
        self._launch()
        # paho pings only when it is called, and the broker waits just half a keep-alive for a late ping.
        timeout_s = min(timeout_s, HANG_UP_S / 2 if self.in_doubt else self._settings.keepalive_s / 4)
        if unanswerable := [flight for flight in self._on_the_wire() if flight.mid is None]:
            # Nothing answers QoS 0, but the answer to a later packet on the same stream does. Repeating a
            # QoS 1 subscription is a round trip that changes nothing, and needs no further right.
            assert self._repeatable
            mid = self.subscribe(self._repeatable, qos=1)
            for flight in unanswerable:
                flight.mid = mid
        if stream := client.socket():
            buffered = isinstance(stream, ssl.SSLSocket) and stream.pending()
            writing = [stream] if client.want_write() else []
            self._listened_s = time.monotonic()
            ready, _, _ = select.select([stream, *bells], writing, [], 0 if buffered else timeout_s)
            if buffered or stream in ready:
                client.loop_read()
            client.loop_write()
            client.loop_misc()
        self.accepted = self.accepted or client.is_connected()
        if not client.socket():
            raise self._error(self._ending())
        if any(time.monotonic() - each.sent_s > self._settings.keepalive_s for each in self._on_the_wire()):
            raise self._error("has stopped answering")
        heard, self._heard = self._heard, []
        return heard

    def landed(self) -> Iterator[Flight]:
        """The messages whose fate is known, in the order they were sent."""
        while self.flights and (flight := self.flights[0]).answered_s is not None:
            if flight is self.last_sent and self.in_doubt:
                return
            if flight.unheard and not flight.denial:
                if self._listened_s - flight.answered_s < ECHO_S:
                    return
                flight.denial = (
                    f"{flight.message.topic} was not read back, so the broker's ACL may be denying it, "
                    "and alarms are kept and sent again; let this account write and read it, "
                    "or set mqtt.read_back = false if it may only write"
                )
            yield self.flights.popleft()

    def unanswered(self, cargo: type) -> int:
        """How many messages with this kind of cargo the broker has yet to answer."""
        return sum(flight.answered_s is None and isinstance(flight.cargo, cargo) for flight in self.flights)

    def doubt_all(self) -> None:
        for flight in self.flights:
            flight.answered_s = None

    def close(self, last_words: Sequence[Message] = (), with_will: bool = False) -> None:
        """A clean end. The broker gets a moment to take the last words."""
        deadline_s = time.monotonic() + 0.4
        self.one_at_a_time = False
        with suppress(BrokerError):
            for message in last_words:
                self.send(message)
            while last_words and self.flights[-1].answered_s is None and time.monotonic() < deadline_s:
                self.exchange(0.05)
        reason = ReasonCode(PacketTypes.DISCONNECT, identifier=_DISCONNECT_WITH_WILL if with_will else 0)
        self._client.disconnect(reason if self._v5 else None)
        self.drop()

    def drop(self) -> None:
        """An end without a word, after which the broker publishes the will."""
        if stream := self._client.socket():
            stream.close()

    def _on_the_wire(self) -> Iterator[Flight]:
        return (flight for flight in self.flights if flight.answered_s is None and flight.sent_s < math.inf)

    def _launch(self) -> None:
        while self._unsent and not self.in_doubt:
            self.last_sent = flight = self._unsent.popleft()
            message, flight.sent_s = flight.message, time.monotonic()
            mid = self._client.publish(message.topic, message.payload, message.qos, message.retain).mid
            flight.mid = mid if message.qos else None

    def _error(self, why: str) -> BrokerError:
        return BrokerError(f"the broker {self._settings.url} {why}")

    def _ending(self) -> str:
        if reason := self._refusal:
            what = "ended the connection" if self.accepted else "refused the login"
            return f"{what} ({reason}); {_CURES.get(reason.value, 'see its log')}"
        if self.accepted:
            return "was lost; if this keeps happening, another client may have the same id (mqtt.client_id)"
        if time.monotonic() - self.opened_s >= self._settings.keepalive_s:
            return "does not answer"
        if "SSL" in self._complaint:
            return (
                f"refused the TLS session ({self._complaint}); check the client certificate, mqtt.cert_file"
            )
        return "did not accept the connection; it may want mqtts://, a client certificate or another protocol"

    def _on_socket_open(self, stream: socket.socket) -> None:
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._will:
            will = self._will()
            self._client.will_set(will.topic, will.payload, will.qos, will.retain)

    def _on_connect(self, _: object, reason: ReasonCode, __: object) -> None:
        if reason.is_failure:
            self._refusal = reason
        else:
            self._client.on_log = None

    def _on_disconnect(self, flags: mqtt.DisconnectFlags, reason: ReasonCode, _: object) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._refusal = reason

    def _on_subscribe(self, mid: int, reasons: list[ReasonCode], _: object) -> None:
        topic = self._subscriptions.pop(mid, None)
        if not self._answer(mid) and reasons[0].is_failure:
            log.warning("the broker's ACL denies a subscription", topic=topic, why=str(reasons[0]))

    def _on_publish(self, mid: int, reason: ReasonCode, _: object) -> None:
        for flight in self._answer(mid):
            if reason.is_failure:
                topic = flight.message.topic
                flight.denial = f"the broker denies {topic} ({reason}); let this account write it, in the ACL"

    def _answer(self, mid: int) -> list[Flight]:
        answered = [flight for flight in self._on_the_wire() if flight.mid == mid]
        for flight in answered:
            flight.answered_s = time.monotonic()
        return answered

    def _on_message(self, heard: mqtt.MQTTMessage) -> None:
        for flight in self.flights:
            if flight.unheard and flight.message.payload == heard.payload and not heard.retain:
                flight.unheard, self.reads_back = False, True
                return
        self._heard.append(heard)

    def _on_log(self, level: int, text: str) -> None:
        """paho tells only its log why a TLS session ended."""
        if level == mqtt.MQTT_LOG_ERR:
            self._complaint = text


def _guarded(callback: Callable[..., None]) -> Callable[..., None]:
    def call(_client: object, _userdata: object, *arguments: object) -> None:
        try:
            callback(*arguments)
        except Exception:
            log.exception("an MQTT callback failed")

    return call
