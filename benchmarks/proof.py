"""The proof test's simulated faults against real ones: python -m benchmarks.proof

Each faulty recording is brought to the speed of its rig's healthy one. Its part above 1 kHz, where a defect
rings, is then added to the healthy one at growing sizes. Needs FANWATCH_DATA with cwru and uestc, and
FANWATCH_RECORDINGS with adi and mfpt.

The simulated defects were tuned on CWRU's records at 0 and 2 hp and on UESTC's. The others only score them.
"""

import os
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soxr
from scipy import signal

from edge.analysis.job import Job
from edge.analysis.proof.prepare import prepare
from edge.analysis.proof.search import HousingFault, smallest
from edge.analysis.recordings import analyze
from edge.cli.output import print_table
from edge.config import Config, override
from edge.diagnose.baseline.features import HIGH_OCTAVES_HZ
from edge.diagnose.inputs import Choices
from hwsim.fan import RATE_HZ, SETTINGS, SimulatedFan
from testbed.scores import MFPT_ORDERS, RPMS, UESTC_LABELS, UESTC_ORDERS, cwru_records, job


def ringing(path, settings, test):
    """At 1 g RMS, and at the healthy recording's speed and sample rate."""
    recording, _ = settings.open(path)
    faster = test.trials.reading.rpm / (analyze(path, settings).rpm or settings.config.machine.rpm)
    rate_hz = test.loop.stream.rate_hz
    samples = soxr.resample(recording.read()[0], faster * recording.stream.rate_hz, rate_hz)
    high = signal.sosfiltfilt(
        signal.butter(4, HIGH_OCTAVES_HZ, "highpass", fs=rate_hz, output="sos"), samples
    )
    return high / high.std()


def compare(healthy, settings, faulty):
    """`faulty` has the fault, the path and the job of each record. Gives a row for each."""
    test = prepare(healthy, settings, None)
    channels = (test.loop.stream.channels[0].name,)
    simulated = {fault: test.search.outcome(HousingFault(channels, fault)) for fault, _, _ in faulty}
    for fault, path, own in faulty:
        made = simulated[fault]
        size, detection = smallest(test.trials, {0: ringing(path, own, test)}, made.limit, "g", True)
        yield path.stem, fault, made.smallest, size, size / made.smallest, detection.kinds[0]


def healthy_cwru(folder, scratch, number):
    """The path of a copy at the 12 kHz of the faulty records."""
    samples = job(["DE"]).open(folder / f"{number}.mat")[0].read()[0]
    np.save(path := scratch / f"{number}.npy", soxr.resample(samples, 48_000, 12_000))
    return path


def cwru(folder, scratch, rpms):
    """The records at two `rpms` are added to the healthy ones at 0 and at 2 hp."""
    for number, healthy_rpm, rpm in zip((97, 99), RPMS[::2], rpms, strict=True):
        own = job(["DE"], rpm=rpm, bearing="6205")
        records = [(fault, folder / f"{n}.mat", own) for fault, n, at in cwru_records() if at == rpm]
        settings = job(None, 12_000, unit="g", rpm=healthy_rpm, bearing="6205")
        yield from compare(healthy_cwru(folder, scratch, number), settings, records)


def mfpt(folder, healthy):
    """Its own healthy record is not at hand, so CWRU's stands in for it."""
    own, settings = (
        job(None, rpm=1500, orders=MFPT_ORDERS),
        job(None, 12_000, unit="g", rpm=RPMS[0], orders=MFPT_ORDERS),
    )
    records = [(f"{path.name[:5].lower()}_race", path, own) for path in sorted(folder.glob("*.mat"))]
    return compare(healthy, settings, records)


def adi(folder):
    """Its records last 2 s, so frames are that long."""
    own = job(["1"], unit="g", rpm=1800, bearing="6203")
    own = replace(own, config=override(own.config, analysis={"frame_s": 2}))
    paths = {name: folder / f"1800_{name}_GS_BaLo_WA_00lb.Wfm.csv" for name in ("GoB", "HIR", "HOR")}
    return compare(paths["GoB"], own, [("inner_race", paths["HIR"], own), ("outer_race", paths["HOR"], own)])


def uestc(folder):
    """Its unit is not published. The ratios do not depend on it."""
    for rpm in (800, 1200):
        own = job(None, 20_000, unit="g", rpm=rpm, orders=UESTC_ORDERS)
        records = [(UESTC_LABELS[letter], folder / f"{letter}_{rpm}_1.mat", own) for letter in "IOB"]
        yield from compare(folder / f"N_{rpm}_1.mat", own, records)


def summary(name, rows):
    ratios = np.array([row[4] for row in rows])
    within = np.count_nonzero(abs(np.log2(ratios)) <= 1.01)
    return name, len(rows), within, float(np.median(ratios)), float(ratios.min()), float(ratios.max())


def two_sensors(scratch):
    """The CPU seconds of a whole test of the simulated fan."""
    np.save(path := scratch / "fan.npy", SimulatedFan(3).read(10 * RATE_HZ).T)
    began_s = time.process_time()
    search = prepare(
        path, Job(Config.model_validate(SETTINGS), Choices(("1", "2"), RATE_HZ, "g")), None
    ).search
    assert not any(search.outcome(case).missed for case in search.cases)
    return time.process_time() - began_s


if __name__ == "__main__":
    data, recordings = Path(os.environ["FANWATCH_DATA"]), Path(os.environ["FANWATCH_RECORDINGS"])
    with TemporaryDirectory() as name:
        scratch = Path(name)
        sets = {
            "ADI": list(adi(recordings / "adi")),
            "MFPT": list(mfpt(recordings / "mfpt", healthy_cwru(data / "cwru", scratch, 97))),
            "CWRU, 1 and 3 hp": list(cwru(data / "cwru", scratch, RPMS[1::2])),
            "tuned on": [*cwru(data / "cwru", scratch, RPMS[::2]), *uestc(data / "uestc")],
        }
        header = ["record", "fault", "simulated, g", "real, g", "ratio", "called"]
        print_table(header, [row for rows in sets.values() for row in rows])
        header = ["real over simulated", "records", "within a factor of 2", "median", "least", "most"]
        print_table(header, [summary(*each) for each in sets.items()])
        print(f"Two sensors take {two_sensors(scratch):.0f} s of CPU time.")
