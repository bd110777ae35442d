"""Damage does not heal: how bad it is, and what counts as its repair.

Lines fade as a spall spreads, slip onto a shaft harmonic, and sink under the noise of a slower fan. So an
alarm of damage stays until the level of the high frequencies shows that the part was changed.
"""

from dataclasses import replace

from edge.diagnose.baseline.law import SAME_SPEED, STEEPEST_POWER
from edge.diagnose.detect import DEADBAND
from edge.diagnose.limits import MARKED_SHARE, SEVERITY_GROWTH, grade
from edge.diagnose.record import PLAIN_CHANGE
from edge.diagnose.sensor import Sensor
from edge.records import M_S2_PER_UNIT, DamageSize

REPAIRED_GROWTH = 1.5
"""Tuned. A repaired bearing is within this ratio of its baseline."""
REPAIRED_DROP = 2.0
"""Convention: 6 dB. With no baseline, a repair lowers the level by this much."""
FADING_POWER = 4.0
"""Convention. Impacts may fade with speed to this power, which is more than any force does."""
SLOWEST_REPAIR = 0.75
"""Convention. Below this share of the speed at which the damage was worst, silence proves nothing."""


def grades(sensor: Sensor) -> tuple[float, ...]:
    """The levels of the high frequencies at which damage is marked and severe. Empty if nothing grades it.

    With no baseline, the level that first alarmed is used instead.
    """
    channel, size, rpm, ways = sensor.channel, sensor.record.damage, sensor.speed.rpm, []
    if sensor.growth:
        ways.append([channel.envelope / sensor.growth * ratio for ratio in SEVERITY_GROWTH])
    elif size:
        faster = max(rpm / size.first_rpm, 1) if rpm and size.first_rpm else 1
        ways.append([size.first * faster**STEEPEST_POWER * ratio for ratio in SEVERITY_GROWTH])
    if channel.calibrated:
        # The low frequencies take a part of the limit, and the high ones may have the rest.
        low = max((channel.scale * channel.moments.usual_rms) ** 2 - channel.envelope**2, 0)
        most = sensor.limits.acceleration_g * M_S2_PER_UNIT["g"]
        ways.append([max((share * most) ** 2 - low, 1e-12) ** 0.5 for share in (MARKED_SHARE, 1)])
    return tuple(map(min, zip(*ways, strict=True)))


def severity(sensor: Sensor) -> str:
    return grade((sensor.channel.envelope, grades(sensor)))


def next_size(sensor: Sensor, seen: bool, disturbed: bool) -> DamageSize:
    """Only damage that is `seen` shows what its level is at a lower speed.

    The worst level rises by steps, so that the end of a few loud seconds does not look like a repair.
    """
    now, rpm, size = sensor.channel.envelope, sensor.speed.rpm, sensor.record.damage
    if not size:
        return DamageSize(now, rpm, now, rpm)
    if disturbed or now <= size.worst * (_fading(size, rpm) if seen else 1):
        return size
    return replace(size, worst=min(now, PLAIN_CHANGE**0.5 * size.worst), worst_rpm=rpm)


def is_repaired(sensor: Sensor) -> bool:
    """Whether the level alone shows a repair.

    Grease lowers the level too, so after it only a logged repair counts.
    """
    level, growth, size, rpm = sensor.channel.envelope, sensor.growth, sensor.record.damage, sensor.speed.rpm
    if sensor.record.greased_over or (growth or 0) > REPAIRED_GROWTH:
        return False
    if size is None:
        return growth is not None
    if (fading := _fading(size, rpm)) < SLOWEST_REPAIR**FADING_POWER:
        return False
    if not growth:
        fallen = size.worst * fading > REPAIRED_DROP * level and level < DEADBAND**0.5 * size.first
        return fallen and severity(sensor) == "slight"
    return _is_back_at_the_baseline(sensor, size, growth)


def _is_back_at_the_baseline(sensor: Sensor, size: DamageSize, growth: float) -> bool:
    """At another speed, the baseline may be only what the law allows. The level must then have fallen."""
    level, rpm, noise = sensor.channel.envelope, sensor.speed.rpm, sensor.checks[sensor.channel.high_floor]
    usual = growth < 1 / DEADBAND
    if not (rpm and size.first_rpm) or abs(rpm / size.first_rpm - 1) < SAME_SPEED:
        return usual or level * growth < size.worst
    learnt_here = bool(noise.usual) and noise.usual == noise.least_usual
    return size.worst * _fading(size, rpm) > PLAIN_CHANGE * level or (learnt_here and usual)


def _fading(size: DamageSize, rpm: float | None) -> float:
    """How much of the damage's level this speed may leave."""
    return min(rpm / size.worst_rpm, 1) ** FADING_POWER if rpm and size.worst_rpm else 1.0
