"""`fanwatch install`: the files of a systemd service. It starts nothing, and replaces only its own files."""

import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.kernels import SERVICE_CACHES, compile_ahead
from edge.cli.output import print_json
from edge.cli.unit import is_unedited, unit_text
from edge.errors import ConfigError
from edge.saving import FileKind, save
from edge.shipped import FIRMWARE_CONFIG, SYSTEMD

app = Typer()

_UNIT = "etc/systemd/system/fanwatch@.service"
_FLEET_UNIT = "etc/systemd/system/fanwatch-fleet.service"
_ACCOUNT = "etc/sysusers.d/fanwatch.conf"
_UNIT_KIND = FileKind("unit", rb".*\nDescription=fanwatch ")
_DRY_RUN = {"wrote": "would write", "renewed": "would renew", "kept": "kept"}
_FIRST_TIME = """
Describe the fan in /etc/fanwatch/{name}.toml, then as root:
  systemd-sysusers
  {program} check --config /etc/fanwatch/{name}.toml
  systemctl daemon-reload
  systemctl enable --now fanwatch@{name}"""
_AGAIN = """
To run this version, as root:
  systemctl daemon-reload
  systemctl restart fanwatch@{name}"""
_FLEET = """
Enter the broker in /etc/fanwatch/fleet/fleet.toml, and the addresses in fleet.notify, then as root:
  systemd-sysusers
  systemctl daemon-reload
  systemctl enable fanwatch-fleet
  systemctl restart fanwatch-fleet"""


@app.command()
def install(
    name: Annotated[str | None, Argument(help="The fan's name, and its service's. Default: fan.")] = None,
    fleet: Annotated[bool, Option("--fleet", help="Install the service of `fleet` instead.")] = False,
    root: Annotated[Path, Option(metavar="DIR", help="Write under this folder instead of /.")] = Path("/"),
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be written.")] = False,
    compiling: Annotated[
        bool, Option("--compile/--no-compile", help="Compile now, so that the service starts sooner.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Write the systemd unit and a starter configuration for one fan. Run it again after an upgrade."""
    if fleet and name is not None:
        raise ConfigError("--fleet takes no fan's name; install the fan with a command of its own")
    name = "fan" if name is None else name
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ConfigError(f"{name!r} cannot name a service; use up to 64 letters, digits, - and _")
    program = Path(sysconfig.get_path("scripts"), "fanwatch")
    config_file = root / f"etc/fanwatch/{name}.toml"
    files = _fleet_files(program) if fleet else _fan_files(name, program)
    next_steps = _FLEET if fleet else _AGAIN if os.path.lexists(config_file) else _FIRST_TIME
    with _readable_by_all():
        steps: dict[Path, Callable[[], str]] = {
            root / place: partial(_put, root / place, text, mode, place in (_UNIT, _FLEET_UNIT), dry_run)
            for place, (text, mode) in files.items()
        }
        steps |= {} if fleet else _sound_access(root, name, config_file, dry_run)
        for path, step in steps.items():
            try:
                action = step()
            except OSError as error:
                advice = "run this as root, or give --root"
                raise ConfigError(f"{path}: cannot be written: {error.strerror}; {advice}") from None
            if as_json:
                print_json({"file": str(path), "action": action})
            else:
                print(f"{action:13}{path}", flush=True)
        if compiling and not (dry_run or fleet):
            cache = root / SERVICE_CACHES.relative_to("/") / name
            if cause := compile_ahead(config_file, cache):
                _warn(f"Nothing was compiled, and the service may fail in the same way: {cause}")
            elif not as_json:
                print(f"{'compiled':13}{cache}")
    if {"home", "root"} & {path.parts[1] for path in (program, Path(sys.executable).resolve())}:
        _warn("This Python is in a home folder, which the service's account may be unable to read. Use /opt.")
    if not as_json:
        print(next_steps.format(name=name, program=program))


def _fan_files(name: str, program: Path) -> dict[str, tuple[str, int]]:
    rig = (FIRMWARE_CONFIG / "mine-fan.toml").read_text("utf-8")
    naming = f'name = "{name}"\nstate = "/var/lib/fanwatch/{name}"'
    return {
        _UNIT: (unit_text(program), 0o644),
        _ACCOUNT: ((SYSTEMD / "fanwatch.sysusers.conf").read_text("utf-8"), 0o644),
        f"etc/fanwatch/{name}.toml": (rig.replace('name = "main-fan"', naming), 0o644),
        f"etc/fanwatch/{name}.mqtt-password": ("", 0o600),
    }


def _fleet_files(program: Path) -> dict[str, tuple[str, int]]:
    """The files of the fleet's service.

    They have their own folder, so that they are not taken for a fan's.
    """
    addresses = "# One Apprise URL on each line, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS\n"
    return {
        _FLEET_UNIT: (unit_text(program, Path(_FLEET_UNIT).name), 0o644),
        _ACCOUNT: ((SYSTEMD / "fanwatch.sysusers.conf").read_text("utf-8"), 0o644),
        "etc/fanwatch/fleet/fleet.toml": ((SYSTEMD / "fleet.toml").read_text("utf-8"), 0o644),
        "etc/fanwatch/fleet/fleet.mqtt-password": ("", 0o600),
        "etc/fanwatch/fleet/fleet.notify": (addresses, 0o600),
    }


def _sound_access(root: Path, name: str, config_file: Path, dry_run: bool) -> dict[Path, Callable[[], str]]:
    """Let the service open sound devices, but only if this fan is read through one.

    A refused configuration changes nothing.
    """
    from edge.config import load_config

    path = root / f"etc/systemd/system/fanwatch@{name}.service.d/audio.conf"
    text = (SYSTEMD / path.name).read_text("utf-8")
    with suppress(ConfigError, OSError):
        if load_config(config_file).daq.source == "audio":
            return {path: partial(_put, path, text, 0o644, False, dry_run)}
        if path.read_bytes() == text.encode():
            return {path: partial(_remove, path, dry_run)}
    return {}


def _remove(path: Path, dry_run: bool) -> str:
    if not dry_run:
        path.unlink()
    return "would remove" if dry_run else "removed"


def _put(path: Path, text: str, mode: int, is_unit: bool, dry_run: bool) -> str:
    action = "wrote" if not os.path.lexists(path) else _unit_action(path, text) if is_unit else "kept"
    if dry_run:
        return _DRY_RUN[action]
    if action == "wrote":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode, exist_ok=False)
        path.write_text(text, "utf-8", newline="\n")
    elif action == "renewed":
        save(path, _UNIT_KIND, text.encode())
    return action


def _unit_action(path: Path, text: str) -> str:
    # A link is the administrator's: a masked unit, or one that is kept elsewhere.
    installed = "" if path.is_symlink() else path.read_text("utf-8", errors="replace")
    if installed == text:
        return "kept"
    if is_unedited(installed):
        return "renewed"
    _warn(
        f"{path} was changed by hand, so it is not renewed and may still start another version."
        f" Move your changes to `systemctl edit {path.stem}`, delete the file, and run this again."
    )
    return "kept"


def _warn(text: str) -> None:
    print(f"Warning: {text}", file=sys.stderr)


@contextmanager
def _readable_by_all() -> Iterator[None]:
    """Make new files readable by all. Under a strict umask, the service could not read its configuration."""
    umask = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(umask)
