"""From a dataset to a table of features, a recording at a time on every core."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from numpy.typing import NDArray

from edge.acquire.windows import Window
from edge.errors import ConfigError, RecordingError
from edge.records import WINDOW, Samples
from edge.train.examples import Dataset, Example

Rows = NDArray[np.intp]
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]
"""Passes on the items of a job, given their number and the job's name."""

MAX_WINDOWS = 20_000
LEAST_WINDOWS_KEPT = 8
_BYTES_WORTH_PROCESSES = 2**28

# The lengths that a window is stretched to. They are within 2.5 % either way, and have quick FFTs.
_STRETCHES = (2000, 2016, 2048, 2080, 2100)
_MOUNTING_DB = 1.5
_GAIN_DB = 1.0
_KNOTS = np.array([np.interp(np.linspace(0, 7, WINDOW // 2 + 1), range(8), knot) for knot in np.eye(8)])


def quietly(items: Iterable[Any], count: int, job: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Table:
    """One row a window: its recording, its number there, its start, its speed or NaN, and its features.

    `altered` has the features of an altered copy. `entropy` is the curve that the daemon publishes.
    """

    dataset: Dataset
    recordings: Rows
    numbers: Rows
    starts_s: Samples
    speeds_rpm: Samples
    entropy: Samples
    features: Samples
    altered: Samples | None

    @cached_property
    def classes(self) -> Rows:
        """Each row's place in the dataset's classes."""
        places = {label: place for place, label in enumerate(self.dataset.classes)}
        return self.column(lambda example: places[example.label])

    def column(self, fact: Callable[[Example], object]) -> NDArray[Any]:
        """A fact about recordings, for each row."""
        return np.array([fact(example) for example in self.dataset.examples])[self.recordings]

    def take(self, rows: NDArray[Any]) -> "Table":
        altered = None if self.altered is None else self.altered[rows]
        return Table(
            self.dataset,
            self.recordings[rows],
            self.numbers[rows],
            self.starts_s[rows],
            self.speeds_rpm[rows],
            self.entropy[rows],
            self.features[rows],
            altered,
        )

    def windows(self) -> Iterator[Window]:
        """The rows' windows, read again."""
        for recording in np.unique(self.recordings):
            numbers = set(self.numbers[self.recordings == recording].tolist())
            windows = islice(self.dataset.examples[recording].windows(self.dataset.rate_hz), max(numbers) + 1)
            yield from (window for number, window in enumerate(windows) if number in numbers)


def extract(
    dataset: Dataset,
    features: Callable[[Window], Samples],
    alter: bool = False,
    seed: int = 0,
    progress: Progress = quietly,
    most_windows: int | None = None,
) -> Table:
    """Long recordings are thinned evenly, so that the table holds about `most_windows` or `MAX_WINDOWS`."""
    examples = dataset.examples
    most = max((most_windows or MAX_WINDOWS) // len(examples), LEAST_WINDOWS_KEPT)
    # Processes take seconds to start, but threads share only the time spent in kernels.
    large = sum(example.size_bytes for example in examples) > _BYTES_WORTH_PROCESSES
    jobs = Parallel(-1, prefer="processes" if large else "threads", return_as="generator")(
        delayed(_extract)(example, dataset.rate_hz, features, alter, seed, most) for example in examples
    )
    numbers, facts, vectors = zip(*progress(jobs, len(examples), "Features"), strict=True)
    recordings = np.repeat(np.arange(len(examples)), [len(each) for each in numbers])
    rows = [*chain.from_iterable(vectors)]
    if len(widths := {len(vector) for row in rows for vector in row}) > 1:
        raise ConfigError(
            f"a recipe must give as many values for every window, not {min(widths)} to {max(widths)}"
        )
    both, known = np.array(rows), np.concatenate(facts)
    return Table(
        dataset,
        recordings,
        np.concatenate(numbers),
        known[:, 0],
        known[:, 1],
        known[:, 2:],
        both[:, 0],
        both[:, 1] if alter else None,
    )


def _extract(
    example: Example, rate_hz: float, features: Callable[[Window], Samples], alter: bool, seed: int, most: int
) -> tuple[Rows, Samples, list[list[Samples]]]:
    """For the windows kept: their numbers; their start, speed and entropy in one row; and their vectors."""
    random = np.random.default_rng([seed, int(example.sha256[:8], 16)])
    facts, vectors, stride = [], [], 1
    for number, window in enumerate(example.windows(rate_hz)):
        if number % stride == 0:
            facts.append(np.r_[window.start_s, window.rpm or np.nan, window.entropy])
            vectors.append([features(window), *([features(altered(window, random))] if alter else [])])
            if len(vectors) > most:
                facts, vectors, stride = facts[::2], vectors[::2], 2 * stride
    if not vectors:
        raise RecordingError(
            f"{example.entry.file}: has no usable window: that takes {WINDOW / rate_hz:.2g} s without a gap, "
            "and no channel constant; leave it out"
        )
    return stride * np.arange(len(vectors)), np.array(facts), vectors


def altered(window: Window, random: Generator) -> Window:
    """The window as it might be on another day: at another speed, with sensors remounted and recalibrated."""
    channels = len(window.samples)
    response_db = random.normal(0, _MOUNTING_DB, (channels, len(_KNOTS))) @ _KNOTS
    response_db += random.normal(0, _GAIN_DB, (channels, 1))
    length = int(random.choice(_STRETCHES))
    stretched = np.fft.irfft(np.fft.rfft(window.samples) * np.exp(response_db * (np.log(10) / 20)), length)
    samples = stretched.take(np.arange(WINDOW), axis=1, mode="wrap")
    samples -= samples.mean(axis=1, keepdims=True)
    return replace(window, samples=samples, rpm=window.rpm and window.rpm * WINDOW / length)
