"""The compiled parser against Python's own `float`."""

import random

import numpy as np
import pytest

from edge.formats.cells import CLOCK, DONE, NUMBER, PADDING, parse_rows


def parse(cell_lines, kind=NUMBER, decimal=".", grouped=False):
    text = np.frombuffer(bytearray("\n".join(cell_lines).encode() + b"\n" * (1 + PADDING)), np.uint8)
    out, marks = np.empty((2, len(cell_lines))), (ord(";"), ord(decimal), grouped)
    count, _, why, _ = parse_rows(text, 0, np.array([kind], np.uint8), np.zeros(1, np.int64), marks, out)
    return out[0, :count] if why == DONE else None


@pytest.mark.parametrize("spelling", ["{!r}", "{:.18e}", "{:.6f}", "{:+.5g}", "{:.30f}", "{:.12E}", "{:.0f}"])
def test_numbers_are_rounded_exactly_as_float_rounds_them(spelling):
    rng = np.random.default_rng(1)
    cells = [
        spelling.format(v) for v in (rng.normal(size=20_000) * 10.0 ** rng.integers(-20, 15, 20_000)).tolist()
    ]
    np.testing.assert_array_equal(parse(cells), [float(cell) for cell in cells])


def test_any_jumble_of_number_characters_is_read_as_float_reads_it_or_refused():
    rng = random.Random(2)
    for _ in range(5000):
        cell = "".join(rng.choices("0123456789.eE+-", [3] * 10 + [4, 1, 1, 1, 2], k=rng.randint(3, 24)))
        try:
            expected = float(cell)
        except ValueError:
            assert parse([cell]) is None, cell
        else:
            np.testing.assert_allclose(parse([cell]), expected, rtol=1e-14, atol=1e-280, err_msg=cell)


def test_thousands_marks_count_only_before_three_digits():
    assert parse(["1.234.567,5", "-1.000"], decimal=",", grouped=True).tolist() == [1234567.5, -1000]
    assert parse(["1.23"], decimal=",", grouped=True) is None
    assert parse(["1,234"]) is None


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        ("2024-03-05T13:00:01.25Z", 46801.25),
        ("05.03.2024 13:00:01,25", 46801.25),
        ("3/5/2024 1:00:01.25 PM", 46801.25),
        ("3/5/2024 12:00:01 AM", 1),
        ("2024-03-05 13:00:01.25+08:00", 46801.25),
        ('"13:00:01:250"', 46801.25),
        ("01:02.5", 62.5),
        ("2024-03-05 13:01", 46860),
    ],
)
def test_a_date_time_gives_its_time_of_day(cell, seconds):
    assert parse([cell], CLOCK).tolist() == [seconds]
