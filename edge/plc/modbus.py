"""The Modbus TCP server.

pymodbus's data store is not told which client writes, and its server keeps half-open connections in
place of new ones. So each connection gets a subclass of `ServerRequestHandler`, which pymodbus does not
export. The version of pymodbus is bound, and tests/plc/test_modbus.py fails if that class changes.
"""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import ip_address, ip_network
from typing import Any, cast

from pymodbus import ExcCodes, ModbusPdu, SimData, SimDevice
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler

from edge.plc.link import DaemonLink
from edge.plc.messages import AlarmMessage, Cause, Refusal, Values, Write
from edge.plc.registers import MISSING, Registers, decode

FUNCTIONS = (3, 4, 6, 16, 23)
WRITE_ONE, WRITE_AND_READ = 6, 23
MOST_CONNECTIONS = 128
MOST_BYTES_AT_ONCE = 4096
EXCEPTIONS: dict[Cause, ExcCodes] = {
    "forbidden": ExcCodes.ILLEGAL_FUNCTION,
    "address": ExcCodes.ILLEGAL_ADDRESS,
    "value": ExcCodes.ILLEGAL_VALUE,
    "state": ExcCodes.DEVICE_FAILURE,
    "busy": ExcCodes.DEVICE_BUSY,
}


class ModbusServer(ModbusTcpServer):
    """Answers to every unit number."""

    def __init__(self, link: DaemonLink) -> None:
        self._link, setup = link, link.setup
        super().__init__(SimDevice(0, SimData(0)), address=(setup.address, setup.port))
        self._writers = [ip_network(client) for client in setup.write_clients]

    async def build(self) -> None:
        self.registers = Registers(self._link.setup.points, self._link.setup.word_order)

    async def start(self) -> int:
        # pymodbus's own `listen` hides why it failed.
        setup = self._link.setup
        self._listener = await self.loop.create_server(self.handle_new_connection, setup.address, setup.port)
        return self._listener.sockets[0].getsockname()[1]

    async def show(self, utc_s: float, changes: Values) -> None:
        self.registers.show(changes)

    async def announce(self, alarm: AlarmMessage) -> None:
        """Modbus has no events. A poller sees a short alarm by its `unacknowledged` flag."""

    def callback_new_connection(self) -> ServerRequestHandler:
        return ModbusConnection(self, None, None, None)

    def is_full(self) -> bool:
        """No connection is refused, because `make_room` closes an old one instead."""
        return False

    def make_room(self) -> None:
        """Close the connection that has been silent longest. One that never asked anything goes first."""
        if len(self.active_connections) >= MOST_CONNECTIONS:
            connections = cast(list[ModbusConnection], self.active_connections.values())
            min(connections, key=lambda each: (each.has_requested, each.last_request)).close()

    async def write(self, client: str, address: int, registers: Sequence[int]) -> ExcCodes | None:
        if refusal := self._forbidden(client) or await self._write(client, address, registers):
            await self._link.refuse(client, refusal.reason)
            return EXCEPTIONS[refusal.cause]
        return None

    def _forbidden(self, client: str) -> Refusal | None:
        if not self._link.setup.write:
            return Refusal("forbidden", "writing is off; set modbus.write and modbus.write_clients")
        if not any(ip_address(client) in network for network in self._writers):
            return Refusal("forbidden", f"{client} is not in modbus.write_clients")
        return None

    async def _write(self, client: str, address: int, registers: Sequence[int]) -> Refusal | None:
        """All or nothing. A PLC writes the inputs as one block, so unused ones among others are skipped."""
        pairs = {}
        for offset in range(0, len(registers), 2):
            if (point := self.registers.writable.get(address + offset)) is None:
                reason = (
                    f"register {address + offset} cannot be written; `fanwatch tags` lists those that can"
                )
                return Refusal("address", reason)
            pairs[point] = registers[offset : offset + 2]
        numbers = {}
        for point in [point for point in pairs if not point.unused] or pairs:
            pair = pairs[point]
            if len(pair) == 1 and point.modbus_type != "bool":
                return Refusal("address", f"{point.name} has two registers; write both with function 16")
            if point.modbus_type == "bool" and any(spare not in (0, MISSING) for spare in pair[1:]):
                # A 32-bit 1 would otherwise be taken as 0, and tell a running fan to stand still.
                return Refusal("address", f"{point.name} has one register; write it as a 16-bit number")
            numbers[point.name] = decode(point, self.registers.in_word_order(point, pair))
        return await self._link.write(Write(client, numbers))


class ModbusConnection(ServerRequestHandler):
    server: ModbusServer
    has_requested = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._client = (transport.get_extra_info("peername") or [""])[0]
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.last_request = self.loop.time()
        self.server.make_room()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if len(data) > MOST_BYTES_AT_ONCE:
            self._abort()
        else:
            super().data_received(data)

    def pause_writing(self) -> None:
        """Called when the client sends requests but does not read the answers."""
        self._abort()

    async def handle_request(self, pdu: ModbusPdu, addr: tuple[Any, ...] | None = None) -> None:
        async def read(_unit: int, function: int, address: int, count: int) -> list[int] | ExcCodes:
            if function == WRITE_ONE:  # its answer repeats the request
                return list(pdu.registers)
            return self.server.registers.read(address, count) or ExcCodes.ILLEGAL_ADDRESS

        async def write(_unit: int, function: int, address: int, values: Sequence[int]) -> ExcCodes | None:
            # The write comes first, and must not happen if the read that follows would be refused.
            if function == WRITE_AND_READ and not self.server.registers.read(pdu.address, pdu.count):
                return ExcCodes.ILLEGAL_ADDRESS
            return await self.server.write(self._client, address, values)

        if pdu.function_code in FUNCTIONS:
            self.has_requested = True
            answer = await pdu.build_response(read, write)
        else:
            answer = pdu if pdu.isError() else pdu.respondExp(ExcCodes.ILLEGAL_FUNCTION)
        self.server_send(answer, addr)

    def _abort(self) -> None:
        cast(asyncio.Transport, self.transport).abort()
