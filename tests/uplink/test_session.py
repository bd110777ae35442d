"""The session's states and what it sends in each, tried in memory."""

import json
import random
import time
from itertools import count
from typing import get_args

import pytest

from edge.status import Status
from edge.uplink.sparkplug_b_pb2 import Payload
from edge.uplink.states import TRANSITIONS, Event, SessionState
from testbed.memory_link import MemoryLink
from testbed.uplink import bodies, ids, metrics, on, past_gaps, snapshot


@pytest.fixture
def link(tmp_path):
    links = []
    yield lambda **mqtt: links.append(MemoryLink(tmp_path, **mqtt)) or links[-1]
    for each in links:
        each.close()


def test_every_state_is_reached_and_every_event_is_used():
    assert set(TRANSITIONS) == set(get_args(SessionState))
    assert {after for row in TRANSITIONS.values() for after in row.values()} == set(TRANSITIONS)
    assert {event for row in TRANSITIONS.values() for event in row} == set(get_args(Event))


def test_the_primary_host_starts_restarts_and_ends_the_session(link):
    fan = link(dialect="sparkplug", primary_host="desk")
    assert (fan.run(), fan.messages) == ("awaiting_host", [])
    for timestamp, births in [(1, 1), (1, 1), (2, 2)]:
        fan.host(True, timestamp)
        assert (fan.run(), len(on(fan, "/NBIRTH/"))) == ("online", births)
    fan.host(False, 2)
    fan.alarm("ball")
    assert (fan.run(30), ids(fan)) == ("host_lost", [])


def test_a_denial_is_tried_again_after_a_new_birth(link, dialect):
    fan = link(dialect=dialect)
    assert fan.run() == "online"
    fan.denied = ["/alarms/ball", "/NDATA/"]
    fan.alarm("ball")
    assert (fan.run(4), ids(fan)) == ("denied", [])
    assert "ACL" in fan.session.problem
    fan.denied = ()
    assert (fan.run(15), ids(fan), fan.session.problem) == ("online", fan.ids, None)


def test_no_data_follows_a_birth_that_is_known_to_be_denied(link):
    fan = link(dialect="sparkplug")
    fan.denied = ["/NBIRTH/"]
    assert fan.run(4) == "birth_denied"
    fan.messages.clear()
    fan.alarm("ball")
    fan.run(60)
    assert fan.messages == []
    fan.denied = ()
    assert (fan.run(15), ids(fan)) == ("online", fan.ids)
    assert "/NBIRTH/" in fan.messages[0].topic


def test_no_data_follows_a_birth_that_is_held_back(link):
    fan = link(dialect="sparkplug")
    fan.inflight.one_at_a_time = True
    for _ in range(2):
        fan.session.step(0)
        list(fan.inflight.to_publish(0))
        reason = fan.sources.denials.explain(fan.inflight, 0, 0)
    assert "NBIRTH" in reason
    fan.connect()
    fan.alarm("ball")
    assert (fan.run(9), fan.messages) == ("birth_denied", [])
    assert (fan.run(5), ids(fan)) == ("online", fan.ids)


def test_history_is_cut_to_the_brokers_packet_size_and_numbered_without_a_gap(link, dialect):
    fan = link(dialect=dialect)
    fan.run()
    before, fan.inflight.maximum_packet_size = len(fan.messages), 7500
    fan.sources.backlog.add(snapshot(1000 + n, gaps=n, state="x" * 200 + str(n)) for n in range(30))
    assert (fan.run(10), past_gaps(fan), fan.sources.backlog.oldest()) == ("online", list(range(30)), None)
    assert max(message.size for message in fan.messages[before:]) <= 7500
    numbers = [Payload.FromString(message.payload).seq for message in on(fan, "spBv1.0")]
    assert numbers == list(range(len(numbers)))


def test_a_births_metrics_are_in_order_of_time_and_a_jump_of_the_clock_dates_none(link, monkeypatch):
    fan, now_s = link(dialect="sparkplug"), time.time()
    fan.context.update(Status(now_s))
    monkeypatch.setattr(time, "time", count(now_s + 86_400, 0.01).__next__)
    fan.run(3)
    for message in fan.messages:
        assert {metric.timestamp for metric in metrics(message.payload)} == {round(now_s * 1000)}


@pytest.mark.parametrize(
    ("web", "page"),
    [
        ({}, "http://127.0.0.1:8080/"),
        ({"address": "0.0.0.0"}, "http://192.0.2.7:8080/"),
        ({"address": "::", "hosts": ["north.mine.example"]}, "http://north.mine.example:8080/"),
    ],
)
def test_health_has_the_address_at_which_others_find_the_page(link, web, page):
    fan = link(web=web)
    fan.context.page_url = "http://127.0.0.1:8080/"
    fan.run()
    assert bodies(fan, "/health")[0]["page"] == page


@pytest.mark.parametrize("seed", range(10))
def test_no_order_of_denials_and_disconnects_loses_an_alarm(link, dialect, seed):
    chance, fan = random.Random(seed), link(dialect=dialect)
    for _ in range(40):
        kind = chance.choice(["ball", "cage", "stopped"])
        active = any(alarm.kind == kind and alarm.active for alarm in fan.journal.present())
        fan.alarm(kind, "cleared" if active else "raised")
        if chance.random() < 0.2:
            fan.denied = chance.sample(["/ball", "/health", "/NBIRTH/", "/NDATA/"], chance.randrange(3))
        if chance.random() < 0.1:
            fan.connect()
        fan.run(chance.randrange(3))
    fan.denied = ()
    assert fan.run(30) == "online"
    assert sorted(ids(fan)) == sorted(fan.ids)
    assert not fan.journal.outboxes["mqtt"]
    last = {message.topic: message.payload for message in on(fan, "/alarms/")}
    present = {alarm.id for alarm in fan.journal.present()}
    assert {json.loads(payload)["id"] for payload in last.values()} <= present
