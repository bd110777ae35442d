import csv
import io
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from edge.errors import StateError
from edge.store import trends
from edge.store.archive import Archive
from edge.store.database import visit
from edge.store.trends import COUNT, DAY_S, HIGH, LOW, MEAN
from edge.tags import Snapshot, Tag

LEVEL, WORD = Tag("DE/velocity_mm_s", "float", "mm/s", ""), Tag("fault", "string", "", "")
START_S = 20_000 * DAY_S


def store(folder, rows, tags=(LEVEL, WORD), batch=500):
    """Each row is a time from START_S, then a value for each tag."""
    snapshots = [
        Snapshot(
            START_S + time_s, {tag.name: (value, "good") for tag, value in zip(tags, values, strict=True)}
        )
        for time_s, *values in rows
    ]
    with closing(Archive(folder, tags, 1e9)) as archive:
        for first in range(0, len(snapshots), batch):
            archive.add_trends(snapshots[first : first + batch])
        return archive.problem


def read(folder, from_s, to_s, points=400, tags=(LEVEL.name, WORD.name)):
    with visit(folder / trends.FILE, trends.LAYOUT) as database:
        return trends.read(database, tags, START_S + from_s, START_S + to_s, points)


def exported(folder, tier=None):
    text = io.StringIO()
    trends.export(folder, text, -np.inf, np.inf, tier)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


@pytest.mark.parametrize("seed", range(3))
def test_every_tier_agrees_with_the_plain_values_in_any_order_and_batch(tmp_path, seed):
    random = np.random.default_rng(seed)
    times_s, values = random.integers(0, 2 * DAY_S, 400), random.normal(5, 2, 400)
    good = random.random(400) > 0.2
    rows = [
        (int(t), float(v) if ok else None, "normal") for t, v, ok in zip(times_s, values, good, strict=True)
    ]
    store(tmp_path, rows, batch=int(random.integers(7, 90)))
    for tier in trends.TIERS[1:]:
        spans = times_s // tier.span_s
        for span, row in zip(np.unique(spans), exported(tmp_path, tier), strict=True):
            own = values[good & (spans == span)]
            stored = [row[f"{LEVEL.name} {part}"] for part in ("low", "mean", "high")]
            if len(own):
                assert list(map(float, stored)) == pytest.approx([own.min(), own.mean(), own.max()], abs=1e-5)
            else:
                assert stored == ["", "", ""]


def test_one_second_of_a_year_ago_still_shows(tmp_path):
    rows = [(hour * 3600, 2.0, "normal") for hour in range(0, 366 * 24, 3)]
    store(tmp_path, [*rows, (5 * DAY_S + 7, 30.0, "ball"), (9 * DAY_S + 7, 0.1, "normal")])
    year = read(tmp_path, 0, 366 * DAY_S)
    cells = year.numbers(LEVEL.name)
    assert len(cells) <= 401
    assert (cells[:, HIGH].max(), cells[:, LOW].min()) == pytest.approx((30, 0.1))
    assert np.flatnonzero(year.shares("fault")["ball"]).tolist() == [5]


def test_bad_values_and_missing_time_are_gaps(tmp_path):
    rows = [(t, 1.0, "a") for t in range(5)] + [(5, None, None), (6, np.inf, "a")]
    store(tmp_path, rows + [(t, 2.0, "a") for t in (7, 8, 100, 101)])
    trend = read(tmp_path, 0, 200)
    np.testing.assert_equal(
        trend.numbers(LEVEL.name)[:, MEAN], [*[1] * 5, np.nan, np.nan, 2, 2, np.nan, 2, 2]
    )
    assert np.isnan(trend.shares("fault")["a"][[5, 9]]).all()


def test_values_published_every_ten_seconds_make_an_unbroken_line(tmp_path):
    store(tmp_path, [(t, 1.0, "a") for t in range(0, 300, 10)])
    assert np.isfinite(read(tmp_path, 0, 300).numbers(LEVEL.name)).all()


def test_a_restart_with_other_channels_and_overlapping_times_keeps_both(tmp_path):
    other = Tag("NDE/velocity_mm_s", "float", "mm/s", "")
    store(tmp_path, [(t, 1.0, "a") for t in range(3)])
    store(tmp_path, [(t, 7.0, 3.0) for t in range(2, 4)], tags=(other, LEVEL))
    trend = read(tmp_path, 0, 9, tags=(LEVEL.name, other.name))
    np.testing.assert_equal(trend.numbers(other.name)[:, MEAN], [np.nan, np.nan, 7, 7])
    assert trend.numbers(LEVEL.name)[2, [LOW, HIGH, COUNT]].tolist() == [1, 3, 2]


def test_a_clock_that_leaps_twenty_years_erases_nothing(tmp_path):
    store(tmp_path, [(t, 1.0, "a") for t in range(10)] + [(7300 * DAY_S, 1.0, "a")], batch=1)
    assert len(read(tmp_path, 0, 20).start_s) == 10


def test_a_tier_that_has_dropped_the_start_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(trends, "TIERS", (trends.Tier("second", 1, 50, 50), *trends.TIERS[1:]))
    store(tmp_path, [(t, 1.0, "a") for t in range(180)])
    assert read(tmp_path, 0, 180).numbers(LEVEL.name)[:, COUNT].tolist() == [60, 60, 60]
    assert read(tmp_path, 150, 180).span_s == 1


def test_names_and_labels_stay_text_in_a_spreadsheet(tmp_path):
    tag = Tag("=1+1/velocity_mm_s", "float", "mm/s", "")
    store(tmp_path, [(0, -1.5, "@SUM(A1)"), (1, None, "b"), (2, None, "b")], tags=(tag, WORD))
    first = {"time_utc": "2024-10-04T00:00:00Z", "fault": "'@SUM(A1)", "'=1+1/velocity_mm_s": "-1.5"}
    assert exported(tmp_path)[0] == first
    assert exported(tmp_path, trends.TIERS[1])[0]["fault"] == "b | @SUM(A1)"


def test_a_newer_store_is_refused_and_a_garbled_one_is_set_aside(tmp_path):
    store(tmp_path, [(0, 1.0, "a")])
    with closing(sqlite3.connect(tmp_path / trends.FILE)) as database:
        database.executescript("UPDATE minute SET cells = x'00'; PRAGMA user_version = 2")
        with pytest.raises(StateError, match="format 2"):
            store(tmp_path, [])
        database.execute("PRAGMA user_version = 1")
    assert "damaged" in store(tmp_path, [(1, 4.0, "a")])
    assert [row[LEVEL.name] for row in exported(tmp_path)] == ["4.0"]


def test_the_mean_phase_is_taken_round_the_circle(tmp_path):
    phase = Tag("DE/order1_deg", "float", "deg", "")
    store(tmp_path, [(0, 350.0), (1, 20.0), (60, None), (120, 270.0)], [phase], batch=1)
    means = [row["DE/order1_deg mean"] for row in exported(tmp_path, trends.TIERS[1])]
    assert means == ["5.0", "", "270.0"]


@pytest.mark.parametrize("middle", [0, 2, 180, 358])
def test_a_phase_that_moves_by_four_degrees_has_that_range_in_every_tier_and_plot(tmp_path, middle):
    phase, pitch = Tag("DE/order1_deg", "float", "deg", ""), Tag("pitch_deg", "float", "deg", "")
    swings = 4 * np.sin(2 * np.pi * np.arange(600) / 200)
    store(tmp_path, [(s, (middle + each) % 360, each) for s, each in enumerate(swings)], [phase, pitch])
    for tier in trends.TIERS[2:]:
        (row,) = exported(tmp_path, tier)
        for name, around in (("DE/order1_deg", middle), ("pitch_deg", 0)):
            low, mean, high = (float(row[f"{name} {part}"]) for part in ("low", "mean", "high"))
            assert (low - mean, (mean - around + 1) % 360, high - mean) == pytest.approx((-4, 1, 4), abs=0.01)
    with visit(tmp_path / trends.FILE, trends.LAYOUT) as database:
        for points in (5, 600):
            plotted = trends.read(database, {phase.name}, START_S, START_S + 600, points).numbers(phase.name)
            assert np.ptp(plotted[:, :COUNT]) == pytest.approx(8, abs=0.01)


def test_the_range_of_a_phase_that_release_0_2_stored_is_read_round_the_circle():
    stored = np.array([[[0.01, 1, 359.97, 60]], [[0.5, 359, 356, 60]]], np.float32)
    trend = trends.Trend(60, np.array([0, 60]), [trends.StoredSeries("DE/order1_deg", None, "deg")], stored)
    assert trend.thinned(1).numbers("DE/order1_deg")[0] == pytest.approx([-4, 0, 1, 120])


def test_at_like_speed_a_drive_does_not_look_like_wear(tmp_path, fanwatch):
    speeds = [(600.0, 990.0, 1000.0)[minute // 20 % 3] for minute in range(2 * 1440)]
    rows = [(60 * minute, (rpm / 1000) ** 2, rpm) for minute, rpm in enumerate(speeds)]
    store(tmp_path, rows, [LEVEL, Tag("rpm", "float", "rpm", "")])
    with visit(tmp_path / trends.FILE, trends.LAYOUT) as database:
        levels = trends.read(database, {LEVEL.name}, START_S, START_S + 2 * DAY_S, 48, rpm=610)
    assert levels.numbers(LEVEL.name)[:, :3] == pytest.approx(np.full((48, 3), 0.36))
    (tmp_path / "live.role").touch()
    words = "history", "trends", "--state", tmp_path, "--tags"
    lines = fanwatch(*words, "Velocity_mm_s", "--rpm", 1000).out.splitlines()
    assert lines[0] == "time_utc,DE/velocity_mm_s"
    assert [line.split(",")[1] for line in lines[1:]] == (["0.9801"] * 20 + ["1.0"] * 20) * 48
    assert "no trend of 'speed'" in fanwatch(*words, "speed").err
