"""The lines of the velocity spectrum that rotor, fan and gear faults show in."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.diagnose.drivetrain import Drivetrain
from edge.dsp.spectra import HANN_BINS, Spectrum
from edge.records import Samples

FEWEST_TURNS = 10
HALVES = np.arange(1, 21) / 2
SIDEBANDS = np.array([-3, -2, -1, 1, 2, 3])
SLOW_PROMINENCE = 25.0
SURGE_HZ = 1.5
"""Below this an industrial accelerometer hears little but its own drift."""


class Tone(NamedTuple):
    """`rms` is velocity. A tone is `clear` if it stands out of the noise beside it."""

    hz: float
    rms: float
    clear: bool


@dataclass(frozen=True, slots=True)
class Orders:
    """`shaft` is by half order, less those of other sources. `slow` is the largest peak below the shaft."""

    shaft: dict[float, Tone]
    slow: Tone
    blade_pass: Tone | None
    mesh: Tone | None
    sidebands: tuple[Tone, ...]

    def harmonics(self) -> list[Tone]:
        """From the third up, and the half orders between them: the marks of a rattle."""
        return [tone for order, tone in self.shaft.items() if order not in (1, 2) and tone.clear]

    def features(self) -> dict[str, float]:
        """What a baseline keeps of them."""
        tones = {
            "1× line": [self.shaft[1]],
            "2× line": [self.shaft[2]] if 2 in self.shaft else [],
            "higher harmonics": [tone for order, tone in self.shaft.items() if order not in (1, 2)],
            "peak below shaft speed": [self.slow],
            "blade-pass line": [self.blade_pass] if self.blade_pass else [],
            "gear-mesh line": [self.mesh] if self.mesh else [],
            "gear-mesh sidebands": list(self.sidebands),
        }
        return {name: together(each) for name, each in tones.items() if each}


def together(tones: list[Tone] | tuple[Tone, ...]) -> float:
    return sum(tone.rms**2 for tone in tones) ** 0.5


def read_orders(spectrum: Spectrum, scale: float, train: Drivetrain, drift: float) -> Orders | None:
    """`scale` takes the signal's unit times seconds to velocity's. None if too few turns were heard."""
    step_hz, shaft_hz = spectrum.step_hz, train.shaft_hz
    if not FEWEST_TURNS * step_hz <= shaft_hz <= spectrum.top_hz / 3:
        return None
    blade_hz, mesh_hz = train.blade_pass_hz or 0.0, train.mesh_hz or 0.0
    sidebands_hz = mesh_hz + np.outer(train.gears_hz, SIDEBANDS).ravel()
    wanted_hz = np.concatenate((HALVES * shaft_hz, [blade_hz, mesh_hz], sidebands_hz))
    top = min(int(1.05 * wanted_hz.max() / step_hz) + 16, len(spectrum.bins))
    density = spectrum.power[:top] * (scale / (2 * np.pi * step_hz * np.arange(top).clip(1))) ** 2 / HANN_BINS

    # Take out the lines of belt, mains and other shafts, but for those that are one with a line of ours.
    foreign_hz = np.outer(list(train.others.values()), np.arange(1, 5)).ravel()
    whole_hz = np.append(shaft_hz * np.arange(1, 11), [blade_hz, mesh_hz])
    apart = abs(foreign_hz[:, np.newaxis] - whole_hz).min(axis=1) > step_hz
    near = (foreign_hz[apart] / step_hz).astype(int)[:, np.newaxis] + np.arange(-1, 3)
    from_foreign = abs(near * step_hz - foreign_hz[apart, np.newaxis])
    near = near[from_foreign < abs(near[..., np.newaxis] * step_hz - whole_hz).min(axis=-1)]
    density[near[near < top]] = 0

    sums = np.append(0, density.cumsum(dtype=float))
    reach = np.minimum(2 + wanted_hz * (0.001 + drift / 2) / step_hz, 0.2 * shaft_hz / step_hz)
    powers, around = _within(sums, wanted_hz / step_hz, reach)
    tones = [
        Tone(hz, power**0.5, power > 3 * beside) if 0 < hz < 0.9 * spectrum.top_hz else None
        for hz, power, beside in zip(wanted_hz.tolist(), powers.tolist(), around.tolist(), strict=True)
    ]
    taken = {round(hz / shaft_hz, 2) for hz in (blade_hz, 2 * blade_hz, 3 * blade_hz, mesh_hz)} - {1}
    shaft = {
        order: tone
        for order, tone in zip(HALVES.tolist(), tones, strict=False)
        if tone and order not in taken
    }
    blade_pass, mesh, *sidebands = tones[len(HALVES) :]
    slow = _slow_peak(spectrum, sums, shaft_hz)
    return Orders(shaft, slow, blade_pass, mesh, tuple(tone for tone in sidebands if tone))


def _within(sums: Samples, centres: Samples, reach: Samples) -> tuple[Samples, Samples]:
    """The power within `reach` bins of each centre, and in the louder stretch of that size beside it."""
    edges = sums.take((centres + np.outer([-3, -1, 1, 3], reach) + 1).astype(int), mode="clip")
    below, inside, above = np.diff(edges, axis=0).clip(0)
    return inside, np.maximum(below, above)


def _slow_peak(spectrum: Spectrum, sums: Samples, shaft_hz: float) -> Tone:
    """Stall cells wander, so their peak is given room.

    Integration makes noise large at low frequencies, so a peak must stand out as acceleration too,
    and above what lies below it: a sensor that impacts have upset gives a slope that rises towards 0 Hz.
    """
    step_hz = spectrum.step_hz
    bins = np.arange(max(int(min(SURGE_HZ, shaft_hz / 2) / step_hz), 6), int(0.85 * shaft_hz / step_hz))
    powers, around = _within(sums, bins.astype(float), np.maximum(0.05 * bins, 1.5))
    heights, below = spectrum.power[bins], spectrum.power[: bins[-1]].cumsum(dtype=float)
    first, last = bins // 4, bins * 3 // 4 - 1
    noise = np.maximum(np.sort(heights)[len(bins) // 2], (below[last] - below[first]) / (last - first))
    peaks = powers * (powers > 2 * around) * (heights > SLOW_PROMINENCE * noise)
    best = int(peaks.argmax() if peaks.any() else powers.argmax())
    return Tone(float(bins[best]) * step_hz, float(powers[best]) ** 0.5, bool(peaks[best]))
