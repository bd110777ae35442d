"""The fan's record in the state folder: running hours, starts, and what is known of each sensor."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from edge.diagnose.record import FanRecord
from edge.errors import StateError
from edge.store import baseline_format, trends
from edge.store.database import visit
from edge.store.documents import DocumentKind, read_document, write_document

NAME = "wear.json"
FILE = DocumentKind("wear", 2)
"""Version 1 has fewer fields, and a mean level of each sensor that the baseline has taken over."""
SAVE_EVERY_H = 1 / 12


class StoredRecord:
    """`problem` says why it cannot be read or stored. A file that cannot be read is never overwritten."""

    def __init__(self, folder: Path) -> None:
        self.problem: str | None = None
        self._path, record = folder / NAME, None
        try:
            record = read_document(self._path, FILE, _decode) if self._path.exists() else None
        except StateError as error:
            self.problem = str(error)
        self.record = record or _from_trends(folder)
        self._unreadable, self._saved = bool(self.problem), self._progress()

    def sync(self) -> None:
        """Called once a second. A power cut loses five minutes at most."""
        if self._progress() != self._saved:
            self.save()

    def save(self) -> None:
        if self._unreadable and self._path.exists():
            return
        content = TypeAdapter(FanRecord).dump_python(self.record) | {
            "noise": baseline_format.encode(self.record.noise)
        }
        try:
            write_document(self._path, FILE, content)
            self._unreadable, self._saved, self.problem = False, self._progress(), None
        except OSError as error:
            self.problem = f"{self._path}: cannot be written: {error.strerror}"

    def _progress(self) -> object:
        record = self.record
        known = {
            name: (bool(each.damage), [*each.alarm_rpm], len(each.repairs))
            for name, each in record.sensors.items()
        }
        return (
            math.floor(record.running_h / SAVE_EVERY_H),
            record.starts,
            record.stopped,
            record.stopped_rotors,
            known,
            record.noise.revision,
        )


def _decode(content: Any, version: int) -> FanRecord:
    record = TypeAdapter(FanRecord).validate_python(content)
    if any(
        min(each) < 0 or each.envelope == 0 for sensor in record.sensors.values() for each in sensor.readings
    ):
        raise ValueError("impossible levels")
    if version > 1:
        record.noise = baseline_format.decode(content["noise"], baseline_format.FILE.version)
    return record


def _from_trends(folder: Path) -> FanRecord:
    """The counters from the trends, for when the file is lost.

    They go on from the highest published values.
    """
    record = FanRecord()
    with suppress(StateError), visit(folder / trends.FILE, trends.LAYOUT) as database:
        trend = trends.read(database, {"running_h", "starts"}, 0, 2**40, 1000)
        hours, starts = (
            np.nan_to_num(trend.numbers(tag)[:, 2]).max(initial=0) for tag in ("running_h", "starts")
        )
        record.running_h, record.starts = float(hours), round(starts)
    return record
