"""A bearing's defect frequencies as orders of its shaft: from its geometry, or as given and checked."""

import math
from dataclasses import dataclass
from typing import NamedTuple

CAGE_TOLERANCE = 0.05
"""How far a given cage order may be out.

Slip moves it by 1 or 2 %, and a figure read from a spectrum is less exact still.
"""
DOUBLED_SPIN = (1.25, 2.3)
"""The range in which a given spin is taken as doubled, in multiples of the fastest spin that the races allow.

A doubled spin lies between 1.41 (45° contact) and 2 (0° contact).
"""


class Orders(NamedTuple):
    """A bearing's frequencies over the speed of its shaft. A damaged ball strikes twice each spin."""

    inner: float
    outer: float
    spin: float
    cage: float


@dataclass(frozen=True, slots=True)
class Candidate:
    """The orders that a bearing has if it holds this many balls or rollers in a row.

    `tolerance` is how far each order may lie to either side, as a share of it. It leaves out slip.
    """

    elements: int
    orders: Orders
    tolerance: Orders = Orders(0.0, 0.0, 0.0, 0.0)  # noqa: RUF009 (a tuple)


@dataclass(frozen=True, slots=True)
class Bearing:
    """One candidate if its orders are known. If they are estimated, several, the likeliest first.

    `note` tells the user what was corrected, if anything was.
    """

    name: str
    estimated: bool
    candidates: tuple[Candidate, ...]
    note: str = ""


def orders_from(elements: int, element: float, pitch: float, contact_deg: float = 0.0) -> Orders:
    """For pure rolling, with the inner race turning. The two diameters share any unit."""
    ratio = element / pitch * math.cos(math.radians(contact_deg))
    cage = (1 - ratio) / 2
    return Orders(elements * (1 - cage), elements * cage, pitch / (2 * element) * (1 - ratio**2), cage)


# Makers fill the same outer dimensions with different balls, so only published bearings are listed.
CATALOGUE = {
    "6203": Orders(4.947, 3.053, 1.994, 0.3816),  # SKF, from the CWRU Bearing Data Center
    "6205": Orders(5.415, 3.585, 2.357, 0.3983),  # the same
    "UER204": orders_from(8, 7.92, 34.55),  # LDK, from the XJTU-SY dataset
    "ZA2115": orders_from(16, 0.331, 2.815, 15.17),  # Rexnord, from the IMS dataset
}


def known(name: str, orders: Orders, note: str = "") -> Bearing:
    return Bearing(name, False, (Candidate(round(orders.inner + orders.outer), orders),), note)


def checked(name: str, given: Orders) -> Bearing:
    """The bearing with these orders, its spin halved if it was doubled. ValueError if none can have them.

    The two race orders add up to the number of elements. Their difference over that number is
    element / pitch × cos(contact angle), which fixes the cage order and bounds the spin.
    """
    inner, outer, spin, cage = given
    if not (0 < cage < 1 < outer <= inner <= 100 and cage < spin <= 100):
        raise ValueError(
            "orders are multiples of shaft speed, not Hz, and go inner race, outer race, ball spin, cage,"
            " as in 5.415, 3.585, 2.357, 0.398"
        )
    elements = inner + outer
    races = f"race orders of {inner:g} and {outer:g}"
    cages = (outer / elements, inner / elements)  # with the inner ring turning, and with the outer
    if all(abs(cage - each) > CAGE_TOLERANCE * each + _rounding(cage) for each in cages):
        raise ValueError(f"{races} go with a cage order of {cages[0]:.3f}, not {cage:g}; check all four")

    ratio = (inner - outer) / elements
    least_ratio = ratio - (_rounding(inner) + _rounding(outer)) / elements
    fastest = (1 - least_ratio**2) / (2 * least_ratio) if least_ratio > 0 else math.inf
    slowest = min((1 - ratio**2) * elements / (2 * math.pi), fastest)  # larger elements would overlap
    if not 0.9 * slowest <= spin + _rounding(spin) or spin > DOUBLED_SPIN[1] * fastest:
        span = f"{slowest:.2f} to {fastest:.2f}" if fastest < math.inf else f"at least {slowest:.2f}"
        raise ValueError(f"{races} go with a ball spin of {span}, not {spin:g}; check all four")
    if spin > DOUBLED_SPIN[0] * fastest:
        note = f"{spin:g} is twice the ball spin, as many makers list it, so {spin / 2:g} is used"
        return known(name, given._replace(spin=spin / 2), note)
    return known(name, given)


def _rounding(order: float) -> float:
    """Half of the last decimal place that was written."""
    return 0.5 * 10.0 ** -len(str(float(order)).partition(".")[2])
