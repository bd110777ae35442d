"""`fanwatch fleet`, on real uplinks and a real broker, and on messages in memory."""

import json
import random
import re
from contextlib import closing
from dataclasses import replace

import pytest

from edge import __version__
from edge.alarms.lifecycle import Request
from edge.errors import FanwatchError
from edge.fleet.fleet import MOST_FANS, Fleet
from edge.fleet.table import as_text, cells, totals
from edge.records import ProcessValue
from edge.uplink.inflight import Message
from edge.uplink.metrics import Metric, encode, with_seq
from testbed.memory_link import MemoryLink
from testbed.mosquitto import Mosquitto
from testbed.uplink import FRAME, barrier, on, retained, snapshot
from tests.fleet.rig import SENSORS, alarm, health, retain, rows

GROWING = {"DE/soonest_h": 30.0, "DE/likely_h": 240.0, "DE/doubling_h": 60.0}
STEADY = {f"{channel}/soonest_h": None for channel in ("DE", "NDE")}


def test_fans_of_both_dialects_are_listed_worst_first(mosquitto, start, fanwatch, capsys):
    start(mosquitto.url, "dead", name="dead").close()
    fans = {
        name: start(mosquitto.url, name, name=name, dialect=spoken).connected()
        for name, spoken in [("a", "json"), ("b", "sparkplug"), ("c", "json"), ("d", "sparkplug")]
    }
    fans["b"].context.page_url = "http://127.0.0.1:8080/"
    fans["c"].alarm("ball", severity="slight")
    fans["b"].alarm("outer_race", severity="severe")
    fans["d"].alarm("cage")
    fans["d"].alarm("cage", "cleared")
    for name, fan in fans.items():
        fan.drained()
        fan.publish(snapshot(**STEADY | (GROWING if name == "b" else {})), sensors=SENSORS)
    scada = mosquitto.subscribe()
    capsys.readouterr()
    result = fanwatch("fleet", "--broker", mosquitto.url, "--json")
    assert "A Sparkplug fan that was never heard here is not listed" in result.err
    listed = result.json
    assert [(row["fan"], row["watched"], row["fault"], row["severity"]) for row in listed] == [
        ("b", True, "outer_race", "severe"),
        ("dead", False, None, None),
        ("c", True, "ball", "slight"),
        ("d", True, "normal", None),
        ("a", True, "normal", None),
    ]
    assert listed[0]["page"] == "http://127.0.0.1:8080/"
    assert [row["unacknowledged"] for row in listed] == [["outer_race"], [], ["ball"], ["cage"], []]
    barrier(scada)
    assert sorted(message.topic[-1] for message in on(scada, "/NCMD/")) == ["b", "d"]


def test_the_list_shows_the_order_and_the_state_that_the_fans_publish(tmp_path, dialect):
    fleet = Fleet("fanwatch", "fanwatch")

    def add(name, alarms, request=None, **status):
        (tmp_path / name).mkdir()
        with closing(MemoryLink(tmp_path / name, dialect=dialect)) as fan:
            for kind, severity in alarms.items():
                fan.alarm(kind, severity=severity)
            if request:
                fan.journal.grant(request, 1000)
                fan.journal.poll(1000 + 9000)
            fan.publish(snapshot(**STEADY), **{"sensors": SENSORS} | status)
            fan.run()
        renamed = (re.sub(r"/fan\b", f"/{name}", each.topic) for each in fan.messages)
        rows(
            *(Message(topic, each.payload) for topic, each in zip(renamed, fan.messages, strict=True)),
            fleet=fleet,
        )

    add("a", {"stopped": None}, Request("out_of_service"))
    add("b", {}, frame=replace(FRAME, state="stopped"), process=(ProcessValue(0, "running", 0, valid_s=30),))
    add("c", {})
    add("d", {"ball": "slight"})
    add("e", {"ball": "slight", "daq": None}, daq_problem="the cable is out")
    add("f", {"ball": "severe"})
    add("g", {"velocity_shutdown": None})
    add("h", {"stopped": None, "ball": "severe"})

    table = [cells(row) for row in fleet.rows(100)]

    assert [(each["Fan"], each["State"], each["Fault"], each["Watched"]) for each in table] == [
        ("h", "stop or stall", "stopped at DE", "Yes"),
        ("g", "shutdown level", "velocity shutdown at DE", "Yes"),
        ("f", "severe", "ball at DE, severe", "Yes"),
        ("e", "not watched", "ball at DE, slight", "No, since 1970-01-01 00:16 UTC"),
        ("d", "slight", "ball at DE, slight", "Yes"),
        ("b", "standby", "", "Yes"),
        ("c", "normal", "", "Yes"),
        ("a", "out of service for 2.5 h", "", "No"),
    ]
    assert totals(fleet.rows(100)) == "8 fans: 5 with a fault, 1 not watched, 1 on standby, 1 out of service"
    assert (table[1]["Since"], table[1]["Version"]) == ("1970-01-01 00:16 UTC", __version__)
    assert "start the standby fan, then stop this one" in table[1]["Advice"]


def test_a_fan_that_waits_for_its_primary_host_is_not_said_to_have_stopped(tmp_path):
    fleet = Fleet("fanwatch", "fanwatch")
    with closing(MemoryLink(tmp_path, dialect="sparkplug", primary_host="desk")) as fan:
        fan.host(True, 1)
        fan.run()
        messages = [*fan.messages, *fan.dialect.death()]
    away, back = (Message("spBv1.0/STATE/desk", json.dumps({"online": each})) for each in (False, True))
    (row,) = rows(*messages, away, fleet=fleet)
    assert row.summary == "It sends nothing, and may be waiting for its primary host: desk is offline."
    assert "primary host" not in rows(back, fleet=fleet)[0].summary


def test_no_alarm_is_lost_among_more_retained_messages_than_the_broker_queues(tmp_path, fanwatch):
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 1000") as broker:
        plant = broker.subscribe("nothing")
        for n in range(120):
            kinds = [alarm(n, f"kind{k}", active=k == 19) for k in range(20)]
            for message in (health(n, status="offline"), *kinds):
                plant.client.publish(message.topic, message.payload, retain=True)
        barrier(plant)
        text = fanwatch("fleet", "--broker", broker.url).out
    assert text.count("kind19 ") == 120 and "120 fans: 120 with a fault, 120 not watched" in text


def test_a_forecast_comes_from_the_tags_in_either_dialect(tmp_path, dialect):
    fleet, fan = Fleet("fanwatch", "fanwatch"), MemoryLink(tmp_path, dialect=dialect)
    for values, expected in [(GROWING, "DE may be severe after 30 h of running"), ({}, None)]:
        fan.publish(snapshot(**STEADY | values), sensors=SENSORS)
        fan.run()
        for message in fan.messages:
            fleet.receive(Message(message.topic, message.payload), 0)
        assert expected in as_text(fleet.rows(0)) if expected else fleet.rows(0)[0].forecast is None
    fan.close()


def test_silent_fans_and_older_daemons_take_their_place_in_the_same_order():
    listed = rows(
        health("healthy"),
        health("old", retain=True, age_s=20),
        health("ahead", retain=True, age_s=-86_400),
        health("idle", status="out_of_service"),
        alarm("idle", "stopped", priority="high", state="out_of_service"),
        health("partly", not_assessed=["DE is open."]),
        health("slight"),
        alarm("slight", "ball", severity="slight"),
        health("gone", status="offline"),
        alarm("gone", "ball", severity="severe"),
        health("tested"),
        alarm("tested", "cage", priority="high", test=True),
    )
    assert [(row.fan, row.watched, row.fault) for row in listed] == [
        ("gone", False, "ball"),
        ("ahead", False, None),
        ("old", False, None),
        ("partly", False, None),
        ("slight", True, "ball"),
        ("healthy", True, "normal"),
        ("tested", True, "normal"),
        ("idle", False, None),
    ]
    assert rows(health("fan"), now_s=116)[0].status == "silent"


def test_a_fan_with_no_sensor_left_lists_that_before_a_marked_fault_and_keeps_its_time_when_silent():
    since = "2026-04-04T16:30:00.000Z"
    messages = (
        health("fan", coverage="none", worst_alarm="cage", not_assessed=["DE is flat."]),
        alarm("fan", "cage", severity="severe"),
        alarm("fan", "ball", severity="marked"),
        alarm("fan", "sensor", since=since),
    )
    assert rows(*messages)[0].alarms == ["cage", "sensor", "ball"]
    assert rows(*messages, now_s=200)[0].unwatched_since == since


def test_a_fan_whose_clock_is_wrong_is_believed_once_it_speaks():
    values = Message("fanwatch/fan/values", b'{"values": {}}')
    assert rows(health("fan", retain=True, age_s=3600), values)[0].watched
    assert rows(health("fan", age_s=3600))[0].watched


@pytest.mark.parametrize(
    "messages",
    [
        [health("fan", active_alarms=1)],
        [health("fan"), Message("fanwatch/fan/alarms/ball", b"{")],
        [health("fan"), alarm("fan", "sensor")],
        [Message("fanwatch/fan/health", b"[]")],
    ],
)
def test_a_fan_whose_alarms_cannot_be_known_is_not_called_normal(messages):
    (row,) = rows(*messages)
    assert (row.watched, row.fault) == (False, None) and row.reasons


def test_an_expected_fan_that_never_speaks_is_listed():
    (row,) = Fleet("fanwatch", "fanwatch", ["north"]).rows(0)
    assert (row.fan, row.watched, row.status) == ("north", False, "missing")


def test_sparkplug_asks_again_after_a_gap_notes_a_death_and_leaves_other_nodes_alone(tmp_path):
    fleet, fan = Fleet("fanwatch", "fanwatch"), MemoryLink(tmp_path, dialect="sparkplug")
    fan.publish(snapshot(), sensors=SENSORS)
    fan.run(3)
    foreign = with_seq(encode([Metric("pressure", "float", 1.0, 0)], 0, typed=True), 3)
    for message in (Message("spBv1.0/fanwatch/NDATA/pump", foreign), *fan.messages[:2]):
        fleet.receive(message, 0)
    assert ([row.watched for row in fleet.rows(0)], fleet.to_send) == ([True], [])
    fleet.receive(fan.messages[3], 0)
    assert not fleet.rows(0)[0].watched
    fan.session.receive(fleet.to_send.pop())
    fan.messages.clear()
    fan.run()
    for message in fan.messages:
        fleet.receive(message, 0)
    assert fleet.rows(0)[0].watched
    fleet.receive(fan.dialect.death()[0], 0)
    assert fleet.rows(0)[0].status == "offline"
    fan.close()


def test_text_from_the_broker_cannot_steer_a_terminal_or_become_a_script():
    text = "\x1b[2J\n" + "x" * 9000
    (row,) = rows(
        health("a\x9b1m", status=text, problem=text, page="javascript:alert(1)"),
        alarm("a\x9b1m", "other_fault", fault=text, channel=text, severity=text, summary=text),
    )
    assert row.page is None
    assert all(line.isprintable() and len(line) < 9000 for line in as_text([row]).split("\n"))
    assert as_text([row]).count("\n") == 3


@pytest.mark.parametrize("seed", range(5))
def test_no_damaged_message_stops_the_list(tmp_path, dialect, seed):
    chance, fleet, fan = (
        random.Random(seed),
        Fleet("fanwatch", "fanwatch"),
        MemoryLink(tmp_path, dialect=dialect),
    )
    fan.alarm("ball")
    fan.publish(snapshot(), sensors=SENSORS)
    fan.run(3)
    fan.close()
    for message in fan.messages + chance.choices(fan.messages, k=200):
        damaged = bytearray(message.payload)
        damaged[chance.randrange(len(damaged))] = chance.choice(b'\0\xff"09[e-')
        fleet.receive(Message(message.topic, bytes(damaged), retain=chance.random() < 0.2), 0)
        assert all(json.loads(row.model_dump_json())["fan"] == "fan" for row in fleet.rows(0))
    assert "fan" in as_text(fleet.rows(0))


def test_too_many_fans_are_refused():
    with pytest.raises(FanwatchError, match="more than 1000"):
        rows(*(health(n) for n in range(MOST_FANS + 1)))


def test_a_fan_that_is_gone_can_be_forgotten_but_not_one_that_runs(broker, start, fanwatch):
    fan, words = start(broker.url), ("fleet", "--broker", broker.url, "--forget")
    fan.alarm("ball")
    fan.drained()
    assert "in use" in fanwatch(*words, "fan").err
    assert "nothing was found" in fanwatch(*words, "fen").err
    assert fanwatch(*words, "#").code == 2
    fan.close()
    assert (fanwatch(*words, "fan").code, retained(broker)) == (0, {})


def test_times_are_shown_in_the_configured_zone_and_json_stays_utc(broker, fanwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.fleet.listener.LISTEN_S", 0)
    # In Sydney this is the second 02:30 of the night in which the clocks go back.
    since, file = "2026-04-04T16:30:00.000Z", tmp_path / "fleet.toml"
    retain(broker.subscribe("nothing").client, health("north"), alarm("north", "ball", since=since))
    file.write_text(f'timezone = "Australia/Sydney"\n[mqtt]\nurl = "{broker.url}"\nprotocol = "3.1.1"')
    assert "2026-04-05 02:30 AEST" in fanwatch("fleet", "--config", file).out
    assert fanwatch("fleet", "--config", file, "--json").json[0]["since"] == since


def test_mistakes_are_named(broker, fanwatch, monkeypatch):
    monkeypatch.setattr("edge.fleet.listener.LONGEST_LISTEN_S", 0)
    assert "--broker" in fanwatch("fleet").err
    assert "check --root" in fanwatch("fleet", "--broker", broker.url).err
    assert "only one" in fanwatch("fleet", "--broker", broker.url, "--json", "--web", "0").err
    broker.kill()
    assert "cannot be reached" in fanwatch("fleet", "--broker", broker.url).err
