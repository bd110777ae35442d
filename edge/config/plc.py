"""The Modbus TCP and OPC UA servers."""

from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from edge.config.section import ConfigSection

SERVERS: tuple[Literal["modbus", "opcua"], ...] = ("modbus", "opcua")


def _address(text: str) -> str:
    try:
        return str(ip_address("127.0.0.1" if text.casefold() == "localhost" else text))
    except ValueError:
        raise ValueError("give an IP address of this computer, or 0.0.0.0 for all of them") from None


def _network(text: str) -> str:
    try:
        return str(ip_network(text))
    except ValueError:
        raise ValueError("give an IP address such as 10.0.0.5, or a network such as 10.0.0.0/24") from None


Port = Annotated[int, Field(ge=0, le=65535)]
Address = Annotated[str, AfterValidator(_address)]


class Server(ConfigSection):
    """What both servers have. `run --service` sets `keep_trying`: watch the fan even if it cannot listen."""

    keep_trying: SkipJsonSchema[bool] = False


class Modbus(Server):
    """This table switches on the [Modbus TCP server](plc.md)."""

    port: Port = 502
    """Port to listen on."""
    address: Address = "127.0.0.1"
    """IP address to listen on."""
    write: bool = False
    """Accept commands and process values from `write_clients`."""
    write_clients: Annotated[tuple[Annotated[str, AfterValidator(_network)], ...], Field(max_length=64)] = ()
    """IP addresses or networks that may write."""
    word_order: Literal["high_first", "low_first"] = "high_first"
    """Which half of a 32-bit value is in its first register."""

    @model_validator(mode="after")
    def _writers_are_listed(self) -> Self:
        if self.write and not self.write_clients:
            raise ValueError('write needs the addresses that may write, as write_clients = ["10.0.0.5"]')
        return self


class Opcua(Server):
    """This table switches on the [OPC UA server](plc.md)."""

    port: Port = 4840
    """Port to listen on."""
    address: Address = "127.0.0.1"
    """IP address to listen on. Any but loopback needs `trusted`."""
    write: bool = False
    """Accept commands and process values."""
    trusted: Annotated[tuple[Path, ...], Field(max_length=64)] = ()
    """Certificates of the clients, or of their authority, as DER or PEM."""
    revocation_lists: Annotated[tuple[Path, ...], Field(max_length=64)] = ()
    """Those authorities' CRL files. They are read at the start."""
    organisation: Annotated[str, Field(min_length=1, max_length=64)] | None = None
    """For the certificate that fanwatch makes. By default the fan's name."""
    cert_file: Path | None = None
    """The server's certificate. By default fanwatch makes one."""
    key_file: Path | None = None
    """Its unencrypted key."""

    @model_validator(mode="after")
    def _secure_off_loopback(self) -> Self:
        if not self.trusted and not ip_address(self.address).is_loopback:
            raise ValueError('off loopback, list the clients\' certificates, as trusted = ["scada.der"]')
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert_file and key_file, or neither")
        for key in ("cert_file", "revocation_lists"):
            if getattr(self, key) and not self.trusted:
                raise ValueError(f"{key} needs trusted, the certificates of the clients")
        return self
