"""`fanwatch install`: the files of a systemd service. It starts nothing and overwrites nothing."""

import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_json
from edge.errors import ConfigError
from edge.shipped import FIRMWARE_CONFIG, SYSTEMD

app = Typer()


@app.command()
def install(
    name: Annotated[str, Argument(help="The fan's name, and its service's.")] = "fan",
    root: Annotated[Path, Option(metavar="DIR", help="Write under this folder instead of /.")] = Path("/"),
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be written.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write the systemd unit and a starter configuration for one fan."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ConfigError(f"{name!r} cannot name a service; use up to 64 letters, digits, - and _")
    program = Path(sysconfig.get_path("scripts"), "fanwatch")
    for place, (text, mode) in _files(name, program).items():
        path = root / place.lstrip("/")
        action = "kept" if os.path.lexists(path) else "would write" if dry_run else "wrote"
        if action == "wrote":
            _write(path, text, mode)
        if as_json:
            print_json({"file": str(path), "action": action})
        else:
            print(f"{action:12}{path}")
    if as_json:
        return
    print(_NEXT.format(name=name, program=program))
    if {"home", "root"} & {path.parts[1] for path in (program, Path(sys.executable).resolve())}:
        print(
            "This Python is in a home folder, which the service's account may be unable to read: prefer /opt."
        )


_NEXT = """
Describe the fan in /etc/fanwatch/{name}.toml, then as root:
  systemd-sysusers
  {program} check --config /etc/fanwatch/{name}.toml
  systemctl daemon-reload
  systemctl enable --now fanwatch@{name}"""


def _files(name: str, program: Path) -> dict[str, tuple[str, int]]:
    unit = (SYSTEMD / "fanwatch@.service").read_text("utf-8")
    rig = (FIRMWARE_CONFIG / "mine-fan.toml").read_text("utf-8")
    naming = f'name = "{name}"\nstate = "/var/lib/fanwatch/{name}"'
    command = f'"{program.as_posix().replace("%", "%%")}"'
    return {
        "/etc/systemd/system/fanwatch@.service": (unit.replace("/usr/bin/env fanwatch", command), 0o644),
        "/etc/sysusers.d/fanwatch.conf": ((SYSTEMD / "fanwatch.sysusers.conf").read_text("utf-8"), 0o644),
        f"/etc/fanwatch/{name}.toml": (rig.replace('name = "main-fan"', naming), 0o644),
        f"/etc/fanwatch/{name}.mqtt-password": ("", 0o600),
    }


def _write(path: Path, text: str, mode: int) -> None:
    # Under a strict umask the service's account could not read its own configuration.
    umask = os.umask(0o022)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode, exist_ok=False)
        path.write_text(text, "utf-8", newline="\n")
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be written: {error.strerror}; run this as root, or give --root"
        ) from None
    finally:
        os.umask(umask)
