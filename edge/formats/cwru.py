"""Records of the Case Western Reserve University Bearing Data Center, known by their variables.

No record states its rate, but each variable carries a record number: `X105_DE_time`, `X105RPM`.
"""

import re
from collections import Counter

import numpy as np

from edge.formats.arrays import Variables, whole
from edge.formats.contents import Contents, FileRate, in_memory
from edge.records import Channel

# Numbers as the variables have them: files 3001-3008 hold 56-59 and 48-51, and file 174 holds 173.
_NUMBERS = {
    12_000.0: "48-51 56-59 105-108 118-121 130-133 144-147 156-160 169-172 185-188 197-200 209-212 222-225 "
    "234-237 246-249 258-261 270-318",
    48_000.0: "97-100 109-112 122-125 135-138 148-151 161-164 173-177 189-192 201-204 213-217 226-229 "
    "238-241 250-253 262-265",
}
RATES_HZ = {
    number: rate_hz
    for rate_hz, spans in _NUMBERS.items()
    for first, last in re.findall(r"(\d+)-(\d+)", spans)
    for number in range(int(first), int(last) + 1)
}


def recognise(variables: Variables) -> Contents | None:
    matches = (re.fullmatch(r"X(\d{3})_(DE|FE|BA)_time", name) for name in variables)
    signals = Counter(match[1] for match in matches if match)
    if not signals:
        return None
    # Files 99 and 217 also hold all of an earlier record, and 175 one signal of a later one.
    own = max(signals, key=lambda number: (signals[number], number))
    places = [place for place in ("DE", "FE", "BA") if f"X{own}_{place}_time" in variables]
    rpm = whole(variables.get(f"X{own}RPM", np.zeros(1)))[0]
    table = in_memory([whole(variables[f"X{own}_{place}_time"]) for place in places])
    rate_hz = RATES_HZ.get(int(own))
    origin = f"CWRU record number {int(own)}" if rate_hz else f"CWRU has no record {int(own)}"
    channels, rpm = [Channel(place, "g") for place in places], float(rpm) if 0 < rpm < np.inf else None
    return Contents("CWRU MATLAB", channels, table, FileRate(rate_hz, origin), rpm=rpm, certain=True)
