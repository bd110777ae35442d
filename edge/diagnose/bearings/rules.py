"""What one sensor's envelope says of its bearings.

A family of lines gets a defect's name by its rate, its depth and its sidebands. A deep family that matches no
defect, and impacts with no steady rate, are damage with no name.
"""

from collections.abc import Set

import numpy as np

from edge.diagnose.baseline.features import LEVEL_MARGIN, RATIO_MARGIN, Feature, family_feature
from edge.diagnose.baseline.learning import Reference
from edge.diagnose.bearings.families import FEWEST_LINES, HARMONICS, SAME_DEFECT, Families, Family
from edge.diagnose.bearings.impacts import weigh_impacts
from edge.diagnose.bearings.lines import find_lines
from edge.diagnose.bearings.verdict import FAINT, HarmonicMatch, Verdict
from edge.diagnose.detect import check
from edge.diagnose.drivetrain import DEFECTS, Defect
from edge.diagnose.speed.motor import MOTOR_SLIP
from edge.diagnose.speed.search import NEAR
from edge.dsp.envelope import PLAIN_ROW, Modulation

DEFECT_DEPTH = 0.45
"""Tuned. A defect's depth. Impacts then hold about a ninth of the power, more than in a healthy bearing."""
GROWN_DEPTH = 0.2
"""Tuned. The depth of a defect where the baseline shows that the family has grown."""
REPEATING = 1 / 3
"""Tuned. A real spall makes noise too, so its depth is only this share of the power that it adds."""
UNEXPLAINED_DEPTH = 0.7
"""Tuned. The depth needed at no defect's rate. It is higher, as healthy shafts have families too."""
OWN_DEPTH = 2.0
"""Derived: impacts then hold half of the power. A fainter family that was always there is learnt."""
CAGE_DEPTH = 1.75
"""Tuned. Unequal balls modulate a healthy bearing once a cage turn, so only plain impacts count."""
IN_STEP_DEPTH = 1.0
"""Derived: noise that swells and dies away with the shaft has this depth, so impacts there need more."""
SHARP = 0.4
"""Derived: the fourth harmonic over the first, for impacts that die away within a third of their period."""
MODULATED = 0.8
"""Derived: a load zone of half a turn gives two sidebands with more than this of the line's depth in all."""
SECOND_DEFECT = 0.5
"""Derived: a defect's own sidebands have under this share of its depth."""
EXACT_RATE = 0.01
"""Convention. A family in step with the shaft or the mains is a defect only this close to its rate."""
UNEXPLAINED_ORDERS = (1.5, 40.0)
"""Derived: where the races and elements of any bearing strike, even if the speed given is wrong by half."""
DRIVE_SLIP = 0.03
"""Convention. A drive's noise repeats at the poles times the synchronous speed, up to this much over ours."""
MOST_POLES = 16
MOST_UNEXPLAINED = 3


def judge_bearings(
    families: Families,
    seconds: float,
    usual: Reference,
    growth: float | None,
    learning: bool,
    alarmed: Set[str],
) -> Verdict:
    """`growth` is that of the sensor's high frequencies over its baseline. `alarmed` kinds have an alarm.

    While the baseline is `learning`, a family at no defect's rate may be the machine's own.
    """
    return _Rules(families, seconds, usual, growth, learning, alarmed).judge()


def judge_without_speed(envelope: Modulation, seconds: float, usual: Reference) -> Verdict:
    """Judge without a known speed.

    Any family may then be the shaft's own, so only their absence is reported.
    """
    verdict = Verdict(envelope, lines := find_lines(envelope), seconds)
    weigh_impacts(verdict, usual)
    if lines.depth.max(initial=0) >= FAINT * DEFECT_DEPTH:
        verdict.doubts.append(f"what repeats at {lines.hz[lines.depth.argmax()]:.0f} Hz on {{}}")
    elif verdict.impacts < FAINT:
        verdict.absent.update(["anomaly", *DEFECTS])
    return verdict


class _Rules:
    def __init__(
        self,
        families: Families,
        seconds: float,
        usual: Reference,
        growth: float | None,
        learning: bool,
        alarmed: Set[str],
    ) -> None:
        self._families, self._train, self._usual, self._growth = families, families.train, usual, growth
        self._learning, self._alarmed = learning and bool(families.train.bearings), alarmed
        self._verdict = Verdict(families.envelope, families.lines, seconds)

    def judge(self) -> Verdict:
        verdict, suspects = self._verdict, self._suspects()
        least = GROWN_DEPTH / LEVEL_MARGIN
        depths = {self._depth_feature(each): max(verdict.depths[each.kind], least) for each in suspects}
        self._name_defects(suspects)
        if not verdict.faults:
            self._find_unexplained()
        weigh_impacts(verdict, self._usual)
        for feature, depth in depths.items():
            self._note(feature, depth, [each for each in verdict.matches if each.kind == feature.measure])
        for match in verdict.matches:
            if match.family.depth >= DEFECT_DEPTH / RATIO_MARGIN:
                self._note(self._family_feature(match.family), match.family.depth, [match])
        if max([verdict.impacts, *(each.strength for each in verdict.matches if not each.defect)]) < FAINT:
            verdict.absent.update(["anomaly"] if self._train.bearings else ["anomaly", *DEFECTS])
        return verdict

    def _note(self, feature: Feature, depth: float, matches: list[HarmonicMatch]) -> None:
        """A depth counts only as far as its lines make a family, so the strength is that of the match."""
        strength = max((each.strength for each in matches), default=0.0)
        self._verdict.checks[feature] = check(feature, depth, self._usual.get(feature))._replace(
            strength=strength
        )

    def _suspects(self) -> list[Defect]:
        """The defects whose lines the envelope can show. Their depths are noted."""
        verdict, suspects = self._verdict, []
        for defect in self._train.defects:
            if 2 * defect.hz > verdict.envelope.power.shape[1] * verdict.envelope.step_hz:
                verdict.hidden.add(defect.kind)
            else:
                suspects.append(defect)
        verdict.depths = self._plain_depths(suspects)
        return suspects

    def _plain_depths(self, defects: list[Defect]) -> dict[str, float]:
        """The greatest depth for each kind."""
        kinds = dict.fromkeys(defect.kind for defect in defects)
        return {
            kind: self._families.plain_depth(each for each in defects if each.kind == kind) for kind in kinds
        }

    def _name_defects(self, suspects: list[Defect]) -> None:
        """Match families, the strongest first.

        Each uses up its lines, so no line is evidence for two defects.
        """
        verdict = self._verdict
        while suspects:
            matches = self._matches(suspects)
            best = max(matches, key=lambda each: each.strength, default=None)
            if not best or best.strength < 1:
                for kind in dict.fromkeys(defect.kind for defect in suspects):
                    self._rule_out(kind, [each for each in matches if each.kind == kind])
                return
            best = max(
                (r for r in matches if r.strength >= 1 and r.family.hz == best.family.hz), key=self._fit
            )
            verdict.matches.append(best)
            self._families.take(best.family)
            if not best.defect:
                return
            verdict.depths[best.kind] = max(verdict.depths[best.kind], best.family.plain_depth)
            suspects = [defect for defect in suspects if defect.kind != best.kind]
            verdict.depths |= self._plain_depths(suspects)

    def _matches(self, suspects: list[Defect]) -> list[HarmonicMatch]:
        """A ball's humps are looked for only where no lines have been found."""
        families = self._families
        matches = [self._as_defect(family, each) for each in suspects for family in families.of_defect(each)]
        if self._verdict.matches or any(match.strength >= 1 for match in matches):
            return matches
        balls = (each for each in suspects if each.kind == "ball" and not each.tolerance)
        humps = ((families.smeared_ball(defect), defect) for defect in balls)
        return matches + [
            HarmonicMatch(hump, hump.depth / DEFECT_DEPTH, each) for hump, each in humps if hump
        ]

    def _fit(self, match: HarmonicMatch) -> tuple[bool, float, bool, float]:
        """In some bearings two defects strike at nearly one rate. The sidebands then decide."""
        kind, family = match.kind, match.family
        likelier = "inner_race" if _is_modulated(family) else "outer_race"
        return kind in self._alarmed, family.sideband_depth, kind == likelier, match.strength

    def _as_defect(self, family: Family, defect: Defect) -> HarmonicMatch:
        if self._is_part_of_a_fault(family, defect) or not (
            family.distinct and self._has_the_signs(family, defect)
        ):
            return HarmonicMatch(family, 0.0, defect)
        strength = self._strength(family, CAGE_DEPTH if defect.kind == "cage" else DEFECT_DEPTH)
        band = self._usual.get(feature := self._depth_feature(defect))
        plain = np.count_nonzero(family.depths[PLAIN_ROW]) >= FEWEST_LINES
        if not (band and plain) or self._verdict.faults or defect.kind == "cage":
            return HarmonicMatch(family, strength, defect)
        depth = min(family.plain_depth, self._verdict.depths[defect.kind])
        grown = check(feature, depth, band)
        if grown.strength < 1:
            return HarmonicMatch(family, max(strength, grown.strength), defect)
        # If the level has grown far more than so shallow a family can explain, the growth has another cause.
        explains_growth = strength >= 1 or depth >= REPEATING * (1 - (self._growth or 1) ** -2)
        return HarmonicMatch(
            family, max(strength, grown.strength), defect if explains_growth else None, grown.growth
        )

    def _is_part_of_a_fault(self, family: Family, defect: Defect) -> bool:
        """A large defect has many sidebands, and its harmonics split in two while the speed moves."""
        if not (named := self._verdict.faults):
            return False
        minor = defect.tolerance or family.depth < SECOND_DEFECT * named[0].family.depth
        return bool(minor) or any(
            abs(family.hz / (each.family.hz * HARMONICS) - 1).min() < SAME_DEFECT for each in named
        )

    def _has_the_signs(self, family: Family, defect: Defect) -> bool:
        if family.source:
            exact = abs(defect.hz / family.hz - 1) < EXACT_RATE and not defect.tolerance
            signs = family.sharpness >= SHARP and (defect.kind != "ball" or len(family.sidebands) >= 2)
            return exact and signs and _in_step_strength(family) >= 1
        if self._is_harmless(family) or (defect.tolerance and self._is_of_the_supply(family)):
            return False
        # Where the rate is only roughly known, a defect that moves through the load must show its sidebands.
        rough = defect.tolerance or not self._families.measured
        return bool(family.sidebands) or not (rough and defect.kind in ("inner_race", "ball"))

    def _is_of_the_supply(self, family: Family) -> bool:
        """An estimated range is wide, and may hold a motor's hum at twice the supply's frequency."""
        return 1 <= family.hz / self._train.shaft_hz / 2 <= 1 + MOTOR_SLIP and family.sharpness < SHARP

    def _is_harmless(self, family: Family) -> bool:
        """Whether it may be a drive's noise, or the blades of a fan whose speed is only roughly known."""
        if not self._families.measured:
            blades_hz = self._train.blade_pass_hz
            return bool(blades_hz and NEAR[0] <= family.hz / blades_hz <= NEAR[1])
        orders = family.hz / (self._train.motor_hz or self._train.shaft_hz)
        poles = min(max(2 * (orders // 2), 2), MOST_POLES)
        # Whitening removes the beats of pure tones, which may be sharper than other noise of a drive.
        smooth = family.sharpness < (SHARP if family.whitened_depth < GROWN_DEPTH else SHARP / 2)
        return 1 <= orders / poles <= 1 + DRIVE_SLIP and smooth and not family.sidebands

    def _rule_out(self, kind: str, own: list[HarmonicMatch]) -> None:
        """A family that lacks only sidebands or sharpness may still be the defect, on a shaft harmonic."""
        verdict, step_hz = self._verdict, self._families.lines.step_hz
        in_step = [each for each in own if each.family.source and each.family.depth >= DEFECT_DEPTH]
        if best := max(
            filter(_shows, own), key=lambda each: (each.strength, each.family.depth), default=None
        ):
            verdict.matches.append(best)
            self._doubt_if_speed_unknown(best.family)
        if best and best.strength >= FAINT:
            verdict.doubts.append(f"{kind} on {{}}: its lines show, but too faintly to name it")
        elif any(each.defect and abs(each.family.hz - each.defect.hz) < step_hz for each in in_step):
            verdict.hidden.add(kind)
        elif not any(each.family.on_a_shaft_harmonic and each.family.sharpness >= SHARP for each in in_step):
            verdict.absent.add(kind)

    def _find_unexplained(self) -> None:
        verdict, families, shaft_hz = self._verdict, self._families, self._train.shaft_hz
        in_step_too, (lowest, highest) = families.deepest >= FAINT * IN_STEP_DEPTH, UNEXPLAINED_ORDERS
        for _ in range(MOST_UNEXPLAINED):
            found = families.within((lowest * shaft_hz, highest * shaft_hz), shaft_hz, in_step_too)
            if not (family := max(filter(self._is_unexplained, found), key=lambda f: f.depth, default=None)):
                return
            families.take(family)
            needed = OWN_DEPTH if self._was_always_there(family) else UNEXPLAINED_DEPTH
            strength = self._strength(family, needed)
            if family.source:
                strength = min(strength, _in_step_strength(family))
            if strength >= 1 or all(abs(each.family.hz / family.hz - 1) > 0.005 for each in verdict.matches):
                verdict.matches.append(HarmonicMatch(family, strength))
            # With the bearing given, or with the right speed, this family might have had a name.
            if self._strength(family, DEFECT_DEPTH) >= 1 and (family.source or not self._train.bearings):
                verdict.doubts.append(f"what repeats at {family.hz:.1f} Hz on {{}}")
            else:
                self._doubt_if_speed_unknown(family)

    def _was_always_there(self, family: Family) -> bool:
        band = self._usual.get(feature := self._family_feature(family))
        unchanged = band and (check(feature, family.depth, band).growth or 0) < RATIO_MARGIN
        return self._learning and bool(unchanged or not any(each.group == "high" for each in self._usual))

    def _is_unexplained(self, family: Family) -> bool:
        if not family.distinct or len(family.harmonics) < FEWEST_LINES:
            return False
        return _in_step_strength(family) >= FAINT if family.source else not self._is_harmless(family)

    def _doubt_if_speed_unknown(self, family: Family) -> None:
        """With neither a measured speed nor a baseline, nothing says that a family is the machine's own."""
        doubt = f"what repeats at {family.hz:.1f} Hz on {{}}"
        if not (
            self._families.measured
            or any(each.measure == "octave" for each in self._usual)
            or doubt in self._verdict.doubts
        ):
            self._verdict.doubts.append(doubt)

    def _strength(self, family: Family, needed: float) -> float:
        """A family that the healthy machine always showed counts only as far as it has grown."""
        band = self._usual.get(feature := self._family_feature(family))
        grown = check(feature, family.depth, band).strength if band and band.settled else np.inf
        return min(family.depth / needed, grown)

    def _family_feature(self, family: Family) -> Feature:
        return family_feature(family.hz / self._train.shaft_hz, self._usual)

    def _depth_feature(self, defect: Defect) -> Feature:
        """A depth holds for one band, and so for one sample rate."""
        return Feature(defect.kind, round(self._verdict.envelope.bands_hz[PLAIN_ROW][1] / 1000, 1))


def _in_step_strength(family: Family) -> float:
    """The depth of the impacts in a family that is in step with a shaft, blades or mains.

    Whitening removes their tones.
    """
    if family.on_a_shaft_harmonic:
        return family.whitened_depth / IN_STEP_DEPTH
    return family.whitened_depth / (RATIO_MARGIN * IN_STEP_DEPTH) * (family.sharpness >= SHARP)


def _is_modulated(family: Family) -> bool:
    """An inner race passes through the load once a turn, which gives it a pair of deep sidebands."""
    return {-1, 1} <= set(family.sidebands) and family.sideband_depth >= MODULATED * family.depths[:, 0].max()


def _shows(match: HarmonicMatch) -> bool:
    return bool(match.strength) or (len(match.family.harmonics) >= FEWEST_LINES and not match.family.source)
