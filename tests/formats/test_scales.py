"""Volts, counts and full scales become g by the user's scale, and never by a guess."""

import struct

import h5py
import numpy as np
import pytest
import soundfile

from edge.errors import RecordingError
from edge.formats import open_recording
from tests.formats.samples import X, tdms

COUNTS = (X[0] * 2**15).astype(np.int16)
UNKNOWN_SCALE = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Spline"}


@pytest.fixture
def opened(tmp_path):
    def write(heading, *columns, **options):
        np.savetxt(tmp_path / "a.csv", np.transpose(columns), "%.17g", ",", header=heading, comments="")
        return open_recording(tmp_path / "a.csv", rate_hz=5000, **options)

    return write


@pytest.mark.parametrize(
    ("heading", "unit", "ours", "factor"),
    [
        ("DE (V)", "100 mV/g", "g", 10),
        ("DE [mV]", "100 mV/g", "g", 0.01),
        ("DE\nVolts", "10 mV/(m/s²)", "m/s2", 100),
        ("DE", "500 mV/g", "g", 2),
        ("DE (LSB)", "4 mg/count", "g", 0.004),
        ("Sensitivity: 100 mV/g\nDE (V)", "100 mV/g", "g", 10),
        ("Sensitivity: 100 mV/g\nDE (g)", None, "g", 1),
        ("Gain: 10\nDE (V)", None, "V", 1),
        ("DE (mg),FE (g)\n-,g", None, "g", 0.001),
        ("DE_mV", "100 mV/g", "g", 0.01),
        ("a/mg", "mg", "g", 0.001),
    ],
)
def test_a_scale_takes_the_files_unit_to_ours(opened, heading, unit, ours, factor):
    recording = opened(heading, *X[: 1 + ("FE" in heading)], unit=unit)
    assert recording.stream.channels[0].unit == ours
    assert any("give the true scale" in note for note in recording.notes) == (ours == "V")
    np.testing.assert_allclose(recording.read()[0], X[0] * factor)


def test_a_scale_leaves_alone_what_is_in_g_or_is_no_accelerometer(opened):
    recording = opened("DE (V),FE (g),tach (V)", X[0], X[1], X[0], unit="100 mV/g")
    np.testing.assert_allclose(recording.read(), [10 * X[0], X[1], X[0]])


@pytest.mark.parametrize(
    ("heading", "unit", "cause"),
    [
        ("DE (V)", "g", 'DE is in V; .*"100 mV/g"'),
        ("DE (counts)", "100 mV/g", "DE is in counts; .*counts/g"),
        ("DE (mg)", "100 mV/g", "in mg already"),
        ("DE_mV", "g", "DE_mV is in mV"),
        ("DE {mg}", "g", "contradicts"),
        ("DE-mg", "g", "contradicts"),
        ("DE [milli-g]", "g", "contradicts"),
        ("DE (g)", "g", "DE is in counts"),
        ("Resolution: 0.1 mg/LSB\nDE", "g", "Resolution = 0.1 mg/LSB"),
        ("Empfindlichkeit: 1 V/g\nDE (V)", None, "Empfindlichkeit = 1 V/g"),
        ("Scale factor: 0.1\nDE (mg)", None, "Scale factor = 0.1"),
        ("DE", "50 g/FS", "does not fit"),
        ("Sensitivity: 100 mV/g\nDE (V)", None, "Sensitivity = 100 mV/g"),
        ("Scale factor: 0.001\nDE (g)", None, "Scale factor = 0.001"),
    ],
)
def test_a_scale_that_does_not_fit_or_is_not_applied_is_refused(opened, heading, unit, cause):
    with pytest.raises(RecordingError, match=cause):
        opened(heading, COUNTS, unit=unit).read()


@pytest.mark.parametrize("chosen", [[], ["--channels", "2,1"]])
def test_each_configured_sensitivity_scales_its_own_channel(opened, fanwatch, tmp_path, chosen):
    turn = 2 * np.pi * 25
    g = 0.020 * np.sqrt(2) * turn / 9.80665 * np.sin(turn * np.arange(10_000) / 5000)
    g += np.random.default_rng(0).normal(0, 0.02, len(g))
    path = opened("nde (mV),de (V)", 500 * g, 0.1 * g).path
    sensors = (
        f'[[channels]]\nname = "{n}"\nsensitivity_mv_g = {s}\n' for n, s in (("DE", 100), ("NDE", 500))
    )
    (config := tmp_path / "fan.toml").write_text("[machine]\nrpm = 1500\n" + "".join(sensors))
    (result,) = fanwatch("analyze", path, "--rate", 5000, "--config", config, "--json", *chosen).json
    assert "velocity_shutdown" in str(result["findings"]) and not result["notes"]
    assert [each["velocity_mm_s"] for each in result["channels"]] == pytest.approx([20, 20], rel=0.02)


def test_volts_with_no_scale_are_not_called_healthy(opened, fanwatch):
    volts = 0.045 * np.sin(2 * np.pi * 25 * np.arange(20_000) / 5000)
    path = opened("DE (V)", volts + np.random.default_rng(0).normal(0, 0.002, len(volts))).path
    (result,) = fanwatch("analyze", path, "--rate", 5000, "--rpm", 1500, "--json").json
    assert result["status"] == "not_assessed" and "DE is in V" in result["reason"]


def test_whole_mg_are_mg_beside_the_sensitivity_that_gave_them(opened):
    np.testing.assert_allclose(opened("Sensitivity: 0.061 mg/LSB\nDE (mg)", COUNTS).read()[0], COUNTS / 1000)


@pytest.mark.parametrize(("unit", "full_scale"), [("50 g/FS", 50), ("1024 counts/g", 32), ("g", 1)])
def test_a_wav_takes_a_full_scale_and_says_when_it_assumes_one(tmp_path, unit, full_scale):
    soundfile.write(path := tmp_path / "a.wav", X.T, 8000, "PCM_16")
    recording = open_recording(path, unit=unit)
    assert recording.stream.channels[0].full_scale == full_scale
    assert any("full scale to be 1 g" in note for note in recording.notes) == (unit == "g")
    np.testing.assert_allclose(recording.read(), X * full_scale)


def test_a_wav_with_a_calibration_of_its_own_is_not_taken_as_one_g(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", X.T, 8000, "PCM_24")
    raw = path.read_bytes()
    body = raw[8:36] + b"sens" + struct.pack("<I", 4) + b"1234" + raw[36:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    with pytest.raises(RecordingError, match=r"chunk sens.*g/FS"):
        open_recording(path, unit="g")
    both, one = (open_recording(path, unit="20 g/FS", channels=names) for names in (None, ["1"]))
    np.testing.assert_allclose(both.read(), 20 * X)
    assert "may differ between channels" in both.notes[0] and not one.notes


@pytest.mark.parametrize("on_file", [False, True])
def test_tdms_counts_with_an_unknown_scale_need_the_users(tmp_path, on_file):
    own = {"wf_increment": 1e-4, "unit_string": "g"} | ({} if on_file else UNKNOWN_SCALE)
    tdms(path := tmp_path / "a.tdms", ("DE", COUNTS, own), **(UNKNOWN_SCALE if on_file else {}))
    with pytest.raises(RecordingError, match="Spline"):
        open_recording(path).read()
    np.testing.assert_allclose(open_recording(path, unit="32768 counts/g").read(), X[:1])


def test_tdms_that_was_saved_scaled_needs_no_scale(tmp_path):
    own = {"wf_increment": 1e-4, "unit_string": "g", "NI_Scaling_Status": "scaled"}
    tdms(path := tmp_path / "a.tdms", ("DE", X[0], own | UNKNOWN_SCALE))
    np.testing.assert_array_equal(open_recording(path).read(), X[:1])


def test_hdf5_counts_with_a_scale_factor_are_not_g(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("DE", data=COUNTS).attrs.update(fs=100, units="g", scale_factor=1e-4)
    with pytest.raises(RecordingError, match=r"scale_factor = 0\.0001"):
        open_recording(path).read()
