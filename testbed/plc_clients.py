"""Clients that share no code with the servers: mbpoll, node-opcua, and Modbus frames made by hand."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
from pathlib import Path
from queue import Queue
from threading import Thread

import pytest

HOST = "127.0.0.1"
MBPOLL_TYPES = {"float32": ":float", "uint32": ":int"}


class ClientError(Exception):
    pass


def mbpoll(port, address, *, count=1, kind="uint16", function=3, write=(), high_first=True):
    """The numbers read. An exception from the server is raised in mbpoll's words."""
    if not shutil.which("mbpoll"):
        pytest.skip("needs mbpoll: `apt install mbpoll`")
    table = {3: "4", 4: "3", 1: "0"}[function] + MBPOLL_TYPES.get(kind, "")
    command = ["mbpoll", "-1", "-0", *["-B"] * high_first, "-o", 10, "-p", port, "-r", address, "-t", table]
    command += [HOST, "--", *write] if write else ["-c", count, HOST]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        raise ClientError(done.stderr)
    return [float(number) for number in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.MULTILINE)]


def frame(pdu, unit=1):
    return struct.pack(">HHHB", 7, 0, len(pdu) + 1, unit) + pdu


def read_request(address, count):
    return frame(struct.pack(">BHH", 3, address, count))


def exchange(connection, request):
    """The answer, from its function code on."""
    connection.sendall(request)
    header = connection.recv(7, socket.MSG_WAITALL)
    if len(header) < 7:
        raise ConnectionError("closed by the server")
    return connection.recv(int.from_bytes(header[4:6]) - 1, socket.MSG_WAITALL)


def read_registers(connection, address, count):
    return struct.unpack(f">{count}H", exchange(connection, read_request(address, count))[2:])


def connect(port):
    connection = socket.create_connection((HOST, port))
    # A timeout of Python's own would make MSG_WAITALL return early.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 30, 0))
    return connection


class NodeOpcua:
    """Each command of opcua_client.js is a method. `changes` and `alarms` grow as notifications come."""

    def __init__(self, folder):
        modules = Path(os.environ.get("FANWATCH_TAHU", "")) / "node_modules"
        if not (shutil.which("node") and (modules / "node-opcua-client").is_dir()):
            pytest.skip(
                "needs Node.js, `npm install --prefix DIR node-opcua-client@2.182.2` and FANWATCH_TAHU=DIR"
            )
        self._pki, self._answers = str(folder / "pki"), Queue()
        self.changes, self.alarms = [], []
        self._process = subprocess.Popen(
            ["node", Path(__file__).with_name("opcua_client.js")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"NODE_PATH": str(modules), "HOME": str(folder)},
            text=True,
        )
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def call(self, command, **arguments):
        print(json.dumps({"command": command} | arguments, default=str), file=self._process.stdin, flush=True)
        message = self._answers.get(timeout=60)
        if "error" in message:
            raise ClientError(message["error"])
        return message["answer"]

    def connect(self, port, **security):
        self.call("connect", url=f"opc.tcp://{HOST}:{port}", pki=self._pki, **security)

    def read(self, *tags):
        return self.call("read", nodes=[node(tag) for tag in tags])

    def value(self, tag):
        return self.read(tag)[0]["value"]

    def write(self, tag, kind, value):
        return self.call("write", node=node(tag), type=kind, value=value)

    def close(self):
        with self._process:
            self._process.kill()
            self._reader.join()

    def _read(self):
        for line in self._process.stdout:
            message = json.loads(line)
            if "change" in message:
                self.changes.append(message["change"])
            elif "event" in message:
                self.alarms.append(message["event"])
            else:
                self._answers.put(message)


def node(tag):
    return f"ns=2;s={tag}"
