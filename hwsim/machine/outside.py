"""What a fan's sensors pick up that is not the fan: its surroundings, and their own faults."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import signal

from edge.records import Samples
from hwsim.machine.sources import Excitation, ExcitationLine, Motion, Place
from hwsim.surroundings import GROUND_HZ, sine, tone_g

FIXED = "fixed"
"""The name of a frequency of 1 Hz, for lines that do not follow the fan."""
GROUND_TONES = 128
"""Derived: one for each bin of a frame's spectrum, so that together they are noise."""
Effect = Callable[[Samples, Samples], Samples]
"""Takes one sensor's samples in g and their times, and gives what the sensor then delivers."""


def neighbour(at: Place, rpm: float) -> Excitation:
    """Another fan, heard through the floor. It gives 1 mm/s in all."""
    sizes = {1: 0.97, 2: 0.2, int(at.random.integers(6, 14)): 0.1}
    return Excitation(at.housing, [_through_the_floor(at, n * rpm / 60, mm_s) for n, mm_s in sizes.items()])


def foreign_tone(at: Place, hz: float) -> Excitation:
    return Excitation(at.housing, [_through_the_floor(at, hz, 1)])


def blast(at: Place) -> Excitation:
    """The ground shakes at all of its low frequencies, with 1 mm/s in all."""
    tones_hz = at.random.uniform(*GROUND_HZ, GROUND_TONES)
    return Excitation(at.housing, [_through_the_floor(at, hz, GROUND_TONES**-0.5) for hz in tones_hz])


def drive_tones(at: Place, switching_hz: float) -> Excitation:
    """The tones that an inverter causes in its motor, beside the switching frequency.

    Together they have 1 g RMS.
    """

    def lines() -> Iterator[ExcitationLine]:
        for side, g in {-4: 0.3, -2: 0.64, 2: 0.64, 4: 0.3}.items():
            mm_s = at.phase() * g * 2**0.5 / tone_g(1, switching_hz)
            multiples = {FIXED: switching_hz, at.rate("supply"): side}
            yield at.line(multiples, mm_s, Motion(1, 0.8, 0.5), "magnetic", 0.8, 0.2)

    return Excitation(at.housing, list(lines()))


def _through_the_floor(at: Place, hz: float, mm_s: float) -> ExcitationLine:
    return at.line({FIXED: hz}, mm_s * at.phase(), Motion(1, 0.8, 0.5), "outside", 0.85, 0.75)


class DetachedSensor:
    """A sensor that has come loose passes only the low frequencies."""

    def __init__(self, random: np.random.Generator, rate_hz: float) -> None:
        self._sections = signal.butter(4, random.uniform(200, 600), fs=rate_hz, output="sos")
        self._state, self._random = np.zeros((2, 2)), random

    def __call__(self, samples: Samples, _times_s: Samples) -> Samples:
        heard, self._state = signal.sosfilt(self._sections, samples, zi=self._state)
        return heard + self._random.normal(0, 3e-4, len(heard))


class SkiSlope:
    """Water in a connector makes the bias wander. That reads as a velocity which falls with frequency."""

    def __init__(self, random: np.random.Generator, rate_hz: float) -> None:
        self._pole = math.exp(-2 * math.pi * 0.5 / rate_hz)
        self._step_g = random.uniform(0.04, 0.2) * math.sqrt(1 - self._pole**2)
        self._state, self._random = np.zeros(1), random

    def __call__(self, samples: Samples, _times_s: Samples) -> Samples:
        steps = self._random.normal(0, self._step_g, len(samples))
        bias, self._state = signal.lfilter([1], [1, -self._pole], steps, zi=self._state)
        return samples + bias


@dataclass
class Hum:
    """A ground loop adds the mains frequency and its odd harmonics."""

    line_hz: float
    mm_s: float

    def __call__(self, samples: Samples, times_s: Samples) -> Samples:
        waves = (share * sine(n * self.line_hz * times_s) for n, share in {1: 1, 3: 0.3, 5: 0.15}.items())
        return samples + tone_g(self.mm_s, self.line_hz) * sum(waves)


@dataclass
class Bursts:
    """Shaking that comes every `period_s`, for the share `duty` of it. `mm_s` is its RMS over all time."""

    hz: float
    mm_s: float
    period_s: float
    duty: float

    def __call__(self, samples: Samples, times_s: Samples) -> Samples:
        gate = np.sin(np.pi * (times_s / self.period_s % 1 / self.duty).clip(0, 1)) ** 2
        tones_hz = self.hz * 2 ** (np.sqrt(np.arange(2, 10)) % 1 - 0.5)
        shaking = sum(tone_g(self.mm_s, hz) * sine(hz * times_s + hz) for hz in tones_hz)
        return samples + gate * shaking / math.sqrt(len(tones_hz) * 3 / 8 * self.duty)
