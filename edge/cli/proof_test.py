"""`fanwatch proof-test`: the smallest fault that this fan's monitor would alarm on."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from edge.cli import options
from edge.cli.analyze import Healthy, given_baseline
from edge.cli.output import console, print_error, print_json, print_table
from edge.errors import StateError

app = Typer()

Source = Annotated[
    Path | None,
    Argument(metavar="[RECORDING]", help="The healthy fan. By default, the daemon's latest capture."),
]


@app.command("proof-test")
def proof_test(
    recording: Source = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    baseline: Healthy = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Add simulated faults to the fan's own signal, and find the smallest that alarms.

    It changes nothing and sends nothing. Exits with 1 if a fault at the alarm limit would be missed.
    """
    from rich.progress import track

    from edge.analysis.job import Job
    from edge.analysis.proof import sheet
    from edge.analysis.proof.prepare import prepare, prepare_latest
    from edge.cli.state import named_folder, used_folder
    from edge.config import load_config, override
    from edge.config.bearing_options import with_bearing
    from edge.diagnose.inputs import Choices

    config = with_bearing(override(load_config(config_file), machine={"rpm": rpm}), bearing, orders)
    job = Job(config, Choices(options.split_channels(channels), rate, unit))
    if baseline:
        job = replace(job, baseline=given_baseline(baseline, job))
    folder = named_folder(config_file, state) if recording else used_folder(config_file, state)
    if state and not state.is_dir():
        raise StateError(f"{state}: no such state folder; give the daemon's --config or --state")
    # A recording that comes with no configuration may be of any machine.
    own_folder = folder if config_file or state else None
    test = prepare(recording, job, own_folder) if recording else prepare_latest(job, folder)
    for warning in test.warnings:
        print_error(warning)
    cases = track(
        test.search.cases,
        "Adding faults",
        console=console(True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    outcomes = [test.search.outcome(case) for case in cases]
    if as_json:
        for outcome in outcomes:
            print_json(outcome.as_json())
    else:
        print(*(f"{name}: {fact}" for name, fact in test.facts.items()), "", sep="\n")
        for title, rows in sheet.tables(outcomes):
            print_table(sheet.HEADER, rows, title)
        print(*sheet.remarks(test, outcomes), sheet.verdict(outcomes), sep="\n")
    if report:
        sheet.write_sheet(report, test, outcomes)
    raise Exit(any(each.missed for each in outcomes))
