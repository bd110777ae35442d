"""Captures as a dataset for `train`: those that a user labelled, confirmed alarms, and the healthy fan."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.alarms.events import AlarmEvent, iso_utc
from edge.config.kinds import MACHINE_FAULTS, NAMED_FAULTS
from edge.config.labels import usual_label
from edge.errors import ConfigError, StateError
from edge.formats import open_recording
from edge.records import Block
from edge.store import captures
from edge.store.captures import MANUAL, ROUTINE, Capture
from edge.store.journal_file import read_events
from edge.store.spreadsheet import write_csv

LABELLED_KINDS = NAMED_FAULTS | {"anomaly"}


def export_dataset(folder: Path, out: Path) -> Counter[str]:
    """A folder for each label, and a manifest. Gives the number of recordings of each label."""
    examples = list(_examples(folder))
    if all(label == "normal" and capture.kind != MANUAL for capture, label, _ in examples):
        raise StateError(
            f"{folder}: no confirmed alarm has a capture, and none is labelled;"
            " use `fanwatch alarms confirm` or `fanwatch capture --label`"
        )
    try:
        if out.exists() and any(out.iterdir()):
            raise ConfigError(f"{out}: is not empty; give a new folder")
        out.mkdir(parents=True, exist_ok=True)
        rows = [_write(capture, label, from_s, out) for capture, label, from_s in examples]
        with (out / "manifest.csv").open("x", encoding="utf-8", newline="") as manifest:
            write_csv(manifest, ("file", "label", "rpm", "utc", "severity", "condition"), rows)
    except OSError as error:
        raise ConfigError(f"{error.filename or out}: {error.strerror}") from error
    return Counter(label for _, label, _ in examples)


def _examples(folder: Path) -> Iterator[tuple[Capture, str, float]]:
    """Each capture with its label, and the time from which the label holds."""
    (real, false_ids), stored = _alarms(folder), captures.listed(folder)
    given = _given_labels(stored)
    # A fault that a user has labelled may raise no alarm. So later captures cannot be taken as healthy.
    faulty_from_s = min((each.utc_s for each, label in given.items() if label != "normal"), default=math.inf)
    for capture in stored:
        active = [events for events in real if _active_at(events, capture.utc_s)]
        if capture in given:
            yield capture, given[capture], 0
        elif first := _confirmed(capture, active):
            own_word = first.payload()["fault"] if first.kind == "other_fault" else None
            yield capture, own_word or first.kind, first.since_utc_s or 0
        elif not active and (
            capture.alarm_id in false_ids or (capture.kind == ROUTINE and capture.utc_s < faulty_from_s)
        ):
            yield capture, "normal", 0


def _alarms(folder: Path) -> tuple[list[list[AlarmEvent]], set[object]]:
    """The events of each machine alarm that was not marked false, and the event ids of those that were."""
    alarms: dict[tuple[str, float], list[AlarmEvent]] = {}
    for event in reversed(read_events(folder)):
        if event.kind in MACHINE_FAULTS and event.since_utc_s is not None and event.role != "test":
            alarms.setdefault((event.kind, event.since_utc_s), []).append(event)
    real = [events for events in alarms.values() if events[-1].review != "false"]
    return real, {event.id for events in alarms.values() if events[-1].review == "false" for event in events}


def _confirmed(capture: Capture, active: Sequence[Sequence[AlarmEvent]]) -> AlarmEvent | None:
    """The first event of the one alarm that names this capture's fault, if that alarm was confirmed."""
    named = [events for events in active if events[0].kind in LABELLED_KINDS]
    if capture.kind != ROUTINE:
        named = [events for events in named if capture.alarm_id in {event.id for event in events}]
    return named[0][0] if len(named) == 1 and named[0][-1].review == "confirmed" else None


def _given_labels(stored: Sequence[Capture]) -> dict[Capture, str]:
    typed = {each: _labelling(each)["label"] for each in stored if each.kind == MANUAL}
    return {each: usual_label(label) for each, label in typed.items() if label}


def _labelling(capture: Capture) -> dict[str, str]:
    """The label that the user gave the capture. It is empty if they gave none."""
    properties = open_recording(capture.path).properties
    return {name: properties.get(name) or "" for name in ("label", "severity", "condition")}


def _active_at(alarm: Sequence[AlarmEvent], utc_s: float) -> bool:
    """A capture's name has whole seconds, so its time may be up to one early."""
    cleared_s = next((event.utc_s for event in alarm if not event.active), math.inf)
    return (alarm[0].since_utc_s or 0) - 1 <= utc_s <= cleared_s


def _write(capture: Capture, label: str, from_s: float, out: Path) -> tuple[object, ...]:
    """Write the capture without the signal from before the fault began, which would mislead a model."""
    waveform = captures.read(capture.path)
    stream = waveform.stream
    first = min(
        max(round((from_s - waveform.start_utc_s) * stream.rate_hz), 0), waveform.samples.shape[1] - 1
    )
    path = out / (label if label in {"normal", *LABELLED_KINDS} else "other_fault") / capture.path.name
    start_utc_s = waveform.start_utc_s + first / stream.rate_hz
    captures.write(path, [Block(stream, 0, waveform.samples[:, first:])], start_utc_s, waveform.notes)
    rpm, given = waveform.notes.rpm and round(waveform.notes.rpm, 1), _labelling(capture)
    return (
        path.relative_to(out).as_posix(),
        label,
        rpm,
        iso_utc(start_utc_s),
        given["severity"],
        given["condition"],
    )
