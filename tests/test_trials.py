"""The trials on a few seeds. Each test also shows that what it claims to have tried took place."""

import pytest

from edge.alarms.conditions import Conditions
from edge.diagnose.speed import motor
from hwsim.machine.drawing import draw_fan
from hwsim.trials import episodes
from hwsim.trials.healthy import healthy_trial
from hwsim.trials.search import search_trial
from hwsim.trials.site import Site


def small_site():
    return Site(0, draw_fan(0, "centrifugal", sensor_counts=[1]), 24, None)


def test_a_healthy_fan_through_changes_and_knocks_raises_no_false_alarm():
    site = healthy_trial(17, run_s=150)
    assert site.counts["knocks"] and site.counts["changes of speed"]
    assert site.failures == []


def test_two_rounds_of_blasting_raise_no_alarm():
    site, levels = small_site(), []
    for _ in range(2):
        site.go(30)
        site.blast()
        site.go(16, lambda: levels.append(site.frame.levels[0].velocity_mm_s))
    assert max(levels) > 5 * levels[0] and site.failures == []


@pytest.mark.parametrize(("seed", "episode"), [(2, "faults"), (6, "bursts"), (10, "sensor faults")])
def test_a_random_episode_on_a_random_fan_is_told_rightly(seed, episode):
    site = search_trial(seed, count=1, sensor_counts=[1])
    assert site.failures == []
    assert site.counts[episode] == 1 and {"raised", "cleared"} <= {each.change for each in site.changes}


def test_a_trial_fails_on_an_alarm_that_it_did_not_expect():
    site = small_site()
    site.machine.set_fault("unbalance", 2)
    site.go(40, lambda: site.failures)
    assert site.failures[0].what.startswith("false")


def test_a_trial_fails_on_a_monitor_that_says_nothing(monkeypatch):
    monkeypatch.setattr(Conditions, "_changes", lambda *_: [])
    monkeypatch.setattr(episodes, "ALARMED_WITHIN_S", 1)
    episodes.fault(site := small_site(), "unbalance")
    assert [each.what for each in site.failures] == ["missed"]


def test_broken_rotor_bars_keep_their_name_while_the_speed_moves():
    site = Site(0, draw_fan(23, "contra_rotating", sensor_counts=[2]), 24, None)
    site.expected = {"electrical", "velocity", "velocity_shutdown", "anomaly"}
    site.machine.set_fault("broken_bars", 1.5)
    assert site.go(60, lambda: "electrical" in site.active)
    site.go(site.set_speed(0.8) + 10)
    assert site.failures == [] and ("electrical", "cleared") not in [(e.kind, e.change) for e in site.changes]


def test_belt_slip_does_not_clear_while_the_motors_speed_cannot_be_found(monkeypatch):
    site = Site(0, draw_fan(3, "belt_driven", sensor_counts=[2]), 24, None)
    site.machine.set_fault("belt_slip", 1)
    assert site.go(60, lambda: "belt" in site.active)
    monkeypatch.setattr(motor, "_behind_the_belts", lambda *_: None)
    assert not site.go(50, lambda: "belt" not in site.active)


def starting_rotors(over_s):
    """Two rotors that have just been told to start, and the first one's drive, which reports its speed."""
    site = Site(910005, draw_fan(910005, "contra_rotating", sensor_counts=[2]), 24, None)
    first, _ = site.machine.drives.values()
    site.go(20)
    site.machine.set_speed(0, 5)
    site.go(20)
    site.machine.set_speed(first.rotor.rpm, over_s)
    return site, first


@pytest.mark.parametrize("starts", [True, False])
def test_a_rotor_on_a_long_ramp_has_time_to_start_but_not_for_ever(starts):
    site, first = starting_rotors(48)
    if not starts:
        first.snap_belts(0, 1)  # the drive goes on reporting its ramp, as with a sheared coupling
    assert site.go(100, lambda: "stopped" in site.active) != starts


def test_a_drive_that_hunts_does_not_hide_a_rotor_that_never_started():
    site, first = starting_rotors(20)
    first.snap_belts(0, 1)
    site.go(20)
    for share in (0.96, 1) * 3:
        first.speed.go(share, 12)
        site.go(12)
    assert "stopped" in site.active


def test_a_neighbour_at_two_thirds_of_the_speed_is_not_taken_for_broken_bars():
    site = healthy_trial(900371, run_s=180)
    assert site.counts["neighbour starts"] and site.failures == []
