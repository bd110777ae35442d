"""What an analyst reads in one accelerometer's signal: its waveform, marked spectra and entropy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.dsp.envelope import envelope_spectrum
from edge.dsp.spectra import velocity_spectrum
from edge.records import M_S2_PER_UNIT, Line, Samples
from edge.store.captures import Average, Notes, Waveform
from edge.web import plots
from edge.web.choice import Choice
from edge.web.figure import Curve, Figure, ShadedBand
from edge.web.marks import Mark
from edge.wording import duration

FEWEST_SAMPLES = 512
VELOCITY_TOP_HZ, ENVELOPE_TOP_HZ = 1000.0, 500.0
CLOSE_UP_S = 0.25
NO_ZOOM = Choice()


@dataclass(frozen=True, slots=True)
class MarkedLines:
    """`markers` are the machine's calculated rates; `found` are the lines that a finding rests on.

    `averaged` is the running envelope spectrum in which they were found, if they were.
    """

    markers: Sequence[Line] = ()
    found: Sequence[Line] = ()
    averaged: Average | None = None

    @classmethod
    def of(cls, notes: Notes, channel: str) -> "MarkedLines":
        return cls(notes.markers.get(channel, ()), notes.found.get(channel, ()), notes.averaged.get(channel))

    @property
    def defects(self) -> list[Line]:
        return [line for line in self.markers if line.spectrum == "envelope" and line.name != "1×"]


@dataclass(frozen=True, slots=True)
class Signal:
    """One accelerometer. `name` says when it was taken, where it is drawn beside another."""

    samples: Samples
    rate_hz: float
    unit: str | None
    name: str = "This signal"

    @property
    def has_spectrum(self) -> bool:
        return len(self.samples) >= FEWEST_SAMPLES and bool(np.all(np.abs(self.samples) < 1e15))

    @property
    def velocity_unit(self) -> tuple[str, float]:
        """Its name, and the factor that takes the integrated signal there."""
        known = M_S2_PER_UNIT.get(self.unit or "")
        return ("mm/s RMS", 1000 * known) if known else ("relative; the unit is unknown", 1.0)


def frame_of(waveform: Waveform, channel: str, name: str = "This signal") -> Signal:
    """The unbroken stretch that the waveform's notes are about. Empty if it has no such channel."""
    stream, notes = waveform.stream, waveform.notes
    row = next((row for row, each in enumerate(stream.channels) if each.name == channel), None)
    if row is None:
        return Signal(np.empty(0), stream.rate_hz, None, name)
    samples = waveform.samples[row, : max(round((notes.utc_s - waveform.start_utc_s) * stream.rate_hz), 0)]
    runs = np.flatnonzero(np.diff(np.isfinite(samples), prepend=False, append=False)).reshape(-1, 2)
    start, end = next((run for run in runs[::-1] if np.ptp(run) >= FEWEST_SAMPLES), (0, 0))
    start = max(start, end - round(notes.frame_s * stream.rate_hz))
    return Signal(samples[start:end], stream.rate_hz, stream.channels[row].unit, name)


def channel_figures(signal: Signal, lines: MarkedLines) -> list[Figure]:
    return [*spectra(signal, lines), waveform(signal), close_up(signal)]


def waveform(
    signal: Signal, choice: Choice = NO_ZOOM, start_s: float = 0.0, marks: Sequence[Mark] = ()
) -> Figure:
    samples, rate_hz, span_s = signal.samples, signal.rate_hz, choice.zoom("waveform")
    figure = plots.waveform(
        "Waveform", samples, rate_hz, signal.unit, start_s=start_s, span_s=span_s, marks=marks
    )
    return _zoomed(figure, "waveform", choice)


def close_up(signal: Signal, choice: Choice = NO_ZOOM) -> Figure:
    """A few turns of the shaft, in which single impacts can be told apart."""
    samples, span_s = signal.samples[-round(CLOSE_UP_S * signal.rate_hz) :], choice.zoom("close-up")
    figure = plots.waveform("Waveform, close up", samples, signal.rate_hz, signal.unit, span_s=span_s)
    return _zoomed(figure, "close-up", choice)


def spectra(
    signal: Signal, lines: MarkedLines, before: Signal | None = None, choice: Choice = NO_ZOOM
) -> list[Figure]:
    """Velocity and envelope, the one with a finding first. `before` is drawn behind, for comparison."""
    if not signal.has_spectrum:
        return []
    before = before if before and before.has_spectrum and before.unit == signal.unit else None
    figures = [draw(signal, lines, before, choice) for draw in (_velocity, _envelope)]
    return figures[::-1] if lines.found and lines.found[0].spectrum == "envelope" else figures


def entropy(curve: Sequence[float], band: Sequence[Sequence[float]]) -> Figure:
    """`band` is the lower healthy curve and the upper, or empty."""
    scales = np.arange(1, len(curve) + 1)
    bands = [ShadedBand("Healthy band", scales, *band)] if band else []
    curves = [Curve("This signal", scales, curve)]
    figure = plots.lines(
        "RCmvMAAPE, all channels", "Scale", "nat", curves, bands=bands, points=True, grey=True
    )
    return (
        figure if band else replace(figure, note="No healthy band has been learnt for this operating state.")
    )


def _velocity(signal: Signal, lines: MarkedLines, before: Signal | None, choice: Choice) -> Figure:
    """The velocity spectrum, from below the cage's rate to 40 times the shaft's."""
    own = [line for line in (*lines.found, *lines.markers) if line.spectrum == "velocity"]
    shaft_hz = next((line.hz for line in own if line.name == "1×"), VELOCITY_TOP_HZ / 40)
    top_hz = max([min(40 * shaft_hz, VELOCITY_TOP_HZ), *(1.15 * line.hz for line in own)])
    unit, scale = signal.velocity_unit
    curves = [
        Curve(each.name, *velocity_spectrum(each.samples * scale, each.rate_hz, min(0.3 * shaft_hz, 10)))
        for each in filter(None, (signal, before))
    ]
    # A defect that has reached the velocity spectrum is far advanced, so its place is marked here too.
    markers = [*lines.markers, *(replace(line, spectrum="velocity") for line in lines.defects)]
    return _spectrum("velocity", curves, unit, top_hz, replace(lines, markers=markers), choice)


def _envelope(signal: Signal, lines: MarkedLines, before: Signal | None, choice: Choice) -> Figure:
    """The envelope spectrum, up to the third harmonic of any defect.

    All curves use the band that the finding quotes.
    """
    found = [line for line in lines.found if line.spectrum == "envelope"]
    top_hz = 3.5 * max((line.hz for line in lines.defects + found[:1]), default=ENVELOPE_TOP_HZ / 3.5)
    averaged = lines.averaged
    quoted_hz = averaged.band_hz if averaged else next((line.band_hz for line in found if line.band_hz), None)
    hz, depth, band_hz = envelope_spectrum(
        signal.samples, signal.rate_hz, [line.hz for line in found], band_hz=quoted_hz
    )
    curves = [Curve(signal.name, hz, depth)]
    if before:
        curves.append(
            Curve(before.name, *envelope_spectrum(before.samples, before.rate_hz, band_hz=band_hz)[:2])
        )
    if averaged:
        name = f"Averaged over {duration(averaged.seconds)}"
        curves = [Curve(name, averaged.hz, averaged.depth), *curves[::-1]]
    figure = _spectrum("envelope", curves, "modulation depth", top_hz, lines, choice)
    band = f"Depths in the envelope of {band_hz[0]:,.0f} to {band_hz[1]:,.0f} Hz."
    return replace(figure, note=f"{band} {figure.note}".strip())


def _spectrum(
    kind: str, curves: Sequence[Curve], unit: str, top_hz: float, lines: MarkedLines, choice: Choice
) -> Figure:
    """A spectrum plot. Under it, each line that was found is listed with its height in the first curve."""
    hz, level = np.asarray(curves[0].x), np.asarray(curves[0].y)
    calculated = {line.name: line.hz for line in lines.markers if line.spectrum == kind}
    found = {
        line.name: line.hz for line in reversed(lines.found) if line.spectrum == kind and line.hz <= hz[-1]
    }
    marks = []
    for name, at_hz in reversed(found.items()):
        nearest = int(np.abs(hz - at_hz).argmin())
        height = level[max(nearest - 1, 0) : nearest + 2].max()
        expected = f" (calculated {calculated[name]:.1f} Hz)" if name in calculated else ""
        marks.append(Mark(name, at_hz, True, f"{name} at {at_hz:.1f} Hz{expected}: {height:.2f} {unit}"))
    note = f"Found: {'; '.join(mark.hint for mark in marks)}." if marks else ""
    for name, at_hz in calculated.items():
        marks.append(
            Mark(f"{name} calc." if name in found else name, at_hz, hint=f"Calculated: {at_hz:.1f} Hz")
        )
    span_hz = choice.zoom(kind) or (0, min(_rounded(top_hz), float(hz[-1])))
    figure = plots.spectrum(
        f"{kind.capitalize()} spectrum", curves[0], unit, span_hz, marks, behind=curves[1:]
    )
    return _zoomed(replace(figure, note=note), kind, choice)


def _zoomed(figure: Figure, axis: str, choice: Choice) -> Figure:
    if levels := choice.zoom(f"{axis}-level"):
        figure.layout["yaxis"]["range"] = levels
    return replace(figure, zoom=(axis, f"{axis}-level"))


def _rounded(hz: float) -> float:
    """The value rounded upwards, so that an axis does not follow every small change of speed."""
    step_hz = 10 ** math.floor(math.log10(hz / 2))
    return math.ceil(hz / step_hz) * step_hz
