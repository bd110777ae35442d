"""The live RCmvMAAPE curve over the healthy band and a model's classes, and that model's verdicts."""

from dataclasses import replace

import numpy as np

from edge.alarms.verdicts import RECENT_S, ModelStatus
from edge.tags import ENTROPY_TAGS, MACHINE_TAGS
from edge.web import plots
from edge.web.choice import DAY_S
from edge.web.figure import GREYS, Curve, Figure, ShadedBand, Spec, band_traces
from edge.web.parts import Abnormal, Part, Section
from edge.web.views.request import ViewRequest
from edge.wording import words

TRENDED_SCALES = (1, 2, 5, 10, 20)
COLOURS = (*plots.COLOURS[:6], "#332288", "#999933", "#882255", "#44dd22", "#ff0000", "#8c510a")
"""The colours of the classes' bands. If a model has more classes, only the likeliest are drawn."""
_DRIFT_TAGS = [tag for tag in MACHINE_TAGS if tag.source.startswith("status.model.") and "share" in tag.name]


def view(request: ViewRequest) -> list[Section]:
    model = request.update.model
    groups = {"RCmvMAAPE by scale": [ENTROPY_TAGS[scale - 1] for scale in TRENDED_SCALES]}
    groups |= {"The model's drift": _DRIFT_TAGS} if model else {}
    stored, period, trim = request.trends(), request.period(DAY_S), not request.choice.has_period
    trends = [
        replace(figure, title=title)
        for title, tags in groups.items()
        for figure in stored.figures([tags], period, wide=0, trim=trim)
    ]
    return [
        Section("", [_curve(request, model)]),
        Section("The model", _verdicts(model) if model else ["No model is in use."]),
        Section("Trends" if request.choice.has_period else "The last 24 hours", trends or ["No values yet."]),
    ]


def _curve(request: ViewRequest, model: ModelStatus | None) -> Part:
    values = np.array([request.update.value(tag.name) for tag in ENTROPY_TAGS], float)
    if np.isnan(values).all():
        return Abnormal("There is no recent signal.")
    scales, healthy = np.arange(1, len(values) + 1), request.frame.notes.entropy_band if request.frame else ()
    now = Curve("Now", scales, values)
    figure = plots.lines("RCmvMAAPE", "Scale", "nat", [now], points=True, grey=True, wide=True)
    bands = _named(ShadedBand("Baseline", scales, *healthy), GREYS[1]) if healthy else []
    notes = [] if healthy else ["No baseline has been learnt for this operating state."]
    if model and model.entropy_bands:
        likeliest = sorted(model.entropy_bands, key=lambda name: -model.confidences.get(name, 0))
        shown = [name for name in model.entropy_bands if name in likeliest[: len(COLOURS)]]
        for place, name in enumerate(shown):
            band = ShadedBand(words(name), scales, *model.entropy_bands[name])
            bands += _named(band, COLOURS[place])
        notes.append("A class's band holds 90 % of its training windows. Click a name to hide its band.")
    elif model:
        notes.append("Train this model again to see the bands of its classes.")
    layout = figure.layout | {"height": 440, "showlegend": True}
    return replace(figure, data=[*bands, *figure.data], layout=layout, note=" ".join(notes))


def _named(band: ShadedBand, colour: str) -> list[Spec]:
    return [trace | {"showlegend": True} for trace in band_traces(band, colour)]


def _verdicts(model: ModelStatus) -> list[Part]:
    parts: list[Part] = [{"Model": model.identity, "Agreed verdict": model.fault and words(model.fault)}]
    if model.new_speed:
        parts.append("The model was not trained at this speed, so its verdicts raise no alarm.")
    if model.confidences:
        names, percent = [*map(words, model.confidences)], 100 * np.array([*model.confidences.values()])
        bars = plots.bars("Confidence in each class, latest window", "%", names, {"Confidence": percent})
        bars.layout["yaxis"]["range"] = 0, 100
        parts.append(
            replace(bars, note="A window that is far from all classes is unknown, whatever these show.")
        )
    return [*parts, _last_minute(model) if model.recent else "It has given no verdict in the last minute."]


def _last_minute(model: ModelStatus) -> Figure:
    ages_s, faults = zip(*model.recent, strict=True)
    windows = Curve("", -np.array(ages_s), [*map(words, faults)])
    figure = plots.scatter("Each window's verdict, last minute", "Seconds from now", "", [windows])
    figure.data[0]["hovertemplate"] = "%{y}<br>%{x:.1f} s<extra></extra>"
    figure.layout["xaxis"]["range"] = -RECENT_S, 1
    figure.layout["yaxis"] |= {"type": "category", "categoryorder": "category ascending"}
    return figure
