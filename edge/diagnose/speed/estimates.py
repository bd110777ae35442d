"""The shaft's speed by each source, and the one to believe: the tachometer, the vibration, the drive."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal

from edge.acquire.windows import FASTEST_SHARE
from edge.config import Config
from edge.diagnose.frames import Frame, Speeds
from edge.diagnose.speed import search as shaft
from edge.diagnose.speed.blades import HELD_SPEED, BladePass, blade_passes
from edge.diagnose.speed.noise import Noise
from edge.diagnose.speed.search import SAME_SPEED, has_fundamental, is_same_speed
from edge.diagnose.speed.tracking import Seen, Tracker
from edge.diagnose.tones import PROMINENT
from edge.dsp.shaft import Comb, Rotation, from_pulses

STEADY_DRIFT = 0.01
"""Derived: with more drift in a frame, the higher harmonics are smeared."""
STANDSTILL = 0.02
"""Convention. A drive that reports under this share of the nominal speed reports none."""

_NO_BLADE_PASS = "a stop of this rotor alone: its blade pass is not heard; check blades, or fit a tachometer"


class Confidence(IntEnum):
    """A speed is from the settings, the drive or memory, a line or two, several lines, or pulses."""

    ASSUMED = 0
    STATED = 1
    LIKELY = 2
    CERTAIN = 3
    COUNTED = 4


@dataclass(frozen=True, slots=True)
class Estimate:
    """`commanded_hz` is the drive's speed, unless the shaft is seen to run well at another.

    `problem` says what is wrong with a source. `smeared` says that lines which were plain a moment ago
    have gone while the level fell, as they do on a ramp. Among several rotors, `blade_pass` says whether
    the speed was `heard` in this one's, or whether that is `lost` while another's is plain.
    `comb` has the shaft's harmonics, if the speed is from them.
    """

    hz: float | None = None
    confidence: Confidence = Confidence.ASSUMED
    rotation: Rotation | None = None
    commanded_hz: float | None = None
    problem: str | None = None
    smeared: bool = False
    blade_pass: Literal["heard", "lost"] | None = None
    comb: Comb | None = None
    sources: Speeds = Speeds()  # noqa: RUF009 (frozen)

    @property
    def measured(self) -> bool:
        return self.confidence >= Confidence.LIKELY

    @property
    def reported(self) -> bool:
        """Whether a tachometer or the drive gives a speed, and not the vibration alone."""
        return self.confidence == Confidence.COUNTED or bool(self.commanded_hz)

    @property
    def drift(self) -> float:
        return self.rotation.drift if self.rotation else 0.0


class SpeedEstimator:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._lost_blade_pass = False
        self._other_hz: float | None = None
        self._last = Seen()

    def forget(self) -> None:
        """After a gap in the signal, the last speed is no guide."""
        self._last = Seen()

    def estimate(self, frame: Frame, noise: Noise) -> Estimate:
        nominal_hz = (self.config.machine.rpm or frame.stream.rpm or 0) / 60
        drive_hz = (frame.plant.speed_rpm or 0) / 60
        told = Estimate(
            nominal_hz or None,
            commanded_hz=drive_hz if drive_hz > STANDSTILL * nominal_hz else None,
            sources=Speeds(60 * nominal_hz or None),
        )
        estimate = self._by_tachometer(frame, told, nominal_hz)
        if noise.channels:
            tracker = Tracker(self.config, noise, frame.end_s, self._last, nominal_hz)
            estimate = self._checked(estimate, tracker)
            self._last = _remembered(estimate, tracker)
        if estimate.commanded_hz and not estimate.measured:
            return replace(estimate, hz=estimate.commanded_hz, confidence=Confidence.STATED)
        return estimate

    def _by_tachometer(self, frame: Frame, told: Estimate, nominal_hz: float) -> Estimate:
        if frame.tachometer is None:
            return told
        pulses = from_pulses(frame.tachometer, frame.stream.rate_hz, self.config.machine.pulses_per_turn)
        if not pulses:
            problem = "the tachometer: it gives no regular pulses; check its probe, cable and supply"
            return replace(told, problem=problem)
        told = replace(told, sources=replace(told.sources, tachometer_rpm=60 * pulses.hz))
        if nominal_hz and pulses.hz > FASTEST_SHARE * nominal_hz:
            return replace(told, problem=_wrong_tachometer(pulses.hz, nominal_hz))
        return replace(told, hz=pulses.hz, confidence=Confidence.COUNTED, rotation=pulses)

    def _checked(self, estimate: Estimate, tracker: Tracker) -> Estimate:
        """The tachometer is believed, unless the vibration plainly shows the shaft at another speed."""
        if not (pulses := estimate.rotation):
            return self._without_pulses(estimate, tracker)
        comb = tracker.search.near(pulses.hz * tracker.ratio, SAME_SPEED)
        if comb and has_fundamental(comb):
            return _with_vibration(estimate, comb.hz / tracker.ratio)
        if is_same_speed(pulses.hz, estimate.commanded_hz):
            return estimate  # two sources that agree outweigh any line
        without = replace(
            estimate, hz=tracker.nominal_hz or None, confidence=Confidence.ASSUMED, rotation=None
        )
        other = self._without_pulses(without, tracker)
        # A fan that has slowed may hear its neighbour. One that is as noisy as before has not slowed.
        plain = other.confidence == Confidence.CERTAIN and pulses.drift < STEADY_DRIFT
        if (
            plain
            and other.hz
            and not is_same_speed(pulses.hz, other.hz)
            and tracker.noise.is_intact(other.hz)
        ):
            return replace(other, problem=_wrong_tachometer(pulses.hz, other.hz))
        return replace(estimate, sources=other.sources)

    def _without_pulses(self, told: Estimate, tracker: Tracker) -> Estimate:
        """Among several rotors, only its blade pass shows that this one turns. Once lost, it must return."""
        if not self.config.rotors:
            return self._by_vibration(told, tracker)
        own, other = blade_passes(self.config, tracker, told.commanded_hz or tracker.last.hz)
        steady = self._holds_its_speed(other)
        self._lost_blade_pass = not own and (steady or self._lost_blade_pass)
        if self._lost_blade_pass:
            return replace(told, blade_pass="lost")
        if not own:
            found = self._by_vibration(told, tracker)
            in_doubt = found.measured and not tracker.noise.is_raised(found.hz or 0)
            return replace(found, problem=found.problem or _NO_BLADE_PASS) if in_doubt else found
        rotation = own.rotation(self.config.machine.blades or 0)
        confidence = Confidence.CERTAIN if own.shaft_height >= PROMINENT else Confidence.LIKELY
        found = replace(told, hz=rotation.hz, confidence=confidence, rotation=rotation, blade_pass="heard")
        return _against_the_drive(_with_vibration(found, rotation.hz), tracker.noise)

    def _holds_its_speed(self, other: BladePass | None) -> bool:
        """A ramp smears one rotor's line sooner than another's, so only a steady one shows that ours is gone.

        The first frame is believed, as `check` and a short recording have no second one.
        """
        last_hz, self._other_hz = self._other_hz, other.shaft_hz if other else 0.0
        return bool(other) and (
            last_hz is None or abs(self._other_hz - last_hz) < HELD_SPEED * self._other_hz
        )

    def _by_vibration(self, told: Estimate, tracker: Tracker) -> Estimate:
        last_hz, nominal_hz, ratio = tracker.last.hz, tracker.nominal_hz, tracker.ratio
        comb = tracker.find(told.commanded_hz)
        expected_hz = told.commanded_hz or min(last_hz or math.inf, nominal_hz or last_hz)
        rotation, plain = tracker.search.follow(comb, expected_hz * ratio), tracker.is_plain(comb)
        # A slower fan is not noisier.
        slower = rotation and not plain and rotation.hz < SAME_SPEED[0] * ratio * last_hz
        if not rotation or (slower and tracker.noise.is_raised(last_hz)):
            return self._unheard(told, tracker)
        hz, confidence = rotation.hz / ratio, Confidence.CERTAIN if plain else Confidence.LIKELY
        found = replace(told, hz=hz, confidence=confidence, rotation=rotation, comb=comb)
        return _against_the_drive(_with_vibration(found, hz), tracker.noise)

    def _unheard(self, told: Estimate, tracker: Tracker) -> Estimate:
        last_hz, nominal_hz, ratio = tracker.last.hz, tracker.nominal_hz, tracker.ratio
        if last_hz and tracker.noise.is_raised(max(last_hz, nominal_hz)) and not told.commanded_hz:
            return replace(told, hz=last_hz, confidence=Confidence.STATED)
        if tracker.has_slowed:
            return replace(told, smeared=True)
        likely_hz = told.commanded_hz or (last_hz if last_hz > shaft.NEAR[0] * nominal_hz else nominal_hz)
        if hz := self._in_envelopes(tracker.noise, likely_hz):
            return _with_vibration(replace(told, hz=hz, confidence=Confidence.LIKELY), hz)
        if nominal_hz and (fast := tracker.search.largest(nominal_hz * ratio, shaft.TOO_FAST)):
            told = _with_vibration(told, fast.hz / ratio)
        return replace(told, hz=likely_hz or None)

    def _in_envelopes(self, noise: Noise, likely_hz: float) -> float | None:
        """A well balanced shaft may show nowhere else."""
        envelopes = [
            each.modulation()
            for each in noise.channels
            if self.config.sensor(each.name).shaft_ratio == 1 and each.is_fit_for_envelope(likely_hz)
        ]
        return shaft.speed_in_envelopes(envelopes, likely_hz, self.config.machine) if envelopes else None


def _remembered(estimate: Estimate, tracker: Tracker) -> Seen:
    """One or two lines can confirm the last speed, but cannot move it away step by step."""
    last, hz = tracker.last, estimate.hz or 0
    if estimate.confidence >= Confidence.CERTAIN or (estimate.rotation and not last.hz):
        return tracker.seen(hz, estimate.comb, estimate.commanded_hz)
    confirmed = estimate.confidence >= Confidence.STATED and is_same_speed(hz, last.hz)
    return tracker.confirmed() if confirmed else last


def _with_vibration(estimate: Estimate, hz: float) -> Estimate:
    return replace(estimate, sources=replace(estimate.sources, vibration_rpm=60 * hz))


def _against_the_drive(found: Estimate, noise: Noise) -> Estimate:
    """Lines at another speed are the fan's own if its noise fits that speed.

    Otherwise they are a neighbour's.
    """
    hz, commanded_hz = found.hz or 0, found.commanded_hz
    if not commanded_hz or shaft.MISTAKEN[0] <= hz / commanded_hz <= shaft.MISTAKEN[1]:
        return found
    if hz > commanded_hz and not noise.is_intact(hz):
        return replace(found, confidence=Confidence.ASSUMED, rotation=None)
    problem = (
        f"the drive's speed: it says {60 * commanded_hz:.0f} rpm of a shaft that turns at about"
        f" {60 * hz:.0f}; check that speed_rpm is fresh, and is the fan's speed in rpm"
    )
    return replace(
        found, commanded_hz=commanded_hz if hz < commanded_hz else None, problem=found.problem or problem
    )


def _wrong_tachometer(tachometer_hz: float, shaft_hz: float) -> str:
    return (
        f"the tachometer: it shows {60 * tachometer_hz:.0f} rpm on a shaft that turns at about"
        f" {60 * shaft_hz:.0f}; check machine.pulses_per_turn, machine.rpm and the shaft that it is on"
    )
