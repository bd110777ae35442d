"""Raw samples from a command of the user's, and from stdin for a replay."""

import re
import shutil
import sys
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from threading import Event
from typing import IO

import numpy as np

from edge.acquire.command import CommandSource, InputError
from edge.acquire.pipes import read_ahead
from edge.acquire.raw import Encoding, RawLayout, make_layout, read_records, signal_columns, stated_scale
from edge.acquire.source import BLOCK_S
from edge.config import Config
from edge.errors import ConfigError, RecordingError
from edge.records import Block, Samples

_HEADER = re.compile(rb"RIFF....WAVE|[\t -~]{8,}\r?\n", re.DOTALL)
"""A WAV header or a line of text. Read as samples, it could move every sample to another channel."""
_IMPOSSIBLE_G = 1e12
"""A level that shows a wrong format. No sensor gives this much, but a third of all random floats do."""


def stream_layout(config: Config) -> RawLayout:
    """The channels are interleaved in their order. A tachometer's number says where it is among them."""
    daq = config.daq
    if daq.format is None:
        raise ConfigError('daq.format: is required for a stream, such as "f32le"')
    if "rate_hz" not in daq.model_fields_set:
        raise ConfigError("daq.rate_hz: is required for a stream; give the samples a second of each channel")
    encoding, width = Encoding(daq.format), len(config.channels) + len(config.tachometers)
    numbers = [int(each.input) for each in config.channels if each.input and each.input.isdecimal()]
    if numbers != sorted(numbers):
        raise ConfigError(
            "channels: a stream does not follow `input`; list the channels in the stream's order"
        )
    pulses = signal_columns({each.key: each.input for each in config.tachometers}, width)
    columns = [column for column in range(width) if column not in pulses] + pulses
    scales = [
        stated_scale(daq, sensor.sensitivity_mv_g, encoding, f"channels[{number}]")
        for number, sensor in enumerate(config.channels, 1)
    ]
    return make_layout(config, encoding, width, columns, scales)


class StreamSource(CommandSource):
    def __init__(self, config: Config) -> None:
        command, folder = config.daq.command, config.daq.folder or Path()
        if not command:
            raise ConfigError('daq.command: is required for a stream, such as ["python3", "read.py"]')
        program = command[0]
        if len(command) == 1 and " " in program and not shutil.which(folder.absolute() / program):
            raise ConfigError(
                'daq.command: no shell reads it, so give a list, such as ["python3", "read.py"]'
            )
        # Only the program's name is shown, because its arguments may hold a password.
        advice = "check the device, and run daq.command by hand. It must flush its output every second"
        super().__init__(config, command, f"the command {Path(program).name}", advice)
        self._layout = stream_layout(config)
        self.stream = self._layout.stream
        self.properties = {"source": "stream", "command": Path(program).name}

    def decode(self, pipe: IO[bytes]) -> Iterator[Block]:
        return _blocks(pipe, self._layout)

    def describe(self) -> str:
        return f"{self._title}, read as {self._layout.width} × {self._layout.encoding.name}"


def read_stdin(layout: RawLayout, stop: Event) -> Iterator[Block]:
    """Read stdin until it ends, or until `stop` is set. No samples are dropped."""
    # Python cannot end while another thread waits in the buffer of sys.stdin.
    pipe, is_empty = FileIO(sys.stdin.fileno(), closefd=False), True
    try:
        for block in read_ahead(_blocks(pipe, layout)):
            if stop.is_set():
                return
            if block:
                is_empty = False
                yield block
    except InputError as error:
        raise RecordingError(f"stdin: {error}") from None
    if is_empty:
        raise RecordingError("stdin: it ended before the first sample")


def _blocks(pipe: IO[bytes], layout: RawLayout) -> Iterator[Block]:
    size = round(BLOCK_S * layout.stream.rate_hz)
    for number, record in enumerate(read_records(pipe, size * layout.frame_bytes)):
        if number == 0 and _HEADER.match(record):
            advice = "write only raw samples to stdout, and messages to stderr"
            raise InputError("the samples begin with text or a header", advice)
        samples = layout.decode(record)
        if _is_garbled(samples):
            advice = "check the format, and that nothing else is written to stdout"
            raise InputError(f"the samples are not {layout.encoding.name}", advice)
        if samples.size:
            yield Block(layout.stream, number * size, samples)


def _is_garbled(samples: Samples) -> bool:
    """Whether many different values are impossible. A driver's mark for an overload is only one value."""
    return len(np.unique(samples[abs(samples) > _IMPOSSIBLE_G])) > max(samples.shape[1] / 10, 2)
