"""What is known of one fan. It has no clock or I/O, and trusts no message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from edge.fleet.payloads import FanAlarm, FanForecast, FanHealth

MOST_KINDS = 100
FORECAST_TAGS = ("soonest_h", "likely_h", "doubling_h")
NOT_HEARD = ("offline", "silent", "missing")
"""The statuses of a fan from which no messages come."""


class LastKnown(BaseModel):
    """What is kept of a fan while it is silent, and across restarts. `alarms` leaves out the normal ones."""

    dialect: Literal["json", "sparkplug"] | None = None
    heard_utc_s: float | None = None
    page: str | None = None
    version: str | None = None
    out_of_service: bool = False
    alarms: dict[str, FanAlarm] = {}


@dataclass(slots=True)
class Fan:
    """`alarms` are those read on this connection, by kind, with None for one that cannot be read.

    `valid_until_s` is a monotonic time. `values` has the tags of the forecasts.
    """

    name: str
    known: LastKnown = field(default_factory=LastKnown)
    health: FanHealth | None = None
    valid_until_s: float = 0.0
    alarms: dict[str, FanAlarm | None] = field(default_factory=dict)
    alarms_read: bool = False
    values: dict[str, object] | None = None

    def status(self, now_s: float) -> str:
        if not self.health:
            return "silent" if self.known.dialect else "missing"
        expired = self.health.status != "offline" and now_s > self.valid_until_s
        return "silent" if expired else self.health.status

    @property
    def has_all_alarms(self) -> bool:
        """Every alarm that the fan's health counts has been read."""
        counted = self.health.active_alarms or 0 if self.health else 0
        active = sum(alarm.active for alarm in self.alarms.values() if alarm)
        return self.alarms_read and None not in self.alarms.values() and active >= counted

    def set_health(self, health: FanHealth, valid_until_s: float, sent_utc_s: float | None) -> None:
        """Take a health message.

        A last will has few fields, so those that it leaves out keep their values.
        """
        self.health, self.valid_until_s, known = health, valid_until_s, self.known
        known.heard_utc_s = sent_utc_s or known.heard_utc_s
        known.version = health.version or known.version
        known.page = health.page or (known.page if health.status in ("offline", "starting") else None)
        if health.status in ("watching", "not_watching", "out_of_service"):
            known.out_of_service = health.status == "out_of_service"

    def set_alarm(self, kind: str, payload: bytes | str) -> None:
        if not payload:
            self.alarms.pop(kind, None)
            self.known.alarms.pop(kind, None)
        elif kind in self.alarms or len(self.alarms) < MOST_KINDS:
            try:
                alarm = self.alarms[kind] = FanAlarm.model_validate_json(payload)
            except ValueError:
                self.alarms[kind] = None
                return
            self.known.alarms.pop(kind, None)
            if (alarm.active or alarm.state != "normal") and len(self.known.alarms) < MOST_KINDS:
                self.known.alarms[kind] = alarm

    def drop_ended_alarms(self, now_s: float) -> None:
        """Drop the remembered alarms that have ended.

        That is known only when the running fan has sent all its alarms.
        """
        ended = self.known.alarms.keys() - self.alarms.keys()
        if ended and self.status(now_s) not in NOT_HEARD and self.has_all_alarms:
            for kind in ended:
                del self.known.alarms[kind]

    @property
    def forecast(self) -> FanForecast | None:
        """The soonest forecast.

        The tags follow it all the time, but an alarm has it only as of its last change.
        """
        if self.values is None:
            active = (alarm for alarm in self.known.alarms.values() if alarm.active)
            forecasts = [a.forecast.model_copy(update={"channel": a.channel}) for a in active if a.forecast]
        else:
            channels = (name.rpartition("/")[0] for name in self.values if name.endswith("/soonest_h"))
            forecasts = [forecast for channel in channels if (forecast := _of_channel(self.values, channel))]
        return min(forecasts, key=lambda forecast: forecast.soonest_h, default=None)


def _of_channel(values: Mapping[str, object], channel: str) -> FanForecast | None:
    try:
        fields = {tag: values.get(f"{channel}/{tag}") for tag in FORECAST_TAGS}
        return FanForecast.model_validate(fields | {"channel": channel})
    except ValueError:
        return None
