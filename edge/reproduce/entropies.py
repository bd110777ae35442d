"""The five entropies that the RCmvMAAPE paper compares, and its study of them on noise (section 2.3.2)."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from edge.dsp.entropy import mvmaape, rcmaape, rcmvmaape, rcmvmpe
from edge.dsp.sample_entropy import rcmvmse
from edge.records import WINDOW, Samples
from edge.reproduce.figures import by_scale
from edge.reproduce.trials import Runner, Study
from edge.web.report import Part, Section, Table

Entropies = Mapping[str, Callable[[Samples], Samples]]
MULTIVARIATE: Entropies = {"RCmvMAAPE": rcmvmaape, "RCmvMPE": rcmvmpe, "mvMAAPE": mvmaape, "RCmvMSE": rcmvmse}
ENTROPIES: Entropies = {**MULTIVARIATE, "RCMAAPE": lambda window: rcmaape(window[0])}
PINK_CHANNELS = {"3 white": 0, "2 white, 1 pink": 1, "1 white, 2 pink": 2, "3 pink": 3}


def measure(runner: Runner, step: str, entropies: Entropies, windows: Samples) -> dict[str, Samples]:
    """Windows × scales, for each entropy."""
    pieces = np.array_split(windows, -(-len(windows) // 20))
    table = np.hstack(runner.map(step, partial(_measure, entropies), pieces))
    return dict(zip(entropies, table, strict=True))


def _measure(entropies: Entropies, windows: Samples) -> Samples:
    return np.array([[entropy(window) for window in windows] for entropy in entropies.values()])


def noise(random: np.random.Generator, pink: int) -> Samples:
    """Three channels of unit variance: `pink` of them 1/f noise, and the rest white."""
    spectra = np.fft.rfft(random.standard_normal((3, WINDOW)))
    spectra[:, 0] = 0
    spectra[:pink, 1:] /= np.sqrt(np.arange(1, spectra.shape[1]))
    channels = np.fft.irfft(spectra)
    return channels / channels.std(axis=1, keepdims=True)


def noise_study(runner: Runner) -> Study:
    random, count = np.random.default_rng(runner.seed), runner.count(25)
    labels = np.repeat(np.arange(len(PINK_CHANNELS)), count)
    signals = np.array([noise(random, pink) for pink in PINK_CHANNELS.values() for _ in range(count)])
    # At r = 0.15 hardly any two vectors of three channels match, so here it is 0.15 for each channel.
    values = measure(runner, "noise", {**MULTIVARIATE, "RCmvMSE": partial(rcmvmse, r=0.45)}, signals)
    rows = []
    for name, table in values.items():
        for label, signal in enumerate(PINK_CHANNELS):
            mean, spread = table[labels == label].mean(axis=0), table[labels == label].std(axis=0)
            rows.append((name, signal, *(f"{mean[s - 1]:.3f} ± {spread[s - 1]:.3f}" for s in (1, 10, 20))))
    header = ("Entropy", "Channels", "Scale 1", "Scale 10", "Scale 20")
    parts: list[Part] = [
        Table(header, rows, f"Mean ± standard deviation of {count} signals; pink is 1/f noise"),
        *(
            by_scale(f"{name} of noise", tuple(PINK_CHANNELS), labels, table)
            for name, table in values.items()
        ),
    ]
    return Study([], Section("RCmvMAAPE paper: white and 1/f noise", parts))
