"""An induction motor's faults: twice the supply's frequency, pole-pass sidebands, and rotor-bar pass."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge.diagnose.baseline.law import SAME_SPEED
from edge.diagnose.detect import DEADBAND, Check
from edge.diagnose.faults import Fault
from edge.diagnose.indicators import velocity_of
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.shaft_lines import DOMINANT
from edge.diagnose.tones import PROMINENT, LineSet, Tone, together

SIDEBAND = 0.1
"""Convention: 20 dB under the 1× line. Broken bars give a pair of pole-pass sidebands larger than this."""
BEATS = 5
"""Derived: a spectrum must hold this many beats to separate a sideband from its line."""
POLE_PASS_ERROR = 0.2
"""Derived: the slip is a small difference of two speeds, and moves with the load by this share."""
BROKEN_BARS = ("order1", "order2", "peaks", "low", "bar_pass", "electrical")
"""The groups that broken rotor bars raise."""


def rule(sensor: Sensor, _others: Sequence[Sensor]) -> Iterator[Claim]:
    if (checks := sensor.exceeding("electrical")) and (line := _twice_the_supply(sensor)):
        near = [
            each.feature.group for each in sensor.exceeding("order2", "harmonics") if each.value < line.rms
        ]
        yield sensor.claim("electrical", checks, "electrical", "peaks", *near, tones=(line,))
    elif (checks := sensor.exceeding("bar_pass")) and sensor.size("bar_pass") > DOMINANT * checks[0].value:
        tones = tuple(tone for tone in sensor.tones("bar_pass") if tone.clear)
        yield sensor.claim(
            "electrical", checks, "bar_pass", "peaks", tones=tones, signs="A rotor bar may be loose."
        )
    elif (checks := _at_the_first_order(sensor)) and (share := _pole_pass_sidebands(sensor)) >= SIDEBAND:
        signs = (
            f"The 1× line throbs at the pole-pass rate, with sidebands of {share:.0%} of its size,"
            " as it does with broken rotor bars."
        )
        yield sensor.claim(
            "electrical", checks, *BROKEN_BARS, tones=tuple(sensor.tones("order1")), signs=signs
        )
    elif not _has_stopped_throbbing(sensor):
        yield sensor.claim("electrical", sensor.exceeding(*BROKEN_BARS), *BROKEN_BARS, supports=True)
    elif checks := _hidden_in_a_harmonic(sensor):
        yield sensor.claim("electrical", checks, "order2", "harmonics", supports=True)


def _hidden_in_a_harmonic(sensor: Sensor) -> tuple[Check, ...]:
    """A slower motor slips less, so the line at twice the supply's frequency may merge with a harmonic."""
    found_rpm = sensor.record.alarm_rpm.get("electrical", 0) * ("electrical" in sensor.alarmed)
    slower = (sensor.speed.rpm or found_rpm) < (1 - SAME_SPEED) * found_rpm
    return sensor.exceeding("order2", "harmonics") if slower else ()


def _at_the_first_order(sensor: Sensor) -> tuple[Check, ...]:
    """What has grown and could be the 1× line or its sidebands.

    A line elsewhere is not. Nor is one that is larger than the 1× line, as a throb cannot make it.
    """
    if not (checks := sensor.exceeding("order1", "peaks")) or not (
        sensor.train and sensor.train.pole_pass_hz
    ):
        return ()
    peaks, step_hz = sensor.indicators.peaks, sensor.channel.spectrum.step_hz
    near = abs(np.arange(len(peaks)) * step_hz - sensor.shaft_hz) < 3 * (sensor.train.pole_pass_hz + step_hz)
    beside = velocity_of(sensor.channel, peaks * near)
    once = together(sensor.tones("order1"))
    return tuple(
        each for each in checks if each.feature.group == "order1" or DOMINANT * each.value < beside < once
    )


def _twice_the_supply(sensor: Sensor) -> Tone | None:
    """A large harmonic of the shaft right beside it spills into its bins."""
    line = max(sensor.tones("electrical"), key=lambda tone: tone.rms)
    width_hz = 3 * sensor.channel.spectrum.step_hz
    beside = (
        tone
        for m in ("order2", "harmonics", "blade_pass")
        for tone in sensor.tones(m)
        if abs(tone.hz - line.hz) < width_hz
    )
    return line if line.clear and line.rms > together(beside) else None


def _pole_pass_sidebands(sensor: Sensor) -> float:
    """The smaller of the two sidebands over the 1× line, or 0.

    A neighbour's line lies on one side only. A speed that swings makes sidebands of its own.
    """
    train = sensor.train
    if not (train and train.pole_pass_hz and train.shaft_hz == train.motor_hz and sensor.speed.is_constant):
        return 0.0
    if not (spectrum := sensor.record.recent.long_signal.spectrum(BEATS / train.pole_pass_hz)):
        return 0.0
    power, step_hz = spectrum.power, spectrum.step_hz
    centre, apart = train.shaft_hz / step_hz, train.pole_pass_hz / step_hz
    around = power[max(round(centre - 3 * apart), 0) : round(centre + 3 * apart) + 1]
    line, *sidebands = (
        float(power[round(at - reach) : round(at + reach) + 1].max(initial=0))
        for at, reach in (
            (centre, 1),
            *((centre + side * apart, POLE_PASS_ERROR * apart) for side in (-1, 1)),
        )
    )
    clear = line and min(sidebands) > PROMINENT / 2 * np.median(around)
    return (min(sidebands) / line) ** 0.5 if clear else 0.0


def _has_stopped_throbbing(sensor: Sensor) -> bool:
    """A large 1× line is the motor's, until a long spectrum has shown that it has no sidebands."""
    train = sensor.train
    large = any(each.strength >= DEADBAND for each in sensor.groups.get("order1", ()))
    if not (large and train and "electrical" in sensor.alarmed):
        return True
    if not (train.pole_pass_hz and sensor.speed.is_constant):
        return sensor.speed.is_constant
    seen = sensor.record.recent.long_signal.spectrum(BEATS / train.pole_pass_hz)
    return bool(seen) and _pole_pass_sidebands(sensor) < DEADBAND * SIDEBAND


LINES = (
    LineSet("electrical", lambda train: train.twice_supply_hz, 0.35),
    LineSet(
        "bar_pass",
        lambda train: (
            [train.bar_pass_hz + k * train.twice_supply_hz[0] for k in (0, -1, 1)]
            if train.bar_pass_hz
            else []
        ),
        0.35,
    ),
)
FAULT = Fault(
    52,
    rule,
    ("electrical", "bar_pass", "order1"),
    LINES,
    also_absent=lambda sensor: all(claim.cause != "electrical" for claim in sensor.claims),
    clears_by=("electrical", "bar_pass"),
)
