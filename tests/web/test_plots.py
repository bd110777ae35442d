import base64
import json

import numpy as np
import pytest

from edge.records import Channel, Line, Stream
from edge.store.captures import Notes, Waveform
from edge.store.spectra import SpectrumRow
from edge.web import plots, signals
from edge.web.choice import Choice
from edge.web.parts import Checklist, Controls, Menu, Summary, TextBox
from edge.web.plots import Curve, Mark, ShadedBand
from edge.web.report import Abnormal, Link, Section, Table, markup
from edge.web.signals import MarkedLines, Signal
from edge.web.waterfall import row_of, waterfalls

RATE_HZ = 12_800


def values(packed):
    return np.frombuffer(base64.b64decode(packed["bdata"]), "<f4")


def tone(hz, seconds=4):
    return np.sin(2 * np.pi * hz * np.arange(seconds * RATE_HZ) / RATE_HZ)


def test_text_stays_text_wherever_it_is_put():
    text, row = "</script><img src=x>", [1.0]
    curves, marks = [Curve(text, row, row)], [Mark(text, 1.0, hint=text)]
    figures = [
        plots.lines(
            text, text, text, curves, bands=[ShadedBand(text, row, row, row)], limits=marks, marks=marks
        ),
        plots.scatter(text, text, text, curves),
        plots.bars(text, text, [text], {text: row}),
        plots.heat_map(text, text, text, [text], [text], [row], text),
        plots.confusion(text, [text], [text], [row]),
    ]
    assert "<img" not in json.dumps([(figure.data, figure.layout) for figure in figures])
    cells = [text, Abnormal(text), Link(text, f'">{text}')]
    parts = [*figures, *cells[:2], {text: text}, Table([text] * 3, [cells], text), cells[2:]]
    fields = [TextBox(text, text, text, text), Menu(text, text, {text: text}, text)]
    parts += [Summary(text, link=cells[2]), Controls([*fields, Checklist(text, text, {text: text}, [text])])]
    assert "<img" not in markup([Section(text, parts, text)])


@pytest.mark.parametrize("length", [4001, 9999, 1_000_003])
def test_thinning_keeps_every_lone_peak(length):
    samples = np.zeros(length)
    spikes = [0, length // 3, length - 1]
    samples[spikes] = 5, -7, 9
    kept = plots.peaks(samples)
    assert len(kept) <= plots.MOST_POINTS + 2
    assert set(spikes) <= set(kept)


def test_a_band_is_not_filled_across_a_gap():
    low = np.array([1, 1, np.nan, 1, 1])
    figure = plots.lines("", "", "", [], bands=[ShadedBand("", range(5), low, low + 1)])
    np.testing.assert_equal(values(figure.data[0]["y"]), [1, 1, 2, 2, np.nan] * 2)


def test_a_crowded_spectrum_labels_the_finding_first():
    marks = [*(Mark(f"other {n}", 100 + n) for n in range(9)), Mark("BPFO", 104.5, abnormal=True)]
    labels = plots.spectrum("", Curve("", range(999), np.ones(999)), "", (0, 999), marks).layout[
        "annotations"
    ]
    assert labels[0]["text"] == "<b>BPFO</b>"


@pytest.mark.parametrize(("unit", "m_s2"), [("g", 9.80665), ("m/s2", 1)])
def test_a_tone_stands_at_its_marker_at_its_true_velocity(unit, m_s2):
    velocity, _ = signals.spectra(Signal(tone(25), RATE_HZ, unit), MarkedLines([Line("1×", 25, "velocity")]))
    hz, level = (values(velocity.data[0][axis]) for axis in "xy")
    assert hz[level.argmax()] == velocity.layout["shapes"][0]["x0"] == 25
    assert level.max() == pytest.approx(1000 * m_s2 / (2 * np.pi * 25) / np.sqrt(2), rel=1e-3)


def test_both_spectra_mark_the_bearing():
    markers = [Line("1×", 25, "velocity"), Line("1×", 25, "envelope"), Line("BPFO", 89, "envelope")]
    for figure in signals.spectra(Signal(tone(25), RATE_HZ, "g"), MarkedLines(markers)):
        assert [(each["text"], each["x"]) for each in figure.layout["annotations"]] == [
            ("1×", 25),
            ("BPFO", 89),
        ]


def test_a_signal_of_unknown_unit_is_not_called_mm_s():
    figures = signals.channel_figures(Signal(tone(25), RATE_HZ, None), MarkedLines())
    assert "mm/s" not in json.dumps([figure.layout for figure in figures])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "samples", [[], [1], np.zeros(9000), np.full(9000, np.nan), 1e300 * tone(9), tone(9)[:512]]
)
def test_a_dead_short_or_absurd_signal_still_draws(samples):
    samples = np.array(samples, float)
    figures = signals.channel_figures(Signal(samples, RATE_HZ, "g"), MarkedLines())
    waveform = Waveform(Stream(RATE_HZ, (Channel("DE", "g"),)), samples[None], 0, Notes(9, 4))
    figures += waterfalls([row_of(waveform, "DE")], (0, 60), MarkedLines(), [], Choice())
    assert "NaN" not in json.dumps([(figure.data, figure.layout) for figure in figures])


def test_spectra_never_span_a_gap():
    samples = np.r_[tone(10), np.nan, tone(25, 2), tone(40, 1)]
    waveform = Waveform(Stream(RATE_HZ, (Channel("DE"),)), samples[None], 100, Notes(106 + 1 / RATE_HZ, 4))
    np.testing.assert_equal(signals.frame_of(waveform, "DE").samples, tone(25, 2))


def test_events_of_one_moment_share_a_label_on_the_waterfall():
    row = SpectrumRow("DE", 0, 4, 12_800, "g", "good", b"")
    events = [Mark(name, np.datetime64(at_s, "s")) for name, at_s in (("c", 200), ("a", 50), ("b", 51))]
    figure, *_ = waterfalls([row], (0, 300), MarkedLines(), events, Choice())
    assert [label["text"] for label in figure.layout["annotations"]] == ["a; b", "c"]
