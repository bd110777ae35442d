"""The compiled loop that turns rows of text into numbers.

General CSV libraries stop at what loggers write (runs of spaces, padded cells, ragged rows, decimal
commas in quotes), cannot name the line, or hold far more memory than the daemon may.
"""

from fractions import Fraction

import numpy as np
from numba import njit
from numpy.typing import NDArray

from edge.formats.contents import EMPTY
from edge.records import Samples

Bytes = NDArray[np.uint8]

# What a column holds. A SPARSE one showed nothing in the first rows, and may hold numbers or remarks.
NUMBER, CLOCK, TEXT, SPARSE = range(4)
# Why `parse_rows` stopped.
DONE, NOT_A_NUMBER, TOO_MANY_CELLS = range(3)

WORDS = {
    **dict.fromkeys(("", "-", "--", "na", "n/a", "#n/a", "null", "none"), EMPTY),
    **dict.fromkeys(("nan", "-nan", "+nan"), np.nan),
    **dict.fromkeys(("inf", "+inf", "infinity"), np.inf),
    "-inf": -np.inf,
}
_WORD_KEYS = np.array([int.from_bytes(word.encode()) for word in WORDS], np.int64)
_WORD_VALUES = np.array(list(WORDS.values()))

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _COMMA, _MINUS, _DOT, _ZERO, _COLON = b'\t\n\r "+,-.0:'
_A, _D, _E, _M, _P = b"ademp"
_LOWER = 32

# Each power of ten as the nearest float and what that misses it by.
_REACH = 60
_TENS = np.array([float(Fraction(10) ** n) for n in range(-_REACH, _REACH + 1)])
_TENS_REST = np.array([float(Fraction(10) ** n - Fraction(t)) for n, t in enumerate(_TENS, -_REACH)])


@njit(cache=True, nogil=True)
def parse_rows(
    text: Bytes, at: int, line: int, kinds: Bytes, separator: int, decimal: int, grouped: bool, out: Samples
) -> tuple[int, int, int, int, int]:
    """Fill `out`, columns × rows, from `text[at:]`, which ends with a line feed. Its last row takes line numbers.

    Gives the rows filled, the offset and line to go on from, why it stopped, and the column at fault.
    A space as `separator` stands for any run of spaces and tabs. Blank rows are passed over.
    """
    row, width = 0, len(kinds)
    while at < len(text) and row < out.shape[1]:
        line_at, column, filled = at, 0, False
        while True:
            while _is_padding(_byte(text, at), separator):
                at += 1
            quoted = _byte(text, at) == _QUOTE
            first = at + quoted
            kind = kinds[column] if column < width else NUMBER
            value, end = _number(text, first, decimal, grouped)
            at = end + (quoted and _byte(text, end) == _QUOTE)
            if end == first or kind == CLOCK or not _ends_cell(_byte(text, at), separator):
                value, at, known = _odd_cell(text, first, quoted, kind, separator, decimal, grouped)
                if not known and (kind == NUMBER or kind == CLOCK):
                    return row, line_at, line, NOT_A_NUMBER if column < width else TOO_MANY_CELLS, column
                present = known and np.float64(value).view(np.int64) != np.float64(EMPTY).view(np.int64)
                filled |= present or at > first + quoted
            else:
                present = filled = True
            if column < width:
                out[column, row] = value
            elif present:
                return row, line_at, line, TOO_MANY_CELLS, column
            column += 1
            byte = _byte(text, at)
            at += 1
            if byte == _LF or byte == _CR:
                at += byte == _CR and _byte(text, at) == _LF
                break
        if filled:
            for rest in range(column, width):
                out[rest, row] = EMPTY
            out[width, row] = line
            row += 1
        line += 1
    return row, at, line, DONE, 0


@njit(inline="always")
def _byte(text: Bytes, at: int) -> int:
    # An unsigned index spares the test for a negative one.
    return text[np.uint64(at)]


@njit(inline="always")
def _is_digit(byte: int) -> bool:
    return _ZERO <= byte <= _ZERO + 9


@njit(inline="always")
def _is_padding(byte: int, separator: int) -> bool:
    return byte == _SPACE or (byte == _TAB and separator != _TAB)


@njit(inline="always")
def _ends_cell(byte: int, separator: int) -> bool:
    return byte == separator or byte == _LF or byte == _CR or (byte == _TAB and separator == _SPACE)


@njit(cache=True, nogil=True, _nrt=False, forceinline=True)
def _number(text: Bytes, first: int, decimal: int, grouped: bool) -> tuple[float, int]:
    """The number at `first` and where it ends, which is at `first` if there is none."""
    byte = _byte(text, first)
    sign = 1.0 - 2.0 * (byte == _MINUS)
    at = first + ((byte == _MINUS) | (byte == _PLUS))
    if byte == 0xE2 and _byte(text, at + 1) == 0x88 and _byte(text, at + 2) == 0x92:  # a typeset minus
        sign, at = -1.0, at + 3
    digits, power, start, groups = 0, 0, at, False
    while True:
        byte = _byte(text, at)
        if _is_digit(byte):
            if digits < 9 * 10**17:
                digits = digits * 10 + (byte - _ZERO)
            else:
                power += 1
        elif grouped and byte == _COMMA + _DOT - decimal and digits and _is_group(text, at + 1):
            groups = True
        else:
            break
        at += 1
    if byte == decimal:
        at += 1
        start += 1
        while _is_digit(_byte(text, at)):
            if digits < 9 * 10**17:
                digits = digits * 10 + (_byte(text, at) - _ZERO)
                power -= 1
            at += 1
    if at == start and not groups:
        return 0.0, first
    if _byte(text, at) | _LOWER == _E or _byte(text, at) | _LOWER == _D:
        byte = _byte(text, at + 1)
        after, exponent = at + 1 + ((byte == _MINUS) | (byte == _PLUS)), 0
        while _is_digit(_byte(text, after)):
            exponent = min(exponent * 10 + (_byte(text, after) - _ZERO), 9999)
            after += 1
            at = after
        power += -exponent if byte == _MINUS else exponent
    if digits < 2**53 and -22 <= power <= 0:  # both are exact, so their quotient is correctly rounded
        return sign * (digits / _TENS[_REACH - power]), at
    return sign * _scaled(digits, power), at


@njit(cache=True, nogil=True, _nrt=False)
def _is_group(text: Bytes, at: int) -> bool:
    end = at
    while _is_digit(text[end]):
        end += 1
    return end - at == 3


@njit(cache=True, nogil=True)
def _scaled(digits: int, power: int) -> float:
    """digits × 10^power, by Dekker's exact product of two floats, so that it is rounded only once."""
    if abs(power) > _REACH:
        return digits * 10.0 ** float(power) if digits else 0.0
    a, b = float(digits), _TENS[_REACH + power]
    a_high, b_high = a * 134217729.0 - (a * 134217729.0 - a), b * 134217729.0 - (b * 134217729.0 - b)
    a_low, b_low = a - a_high, b - b_high
    lost = (a_high * b_high - a * b) + a_high * b_low + a_low * b_high + a_low * b_low
    return a * b + (lost + a * _TENS_REST[_REACH + power] + (digits - int(a)) * b)


@njit(cache=True, nogil=True, _nrt=False)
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


@njit(cache=True, nogil=True, _nrt=False)
def _time_of_day(text: Bytes, first: int, last: int) -> float:
    """Seconds since midnight, or -1. The date is passed over, so its spelling cannot be mistaken."""
    seconds, field, colons, at = 0, 0, 0, first
    while at < last:
        if _is_digit(text[at]):
            field = min(field * 10 + text[at] - _ZERO, 10**9)
        elif text[at] == _COLON and colons < 2:
            seconds, field, colons = (seconds + field) * 60, 0, colons + 1
        elif colons:
            break
        else:
            field = 0
        at += 1
    if not colons:
        return -1.0
    seconds += field
    fraction, scale = 0, 1
    if text[at] == _DOT or text[at] == _COMMA or text[at] == _COLON:
        while at + 1 < last and _is_digit(text[at + 1]) and scale < 10**12:
            fraction, scale, at = fraction * 10 + text[at + 1] - _ZERO, scale * 10, at + 1
    half = text[last - 2] | _LOWER if last - first > 2 and text[last - 1] | _LOWER == _M else 0
    if half == _A or half == _P:
        seconds = seconds % 43200 + 43200 * (half == _P)
    return seconds + fraction / scale
