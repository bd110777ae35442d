"""How fast the fan turns, and whether it is stopped, changing speed or steady."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.config.machine import Machine
from edge.diagnose.drivetrain import supplies_hz
from edge.diagnose.frames import Frame, State
from edge.dsp.shaft import HARMONICS, Comb, Rotation, best_comb, from_harmonic, from_pulses
from edge.dsp.spectra import Floats, Spectrum
from edge.records import Samples

NEAR = (0.92, 1.04)
"""An induction motor runs up to 8 % under a nominal speed that was given without its slip."""
ON_A_DRIVE = (0.15, 1.25)
FEWEST_TURNS = 8
CHANGING = 0.04
LONGEST_CHANGE_S = 120.0
STOPPED_BELOW = 0.05
"""Of nominal speed."""
STOPPED_FALL, RUNNING_FALL = 15.0, 3.0
RUNNING_M_S2 = 0.5


@dataclass(frozen=True, slots=True)
class Speed:
    """`hz` was `measured`, or else is only what the settings or the drive say. `note` tells of trouble."""

    state: State
    hz: float | None = None
    measured: bool = False
    drift: float = 0.0
    warp: Samples | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True)
class Heard:
    """What the trusted channels offer. `level` is the highest RMS, in m/s2 if `calibrated`."""

    spectra: Sequence[Spectrum]
    level: float
    calibrated: bool


class SpeedWatch:
    """Believes the tachometer, then the signal near the drive's speed, then the signal near nominal."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._frame: Frame | None = None
        self._last = Speed("unknown")
        self._running_level = self._level = 0.0
        self._firm_s = -math.inf

    def follow(self, frame: Frame, heard: Heard) -> Speed:
        before = self._frame
        if not before or before.stream != frame.stream or frame.end_s - before.end_s > 1.5 * frame.span_s:
            self._last, self._firm_s = Speed("unknown"), -math.inf
        speed, last = self._measure(frame, heard), self._last
        if speed.state == "steady" and speed.hz:
            comparable = last.hz and last.measured == speed.measured and last.state != "unknown"
            moved = abs(speed.hz / last.hz - 1) if comparable and last.hz else 0.0
            # Vibration goes with the square of speed. If it stayed as it was, so did the speed.
            felt = abs(heard.level - self._level) >= CHANGING * heard.level
            if max(moved * felt, speed.drift) > CHANGING or last.state == "stopped":
                speed = replace(speed, state="changing")
            elif speed.measured and heard.spectra:
                # It falls slowly, so that a fan which coasts down is still compared with its running self.
                self._running_level = max(min(heard.level, 2 * self._running_level or math.inf),
                                          0.99 * self._running_level)  # fmt: skip
        self._frame, self._last, self._level = frame, speed, heard.level
        return speed

    def _measure(self, frame: Frame, heard: Heard) -> Speed:
        machine, note = self._machine, None
        nominal_hz = (machine.rpm or frame.stream.rpm or 0) / 60
        if frame.tachometer is not None:
            pulses = from_pulses(frame.tachometer, frame.stream.rate_hz, machine.pulses_per_turn)
            if pulses and (not nominal_hz or pulses.hz < 1.5 * nominal_hz):
                self._firm_s = frame.end_s
                if pulses.hz < STOPPED_BELOW * nominal_hz:
                    return Speed("stopped", 0.0, note=f"The tachometer shows {60 * pulses.hz:.0f} rpm.")
                return _measured(pulses)
            note = "the tachometer: " + (
                f"it shows {60 * pulses.hz:.0f} rpm; check machine.pulses_per_turn"
                if pulses
                else "it gives no regular pulses"
            )
        drive_hz = None if frame.drive_rpm is None else abs(frame.drive_rpm) / 60
        driven = drive_hz is not None and drive_hz > STOPPED_BELOW * nominal_hz
        expected_hz = drive_hz if driven and drive_hz else nominal_hz or (self._last.hz or 0)
        comb = self._search(heard.spectra, expected_hz)
        firm = comb is not None and len(comb.harmonics) >= 3
        why = None if firm or driven else self._stopped(frame, heard, drive_hz, comb)
        if why or (frame.still and not driven):
            return Speed("stopped", 0.0, note=why)
        if comb:
            self._firm_s = frame.end_s if firm else self._firm_s
            return replace(_measured(_track(heard.spectra, comb)), note=note)
        if driven:
            return Speed("steady", drive_hz, note=note)
        # Lines that were plain a moment ago have been smeared by a change of speed.
        smeared = heard.spectra and frame.end_s - self._firm_s < LONGEST_CHANGE_S
        if self._last.state == "stopped":
            self._firm_s = frame.end_s
        if (smeared and not 0.8 < heard.level / (self._running_level or math.inf) < 1.25) or (
            self._last.state == "stopped" and heard.spectra
        ):
            return Speed("changing", note=note)
        return Speed("unknown", nominal_hz or None, note=note)

    def _stopped(self, frame: Frame, heard: Heard, drive_hz: float | None, comb: Comb | None) -> str | None:
        """A silent tachometer or a drive at zero is not believed against a fan that shakes as before."""
        known = self._running_level
        if known:
            quiet = heard.level < known / RUNNING_FALL
        else:
            quiet = not comb and (heard.level < RUNNING_M_S2 if heard.calibrated else drive_hz is not None)
        if drive_hz is not None and quiet:
            return f"The drive reports {60 * drive_hz:.0f} rpm."
        if frame.tachometer is not None and quiet and (heard.spectra or known):
            return "The tachometer gives no pulses, and the vibration is low."
        if heard.spectra and not comb and heard.level < known / STOPPED_FALL:
            return f"The shaft's lines are gone, and vibration is {heard.level / known:.0%} of what it was."
        return None

    def _search(self, spectra: Sequence[Spectrum], expected_hz: float) -> Comb | None:
        if not spectra or expected_hz < FEWEST_TURNS * spectra[0].step_hz:
            return None
        step_hz, blades = spectra[0].step_hz, self._machine.blades or 0
        top_hz = ON_A_DRIVE[1] * expected_hz * max(HARMONICS, blades) + 48 * step_hz
        prominence = np.max([spectrum.prominence(top_hz) for spectrum in spectra], axis=0)
        near = near_comb(prominence, step_hz, expected_hz, self._machine)

        # Far from the expected speed, only the largest velocity line can be the shaft's.
        first = max(int(ON_A_DRIVE[0] * expected_hz / step_hz), FEWEST_TURNS)
        bins = np.arange(first, min(int(ON_A_DRIVE[1] * expected_hz / step_hz), len(prominence)))
        if not len(bins):
            return near
        velocity = sum(spectrum.power[bins] for spectrum in spectra) / bins**2
        largest_hz = float(bins[np.argmax(velocity)]) * step_hz
        if NEAR[0] <= largest_hz / expected_hz <= NEAR[1]:
            return near
        far = best_comb(prominence, step_hz, largest_hz - step_hz, largest_hz + step_hz, blades)
        if 1 not in far.harmonics or len(far.harmonics) < 3:
            return near
        if near is None:
            return far
        # At half speed the second harmonic poses as the shaft, but then the blades tell them apart.
        multiple = near.hz / far.hz
        posing = abs(multiple - round(multiple)) < 0.01 and (blades not in near.harmonics)
        return far if far.score > near.score * (1 if posing else 2) and blades not in near.harmonics else near


def near_comb(prominence: Floats, step_hz: float, expected_hz: float, machine: Machine) -> Comb | None:
    """The shaft's harmonics near `expected_hz`. Mains hum in `prominence` is turned down first."""
    for supply_hz in supplies_hz(machine):
        hum = np.arange(supply_hz, (len(prominence) - 2) * step_hz, supply_hz) / step_hz
        bins = np.concatenate((hum.astype(int), hum.astype(int) + 1, (hum - 0.5).astype(int)))
        prominence[bins] = np.sqrt(prominence[bins])
    comb = best_comb(prominence, step_hz, NEAR[0] * expected_hz, NEAR[1] * expected_hz, machine.blades or 0)
    # Harmonics with a common factor, such as 3, 6 and 9, are those of something else, such as a bearing.
    return comb if math.gcd(*comb.harmonics) == 1 and comb.score > 2.5 else None


def _track(spectra: Sequence[Spectrum], comb: Comb) -> Rotation:
    for order in comb.harmonics[:2]:
        at = round(order * comb.hz / spectra[0].step_hz)
        loudest = max(spectra, key=lambda spectrum: spectrum.power[at : at + 1].sum())
        if rotation := from_harmonic(loudest, comb.hz, order):
            return rotation if rotation.warp is not None else replace(rotation, hz=comb.hz)
    return Rotation(comb.hz)


def _measured(rotation: Rotation) -> Speed:
    return Speed("steady", rotation.hz, True, rotation.drift, rotation.warp)
