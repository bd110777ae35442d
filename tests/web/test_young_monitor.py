"""In a browser: a monitor that is a minute old, whose fan went far out of balance and was then stopped."""

import re
from contextlib import closing
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from edge.cli.watching import LogDisplay
from edge.config import Config
from edge.daemon.monitor import Monitor
from edge.store.maintenance import read_log
from hwsim.fan import RPM, SETTINGS, SimulatedFan
from hwsim.replay import Simulation
from tests.web.conftest import DESKTOP, new_tab
from tests.web.desk import Desk, in_chromium

pytestmark = in_chromium

SECONDS = 64


@pytest.fixture(scope="module")
def young(browser, tmp_path_factory):
    """Its trends have one value in 8 s, as the demo's do. The page outlasts the signal."""
    changes = [(20, lambda fan: fan.set_fault("unbalance", 1.1)), (34, lambda fan: fan.set_speed(0))]
    config = Config.model_validate(SETTINGS | {"web": {"port": 0}, "mqtt": {"publish_s": 8}})
    source, folder = (
        Simulation(SimulatedFan(seed=1), SECONDS, changes, np.inf),
        tmp_path_factory.mktemp("young"),
    )
    with (
        closing(Monitor(config, source, None, folder, "replay", LogDisplay())) as monitor,
        closing(browser.new_context(viewport=DESKTOP)) as context,
    ):
        monitor.run(Event())
        monitor.outputs["history"].close()
        desk = Desk(new_tab(context))
        desk.tab.goto(monitor.outputs["page"].url)
        desk.wait_for("The fan has stopped", "#banner")
        desk.settle()
        yield SimpleNamespace(desk=desk, folder=folder, ended_s=monitor.context.state().utc_s)
        assert desk.tab.errors == []


def test_the_stop_leads_the_banner_and_a_stopped_fan_has_no_zone(young):
    young.desk.go(view="overview")
    assert young.desk.tab.locator("#banner .summary").first.inner_text().startswith("The fan has stopped")
    assert "ISO zone\nNot assessed" in young.desk.text("#glance")
    assert young.desk.column("Zone") == ["not assessed"] * 2


def test_the_severity_column_holds_only_severities(young):
    young.desk.go(view="alarms")
    assert "Stopped" in young.desk.column("Alarm")
    assert {"severe", "–"} <= set(young.desk.column("Severity")) <= {"slight", "marked", "severe", "–"}


def test_an_alarm_that_came_between_two_frames_shows_the_spectrum_of_its_cause(young):
    young.desk.go(view="alarm", id="velocity_shutdown")
    assert np.nanmax(young.desk.plot("Velocity spectrum").curves[-1]["y"]) > 9


def test_explore_trends_fills_its_plot(young):
    young.desk.go(view="alarm", id="unbalance")
    young.desk.click("Explore trends")
    assert np.ptp(young.desk.plot("1×").span()) < 2 * SECONDS


def test_the_waterfall_of_a_stopped_fan_has_the_markers_of_its_running_speed(young):
    young.desk.go(view="waterfall")
    marks = {each["text"]: each["x"] for each in young.desk.plot("Velocity waterfall").layout["annotations"]}
    assert marks["1×"] == pytest.approx(RPM / 60, rel=0.02)


def test_the_report_has_the_time_watched_and_a_new_log_entry_at_the_replays_time(young, fanwatch):
    young.desk.go(view="report")
    assert np.ptp(young.desk.plot("Velocity").span()) < 3 * SECONDS
    assert young.desk.column("Alarm")[:2] == ["Stopped", "Velocity shutdown"]
    # The time is good to one trend value, so it falls on either side of a minute.
    count, unit = re.search(r"Time watched\s+([\d.]+) (s|min),", young.desk.text()).groups()
    assert 0.75 * SECONDS <= float(count) * {"s": 1, "min": 60}[unit] <= SECONDS
    assert fanwatch("log", "greasing", "--state", young.folder).code == 0
    young.desk.wait_for("Greased")
    assert read_log(young.folder)[-1].utc_s == young.ended_s
