"""A server's own process: `python -m edge.plc.process`.

It reads its `ServerSetup` from stdin and answers with the port it listens on, or with why it cannot. It ends
when stdin does: with the daemon, however the daemon ends.
"""

import asyncio
import logging
import os
import pickle
import signal
import sys
from contextlib import suppress

from edge.errors import ConfigError
from edge.plc.link import DaemonLink, receive, send
from edge.plc.messages import ServerSetup

MOST_MEMORY_BYTES = 600 * 2**20


async def serve(setup: ServerSetup) -> None:
    link = DaemonLink(setup)
    try:
        if setup.server == "modbus":
            from edge.plc.modbus import ModbusServer

            send(await link.start(ModbusServer(link)))
        else:
            from edge.plc.opcua import OpcuaServer

            send(await link.start(OpcuaServer(link)))
    except ConfigError as error:
        send(str(error))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        send(f"cannot listen on {setup.address} port {setup.port}: {cause}; choose another address or port")
    else:
        if sys.platform != "win32":
            import resource

            # Limit this process's memory, so that no client can make it take the daemon's.
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
        with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):
            await link.run()
    os._exit(0)


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # Ctrl-C and systemd signal the daemon's children too
        signal.signal(number, signal.SIG_IGN)
    # Both libraries log every bad frame, so any client could fill the system's log.
    logging.disable(logging.ERROR)
    with suppress(EOFError):
        asyncio.run(serve(receive()))
