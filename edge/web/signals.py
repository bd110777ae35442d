"""What an analyst reads in one accelerometer's signal: waveform, marked spectra, entropy and waterfalls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.dsp.envelope import envelope_spectrum, modulation
from edge.dsp.spectra import Floats, transform, velocity_spectrum
from edge.records import M_S2_PER_UNIT, Line, Samples
from edge.store.captures import Waveform
from edge.web import plots
from edge.web.plots import Band, Curve, Figure, Mark

FEWEST_SAMPLES = 512
VELOCITY_TOP_HZ, ENVELOPE_TOP_HZ = 1000.0, 500.0
CLOSE_UP_S = 0.25
WATERFALL_COLUMNS, WATERFALL_RANGE_DB = 400, 45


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
        return ("mm/s RMS", 1000 * known) if known else ("Relative; the unit is unknown", 1.0)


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


def channel_figures(
    samples: Samples, rate_hz: float, unit: str | None, markers: Sequence[Line], found: Sequence[Line]
) -> list[Figure]:
    """`markers` are where the machine's lines are expected; `found` are those that a finding rests on."""
    signal = Signal(samples, rate_hz, unit)
    return [
        plots.waveform("Waveform", samples, rate_hz, unit),
        close_up(signal),
        *spectra(signal, markers, found),
    ]


def close_up(signal: Signal) -> Figure:
    """A few turns of the shaft, in which single impacts can be told apart."""
    start = max(len(signal.samples) - round(CLOSE_UP_S * signal.rate_hz), 0)
    samples, rate_hz = signal.samples[start:], signal.rate_hz
    return plots.waveform("Waveform, close up", samples, rate_hz, signal.unit)


def velocity(
    signal: Signal, markers: Sequence[Line], found: Sequence[Line], before: Signal | None = None
) -> Figure:
    """From below a cage's rate to 40 times the shaft's. `before` is drawn behind, for comparison."""
    marks = _marks("velocity", markers, found)
    shaft_hz = next((float(mark.at) for mark in marks if mark.name == "1×"), VELOCITY_TOP_HZ / 40)
    top_hz = max([min(40 * shaft_hz, VELOCITY_TOP_HZ), *(1.15 * float(mark.at) for mark in marks)])
    # A defect that has reached the velocity spectrum is far advanced, so its place is marked here too.
    marks += [Mark(line.name, line.hz) for line in _defects(markers)]
    unit, scale = signal.velocity_unit

    def curve(each: Signal) -> Curve:
        return Curve(
            each.name, *velocity_spectrum(each.samples * scale, each.rate_hz, min(0.3 * shaft_hz, 10))
        )

    now, earlier = curve(signal), curve(before) if before else None
    return plots.spectrum(
        "Velocity spectrum", now.x, now.y, unit, marks, top_hz=_rounded(top_hz), before=earlier
    )


def envelope(
    signal: Signal, markers: Sequence[Line], found: Sequence[Line], before: Signal | None = None
) -> Figure:
    """To the third harmonic of any defect, in the band that the finding quotes; `before` in the same."""
    defects_hz = [line.hz for line in _defects(markers)]
    found_hz = [line.hz for line in found if line.spectrum == "envelope"]
    top_hz = 3.5 * max(defects_hz + found_hz[:1], default=ENVELOPE_TOP_HZ / 3.5)
    quoted_hz = next((line.band_hz for line in found if line.band_hz), None)
    now, band_hz = _envelope_of(
        signal, quoted_hz or envelope_spectrum(signal.samples, signal.rate_hz, found_hz)[2]
    )
    earlier = _envelope_of(before, band_hz)[0] if before else None
    marks = _marks("envelope", markers, found)
    figure = plots.spectrum(
        "Envelope spectrum", now.x, now.y, "Modulation depth", marks, top_hz=_rounded(top_hz), before=earlier
    )
    figure.layout["xaxis"]["title"]["text"] += (
        f", in the envelope of {band_hz[0]:,.0f} to {band_hz[1]:,.0f} Hz"
    )
    return figure


def spectra(
    signal: Signal, markers: Sequence[Line], found: Sequence[Line], before: Signal | None = None
) -> list[Figure]:
    """Velocity and envelope, the one with a finding first."""
    if not signal.has_spectrum:
        return []
    before = before if before and before.has_spectrum and before.unit == signal.unit else None
    order = (envelope, velocity) if found and found[0].spectrum == "envelope" else (velocity, envelope)
    return [draw(signal, markers, found, before) for draw in order]


def entropy(curve: Sequence[float], band: Sequence[Sequence[float]]) -> Figure:
    """`band` is the lower healthy curve and the upper, or empty."""
    scales = np.arange(1, len(curve) + 1)
    bands = [Band("Healthy band", scales, *band)] if band else []
    curves = [Curve("This signal", scales, curve)]
    figure = plots.lines(
        "RCmvMAAPE, all channels", "Scale", "nat", curves, bands=bands, points=True, grey=True
    )
    return (
        figure if band else replace(figure, note="No healthy band has been learnt for this operating state.")
    )


@dataclass(frozen=True, slots=True)
class Slice:
    """One row of each waterfall: the tallest line in each of its columns."""

    utc_s: float
    rate_hz: float
    units: tuple[str, str]
    velocity: Floats
    acceleration: Floats


def slice_of(signal: Signal, utc_s: float) -> Slice:
    """Blank for a signal that has no spectrum."""
    velocity_unit, scale = signal.velocity_unit
    rows = np.full((2, WATERFALL_COLUMNS), np.nan, np.float32)
    if signal.has_spectrum:
        (spectrum,) = transform(signal.samples[np.newaxis], signal.rate_hz)
        hz = np.arange(len(spectrum.bins)) * spectrum.step_hz
        rms = np.sqrt(spectrum.power)
        speeds = np.where(hz >= 5, scale * rms / (2 * np.pi * np.maximum(hz, 5)), 0)
        for row, values, top_hz in zip(rows, (speeds, rms), _tops_hz(signal.rate_hz), strict=True):
            edges = np.searchsorted(hz, np.linspace(0, top_hz, WATERFALL_COLUMNS + 1)).clip(max=len(hz) - 1)
            row[:] = np.maximum.reduceat(values, edges)[:-1]
    return Slice(utc_s, signal.rate_hz, (velocity_unit, f"{signal.unit or 'unknown unit'} RMS"), *rows)


def waterfalls(slices: Sequence[Slice], markers: Sequence[Line]) -> list[Figure]:
    """Of the slices that are like the latest. Each row bears its own time: they need not be evenly spaced."""
    latest = slices[-1]
    alike = [each for each in slices if (each.rate_hz, each.units) == (latest.rate_hz, latest.units)]
    times = np.array([round(each.utc_s) for each in alike], "datetime64[s]")
    labels = [str(time).replace("T", " ") for time in times]
    tables = [each.velocity for each in alike], [each.acceleration for each in alike]
    figures = []
    for kind, table, unit, top_hz in zip(
        ("velocity", "acceleration"), tables, latest.units, _tops_hz(latest.rate_hz), strict=True
    ):
        level_db = 20 * np.log10(np.maximum(table, 1e-12))
        level_db = np.maximum(level_db, np.fmax.reduce(level_db, axis=None) - WATERFALL_RANGE_DB)
        hz = (np.arange(WATERFALL_COLUMNS) + 0.5) * top_hz / WATERFALL_COLUMNS
        marks = _marks(kind, [line for line in markers if line.hz < top_hz], [])
        title = f"{kind.capitalize()} waterfall"
        figure = plots.heat_map(
            title, "Frequency, Hz", "UTC", hz, labels, level_db, f"dB, {unit}", marks=marks, wide=True
        )
        figure.layout["yaxis"] |= {"type": "category", "nticks": 6}
        figures.append(figure)
    return figures


def _envelope_of(signal: Signal, band_hz: tuple[float, float]) -> tuple[Curve, tuple[float, float]]:
    """In the band nearest to the one asked for, and that band."""
    bands = modulation(transform(signal.samples[np.newaxis], signal.rate_hz)[0])
    nearest = int(np.abs(np.subtract(bands.bands_hz, band_hz)).sum(axis=1).argmin())
    depth = np.sqrt(bands.power[nearest])
    return Curve(signal.name, np.arange(len(depth)) * bands.step_hz, depth), bands.bands_hz[nearest]


def _defects(markers: Sequence[Line]) -> list[Line]:
    return [line for line in markers if line.spectrum == "envelope" and line.name != "1×"]


def _tops_hz(rate_hz: float) -> tuple[float, float]:
    return min(VELOCITY_TOP_HZ, rate_hz / 2), rate_hz / 2


def _rounded(hz: float) -> float:
    """Upwards, so that an axis does not follow every wander of the speed."""
    step_hz = 10 ** math.floor(math.log10(hz / 2))
    return math.ceil(hz / step_hz) * step_hz


def _marks(spectrum: str, expected: Sequence[Line], found: Sequence[Line]) -> list[Mark]:
    """A line that was found takes the place of the marker that expected it."""
    marks = [Mark(line.name, line.hz, True) for line in dict.fromkeys(found) if line.spectrum == spectrum]
    names = {mark.name for mark in marks}
    return marks + [
        Mark(each.name, each.hz) for each in expected if each.spectrum == spectrum and each.name not in names
    ]
