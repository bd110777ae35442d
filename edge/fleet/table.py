"""A fan's row in words, for the terminal, the page and messages alike."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from edge.alarms.summary import as_sentences
from edge.alarms.urgency import Urgency
from edge.config.times import stamp
from edge.fleet.row import Row
from edge.wording import duration, kind_in_words

WIDEST_COLUMN = 60
_URGENCY_WORDS: dict[Urgency, str] = {
    "stop_or_stall": "stop or stall",
    "shutdown": "shutdown level",
    "unwatched": "not watched",
    "partly_unwatched": "partly watched",
}


def cells(row: Row) -> dict[str, str]:
    """By the heading of each column."""
    watched = _watched(row) + (f", since {local_time(row.unwatched_since)}" if row.unwatched_since else "")
    return {
        "Fan": row.fan,
        "State": _state(row),
        "Fault": fault_in_words(row.fault or "", row.channel, row.severity) if row.has_fault else "",
        "Since": local_time(row.since),
        "Other alarms": _listed(alarm for alarm in row.alarms if alarm != row.fault),
        "Unacknowledged": _listed(row.unacknowledged),
        "Watched": as_sentences([watched, row.problem]) if row.problem else watched,
        "Version": row.version or "",
        "Forecast": row.outlook or "",
        "Advice": row.summary,
    }


def fault_in_words(name: str, channel: str | None, severity: str | None) -> str:
    return f"{kind_in_words(name)}{f' at {channel}' if channel else ''}{f', {severity}' if severity else ''}"


def local_time(utc: datetime | str | None) -> str:
    """To the minute, in the zone that `timezone` sets."""
    time = datetime.fromisoformat(utc) if isinstance(utc, str) else utc
    return stamp(time.timestamp(), "minutes") if time else ""


def totals(rows: Sequence[Row]) -> str:
    in_service = [row for row in rows if not row.out_of_service]
    counts = [
        f"{sum(row.has_fault for row in rows)} with a fault",
        f"{sum(_watched(row) == 'No' for row in in_service)} not watched",
    ]
    others = {
        "partly watched": sum(_watched(row) == "Partly" for row in in_service),
        "on standby": sum(row.standby for row in in_service),
        "out of service": len(rows) - len(in_service),
    }
    counts += [f"{count} {what}" for what, count in others.items() if count]
    return f"{len(rows)} {'fan' if len(rows) == 1 else 'fans'}: {', '.join(counts)}"


def as_text(rows: Sequence[Row]) -> str:
    """One line a fan, however long, so that it can be searched. The page's address comes last."""
    table = [cells(row) | {"Page": row.page or ""} for row in rows]
    lines = [list(table[0]), *([cell or "-" for cell in each.values()] for each in table)]
    widths = [min(max(map(len, column)), WIDEST_COLUMN) for column in zip(*lines, strict=True)]
    aligned = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
    return "\n".join([*aligned, "", totals(rows)])


def _state(row: Row) -> str:
    urgency = _URGENCY_WORDS.get(row.urgency, row.urgency) if row.urgency != "none" else None
    how_long = f" for {duration(3600 * row.out_of_service_h)}" if row.out_of_service_h else ""
    idle = f"out of service{how_long}" if row.out_of_service else "standby" if row.standby else None
    return ", ".join(filter(None, [urgency, idle])) or ("shelved" if row.has_fault else "normal")


def _watched(row: Row) -> str:
    return (
        "Yes" if row.watched else "Partly" if row.coverage == "partial" and not row.out_of_service else "No"
    )


def _listed(kinds: Iterable[str]) -> str:
    return ", ".join(map(kind_in_words, kinds))
