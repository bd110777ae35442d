"""Stall: a cell of separated air turns below shaft speed, or the whole flow surges."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from edge.diagnose.baseline.features import FLOW_OCTAVES_HZ, HIGH_OCTAVES_HZ, Feature
from edge.diagnose.bearings.families import SLIP
from edge.diagnose.detect import PLAIN, Check, check
from edge.diagnose.faults import Fault
from edge.diagnose.faults.whirl import is_whirl
from edge.diagnose.indicators import PEAKS, SUBSYNCHRONOUS
from edge.diagnose.measure import FLOW
from edge.diagnose.passing import outside_lines
from edge.diagnose.record import PLAIN_CHANGE
from edge.diagnose.sensor import NEIGHBOUR_SHARE, Claim, Sensor
from edge.diagnose.shaft_lines import DOMINANT, has_half_orders
from edge.diagnose.speed.noise import NOISY
from edge.diagnose.tones import PROMINENT, Tone, together
from edge.dsp.levels import LOWEST_HZ, levels_in_time
from edge.dsp.spectra import highest_prominence

SPREAD = 0.06
"""Derived: a steady line has less than this share of its power outside its three bins."""
MOVED = 0.004
"""Derived: a motor holds its speed better than this share from one frame to the next."""
SURGE = 3.0
"""Tuned. In surge, the flow noise's loudest moment is this many times its quietest. Gusts stay under 2."""
LOUD_AIR = 0.1
"""Convention. Bursts of flow noise under this share of the acceleration limit are too small to be surge."""
MOMENTS = 32
"""Derived: in a frame of 4 s, three moments for each swing of the fastest surge."""
CELL_ORDERS = (0.3, 0.85)
"""Convention. A stall cell turns within these orders."""
USUAL_CELL_ORDER = 0.52
"""Convention. Most cells turn faster than this. Cages, oil whirl and a loose part's half order are slower."""
PULSATION = Feature("pulsation")
_UNPROVEN = "A stall cell turns at such a rate. No baseline shows whether the flow noise has grown."


def checks(sensor: Sensor) -> Iterator[Check]:
    """With no baseline of the flow noise, only its swing shows surge. Noise that is small does not count."""
    channel, limits = sensor.channel, sensor.limits
    if sensor.growth_of(FLOW) or not channel.calibrated or channel.low_hz > LOWEST_HZ:
        return
    quiet, loud = _flow_moments(sensor)
    large = (channel.in_g(loud) or 0) > LOUD_AIR * limits.acceleration_g
    if large or outside_lines(sensor) > NEIGHBOUR_SHARE * limits.mm_s.alarm:
        yield check(PULSATION, loud / quiet, None, SURGE)


def rule(sensor: Sensor, others: Sequence[Sensor]) -> Iterator[Claim]:
    """Impacts raise the flow noise too, and strike hardest once in each turn of a damaged cage."""
    if not sensor.unexplained:
        return
    impacts = any(each.hears_impacts for each in (sensor, *others)) or _is_rough(sensor)
    flow, peaks = sensor.growth_of(FLOW), tuple(sensor.tones("subsynchronous"))
    noisy = f"The flow noise has grown {flow:.1f}-fold." if flow and flow >= NOISY else ""
    if (checks := sensor.exceeding("peaks")) and _is_a_cell(sensor, peaks[0], impacts):
        if signs := _signs_of_a_cell(sensor, peaks[0], noisy, impacts):
            cell = sensor.checks[SUBSYNCHRONOUS]._replace(strength=checks[0].strength)
            yield _claim(sensor, sensor.claim("stall", [cell], tones=peaks, signs=signs))
    elif (noisy or (not flow and sensor.exceeding("flow"))) and _surges(sensor):
        signs = f"{noisy} The air's noise comes in bursts.".strip()
        yield _claim(sensor, sensor.claim("stall", sensor.unexplained[:1], signs=signs))


def _signs_of_a_cell(sensor: Sensor, peak: Tone, noisy: str, impacts: bool) -> str:
    """A neighbour's line is steady, and brings no flow noise. Nor is it ever over the alarm limit."""
    unsteady = "Its rate wanders, as a stall cell's does. " * wanders(sensor, peak)
    if noisy:
        return unsteady + noisy if unsteady or not (impacts or _came_before_the_noise(sensor, peak)) else ""
    if _was_heard_without(sensor) or is_whirl(sensor):
        return ""
    return unsteady or _UNPROVEN * (not impacts and _is_a_large_cell(sensor, peak))


def _came_before_the_noise(sensor: Sensor, peak: Tone) -> bool:
    """Whether the line was as large while the flow noise was usual. A cell and its noise grow together."""
    before, step_hz = sensor.record.recent.peak_in_calm_air, sensor.channel.spectrum.step_hz
    return bool(before and abs(peak.hz - before.hz) < step_hz and peak.rms < PLAIN_CHANGE * before.rms)


def _was_heard_without(sensor: Sensor) -> bool:
    """Whether the flow noise was learnt at a time when the fan had no such line."""
    return bool(sensor.growth_of(FLOW) and PEAKS in sensor.reference and sensor.reference[PEAKS].settled)


def may_be_stalled(sensor: Sensor) -> bool:
    """Whether stall is in alarm, or a line with no name may be a cell. The noise is then not healthy."""
    if "stall" in sensor.alarmed:
        return True
    peaks = sensor.tones("subsynchronous") if sensor.exceeding("peaks") else ()
    return any(each.clear and CELL_ORDERS[0] < each.hz / sensor.shaft_hz < CELL_ORDERS[1] for each in peaks)


def _is_a_large_cell(sensor: Sensor, peak: Tone) -> bool:
    """A cell is a narrow pulse, so it has a second harmonic."""
    step_hz, belt_hz = sensor.channel.spectrum.step_hz, sensor.train and sensor.train.belt_hz
    usual = USUAL_CELL_ORDER < peak.hz / sensor.shaft_hz < CELL_ORDERS[1]
    if not usual or (belt_hz and abs(math.remainder(peak.hz, belt_hz)) < step_hz):
        return False
    second = highest_prominence([sensor.channel.spectrum], 4 * peak.hz)[round(2 * peak.hz / step_hz)]
    return bool(second > PROMINENT) and (sensor.channel.in_mm_s(peak.rms) or 0) > sensor.limits.mm_s.alarm


def _is_a_cell(sensor: Sensor, peak: Tone, impacts: bool) -> bool:
    rest = max(sensor.velocity**2 - together(sensor.tones("order1")) ** 2, 0) ** 0.5
    cages_hz = (each.hz for each in sensor.train.defects if each.kind == "cage") if sensor.train else ()
    of_a_cage = impacts and any(SLIP["cage"][0] <= peak.hz / hz <= SLIP["cage"][1] for hz in cages_hz)
    of_a_part = _is_a_parts_line(sensor, peak) and (impacts or (sensor.growth_of(FLOW) or 0) < NOISY)
    return (
        peak.clear and peak.rms > DOMINANT * rest and not (of_a_cage or of_a_part or has_half_orders(sensor))
    )


def _is_a_parts_line(sensor: Sensor, peak: Tone) -> bool:
    """Whether it lies at a slower shaft's 1×."""
    step_hz = sensor.channel.spectrum.step_hz
    shafts_hz = sensor.train.other_shafts_hz if sensor.train else ()
    return any(abs(peak.hz - hz) < step_hz for hz in shafts_hz)


def wanders(sensor: Sensor, peak: Tone) -> bool:
    last_hz, order = sensor.record.recent.subsynchronous_hz, peak.hz / (sensor.speed.hz or 1)
    unsteady = peak.spread > SPREAD or abs(peak.hz / (last_hz or peak.hz) - 1) > MOVED
    return unsteady and CELL_ORDERS[0] < order < CELL_ORDERS[1]


def _flow_moments(sensor: Sensor) -> tuple[float, float]:
    """The flow noise in its quiet moments and in its loud ones, without the few that knocks may fill."""
    spectrum = sensor.channel.spectrum
    gains = np.arange(min(int(HIGH_OCTAVES_HZ / spectrum.step_hz), len(spectrum.bins))) * spectrum.step_hz
    levels = levels_in_time(spectrum, (gains >= FLOW_OCTAVES_HZ).astype(np.float32), MOMENTS)
    quiet, loud = sensor.channel.scale * np.quantile(levels, (0.1, 0.85))
    return float(quiet), float(loud)


def _surges(sensor: Sensor) -> bool:
    """The blades' load or all of the air's noise swings. A blow is shorter, and has more high frequencies."""
    low, flow, high = (sensor.growth_of(band) for band in sensor.channel.floors)
    sharp = bool(sensor.bearings and sensor.bearings.impacts >= PLAIN)
    # A slow surge is nearly even within some frames, so it need show its bursts only once.
    quiet, loud = _flow_moments(sensor)
    if not (loud > SURGE * quiet or "stall" in sensor.record.recent.own_causes):
        return False
    if not (low and flow and high):
        return not sharp
    pulses = (sensor.growth_of(Feature("blade_pass")) or NOISY) > PLAIN_CHANGE
    broad = low > DOMINANT * flow > NOISY and high < PLAIN_CHANGE * flow and not sharp
    return broad or (pulses and high < NOISY)


def _is_rough(sensor: Sensor) -> bool:
    """The air's noise reaches the high frequencies too, but grows no more there than in its own band."""
    flow = sensor.growth_of(FLOW)
    return bool(sensor.growth and flow and sensor.growth >= PLAIN_CHANGE * flow)


def _claim(sensor: Sensor, claim: Claim) -> Claim:
    groups = "peaks", "low", "flow", "blade_pass", "harmonics", "other_shafts", "belt", "electrical"
    noise = () if _is_rough(sensor) else (each for each in sensor.features("high") if each.is_level)
    return replace(claim, features=claim.features.union(sensor.features(*groups), noise))


FAULT = Fault(10, rule, ("peaks", "flow"), checks=checks)
