"""All that is remembered of the fan and of each sensor, with one policy for learning and forgetting."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from edge.diagnose.baseline.features import Feature, HealthyRange
from edge.diagnose.baseline.law import OTHER_LOAD, SAME_SPEED, STEEPEST_POWER, Point
from edge.diagnose.baseline.learning import Baseline, Reference
from edge.diagnose.bearings.running import RunningSpectrum
from edge.diagnose.long_signal import LongSignal
from edge.diagnose.measure import Measured
from edge.diagnose.speed.noise import LOST
from edge.diagnose.tones import Tone
from edge.records import DamageSize, Forecast, Work

MOST_READINGS = 256
BEAT_S = 240.0
"""Convention. The period of a beat with a twin that runs a quarter of a turn a minute faster."""
BEAT_FRAMES = 120
"""Derived: that period, in frames of the usual length."""
BEAT_DEPTH = 1.12
"""Tuned. A large 1× line moves by less than this ratio from frame to frame, unless it beats."""
VECTOR_S = 30.0
"""Convention. The 1× vector is averaged over about this time."""
SETTLED = 0.15
"""Derived: over the later half of its fall, a beat moves by more than this share of that fall."""
PLAIN_CHANGE = 1.2
"""Tuned. A steady level does not vary by this ratio."""
REPAIRED_GROUPS: dict[Work, tuple[str, ...]] = {"bearing_change": ("high",), "balancing": ("order1",)}


class Reading(NamedTuple):
    """One sensor's levels, in the units of `Measured`. `rpm` and `velocity` are 0 where not known."""

    running_h: float
    rpm: float
    velocity: float
    flow: float
    envelope: float


@dataclass
class Repair:
    """Work that was logged, and is believed once the sensor has been within its limits for long enough.

    `before` is the level that the work should lower, if it was in alarm. It was measured at `before_rpm`.
    """

    work: Work
    before: float | None = None
    checked_s: float = 0.0
    before_rpm: float | None = None

    def has_helped(self, channel: Measured, point: Point) -> bool:
        """Whether the level has fallen by more than a lower speed explains."""
        fading = min(point.speed_over(Point(self.before_rpm)), 1) ** STEEPEST_POWER
        return PLAIN_CHANGE * _level(self.work, channel) < fading * (self.before or math.inf)

    def can_be_checked(self, channel: Measured, point: Point) -> bool:
        """On a slower fan, the old fault may be within the limits too."""
        return point.speed_over(Point(self.before_rpm)) > 1 - SAME_SPEED or self.has_helped(channel, point)


@dataclass(frozen=True)
class Margin:
    """The growth of a feature at which an alarm was raised."""

    feature: Feature
    growth: float


@dataclass
class Recent:
    """What one sensor's last frames showed. A restart loses it.

    `least_shares` has, for each defect that is in alarm at another sensor, the least that this one heard.
    `peak_hold_ratio` is the highest velocity since it last settled, over the latest. It keeps a beat's
    trough from clearing an alarm.
    `vector` is the mean 1× velocity against the tachometer's pulse.
    `peak_in_calm_air` is the peak below shaft speed, as it was when the flow noise was last usual.
    `own_causes` are the causes that the last frame found at this sensor, and not only heard from another.
    `signs` has the evidence of each kind of damage when it was last seen.
    """

    spectrum: RunningSpectrum = field(default_factory=RunningSpectrum)
    velocities: deque[tuple[float, float]] = field(default_factory=deque)
    peak_hold_ratio: float = 1.0
    latest: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=30))
    first_orders: deque[float] = field(default_factory=lambda: deque(maxlen=BEAT_FRAMES))
    long_signal: LongSignal = field(default_factory=LongSignal)
    vector: complex | None = None
    subsynchronous_hz: float | None = None
    peak_in_calm_air: Tone | None = None
    least_shares: dict[str, float] = field(default_factory=dict)
    own_causes: frozenset[str] = frozenset()
    signs: dict[str, str] = field(default_factory=dict)
    forecasts: dict[str, Forecast | None] = field(default_factory=dict)

    @property
    def calm(self) -> tuple[float, ...]:
        """The velocity and the envelope that were usual in the last minute."""
        return tuple(sorted(each)[len(each) // 4] for each in zip(*self.latest, strict=True)) or (
            math.inf,
            math.inf,
        )

    @property
    def beats(self) -> bool:
        """Whether the 1× line has fallen within the period of a slow beat.

        A beat falls, but a fault's line does not. Its scatter before it grew is too small to count.
        """
        sizes = self.first_orders
        falls = zip(accumulate(sizes, max), sizes, strict=True)
        return any(peak - size > (BEAT_DEPTH - 1) * max(size, sizes[-1]) for peak, size in falls)

    def add_vector(self, vector: complex | None, span_s: float) -> None:
        """A twin's line turns against the pulse, so it averages out."""
        if vector is None or self.vector is None:
            self.vector = vector
        else:
            self.vector += (vector - self.vector) * min(span_s / VECTOR_S, 1)

    def add(self, time_s: float, velocity: float, envelope: float) -> None:
        """A level has settled once it has stayed for as long as it took to fall."""
        recent = self.velocities
        recent.append((time_s, velocity))
        self.latest.append((velocity, envelope))
        while time_s - recent[0][0] > BEAT_S:
            recent.popleft()
        levels = [level for _, level in recent]
        peak = max(levels)
        top = peak - SETTLED * (peak - velocity)
        since = next(back for back, level in enumerate(reversed(levels)) if level >= min(top, peak))
        later = levels[-max(since // 2 + 1, 3) :]
        if since >= 3 and max(later) - min(later) < SETTLED * (peak - velocity):
            self.velocities, peak = deque(list(recent)[-len(later) :]), max(later)
        self.peak_hold_ratio = peak / velocity


@dataclass
class SensorRecord:
    """`readings` lie the further apart the older they are, so that they reach back for years.

    `alarm_rpm` has, for each alarm of the rotor, the highest speed at which it was found. `alarm_margins`
    has the margin of each alarm that growth raised. Damage that was `greased_over` is quieter without
    being repaired. `by_occasional` are the alarms that their fault's occasional indicator has raised.
    """

    unit: str
    readings: list[Reading] = field(default_factory=list)
    damage: DamageSize | None = None
    alarm_rpm: dict[str, float] = field(default_factory=dict)
    alarm_margins: dict[str, Margin] = field(default_factory=dict)
    repairs: list[Repair] = field(default_factory=list)
    greased_h: float | None = None
    greased_over: bool = False
    by_occasional: list[str] = field(default_factory=list)

    @cached_property
    def recent(self) -> Recent:
        return Recent()

    def note_speed(self, kind: str, rpm: float | None) -> None:
        """A fault of this kind was found at this speed."""
        self.alarm_rpm[kind] = max(self.alarm_rpm.get(kind, 0), rpm or 0)

    def add(self, reading: Reading) -> None:
        self.readings.append(reading)
        if len(self.readings) > MOST_READINGS:
            self._thin(reading.running_h)

    def allowing_for_repairs(self, reference: Reference, channel: Measured, point: Point) -> Reference:
        """A repaired part may be quieter or somewhat louder than the old one, but not as loud as before."""
        for repair in self.repairs:
            louder = math.log(OTHER_LOAD) if repair.has_helped(channel, point) else 0
            reference = {
                feature: HealthyRange(band.low + math.log(LOST), band.mean, band.high + louder)
                if feature.group in REPAIRED_GROUPS[repair.work]
                else band
                for feature, band in reference.items()
            }
        return reference

    def _thin(self, now_h: float) -> None:
        """Drop the eighth of the readings that leave the smallest gaps for their age."""
        hours = [reading.running_h for reading in self.readings]
        gaps = {
            at: (hours[at + 1] - hours[at - 1]) / (now_h - hours[at] or math.inf)
            for at in range(1, len(hours) - 1, 2)
        }
        dropped = set(sorted(gaps, key=gaps.__getitem__)[: MOST_READINGS // 8])
        self.readings = [reading for at, reading in enumerate(self.readings) if at not in dropped]


@dataclass
class FanRecord:
    """`stopped` is None until the fan has been seen running or stopped.

    `baseline` has a file of its own, as users replace it. On a site that learns none, `noise` holds the
    little that is needed to tell a stopped fan and a deaf sensor.
    """

    running_h: float = 0.0
    starts: int = 0
    stopped: bool | None = None
    sensors: dict[str, SensorRecord] = field(default_factory=dict)
    stopped_rotors: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.baseline, self.noise = Baseline(), Baseline.begin(hours=1)

    @property
    def learnt(self) -> Baseline:
        return self.baseline if self.baseline.in_use else self.noise

    def count(self, stopped: bool, span_s: float) -> None:
        self.starts += bool(self.stopped and not stopped)
        self.running_h += 0 if stopped else span_s / 3600
        self.stopped = stopped

    def of(self, channel: Measured) -> SensorRecord:
        record = self.sensors.get(name := channel.name.casefold())
        if not record or record.unit != channel.unit:
            record = self.sensors[name] = SensorRecord(channel.unit)
        return record

    def reference(self, channel: Measured, point: Point) -> Reference:
        reference = self.learnt.reference(channel.subject, point)
        if not self.baseline.in_use:
            return {feature: band._replace(high=math.inf) for feature, band in reference.items()}
        return self.of(channel).allowing_for_repairs(reference, channel, point)

    def learn(
        self,
        channel: Measured,
        point: Point,
        values: Mapping[Feature, float],
        touched: Iterable[Feature],
        span_s: float,
    ) -> None:
        """Learn all that no fault has `touched`, and that no repair has yet to be checked in."""
        record, skipped = self.of(channel), set() if self.baseline.trusts_all else set(touched)
        for repair in list(record.repairs):
            groups = REPAIRED_GROUPS[repair.work]
            sound = repair.can_be_checked(channel, point) and not any(f.group in groups for f in skipped)
            repair.checked_s = repair.checked_s + span_s if sound else 0
            skipped |= {feature for feature in values if feature.group in (*groups, "overall")}
            if repair.checked_s >= self.learnt.first_s:
                record.repairs.remove(repair)
                self.learnt.forget(channel.name, (*groups, "overall"))
        wanted = values.keys() if self.baseline.in_use else channel.floors.keys()
        self.learnt.learn(point, channel.subject, {f: values[f] for f in wanted if f not in skipped}, span_s)

    def reset(self, work: Work, channel: str | None, loud: Iterable[str]) -> None:
        """Take note of work at one sensor, or on the whole fan. The `loud` ones have a bearing in alarm."""
        named, in_alarm = channel and channel.casefold(), {name.casefold() for name in loud}
        for name in {*self.sensors, *self.learnt.sensor_names}:
            if named not in (None, name) and work != "balancing":
                continue
            if work == "sensor_moved":
                self.learnt.forget(name)
                self.sensors.pop(name, None)
            elif record := self.sensors.get(name):
                if work != "greasing":
                    self.learnt.forget(name, ["vector"])
                _note(record, work, name in in_alarm, self.running_h)


def _level(work: Work, levels: Measured | Reading) -> float:
    """The level that this work should lower."""
    return (levels.velocity or 0.0) if work == "balancing" else levels.envelope


def _note(record: SensorRecord, work: Work, in_alarm: bool, running_h: float) -> None:
    if work == "greasing":
        record.greased_h, record.greased_over = running_h, record.damage is not None
    else:
        in_alarm = bool(record.alarm_rpm) if work == "balancing" else in_alarm
        last = record.readings[-1] if in_alarm and record.readings else None
        repair = Repair(work, _level(work, last), before_rpm=last.rpm) if last else Repair(work)
        record.repairs = [*(each for each in record.repairs if each.work != work), repair]
        margins = record.alarm_margins.items()
        record.alarm_margins = {
            k: each for k, each in margins if each.feature.group not in REPAIRED_GROUPS[work]
        }
    if work == "bearing_change":
        record.damage, record.greased_h, record.greased_over = None, None, False
    record.readings, record.recent = [], Recent()
