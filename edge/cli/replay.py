"""`fanwatch replay`: the daemon on recordings."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from edge.cli import options
from edge.cli.output import print_error
from edge.errors import ConfigError, StateError

if TYPE_CHECKING:
    from edge.acquire.raw import RawLayout
    from edge.config import Config

app = Typer()

SLOWEST = 0.01


@app.command()
def replay(
    files: options.Files,
    model: options.ModelName = None,
    broker: Annotated[str | None, Option(metavar="mqtt://HOST:PORT", help="Publish to this broker.")] = None,
    speed: Annotated[str, Option(metavar="X|max", help="How many times faster than real time.")] = "1",
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.")] = False,
    config_file: options.ConfigFile = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    sample_format: Annotated[
        str | None,
        Option("--format", metavar="f32le|s16le|...", help="The type of the raw samples on stdin."),
    ] = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    state: options.StateFolder = None,
    web: options.Web = None,
    modbus: options.Modbus = None,
    opcua: options.Opcua = None,
    as_json: options.Json = False,
) -> None:
    """Run the monitor on recordings. With - for FILE, it reads raw samples from stdin."""
    from edge.cli.watching import JsonDisplay, TextDisplay, watch
    from edge.config import load_config, override
    from edge.config.bearing_options import with_bearing
    from edge.diagnose.classifier import load_model
    from edge.diagnose.inputs import Choices
    from edge.formats import find_recordings
    from edge.store.folder import state_folder
    from hwsim.playlist import Playlist
    from hwsim.replay import Replay, StdinReplay

    pace, ports = _pace(speed), options.ports(web, modbus, opcua)
    config = override(
        with_bearing(_apart_from_the_fan(load_config(config_file), ports), bearing, orders),
        model={"file": model},
        machine={"rpm": rpm},
        mqtt={"url": broker},
    )
    live = filter(None, (config.state, state_folder(config, None)))
    if state and config_file and state.resolve() in map(Path.resolve, live):
        raise StateError(f"{state}: this is the live daemon's state folder; give a replay another")
    classifier = load_model(config.model.file) if config.model.file else None
    choices = Choices(options.split_channels(channels), rate, unit)
    display = JsonDisplay(timed=pace < math.inf) if as_json else TextDisplay()
    if "-" in files:
        if loop or len(files) > 1:
            raise ConfigError("-: stdin is read once, so give no other file and no --loop")
        layout = _stdin_layout(config, options.split_channels(channels), rate, unit, sample_format)
        if classifier:
            classifier.rows(layout.stream, config.model.channels)
        watch(config, StdinReplay(layout, pace), classifier, state, "replay", display)
        return
    if sample_format:
        raise ConfigError("--format: is only for raw samples on stdin; give - for the file")
    playlist = Playlist(find_recordings(files), choices, config, classifier, print_error)
    if playlist.paths:
        watch(playlist.config, Replay(playlist, pace, loop), classifier, state, "replay", display)
    if playlist.refused:
        raise Exit(2)


def _stdin_layout(
    config: "Config", names: tuple[str, ...] | None, rate_hz: float | None, unit: str | None, form: str | None
) -> "RawLayout":
    """The options, laid over the configuration's stream. `names` are the interleaved channels, in order."""
    from edge.acquire.stream import stream_layout
    from edge.config import Config, override

    if sys.stdin.isatty():
        raise ConfigError("-: stdin is a terminal; send the samples through a pipe")
    daq = config.daq.model_dump(exclude_unset=True) if config.daq.source == "stream" else {"source": "stream"}
    options = {"rate_hz": rate_hz, "format": form, "unit": unit}
    daq |= {key: value for key, value in options.items() if value is not None}
    sensors = [config.sensor(name) for name in names or [each.name for each in config.channels] or ["ch1"]]
    has_scale = "unit" in daq or all(each.sensitivity_mv_g for each in sensors)
    stated = {"--rate": "rate_hz" in daq, "--format": "format" in daq, "--unit": has_scale}
    if missing := [option for option, is_stated in stated.items() if not is_stated]:
        raise ConfigError(f"-: raw samples do not describe themselves; give {', '.join(missing)}")
    wiring = [each.model_dump(include={"name", "sensitivity_mv_g", "range_g"}) for each in sensors]
    return stream_layout(override(Config(), daq=daq, channels=wiring, machine={"rpm": config.machine.rpm}))


def _pace(speed: str) -> float:
    try:
        pace = math.inf if speed.lower() == "max" else float(speed.lower().removesuffix("x"))
    except ValueError:
        pace = math.nan
    if not pace >= SLOWEST:
        raise ConfigError(f"--speed {speed}: give a multiple of real time from {SLOWEST} up, or max")
    return pace


def _apart_from_the_fan(config: "Config", ports: dict[str, dict[str, int | None]]) -> "Config":
    """The configuration without the live daemon's ports, and without the plant's present values.

    Those do not belong to the recording.
    """
    from edge.config import override

    live = {table.port for table in (config.modbus, config.opcua) if table and table.port}
    for name, option in ports.items():
        if option["port"] in live:
            raise ConfigError(
                f"--{name} {option['port']}: the PLC reads the live fan there; give another port"
            )
    apart: dict[str, object] = {name: None for name in ("modbus", "opcua") if ports[name]["port"] is None}
    apart["web"] = config.web.model_copy(update={"port": None})
    apart["machine"] = config.machine.model_copy(update={"speed_topic": None})
    apart["process"] = tuple(each.model_copy(update={"topic": None}) for each in config.process)
    return override(config.model_copy(update=apart), **ports)
