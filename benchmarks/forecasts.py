"""Forecasts on bearings that were run to failure, and on simulated dust: python -m benchmarks.forecasts

Needs FANWATCH_DATA with the folders ims-life and femto-life. No baseline is given: each history learns its
own. The forecast was designed on the bearings in `DESIGN`, and the others were scored afterwards.
"""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from edge.analysis.recordings import analyze_all
from edge.cli.output import print_table
from edge.formats import find_recordings
from hwsim.fan import RPM, SimulatedFan
from testbed.scores import IMS, job

DESIGN = ("ims-life", "femto-life/Bearing1_1", "femto-life/Bearing2_1", "femto-life/Bearing3_1")
HELD_OUT = ("femto-life/Bearing1_2", "femto-life/Bearing2_2", "femto-life/Bearing3_2")
FEMTO_RPMS = {"1": 1800, "2": 1650, "3": 1500}
FEMTO_ORDERS = (7.389, 5.611, 3.589, 0.4316)
DUST_RATE_HZ, DUST_SHUTDOWN_MM_S = 4000, 9.0


class Life(NamedTuple):
    """The first two are hours before the end. The arrays have a ratio for each forecast."""

    marked_h: float | None
    severe_h: float | None
    soonest_over_left: np.ndarray
    likely_over_true: np.ndarray


def life(folder):
    if folder.name == "ims-life":
        settings, step_h = job(None, 20_480, unit="g", **IMS), 2 / 3
    else:
        settings, step_h = job(unit="g", rpm=FEMTO_RPMS[folder.name[-3]], orders=FEMTO_ORDERS), 1 / 60
    results = list(analyze_all(find_recordings([str(folder)]), settings))
    left_h = step_h * np.arange(len(results))[::-1]
    grades = [max((each.first.grade for each in result.diagnoses), default=0) for result in results]
    marked_h, severe_h = (
        next((h for h, grade in zip(left_h, grades, strict=True) if grade >= least), None) for least in (2, 3)
    )
    told = [(h, result.forecast) for h, result in zip(left_h, results, strict=True) if result.forecast and h]
    likely = [each.likely_h / (h - severe_h) for h, each in told if severe_h is not None and h > severe_h]
    return Life(marked_h, severe_h, np.array([each.soonest_h / h for h, each in told]), np.array(likely))


def row(name, marked_h, severe_h, soonest, likely):
    within = np.mean(soonest <= 1) if len(soonest) else None
    right = np.mean((likely > 1 / 3) & (likely < 3)) if len(likely) else None
    return name, marked_h, severe_h, len(soonest), within, np.median(soonest) if len(soonest) else None, right


def rows(data, names):
    lives = [life(data / name) for name in names]
    yield from (row(name, *each) for name, each in zip(names, lives, strict=True))
    yield row("together", None, None, *(np.concatenate(each) for each in list(zip(*lives, strict=True))[2:]))


def dust(seed):
    """The likely and the soonest time over the true one, for a fan whose unbalance grows by the day."""
    days = 40 + 10 * seed
    settings = job(None, DUST_RATE_HZ, unit="g", rpm=RPM, power_kw=250, mounting="rigid")
    with TemporaryDirectory() as folder:
        for day in range(days):
            fan = SimulatedFan(seed, DUST_RATE_HZ)
            fan.read(500 * day + 1)
            fan.set_fault("unbalance", 1.1 * day / days)
            np.save(f"{folder}/day{day:03}.npy", fan.read(4 * DUST_RATE_HZ)[0])
        results = list(analyze_all(find_recordings([folder]), replace(settings, every_s=86_400)))
    end = np.interp(DUST_SHUTDOWN_MM_S, [each.levels[0].velocity_mm_s for each in results], range(days))
    told = ((each.forecast, 24 * (end - day)) for day, each in enumerate(results) if each.forecast)
    return [(made.likely_h / left_h, made.soonest_h / left_h) for made, left_h in told if left_h > 24]


def dust_row():
    likely, soonest = np.concatenate([dust(seed) for seed in range(5)]).T
    return len(likely), np.mean(abs(likely - 1) <= 0.3), abs(likely - 1).max(), np.mean(soonest <= 1)


if __name__ == "__main__":
    header = [
        "marked, h before",
        "severe",
        "forecasts",
        "soonest in time",
        "median soonest/left",
        "likely within 3×",
    ]
    for title, names in (("design", DESIGN), ("held out", HELD_OUT)):
        print_table([title, *header], rows(Path(os.environ["FANWATCH_DATA"]), names))
    print_table(["forecasts of dust", "likely within 30 %", "worst error", "soonest in time"], [dust_row()])
