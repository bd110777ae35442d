"""Raw interleaved samples: which signal is which channel, and what takes its numbers to g."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from edge.config import Config
from edge.config.daq import Daq, SampleFormat
from edge.errors import ConfigError
from edge.records import M_S2_PER_UNIT, Channel, Samples, Stream
from edge.units import Scale, parse_scale, spelling


@dataclass(frozen=True, slots=True)
class Encoding:
    """One sample's bytes, by ffmpeg's name for them: `s16le` is signed, 16 bits, low byte first."""

    name: SampleFormat

    @property
    def size(self) -> int:
        return int(self.name[1:3]) // 8

    @property
    def is_float(self) -> bool:
        return self.name[0] == "f"

    @property
    def full_scale(self) -> float:
        return 1.0 if self.is_float else 2.0 ** (8 * self.size - 1)

    def decode(self, data: bytes) -> Samples:
        """Unsigned numbers have their zero in the middle of their range."""
        kind, order = self.name[0].replace("s", "i"), "<" if self.name.endswith("le") else ">"
        if self.size == 3:
            octets = np.frombuffer(data, np.uint8).reshape(-1, 3)
            low, middle, high = octets.T if order == "<" else octets.T[::-1]
            return low + 256.0 * middle + 65536.0 * high.astype(np.int8)
        numbers = np.frombuffer(data, f"{order}{kind}{self.size}").astype(np.float64)
        return numbers - self.full_scale if kind == "u" else numbers


@dataclass(frozen=True, slots=True)
class RawLayout:
    """Of `width` interleaved signals, those at `columns` times `factors` are the channels of `stream`."""

    stream: Stream
    encoding: Encoding
    width: int
    columns: Sequence[int]
    factors: Sequence[float]

    @property
    def frame_bytes(self) -> int:
        return self.width * self.encoding.size

    def decode(self, data: bytes) -> Samples:
        """Bytes after the last whole frame are left out. A NaN is left for the sensor check."""
        with np.errstate(all="ignore"):
            frames = self.encoding.decode(data[: len(data) - len(data) % self.frame_bytes])
            signals = frames.reshape(-1, self.width).T[list(self.columns)]
            return np.ascontiguousarray(signals * np.array(self.factors)[:, None])


def make_layout(
    config: Config, encoding: Encoding, width: int, columns: Sequence[int], scales: Sequence[Scale]
) -> RawLayout:
    """`columns` has the accelerometers' places, then the tachometers'. `scales` are for one raw number."""
    channels, factors = [], []
    for sensor, scale in zip(config.channels, scales, strict=True):
        factor = scale.factor * M_S2_PER_UNIT[scale.unit] / M_S2_PER_UNIT["g"]
        has_range = scale.per == "FS" or not encoding.is_float
        ranges_g = (sensor.range_g, factor * encoding.full_scale if has_range else None)
        channels.append(Channel(sensor.name, "g", full_scale=min(filter(None, ranges_g), default=None)))
        factors.append(factor)
    for tachometer in config.tachometers:
        channels.append(Channel(tachometer.name, None, "tachometer"))
        factors.append(1 / encoding.full_scale)
    stream = Stream(config.daq.rate_hz, tuple(channels), rpm=config.machine.rpm)
    return RawLayout(stream, encoding, width, columns, factors)


def stated_scale(daq: Daq, sensitivity_mv_g: float | None, encoding: Encoding, key: str) -> Scale:
    """The scale of one raw number of the channel `key`.

    For samples in volts, the channel's own sensitivity is used.
    """
    scale = None if spelling(daq.unit or "v") == "v" else parse_scale(daq.unit or "", "daq.unit")
    if sensitivity_mv_g and (scale is None or scale.per == "V"):
        scale = Scale("g", 1000 / sensitivity_mv_g, "V")
    if scale is None:
        raise ConfigError(
            f'{key}: its scale is unknown; give sensitivity_mv_g, or a daq.unit such as "50 g/FS"'
        )
    if scale.per == "V" and daq.range_v and not (encoding.is_float and daq.source == "stream"):
        scale = Scale(scale.unit, scale.factor * daq.range_v, "FS")
    if scale.per == "FS":
        return Scale(scale.unit, scale.factor / encoding.full_scale, "FS")
    if encoding.is_float:
        return scale
    if scale.per == "V":
        raise ConfigError(
            "daq.range_v: is required, as the samples are not in volts; give the volts at full scale"
        )
    if daq.source == "audio" or (scale.per is None and scale.factor == 1):
        raise ConfigError(
            f'daq.unit: {daq.unit} does not scale these samples; give a full scale, such as "50 g/FS"'
        )
    return scale


def signal_columns(typed: Mapping[str, str], count: int) -> list[int]:
    """The place of each input, which is `typed` under its key. People count inputs from 1."""
    columns: list[int] = []
    for key, text in typed.items():
        if not (text.strip().isdecimal() and 1 <= int(text) <= count):
            raise ConfigError(f"{key}: give the number of the signal, from 1 to {count}")
        if int(text) - 1 in columns:
            raise ConfigError(f"{key}: {int(text)} is already another channel's input")
        columns.append(int(text) - 1)
    return columns


def read_records(pipe: IO[bytes], size: int) -> Iterator[bytes]:
    """`size` bytes at a time, from a pipe that has no buffer. Only the last record may be shorter."""
    record = bytearray()
    while data := pipe.read(size - len(record)):
        record += data
        if len(record) == size:
            yield bytes(record)
            record.clear()
    if record:
        yield bytes(record)
