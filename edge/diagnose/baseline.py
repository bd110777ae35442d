"""What the healthy machine looks like at each of its speeds, and how far a frame departs from that.

A speed is learnt once and then frozen. While it is being learnt, its first minutes already stand guard
with wide limits, and frames beyond those are not learnt: so a growing fault cannot take it along.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Status = Literal["none", "learning", "ready"]
Features = Mapping[str, Mapping[str, float]]
"""By subject and name. A subject is a channel with its unit, or the entropy of a set of channels."""

# How the names of a channel's features begin. Any other is a line of the spectrum.
LOW_OCTAVE, HIGH_OCTAVE, OVERALL = "the low octave", "the octave", ("acceleration", "kurtosis", "velocity")

SAME_SPEED = 0.05
MOST_SPEEDS = 48
FIRST_S = 120.0
NEW_SPEEDS_FOR_S = 21 * 86_400.0
"""Of steady running. A speed first met later than this might be met with a fault."""
SIGMAS = 4.0
WIDEST = 3.0
"""Times the margin: however much a feature varied, it is still watched."""
VARIED_RECORDINGS = 5


class Scale(NamedTuple):
    """How a sort of feature is compared. Values within `margin` of the mean are always normal.

    Limits are `wide` times as far out until they have seen how load and weather move the feature.
    """

    logarithmic: bool
    margin: float
    wide: float


LEVEL = Scale(True, math.log(2.0), 1.5)
LINE = Scale(True, math.log(2.5), 1.4)
"""A line that a fault's pattern must also bear out."""
TONES = Scale(True, math.log(4.0), 1.3)
"""A low octave holds a few tones, which load alone can move several-fold."""
ENTROPY = Scale(False, 0.4, 2.0)


class Spread(NamedTuple):
    """Welford's running mean, and sum of squares about it."""

    n: int = 0
    mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> "Spread":
        mean = self.mean + (value - self.mean) / (self.n + 1)
        return Spread(self.n + 1, mean, self.squares + (value - self.mean) * (value - mean))

    def reach(self, margin: float) -> float:
        return min(max(margin, SIGMAS * math.sqrt(self.squares / self.n)), WIDEST * margin)


class Departure(NamedTuple):
    """`strength` is 1 at the limit. Values are as measured, not logarithms."""

    value: float
    usual: float
    strength: float

    @property
    def ratio(self) -> float:
        return self.value / self.usual

    @property
    def allowed(self) -> float:
        """The ratio at which a level reaches its limit."""
        return self.ratio / self.strength


class Band(NamedTuple):
    low: float
    mean: float
    high: float


@dataclass
class Learnt:
    """One operating state. `rpm` is None where the speed is unknown.

    `limits` are those in force, and are empty for the first minutes.
    """

    rpm: float | None
    seconds: float = 0.0
    ready: bool = False
    spreads: dict[str, dict[str, Spread]] = field(default_factory=dict)
    limits: dict[str, dict[str, Band]] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        return "ready" if self.ready else "learning"

    def in_units(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """The limits for people. A level may fall as far as it likes."""
        return {
            subject: {
                name: {"low": None, "usual": math.exp(mean), "high": math.exp(high)}
                if scale_of(subject).logarithmic
                else {"low": low, "usual": mean, "high": high}
                for name, (low, mean, high) in bands.items()
            }
            for subject, bands in self.limits.items()
        }

    def add(self, features: Features, span_s: float) -> None:
        self.seconds += span_s
        for subject, values in features.items():
            spreads, logarithmic = self.spreads.setdefault(subject, {}), scale_of(subject).logarithmic
            for name, value in values.items():
                spreads[name] = spreads.get(name, Spread()).add(math.log(value) if logarithmic else value)

    def settle(self, varied: bool) -> None:
        """Set the limits from what has been seen. They never move outside those set before."""
        for subject, spreads in self.spreads.items():
            limits = self.limits.setdefault(subject, {})
            for name, spread in spreads.items():
                scale = scale_of(subject, name)
                reach = max(spread.reach(scale.margin), 0 if varied else scale.wide * scale.margin)
                low, first, high = limits.get(name, (-math.inf, 0, math.inf))
                mean = min(max(spread.mean, (low + first) / 2), (first + high) / 2)
                limits[name] = Band(max(mean - reach, low), mean, min(mean + reach, high))

    def compare(self, subject: str, values: Mapping[str, float]) -> dict[str, Departure]:
        limits = self.limits.get(subject, {})
        shared = [(name, value, limits[name]) for name, value in values.items() if name in limits]
        if scale_of(subject).logarithmic:
            return {
                name: Departure(value, math.exp(band.mean), value * math.exp(-band.high))
                for name, value, band in shared
            }
        return {
            name: Departure(value, mean, max((value - mean) / (high - mean), (mean - value) / (mean - low)))
            for name, value, (low, mean, high) in shared
        }


@dataclass
class Baseline:
    """`wanted_s` of each speed are learnt, and new speeds are taken up while `open_s` is above zero.

    With no `wanted_s`, it takes all it is given and guards nothing until `freeze`.
    """

    wanted_s: float = 0.0
    open_s: float = 0.0
    states: list[Learnt] = field(default_factory=list)

    @classmethod
    def begin(cls, hours: float) -> "Baseline":
        return cls(3600 * hours, max(NEW_SPEEDS_FOR_S, 3 * 3600 * hours))

    def state_at(self, rpm: float | None) -> Learnt | None:
        def distance(state: Learnt) -> float:
            return abs(math.log(rpm / state.rpm)) if rpm and state.rpm else SAME_SPEED

        if rpm is None and len(self.states) > 1:
            return next((state for state in self.states if state.rpm is None), None)
        return min((s for s in self.states if distance(s) <= SAME_SPEED), key=distance, default=None)

    def learn(self, rpm: float | None, features: Features, span_s: float) -> None:
        """Take in a frame that nothing was found wrong with."""
        state = self.state_at(rpm)
        if state is None and self.open_s > 0 and len(self.states) < MOST_SPEEDS:
            self.states.append(state := Learnt(rpm))
        if state and not state.ready and (self.wanted_s or self.open_s):
            state.add(features, span_s)
            if not self.wanted_s:
                return
            if not state.limits and state.seconds >= min(FIRST_S, self.wanted_s):
                state.settle(varied=False)
            if state.seconds >= self.wanted_s:
                state.settle(varied=state.seconds > 2 * FIRST_S)
                state.ready = True

    def freeze(self, recordings: int) -> None:
        """End the learning from recordings. A few short ones have seen one load, and get wide limits."""
        self.open_s = 0.0
        for state in self.states:
            varied = state.seconds > FIRST_S or recordings >= VARIED_RECORDINGS * len(self.states)
            state.settle(varied)
            state.ready = True

    def as_it_stands(self) -> "Baseline":
        """To compare with, and to learn no more."""
        return Baseline(states=[state for state in self.states if state.limits])

    def age(self, span_s: float) -> None:
        """Count steady running, whether or not it was learnt from."""
        self.open_s = max(self.open_s - span_s, 0)


def scale_of(subject: str, name: str = "") -> Scale:
    if not subject.endswith("]"):  # a channel's ends with its unit
        return ENTROPY
    if name.startswith(LOW_OCTAVE):
        return TONES
    return LEVEL if name.startswith((HIGH_OCTAVE, *OVERALL)) else LINE
