"""A few seconds of signal at the source's own rate, and what was made of them."""

from dataclasses import dataclass
from typing import Literal

from edge.diagnose.sensors import SensorHealth
from edge.records import Assessment, Line, Samples, Stream

State = Literal["stopped", "changing", "steady", "unknown"]


@dataclass(frozen=True, slots=True)
class Frame:
    """`samples` has a row for each of the stream's accelerometers, as sampled.

    `span_s` is how much of it no earlier frame has seen. `sensors` holds each channel's worst health
    during the frame, `still` whether all were quiet for part of it, `entropy` the mean RCmvMAAPE of
    its valid windows, and `drive_rpm` the speed the drive last published.
    """

    stream: Stream
    end_s: float
    span_s: float
    samples: Samples
    sensors: tuple[SensorHealth, ...]
    still: bool = False
    tachometer: Samples | None = None
    entropy: Samples | None = None
    drive_rpm: float | None = None


@dataclass(frozen=True, slots=True)
class Levels:
    """One channel. A value is None where the sensor, the unit or the frame's length does not allow it."""

    channel: str
    velocity_mm_s: float | None = None
    acceleration_g: float | None = None
    peak_g: float | None = None
    crest_factor: float | None = None
    kurtosis: float | None = None
    zone: str | None = None
    markers: tuple[Line, ...] = ()


@dataclass(frozen=True, slots=True)
class FrameReading:
    """`not_assessed` says what could not be judged, and why.

    `baseline` is `none`, `learning` or `ready` for the present operating state, and `entropy_band`
    its healthy RCmvMAAPE: the lower curve, then the upper. `examined` are the channels whose envelope
    was searched or that were compared with the baseline: of the others, silence means little.
    """

    frame: Frame
    state: State
    rpm: float | None
    levels: tuple[Levels, ...]
    assessments: tuple[Assessment, ...]
    not_assessed: tuple[str, ...] = ()
    velocity_limits_mm_s: tuple[float, ...] = ()
    baseline: str = "none"
    entropy_band: tuple[Samples, Samples] | None = None
    examined: frozenset[str] = frozenset()

    @property
    def time_s(self) -> float:
        return self.frame.end_s
