"""Process values and commands in, and health and replies out, in both dialects."""

import json

import pytest

from edge import __version__
from edge.diagnose.sensors.check import SensorHealth, SensorReading
from edge.store.maintenance import read_log
from edge.uplink.metrics import Metric, decode, encode
from testbed.mosquitto import wait_for
from testbed.uplink import bodies, on, replies, snapshot

PROCESS = [
    {"name": "pressure_pa", "topic": "plc/pressure"},
    {"name": "flow_m3_s", "topic": "plc/flow"},
    {"name": "running", "topic": "plc/run"},
    {"name": "load", "topic": "plc/amps", "stale_s": 5},
    {"name": "temperature_c", "channel": "DE", "topic": "plc/DE"},
]


def command(scada, dialect, **fields):
    if dialect == "json":
        scada.client.publish("fanwatch/fan/commands", json.dumps(fields))
    else:
        payload = encode([Metric("command", "string", json.dumps(fields), 0)], 0, typed=True)
        scada.client.publish("spBv1.0/fanwatch/NCMD/fan", payload)


def test_process_values_come_by_topic_with_their_quality(broker, start, dialect):
    plant, fan = broker.subscribe(), start(broker.url, dialect=dialect, process=PROCESS)
    fan.alarm("ball")
    fan.drained()
    for topic, payload, expected in [
        ("plc/run", "TRUE", 1),
        ("plc/run", "off", 0),
        ("plc/run", '{"value": true}', 1),
        ("plc/run", "2", None),
        ("plc/amps", '"2.5e2"\r\n', 250),
        ("plc/amps", '{"value": 12, "quality": "Good", "unit": "A"}', 12),
        ("plc/amps", '{"value": 0, "quality": "bad"}', None),
        ("plc/amps", '{"value": 0, "quality": 500}', None),
        ("plc/amps", '{"value": null}', None),
        ("plc/pressure", "-2400", -2400),
        ("plc/flow", "32767", None),
        ("plc/DE", "61.5", 61.5),
        ("plc/DE", "61,5", None),
        ("plc/DE", "3276.7", None),
        ("plc/DE", "", None),
        ("plc/DE", b"\xff", None),
        ("plc/DE", "1" + " " * 5000, None),
    ]:
        plant.client.publish(topic, payload)
        (value,) = wait_for(lambda: list(fan.context.take_values(0)))
        (process,) = (each for each in PROCESS if each["topic"] == topic)
        assert (value.name, value.channel, value.value) == (process["name"], process.get("channel"), expected)
        assert value.valid_s == process.get("stale_s", 30)


def test_every_command_is_answered_and_a_refusal_has_its_reason(broker, start, dialect):
    scada, fan = broker.subscribe(), start(broker.url, dialect=dialect, commands=True)
    fan.alarm("ball")
    fan.drained()
    events = []
    trials = [
        ({"action": "acknowledge", "kind": "ball", "by": "desk", "note": "Greased.", "ref": "1"}, None),
        ({"action": "acknowledge", "kind": "ball", "ref": "2"}, "it is acknowledged"),
        ({"action": "confirm", "kind": "ball", "note": "two\nlines"}, "one line"),
        ({"action": "mark_false", "kind": "ball"}, None),
        ({"action": "out_of_service"}, None),
        ({"action": "return_to_service", "kind": "ball"}, "takes no kind"),
        ({"action": "acknowledge"}, "needs a kind"),
    ]
    for count, (fields, words) in enumerate(trials, 1):
        command(scada, dialect, **fields)
        wait_for(lambda count=count: events.extend(fan.poll()) or len(replies(scada)) == count)
        accepted, reason, _, ref = replies(scada)[-1]
        assert (accepted, ref) == (words is None, fields.get("ref"))
        assert words in reason if words else reason is None
    assert replies(scada)[0][2] == "acknowledge ball"
    assert [(event.change, event.note) for event in events] == [
        ("acknowledged", "Greased."),
        ("marked_false", None),
        ("out_of_service", None),
    ]


def test_log_capture_and_learn_must_each_be_allowed_and_cannot_flood(broker, start, dialect, monkeypatch):
    monkeypatch.setattr("edge.commands.MOST_UPKEEP_AN_HOUR", 4)
    scada = broker.subscribe()
    fan = start(broker.url, dialect=dialect, commands=True, upkeep_commands=["log", "learn"])
    folder = fan.journal.folder
    (folder / "live.role").touch()
    fan.alarm("ball")
    fan.drained()
    trials = [
        ({"action": "capture"}, "not in mqtt.upkeep_commands"),
        ({"action": "log"}, "needs its work"),
        ({"action": "learn", "channel": "DE"}, "takes no channel"),
        ({"action": "learn"}, "in alarm (ball)"),
        ({"action": "log", "work": "bearing_change", "channel": "de", "by": "Ann", "note": "6316"}, None),
        ({"action": "learn"}, None),
        ({"action": "log", "work": "note", "note": "two\nlines"}, "one line"),
        ({"action": "learn"}, "the limit is 4"),
    ]
    for count, (fields, words) in enumerate(trials, 1):
        command(scada, dialect, **fields)
        wait_for(lambda count=count: len(replies(scada)) == count)
        accepted, reason, *_ = replies(scada)[-1]
        assert words in reason if words else accepted
        if "by" in fields:
            fan.alarm("ball", "cleared")
    (repair,) = fan.journal.log.waiting()
    assert (repair.kind, repair.channel, repair.text, repair.by[:5]) == (
        "bearing_change",
        "DE",
        "6316",
        "Ann (",
    )
    assert [entry.kind for entry in read_log(folder)] == ["bearing_change", "baseline_reset"]


def test_with_commands_off_the_reply_says_so(broker, start, dialect):
    scada, fan = broker.subscribe(), start(broker.url, dialect=dialect)
    fan.alarm("ball")
    fan.drained()
    command(scada, dialect, action="acknowledge", kind="ball", ref="7")
    assert wait_for(lambda: replies(scada)) == [(False, "mqtt.commands is off", "acknowledge ball", "7")]


@pytest.mark.parametrize("daq_problem", [None, "unplugged"])
def test_health_says_what_is_not_assessed_and_the_version(broker, start, dialect, daq_problem):
    def health():
        named = [decode(message.payload)[1] for message in on(scada, "/NDATA/")]
        metrics = [{name.removeprefix("health/"): value for name, value in each.items()} for each in named]
        return [each for each in bodies(scada, "/health") + metrics if "watching" in each.get("status", "")]

    scada, fan = broker.subscribe(), start(broker.url, dialect=dialect).connected()
    sensors = SensorReading(0, (SensorHealth("DE"),), False, None)
    fan.publish(snapshot(), daq_problem=daq_problem, sensors=sensors)
    said = wait_for(health)[0]
    assert (said["version"], said["watched"], said["problem"]) == (__version__, not daq_problem, None)
    assert "unplugged" in str(said["not_assessed"]) if daq_problem else not said["not_assessed"]
