"""A model's verdicts, as evidence for and against alarms and as the values that are published."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from edge.config.kinds import BEARING_FAULTS, NAMED_FAULTS
from edge.diagnose.classifier import Classifier, Verdict
from edge.diagnose.classifier.agreement import Agreement
from edge.diagnose.classifier.drift import Drift
from edge.diagnose.classifier.metadata import EntropyBands
from edge.records import Assessment, Finding

RECENT_S = 60.0
"""The page shows the verdicts of this much signal."""
RETRAIN = "If the fan is healthy, the model no longer fits; train it again."


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """`fault` and `confidence` are what the latest windows agree on, and None without a fresh verdict.

    `confidences` are the last window's, by class. `verdicts` has the time and the fault of the latest ones.
    """

    identity: str
    entropy_bands: EntropyBands
    fault: str | None
    confidence: float | None
    confidences: dict[str, float]
    new_speed: bool
    time_s: float
    verdicts: tuple[tuple[float, str], ...]
    unknown_share: float | None
    disagreement_share: float | None
    problem: str | None

    @property
    def recent(self) -> list[tuple[float, str]]:
        """The age in seconds and the fault of each of the last minute's verdicts."""
        ages = ((self.time_s - at_s, fault) for at_s, fault in self.verdicts)
        return [(age_s, fault) for age_s, fault in ages if age_s <= RECENT_S]


class ModelWitness:
    """Turns a model's verdicts into findings.

    Only the verdict `normal` and the spectrum count against a fault. Its alarm stays if the verdict is
    `unknown`. When a fault has been named, an anomaly becomes evidence for that fault.
    """

    def __init__(self, model: Classifier, span_s: float) -> None:
        self._model, self._span_s, self._bands = model, span_s, model.metadata.entropy_bands()
        self._kinds = frozenset(map(_kind, model.faults))
        self._agreement, self._drift = Agreement(span_s), Drift(span_s)
        self._latest: tuple[Verdict, Verdict] | None = None
        self._recent: deque[tuple[float, str]] = deque(maxlen=max(round(RECENT_S / span_s), 1))
        self.hear((), ())

    def hear(self, assessments: Iterable[Assessment], in_alarm: Sequence[Finding]) -> None:
        """Take in what the other checks made of the latest frame, and the findings that hold alarms."""
        others = [assessment for assessment in assessments if assessment.witness in ("physics", "baseline")]
        self._own = own = {finding.kind for finding in in_alarm if finding.witness == "model"}
        self._named = named = {each.kind for each in in_alarm if each.witness == "physics"} & NAMED_FAULTS
        self._found = {finding.kind for assessment in others for finding in assessment.findings}
        self._denied = _denied(others) - self._found - named
        # A spectrum can miss a bearing's fault, so only another bearing fault takes the place of one.
        self._replaced = (self._denied & NAMED_FAULTS) - BEARING_FAULTS if named else set()
        self._replaced |= (own & BEARING_FAULTS) - self._found - named if named & BEARING_FAULTS else set()
        # An earlier model may have raised a kind that this one does not know.
        self._absent_if_normal = frozenset((kind, None) for kind in {*self._kinds, *own, "anomaly"})

    def assess(
        self, verdict: Verdict | None, time_s: float, steady: bool, severity: Callable[[str], str | None]
    ) -> Assessment:
        """A model names a fault, and the levels say how bad it is: `severity` gives that for a kind.

        Its verdicts do not count while the speed is not `steady`, or is one that it was not trained at.
        """
        agreed = self._agreement.add(verdict)
        self._latest = (verdict, agreed) if verdict and agreed else None
        if verdict:
            self._recent.append((time_s, verdict.fault))
        if verdict is None or verdict.new_speed or not steady:
            return Assessment("model", time_s, self._span_s)
        self._drift.add(verdict.fault == "unknown", self._disagrees(verdict), bool(self._found))
        if verdict.fault == "normal":
            return Assessment("model", time_s, self._span_s, absent=self._absent_if_normal)
        has_name = self._named or (verdict.fault != "unknown" and _kind(verdict.fault) in self._own)
        replaced = self._replaced | ({"anomaly"} if has_name else set())
        absent = frozenset((kind, None) for kind in replaced & self._own)
        return Assessment("model", time_s, self._span_s, self._findings(verdict, severity), absent)

    def status(self, time_s: float, fresh: bool) -> ModelStatus:
        """`fresh` says that the last window is recent enough to be published."""
        verdict, agreed = self._latest if self._latest and fresh else (None, None)
        values = () if verdict is None or verdict.confidences is None else verdict.confidences.tolist()
        return ModelStatus(
            self._model.identity,
            self._bands,
            agreed.fault if agreed else None,
            agreed.confidence if agreed else None,
            dict(zip(map(str, self._model.metadata.classes), values, strict=False)),
            bool(verdict and verdict.new_speed),
            time_s,
            tuple(self._recent),
            self._drift.unknown_share,
            self._drift.disagreement_share,
            f"most of the model's verdicts are unknown, or unlike the spectrum's. {RETRAIN}"
            if self._drift.misfit
            else None,
        )

    def _disagrees(self, verdict: Verdict) -> bool:
        if verdict.fault == "normal":
            return bool(self._found & self._kinds)
        return verdict.fault != "unknown" and _kind(verdict.fault) in self._denied

    def _findings(self, verdict: Verdict, severity: Callable[[str], str | None]) -> tuple[Finding, ...]:
        def finding(kind: str, fault: str, evidence: str) -> Finding:
            return Finding(
                kind, fault, "model", evidence, severity=severity(kind), model=self._model.identity
            )

        if verdict.fault == "unknown":
            return (finding("anomaly", "unknown", "The signal is unlike anything the model was trained on."),)
        mixed = finding(
            "anomaly", "unknown", "The model finds the signal abnormal, but settles on no one fault."
        )
        if (kind := _kind(verdict.fault)) in self._replaced:
            return (mixed,)
        label = " ".join(filter(None, (verdict.fault, verdict.severity)))
        named = f"The model keeps classing the signal as {label} ({verdict.confidence:.0%} confident)."
        return finding(kind, verdict.fault, named), mixed


def _denied(assessments: Sequence[Assessment]) -> set[str]:
    """The kinds that are absent at every sensor.

    Only the model knows a user's own fault. Damage that the spectrum cannot name may be any bearing fault.
    """
    absent = {
        key for assessment in assessments if assessment.witness == "physics" for key in assessment.absent
    }
    channels = {channel for _, channel in absent if channel}
    kinds = {kind for kind, _ in absent if all((kind, channel) in absent for channel in channels)}
    damaged = any(finding.damage for assessment in assessments for finding in assessment.findings)
    return kinds - {"other_fault"} - (BEARING_FAULTS if damaged else set())


def _kind(fault: str) -> str:
    return fault if fault in NAMED_FAULTS else "other_fault"
