"""Which recordings a dataset holds and what each one is, from a manifest or from folders."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from edge.config.labels import spelling_key, usual_label
from edge.diagnose.classifier.metadata import Text
from edge.errors import RecordingError
from edge.formats import find_recordings
from edge.formats.tables import read_table


def _number(cell: Any) -> Any:
    if isinstance(cell, str) and re.fullmatch(r"[1-9]\d{0,2}[,.]\d{3}", cell):
        raise ValueError("may have a thousands separator or a decimal one; write it with neither")
    return cell.replace(",", ".") if isinstance(cell, str) else cell


Number = Annotated[float, Field(gt=0, le=1e7, allow_inf_nan=False), BeforeValidator(_number)]


class Entry(BaseModel):
    """One recording: a row of a manifest. `train` keeps one marked `hold_out` for the card alone."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    file: Path
    label: Text | None = None
    severity: Text | None = None
    condition: str | None = None
    bearing: str | None = None
    rpm: Number | None = None
    rate_hz: Number | None = None
    unit: str | None = None
    hold_out: bool = False


def make_entry(where: str, cells: Mapping[str, object]) -> Entry:
    try:
        return Entry.model_validate({key: cell for key, cell in cells.items() if cell not in ("", None)})
    except ValidationError as error:
        first = error.errors()[0]
        shown = "" if first["type"] == "missing" else f" {first['input']!r:.80}"
        raise RecordingError(f"{where}: {first['loc'][0]}{shown}: {first['msg']}") from error


def read_manifest(path: Path) -> list[Entry]:
    """Files are relative to the manifest. Other columns are the user's own, and are passed over."""
    entries = []
    for line, cells in read_table(path, required=("file", "label")):
        file = cells["file"] and path.parent / cells["file"].replace("\\", "/")
        entries.append(make_entry(f"{path} line {line}", {**cells, "file": file}))
    return entries


def list_folder(folder: Path) -> list[Entry]:
    """Each recording, labelled by the first folder it lies in."""
    entries = []
    for path in find_recordings([str(folder)]):
        *folders, _ = path.relative_to(folder).parts
        entries.append(make_entry(str(path), {"file": path, "label": folders[0] if folders else None}))
    return entries


def spelt_alike(entries: list[Entry]) -> list[Entry]:
    """`Inner race` is a fault fanwatch knows. Words differing in case or spacing take the first's form."""
    forms: dict[tuple[str, str], str] = {}

    def form(column: str, word: str) -> str:
        word = usual_label(word) if column == "label" else word
        return forms.setdefault((column, spelling_key(word)), normalize("NFC", word))

    columns = ("label", "severity", "condition", "bearing")
    return [
        entry.model_copy(update={key: form(key, word) for key in columns if (word := getattr(entry, key))})
        for entry in entries
    ]
