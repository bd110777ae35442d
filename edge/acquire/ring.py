"""A preallocated ring buffer that turns blocks of any size into segments of one size."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge.records import Samples


def pick_rows(samples: Samples, rows: Sequence[int]) -> Samples:
    """Those rows. They are not copied if they are the first ones, in order, as they mostly are."""
    return samples[: len(rows)] if rows == [*range(len(rows))] else samples[rows]


class Ring:
    """Gives the last `length` samples every `hop` samples."""

    def __init__(self, channels: int, length: int, hop: int, dtype: type = np.float64) -> None:
        self._buffer: Samples = np.empty((channels, length), dtype)
        self._length = length
        self._hop = hop
        self._next_end = length
        self.written = 0

    def push(self, samples: Samples) -> Iterator[tuple[int, Samples]]:
        """Each segment that `samples` complete: the number of its first sample, and a copy of it."""
        taken, total = 0, samples.shape[1]
        while taken < total:
            head = self.written % self._length
            count = min(total - taken, self._next_end - self.written, self._length - head)
            self._buffer[:, head : head + count] = samples[:, taken : taken + count]
            taken += count
            self.written += count
            if self.written == self._next_end:
                self._next_end += self._hop
                yield self.written - self._length, np.concatenate(self._parts(self._length), axis=1)

    def latest(self, count: int) -> Samples:
        """The newest `count` samples, oldest first. The next `push` may overwrite them."""
        older, newer = self._parts(count)
        return np.concatenate((older, newer), axis=1) if older.size else newer

    def _parts(self, count: int) -> tuple[Samples, Samples]:
        head = self.written % self._length
        wrapped = max(count - head, 0)
        return self._buffer[:, self._length - wrapped :], self._buffer[:, head - count + wrapped : head]
