"""Which signals are accelerometers. If some are marked as such, the unmarked ones are left out.

A unit or a name may already have settled what a signal is (`labels.describe`). This judges the rest, by the
names beside them and by their first samples. The user's choice of a channel outranks it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from edge.formats import choices, shapes
from edge.formats.contents import Contents, Unreadable
from edge.formats.labels import words
from edge.records import Channel, Quantity, Samples
from edge.units import ACCELERATIONS, RAW_UNITS, spelling

MAX_TURNS_HZ = 250.0
_ANALYSED = ("acceleration", "tachometer")
_NO_HEADINGS = "the text above the rows gave no usable headings"
_PREVIEW_ROWS, _PREVIEW_VALUES = 2**15, 2**20

_ACCELEROMETER = re.compile(
    r"\b([xyz]?(acc|accl|ac+[eé]l\w*|vib|vibr\w*)[xyz]?|beschl\w*|schwing\w*|gf[xyz]|g ?force)\b"
    r"|^ac ?[xyz]$|加速度|振动"
)
# These names outrank a unit of g. A magnetometer's G is gauss, and gravity is calculated from the axes.
_NEVER = re.compile(
    r"\b(gyr\w*|gy ?[xyz]|magnetometer|magnetic field|mag(n|net|netic|neto)? ?[xyz]|quat\w*|angular"
    r"|grav(ity)? ?[xyz])\b|角速度|角度|磁场|四元数"
)
_ABOUT_SENSOR = re.compile(r" (temp|temperature|status|range|accuracy|flag|covariance)( \d+)?$")
_STATISTIC = re.compile(r"\b(rms|std|kurtosis|crest)\b")
_LENGTH = re.compile(r"\b(abs|absolute|magnitude|mag|total|resultant|norm|vector sum)\b|gftotal|^(at|s?vm)$")
_OTHER = re.compile(
    r"\b(euler|baro\w*|sound|acoustic|audio|strain|latitude|longitude|altitude|current|curr|strom|supply|vbat"
    r"|pwm|duty|setpoint|rot|rotation|omega|orientation)\b|\b(power|flow|angle)( \d+)?$"
    r"|^(roll|pitch|yaw|heading|lat|lon|alt|t|tmp|[uvwabc] phase|phase [uvwabc123])$|电流|温度|转速|扭矩"
)
_ELECTRICAL = re.compile(r"[iuv] ?(l ?)?[abcuvwrst123]")
_PLACE = re.compile(
    r"(\b(n?de|ods?|fe|ba|[mpfg]?[io]b?[hva]|non|drive|driven|free|end|side|motor|fan|pump|gear|gearbox|bearing"
    r"|brg|shaft|high|low|speed|housing|casing|base|input|output|inboard|outboard|front|rear|left|right|top"
    r"|bottom|upper|lower|hor\w*|ver\w*|ax|axial|rad|radial|tan|tangential|axis|raw|[xyzhva]|\d+)\b ?)+"
)
_AXIS = re.compile(r"(?P<before>.*?) ?(?P<axis>[xyz])( axis)?|(?P<first>[xyz]) (?P<after>.+)")


@dataclass(frozen=True, slots=True)
class _Signal:
    """`name` is in lower-case words. `first` are its first finite samples, and may be none."""

    name: str
    unit: str
    first: Samples

    @property
    def plain(self) -> bool:
        """Whether its unit or its name says that it is an accelerometer."""
        return self.unit in ACCELERATIONS or bool(_ACCELEROMETER.search(self.name))

    @property
    def names_a_place(self) -> bool:
        return bool(_PLACE.fullmatch(self.name))

    @property
    def family(self) -> str:
        """`ch 1` and `ch 2` are of one family."""
        return " ".join(re.sub(r"\d+", "", self.name).split())


Signals = Mapping[int, _Signal]
# The rows that are no accelerometers, each with the reason.
Reasons = Iterator[tuple[int, str]]


def identify(contents: Contents, wanted: Sequence[str], rate_hz: float) -> tuple[list[Channel], list[str]]:
    """The channels with their names and quantities settled, and notes on those that are not analysed."""
    channels = choices.named(contents.channels)
    chosen = {choices.find_row(channels, name) for name in wanted}
    signals = {} if contents.certain else _signals(channels, contents)
    reasons = {row: "not an acceleration" for row, c in enumerate(channels) if c.quantity not in _ANALYSED}

    def rule_out(row: int, reason: str, quantity: Quantity = "other") -> None:
        channels[row], reasons[row] = replace(channels[row], quantity=quantity), reason
        del signals[row]

    for row, each in list(signals.items()):
        if len(each.first) and not each.plain and (period := shapes.pulse_period(each.first)):
            if rate_hz / period <= MAX_TURNS_HZ:
                rule_out(row, "a pulse train, which is read as a tachometer", "tachometer")
            else:
                rule_out(row, "a pulse train, too fast for one pulse a turn")
    for row, each in list(signals.items()) if len(signals) > 1 else ():
        stated = contents.channels[row]
        is_lost = contents.unread_text and not (words(stated.name) or stated.unit)
        if (is_lost or "\ufffd" in stated.name) and not each.plain and row not in chosen:
            why = "the headings are not UTF-8" if "\ufffd" in stated.name else _NO_HEADINGS
            rule_out(row, f"{why}; choose the accelerometers with --channels")
    for rule in (_by_own_label, _derived, _settings, _beside_accelerometers, _in_doubt):
        for row, reason in dict(rule(signals)).items():
            if row not in chosen:
                rule_out(row, reason)
    left_out = defaultdict(list)
    for row, reason in sorted(reasons.items()):
        left_out[reason].append(channels[row].name)
    return channels, [f"left out {', '.join(names)}: {reason}" for reason, names in left_out.items()]


def _signals(channels: Sequence[Channel], contents: Contents) -> dict[int, _Signal]:
    """The signals that may be accelerometers. Their samples are read only if that can decide something."""
    signals = {
        row: _Signal(words(each.name), spelling(each.unit or ""), np.empty(0))
        for row, each in enumerate(channels)
        if each.quantity == "acceleration"
    }
    if len(signals) < (4 if all(each.plain for each in signals.values()) else 2):
        return signals
    pieces, values = [np.empty((len(signals), 0))], min(_PREVIEW_ROWS * len(signals), _PREVIEW_VALUES)
    with suppress(Unreadable):  # the file is refused later, when it is read
        for piece in contents.table(list(signals), values):
            pieces.append(piece)
            if 4 * sum(each.size for each in pieces) >= values:
                break
    rows = zip(signals.items(), np.hstack(pieces), strict=True)
    return {row: replace(each, first=x[np.isfinite(x)]) for (row, each), x in rows}


def _by_own_label(signals: Signals) -> Reasons:
    groups = _axis_groups(signals)
    # Beside `ax`, `mx (G)` is in gauss.
    inertial = groups.get("m", set()) | groups.get("g", set()) if "a" in groups else set()
    electrical = {row for row, each in signals.items() if _ELECTRICAL.fullmatch(each.name)}
    # `V1` is a voltage only beside currents, and `IV` and `IA` may be inboard vertical and axial.
    has_currents = sum(bool(re.match(r"i.*[^v]$", signals[row].name)) for row in electrical) > 1
    for row, each in signals.items():
        other = not each.plain and (_OTHER.search(each.name) or (has_currents and row in electrical))
        about = each.unit not in ACCELERATIONS and _ABOUT_SENSOR.search(each.name)
        if each.unit and not each.plain and each.unit not in (*RAW_UNITS, "mv/g"):
            yield row, "not in a known unit of acceleration"
        elif len(signals) > 1 and (other or about or row in inertial or _NEVER.search(each.name)):
            yield row, "named as another quantity"


def _derived(signals: Signals) -> Reasons:
    statistics = {row for row, each in signals.items() if _STATISTIC.search(each.name)}
    if len(statistics) < len(signals):
        yield from ((row, "named as a level, not a waveform") for row in statistics)
    rows = [row for row, each in signals.items() if len(each.first)]
    firsts = [signals[row].first for row in rows]
    for at, row in enumerate(rows if len(rows) > 3 else ()):
        named = _LENGTH.search(signals[row].name) and not _AXIS.fullmatch(signals[row].name)
        triples = (axes for axes in (firsts[max(at - 3, 0) : at], firsts[at + 1 : at + 4]) if len(axes) == 3)
        if firsts[at].min() >= 0 and (named or any(shapes.is_length(firsts[at], axes) for axes in triples)):
            yield row, "the length of the vector of other columns"


def _settings(signals: Signals) -> Reasons:
    stepped = {row for row, each in signals.items() if shapes.is_stepped(each.first)}
    constant = {row for row, each in signals.items() if len(each.first) and not np.ptp(each.first)}
    moving = {each.family for row, each in signals.items() if row not in stepped | constant}
    for row, each in signals.items():
        # A constant that is named like the signals beside it is a dead sensor, which must be reported.
        may_be_dead = each.family in moving or each.names_a_place
        if moving and not each.plain and (row in stepped or (row in constant and not may_be_dead)):
            yield row, "constant for long spans, as a setting is"


def _beside_accelerometers(signals: Signals) -> Reasons:
    groups = _axis_groups(signals)
    plain = {row for row, each in signals.items() if each.plain} | groups.get("a", set())
    bare_axes, places = groups.get("", set()), {row for row, each in signals.items() if each.names_a_place}
    if any(rows & plain for rows in groups.values()):
        places -= bare_axes  # beside `acc x`, a bare `x` is a position
    elif not plain and len(bare_axes) >= 3:
        plain = bare_axes
    families = {signals[row].family for row in plain}
    for row, each in signals.items():
        if plain and row not in plain | places and (each.unit or each.family not in families):
            yield row, "not marked as an accelerometer as others are; if it is one, choose it with --channels"


def _in_doubt(signals: Signals) -> Reasons:
    groups, every = _axis_groups(signals), signals.values()
    if any(s.plain for s in every) or groups.keys() & {"a", ""} or all(s.names_a_place for s in every):
        return
    # Inertial units name a gyroscope, a magnetometer or an attitude by one of these letters.
    lettered, firsts = len(groups) > 1 and groups.keys() & set("gwrmq"), [each.first for each in every]
    named_apart = len({each.family for each in every}) > 1
    if lettered or (all(map(len, firsts)) and shapes.are_unlike(firsts, named_apart)):
        for row in signals:
            yield row, "it cannot be told which of them are accelerometers; choose those with --channels"


def _axis_groups(signals: Signals) -> dict[str, set[int]]:
    """The rows of `g x` and `g y`, under `g`."""
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for row, each in signals.items():
        if match := _AXIS.fullmatch(each.family):
            groups[match["before"] or match["after"] or ""][row] = match["axis"] or match["first"]
    return {prefix: set(axes) for prefix, axes in groups.items() if len(set(axes.values())) > 1}
