"""The present state of the monitor: what tags, health, trends and the page are made from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from edge import __version__
from edge.alarms.events import AlarmEvent
from edge.alarms.summary import OUT_OF_SERVICE, as_sentences
from edge.alarms.urgency import UNWATCHED, URGENCY_OF_COVERAGE, Coverage, Urgency, most_urgent
from edge.alarms.verdicts import ModelStatus
from edge.config.kinds import KINDS
from edge.diagnose.frames import FrameReading
from edge.diagnose.sensors import SensorReading
from edge.pipeline import WindowReading
from edge.records import SEVERITIES, Finding, Forecast, ProcessValue
from edge.wording import time_left

HealthStatus = Literal["starting", "watching", "not_watching", "out_of_service", "stalled"]
NO_FRAME = "Waiting for a few seconds of unbroken signal"


@dataclass(frozen=True, slots=True)
class Status:
    """A reading is None while there is no fresh one. A problem is None while all is well.

    `time_s` is `utc_s` in the stream's time. `process` has the latest of each process value, however old.
    """

    utc_s: float
    window: WindowReading | None = None
    sensors: SensorReading | None = None
    frame: FrameReading | None = None
    gaps: int = 0
    time_s: float = 0.0
    process: tuple[ProcessValue, ...] = ()
    daq_problem: str | None = None
    storage_problem: str | None = None
    clock_problem: str | None = None
    config_problem: str | None = None
    config_changed: bool = False
    model: ModelStatus | None = None

    @property
    def daq_ok(self) -> bool:
        return self.daq_problem is None

    @property
    def not_assessed(self) -> tuple[str, ...]:
        """What is not being watched, and why."""
        if self.daq_problem:
            return (f"No usable samples arrive: {self.daq_problem}",)
        sensors = self.sensors.channels if self.sensors else ()
        broken = (sensor.evidence for sensor in sensors if not sensor.trusted)
        return (*broken, *(self.frame.unwatched if self.frame else [NO_FRAME]))

    @property
    def has_signal(self) -> bool:
        """At least one sensor is being judged."""
        sensors = self.sensors.channels if self.sensors else ()
        return self.daq_ok and bool(self.frame) and any(each.trusted or each.lower_bound for each in sensors)

    @property
    def standby(self) -> bool:
        """The fan is stopped, and the plant does not tell it to run."""
        if not (self.frame and self.frame.state == "stopped"):
            return False
        if self.frame.rotors:
            return all(each.plant.running is False for each in self.frame.rotors)
        fresh = (each for each in self.process if self.time_s - each.time_s <= each.valid_s)
        return any(each.name == "running" and each.value == 0 for each in fresh)

    @property
    def forecasts(self) -> dict[str, Forecast]:
        """By channel."""
        levels = self.frame.levels if self.frame else ()
        return {each.channel: each.forecast for each in levels if each.forecast}

    def with_present_forecast(self, alarm: AlarmEvent) -> AlarmEvent:
        """The alarm with the forecast of the latest frame.

        A stored alarm keeps the forecast of its last change, while tags and plots follow each frame.
        """
        faults = {each.channel: each.fault for each in (self.frame.levels if self.frame else ())}

        def renewed(finding: Finding) -> Finding:
            before, now = finding.forecast, self.forecasts.get(finding.channel or "")
            same_level = before and now and before.indicator == now.indicator
            own = same_level or faults.get(finding.channel or "") == finding.kind
            return replace(finding, forecast=now if own else None)

        return replace(alarm, findings=tuple(map(renewed, alarm.findings)))


@dataclass(frozen=True, slots=True)
class Health:
    """Whether the absence of alarms can be trusted. Every output publishes the same `Health`.

    `problems` says what is wrong by where: `storage`, `clock`, `config`, `commands`, `model` or an output.
    `severity` is the worst of the active alarms. The tags in `HEALTH_TAGS` describe the other fields.
    """

    status: HealthStatus
    active_alarms: int = 0
    unacknowledged_alarms: int = 0
    severity: str = "none"
    flood: bool = False
    problems: Mapping[str, str] = field(default_factory=dict)
    not_assessed: tuple[str, ...] = ()
    config_changed: bool = False
    page: str | None = None
    version: str = __version__
    coverage: Coverage = "full"
    urgency: Urgency = "none"
    worst_alarm: str = "none"
    summary: str = ""
    forecast: str | None = None
    standby: bool = False
    out_of_service_h: float = 0.0
    model: str | None = None

    @property
    def watched(self) -> bool:
        return self.status == "watching" and self.coverage == "full"

    @property
    def not_watched(self) -> str | None:
        """What is not watched and why, in whole sentences."""
        how = "Not watched" if self.coverage == "none" else "Only partly watched"
        return f"{how}: {as_sentences(self.not_assessed)}" if self.not_assessed else None

    @property
    def problem(self) -> str | None:
        return "; ".join(dict.fromkeys(self.problems.values())) or None


def worst_first(alarms: Iterable[AlarmEvent], coverage: Coverage) -> list[AlarmEvent]:
    return sorted(alarms, key=lambda alarm: alarm.rank.given(coverage), reverse=True)


def health_of(state: HealthStatus, status: Status, alarms: Sequence[AlarmEvent]) -> Health:
    """Whether the fan is watched, and what is worst. `status` is the latest, so it is old in a stall."""
    active = [alarm for alarm in alarms if alarm.active]
    real = [alarm for alarm in active if alarm.rank.real]
    reasons = _unwatched(state, status, real)
    judged = status.has_signal and state != "stalled"
    coverage: Coverage = "none" if not judged else "partial" if reasons else "full"
    worst = next(map(status.with_present_forecast, worst_first(real, coverage)), None)
    urgency = most_urgent(
        worst.urgency if worst and worst.rank.calls else "none", URGENCY_OF_COVERAGE[coverage]
    )
    severities = {alarm.severity for alarm in active}
    health = Health(
        state,
        active_alarms=len(active),
        unacknowledged_alarms=sum(alarm.unacknowledged for alarm in alarms),
        severity=next((word for word in reversed(SEVERITIES) if word in severities), "none"),
        not_assessed=reasons,
        config_changed=status.config_changed,
        model=status.model.identity if status.model else None,
        coverage=coverage,
        # No one expects a fan that is out of service to be watched.
        urgency="none" if state == "out_of_service" and urgency in UNWATCHED else urgency,
        worst_alarm=worst.kind if worst else "none",
        forecast=_soonest(status.forecasts) if judged else None,
        standby=judged and status.standby,
    )
    return replace(health, summary=_summary(health, worst))


def _unwatched(state: HealthStatus, status: Status, active: Sequence[AlarmEvent]) -> tuple[str, ...]:
    """What is not watched, and why.

    An alarm stays for its off-delay after its cause, and health must agree with it.
    """
    if state == "stalled":
        return ("The analysis has stalled.",)
    alarmed = (KINDS[alarm.kind].meaning for alarm in active if alarm.urgency in UNWATCHED)
    return status.not_assessed or tuple(alarmed)


def _soonest(forecasts: Mapping[str, Forecast]) -> str | None:
    if not forecasts:
        return None
    channel, forecast = min(forecasts.items(), key=lambda each: each[1].soonest_h)
    return f"{channel} {time_left(forecast.soonest_h, forecast.likely_h)}"


def _summary(health: Health, worst: AlarmEvent | None) -> str:
    """The worst alarm and what is not watched, the more urgent first."""
    alarm = [worst.summary or ""] if worst else []
    if worst and worst.state == "shelved":
        alarm.append("The alarm is shelved.")
    if health.status == "out_of_service":
        summary_says_so = worst and worst.state == "out_of_service"
        parts = [*alarm, OUT_OF_SERVICE] if worst and worst.rank.calls else [OUT_OF_SERVICE, *alarm]
        return " ".join(alarm if summary_says_so else parts)
    if health.watched or (worst and worst.urgency == URGENCY_OF_COVERAGE[health.coverage]):
        return " ".join(alarm) or ("The fan is on standby." if health.standby else "No alarm is active.")
    gap = [health.not_watched] if health.not_watched else []
    return " ".join(gap + alarm if health.urgency in UNWATCHED else alarm + gap)
