"""Units of acceleration, and the scales that take volts or counts to them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from edge.errors import ConfigError

Raw = Literal["V", "count", "FS"]
"""What a sample is before it is scaled: volts, counts of a converter, or a share of its full scale."""

ACCELERATIONS = {
    **dict.fromkeys(("g", "gs", "g's", "gn", "g-s", "g-force", "grms", "gpk", "gpeak"), ("g", 1.0)),
    "mg": ("g", 1e-3),
    "ug": ("g", 1e-6),
    **dict.fromkeys(
        ("m/s2", "ms-2", "m.s-2", "m/ss", "meter/s2", "meters/s2", "metre/s2", "ms2", "mps2"), ("m/s2", 1.0)
    ),
    **dict.fromkeys(("cm/s2", "gal"), ("m/s2", 1e-2)),
    **dict.fromkeys(("mm/s2", "mms-2"), ("m/s2", 1e-3)),
    "um/s2": ("m/s2", 1e-6),
    "in/s2": ("m/s2", 0.0254),
    "ft/s2": ("m/s2", 0.3048),
}
"""For each spelling, the unit that fanwatch works in, and how many of it one is."""

RAW_UNITS: dict[str, tuple[Raw, float]] = {
    "v": ("V", 1.0),
    "mv": ("V", 1e-3),
    "uv": ("V", 1e-6),
    **dict.fromkeys(("count", "counts", "cnt", "cts", "lsb", "raw", "adc", "digits", "bits"), ("count", 1.0)),
}
"""The same for units that say how a signal was digitised, and not what it measures."""


@dataclass(frozen=True, slots=True)
class Scale:
    """One `per` is `factor` times `unit`, which is g or m/s2. A plain unit, such as mg, has no `per`."""

    unit: str
    factor: float
    per: Raw | None = None


@lru_cache(1024)
def spelling(unit: str) -> str:
    """One spelling for `m/s^2`, `M/S²`, `[m/sec/sec]` and their like."""
    plain = re.sub(r"[\s_,](rms|pk|peak|pp|p-p|pk-pk|0-pk?)\b", "", unit.casefold())
    plain = re.sub(r"[\s^*·()\[\]]", "", plain).translate(str.maketrans("²³⁻−μº", "23--u°"))
    # The replacement character stands where a Windows logger wrote ² or µ in its own code page.
    plain = re.sub("^\ufffd(?=[msg])", "u", plain).replace("s\ufffd", "s2").replace("\ufffd", "°")
    plain = re.sub("milli-?", "m", re.sub(r"sec(ond)?s?", "s", plain)).replace("/s/s", "/s2")
    return re.sub(r"volts?\b", "v", plain.replace("micros", "us").replace("nanos", "ns"))


def parse_scale(text: str, key: str = "--unit") -> Scale:
    """A unit (`mg`), a sensitivity (`100 mV/g`, `16384 counts/g`, `3.9 mg/LSB`) or a full scale (`50 g/FS`).

    `key` names the option or setting in a refusal.
    """
    found = re.fullmatch(r"\s*(?:±|\+/?-)?\s*((?:\d*[.,])?\d+(?:[eE][-+]?\d+)?)?(.*)", text[:100], re.DOTALL)
    assert found
    digits, unit = found[1] or "", re.sub(r"/?(fullscale|(?<=[g2/])fs)$", "/fs", spelling(found[2]))
    if unit in ACCELERATIONS:
        if not digits:
            return Scale(*ACCELERATIONS[unit])
        unit += "/fs"  # A data sheet gives the range as "±50 g".
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise ConfigError(f"{key} {text}: the comma may be a decimal or a thousands mark; write it without")
    number = float(digits.replace(",", ".") or 0)
    raw_units: dict[str, tuple[Raw, float]] = {**RAW_UNITS, "fs": ("FS", 1.0)}
    (first, _, after), (before, _, last) = unit.partition("/"), unit.rpartition("/")
    for raw, measured, power in ((first, after, -1), (last, before, 1)):
        if raw in raw_units and measured in ACCELERATIONS and 1e-12 < number < 1e12:
            (ours, size), (per, raw_size) = ACCELERATIONS[measured], raw_units[raw]
            return Scale(ours, size * number**power / raw_size, per)
    raise ConfigError(
        f"{key} {text}: not a unit of acceleration, nor a scale; "
        'give one like g, m/s2, "100 mV/g", "16384 counts/g" or, for a full scale, "50 g/FS"'
    )
