"""One accelerometer's part of a frame, measured once for all the stages that follow."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from edge.diagnose.baseline.features import BEARING_OCTAVES_HZ, FLOW_OCTAVES_HZ, Feature, Subject
from edge.diagnose.frames import Frame
from edge.dsp.envelope import BAND_HZ, HIGH_HZ, Modulation, high_band, modulation
from edge.dsp.levels import (
    LOWEST_HZ,
    Moments,
    floor_rms,
    flow_rms,
    has_velocity,
    moments,
    peak_velocity_rms,
    velocity_rms,
)
from edge.dsp.spectra import HANN_BINS, Spectrum, transform
from edge.records import M_S2_PER_UNIT, Channel, Samples, Stream

SHORTEST = 256
ISO_LOW_HZ = 10.0
"""Convention. ISO 2954's velocity band begins here, on a fan that is faster than `SLOW_RPM`."""
SLOW_RPM = 600
LOWEST_ENVELOPE_RATE_HZ = 2000.0
"""Convention. From this sample rate a defect may be found."""
SAMPLES_A_TURN = 50
"""Derived: the envelope must hold three harmonics of a defect at the eighth order."""
FEWEST_TURNS = 16
"""Derived: with fewer, a defect's line cannot be told from the shaft harmonic beside it."""
LOW_FLOOR, FLOW = Feature("low_floor"), Feature("flow")


@dataclass(frozen=True, slots=True)
class Measured:
    """`scale` takes the samples to m/s2 if the channel is `calibrated`, and else is 1.

    `velocity` is then in mm/s, and begins at `low_hz`. `peak_velocity` is its highest level within the frame.
    `envelope` is the RMS of the high frequencies.
    `floors` are the RMS of the noise between the lines in three broad bands, from low to high.
    A `clipped` channel gives lower bounds.
    """

    name: str
    unit: str
    calibrated: bool
    clipped: bool
    scale: float
    samples: Samples
    spectrum: Spectrum
    moments: Moments
    low_hz: float
    velocity: float | None
    peak_velocity: float
    envelope: float
    floors: dict[Feature, float]
    _modulations: dict[float, Modulation] = field(default_factory=dict)

    @property
    def subject(self) -> Subject:
        """The name and unit by which a baseline knows this channel."""
        return Subject(self.name.casefold(), self.unit)

    @property
    def rms(self) -> float:
        return self.scale * self.moments.rms

    @property
    def high_floor(self) -> Feature:
        return next(reversed(self.floors))

    def is_fit_for_envelope(self, shaft_hz: float) -> bool:
        fast = 2.002 * self.spectrum.top_hz >= max(LOWEST_ENVELOPE_RATE_HZ, SAMPLES_A_TURN * shaft_hz)
        return fast and not self.clipped and shaft_hz >= FEWEST_TURNS * self.spectrum.step_hz

    def modulation(self, width_hz: float = BAND_HZ, warp: Samples | None = None) -> Modulation:
        """The envelope. It is kept, because the searches for speed and for defects both use it."""
        if warp is not None:
            return modulation(self.spectrum, width_hz, warp)
        if width_hz not in self._modulations:
            self._modulations[width_hz] = modulation(self.spectrum, width_hz)
        return self._modulations[width_hz]

    def iso_velocity(self, rpm: float | None) -> float | None:
        """The velocity in the band that ISO 2954 gives for this speed."""
        if rpm and rpm <= SLOW_RPM:
            return self.velocity if self.low_hz == LOWEST_HZ else None
        velocity = velocity_rms(self.spectrum, ISO_LOW_HZ)
        return velocity and 1000 * self.scale * velocity

    def in_g(self, acceleration: float | None) -> float | None:
        return acceleration / M_S2_PER_UNIT["g"] if self.calibrated and acceleration is not None else None

    def in_mm_s(self, velocity: float | None) -> float | None:
        return velocity if self.calibrated else None


@dataclass(frozen=True, slots=True)
class Premeasured:
    """What `measure` gave for a frame of sound sensors, before the pipeline came to it."""

    stream: Stream
    channels: list[Measured]

    def fits(self, frame: Frame) -> bool:
        own, stream = self.stream, frame.stream
        return (
            all(each.measurable and not each.lower_bound for each in frame.sensors)
            and (stream.rate_hz, stream.accelerometers) == (own.rate_hz, own.accelerometers)
            and len(self.channels) == len(frame.samples)
            and all(map(np.array_equal, frame.samples, (each.samples for each in self.channels)))
        )


def top_khz(spectrum: Spectrum) -> float:
    """A level of the whole band holds for one sample rate, so its feature carries this."""
    return _in_khz(spectrum.top_hz)


@lru_cache(8)
def _in_khz(hz: float) -> float:
    return float(f"{hz / 1000:.2g}")


def measure(frame: Frame) -> list[Measured]:
    """The channels that give a true signal, though it may be clipped or from a sensor that is in doubt."""
    rows = [row for row, health in enumerate(frame.sensors) if health.measurable]
    if not rows or frame.samples.shape[1] < SHORTEST:
        return []
    with np.errstate(all="ignore"):  # what is not finite is left out below
        spectra = transform(frame.samples, frame.stream.rate_hz)
        shapes = {row: moments(frame.samples[row]) for row in rows}
        # A signal that is too short for the low end of the band is measured in the usual one.
        low_hz = LOWEST_HZ if has_velocity(spectra, LOWEST_HZ) else ISO_LOW_HZ
        levels, channels = _band_levels(spectra, low_hz), frame.stream.accelerometers
    return [
        _measured(channels[row], frame, row, spectra[row], shape, low_hz, levels[row])
        for row, shape in shapes.items()
        if 1e-12 < shape.rms < 1e12
    ]


def _band_levels(spectra: Spectrum, low_hz: float) -> list[list[float]]:
    """For each row: the peak velocity, the envelope, and the three floors. All rows at once is faster."""
    top_hz = spectra.top_hz
    levels = [
        peak_velocity_rms(spectra, low_hz),
        np.sqrt(spectra.power[:, high_band(spectra)].sum(axis=1) / HANN_BINS),
        floor_rms(spectra, ISO_LOW_HZ, FLOW_OCTAVES_HZ),
        flow_rms(spectra),
        floor_rms(spectra, min(BEARING_OCTAVES_HZ, top_hz / 2), min(HIGH_HZ[1], 0.8 * top_hz)),
    ]
    return list(np.transpose(levels).tolist())


def _measured(
    channel: Channel,
    frame: Frame,
    row: int,
    spectrum: Spectrum,
    shape: Moments,
    low_hz: float,
    levels: list[float],
) -> Measured:
    unit, least = channel.unit or "", 1e-6 * shape.rms
    calibrated, scale = unit in M_S2_PER_UNIT, M_S2_PER_UNIT.get(unit, 1.0)
    velocity, (peak_velocity, envelope, low, flow, high) = velocity_rms(spectrum, low_hz), levels
    # A blow raises the whole floor of a spectrum, so the floor is scaled to the frame's usual moment.
    high *= min(shape.usual_roughness / shape.roughness, 1)
    floors = {LOW_FLOOR: low, FLOW: flow, Feature("high_floor", top_khz(spectrum)): high}
    return Measured(
        channel.name, "m/s2" if calibrated else unit, calibrated, frame.sensors[row].lower_bound, scale,
        frame.samples[row], spectrum, shape, low_hz, velocity and 1000 * scale * velocity,
        1000 * scale * peak_velocity, scale * max(envelope, least),
        {feature: scale * max(level, least) for feature, level in floors.items()},
    )  # fmt: skip
