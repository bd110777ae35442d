"""The Resonances view, in real browsers."""

from edge.dynamics.sweeps import Resonance, Sweep
from edge.store.sweeps import add_sweep
from tests.web.desk import in_chromium


@in_chromium
def test_each_sweep_is_drawn_and_a_move_is_named(desk, rig):
    channel, speeds = rig.channel_names[0], (1400.0, 950.0, 600.0)
    for day, rpm in ((1, 1000.0), (2, 900.0)):
        found = (Resonance(rpm, 10.0, 12.0, channel, 6.0),)
        add_sweep(
            rig.folder, Sweep(day * 86_400.0, 60.0, True, speeds, {channel: (2.0, 6.0, 1.0)}, {}, found)
        )
    desk.go(view="resonances")
    desk.wait_for("moved from 1,000 to 900 rpm")
    assert [curve["y"].tolist() for curve in desk.plot("1× level").curves] == [[2, 6, 1]] * 2
