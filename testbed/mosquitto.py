"""Real brokers that a test starts itself, and an independent subscriber."""

import getpass
import os
import queue
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import paho.mqtt.client as mqtt
import pytest

PROGRAM = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=30):
    """The first true value of `condition()`, for things that happen in another thread or process."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return value


class Broker:
    """A broker for one test, on a port of its own. `protocol` is the newest MQTT version that it speaks."""

    protocol = "5"

    def __init__(self, address="127.0.0.1"):
        self.address, self.port = address, free_port()
        self.url = f"mqtt://{address}:{self.port}"
        self._subscribers = []

    def subscribe(self, topic="#"):
        self._subscribers.append(Subscriber(self.port, topic, self.protocol, self.address))
        return self._subscribers[-1]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.close()
        self.kill()


class Mosquitto(Broker):
    def __init__(self, folder, settings="allow_anonymous true", address="127.0.0.1"):
        if not PROGRAM:
            pytest.skip("needs Mosquitto: `apt install mosquitto` or `brew install mosquitto`")
        super().__init__(address)
        folder.mkdir(parents=True, exist_ok=True)
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nmax_queued_messages 0\n"
            f"listener {self.port} {address}\n{settings}\n"
        )

    def start(self):
        """Mosquitto opens its port before it reads its certificates, so only its log tells that it is up."""
        log = self._config.with_suffix(".log")
        with log.open("w") as file:
            self.process = subprocess.Popen([PROGRAM, "-c", self._config], stderr=file)
        wait_for(lambda: " running\n" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


class EmbeddedBroker(Broker):
    """The demo's broker, for a computer that has no Mosquitto."""

    protocol = "3.1.1"

    def start(self):
        from hwsim.broker import embedded_broker

        self._running = ExitStack()
        self._running.enter_context(embedded_broker(self.port))

    def kill(self):
        self._running.close()


class Subscriber:
    """Collects paho messages in `messages`, and subscribes again whenever the broker returns."""

    def __init__(self, port, topic, protocol="5", address="127.0.0.1"):
        self.messages = []
        self.subscribed = queue.SimpleQueue()
        version = mqtt.MQTTv5 if protocol == "5" else mqtt.MQTTv311
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=version)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: self.subscribed.put(True)
        self.client.on_message = lambda _, __, message: self.messages.append(message)
        self.client.reconnect_delay_set(0.02, 0.02)
        self.client.connect(address, port)
        self.client.loop_start()
        self.subscribed.get(timeout=30)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()
