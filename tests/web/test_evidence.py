"""An alarm in its second month, from a state folder alone."""

from contextlib import closing

import numpy as np
import pytest

from edge.config import Config
from edge.records import AlarmChange, Block, Channel, Finding, Stream
from edge.store import captures
from edge.store.archive import Archive
from edge.store.captures import ROUTINE, Notes
from edge.store.journal import Journal
from edge.store.trends import DAY_S
from edge.tags import Snapshot, blank, tags_for
from edge.web import evidence
from edge.web.alarms import AlarmHistory
from edge.web.report import markup
from edge.web.trend_marks import read_marks
from edge.web.trending import Trends

START_S, TAGS = 20_000 * DAY_S, tags_for(["DE"])
BLOCK = Block(Stream(1000, (Channel("DE", "g"),)), 0, np.random.default_rng(0).normal(size=(1, 4000)))


def at(day):
    return START_S + day * DAY_S


def record(journal, day, kind, change, fault=None):
    findings = (Finding(kind, fault or kind, "physics", "Its lines.", channel="DE"),)
    return journal.record(AlarmChange(0, kind, change, 0, findings, None), at(day))


@pytest.fixture
def alarm(tmp_path):
    """On day 50 of 90, of a fan that is stopped every day."""
    with (
        closing(Archive(tmp_path, TAGS, 1e9)) as archive,
        closing(Journal(tmp_path, Config(), "live")) as journal,
    ):
        values = blank(TAGS, 0, "bad").values | {"DE/velocity_mm_s": (2.0, "good")}
        archive.add_trends([Snapshot(at(day), values) for day in range(90)])
        for day in (1, 18, 40, 49, 60):
            archive.add_capture(
                captures.path_for(tmp_path, at(day), ROUTINE), [BLOCK], at(day) - 4, Notes(at(day), 4)
            )
        raised = record(journal, 50, "other_fault", "raised", "<b>Belt_slip")
        path = captures.path_for(tmp_path, at(50), raised.kind, raised.id)
        archive.add_capture(path, [BLOCK], at(50) - 4, Notes(at(50), 4))
        for day in range(51, 90):
            record(journal, day, "stopped", "raised")
            record(journal, day + 0.1, "stopped", "cleared")
    return raised


def test_it_is_compared_with_a_month_before_when_the_fault_had_not_yet_grown(tmp_path, alarm):
    assert evidence.open_case(tmp_path, alarm.id).routine.utc_s == at(18)


def test_a_label_of_the_users_names_it(alarm):
    assert AlarmHistory([alarm]).name == "Other fault: <b>Belt_slip"


def test_stops_do_not_crowd_it_out_of_the_trend(tmp_path, alarm):
    (figure,) = Trends(tmp_path).figures([[tag] for tag in TAGS], (at(0), at(90)))
    assert "<b>other fault</b>" in [label["text"] for label in figure.layout["annotations"]]


@pytest.mark.parametrize(("content", "why"), [(None, "There is no waveform"), (b"damaged", "tdms")])
def test_findings_and_trends_outlast_the_capture(tmp_path, alarm, content, why):
    path = evidence.open_case(tmp_path, alarm.id).capture.path
    path.write_bytes(content) if content else path.unlink()
    text = markup(evidence.sections(evidence.open_case(tmp_path, alarm.id)))
    assert all(words in text for words in (why, "Its lines.", "DE: Velocity"))
    assert "<b>Belt" not in text


def test_an_alarm_that_a_model_raised_is_marked_on_the_sensor_where_it_was_then_found(tmp_path):
    with closing(Journal(tmp_path, Config(), "live")) as journal:
        journal.record(AlarmChange(0, "ball", "raised", 0, (Finding("ball", "ball", "model", "So."),)), at(1))
        record(journal, 2, "ball", "updated")
    marks = read_marks(tmp_path, (at(0), at(3)))
    assert ([mark.name for mark in marks.on(["DE"])], marks.on(["NDE"])) == (["ball"], [])


def test_a_worsening_is_marked_only_on_the_sensor_that_grew_worse(tmp_path):
    first, second = (
        Finding("ball", "ball", "physics", "So.", *at) for at in (("DE", "severe"), ("NDE", "slight"))
    )
    with closing(Journal(tmp_path, Config(), "live")) as journal:
        journal.record(AlarmChange(0, "ball", "raised", 0, (first,)), at(1))
        journal.record(AlarmChange(0, "ball", "worsened", 0, (first, second)), at(2))
    marks = read_marks(tmp_path, (at(0), at(3)))
    assert [[mark.name for mark in marks.on([name])] for name in ("DE", "NDE")] == [
        ["ball"],
        ["ball, slight"],
    ]
