"""Walks a MATLAB 5 file before SciPy does, whose compiled reader trusts what a file declares.

A damaged type code crashes the interpreter there, and a damaged size allocates whatever it says.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from edge.formats.contents import Unreadable, check_size

MAX_DEPTH = 32
MAX_ARRAYS = 100_000

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800


@contextmanager
def checked(path: Path) -> Iterator[BinaryIO]:
    """The file, found sound. If it is compressed it comes inflated, so that this is done only once."""
    size = path.stat().st_size
    check_size(size, "this MATLAB 5 file, which cannot be read in pieces,")
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
        order = ">" if header.endswith(b"MI") else "<"
        walk = _Walk(file, order)
        variables = list(walk.variables(size))
        if any(kind == _COMPRESSED for kind, _, _ in variables):
            walk = _Walk(_inflated(file, header, variables), order)
            variables = list(walk.variables(walk.file.tell()))
        for _, start, end in variables:
            walk.matrix(start, end, depth=0)
        walk.file.seek(0)
        yield walk.file


def _inflated(file: BinaryIO, header: bytes, variables: list[tuple[int, int, int]]) -> BinaryIO:
    plain = io.BytesIO()
    plain.write(header)
    for kind, start, end in variables:
        file.seek(start + 8 * (kind == _COMPRESSED))
        data = file.read(end - file.tell())
        if kind == _COMPRESSED:
            inflater = zlib.decompressobj()
            tag = inflater.decompress(data, 8)
            declared = int.from_bytes(tag[4:], "big" if header.endswith(b"MI") else "little")
            check_size(plain.tell() + declared, "this MATLAB 5 file, once inflated,")
            plain.write(tag)
            data = inflater.decompress(inflater.unconsumed_tail, declared + 8)
        plain.write(data)
    return plain


class _Walk:
    def __init__(self, file: BinaryIO, order: str) -> None:
        self.file, self._order, self._arrays = file, order, 0

    def variables(self, size: int) -> Iterator[tuple[int, int, int]]:
        """The type of each, and its first and last offset."""
        at = _HEADER_BYTES
        while at != size:
            kind, length = self._words(at, 2) if at + 8 <= size else (0, 0)
            if (end := at + 8 + length) > size:
                raise Unreadable(f"cut off: {size:,} bytes of at least {end:,}; copy or download it again")
            self._require(kind in (_MATRIX, _COMPRESSED) and length > 0, at)
            self._count()
            yield kind, at, end
            at = end

    def matrix(self, at: int, limit: int, depth: int) -> int:
        """Follow one array as SciPy will, and give the offset after it."""
        kind, length = self._words(at, 2)
        self._require(kind == _MATRIX and at + 8 + length <= limit, at)
        if depth > MAX_DEPTH:
            raise Unreadable(f"nests structs or cells more than {MAX_DEPTH} deep; save the signals alone")
        if not length:
            return at + 8
        limit, flags = at + 8 + length, self._words(at + 16, 1)[0]
        family, parts, at = flags & 0xFF, 1 + bool(flags & _COMPLEX), at + 24
        plain = {_CELL: 2, _STRUCT: 4, _OBJECT: 5, _CHAR: 3, _SPARSE: 4 + parts, _FUNCTION: 2, _OPAQUE: 3}
        self._require(1 <= family <= _OPAQUE, at)
        elements = []
        for _ in range(plain.get(family, 2 + parts)):
            start, length, at = self._element(at, limit)
            elements.append((start, length))
        children = int(family in (_FUNCTION, _OPAQUE))
        if family != _OPAQUE:
            self._require(8 <= elements[0][1] <= 128, at)
            cells = math.prod(self._words(elements[0][0], elements[0][1] // 4))
            if family in (_CELL, _STRUCT, _OBJECT):
                self._count(cells)
                children = cells
            elif family == _CHAR:
                self._require(cells <= max(elements[-1][1], 1024), at)
            if family in (_STRUCT, _OBJECT):
                name_length = self._words(elements[-2][0], 1)[0]
                self._require(0 < name_length < 2**16, at)
                children *= elements[-1][1] // name_length
        for _ in range(children):
            at = self.matrix(at, limit, depth + 1)
        return at

    def _element(self, at: int, limit: int) -> tuple[int, int, int]:
        """Where its data start, their length, and the offset after it."""
        kind, length = self._words(at, 2)
        if kind >> 16:  # up to four bytes share the tag
            self._require(kind & 0xFFFF in _PLAIN_TYPES and kind >> 16 <= 4, at)
            return at + 4, kind >> 16, at + 8
        self._require(kind in _PLAIN_TYPES and at + 8 + length <= limit, at)
        return at + 8, length, at + 8 + length + -length % 8

    def _words(self, at: int, count: int) -> tuple[int, ...]:
        self.file.seek(at)
        return struct.unpack(f"{self._order}{count}I", self.file.read(4 * count))

    def _count(self, arrays: int = 1) -> None:
        self._arrays += arrays
        if self._arrays > MAX_ARRAYS:
            raise Unreadable(
                f"declares more than {MAX_ARRAYS:,} arrays; if not damaged, save the signals alone"
            )

    def _require(self, sound: bool, at: int) -> None:
        if not sound:
            raise Unreadable(f"damaged near byte {at:,}; copy or download it again")
