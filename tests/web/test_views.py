"""What each view says, in a real browser, of a fan with months of history."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from edge.diagnose import levels
from edge.records import Finding, Forecast
from edge.status import Status
from edge.store.trends import DAY_S
from hwsim.fan import ORDERS, RATE_HZ, RPM
from testbed.mosquitto import wait_for
from tests.web.desk import in_chromium, seconds

pytestmark = in_chromium

RISE = "around the alarm"


def day(rig, number):
    return str(np.datetime64(rig.history.now_s + number * DAY_S, "s"))


def open_evidence(desk, rig, kind):
    desk.go(view="alarm", id=rig.history.alarms[kind].id)


def test_the_banner_says_what_where_how_bad_and_what_to_do(desk, rig):
    desk.wait_for("outer race", "#banner")
    said = desk.text("#banner")
    assert re.search(r"outer race, at .*DE.*: (slight|marked|severe)\. .*plan a bearing change", said)


def test_the_explorer_plots_what_is_chosen_over_any_time(desk, rig):
    tab, now_s = desk.tab, rig.history.now_s
    desk.go(view="trends", span="year", tag="velocity_mm_s")
    tab.locator("summary", has_text="Values").click()
    desk.changing(tab.locator("input[value=inner_race_g]").check)
    assert [curve["name"] for curve in desk.plot("Inner race").curves][-1] == rig.channel_names[1]
    for name, number in (("from", -80), ("to", -40)):
        tab.fill(f"input[name={name}]", day(rig, number).replace("T", " "))
        desk.changing(lambda: tab.keyboard.press("Enter"))
    worn = desk.plot("Inner race")
    assert worn.span() == [now_s - 80 * DAY_S, now_s - 40 * DAY_S]
    assert any("bearing changed" in label for label in worn.labels)
    assert "C, alarm: 7.1" in desk.plot("Velocity").labels

    desk.zoom("Inner race", 0.4, 0.5)
    zoomed = desk.plot("Inner race")
    assert zoomed.span() == desk.plot("Velocity").span()
    assert np.ptp(zoomed.span()) == pytest.approx(4 * DAY_S, rel=0.05)
    assert "each 3 h" in worn.layout["xaxis"]["title"]["text"]
    assert np.median(np.diff([seconds(x) for x in zoomed.curves[0]["x"]])) <= 3600
    desk.changing(zoomed.element.locator("[data-title=Autoscale]").click)
    assert desk.plot("Velocity").span() == worn.span()


def test_a_forecast_is_drawn_from_now_up_to_the_severe_level(desk, rig, monkeypatch):
    name, forecast = rig.channel_names[0], Forecast(2, 8, "envelope_g", 4, 0.5, 2)

    renew = Status.with_present_forecast

    def marked(alarm):
        """The rig's fault is severe already, and the banner gives no forecast for that."""
        return replace(alarm, findings=tuple(replace(each, severity="marked") for each in alarm.findings))

    def published():
        return "fanwatch_soonest_h{" in rig.get("/metrics").text

    with monkeypatch.context() as patch:
        growing = Finding("outer_race", "outer_race", "physics", "", name, forecast=forecast)
        patch.setattr(levels, "of_frame", lambda f, s, _, real=levels.of_frame: real(f, s, [growing]))
        patch.setattr(Status, "with_present_forecast", lambda status, alarm: renew(status, marked(alarm)))
        rig.hurry_s = 10
        wait_for(published)
        desk.go(view="trends", sensor=name, span="week", tag=["envelope_g", "acceleration_g"])
        plot = desk.plot("Envelope")
        assert any(label.endswith("severe: 2") for label in plot.labels)
        ahead = {each["name"]: each for each in plot.curves if each["name"].endswith("forecast")}
        desk.go(view="trends", sensor=name, tag="envelope_g", **{"from": day(rig, -3)})
        assert "may be severe" in desk.plot("Envelope").note
        assert desk.plot("Envelope").span()[1] > rig.history.now_s + 8 * 3600
        desk.wait_for("may be severe after 2 h of running (more likely 8 h)", "#banner")
        desk.go(view="alarm", id="outer_race")
        desk.wait_for("may be severe after 2 h of running (more likely 8 h)", "main .summary")
    rig.hurry_s = 10
    wait_for(lambda: not published())
    for curve, hours in ((ahead["Soonest forecast"], 2), (ahead["Likely forecast"], 8)):
        begins_s, ends_s = seconds(curve["x"][0]), seconds(curve["x"][-1])
        assert rig.history.now_s < begins_s == ends_s - 3600 * hours and ends_s <= plot.span()[1]
        assert curve["y"][[0, -1]] == pytest.approx([0.5, 2]) and plot.span("y")[1] > 2
    assert "doubles in 4 h, and may be severe after 2 h of running (more likely 8 h)" in plot.note


def test_a_knock_does_not_flatten_the_axis_and_a_hover_has_its_unit(desk, rig):
    desk.go(view="trends", sensor=rig.channel_names[0], tag="velocity_mm_s")
    plot = desk.plot("Velocity")
    assert plot.span("y")[1] < 11
    assert 30 < float(re.search(r"the highest is ([\d.]+) mm/s", plot.note)[1]) < 40
    plot.element.evaluate("(plot) => Plotly.Fx.hover(plot, [{ curveNumber: 1, pointNumber: 9 }])")
    assert re.match(r"1\.\d+ mm/s.* UTC", plot.element.locator(".hovertext").text_content())


def test_an_alarm_is_marked_on_its_own_sensor_and_a_test_as_a_test(desk, rig):
    labels = []
    for name in rig.channel_names:
        desk.go(view="trends", sensor=name, span="year")
        labels.append(desk.plot("Velocity").labels)
    assert "inner race, severe" in labels[0] and "velocity" not in labels[0]
    assert "velocity" in labels[1] and not any("inner race" in label for label in labels[1])
    assert not any("ball" in own for own in labels)
    # The alarms that other tests raise may crowd its label out of the year.
    begins, ends = (str(np.datetime64(int(rig.history.now_s) - ago_s, "s")) for ago_s in (1900, 1600))
    for name in rig.channel_names:
        desk.go(view="trends", sensor=name, **{"from": begins, "to": ends})
        assert "ball (test)" in desk.plot("Velocity").labels
    open_evidence(desk, rig, "ball")
    assert "(test)" in desk.text("main h2") and desk.tab.locator("main .abnormal").count() == 0


def test_among_crowded_marks_the_worst_has_the_first_label(desk, rig):
    desk.go(view="trends", sensor=rig.channel_names[0], **{"from": "1990-01-01"})
    marks = [each for each in desk.plot("Velocity").layout["annotations"] if each.get("name") == "mark"]
    shown = [mark for mark in marks if mark["visible"]]
    assert len({mark["ay"] for mark in shown}) == len(shown) < len(marks)
    assert "<b>inner race, severe</b>" in [mark["text"] for mark in shown[-2:]]


def test_evidence_shows_a_three_minute_rise_at_a_span_that_fits_it(desk, rig):
    open_evidence(desk, rig, "velocity")
    plot = desk.plot(RISE)
    assert np.ptp(plot.span()) <= 1200
    assert np.nanmin(plot.curves[0]["y"]) < 2 and 12.5 < np.nanmax(plot.curves[0]["y"]) < plot.span("y")[1]


def test_evidence_begins_with_the_present_state(desk, rig):
    open_evidence(desk, rig, "inner_race")
    assert desk.text("main .summary").startswith("Inner race has cleared at")
    assert "plan a bearing change" not in desk.text()
    assert all(words in desk.text("main dl") for words in ("Cleared, confirmed", "severe", "<i>ordered"))
    open_evidence(desk, rig, "cage")
    assert "never been raised" in desk.text("main .summary") and "Damaged" not in desk.text()


def test_evidence_zooms_to_the_samples_and_its_marks_agree_with_its_spectrum(desk):
    desk.click("Outer race", within="td")
    desk.zoom("Waveform", 0.9, 0.92)
    (curve,) = desk.plot("Waveform").curves
    assert np.diff(curve["x"]) == pytest.approx(1 / RATE_HZ, rel=0.02)

    desk.zoom("Envelope spectrum", 0.16, 0.22)
    plot = desk.plot("Envelope spectrum")
    hz, depth = plot.curves[-1]["x"], plot.curves[-1]["y"]
    marks = {label["text"]: label["x"] for label in plot.layout["annotations"]}
    assert marks["<b>BPFO</b>"] == pytest.approx(hz[depth.argmax()], abs=hz[1] - hz[0])
    assert marks["BPFO calc."] == pytest.approx(ORDERS["outer_race"] * RPM / 60, rel=0.005)
    stated = re.search(r"BPFO at [\d.]+ Hz \(calculated [\d.]+ Hz\): ([\d.]*\d)", plot.note)[1]
    assert float(stated) == pytest.approx(depth.max(), abs=0.006)
    assert re.search(rf"depths? {stated}", desk.text())


def test_the_waterfall_shows_gaps_clipping_and_the_onset_on_a_true_time_axis(desk, rig):
    history = rig.history
    desk.go(view="waterfall", **{"from": str(np.datetime64(history.now_s - 400, "s"))})
    plot = desk.plot("Envelope waterfall")
    assert {"outer race", "sensor clipped", "BPFO"} <= set(plot.labels)
    drawn = plot.element.evaluate(
        """({ _fullData: [map] }) => ({
            edges: map.y, blank: map.z.map((row) => isNaN(row[99])),
            shaded: map.z.map((row) => row.filter((level) => level > map.zmin).length / row.length),
        })"""
    )
    edges_s = np.array([seconds(edge) for edge in drawn["edges"]]) - history.now_s

    def within(name, start_s, end_s):
        """Less the last frame's length, which the next frame covers too."""
        return np.array(drawn[name])[(edges_s[:-1] > start_s + 1) & (edges_s[1:] < end_s - 4)]

    assert within("blank", *history.outage_s).all() and within("blank", *history.clipped_s).all()
    assert within("shaded", -390, history.outage_s[0] - 2).min() > 0.1


def test_hold_keeps_every_channel_of_one_moment_while_words_and_banner_go_on(desk, rig):
    tab, (first, second) = desk.tab, rig.channel_names
    desk.go(view="signals")
    desk.wait_for("Velocity spectrum")
    desk.click("Hold plots", within="#tabs")
    moment, held = desk.choices["hold"], desk.plot("close up").curves[0]["y"]
    tab.evaluate("scrollTo(0, 9999)")
    rig.unplugged, rig.hurry_s = True, 6
    try:
        tab.wait_for_function("() => document.title.includes('Sensor')")
        assert tab.evaluate("scrollY") > 300 and 0 <= tab.locator("#banner").bounding_box()["y"] < 20
        desk.wait_for("ensor", "#banner")
        desk.wait_for("1 of 2 not good", "#glance")
        desk.click(second, within="main nav")
        desk.wait_for("This sensor is not good: flat")
        assert f"up to {moment} UTC" in desk.text()
        assert np.ptp(desk.plot("close up").curves[0]["y"]) > 0
    finally:
        rig.unplugged, rig.hurry_s = False, 12
    desk.click(first, within="main nav")
    np.testing.assert_equal(desk.plot("close up").curves[0]["y"], held)
    assert f"held at {moment}" in desk.text("#tabs")
    wait_for(lambda: "Sensor" not in json.loads(rig.get("/now").text)["title"])


def test_the_alarms_list_gives_state_and_severity_and_filters(desk, rig):
    def rows():
        return [row.split("\t") for row in desk.tab.locator("main tbody tr").all_inner_texts()]

    assert len(rows()) > 20 and rows()[0][4].startswith("Active")
    assert {"Ball (test)", "Cage"} <= {row[0] for row in rows()}
    desk.changing(lambda: desk.tab.select_option("[name=kind]", "faults"))
    desk.changing(lambda: desk.tab.select_option("[name=state]", "confirmed"))
    assert [row[:5] for row in rows()] == [
        ["Inner race", rig.channel_names[0], "severe", "high", "Cleared, confirmed"]
    ]


def test_the_report_for_a_period_begins_with_what_is_wrong(desk):
    desk.go(view="report", span="year")
    assert "outer race" in desk.text("main .summary")
    assert all(
        words in desk.text() for words in ("watched for only 33%", "Bearing changed", "<b>spalled race")
    )


def test_the_entropy_view_shows_the_present_curve_without_a_model(desk, rig):
    desk.go(view="entropy")
    desk.wait_for("No model is in use")
    now = desk.plot("RCmvMAAPE").curves[-1]
    assert len(now["y"]) == 20 and all(3 < value < np.log(120) for value in now["y"])
