"""The page and a report in a real browser."""

import json
import subprocess
import sys

import numpy as np
import pytest

from hwsim.fan import ORDERS, RPM

DRAWN = """() => {
    const plots = [...document.querySelectorAll(".plot")];
    return plots.length > 0 && plots.every((plot) => plot.querySelector(".main-svg"));
}"""
SPECTRUM = """(plot) => {
    const { x, y } = plot._fullData.at(-1);
    return { hz: [...x], level: [...y], marks: plot.layout.shapes };
}"""


def plot(tab, title):
    drawn = tab.locator("figure", has_text=title).first.locator(".plot:has(.main-svg)")
    drawn.wait_for()
    return drawn


def test_the_demo_alarm_appears_opens_its_evidence_and_goes_stale_with_the_daemon(tab, tmp_path):
    command = [sys.executable, "-c", "from edge.cli.main import main; main()", "demo", "--json"]
    command += ["--web", "0", "--seconds", "60", "--state", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as demo:
        try:
            url = next(json.loads(line)["url"] for line in demo.stderr if b'"url": "http' in line)
            tab.goto(url)
            tab.locator("#glance tr", has_text="Inner race").get_by_text("Evidence").click()
            assert "REPLAY" in tab.inner_text("#role")
            envelope = plot(tab, "Envelope spectrum")
            envelope.locator(".annotation-text tspan").first.wait_for()
            drawn = envelope.evaluate(SPECTRUM)
            assert tab.errors == []
            assert tab.locator("#stale").is_hidden()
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


def test_every_view_draws_on_a_tablet_with_names_as_text(tab, rig):
    tab.set_viewport_size({"width": 768, "height": 1024})
    tab.goto(rig.url)
    assert plot(tab, rig.channel_names[0]).locator(".annotation-text", has_text="outer race").count() == 1
    assert tab.inner_text("h1") == rig.name
    for view, title in {
        "Waterfall": "Velocity waterfall",
        "Trends": "Kurtosis",
        "Signals": "RCmvMAAPE",
    }.items():
        tab.get_by_role("link", name=view).click()
        plot(tab, title)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 768
    tab.get_by_role("link", name=rig.channel_names[1]).click()
    tab.locator("a[aria-current]", has_text=rig.channel_names[1]).wait_for()
    assert tab.locator("i, b, a[href=x]").count() == 0
    assert tab.errors == []


def test_zoom_outlasts_new_data_and_a_stalled_worker_shows_as_stale(tab, rig):
    tab.goto(f"{rig.url}#view=signals")
    spectrum = plot(tab, "Envelope spectrum")
    box = spectrum.locator(".nsewdrag")
    box.drag_to(box, source_position={"x": 100, "y": 50}, target_position={"x": 300, "y": 50}, force=True)
    zoom = spectrum.evaluate(
        "(plot) => { window.before = plot.data.at(-1).y.bdata; return plot.layout.xaxis.range }"
    )
    tab.wait_for_function("() => document.querySelector('.plot').data.at(-1).y.bdata !== window.before")
    assert zoom[0] > 0
    assert spectrum.evaluate("(plot) => plot.layout.xaxis.range") == zoom

    rig.flowing.clear()
    try:
        tab.get_by_text("STALE: the monitor has not reported").wait_for()
        assert rig.get("/healthz").status == 503
        assert "velocity_mm_s" not in rig.get("/metrics").text
    finally:
        rig.flowing.set()
    tab.locator("#stale").wait_for(state="hidden")


def test_the_report_for_an_alarm_draws_from_its_one_file(tab, rig, fanwatch, tmp_path):
    report = tmp_path / "alarm.html"
    assert fanwatch("history", "report", "outer_race", report, "--state", rig.folder).code == 0
    tab.goto(report.as_uri())
    tab.wait_for_function(DRAWN)
    assert tab.inner_text("h1").startswith(f"{rig.name}: outer race alarm")
    assert "Routine capture" in plot(tab, "Envelope spectrum").locator(".legend").text_content()
    assert (tab.errors, tab.asked) == ([], [report.as_uri()])
