"""No swapped float passes once its client has shown its order, and a right one is never refused for it."""

import numpy as np
import pytest

from edge.config.process import ProcessInput
from edge.plc.word_order import WordOrder

INPUTS = [("speed_rpm", 1500), ("load", 400), ("pressure_pa", 6000), ("flow_m3_s", 300), ("pitch_deg", 60)]


def swapped(values):
    return np.ascontiguousarray(np.float32(values).view("u2").reshape(-1, 2)[:, ::-1]).view("f4").ravel()


def taken(order, client, process, values):
    numbers = [each for each in values.tolist() if not np.isnan(each)]
    return [each for each in numbers if not (order.problem(client, process, each) or process.problem(each))]


@pytest.mark.parametrize(("name", "most"), INPUTS)
def test_only_the_client_that_swaps_is_refused(name, most):
    order, process = WordOrder(), ProcessInput(name=name)
    values = np.float32([most, *np.random.default_rng(0).uniform(1, most, 2000)])
    assert taken(order, "10.0.0.5", process, swapped(values)) == []
    assert taken(order, "10.0.0.6", process, values[1:]) == values[1:].tolist()
    assert taken(order, "10.0.0.5", process, values) == values.tolist()


def test_a_failed_transmitter_casts_no_doubt_on_other_values():
    order, process = WordOrder(), ProcessInput(name="temperature_c", channel="DE")
    failed, either_way = np.uint32([0x4454_4248, 0x4248_4310]).view("f4")  # 849 °C is 50 °C when swapped.
    assert taken(order, "plc", process, np.array([failed, either_way])) == [either_way]
