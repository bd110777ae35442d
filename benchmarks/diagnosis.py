"""Physics on public recordings, with the default settings: python -m benchmarks.diagnosis

Needs FANWATCH_DATA (the CWRU records) and FANWATCH_RECORDINGS (the others).
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.analysis.recordings import Job, analyze, analyze_all, learn_baseline
from edge.analysis.trend import follow
from edge.cli.output import print_table
from edge.config import Config, override
from edge.diagnose.bearings import KINDS
from edge.diagnose.inputs import Choices
from edge.dsp.levels import velocity_rms
from edge.dsp.spectra import transform
from edge.formats import find_recordings

# The first record of each drive-end bearing at 12 kHz. The next three are the same at 1, 2 and 3 hp.
SERIES = {
    "inner_race": (105, 169, 209, 3001),
    "ball": (118, 185, 222, 3005),
    "outer_race": (130, 144, 156, 197, 234, 246, 258),
}
RPMS = (1797, 1772, 1750, 1730)
# Those that Smith and Randall (2015) did not grade as clearly diagnosable.
UNCLEAR = {118, 119, 120, 185, 186, 187, 188, 198, 199, 200, 224, 225, 3001, 3002, 3003, 3004}
MFPT_ORDERS = (4.755, 3.245, 2.5564, 0.5935)
IMS = {"rpm": 2000, "bearing": "ZA-2115"}
FEMTO_S_A_FILE_NUMBER = 10


def job(channels=None, rate_hz=None, healthy=(), **machine):
    made = Job(override(Config(), machine=machine), Choices(channels, rate_hz))
    return replace(made, baseline=learn_baseline(healthy, made)) if healthy else made


def first(result):
    return result.diagnoses[0].first.kind if result.diagnoses else result.status


def cwru(folder):
    right, wrong, missed = 0, [], []
    for fault, starts in SERIES.items():
        for start in starts:
            numbers = (156, 158, 159, 160) if start == 156 else range(start, start + 4)
            for number, rpm in zip(numbers, RPMS, strict=True):
                found = first(analyze(folder / f"{number}.mat", job(["DE"], rpm=rpm, bearing="6205")))
                wrong += [number] * (found in KINDS and found != fault)
                if number not in UNCLEAR:
                    right += found == fault
                    missed += [number] * (found != fault)
    yield "CWRU, 44 clear records: first finding right", f"{right}; missed {missed}"
    yield "CWRU, 60 fault records: a wrong bearing fault first", f"{len(wrong)} {wrong or ''}"


def healthy(folder, others):
    adi = sorted((others / "adi").glob("*GoB_GS_BaLo_WA*"))
    gears = sorted((others / "gearbox").glob("h*"))
    normal = [folder / "97.mat", folder / "99.mat"]
    cases = [
        *((path, job(rpm=rpm, bearing="6205")) for path, rpm in zip(normal, RPMS[::2], strict=True)),
        *((path, job(rpm=1800)) for path in (*normal, *adi)),
        *((path, job(rate_hz=12_000, rpm=1800)) for path in gears),
        *((path, job(rate_hz=20_480, **IMS)) for path in sorted((others / "ims").iterdir())),
        (others / "femto/Bearing1_1/acc_00001.csv", job(rpm=1800)),
        (others / "formats/cooling tower pump.tdms", job()),
    ]
    flagged = [path.name for path, each in cases if analyze(path, each).diagnoses]
    yield f"Healthy recordings, {len(cases)} runs: with a finding", f"{len(flagged)} {flagged or ''}"
    pairs = [
        (pair[::way], rate)
        for pair, rate in ((normal, None), (adi, None), (gears, 12_000))
        for way in (1, -1)
    ]
    flagged = [a.name for (a, b), rate in pairs if analyze(a, job(None, rate, [b], rpm=1800)).diagnoses]
    yield f"Healthy against healthy at another load, {len(pairs)} runs", f"{len(flagged)} {flagged or ''}"


def rigs(others):
    for path in sorted((others / "mfpt").iterdir()):
        yield f"MFPT {path.stem}", first(analyze(path, job(orders=MFPT_ORDERS)))
    adi = job(healthy=[others / "adi/1800_GoB_GS_BaLo_WA_00lb.Wfm.csv"], rpm=1800)
    unbalanced = [f"GoB_GS_{level}_WA" for level in ("VLIL", "LImL", "HImL", "VHIL")]
    for name in (*unbalanced, "GoB_GS_BaLo_MA", "HIR_GS_BaLo_WA", "HOR_GS_BaLo_WA"):
        result = analyze(others / f"adi/1800_{name}_00lb.Wfm.csv", adi)
        told = (f"{each.first.kind} {each.first.strength:.2f}" for each in result.diagnoses)
        yield f"ADI {name}, against the healthy record", ", ".join(told) or result.status
    for load in (0, 50):
        gears = job(None, 12_000, [others / f"gearbox/h30hz{load}.csv"], rpm=1800)
        yield f"Broken tooth at {load} % load", first(analyze(others / f"gearbox/b30hz{load}.csv", gears))


def femto(others):
    paths = find_recordings([str(others / "femto/Bearing1_1")])
    learnt = job(healthy=paths[: round(len(paths) / 10)], rpm=1800)
    faulty = [bool(result.diagnoses) for result in follow(analyze_all(paths, learnt), len(paths), 4.0)]
    since = len(faulty) - faulty[::-1].index(False)
    start, onset, end = (int(paths[at].stem[-5:]) * FEMTO_S_A_FILE_NUMBER / 60 for at in (0, since, -1))
    told = f"{end - onset:.0f} of {end - start:.0f} min; {sum(faulty[:since])} files flagged before"
    yield "FEMTO: lead time of the finding that stays", told


def tones():
    errors = []
    for rate_hz in (5120, 12_000, 25_600, 48_828):
        for seconds in (0.5, 1, 4):
            times_s = np.arange(round(seconds * rate_hz)) / rate_hz
            for hz in np.geomspace(20, 500, 40):
                (spectrum,) = transform(np.sin(2 * np.pi * hz * times_s + 1)[np.newaxis] + 3, rate_hz)
                errors.append(abs(velocity_rms(spectrum) * 2 * np.pi * hz * 2**0.5 - 1))
    yield "Tones of 20 to 500 Hz: worst velocity error", f"{max(errors):.2%}"


if __name__ == "__main__":
    records, recordings = Path(os.environ["FANWATCH_DATA"]) / "cwru", Path(os.environ["FANWATCH_RECORDINGS"])
    rows = (*cwru(records), *healthy(records, recordings), *rigs(recordings), *femto(recordings), *tones())
    print_table(["data", "result"], rows)
