import itertools
from dataclasses import replace

import numpy as np
import pytest

from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.physics import Physics
from tests.machines import Machine, found, ruled_out


class Site:
    """Each frame counts for a minute."""

    def __init__(self, minutes=6):
        self.baseline = Baseline.begin(minutes / 60)
        self.physics = Physics(Config.model_validate({"machine": {"rpm": 1480, "blades": 7}}), self.baseline)
        self.seeds = itertools.count()

    def hear(self, change=lambda machine: machine, frames=1, standing=(), entropy=4.0, rpm=1480, unit="V"):
        for seed in itertools.islice(self.seeds, frames):
            frame = change(Machine(rpm, 5120, seed=seed).lines({7: 0.5})).frame(unit, end_s=1000 * (seed + 1))
            frame = replace(frame, span_s=60, entropy=np.full(20, entropy))
            reading = self.physics.assess(frame, frozenset(standing))
        return reading


def hiss(g):
    def change(machine):
        machine.samples += machine.random.normal(0, g, len(machine.samples))
        return machine

    return change


def loud(machine):
    return hiss(0.1)(machine.lines({1: 4, 2: 1, 7: 1}))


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
    assert "has grown 4." in finding.evidence


@pytest.mark.parametrize("entropy", [3.4, 4.6])
def test_the_entropy_band_has_two_sides(site, entropy):
    assert found(site.hear(entropy=entropy)) == {"anomaly"}


@pytest.mark.parametrize(
    ("lines", "kind"),
    [({1: 4}, "unbalance"), ({2: 1.5}, "misalignment"), ({7: 2}, "blade_pass"), ({0.7: 3}, "stall")],
)
def test_growth_names_a_rotor_fault_in_volts(site, lines, kind):
    assert found(site.hear(lambda machine: machine.lines(lines))) - {"anomaly"} == {kind}


def test_a_knock_is_no_anomaly_and_hides_no_lasting_growth(site):
    def knock(machine):
        machine.samples[10_000] += 40
        return machine

    assert not found(site.hear(knock))
    assert found(site.hear(lambda machine: knock(hiss(0.3)(machine)))) == {"anomaly"}


@pytest.mark.parametrize("minutes", [6, 1000])
def test_a_slowly_growing_fault_does_not_take_the_baseline_along(minutes):
    site = Site(minutes)
    growth = 0.03 * np.geomspace(1, 5, 60)
    kinds = [found(site.hear(hiss((g**2 - 0.03**2 + 1e-12) ** 0.5))) for g in growth]
    assert not any(kinds[:20]) and kinds[-10:] == [{"anomaly"}] * 10


def test_nothing_is_learnt_in_alarm_or_from_a_frame_with_a_finding():
    site = Site()
    site.hear(standing={"unbalance"})
    site.hear(lambda machine: machine.impacts(4.37))
    site.hear(lambda machine: machine.lines({1: 30}), unit="g")
    assert not site.baseline.states
    assert site.hear(standing={"storage"}).baseline == "learning"


def test_a_speed_first_met_late_has_no_baseline_and_says_so(site):
    site.baseline.open_s = 0
    reading = site.hear(loud, rpm=1000)
    assert (reading.baseline, found(reading), reading.assessments[1].absent) == ("none", set(), set())
    assert any("none for this speed" in gap for gap in reading.not_assessed)


def test_each_speed_has_its_own(site):
    assert not found(site.hear(loud, frames=7, rpm=1000))
    assert [round(state.rpm) for state in site.baseline.states] == [1480, 1000]
    assert "anomaly" in found(site.hear(loud))


def test_a_channel_in_another_unit_is_not_compared(site):
    reading = site.hear(hiss(0.3), unit="mV")
    assert not found(reading) and any("nothing like A" in gap for gap in reading.not_assessed)


def test_without_a_baseline_the_alarms_that_rested_on_it_can_clear(site):
    site.baseline.states.clear()
    reading = site.hear(standing={"anomaly", "unbalance"})
    assert ("anomaly", "A") in reading.assessments[1].absent and "unbalance" in ruled_out(reading)
