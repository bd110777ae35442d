"""Faults of a sensor that only its spectrum shows. Each claims its own band or lines, and no more."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge.diagnose.baseline.learning import FIRST_GROWTH
from edge.diagnose.detect import DEADBAND, Check
from edge.diagnose.drivetrain import Drivetrain
from edge.diagnose.indicators import ORDER1, PEAK_VELOCITY, PEAKS, SUBSYNCHRONOUS, VELOCITY, velocity_of
from edge.diagnose.measure import FLOW, ISO_LOW_HZ, LOW_FLOOR
from edge.diagnose.sensor import NEIGHBOUR_SHARE, Claim, Sensor
from edge.diagnose.speed.estimates import Confidence
from edge.diagnose.speed.noise import INTACT, LOST
from edge.diagnose.speed.tracking import SLOWED_LEVEL
from edge.dsp.levels import LOWEST_HZ
from edge.dsp.shaft import PROMINENT, between_bins
from edge.dsp.spectra import Floats, noise_quantile

SHARED = 0.1
"""Convention: 20 dB. Real vibration at one bearing reaches another sensor with at least this share."""
SLOPE = 4.0
"""Derived: a wandering bias has far more than this many times the power below 2 Hz that it has at 7 Hz."""
MAINS_ERROR = 0.002
"""Convention. A public grid stays within this share of its nominal frequency."""


def clipping(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    """Clipping makes every level and line untrue, and has its own alarm. The velocity is a lower bound."""
    if sensor.channel.clipped:
        yield Claim("clipping", sensor.name, frozenset(sensor.checks))


def ski_slope(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A wet connector or an overloaded sensor makes the bias wander, so the spectrum rises towards 0 Hz.

    Every sensor drifts a little. Below the alarm limit that is harmless, and only the slope is left out.
    """
    if not sensor.unexplained or (slope := _slope(sensor)) is None:
        return
    size, usual = velocity_of(sensor.channel, slope), sensor.checks[VELOCITY].usual
    harmless = size < (
        sensor.limits.mm_s.alarm if sensor.channel.calibrated else FIRST_GROWTH * (usual or np.inf)
    )
    at_others = [
        velocity_of(each.channel, own) if (own := _slope(each)) is not None else 0 for each in others
    ]
    certain = not harmless and (_alone(size, at_others) or _is_overloaded(sensor))
    power, step_hz = sensor.indicators.power, sensor.channel.spectrum.step_hz
    rest = np.where(power < PROMINENT * slope, np.float32(1e-6) * power, power - slope)
    rest[: int(LOWEST_HZ / step_hz)] = 0
    if not certain:  # no fan moves as far as the lowest part of the slope implies, but the rest may be real
        rest[int(ISO_LOW_HZ / step_hz) :] = power[int(ISO_LOW_HZ / step_hz) :]
    if harmless:
        yield Claim("drift", sensor.name, frozenset([PEAK_VELOCITY, LOW_FLOOR]), rest=rest)
        return
    features = sensor.features("low", "overall") | {FLOW} | (set() if certain else {SUBSYNCHRONOUS, PEAKS})
    yield Claim(
        "ski_slope",
        sensor.name,
        features - {VELOCITY} if certain else features,
        rest=rest if certain else None,
        in_doubt=not certain,
    )


def _is_overloaded(sensor: Sensor) -> bool:
    """A damaged bearing explains a slope only if it is over the acceleration limit, and so severe anyway."""
    return bool(sensor.bearings and sensor.bearings.faults) and any(map(sensor.is_too_loud, sensor.checks))


def hum(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A ground loop adds the supply's frequency and its odd harmonics to one signal."""
    if not (sensor.unexplained and sensor.channel.velocity):
        return
    step_hz, power = sensor.channel.spectrum.step_hz, sensor.indicators.power
    usual = sensor.checks[VELOCITY].usual or np.inf
    least = NEIGHBOUR_SHARE * sensor.limits.mm_s.alarm if sensor.channel.calibrated else usual
    for supply_hz in sensor.supplies_hz:
        size = _line_at(sensor, supply_hz)
        if size < least or _apart_hz(sensor.train, supply_hz) < step_hz / 2:
            continue
        alone = _is_apart(sensor, supply_hz) and _alone(size, [_line_at(each, supply_hz) for each in others])
        rest = power.copy()
        for hz in np.arange(1, 8, 2) * supply_hz:
            rest[round(hz / step_hz) - 3 : round(hz / step_hz) + 4] *= 1e-6
        features = frozenset(each for each in sensor.features("overall") if each.measure != "velocity")
        signs = f"It is {size:.1f} mm/s at {supply_hz:g} Hz." * sensor.channel.calibrated
        overlapped = ("order2", "harmonics") * (_apart_hz(sensor.train, supply_hz) < 3 * step_hz)
        doubted = features | sensor.features("peaks", *overlapped)
        yield Claim(
            "hum",
            sensor.name,
            features if alone else doubted,
            signs=signs,
            rest=rest if alone else None,
            in_doubt=not alone,
        )


def deafness(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """A broad band is far under its reference, on a fan that is known to run.

    A quieter mine lowers the noise below the bearings' band too, but leaves the fan's own 1× line.
    Bursts make the noise between them read low. Noise that is still falling is a coasting fan's.
    """
    speed, moments = sensor.speed, sensor.channel.moments
    even = INTACT * moments.roughness < moments.usual_roughness and not _is_falling(sensor)
    told = speed.estimate.reported
    bands = 3 if speed.trusted and speed.estimate.confidence == Confidence.CERTAIN else 2
    if not (even and speed.settled and (told or any(is_intact(each, bands) for each in (sensor, *others)))):
        return
    if lost := _lost_bands(sensor, LOST):
        yield Claim("detached", sensor.name, frozenset(), lost)


def _is_falling(sensor: Sensor) -> bool:
    latest = sensor.record.recent.latest
    return len(latest) > 1 and sensor.channel.envelope < SLOWED_LEVEL * latest[-2][1]


def is_intact(sensor: Sensor, bands: int = 2) -> bool:
    """One of the highest `bands` of noise is as it was, or none was ever learnt."""
    checks = (sensor.checks[feature] for feature in list(sensor.channel.floors)[-bands:])
    return max((each.share_left for each in checks if each.share_left), default=1) >= INTACT


def _is_lost(check: Check | None, share: float) -> bool:
    return bool(check and check.share_left and check.share_left < share)


def hears_again(sensor: Sensor) -> bool:
    """No band is near the limit of deafness."""
    return not _lost_bands(sensor, LOST / DEADBAND**2)


def _lost_bands(sensor: Sensor, share: float) -> tuple[Check, ...]:
    bands = [sensor.channel.high_floor] + [LOW_FLOOR, FLOW] * _is_lost(sensor.checks.get(ORDER1), share)
    return tuple(sensor.checks[band] for band in bands if _is_lost(sensor.checks.get(band), share))


def _alone(size: float, at_others: Sequence[float]) -> bool:
    """Whether there are other sensors, and all show that the machine is calm.

    Nothing else can prove that the sensor is at fault.
    """
    return bool(at_others) and max(at_others) < SHARED * size


def _slope(sensor: Sensor) -> Floats | None:
    """The noise's power in each bin, if it falls with the square of frequency from below 2 Hz."""
    power, step_hz = sensor.indicators.power, sensor.channel.spectrum.step_hz
    first, last = int(LOWEST_HZ / step_hz), int(ISO_LOW_HZ / step_hz)
    if sensor.channel.low_hz > LOWEST_HZ or not sensor.channel.velocity:
        return None
    squares = np.arange(len(power), dtype=np.float32).clip(1) ** 2
    level = max(np.median((power * squares)[first:end]) for end in (2 * first, last)) / noise_quantile(0)
    steepness = SLOPE if "sensor" not in sensor.alarmed else SLOPE**0.5
    rises = power[1:first].mean() > steepness * np.median(power[2 * first : last])
    return np.float32(level) / squares if rises else None


def _line_at(sensor: Sensor, hz: float) -> float:
    """The velocity of a line that lies exactly there, or 0."""
    power, step_hz = sensor.indicators.power, sensor.channel.spectrum.step_hz
    at = round(hz / step_hz)
    if not 8 < at < len(power) - 8:
        return 0.0
    peak = at - 1 + int(power[at - 1 : at + 2].argmax())
    exact = abs(between_bins(power, np.array([peak]))[0] * step_hz - hz) < MAINS_ERROR * hz
    line = np.append(np.zeros(at - 2, np.float32), power[at - 2 : at + 3])
    return (
        velocity_of(sensor.channel, line)
        if exact and power[peak] > PROMINENT * np.median(power[at - 8 : at + 9])
        else 0.0
    )


def _is_apart(sensor: Sensor, supply_hz: float) -> bool:
    """Hum lies close to a harmonic of most motors. Its third harmonic then shows that it is hum."""
    least_hz = 3 * sensor.channel.spectrum.step_hz
    return any(
        _apart_hz(sensor.train, hz) > least_hz and _line_at(sensor, hz) for hz in (supply_hz, 3 * supply_hz)
    )


def _apart_hz(train: Drivetrain | None, hz: float) -> float:
    """Its distance from the nearest of the shaft's harmonics."""
    return abs(hz - max(round(hz / train.shaft_hz), 1) * train.shaft_hz) if train else np.inf
