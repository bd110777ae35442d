"""`fanwatch log`: the maintenance log."""

import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_error, print_json, print_table
from edge.cli.state import By, From, To, check_used, clock_time, named_folder, one_line, period, who
from edge.errors import ConfigError

if TYPE_CHECKING:
    from edge.store.maintenance import LogEntry

app = Typer()

# Work that is older than this is only recorded. A baseline learnt since then already describes the new part.
RECENT_DAYS = 7

Kind = Annotated[
    str | None,
    Argument(metavar="[KIND]", help="bearing_change, greasing, balancing, sensor_moved or note."),
]


@app.command()
def log(
    kind: Kind = None,
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="What was done or seen.")] = None,
    channel: Annotated[
        str | None, Option(metavar="NAME", help="The sensor at that bearing. By default, the whole fan.")
    ] = None,
    at: Annotated[str | None, Option(metavar="TIME", help="When it was done. By default, now.")] = None,
    by: By = None,
    start: From = None,
    end: To = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    """Enter work in the maintenance log or, with no KIND, show the log."""
    from edge.alarms.lifecycle import channel_named
    from edge.commands import log_work
    from edge.config.times import parse_utc
    from edge.store.daemon_state import log_time_s
    from edge.store.maintenance import FILE, WORK, LogEntry, read_log

    folder = named_folder(config_file, state)
    # `balance` keeps a log in a folder that no daemon may have used.
    if not (kind or channel or at or by) and os.access(folder / FILE, os.R_OK):
        return _show(read_log(folder, *period(start, end)), as_json)
    check_used(folder)
    if kind is None:
        if at or by:
            raise ConfigError("--at and --by are for a new entry; give its KIND, such as greasing")
        # A sensor that has been removed keeps its entries.
        logged = [entry.channel for entry in read_log(folder) if entry.channel]
        name = channel_named([*_channels(folder, config_file), *logged], channel)
        entries = read_log(folder, *period(start, end))
        return _show([each for each in entries if not name or each.channel in (None, name)], as_json)
    if start or end:
        raise ConfigError("--from and --to choose what is shown; give the time of a new entry with --at")
    if (kind := re.sub(r"[- ]", "_", kind.lower())) not in (*WORK, "note"):
        raise ConfigError(f"{kind!r} is no kind of entry; the kinds are {', '.join(WORK)} and note")
    now_s = log_time_s(folder)
    utc_s = now_s if at is None else parse_utc("--at", at)
    if not 0 < utc_s <= now_s:
        raise ConfigError(f"--at {at}: give a past time; it is now {clock_time(now_s)}")
    names = _channels(folder, config_file)
    if channel is None and one_line(text).casefold() in map(str.casefold, names):
        raise ConfigError(f"{text} is a sensor: give it with --channel, or the entry is for the whole fan")
    entry = LogEntry(utc_s, kind, one_line(text), channel_named(names, channel), who(by))
    history = _why_only_history(folder, entry) if at and kind in WORK else None
    _show([log_work(folder, entry, only_history=bool(history))], as_json)
    if history:
        print_error(f"it clears no alarm and changes no baseline, because {history}; for that, omit --at")
    return None


def _channels(folder: Path, config_file: Path | None) -> list[str]:
    from edge.config import load_config
    from edge.store.journal_file import read_channels

    return [*(sensor.name for sensor in load_config(config_file).channels), *read_channels(folder)]


def _why_only_history(folder: Path, entry: "LogEntry") -> str | None:
    """Why an entry is only recorded. Work that is entered late must not clear a fault that came after it."""
    from edge.config.kinds import MACHINE_FAULTS
    from edge.store.journal_file import read_present

    if entry.utc_s < time.time() - RECENT_DAYS * 86_400:
        return f"it is more than {RECENT_DAYS} days old"
    for alarm in read_present(folder):
        here = entry.channel is None or any(each.channel == entry.channel for each in alarm.findings)
        if alarm.active and here and alarm.kind in MACHINE_FAULTS and (alarm.since_utc_s or 0) > entry.utc_s:
            return f"{alarm.kind} began after it"
    return None


def _show(entries: "list[LogEntry]", as_json: bool) -> None:
    from edge.alarms.events import iso_utc

    if as_json:
        for each in entries:
            fields = {name: getattr(each, name) for name in ("kind", "channel", "text", "by")}
            print_json({"utc": iso_utc(each.utc_s)} | fields)
    elif entries:
        rows = [(clock_time(e.utc_s), e.title, e.channel, e.text or None, e.by) for e in entries]
        print_table(("time", "what", "channel", "text", "by"), rows)
    else:
        print("No entries.")
