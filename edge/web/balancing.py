"""A correction as a sheet for the fitter: what to add, where, and what to expect."""

from collections.abc import Mapping, Sequence

from edge.config import Config
from edge.diagnose.limits import limits_of
from edge.diagnose.scope import machine_at
from edge.dynamics.balancing import (
    Correction,
    degrees,
    in_words,
    mass_in_words,
    split_between_blades,
    usual_trial_g,
)
from edge.dynamics.runs import Run
from edge.web.figure import GRID, Figure, Spec, new_layout, packed, text
from edge.web.parts import Cell, Part, Section, Summary, Table
from edge.web.plots import COLOURS, SYMBOLS
from edge.wording import number

CONVENTION = "Angles count from blade 1, against the turning. Fit each weight at its trial weight's radius."
POOR_SHARE = 0.3
"""A correction that leaves more than this share of the 1× comes with a warning."""


def on_blades(weight_g: complex, run: Run, config: Config) -> list[tuple[int, complex]]:
    """The weight as two on the blades of the rotor that was measured. Another rotor has other blades."""
    return split_between_blades(weight_g, machine_at(config, run.channels[0]).blades or 0)


def is_as_new(run: Run, config: Config) -> bool:
    limits_mm_s = [limits_of(config, name).mm_s.as_new for name in run.channels]
    return run.calibrated and bool((abs(run.vectors) <= limits_mm_s).all())


def trial_instructions(first: Run) -> list[str]:
    return [
        "Next: stop and lock out the fan, and fit a trial weight. At a radius of 1 m, a usual one is"
        f" {mass_in_words(usual_trial_g(first.rpm, rotor_kg=100, radius_m=1))} for each 100 kg of rotor.",
        "Then start the fan, and run this command with --weight GRAMS@DEGREES.",
    ]


def instructions(correction: Correction, after_trials: bool, config: Config) -> list[str]:
    run = correction.run
    needless = not after_trials and is_as_new(run, config)
    lines = ["Take every trial weight off."] * after_trials
    lines += ["The 1× is within the as-new limit, so this trim may be left out."] * needless
    for plane, weight_g in enumerate(correction.weights_g, 1):
        split = [f"{mass_in_words(part)} on blade {n}" for n, part in on_blades(weight_g, run, config)]
        lines.append(
            f"Plane {plane}: add {in_words(weight_g)}" + f", or {' and '.join(split)}" * bool(split) + "."
        )
    lines += [CONVENTION, f"Expect about {correction.left_share:.0%} of the 1× to be left."]
    if correction.left_share > POOR_SHARE and not needless:
        other = "Try two planes, or look" if len(correction.weights_g) == 1 else "Look"
        lines.append(f"That is a poor result. {other} for misalignment, a bent shaft or a loose foot.")
    return lines


def vectors_table(runs: Sequence[Run], correction: Correction | None) -> Table:
    unit = "mm/s" if runs[0].calibrated else "unit unknown"
    columns: dict[str, list[Cell]] = {"sensor": [*runs[0].channels, "speed, rpm"]}
    for name, run in _named(runs).items():
        columns[name] = [
            *(f"{number(abs(v))} at {round(degrees(v)) % 360}°" for v in run.vectors),
            number(run.rpm),
        ]
    if correction:
        columns["expected"] = [*map(number, correction.expected), number(runs[0].rpm)]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(list(columns), rows, f"The 1× vector, {unit}")


def sections(
    runs: Sequence[Run], trials_g: Sequence[complex], correction: Correction, config: Config
) -> list[Section]:
    lines = instructions(correction, bool(trials_g), config)
    unit = "mm/s" if runs[0].calibrated else "unit unknown"
    figures: list[Part] = []
    for plane, weight_g in enumerate(correction.weights_g):
        weights = {"Correction": weight_g} | ({"Trial weight": trials_g[plane]} if trials_g else {})
        weights |= {f"On blade {blade}": part for blade, part in on_blades(weight_g, runs[0], config)}
        note = "As seen from the side where the rotor turns anticlockwise."
        figures.append(_polar(f"Plane {plane + 1}: weights", weights, "g", note))
    for row, channel in enumerate(runs[0].channels):
        vectors = {name.capitalize(): run.vectors[row] for name, run in _named(runs).items()}
        figures.append(_polar(f"{channel}: 1× vector", vectors, unit, "The angle is the phase lag."))
    return [Section("", [Summary(" ".join(lines)), vectors_table(runs, correction), *figures])]


def _named(runs: Sequence[Run]) -> dict[str, Run]:
    return {f"trial {plane}" if plane else "first": run for plane, run in enumerate(runs)}


def _polar(title: str, vectors: Mapping[str, complex], unit: str, note: str) -> Figure:
    data: list[Spec] = [
        {
            "type": "scatterpolar",
            "name": text(f"{name}: {number(abs(vector))} {unit} at {round(degrees(vector)) % 360}°"),
            "r": packed([0, abs(vector)]),
            "theta": packed([degrees(vector)] * 2),
            "mode": "lines+markers",
            "line": {"color": colour, "width": 2},
            "marker": {"symbol": symbol, "size": [0, 9]},
            "hoverinfo": "skip",
        }
        for (name, vector), colour, symbol in zip(vectors.items(), COLOURS, SYMBOLS, strict=False)
    ]
    layout = new_layout("", "", legend=True) | {
        "height": 430,
        "margin": {"l": 40, "r": 40, "t": 30, "b": 130},
    }
    layout["polar"] = {
        "angularaxis": {"direction": "clockwise", "rotation": 90, "dtick": 30, "gridcolor": GRID},
        "radialaxis": {"rangemode": "tozero", "gridcolor": GRID, "nticks": 5},
    }
    return Figure(title, data, layout, note=note)
