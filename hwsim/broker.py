"""An MQTT 3.1.1 broker inside this process, so that the demo needs nothing installed."""

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from amqtt.broker import Broker

HOST = "127.0.0.1"


@contextmanager
def embedded_broker(port: int = 0) -> Iterator[int]:
    """Serves on a loopback port, which it yields. By default that is any free one."""
    logging.getLogger("amqtt").setLevel(logging.ERROR)
    with socket.create_server((HOST, port)) as probe:
        port = probe.getsockname()[1]

    async def start() -> Broker:
        listeners = {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": listeners, "plugins": plugins})
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    thread = Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(_shut_down(broker), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _shut_down(broker: Broker) -> None:
    """Cancels what the shutdown still waits for.

    On Python 3.11, a client's reader misses its cancellation if a packet arrives at the same moment.
    """
    shutdown = asyncio.create_task(broker.shutdown())
    await asyncio.wait([shutdown], timeout=1)
    while not shutdown.done():
        for task in asyncio.all_tasks() - {shutdown, asyncio.current_task()}:
            task.cancel()
        await asyncio.wait([shutdown], timeout=1)
    await shutdown
