"""A fan stays in the list, with its last fault, until it is forgotten."""

from contextlib import closing
from pathlib import Path
from shutil import copy

import pytest

from edge.fleet.fleet import Fleet
from edge.fleet.memory import Memory
from edge.fleet.notices import Notices
from testbed.cable import Cable
from testbed.mosquitto import wait_for
from testbed.uplink import on, snapshot
from tests.fleet.rig import SENSORS, alarm, health, rows


@pytest.fixture
def opened(tmp_path):
    def open_memory():
        fleet = Fleet("fanwatch", "fanwatch")
        memories.append(Memory(tmp_path / "fleet.db", fleet))
        return fleet, memories[-1]

    memories = []
    yield open_memory
    for memory in memories:
        memory.close()


def test_a_dead_fan_outlasts_the_fleet_and_the_broker_until_it_is_forgotten(
    broker, start, dialect, fanwatch, monkeypatch
):
    words, fan = ("fleet", "--broker", broker.url), start(broker.url, dialect=dialect).connected()
    fan.context.page_url = "http://127.0.0.1:8080/"
    fan.alarm("ball", severity="marked")
    fan.publish(snapshot(), sensors=SENSORS)
    fan.drained()
    monkeypatch.setattr("edge.fleet.listener.LISTEN_S", 0)
    (before,) = wait_for(lambda: [row for row in fanwatch(*words, "--json").json if row["page"]])
    fan.close()
    broker.kill()
    broker.start()
    monkeypatch.setattr("edge.fleet.listener.LONGEST_LISTEN_S", 0)

    (after,) = fanwatch(*words, "--json").json

    assert (after["status"], after["watched"], after["urgency"], after["fault"]) == (
        "silent",
        False,
        "unwatched",
        "ball",
    )
    assert all(
        after[key] == before[key] is not None
        for key in ("severity", "since", "page", "version", "last_heard")
    )
    assert after["unwatched_since"] == before["last_heard"]
    assert "Last known: Defect on a rolling element" in after["summary"]
    assert "no fan publishes" in fanwatch(*words, "--root", "other").err
    assert "Removed fan from the list" in fanwatch(*words, "--forget", "fan").out
    assert "no fan publishes" in fanwatch(*words).err


def test_a_fan_that_lost_only_the_broker_keeps_its_link_in_a_fleet_that_never_heard_it(broker, start):
    scada = broker.subscribe()
    with Cable(broker.port) as cable:
        fan = start(
            cable.url, web={"address": "0.0.0.0", "port": 8080, "hosts": ["north.example"]}
        ).connected()
        cable.plugged = False
        will = wait_for(lambda: [each for each in on(scada, "/health") if b'"offline"' in each.payload])[0]
    fan.close()
    (row,) = rows(will)
    assert (row.status, row.page) == ("offline", "http://north.example:8080/")


def test_a_remembered_alarm_ends_only_when_the_fan_has_told_all_its_alarms(opened):
    fleet, memory = opened()
    rows(health("fan"), alarm("fan", "ball"), fleet=fleet)
    memory.sync(100)
    fleet, _ = opened()
    assert rows(health("fan", status="offline"), fleet=fleet)[0].alarms == ["ball"]
    assert rows(health("fan", active_alarms=1), fleet=fleet)[0].alarms == ["ball"]
    assert rows(alarm("fan", "gear"), fleet=fleet)[0].alarms == ["gear"]


def test_a_running_fleet_drops_a_silent_fan_that_another_command_forgot(opened):
    fleet, memory = opened()
    rows(health("gone", status="offline"), health("running"), fleet=fleet)
    memory.sync(100)
    _, other = opened()
    assert other.forget("gone") and other.forget("running")
    memory.sync(100)
    assert list(fleet.fans()) == list(opened()[0].fans()) == ["running"]


def test_a_lost_file_forgets_no_fan_and_is_reported(opened):
    fleet, memory = opened()
    rows(health("gone", status="offline"), fleet=fleet)
    memory.sync(100)
    memory.path.unlink()
    memory.sync(100)
    assert list(fleet.fans()) == list(opened()[0].fans()) == ["gone"] and memory.problem


def test_fans_are_listed_though_nothing_can_be_stored(broker, start, fanwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.fleet.listener.LISTEN_S", 0)
    start(broker.url).connected()
    (tmp_path / "file").touch()
    result = fanwatch("fleet", "--broker", broker.url, "--state", tmp_path / "file", "--json")
    assert [row["fan"] for row in result.json] == ["fan"] and "cannot use the fleet memory" in result.err


def test_the_first_format_opens_whole(tmp_path):
    fleet, sample = Fleet("fanwatch", "fanwatch"), Path(__file__).parents[1] / "stored" / "fleet-1.db"
    with closing(Memory(Path(copy(sample, tmp_path)), fleet)) as memory:
        notices = memory.recall("notices", Notices)
    assert [(row.fan, row.fault, row.severity) for row in fleet.rows(0)] == [
        ("north", "outer_race", "severe")
    ]
    assert [notice.title for notice in notices.outbox.notices.values()] == ["north: outer race at DE, severe"]
