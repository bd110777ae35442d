"""`fanwatch baseline`: learn, show and reset what healthy looks like, also while the daemon runs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import print_json, print_table
from edge.cli.state import who
from edge.errors import ConfigError, StateError
from edge.wording import duration

if TYPE_CHECKING:
    from edge.diagnose.baseline.features import Subject
    from edge.diagnose.baseline.learning import Baseline, OperatingState

app = Typer()
group = options.state_commands(
    "Learn, show and reset the baseline: the vibration of the healthy fan.", default="show"
)
app.add_typer(group, name="baseline")

Healthy = Annotated[list[str] | None, Argument(metavar="[FILE]...", help="Recordings of the healthy fan.")]
Hours = Annotated[float | None, Option(help="Hours of steady running to learn from, at each speed.")]


@group.command()
def learn(
    files: Healthy = None,
    hours: Hours = None,
    config_file: options.ConfigFile = None,
    state: options.StateFolder = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    as_json: options.Json = False,
) -> None:
    """Replace the baseline: from recordings, or else from the running fan, starting now."""
    from edge.commands import learn_again
    from edge.config import load_config, override
    from edge.config.bearing_options import with_bearing
    from edge.store.baseline import replace_baseline
    from edge.store.folder import state_folder
    from edge.store.maintenance import enter

    config = with_bearing(load_config(config_file), bearing, orders)
    config = override(config, machine={"rpm": rpm}, analysis={"baseline_hours": hours})
    folder = state_folder(config, state)
    if files:
        from edge.analysis.recordings import Job, learn_baseline
        from edge.diagnose.inputs import Choices
        from edge.formats import find_recordings

        if hours:
            raise ConfigError("--hours is for learning from the running fan; leave it out, or the files")
        job = Job(config, Choices(options.split_channels(channels), rate, unit))
        learnt = learn_baseline(find_recordings(files), job)
        replace_baseline(folder, learnt)
        enter(folder, "baseline_reset", "Learnt from recordings", who(None))
    else:
        learnt = learn_again(folder, config.analysis.baseline_hours, by=who(None))
    _show(folder, learnt, as_json)


@group.command("show")
def show(
    config_file: options.ConfigFile = None, state: options.StateFolder = None, as_json: options.Json = False
) -> None:
    """The speeds that have a baseline, and their limits."""
    from edge.config import load_config
    from edge.store.baseline import NAME, fresh_baseline, read_baseline
    from edge.store.folder import state_folder

    config = load_config(config_file)
    folder = state_folder(config, state)
    _show(
        folder, read_baseline(folder / NAME) if (folder / NAME).exists() else fresh_baseline(config), as_json
    )


@group.command()
def reset(
    config_file: options.ConfigFile = None, state: options.StateFolder = None, as_json: options.Json = False
) -> None:
    """Remove the baseline, and learn a new one. The old one is kept as baseline.previous.json."""
    from edge.config import load_config
    from edge.store.baseline import fresh_baseline, replace_baseline
    from edge.store.folder import state_folder
    from edge.store.maintenance import enter

    config = load_config(config_file)
    folder, fresh = state_folder(config, state), fresh_baseline(config)
    if not folder.is_dir():
        raise StateError(f"{folder}: no such state folder; give the daemon's --config or --state")
    replace_baseline(folder, fresh)
    enter(folder, "baseline_reset", "The baseline was forgotten", who(None))
    _show(folder, fresh, as_json)


def _rows(state: "OperatingState", subject: "Subject") -> Iterator[list[object]]:
    """Accelerations are in g, as on the page. A baseline keeps them in m/s2."""
    from edge.records import M_S2_PER_UNIT

    if subject.unit == "m/s2":
        units = {"velocity": ("mm/s", 1.0), "acceleration": ("g", M_S2_PER_UNIT["g"])}
    else:
        units = {"velocity": ("relative", 1.0), "acceleration": (subject.unit or "relative", 1.0)}
    units |= {"ratio": ("ratio", 1.0), "entropy": ("nat", 1.0)}
    for feature, band in state.bands(subject).items():
        further_scale = feature.measure == "entropy" and feature.at > 1
        if feature.measure not in ("octave", "vector") and not further_scale:
            unit, size = units[feature.row.quantity]
            yield [str(feature), *(each and each / size for each in band.in_units(feature).values()), unit]


def _names(folder: Path, baseline: "Baseline") -> dict[str, str]:
    """The sensors' names as they were given. A baseline of an earlier release has them only in lower case."""
    from edge.store.journal_file import read_saved_notes

    with suppress(StateError):
        return baseline.spellings | {
            name.casefold(): name for name in read_saved_notes(folder).get("channels", ())
        }
    return baseline.spellings


def _show(folder: Path, baseline: "Baseline", as_json: bool) -> None:
    states = sorted(baseline.states, key=lambda state: [part or 0 for part in state.point])
    if as_json:
        listed = [
            s.point._asdict() | {"status": s.status, "seconds": s.seconds, "limits": s.limits()}
            for s in states
        ]
        print_json({"folder": str(folder), "takes_new_speeds": baseline.open_s > 0, "states": listed})
        return
    names = _names(folder, baseline)
    for state in states:
        rpm, load, pitch_deg = state.point
        point = (f"{rpm:.0f} rpm" if rpm else "Unknown speed") + (
            f", load {load:g}" if load is not None else ""
        )
        point += f", pitch {pitch_deg:g}°" if pitch_deg is not None else ""
        print(f"{point}: {state.status}, from {duration(state.seconds)} of running")
        rows: list[list[object]] = []
        for subject, own in state.subjects.items():
            name = "entropy" if subject.unit is None else names.get(subject.name, subject.name)
            rows += [[name, *row] for row in _rows(state, subject)]
            if (seconds := max((each.seconds for each in own.values()), default=0)) < 0.9 * state.seconds:
                print(f"  {name}: only from {duration(seconds)}")
        if rows:
            print_table(["sensor", "feature", "low", "usual", "high", "unit"], rows)
    if not states:
        print(f"{folder}: no baseline.")
    elif any(state.limits() for state in states):
        print("--json also lists every octave and every scale of the entropy.")
    if baseline.open_s:
        print(
            f"The daemon learns {baseline.wanted_s / 3600:g} h of each speed that it meets in the next"
            f" {baseline.open_s / 86_400:.1f} days of running, while no fault is found."
        )
    else:
        print("New speeds are judged by their neighbours. `fanwatch baseline learn` starts again.")
