"""`fanwatch balance` and `fanwatch resonances`: what the 1× vector says about the rotor and its supports."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_error, print_json, print_table
from edge.cli.state import By, Note, named_folder, one_line, used_folder, who
from edge.errors import ConfigError

if TYPE_CHECKING:
    from edge.analysis.balancing import Step
    from edge.analysis.result import Result
    from edge.config import Config

app = Typer()

Runs = Annotated[
    list[Path] | None,
    Argument(metavar="[FIRST [TRIAL [TRIAL]]]", help="Recordings. With none, the running daemon measures."),
]
Weights = Annotated[
    list[str] | None,
    Option(metavar="GRAMS@DEGREES", help="A trial run's weight. Degrees count against the turning."),
]
Plane = Annotated[
    int | None, Option(min=1, max=2, help="The plane of the daemon's trial run. By default, 1.")
]
LeftOn = Annotated[bool, Option("--left-on", help="Plane 1's trial weight stayed on for plane 2's run.")]
Done = Annotated[bool, Option("--done", help="The correction is fitted: enter the work in the log.")]


@app.command()
def balance(
    files: Runs = None,
    weight: Weights = None,
    plane: Plane = None,
    left_on: LeftOn = False,
    done: Done = False,
    note: Note = None,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Find the weights that balance the rotor in one or two planes. It needs a tachometer.

    Give a first run and a trial run for each plane. Later, a first run alone gives a trim.
    """
    from edge.alarms.events import iso_utc
    from edge.analysis.balancing import RUN_S, Balancer
    from edge.config import load_config
    from edge.diagnose.inputs import Choices
    from edge.dynamics.balancing import parse_weight

    weights_g, config = [parse_weight(each) for each in weight or ()], load_config(config_file)
    if (done and (files or weight or report)) or (note and not done):
        raise ConfigError(
            "--done is a step of its own, after the weights are fitted, and --note goes with it"
        )
    if (plane and (files or not weight)) or (not files and len(weights_g) > 1):
        raise ConfigError("the daemon measures one trial run at a time: give one --weight and its --plane")
    if left_on and len(weights_g) != 2 and plane != 2:
        raise ConfigError("--left-on is only for the trial run of plane 2; leave it out")
    if files or done:
        folder = named_folder(config_file, state) if config_file or state or done else None
    else:
        folder = used_folder(config_file, state)
    balancer = Balancer(
        config, Choices(options.split_channels(channels), rate, unit), folder, who(by), left_on
    )
    if done:
        entry = balancer.finish(one_line(note))
        if as_json:
            return print_json({"utc": iso_utc(entry.utc_s), "kind": entry.kind, "text": entry.text})
        return print(f"Entered in the log: {entry.title}. {entry.text}")
    if files:
        step = balancer.from_recordings(files, weights_g)
    else:
        if sys.stderr.isatty():
            print(f"Measuring for {RUN_S:.0f} s.", file=sys.stderr)
        step = balancer.trial_run(plane or 1, weights_g[0]) if weights_g else balancer.first_run()
    if as_json:
        _print_objects(step, config)
    else:
        _show(step, config, live=not files, logged=bool(folder))
    for remark in filter(None, (step.remark, balancer.resonance_warning(step.runs[0]))):
        print_error(remark)
    if report and step.correction:
        from edge.web.balancing import sections
        from edge.web.report import write_report

        parts = sections(step.runs, step.weights_g, step.correction, config)
        write_report(report, f"{config.name}: balancing", parts)
    elif report:
        print_error(f"{report}: not written, as there is no correction yet")
    return None


@app.command()
def resonances(
    reset: Annotated[
        bool, Option("--reset", help="Compare only with starts and stops from now on, as after a repair.")
    ] = False,
    by: By = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """List the resonances that the daemon has found in starts and stops, and the speeds to skip."""
    import time

    from edge.dynamics.resonances import HEADER, skip_advice, warnings
    from edge.store.maintenance import LogEntry, add_entry
    from edge.store.sweeps import RESET, latest_steady_rpm, read_sweeps
    from edge.web.report import Section, write_report
    from edge.web.resonances import no_sweeps, stored_parts

    folder = used_folder(config_file, state)
    if reset:
        add_entry(folder, LogEntry(time.time(), RESET, by=who(by)))
    stored, rpm = read_sweeps(folder), latest_steady_rpm(folder)
    known = stored.resonances
    for problem in stored.problems:
        print_error(problem)
    if as_json:
        for each in known:
            print_json(each.as_json(rpm))
    else:
        if known:
            print_table(HEADER, [each.row() for each in known])
        advice = skip_advice(known, stored.compared) if stored.compared else no_sweeps(stored)
        print(*warnings(known, rpm), advice, sep="\n")
    if report:
        channels = list(dict.fromkeys(name for each in stored.sweeps for name in each.levels))
        write_report(report, "Resonances", [Section("", stored_parts(stored, channels, rpm))])


def show_resonances(result: "Result", results: Sequence["Result"]) -> None:
    """For `analyze`: what one of its recordings has shown."""
    from edge.analysis.resonances import sweeps_until
    from edge.dynamics.resonances import HEADER, known_resonances, skip_advice, warnings

    sweeps = list(sweeps_until(result, results).values())
    if known := known_resonances(sweeps):
        print_table(HEADER, [each.row() for each in known], f"Resonances in {result.path.name}")
    print(*warnings(known, None), skip_advice(known, sweeps), sep="\n")


def _print_objects(step: "Step", config: "Config") -> None:
    """One for each plane or, for a first run that gives no correction, one for the run."""
    from edge.dynamics.balancing import degrees
    from edge.web.balancing import on_blades

    def weight(grams: complex) -> dict[str, float]:
        return {"mass_g": float(f"{abs(grams):.5g}"), "angle_deg": degrees(grams)}

    about = {"rpm": round(step.runs[0].rpm, 1), "channels": _channels(step)}
    if not step.correction:
        return print_json(about)
    for plane, grams in enumerate(step.correction.weights_g, 1):
        split = [{"blade": blade} | weight(part) for blade, part in on_blades(grams, step.runs[0], config)]
        left = {"expected_share": round(step.correction.left_share, 3)}
        print_json({"plane": plane, **weight(grams), "blades": split} | left | about)
    return None


def _channels(step: "Step") -> list[dict[str, Any]]:
    from edge.dynamics.balancing import degrees

    run, correction = step.runs[0], step.correction
    return [
        {
            "name": name,
            "order1_mm_s": round(abs(vector), 4) if run.calibrated else None,
            "order1_deg": degrees(vector),
            "expected_mm_s": round(correction.expected[row], 4) if correction and run.calibrated else None,
        }
        for row, (name, vector) in enumerate(zip(run.channels, run.vectors, strict=True))
    ]


def _show(step: "Step", config: "Config", live: bool, logged: bool) -> None:
    from edge.web.balancing import instructions, trial_instructions, vectors_table

    table = vectors_table(step.runs, step.correction)
    print_table(table.header, table.rows, table.caption)
    if step.correction:
        print(*instructions(step.correction, bool(step.weights_g), config), sep="\n")
    else:
        print(*trial_instructions(step.runs[0]), sep="\n")
    if live and len(step.weights_g) == 1:
        print(
            "For two planes: move the trial weight to plane 2, and run this with --plane 2 and its --weight."
        )
    if step.correction and logged:
        print("When the weights are fitted, measure as in the first run. That gives a trim for what is left.")
        print("End the job with --done.")
