"""Real browsers, and a real monitor whose simulated fan has months of history and an active alarm."""

import http.client
import shutil
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from threading import Event, Thread
from urllib.parse import urlsplit

import pytest

from edge.cli.watching import LogDisplay
from edge.config import Config
from edge.daemon.monitor import Monitor
from edge.records import Block, Channel, Outage
from hwsim.fan import ORDERS, SETTINGS, SimulatedFan
from testbed.mosquitto import wait_for
from tests.web.desk import Desk
from tests.web.history import History

PROGRAMS = {
    "chromium": ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"),
    "firefox": ("firefox-esr", "firefox"),
}
OFFLINE = ("gpu", "quic", "background-networking", "component-update", "sync")
DESKTOP = {"width": 1280, "height": 900}


@contextmanager
def launched(name):
    """Playwright drives the system's own Firefox through WebDriver BiDi."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    if not program:
        pytest.skip(f"needs {name} on PATH: `apt install {PROGRAMS[name][0]}`")
    flags = ["--no-first-run", *(f"--disable-{each}" for each in OFFLINE)]
    options = {"channel": "moz-firefox"} if name == "firefox" else {"args": flags}
    with sync_playwright() as driver, closing(driver[name].launch(executable_path=program, **options)) as it:
        yield it


@pytest.fixture(scope="package", params=PROGRAMS)
def browser(request):
    with launched(request.param) as it:
        yield it


def new_tab(context):
    """It notes its `errors`, and every address that it has `asked` for."""
    page = context.new_page()
    page.set_default_timeout(30_000)
    # By default it asks at every animation frame, which keeps the browser painting.
    page.wait_for_function = partial(page.wait_for_function, polling=25)
    page.errors, page.asked = [], []
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("request", lambda request: page.asked.append(request.url))
    return page


@pytest.fixture
def tab(browser):
    with closing(browser.new_context(timezone_id="Australia/Perth")) as context:
        yield new_tab(context)


@pytest.fixture(scope="package")
def open_desk(browser, rig):
    with closing(browser.new_context(timezone_id="Australia/Perth", viewport=DESKTOP)) as context:
        tab = new_tab(context)
        tab.goto(f"{rig.url}#view=alarms")
        yield Desk(tab)


@pytest.fixture
def desk(open_desk):
    """The rig's page in a tab that the tests share, since loading plotly.js is most of a test's cost."""
    open_desk.settle()
    yield open_desk
    errors, open_desk.tab.errors[:] = list(open_desk.tab.errors), []
    open_desk.go(view="alarms")
    open_desk.tab.set_viewport_size(DESKTOP)
    assert errors == []


class Rig:
    """Healthy for 16 s, then with an outer race fault. Its names would be markup if they were let.

    It runs in real time, but gives the next `hurry_s` of signal at once.
    """

    live = False
    name = "<i>North & <b>1"
    channel_names = ('<a href="x">DE', "=NDE")

    def __init__(self, folder):
        self.folder, self.stop, self.flowing, self.outage = folder, Event(), Event(), None
        self.flowing.set()
        self.hurry_s = 40
        channels = [{"name": name, "orders": list(ORDERS.values())} for name in self.channel_names]
        web = {"port": 0, "hosts": ["Fan.example"]}
        config = Config.model_validate(SETTINGS | {"name": self.name, "channels": channels, "web": web})
        self.history, self.unplugged = History(folder, config, time.time()), False
        self.monitor = Monitor(config, self, None, folder, "replay", LogDisplay())
        self.url = self.monitor.outputs["page"].url

    def read(self, stop):
        fan, second = SimulatedFan(seed=5), 0
        stream = replace(fan.stream, channels=tuple(Channel(name, "g") for name in self.channel_names))
        size = round(stream.rate_hz)
        while self.flowing.wait() and not stop.wait(0 if self.hurry_s else 1):
            fan.set_fault("outer_race", float(second >= 16))
            samples = fan.read(size) * [[1], [not self.unplugged]]
            yield Outage(second, self.outage) if self.outage else Block(stream, second * size, samples)
            second, self.hurry_s = second + 1, max(self.hurry_s - 1, 0)

    def get(self, path, method="GET", **headers):
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=60)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.body = response.read()
            response.text = response.body.decode(errors="replace")
            return response


@pytest.fixture(scope="package")
def rig(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("state"))
    worker = Thread(target=rig.monitor.run, args=(rig.stop,))
    with closing(rig.monitor):
        worker.start()
        try:
            wait_for(
                lambda: "Outer race" in rig.get("/now").text and any(rig.folder.glob("*/*outer_race*.tdms")),
                90,
            )
            yield rig
        finally:
            rig.stop.set()
            rig.flowing.set()
            worker.join()
