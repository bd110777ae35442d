"""For each housing and fault, the smallest size that alarms."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from edge.analysis.proof.faults import ADDED_FAULTS, HousingShaft
from edge.analysis.proof.loop import Loop
from edge.analysis.proof.trials import AddedSignal, Detection, Trials
from edge.config import Config
from edge.diagnose.limits import limits_of
from edge.diagnose.scope import machine_at, scope_of_reading
from edge.records import Samples

STEP = 2 ** (1 / 3)
"""Each size is this many times the one before."""
STEPS_BELOW = {"mm/s": 15, "g": 31}
"""The smallest size that is tried lies this many steps below the alarm limit."""
STEPS_ABOVE = 6
"""The largest size that is tried lies this many steps above the alarm limit."""
COARSE_STEPS = 3
"""A fault that is missed at the limit is first tried at sizes that are this many steps apart."""
ADDED_S = 40.0
"""An added signal is made for at least this long. It lasts whole loops, so its lines keep their phase."""


class HousingFault(NamedTuple):
    """`channels` are the sensors of one housing, radial ones first."""

    channels: tuple[str, ...]
    fault: str


@dataclass(frozen=True, slots=True)
class Outcome:
    """`smallest` is None if no size alarms. `needs` says what would let the fault be seen or named.

    `in_alarm` says that the fan has this fault already, so it was not added.
    """

    case: HousingFault
    limit: float
    smallest: float | None = None
    at_smallest: Detection | None = None
    at_limit: Detection | None = None
    needs: str | None = None
    in_alarm: bool = False

    @property
    def unit(self) -> str:
        return ADDED_FAULTS[self.case.fault].unit

    @property
    def missed(self) -> bool:
        return not (self.at_limit or self.in_alarm)

    def as_json(self) -> dict[str, Any]:
        least, most = self.at_smallest, self.at_limit
        return {
            "channel": self.case.channels[0],
            "housing": list(self.case.channels),
            "fault": self.case.fault,
            "smallest": self.smallest,
            "unit": self.unit,
            "after_s": least and round(least.after_s, 1),
            "called": least and least.kinds[0],
            "limit": self.limit,
            "missed": self.missed,
            "alarms_at_limit": list(most.kinds) if most else [],
            "in_alarm": self.in_alarm,
            "needs": self.needs,
        }


class SizeSearch:
    """Lists the faults to try on one fan, and finds the outcome of each."""

    def __init__(self, config: Config, loop: Loop, trials: Trials) -> None:
        self._config, self._loop, self._trials = config, loop, trials
        self.scope = scope_of_reading(config, trials.reading)
        self._levels = {each.channel: each for each in trials.reading.levels}
        self._rows = {each.name: row for row, each in enumerate(loop.stream.channels)}
        self._turns = cache(self._follow_shaft)

    @property
    def cases(self) -> list[HousingFault]:
        """Each housing with each fault, but for the faults of parts that it does not have."""
        return [
            HousingFault(
                tuple(sorted(names, key=lambda name: self._config.sensor(name).direction == "axial")), fault
            )
            for names, needs in self.scope.needs.items()
            for fault in ADDED_FAULTS
            if not (need := needs[fault]) or need.applies
        ]

    def outcome(self, case: HousingFault) -> Outcome:
        limits, unit = limits_of(self._config, case.channels[0]), ADDED_FAULTS[case.fault].unit
        limit = limits.mm_s.alarm if unit == "mm/s" else limits.acceleration_g
        if any((case.fault, name) in self._trials.standing for name in case.channels):
            return Outcome(case, limit, in_alarm=True)
        added = self.added(case)
        at_limit = self._trials.detect(added, limit, until=case.fault) if added else None
        found = smallest(self._trials, added, limit, unit, bool(at_limit)) if added else None
        size, at_smallest = found or (None, None)
        return Outcome(case, limit, size, at_smallest, at_limit, self._needs(case, at_smallest, at_limit))

    def added(self, case: HousingFault) -> AddedSignal:
        """The fault's signal at the housing's sensors. A vertical one feels it a quarter of a turn later.

        Nothing is added to a faulty sensor, because that would make it look alive.
        """
        working = [name for name in case.channels if self._works(name)]
        if not working:
            return {}
        fault, first, config = ADDED_FAULTS[case.fault], working[0], self._config
        shaft = HousingShaft(
            self._turns(first),
            self._loop.stream.rate_hz,
            config.daq.lowest_hz,
            self._lines_hz(first),
            machine_at(config, first),
            config.sensor(first).shaft_ratio,
            np.random.default_rng(zlib.crc32(case.fault.encode())),
        )
        radial = fault.make(shaft)
        delay = round(shaft.rate_hz / shaft.hz / 4) * (config.sensor(first).direction != "vertical")
        others = {"axial": fault.axial_share * radial, "vertical": np.roll(radial, delay)}
        return {self._rows[name]: others.get(config.sensor(name).direction, radial) for name in working}

    def _works(self, name: str) -> bool:
        trusted = any(each.channel == name and each.trusted for each in self._trials.reading.frame.sensors)
        return trusted and ("sensor", name) not in self._trials.standing and "1×" in self._lines_hz(name)

    def _lines_hz(self, name: str) -> dict[str, float]:
        return {line.name: line.hz for line in reversed(self._levels[name].markers)}

    def _follow_shaft(self, name: str) -> Samples:
        length = self._loop.samples.shape[1]
        count = length * math.ceil(ADDED_S * self._loop.stream.rate_hz / length)
        return self._loop.turns(self._rows[name], self._lines_hz(name)["1×"], count)

    def _needs(
        self, case: HousingFault, at_smallest: Detection | None, at_limit: Detection | None
    ) -> str | None:
        if at_limit and case.fault in at_limit.kinds:
            return None
        own = next(needs for names, needs in self.scope.needs.items() if case.channels[0] in names)
        if need := own[case.fault]:
            return need.advice
        if not at_limit:
            return "a baseline or lower limits may help; `analyze --explain` lists the checks"
        if at_smallest and case.fault in at_smallest.kinds:
            return None
        return f"when `{at_limit.kinds[0]}` is raised there, have an analyst read the spectra"


def smallest(
    trials: Trials, added: AddedSignal, limit: float, unit: str, alarms_at_limit: bool
) -> tuple[float, Detection] | None:
    """The smallest size that alarms, with its detection. It is found by bisection, to within one step."""

    def size(step: int) -> float:
        return float(f"{limit * STEP**step:.3g}")

    detect: Callable[[int], Detection | None] = cache(lambda step: trials.detect(added, size(step)))
    silent = -STEPS_BELOW[unit] - 1
    # A fault that is missed at the limit may alarm above it, or below it if the input clips.
    coarse = range(silent + 1, STEPS_ABOVE + 1, COARSE_STEPS)
    if (alarming := 0 if alarms_at_limit else next(filter(detect, coarse), None)) is None:
        return None
    while alarming - silent > 1:
        middle = (alarming + silent) // 2
        silent, alarming = (silent, middle) if detect(middle) else (middle, alarming)
    detection = detect(alarming)
    return (size(alarming), detection) if detection else None
