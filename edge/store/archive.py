"""Trends and captures on the disk, within one quota.

Room is made by giving up, in this order: routine captures but the latest, the fine detail of recent
trends, captures of stops and of the monitor's own troubles, and only then the oldest evidence of a fault.
The hourly and daily trends stay.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from edge.config.kinds import MACHINE_FAULTS
from edge.errors import RecordingError
from edge.records import Block, ProcessValue
from edge.store import captures, trends
from edge.store.captures import MANUAL, ROUTINE, Capture, Notes
from edge.store.database import Database
from edge.tags import Snapshot, Tag

log = structlog.get_logger()

# Trends are measured after they are written, so a little is kept free for one batch of them.
USABLE_SHARE = 0.98
# The alarms which say that something is wrong with the machine.


class Archive:
    """For one thread at a time. Only construction raises; `problem` says why the last write failed."""

    def __init__(self, folder: Path, tags: Sequence[Tag], quota_bytes: float) -> None:
        self._folder, self._tags, self._usable_bytes = folder, tags, quota_bytes * USABLE_SHARE
        self._database = Database(folder / trends.FILE, trends.LAYOUT)
        self.capture_problem: str | None = None
        self._captured_bytes, self._reserved_bytes = _size(captures.listed(folder)), 0
        with suppress(OSError):
            captures.remove_partial(folder)

    @property
    def problem(self) -> str | None:
        return self._database.problem or self.capture_problem

    def add_trends(self, snapshots: Sequence[Snapshot]) -> None:
        self._database.run(lambda database: trends.add(database, self._tags, snapshots))
        with suppress(OSError):
            if self._over():
                self._make_room()

    def add_capture(
        self,
        path: Path,
        blocks: Sequence[Block],
        start_utc_s: float,
        notes: Notes,
        process: Sequence[ProcessValue] = (),
        properties: Mapping[str, str] | None = None,
    ) -> None:
        size_bytes = blocks[0].samples.itemsize * len(blocks[0].samples) * (blocks[-1].end - blocks[0].start)
        with self.storing(path, size_bytes):
            captures.write(path, blocks, start_utc_s, notes, process, properties)

    @contextmanager
    def storing(self, path: Path, size_bytes: int) -> Iterator[None]:
        """Keeps room for a capture while it is written. A failure to write it becomes the `problem`."""
        self._reserved_bytes += size_bytes
        try:
            self._make_room(routine=path.stem.endswith(ROUTINE))
            yield
            self._captured_bytes += path.stat().st_size
            self.capture_problem = None
        except (OSError, RecordingError) as error:
            self.capture_problem = f"a capture was not stored: {error}"
            log.error(self.capture_problem)
        finally:
            self._reserved_bytes -= size_bytes

    def close(self) -> None:
        self._database.close()

    def _make_room(self, routine: bool = False) -> None:
        """Delete old data to make room. A new `routine` capture may take the place of the latest."""
        stored = captures.listed(self._folder)
        self._captured_bytes = _size(stored)
        routines = [each for each in stored if each.kind == ROUTINE]
        alarms = [each for each in stored if each.kind != ROUTINE]
        evidence = sorted(alarms, key=lambda each: each.kind in MACHINE_FAULTS or each.kind == MANUAL)
        self._give_up(captures.least_missed(routines))
        if self._over():
            self._database.run(trends.shrink)
            self._give_up(routines[-1:] + evidence if routine else evidence)

    def _give_up(self, in_order: Iterable[Capture]) -> None:
        for capture in in_order:
            if not self._over():
                return
            capture.path.unlink(missing_ok=True)
            self._captured_bytes -= capture.size_bytes

    def _over(self) -> bool:
        paths = (path for name in (trends.FILE, "spectra.db") for path in self._folder.glob(f"{name}*"))
        trend_bytes = sum(path.stat().st_size for path in paths)
        return trend_bytes + self._captured_bytes + self._reserved_bytes > self._usable_bytes


def _size(stored: Sequence[Capture]) -> int:
    return sum(each.size_bytes for each in stored)
