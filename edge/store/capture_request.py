"""How another process asks the running daemon for a capture, and waits for the file.

The request is an entry in the maintenance log. Its options are in a small file beside the log.
"""

import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from edge.errors import ConfigError, StateError
from edge.store.captures import MANUAL, partial_path, path_for
from edge.store.folder import advice, give_to_owner, in_use
from edge.store.maintenance import LogEntry, MaintenanceLog, add_entry

SHORTEST_S, LONGEST_S = 1, 600
CAPTURE_WITHIN_S = 10.0
"""The daemon ignores an older request, so that one cannot act long after it was made."""


@dataclass(frozen=True, slots=True)
class CaptureOptions:
    """With `seconds`, the daemon records that long from now. Without, it saves the latest signal.

    `properties` go into the TDMS file.
    """

    seconds: float | None = None
    properties: dict[str, str] = field(default_factory=dict)


def request_capture(folder: Path, options: CaptureOptions, note: str, by: str | None) -> tuple[Path, float]:
    """Waits until the file is whole. Gives its path, and the UTC time of the request."""
    if options.seconds is not None and not SHORTEST_S <= options.seconds <= LONGEST_S:
        raise ConfigError(f"--seconds {options.seconds:g}: give from {SHORTEST_S} to {LONGEST_S}")
    if not in_use(folder):
        raise StateError(f"{folder}: no daemon is running on it; start it, or use `fanwatch record`")
    # A capture's name has whole seconds, so a second one must wait for the next.
    while (path := path_for(folder, utc_s := time.time(), MANUAL)).exists() or partial_path(path).exists():
        time.sleep(0.05)
    options_path = _options_path(folder, utc_s)
    try:
        options_path.write_bytes(TypeAdapter(CaptureOptions).dump_json(options))
        give_to_owner(options_path, folder)
        entry = add_entry(folder, LogEntry(utc_s, "capture", note, by=by), waiting=True)
        if not _wait_for(path):
            with closing(MaintenanceLog(folder)) as entries:
                entries.cancel(entry)
            raise StateError(
                f"{folder}: no capture was made; wait for any other `capture --seconds` to end,"
                " or see `fanwatch alarms` for DAQ or disk trouble"
            )
    except OSError as error:
        raise StateError(f"{folder}: {error.strerror}; {advice(folder)}") from error
    finally:
        with suppress(OSError):
            options_path.unlink()
    return path, utc_s


def requested_options(folder: Path, entry: LogEntry) -> CaptureOptions:
    """For the daemon. An entry that has no file of options asks for the latest signal."""
    try:
        return TypeAdapter(CaptureOptions).validate_json(_options_path(folder, entry.utc_s).read_bytes())
    except (OSError, ValidationError):
        return CaptureOptions()


def _options_path(folder: Path, utc_s: float) -> Path:
    return folder / f".capture-{utc_s:.6f}.partial"


def _wait_for(path: Path) -> bool:
    """Waits for as long as the unfinished file keeps growing."""
    size_bytes, grew_s = None, time.monotonic()
    while not path.exists():
        with suppress(FileNotFoundError):
            if (now_bytes := partial_path(path).stat().st_size) != size_bytes:
                size_bytes, grew_s = now_bytes, time.monotonic()
        if time.monotonic() - grew_s > CAPTURE_WITHIN_S + 1:
            return False
        time.sleep(0.05)
    return True
