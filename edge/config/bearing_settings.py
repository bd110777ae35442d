"""The settings that say which bearings a sensor hears."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from edge.config.bearings import Bearing, Orders, checked, known, orders_from
from edge.config.catalogue import look_up
from edge.config.catalogue_file import read_catalogue
from edge.config.designations import find_designations
from edge.config.section import ConfigSection, Positive

MAX_BEARINGS = 6
"""The most bearings for one sensor. Each adds lines, and with too many, any line would match one."""


def _joined(names: Any) -> Any:
    return ", ".join(map(str, names)) if isinstance(names, list | tuple) else names


def _flat(orders: Any) -> Any:
    nested = isinstance(orders, list | tuple) and all(isinstance(each, list | tuple) for each in orders)
    return [order for each in orders for order in each] if nested else orders


def _in_fours(orders: tuple[float, ...]) -> list[Orders]:
    return [Orders(*orders[at : at + 4]) for at in range(0, len(orders), 4)]


class Geometry(ConfigSection):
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


class BearingSettings(ConfigSection):
    """The bearings at one place, given in one of three ways."""

    bearing: (
        Annotated[str, Field(max_length=200, coerce_numbers_to_str=True), BeforeValidator(_joined)] | None
    ) = None
    """The bearing's designation, such as `"6316"`, or a list of them. `"sleeve"` is a plain bearing."""
    geometry: Geometry | None = None
    """Or its geometry, as in `{ elements = 9, element_mm = 7.94, pitch_mm = 39.04 }`."""
    orders: Annotated[tuple[Positive, ...], BeforeValidator(_flat)] | None = None
    """Or `[inner, outer, ball spin, cage]` as multiples of its shaft's speed, or a list of such lists."""

    @field_validator("orders")
    @classmethod
    def _possible(cls, orders: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if orders is not None and (not orders or len(orders) % 4):
            raise ValueError("give four numbers for each bearing: inner race, outer race, ball spin, cage")
        for four in _in_fours(orders or ()):
            checked("", four)
        return orders

    @model_validator(mode="after")
    def _given_once(self) -> Self:
        if self.geometry and self.orders:
            raise ValueError("give the bearing's geometry or its orders, not both")
        described = len(self.orders) // 4 if self.orders else int(bool(self.geometry))
        if described and len(find_designations((self.bearing or "").upper())) > described:
            raise ValueError("more bearings are named than described; give a list of orders for each")
        return self

    @property
    def _is_sleeve(self) -> bool:
        return (self.bearing or "").strip().casefold() == "sleeve" and not (self.orders or self.geometry)

    def _bearings(self, site: tuple[Bearing, ...]) -> tuple[Bearing, ...]:
        """The bearings that the settings describe.

        If orders or geometry are given, a designation is only a name.
        """
        if self.orders:
            name = (self.bearing or "") if len(self.orders) == 4 else ""
            return tuple(checked(name, four) for four in _in_fours(self.orders))
        if size := self.geometry:
            orders = orders_from(size.elements, size.element_mm, size.pitch_mm, size.contact_deg)
            return (known(self.bearing or "", orders),)
        return () if self.bearing is None or self._is_sleeve else look_up(self.bearing, site)


class MachineBearings(BearingSettings):
    """The bearings of every sensor that names none, and the site's catalogue."""

    catalogue: Path | None = None
    """Your spreadsheet, with the columns bearing, inner, outer, spin and cage."""

    _site: tuple[Bearing, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _read_catalogue(self) -> Self:
        self._site = read_catalogue(self.catalogue) if self.catalogue else ()
        return self

    def is_sleeve_at(self, sensor: BearingSettings | None = None) -> bool:
        return self._given_at(sensor)._is_sleeve

    def _given_at(self, sensor: BearingSettings | None) -> BearingSettings:
        return sensor if sensor and (sensor.bearing is not None or sensor.orders or sensor.geometry) else self

    def bearings_at(self, sensor: BearingSettings | None = None) -> tuple[Bearing, ...]:
        """The sensor's own bearings, or else the machine's. Empty if none are given."""
        bearings = self._given_at(sensor)._bearings(self._site)
        if len(bearings) > MAX_BEARINGS:
            raise ValueError(f"one sensor can tell at most {MAX_BEARINGS} bearings apart")
        return bearings
