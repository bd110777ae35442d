"""Rate and gaps come from all the evidence: dates, offsets, the whole column and every segment."""

from datetime import UTC, datetime, timedelta, timezone

import nptdms
import numpy as np
import pytest

from edge.cli.info_summary import summarise
from edge.errors import RecordingError
from edge.formats import open_recording, rows
from tests.formats.samples import X

DAY = 86_400_000
"""In samples at 1,000 Hz."""


@pytest.fixture
def summary(tmp_path):
    def of(stamps, heading="time,a", **options):
        (tmp_path / "a.csv").write_text(
            f"{heading}\n" + "".join(f"{s},{n % 7}\n" for n, s in enumerate(stamps))
        )
        return summarise(open_recording(tmp_path / "a.csv", **options))

    return of


def moments(first, starts_ms, count=300):
    return [first + timedelta(milliseconds=start + n) for start in starts_ms for n in range(count)]


@pytest.mark.parametrize("first", [(2024, 3, 5), (2024, 3, 12), (2024, 2, 28), (2023, 12, 31)])
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%d.%m.%Y %H:%M:%S.%f",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%y %I:%M:%S.%f %p",
        "%y-%m-%d %H:%M:%S.%f",
        "%d-%b-%Y %H:%M:%S:%f",
        "%a %b %d %H:%M:%S.%f %Y",
        "%Y-%m-%d,%H:%M:%S.%f",
        "%H:%M:%S.%f,%d/%m/%Y",
    ],
)
def test_days_between_runs_are_gaps(summary, first, spelling):
    times = moments(datetime(*first, 6, tzinfo=UTC), (0, DAY + 300, 2 * DAY - 7000))
    found = summary((t.strftime(spelling) for t in times), "when," * spelling.count(",") + "time,a")
    assert (found["rate_hz"], found["gaps"], found["missing_samples"]) == (1000, 2, 2 * DAY - 7600)


@pytest.mark.parametrize("hours", [(1, 2), (2, 1), (-4, -5), (10.5, 9.5)])
@pytest.mark.parametrize("suffix", ["", "[Europe/Rome]", " [America/New_York]", " CET"])
def test_a_change_of_offset_is_no_gap(summary, hours, suffix):
    times = moments(datetime(2024, 3, 31, 0, 59, 59, 850_000, UTC), [0])
    # Python leaves out a fraction of zero, so these differ in length.
    found = summary(
        t.astimezone(timezone(timedelta(hours=hours[t.hour]))).isoformat() + suffix for t in times
    )
    assert (found["rate_hz"], found["gaps"], found["start"]) == (1000, 0, "2024-03-31T00:59:59.850Z")


def test_an_earlier_day_is_refused_and_a_clock_without_dates_passes_midnight(summary):
    late = datetime(2024, 3, 5, 23, 59, 59, 900_000, UTC)
    with pytest.raises(RecordingError, match="runs backwards at line 302"):
        summary(moments(late, (0, 300 - DAY)))
    assert summary(f"{t:%H:%M:%S.%f}" for t in moments(late, [0]))["gaps"] == 0


def test_times_in_an_unknown_form_are_named_as_the_cause(summary):
    with pytest.raises(RecordingError, match="no sample rate: its column 'time' has no times like"):
        summary(f"{t:%Y-%m-%d_%H-%M-%S.%f}" for t in moments(datetime(2024, 3, 5, tzinfo=UTC), [0]))


@pytest.mark.parametrize(
    ("key", "values"), [("unit_string", ["g", "mg"]), ("NI_Scale[1]_Offset", [0.0, 2.0])]
)
def test_the_runs_of_every_tdms_channel_must_agree(tmp_path, key, values):
    timed = {"wf_increment": 1e-3, "NI_Number_Of_Scales": 0}
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as file:
        for value in values:
            stated = {"a": timed, "b": timed | {key: value}}
            file.write_segment([nptdms.ChannelObject("log", name, X[0], own) for name, own in stated.items()])
    with pytest.raises(RecordingError, match="its segments differ"):
        open_recording(tmp_path / "a.tdms")


def test_a_date_that_cannot_be_is_refused_with_its_line(summary):
    stamps = [str(t) for t in moments(datetime(2024, 3, 5, tzinfo=UTC), [1])]
    stamps[99] = stamps[99].replace("03-05", "03-55")
    with pytest.raises(RecordingError, match=r"line 101, column 1: .* is not a time"):
        summary(stamps)


@pytest.mark.parametrize("stretched", [slice(0, 1000), slice(0, 2500), slice(-1000, None)])
def test_the_rate_is_that_of_the_whole_column(summary, monkeypatch, stretched):
    monkeypatch.setattr(rows, "_PIECE_BYTES", 10_000)
    steps = np.full(30_000, 1 / 4038.6)
    steps[stretched] *= 1.01
    stamps = [f"{t:.6f}" for t in np.cumsum(steps)]
    assert summary(stamps)["rate_hz"] == pytest.approx(4038.6, rel=1.5e-3)
    assert summary(stamps, rate_hz=4038.6)["gaps"] == 0


@pytest.mark.parametrize(("later", "way"), [(5e-4, "rises"), (1.25e-3, "falls"), (2e-3, "falls")])
@pytest.mark.parametrize("piece_bytes", [10_000, 10**6])
def test_a_rate_that_changes_is_refused(summary, monkeypatch, later, way, piece_bytes):
    monkeypatch.setattr(rows, "_PIECE_BYTES", piece_bytes)
    with pytest.raises(RecordingError, match=f"the sample rate {way}"):
        summary((f"{t:.6f}" for t in np.cumsum([1e-3] * 4000 + [later] * 2000)), rate_hz=1000)


@pytest.mark.parametrize(("step", "offer"), [(249, "4016 Hz if in us"), (40_000, "25000 Hz if in ns")])
def test_whole_steps_are_time_in_some_unit(summary, step, offer):
    stamps = 198_150 + step * np.arange(200)
    with pytest.raises(RecordingError, match=f"--rate 12000 contradicts.*{offer}"):
        summary(stamps, "", rate_hz=12_000)
    assert summary(stamps, "", rate_hz=float(offer.split()[0]))["gaps"] == 0
    assert summary(stamps, "index,a", rate_hz=12_000)["gaps"] == 0


NOON = np.datetime64("2024-03-05T12:00:00", "us")


@pytest.fixture
def appended(tmp_path):
    def write(*runs):
        """Each run is 96 ms long."""
        with nptdms.TdmsWriter(tmp_path / "a.tdms") as file:
            for run in runs:
                stated = {"wf_increment": 1e-3, "wf_start_time": NOON, "unit_string": "g"} | run
                file.write_segment(
                    [nptdms.ChannelObject("log", n, x, stated) for n, x in zip("ab", X, strict=True)]
                )
        return open_recording(tmp_path / "a.tdms")

    return write


@pytest.mark.parametrize(
    ("starts_ms", "blocks"),
    [
        ((0, 0, 0), [(0, 288)]),
        ((0, 96, 192), [(0, 288)]),
        ((0, 106, 190), [(0, 288)]),
        ((0, 96, 288), [(0, 192), (288, 384)]),
        ((0, 5000, 5000), [(0, 96), (5000, 5192)]),
    ],
)
@pytest.mark.parametrize("key", ["wf_start_time", "wf_start_offset"])
def test_tdms_segments_lie_where_they_say_they_start(appended, starts_ms, blocks, key):
    recording = appended(*({key: NOON + 1000 * ms if "time" in key else ms / 1000} for ms in starts_ms))
    assert [(block.start, block.end) for block in recording.blocks()] == blocks
    assert str(recording.start) == "2024-03-05T12:00:00.000Z"
    np.testing.assert_array_equal(recording.read()[:, -96:], X)


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ({"wf_increment": 2e-3}, "differ in wf_increment"),
        ({"unit_string": "m/s^2"}, "differ in unit_string"),
        ({"wf_start_time": NOON - 10**9}, "runs backwards at sample 97"),
    ],
)
def test_tdms_runs_that_do_not_belong_together_are_refused(appended, later, cause):
    with pytest.raises(RecordingError, match=cause):
        appended({}, later)
