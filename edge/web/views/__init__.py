"""The views under the banner. Each is a function from the choices in the address to sections."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.config.times import plain_stamp
from edge.errors import FanwatchError
from edge.web.choice import Choice
from edge.web.live import Live
from edge.web.messages import PageUpdate
from edge.web.parts import Abnormal, Link, Part, Section
from edge.web.views import alarms, checks, entropy, explorer, overview, report, resonances, signals, waterfall
from edge.web.views.request import ViewRequest
from edge.wording import capitalised


@dataclass(frozen=True, slots=True)
class View:
    """It is drawn at most once in `redrawn_every_s`, however many pages ask. It stands under `tab`."""

    draw: Callable[[ViewRequest], list[Section]]
    tab: str
    redrawn_every_s: float
    can_hold: bool = True
    plots_forecast: bool = False


VIEWS = {
    "overview": View(overview.view, "overview", 3, plots_forecast=True),
    "signals": View(signals.view, "signals", 2),
    "checks": View(checks.view, "checks", 2, can_hold=False),
    "entropy": View(entropy.view, "entropy", 2, can_hold=False),
    "waterfall": View(waterfall.view, "waterfall", 4),
    "trends": View(explorer.view, "trends", 5, plots_forecast=True),
    "resonances": View(resonances.view, "resonances", 10, can_hold=False),
    "alarms": View(alarms.list_view, "alarms", 2, can_hold=False),
    "alarm": View(alarms.evidence_view, "alarms", 5, plots_forecast=True),
    "report": View(report.view, "report", 5, can_hold=False),
}


def chosen_view(choice: Choice) -> View:
    return VIEWS[choice.among("view", VIEWS)]


def draw(live: Live, update: PageUpdate, choice: Choice) -> list[Section]:
    view, frame = chosen_view(choice), live.frame
    tabs = [
        Link(tab.capitalize(), choice.only("channel", "hold").address({"view": tab}), tab == view.tab)
        for tab in dict.fromkeys(each.tab for each in VIEWS.values())
    ]
    top: list[Part] = [tabs]
    try:
        if (held_s := choice.time("hold")) is not None:
            top.append(
                [Link(f"Plots held at {plain_stamp(held_s)}: resume", choice.address({"hold": None}), True)]
            )
        elif view.can_hold:
            moment = plain_stamp(frame.notes.utc_s if frame else update.snapshot.utc_s)
            top.append([Link("Hold plots", choice.address({"hold": moment}))])
        sections = view.draw(ViewRequest(live, update, frame, choice, held_s if view.can_hold else None))
    except FanwatchError as error:
        sections = [Section("", [Abnormal(without_folder(live, error))])]
    return [Section("", top, "tabs"), *sections]


def without_folder(live: Live, error: Exception) -> str:
    """The text without the state folder's path, which not everyone who can open the page should see."""
    return capitalised(str(error).replace(str(live.setup.folder), "the state folder"))
