"""What the user adds to a file: where to look, which channels, rate and unit; and `fanwatch info`."""

import numpy as np
import pytest

from edge.errors import FanwatchError, RecordingError
from edge.formats import find_recordings, open_recording
from edge.formats.tables import read_table


@pytest.fixture
def path(tmp_path):
    rows = (f"{n / 1000},{5 + 3 * (-1) ** n},{n % 2},0.5,1,2\n" for n in (*range(100), *range(150, 250)))
    (tmp_path / "a.csv").write_text("time,DE (g),tach,raw (V),x,X\n" + "".join(rows))
    return tmp_path / "a.csv"


def test_channels_come_in_the_order_asked_with_the_tachometer_after(path):
    def names(*channels):
        return [channel.name for channel in open_recording(path, channels=channels).stream.channels]

    assert names() == ["DE", "tach", "raw", "x", "X_5"]
    assert names("4", " de") == ["x", "DE", "tach"]


def test_a_unit_fills_in_only_where_the_file_has_none(path):
    opened = open_recording(path, channels=["x"], unit="mm/s^2")
    assert ([c.unit for c in opened.stream.channels], opened.read()[0, 0]) == (["m/s2", None], 0.001)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channels": ["BA"]}, "has no channel 'BA'; it has DE, tach"),
        ({"channels": ["0"]}, "has no channel '0'"),
        ({"channels": ["DE", "1"]}, "chosen twice"),
        ({"rate_hz": 12_000}, "--rate 12000 contradicts the 1000 Hz from the time column"),
        ({"rate_hz": np.nan}, "--rate nan"),
        ({"unit": "m/s2"}, "DE is in g"),
        ({"unit": "g"}, "raw is in V"),
        ({"unit": "mm/s"}, "not a unit of acceleration"),
    ],
)
def test_options_at_odds_with_the_file_are_refused(path, options, cause):
    with pytest.raises(FanwatchError, match=cause):
        open_recording(path, **options)


def test_folders_and_patterns_come_in_natural_order_and_arguments_in_theirs(tmp_path):
    names = ["2004.02.12", "run [1].txt", "run2.CSV", "run10.csv", "sub/a.tdms"]
    for name in [*names, "README.txt", "._run2.csv", "photo.jpg", "sub/a.tdms_index"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def found(*patterns):
        return [
            p.relative_to(tmp_path).as_posix() for p in find_recordings([f"{tmp_path}/{p}" for p in patterns])
        ]

    assert found("") == ["2004.02.12", "run2.CSV", "run10.csv", "run [1].txt", "sub/a.tdms"]
    assert found("**/a.*", "run[0-9]*", "run [1].txt") == [
        "sub/a.tdms",
        "run2.CSV",
        "run10.csv",
        "run [1].txt",
    ]
    with pytest.raises(RecordingError, match="no recordings found"):
        found("*.wav")


def test_info_gives_length_gaps_and_levels_about_the_mean(fanwatch, path):
    (summary,) = fanwatch("info", path, "--json").json
    expected = {"rate_hz": 1000, "samples": 200, "duration_s": 0.25, "gaps": 1, "missing_samples": 50}
    assert expected.items() <= summary.items()
    assert {"name": "DE", "unit": "g", "rms": 3, "peak": 3, "mean": 5}.items() <= summary["channels"][
        0
    ].items()
    assert summary["channels"][3]["unit"] is None
    assert "1,000 Hz, from the time column" in fanwatch("info", path).out


def test_one_bad_file_does_not_lose_the_others(fanwatch, path):
    result = fanwatch("info", path.with_name("missing.csv"), path, "--json")
    assert (result.code, len(result.json), len(result.err.splitlines())) == (2, 1, 1)
    assert "missing.csv" in result.err


@pytest.mark.parametrize(
    "text",
    [
        'file,label,rate_hz\n"a, b.csv",normal,\n',
        '\ufeffRuns of March;;\r\n\r\n File ;LABEL;Rate (Hz);\r\n;;\r\n# spare\r\n"a, b.csv"; normal\r\n',
        "File\tLabel\tRateHz\ra, b.csv\tnormal\t\rFile\tLabel\tRateHz\r",
    ],
)
def test_a_table_of_words_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())
    ((_, row),) = read_table(tmp_path / "m.csv", ("file", "label"))
    assert row == {"file": "a, b.csv", "label": "normal", "rate_hz": ""}


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"file,kind\na,b\n", "no row of headings with file and label"),
        (b"title\nfile,label\na,b,c\n", "line 3 has more cells"),
        (b"file,label,Label\n", "'label' twice"),
        (b"file,label\n\xfc,b\n", "line 2 is not UTF-8"),
    ],
)
def test_a_table_of_words_is_refused_with_its_line(tmp_path, raw, cause):
    (tmp_path / "m.csv").write_bytes(raw)
    with pytest.raises(RecordingError, match=cause):
        read_table(tmp_path / "m.csv", ("file", "label"))
