"""A USB sensor or a sound card, read by a process of its own.

PortAudio lists the devices only when it is loaded, so only a new process finds one that was plugged in again.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from edge.acquire import audio_process
from edge.acquire.audio_names import read_calibration
from edge.acquire.command import CommandSource, InputError
from edge.acquire.raw import Encoding, RawLayout, make_layout, read_records, signal_columns, stated_scale
from edge.acquire.source import BLOCK_S
from edge.config import Config
from edge.errors import ConfigError
from edge.records import Block
from edge.units import Scale

ENCODING = Encoding("s32le" if sys.byteorder == "little" else "s32be")
MOST_INPUTS = 64


class AudioSource(CommandSource):
    def __init__(self, config: Config) -> None:
        daq = config.daq
        self._config, self._columns = config, _columns(config)
        if daq.states_scale and not daq.device:
            raise ConfigError("daq.device: is required with a scale of your own; give a part of its name")
        # Any scale will do here. It only serves to name the channels until the device gives its calibration.
        unknown = [Scale("g", 1.0)] * len(config.channels)
        self.stream = self._layout(0, _stated_scales(config) if daq.states_scale else unknown).stream
        self.properties = {"source": "audio"}
        self._size = round(BLOCK_S * daq.rate_hz)
        request = {"device": daq.device, "rate_hz": daq.rate_hz, "inputs": max(self._columns, default=0) + 1}
        command = [
            sys.executable,
            "-P",
            "-m",
            audio_process.__name__,
            json.dumps(request | {"size": self._size}),
        ]
        super().__init__(config, command, "the reader of the sound device", "check the device and its cable")

    def decode(self, pipe: IO[bytes]) -> Iterator[Block]:
        if not (line := pipe.readline()):
            return
        opened = json.loads(line)
        if "cause" in opened:
            raise InputError(opened["cause"], opened["advice"])
        name = opened["name"]
        scales = _stated_scales(self._config) if self._daq.states_scale else self._calibrated_scales(name)
        layout = self._layout(opened["inputs"], scales)
        self.stream = replace(layout.stream, rate_hz=opened["rate_hz"])
        self.properties = {"source": "audio", "device": name}
        record_bytes = 1 + self._size * layout.frame_bytes
        for number, record in enumerate(read_records(pipe, record_bytes)):
            if record[0] == audio_process.LOST:
                raise InputError(f"{name} was lost", "check its cable")
            # The loss may be anywhere in a block that overflowed, so all of it is left out.
            if record[0] != audio_process.OVERFLOWED and len(record) == record_bytes:
                yield Block(self.stream, number * self._size, layout.decode(record[1:]))

    def describe(self) -> str:
        scale = "the configured scale" if self._daq.states_scale else "the calibration in its name"
        return f"{self.properties.get('device')}, with {scale}"

    def _layout(self, width: int, scales: list[Scale]) -> RawLayout:
        return make_layout(self._config, ENCODING, width, self._columns, scales)

    def _calibrated_scales(self, name: str) -> list[Scale]:
        if (calibration := read_calibration(name)) is None:
            advice = 'give daq.unit, such as "50 g/FS", or daq.range_v and each sensitivity_mv_g'
            raise InputError(f"{name} has no calibration in its name", advice)
        if max(self._columns) >= len(calibration.full_scales):
            raise InputError(f"{name} has only the inputs 1 and 2", "correct each channel's input")
        if calibration.unit != "V" and len(self._columns) > 1:
            raise InputError(f"{name} is one sensor, at two gains", "give it one channel, and no tachometer")
        scales = []
        for sensor, column in zip(self._config.channels, self._columns, strict=False):
            per_count = calibration.full_scales[column] / ENCODING.full_scale
            if calibration.unit != "V":
                scales.append(Scale(calibration.unit, per_count))
            elif sensor.sensitivity_mv_g:
                scales.append(Scale("g", per_count * 1000 / sensor.sensitivity_mv_g))
            else:
                raise InputError(f"{name} measures volts", f"give {sensor.name} its sensitivity_mv_g")
        return scales


def _stated_scales(config: Config) -> list[Scale]:
    return [
        stated_scale(config.daq, sensor.sensitivity_mv_g, ENCODING, f"channels[{number}]")
        for number, sensor in enumerate(config.channels, 1)
    ]


def _columns(config: Config) -> list[int]:
    """The accelerometers' inputs, then the tachometers'. A channel that names none has its own number."""
    typed = {f"channels[{n}].input": each.input or str(n) for n, each in enumerate(config.channels, 1)}
    return signal_columns(typed | {each.key: each.input for each in config.tachometers}, MOST_INPUTS)
