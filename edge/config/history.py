"""What is kept for the analyst, and the page that shows it."""

from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from edge.config.commands import UpkeepAction, check_upkeep
from edge.config.section import ConfigSection


def _ip(text: str) -> str:
    return str(ip_address(text))


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return address.lower() == "localhost"


class HistorySettings(ConfigSection):
    """Trends and captured waveforms."""

    quota_mb: Annotated[float, Field(ge=200, le=1e7)] = 2000
    """Most disk space for trends and captures together."""
    before_s: Annotated[float, Field(ge=1, le=600)] = 10
    """Signal to keep from before an alarm's condition began, and the length of a routine capture."""
    after_s: Annotated[float, Field(ge=0, le=600)] = 5
    """Signal to keep after an alarm."""
    routine_h: Annotated[float, Field(ge=0.01, le=8760)] = 24
    """Time between routine captures."""


class Web(ConfigSection):
    """The live page. It has no login of its own."""

    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """Without a port there is no page. 0 takes any free one."""
    address: Annotated[str, Field(min_length=1, max_length=253)] = "127.0.0.1"
    """Any but loopback shows the page to everyone who can reach it."""
    hosts: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,253}$")], ...] = ()
    """Host names that the page answers to, besides `localhost` and IP addresses."""
    commands: bool = False
    """Take alarm commands. On an open address, also set `user_header` and `proxies`."""
    upkeep_commands: tuple[UpkeepAction, ...] = ()
    """Which of `log`, `capture` and `learn` to take as well."""
    user_header: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")] | None = None
    """The header in which the proxy names the user."""
    proxies: tuple[Annotated[str, AfterValidator(_ip)], ...] = ()
    """The proxy's IP addresses. Commands from any other address are refused."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_upkeep(self.commands, self.upkeep_commands)
        return self

    @property
    def why_no_commands(self) -> str | None:
        """A page that cannot take commands safely is read-only. That is no reason to stop watching."""
        if not self.commands:
            return "web.commands is off"
        if _is_loopback(self.address) or (self.user_header and self.proxies):
            return None
        return "on an open address, commands need a proxy with a login, in web.proxies and web.user_header"
