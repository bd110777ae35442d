"""The alarm journal: a change is committed before any output is told of it.

Memory has all that the daemon needs, so a full disk or a damaged file stops no alarm. What could not
be written is written as soon as it can be.
"""

import json
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from threading import RLock
from typing import Any

import structlog

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import FAN_ACTIONS, Lifecycle, RefusedError, Request, channel_named
from edge.config import Config
from edge.config.kinds import KINDS
from edge.errors import StateError
from edge.records import AlarmChange, Role
from edge.store import trends
from edge.store.database import Database, visit
from edge.store.folder import give_to_owner
from edge.store.journal_file import FILE, LAYOUT, SEQ_FILE, Stored, Unsaved, insert, known_channels, load
from edge.store.maintenance import LogEntry, MaintenanceLog
from edge.store.outbox import Outbox

log = structlog.get_logger()

KEPT_EVENTS = 100_000
MOST_REQUESTS = 64


class Journal:
    """For any thread. No storage failure makes a method raise.

    `outboxes` names the outputs that must not lose a change. What waits for any other output is kept.
    """

    def __init__(self, folder: Path, config: Config, role: Role, outboxes: Sequence[str] = ()) -> None:
        self.folder = folder
        self._database = Database(folder / FILE, LAYOUT)
        self.log = MaintenanceLog(folder)
        self._lock = RLock()
        self._requests: deque[tuple[Request, Future[list[AlarmEvent]]]] = deque()
        stored = self._database.run(load) or _load_from_full_disk(folder)
        self._replaced = self._database.replaced
        self._pending: dict[str, dict[str, AlarmEvent]] = defaultdict(dict)
        for output, event in stored.pending:
            self._pending[output][event.id] = event
        self.outboxes = {
            name: Outbox(name, self._pending[name], self._database, self._lock) for name in outboxes
        }
        self._unsaved: dict[str, AlarmEvent] = {}
        self._notes: dict[str, Any] = stored.notes | {"outboxes": list(outboxes)}
        self._notes_saved = False
        self._utc_s = time.time()
        self._lifecycle = Lifecycle(config.name, role, config.alarms, self._utc_s, stored.events)
        self._lifecycle.out_of_service = bool(self.recall("out_of_service"))
        if self.out_of_service and not self.recall("service_changed_s"):
            # Before format 3, only the log had this time.
            self._notes["service_changed_s"] = self.log.latest_s("out_of_service") or self._utc_s
        self._saved_seq = max((event.seq for event in stored.events), default=0)
        self._marked_seq: int | None = None
        if not self.problem and _has_lost_changes(folder, stored, self._saved_seq):
            self._database.report_loss("has lost changes, so active alarms may be missing; restore a backup")
        self.configure(config)
        self.end_tests()

    @property
    def problem(self) -> str | None:
        """Why alarms are not being stored."""
        return self._database.problem

    @property
    def flood(self) -> bool:
        return self._lifecycle.flood

    @property
    def out_of_service(self) -> bool:
        return self._lifecycle.out_of_service

    @property
    def out_of_service_h(self) -> float:
        """For how long the fan has been out of service.

        It is rounded, because health is sent at each change.
        """
        since_s = self._notes.get("service_changed_s", self._utc_s) if self.out_of_service else self._utc_s
        return round(max(self._utc_s - since_s, 0) / 3600, 2)

    def set_running(self, running: bool) -> None:
        self._lifecycle.running = running

    @property
    def has_requests(self) -> bool:
        return bool(self._requests)

    def configure(self, config: Config) -> None:
        """The note is what `fanwatch alarms` needs in order to act while the daemon is stopped."""
        self._lifecycle.settings = config.alarms
        self.note("config", config.model_dump(include={"name", "timezone", "alarms"}))

    def present(self) -> list[AlarmEvent]:
        """The latest event of every kind."""
        with self._lock:
            return list(self._lifecycle.present.values())

    def abnormal(self) -> list[AlarmEvent]:
        """The alarms that are active, unacknowledged or shelved."""
        return [alarm for alarm in self.present() if alarm.state != "normal"]

    def active_conditions(self) -> list[AlarmChange]:
        """The active alarms, for a pipeline to start from."""
        active = (alarm for alarm in self.present() if alarm.active and alarm.test_until_s is None)
        return [AlarmChange(0.0, each.kind, "raised", 0.0, each.findings, each.dissent) for each in active]

    def unsaved(self) -> Unsaved | None:
        """What could not be written yet. None while the file has everything."""
        with self._lock:
            if self._notes_saved and not self._unsaved:
                return None
            present = [alarm for alarm in self.present() if alarm.seq]
            return Unsaved(list(self._unsaved.values()), present, dict(self._notes))

    def record(self, change: AlarmChange, utc_s: float) -> AlarmEvent:
        """Commit a change of an alarm's condition."""
        with self._lock:
            return self._commit(self._lifecycle.follow(change, utc_s))[-1]

    def grant(self, request: Request, utc_s: float) -> list[AlarmEvent]:
        """Do what an operator asks, or raise RefusedError."""
        with self._lock:
            if request.action not in FAN_ACTIONS:
                names = known_channels(self._notes, self.present())
                request = replace(request, channel=channel_named(names, request.channel))
                return self._commit([self._lifecycle.grant(request, utc_s)])
            events = self._lifecycle.change_service(request, utc_s)
            self._notes |= {"out_of_service": self.out_of_service, "service_changed_s": utc_s}
            self._notes_saved = False
            self._commit(events)
        self.log.add_when_possible(LogEntry(utc_s, request.action, request.note or "", by=request.by))
        return events

    def submit(self, request: Request) -> Future[list[AlarmEvent]]:
        """Leave a request for the next poll, which knows the time. A refusal is the future's exception."""
        answer: Future[list[AlarmEvent]] = Future()
        if len(self._requests) < MOST_REQUESTS:
            self._requests.append((request, answer))
        else:
            answer.set_exception(RefusedError(f"{MOST_REQUESTS} commands are waiting already; try again"))
        return answer

    def poll(self, utc_s: float) -> list[AlarmEvent]:
        """What operators did and which shelves expired since the last call. Called once a second."""
        with self._lock:
            self._utc_s = utc_s
            events = self._commit(self._lifecycle.expire(utc_s))
        self._database.run(lambda _: None)  # This notices a file that was emptied or deleted.
        self._mark()
        for _ in range(len(self._requests)):
            request, answer = self._requests.popleft()
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(self.grant(request, utc_s))
                    events += answer.result()
                except RefusedError as error:
                    log.warning("ignored a command", why=str(error))
                    answer.set_exception(error)
        return events

    def end_tests(self, kinds: Iterable[str] = KINDS) -> list[AlarmEvent]:
        with self._lock:
            return self._commit(self._lifecycle.end_tests(self._utc_s, kinds))

    def note(self, name: str, value: object) -> None:
        """Keep a small value for the next run."""
        with self._lock:
            self._notes[name], self._notes_saved = value, False
            self._save()

    def recall(self, name: str) -> Any:
        return self._notes.get(name)

    def close(self) -> None:
        self.end_tests()
        self._mark()
        self._database.close()
        self.log.close()

    def _mark(self) -> None:
        """Write the last saved `seq` to a file beside the journal.

        This is done only after the change has been sent.
        """
        if self._marked_seq != self._saved_seq:
            self._marked_seq = self._saved_seq
            self._database.checkpoint()
            with suppress(OSError):
                (self.folder / SEQ_FILE).write_text(f"{self._marked_seq}\n")
                give_to_owner(self.folder / SEQ_FILE, self.folder)

    def _commit(self, events: list[AlarmEvent]) -> list[AlarmEvent]:
        for event in events:
            self._unsaved[event.id] = event
            for name in self.outboxes:
                self._pending[name][event.id] = event
        if self._unsaved or self.problem or not self._notes_saved:
            self._save()
        return events

    def _save(self) -> None:
        if self._database.run(self._write, durable=bool(self._unsaved)):
            self._saved_seq = max((event.seq for event in self._unsaved.values()), default=self._saved_seq)
            self._unsaved.clear()
            self._notes_saved, self._replaced = True, self._database.replaced

    def _write(self, db: Connection) -> bool:
        events = dict(self._unsaved)
        if new_file := self._replaced != self._database.replaced:
            for kept in (*self._pending.values(), {each.id: each for each in self.present() if each.seq}):
                events |= kept
        for event in sorted(events.values(), key=lambda event: event.seq):
            insert(db, event)
            waiting = [(event.id, name) for name, pending in self._pending.items() if event.id in pending]
            db.executemany("INSERT OR IGNORE INTO outbox VALUES (?, ?)", waiting)
        db.execute(
            "DELETE FROM events WHERE n <= (SELECT max(n) FROM events) - ?"
            " AND id NOT IN (SELECT id FROM outbox)",
            (KEPT_EVENTS,),
        )
        # With no event to write, the notes show whether the disk takes writes again.
        if new_file or not (events and self._notes_saved):
            notes = [(name, json.dumps(value)) for name, value in self._notes.items()]
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes)
        return True


def _load_from_full_disk(folder: Path) -> Stored:
    with suppress(StateError), visit(folder / FILE, LAYOUT) as db:
        return load(db)
    return Stored()


def _has_lost_changes(folder: Path, stored: Stored, seq: int) -> bool:
    """Whether the file was emptied, or replaced by an older copy. Every run leaves notes and trends."""
    with suppress(OSError, ValueError):
        if int((folder / SEQ_FILE).read_text()) > seq:
            return True
    return not stored.notes and any((folder / name).exists() for name in (trends.FILE, SEQ_FILE))
