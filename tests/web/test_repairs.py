"""Before and after logged work."""

from contextlib import closing

import pytest

from edge.store.archive import Archive
from edge.store.maintenance import LogEntry, add_entry, read_log
from edge.tags import Snapshot, blank, tags_for
from edge.web import repairs
from edge.web.parts import Abnormal
from edge.web.references import Reference
from edge.web.trending import Trends

START_S, TAGS = 1_700_000_000, tags_for(["DE"])
SHAKING, STOPPED = ("steady", 1480.0, 9.0), ("stopped", 0.0, 0.1)


def judged(folder, stretches, entries):
    """Each stretch lasts 100 s, and is a state, a speed and a velocity."""
    snapshots = []
    for second in range(100 * len(stretches)):
        values = zip(("state", "rpm", "DE/velocity_mm_s"), stretches[second // 100], strict=True)
        known = {name: (value, "good") for name, value in values}
        snapshots.append(Snapshot(START_S + second, blank(TAGS, 0, "bad").values | known))
    with closing(Archive(folder, TAGS, 1e9)) as archive:
        archive.add_trends(snapshots)
    for time_s, kind in entries:
        add_entry(folder, LogEntry(START_S + time_s, kind))
    trends = Trends(folder, Reference({"DE/velocity_mm_s": (4.5, 7.1, 9.0)}))
    (section,) = repairs.sections(trends, read_log(folder), ["DE"], (START_S, START_S + len(snapshots)))
    return section.parts[0]


@pytest.mark.parametrize(
    ("after", "logged_s", "change", "result"),
    [
        (("steady", 1480.0, 2.0), 150, "9 to 2", "passes"),
        (("steady", 1480.0, 2.0), 350, "9 to 2", "passes"),
        (("steady", 1480.0, 5.0), 150, "9 to 5", Abnormal("fails")),
        (("steady", 900.0, 2.0), 150, "9 to 2", "not judged: the fan ran slower"),
        (("steady", 900.0, 5.0), 150, "9 to 5", Abnormal("fails")),
    ],
)
def test_steady_running_is_judged_against_the_as_new_limit(tmp_path, after, logged_s, change, result):
    stretches = SHAKING, STOPPED, ("changing", 700.0, 12.0), after, after
    (row,) = judged(tmp_path, stretches, [(logged_s, "bearing_change")]).rows
    assert (row[1], row[-2], row[-1]) == (change, 4.5, result)


def test_a_sudden_fault_is_the_state_before_the_work(tmp_path):
    smooth = "steady", 1480.0, 2.0
    stretches = smooth, smooth, SHAKING, STOPPED, smooth
    assert judged(tmp_path, stretches, [(350, "bearing_change")]).rows[0][1] == "9 to 2"


def test_work_does_not_pass_before_the_fan_has_run_again(tmp_path):
    assert "not judged" in judged(tmp_path, (SHAKING, STOPPED), [(150, "balancing")])


def test_a_trial_run_is_not_taken_for_the_state_before_balancing(tmp_path):
    stretches = SHAKING, STOPPED, ("steady", 1480.0, 13.0), STOPPED, ("steady", 1480.0, 1.0)
    entries = (90, "balancing_run"), (290, "balancing_run"), (350, "balancing")
    assert judged(tmp_path, stretches, entries).rows[0][1] == "9 to 1"
