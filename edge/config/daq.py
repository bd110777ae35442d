"""The DAQ, and how each sensor is wired to it."""

from edge.config.section import Section


class Daq(Section):
    """The NI device."""


class Wiring(Section):
    """How one accelerometer is connected."""

    input: str | None = None
    """The physical channel, such as `cDAQ1Mod1/ai0`."""
