"""A few seconds of a recording, joined end to start, so that a trial can last for as long as it needs."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from edge.errors import RecordingError
from edge.formats import Recording
from edge.records import Block, ProcessValue, Samples, Stream

LONGEST_S = 30.0
"""Of a longer recording, only the end is used."""
MATCH_S = 0.4
"""The loop ends where the next stretch of this length is most like its start."""
FADE_S = 0.02
"""The two ends overlap for this long, so that the joint makes no click."""
VELOCITY_FROM_HZ = 5.0
TACHOMETER_WEIGHT = 4
"""In the choice of the joint, a tachometer counts this many times as much as all accelerometers."""
SHAFT_BAND = 0.02
"""The shaft's line is followed within this share of its mean frequency."""


@dataclass(frozen=True, slots=True)
class Loop:
    """A signal that repeats without end. `values` are the recording's last process values."""

    stream: Stream
    samples: Samples
    values: tuple[ProcessValue, ...] = ()

    def read(self, start: int, count: int) -> Samples:
        return self.samples.take(np.arange(start, start + count) % self.samples.shape[1], axis=1)

    def turns(self, row: int, shaft_hz: float, count: int) -> Samples:
        """The shaft's angle at `count` samples. It follows this row's 1× line, if that is steady."""
        length, at = self.samples.shape[1], np.arange(count)
        spectrum, centre = np.fft.fft(self.samples[row]), shaft_hz * length / self.stream.rate_hz
        line = np.fft.ifft(spectrum * (abs(np.arange(length) - centre) <= 2 + SHAFT_BAND * centre))
        if not abs(line).min() > abs(line).mean() / 2:
            return at * shaft_hz / self.stream.rate_hz
        turns = np.unwrap(np.angle(line)) / (2 * np.pi)
        return np.asarray(turns[at % length] + round(turns[-1] - turns[0]) * (at // length))


def read_loop(recording: Recording, least_s: float) -> Loop:
    """A loop of the last unbroken stretch that lasts for `least_s` or more."""
    stream, values = replace(recording.stream, origin_s=0.0), {}
    latest: deque[Block] = deque()
    chosen: list[Block] = []
    for item in recording.items():
        if isinstance(item, ProcessValue):
            values[item.name, item.channel] = replace(item, time_s=0.0, valid_s=np.inf)
            continue
        if latest and not item.follows(latest[-1]):
            latest.clear()
        latest.append(item)
        while item.end - latest[0].end >= LONGEST_S * stream.rate_hz:
            latest.popleft()
        if item.end - latest[0].start >= 0.99 * least_s * stream.rate_hz:
            chosen = list(latest)
    if not chosen:
        raise RecordingError(f"{recording.path}: the proof test needs {least_s:g} s of unbroken signal")
    samples = np.concatenate([each.samples for each in chosen], axis=1, dtype=np.float64)
    longest = round(max(LONGEST_S, least_s) * stream.rate_hz)
    return Loop(stream, joined(samples[:, -longest:], stream), tuple(values.values()))


def joined(samples: Samples, stream: Stream) -> Samples:
    """The samples, cut after whole turns, so that the shaft's lines and pulses run on over the joint."""
    length = _best_length(np.nan_to_num(samples, posinf=0, neginf=0), stream)
    fade = round(FADE_S * stream.rate_hz)
    loop, rising = samples[:, :length].copy(), np.linspace(0, 1, fade)
    for row in stream.rows("acceleration"):
        loop[row, :fade] = rising * loop[row, :fade] + (1 - rising) * samples[row, length : length + fade]
    return loop


def _best_length(samples: Samples, stream: Stream) -> int:
    """The length at which the signal repeats best. It is judged as velocity, where shaft lines dominate."""
    count = samples.shape[1]
    window = min(round(MATCH_S * stream.rate_hz), count // 8)
    samples = samples - samples.mean(axis=1, keepdims=True)
    leak = np.exp(-2 * np.pi * VELOCITY_FROM_HZ / stream.rate_hz)
    velocities = signal.lfilter([1.0], [1.0, -leak], samples[stream.rows("acceleration")])
    shortest = 3 * count // 4

    def likeness(row: Samples) -> Samples:
        products = signal.correlate(row[shortest:], row[:window], mode="valid", method="fft")
        return np.asarray(products / (window * row.var() or 1))

    pulses = sum(map(likeness, samples[stream.rows("tachometer")]))
    return shortest + int(
        np.argmax(sum(map(likeness, velocities)) + TACHOMETER_WEIGHT * len(velocities) * pulses)
    )
