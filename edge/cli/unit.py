"""The systemd unit as `install` writes it, and how it knows a unit that it wrote and nobody has edited."""

import re
from hashlib import sha256
from pathlib import Path

from edge.shipped import SYSTEMD

_SHIPPED_COMMAND = "/usr/bin/env fanwatch"
_MARK = "# `fanwatch install` renews this file unless it is edited: use `systemctl edit` instead. SHA-256 "
# Release 0.1.0 wrote no mark. This is the checksum of its unit as shipped.
_FIRST_RELEASE = "49e3a19116ec0d20cf4c8595be5f416881fd167299b5a910427d410f953b02ce"


def unit_text(program: Path, name: str = "fanwatch@.service") -> str:
    command = f'"{program.as_posix().replace("%", "%%")}"'
    text = (SYSTEMD / name).read_text("utf-8").replace(_SHIPPED_COMMAND, command)
    return f"{_MARK}{_checksum(text)}\n{text}"


def is_unedited(text: str) -> bool:
    first_line, _, rest = text.partition("\n")
    as_shipped = re.sub(r'(?m)^ExecStart="[^"]*"', f"ExecStart={_SHIPPED_COMMAND}", text)
    return first_line.endswith(f" {_checksum(rest)}") or _checksum(as_shipped) == _FIRST_RELEASE


def _checksum(text: str) -> str:
    return sha256(text.encode()).hexdigest()
