"""The records of the Case Western Reserve University Bearing Data Center, listed in `cwru.csv`."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from edge.errors import RecordingError


def folder() -> Path:
    return Path(os.environ.get("FANWATCH_DATA") or user_cache_path("fanwatch")).expanduser() / "cwru"


def record(number: int) -> Path:
    path = folder() / f"{number}.mat"
    if not path.is_file():
        raise RecordingError(f"{path}: missing; run `fanwatch fetch cwru`, or set FANWATCH_DATA")
    return path
