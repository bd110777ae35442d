"""One accelerometer's part of a frame, measured once for all the rules."""

from dataclasses import dataclass

import numpy as np

from edge.diagnose.baseline import HIGH_OCTAVE, LOW_OCTAVE
from edge.diagnose.frames import Frame, Levels
from edge.diagnose.limits import Limits
from edge.dsp.levels import Moments, moments, octave_powers, velocity_rms
from edge.dsp.spectra import Spectrum, transform
from edge.records import M_S2_PER_UNIT, Line

SHORTEST = 256


@dataclass(frozen=True, slots=True)
class Measured:
    """`scale` takes the samples to m/s2 if the channel is `calibrated`, and else is 1.

    `velocity` is then in mm/s. A `clipped` channel gives lower bounds.
    """

    name: str
    unit: str
    calibrated: bool
    clipped: bool
    scale: float
    spectrum: Spectrum
    moments: Moments
    velocity: float | None

    @property
    def subject(self) -> str:
        """What a baseline knows it by. The same sensor in another unit is another subject."""
        return f"{self.name.casefold()} [{self.unit}]"

    @property
    def rms(self) -> float:
        return self.scale * self.moments.rms

    @property
    def vital_signs(self) -> tuple[float, ...]:
        """Cheap to take, and one of them moves with almost any change in the machine."""
        return self.rms, self.velocity or 0.0, self.moments.kurtosis, self.moments.roughness

    def levels(self, limits: Limits, markers: tuple[Line, ...]) -> Levels:
        rms, peak, kurtosis, *_ = self.moments
        crest, peakedness = (None, None) if self.clipped else (peak / rms, kurtosis)
        if not self.calibrated:
            return Levels(self.name, crest_factor=crest, kurtosis=peakedness, markers=markers)
        to_g = self.scale / M_S2_PER_UNIT["g"]
        zone = None if self.velocity is None else limits.zone(self.velocity)
        return Levels(self.name, self.velocity, rms * to_g, peak * to_g, crest, peakedness, zone, markers)

    def features(self, rate_hz: float) -> dict[str, float]:
        """Bands and levels for the baseline. Those of the whole band hold for one sample rate only."""
        features = {
            f"{LOW_OCTAVE if hz < 1000 else HIGH_OCTAVE} at {hz:.0f} Hz": self.scale * power**0.5
            for hz, power in octave_powers(self.spectrum).items()
        }
        up_to = f"up to {rate_hz / 2000:.2g} kHz"
        features[f"acceleration {up_to}"] = self.scale * self.moments.usual_rms
        features[f"kurtosis {up_to}"] = self.moments.usual_kurtosis
        if self.velocity:
            features["velocity"] = self.velocity
        return features


def measure(frame: Frame, low_hz: float) -> list[Measured]:
    """The channels that can be believed, wholly or as lower bounds."""
    rows = [row for row, health in enumerate(frame.sensors) if health.trusted or health.lower_bound]
    if not rows or frame.samples.shape[1] < SHORTEST:
        return []
    channels, measured = frame.stream.accelerometers, []
    with np.errstate(all="ignore"):  # what is not finite is left out below
        spectra = transform(frame.samples, frame.stream.rate_hz)
        for row in rows:
            name, unit, shape = channels[row].name, channels[row].unit or "", moments(frame.samples[row])
            if not 1e-12 < shape.rms < 1e12:
                continue
            calibrated, scale = unit in M_S2_PER_UNIT, M_S2_PER_UNIT.get(unit, 1.0)
            velocity = velocity_rms(spectra[row], low_hz)
            measured.append(
                Measured(
                    name, "m/s2" if calibrated else unit, calibrated, frame.sensors[row].lower_bound,
                    scale, spectra[row], shape, velocity and 1000 * scale * velocity,
                )
            )  # fmt: skip
    return measured
