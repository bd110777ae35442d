"""The simulated faults, each as the acceleration that it adds to a radial sensor at size 1.

A size is the RMS of all that is added. What lies outside the input's band is lost, as in a real input.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import soxr
from scipy import signal

from edge.config.machine import Machine
from edge.diagnose.drivetrain import SHORT_NAMES, supplies_hz
from edge.diagnose.scope import USABLE_BAND
from edge.records import M_S2_PER_UNIT, Samples

USUAL_RATE_HZ = 12_800.0
"""Impacts and hiss are made at this rate or a higher one, and then sampled as the input would."""
RINGING_HZ = (2200.0, 3500.0, 5000.0)
"""Convention. A bearing's housing has resonances between 2 and 6 kHz."""
DAMPING = 0.04
RINGING_S = 0.025
"""The ringing of one impact has died away after this time."""
SPALL_SHARE = 1 / 2
"""Tuned. The share of a defect's power that is in its impacts.

The rest is noise from the rough surface and its debris, which rings the same resonances.
"""
BALL_SHARE = 1 / 4
"""Tuned. The same for a ball, whose defect often misses the races because its axis of spin wanders."""
BEARING_SLIP = 0.005
"""The share by which slip slows the cage. That raises the inner race's rate, and lowers the others."""
MOTOR_SLIP, MOST_MOTOR_SLIP = 0.01, 0.06
JITTER = 0.01
"""The time between two impacts varies by this share."""
SCATTER = 0.2
"""The force of an impact varies by this share."""
CELL_ORDER = 0.65
"""Convention. A stall cell goes round at this share of the impeller's speed."""
CELL_WANDER = 0.02
STALL_NOISE_G = 0.01
"""The flow noise that comes with each mm/s of a stall cell."""
TYPICAL_ORDERS = {"BPFI": 6.42, "BPFO": 4.58, "2×BSF": 5.82, "FTF": 0.416, "BPF": 11.0, "belt": 0.37}
"""The orders that are used where the configuration gives none."""


@dataclass(frozen=True, slots=True)
class HousingShaft:
    """The shaft under one housing. `turns` is its angle at each sample, and `ratio` its speed over the fan's.

    `lines_hz` has the machine's frequencies, under the names that plots mark them with.
    """

    turns: Samples
    rate_hz: float
    lowest_hz: float
    lines_hz: Mapping[str, float]
    machine: Machine
    ratio: float
    random: np.random.Generator

    @property
    def hz(self) -> float:
        return self.lines_hz["1×"]

    def order(self, name: str) -> float:
        return self.lines_hz[name] / self.hz if name in self.lines_hz else TYPICAL_ORDERS[name]


class AddedFault(NamedTuple):
    """`make` gives the signal at a radial sensor. An axial sensor gets `axial_share` of it."""

    unit: Literal["mm/s", "g"]
    make: Callable[[HousingShaft], Samples]
    axial_share: float = 0.5


def _lines(
    shaft: HousingShaft, sizes: Mapping[float, float], order: float = 1.0, shift: Samples | float = 0
) -> Samples:
    """Lines at multiples of `order`, with 1 mm/s in all. `sizes` has each multiple's relative velocity.

    The added 1× is at right angles to the fan's own, so that it neither cancels it nor adds to it fully.
    """
    total, added = float(np.linalg.norm(list(sizes.values()))), np.zeros(len(shaft.turns))
    for multiple, size in sizes.items():
        if shaft.lowest_hz <= (hz := multiple * order * shaft.hz) <= USABLE_BAND * shaft.rate_hz:
            peak_g = 2**0.5 * 2 * np.pi * hz * size / total / (1000 * M_S2_PER_UNIT["g"])
            cycles = multiple * (order * shaft.turns + shift) + 0.3 * (multiple - 1) ** 2
            added += peak_g * np.sin(2 * np.pi * (cycles % 1).astype(np.float32))
    return added


def _sampled(shaft: HousingShaft, make: Callable[[int, float], Samples]) -> Samples:
    """The signal of `make(count, rate_hz)`, scaled to 1 g and then brought to the input's sample rate."""
    count, rate_hz = len(shaft.turns), max(shaft.rate_hz, USUAL_RATE_HZ)
    whole = make(int(count * rate_hz / shaft.rate_hz) + 8, rate_hz)
    return np.asarray(soxr.resample(whole / whole.std(), rate_hz, shaft.rate_hz)[:count])


def _impacts(
    shaft: HousingShaft, order: float, load_order: float = 0.0, jitter: float = JITTER, share: float = 1.0
) -> Samples:
    """`order` impacts a turn, which hold this `share` of the power. The rest is noise.

    The defect passes through the loaded zone `load_order` times a turn.
    """
    turns, random = shaft.turns, shaft.random
    at = turns[0] + np.cumsum(random.normal(1, jitter, int(order * (turns[-1] - turns[0])))) / order
    forces = random.normal(1, SCATTER, len(at)) * (0.55 + 0.45 * np.cos(2 * np.pi * load_order * at))
    times_s = np.interp(at, turns, np.arange(len(turns))) / shaft.rate_hz

    def ringing(count: int, rate_hz: float) -> Samples:
        angles = 2 * np.pi * np.outer(RINGING_HZ, np.arange(round(RINGING_S * rate_hz))) / rate_hz
        strikes = np.bincount((times_s * rate_hz).astype(int), forces, count)
        strikes += strikes.std() * (1 / share - 1) ** 0.5 * random.standard_normal(len(strikes))
        rings = np.exp(-DAMPING * angles) * np.sin(angles) / np.square(RINGING_HZ)[:, np.newaxis]
        # The rings are displacements. Their second difference is the acceleration.
        return np.asarray(signal.oaconvolve(strikes, np.diff(rings.sum(axis=0), 2, prepend=[0, 0])))

    return _sampled(shaft, ringing)


def _defect(kind: str, load_order: Callable[[HousingShaft], float] = lambda _: 0.0) -> AddedFault:
    slipped = 1 + BEARING_SLIP if kind == "inner_race" else 1 - BEARING_SLIP
    share = BALL_SHARE if kind == "ball" else SPALL_SHARE

    def make(shaft: HousingShaft) -> Samples:
        return _impacts(shaft, slipped * shaft.order(SHORT_NAMES[kind]), load_order(shaft), share=share)

    return AddedFault("g", make)


def _noise(shaft: HousingShaft, band_hz: float | tuple[float, float]) -> Samples:
    """Noise between two frequencies, or above one."""

    def filtered(count: int, rate_hz: float) -> Samples:
        kind = "bandpass" if isinstance(band_hz, tuple) else "highpass"
        sections = signal.butter(2, band_hz, kind, fs=rate_hz, output="sos")
        return np.asarray(signal.sosfilt(sections, shaft.random.standard_normal(count)))

    return _sampled(shaft, filtered)


def _stall(shaft: HousingShaft) -> Samples:
    """A stall cell's lines, whose rate changes every four turns, with flow noise."""
    knots = np.arange(shaft.turns[0], shaft.turns[-1] + 4, 4)
    drift = np.cumsum(shaft.random.normal(0, 4 * CELL_ORDER * CELL_WANDER, len(knots))) / shaft.ratio
    cell = _lines(shaft, {1: 1, 2: 0.25}, CELL_ORDER / shaft.ratio, np.interp(shaft.turns, knots, drift))
    return cell + STALL_NOISE_G * _noise(shaft, (100.0, 1000.0))


def _electrical(shaft: HousingShaft) -> Samples:
    """A line at twice the supply's frequency. A motor whose speed does not fit the mains is on a drive."""
    machine = shaft.machine
    mains_hz = [2 * hz for hz in supplies_hz(machine)]
    if not machine.poles:
        return _lines(shaft, {1: 1}, mains_hz[0] / shaft.hz)
    poles_hz = machine.poles * machine.motor_ratio * shaft.hz / shaft.ratio
    fitting = (hz for hz in mains_hz if -MOTOR_SLIP < 1 - poles_hz / hz < MOST_MOTOR_SLIP)
    return _lines(shaft, {1: 1}, next(fitting, poles_hz / (1 - MOTOR_SLIP)) / shaft.hz)


_RATTLE = {0.5: 0.4, 1: 1, 1.5: 0.3, 2: 1, 2.5: 0.2, 3: 0.9, 4: 0.7, 5: 0.6, 6: 0.5, 7: 0.4, 8: 0.3}

ADDED_FAULTS = {
    "inner_race": _defect("inner_race", lambda _: 1.0),
    "outer_race": _defect("outer_race"),
    "ball": _defect("ball", lambda shaft: shaft.order("FTF")),
    "cage": _defect("cage"),
    "lubrication": AddedFault("g", lambda shaft: _noise(shaft, 2000.0)),
    "whirl": AddedFault("mm/s", lambda shaft: _lines(shaft, {1: 1}, 0.44), 0.2),
    "unbalance": AddedFault("mm/s", lambda shaft: _lines(shaft, {1: 1}), 0.2),
    "misalignment": AddedFault("mm/s", lambda shaft: _lines(shaft, {1: 0.3, 2: 1, 3: 0.3}), 1.0),
    "looseness": AddedFault("mm/s", lambda shaft: _lines(shaft, _RATTLE)),
    "blade_pass": AddedFault("mm/s", lambda shaft: _lines(shaft, {1: 1, 2: 0.2}, shaft.order("BPF")), 1.0),
    "stall": AddedFault("mm/s", _stall),
    "electrical": AddedFault("mm/s", _electrical),
    "belt": AddedFault(
        "mm/s", lambda shaft: _lines(shaft, {1: 0.5, 2: 1, 3: 0.4, 4: 0.3}, shaft.order("belt"))
    ),
    "gear": AddedFault("g", lambda shaft: _impacts(shaft, 1 / shaft.ratio, jitter=0)),
}
"""The simulated fault for each kind that the diagnosis can name."""
