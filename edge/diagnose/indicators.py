"""Named numbers that together cover one sensor's spectrum, from 2 Hz to its top.

The velocity band falls into three parts, whose powers add up to the whole: the machine's own lines, all
other peaks, and the noise, in octaves. Above it there are only octaves. Overall levels are given as means
over the frame, and as peaks within it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from edge.diagnose.baseline.features import Feature
from edge.diagnose.drivetrain import Drivetrain
from edge.diagnose.measure import Measured, top_khz
from edge.diagnose.tones import LineBins, LineSet, Tone, VelocitySpectrum, line_bins, together
from edge.dsp.levels import VELOCITY_TOP_HZ, octave_powers, velocity_weights
from edge.dsp.spectra import FLOOR_BINS, Floats, noise_floor

LINES_TOP_HZ = 4 * VELOCITY_TOP_HZ
"""Convention. Lines are read up to here, as a gear's mesh may lie above the velocity band."""
FEWEST_TURNS = 10
"""Derived: with fewer, the half orders lie within the width of the whole ones."""
NOISE_TOP = 6.0
"""Derived: noise has a four-hundredth of its power above this many times its mean. The rest is a peak."""
VELOCITY, PEAK_VELOCITY, PEAKS = Feature("velocity"), Feature("peak_velocity"), Feature("peaks")
SUBSYNCHRONOUS, ORDER1 = Feature("subsynchronous"), Feature("order1")


@dataclass(frozen=True, slots=True)
class Indicators:
    """`lines` has the tones of each set, and is empty where the speed is not known.

    `peaks` is the power that stands over the noise in the velocity band, outside those lines, and
    `banded` the power that the octaves hold.
    """

    values: dict[Feature, float]
    lines: Mapping[str, Sequence[Tone]]
    power: Floats
    peaks: Floats
    banded: Floats


def indicators(
    channel: Measured, power: Floats, train: Drivetrain | None, sets: Sequence[LineSet], drift: float
) -> Indicators:
    """`power` is the channel's, less what a faulty sensor adds. `train` is None without a known speed."""
    step_hz, lines = channel.spectrum.step_hz, dict[str, list[Tone]]()
    top, last = (min(int(hz / step_hz), len(power)) for hz in (VELOCITY_TOP_HZ, LINES_TOP_HZ))
    if not (
        channel.velocity and train and FEWEST_TURNS * step_hz <= train.shaft_hz <= channel.spectrum.top_hz / 3
    ):
        train = None
    measures, bins = _wanted_lines(train, tuple(sets), step_hz, last, drift) if train else ((), None)
    # The floor of a block of bins depends on the next block too.
    floor = noise_floor(power[: min(max(top, bins.reach if bins else 0) + 2 * FLOOR_BINS, last)])
    banded = power.copy()
    np.minimum(banded[:top], NOISE_TOP * floor[:top], out=banded[:top])
    peaks = power[:top] - banded[:top]
    if train and bins:
        velocity = VelocitySpectrum(power[: min(bins.reach, last)], step_hz, 1000 * channel.scale)
        for measure, tone in zip(measures, velocity.tones(bins, floor), strict=True):
            if tone.rms:
                lines.setdefault(measure, []).append(tone)
        lines["subsynchronous"] = [velocity.subsynchronous_peak(train.shaft_hz)]
        taken = bins.taken[bins.taken < last]
        peaks[taken[taken < top]] = 0
        banded[taken] = np.minimum(banded[taken], NOISE_TOP * _floor_under(taken, floor, drift))

    values = _overall(channel, power) | channel.floors | octaves(channel, banded)
    if lines:
        values |= {Feature(measure): together(tones) for measure, tones in lines.items()}
        values[SUBSYNCHRONOUS] *= lines["subsynchronous"][0].clear
        values[PEAKS] = velocity_of(channel, peaks)
    return Indicators({f: value for f, value in values.items() if value > 0}, lines, power, peaks, banded)


def _floor_under(bins: np.ndarray, floor: Floats, drift: float) -> Floats:
    """A line that a moving speed has spread lifts the floor too, so the floor is then read beside it."""
    offsets = (-2 * FLOOR_BINS, 0, 2 * FLOOR_BINS) if drift else (0,)
    return floor.take(np.add.outer(offsets, bins), mode="clip").min(axis=0)


def octaves(channel: Measured, power: Floats) -> dict[Feature, float]:
    return {
        _octave(hz): channel.scale * mean_square**0.5
        for hz, mean_square in octave_powers(power, channel.spectrum.step_hz).items()
    }


def velocity_of(channel: Measured, power: Floats) -> float:
    """The velocity of the first bins of the channel's power, or of a part of it."""
    weights = velocity_weights(len(channel.spectrum.bins), channel.spectrum.step_hz, channel.low_hz)
    count = min(len(weights), len(power))
    return 1000 * channel.scale * float(power[:count] @ weights[:count]) ** 0.5


def _overall(channel: Measured, power: Floats) -> dict[Feature, float]:
    """The peak of the high frequencies is that of their noise, so a steady tone does not raise it."""
    spectrum, moments, at = channel.spectrum, channel.moments, top_khz(channel.spectrum)
    values = {
        Feature("acceleration", at): channel.scale * moments.usual_rms,
        Feature("kurtosis", at): moments.usual_kurtosis,
        Feature("peak_high", at): channel.floors[channel.high_floor]
        * moments.peak_roughness
        / moments.usual_roughness,
    }
    if channel.velocity:
        values[PEAK_VELOCITY] = channel.peak_velocity
        values[VELOCITY] = channel.velocity if power is spectrum.power else velocity_of(channel, power)
    return values


@lru_cache(1)
def _wanted_lines(
    train: Drivetrain, sets: tuple[LineSet, ...], step_hz: float, last: int, drift: float
) -> tuple[Sequence[str], LineBins]:
    """The lines that lie well below bin `last`, and the name of each one's set."""
    top_hz = 0.9 * last * step_hz
    wanted = [(each.measure, hz) for each in sets for hz in each.hz(train) if 0 < hz < top_hz]
    measures, wanted_hz = zip(*wanted, strict=True)
    return measures, line_bins(wanted_hz, step_hz, train.shaft_hz, drift)


@cache
def _octave(hz: float) -> Feature:
    return Feature("octave", round(hz))
