"""What the page's address asks for. Every choice and zoom is there, so it can be bookmarked and shared."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlencode

from edge.config.times import end_of_day, parse_utc, plain_stamp, zone
from edge.errors import ConfigError
from edge.web.figure import Range
from edge.web.parts import Link, TextBox

DAY_S = 86_400
SPANS_S = {"hour": 3600, "day": DAY_S, "week": 7 * DAY_S, "month": 31 * DAY_S, "year": 366 * DAY_S}
SPANS_S["decade"] = 10 * SPANS_S["year"]
SHORTEST_S = 10
LATEST_S = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


@dataclass(frozen=True, slots=True)
class Choice:
    """The choices in the address.

    One that is not offered, as in an old bookmark, falls back to the default.
    """

    query: tuple[tuple[str, str], ...] = ()

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.query if key == name]

    def text(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def among(self, name: str, options: Collection[str], default: str | None = None) -> str:
        """The chosen option, or else the first."""
        typed = self.text(name)
        return typed if typed in options else next(iter(options)) if default is None else default

    def time(self, name: str) -> float | None:
        text = self.text(name)
        return min(max(parse_utc(name.capitalize(), text), 0), LATEST_S) if text else None

    @property
    def has_period(self) -> bool:
        """A period has been typed, or a time axis has been zoomed."""
        return any(map(self.text, ("from", "to", "time.from", "time.to")))

    def typed_ends(self) -> tuple[float | None, float | None]:
        """From and To. A date alone in To includes that day."""
        from_s, to_s = self.time("from"), self.time("to")
        if to_s is not None and (end_s := end_of_day(self.text("to"))):
            to_s = min(max(end_s, 0), LATEST_S)
        return from_s, to_s

    def typed_period(self, default: Range) -> Range:
        return _period(*self.typed_ends(), default)

    def period(self, default: Range, axis: str = "time") -> Range:
        """What a time axis shows: its zoom, or else the typed period."""
        unzoomed = self.typed_period(default) if axis == "time" else default
        return _period(self.time(f"{axis}.from"), self.time(f"{axis}.to"), unzoomed)

    def zoom(self, axis: str) -> Range | None:
        with suppress(ValueError):
            low, high = sorted(float(self.text(f"{axis}.{end}")) for end in ("from", "to"))
            if low < high and math.isfinite(high - low):
                return low, high
        return None

    def only(self, *names: str) -> "Choice":
        return Choice(tuple(pair for pair in self.query if pair[0] in names))

    def without_zoom(self) -> "Choice":
        """The choices without the zoom. Only a zoom's names have a dot, between the axis and its end."""
        return Choice(tuple(pair for pair in self.query if "." not in pair[0]))

    def address(self, changes: Mapping[str, str | None] | None = None) -> str:
        """This address with `changes`. A value of None removes that name."""
        changes = changes or {}
        kept = [pair for pair in self.query if pair[0] not in changes]
        return "#" + urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])

    def span_buttons(self, options: Collection[str], chosen: str) -> list[Link]:
        """Buttons for spans of time. Each span ends now, so it replaces `from` and `to`."""
        plain, current = self.without_zoom(), None if self.has_period else chosen
        return [
            Link(span, plain.address({"span": span, "from": None, "to": None}), span == current)
            for span in options
        ]

    def period_entries(self, from_s: float | None = None) -> list[TextBox]:
        example = "2025-03-01 06:00" if from_s is None else plain_stamp(from_s, "minutes")
        return [
            TextBox("from", f"From, {zone()}", self.text("from"), example),
            TextBox("to", f"To, {zone()}", self.text("to"), "now"),
        ]


def _period(from_s: float | None, to_s: float | None, default: Range) -> Range:
    to_s = default[1] if to_s is None else to_s
    from_s = max(to_s - (default[1] - default[0]), 0) if from_s is None else from_s
    if from_s > to_s:
        raise ConfigError("From is after To; exchange them")
    return from_s, max(to_s, from_s + SHORTEST_S)


def address(view: str, **choices: str) -> str:
    return Choice().address({"view": view} | choices)
