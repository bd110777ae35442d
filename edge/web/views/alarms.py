"""The list of alarms, and one alarm's evidence."""

import math
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from edge.config.kinds import KINDS
from edge.config.times import plain_stamp, stamp
from edge.errors import ConfigError
from edge.records import SEVERITIES
from edge.store.trends import stored_period
from edge.web import evidence
from edge.web.alarms import AlarmHistory, alarms_table, rank
from edge.web.choice import address
from edge.web.parts import Abnormal, Controls, Link, Menu, Part, Section
from edge.web.past_alarms import read_alarms
from edge.web.views.request import ViewRequest
from edge.wording import kind_in_words

STATES: dict[str, Callable[[AlarmHistory], bool]] = {
    "active": lambda alarm: alarm.latest.active,
    "not acknowledged": lambda alarm: alarm.waits,
    "cleared": lambda alarm: alarm.was_raised and not alarm.latest.active,
    "shelved": lambda alarm: alarm.latest.state == "shelved" and not alarm.superseded,
    "confirmed": lambda alarm: alarm.latest.review == "confirmed",
    "marked as false": lambda alarm: alarm.latest.review == "false",
}
ANY_FAULT = "faults"


def list_view(request: ViewRequest) -> list[Section]:
    choice = request.choice
    options = {
        "state": {state: state for state in STATES},
        "kind": {ANY_FAULT: "any fault of the fan"} | {kind: kind_in_words(kind) for kind in KINDS},
        "sensor": {name: name for name in request.live.setup.channels},
        "severity": {word: word + " or worse" * (word != SEVERITIES[-1]) for word in SEVERITIES},
    }
    state, kind, sensor, severity = chosen = [choice.among(name, each, "") for name, each in options.items()]
    menus = [
        Menu(name, name.capitalize(), {"": "any"} | each, value)
        for (name, each), value in zip(options.items(), chosen, strict=True)
    ]
    controls = Controls([*menus, *choice.period_entries()])
    try:
        from_s, to_s = choice.typed_ends()
    except ConfigError as error:
        return [Section("", [controls, Abnormal(str(error))])]
    known = read_alarms(request.live.setup.folder, (from_s or 0, to_s or math.inf))
    known.sort(key=lambda alarm: _place(alarm, request.update.health.coverage), reverse=True)
    alarms = [
        alarm
        for alarm in known
        if (not state or STATES[state](alarm))
        and (kind in ("", alarm.latest.kind) or (kind == ANY_FAULT and alarm.is_of_machine))
        and (not sensor or sensor in alarm.sensors)
        and rank(alarm.severity) >= rank(severity)
    ]
    parts: list[Part] = [controls]
    if alarms:
        parts.append(alarms_table(alarms, linked=True))
    else:
        parts.append("No alarm matches." if known or from_s or to_s else "No alarm has been raised.")
    if cut_s := max((alarm.began_s for alarm in known if alarm.count > 1), default=None):
        parts.append(f"Alarms that came very often are left out before {stamp(cut_s)}. Enter a To for them.")
    return [Section("", parts)]


def _place(alarm: AlarmHistory, coverage: str) -> tuple[object, ...]:
    """The active alarms come first, in the banner's order. The newest of the others follow."""
    return (True, *alarm.latest.rank.given(coverage)) if alarm.latest.active else (False, alarm.began_s)


def chosen_case(request: ViewRequest) -> evidence.Evidence:
    """An active alarm gets the present forecast, which the banner has too."""
    choice, folder = request.choice, request.live.setup.folder
    case = evidence.open_case(folder, choice.text("id"), choice.text("capture"), request.now_s)
    present = next((each for each in request.update.alarms if each.id == case.alarm.latest.id), None)
    if present is None:
        return case
    alarm = replace(case.alarm, changes=[*case.alarm.changes[:-1], present])
    return replace(case, alarm=alarm, forecast_s=request.update.snapshot.utc_s)


def evidence_view(request: ViewRequest) -> list[Section]:
    choice, setup, case = request.choice, request.live.setup, chosen_case(request)
    alarm = case.alarm
    channel = choice.among("channel", setup.channels, (*case.channels, *setup.channels)[0])
    query = urlencode(choice.only("id", "capture").query)
    buttons = [Link("Download report", f"report.html?{query}")]
    if case.capture:
        buttons.append(Link("Download capture", f"captures/{case.capture.path.name}"))
    if alarm.was_raised and not alarm.is_test:
        field = KINDS[alarm.latest.kind].indicator or ""
        tag = {"tag": field} if any(f"{channel}/{field}" == each.name for each in setup.tags) else {}
        first_s, _ = stored_period(setup.folder) or (alarm.began_s, 0)
        since = {"from": plain_stamp(max(alarm.began_s - evidence.AROUND_S, first_s))}
        explore = Link("Explore trends", address("trends", sensor=channel, **tag, **since))
        buttons = [*request.channel_buttons(channel), explore, *buttons]
    plain = choice.only("view", "id", "channel", "hold")
    taken = [
        Link(
            f"Capture of {plain_stamp(each.utc_s)}",
            plain.address({"capture": each.alarm_id}),
            each == case.capture,
        )
        for each in case.captures
    ]
    present, *rest = evidence.sections(case, [channel], choice)
    return [Section(case.title, [*present.parts, buttons, *([taken] if len(taken) > 1 else [])]), *rest]
