"""A model file, and its verdict on a window."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from edge.acquire.arrays import as_block
from edge.acquire.windows import Window, cut_windows
from edge.diagnose.classifier.metadata import (
    FORMAT,
    FORMAT_KEY,
    METADATA_KEY,
    SPEED_REACH,
    Label,
    Metadata,
    sealed,
)
from edge.diagnose.classifier.runtime import open_session
from edge.errors import ModelError
from edge.features import find_recipe
from edge.formats.rates import RATE_TOLERANCE
from edge.records import WINDOW, Samples, Stream
from edge.shipped import MODELS

MAX_MODEL_BYTES = 2**27
LEAST_CONFIDENCE = 0.5
SPEED_DRIFT = 6.5
"""How a class's squared distance grows with the speed: in squared novelty limits, for a factor of e.

Resonances make the features wander, so the distance grows with the root of a change. On CWRU, two and three
steps of load move a class 1.43 and 1.73 times as far as one step.
"""
HEALTHY_SPEED_DRIFT = 1.6
"""The same rate for `normal`. It gets less room, so that an unknown fault is seldom called `normal`."""
CLEARLY_NEARER = 0.85
"""At a new speed, a less likely vector is judged only if its distance is under this share of the other's."""
CHECKSUM_DIGITS = 16
_OUTPUTS = ["confidence", "distance"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """`fault` is `normal`, `unknown`, a named fault or a label of the user's own.

    `guess` is the class it would give if it could not say `unknown`. `confidences` has one for each class.
    A verdict at a `new_speed` is shown, but it neither raises nor clears an alarm.
    """

    fault: str
    severity: str | None
    confidence: float
    guess: Label | None = None
    confidences: Samples | None = field(default=None, compare=False, repr=False)
    new_speed: bool = False


class Classifier:
    """A model, from the bytes of its file. `faults` are those it can name, without `normal` and `unknown`.

    `identity` is its name and the start of the file's SHA-256.
    """

    def __init__(self, model: bytes, name: str = "model") -> None:
        self.identity = f"{name} sha256:{hashlib.sha256(model).hexdigest()[:CHECKSUM_DIGITS]}"
        try:
            self._session = open_session(model)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError("is damaged, or is not an ONNX model; copy it again or retrain") from error
        self.metadata = about = _metadata(self._session.get_modelmeta().custom_metadata_map)
        if sealed(model) != model:
            raise ModelError("is damaged or was edited: its checksum is wrong; copy it again or retrain")
        self.recipe = find_recipe(about.recipe)
        if self.recipe.version != about.recipe_version:
            raise ModelError(
                f"was trained on version {about.recipe_version} of the recipe {about.recipe!r}, "
                f"and this is version {self.recipe.version}; retrain it"
            )
        self.rate_hz, self.channels = about.rate_hz, about.channels
        self.faults = frozenset(label.fault for label in about.classes) - {"normal"}
        self._healthy = np.array([label.fault == "normal" for label in about.classes])
        self.speeds_rpm = about.speeds_rpm()
        adapts = self.recipe.at_speed and about.provenance.get("other_speeds")
        self._adapts_from_rpm = about.trained_rpm() if adapts else ()
        self._ceiling = np.array(about.healthy_ceiling or np.inf)
        self._check_fit()

    def covers(self, rpm: float | None) -> bool:
        """False if this speed is unlike any that the model was trained at. True if either is not known."""
        return rpm is None or not self.speeds_rpm or any(low <= rpm <= high for low, high in self.speeds_rpm)

    def speed_ratio(self, rpm: float | None) -> float | None:
        """`rpm` over the nearest trained speed, if the model does not cover it but can adapt to it."""
        if not rpm or self.covers(rpm):
            return None
        ratios = (rpm / min(max(rpm, low), high) for low, high in self._adapts_from_rpm)
        within = (ratio for ratio in ratios if 1 / SPEED_REACH <= ratio <= SPEED_REACH)
        return min(within, key=lambda ratio: abs(math.log(ratio)), default=None)

    def reaches(self, rpm: float | None) -> bool:
        """It covers this speed, or can adapt to it."""
        return self.covers(rpm) or self.speed_ratio(rpm) is not None

    @property
    def speeds_text(self) -> str:
        """The speeds that it covers, as in `1592 to 1941 rpm`."""
        spans = " or ".join(f"{low:.0f} to {high:.0f}" for low, high in self.speeds_rpm)
        return f"{spans} rpm" if spans else "any speed, as its recordings stated none"

    def rows(self, stream: Stream, names: Sequence[str] | None = None) -> list[int]:
        """The accelerometer rows of `stream` that feed the model: those `names`, or else its own channels.

        Refuses a stream that lacks one of them, or that is sampled below the model's rate.
        """
        wanted, needed = names or self.channels, ", ".join(self.channels)
        if len(wanted) != len(self.channels):
            raise ModelError(f"the model takes {len(self.channels)} channels ({needed}), not {len(wanted)}")
        rows = {stream.channels[row].name.casefold(): row for row in stream.rows("acceleration")}
        if missing := [name for name in wanted if name.casefold() not in rows]:
            held = ", ".join(channel.name for channel in stream.accelerometers) or "none"
            raise ModelError(
                f"the model needs the channel {missing[0]}, and the accelerometers are {held}; "
                f"name those that stand for {needed} with --channels or model.channels"
            )
        if stream.rate_hz < self.rate_hz * (1 - RATE_TOLERANCE):
            raise ModelError(
                f"the model needs {self.rate_hz:g} samples a second or more, and the signal has "
                f"{stream.rate_hz:g}; sample faster, or train a model at this rate"
            )
        return [rows[name.casefold()] for name in wanted]

    def classify(self, window: Window) -> Verdict | None:
        """None where the window or its features are not finite."""
        if not window.valid:
            return None
        if not (self.recipe.at_speed and (ratio := self.speed_ratio(window.rpm))):
            return self.judge(self.features(window))
        vectors = np.array(self.recipe.at_speed(window, ratio, **self.metadata.settings))
        confidence, distance = self._session.run(_OUTPUTS, {"features": vectors})
        to_best = distance[np.arange(len(vectors)), confidence.argmax(axis=1)]
        to_best[0] *= CLEARLY_NEARER
        return self.judge(vectors[to_best.argmin()], ratio)

    def classify_array(
        self, samples: ArrayLike, rate_hz: float, rpm: float | None = None
    ) -> list[Verdict | None]:
        """A verdict for each window of channels × samples, whose rows are the model's channels in order.

        As in the daemon, there is none for a window that is not finite, or at a speed out of its reach.
        """
        block = as_block(samples, rate_hz, rpm)
        rows = self.rows(block.stream, [channel.name for channel in block.stream.channels])
        windows = cut_windows([block], rows, self.rate_hz)
        return [self.classify(window) if self.reaches(window.rpm) else None for window in windows]

    def judge(self, features: Samples, speed_ratio: float = 1.0) -> Verdict | None:
        """A window close to a class gets that class. Failing that, a clear fault line names its fault.

        So a strange window can be a fault or `unknown`, but never `normal`.
        """
        if not math.isfinite(features @ features):
            return None
        about = self.metadata
        confidence, distance = self._session.run(_OUTPUTS, {"features": features[None]})
        best = int(confidence.argmax())
        guess, sure = about.classes[best], confidence.item(best)
        details = confidence[0], speed_ratio != 1
        clear = [line for line in about.lines if features.item(line.column) >= line.limit]
        if sure >= LEAST_CONFIDENCE and self._is_near(best, distance[0], speed_ratio):
            vetoed = any(line.fault != guess.fault and features[line.column] > line.veto for line in clear)
            # A distance over all the features hardly changes when only one band has grown.
            grown = guess.fault == "normal" and (features > self._ceiling).any()
            if not (vetoed or grown):
                return Verdict(guess.fault, guess.severity, sure, guess, *details)
        elif len(clear) == 1:
            fitting = (place for place, label in enumerate(about.classes) if label.fault == clear[0].fault)
            guess = about.classes[max(fitting, key=confidence.item)]
            return Verdict(guess.fault, None, clear[0].precision, guess, *details)
        return Verdict("unknown", None, 0.0, guess, *details)

    def features(self, window: Window) -> Samples:
        return self.recipe.vector(window, **self.metadata.settings)

    def _is_near(self, best: int, distances: Samples, speed_ratio: float) -> bool:
        """At a new speed, the limit is so wide that it takes in other classes.

        A fault must then also be nearer than `normal`, or a healthy window could get its name.
        """
        if speed_ratio != 1 and (distances[self._healthy] < distances[best]).any():
            return False
        drift = HEALTHY_SPEED_DRIFT if self._healthy[best] else SPEED_DRIFT
        room = math.sqrt(1 + drift * abs(math.log(speed_ratio)))
        return distances.item(best) <= room * self.metadata.novelty_limit

    def _check_fit(self) -> None:
        """Find out now, and not at the first window, whether recipe, graph and metadata fit together."""
        about = self.metadata
        noise = np.random.default_rng(0).standard_normal((len(self.channels), WINDOW))
        try:
            features = self.features(Window(noise, self.rate_hz))
            np.broadcast_to(self._ceiling, features.shape)
            outputs = self._session.run(_OUTPUTS, {"features": features[None]})
        except Exception as error:
            raise ModelError(f"does not fit its recipe {about.recipe!r} ({error}); retrain it") from error
        shapes = [np.shape(output) for output in outputs]
        if shapes != [(1, len(about.classes))] * 2 or any(
            line.column >= len(features) for line in about.lines
        ):
            raise ModelError("has a graph that does not fit its metadata; retrain it")


def _metadata(entries: dict[str, str]) -> Metadata:
    if FORMAT_KEY not in entries:
        raise ModelError("is an ONNX file that does not say how to feed it; make one with `fanwatch train`")
    if entries[FORMAT_KEY] != str(FORMAT):
        raise ModelError(
            f"has format {entries[FORMAT_KEY][:16]}, and this fanwatch reads {FORMAT}; upgrade or retrain"
        )
    try:
        return Metadata.model_validate_json(entries.get(METADATA_KEY, ""))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise ModelError(
            f"has damaged metadata ({where} {first['msg']}); copy it again or retrain"
        ) from error


def load_model(name_or_path: str | Path) -> Classifier:
    """A shipped model by its name, or any other by its path."""
    shipped = {path.stem: path for path in sorted(MODELS.glob("*.onnx"))}
    path = shipped.get(str(name_or_path)) or Path(name_or_path).expanduser()
    try:
        if not path.is_file():
            raise ModelError(f"no such model; give an .onnx file, or one of {', '.join(shipped)}")
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"is larger than the {MAX_MODEL_BYTES // 2**20} MiB a model may be")
        return Classifier(path.read_bytes(), path.name)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from error
    except (ModelError, UnicodeDecodeError) as error:
        cause = error if isinstance(error, ModelError) else "is damaged; copy it again or retrain"
        raise ModelError(f"{path}: {cause}") from error
