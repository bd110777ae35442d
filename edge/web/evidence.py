"""One alarm's present state and why it was raised, from the state folder alone: for its view and report."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge.alarms.events import AlarmEvent
from edge.config.kinds import KINDS
from edge.config.times import plain_stamp, stamp, zone
from edge.errors import FanwatchError
from edge.records import Finding
from edge.store import captures
from edge.store.captures import ROUTINE, Capture, Waveform
from edge.store.trends import DAY_S
from edge.tags import HEADLINE_NUMBERS, tags_for
from edge.web import signals
from edge.web.alarms import AlarmHistory, graded, open_alarm
from edge.web.choice import Choice
from edge.web.marks import Mark
from edge.web.parts import Abnormal, Cell, Part, Section, Table
from edge.web.references import stored_reference
from edge.web.rise import rise_period
from edge.web.signals import NO_ZOOM, MarkedLines, Signal
from edge.web.trending import Trends
from edge.web.wording import ROLES
from edge.wording import kind_in_words, words

WITNESSES = {
    "physics": "Spectrum",
    "model": "Model",
    "baseline": "Baseline",
    "sensors": "Sensor check",
    "system": "Monitor",
    "process": "Plant value",
}
# How far before an alarm, and after its end, its evidence looks.
AROUND_S = 30 * DAY_S
MOST_CHANNELS, MOST_CHANGES = 4, 50
SHORTEST_S = 0.5
"""The least signal that is plotted, where a capture ends at its alarm."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """`captures` are the alarm's own, oldest first, and `capture` is the one to plot.

    `forecast_s` is when the alarm's forecast was made.
    """

    folder: Path
    alarm: AlarmHistory
    captures: Sequence[Capture]
    capture: Capture | None
    routine: Capture | None
    now_s: float
    forecast_s: float

    @property
    def title(self) -> str:
        when = f" of {stamp(self.alarm.began_s)}" if self.alarm.was_raised else ""
        test = " (test)" * self.alarm.is_test
        return f"{self.alarm.latest.fan}: {kind_in_words(self.alarm.latest.kind)} alarm{test}{when}"

    @property
    def channels(self) -> list[str]:
        """Those that the findings name, the alarm's own first. A stop can name only rotors."""
        if self.alarm.latest.kind == "stopped":
            return []
        named = (f.channel for change in self.alarm.changes for f in change.findings if f.channel)
        return list(dict.fromkeys([*self.alarm.sensors, *named]))

    @property
    def change(self) -> AlarmEvent:
        """The raise or worsening that is plotted."""
        news = [each for each in self.alarm.changes if each.change in ("raised", "worsened")]
        taken = [each for each in news if self.capture and each.id == self.capture.alarm_id]
        return (taken or news or self.alarm.changes)[-1]


def open_case(folder: Path, event_id: str, capture_id: str = "", now_s: float | None = None) -> Evidence:
    """`event_id` may be that of any change of the alarm. By default its latest capture is plotted."""
    alarm, stored = open_alarm(folder, event_id), captures.listed(folder)
    ids = {change.id for change in alarm.changes}
    own = [each for each in stored if each.alarm_id in ids]
    shown = [each for each in own if each.alarm_id == capture_id] or own
    # A fault grows for weeks before it alarms, so the day before's capture would show it too.
    before = (each for each in stored if each.kind == ROUTINE and each.utc_s < alarm.began_s)
    routine = min(before, key=lambda each: abs(alarm.began_s - AROUND_S - each.utc_s), default=None)
    # A fast replay's stamps run ahead of the clock.
    now_s = now_s or max(time.time(), alarm.latest.utc_s + 600)
    return Evidence(
        folder, alarm, own, shown[-1] if shown else None, routine, now_s, _last_evidence(alarm.changes).utc_s
    )


def sections(case: Evidence, channels: Sequence[str] = (), choice: Choice = NO_ZOOM) -> list[Section]:
    """By default for the channels that the findings name, or else for the capture's first few."""
    alarm, channels = case.alarm, (channels or case.channels)[:MOST_CHANNELS]
    present, history = _present(alarm), Section("Every change", [_changes(alarm.changes)])
    if alarm.is_test or not alarm.was_raised:
        return [Section("", present), history]
    waveform = routine = None
    try:
        waveform = _after_onset(captures.read(case.capture.path, channels), alarm) if case.capture else None
    except FanwatchError as error:
        present.append(Abnormal(str(error)))
    if not case.capture:
        present.append("There is no waveform: none was taken, or the disk quota has since removed it.")
    with suppress(FanwatchError):
        routine = captures.read(case.routine.path, channels) if case.routine and waveform else None
    captured = [each.name for each in waveform.stream.accelerometers] if waveform else []
    found = [Section("", present)]
    for channel in channels or captured[:MOST_CHANNELS]:
        rise, whole = _trends(case, channel, choice)
        signal = _signal(case, waveform, routine, channel, choice) if waveform and channel in captured else []
        found.append(Section(f"Sensor {channel}", [*rise, *signal, *whole]))
    if waveform and (notes := waveform.notes).entropy:
        found.append(Section("All sensors", [signals.entropy(notes.entropy, notes.entropy_band)]))
    return [*found, history]


def _after_onset(waveform: Waveform, alarm: AlarmHistory) -> Waveform:
    """The waveform to plot.

    If the alarm came before any frame had seen its cause, the plot begins where the alarm did.
    """
    notes = waveform.notes
    last_s = waveform.start_utc_s + waveform.samples.shape[1] / waveform.stream.rate_hz
    if notes.utc_s - notes.frame_s / 2 >= alarm.began_s or alarm.latest.kind == "daq":
        return waveform
    end_s = min(alarm.began_s + notes.frame_s, last_s)
    frame_s = max(end_s - alarm.began_s, SHORTEST_S)
    return replace(
        waveform, notes=replace(notes, utc_s=end_s, frame_s=frame_s, found={}, averaged={}, entropy=())
    )


def _present(alarm: AlarmHistory) -> list[Part]:
    latest = alarm.latest
    facts: dict[str, Cell] = {"State": Abnormal(alarm.state) if latest.rank.calls else alarm.state}
    if not alarm.was_raised:
        return [alarm.summary(), facts]
    if alarm.severity:
        facts["Severity" if latest.active else "Severity at its worst"] = alarm.severity
    facts |= {"Priority": latest.priority, "Began": stamp(alarm.began_s), "Id": alarm.changes[0].id}
    if signed := [each for each in alarm.changes if each.change == "acknowledged" and each.by]:
        facts["Last acknowledged by"] = f"{signed[-1].by}, {stamp(signed[-1].utc_s)}"
    if notes := [each for each in alarm.changes if each.note]:
        facts[f"Note by {notes[-1].by}" if notes[-1].by else "Note"] = notes[-1].note
    if role := ROLES.get("test" if alarm.is_test else latest.role):
        facts["Source"] = role
    return [alarm.summary(), facts, *_findings(_last_evidence(alarm.changes), "Latest evidence")]


def _last_evidence(changes: Sequence[AlarmEvent]) -> AlarmEvent:
    return ([each for each in changes if each.change in ("raised", "worsened", "updated")] or changes)[-1]


def _findings(change: AlarmEvent, heading: str) -> list[Part]:
    own = change.own_findings
    rows = [
        (
            WITNESSES[f.witness],
            f.channel,
            _fault(f) if f in own else "the same fault",
            graded(f.severity) if f in own else None,
            f.evidence,
        )
        for f in change.findings
    ]
    table = Table(("Witness", "Sensor", "Fault", "Severity", f"{heading}, {stamp(change.utc_s)}"), rows)
    return [table, change.dissent] if change.dissent else [table]


def _fault(finding: Finding) -> str:
    """The fault's name in words. If the finding names no cause, its alarm's kind is used."""
    name = finding.kind if finding.fault == "unknown" else finding.fault
    return kind_in_words(name) + " (estimated)" * finding.estimated


def _changes(changes: Sequence[AlarmEvent]) -> Table:
    def row(change: AlarmEvent) -> list[Cell]:
        severity = graded(change.severity) if change.active else None
        state = AlarmHistory([change]).state
        return [plain_stamp(change.utc_s), words(change.change), state, severity, change.by, change.note]

    # A long list leaves out the `updated` changes first, because they need no action from an operator.
    shown = [each for each in changes if len(changes) <= MOST_CHANGES or each.change != "updated"]
    shown = [shown[0], *shown[1:][1 - MOST_CHANGES :]] if shown else []
    caption = f"{len(shown)} of {len(changes)}; `fanwatch alarms export` has them all"
    header = f"When, {zone()}", "Change", "State", "Severity", "By", "Note"
    return Table(header, [row(each) for each in reversed(shown)], caption * (len(shown) < len(changes)))


def _signal(
    case: Evidence, waveform: Waveform, routine: Waveform | None, channel: str, choice: Choice
) -> list[Part]:
    notes, change, changes = waveform.notes, case.change, case.alarm.changes
    signal, lines = signals.frame_of(waveform, channel), MarkedLines.of(notes, channel)
    speed = f"{notes.rpm:,.0f} rpm" if notes.rpm else "an unknown speed"
    length_s = len(signal.samples) / signal.rate_hz
    parts: list[Part] = [f"Spectra of {length_s:.2g} s at {speed}, up to {stamp(notes.utc_s)}."]
    if notes.sensors.get(channel, "good") != "good":
        parts.append(Abnormal(f"This sensor was {words(notes.sensors[channel])}."))
    # The evidence of the plotted frame is shown too, so that its numbers agree with the plots.
    then = _last_evidence([each for each in changes if each.utc_s <= notes.utc_s + 1] or [change])
    parts += _findings(then, "Evidence then") if then is not _last_evidence(changes) else []
    # If other faults were active too, the spectrum that shows this alarm's kind still comes first.
    own = "envelope" if KINDS[change.kind].group == "bearing" else "velocity"
    lines = replace(lines, found=sorted(lines.found, key=lambda line: line.spectrum != own))
    before = signals.frame_of(routine, channel, _routine_name(routine)) if routine else None
    row = [each.name for each in waveform.stream.channels].index(channel)
    whole = Signal(waveform.samples[row], signal.rate_hz, signal.unit)
    marks = [Mark(words(change.change), 0, abnormal=True), Mark("began", case.alarm.began_s - change.utc_s)]
    return [
        *parts,
        *signals.spectra(signal, lines, before, choice),
        signals.waveform(whole, choice, waveform.start_utc_s - change.utc_s, marks),
        signals.close_up(signal, choice),
    ]


def _routine_name(routine: Waveform) -> str:
    speed = f", {routine.notes.rpm:,.0f} rpm" if routine.notes.rpm else ""
    return f"Routine capture, {plain_stamp(routine.notes.utc_s)[:10]}{speed}"


def _trends(case: Evidence, channel: str, choice: Choice) -> tuple[Sequence[Part], Sequence[Part]]:
    """The rise of the value that shows this kind best; then that and the headline values, over months."""
    alarm, latest = case.alarm, case.alarm.latest
    bands = [str(f.place) for f in latest.findings if f.band and f.channel == channel]
    tags = {tag.name: tag for tag in tags_for([channel], bands)}
    forecasts = {f"{f.channel}/{f.forecast.indicator}": f.forecast for f in latest.findings if f.forecast}
    growing = (each.indicator for each in forecasts.values())
    names = [*bands, KINDS[latest.kind].indicator or "", *growing, *(tag.name for tag in HEADLINE_NUMBERS)]
    wanted = [
        tag for name in dict.fromkeys(names) if (tag := tags.get(f"{channel}/{name}") or tags.get(name))
    ]
    reference = stored_reference(case.folder, case.change.utc_s + 60)
    reference = replace(reference, forecasts=forecasts if alarm.latest.active else {}, utc_s=case.forecast_s)
    trends = Trends(case.folder, reference)
    around = alarm.began_s - AROUND_S, min((alarm.cleared_s or case.now_s) + AROUND_S, case.now_s)
    try:
        # An older fanwatch stored fewer values.
        if not (wanted := trends.with_values(wanted, around)):
            return [], []
        period = rise_period(trends, wanted[0].name, case.change.utc_s, case.now_s)
        rise = Trends(case.folder, replace(reference, forecasts={})).figures(
            [wanted[:1]], choice.period(period), trim=not choice.has_period
        )
        whole = trends.figures(
            [[tag] for tag in wanted],
            choice.period(around, "months"),
            axis="months",
            wide=len(wanted) % 2,
            trim=not choice.text("months.from"),
        )
    except FanwatchError as error:
        return [Abnormal(str(error))], []
    return [replace(each, title=f"{each.title}, around the alarm") for each in rise], whole
