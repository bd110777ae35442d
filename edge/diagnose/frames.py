"""A few seconds of signal at the source's own rate, and what was made of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from edge.diagnose.checks import Checks
from edge.diagnose.sensors import SensorHealth
from edge.dsp.spectra import Floats
from edge.records import Assessment, Forecast, Line, Samples, Stream

FanState = Literal["stopped", "changing", "steady", "unknown"]


@dataclass(frozen=True, slots=True)
class PlantValues:
    """None where the plant gives no fresh value. `missing` names those that it should give.

    After a restart the PLC needs a moment to connect, during which the monitor `awaits_command`.
    """

    speed_rpm: float | None = None
    load: float | None = None
    running: bool | None = None
    missing: tuple[str, ...] = ()
    awaits_command: bool = False
    pressure_pa: float | None = None
    flow_m3_s: float | None = None
    pitch_deg: float | None = None

    @property
    def duty(self) -> tuple[float | None, float | None]:
        """With the speed, these choose the baseline's operating point."""
        return self.load, self.pitch_deg


@dataclass(frozen=True, slots=True)
class Averaged:
    """The running spectrum of one band's envelope, at the present speed."""

    hz: Samples
    depth: Floats
    band_hz: tuple[float, float]
    seconds: float


@dataclass(frozen=True, slots=True)
class Frame:
    """`samples` has a row for each of the stream's accelerometers, as sampled.

    `span_s` is how much of it no earlier frame has seen. `sensors` holds each channel's worst health
    during the frame, `all_quiet` whether all were quiet for part of it, and `entropy` the mean
    RCmvMAAPE of its valid windows. `tachometer` is the one that gives the speed, of all the `tachometers`.
    `model_stream` has the channels and the rate of those windows, if they were cut for a model.
    """

    stream: Stream
    end_s: float
    span_s: float
    samples: Samples
    sensors: tuple[SensorHealth, ...]
    all_quiet: bool = False
    tachometer: Samples | None = None
    entropy: Samples | None = None
    plant: PlantValues = PlantValues()
    tachometers: tuple[Samples, ...] = ()
    model_stream: Stream | None = None


@dataclass(frozen=True, slots=True)
class Levels:
    """One channel. A value is None where the sensor, the unit or the frame's length does not allow it.

    `fault` is the worst alarm on this channel, `normal`, or None where the channel cannot be judged.
    `lines` has, by their tags, the velocities of the lines that a fault has to itself, and `bands` the
    levels in the site's own bands.
    `limits` and `usual` hold, by the name of a level, its rising limits and its baseline at this speed.
    """

    channel: str
    velocity_mm_s: float | None = None
    acceleration_g: float | None = None
    peak_g: float | None = None
    crest_factor: float | None = None
    kurtosis: float | None = None
    zone: str | None = None
    markers: tuple[Line, ...] = ()
    inner_race_g: float | None = None
    outer_race_g: float | None = None
    ball_g: float | None = None
    cage_g: float | None = None
    envelope_g: float | None = None
    order1_mm_s: float | None = None
    order1_deg: float | None = None
    order2_mm_s: float | None = None
    blade_pass_mm_s: float | None = None
    fault: str | None = None
    severity: str | None = None
    forecast: Forecast | None = None
    lines: Mapping[str, float | None] = field(default_factory=dict)
    bands: Mapping[str, float | None] = field(default_factory=dict)
    limits: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    usual: Mapping[str, float] = field(default_factory=dict)
    averaged: Averaged | None = field(default=None, compare=False)
    checks: Checks | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Speeds:
    """The shaft's speed by each source that gives one."""

    configured_rpm: float | None = None
    tachometer_rpm: float | None = None
    vibration_rpm: float | None = None


@dataclass(frozen=True, slots=True)
class RotorReading:
    """One rotor of a fan that has several."""

    name: str
    state: FanState
    rpm: float | None
    speeds: Speeds
    has_tachometer: bool
    plant: PlantValues


@dataclass(frozen=True, slots=True)
class FrameReading:
    """`not_assessed` says what could not be judged, and why; `unwatched` is the part that users must mend.

    `baseline` is `none`, `learning` or `ready` for the present operating state, and `entropy_band`
    its healthy RCmvMAAPE: the lower curve, then the upper. `examined` are the channels whose envelope
    was searched or that were compared with the baseline: of the others, silence means little.
    """

    frame: Frame
    state: FanState
    rpm: float | None
    levels: tuple[Levels, ...]
    assessments: tuple[Assessment, ...]
    not_assessed: tuple[str, ...] = ()
    velocity_limits_mm_s: tuple[float, ...] = ()
    baseline: str = "none"
    entropy_band: tuple[Samples, Samples] | None = None
    examined: frozenset[str] = frozenset()
    unwatched: tuple[str, ...] = ()
    speeds: Speeds = Speeds()
    running_h: float = 0.0
    starts: int = 0
    to_watch: tuple[str, ...] = ()
    rotors: tuple[RotorReading, ...] = ()
    stall_margin_pct: float | None = field(default=None, kw_only=True)

    @property
    def time_s(self) -> float:
        return self.frame.end_s

    @property
    def partly_stopped(self) -> bool:
        return self.state != "stopped" and any(each.state == "stopped" for each in self.rotors)

    @property
    def checks(self) -> dict[str, Checks]:
        """By channel, for those that were measured."""
        return {each.channel: each.checks for each in self.levels if each.checks}
