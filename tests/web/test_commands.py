"""The page's commands, on a real monitor: who may give them, and the form in a real browser."""

import http.client
import json
from contextlib import closing, contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from starlette.requests import Request as HttpRequest

from edge.alarms.lifecycle import RefusedError
from edge.cli.watching import LogDisplay
from edge.config import Config
from edge.config.history import Web
from edge.daemon.checkup import _page_commands
from edge.daemon.monitor import Monitor
from edge.store import captures
from edge.store.maintenance import read_log
from edge.web.commands import _operator
from hwsim.fan import SETTINGS, SimulatedFan
from hwsim.replay import Simulation
from testbed.mosquitto import wait_for
from testbed.uplink import change
from tests.web.desk import Desk, in_chromium

WEB = {"port": 0, "commands": True, "upkeep_commands": ["log", "capture"], "user_header": "X-Remote-User"}
SIGNED = {"X-Remote-User": "Ann", "Content-Type": "application/json"}
ACKNOWLEDGE = {"action": "acknowledge", "kind": "gear"}


@pytest.fixture(scope="module")
def fan(tmp_path_factory):
    config = Config.model_validate(
        SETTINGS | {"timezone": "Asia/Kolkata", "web": WEB | {"hosts": ["Fan.example"]}}
    )
    source, stop = Simulation(SimulatedFan(seed=5), float("inf"), speed=1), Event()
    with closing(
        Monitor(config, source, None, tmp_path_factory.mktemp("state"), "replay", LogDisplay())
    ) as it:
        (worker := Thread(target=it.run, args=[stop])).start()
        yield it.context
        stop.set()
        worker.join()


def raise_alarm(fan, kind, channel="DE", how="raised", severity="marked"):
    """Straight into the journal, where the healthy signal leaves it alone."""
    return fan.journal.record(change(kind, how, channel, severity), fan.snapshot().utc_s)


def present(fan, kind):
    return next(alarm for alarm in fan.journal.present() if alarm.kind == kind)


def post(url, command, headers=SIGNED):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST", "/commands", json.dumps(command), headers)
        response = connection.getresponse()
        return response.status, json.load(response)["reason"]


@contextmanager
def serving(handle):
    """A server on loopback. `handle` takes the request and gives the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = handle(self)
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_OPTIONS = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def proxy(fan):
    """As the manual's: under a path, with the page's own Host, and with the name of whoever has logged in."""

    def forward(request):
        if request.path.endswith("plotly.js"):
            return 200, [("Content-Type", "text/javascript")], b""
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        with closing(http.client.HTTPConnection(urlsplit(fan.page_url).netloc, timeout=60)) as page:
            path = request.path.removeprefix("/main-fan")
            page.request(request.command, path, body or None, headers | {"X-Remote-User": "Zoë <b>".encode()})
            response = page.getresponse()
            return response.status, response.getheaders(), response.read()

    with serving(forward) as port:
        yield f"http://127.0.0.1:{port}/main-fan/#view=alarms"


@in_chromium
def test_an_operator_acknowledges_shelves_and_logs_without_a_shell(fan, proxy, tab):
    raise_alarm(fan, "ball")
    tab.goto(proxy)
    tab.get_by_role("button", name="Acknowledge: Ball").click()
    assert tab.inner_text("#command-by") == "Signed as Zoë <b> (page)"
    worse = raise_alarm(fan, "ball", how="worsened")
    tab.click("[name=send]")
    tab.locator("#command-refusal", has_text="changed meanwhile").wait_for()
    tab.click("[name=cancel]")
    tab.click(f"button[data-alarm-id='{worse.id}']")
    tab.fill("[name=note]", "Told the <day> shift")
    tab.click("[name=send]")
    tab.get_by_role("button", name="Acknowledge: Ball").wait_for(state="detached")
    alarm = present(fan, "ball")
    assert (alarm.state, alarm.by, alarm.note) == ("acknowledged", "Zoë <b> (page)", "Told the <day> shift")

    def give(**choices):
        tab.get_by_role("button", name="Commands").click()
        for name, value in choices.items():
            tab.select_option(f"#command [name={name}]", value)
        tab.click("[name=send]")
        tab.locator("#command").wait_for(state="hidden")

    give(action="shelve", kind="ball", channel="NDE", seconds="1800")
    tab.locator("main", has_text="acknowledged at DE; shelved until").wait_for()
    give(action="log", work="greasing", channel="NDE")
    entry = read_log(fan.folder)[-1]
    assert (entry.kind, entry.channel, entry.by) == ("greasing", "NDE", "Zoë <b> (page)")


@in_chromium
def test_the_banner_keeps_each_urgent_order_and_is_calm_out_of_service(fan, proxy, tab):
    def orders(*words):
        expect(tab.locator("#banner .summary")).to_contain_text(words, timeout=30_000)

    raise_alarm(fan, "velocity_shutdown", severity="severe")
    raise_alarm(fan, "outer_race", severity="severe")
    tab.goto(proxy)
    tab.locator("#banner a", has_text="Outer race at DE, severe").wait_for()
    orders("then stop this one")
    raise_alarm(fan, "stall")
    orders("Look for closed doors", "then stop this one")
    assert post(fan.page_url, {"action": "out_of_service"})[0] == 200
    orders("then stop this one")
    raise_alarm(fan, "velocity_shutdown", how="cleared")
    orders("The fan is out of service. This alarm calls no operator: The fan is stalling")
    expect(tab.locator("#banner .abnormal")).to_have_count(0)
    assert post(fan.page_url, {"action": "return_to_service"})[0] == 200


@in_chromium
def test_the_page_and_its_zoom_are_in_the_configured_zone_and_not_the_browsers(fan, tab):
    start_s = int(fan.snapshot().utc_s) - 600
    typed = datetime.fromtimestamp(start_s, ZoneInfo("Asia/Kolkata")).replace(tzinfo=None).isoformat()
    tab.goto(f"{fan.page_url}#view=trends&from={typed}")
    desk = Desk(tab)
    axis = desk.plot("").layout["xaxis"]
    assert axis["range"][0].replace(" ", "T") in typed and axis["title"]["text"].startswith("IST")
    assert desk.text("#time").endswith(" IST")
    desk.zoom("", 0.5, 0.9)
    assert 250 < datetime.fromisoformat(desk.choices["time.from"]).timestamp() - start_s < 450


def test_another_site_cannot_use_the_operators_login_or_frame_the_buttons(fan, proxy, tab):
    raised, base = raise_alarm(fan, "gear"), proxy.partition("#")[0]
    send = """([url, body]) => Promise.allSettled([
        fetch(url, { method: "POST", body, mode: "no-cors" }),
        fetch(url, { method: "POST", body, headers: { "Content-Type": "application/json" } }),
    ])"""
    html = f'<iframe src="{proxy}"></iframe>'.encode()
    with serving(lambda _: (200, [("Content-Type", "text/html")], html)) as port:
        tab.goto(f"http://127.0.0.1:{port}/")
        tab.evaluate(send, [f"{base}commands", json.dumps(ACKNOWLEDGE)])
        framed = tab.frame_locator("iframe")
        framed.locator("#banner", has_text="Gear").wait_for()
        assert framed.locator("#command-buttons button").count() == 0
    assert present(fan, "gear") == raised


@pytest.mark.parametrize(
    ("command", "headers", "status", "words"),
    [
        (ACKNOWLEDGE, {"X-Remote-User": ""}, 403, "no name"),
        (ACKNOWLEDGE, {"X-Remote-User": "x" * 65}, 403, "no name"),
        (ACKNOWLEDGE, {"Content-Type": "text/plain"}, 403, "application/json"),
        (ACKNOWLEDGE, {"Sec-Fetch-Site": "same-site"}, 403, "another site"),
        (ACKNOWLEDGE, {"Origin": "http://other.example"}, 403, "another site"),
        (ACKNOWLEDGE, {"Origin": "null"}, 403, "another site"),
        ({"action": "learn"}, {"Origin": "http://fan.example:81"}, 400, "web.upkeep_commands"),
        ({"action": "test", "kind": "ball"}, {}, 400, "malformed"),
        ({"action": "log", "work": "greasing", "channel": "FE"}, {}, 400, "DE, NDE"),
        ({"action": "log", "work": "note"}, {}, 400, "needs its text"),
        (ACKNOWLEDGE | {"note": "x" * 5000}, {}, 400, "4096 bytes"),
    ],
)
def test_a_refused_command_says_why_and_changes_nothing(fan, command, headers, status, words):
    raised, entries = raise_alarm(fan, "gear"), read_log(fan.folder)
    answer = post(fan.page_url, command, SIGNED | headers)
    assert answer[0] == status and words in answer[1]
    assert (present(fan, "gear"), read_log(fan.folder)) == (raised, entries)


def test_a_capture_is_signed_by_the_proxy_whatever_the_sender_claims(fan):
    wait_for(lambda: fan.health().status == "watching")
    assert post(fan.page_url, {"action": "capture", "by": "The manager"}) == (200, None)
    assert "manual" in [each.kind for each in captures.listed(fan.folder)]
    assert read_log(fan.folder)[-1].by == "Ann (page)"


def test_by_default_the_page_is_read_only(rig):
    assert post(rig.url, ACKNOWLEDGE) == (403, "web.commands is off")
    assert json.loads(rig.get("/commands").text)["actions"] == []


@pytest.mark.parametrize(
    ("settings", "client", "verdict", "by"),
    [
        ({}, "127.0.0.1", "warning", "page"),
        ({"address": "0.0.0.0"}, "127.0.0.1", "warning", None),
        ({"address": "0.0.0.0", "user_header": "User"}, "192.0.2.1", "warning", None),
        ({"address": "::", "proxies": ["192.0.2.1"]}, "192.0.2.1", "warning", None),
        ({"address": "0.0.0.0", "user_header": "User", "proxies": ["192.0.2.1"]}, "192.0.2.9", "ok", None),
        (
            {"address": "::", "user_header": "User", "proxies": ["2001:DB8:0::1"]},
            "2001:db8::1",
            "ok",
            "A (page)",
        ),
    ],
)
def test_on_an_open_address_only_the_proxy_may_give_commands(settings, client, verdict, by):
    web = Web(commands=True, **settings)
    request = HttpRequest({"type": "http", "client": (client, 1), "headers": [(b"user", b"A")]})
    assert _page_commands(web).verdict == verdict
    if by:
        assert _operator(request, web) == by
    else:
        with pytest.raises(RefusedError, match="proxy"):
            _operator(request, web)
