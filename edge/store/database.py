"""Versioned SQLite files. The daemon keeps running when one is full or damaged."""

import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TypeVar

import structlog

from edge.errors import StateError
from edge.store.folder import advice, give_to_owner

log = structlog.get_logger()

T = TypeVar("T")

BUSY_S = 2.0
# How long a replaced file is reported. The new file works at once, but the loss must become an alarm.
DAMAGE_REPORTED_S = 60.0
# An alarm waits for a durable commit, so checkpoints are mostly left to the ordinary commits.
_DURABLE = "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 2000"
_ORDINARY = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1000"
_FILES = ("-wal", "-shm", "")
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class DamageError(sqlite3.DatabaseError):
    """For work to raise when SQLite reads a row well, but what the row holds is garbled."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


@dataclass(frozen=True, slots=True)
class DatabaseLayout:
    """`name` says what the file is, as in "alarm journal". `schema` is the SQL that creates it.

    `migrations` hold the SQL from format 1 to 2, from 2 to 3, and so on.
    """

    name: str
    version: int
    schema: str
    migrations: tuple[str, ...] = ()

    @property
    def application_id(self) -> int:
        return zlib.crc32(f"fanwatch {self.name}".encode()) >> 1


class Database:
    """For any thread. Only construction raises, and only for a newer or foreign file.

    `problem` says why the last write failed. `replaced` counts the damaged files set aside.
    """

    def __init__(self, path: Path, layout: DatabaseLayout) -> None:
        self.path, self._layout = path, layout
        self.replaced = 0
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None
        self._closed = self._durable = False
        self._failure: str | None = None
        self._damage: tuple[str, float] | None = None
        self._attempt(lambda _: None, durable=False)

    @property
    def problem(self) -> str | None:
        recent = self._damage and time.monotonic() - self._damage[1] < DAMAGE_REPORTED_S
        return self._failure or (self._damage[0] if self._damage and recent else None)

    def run(self, work: Callable[[sqlite3.Connection], T], durable: bool = False) -> T | None:
        """What `work` returns, done as one transaction, or None if that failed.

        Every commit survives the death of the process; a `durable` one also a power cut.
        """
        with self._lock:
            try:
                return None if self._closed else self._attempt(work, durable)
            except StateError as error:
                self._fail(str(error))
                return None

    def checkpoint(self) -> None:
        """Bring the file itself up to date, for whoever copies it without its write-ahead log."""
        self.run(lambda connection: connection.execute("PRAGMA wal_checkpoint(PASSIVE)").close())

    def report_loss(self, what: str) -> None:
        self._damage = f"the {self._layout.name} {what}", time.monotonic()
        log.error(self._damage[0])

    def erase(self) -> None:
        """Delete the file. The next use makes a new one."""
        with self._lock, suppress(OSError):
            self._disconnect()
            for suffix in _FILES:
                self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def _attempt(
        self, work: Callable[[sqlite3.Connection], T], durable: bool, again: bool = True
    ) -> T | None:
        try:
            if self._connection and _emptied(self.path):
                raise DamageError("it was emptied or deleted while in use")
            connection = self._connection or self._connect()
            if durable != self._durable:
                connection.executescript(_DURABLE if durable else _ORDINARY)
                self._durable = durable
            changes = connection.total_changes
            with connection:
                result = work(connection)
        except sqlite3.Error as error:
            self._fail(f"{self.path}: {error}")
            if again and is_damage(error) and self._set_aside():
                return self._attempt(work, durable, again=False)
            return None
        # A full disk can still be read, so only a write shows that the trouble is over.
        if connection.total_changes > changes:
            self._failure = None
        return result

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=BUSY_S, check_same_thread=False)
        try:
            layout = self._layout
            if (version := _version(connection, self.path, layout)) < layout.version:
                steps = ";".join(layout.migrations[version - 1 :]) if version else layout.schema
                connection.executescript(
                    f"PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {steps};"
                    f"PRAGMA application_id = {layout.application_id};"
                    f"PRAGMA user_version = {layout.version}; COMMIT"
                )
                give_to_owner(self.path, self.path.parent)
            connection.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4194304; {_ORDINARY}"
            )
        except BaseException:
            connection.close()
            raise
        self._connection, self._durable, self._failure = connection, False, None
        return connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _fail(self, failure: str) -> None:
        if failure != self._failure:
            log.error(f"cannot use the {self._layout.name}", why=failure)
        self._failure = failure

    def _set_aside(self) -> bool:
        self._disconnect()
        existed = self.path.exists()
        kept = f"{self.path.name}.damaged-{time.time_ns() // 1_000_000}"
        try:
            for suffix in _FILES:
                with suppress(FileNotFoundError):
                    self.path.with_name(self.path.name + suffix).rename(self.path.with_name(kept + suffix))
        except OSError:
            return False
        self.replaced += 1
        self.report_loss(f"was damaged and is kept as {kept}" if existed else "was deleted")
        return True


@contextmanager
def visit(path: Path, layout: DatabaseLayout) -> Iterator[sqlite3.Connection]:
    """Read a daemon's file, from outside and while it runs. Nothing is migrated; failures raise."""
    try:
        if not path.is_file():
            raise StateError(f"{path.parent}: no {layout.name} here; give the daemon's --config or --state")
        with closing(open_to_read(path)) as connection:
            if not _version(connection, path, layout):
                raise StateError(f"{path}: the {layout.name} is still empty")
            yield connection
    except (sqlite3.Error, PermissionError) as error:
        cure = advice(path.parent)
        if is_damage(error):
            cure = "it is damaged; the daemon's next start keeps it aside and begins a new one"
        raise StateError(f"{path}: {error}; {cure}") from error


def open_to_read(path: Path) -> sqlite3.Connection:
    """Even to read, SQLite writes an index beside the file. On a full disk it must keep that in memory."""
    uri = f"{path.resolve().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, timeout=BUSY_S, uri=True)
    try:
        connection.execute("PRAGMA schema_version").close()
        return connection
    except sqlite3.Error:
        connection.close()
    return sqlite3.connect(f"{uri}&readonly_shm=1", timeout=BUSY_S, uri=True)


def _emptied(path: Path) -> bool:
    """Whether the file was emptied or deleted.

    SQLite would go on from memory, and the loss would show only after a restart.
    """
    try:
        return not path.stat().st_size
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _version(connection: sqlite3.Connection, path: Path, layout: DatabaseLayout) -> int:
    """The file's format, or 0 if it is empty."""
    application_id, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not (application_id or tables):
        return 0
    if application_id != layout.application_id:
        raise StateError(f"{path}: not a fanwatch {layout.name}; move it away or use another state folder")
    if not 1 <= version <= layout.version:
        raise StateError(
            f"{path}: {layout.name} of format {version}, but this fanwatch reads format {layout.version}; "
            "use the fanwatch that wrote it, or another state folder"
        )
    return version
