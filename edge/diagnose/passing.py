"""Passing causes that shake a healthy fan's sensors. They claim nothing: they only make an alarm wait.

Each has a size and a longest time. `alarms/recurrence.py` holds them all to a share of the time.
"""

from collections.abc import Callable
from typing import NamedTuple

from edge.diagnose.baseline.features import LEVEL_MARGIN, LINE_MARGIN
from edge.diagnose.harmless import may_be_a_twin
from edge.diagnose.indicators import VELOCITY, velocity_of
from edge.diagnose.sensor import NEIGHBOUR_SHARE, Sensor
from edge.diagnose.shaft_lines import DOMINANT
from edge.diagnose.tones import PROMINENT, together
from edge.dsp.spectra import noise_floor

PASSING_S = 25.0
"""Convention. The longest time for a round of blasting, a passing vehicle or a fitter's hammering."""
BLAST_MM_S = 30.0
"""Convention. Blasts near plant are designed to stay well under this."""
BLOW_G = 200.0
"""Convention. The peak of a hammer's blow beside a sensor."""
BLOW_S = 0.008
"""Derived: a housing's ringing has less energy than its peak would have in this time."""
UNEVEN_KURTOSIS = 4.5
"""Convention: half as much again as Gaussian noise has. A rough bearing's noise is even."""
RESONANCE_S = 45.0
"""Convention. Even a heavy fan coasts through a resonance in this time."""
RESONANCE_SHUTDOWNS = 2.0
"""Convention. A resonance over this many times the shutdown limit does harm even in passing."""


class Passing(NamedTuple):
    """Unless it `comes_in_rounds`, only its seconds count towards its share of the time."""

    fits: Callable[[Sensor, bool, float], bool]
    longest_s: float
    comes_in_rounds: Callable[[Sensor], bool] = lambda _: True


def passing_cause(sensor: Sensor, high: bool, mm_s: float) -> Passing | None:
    """The passing cause that may explain a finding, if there is one.

    The finding is in the `high` frequencies, or else is one that the fan's own lines would confirm at `mm_s`.
    """
    return next((cause for cause in PASSING_CAUSES if cause.fits(sensor, high, mm_s)), None)


def is_shaken(sensor: Sensor) -> bool:
    """Whether the velocity has jumped outside the fan's own lines, by more than rough high frequencies
    explain.
    """
    velocity, envelope = sensor.record.recent.calm
    leapt = sensor.velocity > velocity * max(LEVEL_MARGIN, sensor.channel.envelope / envelope / LINE_MARGIN)
    return leapt and _in_lines(sensor) < DOMINANT * sensor.velocity


def is_shaken_by_noise(sensor: Sensor) -> bool:
    """Whether its velocity is over the limit, and not in the fan's own lines."""
    velocity = sensor.checks.get(VELOCITY)
    return bool(velocity and velocity.over_limit and _in_lines(sensor) < DOMINANT * velocity.value)


def outside_lines(sensor: Sensor) -> float:
    """The velocity that is not in the fan's own lines."""
    return float(max(sensor.velocity**2 - _in_lines(sensor) ** 2, 0) ** 0.5)


def _in_a_ramp(sensor: Sensor, _high: bool, _mm_s: float) -> bool:
    most = RESONANCE_SHUTDOWNS * sensor.limits.mm_s.shutdown
    return sensor.speed.moving and (sensor.channel.in_mm_s(sensor.velocity) or 0) < most


def _before_a_beat(sensor: Sensor, high: bool, _mm_s: float) -> bool:
    """A twin's beat takes time to show."""
    usual = sensor.checks[VELOCITY].usual if VELOCITY in sensor.checks else None
    small = sensor.velocity - (usual or 0) < NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm
    return not high and small and may_be_a_twin(sensor)


def _is_struck(sensor: Sensor, high: bool, mm_s: float) -> bool:
    moments, channel = sensor.channel.moments, sensor.channel
    uneven = (
        moments.peak_roughness > LEVEL_MARGIN * moments.usual_roughness
        or moments.usual_kurtosis > UNEVEN_KURTOSIS
    )
    within = (channel.in_g(channel.scale * moments.peak) or 0) < BLOW_G
    return uneven and within and (high or (_in_lines(sensor) < mm_s and _shakes_no_more_than_a_blast(sensor)))


def _shakes_no_more_than_a_blast(sensor: Sensor) -> bool:
    return (sensor.channel.in_mm_s(sensor.velocity) or 0) <= BLAST_MM_S


def _lasts_longer_than_a_blow(sensor: Sensor) -> bool:
    moments = sensor.channel.moments
    return (
        moments.rms**2 - moments.usual_rms**2
    ) / sensor.channel.spectrum.step_hz > BLOW_S * moments.peak**2


def _in_a_blast(sensor: Sensor, high: bool, mm_s: float) -> bool:
    """A machine shakes in its own lines. A blast shakes at all low frequencies, and rattles above them."""
    return _shakes_no_more_than_a_blast(sensor) and (is_shaken(sensor) if high else _in_lines(sensor) < mm_s)


def _in_lines(sensor: Sensor) -> float:
    """The velocity in the machine's lines or, where its speed is not known, in any lines."""
    if lines := sensor.indicators.lines:
        return together(
            tone
            for measure, tones in lines.items()
            if measure != "subsynchronous"
            for tone in tones
            if tone.clear
        )
    power = sensor.indicators.power[: len(sensor.indicators.peaks)]
    return velocity_of(sensor.channel, power * (power > PROMINENT / 2 * noise_floor(power, 32)))


PASSING_CAUSES = (
    Passing(_in_a_ramp, RESONANCE_S, lambda _: False),
    Passing(_before_a_beat, RESONANCE_S),
    Passing(_is_struck, PASSING_S, _lasts_longer_than_a_blow),
    Passing(_in_a_blast, PASSING_S),
)
