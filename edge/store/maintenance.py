"""The maintenance log: what was done to the fan and to its monitor. Any process may add to it."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import get_args

from edge.errors import StateError
from edge.records import Work
from edge.store.daemon_state import log_time_s
from edge.store.database import Database, DatabaseLayout, visit
from edge.store.folder import advice

FILE = "log.db"
LAYOUT = DatabaseLayout(
    "maintenance log",
    1,
    """
    CREATE TABLE entries (
        utc_s REAL, kind TEXT, text TEXT, channel TEXT, by TEXT, number INTEGER PRIMARY KEY, waiting INTEGER
    );
    CREATE INDEX waiting ON entries (number) WHERE waiting
    """,
)
WORK: tuple[Work, ...] = get_args(Work)
TITLES = {
    "bearing_change": "Bearing changed",
    "greasing": "Greased",
    "balancing": "Balanced",
    "sensor_moved": "Sensor moved",
    "note": "Note",
    "capture": "Waveform captured",
    "baseline_reset": "Baseline reset",
    "settings_changed": "Settings changed",
    "out_of_service": "Taken out of service",
    "return_to_service": "Returned to service",
    "balancing_run": "Balancing run",
    "resonance_moved": "Resonance moved",
    "on_resonance": "Running on a resonance",
    "resonances_reset": "Resonances reset",
}
_SELECT = "SELECT utc_s, kind, text, channel, by, number FROM entries"


@dataclass(frozen=True, slots=True)
class LogEntry:
    """`kind` is a key of `TITLES`. With no `channel` it is about the whole fan."""

    utc_s: float
    kind: str
    text: str = ""
    channel: str | None = None
    by: str | None = None
    number: int | None = None

    @property
    def title(self) -> str:
        return TITLES.get(self.kind, self.kind)


class MaintenanceLog:
    """Only construction raises. `problem` says why the last write failed."""

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / FILE, LAYOUT)
        self._taken = 0, 0
        self._unsaved: list[LogEntry] = []

    @property
    def problem(self) -> str | None:
        return self._database.problem

    def add(self, entry: LogEntry, waiting: bool = False) -> LogEntry | None:
        """A `waiting` entry asks something of the daemon, now or at its next start."""
        sql, row = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", (*astuple(entry), waiting)
        number = self._database.run(lambda db: db.execute(sql, row).lastrowid, durable=True)
        self._database.checkpoint()
        return replace(entry, number=number) if number else None

    def add_when_possible(self, entry: LogEntry) -> None:
        """For the daemon's own entries. If the disk is full, `waiting` tries again."""
        if not self.add(entry):
            self._unsaved.append(entry)

    def waiting(self) -> Iterator[LogEntry]:
        """For the daemon. An entry stops waiting once it has been dealt with, so a crash cannot lose it."""
        self._unsaved = [entry for entry in self._unsaved if not self.add(entry)]
        for entry in self._database.run(lambda db: _entries(db, "WHERE waiting ORDER BY number")) or ():
            # On a full disk it goes on waiting, but must not be acted on every second.
            if (place := (self._database.replaced, entry.number or 0)) > self._taken:
                self._taken = place
                yield entry
            self._update("UPDATE entries SET waiting = 0 WHERE number = ?", entry)

    def latest_s(self, kind: str) -> float | None:
        sql = "SELECT max(utc_s) FROM entries WHERE kind = ?"
        return self._database.run(lambda db: db.execute(sql, (kind,)).fetchone()[0])

    def cancel(self, entry: LogEntry) -> None:
        """Remove the entry of a request that failed. Its number is not used again."""
        self._update("UPDATE entries SET waiting = 0, kind = NULL WHERE number = ?", entry)

    def close(self) -> None:
        self._database.close()

    def _update(self, sql: str, entry: LogEntry) -> None:
        self._database.run(lambda db: db.execute(sql, (entry.number,)).close())


def add_entry(folder: Path, entry: LogEntry, waiting: bool = False) -> LogEntry:
    """Add an entry from outside the daemon. Raises StateError."""
    with closing(MaintenanceLog(folder)) as log:
        if added := log.add(entry, waiting):
            return added
        raise StateError(f"{log.problem}; {advice(folder)}")


def enter(folder: Path, kind: str, text: str = "", by: str | None = None) -> None:
    """Log something that has just been done. If the log cannot be written, the action still stands."""
    with suppress(StateError):
        add_entry(folder, LogEntry(log_time_s(folder), kind, text, by=by))


def read_log(folder: Path, from_s: float = -math.inf, to_s: float = math.inf) -> list[LogEntry]:
    """The entries between two UTC times, oldest first. A folder of an older fanwatch has none."""
    if not (folder / FILE).exists():
        return []
    with visit(folder / FILE, LAYOUT) as db:
        where = "WHERE kind IS NOT NULL AND utc_s BETWEEN ? AND ? ORDER BY utc_s, number"
        return _entries(db, where, from_s, to_s)


def _entries(db: Connection, where: str, *parameters: float) -> list[LogEntry]:
    return [LogEntry(*row) for row in db.execute(f"{_SELECT} {where}", parameters)]
