"""The proof test's simulated faults against real ones: python -m benchmarks.proof

Each faulty recording is brought to the speed of a healthy one, and then added to it at growing sizes. Of a
bearing fault, the part above 1 kHz is added, where a defect rings. Of a rotor's fault, the velocity band is.
Needs FANWATCH_DATA with cwru, uestc and rotor, and FANWATCH_RECORDINGS with adi and mfpt.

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
from edge.analysis.proof.loop import joined
from edge.analysis.proof.prepare import prepare
from edge.analysis.proof.search import HousingFault, smallest
from edge.analysis.recordings import analyze
from edge.cli.output import print_table
from edge.config import Config, override
from edge.diagnose.baseline.features import HIGH_OCTAVES_HZ
from edge.diagnose.inputs import Choices
from edge.records import M_S2_PER_UNIT
from hwsim.fan import RATE_HZ, SETTINGS, SimulatedFan
from testbed.scores import ADI_LABELS, MFPT_ORDERS, RPMS, UESTC_LABELS, UESTC_ORDERS, cwru_records, job


def at_healthy_speed(path, settings, test):
    """The samples of each sensor, at the healthy recording's speed and sample rate."""
    recording, _ = settings.open(path)
    faster = test.trials.reading.rpm / (analyze(path, settings).rpm or settings.config.machine.rpm)
    samples = recording.read()[recording.stream.rows("acceleration")].astype(float)
    return soxr.resample(samples.T, faster * recording.stream.rate_hz, test.loop.stream.rate_hz).T


def ringing(rows, stream):
    """The first sensor's high frequencies, at 1 g RMS."""
    sections = signal.butter(4, HIGH_OCTAVES_HZ, "highpass", fs=stream.rate_hz, output="sos")
    high = signal.sosfiltfilt(sections, rows[0])
    return high / high.std()


def shaking(rows, stream):
    """The velocity band of the roughest sensor, at 1 mm/s RMS. It is short, so it is made into a loop."""
    candidates = []
    for row in rows:
        (loop,) = joined(row[np.newaxis], stream)
        hz = np.fft.rfftfreq(len(loop), 1 / stream.rate_hz)
        lines = np.fft.rfft(loop) * (hz >= 10) * (hz <= HIGH_OCTAVES_HZ)
        mm_s = 1000 * M_S2_PER_UNIT["g"] * np.fft.irfft(lines / (2 * np.pi * hz.clip(1)), len(loop)).std()
        candidates.append((mm_s, np.fft.irfft(lines, len(loop)) / mm_s))
    return max(candidates, key=lambda each: each[0])[1]


def compare(healthy, settings, faulty):
    """`faulty` has the fault, the path and the job of each record. Gives a row for each."""
    test = prepare(healthy, settings, None)
    channels = (test.loop.stream.channels[0].name,)
    simulated = {fault: test.search.outcome(HousingFault(channels, fault)) for fault, _, _ in faulty}
    for fault, path, own in faulty:
        made = simulated[fault]
        part = ringing if made.unit == "g" else shaking
        added = part(at_healthy_speed(path, own, test), test.loop.stream)
        size, detection = smallest(test.trials, {0: added}, made.limit, made.unit, True)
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


def rotors(folder, adi_folder, healthy):
    """Records of four rigs. Most of their healthy ones are too short, so CWRU's stands in for them."""
    brito, vbl = job(unit="g", rpm=1238), job(unit="g", rpm=2980)
    records = [
        (name, folder / f"brito/{name}.csv", brito) for name in ("unbalance", "misalignment", "looseness")
    ]
    records += [("unbalance", path, vbl) for path in sorted(folder.glob("vbl/unbalance*"))]
    records += [
        ("misalignment", path, job(["gs"], rpm=1225.5)) for path in sorted(folder.glob("macroibin/*"))
    ]
    records += [
        (fault, adi_folder / f"1800_{name}lb.Wfm.csv", job(unit="g", rpm=1800))
        for name, fault in ADI_LABELS.items()
        if fault in ("unbalance", "misalignment")
    ]
    return compare(healthy, job(None, 12_000, unit="g", rpm=RPMS[0], bearing="6205"), records)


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
            "rotors": list(
                rotors(data / "rotor", recordings / "adi", healthy_cwru(data / "cwru", scratch, 97))
            ),
            "tuned on": [*cwru(data / "cwru", scratch, RPMS[::2]), *uestc(data / "uestc")],
        }
        header = ["record", "fault", "simulated", "real", "ratio", "called"]
        print_table(header, [row for rows in sets.values() for row in rows])
        header = ["real over simulated", "records", "within a factor of 2", "median", "least", "most"]
        print_table(header, [summary(*each) for each in sets.items()])
        print(f"Two sensors take {two_sensors(scratch):.0f} s of CPU time.")
