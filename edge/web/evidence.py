"""Why one alarm was raised, from the state folder alone: for its page and for its report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from edge.alarms.events import AlarmEvent
from edge.config.kinds import KINDS
from edge.errors import FanwatchError, StateError
from edge.records import Role
from edge.store import captures
from edge.store.captures import ROUTINE, Capture, Waveform
from edge.store.journal import read_event, read_events
from edge.store.trends import DAY_S
from edge.tags import tags_for
from edge.web import plots, signals
from edge.web.plots import Mark
from edge.web.report import Abnormal, Cell, Part, Section, Table
from edge.web.trending import trend_figures, words

ROLES: dict[Role, str] = {
    "replay": "REPLAY: recorded or simulated signal, not the running fan",
    "test": "TEST: raised on request, not by the running fan",
}
WITNESSES = {
    "physics": "Spectrum",
    "model": "Model",
    "baseline": "Baseline",
    "sensors": "Sensor check",
    "system": "Monitor",
}
# How far before and after an alarm its evidence looks.
AROUND_S = 30 * DAY_S
MOST_CHANNELS, MOST_CHANGES = 4, 50


@dataclass(frozen=True, slots=True)
class Case:
    """`changes` are those of one alarm from its raising on, oldest first. `alarm` is the one asked for."""

    folder: Path
    alarm: AlarmEvent
    changes: list[AlarmEvent]
    capture: Capture | None
    routine: Capture | None

    @property
    def title(self) -> str:
        return f"{self.alarm.fan}: {words(self.alarm.kind)} alarm of {stamp(self.changes[0].utc_s)}"

    @property
    def channels(self) -> list[str]:
        """Those that the findings name, strongest first."""
        return list(dict.fromkeys(f.channel for change in self.changes for f in change.findings if f.channel))


def open_case(folder: Path, event_id: str) -> Case:
    """`event_id` may be that of any change of the alarm."""
    if (alarm := read_event(folder, event_id)) is None:
        raise StateError(
            f"{folder}: no alarm has the id or kind {event_id!r}; `fanwatch history captures` lists them"
        )
    began_s = alarm.since_utc_s or alarm.utc_s
    nearby = reversed(read_events(folder, began_s, alarm.utc_s + AROUND_S))
    changes = [e for e in nearby if (e.kind, e.since_utc_s) == (alarm.kind, alarm.since_utc_s)] or [alarm]
    stored = captures.listed(folder)
    earlier = {change.id for change in changes if change.seq <= alarm.seq}
    own = (each for each in reversed(stored) if each.alarm_id in earlier)
    # A fault grows for weeks before it alarms, so the day before's capture would show it too.
    before = (each for each in stored if each.kind == ROUTINE and each.utc_s < began_s)
    routine = min(before, key=lambda each: abs(began_s - AROUND_S - each.utc_s), default=None)
    return Case(folder, alarm, changes, next(own, None), routine)


def sections(case: Case, channels: Sequence[str] = ()) -> list[Section]:
    """By default for the channels that the findings name, or else for the capture's first few."""
    channels = (channels or case.channels)[:MOST_CHANNELS]
    if case.capture is None:
        why = "There is no waveform: none was taken, or the disk quota has since removed it."
        return _without_waveform(case, channels, why)
    try:
        waveform = captures.read(case.capture.path, channels)
    except FanwatchError as error:
        return _without_waveform(case, channels, Abnormal(str(error)))
    routine = None
    with suppress(FanwatchError):
        routine = captures.read(case.routine.path, channels) if case.routine else None
    notes, captured = waveform.notes, [each.name for each in waveform.stream.accelerometers]
    # The findings are those that stood when the plotted signal ended.
    shown = ([each for each in case.changes if each.utc_s <= notes.utc_s + 1] or case.changes[:1])[-1]
    found = [Section("", _summary(case, shown))]
    for channel in channels or captured[:MOST_CHANNELS]:
        parts = _signal(case, waveform, routine, channel) if channel in captured else []
        found.append(
            Section(f"Channel {channel}", [*parts, *_trends(case, channel, notes.velocity_limits_mm_s)])
        )
    if notes.entropy:
        found.append(Section("All channels", [signals.entropy(notes.entropy, notes.entropy_band)]))
    return [*found, _since(case, shown)]


def alarm_name(alarm: AlarmEvent) -> str:
    name = words(alarm.kind).capitalize()
    if alarm.role == "test":
        return f"{name} (test)"
    label = alarm.payload()["fault"]
    return f"{name}: {label}" if alarm.kind == "other_fault" and label else name


def stamp(utc_s: float | None) -> str | None:
    return None if utc_s is None else f"{datetime.fromtimestamp(utc_s, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _without_waveform(case: Case, channels: Sequence[str], why: Part) -> list[Section]:
    first = case.changes[0]
    trends = (Section(f"Channel {channel}", _trends(case, channel, ())) for channel in channels)
    return [Section("", [*_summary(case, first), why]), *trends, _since(case, first)]


def _since(case: Case, shown: AlarmEvent) -> Section:
    """The latest findings, if they are newer than those `shown` above, and every change."""
    newer = [each for each in case.changes if each.seq > shown.seq and each.change in ("updated", "worsened")]
    return Section("Since then", [*(_findings(newer[-1]) if newer else ()), _changes(case.changes)])


def _changes(changes: Sequence[AlarmEvent]) -> Table:
    def said(change: AlarmEvent) -> str:
        each = ((WITNESSES[f.witness], f.channel, f.severity) for f in change.findings)
        return "; ".join(" ".join(filter(None, parts)) for parts in each) if change.active else ""

    shown = changes if len(changes) <= MOST_CHANGES else [changes[0], *changes[1 - MOST_CHANGES :]]
    rows = [(stamp(each.utc_s), each.change, words(each.state), each.by, said(each)) for each in shown]
    return Table(("When", "Change", "State", "By", "Witnesses"), rows)


def _summary(case: Case, shown: AlarmEvent) -> list[Part]:
    alarm, kind = case.alarm, KINDS[case.alarm.kind]
    facts: dict[str, Cell] = {
        "Alarm": Abnormal(kind.meaning),
        "Priority": alarm.priority,
        "Began": stamp(alarm.since_utc_s),
        "Id": case.changes[0].id,
    }
    if alarm.role in ROLES:
        facts["Source"] = ROLES[alarm.role]
    return [facts, *_findings(shown), kind.advice]


def _findings(change: AlarmEvent) -> list[Part]:
    rows = [
        (WITNESSES[f.witness], f.channel, words(f.fault), f.severity, f.evidence) for f in change.findings
    ]
    table = Table(("Witness", "Channel", "Fault", "Severity", f"Evidence at {stamp(change.utc_s)}"), rows)
    return [table, change.dissent] if change.dissent else [table]


def _signal(case: Case, waveform: Waveform, routine: Waveform | None, channel: str) -> list[Part]:
    notes, stream = waveform.notes, waveform.stream
    raised_s = next(each.utc_s for each in case.changes if case.capture and each.id == case.capture.alarm_id)
    row = [each.name for each in stream.channels].index(channel)
    start_s, began_s = waveform.start_utc_s - raised_s, (case.alarm.since_utc_s or raised_s) - raised_s
    marks = [Mark("alarm", 0, abnormal=True), *([Mark("began", began_s)] if start_s < began_s < 0 else [])]
    unit = stream.channels[row].unit
    whole = plots.waveform(
        "Waveform", waveform.samples[row], stream.rate_hz, unit, start_s=start_s, marks=marks
    )
    signal = signals.frame_of(waveform, channel)
    before = signals.frame_of(routine, channel, _routine_name(routine)) if routine else None
    parts: list[Part] = []
    if notes.sensors.get(channel, "good") != "good":
        parts.append(Abnormal(f"This sensor was {words(notes.sensors[channel])}."))
    # Where other faults stood too, this alarm's own kind of spectrum comes first.
    own = "envelope" if KINDS[case.alarm.kind].group == "bearing" else "velocity"
    found = sorted(notes.found.get(channel, ()), key=lambda line: line.spectrum != own)
    parts += signals.spectra(signal, notes.markers.get(channel, ()), found, before)
    parts += [whole, signals.close_up(signal)]
    speed = f"{notes.rpm:,.0f} rpm" if notes.rpm else "an unknown speed"
    length_s = len(signal.samples) / signal.rate_hz
    return [f"Spectra of {length_s:.2g} s at {speed}, up to {stamp(notes.utc_s)}.", *parts]


def _routine_name(routine: Waveform) -> str:
    speed = f", {routine.notes.rpm:,.0f} rpm" if routine.notes.rpm else ""
    return f"Routine capture, {stamp(routine.notes.utc_s)}{speed}"


def _trends(case: Case, channel: str, limits_mm_s: Sequence[float]) -> Sequence[Part]:
    wanted = {f"{channel}/{field}" for field in ("velocity_mm_s", "acceleration_g", "peak_g", "kurtosis")}
    tags = [tag for tag in tags_for([channel]) if tag.name in wanted]
    raised_s = case.changes[0].utc_s
    try:
        return trend_figures(
            case.folder,
            tags,
            raised_s - AROUND_S,
            raised_s + AROUND_S,
            limits_mm_s,
            case.changes,
            up_to_end=False,
        )
    except StateError as error:
        return [Abnormal(str(error))]
