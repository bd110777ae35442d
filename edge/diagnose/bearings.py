"""Bearing defects, from the lines of the envelope spectrum.

Sound bearings show their defect frequencies too, faintly, and any long record makes a faint line
prominent. So a defect needs a family of harmonics at one exact rate, deep modulation, and a large share
of all the lines that shafts, belt and mains do not explain.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from edge.diagnose.casebook import Casebook
from edge.diagnose.drivetrain import SHORT_NAMES, Drivetrain
from edge.diagnose.speed import NEAR
from edge.dsp.envelope import Modulation
from edge.dsp.shaft import PROMINENT, between_bins
from edge.dsp.spectra import HANN_BINS
from edge.records import Line, Samples

KINDS = ("inner_race", "outer_race", "ball", "cage")
FEWEST_TURNS = 16
"""With fewer, a defect's line cannot be told from the shaft harmonic beside it."""
HARMONICS = np.arange(1, 7)
MOST_LINES = 120
DEADBAND, DOUBTFUL = 0.75, 0.99

# Slip slows the cage, which raises the inner race's rate and lowers the rest. Thrust does the reverse.
SLIP = {
    "inner_race": (0.985, 1.02),
    "outer_race": (0.975, 1.015),
    "ball": (0.975, 1.015),
    "cage": (0.96, 1.02),
}
UNMEASURED_SPEED = (0.975, 1.005)
DEPTH = 0.45
"""The first three harmonics together, as a root sum of squares."""
UNEXPLAINED_DEPTH = 0.8
"""Any rate at all may be tried, so it takes more."""
ALONE = 1.4
"""An unexplained family with hardly a line beside it is this much stronger."""
CAGE_DEPTH = 1.75
"""Unequal balls modulate a sound bearing once a cage turn, so only plain impacts count."""
SHARE = 0.35
RACE_ORDERS = (2.2, 20.0)
"""Between which the defects of any bearing strike, the cage's aside."""


@dataclass(frozen=True, slots=True)
class Lines:
    """The peaks of an envelope spectrum, each from the band where it is most prominent."""

    hz: Samples
    depth: Samples
    band: np.ndarray
    step_hz: float

    def where(self, kept: np.ndarray) -> "Lines":
        return Lines(self.hz[kept], self.depth[kept], self.band[kept], self.step_hz)

    def at(self, expected_hz: Samples) -> np.ndarray:
        """For each expected frequency, along a new last axis, which lines lie on it."""
        return abs(self.hz - expected_hz[..., np.newaxis]) <= 0.75 * self.step_hz + 0.001 * self.hz

    def among(self, expected_hz: Samples) -> np.ndarray:
        return np.asarray(self.at(expected_hz).any(axis=0))

    def harmonics_of(self, rate_hz: float) -> np.ndarray:
        order = np.maximum(np.round(self.hz / rate_hz), 1)
        return abs(self.hz - order * rate_hz) <= 0.75 * self.step_hz + 0.001 * self.hz

    def depths(self, expected_hz: np.ndarray) -> Samples:
        return (self.at(expected_hz) * self.depth).max(axis=-1, initial=0)


@dataclass(frozen=True, slots=True)
class Family:
    """Harmonics of one rate, with sidebands at `spacing_hz`. `depths` is 0 for a missing harmonic."""

    kind: str
    hz: float
    depths: Samples
    band: int
    strength: float
    spacing_hz: float = 0.0
    smeared: bool = False
    sideband_depth: float = 0.0
    convincing: bool = True

    @property
    def sidebands_hz(self) -> Samples:
        return self.hz + self.spacing_hz * np.array([-2, -1, 1, 2] if self.spacing_hz else [])

    @property
    def members_hz(self) -> Samples:
        return np.add.outer(self.hz * HARMONICS, self.spacing_hz * np.arange(-2, 3)).ravel()


class Unjudged(NamedTuple):
    """Defects that the envelope cannot show, and those whose pattern it shows just short of a finding."""

    hidden: list[str]
    faint: list[str]


def find_lines(envelope: Modulation) -> Lines:
    prominence = envelope.power / envelope.floor
    highest = prominence.max(axis=0)
    bins = np.flatnonzero(highest[3:-1] >= PROMINENT) + 3
    bins = bins[(highest[bins] > highest[bins - 1]) & (highest[bins] >= highest[bins + 1])]
    bins = bins[np.argsort(-highest[bins])[:MOST_LINES]]
    band = prominence[:, bins].argmax(axis=0)
    # Three bins hold a line's power wherever it falls between them, and when slip has widened it.
    power = sum(envelope.power[:, bins + side] - envelope.floor[:, bins] for side in (-1, 0, 1))
    depth = np.sqrt((power * (prominence[:, bins] >= PROMINENT)).max(axis=0).clip(0) / HANN_BINS)
    return Lines(between_bins(highest, bins) * envelope.step_hz, depth, band, envelope.step_hz)


def assess_bearing(
    book: Casebook, channel: str, envelope: Modulation, lines: Lines, train: Drivetrain, measured: bool
) -> Unjudged:
    """Write down the channel's bearing faults, and return the defects that are left open.

    `measured` says that the shaft's speed is known well enough to recognise its harmonics.
    """
    sound = np.zeros(len(lines.hz), bool)
    for rate_hz in (train.shaft_hz, *train.others.values()):
        sound |= lines.harmonics_of(rate_hz)
    hidden = _hidden(lines.where(sound), train, envelope)
    rest = lines.where(~sound)

    # The strongest family takes its lines with it, so that no line is evidence for two defects.
    suspects = [kind for kind in train.defects_hz if kind not in hidden]
    named, faint = False, []
    while suspects:
        families = [_defect(kind, rest, train, measured) for kind in suspects]
        if "ball" in suspects and not named and max(family.strength for family in families) < 1:
            families += _smeared_ball(envelope, train)
        # In some bearings two defects strike at nearly one rate, and only their sidebands differ.
        best = max(families, key=lambda family: (family.strength, family.sideband_depth))
        if best.strength < 1:
            for kind in suspects:
                book.weigh(kind, channel, max(f.strength for f in families if f.kind == kind), DEADBAND)
            faint = [best.kind] if best.strength >= DEADBAND and best.convincing else []
            break
        _report(book, channel, best, envelope, rest, train)
        suspects.remove(best.kind)
        rest, named = rest.where(~rest.among(best.members_hz) & ~rest.harmonics_of(best.hz)), True

    unexplained = None if named else _unexplained(rest, lines, train, measured)
    if book.weigh("anomaly", channel, unexplained.strength if unexplained else 0, DEADBAND) and unexplained:
        _report(book, channel, unexplained, envelope, rest, train)
    elif not train.bearing and ("anomaly", channel) in book.absent:
        book.rule_out(KINDS, channel)
    return Unjudged(hidden, faint)


def _hidden(sound: Lines, train: Drivetrain, envelope: Modulation) -> list[str]:
    """Defects whose lines lie beyond the envelope spectrum, or under a deep line of the sound machine."""
    top_hz, deep = envelope.power.shape[1] * envelope.step_hz, sound.hz[sound.depth > DEPTH]
    return [
        kind
        for kind, hz in train.defects_hz.items()
        if 2 * hz > top_hz or (len(deep) and abs(deep - hz).min() < envelope.step_hz)
    ]


def _defect(kind: str, lines: Lines, train: Drivetrain, measured: bool) -> Family:
    defects_hz = train.defects_hz
    range_hz = np.multiply(SLIP[kind], 1 if measured else UNMEASURED_SPEED) * defects_hz[kind]
    # A defect meets the load once a turn of whatever carries it; unbalance carries the load to it.
    spacing_hz = {"ball": defects_hz["cage"], "cage": 0.0}.get(kind, train.shaft_hz)
    needed = CAGE_DEPTH if kind == "cage" else DEPTH
    return _best_family(
        kind, lines, train, range_hz + lines.step_hz * np.array([-0.5, 0.5]), spacing_hz, needed
    )


def _best_family(
    kind: str, lines: Lines, train: Drivetrain, range_hz: Samples, spacing_hz: float, needed: float
) -> Family:
    """The strongest family whose first harmonic lies in `range_hz`."""
    best = Family(kind, 0.0, np.zeros(len(HARMONICS)), 0, 0.0)
    candidates = np.flatnonzero((lines.hz >= range_hz[0]) & (lines.hz <= range_hz[1]))
    for first in candidates[np.argsort(-lines.depth[candidates])[:3]]:
        if lines.depth[first] < 0.3 * needed:
            break
        hz = float(lines.hz[first])
        for order in HARMONICS[1:4]:  # each harmonic found gives the rate more exactly, for the next
            misses = abs(lines.hz - order * hz)
            if misses.min() <= lines.step_hz + 0.002 * order * hz:
                hz = float(hz + 2 * lines.hz[misses.argmin()] / order) / 3
        depths = lines.depths(hz * HARMONICS)
        strength = float(np.linalg.norm(depths[:3])) / needed
        if not depths[0] or np.count_nonzero(depths[:4]) < 2 or strength <= best.strength:
            continue
        family = Family(kind, hz, depths, int(lines.band[first]), strength, spacing_hz)
        sidebands = lines.depths(family.sidebands_hz)
        enough = np.count_nonzero(depths[:4]) + np.count_nonzero(sidebands) >= 3
        family = replace(family, sideband_depth=float(sidebands.sum()))
        if strength >= DEADBAND / ALONE and not (enough and _stands_apart(family, lines, train)):
            family = replace(family, strength=min(strength, DOUBTFUL), convincing=False)
        best = max(best, family, key=lambda each: each.strength)
    return best


def _stands_apart(family: Family, lines: Lines, train: Drivetrain) -> bool:
    """Its lines are not a few out of some larger pattern."""
    members = lines.among(family.members_hz)
    power = lines.depth**2 * (lines.hz < 3.4 * family.hz)
    own = power[members].sum()
    if own < SHARE * power[members | (lines.hz > 0.6 * family.hz)].sum():
        return False
    # Every third harmonic of a shaft whose speed was misjudged looks like an outer race, and every
    # twelfth of a broken cage like a ball.
    steps = {round(family.hz / rate_hz) for rate_hz in (train.shaft_hz, family.spacing_hz) if rate_hz}
    slower = (lines.harmonics_of(family.hz / step) & ~members for step in steps if step > 1)
    return all(power[between].sum() < own / 3 for between in slower)


def _smeared_ball(envelope: Modulation, train: Drivetrain) -> list[Family]:
    """A ball's spin axis wanders, so its defect strikes in bursts, whose lines are humps.

    It takes humps at two harmonics, and at a pair of the cage's sidebands.
    """
    ball_hz, cage_hz = train.defects_hz["ball"], train.defects_hz["cage"]
    step_hz, reach = envelope.step_hz, round(0.015 * ball_hz / envelope.step_hz)
    # With fewer bins a hump is no different from a line; beside a shaft harmonic, from that line's skirts.
    if reach < 5 or abs(math.remainder(ball_hz, train.shaft_hz)) < 0.04 * ball_hz:
        return []
    rates_hz = ball_hz * np.linspace(*SLIP["ball"], 5)
    offsets_hz = cage_hz * np.array([-2, -1, 1, 2])
    centres_hz = np.column_stack((rates_hz, 2 * rates_hz, rates_hz[:, np.newaxis] + offsets_hz))
    bins = (centres_hz / step_hz + 0.5).astype(int)[..., np.newaxis] + np.arange(-reach, reach + 1)
    power, floor = envelope.power.take(bins, 1, mode="clip"), envelope.floor.take(bins, 1, mode="clip")
    # A median, so that a sharp line of something else within the hump's width counts for nothing.
    heights = np.sort(power / floor)[..., reach] / np.log(2)
    sidebands = np.sqrt(heights[..., 2:4] * heights[..., :3:-1]).max(axis=-1)
    humped = (heights[..., 0] >= 6) & (heights[..., 1] >= 2) & (sidebands >= 1.6)
    depths = np.sqrt((power - floor)[..., :2, :].sum(axis=-1).clip(0) / HANN_BINS)
    strengths = humped * np.linalg.norm(depths, axis=-1) / DEPTH
    band, rate = np.unravel_index(strengths.argmax(), strengths.shape)
    strength = float(strengths[band, rate])
    return [Family("ball", float(rates_hz[rate]), depths[band, rate], int(band), strength, cage_hz, True)]


def _unexplained(rest: Lines, every: Lines, train: Drivetrain, measured: bool) -> Family | None:
    rest = _without_drive_hum(rest, train.shaft_hz)
    range_hz = np.multiply(RACE_ORDERS, train.shaft_hz)
    family = _best_family("anomaly", rest, train, range_hz, train.shaft_hz, UNEXPLAINED_DEPTH)
    if np.count_nonzero(family.depths) < 3 or train.shaft_hz < 1.5 * FEWEST_TURNS * rest.step_hz:
        return None
    # With no shaft line to measure the speed by, the blades pass anywhere near their nominal rate.
    if not measured and train.blade_pass_hz and NEAR[0] <= family.hz / train.blade_pass_hz <= NEAR[1]:
        return None
    # A harmonic of something slower is a gearbox's other shaft, or the like. Its own sidebands are not.
    slower_hz = family.hz / np.arange(2, 9)
    slower_hz = slower_hz[abs(slower_hz / train.shaft_hz - 1) > 0.03]
    sidebands = every.among(family.hz - train.shaft_hz * np.arange(1, RACE_ORDERS[1]))
    modulated = every.depths(np.array([family.hz - train.shaft_hz]))[0] >= 0.5 * family.depths[0]
    if every.where(~(sidebands & modulated)).depths(slower_hz).max() >= 0.5 * family.depths[0]:
        return None
    alone = (rest.depth[rest.among(family.members_hz)] ** 2).sum() > 0.8 * (rest.depth**2).sum()
    return replace(family, strength=family.strength * ALONE) if alone and family.convincing else family


def _without_drive_hum(lines: Lines, shaft_hz: float) -> Lines:
    """A drive's own hum repeats at the number of poles times synchronous speed, a little over the shaft's."""
    orders = lines.hz / shaft_hz
    kept = orders / np.maximum(2 * (orders // 2), 1) > 1.03
    if kept.any():  # a defect at 3.02 orders has its second harmonic there
        kept |= lines.among(lines.hz[(lines.depth * kept).argmax()] * HARMONICS)
    return lines.where(kept)


def _report(
    book: Casebook, channel: str, family: Family, envelope: Modulation, lines: Lines, train: Drivetrain
) -> None:
    name = "unexplained" if family.kind == "anomaly" else family.kind.replace("_", " ")
    found = [(order, depth) for order, depth in enumerate(family.depths.tolist(), 1) if depth]
    band_hz = envelope.bands_hz[family.band]
    short = SHORT_NAMES.get(family.kind, "f")
    marks = [
        Line(f"{order}×{short}".removeprefix("1×"), order * family.hz, "envelope", band_hz)
        for order, _ in found
    ]
    evidence = f"Impacts repeat at {family.hz:.1f} Hz ({family.hz / train.shaft_hz:.3f}× shaft), "
    if expected_hz := train.defects_hz.get(family.kind):
        evidence += f"{family.hz / expected_hz - 1:+z.1%} from the {name} frequency."
    elif train.bearing:
        evidence += "which matches no defect of this bearing."
    else:
        evidence += "as a damaged bearing's do; give the bearing to have the defect named."
    evidence += (
        f" In the envelope of {band_hz[0]:.0f}-{band_hz[1]:.0f} Hz,"
        f" harmonics {', '.join(str(order) for order, _ in found)}"
        f" have depths {', '.join(f'{depth:.2f}' for _, depth in found)}"
    )
    sidebands_hz = family.sidebands_hz[lines.depths(family.sidebands_hz) > 0]
    if family.smeared:
        evidence += ", in bursts, with the cage's sidebands"
    elif len(sidebands_hz):
        evidence += f", with sidebands {family.spacing_hz:.1f} Hz apart"
        marks += [
            Line(f"{(hz - family.hz) / family.spacing_hz:+.0f}", hz, "envelope")
            for hz in sidebands_hz.tolist()
        ]
    book.report(family.kind, channel, family.strength, evidence + ".", marks)
