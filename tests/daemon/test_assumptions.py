"""`check` says all that it assumed, and which faults the description lets it look for."""

import pytest

from edge.config import Config
from edge.config.kinds import KINDS
from edge.daemon.assumptions import assumptions
from edge.diagnose.scope import NEEDS, scope_of_config


def described(channels=({"name": "DE", "bearing": "6205"},), daq=None, **machine):
    return Config.model_validate({"machine": {"rpm": 1480} | machine, "channels": channels, "daq": daq or {}})


def lines(config, check):
    return [each.detail for each in assumptions(config) if each.check == check]


def test_every_kind_with_a_rule_says_what_it_needs():
    assert {name for name, kind in KINDS.items() if kind.rule} <= NEEDS.keys() <= KINDS.keys()


@pytest.mark.parametrize(
    ("topic", "outputs", "warnings"),
    [
        (None, {}, ["the plant has no way to send flow_m3_s"]),
        (None, {"modbus": {}, "mqtt": {"url": "mqtt://broker"}}, ["the plant has no way to send flow_m3_s"]),
        (None, {"opcua": {"write": True}}, []),
        ("plc/flow", {}, ["flow_m3_s has a topic, but no broker"]),
        ("plc/flow", {"mqtt": {"url": "mqtt://broker"}}, []),
    ],
)
def test_a_process_value_that_cannot_arrive_is_a_warning(topic, outputs, warnings):
    settings = {"channels": [{"name": "DE"}], "process": [{"name": "flow_m3_s", "topic": topic}]}
    assert lines(Config.model_validate(settings | outputs), "process") == warnings


def test_limits_come_with_their_source_and_their_sensors():
    channels = [{"name": "A"}, {"name": "B"}, {"name": "C", "velocity_limits_mm_s": [2, 3, 4]}]
    shared, own = lines(described(channels, power_kw=1200, mounting="rigid"), "limits")
    assert shared.startswith("A, B: as new 2.3, alarm 4.5 and shutdown 7.1 mm/s (ISO 20816-3-large, rigid")
    assert own.startswith("C: as new 2, alarm 3 and shutdown 4 mm/s (the site's setting)")


def test_the_velocity_band_is_what_the_input_passes():
    assert lines(described(), "velocity")[0].startswith("alarms use 2 to 1,000 Hz;")
    assert lines(described(daq={"lowest_hz": 20}), "velocity") == ["alarms use 20 to 1,000 Hz"]


def test_estimated_orders_are_ranges_that_hold_the_true_ones():
    known, estimated = lines(
        described([{"name": "A", "bearing": "6205"}, {"name": "B", "bearing": "~6205"}]), "orders"
    )
    assert "known: inner 5.415, outer 3.585" in known and "estimated" in estimated
    low, high = map(float, estimated.split("inner ")[1].split(",")[0].split(" to "))
    assert low < 5.415 < high


@pytest.mark.parametrize(
    ("fault", "without", "advice", "given"),
    [
        ("blade_pass", described(), "machine.blades", described(blades=9)),
        ("outer_race", described([{"name": "DE"}]), "give the bearing", described()),
        ("ball", described(daq={"rate_hz": 2560}), "sample at 4,000 Hz", described()),
        ("whirl", described(), "sleeve", described([{"name": "DE", "bearing": "sleeve"}])),
        ("lubrication", described([{"name": "DE", "bearing": "sleeve"}]), "rolling", described()),
        ("belt", described(), "belts", described(belt_order=0.3)),
        ("gear", described(), "machine.teeth", described(teeth=31)),
        ("unbalance", described(rpm=740, daq={"lowest_hz": 20}), "passes 12.3 Hz", described(rpm=740)),
        (
            "unbalance",
            described([{"name": "A", "direction": "axial"}]),
            "radial",
            described([{"name": "A", "direction": "axial", "housing": "x"}, {"name": "H", "housing": "x"}]),
        ),
    ],
)
def test_a_fault_is_looked_for_once_it_has_what_it_needs(fault, without, advice, given):
    (gap,) = (each for each in scope_of_config(without).gaps if fault in each.faults)
    assert advice in gap.need.advice and fault not in lines(without, "faults")[0]
    assert fault in lines(given, "faults")[0]
    assert not any(fault in each.faults for each in scope_of_config(given).gaps)
