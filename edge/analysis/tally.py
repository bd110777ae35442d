"""Sums up the pipeline's events for one recording, in memory that does not grow with its length.

The alarms decide what counts as a fault, as they do in the daemon.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.analysis.result import Diagnosis, PackedAverage, Result
from edge.config import Config
from edge.config.kinds import MACHINE_FAULTS, NAMED_FAULTS
from edge.diagnose.frames import Averaged, FrameReading, Levels
from edge.diagnose.levels import with_fault
from edge.diagnose.limits import limits_of
from edge.diagnose.scope import Scope, scope_of_reading
from edge.formats.scales import raw_unit
from edge.pipeline import Event
from edge.records import AlarmChange

_POWERS = {"velocity_mm_s": 2, "acceleration_g": 2, "envelope_g": 2, "kurtosis": 1}
_HIGHEST = ("peak_g", "crest_factor")


class Tally:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._frames = 0
        self._alarms: dict[str, AlarmChange] = {}
        self._examined: Counter[str] = Counter()
        self._gaps: Counter[str] = Counter()
        self._sums: dict[str | None, Counter[str]] = {None: Counter()}
        self._shown: tuple[float, FrameReading] | None = None
        self._latest: FrameReading | None = None
        self._averaged: dict[str, Averaged] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, FrameReading):
                self._frame(event)
            elif isinstance(event, AlarmChange) and event.active and event.kind in MACHINE_FAULTS:
                self._alarms[event.kind] = event

    def result(self, path: Path, seconds: float, keep_frame: bool) -> Result:
        """Every alarm that was added counts, even if it has cleared since."""
        diagnoses = self._diagnoses()
        if not (self._shown and (latest := self._latest)):
            return Result(path, diagnoses, "too few samples for anything to be measured", seconds=seconds)
        # Evidence adds up over time, so the last frame of a running machine has the most.
        usual = (gap for gap, count in self._gaps.items() if 2 * count > self._frames)
        gaps = tuple(dict.fromkeys((*usual, *latest.not_assessed)))
        seen = {name for name in latest.examined if 2 * self._examined[name] >= self._frames}
        doubt = "; ".join(gaps or self._gaps) or "a channel has no usable signal"
        speed = self._sums[None]
        # The strongest finding shows why there was an alarm, or how near one came.
        checked = self._shown[1] if self._shown[0] >= 1 else latest
        scope = None if diagnoses else scope_of_reading(self._config, latest)
        return Result(
            path,
            diagnoses,
            _unscaled(latest, scope) if len(seen) == len(latest.levels) else doubt,
            tuple(map(self._whole, latest.levels)),
            gaps,
            speed["rpm"] / speed["count"] if speed else None,
            seconds,
            shown=self._shown[1] if keep_frame else None,
            to_watch=latest.to_watch,
            averaged={channel: PackedAverage.of(each) for channel, each in self._averaged.items()},
            checks=checked.checks,
            checked_s=checked.time_s - checked.frame.stream.origin_s,
            scope=scope,
        )

    def _frame(self, reading: FrameReading) -> None:
        self._frames += 1
        self._examined.update(reading.examined)
        self._gaps.update(reading.not_assessed)
        if len(self._gaps) > 1000:  # those that quote a frequency differ from frame to frame
            self._gaps = Counter(dict(self._gaps.most_common(100)))
        if reading.rpm:
            self._sums[None].update(rpm=reading.rpm, count=1)  # type: ignore[call-overload]
        for levels in reading.levels:
            _add(self._sums.setdefault(levels.channel, Counter()), levels)
            if levels.averaged:
                self._averaged[levels.channel] = levels.averaged
        if not self._latest or reading.state in ("steady", "unknown") or not self._latest.examined:
            self._latest = reading
        strengths = (
            f.strength for each in reading.assessments for f in each.findings if f.kind in MACHINE_FAULTS
        )
        interest = max(strengths, default=0.1 * len(reading.examined) / len(reading.levels))
        if not self._shown or interest > self._shown[0]:
            self._shown = interest, reading

    def _diagnoses(self) -> tuple[Diagnosis, ...]:
        """A named fault comes before a level, and spectral lines before a model's verdict."""
        alarms = [
            each
            for each in self._alarms.values()
            if each.kind != "velocity" or "velocity_shutdown" not in self._alarms
        ]
        alarms.sort(
            key=lambda a: (
                a.kind not in NAMED_FAULTS,
                a.findings[0].witness == "model",
                -a.findings[0].strength,
            )
        )
        return tuple(Diagnosis(alarm.findings, alarm.dissent) for alarm in alarms)

    def _whole(self, latest: Levels) -> Levels:
        """RMS values over the whole recording, and the highest peak and crest factor of any frame."""
        sums, name = self._sums[latest.channel], latest.channel
        means = {
            key: (sums[key] / sums[f"{key} count"]) ** (1 / p) for key, p in _POWERS.items() if key in sums
        }
        values: dict[str, Any] = means | {key: sums.get(key) for key in _HIGHEST}
        levels = replace(latest, averaged=None, checks=None, **values)
        if own := [f for alarm in self._alarms.values() for f in alarm.findings]:
            levels = with_fault(levels, own)
        velocity = levels.velocity_mm_s
        return replace(levels, zone=limits_of(self._config, name).zone(velocity) if velocity else None)


def _unscaled(reading: FrameReading, scope: Scope | None) -> str | None:
    """Why a recording in volts or counts cannot be called healthy.

    With no baseline either, a fan that shakes far over its limit would show nothing.
    """
    raw = [each for each in reading.frame.stream.accelerometers if raw_unit(each)]
    if not (raw and scope) or "unbalance" in scope.looked_for:
        return None
    return f"{raw[0].name} is in {raw[0].unit}, so its velocity is unknown; give its scale with --unit"


def _add(sums: Counter[str], levels: Levels) -> None:
    for name, power in _POWERS.items():
        if (value := getattr(levels, name)) is not None:
            sums.update({name: value**power, f"{name} count": 1})
    for name in _HIGHEST:
        if value := getattr(levels, name):
            sums[name] = max(sums[name], value)
