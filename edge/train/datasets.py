"""Datasets from files and from arrays."""

import hashlib
import math
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import ArrayLike

from edge.acquire.arrays import as_block, number
from edge.acquire.windows import FASTEST_SHARE
from edge.config import Config, override
from edge.config.bearing_options import Names, with_bearing
from edge.config.bearings import CATALOGUE, Orders
from edge.config.loading import as_config
from edge.config.rig import Sensor
from edge.errors import ConfigError, RecordingError
from edge.features import settling
from edge.formats import Recording
from edge.formats.contents import refusing
from edge.formats.rates import RATES_HZ
from edge.records import MAX_CHANNELS, WINDOW_RATE_HZ, Block
from edge.train import cwru, leaks, qpzz
from edge.train.examples import Dataset, Example, open_entry
from edge.train.manifest import Entry, list_folder, make_entry, read_manifest, spelt_alike

__all__ = ["Dataset", "dataset_from_arrays", "load_dataset"]

MAX_RECORDINGS = 20_000
_WINDOWS_FOR_SPEED = 12
_SPEEDS_AGREE = 0.1


@dataclass(frozen=True, slots=True)
class _Listing:
    """A dataset's recordings, and the defaults of its rig. `from_folders` if folders gave the labels."""

    name: str
    entries: Sequence[Entry]
    from_folders: bool = False
    channels: tuple[str, ...] = ()
    model_rate_hz: float | None = None
    orders: Orders | None = None
    credit: str | None = None


def load_dataset(
    source: str | os.PathLike[str],
    *,
    channels: Names | None = None,
    rate_hz: float | None = None,
    unit: str | None = None,
    rpm: float | None = None,
    bearing: Names | None = None,
    orders: str | Iterable[float] | None = None,
    model_rate_hz: float | None = None,
    config: Config | str | os.PathLike[str] | None = None,
) -> Dataset:
    """`source` is a built-in name, a manifest, a folder with a `manifest.csv`, or a folder of recordings.

    `rate_hz` and `unit` serve recordings that state none, and `rpm` those with no measured or listed speed.
    The fan's `config` gives what the other arguments and the recordings leave out. Without any channels
    named, the dataset takes the accelerometers that all of its recordings have.
    """
    if not isinstance(source, str | os.PathLike):
        raise ConfigError("give a dataset, a folder or a manifest; dataset_from_arrays makes one of arrays")
    if not isinstance(config, Config | str | os.PathLike | None):
        raise ConfigError(f"config {config!r:.60}: give the path of a configuration file")
    config = as_config(config)
    config = override(with_bearing(config, bearing, orders), machine={"rpm": rpm})
    wanted = _names(channels) or config.model.channels or tuple(sensor.name for sensor in config.channels)
    rate_hz, model_rate_hz = _rate("rate_hz", rate_hz), _rate("model_rate_hz", model_rate_hz)
    listing = _listing(source)
    _check_count(source, len(listing.entries))
    if len(wanted := wanted or listing.channels) > MAX_CHANNELS:
        raise RecordingError(f"--channels: a model takes at most {MAX_CHANNELS}")

    examples = [
        _survey(entry, wanted, rate_hz, unit, rpm, config, listing.from_folders) for entry in listing.entries
    ]
    examples, names = leaks.same_sensors(_labelled(examples), chosen=bool(wanted))
    model_rate_hz = leaks.one_rate(examples, model_rate_hz or listing.model_rate_hz)
    known = _orders(config, names) or listing.orders
    return Dataset(listing.name, tuple(examples), names, model_rate_hz, known, listing.credit)


def dataset_from_arrays(
    recordings: Iterable[ArrayLike],
    labels: Iterable[object],
    rate_hz: float,
    *,
    channels: Names | None = None,
    rpm: float | Iterable[float] | None = None,
    bearing: Names | None = None,
    orders: str | Iterable[float] | None = None,
    severities: Iterable[object] | None = None,
    conditions: Iterable[object] | None = None,
    bearing_ids: Iterable[object] | None = None,
    model_rate_hz: float | None = None,
) -> Dataset:
    """Each recording is one accelerometer, or channels × samples, and `channels` names its rows.

    `labels`, `rpm`, `severities`, `conditions` and `bearing_ids` are a manifest's columns: a value for each
    recording, or one for all. None and NaN are empty cells.
    """
    if not np.iterable(recordings) or isinstance(recordings, Mapping):
        raise RecordingError("recordings: give a list of arrays, one for each recording")
    blocks = [as_block(each, rate_hz, name=f"recording {place}") for place, each in enumerate(recordings)]
    _check_count("recordings", len(blocks))
    names = _names(channels) or tuple(channel.name for channel in blocks[0].stream.channels)
    if len({name.casefold() for name in names if name}) < len(names):
        raise ConfigError(f"channels {names}: give each row a name of its own")
    given = {
        "label": labels,
        "rpm": rpm,
        "severity": severities,
        "condition": conditions,
        "bearing": bearing_ids,
    }
    columns = {key: _column(key, values, len(blocks)) for key, values in given.items()}
    examples = []
    for place, block in enumerate(blocks):
        name = f"recording {place}"
        if len(block.samples) != len(names):
            raise RecordingError(f"{name}: has {len(block.samples)} rows for the channels {', '.join(names)}")
        entry = make_entry(name, {"file": name} | {key: column[place] for key, column in columns.items()})
        sha256 = hashlib.sha256(block.samples.data).hexdigest()
        example = Example(entry, names, block.stream.rate_hz, sha256, samples=block.samples)
        examples.append(_without_settling(example, [block]))
    known = _orders(with_bearing(Config(), bearing, orders), names)
    model_rate_hz = leaks.one_rate(examples, _rate("model_rate_hz", model_rate_hz))
    return Dataset("arrays", tuple(_labelled(examples)), names, model_rate_hz, known)


def _names(channels: Names | None) -> tuple[str, ...]:
    """`"DE,FE"`, `1` and `["DE", 2]` all name channels."""
    if channels is None:
        return ()
    if isinstance(channels, str) or not isinstance(channels, Iterable):
        channels = str(channels).split(",")
    return tuple(str(name).strip() for name in channels)


def _rate(name: str, rate_hz: float | None) -> float | None:
    return None if rate_hz is None else number(name, rate_hz, RATES_HZ)


def _column(key: str, values: Any, count: int) -> list[Any]:
    if isinstance(values, Mapping | Set):
        raise ConfigError(f"{key}: give a list, in the order of the recordings")
    cells = [values] * count if isinstance(values, str) or not np.iterable(values) else list(values)
    if len(cells) != count:
        raise ConfigError(f"{key}: {len(cells)} values for {count} recordings; give one for each")
    plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    plain = (None if isinstance(cell, float) and math.isnan(cell) else cell for cell in plain)
    return [cell if key == "rpm" or cell is None else str(cell) for cell in plain]


def _check_count(source: object, count: int) -> None:
    if not 0 < count <= MAX_RECORDINGS:
        raise RecordingError(f"{source}: lists {count} recordings; give 1 to {MAX_RECORDINGS:,}")


def _labelled(examples: Sequence[Example]) -> list[Example]:
    entries = spelt_alike([example.entry for example in examples])
    spelt = [replace(each, entry=entry) for each, entry in zip(examples, entries, strict=True)]
    leaks.check_labels(spelt)
    return spelt


def _sensors(config: Config, channels: Sequence[str]) -> dict[str, Sensor]:
    """Each channel's settings. As in `replay`, channels with other names stand in order for the fan's."""
    named = {name: config.sensor(name) for name in channels}
    if len(named) == len(config.channels) and not all(each in config.channels for each in named.values()):
        return dict(zip(named, config.channels, strict=True))
    return named


def _orders(config: Config, channels: Sequence[str]) -> Orders | None:
    """Of the first bearing at those channels whose orders are known, over the speed of the fan's shaft."""
    sensors = _sensors(config, channels).values()
    fitted = [(each, sensor.shaft_ratio) for sensor in sensors for each in config.machine.bearings_at(sensor)]
    for bearing, ratio in fitted:
        if not bearing.estimated:
            return Orders(*(ratio * order for order in bearing.candidates[0].orders))
    if fitted:
        structlog.get_logger().warning(
            f"the orders of {fitted[0][0].name} are only estimated, which is too rough for a model;"
            " it is trained without them. Give --orders if you know them"
        )
    return None


def _listing(source: str | os.PathLike[str]) -> _Listing:
    if (name := str(source)) in cwru.SETS:
        entries, orders = cwru.entries(name), CATALOGUE["6205"]
        return _Listing(name, entries, model_rate_hz=WINDOW_RATE_HZ, orders=orders, credit=cwru.CREDIT)
    if manifest := _manifest(path := Path(source).expanduser()):
        return _Listing(
            path.resolve().stem if path.is_file() else path.resolve().name, read_manifest(manifest)
        )
    gears = [Entry(file=file, label=state, condition=at) for file, state, at in qpzz.recordings(path)]
    if len({entry.label for entry in gears}) > 1:
        return _Listing(path.resolve().name, gears, channels=qpzz.CHANNELS)
    return _Listing(path.resolve().name, list_folder(path), from_folders=True)


def _manifest(path: Path) -> Path | None:
    with refusing(path):
        if path.is_dir():
            return next((file for file in sorted(path.iterdir()) if file.stem.lower() == "manifest"), None)
        if path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx"):
            return path
    raise RecordingError(f"{path}: not a dataset; give a folder, a CSV manifest, or {', '.join(cwru.SETS)}")


def _survey(
    entry: Entry,
    channels: Sequence[str],
    rate_hz: float | None,
    unit: str | None,
    rpm: float | None,
    config: Config,
    from_folders: bool,
) -> Example:
    """What the file says of itself fills a manifest's gaps, and outranks the name of its folder."""
    entry = entry.model_copy(update={"unit": entry.unit or unit})
    typed = {name.casefold(): name for name in channels}
    try:
        recording = open_entry(entry, [*typed.values()])
    except RecordingError:
        if entry.rate_hz or not rate_hz:
            raise
        recording = open_entry(entry := entry.model_copy(update={"rate_hz": rate_hz}), [*typed.values()])
    stream = recording.stream
    own = {key: recording.properties.get(key) for key in ("label", "severity", "condition")}
    own, listed = {key: value for key, value in own.items() if value}, entry.model_dump(exclude_none=True)
    cells = listed | own if from_folders else own | listed
    entry = make_entry(str(entry.file), {"rpm": rpm or stream.rpm or config.machine.rpm} | cells)
    names = _accelerometers(entry, recording, [list(typed).index(name.casefold()) for name in channels])
    with entry.file.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    sensitivities = {name.casefold(): each.sensitivity_mv_g for name, each in _sensors(config, names).items()}
    example = Example(entry, names, stream.rate_hz, sha256, sensitivities_mv_g=sensitivities)
    example = _without_settling(example, recording.with_sensitivities(sensitivities).blocks())
    if stream.rows("tachometer"):
        return _with_tachometer(example, config.machine.pulses_per_turn, listed="rpm" in listed)
    return example


def _accelerometers(entry: Entry, recording: Recording, rows: Sequence[int]) -> tuple[str, ...]:
    """The names of the signals in those rows, or else of all the accelerometers."""
    stream = recording.stream
    signals = [stream.channels[row] for row in rows] or stream.accelerometers
    if not signals or any(signal.quantity != "acceleration" for signal in signals):
        held = ", ".join(f"{channel.name} is {channel.quantity}" for channel in stream.channels)
        causes = [f"a model takes accelerometers alone, and {held}", *recording.notes[:3]]
        raise RecordingError(f"{entry.file}: {'; '.join(causes)}")
    return tuple(signal.name for signal in signals)


def _without_settling(example: Example, blocks: Iterable[Block]) -> Example:
    """Leaves out a start that is still settling. A ramp over most of what was looked at is only reported."""
    watch = None
    for block in blocks:
        watch = watch or settling.Settling(block.stream)
        watch.push(block)
        if watch.full:
            break
    if not (watch and (ramps := watch.ramps())):
        return example
    short = max(ramps.values()) <= watch.seen_s / 2
    advice = "that part is left out" if short else "a model may learn that, so record it again"
    structlog.get_logger().warning(f"{example.entry.file}: {settling.describe(ramps)}; {advice}")
    return replace(example, settling_s=max(ramps.values())) if short else example


def _with_tachometer(example: Example, pulses_per_turn: int, listed: bool) -> Example:
    """With the measured speed in place of the stated one, if they can both be true.

    A speed `listed` for this recording must be close to it. A nominal one need only not be far lower.
    """
    entry, stated = example.entry, example.entry.rpm
    measuring = replace(
        example, entry=entry.model_copy(update={"rpm": None}), pulses_per_turn=pulses_per_turn
    )
    windows = islice(measuring.windows(WINDOW_RATE_HZ), _WINDOWS_FOR_SPEED)
    if not (measured := next((window.rpm for window in windows if window.rpm), None)):
        doubt = "it gives no regular pulses"
    elif stated and (
        abs(measured / stated - 1) > _SPEEDS_AGREE if listed else measured > FASTEST_SHARE * stated
    ):
        doubt = f"it shows {measured:.0f} rpm, not {stated:g}; check machine.pulses_per_turn in --config"
    else:
        return replace(measuring, entry=entry.model_copy(update={"rpm": measured}))
    structlog.get_logger().warning(f"{entry.file}: the tachometer is not used: {doubt}")
    return example
