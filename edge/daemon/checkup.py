"""The checks of `fanwatch check`. None writes to the state folder or disturbs a running daemon."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from edge.acquire.live import CheckResult, LiveSource
from edge.config import Config
from edge.config.history import Web
from edge.config.plc import SERVERS, Opcua
from edge.daemon.assumptions import assumptions
from edge.daemon.signal_checks import check_signals
from edge.diagnose.classifier import Classifier
from edge.errors import FanwatchError
from edge.store.folder import in_use, owner


def check_up(
    config: Config, source: LiveSource, model: Classifier | None, folder: Path
) -> Iterator[CheckResult]:
    yield from check_settings(config)
    yield from assumptions(config)
    if model:
        yield CheckResult(
            "model", "ok", f"{config.model.file} fits, and names {', '.join(sorted(model.faults))}"
        )
    else:
        yield CheckResult("model", "skipped", "none is set; levels, spectra and the baseline need none")
    if config.daq.source != "ni" and _is_running(folder):
        # A second reader is refused by NI's driver, and could disturb the daemon on another device.
        yield CheckResult(
            "daq", "warning", "the running daemon has the input", "stop it to check the sensors"
        )
    else:
        yield from check_signals(config, source)
    servers = [name for name in SERVERS if getattr(config, name)]
    yield _broker(config, bool(servers))
    yield from (_server(name, config, folder) for name in servers)
    if config.opcua and config.opcua.trusted:
        yield _certificate(config.opcua, folder)
    yield _disk(config, folder)


def check_settings(config: Config) -> Iterator[CheckResult]:
    """The checks that need no hardware, network or disk."""
    yield _config(config)
    yield _bearings(config)
    if config.web.commands:
        yield _page_commands(config.web)


def _is_running(folder: Path) -> bool:
    """Whether a daemon runs in this folder.

    The files are looked for first, as testing the lock would create them.
    """
    return os.access(folder / "lock", os.W_OK) and owner(folder) is not None and in_use(folder)


def _config(config: Config) -> CheckResult:
    count = len(config.channels)
    detail = f"{config.name}: {count} accelerometer{'s' * (count != 1)}"
    if config.machine.rpm is None:
        return CheckResult("config", "warning", f"{detail}, but no shaft speed", "set machine.rpm")
    return CheckResult("config", "ok", detail)


def _bearings(config: Config) -> CheckResult:
    rolling = (each for each in config.channels if not config.machine.is_sleeve_at(each))
    bearings = {each.name: config.machine.bearings_at(each) for each in rolling}
    if not (unknown := [name for name, given in bearings.items() if not given]):
        notes = (each.note for given in bearings.values() for each in given if each.note)
        return CheckResult(
            "bearings", "ok", "; ".join(["each sensor has its bearing", *dict.fromkeys(notes)])
        )
    detail = f"no bearing is given for {', '.join(unknown)}, so damage there may be found late, and not named"
    return CheckResult(
        "bearings", "warning", detail, "set `bearing`, `orders` or `geometry` for each channel"
    )


def _broker(config: Config, has_server: bool) -> CheckResult:
    from edge.uplink.probe import probe_broker

    if not config.mqtt.url and has_server:
        return CheckResult("broker", "skipped", "none is set")
    if not config.mqtt.url:
        advice = "set mqtt.url, or add [modbus] or [opcua]"
        return CheckResult("broker", "warning", "none is set, so no alarm reaches SCADA", advice)
    for file in filter(None, (config.mqtt.password_file, config.mqtt.key_file)):
        if os.access(file, os.F_OK) and not os.access(file, os.R_OK):
            return CheckResult("broker", "skipped", f"this user may not read {file}", "run this as root")
    try:
        return CheckResult("broker", "ok", probe_broker(config))
    except FanwatchError as error:
        return CheckResult(
            "broker", "failed", str(error), "check the broker, the network and the [mqtt] settings"
        )


def _server(name: Literal["modbus", "opcua"], config: Config, folder: Path) -> CheckResult:
    from edge.plc.child import probe_server

    try:
        return CheckResult(name, "ok", probe_server(name, config, _is_running(folder)))
    except FanwatchError as error:
        return CheckResult(
            name, "failed", str(error), f"check the [{name}] settings, and who else has the port"
        )


def _certificate(opcua: Opcua, folder: Path) -> CheckResult:
    from edge.plc.certificates import CERT_NAME, server_problem

    file = opcua.cert_file or folder / CERT_NAME
    if not os.access(file, os.R_OK):
        return CheckResult("certificate", "skipped", f"{file} is not there yet, or this user may not read it")
    renew = "get a new one" if opcua.cert_file else "delete it, restart fanwatch"
    advice = f"if a client refuses it, {renew}, and make each client trust the new one"
    try:
        problem = server_problem(file, opcua.address)
    except FanwatchError as error:
        return CheckResult("certificate", "failed", str(error), advice)
    if problem:
        return CheckResult("certificate", "warning", f"{file} {problem}", advice)
    return CheckResult("certificate", "ok", f"{file} is valid for this address")


def _page_commands(web: Web) -> CheckResult:
    if why := web.why_no_commands:
        advice = 'put a proxy in front and set both, or set web.address = "127.0.0.1"'
        return CheckResult("page", "warning", f"it takes no commands: {why}", advice)
    if not web.user_header:
        detail = "anyone on this computer may give commands, and they carry no name"
        return CheckResult(
            "page", "warning", detail, "put a proxy with a login in front, and set web.user_header"
        )
    return CheckResult("page", "ok", f"it takes commands, signed with the name in {web.user_header}")


def _disk(config: Config, folder: Path) -> CheckResult:
    elsewhere = "run this as the service's user, or choose another folder with `state`"
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
            return CheckResult(
                "disk", "failed", f"{nearest} is not a folder that this user can write in", elsewhere
            )
        if owner(folder) not in (None, "live"):
            return CheckResult(
                "disk", "failed", f"{folder} holds simulated alarms", "give the fan a folder of its own"
            )
        free_mb = shutil.disk_usage(nearest).free / 1e6
    except OSError as error:
        return CheckResult("disk", "failed", f"{folder}: {error.strerror}", elsewhere)
    needed_mb = config.history.quota_mb + config.mqtt.buffer_mb
    detail = f"{folder}: {free_mb:,.0f} MB free; history and buffer may take {needed_mb:,.0f} MB"
    if free_mb < needed_mb:
        return CheckResult("disk", "warning", detail, "free some space, or lower history.quota_mb")
    return CheckResult("disk", "ok", detail)
