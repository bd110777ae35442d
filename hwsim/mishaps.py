"""What can go wrong between a sensor and its module, as it shows in volts at the input."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.records import ModuleFlag, Samples


@dataclass(frozen=True, slots=True)
class Mishap:
    """`damage` takes a block's volts and the module's range. A module raises `flag` if it has it."""

    damage: Callable[[Samples, float], Samples]
    flag: ModuleFlag | None = None


def _drop_out(volts: Samples, _: float) -> Samples:
    return np.where(np.arange(len(volts)) * 4 // len(volts) == 1, volts[0], volts)


def _noise(volts: Samples, _: float) -> Samples:
    return np.random.default_rng().normal(0, 2e-5, len(volts))


# Behind AC coupling an open or a shorted input settles to the converter's own noise.
MISHAPS = {
    "open": Mishap(_noise, "open"),
    "short": Mishap(_noise, "short"),
    "quiet": Mishap(_noise),
    "flat": Mishap(lambda volts, _: np.zeros_like(volts)),
    "stuck": Mishap(_drop_out),
    "clipped": Mishap(lambda volts, range_v: volts * range_v / (volts.std() or 1)),
}
