"""The names of the indicators, and the healthy range that a baseline keeps for each."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

LEVEL_MARGIN = 2.0
"""Convention: 6 dB over the usual level is the common alert on a trend."""
LINE_MARGIN = 2.5
"""Convention: 8 dB for a single line, which moves more than a broad band does."""
FLOW_MARGIN = 4.0
"""Tuned. The margin for the noise of the air, which a large change of the blades' pitch can triple."""
RATIO_MARGIN = 1.5
"""Tuned. The margin for ratios, such as a family's depth. It is small, as load hardly moves them."""
SLIP_MARGIN = 1.03
"""Convention. Load moves a belt's creep by 1 %, so three times that is slip."""
WIDE = 1.4
"""Convention: a level gets 3 dB more margin until changes of load and weather have been seen."""

FLOW_OCTAVES_HZ = 100
"""Convention. Below this, neighbours and blasts are heard through the ground."""
HIGH_OCTAVES_HZ = 1000
"""Convention. The velocity band ends here, and a bearing's noise begins."""
BEARING_OCTAVES_HZ = 2000
"""Convention. Above this, the air makes almost no noise."""
SAME_FAMILY = 0.03
"""Derived from the slip of a bearing's cage."""


class Measure(NamedTuple):
    """`words` has `{}` where the feature's `at` goes.

    `group` is the part of the vibration that it belongs to.
    """

    words: str
    group: str
    quantity: str
    margin: float


MEASURES = {
    "velocity": Measure("velocity", "overall", "velocity", LINE_MARGIN),
    "peak_velocity": Measure("peak velocity", "overall", "velocity", FLOW_MARGIN),
    "acceleration": Measure("acceleration up to {:g} kHz", "overall", "acceleration", LEVEL_MARGIN),
    "entropy": Measure("RCmvMAAPE at scale {:.0f}", "overall", "entropy", RATIO_MARGIN),
    "octave": Measure("the octave at {:.0f} Hz", "high", "acceleration", LEVEL_MARGIN),
    "low_floor": Measure("low-frequency noise", "low", "acceleration", FLOW_MARGIN),
    "flow": Measure("flow noise", "flow", "acceleration", FLOW_MARGIN),
    "pulsation": Measure("flow noise's loudest moment over its quietest", "flow", "ratio", LEVEL_MARGIN),
    "high_floor": Measure("bearing noise up to {:g} kHz", "high", "acceleration", LEVEL_MARGIN),
    "peak_high": Measure("peak of the high frequencies up to {:g} kHz", "high", "acceleration", FLOW_MARGIN),
    "kurtosis": Measure("kurtosis up to {:g} kHz", "high", "ratio", LEVEL_MARGIN),
    "impacts": Measure("kurtosis of the envelope", "high", "ratio", RATIO_MARGIN),
    "family": Measure("depth of the family at {:g}×", "high", "ratio", RATIO_MARGIN),
    "inner_race": Measure("depth at the inner race's rate", "high", "ratio", LEVEL_MARGIN),
    "outer_race": Measure("depth at the outer race's rate", "high", "ratio", LEVEL_MARGIN),
    "ball": Measure("depth at the ball's rate", "high", "ratio", LEVEL_MARGIN),
    "cage": Measure("depth at the cage's rate", "high", "ratio", LEVEL_MARGIN),
    "contrast": Measure("growth of one high octave over that of another", "flow", "ratio", FLOW_MARGIN),
    "tooth": Measure("depth at a gear's turn", "high", "ratio", RATIO_MARGIN),
    "sideband_ratio": Measure("gear-mesh sidebands over the mesh line", "sidebands", "ratio", RATIO_MARGIN),
    "peaks": Measure("lines that are not the fan's own", "peaks", "velocity", LINE_MARGIN),
    "subsynchronous": Measure("peak below shaft speed", "peaks", "velocity", LINE_MARGIN),
    "order1": Measure("1× line", "order1", "velocity", LINE_MARGIN),
    "order1_moved": Measure("change of the 1× vector", "order1", "velocity", LINE_MARGIN),
    "vector": Measure("part {:.0f} of the 1× vector", "order1", "vector", RATIO_MARGIN),
    "belt_slip": Measure("motor's speed over what the fan's needs", "belt_slip", "ratio", SLIP_MARGIN),
    "electrical": Measure("line at twice the supply's frequency", "electrical", "velocity", LINE_MARGIN),
    "order2": Measure("2× line", "order2", "velocity", LINE_MARGIN),
    "harmonics": Measure("higher harmonics", "harmonics", "velocity", LINE_MARGIN),
    "blade_pass": Measure("blade-pass line", "blade_pass", "velocity", LINE_MARGIN),
    "other_rotors": Measure(
        "other rotors' blade pass and sum tones", "other_rotors", "velocity", FLOW_MARGIN
    ),
    "other_shafts": Measure("lines of the other shafts", "other_shafts", "velocity", LINE_MARGIN),
    "mesh": Measure("gear-mesh line", "mesh", "velocity", LINE_MARGIN),
    "sidebands": Measure("gear-mesh sidebands", "sidebands", "velocity", LINE_MARGIN),
}
"""Any other measure is the set of lines of one fault, and is a group of its own."""


class Subject(NamedTuple):
    """A sensor in one unit. Entropy pools channels, so its subject names them all and has no unit."""

    name: str
    unit: str | None = None

    def __str__(self) -> str:
        return self.name if self.unit is None else f"{self.name} [{self.unit}]"


class Feature(NamedTuple):
    """`at` is an octave's centre in Hz, a band's top in kHz, an entropy's scale or a family's order."""

    measure: str
    at: float = 0.0

    def __str__(self) -> str:
        return "mvAAPE" if self == ("entropy", 1) else self.row.words.format(self.at)

    @property
    def row(self) -> Measure:
        return _row(self)

    @property
    def group(self) -> str:
        return _row(self).group

    @property
    def is_level(self) -> bool:
        """Levels change with speed and load. Ratios hardly do."""
        return _row(self).quantity in ("velocity", "acceleration")

    def scaled(self, value: float) -> float:
        """Levels are kept as logarithms. Entropy is one already, and a vector's part has a sign."""
        return value if self.measure in ("entropy", "vector") else math.log(value)


@lru_cache(1024)
def _row(feature: Feature) -> Measure:
    measure, at = feature
    if measure not in MEASURES:
        return Measure(f"{measure.replace('_', ' ')} lines", measure, "velocity", LINE_MARGIN)
    if measure != "octave" or at >= BEARING_OCTAVES_HZ:
        return MEASURES[measure]
    margin = LINE_MARGIN if at >= HIGH_OCTAVES_HZ else FLOW_MARGIN
    return MEASURES[measure]._replace(group="flow" if at >= FLOW_OCTAVES_HZ else "low", margin=margin)


class HealthyRange(NamedTuple):
    """A feature's healthy range, in its own scale. It has no upper end until enough was learnt."""

    low: float
    mean: float
    high: float

    @property
    def settled(self) -> bool:
        return self.high < math.inf

    def in_units(self, feature: Feature) -> dict[str, float | None]:
        if feature.measure in ("entropy", "vector"):
            return {"low": self.low, "usual": self.mean, "high": self.high}
        return {"low": None, "usual": math.exp(self.mean), "high": math.exp(self.high)}


def family_feature(order: float, known: Iterable[Feature]) -> Feature:
    """The feature of a family. Slip moves it a little, so it keeps the order at which it was first seen."""
    near = (each for each in known if each.measure == "family" and abs(order / each.at - 1) < SAME_FAMILY)
    return min(near, key=lambda each: abs(each.at - order), default=Feature("family", round(order, 2)))
