"""`fanwatch analyze`: diagnosis of recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from edge.cli import options
from edge.cli.balance import show_resonances
from edge.cli.output import console, print_error, print_json, print_table
from edge.errors import ConfigError
from edge.wording import words

if TYPE_CHECKING:
    from edge.analysis.recordings import Job
    from edge.analysis.result import Result
    from edge.diagnose.baseline import Baseline

app = Typer()

Healthy = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Healthy recordings (a file, folder or pattern), or a stored baseline.json."),
]
Every = Annotated[
    float | None,
    Option(metavar="SECONDS", help="The time between snapshots that do not say when they were recorded."),
]
EVERY_S = (1, 1e8)


@app.command()
def analyze(
    files: options.Files,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    baseline: Healthy = None,
    model: options.ModelName = None,
    config_file: options.ConfigFile = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    every: Every = None,
    separate: Annotated[
        bool, Option("--separate", help="Judge each file alone, never as a history.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="List every check of each sensor, and how near it is to its limit.")
    ] = False,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Diagnose recordings. A folder of snapshots is one history, with a forecast."""
    from edge.acquire.arrays import number
    from edge.analysis.recordings import Job, analyze_all
    from edge.config import load_config, override
    from edge.config.bearing_options import with_bearing
    from edge.config.times import use_zone
    from edge.diagnose.inputs import Choices
    from edge.formats import find_recordings

    config = override(load_config(config_file), model={"file": model}, machine={"rpm": rpm})
    use_zone(config.timezone)
    choices = Choices(options.split_channels(channels), rate, unit)
    job = Job(
        with_bearing(config, bearing, orders),
        choices,
        every_s=None if every is None else number("--every", every, EVERY_S),
        separate=separate,
        explain=explain,
    )
    paths = find_recordings(files)
    if baseline:
        job = replace(job, baseline=given_baseline(baseline, job))
    results = []
    for result in analyze_all(paths, job):
        results.append(result)
        if result.refused:
            print_error(result.doubt)
        if as_json and not (result.refused and len(paths) == 1):
            print_json(result.as_json(explain))
    if not as_json:
        _show(results)
    if report and not all(result.refused for result in results):
        from edge.analysis.report import write_analysis

        write_analysis(report, results, job)
    if any(result.refused for result in results):
        raise Exit(2)


def given_baseline(given: Sequence[str], job: "Job") -> "Baseline":
    from edge.analysis.recordings import learn_baseline
    from edge.formats import find_recordings
    from edge.store.baseline import NAME, read_baseline

    path = Path(given[0])
    path = path / NAME if (path / NAME).is_file() else path
    if path.suffix.lower() != ".json":
        return learn_baseline(find_recordings(given), job)
    if len(given) > 1:
        raise ConfigError(f"--baseline {path}: a stored baseline is used alone")
    return read_baseline(path).frozen()


def _show(results: Sequence["Result"]) -> None:
    """Print the results.

    One file is shown in full. Many get a row each, and then a history's last file, or the last file with a
    fault, is shown in full.
    """
    from edge.analysis.result import is_one_history
    from edge.analysis.timeline import milestones

    readable = [result for result in results if not result.refused]
    if len(results) > 1 and readable:
        levels = "velocity_mm_s", "acceleration_g"
        rows = ([r.path.name, r.status, r.rpm, *map(r.highest, levels), r.summary] for r in readable)
        print_table(["file", "status", "rpm", "mm/s", "g", "finding or reason"], rows)
    for milestone in milestones(results) if is_one_history(results) else ():
        console().print(f"{milestone.name}: first {milestone.when}", soft_wrap=True)
    faulty = [] if is_one_history(results) else [each for each in readable if each.diagnoses]
    for result in (faulty or readable)[-1:]:
        _show_one(result)
    for result in [each for each in readable if each.sweeps][-1:]:
        show_resonances(result, results)


def _show_one(result: "Result") -> None:
    from edge.analysis.result import FINDINGS_HEADER, LEVELS_HEADER
    from edge.diagnose import checks

    speed = f" at {result.rpm:.0f} rpm" if result.rpm else ""
    say = console().print
    say(f"{result.path}: {words(result.status)} ({result.seconds:.3g} s{speed})", soft_wrap=True)
    for diagnosis in result.worst_first:
        say(diagnosis.summary, soft_wrap=True)
    if result.diagnoses:
        print_table(FINDINGS_HEADER, result.finding_rows())
    if result.levels:
        print_table(LEVELS_HEADER, result.level_rows())
    for gap in result.not_assessed or [result.doubt] * (result.status == "not_assessed"):
        say(f"not assessed: {gap}", soft_wrap=True)
    for line in result.scope_lines:
        say(line, soft_wrap=True)
    for sign in result.to_watch:
        say(f"to watch: {sign}", soft_wrap=True)
    for note in result.notes:
        say(f"note: {note}", soft_wrap=True)
    for channel, each in result.checks.items():
        print_table(checks.HEADER, (row.cells for row in each.rows()), result.checks_title(channel))
    if result.checks:
        say(checks.LEGEND, soft_wrap=True)
