"""The standards' velocity limits, as vendors' manuals quote them."""

from dataclasses import dataclass
from typing import NamedTuple

from edge.config.machine import Machine, Standard


class Boundaries(NamedTuple):
    """In mm/s RMS, between the zones A, B, C and D."""

    as_new: float
    alarm: float
    shutdown: float


STANDARDS: dict[Standard, dict[str, Boundaries]] = {
    "14694-BV-3": {"rigid": Boundaries(4.5, 7.1, 9.0), "flexible": Boundaries(6.3, 11.8, 12.5)},
    "14694-BV-4": {"rigid": Boundaries(2.8, 4.5, 7.1), "flexible": Boundaries(4.5, 7.1, 11.2)},
    "20816-3-medium": {"rigid": Boundaries(1.4, 2.8, 4.5), "flexible": Boundaries(2.3, 4.5, 7.1)},
    "20816-3-large": {"rigid": Boundaries(2.3, 4.5, 7.1), "flexible": Boundaries(3.5, 7.1, 11.0)},
}
LARGE_KW = 300
SLOW_RPM = 600


@dataclass(frozen=True, slots=True)
class Limits:
    mm_s: Boundaries
    source: str

    def zone(self, velocity_mm_s: float) -> str:
        return "ABCD"[sum(velocity_mm_s > boundary for boundary in self.mm_s)]


def velocity_limits(machine: Machine) -> Limits:
    """An unknown mounting counts as flexible, but alarms where ISO 20816-3 would for any machine."""
    if machine.velocity_limits_mm_s:
        return Limits(Boundaries(*machine.velocity_limits_mm_s), "the site's setting")
    standard = machine.standard or ("20816-3-large" if (machine.power_kw or 0) > LARGE_KW else "14694-BV-3")
    if machine.mounting:
        return Limits(STANDARDS[standard][machine.mounting], f"ISO {standard}, {machine.mounting} mounting")
    flexible = STANDARDS[standard]["flexible"]
    capped = flexible._replace(alarm=min(flexible.alarm, STANDARDS["20816-3-large"]["flexible"].alarm))
    return Limits(capped, f"ISO {standard}, mounting not given")


def lowest_hz(nominal_rpm: float | None) -> float:
    """Where the velocity band begins."""
    return 2.0 if nominal_rpm and nominal_rpm <= SLOW_RPM else 10.0
