import random
from contextlib import closing

from edge.store import backlog as backlog_module
from edge.store.backlog import Backlog
from testbed.uplink import snapshot


def fill(backlog, times):
    rng = random.Random(0)
    backlog.add(snapshot(n, rpm=rng.random(), mvaape=rng.random()) for n in times)


def drain(backlog):
    times = []
    while batch := backlog.oldest():
        times += [each.utc_s for each in batch[1]]
        backlog.remove(batch[0])
    return times


def test_snapshots_come_back_whole_and_oldest_first_after_a_restart(tmp_path):
    with closing(Backlog(tmp_path, 1)) as backlog:
        backlog.add(given := [snapshot(5, rpm=None), snapshot(4)])
    with closing(Backlog(tmp_path, 1)) as backlog:
        assert backlog.oldest()[1] == given[::-1]


def test_over_the_quota_the_oldest_go_and_sending_gives_the_space_back(tmp_path):
    with closing(Backlog(tmp_path, 0.1)) as backlog:
        fill(backlog, range(1, 4001))
    assert (tmp_path / "backlog.db").stat().st_size < 110_000
    with closing(Backlog(tmp_path, 0.1)) as backlog:
        times = drain(backlog)
    assert 1 < times[0] < 3500 and times == list(range(times[0], 4001))
    assert (tmp_path / "backlog.db").stat().st_size < 30_000


def test_it_stops_growing_on_a_nearly_full_disk_and_gives_way_to_alarms(tmp_path, monkeypatch):
    with closing(Backlog(tmp_path, 100)) as backlog:
        fill(backlog, range(1, 601))
        backlog.make_room()
        assert backlog.oldest()[1][0].utc_s == 1
        monkeypatch.setattr(backlog_module, "RESERVE_BYTES", float("inf"))
        fill(backlog, range(601, 1801))
        assert backlog.oldest()[1][0].utc_s > 600
        backlog.make_room()
        assert list(tmp_path.iterdir()) == []
