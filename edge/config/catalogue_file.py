"""A site's own list of bearings, as a spreadsheet saves it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from edge.config.bearings import Bearing, Orders, checked
from edge.config.catalogue import spelling
from edge.errors import FanwatchError
from edge.wording import words

# A heading names a column only if all its words are listed here. So "Inner diameter" and "BPFI, Hz" do not.
HEADINGS = {
    "bearing": "(bearing|designation|part|model) ?(no|nr|number|name|type|designation|#)?",
    "maker": "maker|make|manufacturer|mfr|mfg|brand",
    "inner": "((bpfi|bpir|inner) ?)+(defect)?",
    "outer": "((bpfo|bpor|outer) ?)+(defect)?",
    "spin": "((bsf|spin|ball|roller|rolling element) ?)+",
    "twice the spin": "(2 ?x? ?)?((bsf|spin|ball|roller|rolling element) ?)+(2|defect)?",
    "cage": "((ftf|cage|fundamental train) ?)+(defect)?",
}
_FILLERS = re.compile(r"\b(ball pass|race|ring|freq(uency)?|speed|orders?|x|per|rpm|rev)\b")


def read_catalogue(path: Path) -> tuple[Bearing, ...]:
    """Raises ValueError, with the line, if any row cannot be a bearing."""
    bearings: dict[str, Bearing] = {}
    for line, cells in _rows(path):
        if not (spelling(cells["bearing"]) and any(cells[order] for order in Orders._fields)):
            continue  # a row of units, a subheading, or a bearing whose figures have not come yet
        try:
            bearing = _bearing(cells)
            if bearings.setdefault(spelling(bearing.name), bearing).candidates != bearing.candidates:
                raise ValueError(f"{bearing.name} is listed twice, with different orders")
        except ValueError as error:
            raise ValueError(f"{path} line {line}: {error}") from None
    if not bearings:
        raise ValueError(f"{path}: lists no bearing with its orders")
    return tuple(bearings.values())


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Some makers list the spin, some twice the spin, and some both."""
    from edge.formats.tables import read_table  # it loads NumPy, which reading other settings does not need

    required = "bearing", *Orders._fields
    with suppress(FanwatchError):
        return read_table(path, required, _heading)
    try:
        return read_table(path, required, lambda written: _heading(written).removeprefix("twice the "))
    except FanwatchError as error:
        raise ValueError(str(error)) from None


def _heading(written: str) -> str:
    plain = " ".join(_FILLERS.sub(" ", words(written)).split())
    return next((name for name, pattern in HEADINGS.items() if re.fullmatch(pattern, plain)), written)


def _bearing(cells: Mapping[str, str]) -> Bearing:
    name, maker = cells["bearing"], cells.get("maker", "")
    orders = Orders(*(_order(cells, heading) for heading in Orders._fields))
    return checked(name if spelling(maker) in spelling(name) else f"{maker} {name}", orders)


def _order(cells: Mapping[str, str], heading: str) -> float:
    """Read an order. A comma is a decimal mark, because no order reaches a thousand."""
    try:
        return float(normalize("NFKC", cells[heading]).replace(",", ".").rstrip("xX× "))
    except ValueError:
        raise ValueError(f"{heading} is {cells[heading]!r:.40}, which is not a number") from None
