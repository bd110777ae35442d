"""What only the running daemon knows, and tells other processes through its control socket."""

import time
from dataclasses import dataclass
from pathlib import Path

from edge.alarms.urgency import Coverage
from edge.store import control
from edge.store.folder import owner
from edge.store.journal_file import decode

QUESTION = b"state"


@dataclass(frozen=True, slots=True)
class DaemonState:
    """`utc_s` is the time of its latest values. The other fields are its health's."""

    utc_s: float
    coverage: Coverage
    not_watched: str | None = None
    problem: str | None = None


def daemon_state(folder: Path) -> DaemonState | None:
    """None if no daemon listens to this user."""
    return decode(control.call(folder, QUESTION) or "null", DaemonState | None)


def log_time_s(folder: Path) -> float:
    """The UTC time for a new log entry. A running replay has its own, ahead of the clock or behind it."""
    state = daemon_state(folder) if owner(folder) == "replay" else None
    return state.utc_s if state else time.time()
