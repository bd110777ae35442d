"""Cuts frames from one unbroken run, each with the sensor health and entropy of its own time."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from edge.acquire.ring import Ring, pick_rows
from edge.acquire.windows import Window
from edge.config.machine import Analysis
from edge.diagnose.frames import Frame, PlantValues
from edge.diagnose.plant import Plant
from edge.diagnose.sensors import SensorHealth, SensorReading
from edge.records import Block, Samples, Stream


class Framer:
    def __init__(self, first: Block, settings: Analysis) -> None:
        self.stream = stream = first.stream
        self._start = first.start
        self._count = len(stream.accelerometers)
        self._rows = stream.rows("acceleration") + stream.rows("tachometer")
        self._length = max(round(settings.frame_s * stream.rate_hz), 1)
        self._hop = max(round(settings.frame_hop_s * stream.rate_hz), 1)
        # Single precision holds a 24-bit converter's samples whole, in half the memory.
        self._ring = Ring(len(self._rows), self._length, self._hop, np.float32)
        self._sensors: deque[SensorReading] = deque()
        self._entropy: deque[tuple[float, Samples]] = deque()
        self._model_stream: Stream | None = None

    def start_windows(self, model_stream: Stream | None) -> None:
        """Forget the windows noted so far, because the next may have other channels or another rate."""
        self._model_stream = model_stream
        self._entropy.clear()

    def note(self, window: Window) -> None:
        self._entropy.append((window.end_s, window.entropy))

    def push(self, step: Samples, sensors: SensorReading, plant: Plant, last: bool) -> Iterator[Frame]:
        """The frames that `step` completes. A run that ends short of a frame gives what it has."""
        self._sensors.append(sensors)
        for start, cut in self._ring.push(pick_rows(step, self._rows)):
            yield self._frame(start, cut, plant.values)
        if last and 0 < self._ring.written < self._length:
            yield self._frame(0, self._ring.latest(self._ring.written), plant.values)

    def latest(self, seconds: float) -> Samples | None:
        """The accelerometers' newest samples, if there are so many. They hold until the next `push`."""
        count = round(seconds * self.stream.rate_hz)
        return (
            self._ring.latest(count)[: self._count]
            if count <= min(self._ring.written, self._length)
            else None
        )

    def _frame(self, start: int, cut: Samples, plant: PlantValues) -> Frame:
        stream, length = self.stream, cut.shape[1]
        start_s = stream.time_s(self._start + start)
        while len(self._sensors) > 1 and self._sensors[0].time_s <= start_s:
            self._sensors.popleft()
        while self._entropy and self._entropy[0][0] <= start_s:
            self._entropy.popleft()
        states = [state for state, _ in groupby(reading.channels for reading in reversed(self._sensors))]
        worst = tuple(min(each, key=_usefulness) for each in zip(*states, strict=True))
        return Frame(
            stream,
            end_s=stream.time_s(self._start + start + length),
            span_s=min(self._hop, length) / stream.rate_hz,
            samples=cut[: self._count],
            sensors=worst,
            all_quiet=any(reading.all_quiet for reading in self._sensors),
            tachometer=cut[self._count] if len(cut) > self._count else None,
            entropy=np.mean([curve for _, curve in self._entropy], axis=0) if self._entropy else None,
            plant=plant,
            tachometers=tuple(cut[self._count :]),
            model_stream=self._model_stream,
        )


def _usefulness(health: SensorHealth) -> tuple[bool, bool, bool]:
    return health.trusted, health.lower_bound, health.measurable
