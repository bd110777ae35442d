"""A sweep is one start, stop or large change of speed: its Bode plot, and the resonances in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.dynamics.following import from_vibration
from edge.dynamics.lowband import LowBand
from edge.dynamics.modes import find_modes
from edge.dynamics.tracking import FEWEST_TURNS, Shaft, Track, from_tachometer, track
from edge.records import Samples

LEAST_RATIO = 1.25
"""The least ratio of a sweep's highest speed to its lowest."""
LOWEST_SHARE = 0.1
"""The lowest speed used, as a share of a sweep's highest. Below it, an accelerometer hardly feels the 1×."""
POINT_SPACING = 0.005
"""The share of the speed from one point of the plot to the next."""
NOISE_ORDER = 1.5
"""The noise is measured at this order, where a sound fan has no line."""
FAINTEST_SHARE = 0.2
"""The faintest sweep, as a share of the strongest one's peak.

A fainter line is a higher order of the slow shaft.
"""
STEADY_TONE_SHARE = 0.3
"""A peak is another machine's tone if this share of it is there while the shaft is at other speeds."""
STIFF_SHARES = (0.55, 0.75)
"""The speeds, as shares of a sweep's highest, from which the 1× of a stiff support is extrapolated."""
STEEP_RISE = 2.5
"""Derived: with a resonance within about 15 % of the highest speed, the 1× is this many times that level."""
SMALLEST_RISE_MM_S = 1.0
"""Convention. Another machine may send this much, so a smaller 1× is no sign of a resonance."""


@dataclass(frozen=True, slots=True)
class Resonance:
    """`peak_mm_s` is the highest 1× level that was measured in it, and None if the unit is unknown.

    `error_rpm` is how far `rpm` may be wrong.
    """

    rpm: float
    amplification: float
    error_rpm: float
    channel: str
    peak_mm_s: float | None


@dataclass(frozen=True, slots=True)
class Sweep:
    """`rpm` is in the order of time. `levels` and `phases_deg` have a value for each speed, by channel.

    Levels are in mm/s if it is `calibrated`. There are no phases without a tachometer.
    `resonances` has one for each channel that shows it.
    """

    start_s: float
    seconds: float
    calibrated: bool
    rpm: tuple[float, ...]
    levels: dict[str, tuple[float, ...]]
    phases_deg: dict[str, tuple[float, ...]]
    resonances: tuple[Resonance, ...]

    def __post_init__(self) -> None:
        """A stored sweep may be damaged."""
        curves = (*self.levels.values(), *self.phases_deg.values())
        found = all(e.rpm > 0 and e.amplification > 0 and e.channel in self.levels for e in self.resonances)
        if not (found and min(self.rpm) > 0 and {len(each) for each in curves} == {len(self.rpm)}):
            raise ValueError("not a sweep")

    @property
    def name(self) -> str:
        return "run-up" if self.rpm[-1] > self.rpm[0] else "coast-down"

    def as_json(self) -> dict[str, object]:
        speeds = {"from_rpm": self.rpm[0], "to_rpm": self.rpm[-1]}
        about = {"duration_s": round(self.seconds, 1), "tachometer": bool(self.phases_deg)}
        return speeds | about | {"steep_at_top": self.steep_at_top}

    @property
    def steep_at_top(self) -> list[str]:
        """The channels whose 1× rises at the highest speed as it does on the flank of a resonance.

        On a stiff support, the velocity from unbalance grows only with the cube of the speed.
        """
        shares = np.array(self.rpm) / max(self.rpm)
        top, below = shares > 1 - 4 * POINT_SPACING, (STIFF_SHARES[0] < shares) & (shares < STIFF_SHARES[1])
        if not below.any():
            return []
        steep = []
        for name, levels in zip(self.levels, map(np.array, self.levels.values()), strict=True):
            stiff = np.median(levels[below] / shares[below] ** 3)
            if np.median(levels[top]) > max(STEEP_RISE * stiff, SMALLEST_RISE_MM_S * self.calibrated):
                steep.append(name)
        return steep

    def covers(self, rpm: float) -> bool:
        return min(self.rpm) < rpm < max(self.rpm)


def find_sweeps(band: LowBand) -> list[Sweep]:
    measured = from_tachometer(band)
    legs = (leg for shaft in measured or from_vibration(band) for leg in _legs(shaft))
    sweeps = [sweep for leg in legs if (sweep := _sweep(band, leg))]
    peaks = [max(map(max, sweep.levels.values())) for sweep in sweeps]
    return [
        s for s, peak in zip(sweeps, peaks, strict=True) if measured or peak > FAINTEST_SHARE * max(peaks)
    ]


def _legs(shaft: Shaft) -> Iterator[Shaft]:
    """The stretches in which the speed goes one way, without the steady running at their ends."""
    turns, times_s = shaft.marks(4)
    speeds, ends = -np.log(np.diff(times_s)), []
    low = high = way = 0
    for at, speed in enumerate(speeds):
        low, high = at if speed < speeds[low] else low, at if speed > speeds[high] else high
        if way <= 0 and speed - speeds[low] > np.log(LEAST_RATIO):
            ends.append(low)
            way, high = 1, at
        elif way >= 0 and speeds[high] - speed > np.log(LEAST_RATIO):
            ends.append(high)
            way, low = -1, at
    for first, last in zip(ends, [*ends[1:], high if way > 0 else low], strict=False):
        leg = speeds[first : last + 1]
        begun = np.flatnonzero(abs(leg - leg[0]) < 2 * POINT_SPACING)[-1]
        ended = np.flatnonzero(abs(leg - leg[-1]) < 2 * POINT_SPACING)[0]
        if turns[first + ended] - turns[first + begun] >= FEWEST_TURNS:
            yield shaft.between(turns[first + begun], turns[first + ended + 1])


def _sweep(band: LowBand, leg: Shaft) -> Sweep | None:
    changes = abs(np.diff(np.log(np.diff(leg.marks(4)[1])))) / 4
    # A window is as long as it can be without blurring a peak, which keeps the noise low.
    hop_turns = 2 * int(np.clip(POINT_SPACING / (np.percentile(changes, 75) + 1e-9), 1, 8))
    if np.ptp(leg.turns) < 8 * hop_turns:
        return None
    first, noise = track(band, leg, hop_turns), track(band, leg, hop_turns, NOISE_ORDER)
    places = np.log(first.rpm)
    places = (np.maximum if places[-1] > places[0] else np.minimum).accumulate(places)
    starts = np.flatnonzero(np.diff(places // POINT_SPACING, prepend=np.inf))

    def means(values: np.ndarray) -> np.ndarray:
        each = np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=len(places))
        return each[..., places[starts] > places.max() + np.log(LOWEST_SHARE)]

    times_s, rpm, levels = means(first.times_s), np.exp(means(places)), means(abs(first.vectors))
    phases = np.angle(means(first.vectors))
    noises = NOISE_ORDER * _highest_near(means(abs(noise.vectors)))
    resonances = []
    for row, name in enumerate(band.channels):
        curve = Track(times_s, rpm, levels[row] * np.exp(1j * phases[row]))
        for mode in find_modes(curve, noises[row], leg.has_phase):
            peak = float(f"{levels[row, mode.peak]:.3g}")
            if _steady_tone(band, row, leg, rpm[mode.peak] / 60) < STEADY_TONE_SHARE * peak:
                found = round(mode.rpm, 1), round(mode.amplification, 1), round(mode.error * mode.rpm, 1)
                resonances.append(Resonance(*found, name, peak if band.calibrated else None))
    phases_deg = np.degrees(phases).round(1) % 360 if leg.has_phase else ()
    return Sweep(
        band.start_s + float(leg.times_s[0]),
        float(np.ptp(leg.times_s)),
        band.calibrated,
        tuple(rpm.round(1).tolist()),
        {name: _rounded(row) for name, row in zip(band.channels, levels, strict=True)},
        {name: _rounded(row) for name, row in zip(band.channels, phases_deg, strict=False)},
        tuple(sorted(resonances, key=lambda each: each.rpm)),
    )


def _steady_tone(band: LowBand, row: int, leg: Shaft, hz: float) -> float:
    """The highest usual level near this frequency while the shaft's speed is well away from it."""
    length = round(16 / hz * band.rate_hz)
    starts = np.arange(leg.times_s[0] * band.rate_hz, leg.times_s[-1] * band.rate_hz - length, length / 2)
    turns = np.interp(np.add.outer(starts, (0, length)) / band.rate_hz, leg.times_s, leg.turns)
    away = starts[abs(np.log(np.diff(turns)[:, 0] / 16)) > 0.2].astype(np.intp)
    if not len(away):
        return 0.0
    # With 16 cycles in a window, the bins 14 to 18 reach 12 % to each side.
    window = np.hanning(length)
    lines = np.fft.rfft(band.samples[row, np.add.outer(away, np.arange(length))] * window)[:, 14:19]
    return float(np.median(abs(lines), axis=0).max() / window.sum()) * 2**0.5 / (2 * np.pi * hz)


def _highest_near(rows: Samples) -> Samples:
    return np.lib.stride_tricks.sliding_window_view(np.pad(rows, ((0, 0), (2, 2)), "edge"), 5, 1).max(axis=2)


def _rounded(values: Samples) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in values)
