"""The sample rate, from a time column, a header and the user's `--rate`, which must agree."""

import math
from dataclasses import replace

from edge.formats import labels
from edge.formats.contents import FileRate, Unreadable
from edge.formats.stamps import DAY_S
from edge.formats.timebase import TimeStep, simplest_hz

RATES_HZ = (1.0, 10e6)
RATE_TOLERANCE = 1e-3
_MAX_ERROR = 0.01
# A header's interval is often rounded to two digits.
_HEADER_TOLERANCE = 0.03
# What a time column that states no unit may be in. Spreadsheets count days.
_UNITS_S = (*labels.SECONDS.values(), DAY_S)


def of_column(step: TimeStep, unit_s: float, is_counter: bool) -> FileRate:
    """`unit_s` is NaN where the column has no unit. Then seconds are believed only at a likely rate."""
    possible = [1 / (step.size * unit) for unit in _UNITS_S if math.isnan(unit_s) and not is_counter]
    if math.isnan(unit_s) and not 100 <= 1 / step.size <= 1e6:
        rates = {unit: float(f"{1 / step.size / s:.4g}") for unit, s in labels.SECONDS.items() if s <= 1}
        readings = ", ".join(f"{hz:g} Hz if in {unit}" for unit, hz in rates.items() if 1 <= hz < 1e6)
        doubt = f"its time column, in steps of {step.size:.4g}, has no unit{readings and f' ({readings})'}"
        return FileRate(None, doubt, step.error, possible, abs(step.size - 1) <= step.error + 1e-9)
    hz = 1 / step.size / (1 if math.isnan(unit_s) else unit_s)
    if step.error > _MAX_ERROR:
        # If the times were written in bursts, any rate is possible.
        possible = [hz, *possible] if step.error < 0.5 else []
        doubt = f"its times are too coarse or uneven (about {hz:,.0f} Hz)"
        return FileRate(None, doubt, step.error, possible)
    return FileRate(simplest_hz(hz, step.error), "the time column", step.error, possible)


def with_header(column: FileRate, facts: labels.Facts, trust_column: bool) -> tuple[FileRate, list[str]]:
    """The rate and any note. LabVIEW's header stays when rows are thinned, so there the column is trusted."""
    if not (stated := labels.stated_rate(facts)):
        return column, []
    hz, error, key = simplest_hz(*stated[:2]), *stated[1:]
    if not column.hz or (apart := abs(hz / column.hz - 1)) <= column.error:
        return FileRate(hz, f"the file's {key.strip()!r}", error), []
    clash = f"{key!r} gives {hz:g} Hz but the time column {column.hz:g} Hz"
    if apart <= _HEADER_TOLERANCE + error or trust_column:
        return column, [f"{clash}, which is believed"] * (apart > _HEADER_TOLERANCE + error)
    # A time column with no unit may be in one that fits the header.
    possible = [each for each in column.possible_hz if abs(each / hz - 1) <= _HEADER_TOLERANCE]
    return replace(column, hz=None, origin=clash, possible_hz=[column.hz, *possible]), []


def with_given(rate: FileRate, given_hz: float | None) -> tuple[float, str, list[str]]:
    """The rate, where it is from, and any doubt about it."""
    if rate.hz is not None and not RATES_HZ[0] <= rate.hz <= RATES_HZ[1]:
        raise Unreadable(f"{rate.hz:g} samples a second, from {rate.origin}, is no rate for a waveform")
    if given_hz is None:
        if rate.hz is None:
            raise Unreadable(f"no sample rate: {rate.origin}; give it with --rate HZ")
        return float(f"{rate.hz:.12g}"), rate.origin, []  # 1 / 0.00019999999999999998 is 5,000.
    allowed, option = [*filter(None, [rate.hz]), *rate.possible_hz], f"--rate {given_hz:g}"
    if any(abs(given_hz / hz - 1) <= RATE_TOLERANCE + rate.error for hz in allowed):
        return float(given_hz), f"--rate, which agrees with {rate.origin if rate.hz else 'its times'}", []
    if not allowed or rate.may_count_rows:
        doubts = [f"check {option}: {rate.origin}, so it is taken to count rows"] if allowed else []
        return float(given_hz), "--rate", doubts
    if rate.hz:
        raise Unreadable(f"{option} contradicts the {rate.hz:g} Hz from {rate.origin}; leave it out")
    raise Unreadable(f"{option} contradicts the file: {rate.origin}; correct the rate, or delete that column")
