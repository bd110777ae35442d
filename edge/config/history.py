"""What is kept for the analyst, and the page that shows it."""

from typing import Annotated

from pydantic import Field

from edge.config.section import Section


class History(Section):
    """Trends and captured waveforms."""

    quota_mb: Annotated[float, Field(ge=200, le=1e7)] = 2000
    """Most disk space for trends and captures together. Routine data goes first, alarm evidence last."""
    before_s: Annotated[float, Field(ge=1, le=600)] = 10
    """Signal to keep from before an alarm's condition began, and the length of a routine capture."""
    after_s: Annotated[float, Field(ge=0, le=600)] = 5
    """Signal to keep from after an alarm was raised."""
    routine_h: Annotated[float, Field(ge=0.01, le=8760)] = 24
    """Time from one routine capture to the next."""


class Web(Section):
    """The live page. It is read-only and has no login."""

    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """Port to serve the page on; 0 takes any free one. Without one there is no page."""
    address: Annotated[str, Field(min_length=1, max_length=253)] = "127.0.0.1"
    """Address to listen on. Any but loopback shows the page to everyone who can reach it."""
    hosts: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,253}$")], ...] = ()
    """Host names, without scheme or port, that the page answers to besides `localhost` and IP addresses."""
