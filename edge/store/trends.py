"""Trends of every tag, kept at four resolutions so that old data is small and still shows its peaks.

A row holds one span of time. Its cells are the lowest, mean, highest and count of each series, by the series'
id. A number is one series. A text is one series for each word it has been, so a span tells how often each
word occurred. A bad value is not counted, and a span without a count is a gap.
"""

import itertools
import math
import sqlite3
import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from edge.store import phases
from edge.store.database import DamageError, DatabaseLayout, visit
from edge.store.spreadsheet import write_csv
from edge.tags import Snapshot, Tag

Times = NDArray[np.int64]
Cells = NDArray[np.float32]
LOW, MEAN, HIGH, COUNT = range(4)
DAY_S = 86_400
# Unbalance grows with the square of speed, so within this share of a speed it changes by 6 %.
LIKE_SPEED = 0.03


@dataclass(frozen=True, slots=True)
class Tier:
    """Rows are dropped in the order they were written, never by date: a wrong clock erases nothing."""

    name: str
    span_s: int
    rows: int
    rows_when_short_of_space: int


TIERS = (
    Tier("second", 1, 6 * 3600, 900),
    Tier("minute", 60, 14 * 1440, 1440),
    Tier("hour", 3600, 400 * 24, 400 * 24),
    Tier("day", DAY_S, 3660, 3660),
)
FILE = "trends.db"
LAYOUT = DatabaseLayout(
    "trend store",
    1,
    "CREATE TABLE series (id INTEGER PRIMARY KEY, tag TEXT, word TEXT, unit TEXT)"
    + "".join(
        f"; CREATE TABLE {tier.name} (id INTEGER PRIMARY KEY, start_s INTEGER UNIQUE, cells BLOB)"
        for tier in TIERS
    ),
)


@dataclass(frozen=True, slots=True)
class StoredSeries:
    tag: str
    word: str | None
    unit: str

    @property
    def is_phase(self) -> bool:
        return phases.is_phase(self.tag, self.unit)


@dataclass(frozen=True, slots=True)
class Trend:
    """`cells` is times × series × (low, mean, high, count), and NaN where nothing was counted."""

    span_s: int
    start_s: Times
    series: list[StoredSeries]
    cells: Cells

    def numbers(self, tag: str) -> Cells:
        """Times × (low, mean, high, count)."""
        own = (column for column, each in enumerate(self.series) if each.tag == tag and each.word is None)
        if (column := next(own, None)) is None:
            return np.full((len(self.start_s), 4), np.nan, np.float32)
        cells = self.cells[:, column]
        return phases.unwrapped(cells).astype(np.float32) if self.series[column].is_phase else cells

    def shares(self, tag: str) -> dict[str, NDArray[np.float64]]:
        """For each word that a text tag has been, its share of each span."""
        counts = {
            each.word: np.nan_to_num(self.cells[:, column, COUNT])
            for column, each in enumerate(self.series)
            if each.tag == tag and each.word is not None
        }
        total = np.sum(list(counts.values()), axis=0)
        return {word: count / np.where(total, total, np.nan) for word, count in counts.items() if count.any()}

    def thinned(self, points: int) -> "Trend":
        """The trend in about that many spans, with a blank span wherever time is missing."""
        if len(self.start_s) < 2:
            return self
        span_s = self.span_s * int(np.ptp(self.start_s) // (points * self.span_s) + 1)
        start_s, cells = _merge(self.start_s, self.cells, span_s, self.series)
        steps_s = np.diff(start_s, append=start_s[-1])
        # Values may be published less often than once a span, and a little late.
        gaps = np.flatnonzero(steps_s > 1.5 * max(span_s, np.median(np.diff(self.start_s))) + 2) + 1
        start_s = np.insert(start_s, gaps, start_s[gaps - 1] + span_s)
        return Trend(span_s, start_s, self.series, np.insert(cells, gaps, np.nan, axis=0))


def add(database: sqlite3.Connection, tags: Sequence[Tag], snapshots: Sequence[Snapshot]) -> None:
    """Within the caller's transaction. Values for a time that is already stored are merged with it."""
    ids = {(each.tag, each.word): column for column, each in enumerate(_series(database))}
    rows, columns, values = [], [], []
    for tag in tags:
        for row, snapshot in enumerate(snapshots):
            if (value := snapshot.values[tag.name][0]) is not None:
                word, number = (value, 1) if isinstance(value, str) else (None, value)
                if (key := (tag.name, word)) not in ids:
                    database.execute("INSERT INTO series VALUES (?, ?, ?, ?)", (len(ids), *key, tag.unit))
                    ids[key] = len(ids)
                rows.append(row)
                columns.append(ids[key])
                values.append(number)
    table = np.full((len(snapshots), len(ids)), np.nan)
    table[rows, columns] = values
    _add_numbers(database, np.array([snapshot.utc_s for snapshot in snapshots], np.int64), table)


def _add_numbers(database: sqlite3.Connection, utc_s: Times, table: NDArray[np.float64]) -> None:
    """`table` is times × series."""
    good = np.abs(table) <= np.finfo(np.float32).max
    cells = np.where(good, [table, table, table, good], np.nan).astype(np.float32).transpose(1, 2, 0)
    series = _series(database)
    for tier in TIERS:
        utc_s, cells = _merge(utc_s, cells, tier.span_s, series)
        stored_s, stored = _rows(database, tier, int(utc_s[0]), int(utc_s[-1]), range(cells.shape[1]))
        start_s, merged = _merge(np.r_[stored_s, utc_s], np.concatenate((stored, cells)), tier.span_s, series)
        database.executemany(
            f"INSERT INTO {tier.name} (start_s, cells) VALUES (?, ?)"
            " ON CONFLICT (start_s) DO UPDATE SET cells = excluded.cells",
            zip(
                start_s.tolist(),
                (zlib.compress(row.tobytes(), 1) for row in merged.astype("<f4")),
                strict=True,
            ),
        )
        _trim(database, tier, tier.rows)


def shrink(database: sqlite3.Connection) -> None:
    """Give up the fine detail that the coarser tiers repeat, and hand its space back to the disk."""
    for tier in TIERS:
        _trim(database, tier, tier.rows_when_short_of_space)
    database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")


def read(
    database: sqlite3.Connection,
    tags: Container[str],
    from_s: float,
    to_s: float,
    points: int,
    rpm: float | None = None,
) -> Trend:
    """For a plot of about `points`, from the coarsest tier that has the detail for it.

    With `rpm`, only from the spans in which the fan stayed near that speed.
    """
    series = _series(database)
    wanted = [column for column, each in enumerate(series) if each.tag in tags]
    tiers = _covering(database, from_s)
    detailed = (tier for tier in reversed(tiers) if _count(database, tier, from_s, to_s) >= points * 0.6)
    tier = next(detailed, tiers[0])
    if rpm and tier.span_s > 60:
        # The shorter the spans, the more of them have only one speed.
        tier = tiers[max(tiers.index(tier) - 1, 0)]
    start_s, cells = _rows(database, tier, from_s, to_s, [*wanted, _speed_column(series)])
    if rpm:
        cells[~near_speed(cells[:, -1], rpm)] = np.nan
    return Trend(tier.span_s, start_s, [series[column] for column in wanted], cells[:, :-1]).thinned(points)


def export(
    folder: Path,
    stream: TextIO,
    from_s: float,
    to_s: float,
    tier: Tier | None = None,
    tags: Container[str] | None = None,
    rpm: float | None = None,
) -> None:
    """CSV with a row for each span, by default of the finest tier that reaches back to `from_s`.

    A number has its low, mean and high; a text has its words, the most frequent first.
    With `rpm`, only the spans in which the fan stayed near that speed.
    """
    with visit(folder / FILE, LAYOUT) as database:
        tier, series = tier or _covering(database, from_s)[0], _series(database)
        parts = {"": MEAN} if tier.span_s == 1 else {" low": LOW, " mean": MEAN, " high": HIGH}
        columns: dict[str, list[int]] = {}
        for column, each in sorted(enumerate(series), key=lambda pair: pair[1].tag.rpartition("/")[0]):
            if tags is None or each.tag in tags:
                columns.setdefault(each.tag, []).append(column)
        header, angles = ["time_utc"], _phase_columns(series)
        for tag, (first, *_) in columns.items():
            header += [tag + part for part in parts] if series[first].word is None else [tag]

        def row(start_s: int, blob: bytes) -> Iterator[object]:
            stored = _unpack(blob, len(series)).astype(np.float64)
            if angles:
                stored[angles] = phases.as_arcs(stored[angles])
            cells = stored.tolist()
            yield f"{np.datetime64(start_s, 's')}Z"
            for own in columns.values():
                counted = [column for column in own if cells[column][COUNT] > 0]
                if series[own[0]].word is None:
                    yield from (float(f"{cells[own[0]][p]:.7g}") if counted else None for p in parts.values())
                else:
                    counted.sort(key=lambda column: -cells[column][COUNT])
                    yield " | ".join(str(series[column].word) for column in counted)

        # All rows are fetched first. Otherwise a reader that stops halfway would keep the write-ahead log
        # growing.
        rows = database.execute(_select(tier), (from_s - tier.span_s, to_s)).fetchall()
        if rpm:
            speed = _speed_column(series)
            rows = [each for each in rows if near_speed(_unpack(each[1], speed + 1)[speed], rpm)]
        write_csv(stream, header, itertools.starmap(row, rows))


def stored_tags(folder: Path) -> list[str]:
    with visit(folder / FILE, LAYOUT) as database:
        return list(dict.fromkeys(each.tag for each in _series(database)))


def stored_period(folder: Path) -> tuple[float, float] | None:
    """From the first value to the last, each as exactly as it is still known."""
    with visit(folder / FILE, LAYOUT) as database:
        tier = _covering(database, -math.inf)[0]
        (first_s,) = database.execute(f"SELECT min(start_s) FROM {tier.name}").fetchone()
        (last_s,) = database.execute(f"SELECT max(start_s) FROM {TIERS[0].name}").fetchone()
    return None if first_s is None else (first_s, last_s + 1)


def _speed_column(series: Sequence[StoredSeries]) -> int:
    """If no speed was ever stored, the column after the last, which is blank."""
    return next((column for column, each in enumerate(series) if each.tag == "rpm"), len(series))


def near_speed(speed: Cells, rpm: float | Cells) -> NDArray[np.bool_]:
    return (speed[..., LOW] >= rpm * (1 - LIKE_SPEED)) & (speed[..., HIGH] <= rpm * (1 + LIKE_SPEED))


def _covering(database: sqlite3.Connection, from_s: float) -> list[Tier]:
    """The tiers that have dropped nothing since `from_s`, finest first. The coarsest always counts."""

    def covers(tier: Tier) -> bool:
        oldest = database.execute(f"SELECT id, start_s FROM {tier.name} ORDER BY id LIMIT 1").fetchone()
        return oldest is None or oldest[0] == 1 or oldest[1] <= from_s

    return [*filter(covers, TIERS[:-1]), TIERS[-1]]


def _merge(utc_s: Times, cells: Cells, span_s: int, series: Sequence[StoredSeries]) -> tuple[Times, Cells]:
    order = np.argsort(utc_s, kind="stable")
    start_s, first = np.unique(utc_s[order] // span_s * span_s, return_index=True)
    low, mean, high, count = cells[order].astype(np.float64).transpose(2, 0, 1)
    counted, total = (np.add.reduceat(np.where(count > 0, each, 0), first) for each in (count, mean * count))
    counted[counted == 0] = np.nan
    merged = np.fmin.reduceat(low, first), total / counted, np.fmax.reduceat(high, first), counted
    spans = np.stack(merged, axis=-1, dtype=np.float32)
    if angles := _phase_columns(series):
        spans[:, angles] = phases.merged(cells[:, angles][order].astype(np.float64), first)
    return start_s, spans


def _phase_columns(series: Sequence[StoredSeries]) -> list[int]:
    return [column for column, each in enumerate(series) if each.is_phase]


def _series(database: sqlite3.Connection) -> list[StoredSeries]:
    return [StoredSeries(*row) for row in database.execute("SELECT tag, word, unit FROM series ORDER BY id")]


def _rows(
    database: sqlite3.Connection, tier: Tier, from_s: float, to_s: float, wanted: Sequence[int]
) -> tuple[Times, Cells]:
    rows = database.execute(_select(tier), (from_s - tier.span_s, to_s)).fetchall()
    columns, width = np.array(wanted, np.intp), max(wanted, default=-1) + 1
    cells = np.empty((len(rows), len(columns), 4), np.float32)
    for row, (_, blob) in enumerate(rows):
        _unpack(blob, width).take(columns, axis=0, out=cells[row])
    return np.array([start_s for start_s, _ in rows], np.int64), cells


def _unpack(blob: bytes, width: int) -> Cells:
    """A row lacks the series that began after it. Bytes of all ones are NaN."""
    try:
        return np.frombuffer(zlib.decompress(blob).ljust(16 * width, b"\xff"), "<f4").reshape(-1, 4)
    except (zlib.error, TypeError, ValueError) as error:
        raise DamageError("it holds a garbled row") from error


def _select(tier: Tier) -> str:
    return f"SELECT start_s, cells FROM {tier.name} WHERE start_s > ? AND start_s <= ? ORDER BY start_s"


def _count(database: sqlite3.Connection, tier: Tier, from_s: float, to_s: float) -> int:
    query = f"SELECT count(*) FROM {tier.name} WHERE start_s BETWEEN ? AND ?"
    return database.execute(query, (from_s, to_s)).fetchone()[0]


def _trim(database: sqlite3.Connection, tier: Tier, rows: int) -> None:
    database.execute(f"DELETE FROM {tier.name} WHERE id <= (SELECT max(id) FROM {tier.name}) - ?", (rows,))
