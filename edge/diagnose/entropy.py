"""The entropy of all sensors together, against the baseline's band at the same speed and load."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from edge.config import Config
from edge.diagnose import words
from edge.diagnose.baseline.features import Feature, Subject
from edge.diagnose.baseline.law import Point
from edge.diagnose.baseline.learning import Baseline
from edge.diagnose.detect import DEADBAND, check
from edge.diagnose.findings import Findings
from edge.diagnose.frames import Frame
from edge.diagnose.latch import velocity_severity
from edge.diagnose.passing import PASSING_S
from edge.diagnose.sensor import Sensor
from edge.records import WINDOW_RATE_HZ, Finding, Samples, worst


class Entropy:
    """One frame's. It pools channels by their size, so it holds for one set of them, in one unit.

    `checks` has the scale that is furthest out. A fan that is not `settled` at a speed has no band.
    """

    def __init__(self, config: Config, frame: Frame, baseline: Baseline, point: Point, settled: bool) -> None:
        self.subject, self.point, self.values = _subject(config, frame), point, _values(frame)
        state = baseline.state_at(point) if settled else None
        self._bands = state.bands(self.subject) if state else {}
        checks = (check(f, value, self._bands[f]) for f, value in self.values.items() if f in self._bands)
        furthest = max(checks, key=lambda each: each.strength, default=None)
        self.checks = {furthest.feature: furthest} if furthest else {}

    @property
    def band(self) -> tuple[Samples, Samples] | None:
        """The lower curve, then the upper."""
        bands = np.array(list(self._bands.values()))
        return (bands[:, 0], bands[:, 2]) if len(bands) else None

    def report(self, findings: Findings, sensors: Sequence[Sensor], may_clear: bool) -> None:
        """The first sensor carries the check, so that the rules can claim it."""
        unclaimed = (each for each in self.checks.values() if each.feature not in sensors[0].claimed)
        left = next(unclaimed, None) if sensors else None
        if left and left.exceeded:
            evidence, severity = words.of_entropy(left), worst(map(velocity_severity, sensors))
            finding = Finding(
                "anomaly", "unknown", "baseline", evidence, None, severity, left.strength, wait_s=PASSING_S
            )
            findings.found.append(finding)
        elif may_clear and self.values and not (left and left.strength >= DEADBAND):
            findings.rule_out(["anomaly"], None, "baseline")


def _subject(config: Config, frame: Frame) -> Subject:
    """Names all that shapes the curve, so that a band is never used for other channels or another rate."""
    stream, model = frame.model_stream or frame.stream, config.model
    rate_hz = stream.rate_hz if frame.model_stream else min(stream.rate_hz, WINDOW_RATE_HZ)
    names = ", ".join(sorted(channel.name.casefold() for channel in stream.accelerometers))
    fed_to = f" for {PurePath(model.file).stem} {model.channels or ''}".rstrip() if model.file else ""
    return Subject(f"entropy of {names}{fed_to} at {rate_hz:.0f} Hz")


def _values(frame: Frame) -> dict[Feature, float]:
    """There are none unless every sensor is trusted, because the curve pools them all."""
    if frame.entropy is not None and frame.entropy.min() > 0 and all(each.trusted for each in frame.sensors):
        return {Feature("entropy", scale): value for scale, value in enumerate(frame.entropy.tolist(), 1)}
    return {}
