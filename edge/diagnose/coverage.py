"""Reports what is not watched."""

import math
from collections.abc import Sequence

from edge.config import Config
from edge.diagnose import words
from edge.diagnose.baseline import Baseline
from edge.diagnose.bearings.verdict import Verdict
from edge.diagnose.bearings.watch import why_unsearched
from edge.diagnose.clearing import is_reliable
from edge.diagnose.detect import DEADBAND
from edge.diagnose.findings import Findings
from edge.diagnose.frames import Frame
from edge.diagnose.limits import MARKED_SHARE
from edge.diagnose.measure import ISO_LOW_HZ
from edge.diagnose.sensor import Sensor
from edge.diagnose.sensors import CONDITIONS, OF_THE_SPECTRUM
from edge.diagnose.shaft_lines import OWN_GROUPS
from edge.diagnose.speed.state import Speed
from edge.dsp.levels import FEWEST_CYCLES, LOWEST_HZ, VELOCITY_TOP_HZ
from edge.records import Finding

TOLD_AFTER_S = 10.0
"""Convention. A speed may be unknown for this long unreported, as it is often lost for a frame or two."""
LONGEST_CHANGE_S = 240.0
"""Convention. The longest start or stop of a large fan."""


class Coverage:
    def __init__(self) -> None:
        self._whole_s = self._steady_s = -math.inf

    def add(
        self,
        findings: Findings,
        frame: Frame,
        speed: Speed,
        sensors: Sequence[Sensor],
        config: Config,
        baseline: Baseline,
    ) -> tuple[str, ...]:
        """Note all that was not assessed in `findings`, and return what has been unwatched for a while."""
        _add_inputs(findings, frame, speed, config.daq.lowest_hz)
        if speed.state != "changing" or self._steady_s == -math.inf:
            self._steady_s = frame.end_s
        if speed.state == "stopped":
            findings.mark_not_assessed("bearings and rotor: the fan is stopped")
            self._whole_s = frame.end_s
            return findings.not_assessed(only_unwatched=True)
        for sensor in sensors:
            _add_velocity(findings, sensor)
            if speed.state != "changing" and not sensor.channel.clipped:
                _add_bearings(findings, sensor, baseline.knows(sensor.channel.subject))
                _add_growth(findings, sensor, baseline)
                _add_high_levels(findings, sensor)
        _add_speed(findings, speed, bool(sensors), frame.end_s - self._steady_s > LONGEST_CHANGE_S)

        if unwatched := findings.not_assessed(only_unwatched=True):
            findings.found.append(
                Finding("unwatched", "unwatched", "physics", f"Not assessed: {'. '.join(unwatched)}.")
            )
        else:
            self._whole_s = frame.end_s
            if speed.state != "changing":
                findings.rule_out(["unwatched"], None)
        return unwatched if frame.end_s - self._whole_s > TOLD_AFTER_S else ()


def _add_inputs(findings: Findings, frame: Frame, speed: Speed, lowest_hz: float) -> None:
    for health in frame.sensors:
        if not health.trusted and health.condition not in OF_THE_SPECTRUM:
            findings.mark_not_assessed(
                f"{{}}: the sensor is {health.condition.replace('_', '-')}", health.channel
            )
    for label in frame.plant.missing:
        findings.mark_not_assessed(
            f"{label}: no good value comes from the plant; check its source", unwatched=True
        )
    if lowest_hz > LOWEST_HZ:
        what = f"vibration below {lowest_hz:g} Hz: the input does not pass it (daq.lowest_hz)"
        findings.mark_not_assessed(what, unwatched=0 < (speed.hz or 0) < lowest_hz)


def _add_velocity(findings: Findings, sensor: Sensor) -> None:
    channel, top_hz = sensor.channel, sensor.channel.spectrum.top_hz
    if not channel.calibrated:
        findings.mark_not_assessed("velocity on {}: the unit is not g or m/s2; give --unit", channel.name)
    elif channel.velocity is None:
        needs = f"{FEWEST_CYCLES / ISO_LOW_HZ:g} s of signal, sampled at {20 * ISO_LOW_HZ:g} Hz or more"
        findings.mark_not_assessed(f"velocity on {{}}: it needs {needs}", channel.name)
    elif top_hz < VELOCITY_TOP_HZ:
        findings.mark_not_assessed(f"velocity above {top_hz:.0f} Hz: the sample rate is too low")
    elif channel.low_hz > LOWEST_HZ:
        needs = f"{FEWEST_CYCLES / LOWEST_HZ:g} s of signal"
        findings.mark_not_assessed(f"velocity below {channel.low_hz:g} Hz: it needs {needs}")


def _add_bearings(findings: Findings, sensor: Sensor, has_baseline: bool) -> None:
    name, verdict = sensor.name, sensor.bearings
    if why := why_unsearched(sensor.channel, sensor.train):
        findings.mark_not_assessed(why, name, unwatched=True)
    if verdict:
        _add_faint_signs(findings, sensor, verdict)
    # Faint lines that come from another bearing's fault cast no doubt on this one.
    in_doubt = verdict and verdict.doubts and not any(claim.match for claim in sensor.claims)
    compared = has_baseline and not sensor.channel.moments.knocked
    if is_reliable(sensor) and ((verdict and not why) or compared) and not in_doubt:
        findings.examined.add(name)


def _add_faint_signs(findings: Findings, sensor: Sensor, verdict: Verdict) -> None:
    name = sensor.name
    for kind in sorted(verdict.hidden):
        findings.mark_not_assessed(f"{kind} on {{}}: its line is hidden by another, or beyond the band", name)
    if not verdict.impulsive:
        findings.to_watch += [words.to_watch(sensor, match) for match in verdict.matches]
        for doubt in verdict.doubts:
            findings.mark_not_assessed(doubt, name)


def _add_growth(findings: Findings, sensor: Sensor, baseline: Baseline) -> None:
    name, known = sensor.name, baseline.knows(sensor.channel.subject)
    if faults := [claim.cause for claim in sensor.claims if claim.cause in CONDITIONS]:
        findings.mark_not_assessed(f"{{}}: the sensor {CONDITIONS[faults[0]][1]}", name)
    elif not is_reliable(sensor):
        what = "{}: it hears much less than it did; check its mounting, or log the work that explains this"
        findings.mark_not_assessed(what, name, unwatched=True)
    if baseline.in_use and not known:
        why = "it is still being learnt" if baseline.wanted_s else "it has nothing by that name and unit"
        findings.mark_not_assessed(f"change from the baseline on {{}}: {why}", name)
    if sensor.indicators.lines:
        if not (sensor.channel.calibrated or known):
            findings.mark_not_assessed("rotor and fan on {}: no unit and no baseline", name)
    elif sensor.speed.known:
        findings.mark_not_assessed("rotor and fan on {}: too little signal", name)


def _add_high_levels(findings: Findings, sensor: Sensor) -> None:
    """A fan that is close to a limit is not called healthy. A small line that has grown is worth watching."""
    for feature, each in sensor.checks.items():
        if not each.limit or feature in sensor.claimed or each.exceeded:
            continue
        if each.value >= (MARKED_SHARE if feature.measure == "acceleration" else DEADBAND) * each.limit:
            findings.examined.discard(sensor.name)
            findings.mark_not_assessed(
                f"the {feature} on {{}}: it is too near its limit to be healthy", sensor.name
            )
        elif feature.measure not in OWN_GROUPS or (each.growth or 0) < feature.row.margin:
            continue
        findings.to_watch.append(words.near_its_limit(sensor, each))


def _add_speed(findings: Findings, speed: Speed, has_signal: bool, endless: bool) -> None:
    sources = speed.estimate.sources
    if speed.estimate.problem:
        findings.mark_not_assessed(speed.estimate.problem, unwatched=True)
    if speed.state == "changing":
        advice = "; steady the drive, or fit a tachometer" * endless
        findings.mark_not_assessed(f"bearings and rotor: the speed is changing{advice}", unwatched=endless)
    if speed.state != "unknown" or not has_signal:
        return
    if not speed.hz:
        what = "bearings and rotor: no speed; give --rpm or machine.rpm"
    elif sources.vibration_rpm:
        what = (
            f"bearings and rotor: the shaft seems to turn at about {sources.vibration_rpm:.0f} rpm, not near"
            f" {sources.configured_rpm or 0:.0f}; correct --rpm or machine.rpm"
        )
        findings.examined.clear()
    else:
        what = "rotor and fan: no shaft line was found near the speed given; check machine.rpm"
        what += ", or fit a tachometer"
    findings.mark_not_assessed(what, unwatched=True)
