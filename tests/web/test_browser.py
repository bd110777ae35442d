"""The page and a report in a real browser."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hwsim.fan import ORDERS, RPM
from tests.web.desk import DRAWN, in_chromium

# In one step, as the plots are replaced when the capture is complete.
SPECTRUM = """() => {
    const isEnvelope = (figure) => figure.firstChild.textContent === "Envelope spectrum";
    const plot = [...document.querySelectorAll("figure")].find(isEnvelope)?.querySelector(".plot");
    if (!plot?.querySelector(".annotation-text tspan")) return null;
    const { x, y } = plot._fullData.at(-1);
    return { hz: [...x], level: [...y], marks: plot.layout.shapes };
}"""


def plot(tab, title):
    drawn = tab.locator("figure", has_text=title).first.locator(".plot:has(.main-svg)")
    drawn.wait_for()
    return drawn


@in_chromium
def test_the_demo_alarm_appears_opens_its_evidence_and_goes_stale_with_the_daemon(tab, tmp_path):
    # On a busy computer, a page at its low priority might not be drawn before the demo ends.
    script = "from edge.web import server; server.NICENESS = 0; from edge.cli.main import main; main()"
    command = [sys.executable, "-c", script, "demo", "--json"]
    command += ["--web", "0", "--seconds", "40", "--state", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as demo:
        try:
            url = next(json.loads(line)["url"] for line in demo.stderr if b'"url": "http' in line)
            tab.goto(f"{url}#view=alarms")
            tab.locator("#banner", has_text="inner race").get_by_text("Evidence").click(timeout=90_000)
            assert "REPLAY" in tab.inner_text("#role")
            drawn = tab.wait_for_function(SPECTRUM).json_value()
            assert tab.errors == []
            tab.locator("#stale").wait_for(state="hidden")
        finally:
            demo.kill()
    tab.get_by_text("STALE: no answer from fanwatch").wait_for()
    assert all(address.startswith((url, "data:")) for address in tab.asked)

    hz, level = np.array(drawn["hz"]), np.array(drawn["level"])
    bold = [mark["x0"] for mark in drawn["marks"] if "dash" not in mark["line"]]
    tallest_hz = hz[hz > 50][level[hz > 50].argmax()]
    assert tallest_hz == pytest.approx(ORDERS["inner_race"] * RPM / 60, rel=0.015)
    assert min(abs(tallest_hz - at) for at in bold) < 0.6
    assert all(level[abs(hz - at) < 1].max() > 3 * np.median(level) for at in bold)


def test_every_view_fits_a_phone_or_a_tablet_with_names_as_text(desk, rig):
    tab = desk.tab
    for view, title, width in (
        ("Waterfall", "Velocity waterfall", 390),
        ("Trends", "Velocity", 390),
        ("Report", rig.channel_names[0], 390),
        ("Overview", "Velocity", 768),
        ("Signals", "RCmvMAAPE", 768),
    ):
        tab.set_viewport_size({"width": width, "height": 900})
        desk.click(view, within="#tabs")
        tab.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        assert (
            desk.plot(title).layout["width"] < width >= tab.evaluate("document.documentElement.scrollWidth")
        )
        assert tab.locator("i, b, a[href=x]").count() == 0
    assert tab.inner_text("h1") == rig.name
    desk.click(rig.channel_names[1])
    assert tab.locator("a[aria-current]", has_text=rig.channel_names[1]).count() == 1


def test_on_a_phone_evidence_is_in_reach_and_comes_into_view(desk):
    desk.tab.set_viewport_size({"width": 390, "height": 700})
    for link in (desk.tab.locator("#banner a").first, desk.tab.locator("td a", has_text="Inner race")):
        box = link.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390
    desk.click("Inner race", within="td")
    assert 0 < desk.tab.locator("main h2").first.bounding_box()["y"] < 350


def test_a_swipe_scrolls_unless_the_zoom_button_was_touched(desk):
    """plotly.js cancels every touch that reaches it, and the browser then does not scroll."""
    desk.go(view="trends", tag="velocity_mm_s")
    # All in one step, as new data redraws the parts that are touched.
    touches = """(plot) => {
        let reached = 0;
        plot.addEventListener("touchstart", () => reached++);
        return [".nsewdrag", "[data-val=zoom]", ".nsewdrag", ".nsewdrag"].map((part) => {
            plot.querySelector(part).dispatchEvent(new Event("touchstart", { bubbles: true }));
            return reached;
        });
    }"""
    assert desk.plot("Velocity").element.evaluate(touches) == [0, 0, 1, 1]
    desk.tab.mouse.click(1, 1)


def test_zoom_and_focus_outlast_new_data_a_reload_and_back(desk, rig):
    tab = desk.tab
    desk.go(view="signals")
    desk.zoom("Envelope spectrum", 0.1, 0.3)
    zoom = desk.plot("Envelope spectrum").span()
    assert zoom[0] > 0
    tab.locator("#tabs a", has_text="Hold plots").focus()
    tab.evaluate("window.before = document.querySelector('.plot').data.at(-1).y.bdata")
    rig.hurry_s = 2
    tab.wait_for_function("() => document.querySelector('.plot').data.at(-1).y.bdata !== window.before")
    assert tab.evaluate("document.activeElement.textContent") == "Hold plots"
    assert desk.plot("Envelope spectrum").span() == zoom
    desk.click("Alarms", within="#tabs")
    tab.reload()
    desk.settle()
    desk.changing(lambda: tab.evaluate("history.back()"))
    assert desk.plot("Envelope spectrum").span() == zoom


@in_chromium
def test_a_stalled_worker_shows_as_stale(desk, rig):
    rig.flowing.clear()
    try:
        desk.tab.get_by_text("STALE: the monitor has not reported").wait_for()
        assert rig.get("/healthz").status == 503
        assert "velocity_mm_s" not in rig.get("/metrics").text
    finally:
        rig.hurry_s = 2
        rig.flowing.set()
    desk.tab.locator("#stale").wait_for(state="hidden")


def test_a_report_draws_from_its_one_file_and_prints_alike_from_any_window(tab, rig, fanwatch, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext: `apt install poppler-utils`")
    report = tmp_path / "alarm.html"
    assert fanwatch("history", "report", "outer_race", report, "--state", rig.folder).code == 0
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.goto(report.as_uri())
    tab.wait_for_function(DRAWN)
    assert tab.inner_text("h1").startswith(f"{rig.name}: outer race alarm")
    assert "plan a bearing change" in tab.inner_text("section > :first-child")
    assert "Routine capture" in plot(tab, "Envelope spectrum").locator(".legend").text_content()
    wide = printed(tab)
    tab.set_viewport_size({"width": 800, "height": 900})
    tab.wait_for_function("() => document.querySelector('.wide .plot').getBoundingClientRect().right < 800")
    assert printed(tab) == wide
    assert len(wide) > 1 and "Defect" in [word for _, _, word in wide[0]]
    assert tab.errors == [] and set(tab.asked) <= {report.as_uri()}


def printed(tab):
    """Each page's words, with their places."""
    pages = (
        subprocess.check_output(["pdftotext", "-bbox", "-", "-"], input=tab.pdf()).decode().split("<page ")
    )
    return [re.findall(r'xMin="(\d+)[^"]*" yMin="(\d+).*>(.+)</word>', page) for page in pages[1:]]
