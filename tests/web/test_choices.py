"""In a browser: what a reader types, zooms, holds and scrolls is kept, and concerns no one else."""

import time
from pathlib import Path

import numpy as np
import pytest

from edge.store import captures
from edge.store.trends import DAY_S
from edge.web import held
from hwsim.fan import RPM
from testbed.mosquitto import wait_for
from tests.web.desk import in_chromium
from tests.web.history import SLOW_RPM

pytestmark = in_chromium


def test_one_date_in_from_and_to_is_that_whole_day(desk, rig):
    day = str(np.datetime64(rig.history.now_s - 70 * DAY_S, "s"))[:10]
    desk.go(view="report", **{"from": day, "to": day})
    assert "Period\n24 h" in desk.text() and "Greased" in desk.text()
    day = str(np.datetime64(int(rig.history.alarms["velocity"].utc_s), "s"))[:10]
    desk.go(view="alarms", **{"from": day, "to": day})
    assert "Velocity" in desk.column("Alarm")


def test_a_chosen_speed_gets_no_limits_of_another(desk, rig):
    desk.go(view="trends", span="week", tag="velocity_mm_s", rpm=RPM)
    assert "C, alarm: 7.1" in desk.plot("Velocity").labels and "No limits" not in desk.text()
    desk.go(view="trends", span="week", tag="velocity_mm_s", rpm=SLOW_RPM)
    assert "C, alarm: 7.1" not in desk.plot("Velocity").labels and "No limits" in desk.text()


def test_who_acknowledged_shows_without_a_note(desk, rig):
    assert "acknowledged by night shift" in desk.column("Notes")
    desk.go(view="alarm", id=rig.history.alarms["velocity"].id)
    assert "Last acknowledged by\nnight shift" in desk.text("main dl")


def test_the_csv_has_only_the_chosen_sensors(desk, rig):
    desk.go(view="trends", span="hour", sensor=rig.channel_names[1])
    with desk.tab.expect_download() as download:
        desk.tab.get_by_text("Download CSV").click()
    header = Path(download.value.path()).read_text("utf-8-sig").partition("\n")[0]
    assert "=NDE/kurtosis" in header and ">DE/" not in header


def test_a_zoom_does_not_carry_to_the_next_sensor(desk, rig):
    desk.go(view="signals", **{"envelope.from": 50, "envelope.to": 90})
    desk.wait_for("Envelope spectrum")
    assert desk.plot("Envelope spectrum").span() == [50, 90]
    desk.click(rig.channel_names[1], within="main nav")
    assert desk.plot("Envelope spectrum").span()[0] == 0


def test_a_reload_keeps_the_place_on_the_page(desk):
    desk.tab.set_viewport_size({"width": 1280, "height": 400})
    desk.tab.evaluate("scrollTo(0, 500)")
    desk.tab.reload()
    desk.settle()
    assert desk.tab.evaluate("scrollY") == pytest.approx(500, abs=50)


def test_a_plots_buttons_fit_a_finger(desk):
    desk.tab.set_viewport_size({"width": 800, "height": 900})
    desk.go(view="trends", tag="velocity_mm_s")
    sizes = (
        "(plot) => [...plot.querySelectorAll('.modebar-btn')].flatMap((b) => [b.offsetWidth, b.offsetHeight])"
    )
    assert min(desk.plot("Velocity").element.evaluate(sizes)) >= 44


def test_a_browser_that_is_busy_drawing_does_not_call_the_monitor_stale(desk):
    """The stopwatch is moved on, which is what the page sees after one long task."""
    said = desk.tab.evaluate(
        """() => {
            const now = performance.now.bind(performance);
            performance.now = () => now() + 9000;
            document.dispatchEvent(new Event("visibilitychange"));
            return document.querySelector("#stale").textContent;
        }"""
    )
    assert "no answer" not in said


def test_only_the_hold_button_saves_a_frame(desk, rig):
    def saved():
        return [each for each in captures.listed(rig.folder) if each.kind == held.KIND]

    before, rig.hurry_s = saved(), 2
    desk.go(view="signals", source=time.time())
    address = desk.tab.locator("#tabs a", has_text="Hold plots").get_attribute("href")
    assert "held at" in rig.get(f"/view?{address[1:]}").text and saved() == before
    desk.click("Hold plots", within="#tabs")
    wait_for(lambda: len(saved()) == len(before) + 1)
