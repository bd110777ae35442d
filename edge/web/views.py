"""The views under the glance. Each is a function from what the address chose to sections."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from urllib.parse import urlencode

import numpy as np

from edge.errors import FanwatchError
from edge.store import captures
from edge.store.captures import ROUTINE, Capture
from edge.store.journal import read_events
from edge.store.trends import DAY_S
from edge.tags import Tag
from edge.web import evidence, plots, signals
from edge.web.evidence import alarm_name, stamp
from edge.web.glance import address, sensors_table
from edge.web.live import Live
from edge.web.messages import Update
from edge.web.report import Abnormal, Cell, Link, Part, Section, Table
from edge.web.trending import trend_figures, words

SPANS_S = {"hour": 3600, "day": DAY_S, "week": 7 * DAY_S, "month": 31 * DAY_S, "year": 366 * DAY_S}
SPANS_S["decade"] = 10 * SPANS_S["year"]
SOURCES = ("recent frames", "routine captures")
MOST_EVENTS, MOST_TREND_EVENTS = 500, 5000
MOST_ROUTINE = 40


@dataclass(frozen=True, slots=True)
class Choice:
    """What the address asks for. `channel` is empty where it names none of this fan's."""

    view: str = "overview"
    channel: str = ""
    span: str = "day"
    source: str = SOURCES[0]
    id: str = ""

    @property
    def redrawn_every_s(self) -> float:
        if self.view == "trends" and SPANS_S[self.span] > DAY_S:
            return 60
        return 5 if self.view in ("overview", "trends", "alarm") else 2

    def address(self, **changes: str) -> str:
        usual = asdict(Choice(view=""))
        return address(
            **{key: value for key, value in (asdict(self) | changes).items() if value != usual[key]}
        )

    def buttons(self, key: str, options: Iterable[str], current: str | None = None) -> list[Link]:
        chosen = current or getattr(self, key)
        return [Link(option, self.address(**{key: option}), option == chosen) for option in options]


def _overview(live: Live, update: Update, choice: Choice) -> list[Section]:
    facts: dict[str, Cell] = {
        "Baseline": update.value("baseline"),
        "Gaps in the signal": update.value("gaps"),
    }
    if fault := update.value("fault"):
        facts["The model's latest window"] = words(str(fault))
    limits = [f"Not assessed: {what}" for what in update.not_assessed]
    tags = [tag for tag in live.setup.tags if tag.name.endswith(("/velocity_mm_s", "/acceleration_g"))]
    return [
        Section("", [sensors_table(live.setup, update), facts, *limits]),
        Section("The last 24 hours", _trends(live, update, tags, DAY_S)),
    ]


def _signals(live: Live, update: Update, choice: Choice) -> list[Section]:
    channel, parts = _channel(live, choice)
    if (frame := live.frame) is None:
        return [Section("", [*parts, Abnormal("There is no recent signal.")])]
    notes, signal = frame.notes, signals.frame_of(frame, channel)
    if (sensor := update.value(f"{channel}/sensor")) != "good":
        parts.append(Abnormal(f"This sensor is not good: {words(str(sensor or 'no signal'))}."))
    lines = notes.markers.get(channel, ()), notes.found.get(channel, ())
    if signal.has_spectrum:
        parts += [signals.velocity(signal, *lines), signals.envelope(signal, *lines)]
    parts += [
        plots.waveform("Waveform", signal.samples, signal.rate_hz, signal.unit),
        signals.close_up(signal),
    ]
    parts += [signals.entropy(notes.entropy, notes.entropy_band)] if notes.entropy else []
    return [Section("", parts)]


def _waterfall(live: Live, update: Update, choice: Choice) -> list[Section]:
    channel, parts = _channel(live, choice)
    slices = list(live.slices.get(channel, ()))
    if choice.source != SOURCES[0]:
        routine, slices = [each for each in captures.listed(live.setup.folder) if each.kind == ROUTINE], []
        for index in np.linspace(0, len(routine) - 1, min(len(routine), MOST_ROUTINE)).round():
            with suppress(FanwatchError):
                slices.append(_routine_slice(routine[int(index)], channel))
    figures = (
        signals.waterfalls(slices, update.notes.markers.get(channel, ()))
        if slices
        else ["There are none yet."]
    )
    return [Section("", [*parts, choice.buttons("source", SOURCES), *figures])]


def _all_trends(live: Live, update: Update, choice: Choice) -> list[Section]:
    channel, parts = _channel(live, choice)
    own, shared = (
        [t for t in live.setup.tags if t.name.rpartition("/")[0] == name] for name in (channel, "")
    )
    tags = sorted(own + shared, key=lambda tag: (tag.datatype != "float", tag.datatype == "string"))
    spans = [*choice.buttons("span", SPANS_S), Link("Download CSV", f"trends.csv?span={choice.span}")]
    return [Section("", [*parts, spans, *_trends(live, update, tags, SPANS_S[choice.span])])]


def _alarms(live: Live, update: Update, choice: Choice) -> list[Section]:
    events = read_events(live.setup.folder, most=MOST_EVENTS)
    rows = [
        (
            stamp(event.utc_s),
            alarm_name(event),
            event.change,
            event.priority,
            event.payload()["channel"],
            event.by,
            Link("Evidence", address("alarm", id=event.id)),
        )
        for event in events
        if event.change != "updated"
    ]
    caption = (
        f"Since {stamp(events[-1].utc_s)}; `fanwatch alarms` has the rest"
        if len(events) == MOST_EVENTS
        else ""
    )
    table = Table(("When", "Alarm", "Change", "Priority", "Channel", "By", ""), rows, caption)
    return [Section("", [table if events else "No alarm has been raised."])]


def _alarm(live: Live, update: Update, choice: Choice) -> list[Section]:
    case = evidence.open_case(live.setup.folder, choice.id)
    channel = choice.channel or (*case.channels, *live.setup.channels)[0]
    downloads = [Link("Download report", f"report.html?{urlencode({'id': choice.id})}")]
    downloads += [Link("Download capture", f"captures/{case.capture.path.name}")] if case.capture else []
    summary, *rest = evidence.sections(case, [channel])
    buttons = [*choice.buttons("channel", live.setup.channels, channel), *downloads]
    return [Section(case.title, [*summary.parts, buttons]), *rest]


VIEWS: dict[str, Callable[[Live, Update, Choice], list[Section]]] = {
    "overview": _overview,
    "signals": _signals,
    "waterfall": _waterfall,
    "trends": _all_trends,
    "alarms": _alarms,
    "alarm": _alarm,
}


def tabs(choice: Choice) -> list[Link]:
    current, plain = "alarms" if choice.view == "alarm" else choice.view, Choice(channel=choice.channel)
    return [
        Link(view.capitalize(), plain.address(view=view), view == current)
        for view in VIEWS
        if view != "alarm"
    ]


def _channel(live: Live, choice: Choice) -> tuple[str, list[Part]]:
    channel = choice.channel or live.setup.channels[0]
    return channel, [choice.buttons("channel", live.setup.channels, channel)]


def _trends(live: Live, update: Update, tags: Sequence[Tag], span_s: float) -> Sequence[Part]:
    folder, now_s = live.setup.folder, update.snapshot.utc_s
    try:
        events = read_events(folder, now_s - span_s, now_s, MOST_TREND_EVENTS)
        return trend_figures(folder, tags, now_s - span_s, now_s, live.limits_mm_s, events) or [
            "No values yet."
        ]
    except FanwatchError as error:
        return [Abnormal(str(error))]


@lru_cache(1024)
def _routine_slice(capture: Capture, channel: str) -> signals.Slice:
    return signals.slice_of(signals.frame_of(captures.read(capture.path, [channel]), channel), capture.utc_s)
