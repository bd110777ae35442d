"""Which alarm is worst, whether the fan is watched, and the forecast, as health publishes them."""

import random
from dataclasses import replace
from types import SimpleNamespace as Some

import pytest

from edge.alarms.events import AlarmEvent
from edge.config.kinds import KINDS
from edge.diagnose.frames import FrameReading, Levels
from edge.records import Finding, Forecast, ProcessValue
from edge.status import Status, health_of, worst_first


def alarm(kind, severity=None, forecast=None, **fields):
    findings = (Finding(kind, kind, "physics", "Seen.", "DE", severity, forecast=forecast),)
    priority = "high" if severity == "severe" else KINDS[kind].priority
    event = AlarmEvent(
        kind, 1, 9, "fan", "live", kind, priority, "raised", "unacknowledged", True, 9, findings
    )
    return replace(event, **fields)


def status(*trusted, state="steady", **levels):
    sensors = [Some(trusted=each, lower_bound=False, evidence="A is flat.") for each in trusted]
    frame = FrameReading(Some(sensors=sensors), state, 990, (Levels("DE", **levels),), ())
    return Status(0, sensors=Some(channels=sensors), frame=frame)


def test_alarms_keep_their_order_whichever_is_newer():
    order = [
        alarm("stopped"),
        alarm("velocity_shutdown"),
        alarm("outer_race", "severe"),
        alarm("velocity", "severe"),
        alarm("daq"),
        alarm("ball", "marked"),
        alarm("sensor"),
        alarm("unbalance", "slight"),
        alarm("stall", state="shelved"),
        alarm("cage", role="test"),
        alarm("gear", "severe", active=False),
    ]
    for rng in map(random.Random, range(20)):
        mixed = [replace(each, since_utc_s=rng.random()) for each in rng.sample(order, len(order))]
        assert [each.kind for each in worst_first(mixed, "full")] == [each.kind for each in order]
    older, newer = alarm("ball", "slight"), alarm("gear", "slight", since_utc_s=10)
    assert worst_first([older, newer], "full") == [newer, older]


SLIGHT, MARKED, SEVERE = (alarm("ball", each) for each in ("slight", "marked", "severe"))
SET_ASIDE, SHELVED = alarm("stopped", state="out_of_service"), replace(SEVERE, state="shelved")
SHUTDOWN = alarm("velocity_shutdown")
NO_DAQ = Status(0, daq_problem="unplugged")


@pytest.mark.parametrize(
    ("state", "now", "alarms", "coverage", "urgency", "worst", "begins"),
    [
        ("watching", status(True), [], "full", "none", "none", "No alarm"),
        ("watching", status(True), [alarm("stall", role="test")], "full", "none", "none", "No alarm"),
        ("watching", status(True), [SHELVED], "full", "none", "ball", "Defect"),
        ("watching", status(True, False), [SLIGHT], "partial", "partly_unwatched", "ball", "Only partly"),
        ("watching", status(True, False), [MARKED, alarm("sensor")], "partial", "marked", "ball", "Defect"),
        ("watching", status(False), [MARKED, alarm("sensor")], "none", "unwatched", "sensor", "Not watched"),
        ("watching", status(True), [alarm("sensor")], "partial", "partly_unwatched", "sensor", "A sensor"),
        ("watching", replace(status(True), frame=None), [], "none", "unwatched", "none", "Not watched"),
        ("not_watching", NO_DAQ, [SLIGHT, alarm("daq")], "none", "unwatched", "daq", "No usable"),
        ("not_watching", NO_DAQ, [SEVERE, alarm("daq")], "none", "severe", "ball", "Defect"),
        ("stalled", status(True), [], "none", "unwatched", "none", "Not watched: The analysis"),
        ("out_of_service", NO_DAQ, [], "none", "none", "none", "The fan is out of service"),
        ("out_of_service", status(True), [SET_ASIDE], "full", "none", "stopped", "The fan is out of service"),
        ("out_of_service", status(True), [SHELVED], "full", "none", "ball", "The fan is out of service"),
        ("out_of_service", status(True), [SET_ASIDE, SHUTDOWN], "full", "shutdown", SHUTDOWN.kind, "Vibr"),
    ],
)
def test_health_says_what_is_worst(state, now, alarms, coverage, urgency, worst, begins):
    health = health_of(state, now, alarms)
    assert (health.coverage, health.urgency, health.worst_alarm) == (coverage, urgency, worst)
    assert health.summary.startswith(begins)
    assert (coverage == "full") == (not health.not_assessed)
    assert health.watched == (coverage == "full" and state == "watching")


def test_a_severe_fault_does_not_hide_that_the_fan_is_unwatched():
    assert "Not watched: No usable samples" in health_of("not_watching", NO_DAQ, [SEVERE]).summary


def test_only_a_fresh_command_to_stop_makes_a_stopped_fan_a_standby():
    def standby(command, age_s=0, state="stopped"):
        now = replace(status(True, state=state), process=(ProcessValue(-age_s, "running", command),))
        return health_of("watching", now, []).standby

    assert standby(0)
    assert not any([standby(1), standby(None), standby(0, age_s=99), standby(0, state="steady")])


def test_health_has_the_present_forecast_and_not_that_of_the_last_change():
    old, new = (Forecast(hours, 9, "envelope_g", 1, 1, 2) for hours in (5, 3))
    alarms = [alarm("ball", "slight", old)]
    health = health_of("watching", status(True, forecast=new), alarms)
    assert health.forecast == "DE may be severe after 3 h of running (more likely 9 h)"
    assert health.forecast.removeprefix("DE") in health.summary
    assert "growing" not in health_of("watching", status(True), alarms).summary
