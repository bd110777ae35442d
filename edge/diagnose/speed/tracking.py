"""Follows the shaft's lines from frame to frame. A fan is heavy, so another speed needs proof.

A neighbour, a stall cell and a motor behind belts all have lines like a shaft's. Three things tell them from
the fan: they lack its blade pass, they stood beside its lines before, and its noise does not fit their speed.
"""

import math
from typing import NamedTuple

from edge.config import Config
from edge.diagnose.baseline.law import LEAST_POWER
from edge.diagnose.speed.noise import Noise
from edge.diagnose.speed.search import (
    MISTAKEN,
    ON_A_DRIVE,
    SAME_SPEED,
    follows,
    has_fundamental,
    is_same_speed,
    shaft_search,
)
from edge.dsp.shaft import Comb

REMEMBERED_S = 120.0
"""Convention. The last speed guides the search for this long, while a ramp or a blast hides the lines."""
NOISE_ERROR = 1.5
"""Derived: a fan that has half of its usual noise at some speed is under this ratio faster than it sounds."""
SLOWED_LEVEL = 0.85
"""Derived: the bearing noise of a fan that has slowed by a tenth."""


class Seen(NamedTuple):
    """A frame that showed the shaft. `foreign_hz` are the lines of other sources that stood beside it."""

    end_s: float = -math.inf
    hz: float = 0.0
    rolling: float = 0.0
    flow: float = 0.0
    has_blade_pass: bool = False
    foreign_hz: tuple[float, ...] = ()


class Tracker:
    """The search in one frame, guided by the `last` that showed the shaft.

    `search` is on one shaft, which turns `ratio` times as fast as the fan. Combs have that shaft's speed.
    """

    def __init__(self, config: Config, noise: Noise, end_s: float, last: Seen, nominal_hz: float) -> None:
        # A slow speed is no guide once the fan has the noise of a far faster one.
        outrun = 0 < 2 * last.hz < nominal_hz and 2 * last.hz < (noise.speed_hz(nominal_hz) or 0)
        self.last = Seen() if outrun or end_s - last.end_s >= REMEMBERED_S else last
        self.noise, self.nominal_hz, self._end_s = noise, nominal_hz, end_s
        spectra = {each.name: each.spectrum for each in noise.channels}
        self.search, self.ratio = shaft_search(spectra, config, self.last.foreign_hz)

    @property
    def has_slowed(self) -> bool:
        """A damaged bearing's noise comes and goes, so the air's must have fallen too."""
        return self.noise.rolling < SLOWED_LEVEL * self.last.rolling and self.noise.flow < self.last.flow

    def find(self, commanded_hz: float | None) -> Comb | None:
        return self._near_the_drives(commanded_hz) if commanded_hz else self._from_the_last()

    def _from_the_last(self) -> Comb | None:
        holds = self.last.hz and not self.has_slowed and self.noise.is_intact(self.last.hz)
        held = self.search.in_part(self.last.hz * self.ratio) if holds else None
        found = self._anywhere(self.nominal_hz or self.last.hz, self.last.hz)
        return found if found and self._is_the_fan(found, held, self.last.hz) else held

    def _near_the_drives(self, commanded_hz: float) -> Comb | None:
        """The drive's speed is searched first, because a neighbour may be plainer than the fan."""
        told_hz = commanded_hz * self.ratio
        if has_fundamental(near := self.search.near(told_hz, SAME_SPEED)):
            return near
        held = self.search.in_part(told_hz, SAME_SPEED[1] - 1) if self.noise.is_intact(commanded_hz) else None
        found = wider = self.search.near(told_hz, MISTAKEN)
        if not has_fundamental(wider):
            found = self._anywhere(self.nominal_hz or commanded_hz, commanded_hz)
        moved = found and has_fundamental(found) and self._is_the_fan(found, held, commanded_hz)
        return found if moved else held or wider

    def may_turn_at(self, hz: float) -> bool:
        """Whether the noise allows this speed. A fan that is suddenly much slower is quieter too."""
        return self.has_slowed if hz < MISTAKEN[0] * self.last.hz else self.noise.is_intact(hz)

    def is_plain(self, comb: Comb | None) -> bool:
        return bool(comb and (has_fundamental(comb) or self.search.has_blade_pass(comb)))

    def seen(self, hz: float, comb: Comb | None, commanded_hz: float | None) -> Seen:
        """What to remember of this frame. Other lines are foreign only if the speed has a second witness."""
        has_blade_pass = bool(comb and self.search.has_blade_pass(comb))
        sure = has_blade_pass or is_same_speed(hz, commanded_hz or self.nominal_hz)
        foreign_hz = self._lines_beside(hz) if sure else ()
        lately = self.last.has_blade_pass and is_same_speed(hz, self.last.hz)
        return Seen(
            self._end_s, hz, self.noise.rolling, self.noise.flow, has_blade_pass or lately, foreign_hz
        )

    def confirmed(self) -> Seen:
        """What to remember of a frame that only agrees with the last speed."""
        return self.last._replace(end_s=self._end_s, foreign_hz=self._lines_beside(self.last.hz))

    def _lines_beside(self, hz: float) -> tuple[float, ...]:
        lines = self.search.lines_beside(hz * self.ratio, self.nominal_hz * self.ratio)
        return lines if lines and self.noise.is_intact(hz) else ()

    def _anywhere(self, full_hz: float, expected_hz: float) -> Comb | None:
        """Lines that are too fast for the noise are a neighbour's, or the harmonics of a slow fan."""
        search, ratio, last_hz = self.search, self.ratio, expected_hz * self.ratio
        comb = search.around(full_hz * ratio, last_hz or None)
        if not (comb and (rough_hz := self.noise.speed_hz(full_hz))):
            return comb
        too_fast = comb.hz > NOISE_ERROR * rough_hz * ratio
        if too_fast or not self.noise.is_intact(comb.hz / ratio):
            slower = search.near(rough_hz * ratio, (1 / ON_A_DRIVE[1], ON_A_DRIVE[1]))
            usual = any(is_same_speed(comb.hz / ratio, each) for each in (full_hz, expected_hz))
            doubtful = too_fast and not usual and (not has_fundamental(comb) or search.may_be_double(comb))
            return slower if has_fundamental(slower) else None if doubtful else comb
        return self._at_full_speed(comb, full_hz, rough_hz) or comb

    def _at_full_speed(self, slow: Comb, full_hz: float, rough_hz: float) -> Comb | None:
        """The lines at full speed, if the noise is nearer to that than to slower ones with no blade pass."""
        hz = slow.hz / self.ratio
        if hz > MISTAKEN[0] * full_hz or rough_hz**2 < hz * full_hz or self.search.has_blade_pass(slow):
            return None
        full = self.search.near(full_hz * self.ratio)
        is_a_harmonic = full and is_same_speed(full.hz, round(full.hz / slow.hz) * slow.hz)
        return full if has_fundamental(full) and not is_a_harmonic else None

    def _has_gone_to(self, hz: float, held: Comb | None) -> bool:
        """Without a blade pass, only the noise can show that the speed has changed."""
        if is_same_speed(hz, self.last.hz) or not self.last.hz:
            return not held
        least_change = (hz / self.last.hz) ** LEAST_POWER * self.last.rolling
        if hz < self.last.hz:
            return not held and self.noise.rolling < least_change
        at_full_speed = self.noise.is_intact(hz) and is_same_speed(hz, self.nominal_hz)
        return at_full_speed or (not held and self.noise.rolling > least_change)

    def _is_the_fan(self, found: Comb, held: Comb | None, expected_hz: float) -> bool:
        """`held` is what is left of the fan's lines at the expected speed."""
        search, hz = self.search, found.hz / self.ratio
        if follows(found, expected_hz * self.ratio) and (not held or self.is_plain(found)):
            return True
        # A slower fan is not noisier, so that line is a stall cell.
        stalled = hz < MISTAKEN[0] * (expected_hz or self.nominal_hz) and self.noise.is_raised(hz)
        if not search.has_blade_pass(found):
            return not (stalled or self.last.has_blade_pass) and self._has_gone_to(hz, held)
        if stalled:
            return not held and search.is_exact(found)
        return not held or search.outweighs(found, held)
