"""When a recording began, by what the file or its name says. An ambiguous date is never guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from edge.formats.labels import Facts, words
from edge.formats.stamps import DAY_S, split_stamp

# A clock that was never set counts from 1904 or 1970.
_BELIEVED_UTC_S = tuple(datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1980, 2100))
_START_KEY = re.compile(
    r"((recording|measurement|test|log) )?(start(ed)?|trigger|absolute|recorded)"
    r"( (date ?time|date|time|utc|at))?|date|time|date ?(and )?time|timestamp"
)
_DAY = r"((?:19|20)\d\d)(?P<mark>[-_.]?)(\d\d)(?P=mark)(\d\d)"
# After a minus, only the offsets that zones have count: `-0001` is the number of a run.
_STAMP_IN_NAME = re.compile(
    rf"(?<!\d){_DAY}[-_.T ]{{0,3}}([0-2]\d)"
    r"(?:([0-5]\d)([0-5]\d)(?:\d{3})?|[-_.:h]([0-5]\d)(?:[-_.:m]([0-5]\d))?)(?!\d)(?:\.\d+)?"
    r"(?:[-_ ]?(?P<half>[AP]M|[ap]m)(?![^\W_]))?"
    r"(?:[ _]?(?P<zone>(?:(?:UTC|GMT)[-+]\d|\+\d)\d?(?:[-_:]?\d\d)?"
    r"|-(?:0[1-9]|1[0-2])[-_:]?00|-0[239][-_:]?30)(?!\d))?"
)
_DAY_IN_NAME = re.compile(rf"(?<!\d){_DAY}(\.[a-z]\w*)?$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class StartTime:
    """Seconds since 1970 in UTC or, where the date is not known, since midnight."""

    seconds: float
    dated: bool = True

    @property
    def utc_s(self) -> float | None:
        return self.seconds if self.dated else None

    def since(self, earlier: "StartTime") -> float:
        """The time between two starts. Without both dates it is less than a day, and midnight may pass."""
        apart_s = self.seconds - earlier.seconds
        return apart_s if self.dated and earlier.dated else apart_s % DAY_S

    def __str__(self) -> str:
        text = datetime.fromtimestamp(self.seconds, UTC).isoformat(timespec="milliseconds")[:-6]
        return f"{text}Z" if self.dated else text.partition("T")[2]


def from_utc_s(seconds: float) -> StartTime | None:
    return StartTime(seconds) if _BELIEVED_UTC_S[0] < seconds < _BELIEVED_UTC_S[1] else None


def from_text(text: str) -> StartTime | None:
    """A date and time, in UTC unless it gives its offset. None unless the date has just one reading."""
    with suppress(ValueError):
        days, time_s, offset_s = split_stamp(text.strip())
        if ":" in text and len(set(days)) == 1 and time_s <= DAY_S:
            return from_utc_s(days[0] * DAY_S + time_s - offset_s)
    return None


def from_facts(facts: Facts) -> StartTime | None:
    """Under a key such as `Start time`, or under `Date` and `Time` together."""
    stated = [value for key, value in facts if isinstance(value, str) and _START_KEY.fullmatch(words(key))]
    days = [text for text in stated if ":" not in text]
    starts = (from_text(f"{day} {text}") for text in stated for day in ("", *days[:1]))
    return next(filter(None, starts), None)


def best_start(stated: StartTime | None, path: Path) -> StartTime | None:
    """The file's own date and time; or else those in its name; or else its time of day."""
    if stated and stated.dated:
        return stated
    with suppress(ValueError):
        if stamp := _STAMP_IN_NAME.search(path.name):
            year, _, month, day, *clock = (part for part in stamp.groups()[:-2] if part is not None)
            after = (stamp["half"] or "") + re.sub(r"(?<=\d)[-_]", "", stamp["zone"] or "")
            return from_text(f"{year}-{month}-{day} {':'.join(clock)} {after}") or stated
        if date := _DAY_IN_NAME.search(path.name):
            midnight = datetime.fromisoformat(f"{date[1]}-{date[3]}-{date[4]}T00:00Z")
            return from_utc_s(midnight.timestamp() + (stated.seconds if stated else 0)) or stated
    return stated
