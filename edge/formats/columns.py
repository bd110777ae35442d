"""Which columns of a table are signals, and which one is time."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.formats import labels, rates, scales, start_time
from edge.formats.contents import BLOCK_VALUES, Contents, FileRate, Table, Unreadable, check_signals, is_empty
from edge.formats.shapes import is_ramp, rises
from edge.formats.stamps import DAY_S, split_stamp
from edge.formats.timebase import cut_at_gaps, whole_step
from edge.records import Channel, Samples
from edge.units import ACCELERATIONS, spelling

_HEAD_ROWS = 2**11
_UNIX_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)


@dataclass(frozen=True, slots=True)
class Column:
    """`stamp` is the first cell of a column of dates or times. `channel` is given for a sure signal.

    `common_unit` is that of its group, and applies only if the column is an accelerometer with no unit.
    """

    heading: str = ""
    unit: str | None = None
    stamp: str = ""
    channel: Channel | None = None
    common_unit: str | None = None


@dataclass(frozen=True, slots=True)
class _Time:
    """The sum of `columns`, each times its weight. `unit_s` is NaN where nothing states the unit."""

    columns: Sequence[int]
    unit_s: float = math.nan
    stamp: str = ""
    weights: Sequence[float] = (1.0, 1.0)
    is_counter: bool = False
    wraps: bool = False

    @property
    def clock(self) -> bool:
        """Whether it is a time of day with no date."""
        return bool(self.stamp) and not split_stamp(self.stamp)[0]

    def of(self, rows: Samples) -> Samples:
        return rows[0] if len(rows) == 1 else np.dot(self.weights, rows)

    def rank(self, head: Samples) -> tuple[bool, bool, int]:
        """The sort key of time columns.

        The best one rises, unlike `latency (ms)`. Next comes one that states its unit.
        """
        steps = np.diff(self.of(head[self.columns]))
        up, down = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
        return up > 2 * down, self.unit_s > 0, up

    def beside(self, table: Table, wanted: Sequence[int]) -> Iterator[Samples]:
        """The `wanted` columns, with the time as one more column."""
        for piece in table([*wanted, *self.columns], BLOCK_VALUES):
            piece[len(wanted)] = self.of(piece[len(wanted) :])
            yield piece[: len(wanted) + 1]


def from_columns(
    format: str,
    columns: Sequence[Column],
    table: Table,
    facts: labels.Facts,
    place: Callable[[int], str] = lambda row: f"sample {row + 1}",
    last: Callable[[], tuple[int, Samples] | None] = lambda: None,
    worded: Sequence[str] = (),
) -> Contents:
    """`facts` stand beside the table. `place` names a row for a refusal. `last` is as `Rows.last`.

    `worded` are the headings of the columns that hold text.
    """
    check_signals(len(columns))
    # Beside an H for horizontal, V and A mean vertical and axial, and not volts and amperes.
    if any(c.heading.endswith(("(H)", "/H")) for c in columns):
        columns = [replace(c, heading=re.sub(r" ?[(/]([HVA])\)?$", r" \1", c.heading)) for c in columns]
    if not columns or (head := next(table(range(len(columns)), _HEAD_ROWS * len(columns)), None)) is None:
        raise Unreadable("no signal: it holds no samples")
    times, others = _find_times(columns, head)
    facts = [*facts, *_constants(columns, head, others)]
    others = [c for c in others if not labels.stated_rate([(columns[c].heading, 1)])]
    signals = [c for c in others if is_empty(head[c]).mean() < 0.9]
    sparse = [c for c in others if c not in signals and columns[c].heading]
    common_unit, scale = labels.stated_unit(facts), labels.stated_scale(facts)

    def channel_of(c: int) -> Channel:
        own, channel = _channel(columns[c], None), _channel(columns[c], columns[c].common_unit or common_unit)
        may_rise = own.quantity == "acceleration" and spelling(own.unit or "") not in ACCELERATIONS
        if may_rise and is_ramp(head[c]) and is_ramp(next(table([c], BLOCK_VALUES))[0]):
            return replace(own, quantity="other")
        return replace(channel, unit="counts") if scales.is_counts(channel, head[c], scale) else channel

    channels, rate, step, start = [*map(channel_of, signals)], FileRate(), None, start_time.from_facts(facts)
    if time := max(times, key=lambda time: time.rank(head), default=None):
        ends = (end[0], float(time.of(end[1][time.columns])[0])) if (end := last()) else None
        step = whole_step(map(time.of, table(time.columns, BLOCK_VALUES)), time.clock, ends)
        first = float(next(filter(math.isfinite, time.of(head[time.columns])), 0))
        # Unix time shows its unit by its size. Microseconds since power-on get as large, but give no rate.
        units = _UNIX_UNITS_S if math.isnan(time.unit_s) else [time.unit_s]
        unix_s = next((u for u in units if 1e9 < first * u < 4e9 and step and 1e-6 <= step.size * u <= 1), 0)
        of_day = start_time.StartTime(first, dated=False) if time.stamp and 0 <= first < DAY_S else None
        start = start_time.from_utc_s(first * unix_s) or start_time.from_text(time.stamp) or start or of_day
        still = FileRate(None, "its time column hardly moves")
        rate = rates.of_column(step, unix_s or time.unit_s, time.is_counter) if step else still
        if len(time.columns) == 4 and len(signals) == 2 and not any(c.heading for c in columns):
            format, channels = "FEMTO text", [Channel("horizontal", "g"), Channel("vertical", "g")]
    elif unread := next(filter(labels.time_unit_s, worded), None):
        rate = FileRate(None, f"its column {unread!r} has no times like 2024-03-05 12:30:01.250")
    rate, notes = rates.with_header(rate, facts, format == "LVM")
    notes += [f"left out {columns[c].heading}: its first rows are empty, or nearly" for c in sparse]
    # Beside volts, a gain is only an amplifier's setting.
    counted = any(c.unit == "counts" for c in channels)
    unapplied = scale if counted or re.search("(?i)sensitivity|v/", scale) else ""

    def contents_of(among: Sequence[int], channels: Sequence[Channel]) -> Contents:
        own = Contents(format, channels, lambda rows, values: table([among[r] for r in rows], values), rate)
        if time and step:
            timed = partial(cut_at_gaps, step=step.size, clock=time.clock, place=place, wraps=time.wraps)
            own = replace(own, with_gaps=lambda rows, _: timed(time.beside(table, [among[r] for r in rows])))
        return replace(own, rpm=labels.stated_rpm(facts), start=start, notes=notes, unapplied_scale=unapplied)

    rare = partial(contents_of, sparse, [_channel(columns[c], None) for c in sparse])
    return replace(contents_of(signals, channels), other_clocks=[rare] if sparse else [])


def _find_times(columns: Sequence[Column], head: Samples) -> tuple[list[_Time], list[int]]:
    """The columns that tell time, and those that are neither time nor a row counter."""
    if _is_split_clock(head):
        return [_Time([0, 1, 2, 3], 1.0, "0:0", [3600, 60, 1, 1e-6])], list(range(4, len(columns)))
    times: list[_Time] = []
    counters: list[_Time] = []
    others: list[int] = []
    leading, days = True, [c for c, column in enumerate(columns) if column.stamp and ":" not in column.stamp]
    for c, (column, values) in enumerate(zip(columns, head, strict=True)):
        unit_s, name = labels.time_unit_s(column.heading, column.unit), labels.words(column.heading)
        is_counter, wraps = labels.COUNTER_NAME.fullmatch(name), bool({"counter", "packet"} & {*name.split()})
        leading &= not others or bool(is_empty(head[others[-1]]).mean() > 0.9)
        named = column.heading and (is_counter or re.search(r"\b(time\w*|index)\b", name))
        has_unit = labels.is_unit(labels.describe(column.heading, column.unit).unit or "")
        if column.stamp:
            parts = [c] if split_stamp(column.stamp)[0] else [*days, c]
            times += [] if c in days else [_Time(parts, 1.0, " ".join(columns[p].stamp for p in parts))]
        elif column.channel:
            others.append(c)
        elif labels.is_frequency(column.heading, column.unit) and rises(values) and not times:
            heading = column.heading or column.unit
            raise Unreadable(f"is a spectrum, by its column {heading!r}; export the time waveform")
        elif unit_s and (len(column.heading) not in (1, 2) or rises(values)):
            times.append(_Time([c], unit_s))
        elif wraps and not rises(values):
            continue  # a packet counter that starts again and again
        elif len(columns) == 1 or not (named or (leading and not has_unit)) or not rises(values):
            others.append(c)
        elif is_counter and ((step := np.median(np.diff(values[:100]))) == 1 or (name and not step % 1)):
            counters.append(_Time([c], is_counter=True, wraps=wraps))
        else:
            times.append(_Time([c], labels.suffix_s(column.heading) or math.nan))
    # Row numbers give no rate, but they show lost rows.
    return times or counters, others


def _is_split_clock(head: Samples) -> bool:
    """Hour, minute, second and microsecond, as FEMTO's PRONOSTIA rig writes them."""
    if len(head) < 5 or not 0 <= head[0, 0] < 24 or head[0, 0] % 1:
        return False
    clock = head[:4, :256]
    within = ((clock >= 0) & (clock <= [[23], [59], [60], [1e6]])).all() and not (clock[:3] % 1).any()
    return bool(within and rises(np.dot([3600, 60, 1, 1e-6], clock)) and rises(clock[3]))


def _constants(columns: Sequence[Column], head: Samples, among: list[int]) -> Iterator[tuple[str, float]]:
    """The shaft speed or the sample rate, where a column gives it in place of a header."""
    for c in among:
        key = f"{columns[c].heading} {columns[c].unit or ''}"
        if (labels.stated_rpm([(key, 1)]) or labels.stated_rate([(key, 1)])) and np.isfinite(head[c]).any():
            yield key, float(np.median(head[c][np.isfinite(head[c])]))


def _channel(column: Column, common_unit: str | None) -> Channel:
    channel = column.channel or labels.describe(column.heading, column.unit)
    is_open = not column.channel and not channel.unit and channel.quantity == "acceleration"
    return labels.describe(column.heading, common_unit) if is_open else channel
