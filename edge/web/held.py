"""The frame that Hold keeps. It is saved as a capture, so the same address shows it after a restart."""

import time
from contextlib import suppress

from edge.errors import FanwatchError
from edge.records import Block
from edge.store import captures
from edge.store.captures import Waveform
from edge.web.live import Live

KIND = "held"
MOST_BYTES = 32e6
"""The disk space for all held frames. It is small, because anyone who can open the page can fill it."""
KEPT_S = 86_400
"""A held frame makes room for another only when no page has opened it for this long."""


def hold_frame(live: Live, utc_s: float) -> None:
    """Save the recent frame that ended in that second, if there is one and there is room for it."""
    path = captures.path_for(live.setup.folder, utc_s, KIND)
    # On a full disk the frame is still shown for as long as memory has it.
    with suppress(OSError, FanwatchError):
        if path.exists():
            path.touch()
        elif (frame := _recent(live, utc_s)) and _make_room(live):
            captures.write(path, [Block(frame.stream, 0, frame.samples)], frame.start_utc_s, frame.notes)


def is_saved(live: Live, utc_s: float) -> bool:
    return captures.path_for(live.setup.folder, utc_s, KIND).exists()


def held_frame(live: Live, utc_s: float, channel: str) -> Waveform | None:
    path = captures.path_for(live.setup.folder, utc_s, KIND)
    return captures.read(path, [channel]) if path.exists() else _recent(live, utc_s)


def _make_room(live: Live) -> bool:
    held = [each for each in captures.listed(live.setup.folder) if each.kind == KIND]
    used_bytes = sum(each.size_bytes for each in held)
    for each in held:
        if used_bytes >= MOST_BYTES and time.time() - each.path.stat().st_mtime > KEPT_S:
            each.path.unlink()
            used_bytes -= each.size_bytes
    return used_bytes < MOST_BYTES


def _recent(live: Live, utc_s: float) -> Waveform | None:
    return next((frame for frame in reversed(live.frames) if int(frame.notes.utc_s) == int(utc_s)), None)
