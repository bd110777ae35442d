import numpy as np
import pytest
from scipy import stats

from edge.analysis.proof.faults import ADDED_FAULTS, HousingShaft
from edge.config import Config

RATE_HZ = 12_800


@pytest.mark.parametrize(("fault", "share"), [("outer_race", 0.5), ("ball", 0.25)])
def test_only_a_share_of_an_added_defects_power_is_in_its_impacts(fault, share):
    """On a shaft this slow the impacts are rare, so the median gives the size of the noise between them."""
    turns, random = 0.25 * np.arange(20 * RATE_HZ) / RATE_HZ, np.random.default_rng(0)
    shaft = HousingShaft(turns, RATE_HZ, 0, {"1×": 0.25}, Config().machine, 1, random)
    added = ADDED_FAULTS[fault].make(shaft)
    noise = stats.median_abs_deviation(added, scale="normal")
    assert 1 - noise**2 / added.var() == pytest.approx(share, rel=0.1)
