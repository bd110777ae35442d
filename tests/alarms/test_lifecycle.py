import random
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest

from edge.alarms.events import State
from edge.alarms.lifecycle import FAN_ACTIONS, TRANSITIONS, Lifecycle, RefusedError, Request
from edge.config.kinds import KINDS
from edge.config.scada import Alarms
from edge.records import AlarmChange, Finding, Forecast
from testbed.uplink import change


def lifecycle(earlier=(), **settings):
    return Lifecycle("fan", "live", Alarms(**settings), 0, earlier)


def do(alarms, step, utc_s=0, kind="ball"):
    if step in ("raised", "worsened", "updated", "cleared"):
        return alarms.follow(change(kind, step), utc_s)
    if step in FAN_ACTIONS:
        return alarms.change_service(Request(step), utc_s)
    return alarms.expire(utc_s) if step == "wait" else [alarms.grant(Request(step, kind, 60), utc_s)]


def test_the_tables_are_complete():
    assert all(kind.meaning and kind.advice.endswith(".") for kind in KINDS.values())
    for side in (dict.keys, dict.values):
        assert {state for row in TRANSITIONS.values() for state in side(row)} == set(get_args(State))


def test_the_manual_has_the_table_of_kinds():
    manual = (Path(__file__).parents[2] / "docs" / "alarms.md").read_text(encoding="utf-8")
    for k in KINDS.values():
        usual = (k.on_delay_s, k.off_delay_s) == (3, 5)
        delays = "" if usual else f"{k.on_delay_s:g}, {k.off_delay_s:g} "
        assert f"| `{k.name}` | {k.priority} | {delays}| {k.meaning} |" in manual


@pytest.mark.parametrize(
    ("steps", "state", "active"),
    [
        ("raised", "unacknowledged", True),
        ("raised acknowledge updated", "acknowledged", True),
        ("raised acknowledge worsened", "unacknowledged", True),
        ("raised acknowledge cleared", "normal", False),
        ("raised cleared", "returned_unacknowledged", False),
        ("raised cleared acknowledge", "normal", False),
        ("raised cleared raised", "unacknowledged", True),
        ("shelve raised", "shelved", True),
        ("raised shelve cleared", "shelved", False),
        ("raised shelve worsened", "unacknowledged", True),
        ("raised acknowledge shelve unshelve", "unacknowledged", True),
        ("raised shelve cleared unshelve", "normal", False),
        ("test acknowledge", "acknowledged", True),
        ("test shelve raised", "unacknowledged", True),
        ("raised acknowledge confirm", "acknowledged", True),
        ("raised out_of_service", "out_of_service", True),
        ("out_of_service raised worsened", "out_of_service", True),
        ("out_of_service raised cleared", "normal", False),
        ("raised shelve out_of_service unshelve", "out_of_service", True),
        ("raised acknowledge out_of_service return_to_service", "unacknowledged", True),
        ("out_of_service test", "unacknowledged", True),
    ],
)
def test_the_isa_18_2_paths(steps, state, active):
    alarms = lifecycle()
    for step in steps.split():
        do(alarms, step)
    last = alarms.present["ball"]
    assert (last.state, last.active) == (state, active)


@pytest.mark.parametrize(
    "steps",
    [
        "acknowledge",
        "unshelve",
        "raised test",
        "raised cleared test",
        "shelve test",
        "confirm",
        "test mark_false",
        "return_to_service",
        "raised out_of_service acknowledge",
        "raised out_of_service shelve",
    ],
)
def test_what_the_state_does_not_allow_is_refused(steps):
    alarms, (*before, last) = lifecycle(), steps.split()
    for step in before:
        do(alarms, step)
    with pytest.raises(RefusedError):
        do(alarms, last)


@pytest.mark.parametrize("seconds", [None, 0, -5, 25 * 3600, float("nan")])
@pytest.mark.parametrize("action", ["shelve", "test"])
def test_a_shelf_or_test_must_end(action, seconds):
    with pytest.raises(RefusedError, match="must end"):
        lifecycle().grant(Request(action, "ball", seconds), 0)


def test_a_shelf_expires_and_the_alarm_must_be_seen_again():
    alarms = lifecycle()
    do(alarms, "raised"), do(alarms, "shelve")
    assert alarms.expire(59) == []
    assert [(e.state, e.shelved_until_s) for e in alarms.expire(60)] == [("unacknowledged", None)]


def test_an_alarm_says_what_to_do():
    (event,) = do(lifecycle(priority={"ball": "high"}), "raised", 100)
    assert (
        event.payload().items()
        >= {
            "fault": "ball",
            "channel": "DE",
            "severity": "moderate",
            "priority": "high",
            "evidence": "DE: Lines at 162 Hz.",
            "since": "1970-01-01T00:01:37.000Z",
            "advice": KINDS["ball"].advice,
        }.items()
    )


def test_a_flood_quietens_only_repeats_that_are_not_urgent_and_only_while_it_lasts():
    alarms, raised = lifecycle(), []
    for n in range(12):
        do(alarms, "cleared", n) if n else None
        raised += do(alarms, "raised", n)
    assert [(e.state, e.active) for e in raised] == [("unacknowledged", True)] * 10 + [
        ("suppressed", True)
    ] * 2
    assert do(alarms, "raised", 20, "gear")[0].state == "unacknowledged"
    for step in ("raised", "cleared", "raised"):
        (urgent,) = do(alarms, step, 21, "stopped")
    assert urgent.state == "unacknowledged"
    assert alarms.expire(500) == [] and alarms.flood
    assert [(e.kind, e.state) for e in alarms.expire(615)] == [("ball", "unacknowledged")]
    assert not alarms.flood


def test_a_real_alarm_ends_a_test_so_that_active_rises_anew_and_outlives_it():
    alarms = lifecycle()
    do(alarms, "test")
    assert [(e.role, e.active) for e in do(alarms, "raised", 1)] == [("test", False), ("live", True)]
    assert alarms.expire(1000) == []


@pytest.mark.parametrize("seed", range(10))
def test_active_follows_the_condition_alone_and_a_restart_changes_nothing(seed):
    rng, alarms, events = random.Random(seed), lifecycle(), []
    truth = dict.fromkeys(["ball", "sensor", "daq"], False)
    for utc_s in range(0, 3000, 5):
        kind = rng.choice(list(truth))
        step = rng.choice(["flip", "flip", "acknowledge", "shelve", "unshelve", "test", "wait"])
        if step == "flip":
            truth[kind] = not truth[kind]
            step = "raised" if truth[kind] else "cleared"
        with suppress(RefusedError):
            events += do(alarms, step, utc_s, kind)
        alarm = alarms.present[kind]
        assert (alarm.active and alarm.role == "live") == truth[kind]
        assert alarm.active == (alarm.state in ("unacknowledged", "acknowledged", "suppressed")) or (
            alarm.state == "shelved" and alarm.shelved_until_s
        )
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    again = lifecycle(events)
    assert all(again.present[kind] == alarms.present[kind] for kind in truth)


def graded(how, *severities, **more):
    findings = tuple(
        Finding("ball", "ball", "physics", "Lines.", channel, severity, **more)
        for channel, severity in zip(("DE", "NDE"), severities, strict=False)
    )
    return AlarmChange(10, "ball", how, 7, findings)


@pytest.mark.parametrize(("usual", "severe"), [("low", "medium"), ("medium", "high"), ("high", "high")])
def test_severe_damage_on_any_bearing_is_one_step_more_urgent_until_the_next_alarm(usual, severe):
    alarms = lifecycle(priority={"ball": usual})
    steps = [graded("raised", "marked"), graded("worsened", "marked", "severe"), graded("updated", "severe")]
    steps += [graded("cleared", "severe"), graded("raised", "slight")]
    events = [alarms.follow(step, 0)[-1] for step in steps]
    assert [event.priority for event in events] == [usual, severe, severe, severe, usual]
    assert events[1].payload()["severity"] == "severe"


def test_the_flag_stays_set_until_acknowledged_and_a_note_is_for_one_change_but_a_review_for_the_alarm():
    alarms = lifecycle()
    events = [*do(alarms, "raised"), *do(alarms, "cleared"), *do(alarms, "mark_false")]
    events += [alarms.grant(Request("acknowledge", "ball", note="Blasting."), 0), *do(alarms, "raised")]
    assert [(p["unacknowledged"], p["review"], p["note"]) for p in (e.payload() for e in events)] == [
        (True, None, None),
        (True, None, None),
        (True, "false", None),
        (False, "false", "Blasting."),
        (True, None, None),
    ]
    with pytest.raises(RefusedError, match="one line"):
        alarms.grant(Request("acknowledge", "ball", note="x" * 501), 0)


def test_the_summary_says_what_where_how_bad_how_soon_and_what_to_do():
    alarms, forecast = lifecycle(), Forecast(30, 240, "ball_g", 120, 0.1, 0.4)
    payload = alarms.follow(graded("raised", "marked", "slight", forecast=forecast, estimated=True), 0)[
        0
    ].payload()
    assert payload["summary"] == (
        "Defect on a rolling element, at DE and also at NDE: marked. It is growing, and may be severe"
        f" after 30 h of running (more likely 10 days). {KINDS['ball'].advice}"
    )
    assert (payload["forecast"]["soonest_h"], payload["estimated"], payload["strength"]) == (30, True, 1)
    cleared = alarms.follow(graded("cleared", "marked", forecast=forecast), 0)[0].payload()
    assert (cleared["summary"], cleared["forecast"]) == ("Cleared: Defect on a rolling element, at DE.", None)
    assert do(alarms, "shelve", kind="cage")[0].summary is None


def test_a_sensor_that_only_supports_an_alarm_does_not_place_or_grade_it():
    near = Finding("ball", "ball", "physics", "Near.", "NDE", "slight")
    far = Finding("ball", "ball", "physics", "Far.", "DE", "severe", supports="ball")
    payload = lifecycle().follow(AlarmChange(10, "ball", "raised", 7, (far, near)), 0)[0].payload()
    assert (payload["channel"], payload["priority"], payload["evidence"]) == ("NDE", "medium", "NDE: Near.")
    assert payload["summary"].startswith("Defect on a rolling element, at NDE: slight.")
    assert [finding["supports"] for finding in payload["findings"]] == [True, False]
