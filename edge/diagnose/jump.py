"""A gross jump at shaft speed, as from a lost blade. The fan may trip before a frame could show it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.diagnose.framing import Framer
from edge.diagnose.limits import Limits
from edge.diagnose.sensor import Sensor
from edge.diagnose.sensors import SensorReading
from edge.dsp.levels import block_means
from edge.records import Finding, Line, Samples, Stream

SHORTEST_S, FEWEST_TURNS = 0.75, 4
EVERY_S = 0.3
SLOWEST = 0.93
SPEEDS = np.linspace(SLOWEST, 1.05, 13)
"""Convention. The line is sought at these shares of the last speed that was known."""
GROWTH = 2.0
"""Convention: 6 dB. A lost blade at least doubles the velocity."""
IN_LINES = 0.85
"""Tuned. A lost blade puts this share of the power in the shaft's lines, and a blast does not."""
STEADY = 0.65
"""Tuned. Its weakest third has at least this share of its strongest, while a blow dies away."""


class _Watched(NamedTuple):
    """`least_mm_s` is the smallest line that counts. `scale` takes the samples to mm/s2."""

    row: int
    name: str
    limits: Limits
    least_mm_s: float
    scale: float


class JumpWatch:
    def __init__(self) -> None:
        self._watched: list[_Watched] = []
        self._stream: object = None
        self._shaft_hz, self._checked_s = 0.0, -math.inf

    def follow(self, stream: Stream, sensors: Sequence[Sensor]) -> None:
        """A fan that runs up or coasts down passes through resonances, so only a settled one is watched."""
        rows = {channel.name: row for row, channel in enumerate(stream.accelerometers)}
        self._watched, self._stream = [], stream
        for sensor in sensors:
            latest = [velocity for velocity, _ in sensor.record.recent.latest][-3:]
            if sensor.channel.calibrated and sensor.speed.settled and sensor.speed.hz and latest:
                self._shaft_hz, least = (
                    sensor.speed.hz,
                    max(sensor.limits.mm_s.shutdown, GROWTH * min(latest)),
                )
                scale = 1000 * sensor.channel.scale
                self._watched.append(_Watched(rows[sensor.name], sensor.name, sensor.limits, least, scale))

    def check(self, frames: Framer, sensors: SensorReading) -> Finding | None:
        if not self._watched or frames.stream != self._stream or sensors.time_s - self._checked_s < EVERY_S:
            return None
        self._checked_s, rate_hz = sensors.time_s, frames.stream.rate_hz
        if (samples := frames.latest(max(SHORTEST_S, FEWEST_TURNS / self._shaft_hz))) is None:
            return None
        means, step_s = block_means(samples, max(int(rate_hz / (16 * self._shaft_hz)), 1), rate_hz)
        # A line cannot be larger than the whole signal, so a calm fan needs no further work.
        with np.errstate(all="ignore"):  # a broken sensor's row is left out below
            means -= means.sum(axis=1, keepdims=True) / means.shape[1]
            squares = np.vecdot(means, means).tolist()
        gain = 1 / (2 * math.pi * SLOWEST * self._shaft_hz)
        for row, name, limits, least_mm_s, scale in self._watched:
            most = gain * (squares[row] / means.shape[1]) ** 0.5
            if not (sensors.channels[row].measurable and scale * most >= least_mm_s):
                continue
            if (mm_s := _steady_line(scale * means[row], step_s, self._shaft_hz)) >= least_mm_s:
                evidence = (
                    f"Velocity at shaft speed has jumped to {mm_s:.1f} mm/s RMS, against"
                    f" {limits.mm_s.shutdown:g} ({limits.source}). A blade or a weight may have come off."
                )
                line, strength = Line("1×", self._shaft_hz, "velocity"), mm_s / limits.mm_s.shutdown
                return Finding(
                    "velocity_shutdown", "unknown", "physics", evidence, name, "severe", strength, (line,)
                )
        return None


def _steady_line(acceleration: Samples, step_s: float, shaft_hz: float) -> float:
    """The velocity RMS of the line near shaft speed. 0 unless it is steady and dominant."""
    times_s = step_s * np.arange(len(acceleration))
    velocity = step_s * acceleration.cumsum()
    velocity -= np.polynomial.Polynomial.fit(times_s, velocity, 2)(times_s)
    phasors = np.exp(-2j * np.pi * np.outer(SPEEDS * shaft_hz, times_s))
    phasor = phasors[abs(phasors @ velocity).argmax()]
    size, *thirds = (
        float(2**0.5 * abs(part.mean()))
        for part in (phasor * velocity, *np.array_split(phasor * velocity, 3))
    )
    # So great an unbalance rattles its bearings, which adds harmonics.
    in_lines = sum(2 * abs((phasor**order * velocity).mean()) ** 2 for order in (1, 2, 3))
    return size if in_lines >= IN_LINES * velocity.var() and min(thirds) > STEADY * max(thirds) else 0.0
