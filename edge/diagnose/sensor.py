"""One sensor in one frame, as the rules see it, and the claims that they make on it."""

import cmath
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from edge.diagnose.bands import BandLevel
from edge.diagnose.baseline.features import (
    BEARING_OCTAVES_HZ,
    FLOW_MARGIN,
    HIGH_OCTAVES_HZ,
    RATIO_MARGIN,
    Feature,
)
from edge.diagnose.baseline.learning import Reference
from edge.diagnose.bearings.verdict import HarmonicMatch, Verdict
from edge.diagnose.detect import Check, check, detect
from edge.diagnose.drivetrain import Drivetrain
from edge.diagnose.indicators import PEAKS, SUBSYNCHRONOUS, VELOCITY, Indicators, indicators
from edge.diagnose.limits import SMALL_MM_S, Limits
from edge.diagnose.measure import Measured, top_khz
from edge.diagnose.record import SensorRecord
from edge.diagnose.speed.state import Speed
from edge.diagnose.tones import LineSet, Tone, together
from edge.dsp.spectra import Floats
from edge.records import M_S2_PER_UNIT

CONTRAST = Feature("contrast")
MATERIAL = 0.35
"""Derived: a line under this share of the overall velocity adds under 7 % to it."""
NEIGHBOUR_SHARE = 0.45
"""Tuned. The most of the velocity alarm limit that another machine may send through the floor."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A rule's statement that `cause` explains some `features` of one sensor.

    The cause is an alarm kind, a sensor's condition or a harmless cause. `checks` are what set it off.
    A claim that only `supports` a fault is that fault as another sensor hears it. `rest` is the power that
    is left without a sensor's fault. Such a fault is `in_doubt` if the machine may be to blame after all.
    `signs` are the rule's own words.
    """

    cause: str
    channel: str
    features: frozenset[Feature]
    checks: tuple[Check, ...] = ()
    tones: tuple[Tone, ...] = ()
    match: HarmonicMatch | None = None
    signs: str = ""
    supports: bool = False
    advice: str | None = None
    rest: Floats | None = None
    in_doubt: bool = False

    @property
    def strength(self) -> float:
        return self.match.strength if self.match else max((each.strength for each in self.checks), default=1)


@dataclass(frozen=True)
class Sensor:
    """`alarmed` are the kinds of its present alarms, and `claims` those of the rules so far."""

    channel: Measured
    limits: Limits
    speed: Speed
    train: Drivetrain | None
    supplies_hz: tuple[float, ...]
    line_sets: Sequence[LineSet]
    reference: Reference
    record: SensorRecord
    bearings: Verdict | None
    alarmed: frozenset[str]
    indicators: Indicators
    since_greasing_h: float = math.inf
    phase_deg: float | None = None
    checks: Mapping[Feature, Check] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    bands: tuple[BandLevel, ...] = ()

    @property
    def name(self) -> str:
        return self.channel.name

    @property
    def housing(self) -> str:
        return (self.train.housing if self.train else None) or self.name

    @property
    def part(self) -> str:
        return self.train.part if self.train else "fan"

    @property
    def shaft_hz(self) -> float:
        return self.train.shaft_hz if self.train else 0.0

    @property
    def velocity(self) -> float:
        return self.indicators.values.get(VELOCITY, 0.0)

    @property
    def vector(self) -> complex | None:
        """The 1× velocity against the tachometer's pulse, on a steady fan."""
        once = together(self.tones("order1"))
        known = once and self.phase_deg is not None and self.speed.settled
        return cmath.rect(once, math.radians(self.phase_deg or 0)) if known else None

    @property
    def hears_impacts(self) -> bool:
        return bool(self.bearings and self.bearings.impulsive)

    @cached_property
    def claimed(self) -> dict[Feature, str]:
        """The first cause that claimed each feature."""
        return {feature: claim.cause for claim in reversed(self.claims) for feature in claim.features}

    @cached_property
    def groups(self) -> dict[str, list[Check]]:
        """The checks of each part of the vibration."""
        groups: dict[str, list[Check]] = {}
        for feature, each in self.checks.items():
            groups.setdefault(feature.group, []).append(each)
        return groups

    @cached_property
    def unexplained(self) -> list[Check]:
        """The exceedances that no rule has claimed yet, strongest first."""
        left = (
            each for each in self.checks.values() if each.strength >= 1 and each.feature not in self.claimed
        )
        return sorted(left, key=lambda each: -each.strength)

    @cached_property
    def growth(self) -> float | None:
        """The growth of the high frequencies together.

        Octaves are summed, as they compare across sample rates.
        """
        high = [
            (at, each.value, each.usual)
            for (measure, at), each in self.checks.items()
            if measure == "octave" and at >= HIGH_OCTAVES_HZ and each.usual
        ]
        known = any(at >= BEARING_OCTAVES_HZ for at, _, _ in high)
        return (
            math.hypot(*(now for _, now, _ in high)) / math.hypot(*(usual for _, _, usual in high))
            if known
            else None
        )

    def growth_of(self, feature: Feature) -> float | None:
        return self.checks[feature].growth if feature in self.checks else None

    def features(self, *groups: str) -> frozenset[Feature]:
        return frozenset(each.feature for group in groups for each in self.groups.get(group, ()))

    def exceeding(self, *groups: str) -> tuple[Check, ...]:
        """What is unexplained in these groups."""
        return tuple(each for each in self.unexplained if each.feature.group in groups)

    def tones(self, measure: str) -> Sequence[Tone]:
        return self.indicators.lines.get(measure, ())

    def size(self, measure: str) -> float:
        """The velocity of the lines that stand clear of the noise."""
        return together(tone for tone in self.tones(measure) if tone.clear)

    def is_too_loud(self, feature: Feature) -> bool:
        """Its high frequencies are most of an acceleration that is over the limit."""
        check = self.checks[feature]
        return (
            feature.measure == "acceleration"
            and check.over_limit
            and 2 * self.channel.envelope**2 > check.value**2
        )

    def claim(self, cause: str, checks: Iterable[Check], *groups: str, **more: object) -> Claim:
        """A claim on these groups. The overall levels are sums of the groups, so any claim includes them."""
        sums = {f for f in self.features("overall") if "high" in groups or not self.is_too_loud(f)}
        return Claim(cause, self.name, self.features(*groups).union(sums), tuple(checks), **more)  # type: ignore[arg-type]

    def after(self, claim: Claim) -> "Sensor":
        claimed = replace(self, claims=(*self.claims, claim))
        if claim.rest is None:
            return claimed
        train = self.train if self.indicators.lines else None
        left = indicators(self.channel, claim.rest, train, self.line_sets, self.speed.estimate.drift)
        return replace(claimed, indicators=left).checked()

    def checked(self) -> "Sensor":
        """The sensor, with every indicator tested."""
        values = self.indicators.values
        least = MATERIAL * self.velocity
        small = max(least, SMALL_MM_S * self.channel.calibrated)
        checks = detect(
            values,
            self.reference,
            self._limits() if self.channel.calibrated else {},
            {feature: small * each for feature, each in _per_mm_s(tuple(values)).items()},
        )
        others = {f: each for f, each in self.checks.items() if f != SUBSYNCHRONOUS}
        return replace(self, checks={**others, **checks, **_contrast(checks)})

    def with_checks(self, bearings: Verdict | None, more: Mapping[Feature, Check]) -> "Sensor":
        return replace(
            self, bearings=bearings, checks={**self.checks, **(bearings.checks if bearings else {}), **more}
        )

    def _limits(self) -> dict[Feature, float]:
        zones, values = self.limits.mm_s, self.indicators.values
        shares = {Feature(each.measure): each.share for each in self.line_sets if each.share}
        # A fan that would pass as new has no fault, whichever lines make up its velocity.
        limits = {
            feature: max(
                share * zones.alarm, values[feature] * zones.as_new / max(self.velocity, values[feature])
            )
            for feature, share in (shares | {PEAKS: NEIGHBOUR_SHARE}).items()
            if feature in values
        }
        acceleration = Feature("acceleration", top_khz(self.channel.spectrum))
        return limits | {VELOCITY: zones.alarm, acceleration: self.limits.acceleration_g * M_S2_PER_UNIT["g"]}


@lru_cache(64)
def _per_mm_s(features: tuple[Feature, ...]) -> dict[Feature, float]:
    """The value of each if it holds 1 mm/s, but for those of which a velocity says little."""
    low = (each for each in features if each.measure == "octave" and each.group == "low")
    velocities = (each for each in features if each.row.quantity == "velocity")
    return dict.fromkeys(velocities, 1.0) | {each: 2e-3 * math.pi * each.at for each in low}


def _contrast(checks: Mapping[Feature, Check]) -> dict[Feature, Check]:
    """Load moves the resonances together. One that grows while another falls has a new source."""
    high = [
        each
        for each in checks.values()
        if each.feature.measure == "octave" and each.feature.at >= HIGH_OCTAVES_HZ
    ]
    ratios = sorted(
        (each.value / each.usual, each.usual_limit / each.usual)
        for each in high
        if each.usual and each.usual_limit
    )
    if not ratios:
        return {}
    (most, margin), least = ratios[-1], ratios[0][0]
    value = most / least if most > RATIO_MARGIN else min(most / least, most)
    return {CONTRAST: check(CONTRAST, value, None, max(FLOW_MARGIN, margin ** (4 / 3)))}


Rule = Callable[[Sensor, Sequence[Sensor]], Iterable[Claim]]
"""A pure function of one sensor and of all the others."""
