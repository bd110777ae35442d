"""When a recording began: by the file, or else by its name, and never by a guess."""

import numpy as np
import pytest

from edge.formats import open_recording
from tests.formats.samples import RATE_HZ, X, lvm, tdms, uff


@pytest.fixture
def start(tmp_path):
    def of(name="a.csv", stamp=None, preamble=""):
        rows = (f"{stamp.format(n)};{a}\n" if stamp else f"{a}\n" for n, a in enumerate(X[0]))
        (tmp_path / name).write_text(preamble + "".join(rows))
        return open_recording(tmp_path / name, rate_hz=1000).start

    return of


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("2004.02.16.03.12.39", "2004-02-16T03:12:39.000Z"),
        ("20270101T113855Z-unbalance-020ffa7c1e601a14.csv", "2027-01-01T11:38:55.000Z"),
        ("fan2_20240305_123001.csv", "2024-03-05T12:30:01.000Z"),
        ("20240305123001.csv", "2024-03-05T12:30:01.000Z"),
        ("20240305123001250.csv", "2024-03-05T12:30:01.000Z"),
        ("2024-03-05_01-30-01_PM.csv", "2024-03-05T13:30:01.000Z"),
        ("2024-03-05_01-30-01_pmsm.csv", "2024-03-05T01:30:01.000Z"),
        ("fan 2024-03-05 12h30.csv", "2024-03-05T12:30:00.000Z"),
        ("2024-03-05T12-30-01+0200.csv", "2024-03-05T10:30:01.000Z"),
        ("fan_20240305T123001-0400.csv", "2024-03-05T16:30:01.000Z"),
        ("2024-03-05_12-30-01.250-03_30.csv", "2024-03-05T16:00:01.000Z"),
        ("2024-03-05T12-30-01-04-00.csv", "2024-03-05T16:30:01.000Z"),
        ("2024-03-05 12.30.01 -0400.csv", "2024-03-05T16:30:01.000Z"),
        ("20240305_123001_UTC-4.csv", "2024-03-05T16:30:01.000Z"),
        ("20240305T123001+02.csv", "2024-03-05T10:30:01.000Z"),
        ("20240305_123001-0001.csv", "2024-03-05T12:30:01.000Z"),
        ("20240305_0900-1000.csv", "None"),
        *((name, "2024-03-05T00:00:00.000Z") for name in ("fan_2024-03-05.csv", "fan_20240305.csv")),
        *((name, "None") for name in ("05-03-2024 12.30.csv", "20240305_0001.csv", "2024-03-05_run2.csv")),
        *((name, "None") for name in ("acc_00031.csv", "1709640000.csv", "20241305_123001.csv")),
    ],
)
def test_a_name_gives_the_start_only_if_it_can_mean_one_time(start, name, expected):
    assert str(start(name)) == expected


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("2024-03-05T12:30:01.{:03}+02:00", "2024-03-05T10:30:01.000Z"),
        ("05.03.2024 12:30:01.{:03}", "2024-03-05T12:30:01.000Z"),
        ("3/25/2024;1:30:01.{:03} PM", "2024-03-25T13:30:01.000Z"),
        ("5 Mar 2024 12:30:01.{:03}", "2024-03-05T12:30:01.000Z"),
        ("1709641801.{:03}", "2024-03-05T12:30:01.000Z"),
        ("1709641801{:03}", "2024-03-05T12:30:01.000Z"),
        ("05/03/2024 12:30:01.{:03}", "12:30:01.000"),
        ("24-03-25 12:30:01.{:03}", "12:30:01.000"),
        ("12:30:01.{:03}", "12:30:01.000"),
        ("7.{:03}", "None"),
    ],
)
def test_a_time_column_gives_the_start(start, stamp, expected):
    assert str(start(stamp=stamp)) == expected


@pytest.mark.parametrize(
    "preamble",
    [
        "# Start time: 2024-03-05 12:30:01\n",
        "Date,2024/03/05\nTime,12:30:01\n",
        "Start_time, 2024-03-05, 12:30:01.000\n",
    ],
)
def test_the_file_outranks_its_name(start, preamble):
    assert start("2020-01-01.csv", preamble=f"{preamble}DE (g)\n").utc_s == 1709641801


def test_times_of_day_are_less_than_a_day_apart(start):
    before, after = (start(stamp=f"{clock};{{}}000;0.5") for clock in ("23;59;50", "0;0;10"))
    assert (before.utc_s, after.since(before)) == (None, 20)
    assert start("2024-03-01.csv").since(start("2024-03-05.csv")) == -4 * 86_400


def test_tdms_lvm_and_uff_state_their_start(tmp_path):
    noon, about = np.datetime64("2024-03-05T12:00:00", "us"), {"wf_increment": 1 / RATE_HZ}
    tdms(tmp_path / "a", ("a", X[0], about | {"wf_start_time": noon, "wf_start_offset": 0.0}))
    tdms(tmp_path / "b", ("when", noon + np.arange(96) * 125), ("a", X[0]))
    lvm(path := tmp_path / "c")
    path.write_text(path.read_text().replace("Time\t10", "Date\t2024/03/05\nTime\t12"))
    uff(tmp_path / "d", 0, id3="05-Mar-24 12:00:00")
    assert [open_recording(tmp_path / name).start.utc_s for name in "abcd"] == [1709640000] * 4
    tdms(
        path := tmp_path / "unset", ("a", X[0], about | {"wf_start_time": np.datetime64("1904-01-01", "us")})
    )
    assert open_recording(path).start is None
