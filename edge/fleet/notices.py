"""What the people on call are to be told about alarms and silent fans. It has no clock or I/O."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel

from edge.alarms.urgency import URGENCIES
from edge.fleet.outbox import Notice, NoticeQueue
from edge.fleet.payloads import FanAlarm
from edge.fleet.row import Row
from edge.fleet.table import fault_in_words, local_time
from edge.records import SEVERITIES

SILENT_S = 15.0
"""A fan or the broker is reported after this much silence, so a quick restart is not reported."""
_UNWATCHED = URGENCIES.index("unwatched")
_BROKER = ""


class Reported(BaseModel):
    """The last known state of one alarm or silence, and the time of its last notice.

    `level` is the worst level that was reported for this occurrence, or None if it has not been reported.
    """

    active: bool = False
    since: datetime | None = None
    level: tuple[int, int, int] | None = None
    id: str = ""
    unacknowledged: bool = False
    channels: list[str] = []
    utc_s: float = 0.0


class Notices(BaseModel):
    """All that must outlast a restart. `told` is by subject: `FAN/KIND`, or `FAN/` for a fan's silence."""

    began_utc_s: float
    told: dict[str, Reported] = {}
    outbox: NoticeQueue = NoticeQueue()


class _News(NamedTuple):
    prefix: str
    urgent: bool


class NoticeRules:
    """Compares the list with what was reported.

    So a change while `fleet` did not run is found at its next start.
    """

    def __init__(self, notices: Notices, repeat_s: float) -> None:
        self._notices, self._repeat_s = notices, repeat_s
        self._silent_s: dict[str, float] = {}

    def see(self, rows: Sequence[Row], utc_s: float, elapsed_s: float) -> None:
        """The broker is being followed. `elapsed_s` is the time since the last call of either method."""
        if self._silence(_BROKER, False, elapsed_s):
            self._tell_of_silence(_BROKER, "The broker is back", "The fans are followed again.", utc_s)
        for row in rows:
            for alarm in row.every_alarm:
                self._alarm(row, alarm, utc_s)
            if self._silence(subject := f"{row.fan}/", row.silent, elapsed_s):
                self._tell_of_silence(subject, *self._silence_in_words(row), utc_s, row.out_of_service)
        fans, told = {_BROKER, *(row.fan for row in rows)}, self._notices.told
        for subject in [subject for subject in told if subject.partition("/")[0] not in fans]:
            del told[subject]

    def see_nothing(self, why: str, utc_s: float, elapsed_s: float) -> None:
        """The broker is lost. That is one notice, and not one for each fan."""
        if self._silence(_BROKER, True, elapsed_s):
            self._tell_of_silence(_BROKER, "No fan can be seen", f"No alarm can be passed on: {why}.", utc_s)

    def _alarm(self, row: Row, alarm: FanAlarm, utc_s: float) -> None:
        if not (alarm.active or alarm.since or alarm.unacknowledged):
            return
        subject = f"{row.fan}/{alarm.kind}"
        before = self._notices.told.get(subject) or Reported()
        is_new = before.since != alarm.since or (alarm.active and not before.active)
        told = self._notices.told[subject] = Reported(
            active=alarm.active,
            since=alarm.since,
            id=alarm.id,
            unacknowledged=alarm.unacknowledged,
            channels=alarm.calling_channels,
            level=None if is_new else before.level,
            utc_s=before.utc_s,
        )
        if not (news := self._news(alarm, before, is_new, utc_s)):
            return
        told.level, told.utc_s = max(_level(alarm), told.level or _level(alarm)), utc_s
        since = f"Since {local_time(alarm.since)}." if alarm.since else None
        silent = "The fan is silent, so this is its last known state." if row.silent else None
        notice = Notice(
            title=f"{row.fan}: {news.prefix}{fault_in_words(alarm.name, alarm.channel, alarm.severity)}",
            text=" ".join(filter(None, [alarm.summary, since, silent, row.page])),
            urgency=0 if alarm.test else alarm.rank.given(row.coverage).urgency,
            urgent=news.urgent,
        )
        # A notice takes the place of an unsent one only at the same urgency, so that the worst is never lost.
        self._notices.outbox.add(f"{subject}/{notice.urgency}", notice)

    def _news(self, alarm: FanAlarm, before: Reported, is_new: bool, utc_s: float) -> _News | None:
        """`is_new` says that this is another occurrence than the one that was seen `before`."""
        if alarm.set_aside or alarm.state == "suppressed" or (alarm.test and not alarm.active):
            return None
        high, overdue = alarm.priority == "high" and not alarm.test, self._is_overdue(before, utc_s)
        graver = before.level is not None and _level(alarm) > before.level
        if is_new or before.level is None:
            # An alarm that had cleared and was acknowledged before the first start is not reported.
            unseen = is_new and alarm.rank.began_s > self._notices.began_utc_s
            if not (alarm.active or alarm.unacknowledged or unseen):
                return None
            prefix = "test: " if alarm.test else "" if alarm.active else "came and went: "
            # An alarm that comes and goes while it waits for an operator is sent only as often as its
            # reminder.
            return _News(prefix, high and (overdue or graver or not before.unacknowledged))
        spread = not set(alarm.calling_channels) <= set(before.channels)
        if alarm.active and (graver or (alarm.change == "worsened" and alarm.id != before.id)):
            return _News("worse: ", high)
        if alarm.active and (spread or (alarm.unacknowledged and not before.unacknowledged)):
            return _News("", high)
        if high and alarm.unacknowledged and overdue:
            return _News("not acknowledged: " if alarm.active else "cleared, but not acknowledged: ", False)
        return None

    def _is_overdue(self, told: Reported, utc_s: float) -> bool:
        """It is time to repeat the last notice. That is also so after the clock was set back."""
        return not 0 <= utc_s - told.utc_s < self._repeat_s

    def _silence(self, subject: str, silent: bool, elapsed_s: float) -> bool:
        """Whether a silence is to be reported now, or the end of one that was reported."""
        silent_s = self._silent_s.pop(subject, -elapsed_s) + elapsed_s
        if silent:
            self._silent_s[subject] = silent_s
        was_told = subject in self._notices.told and self._notices.told[subject].active
        return silent != was_told and (not silent or silent_s >= SILENT_S)

    def _tell_of_silence(
        self, subject: str, title: str, text: str, utc_s: float, planned: bool = False
    ) -> None:
        told = self._notices.told.setdefault(subject, Reported())
        told.active = not told.active
        alarming = told.active and not planned
        # A link that comes and goes is urgent only the first time.
        urgent = alarming and self._is_overdue(told, utc_s)
        told.utc_s = utc_s
        self._notices.outbox.add(
            subject, Notice(title=title, text=text, urgency=_UNWATCHED * alarming, urgent=urgent)
        )

    def _silence_in_words(self, row: Row) -> tuple[str, str]:
        if not row.silent:
            return f"{row.fan}: heard again, after a silence", row.summary
        heard = row.last_heard and f"Last heard {local_time(row.last_heard)}."
        title = f"{row.fan}: silent{', while out of service' if row.out_of_service else ''}"
        return title, " ".join(filter(None, [row.summary, heard, row.page]))


def _level(alarm: FanAlarm) -> tuple[int, int, int]:
    severity = SEVERITIES.index(alarm.severity) if alarm.severity in SEVERITIES else -1
    return alarm.rank.urgency, alarm.rank.priority, severity
