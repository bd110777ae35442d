"""The OPC UA server: its endpoint, who may connect, and what they write.

asyncua has no settings for some of what a server on a plant's network needs, so some of its inner classes
are subclassed here and in events.py. Its version is bound, and tests/plc/test_opcua.py fails if they change.
"""

# asyncua annotates with subclasses of int and str that its own constants do not have.
# mypy: disable-error-code="attr-defined, arg-type"

import math
import secrets
import socket
from datetime import UTC, datetime
from typing import Any, cast
from urllib.parse import quote

from asyncua import Server, ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.crypto.uacrypto import x509_from_der
from asyncua.server import binary_server_asyncio
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager

from edge.plc import events
from edge.plc.certificates import identity, is_issued_by, is_valid_now, read_bundle, read_revoked
from edge.plc.link import DaemonLink
from edge.plc.messages import AlarmMessage, Cause, Refusal, Values, Write
from edge.plc.nodes import NAMESPACE, TYPES, Nodes

MOST_CONNECTIONS = 256
LARGEST_REQUEST_BYTES = 2**20
MOST_UNREAD_BYTES = 2**22
ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
STATUS_CODES: dict[Cause, int] = {
    "forbidden": ua.StatusCodes.BadNotWritable,
    "address": ua.StatusCodes.BadNotWritable,
    "value": ua.StatusCodes.BadOutOfRange,
    "state": ua.StatusCodes.BadInvalidState,
    "busy": ua.StatusCodes.BadResourceUnavailable,
}


class OpcuaServer:
    def __init__(self, link: DaemonLink) -> None:
        self._link = link
        self._server = Server(_Internals(_TrustedClients(link)))
        self._nodes = Nodes(self._server, link.setup.points)

    async def build(self) -> None:
        setup, server, internals = self._link.setup, self._server, self._server.iserver
        uri = f"urn:{quote(socket.gethostname())}:fanwatch:{quote(setup.fan)}"
        if setup.trusted:
            internals.certificate, internals.private_key, uri = identity(setup, uri)
        await server.init()
        await server.set_application_uri(uri)
        await server.set_build_info(NAMESPACE, "fanwatch", "fanwatch", setup.version, "", datetime.now(UTC))
        server.set_server_name(setup.application)
        server.product_uri, server.application_type = NAMESPACE, ua.ApplicationType.Server
        host = f"[{setup.address}]" if ":" in setup.address else setup.address
        server.set_endpoint(f"opc.tcp://{host}:{setup.port}")
        server.set_security_policy(ENCRYPTED if setup.trusted else [ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.limits.max_message_size = LARGEST_REQUEST_BYTES
        internals.max_connections = MOST_CONNECTIONS
        server.subscribe_server_callback(CallbackType.PostWrite, self._written)
        server.subscribe_server_callback(CallbackType.ItemSubscriptionCreated, _ignore_deadbands)
        server.subscribe_server_callback(CallbackType.ItemSubscriptionModified, _ignore_deadbands)
        await self._nodes.build(setup.fan, setup.write)

    async def start(self) -> int:
        binary_server_asyncio.OPCUAProtocol = _Connection  # type: ignore[misc]
        events.install()
        await self._server.start()
        assert self._server.bserver
        return self._server.bserver.port

    async def show(self, utc_s: float, changes: Values) -> None:
        await self._nodes.show(utc_s, changes)

    async def announce(self, alarm: AlarmMessage) -> None:
        await self._nodes.announce(alarm)

    async def _written(self, event: ServerItemCallback, _: object) -> None:
        """asyncua has checked each write's access and type. The daemon's answer replaces its result."""
        results = event.response_params
        for number, item in enumerate(event.request_params.NodesToWrite if event.is_external else ()):
            if (point := self._nodes.points.get(item.NodeId)) is None:
                continue
            client = event.user.name
            if results[number].is_good():
                refusal = await self._link.write(Write(client, {point.name: _number(item.Value)}))
            elif not point.writable:
                refusal = Refusal("address", f"{point.name} cannot be written")
            elif not self._link.setup.write:
                refusal = Refusal("forbidden", "writing is off; set opcua.write")
            else:
                reason = f"write the value of {point.name} as one {TYPES[point.datatype].name}"
                await self._link.refuse(client, reason)
                continue
            if refusal:
                results[number] = ua.StatusCode(STATUS_CODES[refusal.cause])
                await self._link.refuse(client, refusal.reason)
            if point.writable:
                await self._link.show_again(point.name)


class _Connection(binary_server_asyncio.OPCUAProtocol):
    """A connection with limits.

    asyncua's own accepts any length of message, and keeps clients that vanish or never read.
    """

    @property
    def has_session(self) -> bool:
        return bool(self.processor and self.processor.session and self.processor.session.is_activated())

    def connection_made(self, transport: Any) -> None:
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        transport.set_write_buffer_limits(MOST_UNREAD_BYTES)
        if len(self.clients) >= MOST_CONNECTIONS:
            idle = (each for each in cast(list[_Connection], self.clients) if not each.has_session)
            if oldest := next(idle, None):
                self.clients.remove(oldest)
                oldest.abort()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if len(self._buffer) > self.limits.max_recv_buffer:
            self.abort()

    def pause_writing(self) -> None:
        self.abort()

    def abort(self) -> None:
        if self.transport:
            self.transport.abort()


class _TrustedClients(UserManager):
    """Judges by the certificate of the secure channel, whose key the client has proved that it holds.

    A channel without security has none. asyncua opens such a channel even when it offers no such endpoint.
    """

    def __init__(self, link: DaemonLink) -> None:
        self._link = link
        self._trusted = [each for path in link.setup.trusted for each in read_bundle(path)]
        lists = (read_revoked(path, self._trusted) for path in link.setup.revocation_lists)
        self._revoked = {each for revoked in lists for each in revoked}

    def get_user(
        self, iserver: Any, username: Any = None, password: Any = None, certificate: bytes | None = None
    ) -> User:
        own = x509_from_der(certificate)
        name = own.subject.rfc4514_string()[:64] if own else "a client without a certificate"
        issuers = [each for each in self._trusted if own and is_issued_by(own, each)]
        if own and any((each.issuer, each.serial_number) in self._revoked for each in (own, *issuers)):
            self._link.notice(name, "its certificate, or its issuer's, has been revoked")
            raise ServiceError(ua.StatusCodes.BadSecurityChecksFailed)
        if not self._trusted or own in self._trusted:
            return User(UserRole.User, name if own else "on this computer")
        if not issuers:
            self._link.notice(name, "neither its certificate nor its issuer is in opcua.trusted")
            # OPC UA part 4 asks for this code, which tells a stranger nothing about the trust list.
            raise ServiceError(ua.StatusCodes.BadSecurityChecksFailed)
        if not is_valid_now(own):
            self._link.notice(name, "its certificate has expired, or is not valid yet")
            raise ServiceError(ua.StatusCodes.BadCertificateTimeInvalid)
        if not any(map(is_valid_now, issuers)):
            self._link.notice(name, "its issuer's certificate has expired, or is not valid yet")
            raise ServiceError(ua.StatusCodes.BadCertificateIssuerTimeInvalid)
        return User(UserRole.User, name)


class _Internals(InternalServer):
    def register_external_session(self, session: InternalSession) -> None:
        """asyncua counts its tokens up from 1000, and whoever names one takes over that session."""
        session.auth_token = ua.NodeId(secrets.token_bytes(32), 1)
        super().register_external_session(session)

    def register_server(self, server: Any, conf: Any = None) -> None:
        """asyncua would let anyone, with no session, add other servers to our answers."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)


def _ignore_deadbands(event: ServerItemCallback, _: object) -> None:
    """asyncua's deadband also holds back a change of status, so a dead sensor's value would stay good."""
    params = event.request_params
    for item in getattr(params, "ItemsToCreate", None) or getattr(params, "ItemsToModify", None) or ():
        if hasattr(item.RequestedParameters.Filter, "DeadbandType"):
            item.RequestedParameters.Filter.DeadbandType = ua.DeadbandType.None_


def _number(data: ua.DataValue) -> float | None:
    value = data.Value.Value if data.Value else None
    is_good = data.StatusCode is None or data.StatusCode.is_good()
    return float(value) if is_good and isinstance(value, int | float) and not math.isnan(value) else None
