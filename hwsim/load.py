"""A healthy fan on any number of channels, made in advance so that only its analysis is timed."""

import time
from collections.abc import Iterator
from threading import Event

import numpy as np

from edge.acquire.source import BLOCK_S
from edge.records import Block, Channel, Stream
from hwsim.fan import CHANNEL_NAMES, ORDERS, RATE_HZ, RPM, SETTINGS, SimulatedFan

REPEAT_S = 10


class Load:
    """`cpu_s` is what the whole process spent while this source was being read."""

    live = False

    def __init__(self, channels: int, seconds: float) -> None:
        self.channel_names = (*CHANNEL_NAMES, *(f"ch{number + 1}" for number in range(2, channels)))
        sensors = [{"name": name, "orders": list(ORDERS.values())} for name in self.channel_names]
        self.settings = SETTINGS | {"channels": sensors}
        self.cpu_s = 0.0
        self._seconds = seconds
        # One seed throughout, as all the sensors of a fan see one shaft.
        self._samples = np.resize(
            SimulatedFan(1, RATE_HZ).read(REPEAT_S * RATE_HZ), (channels, REPEAT_S * RATE_HZ)
        )

    def read(self, stop: Event) -> Iterator[Block]:
        stream = Stream(RATE_HZ, tuple(Channel(name, "g") for name in self.channel_names), rpm=RPM)
        size, began_s = round(BLOCK_S * RATE_HZ), time.process_time()
        for start in range(0, round(self._seconds * RATE_HZ), size):
            if stop.is_set():
                raise KeyboardInterrupt
            at = start % self._samples.shape[1]
            yield Block(stream, start, self._samples[:, at : at + size].copy())
        self.cpu_s = time.process_time() - began_s
