"""The fan's stall points, from its maker's curves."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from edge.config.machine import Density
from edge.config.process import RANGES, ProcessInput
from edge.config.section import ConfigSection

MOST_STALL_POINTS = 32


class StallPoint(ConfigSection):
    """The top of the fan's curve at one pitch, for the [stall margin](commissioning.md#the-stall-margin)."""

    pitch_deg: Annotated[float, Field(ge=RANGES["pitch_deg"][0], le=RANGES["pitch_deg"][1])] | None = None
    """The pitch of this curve, if there are several."""
    rpm: Annotated[float, Field(ge=10, le=100_000)]
    """The speed of this curve."""
    density_kg_m3: Density = 1.2
    """The air density of this curve."""
    flow_m3_s: Annotated[float, Field(gt=0, le=RANGES["flow_m3_s"][1])] | None = None
    """The flow at stall."""
    pressure_pa: Annotated[float, Field(gt=0, le=RANGES["pressure_pa"][1])] | None = None
    """The pressure at stall. It must be static or total, as the plant's value is."""


def check_stall_points(points: Sequence[StallPoint], inputs: Sequence[ProcessInput]) -> None:
    """Refuse points with which the margin could never be found."""
    if not points:
        return
    given = {each.name for each in inputs}
    if not (basis := next((name for name in ("flow_m3_s", "pressure_pa") if name in given), None)):
        raise ValueError("stall_points: add flow_m3_s or pressure_pa under [[process]]")
    if any(getattr(point, basis) is None for point in points):
        raise ValueError(f"stall_points: the plant gives {basis}, so each point needs {basis}")
    pitches = {point.pitch_deg for point in points}
    if len(points) > 1 and (None in pitches or len(pitches) < len(points)):
        raise ValueError("stall_points: give each point a pitch_deg of its own")
    if len(points) > 1 and "pitch_deg" not in given:
        raise ValueError(
            "stall_points: add pitch_deg under [[process]], or keep only the present pitch's point"
        )
