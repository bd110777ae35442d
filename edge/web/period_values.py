"""Figures that sum up a period's trends."""

import numpy as np
from numpy.typing import NDArray

from edge.store.trends import COUNT, HIGH, LOW, MEAN, Trend, near_speed
from edge.tags import Tag
from edge.web.figure import Range

END_SHARE = 0.02
"""The share of a trend whose median is a value's start, or its end."""
FEWEST_END_SPANS = 3
"""The fewest spans in such a median, so that one knock cannot be the start or the end."""
END_PARTS = 10
"""A trend is cut into this many parts, to find a speed that was run in both the first and the last."""
LEVEL_UNITS = ("g", "mm/s")
"""The units of the values whose change is given as a percentage."""
LONGEST_STEP_S = 60
"""The longest time from one stored value to the next, which is the limit of `mqtt.publish_s`."""


def watched_and_running_s(trend: Trend, period: Range) -> tuple[float, float]:
    """A fan that is not known to be stopped is watched only while one of its sensors is good."""
    analysed_s, stopped = _analysed_s(trend, period), np.nan_to_num(trend.shares("state").get("stopped", 0))
    sensors = {each.tag for each in trend.series if each.tag.endswith("/sensor")}
    good = [
        np.nan_to_num(shares.get("good", 0 * analysed_s)) for tag in sensors if (shares := trend.shares(tag))
    ]
    running = np.minimum(1 - stopped, np.max(good, axis=0) if good else 1)
    return float((analysed_s * (stopped + running)).sum()), float((analysed_s * running).sum())


def starts(trend: Trend) -> int | None:
    """The counter's growth over the period. It may have been set back on the way."""
    counts = trend.numbers("starts")
    counts = counts[np.isfinite(counts[:, HIGH])]
    return int(np.diff(counts[:, HIGH], prepend=counts[0, LOW]).clip(0).sum()) if len(counts) else None


def usual_rpm(trend: Trend) -> float | None:
    """The speed at which to compare: the one held most at both ends of the trend, or else most in all."""
    speeds = trend.numbers("rpm")
    steady = speeds[(speeds[:, LOW] > 0) & near_speed(speeds, speeds[:, MEAN])]
    if not len(steady):
        return None
    end = max(len(steady) // END_PARTS, 1)

    def times_held(rpm: float) -> tuple[int, int]:
        held = near_speed(steady, rpm)
        return min(held[:end].sum(), held[-end:].sum()), held.sum()

    candidates = np.percentile(steady[:, MEAN], np.arange(101), method="nearest")
    alike = steady[near_speed(steady, max(candidates.tolist(), key=times_held)), MEAN]
    return float(np.median(alike))


def last_stretch(trend: Trend, period: Range) -> Range:
    """The period from just before the last span that has a number."""
    numbers = [column for column, each in enumerate(trend.series) if each.unit in LEVEL_UNITS]
    known_s = trend.start_s[np.isfinite(trend.cells[:, numbers, MEAN]).any(axis=1)]
    return max(float(known_s.max(initial=0)) - trend.span_s, period[0]), period[1]


def ends(whole: Trend, last: Trend, tag: Tag) -> Range | None:
    """The value at the start and at the end. `last` is finer, so that a failure in the last hour shows."""
    means, last_means = (_known(each.numbers(tag.name)[:, MEAN]) for each in (whole, last))
    if not len(means):
        return None
    return _first(means), _first((last_means if len(last_means) else means)[::-1])


def _known(values: NDArray[np.float32]) -> NDArray[np.float32]:
    return values[np.isfinite(values)]


def _first(values: NDArray[np.float32]) -> float:
    return float(np.median(values[: max(int(END_SHARE * len(values)), FEWEST_END_SPANS)]))


def last_word(trend: Trend, tag: str) -> str | None:
    """What a text was for most of the last span in which it had a value."""
    if not (shares := trend.shares(tag)):
        return None
    last = np.flatnonzero(np.isfinite(next(iter(shares.values()))))[-1]
    return max(shares, key=lambda word: shares[word][last])


def _analysed_s(trend: Trend, period: Range) -> NDArray[np.float64]:
    """The seconds of each span in which frames were analysed.

    `daq_ok` is stored whenever the daemon runs, so its count tells a whole span from a part of one.
    """
    stored = np.nan_to_num(trend.numbers("daq_ok")[:, COUNT])
    if not stored.any():
        return np.zeros(len(stored))
    states = [column for column, each in enumerate(trend.series) if each.tag == "state"]
    analysed = np.nansum(trend.cells[:, states, COUNT], axis=1)
    whole = np.percentile(stored[stored > 0], 75, method="higher")
    # A span that lacks one value is still whole, because values do not come in step with the spans.
    share = analysed / np.where(stored + 1 >= whole, np.maximum(stored, 1), whole)
    # Values may be published less often than once a span. A real gap has a blank span, which ends this one.
    steps_s = np.diff(trend.start_s, append=trend.start_s[-1] + trend.span_s)
    covered_s = np.where(steps_s <= trend.span_s + LONGEST_STEP_S, steps_s, trend.span_s)
    inside_s = np.minimum(trend.start_s + covered_s, period[1]) - np.maximum(trend.start_s, period[0])
    return np.minimum(share * covered_s, inside_s.clip(0))
