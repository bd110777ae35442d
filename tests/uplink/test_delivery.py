"""Whatever happens to the broker, every alarm change arrives, in order. In both dialects."""

import signal

import pytest
from structlog.testing import capture_logs

from edge.config.kinds import KINDS
from edge.uplink.connection import Connection
from edge.uplink.session import Session
from edge.uplink.snapshots import LATE_S, Snapshots
from testbed.cable import Cable
from testbed.mosquitto import free_port, wait_for
from testbed.uplink import alarms, barrier, ids, past_gaps, snapshot


def chatter(fan, count, utc_s=None):
    for n in range(count):
        fan.alarm(
            ("ball", "sensor", "stopped")[n % 3], "cleared" if n // 3 % 2 else "raised", utc_s and utc_s(n)
        )


@pytest.mark.parametrize("protocol", [None, "3.1.1"], ids=["newest", "3.1.1"])
def test_changes_arrive_in_order_and_leave_the_outbox(broker, start, dialect, protocol):
    scada = broker.subscribe()
    fan = start(broker.url, dialect=dialect, protocol=protocol or broker.protocol).connected()
    chatter(fan, 50)
    fan.drained()
    barrier(scada)
    assert ids(scada) == fan.ids
    assert [alarm["seq"] for alarm in alarms(scada)] == list(range(1, 51))


def test_after_72_hours_away_history_arrives_with_its_own_times(broker, start, dialect):
    scada, began_s = broker.subscribe(), 1_700_000_000
    with Cable(broker.port, plugged=False) as cable:
        fan = start(cable.url, dialect=dialect)
        chatter(fan, 73, lambda hour: began_s + 3600 * hour)
        for n in range(289):
            fan.publish(snapshot(began_s + 900 * n, gaps=n))
        fan.close()
        cable.plugged = True
        again = start(cable.url, dialect=dialect)
        wait_for(lambda: past_gaps(scada))
        live = again.alarm("daq")
        wait_for(lambda: live.id in ids(scada))
        assert len(past_gaps(scada)) < 289, "the live alarm waited for the backlog"
        wait_for(lambda: len(past_gaps(scada)) >= 289)
    assert past_gaps(scada) == list(range(289))
    assert ids(scada) == [*fan.ids, live.id]
    assert [alarms(scada)[n]["utc"] for n in (0, 72)] == [
        "2023-11-14T22:13:20.000Z",
        "2023-11-17T22:13:20.000Z",
    ]


def test_a_broker_killed_with_alarms_in_flight_loses_none(mosquitto, start, dialect):
    with Cable(mosquitto.port) as cable:
        fan = start(cable.url, dialect=dialect).connected()
        mosquitto.process.send_signal(signal.SIGSTOP)
        chatter(fan, 30)
        fan.publish(snapshot(gaps=7))
        wait_for(lambda: not fan.uplink._snapshots)
        cable.plugged = False
        mosquitto.kill()
        fan.troubled("the broker")
        assert len(fan.outbox) == 30
        mosquitto.start()
        scada = mosquitto.subscribe()
        cable.plugged = True
        wait_for(lambda: len(ids(scada)) == 30 and past_gaps(scada))
    assert ids(scada) == fan.ids
    assert past_gaps(scada) == [7]


def test_a_frozen_broker_is_noticed_and_loses_none(mosquitto, start, dialect):
    scada = mosquitto.subscribe()
    fan = start(mosquitto.url, dialect=dialect, keepalive_s=1).connected()
    mosquitto.process.send_signal(signal.SIGSTOP)
    chatter(fan, 30)
    fan.troubled("the broker")
    assert len(fan.outbox) == 30
    mosquitto.process.send_signal(signal.SIGCONT)
    fan.drained()
    barrier(scada)
    assert ids(scada) == fan.ids


@pytest.mark.parametrize("times", [1, 1_000_000])
@pytest.mark.parametrize(
    "callback", ["socket_open", "connect", "subscribe", "publish", "message", "disconnect", "log"]
)
def test_alarms_arrive_though_a_callback_raises(broker, start, dialect, monkeypatch, callback, times):
    real, calls = getattr(Connection, f"_on_{callback}"), []

    def faulty(*arguments):
        calls.append(arguments)
        if len(calls) <= times:
            raise RuntimeError("injected")
        real(*arguments)

    monkeypatch.setattr(Connection, f"_on_{callback}", faulty)
    monkeypatch.setattr("edge.uplink.sender.DRAIN_S", 0.1)
    scada = broker.subscribe()
    with capture_logs():
        fan = start(broker.url, dialect=dialect, protocol="3.1.1").connected()
        chatter(fan, 4)
        wait_for(lambda: ids(scada) == fan.ids)
        fan.close()
    assert calls


def test_the_sender_outlives_a_fault_of_its_own(broker, start, monkeypatch):
    real, faults = Session.step, iter([KeyError()])

    def step(session, now_s):
        for fault in faults:
            raise fault
        return real(session, now_s)

    monkeypatch.setattr(Session, "step", step)
    scada, fan = broker.subscribe(), start(broker.url)
    fan.alarm("ball")
    wait_for(lambda: ids(scada) == fan.ids)


def test_closing_at_once_still_delivers(broker, start, dialect):
    scada = broker.subscribe()
    fan = start(broker.url, dialect=dialect, role="replay")
    chatter(fan, 25)
    fan.close()
    barrier(scada)
    assert ids(scada) == fan.ids


def test_closing_with_no_broker_says_what_is_pending(start):
    with capture_logs() as logs:
        fan = start(f"mqtt://127.0.0.1:{free_port()}")
        chatter(fan, 2)
        fan.close()
    assert logs[-1]["pending"] == 2
    assert "cannot be reached" in logs[-1]["why"]


def test_a_snapshot_that_waited_is_history_and_never_current():
    waiting = Snapshots()
    waiting.append((100, first := snapshot()))
    assert list(waiting.late(100)) == []
    assert list(waiting.late(100 + LATE_S + 1)) == [first]


def test_ten_fans_on_one_broker_lose_and_cross_nothing(mosquitto, start, dialect):
    scada = mosquitto.subscribe()
    fans = [start(mosquitto.url, f"state{n}", name=f"fan{n}", dialect=dialect) for n in range(10)]
    for how in ("raised", "cleared", "raised"):
        for n, fan in enumerate(fans):
            fan.alarm(list(KINDS)[n], how)
            fan.alarm("stopped", how)
    for fan in fans:
        fan.drained()
    barrier(scada)
    for fan in fans:
        own = [m for m in scada.messages if fan.config.name in m.topic.split("/")]
        assert ids(type("View", (), {"messages": own})) == fan.ids
        assert fan.uplink.problem is None
