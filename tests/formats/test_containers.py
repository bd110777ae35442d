"""HDF5, Parquet and Feather as people write them from Python."""

import h5py
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from edge.errors import RecordingError
from edge.formats import find_recordings, open_recording
from tests.formats.samples import X

MG = X * 1000


def on_each(file):
    for name, x, unit in (("DE", MG[0], "mg"), ("FE", X[1], np.bytes_("g"))):
        file.create_dataset(f"run/{name}", data=x).attrs.update(units=unit, dt=0.002, taps=np.ones(200))
    file.create_dataset("run/spare", data=X[0, :48]).attrs.update(fs=250, unit="V")


def on_the_file(file):
    file.attrs.update(sampling_rate="500 Hz", unit="mg", nothing=h5py.Empty("f"))
    file["a/DE"], file["a/FE"] = MG


def on_a_matrix(file):
    file.create_dataset("data", data=MG.T).attrs.update(fs=[500], columns=["DE", "FE"], units=["mg", "mg"])


def as_strings(file):
    file["fs"], file["data"], file["unit"], file["channels"] = 500, MG, "mg", np.array([b"DE", b"FE"])


def as_a_table(file):
    file["log"] = np.rec.fromarrays([np.arange(96) / 500, *MG, [b"ok"] * 96], names="time,DE,FE,state")
    file["log"].attrs["units"] = "mg"


def on_groups(file):
    for name, x, unit in (("DE", MG[0], "mg"), ("FE", X[1], "g")):
        file[f"{name} side/{name}"] = x
        file[f"{name} side"].attrs.update(UNITS=unit, dt=2.0, dt_units="ms")


@pytest.mark.parametrize("write", [on_each, on_groups, on_the_file, on_a_matrix, as_strings, as_a_table])
def test_hdf5_attributes_and_strings_are_facts(tmp_path, write):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        write(file)
        file.attrs.update(start_time="2024-03-05T13:00:00+01:00", rpm=990)
    recording = open_recording(*find_recordings([str(tmp_path)]))
    assert (recording.path, recording.stream.rate_hz, recording.stream.rpm) == (path, 500, 990)
    assert [(c.name, c.unit) for c in recording.stream.channels] == [("DE", "g"), ("FE", "g")]
    assert str(recording.start) == "2024-03-05T12:00:00.000Z"
    np.testing.assert_allclose(recording.read(), X)


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
@pytest.mark.parametrize("as_text", [False, True])
def test_an_arrow_table_has_times_gaps_and_units(tmp_path, write, as_text):
    stamps = pa.array(1_709_640_000_000_000 + 2000 * np.arange(96), pa.timestamp("us", "+01:00"))
    de = pa.array(X[0].astype("f4"), mask=np.arange(96) == 40)
    table = pa.table(
        {"state": ["ok"] * 96, "DE [g]": de, "time": stamps.cast(pa.string()) if as_text else stamps}
    )
    write(table.append_column(pa.field("FE", pa.float64(), metadata={"unit": "mg"}), [MG[1]]), tmp_path / "a")
    recording = open_recording(tmp_path / "a")
    assert (recording.stream.rate_hz, str(recording.start)) == (500, "2024-03-05T12:00:00.000Z")
    assert [(block.start, block.end) for block in recording.blocks()] == [(0, 40), (41, 96)]
    np.testing.assert_allclose(recording.read()[:, 41:], X[:, 41:])


def test_the_attrs_of_a_pandas_table_are_facts(tmp_path):
    attrs = {"PANDAS_ATTRS": '{"sample_rate": 500, "unit": "mg", "rig": {"site": ["north"]}}'}
    parquet.write_table(pa.table({"DE": MG[0], "FE": MG[1]}, metadata=attrs), tmp_path / "a")
    recording = open_recording(tmp_path / "a")
    assert recording.stream.rate_hz == 500
    np.testing.assert_allclose(recording.read(), X)


COUNTS = pa.field("DE", pa.int16(), metadata={"unit": "g", "scale_factor": "1e-4"})
TIMES = np.arange(96) / 500


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (pa.table({"time": TIMES}).append_column(COUNTS, [np.int16(MG[0])]), "scale_factor = 1e-4"),
        (pa.table({"time": TIMES, "sensor": ["DE", "FE"] * 48, "g": X[0]}), "mix several sensors"),
        (pa.table({"time": TIMES, "sensor_id": [1, 2] * 48, "g": X[0]}), "mix several sensors"),
        (pa.table({"time": ["noon"] * 96, "DE": X[0]}), "its column 'time' has no times"),
    ],
)
def test_an_arrow_table_that_would_be_misread_is_refused(tmp_path, table, cause):
    parquet.write_table(table, tmp_path / "a")
    with pytest.raises(RecordingError, match=cause):
        open_recording(tmp_path / "a").read()
