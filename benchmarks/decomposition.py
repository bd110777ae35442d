"""VMD beside fast-vmdpy and vmdpy, at α = 2,000 and tolerance 1e-7: python -m benchmarks.decomposition

The signal is CWRU record 105, from `fanwatch fetch cwru`. Times are processor time, but for the batch.
"""

import time
from functools import partial

import fast_vmdpy
import numpy as np
import vmdpy

from benchmarks.timing import race
from edge.cli.output import print_table
from edge.dsp.vmd import vmd
from edge.formats import open_recording
from edge.train import cwru

CASES = ((2048, 10), (2048, 6), (2048, 3), (512, 6), (3000, 8), (20480, 10), (20480, 3))
BATCH = 32
VMDPY_MOST_VALUES = 50_000  # it keeps every iteration: 3 GB for 20,480 samples and ten modes


def main():
    record = open_recording(cwru.record(105), channels=["DE"]).read()[0]
    rows = []
    for samples, modes in CASES:
        x = record[:samples].copy()
        arguments = (x, 2000, 0, modes, 0, 1, 1e-7)
        jobs = {
            "ours": partial(vmd, x, modes, 2000),
            "numba": partial(fast_vmdpy.VMD, *arguments, use_numba=True),
            "numpy": partial(fast_vmdpy.VMD, *arguments, use_numba=False),
        }
        if samples * modes <= VMDPY_MOST_VALUES:
            jobs["vmdpy"] = partial(vmdpy.VMD, *arguments)
        times = race(jobs, 0.5, rounds=3, clock=time.process_time)
        times |= race({"batch": partial(vmd, np.tile(x, (BATCH, 1)), modes, 2000)}, 0.5, rounds=3)
        ours, theirs = jobs["ours"](), jobs["numba"]()[0]
        peers = (min(times["numba"], times["numpy"]), times.get("vmdpy"))
        in_batch = f"{peers[0] / times['batch'] * BATCH:.0f}×"
        ratios = (seconds and f"{seconds / times['ours']:.0f}×" for seconds in peers)
        error = f"{abs(ours.modes - theirs).max() / abs(theirs).max():.0e}"
        rows.append(
            (samples, modes, ours.iterations, f"{times['ours'] * 1e6:,.0f}", *ratios, in_batch, error)
        )
    header = (
        "Samples",
        "K",
        "Sweeps",
        "Ours, µs",
        "fast-vmdpy",
        "vmdpy",
        "fast-vmdpy, our batch",
        "Error/peak",
    )
    print_table(header, rows, "VMD: times as fast as each peer, in its faster mode")


if __name__ == "__main__":
    main()
