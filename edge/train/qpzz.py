"""A user's copy of the QPZZ-II gearbox recordings, whose names say all that is known of them."""

import re
from pathlib import Path

from edge.formats import find_recordings

CHANNELS = ("input_motor", "output_load_y")
_STATES = {
    "normal": "normal",
    "dianshi": "pitting",
    "duanchi": "broken tooth",
    "mosun": "wear",
    "dianmo": "pitting and wear",
    "duanmo": "broken tooth and wear",
}
_NAME = re.compile(rf"({'|'.join(_STATES)})(\d{{3,4}}(?:-[\d.]+)?)\.txt")


def recordings(folder: Path) -> list[tuple[Path, str, str]]:
    """File, state of the gears and working condition (`880`, `880-1`), for each of the rig's files."""
    named = ((path, _NAME.fullmatch(path.name.lower())) for path in find_recordings([str(folder)]))
    return [(path, _STATES[match[1]], match[2]) for path, match in named if match]
