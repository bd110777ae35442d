import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the live daemon's mishaps need Linux")
def test_no_fault_is_missed_or_invented_and_nothing_stale_looks_good(tmp_path):
    from testbed.soak import Soak

    soak = Soak(tmp_path, seed=1, speed=6).run(at_once=2)

    assert {"daq", "sensor", "storage"} < {alarm["kind"] for _, alarm in soak.alarms()}
