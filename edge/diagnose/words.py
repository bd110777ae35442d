"""The evidence in sentences. They are for people: no code reads them."""

from collections.abc import Sequence

import numpy as np

from edge.diagnose.bearings.verdict import HarmonicMatch, Verdict
from edge.diagnose.detect import Check
from edge.diagnose.drivetrain import SHORT_NAMES
from edge.diagnose.sensor import Claim, Sensor
from edge.diagnose.sensors import CONDITIONS
from edge.diagnose.tones import Tone
from edge.dsp.envelope import Modulation
from edge.dsp.levels import velocity_weights
from edge.dsp.shaft import between_bins
from edge.dsp.spectra import Floats
from edge.records import Line
from edge.wording import words

Evidence = tuple[str, tuple[Line, ...]]
BY_HAND = "This may be true vibration: measure by hand now."
MOST_TOLD = 3


def of_claim(sensor: Sensor, claim: Claim) -> Evidence:
    if claim.match and sensor.bearings:
        return _of_match(sensor, sensor.bearings, claim.match, claim.supports)
    if claim.cause in CONDITIONS:
        lost = (f"Its {each.feature} is {each.share_left:.0%} of the usual." for each in claim.checks)
        return " ".join(
            [f"{sensor.name} {CONDITIONS[claim.cause][1]}.", *lost, claim.signs, BY_HAND * claim.in_doubt]
        ).strip(), ()
    evidence, lines = of_checks(sensor, claim.checks, claim.tones)
    return evidence if claim.supports else f"{evidence} {claim.signs}".strip(), lines


def of_checks(sensor: Sensor, checks: Sequence[Check], tones: Sequence[Tone] = ()) -> Evidence:
    """The parts come before the sums that they are in. Bands that hold the same line count once."""
    parts = [
        each for each in checks if each.feature.group != "overall" and each.feature.measure != "peak_high"
    ]
    told: dict[str, str] = {}
    marks = [_mark(sensor, tone.hz) for tone in tones]
    for each in parts or checks:
        line_hz = None if tones else _line_in(sensor, each)
        what = f"a line at {_place(sensor, line_hz)}" if line_hz else _with_tones(sensor, each, tones)
        if what not in told and len(told) < MOST_TOLD:
            told[what] = f"{what}: {_size(sensor, each)}"
            marks += [_mark(sensor, line_hz)] if line_hz else []
    return " ".join(f"{each[0].upper()}{each[1:]}." for each in told.values()), tuple(marks)


def _with_tones(sensor: Sensor, check: Check, tones: Sequence[Tone]) -> str:
    """The indicator's name, and where those of the `tones` lie that are part of it."""
    lines = sensor.tones(check.feature.measure)
    places = [_place(sensor, tone.hz) for tone in tones if tone in lines or not lines]
    return f"the {str(check.feature).removeprefix('the ')}" + f" at {', '.join(places[:5])}" * bool(places)


def over_the_limit(sensor: Sensor, most: float) -> Evidence:
    channel = sensor.channel
    hz, share = _largest(sensor, _as_velocity(sensor, sensor.indicators.power))
    where = (
        f"The largest line is at {_place(sensor, hz)}"
        if share > 0.25
        else f"Most of it is noise near {hz:.0f} Hz"
    )
    doubts = f" The sensor is in doubt. {BY_HAND}" * any(claim.in_doubt for claim in sensor.claims)
    evidence = (
        f"Velocity from {channel.low_hz:g} Hz is {'at least ' * channel.clipped}{sensor.velocity:.1f} mm/s"
        f" RMS, against {most:g} ({sensor.limits.source}). {where}.{doubts}"
    )
    return evidence.strip(), (_mark(sensor, hz),)


def near_its_limit(sensor: Sensor, check: Check) -> str:
    return f"{sensor.name}: the {check.feature} is {_size(sensor, check)}, which is no fault yet"


def unseen(signs: str | None) -> str:
    whose = f"{signs} These signs" if signs else "The signs of this damage"
    return f"{whose} cannot be seen now, but nothing shows that it was repaired."


def high_frequencies(sensor: Sensor, hot: bool) -> str:
    against = f", {sensor.growth:.1f} times the baseline" if sensor.growth else ""
    level = f"High-frequency vibration is {_acceleration(sensor, sensor.channel.envelope)} RMS{against}."
    return level + " The bearing is hot too." * hot


def of_entropy(check: Check) -> str:
    kind = "random" if check.value > (check.usual or 0) else "regular"
    return (
        f"The vibration has become more {kind} than in the baseline, though its levels have not changed."
        f" Its entropy ({check.feature}) is {check.value:.2f}, against the usual {check.usual:.2f}."
    )


def to_watch(sensor: Sensor, match: HarmonicMatch) -> str:
    near = f", near the {words(match.kind)} frequency" if match.defect else ""
    spin = f", so with a spin of {match.family.hz / 2:.1f} Hz" * (match.kind == "ball")
    return f"{sensor.name}: a faint family of lines at {_rate(sensor, match.family.hz)}{near}{spin}"


def _size(sensor: Sensor, check: Check) -> str:
    def quoted(value: float) -> str:
        if check.feature.row.quantity == "acceleration":
            return _acceleration(sensor, value)
        return f"{value:.3g}" + " mm/s" * (
            sensor.channel.calibrated and check.feature.row.quantity == "velocity"
        )

    facts = [quoted(check.value)]
    facts += [f"against a limit of {quoted(check.limit)}"] if check.limit and check.over_limit else []
    facts += [f"{check.growth:.1f} times the baseline"] if check.growth else []
    if check.feature.measure == "impacts":
        facts += ["where steady noise has 2. Sharp impacts keep coming, at no defect's rate"]
    return ", ".join(facts)


def _acceleration(sensor: Sensor, value: float) -> str:
    in_g = sensor.channel.in_g(value)
    return f"{in_g:.3g} g" if in_g else f"{value:.3g} {sensor.channel.unit}".rstrip()


def _line_in(sensor: Sensor, check: Check) -> float | None:
    """The frequency of the one line that holds most of an indicator's power, if there is one."""
    feature, parts, step_hz = check.feature, sensor.indicators, sensor.channel.spectrum.step_hz
    if tones := sensor.tones(feature.measure):
        largest = max(tones, key=lambda tone: tone.rms)
        return largest.hz if largest.clear and 2 * largest.rms**2 > check.value**2 else None
    if feature.measure == "octave":
        hz = step_hz * np.arange(len(parts.banded))
        power = parts.banded * (hz > feature.at / 2) * (hz < 2 * feature.at)
    elif feature.measure in ("peaks", "velocity"):
        power = _as_velocity(sensor, parts.peaks if feature.measure == "peaks" else parts.power)
    else:
        return None
    line_hz, share = _largest(sensor, power)
    return line_hz if share > 0.5 else None


def _as_velocity(sensor: Sensor, power: Floats) -> Floats:
    spectrum = sensor.channel.spectrum
    weights = velocity_weights(len(spectrum.bins), spectrum.step_hz, sensor.channel.low_hz)[: len(power)]
    return power[: len(weights)] * weights


def _largest(sensor: Sensor, power: Floats) -> tuple[float, float]:
    """The highest peak's frequency, and its share of all the power."""
    at = min(max(int(power.argmax()), 2), len(power) - 3)
    hz = float(between_bins(power, np.array([at]))[0]) * sensor.channel.spectrum.step_hz
    return hz, float(power[at - 2 : at + 3].sum() / (power.sum() or 1))


def _name(sensor: Sensor, hz: float) -> str | None:
    if not (sensor.train and sensor.speed.known):
        return None
    name = sensor.train.name_of(hz, sensor.channel.spectrum.step_hz + 0.002 * hz)
    return name or f"{hz / sensor.train.shaft_hz:.3g}×"


def _place(sensor: Sensor, hz: float) -> str:
    name = _name(sensor, hz)
    return f"{hz:.1f} Hz" + (f" ({name}{' shaft' * name.endswith('×')})" if name else "")


def _mark(sensor: Sensor, hz: float) -> Line:
    name = _name(sensor, hz) or "not identified"
    return Line({"blade pass": "BPF", "gear mesh": "GMF"}.get(name, name), hz, "velocity")


def _rate(sensor: Sensor, hz: float) -> str:
    return f"{hz:.1f} Hz" + (f" ({hz / sensor.train.shaft_hz:.3f}× shaft)" if sensor.train else "")


def _of_match(sensor: Sensor, verdict: Verdict, match: HarmonicMatch, elsewhere: bool) -> Evidence:
    family, envelope, short = match.family, verdict.envelope, SHORT_NAMES.get(match.kind, "f")
    low_hz, high_hz = envelope.bands_hz[family.row]
    shown = [order for order in family.harmonics if family.depths[family.row, order - 1]]
    marks = [_depth(f"{k}×{short}".removeprefix("1×"), k * family.hz, envelope, family.row) for k in shown]
    whose = "as they do more strongly at another sensor" if elsewhere else _whose(sensor, match)
    evidence = (
        f"Impacts repeat at {_rate(sensor, family.hz)}, {whose}."
        f" In the envelope of {low_hz:.0f}-{high_hz:.0f} Hz, averaged over {verdict.seconds:.3g} s,"
        f" harmonics {', '.join(map(str, shown))} have depths {', '.join(f'{m.height:.2f}' for m in marks)}"
    )
    if family.smeared:
        evidence += ", in bursts, with the cage's sidebands"
    elif family.sidebands:
        evidence += f", with sidebands {family.spacing_hz:.1f} Hz apart"
        marks += [
            _depth(f"{k:+d}", family.hz + k * family.spacing_hz, envelope, family.row)
            for k in family.sidebands
        ]
    evidence += " (0 is steady noise, 2 is impacts alone)."
    if match.grown:
        evidence += f" That is {match.grown:.1f} times as deep as in the baseline."
    return evidence, tuple(marks)


def _whose(sensor: Sensor, match: HarmonicMatch) -> str:
    defect, bearings = match.defect, sensor.train.bearings if sensor.train else ()
    if defect and defect.tolerance:
        either = ". Its sidebands say so, but with strong unbalance it may be the outer race"
        return (
            f"within the range estimated for the {words(defect.kind)} of a {defect.bearing.name}"
            + either * (defect.kind == "inner_race" and _may_be_outer(sensor, match.family.hz))
        )
    if defect:
        which = f" of the {defect.bearing.name}" if bearings[1:] else ""
        return f"{match.family.hz / defect.hz - 1:+z.1%} from the {words(defect.kind)} frequency{which}"
    if match.grown:
        return "too faintly to be all that has changed"
    if bearings:
        return "which matches no defect of this bearing. Check the speed and the bearing that were given"
    return "as a damaged bearing's do. Give the bearing to have the defect named"


def _may_be_outer(sensor: Sensor, hz: float) -> bool:
    outer = (each for each in sensor.train.defects if each.kind == "outer_race") if sensor.train else ()
    return any(abs(hz / each.hz - 1) <= each.tolerance for each in outer)


def _depth(name: str, hz: float, envelope: Modulation, row: int) -> Line:
    at = round(hz / envelope.step_hz)
    height = float(envelope.power[row, max(at - 1, 0) : at + 2].max(initial=0)) ** 0.5
    return Line(name, hz, "envelope", envelope.bands_hz[row], height)
