"""How an operator's request gets to the journal from another process. The daemon stays its one writer."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from contextlib import closing, suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import RefusedError, Request
from edge.config import Config
from edge.errors import StateError
from edge.store import control
from edge.store.daemon_state import QUESTION, DaemonState
from edge.store.folder import LOCK_WAIT_S, InUseError, advice, claim, owner
from edge.store.journal import Journal
from edge.store.journal_file import decode, encode, read_notes


def ask(folder: Path, request: Request) -> list[AlarmEvent]:
    """Have the daemon do it, or do it in its place if it is stopped. Raises RefusedError."""
    deadline_s = time.monotonic() + LOCK_WAIT_S
    while (reply := control.call(folder, encode(request))) is None:
        with suppress(InUseError):
            return _grant_without_daemon(folder, request)
        if time.monotonic() > deadline_s:
            raise StateError(f"{folder}: the daemon takes no commands; see its log, or restart it")
        time.sleep(0.05)
    if isinstance(events := decode(reply, list[AlarmEvent] | str), str):
        raise RefusedError(events)
    return events


def answer(journal: Journal, state: Callable[[], DaemonState], message: bytes) -> bytes:
    """The daemon's end: a request's events, or why it is refused.

    An empty message asks for what the journal could not save.
    """
    if not message:
        return encode(journal.unsaved())
    if message == QUESTION:
        return encode(state())
    try:
        granted = journal.submit(TypeAdapter(Request).validate_json(message))
        wait([granted], control.ANSWER_S)
        granted.cancel()
        return encode(granted.result())
    except ValidationError:
        refusal = "the running fanwatch does not know this command; restart it"
    except CancelledError:
        refusal = f"the daemon did not get to it within {control.ANSWER_S:.0f} s; see its log"
    except RefusedError as error:
        refusal = str(error)
    return encode(refusal)


def _grant_without_daemon(folder: Path, request: Request) -> list[AlarmEvent]:
    notes = read_notes(folder)
    with claim(folder, role := owner(folder) or "live", wait_s=0):
        if request.action == "test" or "config" not in notes:
            raise StateError(f"{folder}: no daemon is running on it; start `fanwatch run` first")
        config = Config.model_validate(notes["config"])
        # Format 1 noted the broker instead of the outboxes.
        outboxes = notes.get("outboxes", ["mqtt"] if config.mqtt.url else [])
        with closing(Journal(folder, config, role, outboxes)) as journal:
            journal.poll(time.time())
            events = journal.grant(request, time.time())
            if journal.problem:
                raise StateError(f"{journal.problem}; {advice(folder)}")
            return events
