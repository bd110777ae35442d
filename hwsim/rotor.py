"""A simulated rotor for balancing and for starts and stops, with a tachometer.

Its unbalance is a force that drives the modes of its supports. They are integrated in time, so a fast
change of speed delays and lowers their peaks, as on a real machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from edge.records import M_S2_PER_UNIT, Block, Channel, Samples, Stream

RATE_HZ = 2560.0
CHANNELS = (Channel("DE", "g"), Channel("NDE", "g"), Channel("tach", "V", "tachometer"))
_BLADES = 11


@dataclass(frozen=True)
class SupportMode:
    """`planes` is how much a weight in each plane drives it, and `sensors` how much each sensor feels it.

    With both at 1, a gram gives 0.01 × `amplification` mm/s at the resonance.
    """

    rpm: float
    amplification: float
    planes: tuple[float, float] = (1.0, 1.0)
    sensors: tuple[float, float] = (1.0, 0.7)


@dataclass(frozen=True)
class SimulatedRotor:
    """`unbalance_g` is for each plane, with its angle counted against the turning.

    `noise_g` is the RMS of the flow noise at the nominal speed, `rpm`.
    """

    modes: Sequence[SupportMode]
    unbalance_g: tuple[complex, complex] = (60.0, 0.0)
    rpm: float = 1480.0
    noise_g: float = 0.05

    def run(self, speeds_rpm: Samples, weights_g: Sequence[complex] = (0, 0), seed: int = 0) -> Block:
        """`speeds_rpm` has a speed for each sample."""
        random, load = np.random.default_rng(seed), (speeds_rpm / self.rpm) ** 2
        turns = random.random() + np.cumsum(speeds_rpm) / 60 / RATE_HZ
        turning, shaft = np.exp(2j * np.pi * turns), 2 * np.pi * speeds_rpm / 60
        mm_s2 = np.zeros((2, len(turns)))
        for mode in self.modes:
            natural = 2 * np.pi * mode.rpm / 60
            heavy_spot = np.conj(np.add(self.unbalance_g, weights_g) @ mode.planes)
            force = 0.01 * 2**0.5 / natural * shaft**2 * (heavy_spot * turning).real
            system = signal.bilinear([1, 0, 0], [1, natural / mode.amplification, natural**2], RATE_HZ)
            mm_s2 += np.outer(mode.sensors, signal.lfilter(*system, force))
        others = 0.01 * (turning**2).imag + 0.1 * (turning**_BLADES).imag
        noise = (self.noise_g * load + 3e-4) * random.standard_normal(mm_s2.shape)
        samples = mm_s2 / 1000 / M_S2_PER_UNIT["g"] + others * load + noise
        pulses = 5.0 * (turns % 1 < 0.1) + 0.01 * random.standard_normal(len(turns))
        return Block(Stream(RATE_HZ, CHANNELS), 0, np.vstack((samples, pulses)))

    def steady(self, seconds: float, weights_g: Sequence[complex] = (0, 0), seed: int = 0) -> Block:
        """At the nominal speed, which wanders a little, after the modes have settled."""
        times_s = np.arange((seconds + 3) * RATE_HZ) / RATE_HZ
        whole = self.run(self.rpm * (1 + 0.001 * np.sin(times_s + seed)), weights_g, seed)
        return Block(whole.stream, 0, whole.samples[:, round(3 * RATE_HZ) :])

    def coast_down(self, seconds: float, seed: int = 0) -> Block:
        """Ten steady seconds, and then `seconds` in which the speed falls to a tenth."""
        times_s = np.arange(-10 * RATE_HZ, seconds * RATE_HZ) / RATE_HZ
        return self.run(self.rpm * 0.1 ** (times_s.clip(0) / seconds), seed=seed)

    def run_up(self, seconds: float, seed: int = 0) -> Block:
        """An even ramp from rest, and then ten steady seconds."""
        times_s = np.arange(-2 * RATE_HZ, (seconds + 10) * RATE_HZ) / RATE_HZ
        return self.run(self.rpm * (times_s / seconds).clip(0, 1), seed=seed)
