"""The compiled loop that turns rows of text into numbers.

The parsers of pyarrow and polars are no faster, take two to three times the memory beside the daemon's
kernels, and do not split at runs of spaces.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from edge.formats.contents import EMPTY
from edge.records import Samples

Bytes = NDArray[np.uint8]
Slots = NDArray[np.int64]

# Decimals are read eight bytes at a time.
PADDING = 8

# What a column holds; the first two must be understood.
# A SPARSE one showed nothing in the first rows, and may hold numbers or remarks.
NUMBER, CLOCK, TEXT, SPARSE = range(4)
# Why `parse_rows` stopped.
DONE, NOT_A_NUMBER, TOO_MANY_CELLS = range(3)

# numba freezes `EMPTY` into its cache, and sees no change to it unless this file changes too.
WORDS = {
    **dict.fromkeys(("", "-", "--", "na", "n/a", "#n/a", "null", "none"), EMPTY),
    **dict.fromkeys(("nan", "-nan", "+nan"), np.nan),
    **dict.fromkeys(("inf", "+inf", "infinity"), np.inf),
    "-inf": -np.inf,
}
_WORD_KEYS = np.array([int.from_bytes(word.encode()) for word in WORDS], np.int64)
_WORD_VALUES = np.array(list(WORDS.values()))

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _DOT, _ZERO, _COLON = b'\t\n\r "+,-.0:'
_A, _E, _M, _P = b"aemp"
_LOWER = 32
# Signs are looked up: they are random, and a branch on one would be mispredicted half the time.
_SIGNS = np.where(np.arange(256) == _MINUS, -1.0, 1.0)
_SIGN_BYTES = np.isin(np.arange(256), (_MINUS, _PLUS)).astype(np.uint8)
# Another digit could overflow an integer, and would not change the float.
_FULL = 9 * 10**17

# Each power of ten as the nearest float and what that misses it by.
_REACH = 60
_WHOLE_TENS = 10 ** np.arange(9)
_TENS = np.array([float(Fraction(10) ** n) for n in range(-_REACH, _REACH + 1)])
_TENS_REST = np.array([float(Fraction(10) ** n - Fraction(t)) for n, t in enumerate(_TENS, -_REACH)])

# Nothing here allocates, so nothing needs to count references, and only `parse_rows` is called from Python.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_INNER: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
_helper = njit(**_INNER)
_inlined = njit(forceinline=True, **_INNER)


@njit(cache=True, nogil=True, **_OPTIONS)
def parse_rows(
    text: Bytes, at: int, kinds: Bytes, slots: Slots, marks: tuple[int, int, bool], out: Samples
) -> tuple[int, int, int, int]:
    """Parse rows from `text[at:]`, which ends with a line feed and then `PADDING` more bytes.

    Column c goes to `out[slots[c]]`. The last row of `out` is for columns that nobody wants, and ends up
    with each row's offset. `marks` are the separator (a space stands for any run of spaces and tabs), the
    decimal mark, and whether thousands may be grouped. Blank rows are passed over.

    Gives the rows filled, the offset to go on from, why it stopped, and the column at fault.
    """
    row = 0
    while at < len(text) - PADDING and row < out.shape[1]:
        end, filled = _plain_row(text, at, kinds, slots, marks[0], marks[1], out, row), True
        if end == at:
            end, filled, why, column = _any_row(text, at, kinds, slots, marks, out, row)
            if why != DONE:
                return row, at, why, column
        out[-1, row] = at
        row, at = row + filled, end
    return row, at, DONE, 0


@_inlined
def _plain_row(
    text: Bytes, first: int, kinds: Bytes, slots: Slots, separator: int, decimal: int, out: Samples, row: int
) -> int:
    """The offset after a row of nothing but numbers, which most are. For any other row, `first`."""
    at = first
    for column in range(len(kinds)):
        value, end = _number(text, at, decimal, False)
        out[np.uint64(slots[column]), np.uint64(row)] = value
        if end == at or kinds[column] == CLOCK:
            return first
        at = end + 1
        if _byte(text, end) != separator:
            at += _byte(text, end) == _CR
            return at if column == len(kinds) - 1 and _byte(text, at - 1) == _LF else first
    at += _byte(text, at) == _CR
    return at + 1 if _byte(text, at) == _LF else first


@_helper
def _any_row(
    text: Bytes, at: int, kinds: Bytes, slots: Slots, marks: tuple[int, int, bool], out: Samples, row: int
) -> tuple[int, bool, int, int]:
    """The offset after the row and whether it holds anything; or why it is no row, and the column."""
    separator, decimal, grouped = marks
    column, filled, byte = 0, False, separator
    while byte != _LF and byte != _CR:
        while _is_padding(_byte(text, at), separator):
            at += 1
        quoted = _byte(text, at) == _QUOTE
        first = at + quoted
        kind = kinds[column] if column < len(kinds) else NUMBER
        value, end = _number(text, first, decimal, grouped)
        at = end + (quoted and _byte(text, end) == _QUOTE)
        while separator != _SPACE and _byte(text, at) == _SPACE:
            at += 1
        if end == first or kind == CLOCK or not _ends_cell(_byte(text, at), separator):
            value, at, known = _odd_cell(text, first, quoted, kind, separator, decimal, grouped)
            if not known and kind <= CLOCK:
                return at, False, NOT_A_NUMBER if column < len(kinds) else TOO_MANY_CELLS, column
        # In a single column, `""` is how an empty cell is told from a blank row.
        filled |= at > first + quoted or (quoted and len(kinds) == 1)
        if column < len(kinds):
            out[slots[column], row] = value
        elif not np.isnan(value):
            return at, False, TOO_MANY_CELLS, column
        byte = _byte(text, at)
        column, at = column + 1, at + 1
    for rest in range(column, len(kinds)):
        out[slots[rest], row] = EMPTY
    return at + (byte == _CR and _byte(text, at) == _LF), filled, DONE, 0


@_inlined
def _byte(text: Bytes, at: int) -> int:
    # An unsigned index spares the test for a negative one.
    return text[np.uint64(at)]


@_inlined
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@_inlined
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@_inlined
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR) or (byte == _TAB and separator == _SPACE)


@_inlined
def _number(text: Bytes, first: int, decimal: int, grouped: bool) -> tuple[float, int]:
    """The number at `first` and where it ends, which is at `first` if there is none."""
    byte = _byte(text, first)
    sign, at = _SIGNS[byte], first + _SIGN_BYTES[byte]
    if byte == 0xE2 and _byte(text, at + 1) == 0x88 and _byte(text, at + 2) == 0x92:  # a typeset minus
        sign, at = -1.0, at + 3
    digits, power, start = 0, 0, at
    while True:
        byte = _byte(text, at)
        if _is_digit(byte) and digits < _FULL:
            digits = digits * 10 + (byte - _ZERO)
        elif _is_digit(byte):
            power += 1
        elif not (grouped and digits and byte == _COMMA + _DOT - decimal and _is_group(text, at + 1)):
            break
        at += 1
    if byte == decimal:
        at, start, count = at + 1, start + 1, 8
        while count == 8:
            digits, taken, count = _eight_digits(text, at, digits)
            power, at = power - taken, at + count
    if at == start:
        return 0.0, first
    if _byte(text, at) | _LOWER == _E:
        byte = _byte(text, at + 1)
        after, exponent = at + 1 + _SIGN_BYTES[byte], 0
        while _is_digit(_byte(text, after)):
            exponent = min(exponent * 10 + (_byte(text, after) - _ZERO), 9999)
            at = after = after + 1
        power += -exponent if byte == _MINUS else exponent
    if -13 <= power <= 0 and digits < 2**53:  # both are exact, so their quotient is correctly rounded
        return sign * digits / _TENS[np.uint64(_REACH - power)], at
    return sign * _scaled(digits, power), at


@_inlined
def _eight_digits(text: Bytes, at: int, digits: int) -> tuple[int, int, int]:
    """`digits` with up to eight more, how many of them it had room for, and how many there were.

    They are worked out side by side in one word, with no branch that depends on their number.
    """
    word = _word(text, at) ^ 0x3030303030303030
    no_digits = ((word + 0x0606060606060606) | word) & ~0x0F0F0F0F0F0F0F0F
    taken = count = trailing_zeros(no_digits) >> 3  # type: ignore[call-arg]
    if digits >= _FULL // 10**7:
        room = 0
        for more in range(7):
            room += digits < _FULL // _WHOLE_TENS[more]
        taken = min(count, room)
    word = word << (32 - 4 * taken) << (32 - 4 * taken)
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return digits * _WHOLE_TENS[np.uint64(taken)] + ((word * 10000 + (word >> 32)) & 0xFFFFFFFF), taken, count


@_inlined
def _word(text: Bytes, at: int) -> int:
    # The compiler makes this one load.
    word = 0
    for place in range(8):
        word |= int(text[np.uint64(at) + np.uint64(place)]) << 8 * place
    return word


@_helper
def _is_group(text: Bytes, at: int) -> bool:
    end = at
    while _is_digit(text[end]):
        end += 1
    return end - at == 3


@_helper
def _scaled(digits: int, power: int) -> float:
    """digits × 10^power, by Dekker's exact product of two floats, so that it is rounded only once."""
    if abs(power) > _REACH:
        return digits * 10.0 ** float(power) if digits else 0.0
    a, b = float(digits), _TENS[np.uint64(_REACH + power)]
    a_high, b_high = a * 134217729.0 - (a * 134217729.0 - a), b * 134217729.0 - (b * 134217729.0 - b)
    a_low, b_low = a - a_high, b - b_high
    lost = (a_high * b_high - a * b) + a_high * b_low + a_low * b_high + a_low * b_low
    return a * b + (lost + a * _TENS_REST[_REACH + power] + (digits - int(a)) * b)


@_helper
def _odd_cell(
    text: Bytes, first: int, quoted: bool, kind: int, separator: int, decimal: int, grouped: bool
) -> tuple[float, int, bool]:
    """Any cell but a bare number: its value, the offset of what ends it, and whether it was understood."""
    end, inside = first, quoted
    while not _ends_cell(text[end], _LF if inside else separator):
        inside ^= quoted and text[end] == _QUOTE
        end += 1
    last = end
    while last > first and (text[last - 1] == _SPACE or text[last - 1] == _TAB or text[last - 1] == _QUOTE):
        last -= 1
    while first < last and text[first] == _SPACE:
        first += 1
    if kind == CLOCK:
        value = _time_of_day(text, first, last)
        if value >= 0:
            return value, end, True
    elif first < last:
        value, stop = _number(text, first, decimal, grouped)
        if stop == last:
            return value, end, True
    if last - first <= 8:
        key = 0
        for at in range(first, last):
            key = key << 8 | text[at] | _LOWER
        for word in range(len(_WORD_KEYS)):
            if key == _WORD_KEYS[word]:
                return _WORD_VALUES[word], end, True
    return EMPTY, end, False


@_helper
def _time_of_day(text: Bytes, first: int, last: int) -> float:
    """Seconds since midnight, or -1. The date is passed over, so its spelling cannot be mistaken."""
    seconds, field, colons, dated, at = 0, 0, 0, False, first
    while at < last:
        if _is_digit(text[at]):
            field = min(field * 10 + text[at] - _ZERO, 10**9)
        elif text[at] == _COLON and colons < 2:
            seconds, field, colons = (seconds + field) * 60, 0, colons + 1
        elif colons:
            break
        else:
            field, dated = 0, True
        at += 1
    if not colons:
        return -1.0
    seconds = (seconds + field) * (60 if dated and colons == 1 else 1)
    fraction, scale = 0, 1
    if text[at] == _DOT or text[at] == _COMMA or text[at] == _COLON:
        while at + 1 < last and _is_digit(text[at + 1]) and scale < 10**12:
            fraction, scale, at = fraction * 10 + text[at + 1] - _ZERO, scale * 10, at + 1
    half = text[last - 2] | _LOWER if last - first > 2 and text[last - 1] | _LOWER == _M else 0
    if (half == _A) | (half == _P):
        seconds = seconds % 43200 + 43200 * (half == _P)
    return seconds + fraction / scale
