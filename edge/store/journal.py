"""The alarm journal, which is also the outbox: a change is committed before anyone hears of it.

Memory has all that the daemon needs, so a full disk or a damaged file stops no alarm. What could not
be written is written as soon as it can be.
"""

import json
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from sqlite3 import Connection
from threading import RLock
from typing import Any

import structlog
from pydantic import TypeAdapter
from pydantic_core import to_json

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import Lifecycle, RefusedError, Request
from edge.config import Config
from edge.config.kinds import KINDS
from edge.errors import StateError
from edge.records import AlarmChange, Role
from edge.store.database import DamageError, Database, Layout, visit

__all__ = ["AlarmEvent", "Journal", "read_event", "read_events", "read_present"]

log = structlog.get_logger()

FILE = "alarms.db"
LAYOUT = Layout(
    "alarm journal",
    1,
    """
    CREATE TABLE events (n INTEGER PRIMARY KEY, id TEXT UNIQUE, utc_s REAL, pending INTEGER, event TEXT);
    CREATE INDEX events_by_time ON events (utc_s);
    CREATE INDEX outbox ON events (n) WHERE pending;
    CREATE TABLE present (kind TEXT PRIMARY KEY, event TEXT);
    CREATE TABLE requests (id TEXT PRIMARY KEY, expires_s REAL, request TEXT, answer TEXT);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT)
    """,
)
KEPT_EVENTS = 100_000
MOST_REQUESTS = 64


class Journal:
    """For the worker and the sender alike. No storage failure makes a method raise."""

    def __init__(self, folder: Path, config: Config, role: Role) -> None:
        self.folder = folder
        self._database = Database(folder / FILE, LAYOUT)
        self._lock = RLock()
        self._has_broker = config.mqtt.url is not None
        self._requests: deque[Request] = deque(maxlen=MOST_REQUESTS)
        earlier, pending, self._notes = self._database.run(_load) or _load_from_full_disk(folder)
        self._replaced = self._database.replaced
        self._outbox = {event.id: event for event in pending}
        self._unsaved: dict[str, AlarmEvent] = {}
        self._notes_saved = False
        self._utc_s = time.time()
        self._lifecycle = Lifecycle(config.name, role, config.alarms, self._utc_s, earlier)
        # What `fanwatch alarms` needs in order to act while the daemon is stopped.
        self.note("config", config.model_dump(include={"name": True, "alarms": True, "mqtt": {"url"}}))
        self.end_tests()

    @property
    def problem(self) -> str | None:
        """Why alarms are not being stored."""
        return self._database.problem

    @property
    def flood(self) -> bool:
        return self._lifecycle.flood

    def present(self) -> list[AlarmEvent]:
        """The latest event of every kind."""
        with self._lock:
            return list(self._lifecycle.present.values())

    def abnormal(self) -> list[AlarmEvent]:
        """The alarms that are active, unacknowledged or shelved."""
        return [alarm for alarm in self.present() if alarm.state != "normal"]

    def standing(self) -> list[AlarmChange]:
        """The conditions that were present when the daemon last ran."""
        active = (alarm for alarm in self.present() if alarm.active and alarm.test_until_s is None)
        return [AlarmChange(0.0, each.kind, "raised", 0.0, each.findings, each.dissent) for each in active]

    def record(self, change: AlarmChange, utc_s: float) -> AlarmEvent:
        """Commit a change to the journal and the outbox."""
        with self._lock:
            return self._commit(self._lifecycle.follow(change, utc_s))[-1]

    def grant(self, request: Request, utc_s: float) -> AlarmEvent:
        """Do what an operator asks, or raise RefusedError."""
        with self._lock:
            return self._commit([self._lifecycle.grant(request, utc_s)])[0]

    def submit(self, request: Request) -> None:
        """Leave a request for the next poll, which knows the time."""
        self._requests.append(request)

    def poll(self, utc_s: float) -> list[AlarmEvent]:
        """What operators did and which shelves expired since the last call. Called once a second."""
        with self._lock:
            self._utc_s = utc_s
            events = self._commit(self._lifecycle.expire(utc_s))
            while self._requests:
                try:
                    events.append(self.grant(self._requests.popleft(), utc_s))
                except RefusedError as error:
                    log.warning("ignored a command", why=str(error))
            for ticket, request in self._database.run(_open_requests) or ():
                events += self._answer(ticket, request, utc_s)
            return events

    def end_tests(self) -> None:
        with self._lock:
            self._commit(self._lifecycle.end_tests(self._utc_s))

    @property
    def pending(self) -> int:
        return len(self._outbox)

    def outbox(self, after_seq: int = 0) -> list[AlarmEvent]:
        """The changes that the broker has not yet accepted, oldest first."""
        with self._lock:
            return [event for event in self._outbox.values() if event.seq > after_seq]

    def delivered(self, events: list[AlarmEvent]) -> None:
        with self._lock:
            for event in events:
                self._outbox.pop(event.id, None)
        self._mark(events, pending=False)

    def send_again(self, events: list[AlarmEvent]) -> None:
        with self._lock:
            together = sorted([*events, *self._outbox.values()], key=lambda event: event.seq)
            self._outbox = {event.id: event for event in together}
        self._mark(events, pending=True)

    def note(self, name: str, value: object) -> None:
        """Keep a small value for the next run."""
        with self._lock:
            self._notes[name], self._notes_saved = value, False
            self._save()

    def recall(self, name: str) -> Any:
        return self._notes.get(name)

    def close(self) -> None:
        self.end_tests()
        self._database.close()

    def _answer(self, ticket: str, request: Request, utc_s: float) -> list[AlarmEvent]:
        def write(answer: str) -> int | None:
            sql = "UPDATE requests SET answer = ? WHERE id = ?"
            return self._database.run(lambda db: db.execute(sql, (answer, ticket)).rowcount)

        # Taken first, so that a full disk cannot make it happen once a second.
        if not write("null"):
            return []
        try:
            event = self.grant(request, utc_s)
        except RefusedError as error:
            write(json.dumps({"refused": str(error)}))
            return []
        write(json.dumps({"event": event.id}))
        return [event]

    def _commit(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        for event in events:
            self._unsaved[event.id] = event
            if self._has_broker:
                self._outbox[event.id] = event
        if self._unsaved or self.problem:
            self._save()
        return events

    def _save(self) -> None:
        if self._database.run(self._write, durable=bool(self._unsaved)):
            self._unsaved.clear()
            self._notes_saved, self._replaced = True, self._database.replaced

    def _write(self, db: Connection) -> bool:
        events = self._unsaved
        if new_file := self._replaced != self._database.replaced:
            events = events | self._outbox | {each.id: each for each in self.present() if each.seq}
        for event in sorted(events.values(), key=lambda event: event.seq):
            text = to_json(event, fallback=float).decode()
            row = event.id, event.utc_s, event.id in self._outbox, text
            db.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?)", row)
            db.execute("REPLACE INTO present VALUES (?, ?)", (event.kind, text))
        db.execute(
            "DELETE FROM events WHERE n <= (SELECT max(n) FROM events) - ? AND NOT pending", (KEPT_EVENTS,)
        )
        # With no event to write, the notes show whether the disk takes writes again.
        if new_file or not (events and self._notes_saved):
            notes = [(name, json.dumps(value)) for name, value in self._notes.items()]
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes)
        return True

    def _mark(self, events: list[AlarmEvent], pending: bool) -> None:
        rows = [(pending, event.id) for event in events]
        self._database.run(
            lambda db: db.executemany("UPDATE events SET pending = ? WHERE id = ?", rows).close()
        )


def read_present(folder: Path) -> list[AlarmEvent]:
    """The latest event of each kind that has had one. Like the readers below, for another process."""
    with visit(folder / FILE, LAYOUT) as db:
        return list(_events(db.execute("SELECT event FROM present")))


def read_events(
    folder: Path, from_s: float = -math.inf, to_s: float = math.inf, most: int | None = None
) -> list[AlarmEvent]:
    """The events between two UTC times, newest first."""
    sql = "SELECT event FROM events WHERE utc_s BETWEEN ? AND ? ORDER BY n DESC LIMIT ?"
    with visit(folder / FILE, LAYOUT) as db:
        return list(_events(db.execute(sql, (from_s, to_s, -1 if most is None else most))))


def read_event(folder: Path, event_id: str) -> AlarmEvent | None:
    with visit(folder / FILE, LAYOUT) as db:
        return next(_events(db.execute("SELECT event FROM events WHERE id = ?", (event_id,))), None)


_Stored = tuple[list[AlarmEvent], list[AlarmEvent], dict[str, Any]]


def _load(db: Connection) -> _Stored:
    """Enough past events to know each alarm's state and whether there is a flood; the outbox; the notes."""
    latest = (
        "SELECT event FROM present UNION SELECT * FROM (SELECT event FROM events ORDER BY n DESC LIMIT 200)"
    )
    return (
        sorted(_events(db.execute(latest)), key=lambda event: event.seq),
        list(_events(db.execute("SELECT event FROM events WHERE pending ORDER BY n"))),
        {name: _decode(text, object) for name, text in db.execute("SELECT name, value FROM notes")},
    )


def _load_from_full_disk(folder: Path) -> _Stored:
    """Even to read, SQLite makes files beside the database, unless told that nobody writes to it."""
    with suppress(StateError), visit(folder / FILE, LAYOUT, "ro&immutable=1") as db:
        return _load(db)
    return [], [], {}


def _open_requests(db: Connection) -> list[tuple[str, Request]]:
    rows = db.execute(
        "SELECT id, request FROM requests WHERE answer IS NULL AND expires_s > ?", (time.time(),)
    )
    return [(ticket, _decode(text, Request)) for ticket, text in rows]


def _events(rows: Iterable[tuple[str]]) -> Iterator[AlarmEvent]:
    for (text,) in rows:
        if (event := _decode(text, AlarmEvent)).kind not in KINDS:
            raise DamageError(f"it holds an unknown alarm kind, {event.kind!r}")
        yield event


_adapter = cache(TypeAdapter)


def _decode(text: str, record: type) -> Any:
    try:
        return _adapter(record).validate_python(json.loads(text))
    except (ValueError, TypeError) as error:
        raise DamageError("it holds a garbled record") from error
