"""What a designation such as 6316 or NU 322 E says about a bearing, and the orders that follow from it.

The designation fixes the type, the bore and the outside diameter (ISO 15). What lies between the rings is
the maker's choice, but each type is built within narrow proportions, which `BearingDesign` holds.
"""

import math
import re
from dataclasses import dataclass, replace
from itertools import product

from edge.config.bearings import Bearing, Candidate, Orders, orders_from

Span = tuple[float, float]

BORES_MM = (10, 12, 15, 17, *range(20, 111, 5), *range(120, 201, 10), *range(220, 401, 20))
# By ISO 15 diameter series, for each of the bores in turn. 0 is a size that is not made.
OUTSIDE_MM = {
    "8": "19 21 24 26 32 37 42 47 52 58 65 72 78 85 90 95 100 110 115 120 125 130 140 150 165 175 190"
    " 200 215 225 240 250 270 300 320 350 380 400 420 440 480 500",
    "9": "22 24 28 30 37 42 47 55 62 68 72 80 85 90 100 105 110 120 125 130 140 145 150 165 180 190 210"
    " 220 230 250 260 280 300 320 360 380 420 440 460 480 520 540",
    "0": "26 28 32 35 42 47 55 62 68 75 80 90 95 100 110 115 125 130 140 145 150 160 170 180 200 210 225"
    " 240 260 280 290 310 340 360 400 420 460 480 520 540 560 600",
    "1": "0 0 0 0 0 0 0 0 75 80 85 95 100 110 120 125 130 140 150 160 165 175 180 200 210 225 250"
    " 270 280 300 320 340 370 400 440 460 500 540 580 600 620 650",
    "2": "30 32 35 40 47 52 62 72 80 85 90 100 110 120 125 130 140 150 160 170 180 190 200 215 230 250 270"
    " 290 310 320 340 360 400 440 480 500 540 580 620 650 680 720",
    "3": "35 37 42 47 52 62 72 80 90 100 110 120 130 140 150 160 170 180 190 200 215 225 240 260 280 300 320"
    " 340 360 380 400 420 460 500 540 580 620 670 710 750 780 820",
    "4": "37 42 52 62 72 80 90 100 110 120 130 140 150 160 180 190 200 210 225 240 250 260 280 310 340 360"
    " 380",
}
LARGE_BORE_MM = 50
"""From this bore, some makers put fewer or smaller balls in a deep groove bearing."""
LEAST_LIKELY = 0.15
"""A number of elements is left out if it fits under this share of the sizes that the likeliest fits."""


@dataclass(frozen=True, slots=True)
class BearingDesign:
    """The proportions of one type of bearing.

    `size` is an element's diameter over the outside diameter less the bore; the rings need the rest.
    `fill` is the share of the pitch circle that the elements cover. A deep groove bearing is filled with
    its rings pushed off centre, so little over half. In the other types only the cage needs room, and a
    full complement bearing has no cage.
    """

    size: Span
    fill: Span
    contact_deg: Span = (0, 0)


DEEP_GROOVE = BearingDesign((0.27, 0.33), (0.53, 0.62))
LARGE_DEEP_GROOVE = BearingDesign((0.24, 0.33), (0.50, 0.62))
NARROW_DEEP_GROOVE = BearingDesign((0.18, 0.29), (0.48, 0.62))
ANGULAR = BearingDesign((0.27, 0.34), (0.76, 0.93), (25, 40))
SPINDLE = replace(ANGULAR, contact_deg=(15, 30))
FOUR_POINT = replace(ANGULAR, contact_deg=(35, 35))
DOUBLE_ANGULAR = BearingDesign((0.23, 0.33), (0.52, 0.94), (20, 35))
SELF_ALIGNING = BearingDesign((0.21, 0.29), (0.66, 0.82), (7, 17))
CYLINDRICAL = BearingDesign((0.23, 0.285), (0.68, 0.88))
FULL_COMPLEMENT = BearingDesign((0.20, 0.32), (0.93, 1.0))
TOROIDAL = BearingDesign((0.23, 0.29), (0.72, 0.90))
SPHERICAL = BearingDesign((0.22, 0.28), (0.76, 0.93), (7, 16))
NARROW_SPHERICAL = BearingDesign((0.18, 0.28), (0.70, 0.93), (7, 16))
TAPERED = BearingDesign((0.20, 0.27), (0.78, 0.93), (10, 17))
STEEP_TAPERED = replace(TAPERED, contact_deg=(27, 30))

# The letters and digits before the two digits of the bore. The last of them is the diameter series.
SERIES = {
    "6[0234]|62[23]|630|61?[89]": DEEP_GROOVE,
    "(U[CK][A-Z]{0,2}|UEL|Y[AES][ALRT])[23]": DEEP_GROOVE,  # insert bearings, as in pillow blocks
    "160": NARROW_DEEP_GROOVE,
    "7[234]": ANGULAR,
    "70|71?9": SPINDLE,
    "QJ(10|2|3)": FOUR_POINT,
    "[35][23]": DOUBLE_ANGULAR,
    "[12][23]": SELF_ALIGNING,
    "(N|NU|NJ|NUP|NF|NH)(10|19|2[023]|[234])": CYLINDRICAL,
    "NCF(18|2[289]|30)|NJG23": FULL_COMPLEMENT,
    "C(2[23]|3[012]|4[01])": TOROIDAL,
    "22[23]|23[012389]|24[01]": SPHERICAL,
    "213": NARROW_SPHERICAL,
    "30[23]|32[0239]|33[012]": TAPERED,
    "313": STEEP_TAPERED,
}
# An SAF pillow block is numbered after its bearing. With an adapter sleeve, the series has another number.
SERIES_IN_PILLOW_BLOCK = {"222": "222", "223": "223", "225": "222", "226": "223", "230": "230"}
CONTACT_SUFFIXES = {"B": 40, "AC": 25, "A5": 25, "C(?![0-5N])": 15}

MAKERS = "SKF|FAG|INA|NSK|NTN|SNR|KOYO|NACHI|TIMKEN|ZKL|ZVL|NKE|URB|RHP|MRC|NBC|FBJ|KBC|ZWZ|HRB|LYC|FYH"
# Makers' prefixes that leave the type and size as they are. Others, as in NA 6905, may mean another type.
_NEUTRAL = re.compile(
    rf"{MAKERS}|(?<![A-Z])(?:HR|HC|EC|ET|BL|SS|[BESW])(?=[ -]?\d{{4}})|[A-Z]{{5,}}(?= )|\b\d ?X "
)
_SEALED_SPHERICAL = re.compile(r"\bBS2[ -]?(?=2[23]\d\d(?!\d))")  # SKF's BS2-2216 is a sealed 22216
_PILLOW_BLOCK = re.compile(rf"\bF?SD?AFS?[ -]?({'|'.join(SERIES_IN_PILLOW_BLOCK)})(?=\d\d(?!\d))")
_NUMBER = re.compile(r"(?:(?<![A-Z\d])([A-Z]+)[ -]?|(?<![A-Z\d]))(\d{1,3})(\d\d)(?!\d)[ -]?(?=(\w*))")


@dataclass(frozen=True, slots=True)
class Designation:
    name: str
    bore_mm: int
    outside_mm: int
    design: BearingDesign


def find_designations(text: str) -> list[Designation]:
    """The standard bearings that upper-case text names, without their makers' prefixes and suffixes."""
    found, text = [], _PILLOW_BLOCK.sub(lambda block: SERIES_IN_PILLOW_BLOCK[block[1]], text)
    for letters, series, code, suffix in _NUMBER.findall(_NEUTRAL.sub(" ", _SEALED_SPHERICAL.sub("2", text))):
        design = next((SERIES[each] for each in SERIES if re.fullmatch(each, letters + series)), None)
        bore_mm = BORES_MM[int(code)] if int(code) < 4 else 5 * int(code)
        sizes = dict(zip(BORES_MM, map(int, OUTSIDE_MM.get(series[-1], "").split()), strict=False))
        if not design or not sizes.get(bore_mm):
            continue
        angle = next((CONTACT_SUFFIXES[each] for each in CONTACT_SUFFIXES if re.match(each, suffix)), None)
        if angle and design in (ANGULAR, SPINDLE):
            design = replace(design, contact_deg=(angle, angle))
        if design == DEEP_GROOVE and bore_mm >= LARGE_BORE_MM:
            design = LARGE_DEEP_GROOVE
        found.append(Designation(f"{letters} {series}{code}".strip(), bore_mm, sizes[bore_mm], design))
    return found


def estimate(designation: Designation) -> Bearing:
    """Every whole number of elements that fits the design, each with the span of orders that it allows."""
    design, bore_mm, outside_mm = designation.design, designation.bore_mm, designation.outside_mm
    # Sizes are element diameters over the pitch diameter, which lies midway between the rings.
    least, most = (share * (outside_mm - bore_mm) / ((outside_mm + bore_mm) / 2) for share in design.size)
    sizes = {
        count: (max(least, math.pi * design.fill[0] / count), min(most, math.pi * design.fill[1] / count))
        for count in range(3, math.ceil(math.pi / least))
    }
    room = {count: high - low for count, (low, high) in sizes.items()}
    likely = [count for count in room if room[count] > LEAST_LIKELY * max(room.values())]
    middle = sum(count * room[count] for count in likely) / sum(room[count] for count in likely)
    likely.sort(key=lambda count: abs(count - middle))
    candidates = (_candidate(count, sizes[count], design.contact_deg) for count in likely)
    return Bearing(designation.name, True, tuple(candidates))


def _candidate(elements: int, sizes: Span, contact_deg: Span) -> Candidate:
    corners = [orders_from(elements, size, 1.0, angle) for size, angle in product(sizes, contact_deg)]
    spans = [(min(order), max(order)) for order in zip(*corners, strict=True)]
    orders = Orders(*((high + low) / 2 for low, high in spans))
    return Candidate(elements, orders, Orders(*((high - low) / (high + low) for low, high in spans)))
