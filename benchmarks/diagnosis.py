"""Physics on public recordings, with the default settings: python -m benchmarks.diagnosis

Needs FANWATCH_RECORDINGS, and FANWATCH_DATA with the folders cwru, uestc, ims-life and rotor.
`held_out` has the rigs that the rules were not designed on.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from edge.cli.output import print_table
from edge.dsp.levels import velocity_rms
from edge.dsp.spectra import transform
from testbed.scores import (
    UNCLEAR,
    broken_teeth,
    clear_races,
    cwru,
    field,
    first,
    healthy,
    held_out,
    ims,
    misaligned,
    rotors,
    score,
    uestc,
)


def worst_velocity_error():
    errors = []
    for rate_hz in (5120, 12_000, 25_600, 48_828):
        for seconds in (0.5, 1, 4):
            times_s = np.arange(round(seconds * rate_hz)) / rate_hz
            for hz in np.geomspace(20, 500, 40):
                (spectrum,) = transform(np.sin(2 * np.pi * hz * times_s + 1)[np.newaxis] + 3, rate_hz)
                errors.append(abs(velocity_rms(spectrum) * 2 * np.pi * hz * 2**0.5 - 1))
    return max(errors)


def rows(data, others):
    def told(labelled):
        return ", ".join(f"{name} {count}" for name, count in sorted(score(labelled).items()))

    def listed(labelled):
        return ", ".join(f"{label}: {r.summary if r.diagnoses else r.status}" for label, r in labelled)

    records = cwru(data / "cwru")
    yield "CWRU, clear records", told(each for number, each in records.items() if number not in UNCLEAR)
    yield "CWRU, all", told(records.values())
    yield "CWRU against record 97", told(cwru(data / "cwru", healthy=[data / "cwru/97.mat"]).values())
    yield "CWRU, clear races, estimated 6205", told(cwru(data / "cwru", "~6205", which=clear_races).values())
    yield "UESTC", told(uestc(data / "uestc", False))
    yield "UESTC with a baseline", told(uestc(data / "uestc", True))
    life = ims(data / "ims-life")
    onset = next(at for at, result in enumerate(life) if result.diagnoses)
    later = Counter(map(first, life[onset:]))
    yield "IMS run to failure", f"first finding at {life[onset].path.name}; from then on {dict(later)}"
    yield "Healthy recordings", told(healthy(data / "cwru", others))
    yield "Broken tooth", told(broken_teeth(others))
    yield "Rotors", listed(rotors(data / "rotor"))
    yield "MFPT, machine in service", "; ".join(field(others).to_watch)
    unseen = list(held_out(others))
    yield "Held out: MFPT and ADI", told(unseen)
    yield "  each", listed(unseen)
    yield "Misaligned rotor", listed(misaligned(data / "rotor"))
    yield "Tones of 20 to 500 Hz: worst velocity error", f"{worst_velocity_error():.2%}"


if __name__ == "__main__":
    print_table(
        ["data", "result"], rows(Path(os.environ["FANWATCH_DATA"]), Path(os.environ["FANWATCH_RECORDINGS"]))
    )
