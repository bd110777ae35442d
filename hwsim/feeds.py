"""The signals that the stand-in's sensors measure: the simulated fan, or a recording in a loop."""

import itertools
from collections.abc import Iterator

import numpy as np
import soxr

from edge.formats import Recording
from edge.records import M_S2_PER_UNIT, Samples, Stream
from hwsim.fan import SimulatedFan
from hwsim.machine.simulated import SimulatedMachine


class Feed:
    """An endless signal, read at whatever rate a task has. Accelerations are in g."""

    def __init__(self, stream: Stream, chunks: Iterator[Samples]) -> None:
        self.stream, self._chunks = stream, chunks
        self._rate_hz, self._resampler = stream.rate_hz, None
        self._left = np.empty((len(stream.channels), 0))

    def read(self, count: int, rate_hz: float) -> Samples:
        if rate_hz != self._rate_hz:
            self._rate_hz, self._left = rate_hz, self._left[:, :0]
            self._resampler = soxr.ResampleStream(self.stream.rate_hz, rate_hz, len(self._left), "float64")
        while self._left.shape[1] < count:
            chunk = next(self._chunks)
            if self._resampler:
                chunk = self._resampler.resample_chunk(chunk.T).T
            self._left = np.hstack((self._left, chunk))
        samples, self._left = self._left[:, :count], self._left[:, count:]
        return samples


def fan_feed(fan: SimulatedFan | SimulatedMachine) -> Feed:
    return Feed(fan.stream, (fan.read(1024) for _ in itertools.count()))


def recording_feed(recording: Recording) -> Feed:
    """A signal in no unit of acceleration is played as if it were in g."""
    stream = recording.stream
    in_g = [[M_S2_PER_UNIT.get(each.unit or "", M_S2_PER_UNIT["g"])] for each in stream.channels]
    scale = np.array(in_g) / M_S2_PER_UNIT["g"]
    blocks = (block for _ in itertools.count() for block in recording.blocks())
    # A converter cannot deliver NaN.
    return Feed(stream, (np.nan_to_num(block.samples * scale, posinf=0, neginf=0) for block in blocks))
