"""Small made-up datasets: noise with a resonance whose frequency is the class."""

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from edge.train.extraction import quietly
from edge.train.trainer import Trainer
from edge.train.transformer import as_recipe

RESONANCES_HZ = {"normal": 700, "rub": 1500, "inner_race": 2600}


def signal(label, seed, rate_hz=12_000, channels=2, seconds=2.1):
    angle = 2 * np.pi * RESONANCES_HZ.get(label, label) / rate_hz
    noise = np.random.default_rng(seed).standard_normal((2, channels, round(seconds * rate_hz)))
    return lfilter([1], [1, -1.8 * np.cos(angle), 0.81], noise[0]) + noise[1]


def write(path, samples, rate_hz=12_000, names=("DE", "FE", "BA")):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, rate_hz=rate_hz, **dict(zip(names, samples, strict=False)))
    return path


@threadpool_limits.wrap(1)
def model_of(dataset, recipe="robust", classifier=None, other_speeds=True):
    """The file that `train` makes, without the four further models that it makes for a score."""
    trainer = Trainer(dataset, as_recipe(recipe), [{}], 0, quietly, other_speeds)
    return trainer.model(np.ones(len(trainer.table.numbers), bool), classifier, {})[0]


def folders(root, labels=("normal", "rub"), each=2):
    for number, label in enumerate(labels):
        for take in range(each):
            write(root / label / f"{take}.npz", signal(label, [number, take]))
    return root
