"""The file in which the fleet keeps its fans and its unsent messages. Several commands may use it at once."""

import os
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar
from urllib.parse import quote

from platformdirs import user_state_path
from pydantic import BaseModel

from edge.config import Config
from edge.config.scada import broker_address
from edge.errors import StateError
from edge.fleet.fan import NOT_HEARD, LastKnown
from edge.fleet.fleet import Fleet
from edge.store.database import Database, DatabaseLayout
from edge.store.journal_file import decode

Record = TypeVar("Record", bound=BaseModel)

LAYOUT = DatabaseLayout(
    "fleet memory",
    1,
    "CREATE TABLE fans (name TEXT PRIMARY KEY, known TEXT);"
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT)",
)
HEARD_STEP_S = 60
"""The time of a fan's last message is stored this often, as each message would be a write otherwise."""


def memory_file(config: Config, given: Path | None) -> Path:
    """Each topic root has a file of its own. In the user's folder, each broker has a folder too."""
    mqtt = config.mqtt
    host, port, _ = broker_address(mqtt.url or "")
    systemd = os.environ.get("STATE_DIRECTORY", "").partition(":")[0]
    usual = Path(systemd or user_state_path("fanwatch-fleet") / f"{quote(host)}-{port}")
    topics = blake2s(f"{mqtt.topic_root}#{mqtt.group}".encode(), digest_size=4).hexdigest()
    # A configuration with channels is a fan's, and so is its state folder.
    configured = None if config.channels else config.state
    return (given or configured or usual) / f"fleet-{topics}.db"


class Memory:
    """The fleet's file. Opening it adds the fans of earlier runs to the fleet."""

    def __init__(self, path: Path, fleet: Fleet) -> None:
        # Fans can be listed with no file. The database reports why it has none.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._fleet, self._database = path, fleet, Database(path, LAYOUT)
        stored = self._database.run(_load) or {}
        for name, known in stored.items():
            fleet.remember(name, known)
        self._saved = {name: _fingerprint(known) for name, known in stored.items()}
        self._replaced = self._database.replaced

    @property
    def problem(self) -> str | None:
        return self._database.problem

    def sync(self, now_s: float) -> None:
        """Stores what has changed, and drops the silent fans that another command has forgotten."""
        if (saved := self._database.run(lambda db: self._sync(db, now_s))) is not None:
            self._saved, self._replaced = saved, self._database.replaced

    def forget(self, name: str) -> LastKnown | None:
        """Gives what was known of the fan."""
        fan = self._fleet.fans().get(name)
        self._fleet.forget(name)
        if (
            fan
            and self._database.run(lambda db: db.execute("DELETE FROM fans WHERE name = ?", (name,))) is None
        ):
            raise StateError(f"{self.problem}; {name} is still remembered")
        return fan.known if fan and fan.known.dialect else None

    def recall(self, name: str, record: type[Record]) -> Record | None:
        def read(db: Connection) -> Record | None:
            row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
            return decode(row[0], record) if row else None

        return self._database.run(read)

    def note(self, name: str, text: str) -> bool:
        """Gives whether the text is now on the disk."""
        sql = "INSERT OR REPLACE INTO notes VALUES (?, ?)"
        return self._database.run(lambda db: db.execute(sql, (name, text)), durable=True) is not None

    def close(self) -> None:
        self._database.close()

    def _sync(self, db: Connection, now_s: float) -> dict[str, str]:
        stored = {name for (name,) in db.execute("SELECT name FROM fans")}
        # A damaged file is replaced by an empty one. That must not be taken as a request to forget the fans.
        forgotten = self._saved.keys() - stored if self._database.replaced == self._replaced else set()
        saved = {}
        for name, fan in self._fleet.fans().items():
            if name in forgotten and fan.status(now_s) in NOT_HEARD:
                self._fleet.forget(name)
            elif fan.known.dialect:
                saved[name] = _fingerprint(fan.known)
                if name not in stored or saved[name] != self._saved.get(name):
                    db.execute(
                        "INSERT OR REPLACE INTO fans VALUES (?, ?)", (name, fan.known.model_dump_json())
                    )
        db.executemany(
            "DELETE FROM fans WHERE name = ?", [(name,) for name in self._saved.keys() - saved.keys()]
        )
        return saved


def _load(db: Connection) -> dict[str, LastKnown]:
    return {name: decode(text, LastKnown) for name, text in db.execute("SELECT name, known FROM fans")}


def _fingerprint(known: LastKnown) -> str:
    return f"{(known.heard_utc_s or 0) // HEARD_STEP_S} {known.model_dump_json(exclude={'heard_utc_s'})}"
