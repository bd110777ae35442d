"""How an operator's request gets to the journal from another process. The daemon stays its one writer."""

import json
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from secrets import token_hex

from edge.alarms.events import AlarmEvent
from edge.alarms.lifecycle import RefusedError, Request
from edge.config import Config
from edge.errors import StateError
from edge.store.database import visit
from edge.store.folder import InUseError, claim, owner
from edge.store.journal import FILE, LAYOUT, Journal, read_event

ANSWER_S = 10.0


def ask(folder: Path, request: Request) -> AlarmEvent:
    """Have the daemon do it, or do it in its place if it is stopped. Raises RefusedError."""
    with visit(folder / FILE, LAYOUT) as db:
        noted = db.execute("SELECT value FROM notes WHERE name = 'config'").fetchone()
    role = owner(folder) or "live"
    try:
        with claim(folder, role, wait_s=0):
            if request.action == "test" or not noted:
                raise StateError(f"{folder}: no daemon is running on it; start `fanwatch run` first")
            with closing(Journal(folder, Config.model_validate_json(noted[0]), role)) as journal:
                journal.poll(time.time())
                event = journal.grant(request, time.time())
                if journal.problem:
                    raise StateError(journal.problem)
                return event
    except InUseError:
        return _await(folder, post(folder, request))


def post(folder: Path, request: Request) -> str:
    """Leave a request for the daemon's next poll. It lapses, so that it cannot act long after."""
    ticket, now_s = token_hex(8), time.time()
    with visit(folder / FILE, LAYOUT, "rw") as db:
        db.execute("DELETE FROM requests WHERE expires_s < ?", (now_s - ANSWER_S,))
        row = ticket, now_s + ANSWER_S, json.dumps(asdict(request))
        db.execute("INSERT INTO requests VALUES (?, ?, ?, NULL)", row)
    return ticket


def _await(folder: Path, ticket: str) -> AlarmEvent:
    deadline_s = time.monotonic() + ANSWER_S + 1
    with visit(folder / FILE, LAYOUT) as db:
        while time.monotonic() < deadline_s:
            for (text,) in db.execute("SELECT answer FROM requests WHERE id = ?", (ticket,)).fetchall():
                answer = json.loads(text or "null") or {}
                if "refused" in answer:
                    raise RefusedError(answer["refused"])
                if "event" in answer and (event := read_event(folder, answer["event"])):
                    return event
            time.sleep(0.02)
    raise StateError(f"{folder}: the daemon did not answer within {ANSWER_S:.0f} s; see its log")
