"""The alarm journal's file: its layout, and reading it.

Any process may read it while the daemon runs. What the daemon could not write is read from the daemon.
"""

import json
import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from sqlite3 import Connection, connect
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_json

from edge.alarms.events import AlarmEvent, Change
from edge.config.kinds import KINDS
from edge.errors import StateError
from edge.store import control
from edge.store.database import DamageError, DatabaseLayout, visit

FILE, SEQ_FILE = "alarms.db", "alarms.seq"
_EVENTS = """
    CREATE TABLE events (n INTEGER PRIMARY KEY, id TEXT UNIQUE, utc_s REAL, event TEXT);
    CREATE INDEX events_by_time ON events (utc_s);
    CREATE TABLE outbox (id TEXT, output TEXT, PRIMARY KEY (id, output)) WITHOUT ROWID
"""
LAYOUT = DatabaseLayout(
    "alarm journal",
    3,
    f"""
    {_EVENTS};
    CREATE TABLE present (kind TEXT PRIMARY KEY, event TEXT);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT)
    """,
    migrations=(
        # Format 1 had one flag, `pending`, for MQTT. SQLite cannot drop a column before 3.35.
        f"""
        DROP INDEX outbox; DROP INDEX events_by_time; ALTER TABLE events RENAME TO old;
        {_EVENTS};
        INSERT INTO events SELECT n, id, utc_s, event FROM old;
        INSERT INTO outbox SELECT id, 'mqtt' FROM old WHERE pending;
        DROP TABLE old
        """,
        "DROP TABLE requests",
    ),
)


@dataclass(frozen=True, slots=True)
class Stored:
    """`events` are enough past ones to know each alarm's state and whether there is a flood."""

    events: list[AlarmEvent] = field(default_factory=list)
    pending: list[tuple[str, AlarmEvent]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Unsaved:
    """The `events` that a daemon could not write, oldest first, with its present alarms and its notes."""

    events: list[AlarmEvent]
    present: list[AlarmEvent]
    notes: dict[str, Any]


class Heading(NamedTuple):
    """Enough of an event to choose it by. It is much quicker to read than the whole event."""

    id: str
    seq: int
    utc_s: float
    kind: str
    since_utc_s: float | None
    change: str
    active: bool
    role: str
    review: str | None
    severities: list[str | None]

    @classmethod
    def of(cls, event: AlarmEvent) -> "Heading":
        fields = (getattr(event, name) for name in cls._fields[:-1])
        return cls._make([*fields, [finding.severity for finding in event.findings]])


def insert(db: Connection, event: AlarmEvent) -> None:
    text = encode(event).decode()
    db.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?)", (event.id, event.utc_s, text))
    db.execute("REPLACE INTO present VALUES (?, ?)", (event.kind, text))


def load(db: Connection) -> Stored:
    """What a daemon starts from. On a full disk the file may still be of format 1."""
    latest = (
        "SELECT event FROM present UNION SELECT * FROM (SELECT event FROM events ORDER BY n DESC LIMIT 200)"
    )
    pending = "SELECT output, event FROM outbox JOIN events USING (id) ORDER BY n"
    if db.execute("PRAGMA user_version").fetchone() == (1,):
        pending = "SELECT 'mqtt', event FROM events WHERE pending ORDER BY n"
    return Stored(
        sorted(_events(db.execute(latest)), key=lambda event: event.seq),
        [(output, _event(text)) for output, text in db.execute(pending)],
        _notes(db),
    )


def read_present(folder: Path) -> list[AlarmEvent]:
    """The latest event of each kind that has had one."""
    if unsaved := _unsaved(folder):
        return unsaved.present
    with _reading(folder) as db:
        return list(_events(db.execute("SELECT event FROM present")))


def read_events(
    folder: Path,
    from_s: float = -math.inf,
    to_s: float = math.inf,
    most: int | None = None,
    changes: Collection[Change] = (),
) -> list[AlarmEvent]:
    """The events between two UTC times, newest first. With `changes`, only events of those."""
    only = f"AND json_extract(event, '$.change') IN ({','.join('?' * len(changes))})" if changes else ""
    limit = -1 if most is None else most
    where = f"utc_s BETWEEN ? AND ? {only} ORDER BY n DESC LIMIT ?"
    return _select(folder, where, from_s, to_s, *changes, limit)[:most]


def read_headings(folder: Path, from_s: float, to_s: float) -> list[Heading]:
    """Of the events between two UTC times, without the `updated` ones."""
    paths = ", ".join(f"'$.{name}'" for name in Heading._fields[:-1])
    sql = f"""
        SELECT json_extract(event, {paths}),
            (SELECT json_group_array(json_extract(value, '$.severity')) FROM json_each(event, '$.findings'))
        FROM events WHERE utc_s BETWEEN ? AND ? AND json_extract(event, '$.change') != 'updated'
    """
    rows = _rows(folder, sql, from_s, to_s)
    return [Heading._make([*json.loads(fields), json.loads(severities)]) for fields, severities in rows]


def read_events_by_id(folder: Path, ids: Collection[str]) -> list[AlarmEvent]:
    return _select(folder, "id IN (SELECT value FROM json_each(?))", json.dumps(list(ids)))


def read_remarks(folder: Path, alarm: AlarmEvent) -> list[AlarmEvent]:
    """The changes of this alarm that people signed or made with a note, oldest first."""
    changes: tuple[Change, ...] = "acknowledged", "shelved", "unshelved", "confirmed", "marked_false"
    events = read_events(folder, alarm.since_utc_s or alarm.utc_s, changes=changes)
    own = (e for e in reversed(events) if (e.kind, e.since_utc_s) == (alarm.kind, alarm.since_utc_s))
    return [event for event in own if event.note or event.by]


def read_event(folder: Path, event_id: str) -> AlarmEvent | None:
    return next(iter(_select(folder, "id = ?", event_id)), None)


def read_alarm(folder: Path, event_id: str) -> list[AlarmEvent]:
    """Every change of the alarm that this event belongs to, from its raise on, oldest first."""
    if (one := read_event(folder, event_id)) is None:
        return []
    since = "abs(ifnull(json_extract(event, '$.since_utc_s'), 0) - ?) < 1e-5"
    where = f"json_extract(event, '$.kind') = ? AND {since} ORDER BY n DESC"
    return _select(folder, where, one.kind, one.since_utc_s or 0)[::-1]


def read_notes(folder: Path) -> dict[str, Any]:
    unsaved = _unsaved(folder)
    return unsaved.notes if unsaved else read_saved_notes(folder)


def read_saved_notes(folder: Path) -> dict[str, Any]:
    """The notes in the file. The daemon is not asked, so one that has hung cannot delay this."""
    with _reading(folder) as db:
        return _notes(db)


def read_channels(folder: Path) -> list[str]:
    """The channels of the daemon's last run, which format 1 did not note, and those of its alarms."""
    return known_channels(read_notes(folder), read_present(folder))


def known_channels(notes: dict[str, Any], present: Iterable[AlarmEvent]) -> list[str]:
    alarmed = (each.channel for alarm in present for each in alarm.by_channel if each.channel)
    return list(dict.fromkeys([*notes.get("channels", ()), *alarmed]))


_adapter = cache(TypeAdapter)


def encode(record: object) -> bytes:
    """SQLite's JSON functions refuse a bare Infinity."""
    return to_json(record, fallback=float, inf_nan_mode="strings")


def decode(text: str | bytes, record: Any) -> Any:
    try:
        return _adapter(record).validate_python(json.loads(text))
    except (ValueError, TypeError) as error:
        raise DamageError("it holds a garbled record") from error


def _unsaved(folder: Path) -> Unsaved | None:
    return decode(control.call(folder, b"") or "null", Unsaved | None)


def _select(folder: Path, where: str, *parameters: object) -> list[AlarmEvent]:
    return list(_events(_rows(folder, f"SELECT event FROM events WHERE {where}", *parameters)))


def _rows(folder: Path, sql: str, *parameters: object) -> list[Any]:
    """Run a query on the unsaved events, and then on the file.

    The file has no events if the very first is unsaved.
    """
    unsaved = _unsaved(folder)
    newest = unsaved.events if unsaved else []
    with closing(connect(":memory:")) as memory:
        memory.executescript(LAYOUT.schema)
        for event in newest:
            insert(memory, event)
        rows = memory.execute(sql, parameters).fetchall()
    if not any(event.seq == 1 for event in newest):
        with _reading(folder) as db:
            rows += db.execute(sql, parameters)
    return list(dict.fromkeys(rows))


def _notes(db: Connection) -> dict[str, Any]:
    return {name: decode(text, object) for name, text in db.execute("SELECT name, value FROM notes")}


@contextmanager
def _reading(folder: Path) -> Iterator[Connection]:
    """Open the journal for reading.

    Every run leaves notes. So a journal without notes was emptied, and must not be read as having no alarms.
    """
    with visit(folder / FILE, LAYOUT) as db:
        if not db.execute("SELECT 1 FROM notes").fetchone():
            raise StateError(
                f"{folder / FILE}: is empty, as when it is copied without {FILE}-wal; use `fanwatch backup`"
            )
        yield db


def _events(rows: Iterable[tuple[str]]) -> Iterator[AlarmEvent]:
    return (_event(text) for (text,) in rows)


def _event(text: str) -> AlarmEvent:
    if (event := decode(text, AlarmEvent)).kind not in KINDS:
        raise DamageError(f"it holds an unknown alarm kind, {event.kind!r}")
    return event
