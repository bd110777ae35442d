"""What is told, and how often: the daemon's own life cycle of alarms, with no broker and no waiting."""

import json
import random
from contextlib import nullcontext

import pytest

from edge.alarms.lifecycle import Lifecycle, RefusedError, Request
from edge.config.scada import Alarms
from edge.fleet.fleet import Fleet
from edge.fleet.notices import NoticeRules, Notices
from edge.fleet.outbox import BURST, EVERY_S, URGENT_EVERY_S
from edge.records import AlarmChange, Finding
from edge.uplink.inflight import Message
from tests.fleet.rig import alarm, health, rows

STEP_S = 5


class Night:
    """One real fan, `north`, and one receiver. `sent` has each message with its time."""

    def __init__(self):
        self.utc_s, self.sent, self.lost, self.running = 1_800_000_000, [], None, True
        self.fan, self.fleet = Lifecycle("north", "live", Alarms(), self.utc_s), Fleet("fanwatch", "fanwatch")
        self.notices = Notices(began_utc_s=self.utc_s)
        self.notices.outbox.set_receivers(["phone"])
        self.restart()
        self.hear(health("north"))

    def restart(self):
        self.notices = Notices.model_validate_json(self.notices.model_dump_json())
        self.rules, self.running = NoticeRules(self.notices, 900), True

    def hear(self, *messages):
        rows(*messages, fleet=self.fleet)

    def publish(self, *events):
        self.utc_s += 0.01
        self.hear(*(Message(f"fanwatch/north/alarms/{e.kind}", json.dumps(e.payload())) for e in events))

    def change(self, kind, how="raised", severity=None, channel="DE"):
        finding = Finding(kind, kind, "physics", "Made up.", channel, severity)
        self.publish(*self.fan.follow(AlarmChange(0, kind, how, 0, (finding,)), self.utc_s))

    def ask(self, action, kind, seconds=None):
        self.publish(self.fan.grant(Request(action, kind, seconds), self.utc_s))

    def wait(self, seconds=STEP_S):
        """Gives the titles of the messages that were sent meanwhile."""
        before = len(self.sent)
        for _ in range(int(seconds // STEP_S)):
            self.utc_s += STEP_S
            self.publish(*self.fan.expire(self.utc_s))
            if not self.running:
                continue
            if self.lost:
                self.rules.see_nothing(self.lost, self.utc_s, STEP_S)
            else:
                self.rules.see(self.fleet.rows(100), self.utc_s, STEP_S)
            if digest := self.notices.outbox.due("phone", self.utc_s):
                self.notices.outbox.delivered("phone", digest, self.utc_s)
                self.sent.append((self.utc_s, digest))
        return [digest.title for _, digest in self.sent[before:]]


@pytest.fixture
def night():
    return Night()


def test_a_raise_and_each_worsening_are_told_once(night):
    night.change("ball", severity="slight")
    assert night.wait(3600) == ["north: ball at DE, slight"]
    assert (
        "plan a bearing change" in night.sent[0][1].body and "Since 2027-01-15 08:00" in night.sent[0][1].body
    )
    night.ask("acknowledge", "ball")
    night.change("ball", "updated", "slight")
    night.restart()
    assert night.wait() == []
    night.change("ball", "worsened", "marked")
    night.change("ball", "updated", "marked")
    assert night.wait(60) == ["north: worse: ball at DE, marked"]
    night.change("ball", "worsened", "marked", "NDE")
    assert night.wait(60) == ["north: worse: ball at NDE, marked"]
    night.change("ball", "cleared")
    assert night.wait(60) == []


def test_a_second_bearing_is_told_though_it_was_acknowledged_while_nothing_ran(night):
    findings = tuple(Finding("ball", "ball", "physics", "Made up.", at, "slight") for at in ("DE", "NDE"))
    night.change("ball", severity="slight")
    night.wait()
    night.publish(*night.fan.follow(AlarmChange(0, "ball", "worsened", 0, findings), night.utc_s))
    night.ask("acknowledge", "ball")
    assert len(night.wait(60)) == 1 and "also at NDE" in night.sent[-1][1].body


def test_high_priority_is_repeated_until_it_is_acknowledged_even_across_a_restart(night):
    night.change("stopped", channel=None)
    assert night.wait(600) == ["north: stopped"]
    night.restart()
    assert night.wait(1300) == ["north: not acknowledged: stopped"] * 2
    night.ask("acknowledge", "stopped")
    assert night.wait(2000) == []


def test_a_reminder_says_that_the_alarm_has_cleared_or_that_its_fan_is_silent(night):
    night.change("daq", channel=None)
    assert night.wait() == ["north: DAQ"]
    night.change("daq", "cleared", channel=None)
    assert night.wait(1000) == ["north: cleared, but not acknowledged: DAQ"]
    night.hear(health("north", status="offline"))
    night.wait(1000)
    assert "last known state" in night.sent[-1][1].body


def test_an_unsent_severe_alarm_is_not_lost_to_a_slight_return(night):
    for how, severity in (("raised", "severe"), ("cleared", "severe"), ("raised", "slight")):
        night.change("ball", how, severity)
        night.rules.see(night.fleet.rows(100), night.utc_s, 0)
    assert night.wait() == ["north: ball at DE, severe, and 1 more"]


def test_what_came_and_went_while_nothing_ran_is_told_at_the_next_start(night):
    night.wait()
    night.running = False
    for kind in ("stall", "velocity"):
        night.change(kind)
        night.change(kind, "cleared")
    night.ask("acknowledge", "velocity")
    night.wait(100)
    night.restart()
    assert night.wait(60) == ["north: came and went: stall at DE, and 1 more"]
    assert "came and went: velocity" in night.sent[0][1].body


def test_an_alarm_that_was_dealt_with_before_the_first_start_is_no_news(night):
    night.hear(alarm("north", "ball", active=False, state="normal", since="2020-01-01T00:00:00Z"))
    assert night.wait(60) == []


def test_a_shelved_alarm_is_told_only_when_its_shelf_ends(night):
    night.ask("shelve", "cage", 1000)
    night.change("cage")
    assert (night.wait(900), night.wait(200)) == ([], ["north: cage at DE"])


def test_a_fan_out_of_service_calls_no_one_and_a_test_is_named_and_not_repeated(night):
    night.fan.change_service(Request("out_of_service"), night.utc_s)
    night.change("stopped")
    night.ask("test", "cage", 2000)
    assert night.wait(2100) == ["north: test: cage"]


def test_a_fan_that_runs_over_its_shutdown_limit_is_told_and_listed_even_out_of_service(night):
    night.fan.change_service(Request("out_of_service"), night.utc_s)
    night.hear(health("north", status="out_of_service"))
    night.change("velocity_shutdown")
    (row,) = night.fleet.rows(100)
    assert (row.urgency, row.fault) == ("shutdown", "velocity_shutdown")
    assert night.wait() == ["north: velocity shutdown at DE"]


def test_a_silence_is_told_once_and_so_is_its_end_but_a_quick_restart_is_not(night):
    night.hear(health("north", status="offline"))
    assert night.wait(10) == []
    night.hear(health("north"))
    assert night.wait(60) == []
    night.hear(health("north", status="offline"))
    assert night.wait(30) == ["north: silent"]
    night.restart()
    assert night.wait(2000) == []
    night.hear(health("north"))
    assert night.wait(60) == ["north: heard again, after a silence"]


def test_a_lost_broker_is_one_message(night):
    night.hear(*(health(n, status="offline") for n in range(50)))
    night.lost = "the broker cannot be reached"
    assert night.wait(2000) == ["No fan can be seen"]
    night.hear(*(health(n) for n in range(50)))
    night.lost = None
    assert night.wait(60) == ["The broker is back"]


def test_a_power_cut_at_many_fans_is_one_message_of_bounded_size(night):
    night.hear(*(health(n, status="offline") for n in range(500)))
    assert night.wait(60) == ["0: silent, and 499 more"] and len(night.sent[0][1].body) < 4000


def test_chatter_cannot_flood_and_cannot_hold_up_a_stop(night):
    for step in range(720):
        night.change("stall", "cleared" if step % 2 else "raised")
        night.hear(health("south", status="offline" if step % 10 < 6 else "watching"))
        night.wait()
        if step % 50 == 0:
            night.restart()
    assert BURST < len(night.sent) <= BURST + 3600 / EVERY_S + 1
    night.change("stopped")
    assert any("stopped" in title for title in night.wait(URGENT_EVERY_S + STEP_S))


def test_a_clock_that_is_set_back_holds_up_no_message(night):
    night.change("cage")
    night.wait()
    night.utc_s -= 86_400
    night.change("stopped")
    assert night.wait() == ["north: stopped at DE, and 1 more"]


def test_a_corrected_address_gets_what_the_wrong_one_did_not(night):
    outbox = night.notices.outbox
    outbox.set_receivers(["phone", "wrong"])
    night.change("ball")
    night.wait()
    outbox.set_receivers(["phone", "right"])
    assert (outbox.due("phone", night.utc_s), outbox.due("right", night.utc_s).title) == (
        None,
        "north: ball at DE",
    )


@pytest.mark.parametrize("seed", range(5))
def test_whatever_happens_each_raise_is_followed_by_a_message_and_the_limit_holds(night, seed):
    chance, raised = random.Random(seed), []
    for _ in range(250):
        kind = chance.choice(["ball", "cage", "stopped", "anomaly", "velocity"])
        if chance.random() < 0.3:
            with pytest.raises(RefusedError) if not night.fan.present[kind].unacknowledged else nullcontext():
                night.ask("acknowledge", kind)
        elif night.fan.present[kind].active:
            night.change(kind, "cleared")
        else:
            night.change(kind)
            if night.fan.present[kind].state != "suppressed":
                raised.append((night.utc_s, kind))
        if chance.random() < 0.1:
            night.restart()
        night.wait(chance.choice([0, 5, 30]))
    night.wait(1500)
    for utc_s, kind in raised:
        assert any(sent_s > utc_s and f"{kind} at DE" in digest.body for sent_s, digest in night.sent)
    times = [sent_s for sent_s, _ in night.sent]
    assert all(sum(0 <= other - each < 600 for other in times) <= BURST + 11 for each in times)
