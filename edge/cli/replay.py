"""`fanwatch replay`: the daemon on recordings."""

import math
from typing import Annotated

from typer import Option, Typer

from edge.cli import options

app = Typer()


@app.command()
def replay(
    files: options.Files,
    model: options.ModelName = None,
    broker: Annotated[str | None, Option(metavar="mqtt://HOST:PORT", help="Publish to this broker.")] = None,
    speed: Annotated[str, Option(metavar="X|max", help="A multiple of real time.")] = "1",
    loop: Annotated[bool, Option("--loop", help="Start again at the end, until stopped.")] = False,
    config_file: options.ConfigFile = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    state: options.State = None,
    web: options.Web = None,
    as_json: options.Json = False,
) -> None:
    """Run the monitor on recordings."""
    from edge.cli.watching import JsonDisplay, watch
    from edge.config import load_config, override
    from edge.diagnose.classifier import load_model
    from edge.formats import find_recordings, open_recording
    from hwsim.replay import Replay

    config = override(
        load_config(config_file),
        model={"file": model},
        machine={"rpm": rpm, "bearing": bearing},
        mqtt={"url": broker},
        web={"port": web},
    )
    classifier = load_model(config.model.file) if config.model.file else None
    names = options.split_channels(channels) or (classifier and classifier.channels)
    recordings = [open_recording(p, channels=names, rate_hz=rate, unit=unit) for p in find_recordings(files)]
    source = Replay(recordings, math.inf if speed == "max" else float(speed), loop)
    watch(config, source, classifier, state, "replay", JsonDisplay())
