"""Spectra over time, on a true time axis: where there was no signal, the plot is blank."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge.dsp.envelope import envelope_spectrum
from edge.dsp.spectra import transform
from edge.store.captures import Waveform
from edge.store.spectra import SpectrumRow
from edge.web import plots
from edge.web.choice import Choice
from edge.web.figure import Figure, Range, text, time_axis
from edge.web.marks import Mark, draw_levels, draw_marks, draw_period
from edge.web.signals import ENVELOPE_TOP_HZ, VELOCITY_TOP_HZ, MarkedLines, Signal, frame_of
from edge.wording import words

KINDS = ("velocity", "envelope", "acceleration")
LINES, COLUMNS = 150, 400
# A level is stored in one byte.
LOWEST_DB, STEP_DB = -110.0, 0.65
LEAST_RANGE_DB, MOST_RANGE_DB = 20, 50
LOWEST_VELOCITY_HZ = 5.0
NO_SIGNAL = "#dbe7f1"


def row_of(waveform: Waveform, channel: str) -> SpectrumRow:
    """The tallest line in each column of each kind of spectrum."""
    signal, notes = frame_of(waveform, channel), waveform.notes
    levels = b""
    if signal.has_spectrum:
        (spectrum,) = transform(signal.samples[np.newaxis], signal.rate_hz)
        hz, rms = np.arange(len(spectrum.bins)) * spectrum.step_hz, np.sqrt(spectrum.power)
        velocity = (hz >= LOWEST_VELOCITY_HZ) * rms / (2 * np.pi * np.maximum(hz, LOWEST_VELOCITY_HZ))
        envelope = envelope_spectrum(signal.samples, signal.rate_hz, band_hz=(0, signal.rate_hz))[:2]
        curves = (hz, velocity * signal.velocity_unit[1]), envelope, (hz, rms)
        for (x, y), top_hz in zip(curves, _tops_hz(signal.rate_hz), strict=True):
            edges = np.searchsorted(x, np.linspace(0, top_hz, COLUMNS + 1)).clip(max=len(x) - 1)
            level_db = 20 * np.log10(np.maximum(np.maximum.reduceat(y, edges)[:-1], 1e-12))
            levels += (
                np.nan_to_num((level_db - LOWEST_DB) / STEP_DB).round().clip(0, 255).astype("u1").tobytes()
            )
    start_s, sensor = notes.utc_s - notes.frame_s, notes.sensors.get(channel, "good")
    return SpectrumRow(channel, start_s, notes.utc_s, signal.rate_hz, signal.unit, sensor, levels)


def waterfalls(
    rows: Sequence[SpectrumRow], period: Range, lines: MarkedLines, events: Sequence[Mark], choice: Choice
) -> list[Figure]:
    """Of the `rows`, oldest first, that are like the latest. `events` are marked at their times."""
    latest = rows[-1]
    edges_s = np.linspace(*period, min(LINES, int(period[1] - period[0])) + 1)
    edges = edges_s.astype("datetime64[s]")
    shown = _sampled(
        [row for row in rows if (row.rate_hz, row.unit) == (latest.rate_hz, latest.unit)], edges_s
    )
    level_db = np.full((len(shown), len(KINDS), COLUMNS), np.nan)
    for line, row in zip(level_db, shown, strict=True):
        # A clipped or dead sensor's spectrum would set the shades for all the others.
        if row and row.sensor == "good" and len(row.levels) == line.size:
            line[:] = LOWEST_DB + STEP_DB * np.frombuffer(row.levels, "u1").reshape(line.shape)
    velocity_unit = Signal(np.empty(0), latest.rate_hz, latest.unit).velocity_unit[0]
    units = velocity_unit, "modulation depth", f"{latest.unit or 'unknown unit'} RMS"
    figures = []
    for index, (kind, unit, top_hz) in enumerate(zip(KINDS, units, _tops_hz(latest.rate_hz), strict=True)):
        figure = _heat_map(kind, unit, top_hz, edges, level_db[:, index])
        span_hz = figure.layout["xaxis"]["range"] = choice.zoom(kind) or (0, top_hz)
        figure.layout["yaxis"] |= time_axis(period)
        markers = [line for line in lines.markers if line.spectrum == kind] + lines.defects * (
            kind == "velocity"
        )
        marks = [Mark(line.name, line.hz) for line in markers if span_hz[0] <= line.hz <= span_hz[1]]
        draw_marks(figure.layout, marks)
        draw_levels(figure.layout, _merged(events, period))
        for sensor, run in itertools.groupby(range(len(shown)), lambda n: (row := shown[n]) and row.sensor):
            if sensor and sensor != "good":
                numbers = list(run)
                draw_period(
                    figure.layout, f"sensor {words(sensor)}", edges[numbers[0]], edges[numbers[-1] + 1]
                )
        for shape in figure.layout["shapes"]:
            shape["layer"] = "above"
        figures.append(replace(figure, zoom=(kind, "time")))
    return figures


def _merged(events: Sequence[Mark], period: Range) -> list[Mark]:
    """In the order of time. Events that would be drawn over each other share one line and one label."""
    merged: list[Mark] = []
    apart = np.timedelta64(round((period[1] - period[0]) / LINES), "s")
    for event in sorted(events, key=lambda event: str(event.at)):
        if merged and np.datetime64(str(event.at)) - np.datetime64(str(merged[-1].at)) <= apart:
            first = merged.pop()
            name, hint = f"{first.name}; {event.name}", f"{first.hint} {event.hint}"
            event = Mark(name, first.at, first.abnormal or event.abnormal, hint)
        merged.append(event)
    return merged


def _sampled(rows: Sequence[SpectrumRow], edges_s: NDArray[np.float64]) -> list[SpectrumRow | None]:
    """For each line of the plot, the latest row that reaches into it."""
    latest = np.searchsorted([row.start_s for row in rows], edges_s[1:]) - 1
    return [
        rows[index] if index >= 0 and rows[index].end_s > start_s else None
        for index, start_s in zip(latest, edges_s, strict=False)
    ]


def _heat_map(
    kind: str, unit: str, top_hz: float, edges: NDArray[np.datetime64], level_db: NDArray[np.float64]
) -> Figure:
    hz = (np.arange(COLUMNS) + 0.5) * top_hz / COLUMNS
    title = f"{kind.capitalize()} waterfall"
    figure = plots.heat_map(title, "Frequency, Hz", "UTC", hz, edges, level_db, f"dB, {unit}", wide=True)
    template = f"%{{z:.0f}} dB, {text(unit)}<br>%{{x:.4~g}} Hz<br>%{{y}} UTC<extra></extra>"
    figure.data[0]["hovertemplate"] = template
    if len(known := level_db[np.isfinite(level_db[:, 0])]):
        # Shaded up from the noise, so that one loud moment does not turn the rest white.
        floor_db = float(np.median(known))
        range_db = float(np.clip(known.max() - floor_db, LEAST_RANGE_DB, MOST_RANGE_DB))
        figure.data[0] |= {"zmin": floor_db, "zmax": floor_db + range_db}
    figure.layout.update(height=380, plot_bgcolor=NO_SIGNAL)
    figure.layout["xaxis"]["showgrid"] = figure.layout["yaxis"]["showgrid"] = False
    return figure


def _tops_hz(rate_hz: float) -> tuple[float, float, float]:
    return min(VELOCITY_TOP_HZ, rate_hz / 2), min(ENVELOPE_TOP_HZ, rate_hz / 4), rate_hz / 2
