"""Coarse spectra for the page's waterfall: of every recent frame, of one a minute, and of one an hour."""

import sqlite3
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from edge.store.database import DatabaseLayout, visit

FILE = "spectra.db"
TIERS_S = {"frame": 1, "minute": 60, "hour": 3600}
# The most rows in each tier, for all channels together. That limits the file to about 35 MB.
MOST_ROWS = 8000
LAYOUT = DatabaseLayout(
    "waterfall store",
    1,
    ";".join(
        f"CREATE TABLE {tier} (id INTEGER PRIMARY KEY, slot INTEGER, channel TEXT, start_s REAL, end_s REAL,"
        " rate_hz REAL, unit TEXT, sensor TEXT, levels BLOB, UNIQUE (channel, slot))"
        for tier in TIERS_S
    ),
)


@dataclass(frozen=True, slots=True)
class SpectrumRow:
    """One channel's spectra, which stand for the time from `start_s` to `end_s`, in UTC.

    `sensor` is its condition then. `levels` is empty where there was too little signal.
    """

    channel: str
    start_s: float
    end_s: float
    rate_hz: float
    unit: str | None
    sensor: str
    levels: bytes


def add(database: sqlite3.Connection, rows: Sequence[SpectrumRow]) -> None:
    """Within the caller's transaction. The first frame of a minute or an hour stands for the rest of it."""
    for tier, span_s in TIERS_S.items():
        for row in rows:
            slot = int(row.end_s // span_s)
            kept = replace(row, end_s=(slot + 1) * span_s)
            sql = f"INSERT OR IGNORE INTO {tier} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            database.execute(sql, (slot, *astuple(kept)))
        database.execute(f"DELETE FROM {tier} WHERE id <= (SELECT max(id) FROM {tier}) - ?", (MOST_ROWS,))


def read(folder: Path, channel: str, from_s: float, to_s: float, step_s: float) -> list[SpectrumRow]:
    """Oldest first, at least one for each `step_s` as far back as such are kept, and fewer before that."""
    if not (folder / FILE).exists():
        return []
    finest_s = max(span_s for span_s in TIERS_S.values() if span_s <= max(step_s, 1))
    rows: list[SpectrumRow] = []
    with visit(folder / FILE, LAYOUT) as database:
        for tier in (tier for tier, span_s in TIERS_S.items() if span_s >= finest_s):
            sql = f"SELECT * FROM {tier} WHERE channel = ? AND end_s > ? AND start_s < ? ORDER BY slot"
            found = [SpectrumRow(*values[2:]) for values in database.execute(sql, (channel, from_s, to_s))]
            rows = [replace(row, end_s=min(row.end_s, to_s)) for row in found] + rows
            # Where this tier has dropped nothing, a gap in it is a gap in the signal.
            oldest = database.execute(f"SELECT id, start_s FROM {tier} ORDER BY id LIMIT 1").fetchone()
            if oldest is None or oldest[0] == 1 or oldest[1] <= from_s:
                break
            to_s = min(to_s, oldest[1])
    return rows
