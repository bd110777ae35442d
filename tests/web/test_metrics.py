"""The names of a fan's metrics, with every tag present."""

from types import SimpleNamespace

import pytest
from prometheus_client import generate_latest

from edge.status import Health
from edge.tags import tags_for
from edge.web.metrics import Metrics
from tests.prometheus import lint, samples


def exposed(**options):
    tags = {tag.name: tag for tag in tags_for(["DE"], ["DE/band_BPF_mm_s", "DE/band_GMF_mm_s"])}
    setup = SimpleNamespace(name="fan", role="live", has_broker=True, tags=tags.values())
    update = SimpleNamespace(
        health=Health("watching"), alarms=(), value=lambda name: "x" if tags[name].datatype == "string" else 2
    )
    live = SimpleNamespace(setup=setup, update=update, silence=None, not_watching=None)
    return generate_latest(Metrics(live, **options)).decode()


def test_a_value_has_its_tags_name_and_one_in_base_units():
    found = {name: value for (name, *_), value in samples(exposed()).items()}
    assert (found["fanwatch_velocity_mm_s"], found["fanwatch_running_h"], found["fanwatch_peak_g"]) == (
        2,
        2,
        2,
    )
    assert found["fanwatch_velocity_meters_per_second"] == pytest.approx(0.002)
    assert found["fanwatch_running_seconds"] == 7200


def test_a_bands_name_is_a_label():
    assert 'fanwatch_band_meters_per_second{band="GMF",channel="DE",' in exposed()


def test_the_names_in_base_units_pass_promtool():
    assert lint(exposed(released_names=False)) == ""


def test_promtool_objects_only_to_the_names_that_were_released():
    complaints = [line.split(" ", 1) for line in lint(exposed()).splitlines()]
    assert {why for _, why in complaints} == {"metric names should not contain abbreviated units"}
    velocities = {f"fanwatch_{name}_mm_s" for name in ("velocity", "order1", "order2", "blade_pass")}
    hours = {f"fanwatch_{name}_h" for name in ("running", "soonest", "likely", "doubling")}
    assert {name for name, _ in complaints} == velocities | hours


def test_the_page_gives_only_base_units_on_request(rig):
    text = rig.get("/metrics?units=base").text
    assert "fanwatch_healthy{" in text and "_mm_s" not in text
