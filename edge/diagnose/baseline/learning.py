"""What each sensor shows on the healthy machine, at each of its speeds and loads.

Each feature is learnt by itself and then frozen, so an alarm or a new sensor holds up nothing else. Its
limits begin wide and can only narrow: a growing fault cannot raise them.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from edge.diagnose.baseline.features import WIDE, Feature, HealthyRange, Subject
from edge.diagnose.baseline.law import SAME_SPEED, Point, moved

Status = Literal["none", "learning", "ready"]
Reference = Mapping[Feature, HealthyRange]
"""For a level, a band's `low` is the least that the usual value may be at this speed."""

FIRST_S = 120.0
"""Convention. A feature gets its wide limits after this much steady running."""
FIRST_GROWTH = 6.0
"""Convention: 16 dB. A level's first limit, which applies after a fifteenth of `FIRST_S`."""
SIGMAS = 4.0
"""Convention. A limit lies at least this many standard deviations over the usual value."""
WIDEST_MARGINS = 3.0
"""Convention. The widest limit, so that a feature which varied much while it was learnt is still watched."""
SAME_LOAD = 0.1
"""Convention. Loads count as the same within this share of the largest load that was seen."""
SAME_PITCH_DEG = 2.5
"""Convention. Pitches count as the same within half of the step between the curves that makers give."""
NEW_SPEEDS_FOR_S = 21 * 86_400.0
"""Convention. After three weeks of steady running, a new speed is judged by the law alone."""
MOST_STATES = 48
MOST_FEATURES = 150
VARIED_RECORDINGS = 5


@dataclass(slots=True)
class Statistic:
    """Welford's running mean and sum of squares, and the limits that are in force."""

    seconds: float = 0.0
    count: int = 0
    mean: float = 0.0
    squares: float = 0.0
    band: HealthyRange | None = None
    ready: bool = False

    def add(self, value: float, span_s: float) -> None:
        self.seconds, self.count, before = self.seconds + span_s, self.count + 1, self.mean
        self.mean += (value - before) / self.count
        self.squares += (value - before) * (value - self.mean)

    def settle(self, feature: Feature, varied: bool) -> None:
        """Set the limits from what has been seen. Until it has `varied`, a level gets wide ones."""
        margin = math.log(feature.row.margin)
        spread = min(SIGMAS * math.sqrt(self.squares / self.count), WIDEST_MARGINS * margin)
        self.narrow(max(margin + (not varied and feature.row.quantity != "ratio") * math.log(WIDE), spread))

    def narrow(self, reach: float) -> None:
        """The limits never move outside those set before."""
        low, first, high = self.band or (-math.inf, 0, math.inf)
        mean = min(max(self.mean, (low + first) / 2), (first + high) / 2)
        self.band = HealthyRange(max(mean - reach, low), mean, min(mean + reach, high))


@dataclass
class OperatingState:
    """What was learnt at one operating point."""

    point: Point
    subjects: dict[Subject, dict[Feature, Statistic]] = field(default_factory=dict)

    @property
    def seconds(self) -> float:
        return max((each.seconds for own in self.subjects.values() for each in own.values()), default=0)

    @property
    def status(self) -> Status:
        return "ready" if all(map(_ready, self.subjects.values())) else "learning"

    def bands(self, subject: Subject) -> dict[Feature, HealthyRange]:
        return {feature: each.band for feature, each in self.subjects.get(subject, {}).items() if each.band}

    def limits(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """The limits that are in force, in words and units for people."""
        return {
            str(subject): {str(feature): band.in_units(feature) for feature, band in bands.items()}
            for subject in self.subjects
            if (bands := self.bands(subject))
        }


@dataclass
class Baseline:
    """Each feature is learnt for `wanted_s`, and new operating points are taken up while `open_s` lasts.

    With no `wanted_s`, it takes all that it is given and sets no limits until `freeze`. `learnt_s` and
    `revision` tell when it is worth saving: the first counts learning, and the second counts changes of the
    limits. Subjects have their sensors' names in lower case, and `spellings` has them as they were given.
    """

    wanted_s: float = 0.0
    open_s: float = 0.0
    first_s: float = FIRST_S
    states: list[OperatingState] = field(default_factory=list)
    spellings: dict[str, str] = field(default_factory=dict, compare=False)
    learnt_s: float = field(default=0.0, compare=False)
    revision: int = field(default=0, compare=False)
    _learnt_lately: bool = field(default=False, compare=False)
    _references: dict[Subject, tuple[object, Reference]] = field(default_factory=dict, compare=False)

    @classmethod
    def begin(cls, hours: float) -> "Baseline":
        return cls(3600 * hours, max(NEW_SPEEDS_FOR_S, 3 * 3600 * hours))

    @property
    def in_use(self) -> bool:
        return bool(self.states or self.open_s)

    @property
    def trusts_all(self) -> bool:
        """It is being learnt from recordings that the user calls healthy."""
        return bool(self.open_s and not self.wanted_s)

    @property
    def sensor_names(self) -> list[str]:
        return sorted(
            {each.name for state in self.states for each in state.subjects if each.unit is not None}
        )

    def knows(self, subject: Subject) -> bool:
        """Whether the subject's first minutes of learning are over."""
        own = (each for state in self.states for each in state.subjects.get(subject, {}).values())
        return any(map(self._is_proven, own))

    def state_at(self, point: Point) -> OperatingState | None:
        alike = [state for state in self.states if all(self._same_duty(state.point, point))]
        if point.rpm is None and len(alike) > 1:
            return next((state for state in alike if state.point.rpm is None), None)
        near = (state for state in alike if point.speed_gap(state.point) <= SAME_SPEED)
        return min(near, key=lambda state: point.speed_gap(state.point), default=None)

    def reference(self, subject: Subject, point: Point) -> Reference:
        """What is healthy at this point: what was learnt here, within what the law allows."""
        state = self.state_at(point)
        key = self.revision, state.point if state else point[1:], round(100 * math.log(point.rpm or 1))
        if self._references.get(subject, (None,))[0] != key:
            self._references[subject] = key, self._within_the_law(subject, point, state)
        own = state.subjects.get(subject, {}) if state else {}
        unlimited = {
            f: HealthyRange(-math.inf, each.mean, math.inf) for f, each in own.items() if not each.band
        }
        return {**unlimited, **self._references[subject][1]} if unlimited else self._references[subject][1]

    def learn(self, point: Point, subject: Subject, values: Mapping[Feature, float], span_s: float) -> None:
        """Learn from values in which no fault was found."""
        if (own := self._statistics(point, subject)) is None:
            return
        finished = _ready(own)
        for feature, value in values.items():
            statistic = own.get(feature)
            # A family that first shows after the learning has ended is not the machine's own.
            if not statistic and len(own) < MOST_FEATURES and not (finished and feature.measure == "family"):
                statistic = own[feature] = Statistic()
            if statistic and not statistic.ready:
                statistic.add(feature.scaled(value), span_s)
                self._learnt_lately = True
                if self.wanted_s:
                    self._advance(feature, statistic, span_s)

    def forget(self, name: str, groups: Collection[str] = ()) -> None:
        """Learn one sensor again, or these parts of it. Entropy pools all sensors, so it goes too."""
        for state in self.states:
            for subject, own in list(state.subjects.items()):
                if subject.unit is None or (subject.name == name.casefold() and not groups):
                    own.clear()
                elif subject.name == name.casefold():
                    state.subjects[subject] = {
                        f: s for f, s in own.items() if not {f.group, f.measure} & {*groups}
                    }
            state.subjects = {subject: own for subject, own in state.subjects.items() if own}
        self.states = [state for state in self.states if state.subjects]
        self.revision += 1
        if self.wanted_s:
            self.open_s = max(self.open_s, NEW_SPEEDS_FOR_S)

    def freeze(self, recordings: int) -> None:
        """End the learning from recordings. A few short ones have seen one load, and get wide limits."""
        self.open_s, self.revision = 0.0, self.revision + 1
        for state in self.states:
            varied = state.seconds > FIRST_S or recordings >= VARIED_RECORDINGS * len(self.states)
            for own in state.subjects.values():
                for feature, statistic in own.items():
                    statistic.settle(feature, varied)
                    statistic.ready = True

    def frozen(self) -> "Baseline":
        """A copy to compare with, which learns no more."""
        return Baseline(states=self.states)

    def age(self, span_s: float) -> None:
        """Count steady running, whether or not it was learnt from."""
        self.learnt_s, self._learnt_lately = self.learnt_s + span_s * self._learnt_lately, False
        if self.states and self.wanted_s:
            self.open_s = max(self.open_s - span_s, 0)

    def _statistics(self, point: Point, subject: Subject) -> dict[Feature, Statistic] | None:
        """The statistics to learn into, or None where nothing may be learnt.

        A new sensor starts the learning again.
        """
        if self.wanted_s and self.states and not any(subject in state.subjects for state in self.states):
            self.open_s = max(self.open_s, NEW_SPEEDS_FOR_S)
        state = self.state_at(point)
        if state is None and self.open_s > 0 and len(self.states) < MOST_STATES:
            self.states.append(state := OperatingState(point))
        if state is None or not (self.open_s or (self.wanted_s and subject in state.subjects)):
            return None
        return state.subjects.setdefault(subject, {})

    def _advance(self, feature: Feature, statistic: Statistic, span_s: float) -> None:
        seconds, before = statistic.seconds, statistic.band
        if before and self.first_s <= seconds - span_s and seconds < self.wanted_s:
            return
        if not before and feature.is_level and seconds >= self.first_s / 15:
            statistic.narrow(math.log(FIRST_GROWTH))
        if seconds - span_s < min(self.first_s, self.wanted_s) <= seconds:
            statistic.settle(feature, varied=False)
        if seconds >= self.wanted_s:
            statistic.settle(feature, varied=seconds > 2 * self.first_s)
            statistic.ready = True
        self.revision += statistic.band != before or statistic.ready

    def _same_duty(self, one: Point, other: Point) -> tuple[bool | None, bool | None]:
        """Whether the loads and the pitches are alike. Each is None where only one of the points has it."""
        if one[1:] == other[1:]:
            return True, True
        # Load has any unit, so it is measured against the largest that was seen.
        scale = max(abs(other.load or 0), *(abs(state.point.load or 0) for state in self.states))
        return (
            _within(one.load, other.load, SAME_LOAD * scale),
            _within(one.pitch_deg, other.pitch_deg, SAME_PITCH_DEG),
        )

    def _is_proven(self, statistic: Statistic) -> bool:
        return bool(statistic.band) and (statistic.ready or statistic.seconds >= self.first_s)

    def _for_other_points(self, subject: Subject) -> Iterator[tuple[OperatingState, Reference]]:
        """What each state says of other points. No law says how the 1× vector turns with speed and load.

        A few seconds may have been those of a coasting fan, so they count only until more is known.
        """
        learnt = [(state, state.subjects.get(subject, {})) for state in self.states]
        proven = {feature for _, own in learnt for feature, each in own.items() if self._is_proven(each)}
        for state, own in learnt:
            usable = (f for f, each in own.items() if f not in proven or self._is_proven(each))
            yield state, {f: band for f in usable if (band := own[f].band) and f.measure != "vector"}

    def _within_the_law(self, subject: Subject, point: Point, own: OperatingState | None) -> Reference:
        """The nearest state gives the usual value, and each state can only lower the limits."""
        bands = own.bands(subject) if own else {}
        bands |= {f: band._replace(low=band.mean) for f, band in bands.items() if f.is_level}
        others = (each for each in self._for_other_points(subject) if each[0] is not own)
        for state, learnt_there in sorted(others, key=lambda each: point.speed_gap(each[0].point)):
            other_load = False in self._same_duty(state.point, point)
            for feature, learnt in learnt_there.items():
                band = moved(feature, learnt, point.speed_over(state.point), other_load)
                nearest = bands.setdefault(feature, band)
                if feature.is_level:
                    mean = min(nearest.mean, band.mean) if band.high < nearest.high else nearest.mean
                    bands[feature] = HealthyRange(
                        min(nearest.low, band.low), mean, min(nearest.high, band.high)
                    )
        return bands


def _within(one: float | None, other: float | None, most: float) -> bool | None:
    if one is None or other is None:
        return one is other or None
    return abs(one - other) <= most


def _ready(own: Mapping[Feature, Statistic]) -> bool:
    """Some features show only now and then, so it is enough if most of them were learnt."""
    return 2 * sum(each.ready for each in own.values()) > len(own)
