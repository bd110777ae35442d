from types import SimpleNamespace as Some

import numpy as np

from edge.diagnose.frames import Levels
from edge.pipeline import WindowReading
from edge.status import Status
from edge.tags import snapshot, tags_for


def values(now="good", then="good", **more):
    def health(condition):
        trusted, clips = condition == "good", condition == "clipped"
        return [Some(channel="DE", condition=condition, ne107=0, trusted=trusted, lower_bound=clips)]

    levels = [Levels("DE", velocity_mm_s=np.float32(2.5))]
    frame = Some(state="steady", rpm=990, baseline="none", levels=levels, frame=Some(sensors=health(then)))
    return snapshot(
        Status(0, sensors=Some(channels=health(now)), frame=frame, **more), tags_for(["DE"])
    ).values


def test_what_is_not_known_is_bad_and_never_zero():
    known = {
        name for name, pair in snapshot(Status(0), tags_for(["DE"])).values.items() if pair != (None, "bad")
    }
    assert known == {"daq_ok", "gaps"}
    assert values(window=WindowReading(0, np.array([np.nan])))["mvaape"] == (None, "bad")


def test_a_level_is_a_plain_number_as_good_as_its_sensor():
    assert type(values()["DE/velocity_mm_s"][0]) is float
    assert values()["DE/velocity_mm_s"] == (2.5, "good")
    assert values("clipped", "clipped")["DE/velocity_mm_s"] == (2.5, "uncertain")
    assert values(now="flat")["DE/velocity_mm_s"] == (None, "bad")
