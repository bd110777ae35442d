"""A model's verdict on one window, as evidence for and against alarms."""

from edge.config.kinds import NAMED_FAULTS
from edge.diagnose.classifier import Classifier, Verdict
from edge.records import Assessment, Finding


class ModelWitness:
    """Only `normal` speaks against a fault, so one that worsens into `unknown` keeps its alarm."""

    def __init__(self, model: Classifier, span_s: float) -> None:
        self._span_s = span_s
        self._faults = frozenset((kind, None) for kind in {*map(_kind, model.faults), "anomaly"})

    def assess(self, verdict: Verdict | None, time_s: float) -> Assessment:
        if verdict is None:
            return Assessment("model", time_s, self._span_s)
        if verdict.fault == "normal":
            return Assessment("model", time_s, self._span_s, absent=self._faults)
        if verdict.fault == "unknown":
            unlike = "The signal is unlike anything the model was trained on."
            return Assessment(
                "model", time_s, self._span_s, (Finding("anomaly", "unknown", "model", unlike),)
            )
        named = (
            f"The model keeps classing the signal as {verdict.fault} ({verdict.confidence:.0%} confident)."
        )
        mixed = "The model finds the signal abnormal, but settles on no one fault."
        findings = (
            Finding(_kind(verdict.fault), verdict.fault, "model", named, severity=verdict.severity),
            Finding("anomaly", "unknown", "model", mixed),
        )
        return Assessment("model", time_s, self._span_s, findings)


def _kind(fault: str) -> str:
    return fault if fault in NAMED_FAULTS else "other_fault"
