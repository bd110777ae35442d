"""The demo's broker."""

from threading import Event, Thread

from paho.mqtt.client import CallbackAPIVersion, Client

from hwsim.broker import HOST, embedded_broker


def stop_amid_messages():
    """The client sends each message again as it arrives, so packets never stop coming."""
    client, echoed = Client(CallbackAPIVersion.VERSION2), Event()

    def echo(*_):
        client.publish("echo", qos=1)
        echoed.set()

    client.on_message = echo
    with embedded_broker() as port:
        client.connect(HOST, port)
        client.loop_start()
        client.subscribe("echo", 1)
        for _ in range(50):
            client.publish("echo", qos=1)
        assert echoed.wait(10)
    client.disconnect()


def test_it_stops_while_packets_arrive():
    stopped = Event()

    def rounds():
        for _ in range(5):
            stop_amid_messages()
        stopped.set()

    Thread(target=rounds, daemon=True).start()
    assert stopped.wait(30)
