"""The lowest orders of an unbroken signal, and its tachometer's pulses. Minutes of it take little memory."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np
import soxr

from edge.acquire.ring import Ring
from edge.config.machine import Machine
from edge.dsp.spectra import Floats
from edge.records import M_S2_PER_UNIT, Block, Samples

SAMPLES_PER_TURN = 8
"""The samples for each turn at the nominal speed. This keeps the first three orders."""
USUAL_TOP_HZ = 60.0
"""The shaft speed that is assumed where none is given."""
MEANS_PER_SAMPLE = 8
"""The signal is first averaged down to this many times the final rate, which makes resampling cheap."""
STEP_S = 1.0
LEVEL_STEPS = 4
"""The tachometer's low and high levels are taken over this many steps, which hold a slow shaft's turn."""


@dataclass(frozen=True, slots=True)
class LowBand:
    """`samples` has a row for each of `channels`, in mm/s² if they are `calibrated`.

    `pulses_s` are the times at which the tachometer's pulses rise, counted from the first sample.
    """

    channels: tuple[str, ...]
    calibrated: bool
    rate_hz: float
    samples: Floats
    pulses_s: Samples
    pulses_per_turn: int
    nominal_hz: float | None
    start_s: float

    @property
    def seconds(self) -> float:
        return self.samples.shape[1] / self.rate_hz


class LowBandRecorder:
    """Give it `first` and the blocks that follow it. The result does not depend on their size."""

    def __init__(self, first: Block, machine: Machine) -> None:
        self.latest, stream = first, first.stream
        rpm = machine.rpm or stream.rpm
        self._nominal_hz, self._per_turn = rpm and rpm / 60, machine.pulses_per_turn
        self._rate_hz = min(SAMPLES_PER_TURN * (self._nominal_hz or USUAL_TOP_HZ), stream.rate_hz)
        self._rows, self._tachometer = stream.rows("acceleration"), stream.rows("tachometer")[:1]
        self._averaged = max(int(stream.rate_hz / self._rate_hz / MEANS_PER_SAMPLE), 1)
        self._step = self._averaged * max(round(STEP_S * stream.rate_hz / self._averaged), 1)
        self._ring = Ring(len(stream.channels), self._step, self._step, np.float32)
        self._resampler = soxr.ResampleStream(
            stream.rate_hz / self._averaged, self._rate_hz, len(self._rows), quality="MQ"
        )
        self._origin_s, self._dropped = stream.time_s(first.start), 0
        self._offset: Floats | None = None
        self._pieces: deque[Floats] = deque()
        self._pulses_s: deque[Samples] = deque()
        self._levels: deque[tuple[float, float]] = deque(maxlen=LEVEL_STEPS)
        self._side = 0

    @property
    def start_s(self) -> float:
        """The time of the oldest sample that is kept."""
        return self._origin_s + self._dropped / self._rate_hz

    def tachometer_rpm(self, time_s: float) -> float | None:
        """The speed in the seconds before that time, if the pulses were regular."""
        end_s = time_s - self._origin_s
        steps = LEVEL_STEPS + 2 + int((self.latest.end_s - time_s) / STEP_S)
        pulses_s = np.concatenate([[], *reversed([*islice(reversed(self._pulses_s), steps)])])
        gaps_s = np.diff(pulses_s[(end_s - LEVEL_STEPS * STEP_S < pulses_s) & (pulses_s < end_s - STEP_S)])
        if len(gaps_s) < 2 or not is_regular(gaps_s).all():
            return None
        return float(60 / gaps_s.mean() / self._per_turn)

    def push(self, block: Block) -> None:
        self.latest = block
        with np.errstate(all="ignore"):
            for start, step in self._ring.push(block.samples):
                self._take(start, step)

    def finish(self) -> None:
        """The signal has ended, so take in the last part of a step."""
        left = self._ring.written % self._step
        with np.errstate(all="ignore"):
            self._take(self._ring.written - left, self._ring.latest(left), last=True)

    def forget(self, before_s: float) -> None:
        while self._pieces and self.start_s + len(self._pieces[0]) / self._rate_hz < before_s:
            self._dropped += len(self._pieces.popleft())
        while len(self._pulses_s) > len(self._pieces) + LEVEL_STEPS:
            self._pulses_s.popleft()

    def kept(self, until_s: float | None = None) -> LowBand:
        count = None if until_s is None else max(int((until_s - STEP_S - self.start_s) * self._rate_hz), 0)
        sensors = self.latest.stream.accelerometers
        to_mm_s2 = np.array([[1000 * M_S2_PER_UNIT.get(each.unit or "", 1)] for each in sensors], np.float32)
        pulses_s = np.concatenate([[], *self._pulses_s]) - self._dropped / self._rate_hz
        return LowBand(
            tuple(each.name for each in sensors),
            all(each.unit in M_S2_PER_UNIT for each in sensors),
            self._rate_hz,
            np.concatenate([np.empty((0, len(sensors)), np.float32), *self._pieces])[:count].T * to_mm_s2,
            pulses_s[pulses_s >= 0],
            self._per_turn,
            self._nominal_hz,
            self.start_s,
        )

    def _take(self, start: int, step: Samples, last: bool = False) -> None:
        count, size = step.shape[1] // self._averaged, self._averaged
        groups = step[:, : count * size].reshape(len(step), count, size)
        signals = (groups @ np.full(size, 1 / size, np.float32))[self._rows].astype(np.float32, copy=False)
        # One impossible sample would spread through the filter. An offset would make it ring at first.
        signals[~(abs(signals) < 1e9)] = 0
        if self._offset is None:
            self._offset = signals.sum(axis=1, keepdims=True) / np.float32(max(signals.shape[1], 1))
        signals -= self._offset
        self._pieces.append(self._resampler.resample_chunk(np.ascontiguousarray(signals.T), last))
        if self._tachometer and step.shape[1]:
            edges = self._rising_edges(np.nan_to_num(step[self._tachometer[0]], posinf=0, neginf=0))
            # An edge lies half a sample before the first high one, and a mean in the middle of its samples.
            self._pulses_s.append((start + edges - size / 2) / self.latest.stream.rate_hz)

    def _rising_edges(self, signal: Samples) -> Samples:
        """Two thresholds are used, so that noise on an edge makes no second pulse."""
        self._levels.append((float(signal.min()), float(signal.max())))
        # The second most extreme levels are taken, so that one spike does not hide the pulses after it.
        lows, highs = map(sorted, zip(*self._levels, strict=True))
        low, high = lows[:2][-1], highs[-2:][0]
        side = (signal > low + 0.6 * (high - low)).astype(np.int8) - (signal < low + 0.4 * (high - low))
        decided = np.flatnonzero(side)
        sides = np.append(self._side, side[decided])
        self._side, edges = sides[-1], decided[np.diff(sides) == 2]
        # At rest there is only noise, which crosses the thresholds faster than a shaft could.
        return edges[: len(edges) * (len(edges) <= STEP_S * self._rate_hz / 2 * self._per_turn)].astype(float)


def is_regular(gaps_s: Samples) -> np.ndarray:
    """For each gap between pulses but the first: whether it is about as long as the one before."""
    return abs(np.log(gaps_s[1:] / gaps_s[:-1])) < 0.3
