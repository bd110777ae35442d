"""The page's addresses, and the `history` commands, against a running monitor."""

import csv
import io
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge import supervisor
from edge.config import Config
from edge.errors import ConfigError
from edge.status import Status
from edge.tags import CHANNEL_TAGS, tags_for
from edge.web.choice import Choice
from edge.web.server import Page
from edge.web.views import VIEWS
from edge.web.views.explorer import chosen_rpm
from hwsim.fan import ORDERS
from testbed.mosquitto import wait_for
from testbed.rig import output_context
from tests.web.desk import in_chromium

TAGS = tags_for(["DE"])


def metrics(rig):
    families = text_string_to_metric_families(rig.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {(s.name, s.labels.get("channel") or s.labels.get("kind")): s.value for s in samples}


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:80", 200),
        ("[::1]:8080", 200),
        ("192.0.2.7", 200),
        ("fan.EXAMPLE", 200),
        ("other.example", 421),
        ("127.0.0.1.other.example", 421),
        ("", 421),
    ],
)
def test_only_known_hosts_are_answered(rig, host, status):
    assert rig.get("/now", Host=host).status == status


def test_it_is_on_loopback_read_only_and_gives_no_other_file(rig):
    assert rig.url.startswith("http://127.0.0.1:")
    assert {rig.get("/view", method).status for method in ("POST", "PUT", "DELETE")} == {405}
    for path in ("/captures/..%2Falarms.db", "/captures/alarms.db", "/alarms.db", "/report.html?id=none"):
        assert rig.get(path).status == 404
    assert "default-src 'self'" in rig.get("/").headers["Content-Security-Policy"]


def test_an_odd_address_gets_a_view_and_no_markup(rig):
    answer = rig.get("/view?view=alarm&id=%3Cimg%3E&channel=gone&span=x")
    assert (answer.status, "&lt;img&gt;" in answer.text, "<img" in answer.text) == (200, True, False)


@in_chromium
def test_without_samples_health_fails_levels_are_left_out_and_the_page_blames_no_sensor(desk, rig):
    wait_for(lambda: rig.get("/healthz").status == 200)
    velocity = "fanwatch_velocity_mm_s", rig.channel_names[1]
    before = wait_for(lambda: velocity in (now := metrics(rig)) and now)
    assert 0.5 < before[velocity] < 3
    assert (before["fanwatch_alarm_active", "outer_race"], before["fanwatch_alarm_active", "ball"]) == (1, 0)
    rig.outage, rig.hurry_s = "the cable is out", 2
    try:
        wait_for(lambda: rig.get("/healthz").text == "the cable is out\n")
        assert rig.get("/healthz").status == 503
        assert velocity not in metrics(rig)
        desk.wait_for("Check the DAQ's power and cable", "#banner")
        desk.wait_for("No samples", "#glance")
        glance = desk.text("#glance")
        assert "Sensors\nUnknown" in glance and "Outer race" in glance
    finally:
        rig.outage, rig.hurry_s = None, 8
    wait_for(lambda: velocity in metrics(rig))


def test_an_alarm_gives_its_report_and_a_capture_that_shows_the_fault_again(rig, fanwatch, tmp_path):
    (listed,) = [
        c
        for c in fanwatch("history", "captures", "--state", rig.folder, "--json").json
        if c["kind"] == "outer_race"
    ]
    links = re.findall(r'href="([^#"]+)"', rig.get(f"/view?view=alarm&id={listed['alarm_id']}").text)
    report, capture = (rig.get(f"/{link}") for link in links)
    quoted = re.search(r"In the envelope of (\d+)-(\d+) Hz", report.text).groups()
    plotted = re.search(r"in the envelope of ([\d,]+) to ([\d,]+) Hz", report.text).groups()
    assert quoted == tuple(edge.replace(",", "") for edge in plotted)
    (path := tmp_path / "sent.tdms").write_bytes(capture.body)
    (config := tmp_path / "fan.toml").write_text(f"[machine]\norders = {list(ORDERS.values())}")
    (result,) = fanwatch("analyze", path, "--config", config, "--json").json
    assert result["findings"][0]["fault"] == "outer_race"
    replayed = fanwatch("replay", path, "--config", config, "--speed", "max", "--json").json
    assert [each["kind"] for each in replayed if each["type"] == "alarm"][:1] == ["outer_race"]


def test_trends_export_from_the_page_and_the_command(rig, fanwatch):
    def rows(text):
        return [row for row in csv.DictReader(io.StringIO(text)) if row.get("rpm")]

    served = wait_for(lambda: rows(rig.get("/trends.csv").body.decode("utf-8-sig")))
    start = served[0]["time_utc"]
    printed = rows(fanwatch("history", "trends", "--state", rig.folder, "--from", start, "--to", start).out)
    day = "--from", start[:10], "--to", start[:10], "--tags", "rpm"
    assert start in fanwatch("history", "trends", "--state", rig.folder, *day).out
    assert [row["time_utc"] for row in printed] == [start]
    assert float(printed[0]["rpm"]) == pytest.approx(1480, rel=0.01)
    assert f"'{rig.channel_names[1]}/velocity_mm_s" in printed[0]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["trends", "--from", "03/04/2025"], "year, month and day"),
        (["trends", "--from", "2025-03-02", "--to", "2025-03-01"], "is after"),
        (["report", "gear", "x.html"], "no alarm"),
        (["report", "outer_race", "."], "cannot be written"),
    ],
)
def test_a_bad_request_is_one_line(rig, fanwatch, words, complaint):
    result = fanwatch("history", *words, "--state", rig.folder)
    assert (result.code, result.out) == (2, "")
    assert complaint in result.err


def test_a_folder_without_state_is_refused(fanwatch, tmp_path):
    assert "no daemon" in fanwatch("history", "captures", "--state", tmp_path).err


def test_the_daemon_loads_no_plots_server_or_capture_writer_before_it_needs_them():
    script = "import sys, edge.store.history, edge.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"edge.web.plots", "plotly", "starlette", "uvicorn", "nptdms"} & set(loaded)


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ConfigError, match=f"port {port}: .*; give another"):
            Page(output_context(tmp_path, Config.model_validate({"web": {"port": port}})))


def test_a_page_that_dies_comes_back_on_its_port(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "RESTART_S", 0.01)
    context = output_context(tmp_path, Config.model_validate({"web": {"port": 0}}))
    with closing(Page(context)) as page:
        first = page.supervisor.child.process
        first.kill()
        first.wait()
        page.publish(context.update(Status(1e9)))
        wait_for(lambda: page.supervisor.child.process is not first and not page.problem)
        page.publish(context.update(Status(1e9)))
        glance = wait_for(lambda: json.load(urlopen(f"{page.url}now"))["glance"])
        assert all(words in glance for words in ("Not assessed", "No samples"))
        with pytest.raises(HTTPError, match="503"):
            urlopen(f"{page.url}healthz")
    assert page.supervisor.child.process.poll() is not None


def test_a_kind_opens_its_latest_alarm(rig):
    assert "Inner race has cleared" in rig.get("/view?view=alarm&id=inner_race").text


def test_a_sensor_that_only_picks_a_fault_up_is_not_given_an_unknown_one(rig):
    faults = re.findall(r'data-column="Fault"[^>]*>([^<]*)', rig.get("/view?view=alarm&id=outer_race").text)
    assert set(faults) == {"outer race", "the same fault"}


def test_the_overview_has_each_headline_value_that_is_known(rig):
    table = wait_for(lambda: "Kurtosis" in (text := rig.get("/view").text) and text).partition("<tbody")[0]
    titles = {tag.title for tag in CHANNEL_TAGS if tag.headline} - {"Temperature"}
    assert set(re.findall("<th>(.*?)</th>", table)) == {"Sensor", "Signal", "Forecast", *titles}


@pytest.mark.parametrize(("typed", "rpm"), [("1,480 rpm", 1480), ("1480,5", 1480.5), ("1,480.5", 1480.5)])
def test_a_speed_may_have_either_kind_of_comma(typed, rpm):
    assert chosen_rpm(Choice((("rpm", typed),))) == rpm


def test_an_unknown_alarm_shows_no_path_of_the_server(rig):
    for path in ("/view?view=alarm&id=none", "/report.html?id=none"):
        text = rig.get(path).text
        assert "no alarm with the id" in text and rig.folder.name not in text


@pytest.mark.parametrize("view", VIEWS)
def test_no_address_breaks_a_view(rig, view):
    odd = ("", "x", "nan", "-1e308", "1e308", "0001-01-01", "9999-12-31", "2025-03-01", "\0")
    names = (
        "from",
        "to",
        "hold",
        "rpm",
        "tag",
        "sensor",
        "span",
        "envelope.from",
        "envelope.to",
        "months.to",
        "time.from",
        "time.to",
    )
    names += ("waveform.from", "waveform.to", "velocity.from", "velocity.to", "source", "kind")
    random, alarm = np.random.default_rng(len(view)), rig.history.alarms["velocity"].id
    for _ in range(6):
        query = {name: random.choice(odd) for name in random.choice(names, 3)} | {"view": view, "id": alarm}
        assert rig.get(f"/view?{urlencode(query)}").status == 200, query


def test_downloads_are_named_for_the_fan_their_subject_and_their_time(rig):
    paths = [f"/report.html?id={rig.history.alarms[kind].id}" for kind in ("velocity", "ball")]
    paths += ["/period.html?span=day", "/trends.csv?span=hour&tag=kurtosis"]
    names = [rig.get(path).headers["Content-Disposition"].partition("''")[2] for path in paths]
    for name, subject in zip(names, ("velocity", "ball-test", "report", "trends-kurtosis"), strict=True):
        assert re.fullmatch(rf"i-North-b-1-{subject}(-\d{{8}}T\d{{6}}Z)+\.(html|csv)", name)


def test_a_held_frame_and_the_waterfall_outlast_the_pages_process(rig, tmp_path):
    text = wait_for(lambda: "Velocity spectrum" in (text := rig.get("/view?view=signals").text) and text)
    hold = re.search(r"hold=([^\"&]+)", text)[1]
    assert rig.get(f"/hold?hold={hold}", "POST").status == 403
    assert rig.get(f"/hold?hold={hold}", "POST", **{"X-Requested-With": "test"}).status == 204
    queries = [f"/view?view={view}&hold={hold}" for view in ("signals", "waterfall")]
    before = re.findall(r"up to [^<]+|Velocity waterfall", "".join(rig.get(query).text for query in queries))
    assert len(before) == 2
    context = output_context(tmp_path, Config(web={"port": 0}), names=rig.channel_names)
    context.folder = rig.folder
    with closing(Page(context)) as page:
        page.publish(context.update(Status(time.time())))
        after = "".join(
            wait_for(lambda q=query: urlopen(page.url + q[1:]).read().decode()) for query in queries
        )
    assert all(words in after for words in before)
