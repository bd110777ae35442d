"""The Modbus and OPC UA servers of the real daemon, on the stand-in: read time, processor time and memory."""

import argparse
import asyncio
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryDirectory
from threading import Thread

import numpy as np
import psutil
from asyncua import Client

from benchmarks.running import FANWATCH
from edge.config import Config
from edge.plc.points import points
from hwsim.standin import StandIn
from testbed.mosquitto import free_port
from testbed.plc_clients import HOST, node, read_request
from testbed.rig import rig, write_rig

NAMES = [f"c{number}" for number in range(8)]
SENSOR = [point for point in points(Config(), NAMES) if point.name.startswith("c0/")]
Read = Callable[[], Awaitable[object]]


@asynccontextmanager
async def modbus(port: int) -> AsyncIterator[Read]:
    reader, writer = await asyncio.open_connection(HOST, port)

    async def read() -> bytes:
        writer.write(read_request(SENSOR[0].address, 100))
        return await reader.readexactly(209)

    yield read
    writer.close()


@asynccontextmanager
async def opcua(port: int) -> AsyncIterator[Read]:
    client = Client(f"opc.tcp://{HOST}:{port}")
    client.session_timeout = 60_000
    async with client:
        nodes = [client.get_node(node(point.name)) for point in SENSOR]
        yield lambda: client.read_values(nodes)


async def poll(client: Callable | None, port: int, pollers: int, hz: float, seconds: float) -> list[float]:
    """The seconds that each read of one sensor's tags took. The pollers are not in step."""

    async def one(read: Read, phase: float) -> None:
        began_s = time.perf_counter()
        for number in range(int(seconds * hz)):
            await asyncio.sleep(began_s + (number + phase) / hz - time.perf_counter())
            asked_s = time.perf_counter()
            await read()
            took_s.append(time.perf_counter() - asked_s)

    took_s: list[float] = []
    chance = random.Random(0)
    async with AsyncExitStack() as stack:
        reads = [await stack.enter_async_context(client(port)) for _ in range(pollers if client else 0)]
        await asyncio.gather(asyncio.sleep(seconds), *(one(read, chance.random()) for read in reads))
    return took_s


def cpu_s(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def measure(client: Callable | None, device: StandIn, seconds: float) -> None:
    name, port = client.__name__ if client else "off", free_port()
    with TemporaryDirectory() as folder:
        config = write_rig(Path(folder), rig(device.port, NAMES, **{name: {"port": port}} if client else {}))
        with psutil.Popen(
            [FANWATCH, "run", "--json", "--config", config], stdout=PIPE, stderr=DEVNULL
        ) as daemon:
            try:
                next(line for line in daemon.stdout if b'"frame"' in line)
                Thread(target=daemon.stdout.read, daemon=True).start()
                processes = [daemon, *daemon.children()]
                before = cpu_s(processes)
                asyncio.run(poll(client, port, 1, 1, seconds))
                shares = 100 * (cpu_s(processes) - before) / seconds
                row = f"{name:8}{shares[0]:10.2f}{shares[1:].sum():10.2f}"
                row += f"{sum(child.memory_info().rss for child in processes[1:]) / 1e6:11.0f}"
                if client:
                    took_ms = 1e3 * np.array(asyncio.run(poll(client, port, 10, 10, seconds)))
                    row += "".join(f"{each:11.2f}" for each in np.percentile(took_ms, [50, 99]))
                print(row, flush=True)
            finally:
                daemon.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="of each measurement")
    seconds = parser.parse_args().seconds
    print(f"{len(NAMES)} channels. Share of a core with one poller at 1 Hz; read time with ten at 10 Hz.")
    print("server    daemon %  server %  server MB  median ms  99th % ms")
    with StandIn(settle_s=0) as device:
        for client in (None, modbus, opcua):
            measure(client, device, seconds)
