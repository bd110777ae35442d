"""Finds the names, folders, ports and inputs that two fans on one computer both want."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from edge.acquire.live import CheckResult
from edge.config import Config
from edge.config.scada import broker_address

_ADVICE = {
    "name": "give each fan a name of its own",
    "state": "give each fan a state folder of its own, or leave `state` out",
    "client id": "give each fan a mqtt.client_id of its own, or leave it out",
    "port": "give each server a port of its own",
    "input": "only one fan can read a device, even on other inputs; give each fan a device of its own",
}


@dataclass(frozen=True, slots=True)
class _Use:
    """Something that only one fan can have. `what` says it in words, and `address` is a port's."""

    check: str
    key: object
    what: str
    address: str | None = None


def clashes(fans: Mapping[str, Config]) -> Iterator[CheckResult]:
    """The clashes among `fans`, which are keyed by file name.

    Each is reported only against the first user.
    """
    first_users: dict[tuple[str, object], list[tuple[str, _Use]]] = {}
    for file, config in fans.items():
        uses = list(_uses(config))
        for use in uses:
            earlier = first_users.get((use.check, use.key), [])
            if found := next((each for each in earlier if _overlap(each[1].address, use.address)), None):
                detail = f"{found[0]} has {found[1].what}, and {file} has {use.what}"
                yield CheckResult(use.check, "failed", detail, _ADVICE[use.check])
        for use in uses:
            first_users.setdefault((use.check, use.key), []).append((file, use))


def _uses(config: Config) -> Iterator[_Use]:
    # Names that differ only in case are one state folder on Windows, and one tag folder in SCADA.
    yield _Use("name", config.name.casefold(), f"the name {config.name!r}")
    if config.state:
        yield _Use("state", config.state.resolve(), f"the state folder {config.state}")
    if (mqtt := config.mqtt).url and mqtt.client_id:
        yield _Use("client id", (broker_address(mqtt.url), mqtt.client_id), f"the id {mqtt.client_id!r}")
    for table in ("web", "modbus", "opcua"):
        if (server := getattr(config, table)) and server.port:
            yield _Use("port", server.port, f"{table}.port = {server.port}", server.address)
    yield from _inputs(config)


def _inputs(config: Config) -> Iterator[_Use]:
    """An NI device runs one task of analog inputs at a time, and a sound device is opened whole."""
    daq = config.daq
    if daq.source == "audio":
        what = f"the sound device {daq.device!r}" if daq.device else "the calibrated sound device"
        yield _Use("input", ("audio", (daq.device or "").casefold()), what)
    elif daq.source == "stream":
        yield _Use("input", (daq.command, daq.folder), f"the command {shlex.join(daq.command)}")
    else:
        from edge.acquire.daq_plan import plan_task

        plan = plan_task(config)
        for device in plan.devices:
            inputs = ", ".join(each.physical for each in plan.inputs if each.device == device)
            yield _Use("input", (daq.standin_port, device.casefold()), inputs)


def _overlap(first: str | None, second: str | None) -> bool:
    """Two servers may have the same port on two different IP addresses. Nothing else can be shared."""
    try:
        one, other = (
            ip_address("127.0.0.1" if each == "localhost" else each or "") for each in (first, second)
        )
    except ValueError:
        return True
    return one == other or (one.version == other.version and (one.is_unspecified or other.is_unspecified))
