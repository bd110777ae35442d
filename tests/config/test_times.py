"""`timezone`, with the nights when clocks change."""

import json
import random
import re
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest

from edge.config import Config, override
from edge.config.times import end_of_day, parse_utc, plain_stamp, stamp, use_zone
from edge.errors import ConfigError
from edge.store.folder import claim
from edge.store.journal import Journal
from edge.web.figure import Curve, Figure, hover, new_layout, new_trace, time_axis
from edge.web.marks import Mark, draw_marks
from edge.web.markup import markup
from edge.web.parts import Section
from testbed.uplink import change

# When clocks went back, and forward. Santiago's change at midnight, and Lord Howe's by half an hour.
CHANGES = {
    "Australia/Sydney": ("2025-04-05T16:00Z", "2025-10-04T16:00Z"),
    "America/Santiago": ("2025-04-06T03:00Z", "2025-09-07T04:00Z"),
    "Australia/Lord_Howe": ("2025-04-05T15:00Z", "2025-10-04T15:30Z"),
    "Europe/Dublin": ("2025-10-26T01:00Z", "2025-03-30T01:00Z"),
}


def utc(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.fixture(autouse=True)
def sydney():
    use_zone("Australia/Sydney")
    yield
    use_zone("UTC")


@pytest.mark.parametrize("zone", CHANGES)
def test_whatever_is_shown_can_be_typed_back_when_clocks_change(zone):
    use_zone(zone)
    rng = random.Random(1)
    for moment in map(utc, CHANGES[zone]):
        for utc_s in (moment - 1, moment, *(moment + rng.randint(-7200, 7200) for _ in range(100))):
            assert parse_utc("", stamp(utc_s)) == parse_utc("", plain_stamp(utc_s)) == utc_s


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2025-01-10 06:00", "2025-01-09T19:00Z"),
        ("2025-07-10", "2025-07-09T14:00Z"),
        ("2025-07-10 06:00 utc", "2025-07-10T06:00Z"),
        ("2025-07-10T06:00Z", "2025-07-10T06:00Z"),
        ("2025-04-06 02:30 AEDT", "2025-04-05T15:30Z"),
        ("2025-04-06T02:30+10:00", "2025-04-05T16:30Z"),
    ],
)
def test_a_typed_time_is_local_unless_it_says_otherwise(text, meant):
    assert parse_utc("", text) == utc(meant)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2025-04-06 02:30", "give 2025-04-06T02:30:00+11:00 or 2025-04-06T02:30:00+10:00"),
        ("2025-10-05 02:30", "no such time"),
        ("2025-07-10 06:00 PM", "PM is not"),
        ("yesterday", "year, month and day"),
    ],
)
def test_a_time_without_one_meaning_is_refused(text, words):
    with pytest.raises(ConfigError, match=re.escape(words)):
        parse_utc("--at", text)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Australia/Sydney", "2025-04-06", 25),
        ("Australia/Sydney", "2025-10-05", 23),
        ("America/Santiago", "2025-04-05", 25),
        ("America/Santiago", "2025-09-06", 24),
        ("America/Santiago", "2025-09-07", 23),
    ],
)
def test_a_day_has_its_true_length(zone, day, hours):
    use_zone(zone)
    assert end_of_day(day) - parse_utc("", day) == hours * 3600


@pytest.mark.parametrize("name", ["Sydney", "Australia", "", "/UTC", "+08:00", "x" * 300, "a\0"])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(ConfigError, match="is no time zone"):
        override(Config(), timezone=name)


def test_a_plot_of_the_night_when_clocks_go_back_draws_no_hour_twice():
    times_s = utc("2025-04-05T14:00Z") + 1800 * np.arange(8)
    times, layout = times_s.astype("datetime64[s]"), new_layout("UTC", "g")
    layout["xaxis"] |= time_axis((times_s[0], times_s[-1]))
    draw_marks(layout, [Mark("greased", times[5])])
    figure = Figure("Trend", [new_trace(Curve("DE", times, times_s)) | hover("UTC", "g")], layout)
    drawn = json.loads(re.search('json">(.*?)</script>', markup([Section("", [figure])]))[1])
    (trace,), layout = drawn["data"], drawn["layout"]
    assert [parse_utc("", each + layout["meta"]) for each in trace["x"]] == times_s.tolist()
    assert layout["xaxis"]["range"] == ["2025-04-06T00:00:00", "2025-04-06T03:30:00"]
    assert layout["annotations"][0]["x"] == layout["shapes"][0]["x1"] == "2025-04-06T02:30:00"
    assert layout["xaxis"]["title"]["text"] == "AEST" and "AEST" in trace["hovertemplate"]


def test_commands_and_reports_use_the_daemons_zone_but_json_and_csv_stay_utc(fanwatch, tmp_path):
    state, config = ("--state", tmp_path), Config(timezone="Australia/Sydney")
    with claim(tmp_path, "live"), closing(Journal(tmp_path, config, "live")) as journal:
        journal.record(change("ball"), utc("2025-04-05T16:30:03Z"))
    use_zone("UTC")
    assert "02:30:00+10:00" in fanwatch("alarms", *state).out
    assert "2025-04-05T16:30:00.000Z" in fanwatch("alarms", "export", *state).out
    (entry,) = fanwatch("log", "note", "Belt", "--at", "2025-04-06T01:00", "--json", *state).json
    assert entry["utc"] == "2025-04-05T14:00:00.000Z"
    assert "01:00:00+11:00" in fanwatch("log", "--from", "2025-04-06", "--to", "2025-04-06", *state).out
    assert fanwatch("history", "report", "ball", tmp_path / "alarm.html", *state).code == 0
    report = (tmp_path / "alarm.html").read_text()
    assert "2025-04-06 02:30:00 AEST" in report and "When, Australia/Sydney" in report
