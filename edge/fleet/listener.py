"""Connects a `Fleet` to the broker."""

import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from secrets import token_hex

from edge.config.scada import Mqtt
from edge.fleet.fan import Fan
from edge.fleet.fleet import Fleet
from edge.fleet.row import Row
from edge.uplink.connection import Connection

LISTEN_S = 1.1
"""The shortest time to listen. Every running fan publishes something within it."""
LONGEST_LISTEN_S = 5.5
"""The longest wait for a known fan. A daemon of release 0.1.0 may be silent for that long."""
LONGEST_READ_S = 30.0
"""Reading the retained alarms is given up after this time."""
TURN_S = 0.025
FANS_AT_ONCE = 25
"""Retained alarms are read for this many fans at a time. Mosquitto drops all beyond 1,000 queued messages."""


def read_once(settings: Mqtt, fleet: Fleet) -> list[Row]:
    with closing(listen(settings, fleet)) as turns:
        for age_s, reading in turns:
            enough = age_s > LONGEST_LISTEN_S or (age_s > LISTEN_S and fleet.complete(time.monotonic()))
            if (enough and not reading) or age_s > LONGEST_READ_S:
                break
    return fleet.rows(time.monotonic())


def listen(settings: Mqtt, fleet: Fleet) -> Generator[tuple[float, bool], None, None]:
    """Yields the connection's age, and whether retained messages are still coming. Raises BrokerError."""
    with closing(Connection(settings, f"fanwatch-fleet-{token_hex(4)}")) as connection:
        connection.wait_until_accepted()
        for topic in fleet.subscriptions():
            connection.subscribe(topic, qos=0)
        reading: deque[Fan] = deque()
        while True:
            until_s = time.monotonic() + TURN_S
            while (left_s := until_s - time.monotonic()) > 0:
                _read_alarms(connection, fleet, reading)
                while fleet.to_send:
                    connection.publish(fleet.to_send.pop())
                for message in connection.exchange(left_s):
                    fleet.receive(message, time.monotonic())
            yield time.monotonic() - connection.opened_s, bool(connection.subscribing or fleet.to_subscribe)


def _read_alarms(connection: Connection, fleet: Fleet, reading: deque[Fan]) -> None:
    """Read the retained alarms.

    Each fan is subscribed to twice, because the answer to the second subscription shows that all its retained
    alarms have come.
    """
    while 2 * len(reading) >= connection.subscribing + 2:
        reading.popleft().alarms_read = True
    while fleet.to_subscribe and len(reading) < FANS_AT_ONCE:
        reading.append(fan := fleet.to_subscribe.pop())
        connection.subscribe(f"{fleet.root}/{fan.name}/alarms/+", qos=0)
        connection.subscribe(f"{fleet.root}/+/values", qos=0)
