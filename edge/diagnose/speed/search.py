"""Finds the shaft's speed in the vibration, from its harmonics. Ranges are shares of the expected speed."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from edge.config import Config
from edge.config.machine import Machine
from edge.diagnose.drivetrain import supplies_hz
from edge.dsp.envelope import PLAIN_ROW, Modulation
from edge.dsp.shaft import HARMONICS, PROMINENT, Comb, Rotation, best_comb, between_bins, from_harmonic
from edge.dsp.spectra import Floats, Spectrum, highest_prominence, transform
from edge.records import Samples, Stream

FEWEST_TURNS = 8
MOST_PEAKS = 4
NEAR = (0.92, 1.04)
"""Derived: a motor runs up to 8 % under a nominal speed that was given without its slip."""
SAME_SPEED = (0.97, 1.03)
"""Derived: wider than the errors of two sources of one speed together."""
CREEP = (0.98, 1.02)
"""Convention. A belt creeps on its pulleys, so a ratio of speeds only says where to look."""
MISTAKEN = (0.87, 1.13)
"""Convention. How wrong a speed that was given may be."""
ON_A_DRIVE = (0.15, 1.25)
"""Convention. The range of a variable-speed drive."""
TOO_FAST = (1.25, 4.2)
"""Convention. A shaft whose nominal speed is from the wrong side of a belt or a gearbox."""
CAGE_ORDERS = (0.35, 0.48)
"""Derived: the cage of any bearing turns within these orders."""
SPEED_STEP = 0.06
"""Tuned. A drive that hunts moves the speed by less than this share from one frame to the next."""
LEAST_SCORE = 2.5
"""Derived: one line 50 times over the noise, or a few fainter ones."""
LEAST_SCORE_WITHOUT_FUNDAMENTAL = 4.0
"""Tuned. Higher harmonics alone are more often a bearing's."""
PLAIN_SHAFT = 100.0
"""Convention: 20 dB over the noise, for a line that is taken for the shaft far from where it was expected."""
EXACT_BINS = 0.2
"""Derived: the frequency of a plain line can be read to this share of a bin."""
PLAINER = 2.0
"""Tuned. Harmonics at an unexpected speed need this many times the score of those at the expected one."""


class ShaftSearch:
    """The search in the spectra of the sensors on one shaft.

    `blades` is 0 unless that shaft carries the impeller. The lines at `foreign_hz` are left out.
    """

    def __init__(
        self, spectra: Sequence[Spectrum], machine: Machine, blades: int, foreign_hz: Sequence[float] = ()
    ) -> None:
        self._spectra, self._machine, self._blades = spectra, machine, blades
        self._step_hz = spectra[0].step_hz
        self._foreign = [round(hz / self._step_hz) + side for hz in foreign_hz for side in (-1, 0, 1)]
        self._prominence: Floats = np.empty(0, np.float32)

    def near(self, expected_hz: float, shares: tuple[float, float] = NEAR) -> Comb | None:
        return _comb_within(
            self._lines(expected_hz * shares[1]), self._step_hz, expected_hz, shares, self._blades
        )

    def around(self, expected_hz: float, last_hz: float | None = None) -> Comb | None:
        """Near the expected speed, or as far below it as a drive may take the fan.

        A neighbour, a stall cell and our own second harmonic all look like the shaft. But they do not have
        its blade pass, and they are not where it was at `last_hz`.
        """
        self._lines(ON_A_DRIVE[1] * expected_hz)
        near, peaks_hz = self._near_or_mistaken(expected_hz), self._peaks_hz(expected_hz, ON_A_DRIVE)
        combs = [
            near if near and abs(near.hz - hz) < self._step_hz else self._comb_at(hz)
            for hz in peaks_hz
            if self._height(hz) >= PROMINENT
        ]
        far = self._of_the_largest(combs, peaks_hz[0]) if combs else None
        rivals = self._rivals(self._near_or_far(near, far, expected_hz), [near, *combs], last_hz)
        others = [comb for comb in (*rivals, *combs) if has_fundamental(comb)]
        shafts = (
            comb for comb in rivals if not any(self._is_part_of(comb, other, last_hz) for other in others)
        )
        return max(shafts, key=lambda comb: (self._is_sure(comb), comb.score), default=None)

    def lines_beside(self, hz: float, full_hz: float) -> tuple[float, ...]:
        """The plain lines that could be taken for a shaft at another speed, but have no blade pass."""
        whole = ShaftSearch(self._spectra, self._machine, self._blades) if self._foreign else self
        return tuple(
            each
            for each in whole._peaks_hz(full_hz or hz, ON_A_DRIVE)
            if abs(each - max(round(each / hz), 1) * hz) > 2 * self._step_hz + (CREEP[1] - 1) * each
            and whole._height(each) >= PLAIN_SHAFT
            and not (each > hz and whole._is_sure(whole._comb_at(each)))
        )

    def may_be_double(self, comb: Comb) -> bool:
        """Whether a shaft at half of that speed shows its third harmonic or its blade pass."""
        return any(self._height(order * comb.hz / 2) >= PLAIN_SHAFT for order in (3, self._blades) if order)

    def is_exact(self, comb: Comb) -> bool:
        """Whether the first line lies where the higher ones put it. Lines that meet by chance seldom do."""
        (at,) = between_bins(self._lines(comb.hz), np.array([round(comb.hz / self._step_hz)]))
        return bool(abs(at - comb.hz / self._step_hz) < EXACT_BINS)

    def in_part(self, last_hz: float, step: float = SPEED_STEP) -> Comb | None:
        """A blast or a stall may hide the low harmonics, and a hunting drive smears the high ones."""
        comb = self._comb_near(last_hz, step)
        return comb if comb.harmonics[:1] in ((1,), (self._blades,)) or has_fundamental(comb) else None

    def largest(self, expected_hz: float, shares: tuple[float, float]) -> Comb | None:
        """Far from the expected speed, only the largest velocity line can be the shaft's."""
        for hz in self._peaks_hz(expected_hz, shares)[:1]:
            return self._of_the_largest([self._comb_at(hz)], hz)
        return None

    def has_blade_pass(self, comb: Comb) -> bool:
        return {1, self._blades} <= set(comb.harmonics)

    def outweighs(self, comb: Comb, held: Comb) -> bool:
        """Whether `comb`, which has a blade pass, is a better speed than one that shows `in_part`.

        What looks like one's blade pass may be a harmonic of the other.
        """
        if self._blades not in held.harmonics or self._explains(comb, held):
            return not self._explains(held, comb) or comb.hz > held.hz
        return comb.score > PLAINER * held.score

    def _is_sure(self, comb: Comb) -> bool:
        """A neighbour at half the speed may score higher than the fan, as it gets the fan's harmonics too."""
        return self.has_blade_pass(comb) and self.is_exact(comb)

    def _explains(self, comb: Comb, other: Comb) -> bool:
        line_hz = self._blades * other.hz
        return any(abs(order * comb.hz - line_hz) < 2 * self._step_hz for order in comb.harmonics)

    def follow(self, comb: Comb | None, expected_hz: float) -> Rotation | None:
        """The shaft's angle through the frame. A hunting drive smears the harmonics, but not the first."""
        tried = [(comb.hz, order) for order in dict.fromkeys((*comb.harmonics[:2], 1))] if comb else []
        if not has_fundamental(comb):
            tried += [
                (hz, 1) for hz in self._peaks_hz(expected_hz, MISTAKEN)[:1] if self._height(hz) >= PLAIN_SHAFT
            ]
        for hz, order in tried:
            at = round(order * hz / self._step_hz)
            loudest = max(self._spectra, key=lambda spectrum: spectrum.power[at : at + 1].sum())
            if rotation := from_harmonic(loudest, hz, order):
                if rotation.warp is not None:
                    return rotation
                break
        return Rotation(comb.hz) if comb else None

    def _near_or_mistaken(self, expected_hz: float) -> Comb | None:
        if has_fundamental(near := self.near(expected_hz)):
            return near
        wider = self.near(expected_hz, MISTAKEN)
        # A misaligned shaft may hardly show its first harmonic, but it shows the next two.
        plain = wider and (has_fundamental(wider) or {2, 3} <= set(wider.harmonics))
        better = wider and plain and (not near or wider.score > PLAINER * near.score)
        return wider if better else near

    def _rivals(self, first: Comb | None, others: Sequence[Comb | None], last_hz: float | None) -> list[Comb]:
        """The first choice, those with our blade pass, and what is left at the last speed."""
        rivals = [first] if first else []
        rivals += [comb for comb in others if comb and self.has_blade_pass(comb) and self._is_first(comb)]
        if last_hz and not any(follows(comb, last_hz) for comb in rivals):
            last = self._comb_near(last_hz)
            if (has_fundamental(last) or self.has_blade_pass(last)) and self._is_first(last):
                rivals.append(last)
        return rivals

    def _near_or_far(self, near: Comb | None, far: Comb | None, expected_hz: float) -> Comb | None:
        if not far or NEAR[0] <= far.hz / expected_hz <= NEAR[1]:
            return near
        if not near:
            return far
        # At half speed the second harmonic looks like the shaft, but it is small.
        small = self._velocity_at(near.hz) < self._velocity_at(far.hz) / 4
        harmonic = abs(math.remainder(near.hz / far.hz, 1)) < 0.01
        weak = small or (harmonic and not has_fundamental(near))
        return far if weak and far.score > near.score * (1 if harmonic else PLAINER) else near

    def _of_the_largest(self, combs: Sequence[Comb], largest_hz: float) -> Comb | None:
        """The best of those that are plain, and have the largest line among their first three."""
        own = (
            comb
            for comb in combs
            if min(abs(order * comb.hz - largest_hz) for order in (1, 2, 3)) < 1.5 * self._step_hz
            and has_fundamental(comb)
            and self._height(comb.hz) >= PLAIN_SHAFT
            and {2, 3, self._blades} & set(comb.harmonics)
        )
        return max(own, key=lambda comb: comb.score, default=None)

    def _is_first(self, comb: Comb) -> bool:
        """False for a fraction of some other rate, which then is a high harmonic larger than the first."""
        high = (order for order in comb.harmonics if order > 3 and order != self._blades)
        low = max(self._velocity_at(order * comb.hz) for order in (1, 2))
        return all(self._velocity_at(order * comb.hz) < low for order in high)

    def _is_part_of(self, comb: Comb, shaft: Comb, last_hz: float | None) -> bool:
        """A damaged cage and a loose bearing's half orders have most harmonics, and so the blades' too."""
        if abs(shaft.hz - 2 * comb.hz) < self._step_hz:
            related = self._velocity_at(comb.hz) < self._velocity_at(shaft.hz)
        else:
            ours = not self._blades or self.has_blade_pass(shaft) or follows(shaft, last_hz)
            related = ours and CAGE_ORDERS[0] < comb.hz / shaft.hz < CAGE_ORDERS[1]
        return related and 2 * len(comb.harmonics) > HARMONICS

    def _comb_at(self, hz: float) -> Comb:
        return self._comb(hz, self._step_hz)

    def _comb_near(self, last_hz: float, step: float = SPEED_STEP) -> Comb:
        if not FEWEST_TURNS * self._step_hz <= last_hz <= self._spectra[0].top_hz / 2:
            return Comb(last_hz, 0.0, ())
        return self._comb(last_hz, step * last_hz)

    def _comb(self, hz: float, reach_hz: float) -> Comb:
        return best_comb(
            self._lines(hz + reach_hz), self._step_hz, hz - reach_hz, hz + reach_hz, self._blades
        )

    def _height(self, hz: float) -> float:
        at = round(hz / self._step_hz)
        return float(self._lines(hz)[max(at - 1, 0) : at + 2].max(initial=0))

    def _lines(self, shaft_hz: float) -> Floats:
        """Each bin's prominence, as far as the harmonics of `shaft_hz` reach."""
        top_hz = shaft_hz * max(HARMONICS, self._blades) + 48 * self._step_hz
        if len(self._prominence) * self._step_hz < min(top_hz, self._spectra[0].top_hz):
            self._prominence = highest_prominence(self._spectra, top_hz)
            _turn_down_hum(self._prominence, self._step_hz, self._machine)
            self._prominence[[at for at in self._foreign if at < len(self._prominence)]] = 1
        return self._prominence

    def _peaks_hz(self, expected_hz: float, shares: tuple[float, float]) -> list[float]:
        """The frequencies of the largest peaks of velocity, largest first."""
        first, last = (int(share * expected_hz / self._step_hz) for share in shares)
        bins = np.arange(max(first, FEWEST_TURNS) - 1, min(last, len(self._spectra[0].bins) - 2) + 1)
        if len(bins) < 3 or expected_hz < FEWEST_TURNS * self._step_hz:
            return []
        velocity = sum(spectrum.power[bins] for spectrum in self._spectra) / bins**2
        peaks = np.flatnonzero((velocity[1:-1] >= velocity[:-2]) & (velocity[1:-1] > velocity[2:])) + 1
        peaks = peaks[[at not in self._foreign for at in bins[peaks]]] if self._foreign else peaks
        return (bins[peaks[np.argsort(-velocity[peaks])[:MOST_PEAKS]]] * self._step_hz).tolist()

    def _velocity_at(self, hz: float) -> float:
        at = round(hz / self._step_hz)
        return float(sum(spectrum.power[at - 1 : at + 2].max() for spectrum in self._spectra)) / at**2


def has_fundamental(comb: Comb | None) -> bool:
    """Three harmonics or more, the first among them."""
    return comb is not None and 1 in comb.harmonics and len(comb.harmonics) >= 3


def is_same_speed(hz: float, other_hz: float | None) -> bool:
    return bool(other_hz and SAME_SPEED[0] < hz / other_hz < SAME_SPEED[1])


def follows(comb: Comb, last_hz: float | None) -> bool:
    return bool(last_hz and abs(comb.hz / last_hz - 1) <= SPEED_STEP)


def shaft_search(
    spectra: Mapping[str, Spectrum], config: Config, foreign_hz: Sequence[float] = ()
) -> tuple[ShaftSearch, float]:
    """On the impeller's shaft if any sensor sits there, and else on the first's. With that shaft's ratio."""
    ratios = {name: config.sensor(name).shaft_ratio for name in spectra}
    ratio, machine = 1.0 if 1.0 in ratios.values() else next(iter(ratios.values())), config.machine
    own = [spectrum for name, spectrum in spectra.items() if ratios[name] == ratio]
    return ShaftSearch(own, machine, (machine.blades or 0) * (ratio == 1), foreign_hz), ratio


def first_speed_rpm(samples: Samples, stream: Stream, config: Config) -> float | None:
    """From the accelerometers' first samples, where the shaft is plain in them."""
    if not (nominal_rpm := config.machine.rpm or stream.rpm) or not np.isfinite(samples).all():
        return None
    names = (channel.name for channel in stream.accelerometers)
    search, ratio = shaft_search(dict(zip(names, transform(samples, stream.rate_hz), strict=True)), config)
    comb = search.around(ratio * nominal_rpm / 60)
    return 60 * comb.hz / ratio if comb and has_fundamental(comb) else None


def speed_in_envelopes(envelopes: Sequence[Modulation], expected_hz: float, machine: Machine) -> float | None:
    step_hz = envelopes[0].step_hz
    length = min(each.power.shape[1] for each in envelopes)
    prominence = np.max([each.prominence[:PLAIN_ROW, :length].max(axis=0) for each in envelopes], axis=0)
    _turn_down_hum(prominence, step_hz, machine)
    comb = _comb_within(prominence, step_hz, expected_hz, NEAR)
    # One low line and the harmonics of a defect near a whole order can also look like a shaft's harmonics.
    if not comb or not (comb.harmonics[0] <= 2 or len({1, 2, 3} & set(comb.harmonics)) >= 2):
        return None
    # A line at half the rate makes it the second harmonic of a cage.
    half = round(comb.hz / 2 / step_hz)
    return comb.hz if prominence[half - 1 : half + 2].max() < PROMINENT else None


def _turn_down_hum(prominence: Floats, step_hz: float, machine: Machine) -> None:
    for supply_hz in supplies_hz(machine):
        hum = np.arange(supply_hz, (len(prominence) - 2) * step_hz, supply_hz) / step_hz
        bins = np.concatenate((hum.astype(int), hum.astype(int) + 1, (hum - 0.5).astype(int)))
        prominence[bins] = np.sqrt(prominence[bins])


def _comb_within(
    prominence: Floats, step_hz: float, expected_hz: float, near: tuple[float, float], blades: int = 0
) -> Comb | None:
    if not FEWEST_TURNS <= expected_hz / step_hz <= len(prominence) / 2:
        return None
    low_hz, high_hz = near[0] * expected_hz, near[1] * expected_hz
    comb = best_comb(prominence, step_hz, low_hz, high_hz, blades)
    comb = _anchored(comb, prominence, step_hz, (low_hz, high_hz), blades)
    # Harmonics with a common factor, such as 3, 6 and 9, or none but high ones, are a bearing's.
    own = math.gcd(*comb.harmonics) == 1 and {1, 2, 3, blades} & set(comb.harmonics)
    least = LEAST_SCORE if 1 in comb.harmonics else LEAST_SCORE_WITHOUT_FUNDAMENTAL
    return comb if own and comb.score > least else None


def _anchored(
    comb: Comb, prominence: Floats, step_hz: float, range_hz: tuple[float, float], blades: int
) -> Comb:
    """Moved to the first or second harmonic's line, if that is plain and lies elsewhere.

    A defect at 3.05 orders and its sidebands make a good comb at 1.017, but not the lowest lines.
    """
    for order in (1, 2):
        bins = np.arange(round(order * range_hz[0] / step_hz), round(order * range_hz[1] / step_hz) + 1)
        bins = bins[(bins > 0) & (bins < len(prominence) - 1)]
        if not len(bins) or prominence[bins].max() < 2 * PROMINENT:
            continue
        (at,) = between_bins(prominence, bins[[prominence[bins].argmax()]]) * step_hz / order
        if abs(at - comb.hz) <= (slack_hz := EXACT_BINS * step_hz / order):
            return comb
        anchored = best_comb(prominence, step_hz, at - slack_hz, at + slack_hz, blades)
        # A neighbour's line may be the largest, but it does not have our blade pass.
        loses_blades = {1, blades} <= set(comb.harmonics) and blades not in anchored.harmonics
        return anchored if anchored.score > comb.score / 3 and not loses_blades else comb
    return comb
