"""Each tuned number of the diagnosis, a tenth to either side of its boundary.

For a ratio just over 1, that is a tenth of its excess over 1. For a share near 1, it is about a tenth of the
rest. The envelope's numbers and the ceilings of the harmless causes have files of their own.
"""

import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.forecast import forecast
from edge.diagnose.frames import Frame, PlantValues
from edge.diagnose.framing import Framer
from edge.diagnose.jump import JumpWatch
from edge.diagnose.physics import Physics
from edge.diagnose.plant import Plant
from edge.diagnose.record import Reading
from edge.diagnose.sensors import SensorCheck, SensorHealth
from edge.diagnose.speed.search import ShaftSearch
from edge.dsp.shaft import Comb
from edge.dsp.spectra import transform
from edge.records import Block, Channel, Finding, Maintenance, Stream
from tests.machines import Machine, found, ruled_out

RATE_HZ, NOISE_G = 12_800, 0.03
BEARING = {"orders": (5.415, 3.585, 2.357, 0.3983)}
OUTER = 3.585
GEARS = {"teeth": 31, "mating_teeth": 47}


def stream_of(names):
    return Stream(RATE_HZ, tuple(Channel(name, "g") for name in names))


class Site:
    """One fan from frame to frame. Its sensors are A and B."""

    def __init__(self, **machine):
        self.config = Config.model_validate({"machine": {"rpm": 1480} | machine})
        self.physics, self.end_s = Physics(self.config), 2

    def learn(self, *machines, **more):
        """One frame stands for the whole hour of learning."""
        self.physics.record.baseline = Baseline.begin(hours=1)
        assert self.hear(*machines or [Machine()], span_s=3600, **more).baseline == "ready"
        return self

    def hear(self, *machines, alarms=(), span_s=2, **more):
        self.end_s, names = self.end_s + span_s, "AB"[: len(machines)]
        samples, health = np.array([each.samples for each in machines]), tuple(map(SensorHealth, names))
        frame = Frame(stream_of(names), self.end_s, span_s, samples, health, **more)
        return self.physics.assess(frame, alarms)


def alarm(kind):
    return [Finding(kind, kind, "physics", "", "A", "slight", damage=True)]


def at_fault(reading):
    """The sensors that have a fault of their own."""
    return {each.channel for said in reading.assessments for each in said.findings if not each.supports}


def scaled(machine, gain):
    machine.samples *= gain
    return machine


def noisier(gain):
    return Machine(noise_g=gain * NOISE_G)


def with_flow_noise(gain, top_hz=1000):
    """The usual machine, with more noise in the air's band. `gain` may have a value for each sample."""
    machine, noise = Machine(), Machine(shaft_lines=False).samples
    hz = np.fft.rfftfreq(len(noise), 1 / RATE_HZ)
    machine.samples += (gain - 1) * np.fft.irfft(np.fft.rfft(noise) * (hz >= 100) * (hz < top_hz))
    return machine


def knocking(order, depth):
    """Clicks that hold a share of the noise's power give each harmonic twice that depth."""
    machine, share = Machine(), depth / 2
    at = np.flatnonzero(np.diff(np.floor(order * machine.turns)))
    size_g = NOISE_G * (share / (1 - share) * len(machine.samples) / len(at)) ** 0.5
    machine.samples[at] += machine.random.choice([-size_g, size_g], len(at))
    return machine


def pulses(machine):
    return 5.0 * (machine.turns % 1 < 0.1)


@pytest.mark.parametrize(("share", "loose"), [(0.135, False), (0.165, True)])
def test_the_fourth_line_of_a_rattle_needs_15_percent_of_the_largest(share, loose):
    machine = Machine(shaft_lines=False).lines({1: 5, 3: 2.5, 4: 2.5, 5: 2.5, 6: share * 5})
    assert ("looseness" in found(machine.assess())) == loose


@pytest.mark.parametrize(("depth", "kinds"), [(0.45, {"anomaly"}), (0.55, {"looseness"})])
def test_a_knock_in_each_turn_is_looseness_from_a_depth_of_a_half(depth, kinds):
    assert found(Site().learn().hear(knocking(1, depth))) == kinds


@pytest.mark.parametrize(("depth", "kinds"), [(0.63, {"anomaly"}), (0.77, {"gear"})])
def test_a_knock_in_each_turn_of_a_gear_is_its_tooth_from_a_depth_of_seven_tenths(depth, kinds):
    assert found(Site(**GEARS).learn().hear(knocking(31 / 47, depth))) == kinds


@pytest.mark.parametrize(("share", "kinds"), [(0.18, set()), (0.22, {"gear"})])
def test_gears_are_judged_where_they_make_a_fifth_of_the_acceleration(share, kinds):
    lines = dict.fromkeys((29, 30, 31, 32, 33), 0.01)
    gears_g = Machine(noise_g=0, shaft_lines=False).lines(lines).samples.std()
    machine = Machine(noise_g=gears_g * (share**-2 - 1) ** 0.5).lines(lines)
    assert found(machine.assess(**GEARS)) == kinds


@pytest.mark.parametrize(("swing", "kinds"), [(2.6, set()), (3.2, {"stall"})])
def test_flow_noise_that_swings_threefold_is_surge(swing, kinds):
    assert found(with_flow_noise(np.where(Machine().times_s % 2 < 1, 30, 30 / swing)).assess()) == kinds


@pytest.mark.parametrize(("growth", "kinds"), [(3.6, set()), (4.4, {"anomaly"})])
def test_steady_flow_noise_may_grow_fourfold(growth, kinds):
    """The noise ends below the octave at 1000 Hz, which has a smaller margin."""
    assert found(Site().learn().hear(with_flow_noise(growth, top_hz=700))) == kinds


@pytest.mark.parametrize(("growth", "kinds"), [(1.62, {"anomaly"}), (1.98, {"stall"})])
def test_a_steady_line_below_shaft_speed_is_stall_if_the_flow_noise_nearly_doubles(growth, kinds):
    assert found(Site().learn().hear(with_flow_noise(growth).lines({0.65: 4}))) == kinds


@pytest.mark.parametrize(("growth", "alarmed"), [(3.95, False), (4.45, True)])
def test_at_another_load_a_bearing_gets_half_as_much_room_again(growth, alarmed):
    """At a load that was not learnt, the margin is the wide one of 2.8."""
    site = Site().learn(plant=PlantValues(load=100))
    assert bool(found(site.hear(noisier(growth), plant=PlantValues(load=50)))) == alarmed


@pytest.mark.parametrize(("fall", "kinds"), [(1.108, {"unbalance"}), (1.132, set())])
def test_a_grown_first_order_that_falls_again_by_12_percent_beats_with_a_twin(fall, kinds):
    site = Site().learn()
    site.hear(Machine().lines({1: 4 - 1.2}))
    assert found(site.hear(Machine().lines({1: 4 / fall - 1.2}))) == kinds


@pytest.mark.parametrize(("ratio", "judged"), [(1.135, True), (1.165, False)])
@pytest.mark.parametrize("power", [1, -1], ids=["louder", "quieter"])
def test_entropy_is_judged_while_the_levels_are_within_15_percent(ratio, power, judged):
    site = Site().learn(entropy=np.full(20, 4.0))
    assert bool(found(site.hear(scaled(Machine(), ratio**power), entropy=np.full(20, 3.0)))) == judged


@pytest.mark.parametrize(("share", "sensors"), [(0.63, {"A"}), (0.77, {"A", "B"})])
def test_a_second_bearing_has_its_own_defect_from_70_percent_of_the_firsts_level(share, sensors):
    first, second = Machine().impacts(OUTER), scaled(Machine().impacts(0.992 * OUTER), share)
    assert at_fault(Site(**BEARING).hear(first, second, alarms=alarm("outer_race"))) == sensors


@pytest.mark.parametrize(("share", "sensors"), [(0.45, {"A"}), (0.55, {"A", "B"})])
def test_half_of_a_rough_bearings_noise_may_reach_the_other_bearing(share, sensors):
    site = Site().learn(Machine(), Machine())
    assert at_fault(site.hear(noisier(6), noisier(6 * share))) == sensors


@pytest.mark.parametrize(("growth", "repaired"), [(1.35, True), (1.65, False)])
def test_damage_ends_when_the_level_is_back_within_half_of_the_baselines(growth, repaired):
    site = Site(**BEARING).learn()
    assert found(site.hear(Machine().impacts(OUTER, 3))) == {"outer_race"}
    assert ("outer_race" in ruled_out(site.hear(noisier(growth), alarms=alarm("outer_race")))) == repaired


@pytest.mark.parametrize(("fall", "believed"), [(1.18, False), (1.22, True)])
def test_a_new_bearing_gets_room_to_run_in_if_the_old_one_was_a_fifth_louder(fall, believed):
    site = Site().learn()
    assert found(site.hear(noisier(2.4 * fall)))
    site.physics.maintain(Maintenance(site.end_s, "bearing_change", None), alarm("anomaly"))
    assert (not found(site.hear(noisier(2.4)))) == believed


@pytest.mark.parametrize(("step", "state"), [(0.054, "steady"), (0.066, "changing")])
def test_a_steady_speed_may_move_by_6_percent_between_frames(step, state):
    site, first, second = Site(), Machine(), Machine(1480 * (1 - step))
    site.hear(first, tachometer=pulses(first))
    assert site.hear(second, tachometer=pulses(second)).state == state


@pytest.mark.parametrize(("drift", "state"), [(0.09, "steady"), (0.11, "changing")])
def test_a_steady_speed_may_move_by_10_percent_in_the_middle_three_seconds_of_a_frame(drift, state):
    machine = Machine(shaft_lines=False)
    machine.turns = np.cumsum(1480 / 60 * (1 + drift * (machine.times_s - 2) / 3)) / RATE_HZ
    assert Site().hear(machine.lines({1: 1.2, 2: 0.3, 3: 0.1}), tachometer=pulses(machine)).state == state


@pytest.mark.parametrize(("share", "stopped"), [(0.54, True), (0.66, False)])
def test_a_fan_that_is_told_to_stand_runs_while_it_has_60_percent_of_its_noise(share, stopped):
    reading = Site().learn().hear(noisier(share), plant=PlantValues(running=False))
    assert (reading.state == "stopped") == stopped


@pytest.mark.parametrize(("over_the_lowest", "stopped"), [(1.225, True), (1.275, False)])
def test_a_stopped_fan_runs_again_when_it_sounds_a_quarter_faster_than_its_lowest(over_the_lowest, stopped):
    def sounding_like(speed_share):
        """Flow noise goes by the square of speed, and a bearing's by its power of 1.5."""
        return Machine(noise_g=NOISE_G * speed_share ** (2 / (1 / 2 + 1 / 1.5)), shaft_lines=False)

    site = Site().learn()
    assert site.hear(sounding_like(0.2)).state == "stopped"
    assert (site.hear(sounding_like(0.3 * over_the_lowest)).state == "stopped") == stopped


@pytest.mark.parametrize(("score", "outweighs"), [(18, False), (22, True)])
def test_another_speed_with_a_blade_pass_needs_twice_the_score_of_the_last(score, outweighs):
    spectrum = transform(Machine().samples[np.newaxis], RATE_HZ)[0]
    search = ShaftSearch([spectrum], Config().machine, blades=7)
    assert search.outweighs(Comb(19.0, score, (1, 2, 7)), Comb(24.7, 10, (1, 7))) == outweighs


def condition_of_the_first(*steps_g):
    """Each step has the levels of two sensors."""
    check, stream, noise = SensorCheck(), stream_of("AB"), np.random.default_rng(0).normal(size=RATE_HZ)
    for end_s, levels_g in enumerate(steps_g, 1):
        reading = check.check(np.outer(levels_g, noise), stream, end_s, {})
    return reading.channels[0].condition


@pytest.mark.parametrize(("ratio", "condition"), [(7.2, "good"), (8.8, "quiet")])
def test_a_quiet_sensor_is_at_fault_beside_one_that_is_eight_times_louder(ratio, condition):
    assert condition_of_the_first((0.002, 0.002 * ratio)) == condition


@pytest.mark.parametrize(("ratio", "condition"), [(2.7, "good"), (3.3, "quiet")])
def test_on_a_coasting_fan_one_sensor_may_fall_three_times_as_far_as_another(ratio, condition):
    assert condition_of_the_first((0.03, 0.3), (0.03 / 15, 0.3 / 15 * ratio)) == condition


def is_a_jump(machine):
    """Whether this signal, straight after a frame of the usual one, is taken for a lost blade."""
    site, stream, watch = Site(), stream_of("A"), JumpWatch()
    site.hear(Machine())
    watch.follow(stream, site.physics.sensors)
    samples = machine.samples[np.newaxis]
    frames = Framer(Block(stream, 0, samples), site.config.analysis)
    sensors = SensorCheck().check(samples, stream, 1, {})
    assert not list(frames.push(samples, sensors, Plant(site.config, "A"), last=False))
    return bool(watch.check(frames, sensors))


@pytest.mark.parametrize(("share", "jump"), [(0.83, False), (0.87, True)])
def test_a_lost_blade_has_85_percent_of_the_power_in_the_shafts_lines(share, jump):
    machine = Machine(seconds=0.75, shaft_lines=False).lines({1: 30}).hum(60, 30 * (1 / share - 1) ** 0.5)
    assert is_a_jump(machine) == jump


@pytest.mark.parametrize(("left", "jump"), [(0.59, False), (0.71, True)])
def test_a_blow_leaves_under_65_percent_of_its_size_after_half_a_second(left, jump):
    machine = Machine(seconds=0.75, shaft_lines=False).lines({1: 40})
    assert is_a_jump(scaled(machine, left ** (machine.times_s / 0.5))) == jump


def test_damage_is_expected_to_speed_up_and_may_come_five_times_sooner():
    """At its present rate, this level would take 133 hours to grow tenfold."""
    readings = [Reading(hour, 1480, 1, 1, 2 ** ((hour - 58) / 40)) for hour in range(60)]
    made = forecast(readings, "envelope", "envelope_g", severe=10)
    assert 34 < made.likely_h < 41 and 6.8 < made.soonest_h < 8.2
