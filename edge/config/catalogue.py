"""From the name of a bearing to its orders: the site's catalogue, then ours, then an estimate."""

import re
from functools import lru_cache
from unicodedata import normalize

from edge.config.bearings import CATALOGUE, Bearing, known
from edge.config.designations import MAKERS, Designation, estimate, find_designations

_ESTIMATED = re.compile(r"~|\bESTIMATED?\b")
_SEPARATOR = re.compile(r"[,;+&]| AND ")
_SLEEVE_OR_HOUSING = re.compile(r"\s*(H|HA|HE|HJ|OH|AHX?|AOH|SN[AHLV]?|SAF|SE|SONL)[ -]?\d")
_JOINED_SEALS = re.compile(r"(?<=\d{4})(?=2(RS|RZ|Z))")


@lru_cache(maxsize=256)
def look_up(names: str, site: tuple[Bearing, ...] = ()) -> tuple[Bearing, ...]:
    """The bearings that `names` lists, such as `NU 322 ECM, SKF 6322/C3`. ValueError if one is unknown."""
    if whole := _spelt_the_same(_upper(names), site):
        return (whole,)
    found: list[Bearing] = []
    for part in _SEPARATOR.split(_upper(names)):
        bearings = _bearings(part, site)
        # What has no number is a maker or a suffix, and a sleeve or housing has no frequencies.
        if not bearings and re.search(r"\d{3}", part) and not _SLEEVE_OR_HOUSING.match(part):
            raise _unknown(part)
        found += bearings
    if not found:
        raise _unknown(names)
    return tuple(dict.fromkeys(found))


def _bearings(name: str, site: tuple[Bearing, ...]) -> list[Bearing]:
    if _ESTIMATED.search(name):
        return [estimate(each) for each in find_designations(_ESTIMATED.sub(" ", name))]
    if listed := _spelt_the_same(name, site):
        return [listed]
    # 63162RS is a 6316 with two seals, but 62206RS is a size of its own.
    if designations := find_designations(name) or find_designations(_JOINED_SEALS.sub("-", name)):
        _refuse_hidden(name, designations)
        return [
            _same_size(each.name, name, site) or _published(each.name) or estimate(each)
            for each in designations
        ]
    return [published] if (published := _published(name)) else []


def _refuse_hidden(name: str, found: list[Designation]) -> None:
    """Refuse a name that may hide a second bearing.

    In `NU 322 ECM 6322`, ECM may be a suffix of the first bearing or the type of the second.
    """
    for word in re.findall(r"(?<=[A-Z] )\d{4,5}", name):
        if find_designations(word) and not any(word in each.name for each in found):
            raise ValueError(f"bearing {name.strip()!r}: if {word} is another bearing, put a comma before it")


def _spelt_the_same(name: str, site: tuple[Bearing, ...]) -> Bearing | None:
    return next((bearing for bearing in site if spelling(bearing.name) == spelling(name)), None)


def _same_size(designation: str, name: str, site: tuple[Bearing, ...]) -> Bearing | None:
    """The site's entry that differs only in its suffixes.

    It must not be another maker's, whose geometry may differ.
    """
    entries = {
        bearing.candidates: bearing
        for bearing in site
        if len(set(re.findall(MAKERS, f"{name} {_upper(bearing.name)}"))) < 2
        and designation in (each.name for each in find_designations(_upper(bearing.name)))
    }
    if len(entries) > 1:
        choices = " or ".join(repr(bearing.name) for bearing in entries.values())
        raise ValueError(f"bearing {name.strip()!r} could be the catalogue's {choices}; write one in full")
    return next(iter(entries.values()), None)


def _published(name: str) -> Bearing | None:
    for listed, orders in CATALOGUE.items():
        pattern = "[- ]?".join(re.findall(r"\d+|\D+", listed))
        if re.search(rf"(?<![A-Z\d]){pattern}(?!\d)", name):
            return known(listed, orders)
    return None


def spelling(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation."""
    return re.sub(r"[^\w~]|_", "", _upper(name))


def _upper(name: str) -> str:
    return re.sub(r"[\s_–]+", " ", normalize("NFKC", name).upper())


def _unknown(name: str) -> ValueError:
    return ValueError(
        f"bearing {name.strip()!r} is not in the catalogue, and is no standard designation that fanwatch"
        " knows, such as 6316, NU 322, 22222 E or 7322; give its orders or geometry"
    )
