"""The page in a browser's tab, as the tests work it."""

from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
import pytest

in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
"""For a test that needs only one browser, as when it checks what the server writes."""

DRAWN = """() => [...document.querySelectorAll(".plot")].every((plot) => plot.querySelector(".main-svg"))"""
SETTLED = """() =>
    document.querySelector("#glance dl") &&
    document.querySelector("main").dataset.shows === String(new URLSearchParams(location.hash.slice(1)))"""
TRACES = """(plot) => plot._fullData.map((trace) => ({
    name: trace.name, x: [...trace.x], y: [...trace.y].map((y) => (y === y ? y : null)), fill: trace.fill,
}))"""


class Desk:
    def __init__(self, tab):
        self.tab = tab

    def go(self, **choices):
        self.tab.evaluate("(hash) => { location.hash = hash }", urlencode(choices, doseq=True))
        self.settle()

    def settle(self):
        """Wait until the top of the page and the view of the address are drawn."""
        self.tab.wait_for_function(SETTLED)

    def click(self, text, within="main"):
        self.changing(self.tab.locator(f"{within} a", has_text=text).first.click)

    def changing(self, act):
        """Do something that changes the address."""
        before = self.tab.evaluate("location.hash")
        act()
        self.tab.wait_for_function("(before) => location.hash !== before", arg=before)
        self.settle()

    @property
    def choices(self):
        return {
            name: values[0]
            for name, values in parse_qs(urlsplit(self.tab.evaluate("location.href")).fragment).items()
        }

    def text(self, selector="main"):
        return self.tab.inner_text(selector)

    def wait_for(self, words, within="main"):
        """Wait for words that come with new data, and not with a new address."""
        self.tab.locator(within, has_text=words).first.wait_for()

    def column(self, name):
        return self.tab.locator(f'main td[data-column="{name}"]').all_text_contents()

    def plot(self, title):
        return Plot(self.tab, title)

    def zoom(self, title, low, high):
        """Drag across a plot, between two shares of its width."""
        area = self.plot(title).element.locator(".nsewdrag")
        area.evaluate("(it) => it.scrollIntoView({ block: 'end' })")
        box, mouse = area.bounding_box(), self.tab.mouse

        def drag():
            mouse.move(box["x"] + low * box["width"], y := box["y"] + box["height"] / 2)
            mouse.down()
            mouse.move(box["x"] + high * box["width"], y, steps=2)
            mouse.up()

        self.changing(drag)


class Plot:
    def __init__(self, tab, title):
        figure = tab.locator("figure", has=tab.locator("figcaption", has_text=title)).first
        self.element = figure.locator(".plot:has(.main-svg)")
        self.layout = self.element.evaluate("(plot) => JSON.parse(JSON.stringify(plot.layout))")
        self.note = figure.locator("small").text_content()

    @property
    def curves(self):
        """Without the bands, and with NaN in gaps."""
        traces = (trace for trace in self.element.evaluate(TRACES) if trace["fill"] != "toself")
        return [trace | {"y": np.array(trace["y"], float)} for trace in traces]

    @property
    def labels(self):
        return self.element.locator(".annotation-text").all_text_contents()

    def span(self, axis="x"):
        """Times are in UTC seconds."""
        return [seconds(end) if isinstance(end, str) else end for end in self.layout[f"{axis}axis"]["range"]]


def seconds(text):
    return float(np.datetime64(text, "s").astype(int))
