"""Labelled recordings, and the windows that a model is trained on."""

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from edge.acquire.arrays import as_block
from edge.acquire.windows import Window, cut_windows
from edge.config.bearings import Orders
from edge.diagnose.classifier.metadata import Label
from edge.formats import Recording, open_recording
from edge.records import Block, Samples
from edge.train.manifest import Entry


@dataclass(frozen=True)
class Example:
    """A recording, with the names in its own file of the signals that feed the model.

    It has `pulses_per_turn` if its tachometer is believed, and `samples` if it is an array and not a file.
    Its first `settling_s` are left out. `sensitivities_mv_g` serve its signals in volts, by lower-case name.
    """

    entry: Entry
    signals: tuple[str, ...]
    rate_hz: float
    sha256: str
    pulses_per_turn: int | None = None
    samples: Samples | None = field(default=None, repr=False, compare=False)
    settling_s: float = 0.0
    sensitivities_mv_g: Mapping[str, float | None] = field(default_factory=dict, compare=False)

    @cached_property
    def label(self) -> Label:
        fault = self.entry.label or "unknown"
        return Label(fault=fault, severity=None if fault == "normal" else self.entry.severity)

    @property
    def size_bytes(self) -> int:
        return self.entry.file.stat().st_size if self.samples is None else self.samples.nbytes

    def windows(self, rate_hz: float) -> Iterator[Window]:
        """The valid windows, cut as the daemon cuts them."""
        windows = cut_windows(*self._blocks_and_rows(), rate_hz, pulses_per_turn=self.pulses_per_turn)
        usable = (window for window in windows if window.valid and window.start_s >= self.settling_s)
        return (replace(window, rpm=window.rpm or self.entry.rpm) for window in usable)

    def _blocks_and_rows(self) -> tuple[Iterable[Block], Sequence[int]]:
        if self.samples is not None:
            return [as_block(self.samples, self.rate_hz)], range(len(self.samples))
        distinct = list(dict.fromkeys(self.signals))
        recording = open_entry(self.entry, distinct).with_sensitivities(self.sensitivities_mv_g)
        # With a nominal speed, a tachometer would be doubted where the shaft runs up well past it.
        recording = replace(recording, stream=replace(recording.stream, rpm=None))
        return recording.blocks(), [distinct.index(name) for name in self.signals]


@dataclass(frozen=True)
class Dataset:
    """`rate_hz` is the one rate that all its windows are cut at. `orders` are its bearing's, if known."""

    name: str
    examples: tuple[Example, ...]
    channels: tuple[str, ...]
    rate_hz: float
    orders: Orders | None = None
    credit: str | None = None

    @cached_property
    def classes(self) -> list[Label]:
        labels = {example.label for example in self.examples}
        return sorted(labels, key=lambda label: (label.fault != "normal", label.fault, label.severity or ""))

    @property
    def rpm(self) -> float | None:
        """The middle of its recordings' speeds."""
        speeds = [example.entry.rpm for example in self.examples if example.entry.rpm]
        return statistics.median(speeds) if speeds else None


def open_entry(entry: Entry, channels: Sequence[str] | None) -> Recording:
    return open_recording(entry.file, channels=channels, rate_hz=entry.rate_hz, unit=entry.unit)
