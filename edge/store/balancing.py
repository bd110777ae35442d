"""What balancing keeps in the state folder: influence coefficients, and the runs of a job in progress."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge.dynamics.balancing import Influence
from edge.dynamics.runs import LIKE_SPEED, Run
from edge.dynamics.tracking import Vectors
from edge.errors import StateError
from edge.store.documents import DocumentKind, read_document, write_document
from edge.store.folder import advice, give_to_owner

NAME, FILE = "balancing.json", DocumentKind("balancing", 1)
MOST_SPEEDS = 16
LONGEST_JOB_S = 2 * 86_400
"""An older first run no longer describes the fan."""
LOG_KIND = "balancing_run"


@dataclass
class Balancing:
    """`influences` has one for each rotor and speed, with the UTC time of its trial runs.

    `runs` are the first run and the trial runs of the job that began at `began_utc_s`, and `weights_g` are
    its trial weights. `advice` is the latest correction, in words.
    """

    influences: list[tuple[float, Influence]] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    weights_g: list[complex] = field(default_factory=list)
    began_utc_s: float = 0.0
    advice: str = ""

    def keep(self, influence: Influence, utc_s: float) -> None:
        """It replaces those of the same speed that share a sensor with it. Others are of another rotor."""
        others = [
            (kept_s, kept)
            for kept_s, kept in self.influences
            if abs(kept.rpm / influence.rpm - 1) > LIKE_SPEED or not kept.has_any(influence.channels)
        ]
        self.influences = [*others, (utc_s, influence)][-MOST_SPEEDS:]


def read_balancing(folder: Path) -> Balancing:
    return read_document(folder / NAME, FILE, _decode) if (folder / NAME).exists() else Balancing()


def write_balancing(folder: Path, kept: Balancing) -> None:
    content = {
        "influences": [
            {
                "utc_s": utc_s,
                "rpm": each.rpm,
                "channels": each.channels,
                "coefficients": _pairs(each.coefficients),
                "errors": each.errors.tolist(),
            }
            for utc_s, each in kept.influences
        ],
        "runs": [
            {
                "name": run.name,
                "rpm": run.rpm,
                "channels": run.channels,
                "calibrated": run.calibrated,
                "parts": _pairs(run.parts),
            }
            for run in kept.runs
        ],
        "weights_g": _pairs(np.array(kept.weights_g, complex)),
        "began_utc_s": kept.began_utc_s,
        "advice": kept.advice,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_document(folder / NAME, FILE, content)
        give_to_owner(folder / NAME, folder)
    except OSError as error:
        raise StateError(f"{folder}: {error.strerror}; {advice(folder)}") from error


def _decode(content: Any, version: int) -> Balancing:
    influences = []
    for each in content["influences"]:
        coefficients = _by_channel(each, "coefficients")
        errors = np.array(each["errors"], float).reshape(coefficients.shape)
        influences.append((float(each["utc_s"]), Influence(*_speed_and_channels(each), coefficients, errors)))
    runs = [
        Run(
            str(each["name"]),
            *_speed_and_channels(each),
            bool(each["calibrated"]),
            _by_channel(each, "parts"),
        )
        for each in content["runs"]
    ]
    weights_g = [complex(*pair) for pair in content["weights_g"]]
    if len(weights_g) != len(runs[1:]) or not all(weights_g):
        raise ValueError("each trial run has one weight")
    return Balancing(influences, runs, weights_g, float(content["began_utc_s"]), str(content["advice"]))


def _speed_and_channels(stored: Any) -> tuple[float, tuple[str, ...]]:
    if not stored["rpm"] > 0:
        raise ValueError("a speed is above 0")
    return float(stored["rpm"]), tuple(map(str, stored["channels"]))


def _by_channel(stored: Any, key: str) -> Vectors:
    vectors = np.array([[complex(*pair) for pair in row] for row in stored[key]])
    if len(vectors) != len(stored["channels"]) or not vectors.size:
        raise ValueError("each channel has a row")
    return vectors


def _pairs(vectors: Vectors) -> Any:
    return np.stack((vectors.real, vectors.imag), axis=-1).tolist()
