"""The public recordings with their labels, each analysed with the default settings."""

from collections import Counter
from dataclasses import replace

from edge.analysis.recordings import Job, analyze, analyze_all, learn_baseline
from edge.config import Config, override
from edge.diagnose.inputs import Choices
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
FIELD_ORDERS = (10.72, 8.2, 3.84, 0.436)
UESTC_ORDERS = (4.92, 3.01, 1.95, 0.378)
UESTC_LABELS = {"N": "normal", "I": "inner_race", "O": "outer_race", "B": "ball"}
IMS = {"rpm": 2000, "bearing": "ZA-2115"}
ADI_LABELS = {
    "GoB_GS_BaLo_WA_00": "normal",
    "GoB_GS_BaLo_WA_11": "normal",
    **{f"GoB_GS_{level}_WA_00": "unbalance" for level in ("VLIL", "LImL", "HImL", "VHIL")},
    "GoB_GS_BaLo_MA_00": "misalignment",
    "HIR_GS_BaLo_WA_00": "inner_race",
    "HOR_GS_BaLo_WA_00": "outer_race",
}


def job(channels=None, rate_hz=None, healthy=(), unit=None, **machine):
    made = Job(override(Config(), machine=machine), Choices(channels, rate_hz, unit))
    return replace(made, baseline=learn_baseline(healthy, made)) if healthy else made


def first(result):
    return result.diagnoses[0].first.kind if result.diagnoses else result.status


def score(labelled):
    """Counts over pairs of a true label and a result. Any finding of another named fault is `wrong`."""
    counts = Counter()
    for label, result in labelled:
        side = "healthy records" if label == "normal" else "faulty records"
        kinds = {each.first.kind for each in result.diagnoses} - {"anomaly", "velocity", "velocity_shutdown"}
        counts.update({side: 1, f"{side}: {result.status}": 1})
        if label != "normal":
            counts.update({"named": first(result) == label, "wrong": bool(kinds - {label})})
    return counts


def cwru_records():
    for fault, starts in SERIES.items():
        for start in starts:
            numbers = (156, 158, 159, 160) if start == 156 else range(start, start + 4)
            yield from ((fault, number, rpm) for number, rpm in zip(numbers, RPMS, strict=True))


def cwru(folder, bearing="6205", healthy=(), which=lambda fault, number: True):
    """By record number, its label and its result."""
    baseline = job(["DE"], healthy=healthy, rpm=RPMS[0], bearing=bearing).baseline
    return {
        number: (
            fault,
            analyze(
                folder / f"{number}.mat", replace(job(["DE"], rpm=rpm, bearing=bearing), baseline=baseline)
            ),
        )
        for fault, number, rpm in cwru_records()
        if which(fault, number)
    }


def clear_races(fault, number):
    return fault != "ball" and number not in UNCLEAR


def uestc(folder, with_baseline):
    for rpm in (800, 1200):
        healthy = [folder / f"N_{rpm}_1.mat"] * with_baseline
        each = job(None, 20_000, healthy, rpm=rpm, orders=UESTC_ORDERS)
        yield from (
            (UESTC_LABELS[path.name[0]], analyze(path, each)) for path in sorted(folder.glob(f"?_{rpm}_*"))
        )


def ims(folder, snapshots=slice(None)):
    paths = find_recordings([str(folder)])
    return list(analyze_all(paths[snapshots], job(None, 20_480, paths[:25], "g", **IMS)))


def healthy(folder, others):
    """Results of healthy recordings: alone, and against a healthy one at another load."""
    gears, normal = sorted((others / "gearbox").glob("h*")), [folder / "97.mat", folder / "99.mat"]
    cases = [
        *((path, job(rpm=rpm, bearing="6205")) for path, rpm in zip(normal, RPMS[::2], strict=True)),
        *((path, job(rpm=1800)) for path in normal),
        *((path, job(rate_hz=12_000, rpm=1800)) for path in gears),
        *((path, job(rate_hz=20_480, **IMS)) for path in sorted((others / "ims").iterdir())),
        (others / "femto/Bearing1_1/acc_00001.csv", job(rpm=1800)),
        (others / "formats/cooling tower pump.tdms", job()),
    ]
    for pair, rate_hz in ((normal, None), (gears, 12_000)):
        cases += [(one, job(None, rate_hz, [other], rpm=1800)) for one, other in (pair, pair[::-1])]
    return [("normal", analyze(path, each)) for path, each in cases]


def broken_teeth(others):
    for load in (0, 50):
        gears = job(None, 12_000, [others / f"gearbox/h30hz{load}.csv"], rpm=1800)
        yield "gear", analyze(others / f"gearbox/b30hz{load}.csv", gears)


def field(others):
    return analyze(others / "mfpt-field/IntermediateSpeedBearing.mat", job(orders=FIELD_ORDERS))


def rotors(folder):
    """With no baseline. The pumps' `rotor-fault` is left out, as its label is in doubt."""
    for path in sorted((folder / "brito").iterdir()):
        yield path.stem, analyze(path, job(unit="g", rpm=1238))
    for path in sorted((folder / "vbl").glob("[bnu]*")):
        yield path.stem.partition("-")[0], analyze(path, job(unit="g", rpm=2980, bearing="6201"))


def misaligned(folder):
    for path in sorted((folder / "macroibin").iterdir()):
        yield "misalignment", analyze(path, job(["gs"], rpm=1225.5))


def held_out(others):
    """MFPT with no baseline. ADI, which is in volts, with the other healthy record or the first as one."""
    for path in sorted((others / "mfpt").iterdir()):
        label = "inner_race" if path.name.startswith("Inner") else "outer_race"
        yield label, analyze(path, job(orders=MFPT_ORDERS))
    paths = {name: others / f"adi/1800_{name}lb.Wfm.csv" for name in ADI_LABELS}
    for name, label in ADI_LABELS.items():
        baseline = next(path for other, path in paths.items() if other != name)
        yield label, analyze(paths[name], job(healthy=[baseline], rpm=1800, bearing="6203"))
