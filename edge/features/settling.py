"""Finds a sensor's offset that is still settling at the start of a recording.

An IEPE accelerometer takes seconds to settle after it gets its current. A model would learn that ramp.
"""

import numpy as np

from edge.acquire.ring import Ring
from edge.records import Block, Samples, Stream

PIECE_S = 0.25
LONGEST_S = 30.0
"""Only this much of a recording's start is looked at."""
LEAST_PIECES = 4
"""A ramp moves one way over this many pieces. A knock, or the vibration of a slow shaft, does not."""
USUAL_STEPS = 5
"""The offset is settling while it moves this many times as far as usual from piece to piece."""
STEP_SHARES = (0.02, 0.25)
"""That limit stays between these shares of the signal's RMS.

A smaller step does no harm. In a recording that never settles, even the usual step is larger.
"""


class Settling:
    """`push` a recording's blocks until it is `full`, then ask for the `ramps`."""

    def __init__(self, stream: Stream) -> None:
        self._rows, self._names = stream.rows("acceleration"), [each.name for each in stream.accelerometers]
        length = max(round(PIECE_S * stream.rate_hz), 2)
        self._pieces = Ring(len(self._rows), length, length)
        self._means: list[Samples] = []
        self._rms: list[Samples] = []

    @property
    def seen_s(self) -> float:
        return len(self._means) * PIECE_S

    @property
    def full(self) -> bool:
        return self.seen_s >= LONGEST_S

    def push(self, block: Block) -> None:
        for _, piece in self._pieces.push(block.samples[self._rows]):
            if self.full:
                return
            with np.errstate(invalid="ignore", over="ignore"):
                self._means.append(piece.mean(axis=1))
                self._rms.append(piece.std(axis=1))

    def ramps(self) -> dict[str, float]:
        """By channel, the seconds for which it was settling. Those that had settled are left out."""
        if len(self._means) < LEAST_PIECES:
            return {}
        with np.errstate(invalid="ignore"):
            steps = np.diff(self._means, axis=0)
            least, most = np.outer(STEP_SHARES, np.median(self._rms, axis=0))
            limit = np.clip(USUAL_STEPS * np.median(np.abs(steps), axis=0), least, most)
            moving = steps * np.sign(steps[0]) > limit
        pieces = 1 + np.logical_and.accumulate(moving).sum(axis=0)
        counts = zip(self._names, pieces.tolist(), strict=True)
        return {name: count * PIECE_S for name, count in counts if count >= LEAST_PIECES}


def describe(ramps: dict[str, float]) -> str:
    return f"the offset of {', '.join(ramps)} is still settling for the first {max(ramps.values()):g} s"
