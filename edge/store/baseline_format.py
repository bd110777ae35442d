"""How a baseline is laid out in its file, now and in version 1. Version 2 has fewer features and no pitch."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from edge.diagnose.baseline.features import Feature, HealthyRange, Subject
from edge.diagnose.baseline.law import Point
from edge.diagnose.baseline.learning import FIRST_S, Baseline, OperatingState, Statistic
from edge.store.documents import DocumentKind

FILE = DocumentKind("baseline", 3)

Scaled = Annotated[float, Field(gt=-200, lt=200)]
Seconds = Annotated[float, Field(ge=0)]
Row = tuple[
    Annotated[str, Field(pattern=r"^\w{1,40}$")],
    float,
    Seconds,
    Annotated[int, Field(gt=0)],
    Scaled,
    Seconds,
    tuple[Scaled, Scaled, Scaled] | None,
    bool,
]
"""A feature's measure and `at`, then the fields of its `Statistic`."""

# Version 1 named each feature by a phrase. The number in it is the feature's `at`.
_PHRASES: dict[str, str] = {
    r"the (?:low )?octave at (\S+) Hz": "octave",
    r"acceleration up to (\S+) kHz": "acceleration",
    r"kurtosis up to (\S+) kHz": "kurtosis",
    r"RCmvMAAPE at scale (\d+)": "entropy",
    "velocity": "velocity",
    "1× line": "order1",
    "2× line": "order2",
    "higher harmonics": "harmonics",
    "peak below shaft speed": "subsynchronous",
    "blade-pass line": "blade_pass",
    "gear-mesh line": "mesh",
    "gear-mesh sidebands": "sidebands",
}


class _StoredModel(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Subject(_StoredModel):
    name: str
    unit: str | None
    features: list[Row]


class _State(_StoredModel):
    rpm: Annotated[float, Field(gt=0)] | None
    load: float | None = None
    pitch_deg: float | None = None
    subjects: list[_Subject]


class _Content(_StoredModel):
    wanted_s: Seconds
    open_s: Seconds
    states: list[_State]
    spellings: dict[str, str] = {}


def encode(baseline: Baseline) -> object:
    def rows(own: dict[Feature, Statistic]) -> list[tuple[object, ...]]:
        return [
            (*feature, s.seconds, s.count, s.mean, s.squares, s.band, s.ready) for feature, s in own.items()
        ]

    states = [
        state.point._asdict()
        | {
            "subjects": [
                subject._asdict() | {"features": rows(own)} for subject, own in state.subjects.items()
            ]
        }
        for state in baseline.states
    ]
    plain = {name: getattr(baseline, name) for name in ("wanted_s", "open_s", "spellings")}
    return plain | {"states": states}


def decode(content: Any, version: int) -> Baseline:
    if version == 1:
        content = content | {"states": [_state_of_version_1(state) for state in content["states"]]}
    stored = _Content.model_validate(content)
    states = [
        OperatingState(
            Point(state.rpm, state.load, state.pitch_deg),
            {Subject(each.name, each.unit): dict(map(_statistic, each.features)) for each in state.subjects},
        )
        for state in stored.states
    ]
    return Baseline(stored.wanted_s, stored.open_s, FIRST_S, states, stored.spellings)


def _statistic(row: Row) -> tuple[Feature, Statistic]:
    measure, at, seconds, count, mean, squares, band, ready = row
    if (band and not band[0] < band[1] < band[2]) or (measure == "family" and at <= 0):
        raise ValueError("impossible limits")
    return Feature(measure, at), Statistic(seconds, count, mean, squares, band and HealthyRange(*band), ready)


def _state_of_version_1(state: Any) -> object:
    """All of a state's features were learnt together, and a subject's unit stood in its name."""
    subjects = []
    for subject, spreads in dict(state["spreads"]).items():
        sensor, limits = (
            re.fullmatch(r"(.*) \[(.*)\]", subject, re.DOTALL),
            dict(state["limits"]).get(subject, {}),
        )
        features = [
            (
                *_feature_of_version_1(phrase),
                state["seconds"],
                *spread,
                dict(limits).get(phrase),
                state["ready"],
            )
            for phrase, spread in dict(spreads).items()
        ]
        name, unit = sensor.groups() if sensor else (subject, None)
        subjects.append({"name": name, "unit": unit, "features": features})
    return {"rpm": state["rpm"], "subjects": subjects}


def _feature_of_version_1(phrase: str) -> Feature:
    if phrase == "mvAAPE":
        return Feature("entropy", 1)
    for pattern, measure in _PHRASES.items():
        if match := re.fullmatch(pattern, phrase):
            return Feature(measure, *map(float, match.groups()))
    raise ValueError(f"no feature is called {phrase!r}")
