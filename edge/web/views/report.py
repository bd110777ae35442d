"""The report for a period."""

from edge.config.times import plain_stamp
from edge.errors import ConfigError
from edge.store.trends import stored_period
from edge.web import period
from edge.web.choice import SHORTEST_S, SPANS_S
from edge.web.figure import Range
from edge.web.parts import Abnormal, Controls, Link, Section
from edge.web.views.request import ViewRequest

SPANS = ("day", "week", "month", "year")


def view(request: ViewRequest) -> list[Section]:
    choice, setup = request.choice, request.live.setup
    span = choice.among("span", SPANS, "month")
    buttons, controls = (
        choice.span_buttons(SPANS, span),
        Controls(choice.period_entries(request.now_s - SPANS_S[span])),
    )
    try:
        chosen = chosen_period(request)
        zoom = choice.only("time.from", "time.to").period(chosen)
    except ConfigError as error:
        return [Section("", [controls, buttons, Abnormal(str(error))])]
    query = choice.only().address({"from": plain_stamp(chosen[0]), "to": plain_stamp(chosen[1])})[1:]
    buttons.append(Link("Download report", f"period.html?{query}"))
    first, *rest = period.sections(setup.folder, chosen, linked=True, zoom=zoom)
    return [Section("", [controls, buttons]), Section(period.title(setup.name, chosen), first.parts), *rest]


def chosen_period(request: ViewRequest) -> Range:
    """The period ends now at the latest, so that the future does not count as unwatched time.

    Until a period is chosen, it does not begin before the first stored value either.
    """
    choice, span_s = request.choice, SPANS_S[request.choice.among("span", SPANS, "month")]
    from_s, to_s = choice.typed_period((request.now_s - span_s, request.now_s))
    if not choice.only("span", "from", "to").query and (stored := stored_period(request.live.setup.folder)):
        from_s = max(from_s, min(stored[0], to_s - SHORTEST_S))
    return from_s, min(to_s, request.now_s) if from_s < request.now_s else to_s
