"""Which of the rotors in one casing turns.

Each sensor hears them all, and their 1× lines lie too close to separate. Only the blade pass is a rotor's
own.
"""

import math
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from edge.config import Config
from edge.diagnose.baseline.features import Feature
from edge.diagnose.drivetrain import supplies_hz
from edge.diagnose.measure import Measured
from edge.diagnose.speed.noise import INTACT, LOST, Noise
from edge.diagnose.speed.search import FEWEST_TURNS, ON_A_DRIVE, PLAIN_SHAFT, is_same_speed
from edge.diagnose.speed.tracking import Tracker
from edge.diagnose.tones import PROMINENT
from edge.dsp.shaft import Rotation, between_bins, from_harmonic
from edge.dsp.spectra import HANN_BINS, Floats, highest_prominence
from edge.records import Samples

BLADE_PASS = Feature("blade_pass")
SKIRT = 0.1
"""Derived: from 1.3 bins beside a line, the window leaves under this share of its power."""
FAINT = 0.05
"""Convention: 26 dB. A line this far under another rotor's blade pass is that rotor's harmonic."""
SAME_SLIP = 0.02
"""Convention. A motor's slip keeps it within this share of the speed that is expected."""
HELD_SPEED = 0.005
"""Derived: less than any motor's slip, which is all that may part a blade pass from the supply's hum."""
HUM_ORDERS = (1, 2, 3, 4, 6)
"""Convention. A motor and a rectifier hum at these multiples of the supply's frequency."""


class BladePass(NamedTuple):
    """`velocity` is its size at `channel`. `height` is its power over the noise, and `shaft_height` 1×'s."""

    shaft_hz: float
    velocity: float
    height: float
    shaft_height: float
    channel: Measured
    expected: bool

    def rotation(self, blades: int) -> Rotation:
        """The 1× line beats, so the angle is taken from the blades."""
        return from_harmonic(self.channel.spectrum, self.shaft_hz, blades) or Rotation(self.shaft_hz)


class BladePasses(NamedTuple):
    """At one rotor's sensors. `other` is None unless it is plain enough to show that the sensors can hear."""

    own: BladePass | None
    other: BladePass | None


class _Rotor(NamedTuple):
    blades: int
    nominal_hz: float
    expected_hz: float = 0.0


def blade_passes(config: Config, tracker: Tracker, expected_hz: float) -> BladePasses:
    """`config` is one rotor's, so its `rotors` are the others. `expected_hz` is its speed, or 0."""
    rotors = [_Rotor(config.machine.blades or 0, (config.machine.rpm or 0) / 60, expected_hz)]
    rotors += [_Rotor(each.blades, each.rpm / 60) for each in config.rotors]
    noise, supplies = tracker.noise, supplies_hz(config.machine)
    heights = _heights(noise.channels, rotors)
    candidates = [_own(_candidates(noise.channels, heights, each, rotors), each, supplies) for each in rotors]
    shafts_hz = {each.shaft_hz for found in candidates for each in found if each.shaft_height >= PLAIN_SHAFT}
    others = [
        _likeliest(found, rotor, shafts_hz) for found, rotor in zip(candidates[1:], rotors[1:], strict=True)
    ]
    possible = [each for each in candidates[0] if _is_possible(each, others, tracker)]
    return _compared(_likeliest(possible, rotors[0], shafts_hz), others, noise)


def _is_possible(line: BladePass, others: Sequence[BladePass | None], tracker: Tracker) -> bool:
    """Rotors mostly run at one speed, so another's speed is possible even if the last one was mistaken."""
    alike = any(each and is_same_speed(line.shaft_hz, each.shaft_hz) for each in others)
    return (
        line.expected
        or tracker.may_turn_at(line.shaft_hz)
        or (alike and tracker.noise.is_intact(line.shaft_hz))
    )


def _compared(own: BladePass | None, others: Sequence[BladePass | None], noise: Noise) -> BladePasses:
    plain = (each for each in others if each and each.height >= PLAIN_SHAFT)
    other = max(plain, key=lambda each: each.velocity, default=None)
    return BladePasses(None if own and other and _is_faint(own, other, noise) else own, other)


def _heights(channels: Sequence[Measured], rotors: Sequence[_Rotor]) -> Floats:
    """Each bin's power over the noise, as far as any blade pass may reach."""
    top_hz = 1.1 * ON_A_DRIVE[1] * max(each.blades * each.nominal_hz for each in rotors)
    return highest_prominence((each.spectrum for each in channels), top_hz)


def _is_faint(own: BladePass, other: BladePass, noise: Noise) -> bool:
    """So faint a line is only a harmonic of the other rotor."""
    usual = noise.least_usual(own.channel, BLADE_PASS, own.shaft_hz) or 0
    faint = min(FAINT * other.velocity, INTACT * usual or math.inf)
    return own.velocity < max(faint, LOST * min(usual, other.velocity))


def _own(lines: Sequence[BladePass], rotor: _Rotor, supplies: Sequence[float]) -> list[BladePass]:
    return [each for each in lines if not _is_foreign(each, rotor, supplies)]


def _is_foreign(line: BladePass, rotor: _Rotor, supplies: Sequence[float]) -> bool:
    """The supply's hum, or the second harmonic of a slower blade pass. Either may meet a windmill's lines."""
    line_hz, step_hz = rotor.blades * line.shaft_hz, line.channel.spectrum.step_hz
    if any(abs(k * hz - line_hz) < step_hz for hz in supplies for k in HUM_ORDERS):
        return abs(line.shaft_hz / (rotor.expected_hz or rotor.nominal_hz) - 1) > HELD_SPEED
    half = _velocity(line.channel, round(line_hz / 2 / step_hz))
    return not _is_usual(line, rotor) and half > 2 * line.velocity


def _is_usual(line: BladePass, rotor: _Rotor) -> bool:
    """Whether it lies at the expected speed or the nominal one."""
    return line.expected or abs(line.shaft_hz / rotor.nominal_hz - 1) < SAME_SLIP


def _likeliest(candidates: Sequence[BladePass], rotor: _Rotor, shafts_hz: Set[float]) -> BladePass | None:
    """A faster shaft's harmonic looks like a blade pass whenever noise or a stall cell lies at its 1×."""

    def is_a_harmonic(line: BladePass) -> bool:
        line_hz, step_hz = rotor.blades * line.shaft_hz, line.channel.spectrum.step_hz
        faster = (hz for hz in shafts_hz if line_hz / hz < rotor.blades - 0.5)
        return any(abs(math.remainder(line_hz, hz)) < step_hz for hz in faster)

    def rank(line: BladePass) -> tuple[bool, bool, float]:
        return (
            _is_usual(line, rotor) or line.shaft_height >= PLAIN_SHAFT,
            not is_a_harmonic(line),
            line.velocity,
        )

    return max((each for each in candidates if any(rank(each)[:2])), key=rank, default=None)


def _candidates(
    channels: Sequence[Measured], heights: Floats, rotor: _Rotor, every: Sequence[_Rotor]
) -> list[BladePass]:
    """The peaks that have a 1× line at their frequency over the blades, or that lie where they are expected.

    Elsewhere, a peak is another order of a shaft if a far higher line lies at its frequency over that order.
    """
    step_hz, inner, blades = channels[0].spectrum.step_hz, heights[1:-1], rotor.blades
    peaks = np.flatnonzero((inner >= PROMINENT) & (inner >= heights[:-2]) & (inner > heights[2:])) + 1
    peaks = peaks[
        (peaks >= FEWEST_TURNS * blades) & (peaks * step_hz <= ON_A_DRIVE[1] * blades * rotor.nominal_hz)
    ]
    exact = between_bins(heights, peaks)

    def height_over(order: int) -> Samples:
        return np.exp(np.interp(exact / order, np.arange(len(heights)), np.log(heights + 1e-30)))

    orders = {blades - 1, blades + 1, *(each.blades for each in every)}
    rivals, shafts = np.max([height_over(order) for order in orders], axis=0), height_over(blades)
    shafts_hz = exact * step_hz / blades
    expected = abs(shafts_hz - rotor.expected_hz) < SAME_SLIP * rotor.expected_hz
    fits = expected | ((shafts >= PROMINENT) & (rivals <= shafts / SKIRT))
    columns = (each[fits].tolist() for each in (peaks, shafts_hz, heights[peaks], shafts, expected))
    return [
        BladePass(hz, _velocity(channel, peak), height, shaft_height, channel, is_expected)
        for peak, hz, height, shaft_height, is_expected in zip(*columns, strict=True)
        for channel in channels
    ]


def _velocity(channel: Measured, peak: int) -> float:
    """In the unit of the indicators. A drive that hunts spreads the line over a hundredth to either side."""
    spectrum, reach = channel.spectrum, 2 + peak // 100
    rms = math.sqrt(spectrum.power[peak - reach : peak + reach + 1].sum() / HANN_BINS)
    return 1000 * channel.scale * rms / (2 * math.pi * peak * spectrum.step_hz)
