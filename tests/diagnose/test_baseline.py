import itertools
from dataclasses import replace

import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.baseline.features import Feature, Subject
from edge.diagnose.baseline.law import Point
from edge.diagnose.detect import check
from edge.diagnose.physics import Physics
from edge.records import Finding
from tests.machines import Machine, found, ruled_out


class Site:
    """Each frame counts for a minute."""

    def __init__(self, minutes=6):
        self.baseline = Baseline.begin(minutes / 60)
        self.physics = Physics(Config.model_validate({"machine": {"rpm": 1480, "blades": 7}}))
        self.physics.record.baseline = self.baseline
        self.seeds = itertools.count()

    def hear(self, change=lambda machine: machine, frames=1, active=(), entropy=4.0, rpm=1480, unit="V"):
        for seed in itertools.islice(self.seeds, frames):
            frame = change(Machine(rpm, 5120, seed=seed).lines({7: 0.5})).frame(unit, end_s=1000 * (seed + 1))
            frame = replace(frame, span_s=60, entropy=np.full(20, entropy))
            reading = self.physics.assess(
                frame, [Finding(kind, kind, "physics", "", "A", "slight") for kind in active]
            )
        return reading


def hiss(g):
    def change(machine):
        machine.samples += machine.random.normal(0, g, len(machine.samples))
        return machine

    return change


@pytest.fixture
def site():
    site = Site()
    assert site.hear(frames=6).baseline == "ready"
    return site


def test_a_new_site_learns_unasked_and_then_finds_itself_normal():
    site = Site()
    assert site.hear().baseline == "learning"
    reading = site.hear(frames=8)
    assert (reading.baseline, found(reading)) == ("ready", set())
    assert ("anomaly", "A") in reading.assessments[1].absent
    assert (reading.entropy_band[0] < 4).all() and (reading.entropy_band[1] > 4).all()


def test_a_change_that_no_rule_names_is_an_anomaly_with_its_numbers(site):
    (finding,) = site.hear(hiss(0.12)).assessments[1].findings
    assert (finding.kind, finding.witness) == ("anomaly", "baseline")
    assert "4.1 times the baseline" in finding.evidence


@pytest.mark.parametrize("entropy", [3.4, 4.6])
def test_the_entropy_band_has_two_sides(site, entropy):
    assert found(site.hear(entropy=entropy)) == {"anomaly"}


@pytest.mark.parametrize(
    ("lines", "kind"),
    [({1: 4}, "unbalance"), ({2: 1.5}, "misalignment"), ({7: 2}, "blade_pass")],
)
def test_growth_names_a_rotor_fault_in_volts(site, lines, kind):
    assert found(site.hear(lambda machine: machine.lines(lines))) - {"anomaly"} == {kind}


def test_a_knock_must_wait_and_hides_no_lasting_growth(site):
    def knock(machine):
        machine.samples[10_000] += 40
        return machine

    assert all(each.wait_s for said in site.hear(knock).assessments for each in said.findings)
    assert found(site.hear(lambda machine: knock(hiss(0.3)(machine)))) == {"anomaly"}


@pytest.mark.parametrize("minutes", [6, 1000])
def test_a_slowly_growing_fault_does_not_take_the_baseline_along(minutes):
    site = Site(minutes)
    growth = 0.03 * np.geomspace(1, 5, 60)
    kinds = [found(site.hear(hiss((g**2 - 0.03**2 + 1e-12) ** 0.5))) for g in growth]
    assert not any(kinds[:20]) and kinds[-10:] == [{"anomaly"}] * 10


def learnt(site):
    return {
        feature.measure
        for state in site.baseline.states
        for own in state.subjects.values()
        for feature in own
    }


def test_what_was_diagnosed_is_not_learnt_and_the_rest_is():
    unbalanced, damaged, alarmed = Site(), Site(), Site()
    unbalanced.hear(lambda machine: machine.lines({1: 30}), unit="g")
    damaged.hear(lambda machine: machine.impacts(4.37))
    alarmed.hear(active={"unbalance"})
    for site in (unbalanced, alarmed):
        assert "impacts" in learnt(site) and not {"order1", "velocity", "entropy"} & learnt(site)
    assert "order1" in learnt(damaged) and not {"impacts", "family", "kurtosis", "entropy"} & learnt(damaged)
    assert Site().hear(active={"storage"}).baseline == "learning"


def test_a_speed_first_met_late_is_judged_by_its_neighbour_and_never_learnt(site):
    site.baseline.open_s = 0
    assert (site.hear(rpm=1000).baseline, found(site.hear(rpm=1000))) == ("none", set())
    assert found(site.hear(hiss(0.2), rpm=1000)) == {"anomaly"} and len(site.baseline.states) == 1


def test_entropy_is_judged_only_while_the_levels_are_as_they_were_when_it_was_learnt():
    def with_neighbour(machine):
        return machine.lines({1.43: 1})

    site = Site()
    site.hear(with_neighbour, frames=6, entropy=4.9)
    assert not found(site.hear(frames=6)) and found(site.hear(with_neighbour)) == {"anomaly"}


def test_entropy_is_not_judged_while_a_damper_has_moved_the_flow_noise(site):
    assert not found(site.hear(hiss(0.022), entropy=4.5))


def test_a_family_that_was_always_there_alarms_only_when_it_grows():
    def rattle(g):
        return lambda machine: machine.impacts(4.37, g)

    site = Site()
    site.baseline.wanted_s = 0  # as from recordings that the user calls healthy
    assert found(site.hear(rattle(0.13))) == {"anomaly"}
    site.baseline.freeze(1)
    assert not found(site.hear(rattle(0.13), frames=3))
    assert found(site.hear(rattle(0.5))) == {"anomaly"}


def test_each_speed_has_its_own(site):
    assert not found(site.hear(hiss(0.058), frames=7, rpm=1000))
    assert [round(state.point.rpm) for state in site.baseline.states] == [1480, 1000]
    assert not found(site.hear(hiss(0.058), rpm=1000)) and found(site.hear(hiss(0.058))) == {"anomaly"}


def test_a_channel_in_another_unit_is_not_compared_and_is_learnt_however_late(site):
    site.baseline.open_s = 0
    reading = site.hear(hiss(0.3), unit="mV")
    assert not found(reading) and any("still being learnt" in gap for gap in reading.not_assessed)
    assert not found(site.hear(hiss(0.3), frames=6, unit="mV"))
    assert found(site.hear(hiss(1), unit="mV")) == {"anomaly"}


def test_without_a_baseline_the_alarms_that_rested_on_it_can_clear(site):
    site.baseline.states.clear()
    reading = site.hear(active={"anomaly", "unbalance"})
    assert ("anomaly", "A") in reading.assessments[1].absent and "unbalance" in ruled_out(reading)


def test_a_few_quiet_seconds_at_one_speed_do_not_lower_the_limits_at_another():
    baseline, subject, octave = Baseline.begin(24), Subject("a", "g"), Feature("octave", 2828)
    for rpm, level, frames in ((1480, 1.0, 70), (1000, 0.02, 5)):
        for _ in range(frames):
            baseline.learn(Point(rpm), subject, {octave: level}, 2)
    for rpm in (1480, 1200):
        assert not check(octave, 1.0, baseline.reference(subject, Point(rpm))[octave]).exceeded


@pytest.mark.parametrize(("mm_s", "alarms"), [(0.3, {"anomaly"}), (0.6, set())])
def test_a_neighbours_line_explains_a_change_of_entropy_once_it_is_a_real_part_of_the_velocity(
    site, mm_s, alarms
):
    assert found(site.hear(lambda machine: machine.hum(35, mm_s), entropy=4.6)) == alarms
