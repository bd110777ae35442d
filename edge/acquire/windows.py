"""Windows at the model's rate, with no DC. The daemon and training both cut them here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numba
import numpy as np
import soxr

from edge.acquire.ring import Ring, pick_rows
from edge.dsp.entropy import rcmvmaape
from edge.dsp.shaft import from_pulses
from edge.records import WINDOW, WINDOW_RATE_HZ, Block, Samples, Stream

TACHOMETER_SPAN_S = 1.0
FASTEST_SHARE = 1.5
"""The highest speed that is believed, as a multiple of the nominal one.

A tachometer that shows more gives more pulses a turn than are configured.
"""


@dataclass(frozen=True)
class Window:
    """Channels × samples, each channel's mean removed. `rpm` is measured, or else as stated."""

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
        return _all_vary(np.ascontiguousarray(self.samples, np.float64))


@numba.njit(cache=True, nogil=True)
def _all_vary(rows: Samples) -> bool:
    valid = True
    for row in range(rows.shape[0]):
        varies = False
        for n in range(rows.shape[1]):
            varies |= rows[row, n] != rows[row, 0]
            valid &= abs(rows[row, n]) < np.inf
        valid &= varies
    return valid


class _Tachometer:
    """The speed over the second up to a window's end. Once found, it is measured again every second."""

    def __init__(self, stream: Stream, pulses_per_turn: int) -> None:
        self.stream, self.pulses_per_turn = stream, pulses_per_turn
        self._row = stream.rows("tachometer")[0]
        self._span = round(TACHOMETER_SPAN_S * stream.rate_hz)
        self._pulses, self._dropped = np.empty(0), 0
        self._rpm: float | None = None
        self._measured_at = 0

    def push(self, samples: Samples) -> None:
        self._pulses = np.concatenate((self._pulses, samples[self._row]))

    def rpm(self, elapsed_s: float) -> float | None:
        """None without regular pulses. `elapsed_s` counts from the first sample pushed, and never falls."""
        stream, end = self.stream, round(elapsed_s * self.stream.rate_hz)
        start = max(end - self._span, 0)
        self._pulses, self._dropped = self._pulses[start - self._dropped :], start
        if self._rpm is None or start >= self._measured_at:
            rotation = from_pulses(self._pulses[: end - start], stream.rate_hz, self.pulses_per_turn)
            rpm = 60 * rotation.hz if rotation else None
            self._rpm = None if rpm and stream.rpm and rpm > FASTEST_SHARE * stream.rpm else rpm
            self._measured_at = end
        return self._rpm


class Windower:
    """Cuts one unbroken run of samples, whose first block is `first`. `rows` choose the channels.

    Given `pulses_per_turn`, windows take their speed from the stream's tachometer, if it has one.
    """

    def __init__(
        self,
        first: Block,
        rows: Sequence[int],
        rate_hz: float = WINDOW_RATE_HZ,
        hop: int = WINDOW,
        pulses_per_turn: int | None = None,
    ) -> None:
        stream = first.stream
        self._rows = list(rows)
        self._rate_hz = rate_hz
        self._start_s = stream.time_s(first.start)
        self._rpm = stream.rpm
        self._tachometer = None
        if pulses_per_turn and stream.rows("tachometer"):
            self._tachometer = _Tachometer(stream, pulses_per_turn)
        self._ring = Ring(len(rows), WINDOW, hop)
        self._resampler = None
        if stream.rate_hz != rate_hz:
            self._resampler = soxr.ResampleStream(stream.rate_hz, rate_hz, len(rows), dtype="float64")
            # The filter starts from zero, so a sensor's offset would enter it as a step.
            self._offset = np.nan_to_num(first.samples[self._rows, :1], posinf=0, neginf=0)

    def set_speed(self, nominal_rpm: float | None, pulses_per_turn: int) -> None:
        """Take new settings, with no gap."""
        self._rpm = nominal_rpm
        if self._tachometer:
            self._tachometer.stream = replace(self._tachometer.stream, rpm=nominal_rpm)
            self._tachometer.pulses_per_turn = pulses_per_turn

    def push(self, samples: Samples, last: bool = False, rpm: float | None = None) -> Iterator[Window]:
        """The windows that `samples` complete. `last` ends the run and empties the resampler.

        `rpm`, such as a drive's, ranks below the tachometer and above the stream's nominal speed.
        """
        if self._tachometer:
            self._tachometer.push(samples)
        samples = pick_rows(samples, self._rows)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk((samples - self._offset).T, last).T
        for start, cut in self._ring.push(samples):
            # The mean's last bit decides ties in the entropy of quantised samples, so it must stay NumPy's.
            with np.errstate(invalid="ignore"):  # an infinite sample makes the window invalid
                cut -= np.add.reduce(cut, axis=1, keepdims=True) / WINDOW
            measured = self._tachometer.rpm((start + WINDOW) / self._rate_hz) if self._tachometer else None
            yield Window(
                cut, self._rate_hz, self._start_s + start / self._rate_hz, measured or rpm or self._rpm
            )


def cut_windows(
    blocks: Iterable[Block],
    rows: Sequence[int],
    rate_hz: float = WINDOW_RATE_HZ,
    hop: int = WINDOW,
    pulses_per_turn: int | None = 1,
) -> Iterator[Window]:
    """Every window of a recording. None spans a gap."""
    windower, previous = None, None
    for block in blocks:
        if windower and previous and not block.follows(previous):
            yield from windower.push(previous.samples[:, :0], last=True)
            windower = None
        windower, previous = windower or Windower(block, rows, rate_hz, hop, pulses_per_turn), block
        yield from windower.push(block.samples)
    if windower and previous:
        yield from windower.push(previous.samples[:, :0], last=True)
