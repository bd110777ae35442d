"""Operators' commands. The command line, MQTT and the page all give these, with the same checks.

`log`, `capture` and `learn` wait for the disk, so the daemon's worker never runs them.
"""

import time
from collections import deque
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal, Self, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from edge.alarms.lifecycle import FAN_ACTIONS, Action, RefusedError, Request, channel_named, checked_note
from edge.config import Config
from edge.config.commands import UpkeepAction
from edge.config.kinds import MACHINE_FAULTS, KindName
from edge.diagnose.baseline import Baseline
from edge.errors import StateError
from edge.records import Work
from edge.store.baseline import replace_baseline
from edge.store.capture_request import CaptureOptions, request_capture
from edge.store.daemon_state import log_time_s
from edge.store.folder import owner
from edge.store.journal_file import read_channels, read_present
from edge.store.maintenance import WORK, LogEntry, add_entry, enter
from edge.store.requests import ask

AlarmAction = Literal[
    "acknowledge", "shelve", "unshelve", "confirm", "mark_false", "out_of_service", "return_to_service"
]
Name = Annotated[str, Field(pattern=r"^\P{C}*$", max_length=64)]

ALARM_ACTIONS: tuple[AlarmAction, ...] = get_args(AlarmAction)
LONGEST_COMMAND = 4096
"""The longest command, in bytes of JSON."""
MOST_UPKEEP_AN_HOUR = 60
"""The limit on upkeep commands.

A sender that repeats itself must not fill the log, or push the evidence of alarms out of the quota.
"""


class Command(BaseModel):
    """What SCADA or the page may ask, once commands are turned on."""

    model_config = ConfigDict(
        extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    action: Literal[AlarmAction, UpkeepAction]
    kind: KindName | None = None
    """Which alarm. Leave it out of the commands that are for the whole fan."""
    channel: Name | None = None
    """Only at this channel. By default, wherever the alarm is active now; for `log`, the whole fan."""
    seconds: Annotated[float, Field(gt=0)] | None = None
    """How long to shelve for."""
    work: Literal[Work, "note"] | None = None
    """What to enter in the log."""
    id: str | None = None
    """Act only if this is still the alarm's latest change."""
    by: Name | None = None
    """The operator's name, for the journal."""
    note: str | None = None
    """What the operator found or did, for the journal."""
    ref: Name | None = None
    """Any text. It comes back in the reply."""

    @model_validator(mode="after")
    def _has_what_its_action_needs(self) -> Self:
        of_alarm, logs = self.action in ALARM_ACTIONS and self.action not in FAN_ACTIONS, self.action == "log"
        if of_alarm != (self.kind is not None):
            raise ValueError(f"{self.action} {'needs a' if of_alarm else 'takes no'} kind")
        if logs != (self.work is not None):
            raise ValueError(f"{self.action} {'needs its' if logs else 'takes no'} work")
        if self.channel is not None and not (of_alarm or logs):
            raise ValueError(f"{self.action} is for the whole fan, and takes no channel")
        if self.seconds and self.action not in ALARM_ACTIONS:
            raise ValueError(f"{self.action} takes no seconds")
        return self

    @classmethod
    def read(cls, text: bytes | str) -> "Command":
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            raise RefusedError(f"malformed: {' '.join(map(str, first['loc']))[:64]} {first['msg']}") from None

    def request(self, by: str) -> Request:
        """The journal's request for this command, which must be one of the `ALARM_ACTIONS`."""
        action = cast(Action, self.action)
        return Request(action, self.kind or "", self.seconds, by, self.id, self.note, self.channel)


class RemoteCommands:
    """The commands that one table of the configuration allows. For any thread."""

    def __init__(self, folder: Path, config: Config, table: Literal["mqtt", "web"]) -> None:
        self._folder, self._config, self._table = folder, config, table
        settings = getattr(config, table)
        self.allowed = (*ALARM_ACTIONS, *settings.upkeep_commands) if settings.commands else ()
        self._upkeep_s: deque[float] = deque(maxlen=MOST_UPKEEP_AN_HOUR)
        self._one_at_a_time = Lock()

    def admit(self, action: str) -> None:
        """Raise RefusedError if the command is not allowed. It never waits."""
        if not self.allowed:
            raise RefusedError(f"{self._table}.commands is off")
        if action not in self.allowed:
            raise RefusedError(f"{action} is not in {self._table}.upkeep_commands")
        if action not in ALARM_ACTIONS:
            if len(self._upkeep_s) == MOST_UPKEEP_AN_HOUR and time.monotonic() - self._upkeep_s[0] < 3600:
                raise RefusedError(f"the limit is {MOST_UPKEEP_AN_HOUR} of log, capture and learn in an hour")
            self._upkeep_s.append(time.monotonic())

    def perform(self, command: Command, by: str) -> None:
        """Do a command that was admitted, and wait until it is done. Raises FanwatchError."""
        if command.action in ALARM_ACTIONS:
            ask(self._folder, command.request(by))
            return
        note = checked_note(command.note)
        with self._one_at_a_time:
            if command.work:
                channel = channel_named(read_channels(self._folder), command.channel)
                log_work(self._folder, LogEntry(log_time_s(self._folder), command.work, note, channel, by))
            elif command.action == "capture":
                request_capture(self._folder, CaptureOptions(), note, by)
            else:
                learn_again(self._folder, self._config.analysis.baseline_hours, note, by)


def log_work(folder: Path, entry: LogEntry, only_history: bool = False) -> LogEntry:
    """The daemon acts on a repair within a second, or at its next start."""
    if entry.kind == "note" and not entry.text:
        raise RefusedError("a note needs its text")
    return add_entry(folder, entry, waiting=entry.kind in WORK and not only_history)


def learn_again(folder: Path, hours: float, note: str = "", by: str | None = None) -> Baseline:
    """Replace the baseline by an empty one, which the daemon learns from the running fan."""
    present = read_present(folder) if owner(folder) else []
    faults = (alarm for alarm in present if alarm.active and alarm.kind in MACHINE_FAULTS)
    if kinds := [alarm.kind for alarm in faults if (alarm.kind, alarm.review) != ("anomaly", "false")]:
        raise StateError(
            f"the fan is in alarm ({', '.join(kinds)}), and a baseline would take that for normal; mend it"
            " first. If a mended fan merely differs from before, mark its anomaly as false and try again,"
            " or use `fanwatch baseline reset`"
        )
    replace_baseline(folder, baseline := Baseline.begin(hours))
    enter(folder, "baseline_reset", note or "Learning starts again", by)
    return baseline
