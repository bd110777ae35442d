"""MATLAB files: version 5 (which `save` writes up to `-v7`) through SciPy, and 7.3 through h5py."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from edge.formats import cwru
from edge.formats.arrays import from_arrays
from edge.formats.contents import Contents


def read(path: Path) -> Contents:
    with path.open("rb") as file:
        hdf5 = not re.match(rb"MATLAB (?!7\.3)", file.read(10))
    if hdf5:
        from edge.formats.matlab_hdf5 import load

        variables = load(path)
    else:
        variables = _load(path)
    return cwru.recognise(variables) or from_arrays("MATLAB 7.3" if hdf5 else "MATLAB", variables)


def _load(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    from edge.formats.matlab_check import checked

    with checked(path) as file, warnings.catch_warnings(action="ignore"):
        loaded = loadmat(file)
    return dict(item for name in loaded if not name.startswith("__") for item in _flat(name, loaded[name]))


def _flat(name: str, value: Any) -> Iterator[tuple[str, Any]]:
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
            inner += [found for part in parts for found in _flat(*part)]
        if len(inner) > 1 and not value.dtype.names and all(isinstance(word, str) for _, word in inner):
            yield name, [word for _, word in inner]
        else:
            yield from inner
    else:
        yield name, value
