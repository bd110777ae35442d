"""One sensor's latest frame, or the one that is held."""

from edge.config.times import stamp
from edge.web import signals
from edge.web.held import held_frame, is_saved
from edge.web.parts import Abnormal, Part, Section
from edge.web.views.overview import value_cell
from edge.web.views.request import ViewRequest
from edge.wording import words


def view(request: ViewRequest) -> list[Section]:
    channel, update = request.channel, request.update
    sensor = update.value(f"{channel}/sensor")
    warning = (
        []
        if sensor == "good"
        else [Abnormal(f"This sensor is not good: {words(str(sensor or 'no signal'))}.")]
    )
    own = (tag for tag in request.live.setup.tags if tag.channel == channel)
    values = {tag.title: cell for tag in own if (cell := value_cell(update, tag))}
    return [
        Section("", [request.channel_buttons(), *warning]),
        Section("", _plots(request)),
        Section("Now", [values]),
    ]


def _plots(request: ViewRequest) -> list[Part]:
    channel, choice, held_s = request.channel, request.choice, request.held_s
    frame = request.frame if held_s is None else held_frame(request.live, held_s, channel)
    if frame is None:
        return [
            Abnormal("There is no recent signal." if held_s is None else "That moment's signal is not kept.")
        ]
    notes, signal = frame.notes, signals.frame_of(frame, channel)
    speed = f" at {notes.rpm:,.0f} rpm" if notes.rpm else ""
    sensor = notes.sensors.get(channel, "good")
    doubt = "" if sensor == "good" else f" The sensor was {words(sensor)} then."
    if held_s is not None and not is_saved(request.live, held_s):
        doubt += " There is no room to save this signal, so it will be gone in a few seconds."
    # The spectra keep one order, so that a plot does not move when a finding comes or goes.
    spectra = sorted(
        signals.spectra(signal, signals.MarkedLines.of(notes, channel), None, choice), key=lambda f: f.title
    )
    return [
        f"{channel}: {len(signal.samples) / signal.rate_hz:.2g} s{speed}, up to {stamp(notes.utc_s)}.{doubt}",
        *spectra,
        signals.waveform(signal, choice),
        signals.close_up(signal, choice),
        *([signals.entropy(notes.entropy, notes.entropy_band)] if notes.entropy else []),
    ]
