"""The `fanwatch` command."""

import gc
import sys
from typing import Annotated

from typer import Exit, Option, Typer
from typer.main import get_command

from edge import __version__
from edge.cli import (
    alarms,
    analyze,
    backup,
    balance,
    baseline,
    bench,
    capture,
    check,
    demo,
    features,
    fetch,
    fleet,
    history,
    info,
    install,
    log,
    proof_test,
    record,
    replay,
    reproduce,
    run,
    standin,
    tags,
    train,
)
from edge.cli.kernels import choose_cache
from edge.cli.output import guarded_stdout, print_error, start_logging
from edge.cli.repeats import refuse_repeats
from edge.errors import FanwatchError

app = Typer(
    help="Watch a fan's vibration and tell SCADA what is wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_IN_ORDER_OF_HELP = (
    demo, run, check, proof_test, replay, info, analyze, record, fetch, features, train, reproduce,
    baseline, balance, alarms, fleet, log, capture, tags, history, backup, install, standin, bench,
)  # fmt: skip
for module in _IN_ORDER_OF_HELP:
    app.add_typer(module.app)


def _show_version(requested: bool) -> None:
    if requested:
        print(f"fanwatch {__version__}")
        raise Exit


@app.callback()
def prepare(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    # Collect garbage less often. A frame makes thousands of records, and the next frame frees them.
    gc.set_threshold(10_000)
    choose_cache()
    start_logging()


def main() -> None:
    try:
        with guarded_stdout():
            command = get_command(app)
            refuse_repeats(command, sys.argv[1:])
            command(prog_name="fanwatch")
    except FanwatchError as error:
        print_error(error)
        sys.exit(2)
