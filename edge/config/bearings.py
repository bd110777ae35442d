"""Bearings by catalogue number, by geometry or by orders."""

import math
import re
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from edge.config.section import Positive, Section


class Orders(NamedTuple):
    """A bearing's frequencies over the speed of its shaft. A damaged ball strikes twice each spin."""

    inner: float
    outer: float
    spin: float
    cage: float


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


def _listed(number: str) -> str:
    """The catalogue's name for a number as people write it, such as `SKF 6205-2RS`."""
    for name in CATALOGUE:
        spelling = "[- ]?".join(re.findall(r"\d+|\D+", name))
        if re.search(rf"(?<![A-Z\d]){spelling}(?!\d)|(?<=SKF){spelling}(?!\d)", number.upper()):
            return name
    raise ValueError(
        f"bearing {number!r} is not in the catalogue ({', '.join(CATALOGUE)}); give its orders or geometry"
    )


def _possible(given: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    orders = Orders(*given)
    if not (orders.cage < 1 < orders.outer <= orders.inner <= 100 and orders.cage < orders.spin <= 100):
        raise ValueError(
            "orders are multiples of shaft speed, not Hz, and go inner race, outer race, ball spin, cage,"
            " as in 5.415, 3.585, 2.357, 0.398"
        )
    return given


CatalogueNumber = Annotated[str, Field(max_length=64, coerce_numbers_to_str=True), AfterValidator(_listed)]
GivenOrders = Annotated[tuple[Positive, Positive, Positive, Positive], AfterValidator(_possible)]


class Geometry(Section):
    """A bearing's insides, from its maker."""

    elements: Annotated[int, Field(ge=3, le=100)]
    """Balls or rollers in one row."""
    element_mm: Positive
    """Diameter of one ball or roller."""
    pitch_mm: Positive
    """Diameter of the circle through their centres."""
    contact_deg: Annotated[float, Field(ge=0, le=90)] = 0.0
    """Contact angle."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not self.pitch_mm / 100 < self.element_mm < math.pi * self.pitch_mm / self.elements:
            raise ValueError("those elements do not fit that pitch circle; give both diameters in mm")
        return self


class Bearing(Section):
    """One bearing, given in one of three ways."""

    bearing: CatalogueNumber | None = None
    """The bearing's catalogue number: 6203, 6205, UER204 or ZA-2115."""
    geometry: Geometry | None = None
    """Or its geometry, as in `{ elements = 9, element_mm = 7.94, pitch_mm = 39.04 }`."""
    orders: GivenOrders | None = None
    """Or its inner race, outer race, ball spin and cage frequencies, over the speed of its shaft."""

    @model_validator(mode="after")
    def _given_once(self) -> Self:
        if self.geometry and self.orders:
            raise ValueError("give the bearing's geometry or its orders, not both")
        return self

    @property
    def bearing_orders(self) -> Orders | None:
        """Orders and geometry describe the very bearing, so they outrank a catalogue number."""
        if self.orders:
            return Orders(*self.orders)
        if size := self.geometry:
            return orders_from(size.elements, size.element_mm, size.pitch_mm, size.contact_deg)
        return CATALOGUE[self.bearing] if self.bearing else None
