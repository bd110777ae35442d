"""Small made-up datasets: noise with a resonance whose frequency is the class."""

import numpy as np
from scipy.signal import lfilter

RESONANCES_HZ = {"normal": 700, "rub": 1500, "inner_race": 2600}


def signal(label, seed, rate_hz=12_000, channels=2, seconds=2.1):
    angle = 2 * np.pi * RESONANCES_HZ.get(label, label) / rate_hz
    noise = np.random.default_rng(seed).standard_normal((2, channels, round(seconds * rate_hz)))
    return lfilter([1], [1, -1.8 * np.cos(angle), 0.81], noise[0]) + noise[1]


def write(path, samples, rate_hz=12_000, names=("DE", "FE", "BA")):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, rate_hz=rate_hz, **dict(zip(names, samples, strict=False)))
    return path


def folders(root, labels=("normal", "rub"), each=2):
    for number, label in enumerate(labels):
        for take in range(each):
            write(root / label / f"{take}.npz", signal(label, [number, take]))
    return root
