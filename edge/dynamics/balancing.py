"""Balancing in one or two planes by influence coefficients.

A weight is a complex number: its grams, and its angle against the turning. A weight that is moved that
way passes the sensor later, so the phase lag grows by the same angle, and vibration = coefficient × weight.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.dynamics.runs import LIKE_SPEED, Run
from edge.dynamics.tracking import Vectors
from edge.errors import ConfigError, RecordingError
from edge.records import M_S2_PER_UNIT, Samples
from edge.wording import number

MOST_GRAMS = 1e6
LEAST_CHANGE = 0.2
"""A trial weight must change the vector at some sensor by this share of it."""
QUIET_SHARE = 0.25
"""A sensor's level counts as at least this share of the highest, so that a quiet one decides nothing."""
LEAST_ERRORS = 5.0
"""The change must also be this many times the error of its measurement."""
MOST_WANDER = 0.15
"""The share of the vibration by which a part of a run may differ from the whole."""
NEGLIGIBLE_MM_S = 0.1
"""A vector that wanders by less than this is never refused."""
LEAST_INDEPENDENCE = 0.2
"""The least sine of the angle between the two planes' effects. Below it, errors grow more than fivefold."""
REPEATABILITY = 0.02
"""The share by which a fan's vector is assumed to differ from one start to the next."""
SPEED_DOUBT = 4.0
"""Each percent between two runs' speeds makes a vector uncertain by this many percent.

Derived for a resonance that lies 25 % or more from the running speed.
"""
TRIAL_PULL = 0.1
"""Convention. A first trial weight pulls with this share of the rotor's own weight."""


@dataclass(frozen=True, slots=True)
class Influence:
    """`coefficients` is channels × planes, in mm/s for each gram at `rpm`, with standard `errors`."""

    rpm: float
    channels: tuple[str, ...]
    coefficients: Vectors
    errors: Samples

    def has_any(self, channels: Sequence[str]) -> bool:
        return not {name.casefold() for name in self.channels}.isdisjoint(map(str.casefold, channels))


@dataclass(frozen=True, slots=True)
class Correction:
    """`weights_g` are to be added, one to each plane, to the rotor as it was in `run`.

    `expected` is the 1× level of each channel afterwards. It includes the errors of measurement.
    """

    run: Run
    influence: Influence
    weights_g: tuple[complex, ...]
    expected: Samples

    @property
    def left_share(self) -> float:
        return float(np.linalg.norm(self.expected) / np.linalg.norm(self.run.vectors))


def parse_weight(text: str) -> complex:
    grams, _, degrees = text.partition("@")
    try:
        mass_g, angle_deg = float(grams.strip().removesuffix("g")), float(degrees.strip().removesuffix("°"))
    except ValueError:
        mass_g = angle_deg = math.nan
    if not (1 / MOST_GRAMS <= mass_g <= MOST_GRAMS and abs(angle_deg) <= 360):
        raise ConfigError(f"--weight {text:.40}: give grams above 0 and degrees up to 360, as in 50@90")
    return cmath.rect(mass_g, math.radians(angle_deg))


def degrees(vector: complex) -> float:
    """Its angle, from 0 up to 360, to one decimal."""
    return round(math.degrees(cmath.phase(vector)), 1) % 360


def mass_in_words(weight_g: complex) -> str:
    """With no thousands mark: `--weight` takes none, and in many countries 1,039 g is about one gram."""
    return f"{number(abs(weight_g)).replace(',', '')} g"


def in_words(weight_g: complex) -> str:
    return f"{mass_in_words(weight_g)} at {round(degrees(weight_g)) % 360}°"


def usual_trial_g(rpm: float, rotor_kg: float, radius_m: float) -> float:
    return 1000 * TRIAL_PULL * rotor_kg * M_S2_PER_UNIT["g"] / (radius_m * (math.tau * rpm / 60) ** 2)


def learn_influence(
    first: Run, trials: Sequence[Run], weights_g: Sequence[complex], left_on: bool = False
) -> Influence:
    """Each trial run has one plane's weight. If they were `left_on`, it has the earlier planes' too."""
    if len(trials) > len(first.channels):
        raise RecordingError(
            "two planes need two sensors, one at each bearing; add one, or balance in one plane"
        )
    for run in trials:
        _check_alike(run, first.name, first.rpm, first.channels)
        if run.calibrated != first.calibrated:
            raise RecordingError(f"only one of {first.name} and {run.name} states its unit; give --unit")
    check_steady(first, *trials)
    columns, errors = [], []
    for plane, (run, weight_g) in enumerate(zip(trials, weights_g, strict=True)):
        before = trials[plane - 1] if left_on and plane else first
        start = _at_speed(before, first.rpm)
        change = _at_speed(run, first.rpm) - start
        _check_change(run, start, change, np.hypot(run.errors, before.errors), weight_g)
        columns.append(change / weight_g)
        errors.append(np.hypot(_uncertainty(run, first.rpm), _uncertainty(before, first.rpm)) / abs(weight_g))
    _check_planes_differ(columns)
    return Influence(first.rpm, first.channels, np.transpose(columns), np.transpose(errors))


def correct(run: Run, influence: Influence) -> Correction:
    """The weights that leave the least sum of squares over the sensors."""
    _check_alike(run, "the trial runs", influence.rpm, influence.channels)
    scale = (run.rpm / influence.rpm) ** 2
    coefficients = scale * influence.coefficients
    weights_g = np.linalg.lstsq(coefficients, -run.vectors)[0]
    left = abs(run.vectors + coefficients @ weights_g) ** 2
    doubt = _uncertainty(run, influence.rpm) ** 2 + influence.errors**2 @ abs(weights_g) ** 2
    return Correction(run, influence, tuple(weights_g.tolist()), np.sqrt(left + doubt))


def split_between_blades(weight_g: complex, blades: int) -> list[tuple[int, complex]]:
    """The same weight as two on the nearest blades, each with its blade's number. Blade 1 is at 0°.

    Two blades lie on one line, so they cannot make up a weight, and the list is empty.
    """
    if blades < 3:
        return []
    pitch = math.tau / blades
    before, beyond = divmod(cmath.phase(weight_g), pitch)
    shares = math.sin(pitch - beyond) / math.sin(pitch), math.sin(beyond) / math.sin(pitch)
    return [
        (blade % blades + 1, cmath.rect(share * abs(weight_g), blade * pitch))
        for blade, share in enumerate(shares, int(before))
        if share > 1e-3
    ]


def check_steady(*runs: Run) -> None:
    """A run is judged against the largest of them, since a good trial weight can leave little vibration."""
    level = max(np.linalg.norm(run.vectors) for run in runs)
    for run in runs:
        wander = np.linalg.norm(run.parts - run.vectors[:, np.newaxis], axis=0).max()
        if wander > max(MOST_WANDER * level, NEGLIGIBLE_MM_S * run.calibrated):
            raise RecordingError(
                f"{run.name}: the 1× vector is not steady: it wanders by {wander / level:.0%} of the"
                " vibration. Let the fan warm up, stop any neighbour at nearly its speed, and record for"
                " longer. If it still wanders, look for a loose part, a rub, or water in the impeller"
            )


def _at_speed(run: Run, rpm: float) -> Vectors:
    """The run's vectors at a nearby speed.

    Velocity grows with the cube of the speed far below a resonance, and with the speed far above one. The
    square lies between them.
    """
    return run.vectors * (rpm / run.rpm) ** 2


def _uncertainty(run: Run, rpm: float) -> Samples:
    """How far the run's vectors may be wrong, when they are compared with a run at this speed."""
    return np.hypot(
        run.errors, math.hypot(REPEATABILITY, SPEED_DOUBT * (run.rpm / rpm - 1)) * abs(run.vectors)
    )


def _check_alike(run: Run, other: str, rpm: float, channels: Sequence[str]) -> None:
    if [name.casefold() for name in run.channels] != [name.casefold() for name in channels]:
        raise RecordingError(
            f"{run.name}: has the sensors {', '.join(run.channels)}, but {other} had {', '.join(channels)};"
            " choose the same ones, in that order, with --channels"
        )
    if abs(run.rpm / rpm - 1) > LIKE_SPEED:
        raise RecordingError(
            f"{run.name}: its speed is {number(run.rpm)} rpm, but that of {other} was {number(rpm)} rpm;"
            f" repeat it within {LIKE_SPEED:.0%} of that speed"
        )


def _check_change(run: Run, start: Vectors, change: Vectors, errors: Samples, weight_g: complex) -> None:
    share = float((abs(change) / np.maximum(abs(start), QUIET_SHARE * abs(start).max() + 1e-12)).max())
    if share < LEAST_CHANGE:
        # A change this small is known only roughly, so the advice never more than trebles the weight.
        grams = abs(weight_g) * min(2 * LEAST_CHANGE / (share + 1e-9), 3)
        raise RecordingError(
            f"{run.name}: the trial weight moved the 1× vector too little: by {share:.0%}, where"
            f" {LEAST_CHANGE:.0%} is needed. Check that it is on, or repeat the run with a heavier one, about"
            f" {mass_in_words(grams)}, if the fan's maker allows that"
        )
    if np.linalg.norm(change) < LEAST_ERRORS * np.linalg.norm(errors):
        raise RecordingError(
            f"{run.name}: the trial weight moved the 1× vector too little to tell from the noise;"
            " record for longer, or use a heavier weight"
        )


def _check_planes_differ(columns: Sequence[Vectors]) -> None:
    units = [column / np.linalg.norm(column) for column in columns]
    if len(units) == 2 and 1 - abs(np.vdot(*units)) ** 2 < LEAST_INDEPENDENCE**2:
        raise RecordingError(
            "the two planes cannot be told apart: the sensors feel them alike, so the weights"
            " would be large and wrong. Balance in one plane, or use planes further apart and a sensor at"
            " each bearing"
        )
