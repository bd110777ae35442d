"""Why one alarm was raised, from the state folder alone: for its page and for its report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from edge.alarms.events import AlarmEvent
from edge.alarms.kinds import KINDS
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
TREND_BEFORE_S, CHANGES_AFTER_S = 30 * DAY_S, 7 * DAY_S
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
            f"{folder}: no alarm has the id {event_id!r}; `fanwatch history captures` lists them"
        )
    began_s = alarm.since_utc_s or alarm.utc_s
    nearby = reversed(read_events(folder, began_s, alarm.utc_s + CHANGES_AFTER_S))
    changes = [e for e in nearby if (e.kind, e.since_utc_s) == (alarm.kind, alarm.since_utc_s)] or [alarm]
    stored = captures.listed(folder)
    earlier = {change.id for change in changes if change.seq <= alarm.seq}
    own = (each for each in reversed(stored) if each.alarm_id in earlier)
    routine = (each for each in reversed(stored) if each.kind == ROUTINE and each.utc_s < began_s)
    return Case(folder, alarm, changes, next(own, None), next(routine, None))


def sections(case: Case, channels: Sequence[str] = ()) -> list[Section]:
    """By default for the channels that the findings name, or else for the capture's first few."""
    waveform, signal, channels = None, [], (channels or case.channels)[:MOST_CHANNELS]
    missing: Part = "There is no waveform: none had arrived, or the disk quota has since taken it."
    try:
        waveform = captures.read(case.capture.path, channels) if case.capture else None
    except FanwatchError as error:
        missing = Abnormal(str(error))
    summary = _summary(case, waveform.notes.utc_s) if waveform else [*_summary(case, 0), missing]
    captured = [each.name for each in waveform.stream.accelerometers] if waveform else []
    routine = None
    with suppress(FanwatchError):
        routine = captures.read(case.routine.path, channels) if case.routine and waveform else None
    for channel in channels or captured[:MOST_CHANNELS]:
        parts = _signal(case, waveform, routine, channel) if waveform and channel in captured else []
        limits_mm_s = waveform.notes.velocity_limits_mm_s if waveform else ()
        signal.append(Section(f"Channel {channel}", [*parts, *_trends(case, channel, limits_mm_s)]))
    updates = [each for each in case.changes if each.change in ("updated", "worsened")]
    since = [*(_findings(updates[-1]) if updates else ()), _changes(case.changes)]
    return [Section("", summary), *signal, Section("Since then", since)]


def alarm_name(alarm: AlarmEvent) -> str:
    return f"{words(alarm.kind).capitalize()}{' (test)' * (alarm.role == 'test')}"


def stamp(utc_s: float | None) -> str | None:
    return None if utc_s is None else f"{datetime.fromtimestamp(utc_s, UTC):%Y-%m-%d %H:%M:%S} UTC"


def _changes(changes: Sequence[AlarmEvent]) -> Table:
    def said(change: AlarmEvent) -> str:
        each = ((WITNESSES[f.witness], f.channel, f.severity) for f in change.findings)
        return "; ".join(" ".join(filter(None, parts)) for parts in each) if change.active else ""

    shown = changes if len(changes) <= MOST_CHANGES else [changes[0], *changes[1 - MOST_CHANGES :]]
    rows = [(stamp(each.utc_s), each.change, words(each.state), each.by, said(each)) for each in shown]
    return Table(("When", "Change", "State", "By", "Witnesses"), rows)


def _summary(case: Case, shown_s: float) -> list[Part]:
    """`shown_s` is the time of the signal that the plots show."""
    alarm, kind = case.alarm, KINDS[case.alarm.kind]
    facts: dict[str, Cell] = {
        "Alarm": Abnormal(kind.meaning),
        "Priority": alarm.priority,
        "Began": stamp(alarm.since_utc_s),
        "Id": case.changes[0].id,
    }
    if alarm.role in ROLES:
        facts["Source"] = ROLES[alarm.role]
    then = [each for each in case.changes if each.utc_s <= shown_s + 1] or case.changes[:1]
    return [facts, *_findings(then[-1]), kind.advice]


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
    parts += [signals.entropy(notes.entropy, notes.entropy_band)] if notes.entropy else []
    speed = f"{notes.rpm:,.0f} rpm" if notes.rpm else "an unknown speed"
    length_s = len(signal.samples) / signal.rate_hz
    return [f"Spectra of {length_s:.2g} s at {speed}, up to {stamp(notes.utc_s)}.", *parts]


def _routine_name(routine: Waveform) -> str:
    speed = f", {routine.notes.rpm:,.0f} rpm" if routine.notes.rpm else ""
    return f"Routine capture, {stamp(routine.notes.utc_s)}{speed}"


def _trends(case: Case, channel: str, limits_mm_s: Sequence[float]) -> Sequence[Part]:
    wanted = {f"{channel}/{field}" for field in ("velocity_mm_s", "acceleration_g", "kurtosis")}
    tags = [tag for tag in tags_for([channel]) if tag.name in wanted]
    raised_s = case.changes[0].utc_s
    try:
        return trend_figures(
            case.folder,
            tags,
            raised_s - TREND_BEFORE_S,
            raised_s + DAY_S,
            limits_mm_s,
            case.changes,
            up_to_end=False,
        )
    except StateError as error:
        return [Abnormal(str(error))]
