"""Headings are found where instruments put them. Where they are lost, the user is asked."""

import numpy as np
import pytest

from edge.formats import open_recording

X = np.random.default_rng(0).normal(size=(2, 300)).round(4)


def rows(form="{t},{a},{b}"):
    return "".join(form.format(n=n, t=n / 5000, ms=n / 5, a=a, b=b) + "\n" for n, (a, b) in enumerate(X.T))


@pytest.fixture
def opened(tmp_path):
    def write(text, encoding="utf-8", **options):
        (tmp_path / "a.txt").write_text(text, encoding)
        return open_recording(tmp_path / "a.txt", **options)

    return write


def described(recording):
    return [(channel.name, channel.unit) for channel in recording.stream.accelerometers]


TABS = rows("{t}\t{a}\t{b}")
SETTINGS = "".join(f"{key} = 1\t{key} = 5\t{key} = 50\n" for key in "ABCDEFG")
KEYED = "".join(f"{key},on,off\n" for key in ("Filter", "Power", "Bias", "Check", "Store"))
SAME = {
    "settings under the units": f"FILE\n\nT\tDE\tFE\ns\tg\tg\n{SETTINGS}\n{TABS}",
    "settings under the names": f"t (s)\tDE (g)\tFE (g)\n{SETTINGS}{TABS}",
    "words under the units": f"Offset,DE,FE\ns,g,g\n{KEYED}{rows()}",
    "words under the names": f"Time,DE (g),FE (g)\n{KEYED}{rows()}",
    "a table of facts above": f"Time,Who,Where\n10:00,Ann,Shaft 2\nOffset,DE (g),FE (g)\n{rows()}",
    "facts under their keys": f"Channels,Sample rate\n2,5000\nDE (g),FE (g)\n{rows('{a},{b}')}",
    "a step beside the units": f"X,DE,FE,Start,Increment,\nSequence,g,g,0.1,2e-4\n{rows('{n},{a},{b},')}",
    "slashes": f"t/ms,DE/g,FE/(g)\n{rows('{ms},{a},{b}')}",
    **{
        f"remarks like {remark}": "t\tDE (g)\tFE (g)\tnote\n" + rows("{t}\t{a}\t{b}\t" + remark)
        for remark in ("main fan", "fan 2 on", "ok, no fault", "2 fans; 1 pump", "5 Mar 2024")
    },
    "a remark first": "state\tt\tDE (g)\tFE (g)\n" + rows("fan 2\t{t}\t{a}\t{b}"),
    "tabs and decimal commas": "t\tDE (g)\tFE (g)\tnote\n" + rows("{t}\t{a}\t{b}\tLauf 2").replace(".", ","),
    "tabs and thousands points": "t\tDE (g)\tFE (g)\trpm\tnote\n"
    + rows("{t}\t{a}\t{b}\tRPM\tmain fan").replace(".", ",").replace("RPM", "1.480,5"),
    "dashes under the units": f"t/ms,DE/g,FE/g\n-,-,-\n{rows('{ms},{a},{b}')}",
    "tabs that pad commas": "t,\tDE (g),\tFE (g)\n" + rows("{t},\t{a},\t{b}"),
    "tabs among spaces": "t DE(g) FE(g)\n" + rows("{t}\t{a} {b}"),
}


@pytest.mark.parametrize("how", SAME)
def test_names_units_and_rate_are_found(opened, how):
    recording = opened(SAME[how])
    assert (recording.stream.rate_hz, described(recording)) == (5000, [("DE", "g"), ("FE", "g")])
    np.testing.assert_array_equal(recording.read()[:2], X)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("a/m/s²,I/A", [("a", "m/s2")]),
        ("acc m/s2,fan mm/s", [("acc m/s2", "m/s2")]),
        ("DE,pulses/s", [("DE", None)]),
        ("DE/H,DE/A", [("DE H", None), ("DE A", None)]),
    ],
)
def test_a_slash_comes_before_a_unit_unless_it_is_part_of_one_or_of_a_name(opened, heading, expected):
    assert described(opened(f"time,{heading}\n{rows()}")) == expected


@pytest.mark.parametrize(
    ("above", "encoding", "cause"),
    [
        ("时间,加速度,电流", "gbk", "not UTF-8"),
        ("Время,Вибрация,Ток", "cp1251", "not UTF-8"),
        ("??,???,??", "utf-8", "no usable headings"),
        ("s,,", "utf-8", "no usable headings"),
        ("vibration and current of fan 3", "utf-8", "no usable headings"),
        ("time vibration current / fs: 5000", "utf-8", "no usable headings"),
        ("time,vibration,current\n" + "a remark\n" * 9, "utf-8", "no usable headings"),
    ],
)
def test_lost_headings_are_said_and_the_user_chooses(opened, above, encoding, cause):
    recording = opened(f"{above}\n{rows()}", encoding)
    assert not described(recording) and cause in recording.notes[0] and "--channels" in recording.notes[0]
    assert len(described(opened(f"{above}\n{rows()}", encoding, channels=["1"]))) == 1


def test_a_column_that_has_no_heading_among_others_is_left_out(opened):
    recording = opened(f"time,DE\n{rows()}")
    assert described(recording) == [("DE", None)] and "left out ch2" in recording.notes[0]


@pytest.mark.parametrize(("heading", "asked"), [("Вибрация,Ток", True), ("DE,I", True), ("DE,FE", False)])
def test_unlike_names_with_unlike_levels_are_not_all_accelerometers(opened, heading, asked):
    recording = opened(f"{heading}\n" + rows("{a}e-2,{b}"), rate_hz=5000)
    assert len(described(recording)) == (0 if asked else 2)
    assert any("--channels" in note for note in recording.notes) == asked


def test_nothing_is_asked_where_there_is_no_choice_or_no_text_was_lost(opened):
    assert len(described(opened(f"Fan 3\n{rows('{t},{a}')}"))) == 1
    assert len(described(opened(f"# fs = 5 kHz\n\nStart: 2024-03-05 10:00\n{rows('{a},{b}')}"))) == 2
    assert len(described(opened(f"t,Lüfter (m/s²),Motor (m/s²)\n{rows()}", "cp1252"))) == 2


def test_settings_beside_the_rows_do_not_hide_the_time(opened):
    lines = rows(",,,{t},{a},,,,{t},{b}").splitlines(keepends=True)
    lines[:2] = ["Record Length,300" + lines[0][1:], "Vertical Units,V" + lines[1][1:]]
    recording = opened("".join(lines))
    assert (recording.stream.rate_hz, [unit for _, unit in described(recording)]) == (5000, ["V", "V"])


@pytest.mark.parametrize("above", ["", "s1,s2\n", "Units: g\ns1,s2\n"])
def test_a_rising_column_is_no_accelerometer_wherever_it_stands(opened, above):
    recording = opened(above + rows("{a},{ms}"), rate_hz=100)
    assert [channel.quantity for channel in recording.stream.channels] == ["acceleration", "other"]


@pytest.mark.parametrize("ramp", [-np.arange(300), np.arange(300) + 2 * X[1]])
def test_a_column_that_falls_or_jitters_along_a_line_is_no_accelerometer(tmp_path, ramp):
    np.savez(tmp_path / "a.npz", a=X[0], b=ramp, fs=5000)
    assert described(open_recording(tmp_path / "a.npz")) == [("a", None)]


def test_a_slow_wave_that_begins_by_rising_is_an_accelerometer(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.ones(20_000), b=np.sin(np.arange(20_000) / 2000), fs=100_000)
    assert "b" in dict(described(open_recording(tmp_path / "a.npz")))


@pytest.mark.parametrize(("cell", "value"), [("∞", np.inf), ("-∞", -np.inf), ("Infinity", np.inf)])
@pytest.mark.parametrize("row", [0, 200])
def test_a_sample_beyond_the_range_is_infinite(opened, cell, value, row):
    lines = rows().splitlines(keepends=True)
    lines[row] = f"{row / 5000},{cell},1\n"
    assert opened("t,a,b\n" + "".join(lines)).read()[:, row].tolist() == [value, 1]
