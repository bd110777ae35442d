"""The trend explorer: any tags of any sensors, over any time."""

import re
from collections.abc import Sequence
from contextlib import suppress

from edge.config.kinds import KINDS
from edge.errors import ConfigError
from edge.store.trends import LIKE_SPEED
from edge.tags import CHANNEL_TAGS, Tag, band_tags
from edge.web.alarms import abnormal_alarms
from edge.web.choice import SPANS_S, Choice
from edge.web.figure import Range
from edge.web.parts import Abnormal, Checklist, Controls, Link, Part, Section, TextBox
from edge.web.trending import by_unit
from edge.web.views.request import ViewRequest

MOST_SENSORS_AT_FIRST, MOST_CURVES, MOST_PLOTS = 8, 16, 12
LARGE_PX = 440
# A sensor's tag and one of the whole fan may have the same name.
FAN = "fan/"


def view(request: ViewRequest) -> list[Section]:
    choice = request.choice
    fields, sensors, span = _fields(request), _sensors(request), choice.among("span", SPANS_S, "day")
    titles = {tag.name: tag.title for tag in CHANNEL_TAGS} | {
        FAN + tag.name: tag.title for tag in request.live.setup.tags if not tag.channel
    }
    bands = band_tags(tag.name for tag in request.live.setup.tags)
    titles |= {tag.name.rpartition("/")[2]: tag.title for tag in bands}
    controls = Controls(
        [
            Checklist("tag", "Values", titles, fields),
            Checklist("sensor", "Sensors", {name: name for name in request.live.setup.channels}, sensors),
            *choice.period_entries(request.now_s - SPANS_S[span]),
            TextBox("rpm", f"Only within {LIKE_SPEED:.0%} of, rpm", choice.text("rpm"), "any speed"),
        ]
    )
    buttons = [
        *choice.span_buttons(SPANS_S, span),
        Link("Download CSV", f"trends.csv?{choice.address()[1:]}"),
    ]
    try:
        plots = _plots(request)
    except ConfigError as error:
        plots = [Abnormal(str(error))]
    return [Section("", [controls, buttons, *plots])]


def exported_tags(request: ViewRequest) -> list[Tag]:
    """Every value unless some are chosen, of every sensor unless some are chosen."""
    if request.choice.all("tag"):
        return chosen_tags(request)
    sensors = (
        _sensors(request) if request.choice.only("sensor", "channel").query else request.live.setup.channels
    )
    return [tag for tag in request.live.setup.tags if tag.channel in (None, *sensors)]


def chosen_tags(request: ViewRequest) -> list[Tag]:
    tags, sensors = {tag.name: tag for tag in request.live.setup.tags}, _sensors(request)
    names = (
        name
        for field in _fields(request)
        for name in (
            [field.removeprefix(FAN)] if field.startswith(FAN) else [f"{s}/{field}" for s in sensors]
        )
    )
    return [tags[name] for name in dict.fromkeys(names) if name in tags]


def chosen_period(request: ViewRequest) -> Range:
    return request.period(SPANS_S[request.choice.among("span", SPANS_S, "day")])


def chosen_rpm(choice: Choice) -> float | None:
    if not (text := choice.text("rpm").strip()):
        return None
    with suppress(ValueError):
        if 0 < (rpm := float(re.sub(r",(?=\d{3})|rpm$", "", text).replace(",", "."))) < 1e6:
            return rpm
    raise ConfigError(f"Speed {text[:20]}: give a number of rpm, such as 1480")


def _plots(request: ViewRequest) -> Sequence[Part]:
    if not (tags := chosen_tags(request)):
        return ["Choose at least one value and one sensor."]
    groups = [group[:MOST_CURVES] for group in by_unit(tags)[:MOST_PLOTS]]
    trends = request.trends(chosen_rpm(request.choice))
    figures = trends.figures(
        groups, chosen_period(request), wide=MOST_PLOTS, trim=not request.choice.has_period
    )
    if not figures:
        return ["These values were not stored in this time" + " at this speed" * bool(trends.rpm) + "."]
    if figures[0].data[0]["type"] != "heatmap":
        figures[0].layout["height"] = LARGE_PX
    parts: list[Part] = [*figures]
    if trends.rpm and not trends.reference.rpm:
        parts.append("No limits or baseline are drawn, because those of this speed were not kept.")
    if left_out := len(tags) - sum(map(len, groups)):
        parts.append(f"{left_out} more curves do not fit; choose fewer.")
    return parts


def _fields(request: ViewRequest) -> list[str]:
    """The chosen values.

    By default, those that are growing or in alarm, and the first in the table of tags.
    """
    growing = (forecast.indicator for forecast in request.update.forecasts.values())
    alarmed = (KINDS[each.latest.kind].indicator for each in abnormal_alarms(request.update) if each.is_fault)
    fields = dict.fromkeys([*growing, *filter(None, alarmed), CHANNEL_TAGS[0].name])
    return request.choice.all("tag") or list(fields)


def _sensors(request: ViewRequest) -> list[str]:
    channels = request.live.setup.channels
    usual = [request.channel] if request.choice.text("channel") else list(channels[:MOST_SENSORS_AT_FIRST])
    return request.choice.all("sensor") or usual
