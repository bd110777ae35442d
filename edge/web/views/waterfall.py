"""One sensor's spectra over time. By default it reaches back to where the latest fault began."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from edge.errors import FanwatchError
from edge.store import captures, spectra
from edge.store.captures import ROUTINE, Capture
from edge.store.spectra import SpectrumRow
from edge.web.alarms import abnormal_alarms
from edge.web.choice import DAY_S, SPANS_S
from edge.web.figure import Range
from edge.web.parts import Abnormal, Controls, Menu, Part, Section
from edge.web.signals import MarkedLines
from edge.web.trend_marks import read_marks
from edge.web.views.request import ViewRequest
from edge.web.waterfall import LINES, row_of, waterfalls

SOURCES = ("frames", "routine captures")
SHORTEST_S = 300
MOST_ROUTINE, MOST_MARKS = 40, 8


def view(request: ViewRequest) -> list[Section]:
    choice, live, channel = request.choice, request.live, request.channel
    source = choice.among("source", SOURCES)
    spans_s = {"fit": _fitting_s(request) if source == SOURCES[0] else SPANS_S["decade"], **SPANS_S}
    span = choice.among("span", spans_s)
    entries = choice.period_entries(request.now_s - min(spans_s[span], SPANS_S["year"]))
    parts: list[Part] = [
        request.channel_buttons(),
        choice.span_buttons(spans_s, span),
        Controls([*entries, Menu("source", "Spectra of", {each: each for each in SOURCES}, source)]),
    ]
    try:
        period = request.period(spans_s[span])
    except FanwatchError as error:
        return [Section("", [*parts, Abnormal(str(error))])]
    if source == SOURCES[0]:
        rows = spectra.read(live.setup.folder, channel, *period, (period[1] - period[0]) / LINES)
    else:
        rows = _routine_rows(request, period)
    if live.waterfall_problem:
        parts.append(Abnormal("New spectra are not being stored. The daemon's log says why."))
    if not rows:
        return [Section("", [*parts, "There are no spectra from this time."])]
    if span == "fit" and not request.choice.has_period:
        period = max(period[0], min(rows[0].start_s, period[1] - 60)), period[1]
    reference = live.reference(request.update)
    lines = MarkedLines(reference.markers.get(channel, ()))
    marks = read_marks(live.setup.folder, period).on([channel])[:MOST_MARKS]
    key = "Darker is stronger. Blue is a time without a spectrum."
    key += f" The markers are for {reference.rpm:,.0f} rpm." if reference.rpm and lines.markers else ""
    return [Section("", parts), Section("", [*waterfalls(rows, period, lines, marks, choice), key])]


def _fitting_s(request: ViewRequest) -> float:
    onsets_s = [alarm.began_s for alarm in abnormal_alarms(request.update) if alarm.is_fault]
    return max(1.5 * (request.now_s - max(onsets_s, default=request.now_s)) + 60, SHORTEST_S)


def _routine_rows(request: ViewRequest, period: Range) -> list[SpectrumRow]:
    stored = captures.listed(request.live.setup.folder)
    routine = [each for each in stored if each.kind == ROUTINE and period[0] <= each.utc_s <= period[1]]
    step = -(-len(routine) // MOST_ROUTINE) or 1
    rows = []
    for capture in routine[::-step][::-1]:
        with suppress(FanwatchError):
            # Each stands for the time until the next, as the quota thins old ones out.
            rows.append(replace(_routine_row(capture, request.channel), end_s=routine[-1].utc_s + DAY_S))
    return rows


@lru_cache(1024)
def _routine_row(capture: Capture, channel: str) -> SpectrumRow:
    return row_of(captures.read(capture.path, [channel]), channel)
