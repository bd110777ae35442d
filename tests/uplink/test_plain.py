"""The JSON dialect."""

import json
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import jsonschema
import pytest
from structlog.testing import capture_logs

from edge import outputs
from edge.config.kinds import KINDS
from edge.uplink import payloads
from edge.uplink.payloads import json_schema
from testbed.cable import Cable
from testbed.mosquitto import wait_for
from testbed.uplink import barrier, bodies, on, retained, snapshot

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "mqtt.schema.json").read_text())


def test_the_published_schema_is_the_present_one():
    assert json_schema() == SCHEMA, "run: fanwatch tags --schema > docs/mqtt.schema.json"


def test_every_message_fits_the_schema_and_only_alarms_look_like_alarms(broker, start):
    scada = broker.subscribe()
    with Cable(broker.port, plugged=False) as cable:
        fan = start(cable.url)
        for _ in range(3):
            fan.publish(snapshot())
        fan.alarm("inner_race")
        cable.plugged = True
        wait_for(lambda: on(scada, "/history"))
        command(scada, "{}")
        wait_for(lambda: on(scada, "/replies"))
        fan.close()
    barrier(scada)
    for leaf in ("Alarm", "Health", "Values", "History", "Reply"):
        schema = {"$ref": f"#/$defs/{leaf}Payload", "$defs": SCHEMA["$defs"]}
        found = bodies(scada, f"/{leaf.lower()[:4]}")
        assert found
        for body in found:
            jsonschema.Draft202012Validator(schema).validate(body)
            assert ({"kind", "active"} <= body.keys()) == (leaf == "Alarm")
    assert {message.qos for message in on(scada, "fanwatch/fan/")} == {1}
    reading = bodies(scada, "/values")[0]["values"]["DE/velocity_mm_s"]
    assert (reading["value"], reading["unit"], reading["quality"]) == (1.5, "mm/s", "good")


def test_a_late_subscriber_finds_every_alarm_and_the_health_but_no_values(broker, start):
    fan = start(broker.url).connected()
    fan.publish(snapshot())
    for kind, how in [("ball", "raised"), ("cage", "raised"), ("ball", "cleared")]:
        fan.alarm(kind, how)
    fan.close()
    held = retained(broker)
    assert held.pop("fanwatch/fan/health")["status"] == "offline"
    assert {topic: body["active"] for topic, body in held.items()} == {
        f"fanwatch/fan/alarms/{kind}": kind == "cage" for kind in KINDS
    }


def test_a_pulled_cable_publishes_the_will(broker, start):
    scada = broker.subscribe()
    with Cable(broker.port) as cable:
        start(cable.url).publish(snapshot())
        wait_for(lambda: any(body["status"] == "watching" for body in bodies(scada, "/health")))
    wait_for(lambda: not bodies(scada, "/health")[-1]["online"])
    assert retained(broker)["fanwatch/fan/health"]["status"] == "offline"


def test_a_restart_repeats_nothing_that_the_broker_holds_and_restores_what_it_lost(broker, start):
    fan = start(broker.url)
    raised = fan.alarm("ball")
    fan.close()
    scada = broker.subscribe()
    start(broker.url).close()
    barrier(scada)
    assert [message for message in on(scada, "/alarms/") if not message.retain] == []
    broker.kill()
    broker.start()
    start(broker.url).close()
    assert retained(broker)["fanwatch/fan/alarms/ball"]["id"] == raised.id


@pytest.mark.parametrize(
    "change",
    [
        {"name": "north"},
        {"topic_root": "mine"},
        {"dialect": "sparkplug"},
        {"name": "north", "read_back": False},
    ],
)
def test_nothing_stays_retained_under_an_earlier_name(mosquitto, start, change):
    fan = start(mosquitto.url)
    fan.alarm("ball")
    fan.close()
    scada, renamed = mosquitto.subscribe(), start(mosquitto.url, **change)
    renamed.close()
    held = retained(mosquitto)
    assert not [topic for topic in held if topic.startswith("fanwatch/fan/")]
    if "dialect" not in change:
        assert (
            held[renamed.topics.alarm("ball")].items() >= {"active": True, "fan": renamed.config.name}.items()
        )
    if "read_back" not in change:
        wait_for(lambda: len(on(scada, "fanwatch/fan/alarms/ball")) == 3)
        ended = json.loads(on(scada, "fanwatch/fan/alarms/ball")[1].payload)
        assert (ended["active"], ended["state"]) == (False, "normal")


def test_a_rename_at_the_first_start_after_an_upgrade_is_known_from_the_alarms(mosquitto, start):
    fan = start(mosquitto.url)
    fan.alarm("ball")
    fan.journal.note("mqtt_roots", None)
    fan.close()
    start(mosquitto.url, name="north").close()
    assert {topic.split("/")[1] for topic in retained(mosquitto)} == {"north"}


def test_an_earlier_name_that_another_fan_has_taken_is_left_alone(mosquitto, start, monkeypatch):
    monkeypatch.setattr("edge.uplink.retained.HEALTH_VALID_S", 0)
    start(mosquitto.url).close()
    other = start(mosquitto.url, "other")
    other.alarm("ball")
    other.drained()
    renamed = start(mosquitto.url, name="north")
    wait_for(lambda: renamed.journal.recall("mqtt_roots") == ["fanwatch/north"])
    assert retained(mosquitto)["fanwatch/fan/alarms/ball"]["active"]


def test_a_healthy_replay_says_nothing_of_alarms_but_ends_an_earlier_one(broker, start):
    first = start(broker.url, "first", role="replay")
    first.alarm("inner_race")
    first.close()
    assert retained(broker)["fanwatch-replay/fan/alarms/inner_race"]["active"]
    start(broker.url, "second", role="replay").close()
    held = {topic: body["active"] for topic, body in retained(broker).items() if "alarms" in topic}
    assert held == {"fanwatch-replay/fan/alarms/inner_race": False}


@pytest.mark.parametrize("role", ["replay", "test"])
def test_only_the_live_daemon_has_the_live_topics_and_client_id(broker, start, dialect, role):
    live = start(broker.url, dialect=dialect, client_id="plant").connected()
    scada = broker.subscribe()
    other = start(broker.url, "other", role=role, dialect=dialect, client_id="plant")
    other.alarm("ball")
    other.close()
    barrier(scada)
    assert any(b"ball" in message.payload for message in on(scada, f"fanwatch-{role}/"))
    assert not any(role.encode() + b'",' in message.payload for message in on(scada, "fanwatch/"))
    assert not on(scada, "spBv1.0/fanwatch/NDEATH")
    assert all(body["online"] for body in bodies(scada, "fanwatch/fan/health"))
    assert live.uplink.problem is None


def test_a_hung_worker_is_published_as_stale_however_far_ahead_its_stamps(broker, start, monkeypatch):
    monkeypatch.setattr(outputs, "STALLED_AFTER_S", 0.5)
    monkeypatch.setattr(payloads, "SHORTEST_VALIDITY_S", 0.5)
    scada = broker.subscribe()
    fan = start(broker.url, publish_s=0.1).connected()
    fan.publish(snapshot(time.time() + 86_400))
    wait_for(lambda: len(bodies(scada, "/values")) == 2)
    fresh, stale = bodies(scada, "/values")
    assert datetime.fromisoformat(fresh["valid_until"]).timestamp() < time.time() + 1
    assert {(each["value"], each["quality"]) for each in stale["values"].values()} == {(None, "stale")}
    assert bodies(scada, "/health")[-1]["status"] == "stalled"
    fan.publish(snapshot(daq_ok=False), daq_problem="unplugged")
    wait_for(lambda: any(body["status"] == "not_watching" for body in bodies(scada, "/health")))


def command(scada, payload, **options):
    payload = json.dumps(payload) if isinstance(payload, dict) else payload
    scada.client.publish("fanwatch/fan/commands", payload, qos=1, **options).wait_for_publish(10)


def test_commands_are_off_by_default(broker, start):
    scada, fan = broker.subscribe(), start(broker.url).connected()
    fan.alarm("ball")
    command(scada, {"action": "acknowledge", "kind": "ball"})
    fan.alarm("cage")
    fan.drained()
    assert fan.poll() == []


def test_only_fresh_well_formed_commands_act(mosquitto, start):
    scada, good = mosquitto.subscribe(), {"action": "acknowledge", "kind": "ball"}
    command(scada, good, retain=True)
    with capture_logs() as logs:
        fan = start(mosquitto.url, commands=True)
        fan.alarm("ball")
        fan.drained()
        command(scada, good, retain=True)
        bad = [
            json.dumps(good) + " " * 5000,
            b"\xff",
            "[" * 2000,
            {"action": "test", "kind": "cage", "seconds": 5},
            good | {"kind": "bal"},
            good | {"by": "\x1b[2J"},
            {"action": "shelve", "kind": "ball"},
            {"action": "shelve", "kind": "ball", "seconds": 1e9},
            good | {"id": "an earlier change"},
        ]
        for payload in bad:
            command(scada, payload)
        command(scada, {"action": "shelve", "kind": "ball", "seconds": 60, "by": "desk 2"})
        (event,) = wait_for(fan.poll)
    assert (event.state, event.active, event.by) == ("shelved", True, "desk 2 (MQTT)")
    assert sum(line["event"].startswith("ignored") for line in logs) == len(bad) + 2


def test_the_drives_speed_is_believed_only_while_fresh_and_sane(broker, start, monkeypatch):
    drive = broker.subscribe()
    drive.client.publish("drive/rpm", "500", qos=1, retain=True).wait_for_publish(10)
    fan = start(broker.url, machine={"speed_topic": "drive/rpm"})
    fan.alarm("ball")
    fan.drained()
    assert list(fan.context.take_values(0)) == []
    for payload, rpm in [("987.5", 987.5), ("nan", None), ("0", 0), ("fast", None), (" 990\n", 990)]:
        drive.client.publish("drive/rpm", payload)
        (value,) = wait_for(lambda: list(fan.context.take_values(0)))
        assert (value.name, value.value, value.valid_s) == ("speed_rpm", rpm, 30)


def test_json_needs_no_protobuf():
    code = "import sys, edge.uplink.sender; sys.exit('google.protobuf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
