"""From a file's samples to g or m/s2, by the unit that it states or the scale that the user gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge.formats.contents import Contents, Unreadable
from edge.records import Channel, Samples, Stream
from edge.units import ACCELERATIONS, RAW_UNITS, Raw, Scale, spelling

_MOST_WHOLE_G = 20
_EXAMPLES = {"V": '"100 mV/g"', "count": '"16384 counts/g"', "FS": '"50 g/FS"'}


def raw_unit(channel: Channel) -> Raw | None:
    return RAW_UNITS.get(spelling(channel.unit or ""), (None,))[0]


def is_counts(channel: Channel, first: Samples, stated_scale: str) -> bool:
    """Whether whole numbers are a converter's counts, whatever their label. No sensor is as coarse as 1 g."""
    first = first[np.isfinite(first)]
    if channel.quantity != "acceleration" or not len(first) or (first % 1).any():
        return False
    if ACCELERATIONS.get(spelling(channel.unit or ""), ("", 0))[1] == 1:
        return bool(first.std() > (0 if stated_scale else _MOST_WHOLE_G))
    # Loggers write whole mg, and name the sensitivity that they have applied.
    return "factor" in stated_scale.lower() if channel.unit else bool(stated_scale)


def in_our_unit(channel: Channel, contents: Contents, given: Scale | None) -> tuple[Channel, float]:
    """An acceleration in g or m/s2 where its scale is known, and the factor that takes it there."""
    unit = spelling(channel.unit or "")
    own = Scale(*ACCELERATIONS[unit]) if unit in ACCELERATIONS else None
    if channel.quantity != "acceleration" or not (scale := own or given):
        return channel, 1.0
    if own and given and not given.per and given != own:
        raise Unreadable(f"--unit contradicts the file, where {channel.name} is in {channel.unit}")
    per, size = RAW_UNITS.get(unit, (scale.per, contents.sample_size.get(scale.per)))
    if per != scale.per or not size or unit == "mv/g":
        held = f"{channel.name} is in {channel.unit or 'no known unit'}"
        raise Unreadable(f"--unit does not fit: {held}; {_cure(channel, contents)}")
    factor = size * scale.factor
    full_scale = channel.full_scale and channel.full_scale * factor
    return replace(channel, unit=scale.unit, full_scale=full_scale), factor


def doubts(channels: Sequence[Channel], contents: Contents, given: Scale | None) -> list[str]:
    """What the user must check about the scale that they gave."""
    units = [spelling(each.unit or "") for each in channels if each.quantity == "acceleration"]
    if given and given.per and units and set(units) <= ACCELERATIONS.keys():
        raise Unreadable(f"--unit gives a scale, but the file is in {units[0]} already; leave it out")
    if given and given.per in (None, "V") and any(each.full_scale and not each.unit for each in channels):
        taken = f"it takes the full scale to be {given.factor:g} {given.unit}"
        return [f"check --unit: {taken}; {_cure(channels[0], contents)}"]
    if given and contents.unapplied_scale and len(units) > 1:
        return [f"check --unit: the file's scale ({contents.unapplied_scale}) may differ between channels"]
    return []


def missing(stream: Stream, contents: Contents) -> list[str]:
    """A note for the accelerometers that are still in volts or counts."""
    raw = [each for each in stream.accelerometers if raw_unit(each)]
    names = ", ".join(each.name for each in raw)
    return [f"no velocity from {names}, in {raw[0].unit}; {_cure(raw[0], contents)}"] if raw else []


def _cure(channel: Channel, contents: Contents) -> str:
    per = raw_unit(channel) or ("FS" if "FS" in contents.sample_size else "V")
    declared = contents.unapplied_scale and f"its scale ({contents.unapplied_scale}) is not applied, so "
    return f"{declared}give the true scale, such as --unit {_EXAMPLES[per]}"
