"""Where each sensor's block of Modbus registers begins, and where each band's registers are.

The place follows from the name, so it does not depend on the wiring or on the other sensors and bands.
There are more names than places. If two names give the same place, the one listed first gets it.
"""

import re
import zlib
from collections.abc import Mapping, Sequence

from edge.config import Config
from edge.config.bands import MODBUS_ADDRESSES, band_tag_names
from edge.errors import ConfigError
from edge.plc.registers import BLOCK
from edge.store.journal import Journal

NAMED_ADDRESSES = range(10_000, 65_500, BLOCK)
"""The addresses that follow from a name. Lower ones are left for `modbus_address`."""
NOTE = "modbus_addresses"


def channel_addresses(config: Config, channel_names: Sequence[str]) -> dict[str, int]:
    """A sensor whose place is taken gets the next free one. A replay's channels need not be configured."""
    sensors = {
        sensor.name.casefold(): sensor for sensor in (*config.channels, *map(config.sensor, channel_names))
    }
    addresses = _assigned({name: sensor.modbus_address for name, sensor in sensors.items()}, NAMED_ADDRESSES)
    return {name: addresses[name.casefold()] for name in channel_names}


def band_addresses(config: Config, channel_names: Sequence[str]) -> dict[str, int]:
    """By the names of their tags."""
    chosen = {f"{band.channel}/{band.tag}".casefold(): band.modbus_address for band in config.bands}
    addresses = _assigned(chosen, MODBUS_ADDRESSES)
    return {name: addresses[name.casefold()] for name in band_tag_names(config.bands, channel_names)}


def displaced(config: Config, channel_names: Sequence[str]) -> list[str]:
    """The sensors whose address depends on another sensor."""
    addresses = _unset_addresses(config, channel_names)
    return [
        name
        for name, at in addresses.items()
        if at != NAMED_ADDRESSES[_place(name.casefold(), NAMED_ADDRESSES)]
    ]


def keep_addresses(config: Config, channel_names: Sequence[str], journal: Journal) -> None:
    """Refuse a map in which an address has moved by itself.

    The PLC could read another sensor's or band's values.
    """
    before, now = journal.recall(NOTE) or {}, _unset_addresses(config, channel_names)
    bands = band_tag_names(config.bands, channel_names)
    now |= {n: at for n, at in band_addresses(config, channel_names).items() if not bands[n].modbus_address}
    for name, address in now.items():
        if before.get(name, address) != address:
            raise ConfigError(
                f"the change of {'bands' if name in bands else 'channels'} would move {name}"
                f" from register {before[name]} to {address}; "
                f"give it modbus_address = {before[name]}"
            )
    if now != before:
        journal.note(NOTE, now)


def _unset_addresses(config: Config, channel_names: Sequence[str]) -> dict[str, int]:
    addresses = channel_addresses(config, channel_names)
    return {name: address for name, address in addresses.items() if not config.sensor(name).modbus_address}


def _assigned(chosen: Mapping[str, int | None], places: range) -> dict[str, int]:
    """`chosen` has each name, with the address that the user gave it, if any."""
    addresses = {name: address for name, address in chosen.items() if address}
    for name in chosen:
        if name not in addresses:
            place = _place(name, places)
            in_turn = (*places[place:], *places[:place])
            addresses[name] = next(address for address in in_turn if address not in addresses.values())
    return addresses


def _place(name: str, places: range) -> int:
    """The place for a name, from its checksum. Names that differ only in a last number are neighbours."""
    stem, digits = re.split(r"([0-9]{0,9})$", name, maxsplit=1)[:2]
    return (zlib.crc32(stem.encode()) + int(digits or -1)) % len(places)
