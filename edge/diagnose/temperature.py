"""Bearing temperatures: too hot, or heating too fast."""

import math
from collections import deque

from edge.diagnose.findings import Findings
from edge.diagnose.limits import Limits, grade
from edge.records import Finding

KEPT_EVERY_S = 5.0
DEADBAND_C = 3.0
"""Convention. The deadband. It is more than a probe's noise and a draught can cause."""
HEATING_C = 10.0
"""Convention. A housing is too heavy for the weather to move it by this much within `HEATING_S`."""
HEATING_S = 600.0
WARM_UP_S = 3600.0
"""Convention. After a start, a bearing warms up by itself for this long."""
LEVEL_S = 60.0
"""Derived: a bearing that heats at the limit rises by a whole degree in this time."""


class ProbeCheck:
    """Whether a probe can be believed. No housing cools in a step, so a probe that does has failed.

    It is doubted until it is back, or reads over the limit. A step up is believed, as white metal can wipe in
    seconds. But it may be a glitch, so for `LEVEL_S` the probe may return to its old level.
    """

    def __init__(self) -> None:
        self._level_c, self._level_s, self._seen_s = 0.0, -math.inf, -math.inf

    def believes(self, celsius: float, time_s: float, valid_s: float, limit_c: float) -> bool:
        step_c = celsius - self._level_c if time_s - self._seen_s <= valid_s else 0.0
        self._seen_s = time_s
        if step_c < -HEATING_C and celsius < limit_c:
            return False
        if step_c <= HEATING_C or time_s - self._level_s > LEVEL_S:
            self._level_c, self._level_s = celsius, time_s
        return True


class TemperatureWatch:
    """One bearing's temperature.

    The monitor may start during a warm-up, so a rise counts only after a level period.
    """

    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._recent: deque[tuple[float, float]] = deque()
        self._before_rise_c: float | None = None
        self._risen_s = 0.0
        self._warming_since_s: float | None = None
        self._warm = False

    def judge(
        self, findings: Findings, celsius: float, limits: Limits, time_s: float, running_s: float
    ) -> None:
        """`running_s` is the time since the fan last started."""
        self._follow(celsius, time_s, running_s)
        marked_c, severe_c = limits.temperatures_c
        if celsius >= marked_c:
            evidence = f"The bearing is at {celsius:.0f} °C, against a limit of {marked_c:g} °C."
            self._report(findings, evidence, grade((celsius, (marked_c, severe_c))))
        elif self._before_rise_c is not None:
            evidence = (
                f"The bearing has heated from {self._before_rise_c:.0f} to {celsius:.0f} °C,"
                f" by more than {HEATING_C:g} °C in {HEATING_S / 60:g} minutes."
            )
            self._report(findings, evidence, "slight")
        elif celsius < marked_c - DEADBAND_C:
            findings.rule_out(["temperature"], self._channel, "process")

    def _report(self, findings: Findings, evidence: str, severity: str) -> None:
        findings.found.append(
            Finding("temperature", "temperature", "process", evidence, self._channel, severity)
        )

    def _follow(self, celsius: float, time_s: float, running_s: float) -> None:
        recent = self._recent
        if running_s < WARM_UP_S:
            recent.clear()
        while recent and time_s - recent[0][0] > (HEATING_S if self._warm else LEVEL_S):
            self._warm = self._is_warm(celsius - recent.popleft()[1], time_s)
        if not recent or time_s - recent[-1][0] >= KEPT_EVERY_S:
            recent.append((time_s, celsius))
        before_c = min(each for _, each in recent)
        if self._warm and celsius - before_c >= HEATING_C:
            self._before_rise_c, self._risen_s = self._before_rise_c or before_c, time_s
        elif self._before_rise_c is not None and (
            celsius < self._before_rise_c + HEATING_C / 2 or time_s - self._risen_s > WARM_UP_S
        ):
            self._before_rise_c = None

    def _is_warm(self, rise_c: float, time_s: float) -> bool:
        self._warming_since_s = self._warming_since_s or time_s
        level = rise_c < HEATING_C * LEVEL_S / HEATING_S / 2
        return self._warm or level or time_s - self._warming_since_s > WARM_UP_S
