"""What the daemon and a server's process send each other. Only the standard library is imported."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from edge.alarms.events import AlarmPayload
    from edge.tags import Datatype, Quality, Value

ServerName = Literal["modbus", "opcua"]
Values = dict[str, tuple["Value", "Quality"]]
ModbusType = Literal["float32", "uint32", "uint16", "bool", "text"]
Cause = Literal["forbidden", "address", "value", "state", "busy"]

OPCUA_NAMESPACE = 2
"""The index of fanwatch's namespace. 0 is the standard's, and 1 is the server's own."""
REFUSALS = "commands/refusals"
REFUSAL = "commands/refusal"
TEST_FLOAT = "summary/test_float"
TEST_NUMBER = 123.456
"""The float that proves the word order.

Its four bytes all differ, so any other order gives another number.
"""


@dataclass(frozen=True, slots=True)
class TagPoint:
    """A tag as the servers have it. `address` and `quality_address` are Modbus registers, from 0.

    `words` are all that a text can be, or the names of a number's bits. An `unused` input is not in the
    configuration, or comes from MQTT.
    """

    name: str
    datatype: "Datatype"
    unit: str
    description: str
    words: tuple[str, ...] = ()
    address: int | None = None
    quality_address: int | None = None
    modbus_type: ModbusType | None = None
    writable: bool = False
    unused: bool = False

    @property
    def codes(self) -> dict[str, int]:
        """The code of each word. Codes count from 1, so that a PLC's empty memory is never a valid code."""
        is_bits = self.datatype == "int"
        return {word: 1 << number if is_bits else number + 1 for number, word in enumerate(self.words)}

    @property
    def opcua_node(self) -> str:
        return f"ns={OPCUA_NAMESPACE};s={self.name}"


@dataclass(frozen=True, slots=True)
class ValueUpdate:
    """One moment's values."""

    utc_s: float
    values: Values


@dataclass(frozen=True, slots=True)
class ServerSetup:
    """The first message. The fields from `address` on are those of `[modbus]` and `[opcua]`."""

    server: ServerName
    fan: str
    version: str
    folder: Path
    points: tuple[TagPoint, ...]
    first: ValueUpdate
    stalled_after_s: float
    when_stalled: Values
    address: str
    port: int
    write: bool
    write_clients: tuple[str, ...] = ()
    word_order: str = "high_first"
    organisation: str | None = None
    trusted: tuple[Path, ...] = ()
    revocation_lists: tuple[Path, ...] = ()
    cert_file: Path | None = None
    key_file: Path | None = None

    @property
    def application(self) -> str:
        """The OPC UA server's name, which its certificate repeats."""
        return f"fanwatch {self.fan}"


@dataclass(frozen=True, slots=True)
class AlarmMessage:
    payload: "AlarmPayload"


@dataclass(frozen=True, slots=True)
class Write:
    """A client's write of one or more tags, by name. A number is None for a value of bad quality."""

    client: str
    numbers: dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Refusal:
    cause: Cause
    reason: str


@dataclass(frozen=True, slots=True)
class Reply:
    """The daemon's answer to the last `Write`."""

    refusal: Refusal | None


@dataclass(frozen=True, slots=True)
class RefusalNotice:
    """A refusal, for the daemon's log."""

    client: str
    reason: str
