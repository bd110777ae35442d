"""The present state of the monitor: what tags, trends and the page are made from."""

from dataclasses import dataclass

from edge.diagnose.frames import FrameReading
from edge.diagnose.sensors import SensorReading
from edge.pipeline import WindowReading


@dataclass(frozen=True, slots=True)
class Status:
    """A reading is None while there is no fresh one. A problem is None while all is well."""

    utc_s: float
    window: WindowReading | None = None
    sensors: SensorReading | None = None
    frame: FrameReading | None = None
    gaps: int = 0
    daq_problem: str | None = None
    broker_problem: str | None = None
    storage_problem: str | None = None
