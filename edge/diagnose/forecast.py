"""How long until a growing level is severe.

Lines through the level, over several periods that end now, give its rate of growth. What follows depends on
the fault. Dust settles at a steady rate, so unbalance goes on in a straight line. Damage grows faster as it
gets larger, like a crack by Paris' law. With a relative rate r in proportion to the level to the power k,
the time from a level to the severe one is (1 − (level / severe)^k) / (k r).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edge.config.kinds import KINDS
from edge.diagnose import damage
from edge.diagnose.baseline.law import SAME_SPEED
from edge.diagnose.record import BEAT_S, Reading
from edge.diagnose.sensor import Sensor
from edge.records import Finding, Forecast

FEWEST_READINGS = 9
SPEEDING_UP = 1.5
"""Tuned on the IMS bearing and three of FEMTO's. It is the power k for damage."""
SOONEST_SHARE = 0.2
"""Tuned on the same bearings. The soonest time for damage is this share of what the steepest line gives."""
LINEAR_SOONEST_SHARE = 0.5
"""Convention. Dust may settle twice as fast as it has done, so the soonest time is at most this share."""
NEW_HIGH_PERIODS = 8
"""Derived: how far back earlier highs count.

For a rise of three hours it reaches the day before, but seldom an older bearing's failure.
"""
CLEANED = 0.5
"""Convention. Load does not halve an unbalance, so at this share of its present level the rotor was clean."""
SHORTEST_GROWTH_S = 40.0
"""Derived: ten frames, so that one step is not spread over the whole period."""
GROWTH_A_THIRD = 1.06
"""Derived: steady levels move by 3 %, so a growing one rises by twice that from one third to the next."""

_WEARING = frozenset(name for name, kind in KINDS.items() if kind.group == "rotor") - {"stall"}


class Growth(NamedTuple):
    """Over one period and for each hour: `rate` in the level's logarithm, and `slope` in the level itself."""

    rate: float
    slope: float


def with_forecasts(
    found: Sequence[Finding], sensors: Sequence[Sensor], alarms: Sequence[Finding], renew: bool
) -> list[Finding]:
    """Forecasts the growth of faults. On a healthy fan only the load grows, so it gets none.

    A forecast holds until `renew`.
    """
    by_name = {sensor.name: sensor for sensor in sensors if sensor.speed.settled}
    severe = {(each.kind, each.channel) for each in (*found, *alarms) if each.severity == "severe"}
    for sensor in by_name.values() if renew else ():
        sensor.record.recent.forecasts.clear()
    return [
        replace(each, forecast=_of_finding(each, by_name[each.channel]))
        if each.channel in by_name and not each.supports and (each.kind, each.channel) not in severe
        else each
        for each in found
    ]


def _of_finding(finding: Finding, sensor: Sensor) -> Forecast | None:
    channel, readings, made = sensor.channel, sensor.record.readings, sensor.record.recent.forecasts
    wears = finding.kind == "velocity" or finding.kind in _WEARING
    if (level := "envelope" if finding.damage else "velocity" if wears else None) in made or not level:
        return made.get(level or "")
    if level == "envelope" and (grades := damage.grades(sensor)):
        made[level] = forecast(readings, level, "envelope_g", grades[-1], channel.in_g(1) or 1)
    elif level == "velocity" and channel.calibrated:
        linear = {claim.cause for claim in sensor.claims if claim.checks} & _WEARING == {"unbalance"}
        made[level] = forecast(readings, level, "velocity_mm_s", sensor.limits.mm_s.shutdown, linear=linear)
    return made.get(level)


def forecast(
    readings: Sequence[Reading],
    level: str,
    indicator: str,
    severe: float,
    scale: float = 1.0,
    linear: bool = False,
) -> Forecast | None:
    """None unless `level`, a field of the readings, is truly growing at the latest reading's speed.

    `indicator` is its tag, and `scale` takes it to the tag's unit. A `linear` fault does not speed up.
    """
    if len(readings) < FEWEST_READINGS:
        return None
    table = np.array(readings)
    hours, rpms, levels = table[:, 0], table[:, 1], table[:, Reading._fields.index(level)]
    alike = (abs(rpms - rpms[-1]) <= SAME_SPEED * rpms[-1]) & (levels > 0)
    ages, logs = hours[-1] - hours[alike], np.log(levels[alike])
    if len(logs) < FEWEST_READINGS or (now := math.exp(np.median(logs[-3:]))) >= severe:
        return None
    # A beat with a twin raises the velocity for half of its period.
    shortest_h = (2 * BEAT_S if level == "velocity" else SHORTEST_GROWTH_S) / 3600
    cleaned_h = ages[logs < math.log(CLEANED * now)].min(initial=math.inf) if linear else math.inf
    if not (growing := _growths(ages, logs, shortest_h, cleaned_h)):
        return None
    rates, slopes = np.array(growing).T.tolist()
    slope = float(np.median(slopes))
    # The median of three readings is as old as the middle one, which in a history of snapshots may be days.
    if linear and (now := min(now + slope * float(ages[-2]), math.exp(logs[-3:].max()))) >= severe:
        return None
    left = (1 - (now / severe) ** SPEEDING_UP) / SPEEDING_UP
    if linear:
        likely_h, doubling_h = (severe - now) / slope, now / slope
        soonest_h = min(left * now / max(slopes), LINEAR_SOONEST_SHARE * likely_h)
    else:
        rate = float(np.median(rates))
        likely_h, doubling_h = left / rate, math.log(2) / rate
        soonest_h = SOONEST_SHARE * left / max(rates)
    return Forecast(soonest_h, likely_h, indicator, doubling_h, scale * now, scale * severe)


def _quantile(values: np.ndarray, shares: ArrayLike) -> Any:
    """As `np.quantile`, in a tenth of its time. A history needs dozens for each snapshot."""
    return np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values))


def _growths(ages: np.ndarray, logs: np.ndarray, shortest_h: float, cleaned_h: float) -> list[Growth]:
    """The rates of growth over the whole history, its later half, and so on.

    A period counts only if the level has risen to a new high in it. Otherwise a load that comes and goes
    would look like a trend. Highs from before `cleaned_h` do not count.
    """
    growths, period = [], float(ages[0])
    while period >= shortest_h and np.count_nonzero(ages <= period) >= FEWEST_READINGS:
        before = logs[(ages > period) & (ages <= min(NEW_HIGH_PERIODS * period, cleaned_h))]
        growths.append(_growth(ages, logs, period, _quantile(before, 0.95) if len(before) else -math.inf))
        period /= 2
    return [each for each in growths if each]


def _growth(ages: np.ndarray, logs: np.ndarray, period: float, earlier_high: float) -> Growth | None:
    """The rate of growth, by Tukey's line through the medians of thirds.

    Most of each third must lie above most of the one before, and the last may not be flat. So neither scatter
    nor one step is a trend.
    """
    thirds = [(ages >= period * part / 3) & (ages <= period * (part + 1) / 3) for part in (2, 1, 0)]
    if min(map(np.count_nonzero, thirds)) < 2:
        return None
    low, median, high = np.array([_quantile(logs[third], [0.2, 0.5, 0.8]) for third in thirds]).T
    if median[2] <= earlier_high:
        return None
    steps = np.diff(median)
    rising = (low[1:] - high[:-1]).min() >= 0 and high[2] - low[2] >= 0.2 * steps[1]
    if not rising or steps.min() < math.log(GROWTH_A_THIRD):
        return None
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(logs[ages <= period], 3), axis=1)
    if np.diff(smooth).max() > 0.7 * steps.sum():
        return None
    hours = float(np.median(ages[thirds[0]]) - np.median(ages[thirds[2]]))
    return Growth((median[2] - median[0]) / hours, (math.exp(median[2]) - math.exp(median[0])) / hours)
