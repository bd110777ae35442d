"""HDF5 files, those of MATLAB 7.3 among them. Their arrays stay on disk until they are read.

The HDF5 library runs in a child process: one damaged byte can make it crash or loop for ever.
"""

import math
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from edge.formats.arrays import OnDisk, check_nesting
from edge.formats.contents import MAX_PACKING, Unreadable, check_size
from edge.formats.isolation import isolated

_NUMERIC = {b"double", b"single", *(f"{u}int{bits}".encode() for u in ("", "u") for bits in (8, 16, 32, 64))}
_MAX_WORDS = 4096
LIMIT_S = 10.0
_SLOWEST_BYTES_S = 1e6


def load(path: Path) -> dict[str, Any]:
    import h5py

    variables: dict[str, Any] = {}
    with h5py.File(path, "r", locking=False) as file:
        pending = [("", file, 0)]
        for name, node, depth in pending:
            check_nesting(depth, len(pending))
            for key in (key for key in node.attrs if not str(key).startswith("MATLAB_")):
                with suppress(OSError, TypeError):  # NumPy has no type for some attributes.
                    variables |= _fact(f"{name}.{str(key).replace('.', ' ')}".lstrip("."), node.attrs[key])
            if isinstance(node, h5py.Group):
                # A link could lead to another file.
                hard = (key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink))
                if "MATLAB_sparse" not in node.attrs:
                    pending += [(f"{name}.{k}".lstrip("."), node[k], depth + 1) for k in hard if k[0] != "#"]
            elif node.external or node.is_virtual or node.shape is None or "MATLAB_empty" in node.attrs:
                continue
            elif h5py.check_ref_dtype(node.dtype) and node.size <= _MAX_WORDS:
                items = [file[reference] for reference in node[...].ravel()]
                owner, _, field = name.rpartition(".")
                if owner and "MATLAB_class" not in node.attrs:  # one field of an array of structs
                    pending += [(f"{owner}{n}.{field}", item, depth + 1) for n, item in enumerate(items, 1)]
                elif items and all(map(_is_word, items)):
                    variables[name] = [_word(item) for item in items]
                else:
                    pending += [(f"{name}{n}", item, depth + 1) for n, item in enumerate(items, 1)]
            elif _is_word(node):
                variables[name] = _word(node)
            elif h5py.check_string_dtype(node.dtype) and node.size <= _MAX_WORDS:
                variables |= _fact(name, node[()])
            elif _matlab_class(node) in _NUMERIC and (node.dtype.kind in "iuf" or node.dtype.names):
                if node.nbytes > MAX_PACKING * (node.id.get_storage_size() + 1024):
                    raise Unreadable(f"{name} declares {node.size:,} values, which the file does not hold")
                if node.chunks:
                    check_size(node.dtype.itemsize * math.prod(node.chunks), f"one chunk of {name}")
                read = partial(isolated, LIMIT_S + node.nbytes / _SLOWEST_BYTES_S, _read, path, node.name)
                variables[name] = OnDisk(node.shape, node.dtype, read)
    return variables


def _fact(name: str, value: Any) -> dict[str, Any]:
    """A number, a word or a list of words. An attribute is never a signal."""
    items = np.ravel(value).tolist()
    words = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in items]
    if words and all(isinstance(word, str) for word in words):
        return {name: words if len(words) > 1 else words[0]}
    return {name: np.array(items[0])} if items and isinstance(items[0], int | float) else {}


def _read(path: Path, name: str, index: Any) -> Any:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        return file[name][index]


def _matlab_class(node: Any) -> bytes:
    stated = node.attrs.get("MATLAB_class", b"double")
    return stated.encode() if isinstance(stated, str) else bytes(stated)


def _is_word(node: Any) -> bool:
    return _matlab_class(node) == b"char" and node.size <= _MAX_WORDS


def _word(node: Any) -> str:
    return node[...].T.astype("<u2").tobytes().decode("utf-16-le", "replace").strip("\0 ")
