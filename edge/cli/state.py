"""What the commands on a daemon's state folder share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from edge.cli.output import print_error
from edge.errors import ConfigError, StateError

By = Annotated[str | None, Option(metavar="NAME", help="Who does it. By default, your user name.")]
Note = Annotated[str | None, Option(metavar="TEXT", help="A remark to keep with it.")]
From = Annotated[str | None, Option("--from", metavar="TIME", help="As 2025-03-01 or 2025-03-01T06:00.")]
To = Annotated[str | None, Option("--to", metavar="TIME", help="Up to this moment.")]


def named_folder(config_file: Path | None, state: Path | None) -> Path:
    """It also sets the time zone: the configuration's or, without one, that of the daemon's last run."""
    from edge.config import load_config
    from edge.config.times import use_zone
    from edge.store.folder import is_full, state_folder
    from edge.store.journal_file import read_saved_notes

    folder = state_folder(config := load_config(config_file), state)
    use_zone(config.timezone)
    if config_file is None:
        with suppress(StateError, ValueError):
            use_zone(read_saved_notes(folder).get("config", {}).get("timezone", config.timezone))
    if is_full(folder):
        print_error(f"{folder}: the disk is full, so its files lack the newest data, which a restart loses")
    return folder


def used_folder(config_file: Path | None, state: Path | None) -> Path:
    return check_used(named_folder(config_file, state))


def check_used(folder: Path) -> Path:
    """Refuses a folder that no daemon has used, so that a typing mistake makes no new one."""
    from edge.store.folder import advice, owner

    try:
        if owner(folder):
            return folder
    except OSError as error:
        raise StateError(f"{folder}: {error.strerror}; {advice(folder)}") from error
    raise StateError(f"{folder}: no daemon has kept its state here; give its --config or --state")


def who(by: str | None) -> str | None:
    if by and not (by.isprintable() and len(by) <= 64):
        raise ConfigError("--by: give a name of at most 64 printable characters")
    return by or next(filter(None, map(os.environ.get, ("SUDO_USER", "USER", "USERNAME"))), None)


def one_line(note: str | None) -> str:
    """Line breaks, as in pasted text, become spaces."""
    from edge.alarms.lifecycle import checked_note

    return checked_note(" ".join((note or "").split()))


def period(start: str | None, end: str | None) -> tuple[float, float]:
    """The UTC times of `--from` and `--to`. One that is left out is infinite."""
    from edge.config.times import end_of_day, parse_utc

    from_s = float("-inf") if start is None else parse_utc("--from", start)
    to_s = float("inf") if end is None else parse_utc("--to", end)
    # A period that begins and ends on one date would be empty, so it runs to the end of that day.
    if end and to_s <= from_s and (midnight_s := end_of_day(end)) and from_s < midnight_s:
        to_s = midnight_s
    if from_s > to_s:
        raise ConfigError(f"--from {start} is after --to {end}; exchange them")
    return from_s, to_s


def clock_time(utc_s: float) -> str:
    from edge.config.times import local

    return local(utc_s).isoformat(" ", "seconds").replace("+00:00", "Z")
