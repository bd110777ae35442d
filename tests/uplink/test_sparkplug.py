"""The rules of Sparkplug B 3.0, with Eclipse Tahu's own codec reading and writing the payloads."""

import base64
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from edge import outputs
from edge.errors import ConfigError
from edge.tags import Snapshot, blank
from edge.uplink.probe import probe_broker
from edge.uplink.taglist import tag_list
from testbed.cable import Cable
from testbed.mosquitto import wait_for
from testbed.uplink import barrier, ids, on, retained, snapshot

CODEC = """
const {Payload} = require('sparkplug-payload/lib/sparkplugPayloadProto').org.eclipse.tahu.protobuf;
const tahu = require('sparkplug-payload').get('spBv1.0');
const jobs = {
  decode: text => Payload.toObject(Payload.decode(Buffer.from(text, 'base64')), {longs: Number}),
  read: text => tahu.decodePayload(Buffer.from(text, 'base64')),
  encode: payload => Buffer.from(tahu.encodePayload(payload)).toString('base64'),
};
require('readline').createInterface({input: process.stdin}).on('line', line => {
  const [job, argument] = JSON.parse(line);
  console.log(JSON.stringify(jobs[job](argument)));
});
"""
NCMD = "spBv1.0/fanwatch/NCMD/fan"


class Tahu:
    def __init__(self, process):
        self._process = process

    def call(self, job, argument):
        print(json.dumps([job, argument]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def decode(self, message, job="decode"):
        payload = self.call(job, base64.b64encode(message.payload).decode())
        return payload | {"named": {metric["name"]: metric for metric in payload["metrics"]}}

    def command(self, name, value=True, datatype="Boolean"):
        metric = {"name": name, "type": datatype, "value": value}
        return base64.b64decode(self.call("encode", {"timestamp": 1, "metrics": [metric]}))

    def seen(self, scada, part, name=""):
        payloads = [self.decode(message) for message in on(scada, part)]
        return (
            [payload["named"][name] for payload in payloads if name in payload["named"]] if name else payloads
        )


@pytest.fixture(scope="module")
def tahu():
    folder = Path(os.environ.get("FANWATCH_TAHU", ""))
    if not (shutil.which("node") and (folder / "node_modules" / "sparkplug-payload").is_dir()):
        pytest.skip("needs Node.js, `npm install --prefix DIR sparkplug-payload@1.0.3` and FANWATCH_TAHU=DIR")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "-e", CODEC], cwd=folder, text=True, **pipes) as process:
        yield Tahu(process)


@pytest.fixture
def scada(broker):
    return broker.subscribe()


@pytest.fixture
def node(broker, start, scada):
    return lambda url=broker.url, **settings: start(url, dialect="sparkplug", **settings)


def quality(metric):
    return metric["properties"]["values"][metric["properties"]["keys"].index("Quality")]


def host(scada, online, timestamp):
    state = json.dumps({"online": online, "timestamp": timestamp})
    scada.client.publish("spBv1.0/STATE/desk", state, qos=1, retain=True).wait_for_publish(10)


def test_the_birth_comes_first_and_lists_every_metric(node, scada, tahu, mosquitto):
    fan = node(commands=True).connected()
    first = wait_for(lambda: on(scada, "spBv1.0"))[0]
    birth = tahu.decode(first)
    assert (first.topic, first.qos, birth["seq"]) == ("spBv1.0/fanwatch/NBIRTH/fan", 0, 0)
    listed = [row["sparkplug_metric"] for row in tag_list(fan.config, ["DE", "NDE"])]
    assert sorted(m["name"] for m in birth["metrics"]) == sorted([*listed, "bdSeq", "Node Control/Rebirth"])
    for metric in birth["metrics"]:
        assert metric["datatype"] in (4, 10, 11, 12, 13)
        assert metric.get("isNull", False) != any(key.endswith("Value") for key in metric)
        assert abs(metric["timestamp"] - birth["timestamp"]) < 60_000 and "alias" not in metric
    assert abs(birth["timestamp"] / 1000 - time.time()) < 60
    assert birth["named"]["Node Control/Rebirth"].items() >= {"datatype": 11, "booleanValue": False}.items()
    velocity = tahu.decode(first, "read")["named"]["DE/velocity_mm_s"]
    assert (velocity["type"], velocity["value"]) == ("Double", None)
    assert velocity["properties"] == {
        "Quality": {"type": "Int32", "value": 0},
        "engUnit": {"type": "String", "value": "mm/s"},
    }
    fan.alarm("ball")
    fan.close()
    assert retained(mosquitto) == {}


def test_data_is_what_changed_without_datatypes_and_seq_wraps(node, scada, tahu, mosquitto):
    fan = node().connected()
    for n in range(270):
        fan.publish(snapshot(gaps=n))
        wait_for(lambda: len(fan.uplink._snapshots) < 30)
    fan.close()
    barrier(scada)
    data = tahu.seen(scada, "/NDATA/")
    assert [payload["seq"] for payload in data] == [n % 256 for n in range(1, len(data) + 1)]
    assert {message.qos for message in on(scada, "/NDATA/")} == {0}
    assert not any("datatype" in metric for payload in data for metric in payload["metrics"])
    (last,) = [payload for payload in data if "gaps" in payload["named"]][-1]["metrics"]
    assert (last["name"], last["longValue"], quality(last)) == ("gaps", 269, {"type": 3, "intValue": 192})


def test_datatypes_can_be_repeated_for_a_decoder_with_no_memory(node, scada, tahu):
    fan = node(repeat_datatypes=True).connected()
    fan.alarm("ball")
    message = wait_for(lambda: [m for m in on(scada, "/NDATA/") if b"ball/active" in m.payload])[0]
    assert tahu.decode(message, "read")["named"]["alarms/ball/active"]["value"] is True


def test_each_connect_is_clean_and_has_a_will_with_the_next_bdseq_through_the_wrap(
    node, scada, tahu, mosquitto
):
    with Cable(mosquitto.port) as cable:
        fan = node(cable.url).connected()
        assert wait_for(lambda: tahu.seen(scada, "/NBIRTH/", "bdSeq"))[0]["longValue"] == 0
        fan.close()
    port, numbers = mosquitto.port, []
    mosquitto.kill()
    fan = node()
    fan.troubled("cannot be reached")
    assert fan.journal.recall("bdSeq") == 0, "an attempt that sent no CONNECT must not count"
    fan.journal.note("bdSeq", 253)
    fan.close()
    mosquitto.start()
    for _ in range(4):
        scada = mosquitto.subscribe()
        with Cable(port) as cable:
            fan = node(cable.url)
            wait_for(lambda scada=scada: on(scada, "/NBIRTH/"))
        (will,) = wait_for(lambda scada=scada: on(scada, "/NDEATH/"))
        fan.close()
        death, (born,) = tahu.decode(will), tahu.seen(scada, "/NBIRTH/", "bdSeq")
        (metric,) = death["metrics"]
        assert (will.qos, "seq" in death, metric["name"], metric["datatype"]) == (1, False, "bdSeq", 4)
        assert metric["longValue"] == born["longValue"]
        numbers.append(born["longValue"])
        connect = cable.first_packets[0].partition(b"MQTT")[2]
        assert connect[1] == 0b1110, "clean start, and a will of QoS 1 that is not retained"
        assert b"\x11\0\0\0\0" in connect[4:16], "the session expires at once"
    assert numbers == [254, 255, 0, 1]


@pytest.mark.parametrize(("protocol", "deaths"), [("3.1.1", 1), ("5", 2)])
def test_a_clean_stop_publishes_the_death_and_on_mqtt_5_fires_the_will(
    node, scada, tahu, protocol, deaths, mosquitto
):
    node(protocol=protocol).connected().close()
    wait_for(lambda: len(on(scada, "/NDEATH/")) >= deaths)
    barrier(scada)
    assert [metric["longValue"] for metric in tahu.seen(scada, "/NDEATH/", "bdSeq")] == [0] * deaths


def test_a_rebirth_asked_for_on_seeing_the_birth_keeps_bdseq_and_has_the_present(node, scada, tahu):
    fan = node()
    wait_for(lambda: on(scada, "/NBIRTH/"))
    fan.alarm("cage")
    scada.client.publish(NCMD, tahu.command("Node Control/Rebirth"))
    wait_for(lambda: len(on(scada, "/NBIRTH/")) == 2)
    again = tahu.seen(scada, "/NBIRTH/")[1]
    assert (again["seq"], again["named"]["bdSeq"]["longValue"]) == (0, 0)
    assert again["named"]["alarms/cage/active"]["booleanValue"]
    assert not on(scada, "/NDEATH/")


def test_what_waited_is_historical_and_the_birth_has_the_present(node, scada, tahu, broker):
    with Cable(broker.port, plugged=False) as cable:
        fan = node(cable.url)
        fan.alarm("ball", "raised", 1000)
        fan.alarm("ball", "cleared", 2000)
        cable.plugged = True
        fan.drained()
        fan.alarm("ball")
        wait_for(lambda: len(ids(scada)) == 3)
    assert tahu.seen(scada, "/NBIRTH/", "alarms/ball/active")[0]["booleanValue"] is False
    first, second, live = tahu.seen(scada, "/NDATA/", "alarms/ball/active")
    assert [(m["isHistorical"], m["timestamp"], m["booleanValue"]) for m in (first, second)] == [
        (True, 1_000_000, True),
        (True, 2_000_000, False),
    ]
    assert live["booleanValue"] and "isHistorical" not in live


def test_a_fault_that_came_and_went_in_an_outage_shows_to_a_host_that_ignores_history(
    node, scada, tahu, broker
):
    """Cirrus Link's MQTT Engine writes historical values past the tag, so they raise no alarm."""

    def flag():
        seen = tahu.seen(scada, "spBv1.0/fanwatch/N", "alarms/ball/unacknowledged")
        return [metric["booleanValue"] for metric in seen if "isHistorical" not in metric]

    with Cable(broker.port, plugged=False) as cable:
        fan = node(cable.url, commands=True)
        fan.alarm("ball", "raised", 1000)
        fan.alarm("ball", "cleared", 2000)
        cable.plugged = True
        wait_for(lambda: len(ids(scada)) == 2)
        assert flag() == [True]
        assert tahu.seen(scada, "/NBIRTH/", "alarms/ball/since")[0]["longValue"] == 997_000
        scada.client.publish(NCMD, tahu.command("alarms/ball/acknowledge"))
        wait_for(fan.poll)
        wait_for(lambda: flag() == [True, False])


def test_metric_names_are_valid_in_ignition_and_listed(node, scada, tahu):
    channels = ["brg.1", "(Lüfter) A&B"]
    with capture_logs() as logs:
        fan = node(channels=channels, name="fan.1").connected()
    assert "set name to 'fan_1'" in logs[0]["event"] and "'fan_1'" in probe_broker(fan.config)
    fan.publish(
        Snapshot(time.time(), blank(fan.context.tags, 0, "bad").values | {"brg.1/peak_g": (2.0, "good")})
    )
    assert wait_for(lambda: tahu.seen(scada, "/NDATA/", "brg_1/peak_g"))[0]["doubleValue"] == 2
    born = tahu.seen(scada, "/NBIRTH/")[0]["named"]
    assert "_Lüfter) A_B/peak_g" in born
    assert {row["sparkplug_metric"] for row in tag_list(fan.config, channels)} <= born.keys()


@pytest.mark.parametrize("channels", [["brg.1", "brg_1"], ["Health"]])
def test_channels_that_would_share_a_metric_are_refused(node, channels):
    with pytest.raises(ConfigError, match="rename it"):
        node(channels=channels)


def test_a_hung_worker_makes_values_and_alarms_stale_until_it_resumes(node, scada, tahu, monkeypatch):
    monkeypatch.setattr(outputs, "STALLED_AFTER_S", 0.5)
    fan = node(publish_s=0.1).connected()
    for count in (2, 3):
        fan.publish(snapshot())
        wait_for(lambda count=count: len(tahu.seen(scada, "/NDATA/", "rpm")) >= count)
    rpm, ball = (tahu.seen(scada, "/NDATA/", name) for name in ("rpm", "alarms/ball/active"))
    assert [quality(metric)["intValue"] for metric in rpm[:3]] == [192, 500, 192]
    assert [quality(metric)["intValue"] for metric in ball[:2]] == [500, 192]


def test_nothing_is_sent_while_the_primary_host_is_away_and_all_of_it_afterwards(node, scada, tahu, broker):
    fan = node(primary_host="desk")
    fan.alarm("ball")
    fan.troubled("primary host desk is away")
    barrier(scada)
    assert not on(scada, "spBv1.0/fanwatch")
    host(scada, True, 1000)
    fan.drained()
    host(scada, False, 999)
    unseen = fan.alarm("cage")
    fan.drained()
    barrier(scada)
    assert not on(scada, "/NDEATH/"), "an older STATE must be ignored"
    host(scada, False, 1000)
    wait_for(lambda: on(scada, "/NDEATH/"))
    fan.alarm("ball", "cleared")
    returned = broker.subscribe()
    host(scada, True, 2000)
    wait_for(lambda: len(ids(returned)) == 3)
    assert ids(returned) == fan.ids, f"{unseen.kind} went out before the host's death was known"
    assert tahu.seen(returned, "/NBIRTH/", "bdSeq")[0]["longValue"] == 1


def test_a_host_that_restarts_unnoticed_gets_a_birth_and_what_it_may_have_missed(node, scada, broker):
    host(scada, True, 1000)
    fan = node(primary_host="desk")
    fan.alarm("ball")
    fan.drained()
    returned = broker.subscribe()
    host(scada, True, 2000)
    wait_for(lambda: ids(returned) == fan.ids)
    assert on(returned, "/NBIRTH/")


@pytest.mark.parametrize("commands", [False, True])
def test_operators_write_metrics_only_if_allowed_and_never_retained(node, scada, tahu, commands):
    scada.client.publish(NCMD, tahu.command("alarms/cage/shelve_s", 60, "Int64"), qos=1, retain=True)
    barrier(scada)
    with capture_logs() as logs:
        fan = node(commands=commands)
        fan.alarm("ball")
        fan.drained()
        for payload in (
            b"\xff\xff",
            tahu.command("x" * 5000),
            tahu.command("alarms/ball/active", False),
            tahu.command("alarms/ball/acknowledge"),
            tahu.command("alarms/ball/shelve_s", 60, "Int64"),
            tahu.command("Node Control/Rebirth"),
        ):
            scada.client.publish(NCMD, payload)
        wait_for(lambda: len(on(scada, "/NBIRTH/")) == 2)
    assert [(e.kind, e.state) for e in fan.poll()] == [
        ("ball", "acknowledged"),
        ("ball", "shelved"),
    ] * commands
    assert sum(line["event"] == "ignored a message" for line in logs) == (4 if commands else 6)
