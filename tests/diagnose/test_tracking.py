"""Lines that look like the shaft's do not take its place, and a true change of speed still gets through."""

import pytest

from edge.config import Config
from edge.diagnose.physics import Physics
from hwsim.machine.drawing import draw_fan
from hwsim.trials.site import Site
from tests.machines import Machine, found

HEALTHY = {1: 1.2, 2: 0.3, 3: 0.1, 6: 0.2, 9: 0.5}


def after(machines, **machine):
    """The reading of the last of these frames."""
    physics = Physics(Config.model_validate({"machine": {"rpm": 1480} | machine}))
    return [physics.assess(each.frame(end_s=4 + 2 * at)) for at, each in enumerate(machines)][-1]


def fan(rpm=1480, noise_g=0.03, lines=HEALTHY):
    return Machine(rpm, noise_g=noise_g, shaft_lines=False).lines(lines)


def test_a_cell_whose_blade_pass_would_lie_on_a_harmonic_of_the_fan_is_not_the_shaft():
    stalled = fan(1200).lines({2 / 3: 6, 4 / 3: 1.5})
    assert after([fan(1200), stalled], blades=9).rpm == pytest.approx(1200, rel=2e-3)


@pytest.mark.parametrize("share", [1 / 3, 1 / 2])
def test_without_blades_a_fan_that_is_as_noisy_as_before_has_not_slowed(share):
    assert after([fan(), fan().lines({share: 9})]).rpm == pytest.approx(1480, rel=2e-3)


def test_without_blades_a_fan_that_is_quieter_is_found_at_its_lower_speed():
    assert after([fan(), fan(900, noise_g=0.018)]).rpm == pytest.approx(900, rel=2e-3)


def test_a_line_that_stood_beside_the_shafts_is_not_the_shaft_once_the_fan_has_slowed():
    def beside(machine):
        return machine.hum(18.5, 3).hum(37, 0.6).hum(55.5, 0.3)

    assert after([beside(fan()), beside(fan(800, noise_g=0.016))]).rpm == pytest.approx(800, rel=2e-3)
    assert after([beside(fan(800, noise_g=0.016))]).rpm == pytest.approx(1110, rel=2e-3)


@pytest.mark.parametrize(("lines", "kinds"), [({0.7: 8, 1.4: 2}, {"stall"}), ({0.7: 8}, {"anomaly"})])
def test_a_large_steady_cell_is_stall_with_no_baseline(lines, kinds):
    assert found(after([fan().lines(lines)], blades=9, mounting="rigid")) - {"velocity"} == kinds


def site_of(kind, seed, sensors):
    site = Site(seed, draw_fan(seed, kind, [sensors]), 24, None)
    assert not (site.config.process or site.machine.stream.rows("tachometer"))
    return site


def test_snapped_belts_are_a_stop_although_the_motor_has_a_sensor_and_runs_on():
    site = site_of("belt_driven", 21, 2)
    site.go(20)
    (drive,) = site.machine.drives.values()
    drive.snap_belts(0.05, 3)
    assert site.go(30, site.tells_of_a_stop) and drive.motor_speed > 0.95
    assert not site.go(30, lambda: not site.tells_of_a_stop())


def test_a_surge_from_the_start_is_stall_and_is_not_learnt():
    site = site_of("belt_driven", 21, 1)
    site.machine.set_fault("surge", 1.5)
    assert site.go(60, lambda: "stall" in site.active)
    site.machine.set_fault("surge", 0)
    assert site.go(90, lambda: not site.has_alarms())


def test_a_neighbour_at_half_the_speed_is_not_the_shaft_although_it_gets_the_fans_harmonics():
    beside = fan(lines=HEALTHY | {5: 0.3}).lines({0.5: 3.4, 1.5: 0.5})
    assert after([beside], blades=9).rpm == pytest.approx(1480, rel=2e-3)


def test_without_blades_a_faster_line_is_not_the_shaft_of_a_fan_that_has_become_quieter():
    neighbour = fan(1150, noise_g=0.014, lines={1: 3, 2: 0.6, 3: 0.3})
    assert after([fan(900, noise_g=0.018), neighbour]).rpm is None
