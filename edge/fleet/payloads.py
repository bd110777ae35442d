"""What the fleet reads of a fan's messages. Fields that came after the first release are optional."""

import re
from datetime import UTC, datetime
from typing import Annotated, cast, get_args

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field

from edge.alarms.events import UNACKNOWLEDGED
from edge.alarms.urgency import URGENCIES, Rank, Urgency, fault_rank, urgency_of
from edge.config.kinds import KINDS, Priority

LONGEST_TEXT = 1000
MOST_REASONS = 50
_SET_ASIDE = ("shelved", "out_of_service")


def printable(text: str) -> str:
    """Cuts a text short, and removes the control characters that would steer a terminal or end a header."""
    if (text := text[:LONGEST_TEXT]).isprintable():
        return text
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _web_address(text: str | None) -> str | None:
    return text if re.fullmatch(r"https?://[!-~]{1,300}", text or "") else None


def _known_urgency(word: str | None) -> str | None:
    return word if word in URGENCIES else None


Text = Annotated[str, AfterValidator(printable)]
Time = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), le=datetime(3000, 1, 1, tzinfo=UTC))
]
PublishedUrgency = Annotated[str | None, AfterValidator(_known_urgency)]


class _Payload(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class FanHealth(_Payload):
    status: Text
    utc: Time | None = None
    valid_until: Time | None = None
    valid_for_s: Annotated[float, Field(ge=0, le=3600)] = 15
    active_alarms: int | None = None
    not_assessed: Annotated[list[Text], AfterValidator(lambda reasons: reasons[:MOST_REASONS])] = []
    problem: Text | None = None
    page: Annotated[str | None, AfterValidator(_web_address)] = None
    version: Text | None = None
    coverage: Text | None = None
    urgency: PublishedUrgency = None
    worst_alarm: Text | None = None
    summary: Text | None = None
    forecast: Text | None = None
    standby: bool | None = None
    out_of_service_h: float | None = None


class FanForecast(_Payload):
    channel: Text | None = None
    soonest_h: float
    likely_h: float
    doubling_h: float | None = None


class ChannelState(_Payload):
    channel: Text | None = None
    active: bool
    state: Text = ""


class FanAlarm(_Payload):
    kind: Text
    active: bool
    state: Text = ""
    change: Text = ""
    priority: Text = "medium"
    urgency: PublishedUrgency = None
    test: bool = False
    since: Time | None = None
    fault: Text | None = None
    channel: Text | None = None
    severity: Text | None = None
    summary: Text | None = None
    forecast: FanForecast | None = None
    by_channel: Annotated[tuple[ChannelState, ...], Field(max_length=100)] = ()
    id: Text = ""

    @property
    def name(self) -> str:
        """The kind, or the user's own label for what a model has found."""
        return self.fault if self.kind == "other_fault" and self.fault else self.kind

    @property
    def unacknowledged(self) -> bool:
        return self.state in UNACKNOWLEDGED

    @property
    def set_aside(self) -> bool:
        return self.state in _SET_ASIDE

    @property
    def calling_channels(self) -> list[str]:
        calling = (each for each in self.by_channel if each.active and each.state not in _SET_ASIDE)
        return [each.channel for each in calling if each.channel]

    @property
    def is_of_machine(self) -> bool:
        """It is a fault of the fan, and not of the monitor."""
        return self.kind not in KINDS or KINDS[self.kind].group != "monitor"

    @property
    def rank(self) -> Rank:
        """A cleared alarm, and any from before 0.3.0, has no urgency. It gets one by the daemon's rule."""
        priority = cast(Priority, self.priority if self.priority in get_args(Priority) else "medium")
        published = cast(Urgency | None, self.urgency if self.active else None)
        fault = fault_rank(self.kind, published or urgency_of(self.kind, self.severity, priority), priority)
        calls = self.active and not self.test and not self.set_aside
        return Rank(calls, self.active, not self.test, *fault, self.since.timestamp() if self.since else 0)
