"""`fanwatch alarms` and `fanwatch tags`."""

import csv
import socket
import time
from contextlib import closing, contextmanager
from functools import partial
from threading import Event, Thread

import pytest

from edge.alarms.lifecycle import Request
from edge.cli.proving import prove
from edge.config import Config, override
from edge.config.kinds import KINDS
from edge.store.control import listen
from edge.store.daemon_state import DaemonState
from edge.store.folder import claim
from edge.store.journal import Journal
from edge.store.journal_file import read_alarm, read_present
from edge.store.requests import answer
from edge.web.alarms import AlarmHistory, alarms_table, with_remarks
from testbed.uplink import alarms, barrier, bodies, change


@contextmanager
def daemon(folder, *health):
    stop = Event()
    with (
        claim(folder, "live"),
        closing(Journal(folder, Config(), "live")) as journal,
        listen(folder, partial(answer, journal, lambda: DaemonState(time.time(), *health or ["full"]))),
    ):

        def tick():
            while not stop.wait(0.01):
                journal.poll(time.time())

        (thread := Thread(target=tick)).start()
        try:
            journal.record(change("inner_race", channel="=DE"), time.time())
            yield journal
        finally:
            stop.set()
            thread.join()


def test_a_note_stays_in_sight_after_later_changes(fanwatch, tmp_path):
    state = "--state", tmp_path
    with daemon(tmp_path):
        fanwatch("alarms", "ack", "--note", "Told the day shift", "--by", "Ann", *state)
        fanwatch("alarms", "confirm", "inner_race", *state)
        assert "Ann: Told the day shift" in fanwatch("alarms", *state).out
        (alarm,) = (AlarmHistory([event]) for event in read_present(tmp_path))
    assert (
        alarms_table([with_remarks(tmp_path, alarm)], linked=False).rows[0][-1]
        == "acknowledged by Ann: Told the day shift"
    )


def test_an_operator_works_beside_the_running_daemon(fanwatch, tmp_path):
    state = "--state", tmp_path
    with daemon(tmp_path) as journal:
        listed = fanwatch("alarms", *state)
        assert KINDS["inner_race"].advice in listed.out and not listed.err
        assert fanwatch("alarms", "ack", "Inner-Race", "--by", "desk", *state).code == 0
        assert [(alarm.state, alarm.by) for alarm in journal.abnormal()] == [("acknowledged", "desk")]
        (shelved,) = fanwatch("alarms", *state, "--json", "shelve", "inner_race", "--for", "30m").json
        assert (shelved["state"], shelved["active"]) == ("shelved", True)
        assert journal.abnormal()[0].shelved_until_s == pytest.approx(time.time() + 1800, abs=60)
        fanwatch("alarms", "unshelve", "inner_race", *state)
        rows = list(csv.DictReader(fanwatch("alarms", "export", *state).out.splitlines()))
    assert [row["change"] for row in rows] == ["raised", "acknowledged", "shelved", "unshelved"]
    assert rows[0]["channel"] == "'=DE"


def test_the_list_says_what_is_not_watched_and_keeps_the_order_of_the_page(fanwatch, tmp_path):
    with daemon(tmp_path, "none", "Not watched: DE is flat.", "the broker is lost") as journal:
        journal.record(change("sensor", severity="flat"), time.time())
        listed = fanwatch("alarms", "--state", tmp_path, "--json")
    assert [alarm["kind"] for alarm in listed.json] == ["sensor", "inner_race"]
    assert "Not watched: DE is flat." in listed.err and "the broker is lost" in listed.err


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="Windows has a pipe, which leaves no file")
def test_the_socket_of_a_killed_daemon_stops_no_command_and_no_start(fanwatch, tmp_path, monkeypatch):
    with daemon(tmp_path):
        pass
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as left:
        left.bind(".control")
    assert "no daemon is running" in fanwatch("alarms", "--state", tmp_path).err
    assert "is now acknowledged" in fanwatch("alarms", "ack", "--state", tmp_path).out
    with daemon(tmp_path) as journal:
        fanwatch("alarms", "out-of-service", "--state", tmp_path)
        assert journal.out_of_service
    assert not (tmp_path / ".control").exists()


def test_with_the_disk_full_every_command_works_on_what_the_daemon_knows(fanwatch, tmp_path):
    folder = tmp_path / ("longer than the path of a socket may be " * 4)
    state = "--state", folder
    with daemon(folder) as journal:
        journal._database.run(lambda db: db.execute("PRAGMA query_only = 1").close())
        raised = journal.record(change("ball", severity="severe"), time.time())
        listed = fanwatch("alarms", *state, "--json").json
        assert [alarm["kind"] for alarm in listed] == ["ball", "inner_race"]
        assert fanwatch("alarms", "ack", "ball", "--note", "Seen", *state).code == 0
        assert "Seen" in fanwatch("alarms", *state).out
        assert [each.change for each in read_alarm(folder, raised.id)] == ["raised", "acknowledged"]
        fanwatch("alarms", "out-of-service", *state)
        assert "out of service" in fanwatch("alarms", *state).err
        exported = fanwatch("alarms", "export", *state, "--json").json
        assert journal.problem and [each["seq"] for each in exported] == [1, 2, 3, 4, 5]
        journal._database.run(lambda db: db.execute("PRAGMA query_only = 0").close())
    assert fanwatch("alarms", "export", *state, "--json").json == exported


def test_on_a_full_disk_a_daemon_that_does_not_answer_is_no_all_clear(fanwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.store.folder.FULL_BELOW_BYTES", float("inf"))
    with claim(tmp_path, "live"), closing(Journal(tmp_path, Config(), "live")):
        result = fanwatch("alarms", "--state", tmp_path)
    assert (result.code, result.out) == (2, "") and "the disk is full" in result.err


def test_a_command_may_name_one_bearing_and_the_list_shows_each(fanwatch, tmp_path):
    state = "--state", tmp_path
    with daemon(tmp_path) as journal:
        journal.note("channels", ["=DE", "NDE"])
        assert "channels are =DE, NDE" in fanwatch("alarms", "shelve", "ball", "--channel", "FE", *state).err
        assert "Nothing to" in fanwatch("alarms", "ack", "--channel", "nde", *state).out
        shelved = fanwatch("alarms", "shelve", "inner_race", "--channel", "nde", *state)
        assert "unacknowledged at =DE; shelved until" in shelved.out


def test_a_fan_in_alarm_is_learnt_again_only_if_that_is_an_anomaly_marked_as_false(fanwatch, tmp_path):
    state = "--state", tmp_path
    with daemon(tmp_path) as journal:
        journal.record(change("anomaly"), time.time())
        fanwatch("alarms", "mark-false", "inner_race", *state)
        refusal = fanwatch("baseline", "learn", *state).err
        assert {"inner_race", "anomaly"} == set(refusal.split("(")[1].split(")")[0].split(", "))
        journal.record(change("inner_race", "cleared"), time.time())
        fanwatch("alarms", "mark-false", "anomaly", *state)
        assert fanwatch("baseline", "learn", *state).code == 0


def test_with_the_daemon_stopped_the_list_says_so_and_an_acknowledgement_holds(fanwatch, tmp_path):
    with daemon(tmp_path):
        pass
    assert fanwatch("alarms", "ack", "--state", tmp_path).code == 0
    listed = fanwatch("alarms", "list", "--state", tmp_path, "--json")
    assert [alarm["state"] for alarm in listed.json] == ["acknowledged"]
    assert "no daemon is running" in listed.err
    assert "no daemon is running" in fanwatch("alarms", "test", "ball", "--live", "--state", tmp_path).err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("ack bearing", "no alarm kind"),
        ("ack ball", "it is normal"),
        ("shelve ball --for 8", "a number and a unit"),
        ("shelve ball --for 9d", "longest_shelf_h"),
        ("test inner_race --live", "it is unacknowledged"),
        ("test ball --live --seconds nan", "--seconds"),
    ],
)
def test_mistakes_are_one_line(fanwatch, tmp_path, words, cause):
    with daemon(tmp_path):
        result = fanwatch("alarms", *words.split(), "--state", tmp_path)
    assert (result.code, result.err.count("fanwatch: ")) == (2, 1) and cause in result.err


def test_a_wrong_folder_is_neither_made_nor_taken_for_all_clear(fanwatch, tmp_path):
    result = fanwatch("alarms", "--state", tmp_path / "typo")
    assert (result.code, result.out, list(tmp_path.iterdir())) == (2, "", [])


def test_a_damaged_journal_is_called_so_and_left_alone(fanwatch, tmp_path):
    (tmp_path / "alarms.db").write_bytes(b"garbage" * 1000)
    result = fanwatch("alarms", "--state", tmp_path)
    assert (result.code, result.out, len(list(tmp_path.iterdir()))) == (2, "", 1)
    assert "it is damaged" in result.err


def test_the_running_daemon_raises_a_test_beside_a_real_alarm(fanwatch, tmp_path):
    with daemon(tmp_path) as journal:
        (raised,) = fanwatch("alarms", "test", "stall", "--live", "--state", tmp_path, "--json").json
        assert (raised["active"], raised["test"]) == (True, True)
        journal.poll(time.time() + 11)
        assert [alarm.kind for alarm in journal.abnormal()] == ["inner_race"]


def test_the_simulator_raises_and_clears_every_kind_as_a_test_with_the_real_tags(broker):
    scada = broker.subscribe()
    channels = [{"name": name} for name in ("motor", "inlet", "outlet")]
    config = override(Config(), mqtt={"url": broker.url, "protocol": broker.protocol}, channels=channels)
    prove(config, [Request("test", kind, 1) for kind in KINDS], as_json=True, speed=float("inf"))
    barrier(scada)
    assert [(a["kind"], a["active"], a["test"]) for a in alarms(scada)] == [
        (kind, active, True) for kind in KINDS for active in (True, False)
    ]
    assert {message.topic.split("/")[0] for message in scada.messages} == {"fanwatch-test", "barrier"}
    assert bodies(scada, "/values")[-2]["values"]["outlet/velocity_mm_s"]["quality"] == "good"


def test_tags_follow_the_channels_and_never_the_model(fanwatch, tmp_path):
    path, settings = tmp_path / "fan.toml", 'name = "north"\n[[channels]]\nname = "-X"\n'
    path.write_text(settings)
    listed = fanwatch("tags", "--config", path, "--json").json
    velocity = next(row for row in listed if row["name"] == "-X/velocity_mm_s")
    assert (velocity["unit"], velocity["json_topic"]) == ("mm/s", "fanwatch/north/values")
    path.write_text(settings + '[model]\nfile = "cwru"\n')
    rows = csv.DictReader(fanwatch("tags", "--config", path).out.splitlines())
    assert [row["name"].lstrip("'") for row in rows] == [row["name"] for row in listed]


@pytest.mark.parametrize(
    "words",
    ["alarms --config a --config b", "alarms --state=a list --state b", "analyze f --rpm 1 --json --rpm 2"],
)
def test_a_second_value_for_an_option_is_refused(fanwatch, words):
    result = fanwatch(*words.split())
    assert result.code == 2 and "is given twice" in result.err


def test_a_note_is_text_whatever_it_looks_like_and_the_same_value_may_be_repeated(fanwatch, tmp_path):
    with daemon(tmp_path):
        fanwatch("alarms", "--state", tmp_path, "ack", "--note", "--state", "--state", tmp_path)
        fanwatch("alarms", "confirm", "inner_race", "--note", "=Spall,\n6 mm", "--state", tmp_path)
    rows = list(csv.DictReader(fanwatch("alarms", "export", "--state", tmp_path).out.splitlines()))
    assert [(row["note"], row["review"]) for row in rows[1:]] == [
        ("'--state", ""),
        ("'=Spall, 6 mm", "confirmed"),
    ]
