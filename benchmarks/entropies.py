"""The entropies beside antropy, EntropyHub and a plain numba kernel: python -m benchmarks.entropies

FANWATCH_YARDSTICK names a Python file with that kernel, as `rcmvmaape(x, scales)`.
"""

import os
import runpy
import time
from functools import partial

import antropy
import EntropyHub
import numpy as np

from benchmarks.timing import race
from edge.cli.output import print_table
from edge.dsp import entropy
from edge.dsp.sample_entropy import rcmvmse
from edge.dsp.vmd import vmd

SHAPES = ((2, 2048), (1, 512), (2, 512), (32, 512), (3, 3001), (8, 2048), (32, 2048), (1, 20480), (32, 20480))


def block_means(channel, scale, offset=0):
    return channel[offset:][: (len(channel) - offset) // scale * scale].reshape(-1, scale).mean(axis=1)


def antropy_composite(x, scales=20):
    """Composite permutation entropy: the nearest that antropy comes, and less work, having no weights."""
    return [
        np.mean([antropy.perm_entropy(block_means(row, s, o), 5) for row in x for o in range(s)])
        for s in range(1, scales + 1)
    ]


def antropy_multiscale(channel, scales=20):
    return [antropy.perm_entropy(block_means(channel, s), 5, normalize=True) for s in range(1, scales + 1)]


def batches(random):
    """Meaningful only on an idle machine: a busy one has no second core to give."""
    windows = random.standard_normal((512, 2, 2048))
    jobs = {
        "RCmvMAAPE": (entropy.rcmvmaape, windows),
        "mvAAPE": (entropy.mvaape, windows),
        "MPE": (entropy.mpe, windows[:, 0]),
        "RCmvMSE": (rcmvmse, windows[:32]),
        "VMD, K = 3": (partial(vmd, modes=3, alpha=2000), windows[:128, 0]),
    }
    rows = []
    for name, (function, x) in jobs.items():
        times = race({"batch": partial(function, x), "loop": lambda f=function, x=x: list(map(f, x))}, 1.0)
        rows.append((name, f"{times['batch'] / len(x) * 1e6:,.1f}", f"{times['loop'] / times['batch']:.2f}×"))
    print_table(("", "A window, µs", "Over a loop"), rows, f"A batch, on {os.cpu_count()} cores")


def main():
    random = np.random.default_rng(0)
    peers = {"antropy": antropy_composite}
    if path := os.environ.get("FANWATCH_YARDSTICK"):
        peers = {"plain numba": runpy.run_path(path)["rcmvmaape"]} | peers
    rows = []
    for shape in SHAPES:
        x = random.standard_normal(shape)
        jobs = {name: partial(f, x) for name, f in {"ours": entropy.rcmvmaape, **peers}.items()}
        times = race(jobs, 0.5, clock=time.process_time)
        ratios = (f"{times[name] / times['ours']:.1f}×" for name in peers)
        rows.append(("{} × {}".format(*shape), f"{times['ours'] * 1e6:,.0f}", *ratios))
    print_table(("Window", "Ours, µs", *peers), rows, "RCmvMAAPE, 20 scales: times as fast as")

    batches(random)

    x = random.standard_normal((2, 2048))
    pairs = {
        ("AAPE", "EntropyHub"): (
            lambda: entropy.aape(x[0]),
            lambda: EntropyHub.PermEn(x[0], m=5, Typex="ampaware", tpx=0.5),
        ),
        ("AAPE", "antropy, unweighted"): (lambda: entropy.aape(x[0]), lambda: antropy.perm_entropy(x[0], 5)),
        ("MPE, 20 scales", "antropy"): (lambda: entropy.mpe(x[0]), lambda: antropy_multiscale(x[0])),
        ("RCmvMSE, 1 scale", "EntropyHub"): (
            lambda: rcmvmse(x, 1),
            lambda: EntropyHub.MvSampEn(x.T, r=0.15, Norm=True),
        ),
    }
    rows = []
    for (name, peer), (ours, theirs) in pairs.items():
        times = race({"ours": ours, "peer": theirs}, 0.5)
        rows.append((name, f"{times['ours'] * 1e6:,.1f}", peer, f"{times['peer'] / times['ours']:,.0f}×"))
    print_table(("Entropy", "Ours, µs", "Peer", "Times as fast"), rows, "The siblings, 2,048 samples")


if __name__ == "__main__":
    main()
