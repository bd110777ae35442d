"""The machine, and where on it each sensor sits."""

from typing import Literal

from edge.config.section import Positive, Section


class Machine(Section):
    """The fan. Whatever is left out is not assessed."""

    rpm: Positive | None = None
    """Nominal shaft speed; the true speed is found near it."""
    power_kw: Positive | None = None
    """Motor power, which chooses the velocity limits."""
    mounting: Literal["rigid", "flexible"] | None = None
    """How the fan is supported, which chooses the velocity limits."""
    blades: int | None = None
    """Number of impeller blades."""
    bearing: str | None = None
    """Catalogue number of the bearing under every sensor that names none of its own."""
    speed_topic: str | None = None
    """MQTT topic on which the drive publishes the shaft speed in rpm, as a plain number."""


class Placement(Section):
    """What one accelerometer listens to."""

    bearing: str | None = None
    """Catalogue number of the bearing under this sensor."""
    orders: tuple[Positive, Positive, Positive, Positive] | None = None
    """The bearing's inner race, outer race, ball spin and cage frequencies, over shaft speed."""


class Analysis(Section):
    """How the signal is cut."""

    hop: int = 2048
    """Samples from the start of one window to the start of the next."""
    frame_s: Positive = 4.0
    """Length of the frames that levels and spectra are taken from."""
    frame_hop_s: Positive = 2.0
    """Time from one frame to the next."""
