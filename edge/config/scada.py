"""The broker, and how alarms behave."""

from pydantic import NonNegativeFloat

from edge.config.section import Positive, Section


class Mqtt(Section):
    """The connection to SCADA."""

    url: str | None = None
    """The broker, as `mqtt://HOST:PORT` or `mqtts://HOST:PORT`."""
    publish_s: Positive = 1.0
    """Time from one set of measurements to the next."""


class Alarms(Section):
    """Departures from the table of alarm kinds."""

    on_delay_s: dict[str, NonNegativeFloat] = {}
    """How long a condition must persist before it alarms, by kind."""
    off_delay_s: dict[str, NonNegativeFloat] = {}
    """How long a condition must stay away before its alarm clears, by kind."""
