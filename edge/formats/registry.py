"""The table of file formats. Each is a module of this package with `read(path) -> Contents`."""

import re
from importlib import import_module
from pathlib import Path

from edge.formats.contents import Contents, Unreadable

WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
# The first module whose signature matches a file's first bytes reads it. Suffixes only find it in a folder.
FORMATS = {
    "matlab": (rb"MATLAB \d|(.{512})?\x89HDF", ".mat .h5 .hdf5"),
    "arrow_tables": (rb"PAR1.*\0|ARROW1\0", ".parquet .feather .arrow"),
    "tdms": (rb"TDSm", ".tdms"),
    "audio": (rb"RIFF....WAVE|RIFX|RF64|riff|fLaC", ".wav .flac .rf64 .w64"),
    "npy": (rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{0,255}\.npy", ".npy .npz"),
    "workbook": (WORKBOOK, ".xlsx .xlsm .xlsb .xls .ods"),
    "lvm": (rb"(\xef\xbb\xbf)?LabVIEW Measurement", ".lvm"),
    "uff": (rb"\s* {4}-1 *\r?\n {2,5}\d+[b \r\n]", ".uff .unv .uf .uff58"),
    "text": (rb"", ".csv .tsv .txt .dat .asc"),
}
SUFFIXES = {suffix for _, suffixes in FORMATS.values() for suffix in suffixes.split()}
_FOREIGN = {
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed; unpack it first",
    rb"TDSh": "the index of a TDMS file; give the .tdms file itself",
    rb"%PDF": "a PDF document",
    rb"(?i)\s*<(!doctype|html)": "a web page; the download may have failed",
    rb"(?s).*\0": "neither text nor a MATLAB, HDF5, TDMS, WAV, FLAC, UFF, LVM, NumPy, Parquet or Excel file",
}


def read(path: Path) -> Contents:
    if path.exists() and not path.is_file():
        raise Unreadable("is a folder" if path.is_dir() else "is a pipe or device; save it to a file first")
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise Unreadable("the file is empty")
    module = next(name for name, (signature, _) in FORMATS.items() if re.match(signature, head, re.DOTALL))
    if module == "text":
        check_text(head)
    return import_module(f"edge.formats.{module}").read(path)


def check_text(head: bytes) -> None:
    for signature, what in _FOREIGN.items():
        if re.match(signature, head[:1024]):
            raise Unreadable(f"is {what}")
