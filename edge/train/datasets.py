"""Labelled recordings, checked so that a model can learn nothing from how their files were made."""

import hashlib
import os
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge.acquire.windows import Window, cut_windows
from edge.config.bearings import CATALOGUE, Orders
from edge.diagnose.metadata import Label
from edge.errors import RecordingError
from edge.formats import Recording, open_recording
from edge.formats.recording import RATE_TOLERANCE
from edge.records import WINDOW_RATE_HZ
from edge.train import cwru, qpzz
from edge.train.manifest import Entry, list_folder, make_entry, read_manifest, spelt_alike

MAX_CLASSES = 100
MAX_RECORDINGS = 20_000


@dataclass(frozen=True, slots=True)
class Example:
    """A recording, with the names in its own file of the signals that feed the model."""

    entry: Entry
    label: Label
    signals: tuple[str, ...]
    rate_hz: float
    sha256: str

    def windows(self, rate_hz: float) -> Iterator[Window]:
        """The valid windows, cut as the daemon cuts them."""
        distinct = list(dict.fromkeys(self.signals))
        recording = _open(self.entry, distinct)
        stream = replace(recording.stream, rpm=self.entry.rpm)
        rows = [distinct.index(name) for name in self.signals]
        windows = cut_windows(replace(recording, stream=stream).blocks(), rows, rate_hz)
        return (window for window in windows if window.valid)


@dataclass(frozen=True, slots=True)
class Dataset:
    """`rate_hz` is the one rate that all its windows are cut at. `orders` are its bearing's, if known."""

    name: str
    examples: tuple[Example, ...]
    channels: tuple[str, ...]
    rate_hz: float
    orders: Orders | None = None
    credit: str | None = None

    @property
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

    `rate_hz`, `unit` and `rpm` serve recordings that state none. Without `channels` it takes the
    accelerometers that all of them have.
    """
    name, credit = str(source), None
    if name in cwru.SETS:
        entries, credit, orders = cwru.entries(name), cwru.CREDIT, orders or CATALOGUE["6205"]
    else:
        path = Path(source).expanduser()
        entries, name = _listed(path), (path.resolve().name if path.is_dir() else path.stem)
        channels = channels or (qpzz.CHANNELS if qpzz.is_rig(entry.file for entry in entries) else None)
    if not 0 < len(entries) <= MAX_RECORDINGS:
        raise RecordingError(f"{source}: lists {len(entries)} recordings; give 1 to {MAX_RECORDINGS:,}")
    from_folders = Path(source).expanduser().is_dir() and not _manifest(Path(source).expanduser())
    surveyed = [_survey(entry, channels, rate_hz, unit, rpm, from_folders) for entry in entries]
    entries = spelt_alike([example.entry for example in surveyed])
    examples = [
        replace(example, entry=entry, label=_label(entry))
        for example, entry in zip(surveyed, entries, strict=True)
    ]
    _refuse_contradictions(examples)
    examples = _same_signals(examples, chosen=bool(channels))
    return Dataset(
        name, tuple(examples), examples[0].signals, _one_rate(examples, model_rate_hz), orders, credit
    )


def _manifest(path: Path) -> Path | None:
    if path.is_file():
        return path
    return next((file for file in sorted(path.glob("*")) if file.stem.lower() == "manifest"), None)


def _listed(path: Path) -> list[Entry]:
    if not path.exists():
        raise RecordingError(f"{path}: no such dataset; give a folder, a manifest, or {', '.join(cwru.SETS)}")
    if manifest := _manifest(path):
        return read_manifest(manifest)
    rig = [Entry(file=file, label=state, condition=speed) for file, state, speed in qpzz.recordings(path)]
    return rig if len({entry.label for entry in rig}) > 1 else list_folder(path)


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
    distinct = list(dict.fromkeys(name.casefold() for name in channels or ()))
    try:
        recording = _open(entry, distinct)
    except RecordingError:
        if entry.rate_hz or not rate_hz:
            raise
        recording = _open(entry := entry.model_copy(update={"rate_hz": rate_hz}), distinct)
    stream = recording.stream
    own = {key: recording.properties.get(key) for key in ("label", "severity", "condition")}
    own, listed = {key: value for key, value in own.items() if value}, entry.model_dump(exclude_none=True)
    cells = {"rpm": stream.rpm or rpm} | (listed | own if from_folders else own | listed)
    entry = make_entry(str(entry.file), cells)
    signals = [stream.channels[distinct.index(name.casefold())] for name in channels or ()]
    signals = signals or list(stream.accelerometers)
    if not signals or any(signal.quantity != "acceleration" for signal in signals):
        held = ", ".join(f"{channel.name} is {channel.quantity}" for channel in stream.channels)
        raise RecordingError(f"{entry.file}: a model takes accelerometers alone, and {held}")
    with entry.file.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return Example(entry, _label(entry), tuple(signal.name for signal in signals), stream.rate_hz, sha256)


def _label(entry: Entry) -> Label:
    if not entry.label:
        raise RecordingError(
            f"{entry.file}: has no label; put it in a folder named for its class, or label it in a manifest"
        )
    if entry.label == "unknown":
        raise RecordingError(f"{entry.file}: `unknown` is a model's word for no class; choose another label")
    return Label(fault=entry.label, severity=None if entry.label == "normal" else entry.severity)


def _refuse_contradictions(examples: Sequence[Example]) -> None:
    first: dict[str, Example] = {}
    for example in examples:
        twin = first.setdefault(example.sha256, example)
        if twin.label != example.label:
            raise RecordingError(
                f"{twin.entry.file} ({twin.label}) and {example.entry.file} ({example.label}) "
                "are the same recording; remove one"
            )
    if (count := len({example.label for example in examples})) > MAX_CLASSES:
        raise RecordingError(f"{count} classes are more than the {MAX_CLASSES} a model may have; merge some")


def _same_signals(examples: list[Example], chosen: bool) -> list[Example]:
    """Each with the same sensors in the same order, so that no class is told by its wiring."""

    def refuse_unless_alike(key: Callable[[Example], object], cure: str) -> None:
        if odd := next((example for example in examples if key(example) != key(first)), None):
            sides = (
                f"{each.entry.file} ({each.label}) has {', '.join(each.signals)}" for each in (first, odd)
            )
            raise RecordingError(f"the channels differ: {', and '.join(sides)}; {cure}")

    def folded(example: Example) -> list[str]:
        return [name.casefold() for name in example.signals]

    first = examples[0]
    if chosen:
        # Unnamed columns have only the user's word for what they are.
        named = [each for each in examples if not all(re.fullmatch(r"ch\d+", name) for name in each.signals)]
        examples, kept = named or examples, examples
        first = examples[0]
        refuse_unless_alike(folded, "a model would learn the sensor, so choose the same ones by name")
        return kept
    shared = [name for name in folded(first) if all(name in folded(example) for example in examples)]
    if not shared or all(re.fullmatch(r"ch\d+", name) for name in shared):
        refuse_unless_alike(folded, "choose those that are the same sensors in every file with --channels")
    return [
        replace(example, signals=tuple(example.signals[folded(example).index(name)] for name in shared))
        for example in examples
    ]


def _one_rate(examples: Sequence[Example], wanted_hz: float | None) -> float:
    """Resampling down removes a difference in rate. Resampling up would leave an empty band to learn."""
    slowest = min(examples, key=lambda example: example.rate_hz)
    rate_hz = wanted_hz or WINDOW_RATE_HZ
    if slowest.rate_hz >= rate_hz * (1 - RATE_TOLERANCE):
        return rate_hz
    if wanted_hz:
        raise RecordingError(
            f"{slowest.entry.file} ({slowest.label}) has {slowest.rate_hz:g} samples a second, fewer than "
            f"the model's {wanted_hz:g}; leave it out, or train at its rate"
        )
    return slowest.rate_hz
