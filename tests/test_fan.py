import numpy as np
import pytest
from scipy.signal import hilbert

from hwsim.fan import BLADES, ORDERS, RPM, SimulatedFan

RATE_HZ = 12_800
SHAFT_HZ = RPM / 60


def strongest_hz(samples, low_hz, high_hz):
    hz = np.fft.rfftfreq(len(samples), 1 / RATE_HZ)
    return hz[np.argmax(np.abs(np.fft.rfft(samples)) * (hz > low_hz) * (hz < high_hz))]


def test_the_same_seed_gives_the_same_samples_however_they_are_read():
    one, other = SimulatedFan(3), SimulatedFan(3)
    np.testing.assert_array_equal(one.read(9000), np.hstack([other.read(count) for count in (1, 5000, 3999)]))


def test_a_healthy_fan_shows_its_shaft_and_its_blades():
    samples = SimulatedFan().read(4 * RATE_HZ)[0]
    assert strongest_hz(samples, 5, 40) == pytest.approx(SHAFT_HZ, rel=0.015)
    assert strongest_hz(samples, 110, 500) == pytest.approx(BLADES * SHAFT_HZ, rel=0.01)


@pytest.mark.parametrize(
    ("fault", "order"),
    [
        ("inner_race", ORDERS["inner_race"]),
        ("outer_race", ORDERS["outer_race"]),
        ("ball", 2 * ORDERS["spin"]),
    ],
)
def test_a_bearing_fault_strikes_at_its_order(fault, order):
    fan = SimulatedFan()
    fan.set_fault(fault)
    envelope = np.abs(hilbert(fan.read(4 * RATE_HZ)[0]))
    assert strongest_hz(envelope, 60, 250) == pytest.approx(order * SHAFT_HZ, rel=0.015)


def test_a_fault_grows_and_a_stopped_fan_is_quiet():
    fan = SimulatedFan()
    fan.set_fault("outer_race", over_s=3)
    levels = [fan.read(RATE_HZ)[0].std() for _ in range(3)]
    fan.set_speed(0, over_s=1)
    assert levels == sorted(levels) and levels[2] > 2 * levels[0]
    assert fan.read(3 * RATE_HZ)[0, -RATE_HZ:].std() < 1e-3


def test_the_tachometer_pulses_once_a_turn():
    pulses = np.diff(SimulatedFan(tachometer=True).read(4 * RATE_HZ)[2]) > 0
    assert pulses.sum() == pytest.approx(4 * SHAFT_HZ, abs=1.5)
