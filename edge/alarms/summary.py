"""What an operator reads first: what is wrong, where, how bad it is, and what to do."""

from collections.abc import Iterable, Sequence

from edge.alarms.verdicts import RETRAIN
from edge.config.kinds import KINDS
from edge.records import SEVERITIES, Finding, Forecast
from edge.wording import time_left

WHEN_SEVERE = "Tell maintenance now, and have the standby fan ready."
OUT_OF_SERVICE = "The fan is out of service."
UNCONFIRMED = "Only the model finds this. Ask an analyst to check the spectra before any repair."
PLAIN_IN_SPECTRUM = frozenset({"unbalance", "misalignment", "looseness", "blade_pass"})
"""The faults that a spectrum shows well. A model's verdict alone never calls for their repair."""


def own_findings(kind: str, findings: Sequence[Finding]) -> list[Finding]:
    """The findings that do more than support the alarm: those of its kind, from the sensor at the fault."""
    alike = [finding for finding in findings if finding.kind == kind]
    return [finding for finding in alike if not finding.supports] or alike


def worst_severity(findings: Sequence[Finding]) -> str | None:
    """The worst severity. A model's own label, such as a defect's size, counts only if no other is known."""
    stated = [finding.severity for finding in findings if finding.severity]
    return next((word for word in reversed(SEVERITIES) if word in stated), stated[0] if stated else None)


def soonest_forecast(findings: Sequence[Finding]) -> Forecast | None:
    forecasts = (finding.forecast for finding in findings if finding.forecast)
    return min(forecasts, key=lambda forecast: forecast.soonest_h, default=None)


def condition(kind: str, findings: Sequence[Finding]) -> str:
    """What is wrong and where, without a full stop. `findings` come strongest first."""
    own = own_findings(kind, findings)
    what = KINDS[kind].meaning
    if kind == "other_fault" and own:
        what = f"The model finds {own[0].fault}"
    if names := dict.fromkeys(line.name for finding in own if finding.band for line in finding.lines):
        what += f" ({', '.join(names)})"
    channels = list(dict.fromkeys(finding.channel for finding in own if finding.channel))
    if not channels:
        return what
    if kind == "stopped":
        return (
            f"The rotors {' and '.join(channels)} have stopped"
            if channels[1:]
            else f"The rotor {channels[0]} has stopped"
        )
    also = f" and also at {', '.join(channels[1:])}" if channels[1:] else ""
    return f"{what}, at {channels[0]}{also}"


def headline(kind: str, findings: Sequence[Finding]) -> str:
    """What is wrong, where and how bad it is."""
    severity = worst_severity(own_findings(kind, findings))
    return condition(kind, findings) + (f": {severity}." if severity in SEVERITIES else ".")


def summarise(kind: str, findings: Sequence[Finding], dissent: str | None = None) -> str:
    """The summary of an alarm whose condition is present, or of the findings in a recording."""
    own = own_findings(kind, findings)
    severity, forecast = worst_severity(own), soonest_forecast(own)
    sentences = [headline(kind, own)]
    if severity == "severe" and (KINDS[kind].group in ("bearing", "rotor", "housing") or kind == "anomaly"):
        sentences.append(WHEN_SEVERE)
    elif forecast and severity != "severe":
        sentences.append(f"It is growing, and {time_left(forecast.soonest_h, forecast.likely_h)}.")
    if dissent and _model_alone(own):
        sentences.append(dissent)
    return " ".join([*sentences, advice(kind, own, dissent)])


def advice(kind: str, findings: Sequence[Finding], dissent: str | None = None) -> str:
    """The advice of the finding or of its kind. No repair is advised on a model's doubtful verdict alone."""
    if _model_alone(own := own_findings(kind, findings)):
        if (dissent and kind != "other_fault") or kind == "anomaly":
            return f"{UNCONFIRMED} {RETRAIN}"
        if kind in PLAIN_IN_SPECTRUM:
            return UNCONFIRMED
    if kind == "band" and own:
        return " ".join(dict.fromkeys(finding.advice or KINDS[kind].advice for finding in own))
    return (own[0].advice if own else None) or KINDS[kind].advice


def _model_alone(findings: Sequence[Finding]) -> bool:
    return {finding.witness for finding in findings} == {"model"}


def as_sentences(reasons: Iterable[str]) -> str:
    """The evidence as one text, for places that cannot show a list."""
    return " ".join(f"{reason.removesuffix('.')}." for reason in reasons)
