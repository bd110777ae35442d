"""A healthy simulated fan through starts, stops, speed changes and knocks.

python -m benchmarks.false_alarms [HOURS] [FIRST_SEED]

Each seed is another fan, run for half an hour. They take turns at getting the speed from the signal,
a tachometer or the drive, and at sample rates. Every alarm is false, but for `stopped` on a stopped fan.
"""

import sys
from collections import Counter

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import chi2

from edge.cli.output import print_table
from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.frames import FrameReading
from edge.pipeline import Pipeline
from edge.records import AlarmChange, Block
from hwsim.fan import CHANNEL_NAMES, RPM, SETTINGS, SimulatedFan

RUN_S = 1800
RATES_HZ = (12_000, 12_000, 12_800, 6400)
SOURCES = ("signal", "tachometer", "signal", "drive", "signal")
MONTH_H = 730.5
STOPPED_BELOW = 0.3
"""Of full speed: slower, and for ten seconds after, `stopped` is no false alarm."""


def trial(seed, run_s=RUN_S):
    """What happened, counted, and the false alarms in words."""
    random, source = np.random.default_rng([seed, 1]), SOURCES[seed % len(SOURCES)]
    fan = SimulatedFan(seed, RATES_HZ[seed % len(RATES_HZ)], tachometer=source == "tachometer")
    pipeline = Pipeline(Config.model_validate(SETTINGS), CHANNEL_NAMES, baseline=Baseline.begin(0.08))
    rate_hz, counts, false = round(fan.stream.rate_hz), Counter(), []
    duties = RPM * np.append(1, random.uniform(0.4, 1, 2))
    ramp, next_s, slow_s, stopped = ([0, 1], [RPM, RPM]), random.uniform(20, 320), -99, False
    for second in range(run_s):
        rpm = float(np.interp(second, *ramp))
        if second >= next_s:
            counts["stops missed"] += rpm == 0 and not stopped
            stop = rpm > 0 and random.random() < 0.25
            target = random.choice(duties) if random.random() < 0.8 else random.uniform(0.35, 1.02) * RPM
            target, over_s = 0 if stop else target * random.uniform(0.98, 1.02), random.uniform(1, 60)
            fan.set_speed(target, over_s)
            ramp, next_s = (
                ([second, second + over_s], [rpm, target]),
                second + over_s + random.uniform(15, 140),
            )
            counts.update({"changes of state": 1, "stops": int(stop)})
        if random.random() < 1 / 90:
            fan.knock(10 ** random.uniform(0, 1.7))
            counts["knocks"] += 1
        slow_s = second if rpm < STOPPED_BELOW * RPM else slow_s
        pipeline.drive_rpm = rpm if source == "drive" else None
        for event in pipeline.push(Block(fan.stream, second * rate_hz, fan.read(rate_hz))):
            if isinstance(event, FrameReading):
                counts["frames"] += 1
                counts["frames compared with a baseline"] += event.entropy_band is not None
                steady = rpm > 0 and second > ramp[0][1] + 8
                right = event.state == "steady" and abs(event.rpm - rpm) < 0.02 * rpm
                counts["steady frames with a wrong state or speed"] += steady and not right
            elif isinstance(event, AlarmChange):
                stopped = event.active if event.kind == "stopped" else stopped
                if event.change == "raised" and (event.kind != "stopped" or second > slow_s + 10):
                    false.append(f"seed {seed}, {second} s, {rpm:.0f} rpm: {event.findings[0].evidence}")
    return counts, false


if __name__ == "__main__":
    hours, first = float((*sys.argv[1:], 2)[0]), int((*sys.argv[2:], 0)[0])
    seeds = range(first, first + max(round(3600 * hours / RUN_S), 1))
    total, alarms = Counter(), []
    for counts, false in Parallel(n_jobs=-1, return_as="generator")(map(delayed(trial), seeds)):
        total.update(counts)
        alarms += false
    hours = len(seeds) * RUN_S / 3600
    bound = chi2.ppf(0.95, 2 * len(alarms) + 2) / 2
    rows = [("hours", hours), ("fans", len(seeds)), *sorted(total.items()), ("false alarms", len(alarms))]
    rows += [("95 % upper bound, a fan-month", bound * MONTH_H / hours)]
    rows += [("95 % upper bound, a change of state", bound / total["changes of state"])]
    print_table(["", "count"], rows)
    print("\n".join(alarms))
