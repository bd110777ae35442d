"""Compiles and loads the kernels on made-up signals, so that the first real samples do not wait for them."""

import numpy as np

from edge.config import Config
from edge.diagnose.classifier import Classifier
from edge.dsp.envelope import read_at
from edge.pipeline import Pipeline
from edge.records import WINDOW, WINDOW_RATE_HZ, Block, Channel, Stream


def warm_up(config: Config, names: tuple[str, ...], model: Classifier | None) -> None:
    stream = Stream(model.rate_hz if model else WINDOW_RATE_HZ, tuple(Channel(name, "g") for name in names))
    random, pipeline = np.random.default_rng(0), Pipeline(config, names, model)
    for start in range(0, round(config.analysis.frame_s * stream.rate_hz), WINDOW):
        list(pipeline.push(Block(stream, start, random.normal(size=(len(names), WINDOW)))))
    list(pipeline.finish())
    _diagnose_a_defect()
    read_at(np.zeros((1, 2), np.float32), np.zeros(1))  # only a speed that moves needs it


def _diagnose_a_defect() -> None:
    """Analyse a made-up defect.

    Noise alone has no speed and no lines, so some kernels would not be loaded.
    """
    shaft_hz, defect_order, rate_hz = 50, 3.585, 6400
    turns = shaft_hz * np.arange(rate_hz) / rate_hz
    impacts = np.random.default_rng(0).normal(size=rate_hz) * (0.02 + 0.2 * (defect_order * turns % 1 < 0.1))
    samples = impacts + sum(0.1 * np.sin(2 * np.pi * order * turns) for order in (1, 2, 3))
    config = Config.model_validate({"machine": {"rpm": 60 * shaft_hz, "bearing": "6205"}})
    pipeline = Pipeline(config, ["sensor"])
    list(pipeline.push(Block(Stream(rate_hz, (Channel("sensor", "g"),)), 0, samples[np.newaxis])))
    list(pipeline.finish())
