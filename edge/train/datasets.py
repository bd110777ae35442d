"""Labelled recordings, checked so that a model can learn nothing from how their files were made."""

import hashlib
import os
import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from edge.acquire.windows import Window, cut_windows
from edge.config.bearings import CATALOGUE, Orders
from edge.diagnose.metadata import Label
from edge.errors import RecordingError
from edge.formats import Recording, open_recording
from edge.formats.contents import refusing
from edge.formats.recording import RATE_TOLERANCE
from edge.records import MAX_CHANNELS, WINDOW_RATE_HZ
from edge.train import cwru, qpzz
from edge.train.manifest import Entry, list_folder, make_entry, read_manifest, spelt_alike

MAX_CLASSES = 100
MAX_RECORDINGS = 20_000
FLAT_SHARE = 0.8
"""How much of the band up to half its rate a logger's anti-alias filter leaves flat."""


@dataclass(frozen=True)
class Example:
    """A recording, with the names in its own file of the signals that feed the model."""

    entry: Entry
    signals: tuple[str, ...]
    rate_hz: float
    sha256: str

    @cached_property
    def label(self) -> Label:
        fault = self.entry.label or "unknown"
        return Label(fault=fault, severity=None if fault == "normal" else self.entry.severity)

    def windows(self, rate_hz: float) -> Iterator[Window]:
        """The valid windows, cut as the daemon cuts them."""
        distinct = list(dict.fromkeys(self.signals))
        recording = _open(self.entry, distinct)
        stream = replace(recording.stream, rpm=self.entry.rpm)
        rows = [distinct.index(name) for name in self.signals]
        windows = cut_windows(replace(recording, stream=stream).blocks(), rows, rate_hz)
        return (window for window in windows if window.valid)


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
        """The middle of the speeds that its recordings state."""
        speeds = [example.entry.rpm for example in self.examples if example.entry.rpm]
        return statistics.median(speeds) if speeds else None


def load_dataset(
    source: str | os.PathLike[str],
    *,
    channels: Sequence[str] | None = None,
    rate_hz: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    orders: Orders | None = None,
    model_rate_hz: float | None = None,
) -> Dataset:
    """`source` is a built-in name, a manifest, a folder with a `manifest.csv`, or a folder of recordings.

    `rate_hz` and `unit` serve recordings that state none, and `rpm` those a manifest gives none.
    Without `channels` it takes the accelerometers that all of them have.
    """
    name, path, credit, from_folders = str(source), Path(source).expanduser(), None, False
    if name in cwru.SETS:
        entries, credit, orders = cwru.entries(name), cwru.CREDIT, orders or CATALOGUE["6205"]
        model_rate_hz = model_rate_hz or WINDOW_RATE_HZ  # as in the papers
    elif manifest := _manifest(path):
        entries = read_manifest(manifest)
        name = path.resolve().stem if path.is_file() else path.resolve().name
    elif len({state for _, state, _ in qpzz.recordings(path)}) > 1:
        entries = [Entry(file=file, label=state, condition=at) for file, state, at in qpzz.recordings(path)]
        name, channels = path.resolve().name, channels or qpzz.CHANNELS
    else:
        entries, name, from_folders = list_folder(path), path.resolve().name, True
    if not 0 < len(entries) <= MAX_RECORDINGS:
        raise RecordingError(f"{source}: lists {len(entries)} recordings; give 1 to {MAX_RECORDINGS:,}")
    if len(channels or ()) > MAX_CHANNELS:
        raise RecordingError(f"--channels: a model takes at most {MAX_CHANNELS}")

    surveyed = [_survey(entry, channels, rate_hz, unit, rpm, from_folders) for entry in entries]
    entries = spelt_alike([example.entry for example in surveyed])
    examples = [replace(each, entry=entry) for each, entry in zip(surveyed, entries, strict=True)]
    _check_labels(examples)
    examples = examples if channels else _shared_signals(examples)
    _refuse_sensors_by_class(examples)
    rate_hz = _one_rate(examples, model_rate_hz)
    return Dataset(name, tuple(examples), examples[0].signals, rate_hz, orders, credit)


def _manifest(path: Path) -> Path | None:
    with refusing(path):
        if path.is_dir():
            return next((file for file in sorted(path.iterdir()) if file.stem.lower() == "manifest"), None)
        if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
            return path
    raise RecordingError(f"{path}: not a dataset; give a folder, a CSV manifest, or {', '.join(cwru.SETS)}")


def _open(entry: Entry, channels: Sequence[str] | None) -> Recording:
    return open_recording(entry.file, channels=channels, rate_hz=entry.rate_hz, unit=entry.unit)


def _survey(
    entry: Entry,
    channels: Sequence[str] | None,
    rate_hz: float | None,
    unit: str | None,
    rpm: float | None,
    from_folders: bool,
) -> Example:
    """What the file says of itself fills a manifest's gaps, and outranks the name of its folder."""
    entry = entry.model_copy(update={"unit": entry.unit or unit})
    typed = {name.casefold(): name for name in channels or ()}
    distinct = list(typed)
    try:
        recording = _open(entry, [*typed.values()])
    except RecordingError:
        if entry.rate_hz or not rate_hz:
            raise
        recording = _open(entry := entry.model_copy(update={"rate_hz": rate_hz}), [*typed.values()])
    stream = recording.stream
    own = {key: recording.properties.get(key) for key in ("label", "severity", "condition")}
    own, listed = {key: value for key, value in own.items() if value}, entry.model_dump(exclude_none=True)
    cells = {"rpm": rpm or stream.rpm} | (listed | own if from_folders else own | listed)
    entry = make_entry(str(entry.file), cells)
    signals = [stream.channels[distinct.index(name.casefold())] for name in channels or ()]
    signals = signals or list(stream.accelerometers)
    if not signals or any(signal.quantity != "acceleration" for signal in signals):
        held = ", ".join(f"{channel.name} is {channel.quantity}" for channel in stream.channels)
        raise RecordingError(f"{entry.file}: a model takes accelerometers alone, and {held}")
    with entry.file.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return Example(entry, tuple(signal.name for signal in signals), stream.rate_hz, sha256)


def _check_labels(examples: Sequence[Example]) -> None:
    first: dict[str, Example] = {}
    for example in examples:
        file, twin = example.entry.file, first.setdefault(example.sha256, example)
        if not example.entry.label:
            raise RecordingError(
                f"{file}: has no label; give it one in a manifest, or put it in its class's folder"
            )
        if example.entry.label == "unknown":
            raise RecordingError(f"{file}: `unknown` is a model's word for no class; choose another label")
        if twin.label != example.label:
            raise RecordingError(
                f"{twin.entry.file} ({twin.label}) and {file} ({example.label}) are one recording; remove one"
            )
    if (count := len({example.label for example in examples})) > MAX_CLASSES:
        raise RecordingError(f"{count} classes are more than the {MAX_CLASSES} a model may have; merge some")


def _shared_signals(examples: list[Example]) -> list[Example]:
    """Each with the accelerometers that all have, in one order. Unnamed columns are alike only if as many."""
    first, names = examples[0], [_folded(example) for example in examples]
    shared = [name for name in names[0] if all(name in own for own in names)]
    if _unnamed(shared):
        for example, own in zip(examples, names, strict=True):
            if own != names[0]:
                raise _unlike(first, example, "choose the same sensors in every file with --channels")
    return [
        replace(example, signals=tuple(example.signals[own.index(name)] for name in shared))
        for example, own in zip(examples, names, strict=True)
    ]


def _refuse_sensors_by_class(examples: Sequence[Example]) -> None:
    """Signals chosen by number may bear other names in some files, so long as that tells no class."""
    named = [example for example in examples if not _unnamed(_folded(example))]
    seen = {(example.label, _folded(example)) for example in named}
    for wired in {_folded(example): example for example in named}.values():
        if odd := next((each for each in named if (each.label, _folded(wired)) not in seen), None):
            raise _unlike(wired, odd, "a model would learn the sensor, so choose the same ones by name")


def _folded(example: Example) -> tuple[str, ...]:
    return tuple(name.casefold() for name in example.signals)


def _unnamed(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"ch\d+", name) for name in names)


def _unlike(one: Example, other: Example, cure: str) -> RecordingError:
    sides = (f"{each.entry.file} ({each.label}) has {', '.join(each.signals)}" for each in (one, other))
    return RecordingError(f"the channels differ: {', and '.join(sides)}; {cure}")


def _one_rate(examples: Sequence[Example], wanted_hz: float | None) -> float:
    """Resampling removes a difference in rate only if it cuts below the slowest logger's anti-alias filter.

    Resampling up would leave an empty band to learn.
    """
    slowest = min(examples, key=lambda example: example.rate_hz)
    mixed = any(example.rate_hz * (1 - RATE_TOLERANCE) > slowest.rate_hz for example in examples)
    if mixed and not wanted_hz:
        return min(FLAT_SHARE * slowest.rate_hz, WINDOW_RATE_HZ)
    rate_hz = wanted_hz or WINDOW_RATE_HZ
    if slowest.rate_hz >= rate_hz * (1 - RATE_TOLERANCE):
        return rate_hz
    if wanted_hz:
        raise RecordingError(
            f"{slowest.entry.file} ({slowest.label}) has {slowest.rate_hz:g} samples a second, fewer than "
            f"the model's {wanted_hz:g}; leave it out, or train at its rate"
        )
    return slowest.rate_hz
