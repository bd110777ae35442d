"""Real recordings, each against a reading that does not go through `edge.formats`."""

import lvm_read
import nptdms
import numpy as np
import pytest
import pyuff
import scipy.io

from edge.errors import RecordingError
from edge.formats import open_recording


def test_cwru(cwru):
    for path in cwru.glob("*.mat"):
        variables, opened = scipy.io.loadmat(path), open_recording(path)
        expected = {name[5:7]: array[:, 0] for name, array in variables.items() if name.endswith("_time")}
        assert opened.stream.rate_hz == (
            48_000 if path.stem in {"97", "98", "99", "100", "109", "174"} else 12_000
        )
        assert opened.stream.rpm == next((a.item() for name, a in variables.items() if "RPM" in name), None)
        assert [c.name for c in opened.stream.channels] == ["DE", "FE", "BA"][: len(expected)]
        assert np.array_equal(opened.read(), [expected[c.name] for c in opened.stream.channels])


def loaded(*columns, skiprows=0):
    def read(path):
        lines = path.read_text().replace(";", " ").replace(",", " ").splitlines()
        return np.loadtxt(lines, usecols=columns, skiprows=skiprows).T

    return read


def nptdms_reading(path):
    return [c[:] for group in nptdms.TdmsFile.read(path).groups() for c in group.channels() if len(c)]


def lvm_reading(path):
    data = lvm_read.read(str(path), read_from_pickle=False, dump_file=False)[0]["data"]
    return data[:, ~np.isnan(data).all(axis=0)].T


def uff_reading(path):
    return [pyuff.UFF(str(path)).read_sets(0)["data"]]


def mfpt_reading(path):
    return [scipy.io.loadmat(path, simplify_cells=True)["bearing"]["gs"]]


@pytest.mark.parametrize(
    ("pattern", "rate_hz", "units", "reading"),
    [
        ("adi/*", 20_000, [None] * 3, loaded(1, 2, 3)),
        ("femto/*/*", 25_600, ["g"] * 2, loaded(4, 5)),
        ("gearbox/*", None, [None] * 4, loaded(0, 1, 2, 3, skiprows=1)),
        ("ims/*", None, [None] * 4, loaded(0, 1, 2, 3)),
        ("mfpt/*", 48_828, ["g"], mfpt_reading),
        ("formats/cooling*", 5000, ["g"] * 3, nptdms_reading),
        ("formats/daqmx*", 1000, ["V"] * 2, nptdms_reading),
        ("formats/raw1.tdms", 50_000, ["V"] * 7, nptdms_reading),
        ("formats/short.lvm", 25_600, ["Newtons", "m/s2"], lvm_reading),
        ("formats/long*.lvm", 1024, ["g", "m/s2", "m/s2"], lvm_reading),
        ("formats/*58b*", 65_536, ["Pa"], uff_reading),
        ("formats/time-history*", 20_000, ["m/s2"], uff_reading),
    ],
)
def test_other_publishers(recordings, pattern, rate_hz, units, reading):
    paths = list(recordings.glob(pattern))
    assert paths
    for path in paths:
        opened = open_recording(path, rate_hz=None if rate_hz else 12_000)
        assert (opened.stream.rate_hz, [c.unit for c in opened.stream.channels]) == (rate_hz or 12_000, units)
        assert np.array_equal(opened.read(), reading(path))


@pytest.mark.parametrize(
    ("name", "rpm"), [("mfpt/InnerRaceFault_vload_1.mat", 1500), ("formats/cooling tower pump.tdms", 3600)]
)
def test_speed_comes_from_the_file(recordings, name, rpm):
    assert open_recording(recordings / name).stream.rpm == rpm


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sample_dataset58_psd.uff", "is a spectrum"),
        ("testfile1.mat", "no signal"),
        ("cut-off-download.mat", "cut off"),
    ],
)
def test_refusals(recordings, name, cause):
    with pytest.raises(RecordingError, match=cause):
        open_recording(recordings / "formats" / name)
