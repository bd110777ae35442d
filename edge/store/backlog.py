"""Measurements that wait for the broker.

They have their own file, which is deleted if alarms need the space.
"""

import math
import shutil
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

import structlog
from pydantic_core import from_json, to_json

from edge.store.database import DamageError, Database, DatabaseLayout
from edge.tags import Snapshot

log = structlog.get_logger()

LAYOUT = DatabaseLayout(
    "measurement backlog",
    1,
    """
    CREATE TABLE batches (n INTEGER PRIMARY KEY AUTOINCREMENT, utc_s REAL, snapshots BLOB);
    CREATE INDEX batches_by_time ON batches (utc_s)
    """,
)
# The most in one batch. A batch is one message, and a live alarm may have to wait behind it.
BATCH_VALUES = 720
BATCH_S = 30.0
RESERVE_BYTES = 64e6


class Backlog:
    """Oldest first. Over the quota, or with the disk nearly full, the oldest are dropped."""

    def __init__(self, folder: Path, quota_mb: float) -> None:
        self._database = Database(folder / "backlog.db", LAYOUT)
        self._quota_bytes = quota_mb * 1e6
        self._batch: list[Snapshot] = []
        self._began_s = 0.0
        self._stored = True
        self._dropping = False

    @property
    def problem(self) -> str | None:
        return self._database.problem

    def add(self, snapshots: Iterable[Snapshot]) -> None:
        for snapshot in snapshots:
            if not self._batch:
                self._began_s = time.monotonic()
            self._batch.append(snapshot)
            full = (len(self._batch) + 1) * len(snapshot.values) > BATCH_VALUES
            if full or time.monotonic() - self._began_s > BATCH_S:
                self._flush()

    def oldest(self) -> tuple[int, list[Snapshot]] | None:
        """A batch, and the number to `remove` it by."""
        self._flush()
        batch = self._database.run(_oldest) if self._stored else None
        if batch is None:
            self._stored = self._dropping = False
        return batch

    def remove(self, number: int) -> None:
        def work(db: Connection) -> None:
            db.execute("DELETE FROM batches WHERE n = ?", (number,))
            db.executescript("PRAGMA incremental_vacuum")

        self._database.run(work)

    def make_room(self) -> None:
        """Delete the whole backlog if the disk is full. Deleting single rows would need free space."""
        if self._stored and self._free_bytes() < RESERVE_BYTES:
            log.warning("dropped the buffered measurements to make room for alarms")
            self._stored = False
            self._database.erase()

    def close(self) -> None:
        self._flush()
        self._database.close()

    def _flush(self) -> None:
        batch, self._batch = sorted(self._batch, key=lambda snapshot: snapshot.utc_s), []
        if not batch:
            return
        packed = zlib.compress(to_json([(each.utc_s, each.values) for each in batch]))
        cramped = self._free_bytes() < RESERVE_BYTES

        def work(db: Connection) -> bool:
            most_bytes = min(self._quota_bytes, _used_bytes(db) if cramped else math.inf)
            db.execute("INSERT INTO batches VALUES (NULL, ?, ?)", (batch[0].utc_s, packed))
            drop = "DELETE FROM batches WHERE n = (SELECT n FROM batches ORDER BY utc_s LIMIT 1)"
            while _used_bytes(db) > most_bytes and db.execute(drop).rowcount:
                if not self._dropping:
                    log.warning("the measurement buffer is full, so the oldest are being dropped")
                self._dropping = True
            return True

        if self._database.run(work):
            self._stored = True

    def _free_bytes(self) -> float:
        with suppress(OSError):
            return shutil.disk_usage(self._database.path.parent).free
        return 0


def _used_bytes(db: Connection) -> int:
    pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return db.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pages}").fetchone()[0]


def _oldest(db: Connection) -> tuple[int, list[Snapshot]] | None:
    for number, packed in db.execute("SELECT n, snapshots FROM batches ORDER BY utc_s LIMIT 1").fetchall():
        try:
            rows = from_json(zlib.decompress(packed))
        except (zlib.error, TypeError, ValueError) as error:
            raise DamageError("it holds a garbled batch") from error
        return number, [Snapshot(utc_s, {k: tuple(v) for k, v in values.items()}) for utc_s, values in rows]
    return None
