"""The housings' resonances, and the noise and impacts that ring them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.records import Samples
from hwsim.fan import Ramp
from hwsim.machine.layout import Housing
from hwsim.machine.sources import Excitation, Impacts
from hwsim.machine.synthesis import Singles, resonators, ring, white_noise
from hwsim.surroundings import tone_g

Cycles = Mapping[str, tuple[float, float, float]]
"""By named frequency, its turns as a polynomial in x, which goes from 0 to 1 over the samples."""

MODES_HZ = np.array([(20, 60), (400, 800), (1500, 2400), (3000, 4400)])
"""The range of each mode: the whole frame on its foundation, the casing, and two of the housing."""
DAMPING = np.array([0.4, 0.15, 0.06, 0.05])
RINGING = np.array([0, 0.05, 0.4, 1.0])
"""How far an impact in a bearing rings each mode."""
FRICTION = np.array([0, 0.1, 0.5, 0.85])
"""The same for the noise of its rolling."""
SENSOR_NOISE_G = 3e-4


@dataclass
class Active:
    """A source that is present. `scale` takes its lines to mm/s at size 1, and `gains` are their latest."""

    source: Excitation
    scale: float
    size: Ramp
    gains: Samples | None = None
    next_impact: float = 0.0


class Structure:
    """`slip` multiplies the rate of a defect's impacts, as no bearing rolls purely."""

    def __init__(
        self, housings: Sequence[Housing], rate_hz: float, healthy_mm_s: float, random: np.random.Generator
    ) -> None:
        self._random, self.slip = random, 1 - random.uniform(0, 0.01)
        sensors = {row: (housing, direction) for housing in housings for row, direction in housing.rows}
        self._housings = [sensors[row][0] for row in sorted(sensors)]
        axial = np.array([sensors[row][1] == "axial" for row in sorted(sensors)])
        count, by_housing = len(axial), {each.name: random.uniform(*MODES_HZ.T) for each in housings}
        hz = np.array([by_housing[each.name] for each in self._housings]) * random.uniform(
            0.9, 1.1, (count, 4)
        )
        self._filters = np.ascontiguousarray(resonators(hz, DAMPING, rate_hz).swapaxes(0, 1))
        self._state = np.zeros((count, 2, 4), np.float32)
        self._gains = random.uniform(0.8, 1.2, count) * np.where(axial, 0.7, 1)
        # The flow noise takes up to a quarter of the velocity, and more of it reaches the fan than the motor.
        casing_g = random.uniform(0.02, 0.05) * healthy_mm_s**0.5
        self._g_per_mm_s = tone_g(1, 1) * hz[:, 0] / 2**0.5
        rumble_g = random.uniform(0.08, 0.25) * healthy_mm_s * self._g_per_mm_s
        self._flow_g = np.column_stack((rumble_g, np.tile(casing_g * np.array([1, 0.6, 0.4]), (count, 1))))
        self._flow_g *= [[1 if each.part == "fan" else 0.5] for each in self._housings]
        level_g = random.uniform(0.03, 0.15)
        rolling = {
            each.name: level_g * random.uniform(0.7, 1.3) if each.orders else 0.005 for each in housings
        }
        self._rolling_g = np.array([rolling[each.name] for each in self._housings])
        self._before: Samples | None = None
        self._knock_g = 0.0

    def knock(self, peak_g: float) -> None:
        self._knock_g = peak_g

    def add_noise_and_impacts(
        self,
        out: Singles,
        sources: Sequence[Active],
        cycles: Cycles,
        speeds: Mapping[str, float],
        air: Mapping[str, float],
    ) -> None:
        """`speeds` are by housing, over the full speed. `air` is each rotor's flow noise, over its usual."""
        random, count = self._random, out.shape[1]
        speed = np.array([speeds[each.name] for each in self._housings])
        flow = np.array([max(air[each.rotor.name], 0.4 * max(air.values())) for each in self._housings])
        friction, impacts = self._rolling_g**2, np.zeros(out.shape, np.float32)
        pulsation: Samples | None = None
        rumble_mm_s = sum(each.size.value * each.scale * each.source.rumble for each in sources)
        for active in sources:
            source, size = active.source, active.size.value
            flow *= 1 + size * source.turbulence
            if source.friction_g:
                friction = friction + (size * source.friction_g * self._reach(source.housing)) ** 2
            if source.impacts and size:
                forces = self._forces(active, source.impacts, cycles[source.housing.shaft], count)
                impacts += np.outer(size * speed**1.5 * self._reach(source.housing), forces)
            if source.pulsation:
                surges = np.polyval(
                    cycles[f"{source.housing.rotor.name} surge"][::-1], np.arange(count) / count
                )
                pulsation = 1 + min(size, 1) * source.pulsation * np.cos(2 * np.pi * surges)
        if self._knock_g:
            impacts[:, random.integers(count)] += self._knock_g * random.uniform(0.3, 1, len(out))
            self._knock_g = 0.0
        noise_g = np.hypot(self._flow_g * flow[:, None], np.outer(friction**0.5 * speed**1.2, FRICTION))
        noise_g[:, 0] += rumble_mm_s * self._g_per_mm_s * speed**2
        before, self._before = noise_g if self._before is None else self._before, noise_g
        # An impact of 1 g rings the highest mode to a peak of about 1 g.
        gains = np.stack((before, noise_g, RINGING / self._filters[:, 0] / 2), 1) * self._gains[:, None, None]
        for row, own in enumerate(gains.astype(np.float32)):
            noise = white_noise(random, count)
            noise = noise if pulsation is None else (noise * pulsation).astype(np.float32)
            ring(out[row], noise, impacts[row], own, self._filters[row], self._state[row])
            out[row] += np.float32(SENSOR_NOISE_G) * white_noise(random, count)

    def _reach(self, origin: Housing) -> Samples:
        """The share of the high frequencies that reaches each housing.

        They fade at each joint that they cross.
        """
        same_part = [(each.rotor, each.part) == (origin.rotor, origin.part) for each in self._housings]
        return np.where([each is origin for each in self._housings], 1, np.where(same_part, 0.2, 0.05))

    def _forces(
        self, active: Active, impacts: Impacts, turns: tuple[float, float, float], count: int
    ) -> Samples:
        random, forces = self._random, np.zeros(count)
        first, span = turns[0], turns[1] + turns[2]
        gap = 1 / (impacts.order * (self.slip if impacts.jitter else 1))
        turn = active.next_impact if active.next_impact >= first else math.ceil(first)
        while turn < first + span:
            # The root of the polynomial, in the form that also holds at a steady speed.
            root = math.sqrt(max(turns[1] ** 2 + 4 * turns[2] * (turn - first), 0))
            x = 2 * (turn - first) / (turns[1] + root or 1)
            zone = 0.55 + 0.45 * math.cos(2 * math.pi * impacts.load_order * turn)
            forces[min(int(x * count), count - 1)] += impacts.g * zone * random.uniform(0.8, 1.2)
            turn += gap * (random.exponential() if impacts.jitter >= 1 else random.normal(1, impacts.jitter))
        active.next_impact = turn
        return forces
