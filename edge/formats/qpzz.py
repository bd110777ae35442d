"""Text files of the Jiangsu Qianpeng QPZZ-II gearbox rig, which say nothing of themselves."""

import re
from dataclasses import replace
from pathlib import Path

from edge.formats.contents import Contents, FileRate
from edge.formats.layout import Layout
from edge.records import Channel

RATE_HZ = 5120.0
CHANNELS = (
    Channel("tach", quantity="tachometer"),
    *(Channel(name, quantity="displacement") for name in ("shaft_x", "shaft_y")),
    *map(Channel, ("input_motor", "output_motor", "input_load", "output_load_y", "output_load_x")),
    Channel("velocity", quantity="velocity"),
)
_NAME = re.compile(r"(normal|dianshi|duanchi|mosun|dianmo|duanmo)\d{3,4}(-[\d.]+)?", re.IGNORECASE)


def recognise(path: Path, layout: Layout, contents: Contents) -> Contents | None:
    """Nine bare columns, with the rig's blank first line and trailing tabs, or under one of its names."""
    if len(contents.channels) != len(CHANNELS) or any(layout.headings) or contents.rate.hz:
        return None
    with path.open("rb") as file:
        as_written = re.match(rb"(\xef\xbb\xbf)?\s*\n[^\n]+\t *\r?\n", file.read(1024))
    if not as_written and not _NAME.fullmatch(path.stem):
        return None
    rate = FileRate(RATE_HZ, "the QPZZ-II layout")
    return replace(contents, format="QPZZ-II text", channels=CHANNELS, rate=rate, certain=True)
