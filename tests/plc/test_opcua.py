import asyncio
import json
import random
import struct
import time
from contextlib import ExitStack, closing, suppress

import pytest
from asyncua import Client, ua

from edge.alarms.lifecycle import Request
from edge.config import Config
from edge.errors import ConfigError
from edge.plc.child import probe_server
from edge.plc.events import SHORTEST_QUEUE
from testbed.mosquitto import wait_for
from testbed.plc_clients import HOST, ClientError, NodeOpcua, connect, node
from tests.plc.pki import AUTHORITY, certificate, expired, revocation_list
from tests.plc.plant import PROCESS, Plant

SERVER, OBJECTS, FAN = "i=2253", "i=85", node("/")


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with Plant(tmp_path_factory.mktemp("state"), opcua={"port": 0, "write": True}, process=PROCESS) as plant:
        yield plant


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with closing(NodeOpcua(tmp_path_factory.mktemp("client"))) as client:
        yield client


@pytest.fixture
def scada(client, plant):
    client.connect(plant.port)
    client.alarms.clear()
    return client


def test_tags_are_browsed_by_fan_and_sensor_with_units_times_and_status(plant, scada):
    fan = scada.call("browse", node=scada.call("browse", node=OBJECTS)[plant.config.name])
    velocity = scada.call("browse", node=fan["DE"])["velocity_mm_s"]
    assert velocity == plant.points["DE/velocity_mm_s"].opcua_node
    (unit,) = scada.call("read", nodes=[scada.call("browse", node=velocity)["EngineeringUnits"]])
    assert (unit["value"]["displayName"]["text"], unit["value"]["unitId"]) == ("mm/s", 4403510)
    wait_for(lambda: scada.value("state") == "steady")
    read = dict(zip(plant.points, scada.read(*plant.points), strict=True))
    assert 1 < read["DE/velocity_mm_s"]["value"] < 2
    assert read["DE/velocity_mm_s"]["time"] == pytest.approx(time.time(), abs=600)
    assert {each["status"] for each in read.values()} == {"Good", "Bad"}
    assert all(each["value"] is None for each in read.values() if each["status"] == "Bad")
    assert (read["load"]["status"], read["alarms/ball/state"]["value"]) == ("Bad", "normal")


def test_a_subscriber_with_a_deadband_is_told_of_a_dead_sensor(plant, scada):
    scada.call("subscribe", node=node("NDE/velocity_mm_s"), deadband=100)
    for plant.dead, status in ((None, "Good"), (1, "Bad"), (None, "Good")):
        wait_for(lambda s=status: scada.changes and scada.changes[-1]["status"] == s)


def test_each_alarm_change_is_an_event_at_the_server_and_at_the_fan(plant, scada):
    for source in (SERVER, FAN):
        scada.call("events", node=source)
    plant.short_alarm()
    wait_for(lambda: not scada.value("alarms/daq/active"))
    assert scada.value("alarms/daq/unacknowledged")
    assert scada.write("alarms/daq/acknowledge", "Boolean", True) == "Good"
    assert (scada.value("alarms/daq/unacknowledged"), scada.value("alarms/daq/acknowledge")) == (False, False)
    for source in (SERVER, FAN):

        def events(source=source):
            return [each for each in scada.alarms if (each["node"], each["Kind"]) == (source, "daq")]

        wait_for(lambda: len(events()) == 3)
        assert [each["Change"] for each in events()] == ["raised", "cleared", "acknowledged"]
        raised = events()[0]
        assert (raised["Active"], raised["Severity"], raised["SourceName"]) == (True, 900, plant.config.name)
        payload = json.loads(raised["Json"])
        assert (raised["Message"]["text"], raised["Time"]) == (payload["summary"], payload["utc"])
        assert [(each["Message"]["text"].split(":")[0], each["Severity"]) for each in events()[1:]] == [
            ("Cleared", 100),
            ("Acknowledged", 100),
        ]


def shelve_in_turn(plant, scada, count):
    """Makes `count` events while the server may not send any. They then come at once."""
    scada.call("publishing", enabled=False)
    for _ in range(count // 2):
        for request in (Request("shelve", "ball", 86_400), Request("unshelve", "ball")):
            plant.server.alarm(*plant.journal.grant(request, time.time()), None)
    assert scada.write("commands/acknowledge", "UInt32", 0) == "Good"  # answered after the events
    scada.call("publishing", enabled=True)


def test_a_queue_size_of_one_loses_no_event(plant, scada):
    assert scada.call("events", node=SERVER, queueSize=1) == SHORTEST_QUEUE
    assert scada.call("modifyEvents", queueSize=1) == SHORTEST_QUEUE
    shelve_in_turn(plant, scada, 12)
    wait_for(lambda: len(changes_of_ball(scada)) == 12)
    assert changes_of_ball(scada) == ["Shelved", "Unshelved"] * 6


def changes_of_ball(scada):
    return [each["Message"]["text"].split(":")[0] for each in scada.alarms if each["Kind"] == "ball"]


def test_a_full_queue_begins_with_one_overflow_event_and_keeps_the_newest(plant, scada):
    scada.call("events", node=SERVER, queueSize=1, ofType=node("/alarm"))
    shelve_in_turn(plant, scada, SHORTEST_QUEUE + 6)
    wait_for(lambda: len(scada.alarms) > SHORTEST_QUEUE)
    overflow, *kept = scada.alarms
    assert overflow["EventType"] == "ns=0;i=3035" and "lost" in overflow["Message"]["text"]
    (last,) = (alarm.seq for alarm in plant.journal.present() if alarm.kind == "ball")
    assert last in [each["Seq"] for each in kept[:SHORTEST_QUEUE]]


def test_a_filter_by_type_matches_subtypes_and_no_other_type(plant, scada):
    scada.call("events", node=FAN, ofType="SystemEventType")
    scada.call("events", node=SERVER, ofType="BaseEventType")
    shelve_in_turn(plant, scada, 2)
    wait_for(lambda: len(changes_of_ball(scada)) >= 2)
    assert {each["node"] for each in scada.alarms} == {SERVER}


def test_process_values_come_in_and_go_stale(scada):
    assert scada.write("inputs/DE/temperature_c", "Double", 61.5) == "Good"
    wait_for(lambda: scada.value("DE/temperature_c") == 61.5)
    assert scada.write("inputs/flow_m3_s", "Double", 180.5) == "Good"
    wait_for(lambda: scada.value("flow_m3_s") == 180.5)
    assert scada.write("inputs/load", "Double", 410) == "Good"
    wait_for(lambda: scada.read("load")[0]["status"] == "BadNoCommunication")


@pytest.mark.parametrize(
    ("tag", "kind", "value", "status", "reason"),
    [
        ("alarms/gear/acknowledge", "Boolean", True, "BadInvalidState", "it is normal"),
        ("inputs/DE/temperature_c", "Double", 850, "BadOutOfRange", "from -45 to 300"),
        ("inputs/speed_rpm", "Double", 990, "BadNotWritable", "[[process]]"),
        ("inputs/load", "String", "high", "BadTypeMismatch", "as one Double"),
        ("rpm", "Double", 0, "BadNotWritable", "rpm cannot be written"),
    ],
)
def test_a_refused_write_is_answered_with_its_reason(scada, tag, kind, value, status, reason):
    assert scada.write(tag, kind, value) == status
    assert reason in scada.value("commands/refusal")
    assert scada.value(tag) != value


def test_malformed_messages_and_many_half_open_clients_do_not_lock_scada_out(plant, scada):
    chance = random.Random(1)
    hello = b"HELF" + struct.pack("<6Ii", 32, 0, 65_535, 65_535, 0, 0, -1)
    with ExitStack() as stack:
        for number in range(300):
            junk = chance.randbytes(chance.randrange(1, 300))
            framed = (
                chance.choice([b"OPNF", b"MSGF", b"MSGC", b"HELF"]) + struct.pack("<I", len(junk) + 8) + junk
            )
            with suppress(ConnectionError):
                stack.enter_context(connect(plant.port)).sendall(
                    (b"", hello, junk, hello + framed)[number % 4]
                )
        with connect(plant.port) as endless, pytest.raises(ConnectionError):
            endless.sendall(b"MSGF" + struct.pack("<I", 2**32 - 1) + bytes(2**25))
        heartbeat = scada.value("summary/heartbeat")
        scada.connect(plant.port)
        scada.call("events", node=SERVER)
        plant.short_alarm()
        wait_for(lambda: "daq" in [each["Kind"] for each in scada.alarms])
        assert scada.value("summary/heartbeat") > heartbeat


async def read_without_security(port, token=None):
    """As a client that ignores the endpoints on offer. With `token`, it names another's session."""
    client = Client(f"opc.tcp://{HOST}:{port}", timeout=30)
    await client.connect_sessionless()
    try:
        if token:
            client.uaclient.protocol.authentication_token = ua.NodeId(token)
        else:
            await client.uaclient.create_session(ua.CreateSessionParameters(RequestedSessionTimeout=60_000))
        with suppress(ua.UaStatusCodeError):
            await client.uaclient.activate_session(ua.ActivateSessionParameters())
        return await client.get_node(node("summary/live")).read_value()
    finally:
        client.disconnect_socket()


def test_with_certificates_only_a_trusted_client_gets_in_and_only_to_read(tmp_path, client):
    listed, authority = certificate(tmp_path, "scada"), certificate(tmp_path, "plant", AUTHORITY)
    issued = certificate(tmp_path, "historian", issuer=authority)
    (tmp_path / "other").mkdir()
    namesake = certificate(tmp_path / "other", "plant", AUTHORITY)
    revoked, bundle = certificate(tmp_path, "laptop", issuer=authority), tmp_path / "bundle.pem"
    bundle.write_text("".join(each["certificateFile"].read_text() for each in (listed, authority)))
    opcua = {"port": 0, "trusted": [bundle], "revocation_lists": [revocation_list(authority, revoked)]}
    with Plant(tmp_path / "state", opcua=opcua, process=PROCESS) as plant:
        for policy in ("Aes256_Sha256_RsaPss", "Aes128_Sha256_RsaOaep", "Basic256Sha256"):
            client.connect(plant.port, **listed | {"policy": policy})
            assert client.value("summary/live") is True
        assert set(client.call("endpoints")) == {"SignAndEncrypt"}
        assert client.write("inputs/running", "Boolean", False) == "BadNotWritable"
        assert "writing is off" in client.value("commands/refusal")
        for token in (None, *range(1000, 1008)):
            with pytest.raises(ua.UaStatusCodeError):
                asyncio.run(read_without_security(plant.port, token))
        client.connect(plant.port, **issued)
        assert client.value("summary/live") is True
        for stranger, status in (
            (certificate(tmp_path, "friend", issuer=listed), "BadSecurityChecksFailed"),
            (certificate(tmp_path, "other", issuer=namesake), "BadSecurityChecksFailed"),
            (revoked, "BadSecurityChecksFailed"),
            (expired(issued, authority), "BadCertificateTimeInvalid"),
        ):
            with pytest.raises(ClientError, match=status):
                client.connect(plant.port, **stranger)
        with pytest.raises(ClientError):
            client.connect(plant.port, **listed | {"mode": "Sign"})
    assert (tmp_path / "state" / "opcua-server.key").stat().st_mode & 0o077 == 0


def test_a_certificate_that_cannot_be_used_is_named(tmp_path):
    one, other = certificate(tmp_path, "one"), certificate(tmp_path, "other")
    own = {"trusted": [one["certificateFile"]], "cert_file": one["certificateFile"]}
    for settings, cause in (
        ({"trusted": [one["privateKeyFile"]]}, r"one\.key\.pem: is not a certificate"),
        ({"trusted": own["trusted"], "revocation_lists": [revocation_list(other)]}, "no authority in opcua"),
        (own | {"key_file": other["privateKeyFile"]}, r"other\.key\.pem: is not the RSA key of"),
    ):
        with pytest.raises(ConfigError, match=cause):
            probe_server("opcua", Config(opcua={"port": 0} | settings), is_running=False)
