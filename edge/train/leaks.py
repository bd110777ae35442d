"""Checks that a model can learn nothing from how the files of its dataset were made."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import structlog

from edge.errors import RecordingError
from edge.formats.rates import RATE_TOLERANCE
from edge.records import WINDOW_RATE_HZ
from edge.train.examples import Example, open_entry

MAX_CLASSES = 100
FLAT_SHARE = 0.8
"""How much of the band up to half its rate a logger's anti-alias filter leaves flat."""


def check_labels(examples: Sequence[Example]) -> None:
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


def same_sensors(examples: list[Example], chosen: bool) -> tuple[list[Example], tuple[str, ...]]:
    """The examples with signals that stand for the same sensors, and the model's names for those sensors.

    Where each file holds one signal and their names differ, the model's is `ch1`, which fits any such file.
    """
    if len({_folded(example) for example in examples}) > 1 and all(map(_has_one_signal, examples)):
        # A name that several files share may be the name of a sensor, and not of a run.
        uses = Counter(map(_folded, examples))
        repeated = [example for example in examples if not chosen and uses[_folded(example)] > 1]
        _refuse_sensors_by_class(repeated, "if these are the same sensor, say so with --channels 1")
        structlog.get_logger().warning(
            "each file holds one signal, so all are taken to be from the same sensor"
        )
        return examples, ("ch1",)
    examples = examples if chosen else _shared_signals(examples)
    _refuse_sensors_by_class(examples, "choose the same ones by name")
    return examples, examples[0].signals


def _has_one_signal(example: Example) -> bool:
    return len(example.signals) == 1 == len(open_entry(example.entry, None).stream.accelerometers)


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


def _refuse_sensors_by_class(examples: Sequence[Example], cure: str) -> None:
    """Signals chosen by number may bear other names in some files, unless the names reveal the class."""
    named = [example for example in examples if not _unnamed(_folded(example))]
    seen = {(example.label, _folded(example)) for example in named}
    for wired in {_folded(example): example for example in named}.values():
        if odd := next((each for each in named if (each.label, _folded(wired)) not in seen), None):
            raise _unlike(wired, odd, f"a model would learn the sensor; {cure}")


def _folded(example: Example) -> tuple[str, ...]:
    return tuple(name.casefold() for name in example.signals)


def _unnamed(names: Sequence[str]) -> bool:
    return all(re.fullmatch(r"ch\d+", name) for name in names)


def _unlike(one: Example, other: Example, cure: str) -> RecordingError:
    sides = (f"{each.entry.file} ({each.label}) has {', '.join(each.signals)}" for each in (one, other))
    return RecordingError(f"the channels differ: {', and '.join(sides)}; {cure}")


def one_rate(examples: Sequence[Example], wanted_hz: float | None) -> float:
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
