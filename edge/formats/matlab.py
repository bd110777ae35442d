"""MATLAB files: version 5 (which `save` writes up to `-v7`) through SciPy, and 7.3 or any HDF5 through h5py.

SciPy runs in a child process: it trusts the types and sizes that a file declares, and can crash on them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edge.formats import cwru, exports, hdf5
from edge.formats.arrays import check_nesting, from_arrays
from edge.formats.contents import Contents, check_size
from edge.formats.isolation import isolated, read_isolated


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        head = file.read(10)
    format = "MATLAB 7.3" if head == b"MATLAB 7.3" else "MATLAB" if head.startswith(b"MATLAB") else "HDF5"
    if format != "MATLAB":
        variables = isolated(hdf5.LIMIT_S, hdf5.load, path.absolute())
    else:
        check_size(path.stat().st_size, "this MATLAB 5 file, which cannot be read in pieces,")
        variables = read_isolated(_load, path)
    for maker, rewrite in (("dSPACE", exports.dspace), ("Testlab", exports.testlab)):
        if plain := rewrite(variables):
            return from_arrays(f"{maker} {format}", plain)
    return cwru.recognise(variables) or from_arrays(format, variables)


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        loaded = loadmat(file)
    return dict(item for name in loaded if not name.startswith("__") for item in _flat(name, loaded[name]))


def _flat(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Arrays and words, out of their structs and cells."""
    if not isinstance(value, np.ndarray) or not value.size:
        return
    if value.dtype.kind == "U":
        words = [word.strip() for word in value.ravel().tolist()]
        yield name, words[0] if len(words) == 1 else words
    elif value.dtype.names or value.dtype.kind == "O":
        inner = []
        for number, item in enumerate(value.ravel(), 1):
            own = name if value.size == 1 else f"{name}{number}"
            parts = [(f"{own}.{field}", item[field]) for field in value.dtype.names or ()] or [(own, item)]
            inner += [found for part in parts for found in _flat(*part, depth + 1)]
            check_nesting(depth + 1, len(inner))
        if len(inner) > 1 and not value.dtype.names and all(isinstance(word, str) for _, word in inner):
            yield name, [word for _, word in inner]
        else:
            yield from inner
    else:
        yield name, value
