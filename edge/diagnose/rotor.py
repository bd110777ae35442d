"""Faults of the rotor, the fan and the gears.

Every sound machine shows these lines, so a pattern alone names nothing. It must also be large: against
the velocity limits, or against the same line in the baseline.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.diagnose.baseline import Departure
from edge.diagnose.bearings import Lines
from edge.diagnose.casebook import DEADBAND, Casebook
from edge.diagnose.drivetrain import Drivetrain
from edge.diagnose.limits import Boundaries
from edge.diagnose.orders import Orders, Tone, together
from edge.records import Line

KINDS = ("unbalance", "misalignment", "looseness", "blade_pass", "stall", "gear")
# The part of the alarm limit that each fault's lines may take alone.
ALLOWED = {"unbalance": 0.8, "misalignment": 0.5, "looseness": 0.4, "blade_pass": 0.6, "stall": 0.35}
MATERIAL = 0.35
"""A line below this part of the overall velocity is no fault, however much it has grown."""
SIDEBAND_RATIO = 1.4
"""Of a mesh line's sidebands to the line: twice its power."""
TOOTH_DEPTH = 0.7
"""Mean envelope depth of the first six harmonics, for a tooth that strikes once a turn."""


@dataclass(frozen=True, slots=True)
class Scene:
    """One channel. Velocities are in mm/s if there are `limits`, and else in no known unit.

    `rattled` says that a bearing's impacts are heard somewhere, which fill the spectrum with lines.
    """

    channel: str
    train: Drivetrain
    orders: Orders
    overall: float
    limits: Boundaries | None
    growth: Mapping[str, Departure]
    rattled: bool = False


def assess_rotor(book: Casebook, scene: Scene) -> None:
    orders, axial = scene.orders, scene.train.axial
    once, twice, slow = orders.shaft[1], orders.shaft.get(2), orders.slow
    largest = max(once.rms, twice.rms if twice else 0)
    rattle = [tone for tone in orders.harmonics() if tone.rms > 0.15 * largest]
    loose = len(rattle) >= 4 and together(rattle) > 0.5 * largest
    half = abs(slow.hz / once.hz - 0.5) < 0.03 and any(
        tone.clear and tone.rms > 0.1 * slow.rms
        for order, tone in orders.shaft.items()
        if order in (1.5, 2.5)
    )
    dominant = once.clear and once.rms > 0.7 * scene.overall and once.rms > 2 * (twice.rms if twice else 0)

    _judge(book, scene, "unbalance", "1× line", [once] * (dominant and not axial and not loose))
    if axial and dominant and not loose:
        _judge(book, scene, "misalignment", "1× line", [once], ALLOWED["unbalance"])
    else:
        skewed = twice and twice.clear and twice.rms > 0.5 * once.rms and not loose
        _judge(book, scene, "misalignment", "2× line", [twice] if twice and skewed else [])
    _judge(book, scene, "looseness", "higher harmonics", rattle * (loose or half))
    _judge(book, scene, "stall", "peak below shaft speed", [slow] * (slow.clear and not half))
    blades = orders.blade_pass
    _judge(book, scene, "blade_pass", "blade-pass line", [blades] if blades and blades.clear else [])


def _judge(
    book: Casebook, scene: Scene, kind: str, feature: str, tones: Sequence[Tone], allowed: float | None = None
) -> None:
    """`tones` are the fault's pattern, and empty where the spectrum does not show it."""
    size, limits, growth = together(list(tones)), scene.limits, scene.growth.get(feature)
    if not limits and not growth:
        return
    over = grown = limit = 0.0
    if limits and tones:
        limit = (allowed or ALLOWED[kind]) * limits.alarm
        # A fan that would pass as new has no fault, whatever its few mm/s are made of.
        over = size / limit if max(scene.overall, size) > limits.as_new else min(size / limit, DEADBAND)
    if growth and size > MATERIAL * scene.overall and (kind == "unbalance" or not scene.rattled):
        grown = growth.strength
    if not book.weigh(kind, scene.channel, max(over, grown)):
        return
    shaft_hz = scene.train.shaft_hz
    places = ", ".join(f"{tone.hz:.1f} Hz ({tone.hz / shaft_hz:.3g}×)" for tone in tones[:5])
    facts = [f"{size:.2f} mm/s against a limit of {limit:.2f}"] if limits else []
    facts += [f"{growth.ratio:.1f} times the baseline"] if growth else []
    facts += [f"the overall velocity is {scene.overall / size:.2f} times this"]
    where = " along the shaft" if scene.train.axial else ""
    evidence = f"The {feature}{where} at {places}: {'; '.join(facts)}."
    marks = [
        Line("BPF" if kind == "blade_pass" else f"{t.hz / shaft_hz:.3g}×", t.hz, "velocity") for t in tones
    ]
    book.report(kind, scene.channel, max(over, grown), evidence, marks)


def assess_gears(book: Casebook, scene: Scene, acceleration: float, lines: Lines | None) -> None:
    """`acceleration` is the channel's RMS, in its velocity's unit a second."""
    mesh, train = scene.orders.mesh, scene.train
    sidebands = [tone for tone in scene.orders.sidebands if tone.clear]
    cases = [(0.0, "", list[Line]())]
    if mesh and 2 * np.pi * mesh.hz * together([mesh, *sidebands]) > 0.2 * acceleration:
        marks = [
            Line("GMF", mesh.hz, "velocity"),
            *(Line(f"{t.hz - mesh.hz:+.0f} Hz", t.hz, "velocity") for t in sidebands),
        ]
        ratio = together(sidebands) / max(mesh.rms, 1e-30)
        told = (
            f"Gear mesh at {mesh.hz:.1f} Hz has {len(sidebands)} sidebands, {ratio:.2f} times its size in all"
        )
        if len(sidebands) >= 4 and mesh.clear:
            cases.append((ratio / SIDEBAND_RATIO, f"{told}.", marks))
        for feature, shown in (("gear-mesh line", mesh.clear), ("gear-mesh sidebands", len(sidebands) >= 2)):
            if shown and (growth := scene.growth.get(feature)):
                grown = f"{told}; the {feature}: {growth.ratio:.1f} times the baseline."
                cases.append((growth.strength, grown, marks))
    for gear_hz in train.gears_hz if lines and not scene.rattled else ():
        harmonics_hz = gear_hz * np.arange(1, 7.0)
        depth = float(lines.depths(harmonics_hz).mean()) if lines else 0.0
        told = (
            f"Impacts repeat once a turn of the gear at {60 * gear_hz:.0f} rpm, as a broken tooth's do:"
            f" six envelope harmonics have a mean depth of {depth:.2f}."
        )
        cases.append(
            (
                depth / TOOTH_DEPTH,
                told,
                [Line(f"{hz / gear_hz:.0f}×gear", hz, "envelope") for hz in harmonics_hz.tolist()],
            )
        )
    strength, evidence, marks = max(cases, key=lambda case: case[0])
    if book.weigh("gear", scene.channel, strength):
        book.report("gear", scene.channel, strength, evidence, marks)
