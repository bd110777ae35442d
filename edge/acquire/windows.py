"""Windows at the model's rate, with no DC. The daemon and training both cut them here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr

from edge.acquire.ring import Ring
from edge.dsp.entropy import rcmvmaape
from edge.records import WINDOW, WINDOW_RATE_HZ, Block, Samples


@dataclass(frozen=True)
class Window:
    """Channels × samples, each channel's mean removed. `rpm` is nominal, where anyone stated it."""

    samples: Samples
    rate_hz: float
    start_s: float = 0.0
    rpm: float | None = None

    @property
    def end_s(self) -> float:
        return self.start_s + self.samples.shape[1] / self.rate_hz

    @cached_property
    def entropy(self) -> Samples:
        """RCmvMAAPE at scales 1 to 20, computed once for all who need it. Scale 1 is mvAAPE."""
        return rcmvmaape(self.samples)

    @cached_property
    def valid(self) -> bool:
        """No channel is constant or holds a non-finite sample."""
        swing = np.ptp(self.samples, axis=1)
        return bool(((swing > 0) & (swing < np.inf)).all())


class Windower:
    """Cuts one unbroken run of samples, whose first block is `first`. `rows` choose the channels."""

    def __init__(
        self, first: Block, rows: Sequence[int], rate_hz: float = WINDOW_RATE_HZ, hop: int = WINDOW
    ) -> None:
        stream = first.stream
        self._rows = list(rows)
        self._rate_hz = rate_hz
        self._start_s = stream.time_s(first.start)
        self._rpm = stream.rpm
        self._ring = Ring(len(rows), WINDOW, hop)
        self._resampler = None
        if stream.rate_hz != rate_hz:
            self._resampler = soxr.ResampleStream(stream.rate_hz, rate_hz, len(rows), dtype="float64")
            # The filter starts from zero, so a sensor's offset would enter it as a step.
            self._offset = np.nan_to_num(first.samples[self._rows, :1], posinf=0, neginf=0)

    def push(self, samples: Samples, last: bool = False) -> Iterator[Window]:
        """The windows that `samples` complete. `last` ends the run and empties the resampler."""
        samples = samples[self._rows]
        if self._resampler is not None:
            samples = self._resampler.resample_chunk((samples - self._offset).T, last).T
        for start, cut in self._ring.push(samples):
            with np.errstate(invalid="ignore"):  # an infinite sample makes the window invalid
                cut -= cut.mean(axis=1, keepdims=True)
            yield Window(cut, self._rate_hz, self._start_s + start / self._rate_hz, self._rpm)


def cut_windows(
    blocks: Iterable[Block], rows: Sequence[int], rate_hz: float = WINDOW_RATE_HZ, hop: int = WINDOW
) -> Iterator[Window]:
    """Every window of a recording. None spans a gap."""
    windower, previous = None, None
    for block in blocks:
        if windower and previous and not block.follows(previous):
            yield from windower.push(previous.samples[:, :0], last=True)
            windower = None
        windower, previous = windower or Windower(block, rows, rate_hz, hop), block
        yield from windower.push(block.samples)
    if windower and previous:
        yield from windower.push(previous.samples[:, :0], last=True)
