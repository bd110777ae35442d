"""Each bearing's condition now, and its last day."""

from edge.tags import CHANNEL_TAGS, HEADLINE_NUMBERS, MACHINE_TAGS, Tag, is_of_a_rotor
from edge.web.alarms import abnormal_alarms, alarms_table, with_remarks
from edge.web.choice import DAY_S
from edge.web.glance import ALARM_ZONES, in_banner
from edge.web.messages import PageUpdate
from edge.web.parts import Abnormal, Cell, Link, Part, Section, Table
from edge.web.views.request import ViewRequest
from edge.web.wording import value_of
from edge.wording import time_left

PLOTS = 2


def view(request: ViewRequest) -> list[Section]:
    update, tags = request.update, request.live.setup.tags
    facts = {
        tag.title: cell
        for tag in (*MACHINE_TAGS, *filter(is_of_a_rotor, tags))
        if (cell := value_cell(update, tag))
    }
    limits = [
        f"Not assessed: {what}" for what in update.not_assessed if what not in update.health.not_assessed
    ]
    alarms = abnormal_alarms(update)
    table = alarms_table([with_remarks(request.live.setup.folder, alarm) for alarm in alarms], linked=True)
    listed: list[Part] = [*(alarm.summary() for alarm in alarms if alarm not in in_banner(update)), table]
    groups = [
        [tag for tag in tags if tag.channel and tag.position == each.position]
        for each in HEADLINE_NUMBERS[:PLOTS]
    ]
    figures = request.trends().figures(
        groups, request.period(DAY_S), wide=0, trim=not request.choice.has_period
    )
    return [
        Section("", [_sensors(request), facts, *limits]),
        *([Section("Alarms", listed)] if alarms else []),
        Section(
            "Trends" if request.choice.has_period else "The last 24 hours", figures or ["No values yet."]
        ),
    ]


def value_cell(update: PageUpdate, tag: Tag) -> Cell:
    value, quality = update.shown(tag.name), update.snapshot.values[tag.name][1]
    text = value_of(tag, value)
    if text is None:
        return "stale" if quality == "stale" else None
    field = tag.name.partition("/")[2] if tag.channel else ""
    normal = {"sensor": "good", "fault": "normal", "severity": "none"}.get(field, value)
    if value != normal or (field == "zone" and value in ALARM_ZONES):
        return Abnormal("high vibration" if (field, value) == ("fault", "unknown") else text)
    return f"≥ {text}" if quality == "uncertain" and tag.datatype == "float" else text


def _sensors(request: ViewRequest) -> Table:
    """The main values of each sensor. The Signals view has all of them."""
    update, tags = request.update, {tag.name: tag for tag in request.live.setup.tags}
    channels = request.live.setup.channels

    def cell(name: str, tag: Tag) -> Cell:
        return value_cell(update, tags[f"{name}/{tag.name}"])

    verdicts = [tag for tag in CHANNEL_TAGS if tag.headline and tag not in HEADLINE_NUMBERS]
    numbers = [tag for tag in HEADLINE_NUMBERS if any(cell(name, tag) for name in channels)]

    def row(name: str) -> list[Cell]:
        link = Link(name, request.choice.only("hold").address({"view": "signals", "channel": name}))
        signal = value_cell(update, tags[f"{name}/sensor"]) or Abnormal("unknown")
        forecast = update.forecasts.get(name)
        return [
            link,
            signal,
            *(cell(name, tag) or "not assessed" for tag in verdicts),
            *(cell(name, tag) for tag in numbers),
            Abnormal(time_left(forecast.soonest_h, forecast.likely_h)) if forecast else None,
        ]

    titles = (tag.title for tag in (*verdicts, *numbers))
    return Table(("Sensor", "Signal", *titles, "Forecast"), [row(name) for name in channels])
