"""`fanwatch alarms`: list, acknowledge, shelve, review, export and test alarms."""

import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Context, Option, Typer

from edge.cli import options
from edge.cli.output import print_error, print_json, print_table
from edge.cli.state import By, Note, clock_time, named_folder, one_line, who
from edge.errors import ConfigError, StateError
from edge.wording import words

if TYPE_CHECKING:
    from edge.alarms.events import AlarmEvent, ChannelAlarm
    from edge.alarms.lifecycle import Action, Request

app = Typer()
group = options.state_commands("List, acknowledge, shelve, review, export and test alarms.", default="list")
app.add_typer(group, name="alarms")

Kind = Annotated[str, Argument(metavar="KIND", help="The kind of alarm, such as inner_race.")]
Kinds = Annotated[
    list[str] | None, Argument(metavar="[KIND]...", help="The kinds of alarm. By default, all.")
]
Channel = Annotated[
    str | None, Option(metavar="NAME", help="Only at this sensor. By default, wherever it is active now.")
]

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_COLUMNS = (
    "seq", "utc", "fan", "role", "kind", "change", "active", "state", "priority", "fault", "channel",
    "severity", "since", "evidence", "dissent", "advice", "shelved_until", "by", "id", "summary", "note",
    "review",
)  # fmt: skip


@group.command("list")
def show(
    config_file: options.ConfigFile = None, state: options.StateFolder = None, as_json: options.Json = False
) -> None:
    """The alarms that are active, unacknowledged or shelved."""
    from edge.store.daemon_state import daemon_state
    from edge.store.folder import in_use, is_full
    from edge.store.forecasts import with_stored_forecast
    from edge.store.journal_file import read_notes, read_present, read_remarks

    folder = named_folder(config_file, state)
    abnormal = [alarm for alarm in read_present(folder) if alarm.state != "normal"]
    if daemon := daemon_state(folder):
        for warning in filter(None, (daemon.not_watched, daemon.problem)):
            print_error(warning)
    elif not in_use(folder):
        print_error("no daemon is running, so the fan is not watched; this is the last known state")
    elif is_full(folder):
        raise StateError(f"{folder}: the daemon does not answer, and the file may lack its newest alarms")
    else:
        print_error("the daemon does not answer, so the fan may not be watched; this is the last known state")
    if read_notes(folder).get("out_of_service"):
        print_error("the fan is out of service, so most of its alarms need no acknowledgement")
    abnormal.sort(key=lambda alarm: alarm.rank.given(daemon.coverage if daemon else "full"), reverse=True)
    if as_json:
        for alarm in abnormal:
            print_json(alarm.payload())
    elif abnormal:
        print_table(["kind", "active", "state", "priority", "since"], list(map(_row, abnormal)))
        for alarm in (alarm for alarm in abnormal if alarm.active):
            summary = with_stored_forecast(folder, alarm, daemon.utc_s if daemon else time.time()).summary
            print(f"{alarm.kind}: {summary}\n  {alarm.payload()['evidence']}")
            for each in read_remarks(folder, alarm):
                print(f"  {clock_time(each.utc_s)} {each.remark}")
    else:
        print("No alarms.")


@group.command("acknowledge", hidden=True)
@group.command()
def ack(
    kinds: Kinds = None,
    channel: Channel = None,
    note: Note = None,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    """Acknowledge alarms."""
    from edge.alarms.by_channel import covered
    from edge.alarms.lifecycle import channel_named
    from edge.store.journal_file import read_channels, read_present

    folder = named_folder(config_file, state)
    channel = channel_named(read_channels(folder), channel)
    waiting = [alarm.kind for alarm in read_present(folder) if covered(alarm, "acknowledge", channel)]
    if not (kinds or waiting or as_json):
        print("Nothing to acknowledge.")
    for kind in _kinds(kinds or waiting):
        _ask(folder, _request("acknowledge", kind, by, note, channel), as_json)


@group.command()
def shelve(
    kind: Kind,
    duration: Annotated[str, Option("--for", metavar="TIME", help="Such as 30m, 8h or 1d.")] = "8h",
    channel: Channel = None,
    note: Note = None,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    """Set an alarm aside for a time. Its condition is still published."""

    if not (parts := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *(s|m|min|h|d)", duration.strip().lower())):
        raise ConfigError(f"--for {duration}: give a number and a unit, such as 90s, 30m, 8h or 1d")
    request = _request("shelve", kind, by, note, channel, float(parts[1]) * _SECONDS[parts[2]])
    _ask(named_folder(config_file, state), request, as_json)


@group.command("mark-false", help="Mark the latest alarm of a kind as false.")
@group.command("confirm", help="Mark the latest alarm of a kind as a real fault.")
@group.command("unshelve", help="Bring back a shelved alarm before its time ends.")
def change_one(
    context: Context,
    kind: Kind,
    channel: Channel = None,
    note: Note = None,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    action = cast("Action", str(context.info_name).replace("-", "_"))
    _ask(named_folder(config_file, state), _request(action, kind, by, note, channel), as_json)


@group.command(
    "return-to-service", help="Mark the fan as in service again. Active alarms need a new acknowledgement."
)
@group.command(
    "out-of-service", help="Mark the fan as out of service. Most alarms then need no acknowledgement."
)
def service(
    context: Context,
    note: Note = None,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    out = context.info_name == "out-of-service"
    request = _request("out_of_service" if out else "return_to_service", None, by, note)
    _ask(named_folder(config_file, state), request, as_json)
    if not as_json:
        print(f"The fan is {'out of' if out else 'in'} service.")


@group.command()
def export(
    config_file: options.ConfigFile = None, state: options.StateFolder = None, as_json: options.Json = False
) -> None:
    """Print the journal as CSV, oldest first."""
    from edge.store.journal_file import read_events
    from edge.store.spreadsheet import write_csv

    payloads = (dict(event.payload()) for event in reversed(read_events(named_folder(config_file, state))))
    if as_json:
        for payload in payloads:
            print_json(payload)
    else:
        write_csv(sys.stdout, _COLUMNS, ([payload[name] for name in _COLUMNS] for payload in payloads))


@group.command()
def test(
    kinds: Kinds = None,
    seconds: Annotated[float, Option(help="How long each one is active, from 1 to 3600.")] = 10,
    live: Annotated[
        bool, Option("--live", help="Have the running daemon raise them, on its own topics.")
    ] = False,
    broker: Annotated[str | None, Option(metavar="mqtt://HOST:PORT", help="Publish to this broker.")] = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    as_json: options.Json = False,
) -> None:
    """Raise alarms one after another, marked as tests. Without --live, a simulated fan does it."""
    from edge.alarms.lifecycle import LONGEST_TEST_S, RefusedError, Request
    from edge.config.kinds import KINDS

    if not 1 <= seconds <= LONGEST_TEST_S:
        raise ConfigError(f"--seconds {seconds:g}: give a time from 1 to {LONGEST_TEST_S:.0f}")
    if broker if live else state:
        raise ConfigError("--state goes with --live, and --broker without: a daemon has its broker already")
    requests = [Request("test", kind, seconds, who(None)) for kind in _kinds(kinds or list(KINDS))]
    if not live:
        from edge.cli.proving import prove
        from edge.config import load_config, override

        prove(override(load_config(config_file), mqtt={"url": broker}), requests, as_json)
        return
    for request in requests:
        try:
            _ask(named_folder(config_file, state), request, as_json)
        except RefusedError as error:
            if len(requests) == 1:
                raise
            print_error(error)
        else:
            time.sleep(0 if request is requests[-1] else seconds)


def _kinds(typed: list[str]) -> list[str]:
    from edge.config.kinds import KINDS

    kinds = [re.sub(r"[- ]", "_", name.lower()) for name in typed]
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise ConfigError(f"{unknown[0]!r} is no alarm kind; the kinds are {', '.join(KINDS)}")
    return list(dict.fromkeys(kinds))


def _request(
    action: "Action",
    kind: str | None,
    by: str | None,
    note: str | None,
    channel: str | None = None,
    seconds: float | None = None,
) -> "Request":
    from edge.alarms.lifecycle import Request

    kind = "" if kind is None else _kinds([kind])[0]
    return Request(action, kind, seconds, who(by), note=one_line(note), channel=channel)


def _ask(folder: Path, request: "Request", as_json: bool) -> None:
    from edge.store.requests import ask

    for alarm in ask(folder, request):
        if as_json:
            print_json(alarm.payload())
        else:
            print(f"{alarm.kind} is now {_state(alarm)}", flush=True)


def _row(alarm: "AlarmEvent") -> list[str | None]:
    since = None if alarm.since_utc_s is None else clock_time(alarm.since_utc_s)
    channels = ", ".join(each.channel for each in alarm.by_channel if each.channel and each.state != "normal")
    name = f"{alarm.kind} ({channels})" if channels else alarm.kind
    return [name, "yes" if alarm.active else "no", _state(alarm), alarm.priority, since]


def _state(alarm: "AlarmEvent") -> str:
    """The alarm's state in words, with each channel's own state where they differ."""
    states = {each.channel: words(each.state) + _marks(each) for each in alarm.by_channel}
    text = "; ".join(f"{state} at {channel or 'any channel'}" for channel, state in states.items())
    text = text if len(set(states.values())) > 1 else next(iter(states.values()))
    return f"{text} (test)" if alarm.role == "test" else text


def _marks(alarm: "ChannelAlarm") -> str:
    until = f" until {clock_time(alarm.shelved_until_s)}" if alarm.shelved_until_s else ""
    return f"{until}, marked {alarm.review}" if alarm.review else until
