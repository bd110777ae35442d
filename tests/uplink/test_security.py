"""Logins, ACLs and limits, on a Mosquitto that enforces them."""

import signal
import subprocess
from contextlib import ExitStack, closing

import pytest
from structlog.testing import capture_logs

from edge.config import Config, override
from edge.errors import ConfigError, FanwatchError
from edge.uplink.connection import Connection
from edge.uplink.inflight import Message
from edge.uplink.probe import probe_broker
from testbed.mosquitto import Mosquitto, wait_for
from testbed.uplink import barrier, bodies, change, ids, on, probe, snapshot


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_password_comes_from_a_file_or_credential_and_is_never_logged(
    tmp_path, start, monkeypatch, protocol
):
    broker = Mosquitto(tmp_path / "broker", f"password_file {tmp_path}/accounts")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "accounts", "fan", "s3cret ü"], check=True)
    secret, login = tmp_path / "mqtt-password", {"username": "fan", "protocol": protocol}
    with broker, capture_logs() as logs:
        with pytest.raises(ConfigError, match=r"mqtt\.password_file"):
            start(broker.url, "unstarted", password_file=secret, **login)
        secret.write_text("s3cret, but old\n")
        fan = start(broker.url, password_file=secret, **login)
        fan.alarm("ball")
        fan.troubled("refused the login")
        secret.write_bytes("s3cret ü\r\n".encode())
        fan.drained()
        monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
        assert "accepts the login" in probe(broker.url, **login)
    assert "refused the login" in str(logs) and "s3cret" not in str(logs)


class Guarded(Mosquitto):
    """A broker on which the subscriber may do anything, and the fan what the rules say."""

    def __init__(self, folder, *rules, hangs_up=False):
        self._acl = folder / "acl"
        self.write(*rules)
        # With no limit on its queue, Mosquitto 2.0.11 hangs up after a denial, as some brokers always do.
        queue = f"max_queued_messages {0 if hangs_up else 1000}"
        super().__init__(folder, f"allow_anonymous true\nacl_file {self._acl}\n{queue}")

    def write(self, *rules):
        self._acl.write_text("topic readwrite #\nuser fan\n" + "".join(f"topic {rule}\n" for rule in rules))


@pytest.fixture
def guard(tmp_path):
    with ExitStack() as stack:
        yield lambda *rules, **manner: stack.enter_context(Guarded(tmp_path, *rules, **manner))


MANNERS = pytest.mark.parametrize(("protocol", "hangs_up"), [("5", False), ("5", True), ("3.1.1", False)])


@MANNERS
def test_a_denied_alarm_is_reported_and_kept_until_the_acl_is_mended(
    guard, start, dialect, protocol, hangs_up
):
    guarded = guard("read #", hangs_up=hangs_up)
    scada = guarded.subscribe()
    fan = start(guarded.url, username="fan", dialect=dialect, protocol=protocol, keepalive_s=1)
    for how in ("raised", "cleared", "raised"):
        fan.alarm("ball", how)
    assert "fanwatch" in fan.troubled("ACL")
    barrier(scada)
    assert (len(fan.outbox), ids(scada)) == (3, [])
    guarded.write("readwrite #")
    guarded.process.send_signal(signal.SIGHUP)
    wait_for(lambda: fan.publish(snapshot()) or not fan.outbox)
    barrier(scada)
    assert ids(scada) == fan.ids
    fan.connected()


def test_a_change_after_the_acl_is_mended_does_not_overtake_a_denied_one(guard, start):
    guarded = guard("deny fanwatch/fan/alarms/ball", "readwrite #", hangs_up=False)
    scada = guarded.subscribe()
    fan = start(guarded.url, username="fan", keepalive_s=1)
    fan.alarm("ball", "raised")
    fan.troubled("alarms/ball")
    guarded.write("readwrite #")
    guarded.process.send_signal(signal.SIGHUP)
    barrier(scada)
    fan.alarm("ball", "cleared")
    wait_for(lambda: fan.publish(snapshot()) or not fan.outbox)
    barrier(scada)
    assert ids(scada) == fan.ids


@MANNERS
def test_one_denied_kind_holds_up_no_other(guard, start, protocol, hangs_up):
    guarded = guard("deny fanwatch/fan/alarms/ball", "readwrite #", hangs_up=hangs_up)
    scada, fan = guarded.subscribe(), start(guarded.url, username="fan", protocol=protocol)
    denied = fan.alarm("ball")
    for n in range(30):
        fan.alarm("stopped", "cleared" if n % 2 else "raised")
    wait_for(lambda: fan.outbox.pending() == [denied] and ids(scada) == fan.ids[1:])
    fan.troubled("fanwatch/fan/alarms/ball")


def test_an_earlier_name_that_may_not_be_written_is_logged_and_disturbs_nothing(guard, start):
    guarded = guard("readwrite #", hangs_up=True)
    start(guarded.url, username="fan", name="old").close()
    guarded.write("readwrite fanwatch/new/#")
    guarded.process.send_signal(signal.SIGHUP)
    barrier(guarded.subscribe())
    with capture_logs() as logs:
        fan = start(guarded.url, username="fan", name="new")
        wait_for(lambda: any("--forget" in line.get("why", "") for line in logs))
    fan.alarm("ball")
    fan.drained()
    assert fan.uplink.problem is None


def test_sparkplug_needs_no_right_outside_its_own_topics(guard, start):
    guarded = guard("readwrite spBv1.0/fanwatch/+/fan")
    fan = start(guarded.url, username="fan", dialect="sparkplug")
    fan.alarm("ball")
    fan.drained()
    assert fan.uplink.problem is None


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_an_account_that_may_only_write_gets_each_alarm_out_once_and_is_told_the_cure(
    guard, start, dialect, protocol
):
    guarded = guard("write #")
    scada, login = guarded.subscribe(), {"username": "fan", "dialect": dialect, "protocol": protocol}
    told_of_denials = (dialect, protocol) == ("json", "5")
    fan = start(guarded.url, **login)
    for n in range(80):
        fan.alarm("ball", "cleared" if n % 2 else "raised")
    if not told_of_denials:
        fan.troubled("mqtt.read_back = false")
    fan.close()
    barrier(scada)
    assert ids(scada) == fan.ids
    sent = b"".join(message.payload for message in scada.messages if "/NBIRTH/" not in message.topic)
    assert {sent.count(each.encode()) for each in fan.ids} == {1}
    assert len(fan.outbox) == (0 if told_of_denials else 80)
    start(guarded.url, read_back=False, **login).drained()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_topic_that_makes_the_broker_hang_up_is_named_and_holds_up_no_other(tmp_path, start, protocol):
    with Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 1500") as broker:
        scada, fan = broker.subscribe(), start(broker.url, protocol=protocol)
        too_large = fan.journal.record(change("ball", channel="D" * 1000), 1000)
        fan.alarm("cage")
        fan.troubled("fanwatch/fan/alarms/ball")
        fan.alarm("stopped")
        wait_for(lambda: fan.outbox.pending() == [too_large] and ids(scada) == fan.ids)


def test_a_message_over_the_brokers_packet_size_is_not_sent_and_the_acl_is_not_blamed(
    tmp_path, start, dialect
):
    with Mosquitto(tmp_path / "broker", "allow_anonymous true\nmax_packet_size 2000") as broker:
        scada, fan = broker.subscribe(), start(broker.url, dialect=dialect)
        fan.journal.record(change("ball", channel="D" * 1000), 1000)
        fan.alarm("cage")
        assert "ACL" not in fan.troubled("Maximum Packet Size is 2000")
        barrier(scada)
        assert not on(scada, "spBv1.0") and all(body["online"] for body in bodies(scada, "/health"))


def test_the_brokers_keep_alive_and_receive_maximum_are_followed(tmp_path, start):
    settings = "allow_anonymous true\nmax_keepalive 10\nmax_inflight_messages 2"
    with Mosquitto(tmp_path / "broker", settings) as broker:
        fan = start(broker.url, keepalive_s=600)
        with closing(Connection(fan.config.mqtt, "other")) as connection:
            connection.wait_until_accepted()
            for _ in range(5):
                connection.inflight.add(Message("other", b""))
            connection.flush()
            assert (connection.keepalive_s, len(connection.inflight.unacked())) == (10, 2)
        for n in range(30):
            fan.alarm("ball", "cleared" if n % 2 else "raised")
        fan.drained()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_the_probe_finds_a_denial(guard, start, protocol):
    guarded = guard("read #")
    with pytest.raises(FanwatchError, match="ACL"):
        probe(guarded.url, username="fan", protocol=protocol)


def test_the_probe_leaves_a_running_daemon_alone(broker, start, dialect):
    fan = start(broker.url, dialect=dialect).connected()
    scada = broker.subscribe()
    assert "accepts the login" in probe_broker(fan.config)
    fan.alarm("ball")
    fan.drained()
    barrier(scada)
    assert not on(scada, "/NDEATH/") and not any(b"offline" in message.payload for message in scada.messages)


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "north/1"},
        {"mqtt": {"group": "a+b"}},
        {"mqtt": {"topic_root": "mine/#"}},
        {"mqtt": {"topic_root": "$SYS"}},
        {"mqtt": {"topic_root": "mine//fans"}},
        {"mqtt": {"client_id": "a\0b"}},
        {"mqtt": {"url": "http://broker"}},
        {"mqtt": {"url": "mqtt://broker:99999"}},
        {"mqtt": {"url": "mqtt://fan:s3cret@broker"}},
        {"mqtt": {"url": "mqtt://broker", "ca_file": "ca.pem"}},
        {"mqtt": {"primary_host": "desk"}},
        {"alarms": {"on_delay_s": {"inner": 3}}},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ConfigError) as refusal:
        override(Config(), **settings)
    assert "s3cret" not in str(refusal.value)
