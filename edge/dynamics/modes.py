"""The natural frequency and damping behind each peak of the 1× vector against speed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.dynamics.tracking import Track, Vectors
from edge.records import Samples

AMPLIFICATIONS = (2.5, 80.0)
"""The range of Q that counts. A flatter peak does no harm, and a bolted machine has no sharper mode."""
SPEED_POWER = 2.5
"""Near a resonance, the velocity from unbalance is the mode's response times this power of the speed."""
HALF_POWER = 0.5**0.5
CLEAR_OF_NOISE = 3.0
"""A peak must rise this many times the noise above the curve on both sides."""
FITTED_WIDTHS = (2.0, 1.0)
"""A fit reaches this many half-power widths to each side. The shorter is for a peak beside another."""
FEWEST_POINTS = 8
MOST_MISFIT = 0.08
"""The RMS difference between the fitted and the measured curve, as a share of the peak."""
RINGING_DECAYS = 5.0
"""How long a mode rings, in decay times.

In that time, a peak of under half its height is only its ringing.
"""
LEVELS_PENALTY = 2.5
"""A fit of the levels alone is less exact, so it is used only if its misfit is this many times smaller."""
SETTLED_PENALTY = 1.3
"""The same for the response at held speeds, as most changes of speed are smooth."""
LEAST_ERROR = 0.01
WIDTH_ERROR = 0.1
"""The error is at least this share of the peak's width, as a wide peak is shifted by the modes beside it."""
MOST_DELAY = 0.08
"""The most by which a fast sweep delays a peak, as a share of the speed. A faster sweep shows no peak."""
DELAY_LEFT_WITH_PHASE = 0.4
"""The share of a peak's delay that counts as an error although the fit allows for it."""
STEP_PARTS = 4
"""A mode's motion is integrated over this many parts of the time from one point to the next."""


@dataclass(frozen=True, slots=True)
class Mode:
    """`amplification` is Q, or 1 / (2 × the damping ratio). `peak` is the index of its highest point.

    `error` is the share by which `rpm` may be wrong. It grows with the rate of the change of speed.
    """

    rpm: float
    amplification: float
    error: float
    peak: int


_Response = Callable[[Track, Samples, Samples], Vectors]


class _Fit(NamedTuple):
    misfit: float
    hz: float
    q: float


def find_modes(curve: Track, noise: Samples, has_phase: bool) -> Iterator[Mode]:
    """`curve` has one channel's vectors in the order of time, and its speed only rises or only falls."""
    scale, places = (curve.rpm / curve.rpm.max()) ** SPEED_POWER, np.log(curve.rpm)
    response = curve.vectors / scale
    ringing_until_s, ringing_height = -np.inf, 0.0
    for peak, width, between in _peaks(places, abs(response), noise / scale):
        if curve.times_s[peak] < ringing_until_s and abs(response[peak]) < ringing_height:
            continue
        for widths in FITTED_WIDTHS:
            near = between[abs(places[between] - places[peak]) <= min(widths * width, 0.4)]
            if len(near) < FEWEST_POINTS:
                break
            points = Track(curve.times_s[near], curve.rpm[near], response[near] / abs(response[peak]))
            misfit, hz, q = _best_fit(points, has_phase)
            at_peak = abs(np.log(60 * hz) - places[peak]) < width and np.ptp(np.sign(points.rpm - 60 * hz))
            if at_peak and misfit < MOST_MISFIT and AMPLIFICATIONS[0] <= q <= AMPLIFICATIONS[1]:
                ringing_until_s = curve.times_s[peak] + RINGING_DECAYS * q / (np.pi * hz)
                ringing_height = abs(response[peak]) / 2
                # The speed changes by this share in one decay time, so the peak comes that much late.
                delay = float(np.ptp(places[near]) / np.ptp(points.times_s)) * q / (np.pi * hz)
                late = min(delay, MOST_DELAY) * (DELAY_LEFT_WITH_PHASE if has_phase else 1)
                yield Mode(60 * hz, q, max(LEAST_ERROR, WIDTH_ERROR / q) + late, peak)
                break


def _peaks(places: Samples, heights: Samples, noise: Samples) -> Iterator[tuple[int, float, np.ndarray]]:
    """Each peak that falls to half its power on both sides, its width there, and the points that it owns."""
    smooth = np.convolve(np.pad(heights, 1, "edge"), (0.25, 0.5, 0.25), "valid")
    for peak in np.flatnonzero((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] >= smooth[2:])) + 1:
        top = smooth[peak]
        # Each side ends at its lowest point before anything higher.
        sides = [side[: np.append(side > top, True).argmax()] for side in (smooth[peak::-1], smooth[peak:])]
        if max(side.min() for side in sides) < min(HALF_POWER * top, top - CLEAR_OF_NOISE * noise[peak]):
            before, after = (int((side < HALF_POWER * top).argmax()) for side in sides)
            width = abs(places[peak + after] - places[peak - before])
            yield int(peak), float(width), np.arange(peak - sides[0].argmin(), peak + sides[1].argmin() + 1)


def _best_fit(points: Track, has_phase: bool) -> _Fit:
    """A drive may change the speed smoothly or in steps, so both kinds of response are tried."""
    slope = np.log(points.rpm / points.rpm.mean())

    def level_fit(respond: _Response) -> _Fit:
        def terms(natural_hz: Samples, q: Samples) -> list[Vectors]:
            levels = abs(respond(points, natural_hz, q)).astype(complex)
            return [levels, levels * slope]

        return _search(terms, abs(points.vectors).astype(complex), points)

    def vector_fit(respond: _Response) -> _Fit:
        def terms(natural_hz: Samples, q: Samples) -> list[Vectors]:
            # The last two terms stand for the other modes.
            response = respond(points, natural_hz, q)
            return [response, np.ones_like(response), np.ones_like(response) * slope]

        return _search(terms, points.vectors, points)

    settled = level_fit(_settled)
    if has_phase:
        swept, held = vector_fit(_swept), vector_fit(_settled)
        of_vectors = held if SETTLED_PENALTY * held.misfit < swept.misfit else swept
        return settled if LEVELS_PENALTY * settled.misfit < of_vectors.misfit else of_vectors
    # A speed that is taken from the vibration lags behind the shaft's, which hides part of the peak's delay.
    swept = level_fit(_swept)
    return _Fit(min(settled.misfit, swept.misfit), (settled.hz + swept.hz) / 2, settled.q)


def _search(terms: Callable[[Samples, Samples], list[Vectors]], target: Vectors, points: Track) -> _Fit:
    """Least squares over the terms, for each frequency and Q of a grid that is narrowed round by round."""
    centre, reach = np.log([points.rpm[abs(target).argmax()] / 60, 12.0]), np.array([0.1, 2.0])
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 11)] * 2), axis=-1).reshape(-1, 2)
    for _ in range(5):
        tried = centre + reach * grid
        basis = np.linalg.qr(np.stack(terms(*np.exp(tried).T), axis=-1)).Q
        fitted = np.einsum("gpt,gt->gp", basis, target @ basis.conj())
        misfits = np.sqrt((abs(fitted - target) ** 2).mean(axis=1))
        centre, reach = tried[misfits.argmin()], reach / 2.5
    return _Fit(float(misfits.min()), *np.exp(centre).tolist())


def _settled(points: Track, natural_hz: Samples, q: Samples) -> Vectors:
    """Modes × points: the response where each speed is held. It is 1 at the peak, and its lag grows."""
    return 1 / (1 - 2j * q[:, np.newaxis] * (points.rpm / 60 / natural_hz[:, np.newaxis] - 1))


def _swept(points: Track, natural_hz: Samples, q: Samples) -> Vectors:
    """The same where the speed keeps changing: the peak comes late, is lower, and rings on afterwards."""
    count = len(points.rpm)
    hz = np.interp(np.arange(0.5 / STEP_PARTS, count - 1, 1 / STEP_PARTS), range(count), points.rpm / 60)
    poles = -np.pi * natural_hz / q + 2j * np.pi * (hz[:, np.newaxis] - natural_hz)
    targets = poles.real / poles * hz[:, np.newaxis] ** SPEED_POWER
    left = np.exp(poles * np.repeat(np.diff(points.times_s) / STEP_PARTS, STEP_PARTS)[:, np.newaxis])
    states = [targets[0]]
    for target, share in zip(targets, left, strict=True):
        states.append(target + (states[-1] - target) * share)
    return np.array(states[::STEP_PARTS]).T / (points.rpm / 60) ** SPEED_POWER
