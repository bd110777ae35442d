import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest

from edge.alarms.lifecycle import RefusedError, Request
from edge.config import Config
from edge.errors import StateError
from edge.records import Line
from edge.store import journal as journal_module
from edge.store.journal import Journal
from edge.store.journal_file import decode, read_event, read_events, read_present
from edge.store.requests import answer
from testbed.crashes import trial
from testbed.uplink import change


def opened(folder, outboxes=("mqtt",)):
    return closing(Journal(folder, Config(), "live", outboxes))


def outbox(journal):
    return journal.outboxes["mqtt"]


def test_a_restart_keeps_states_shelves_findings_and_the_outbox(tmp_path):
    ball = change("ball")
    ball = replace(ball, findings=(replace(ball.findings[0], lines=(Line("BSF", 141.2, "envelope"),)),))
    with opened(tmp_path) as journal:
        raised = journal.record(ball, 100)
        outbox(journal).delivered([raised])
        pending = [
            *journal.grant(Request("acknowledge", "ball", by="desk"), 101),
            *journal.grant(Request("shelve", "gear", 60), 102),
        ]
    with opened(tmp_path) as journal:
        assert journal.abnormal() == outbox(journal).pending() == pending
        assert [alarm.findings for alarm in journal.active_conditions()] == [ball.findings]
        assert journal.poll(150) == []
        assert [(event.kind, event.state, event.seq) for event in journal.poll(170)] == [
            ("gear", "normal", 4)
        ]
        cleared = journal.record(replace(ball, change="cleared", since_s=0.0), 200)
        assert (cleared.state, cleared.since_utc_s) == ("normal", 97)
        assert read_event(tmp_path, raised.id) == raised
        assert [event.seq for event in read_events(tmp_path, 101, 199, most=2)] == [4, 3]


def test_a_flood_survives_a_restart(tmp_path):
    with opened(tmp_path) as journal:
        for n in range(22):
            journal.record(change("ball", "cleared" if n % 2 else "raised"), n)
    with opened(tmp_path) as journal:
        assert journal.record(change("ball"), 30).state == "suppressed"


def test_a_test_does_not_survive_a_crash(tmp_path):
    with opened(tmp_path) as crashed:
        crashed.grant(Request("test", "ball", 600), 0)
        with opened(tmp_path) as journal:
            assert journal.active_conditions() == journal.abnormal() == []
            assert [event.active for event in outbox(journal).pending()] == [True, False]


def test_nothing_piles_up_for_a_broker_that_is_not_configured(tmp_path):
    with opened(tmp_path, ()) as journal:
        journal.record(change("ball"), 0)
    with opened(tmp_path) as journal:
        assert len(outbox(journal)) == 0 and journal.active_conditions()


def test_old_events_go_but_never_pending_or_present_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "KEPT_EVENTS", 3)
    with opened(tmp_path) as journal:
        journal.record(change("ball"), 0)
        for kind in ("cage", *["gear"] * 6):
            outbox(journal).delivered([journal.record(change(kind, "updated"), 0)])
    assert [event.seq for event in read_events(tmp_path)] == [8, 7, 6, 1]
    assert {event.kind for event in read_present(tmp_path)} == {"ball", "cage", "gear"}


def test_a_full_disk_is_reported_stops_no_alarm_and_is_made_good(tmp_path):
    with opened(tmp_path) as journal:
        journal._database.run(lambda db: db.execute("PRAGMA max_page_count = 1").fetchall())
        events = [journal.record(change("ball", "updated"), n) for n in range(30)]
        journal.poll(30)
        assert "full" in journal.problem and outbox(journal).pending() == events
        journal._database.run(lambda db: db.execute("PRAGMA max_page_count = 9999").fetchall())
        journal.poll(31)
        assert journal.problem is None
    with opened(tmp_path) as journal:
        assert outbox(journal).pending() == events


def test_a_start_on_a_disk_that_takes_no_byte_still_knows_the_active_alarms(tmp_path):
    with opened(tmp_path) as journal:
        journal.record(change("ball"), 0)
    code = f"""
import pathlib, resource
from edge.config import Config
from edge.store.journal import Journal
from edge.store.journal_file import read_events
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
assert [event.kind for event in read_events(pathlib.Path({str(tmp_path)!r}))] == ["ball"]
journal = Journal(pathlib.Path({str(tmp_path)!r}), Config(), "live")
assert journal.problem and [alarm.kind for alarm in journal.active_conditions()] == ["ball"]
"""
    done = subprocess.run([sys.executable, "-B", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def edit(folder, sql):
    with closing(sqlite3.connect(folder / "alarms.db")) as db, db:
        db.execute(sql)


@pytest.mark.parametrize("damage", ["header", "pages", "cut", "row"])
def test_a_damaged_file_is_kept_and_reported_and_alarms_go_on(tmp_path, damage):
    path = tmp_path / "alarms.db"
    with opened(tmp_path) as journal:
        journal.record(change("ball"), 0)
    whole = path.read_bytes()
    if damage == "row":
        edit(tmp_path, "UPDATE present SET event = '{'")
    else:
        ruins = {"header": b"x" * 100 + whole[100:], "pages": whole[:4096].ljust(len(whole), b"x")}
        path.write_bytes(ruins.get(damage, whole[:6000]))
    ruined = path.read_bytes()
    with opened(tmp_path) as journal:
        event = journal.record(change("cage"), 1)
        assert "damaged" in journal.problem
    assert [kept.read_bytes() for kept in tmp_path.glob("alarms.db.damaged-*[0-9]")] == [ruined]
    assert read_events(tmp_path) == [event]


def test_damage_in_mid_run_loses_neither_state_nor_outbox(tmp_path):
    with opened(tmp_path) as journal:
        outbox(journal).delivered([sent := journal.record(change("ball"), 0)])
        pending = journal.record(change("cage"), 1)
        journal._database.run(lambda db: decode("garbled", object))
        journal.poll(2), journal.poll(3)
        assert "damaged" in journal.problem
    with opened(tmp_path) as journal:
        assert (journal.abnormal(), outbox(journal).pending()) == ([sent, pending], [pending])


@pytest.mark.parametrize(
    ("sql", "words"),
    [("PRAGMA user_version = 99", "format 99"), ("PRAGMA application_id = 7", "not a fanwatch")],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path, sql, words):
    Journal(tmp_path, Config(), "live").close()
    edit(tmp_path, sql)
    before = (tmp_path / "alarms.db").read_bytes()
    for use in (opened, read_present):
        with pytest.raises(StateError, match=words):
            use(tmp_path)
    assert (tmp_path / "alarms.db").read_bytes() == before


def test_each_output_has_its_own_place_which_is_kept_while_it_is_turned_off(tmp_path):
    with opened(tmp_path, ("mqtt", "other")) as journal:
        events = [journal.record(change(kind), 0) for kind in ("ball", "cage")]
        outbox(journal).delivered(events[:1])
    with opened(tmp_path) as journal:
        later = journal.record(change("gear"), 0)
    with opened(tmp_path, ("mqtt", "other")) as journal:
        assert outbox(journal).pending() == [events[1], later]
        assert journal.outboxes["other"].pending() == events


def test_every_command_is_answered_even_when_too_many_wait(tmp_path):
    with opened(tmp_path) as journal:
        journal.record(change("ball"), 0)
        first, second, *_, last = (journal.submit(Request("acknowledge", "ball")) for _ in range(65))
        assert journal.poll(1) == first.result(0)
    for refused, why in ((second, "it is acknowledged"), (last, "try again")):
        with pytest.raises(RefusedError, match=why):
            refused.result(0)


@pytest.mark.parametrize("loss", ["emptied", "deleted", "rows", "older copy"])
def test_a_journal_that_has_lost_changes_says_so_once(tmp_path, loss):
    path = tmp_path / "alarms.db"
    Journal(tmp_path, Config(), "live").close()
    older = path.read_bytes()
    with opened(tmp_path) as journal:
        assert journal.problem is None
        journal.record(change("ball"), 0)
    if loss == "deleted":
        path.unlink()
    elif loss == "rows":
        edit(tmp_path, "DELETE FROM events"), edit(tmp_path, "DELETE FROM present")
    else:
        path.write_bytes(b"" if loss == "emptied" else older)
    with opened(tmp_path) as journal:
        assert "lost changes" in journal.problem
    with opened(tmp_path) as journal:
        assert journal.problem is None


@pytest.mark.parametrize("deleted", [False, True])
def test_a_file_lost_in_mid_run_is_reported_and_written_again(tmp_path, deleted):
    path = tmp_path / "alarms.db"
    with opened(tmp_path) as journal:
        active = journal.record(change("ball"), 0)
        path.unlink() if deleted else path.write_bytes(b"")
        journal.poll(1), journal.poll(2)
        assert journal.problem
    with opened(tmp_path) as journal:
        assert journal.abnormal() == outbox(journal).pending() == [active]


def test_a_plain_copy_of_the_file_has_all_but_the_last_second(tmp_path):
    (copy := tmp_path / "copy").mkdir()
    with opened(tmp_path) as journal:
        event = journal.record(change("ball"), 0)
        journal.poll(1)
        shutil.copy(tmp_path / "alarms.db", copy)
    assert read_events(copy) == [event]
    edit(copy, "DELETE FROM notes")
    with pytest.raises(StateError, match="is empty"):
        read_present(copy)


def test_kill_9_loses_no_printed_alarm(mosquitto, tmp_path):
    outcome = trial(mosquitto, tmp_path / "state", "json", kills=4, seed=1)
    assert outcome.printed and outcome.left_pending
    assert (outcome.lost, outcome.damaged, outcome.in_order) == (0, 0, True)


def test_a_command_of_a_newer_version_is_refused_and_harms_nothing(tmp_path):
    with opened(tmp_path) as journal:
        assert b"does not know this command" in answer(journal, None, b'{"action": "not_yet_invented"}')
        assert (journal.poll(time.time()), journal.problem) == ([], None)
