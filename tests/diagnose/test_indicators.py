import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.physics import Physics
from tests.machines import G_PER_MM_S_HZ, Machine, found


def test_lines_are_given_in_mm_s():
    (levels,) = Machine(shaft_lines=False).lines({1: 2, 2: 0.5, 3: 0.1, 9: 0.8}).assess(blades=9).levels
    lines = levels.order1_mm_s, levels.order2_mm_s, levels.blade_pass_mm_s
    assert lines == pytest.approx((2, 0.5, 0.8), rel=0.03)
    assert levels.order1_deg is levels.outer_race_g is None


@pytest.mark.parametrize("lag_deg", [0, 75, 200, 310])
def test_the_phase_is_the_lag_of_the_velocitys_peak_behind_the_pulse(lag_deg):
    machine = Machine(shaft_lines=False, wander=0.01)
    # The velocity is a cosine, so its acceleration is minus a sine.
    machine.samples -= 3 * G_PER_MM_S_HZ * 1480 / 60 * np.sin(2 * np.pi * machine.turns - np.radians(lag_deg))
    (levels,) = machine.assess(frame=machine.frame(tachometer=1.0 * (machine.turns % 1 < 0.1))).levels
    assert (levels.order1_deg - lag_deg + 180) % 360 - 180 == pytest.approx(0, abs=2)


def test_a_defects_level_follows_its_impacts_and_the_others_stay_small():
    quiet, small, large = (Machine().impacts(3.585, g).assess(bearing="6205").levels[0] for g in (0, 1, 3))
    assert large.outer_race_g == pytest.approx(3 * small.outer_race_g, rel=0.1)
    assert 0 < 10 * quiet.outer_race_g < small.outer_race_g <= small.envelope_g
    assert small.inner_race_g < small.outer_race_g / 3


def test_a_sensors_own_limits_outrank_the_machines():
    machine = Machine().lines({1: 3, 150: 0.22})
    own = {"velocity_limits_mm_s": (1, 2, 9), "acceleration_limit_g": 0.4}
    assert not found(machine.assess())
    assert found(reading := machine.assess(own, velocity_limits_mm_s=(7, 8, 9))) >= {"velocity", "anomaly"}
    assert (reading.levels[0].zone, reading.levels[0].limits["acceleration_g"]) == ("C", (0.2, 0.4))


def test_new_limits_and_bearings_hold_from_the_next_frame():
    def config(**machine):
        return Config.model_validate({"machine": {"rpm": 1480} | machine})

    physics, machine = Physics(config()), Machine().impacts(3.585)
    assert [found(physics.assess(machine.frame(end_s=4 + 2 * hop))) for hop in range(6)] == [{"anomaly"}] * 6
    physics.reconfigure(config(bearing="6205"))
    assert found(physics.assess(machine.frame(end_s=16))) == {"outer_race"}


def test_a_blade_harmonic_that_a_moving_speed_spreads_stays_out_of_its_octave():
    def octave_g(wander):
        machine = Machine(2960, wander=wander).lines({17: 0.5, 34: 0.12})
        frame = machine.frame(tachometer=1.0 * (machine.turns % 1 < 0.1))
        (levels,) = machine.assess(frame=frame, blades=17).levels
        return levels.checks.by_feature["octave", 2000].value

    assert octave_g(0.003) == pytest.approx(octave_g(0), rel=0.2)
