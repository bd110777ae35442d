"""From the files, folders and patterns that a user names to a list of recordings."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from edge.errors import RecordingError
from edge.formats.registry import SUFFIXES

# FEMTO keeps its temperatures beside the snapshots, as `temp_00001.csv`.
_NOT_RECORDINGS = re.compile(r"readme|licen[sc]e|manifest|temp_\d{5}", re.IGNORECASE)


def find_recordings(patterns: Sequence[str]) -> list[Path]:
    """In the order given; within a folder or pattern, `2.csv` comes before `10.csv`."""
    found: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        try:
            if path.exists() or not re.search(r"[*?[]", pattern):
                # A missing file is refused when its turn comes, so the others keep their results.
                files = _within(path)
            else:
                matches = _natural(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
                files = [file for match in matches for file in _within(match) if not _is_side_file(file)]
        except OSError as error:
            raise RecordingError(f"{pattern}: {error.strerror}") from error
        if not files:
            raise RecordingError(f"{pattern}: no recordings found there")
        found += dict.fromkeys(files)
    return found


def _within(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in path.rglob("*") if not _is_side_file(file.relative_to(path)))
    # Some loggers name a file by its date, `2004.02.12.10.32.39`, which only looks like a suffix.
    known = (f for f in inside if f.suffix.lower() in SUFFIXES or re.fullmatch(r"[.\d]*", f.suffix))
    return _natural(file for file in known if file.is_file() and not _NOT_RECORDINGS.fullmatch(file.stem))


def _is_side_file(path: Path) -> bool:
    """What operating systems, spreadsheets and LabVIEW leave beside the data."""
    hidden = any(re.match(r"\.[^.]|~\$|__MACOSX", part) for part in path.parts[-2:])
    return hidden or path.suffix.lower() == ".tdms_index"


def _natural(paths: Iterable[Path]) -> list[Path]:
    def key(path: Path) -> list[list[str | int]]:
        runs = (re.split(r"(\d+)", part.casefold()) for part in (*path.parent.parts, path.stem, path.suffix))
        return [[int(run) if place % 2 else run for place, run in enumerate(part)] for part in runs]

    return sorted(sorted(paths), key=key)
