"""The baseline as a witness: `anomaly` for a change that no rule names."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from statistics import median

import numpy as np

from edge.config import Config
from edge.diagnose.baseline import HIGH_OCTAVE, LOW_OCTAVE, OVERALL, Baseline, Departure, Features, Status
from edge.diagnose.casebook import Casebook
from edge.diagnose.channel import Measured
from edge.diagnose.frames import Frame
from edge.diagnose.orders import Orders
from edge.diagnose.speed import Speed
from edge.records import M_S2_PER_UNIT, WINDOW_RATE_HZ, Samples

Growth = dict[str, dict[str, Departure]]

RESHAPED = 4.0
"""One octave doubled while another is halved."""
_SCALES = ["mvAAPE", *(f"RCmvMAAPE at scale {scale}" for scale in range(2, 21))]
_KNOCK_PROOF = ("acceleration", "kurtosis")
_LEVELS = (*OVERALL, LOW_OCTAVE, HIGH_OCTAVE)


class ChangeWatch:
    def __init__(self, config: Config, baseline: Baseline) -> None:
        self._baseline = baseline
        self._seen_speed = False
        model = config.model
        self._fed_to = (
            f" for {PurePath(model.file).stem} {model.channels or ''}".rstrip() if model.file else ""
        )

    @property
    def empty(self) -> bool:
        return not any(state.limits for state in self._baseline.states)

    def features(
        self, frame: Frame, channels: Sequence[Measured], orders: Mapping[str, Orders | None]
    ) -> Features:
        if not (self._baseline.states or self._baseline.open_s):
            return {}
        features = {}
        for channel in channels:
            lines = orders[channel.name]
            values = channel.features(frame.stream.rate_hz) | (lines.features() if lines else {})
            features[channel.subject] = {name: value for name, value in values.items() if value > 0}
        if frame.entropy is not None and len(channels) == len(frame.sensors) and frame.entropy.min() > 0:
            features[self._entropy(frame)] = dict(zip(_SCALES, frame.entropy.tolist(), strict=False))
        return features

    def assess(
        self, book: Casebook, speed: Speed, channels: Sequence[Measured], features: Features
    ) -> Growth:
        """Write down any anomaly, and return how each channel that could be compared has grown."""
        if self.empty:  # so that an alarm does not outlive the baseline it rested on
            for name in (None, *(channel.name for channel in channels)):
                book.rule_out(["anomaly"], name)
        state = self._baseline.state_at(_rpm(speed))
        if not state or not features:
            return {}
        departures = {subject: state.compare(subject, values) for subject, values in features.items()}
        growth = {channel.name: found for channel in channels if (found := departures.pop(channel.subject))}
        ratios = [each.ratio for found in growth.values() for each in found.values()]
        if (
            state.rpm
            and not speed.measured
            and ratios
            and median(ratios) < (0.8 if self._seen_speed else 0.3)
        ):
            return {}  # quieter, and with no shaft lines: it runs at some lower speed
        knocked = any(channel.moments.knocked for channel in channels)
        for channel in channels:
            found = growth.get(channel.name, {})
            levels = {n: d for n, d in found.items() if n.startswith(_KNOCK_PROOF if knocked else _LEVELS)}
            if levels:
                _weigh_levels(book, channel, levels)
        for curve in () if knocked else filter(None, departures.values()):
            _weigh_entropy(book, curve)
        if knocked:
            book.absent.clear()
        return growth

    def why_not(self, speed: Speed, channels: Sequence[Measured], growth: Growth) -> str | None:
        """Why some channel was not compared, where a baseline is in use."""
        baseline, rpm = self._baseline, _rpm(speed)
        missed = [channel.name for channel in channels if channel.name not in growth]
        if not missed or not (baseline.states or baseline.open_s):
            return None
        state = baseline.state_at(rpm)
        if state and state.limits:
            return f"it has nothing like {', '.join(missed)}, by name, unit and speed"
        return "it is still being learnt" if state or baseline.open_s else "there is none for this speed"

    def learn(
        self, frame: Frame, speed: Speed, channels: Sequence[Measured], features: Features, sound: bool
    ) -> None:
        """`sound` says that nothing is in alarm, and that nothing was found in this frame."""
        whole = len(channels) == len(frame.sensors) and not any(
            c.moments.knocked or c.clipped for c in channels
        )
        # A machine that shows its speed at other times is doing something unusual if it does not now.
        placed = speed.measured or speed.state == "steady" or not self._seen_speed
        self._seen_speed |= speed.measured
        if sound and whole and placed and features and speed.drift < 0.02:
            self._baseline.learn(_rpm(speed), features, frame.span_s)
        if self._baseline.states:
            self._baseline.age(frame.span_s)

    def standing(self, frame: Frame, speed: Speed) -> tuple[Status, tuple[Samples, Samples] | None]:
        """The baseline's status at this speed, and its entropy band."""
        state = self._baseline.state_at(_rpm(speed)) if speed.state != "stopped" else None
        if not state:
            return "none", None
        bands = np.array(list(state.limits.get(self._entropy(frame), {}).values()))
        return state.status, (bands[:, 0], bands[:, 2]) if len(bands) else None

    def _entropy(self, frame: Frame) -> str:
        """Entropy pools channels by their size, so it holds for one set of them, in one unit."""
        stream = frame.stream
        names = ", ".join(sorted(channel.name.casefold() for channel in stream.accelerometers))
        return f"entropy of {names}{self._fed_to} at {min(stream.rate_hz, WINDOW_RATE_HZ):.0f} Hz"


def _rpm(speed: Speed) -> float | None:
    return 60 * speed.hz if speed.hz else None


def _weigh_levels(book: Casebook, channel: Measured, levels: Mapping[str, Departure]) -> None:
    names = sorted(levels, key=lambda name: -levels[name].strength)
    reshaped, how = _reshaping(levels)
    if book.weigh("anomaly", channel.name, strength := max(levels[names[0]].strength, reshaped)):
        told = [_told(name, levels[name], channel) for name in names[:3] if levels[name].strength >= 1]
        book.report("anomaly", channel.name, strength, f"Against the baseline, {'; '.join(told or [how])}.")


def _reshaping(levels: Mapping[str, Departure]) -> tuple[float, str]:
    """Load makes a machine's resonances louder together. If one rises as another falls, the source is new."""
    ratios = {name: each.ratio for name, each in levels.items() if name.startswith(HIGH_OCTAVE)}
    if not ratios:
        return 0.0, ""
    up, down = max(ratios, key=ratios.__getitem__), min(ratios, key=ratios.__getitem__)
    allowed = max(RESHAPED, max(levels[up].allowed, levels[down].allowed) ** (4 / 3))
    how = f"{up} has grown {ratios[up]:.1f}-fold while {down} is at {ratios[down]:.0%}"
    return ratios[up] / ratios[down] / allowed if ratios[up] > 1.5 else 0.0, how


def _told(name: str, departure: Departure, channel: Measured) -> str:
    value, unit = departure.value, f" {channel.unit}".rstrip()
    if name.startswith("kurtosis"):
        unit = ""
    elif name == "velocity":
        unit = " mm/s" if channel.calibrated else ""
    elif channel.calibrated:
        value, unit = value / M_S2_PER_UNIT["g"], " g"
    return f"{name} has grown {departure.ratio:.1f}-fold, to {value:.3g}{unit}"


def _weigh_entropy(book: Casebook, curve: Mapping[str, Departure]) -> None:
    name, (value, usual, strength) = max(curve.items(), key=lambda item: item[1].strength)
    if book.weigh("anomaly", None, strength):
        outside = sum(departure.strength >= 1 for departure in curve.values())
        evidence = (
            f"{name} is {value:.2f} against the baseline's {usual:.2f}; {outside} scales are out of band."
        )
        book.report("anomaly", None, strength, evidence)
