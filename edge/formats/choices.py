"""The user's choice of channels, laid over what a file says of itself."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from edge.formats.contents import Contents, Unreadable
from edge.records import MAX_CHANNELS, Channel


def named(channels: Sequence[Channel]) -> list[Channel]:
    """The channels with printable names, of which no two are alike."""
    found: dict[str, Channel] = {}
    for number, channel in enumerate(channels, 1):
        name = "".join(c if c.isprintable() else " " for c in channel.name[:64]).strip() or f"ch{number}"
        while _key(name) in found:
            name = f"{name}_{number}"
        found[_key(name)] = replace(channel, name=name)
    return list(found.values())


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def holding(contents: Contents, name: str) -> Contents:
    """The signals on the same clock as the one named. Numbers count those that `info` shows."""
    if find_row(contents.channels, name) is None:
        for open_other in contents.other_clocks:
            with suppress(Unreadable):  # such as a spectrum saved beside the waveforms
                other = open_other()
                if any(_key(channel.name) == _key(name) for channel in named(other.channels)):
                    return other
    return contents


def choose(
    channels: Sequence[Channel], wanted: Sequence[str] | None, notes: Sequence[str], most_tachometers: int
) -> list[int]:
    if not channels:
        raise Unreadable("; ".join(["no signal: it holds no series of numbers", *notes[:3]]))
    accelerometers = [row for row, channel in enumerate(channels) if channel.quantity == "acceleration"]
    # A model that was trained on files of one signal each knows it by this name.
    only = accelerometers[0] if len(accelerometers) == 1 else None
    rows = [] if wanted else list(range(len(channels)))
    for name in wanted or ():
        if (row := find_row(channels, name, only if _key(str(name)) == "ch1" else None)) is None:
            listed = ", ".join(channel.name for channel in channels[:40])
            cause = f"has no channel {name!r}; it has {listed} (numbers 1 to {len(channels)})"
            raise Unreadable("; ".join([cause, *notes[:3]]))
        if row in rows:
            raise Unreadable(f"channel {channels[row].name} is chosen twice")
        rows.append(row)
    if (count := sum(channels[row].quantity == "acceleration" for row in rows)) > MAX_CHANNELS:
        raise Unreadable(f"has {count} accelerometers; choose at most {MAX_CHANNELS} with --channels")
    tachometers = [row for row, channel in enumerate(channels) if channel.quantity == "tachometer"]
    return rows if set(rows) & set(tachometers) else rows + tachometers[:most_tachometers]


def find_row(channels: Sequence[Channel], name: str, default: int | None = None) -> int | None:
    """By its name, or else by its number from 1."""
    rows = {str(row + 1): row for row in range(len(channels))}
    rows |= {_key(channel.name): row for row, channel in enumerate(named(channels))}
    return rows.get(_key(str(name)), default)
