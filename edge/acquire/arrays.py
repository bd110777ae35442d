"""A caller's own array as a block of samples."""

import numpy as np
from numpy.typing import ArrayLike

from edge.dsp.batches import as_numbers
from edge.errors import ConfigError, RecordingError
from edge.formats.rates import RATES_HZ
from edge.records import MAX_CHANNELS, Block, Channel, Stream


def as_block(samples: ArrayLike, rate_hz: float, rpm: float | None = None, name: str = "samples") -> Block:
    """`samples` are one accelerometer, or channels × samples. The channels are named ch1, ch2 and so on."""
    try:
        rows = np.array(as_numbers(samples), ndmin=2)
    except ValueError:
        raise RecordingError(f"{name}: is not an array of numbers, real and in rows of one length") from None
    if rows.ndim != 2 or not rows.size or len(rows) > min(MAX_CHANNELS, rows.shape[1]):
        raise RecordingError(
            f"{name}: give channels × samples, with at most {MAX_CHANNELS} channels, not shape {rows.shape}"
        )
    channels = tuple(Channel(f"ch{row + 1}") for row in range(len(rows)))
    speed = None if rpm is None else number("rpm", rpm, (1, 1e6))
    return Block(Stream(number("rate_hz", rate_hz, RATES_HZ), channels, rpm=speed), 0, rows)


def number(name: str, value: float, limits: tuple[float, float]) -> float:
    """An argument as a float, or else an error that names it."""
    try:
        if limits[0] <= float(value) <= limits[1]:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise ConfigError(f"{name} must be a number from {limits[0]:,.0f} to {limits[1]:,.0f}, not {value!r:.40}")
