"""Process values: what the plant knows about the fan, and how each value comes in."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from edge.config.scada import Topic
from edge.config.section import ConfigSection
from edge.records import ProcessName, ProcessValue

# A transmitter with a broken wire reports the end of its scale, such as −50, 850 or 3276.7 °C.
RANGES: dict[ProcessName, tuple[float, float]] = {
    "speed_rpm": (0, 100_000),
    "running": (0, 1),
    "load": (-1e8, 1e8),
    "temperature_c": (-45, 300),
    "pressure_pa": (-100_000, 100_000),
    "flow_m3_s": (-5000, 5000),
    "pitch_deg": (-180, 180),
}
OF_A_ROTOR: tuple[ProcessName, ...] = ("running", "speed_rpm", "load")
SMALLEST = 1e-6
"""The smallest value, other than 0, that is accepted.

A smaller one is a float with its two Modbus words swapped: 50.0 becomes 2e-41.
"""


class ProcessInput(ConfigSection):
    """One value from the plant. Without a `topic`, a Modbus or OPC UA client may write it."""

    name: ProcessName
    """`running` is the run command, 1 or 0. `load` is current or damper position, in any unit.
    `pressure_pa` is the pressure across the fan, and `pitch_deg` the angle of its blades or vanes."""
    channel: str | None = None
    """For a temperature: the sensor on that bearing."""
    rotor: str | None = None
    """Whose value it is. Left out, a run command is for all, and others for the first."""
    topic: Topic | None = None
    """The MQTT topic that carries it."""
    column: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    """The column that holds it in a recording."""
    stale_s: Annotated[float, Field(ge=1, le=86_400)] = 30
    """The age at which it is stale."""

    @model_validator(mode="after")
    def _only_temperatures_have_a_channel(self) -> Self:
        if self.name == "temperature_c" and not self.channel:
            raise ValueError("a temperature needs channel, the name of the sensor on the same bearing")
        if self.name != "temperature_c" and self.channel is not None:
            raise ValueError(f"{self.name} belongs to the whole fan; leave channel out")
        if self.rotor is not None and self.name not in OF_A_ROTOR:
            raise ValueError(f"only {', '.join(OF_A_ROTOR)} can belong to a rotor; leave rotor out")
        return self

    @property
    def place(self) -> str | None:
        """The channel or the rotor that it belongs to."""
        return self.channel or self.rotor

    @property
    def label(self) -> str:
        return f"{self.place}/{self.name}" if self.place else self.name

    def problem(self, number: float) -> str | None:
        """Why `number` is impossible for this value.

        A negative speed is possible: a drive in reverse reports one.
        """
        low, high = RANGES[self.name]
        if self.name == "running":
            return None if number in (0, 1) else "running must be 0 or 1"
        if 0 < abs(number) < SMALLEST:
            return f"{self.label} is {number:.0e}, which no sensor gives; are the words of the float swapped?"
        if low <= (abs(number) if self.name == "speed_rpm" else number) <= high:
            return None
        return f"{self.label} must be a number from {low:,.0f} to {high:,.0f}"

    def value(self, time_s: float, number: float | None) -> ProcessValue:
        """The stream's item for a number that has come in. An impossible number gives bad quality."""
        if number is None or self.problem(number):
            return ProcessValue(time_s, self.name, None, self.place, self.stale_s)
        number = abs(number) if self.name == "speed_rpm" else number
        return ProcessValue(time_s, self.name, float(number), self.place, self.stale_s)
