"""Regular rows of text to an array, through Apache Arrow's CSV parser."""

import re

import numpy as np
import pyarrow as pa
from pyarrow import csv

from edge.formats.contents import EMPTY
from edge.formats.layout import Layout
from edge.formats.line import CLOCK, EMPTY_WORDS, TEXT
from edge.formats.stamps import seconds_since
from edge.records import Samples

# Arrow would put its own handlers over the daemon's, and start a thread, for each piece.
pa.enable_signal_handlers(False)

# The size of a piece. It fits in the processor's cache, and holds the longest line.
_BLOCK_BYTES = 2**18
_NULLS = sorted({spelt for word in EMPTY_WORDS for spelt in (word, word.upper(), word.title())})
_FRACTION = r"^(?P<before>.*?\d:\d+(?::\d+)?|.*)(?P<fraction>[.,:]\d+|)(?P<after>.*)"


@np.errstate(all="ignore")
def parse(text: bytes, layout: Layout) -> Samples | None:
    """Columns × rows, without the columns of words. None if a row is not like the others."""
    kinds, separator = layout.kinds, layout.separator
    if separator == " ":
        text = _single_spaces(text)
    kept = [str(column) for column, kind in enumerate(kinds) if kind != TEXT]
    cells = re.split(rb"[\r\n]", text[: 2**16].lstrip(b"\r\n"), maxsplit=1)[0].count(separator.encode()) + 1
    # Beyond the layout's columns there may be separators, and nothing else.
    types = {str(column): pa.null() for column in range(len(kinds), cells)}
    types |= {name: pa.binary() if kinds[int(name)] == CLOCK else pa.float64() for name in kept}
    pool = pa.system_memory_pool()  # Arrow's own pool keeps what it has freed
    try:
        table = csv.read_csv(
            pa.py_buffer(text),
            # Arrow's own threads can hang the interpreter's exit after a refusal.
            csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=map(str, range(cells))),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=types,
                null_values=_NULLS,
                decimal_point=layout.decimal,
                include_columns=list(types),
                include_missing_columns=True,
            ),
            memory_pool=pool,
        )
        # An open quote would swallow the rows below it.
        if not table.num_rows or (b'"' in text and table.num_rows != len([*filter(None, text.splitlines())])):
            return None
        rows = np.empty((len(kept), table.num_rows))
        for row, name in zip(rows, kept, strict=True):
            if types[name] == pa.binary():
                row[:] = stamp_seconds(table[name].combine_chunks(pool), layout.stamps[int(name)])
            else:
                np.concatenate([floats(chunk) for chunk in table[name].chunks], out=row)
        return rows
    except ValueError:  # Arrow's own error is a subclass of this one.
        return None


def _single_spaces(text: bytes) -> bytes:
    """The text without the spaces and tabs that start a line or follow another."""
    codes = np.frombuffer(b"\n" + text.replace(b"\t", b" "), np.uint8)
    return codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] > ord(" "))].tobytes()


def floats(column: pa.Array) -> Samples:
    """The values are read from Arrow's buffers, because `to_numpy` would make NaN of an empty cell."""
    filled, data = column.buffers()
    values = np.frombuffer(data, np.float64, len(column))
    if not column.null_count:
        return values
    known = np.unpackbits(np.frombuffer(filled, np.uint8), count=len(column), bitorder="little")
    return np.where(known, values, EMPTY)


def stamp_seconds(column: pa.Array, first: str) -> Samples:
    """Each whole second is parsed once, and Arrow reads the fractions. Cutting at one place is quickest."""
    from pyarrow import compute

    found = re.match(_FRACTION.encode(), column[0].as_py())
    span = found.span("fraction") if found else (0, 0)
    whole, fractions = compute.binary_replace_slice(column, *span, ""), compute.binary_slice(column, *span)
    marks = compute.binary_slice(fractions, 0, 1).unique().to_pylist()
    if len(compute.binary_length(column).unique()) > 1 or marks not in ([b"."], [b","], [b":"]):
        before, fractions, after = compute.extract_regex(column, _FRACTION).flatten()
        whole = compute.binary_join_element_wise(before, after, b"")
    whole = whole.dictionary_encode()
    stamps = [each.decode().strip() for each in whole.dictionary.to_pylist()]
    seconds = np.array([EMPTY if s.lower() in EMPTY_WORDS else seconds_since(first, s) for s in stamps])
    fractions = compute.binary_replace_slice(fractions, 0, 1, "0.").cast(pa.float64())
    return seconds[np.from_dlpack(whole.indices).astype(int)] + floats(fractions)
