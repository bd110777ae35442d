"""One drawn fan in a mine, with the monitor that watches it."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edge.alarms.summary import worst_severity
from edge.diagnose.baseline import Baseline
from edge.diagnose.frames import FrameReading
from edge.diagnose.limits import limits_of
from edge.diagnose.record import FanRecord
from edge.diagnose.sensor import NEIGHBOUR_SHARE
from edge.pipeline import Pipeline
from edge.records import AlarmChange, Block, Maintenance, ProcessValue, Work
from hwsim.machine import outside
from hwsim.machine.drawing import DrawnFan, log_uniform, pick
from hwsim.machine.structure import Active

HOP = 24_000
"""Two windows a frame, where the default has 23. Their entropy would take most of a trial's time."""
NEIGHBOUR_CEILING_SHARE = 0.9
"""A harmless neighbour stays under this share of the most that the manual calls harmless."""
STOPPED_BELOW = 0.33
"""The share of full speed below which the fan counts as stopped.

The monitor's limit is 0.3, and it may measure a little low.
"""
STOP_LAG_S = 20
"""The time after the fan was slow or coasted in which `stopped` is not a false alarm."""


class Failure(NamedTuple):
    """`what` is the statement that did not hold, in a few words that failures can be counted by."""

    seed: int
    time_s: int
    what: str
    detail: str

    def __str__(self) -> str:
        return f"seed {self.seed} at {self.time_s} s: {self.what}: {self.detail}"


class Site:
    """`counts` says what has happened. `tell` is given a line for each event, to follow one seed closely.

    Any alarm that is raised is a failure, unless its kind is `expected`.
    """

    def __init__(
        self, seed: int, fan: DrawnFan, baseline_h: float, tell: Callable[[str], None] | None
    ) -> None:
        self.seed, self.fan, self.machine = seed, fan, fan.machine
        self.random = random = np.random.default_rng([seed, 5])
        self.config = fan.config.model_copy(
            update={"analysis": fan.config.analysis.model_copy(update={"hop": HOP})}
        )
        self.limits = limits_of(self.config).mm_s
        self.second, self.counts, self.failures = 0, Counter[str](), list[Failure]()
        self.changes: list[AlarmChange] = []
        self.expected: set[str] = set()
        self.frame: FrameReading | None = None
        self._tell, self._slow_s, self._started_s = tell, -STOP_LAG_S, 0
        self._baseline, self._record = Baseline.begin(baseline_h), FanRecord()
        self._names = [each.name for each in self.config.channels]
        self._inputs = self.config.process_inputs
        self.pipeline = Pipeline(self.config, self._names, None, self._baseline, (), self._record)
        self._blast: tuple[Active, float] | None = None
        self._neighbour: Active | None = None
        self._damper = 1.0
        self._disturbances = {self._knock: 90, self.blast: 1800, self._move_damper: 400}
        self._disturbances[self._switch_neighbour] = 600
        self._due_s = {each: random.exponential(mean_s) for each, mean_s in self._disturbances.items()}
        self.note(f"{fan}; {self.config.model_dump(exclude_defaults=True)}")
        if fan.inverter and random.random() < 0.5:
            motor = next((each for each in self.machine.housings if each.part == "motor"), None)
            place = self.machine.place(motor or self.machine.housings[0])
            tones = outside.drive_tones(place, pick(random, (2000, 2500, 3000, 4000)))
            self.machine.add("drive tones", tones, random.uniform(0.03, 0.2))
            self.count("drives with tones")

    @property
    def active(self) -> dict[str, AlarmChange]:
        return self.pipeline.conditions.active

    @property
    def speed(self) -> float:
        """The speed of the slowest rotor, as a share of its full speed."""
        return min(drive.fan_speed for drive in self.machine.drives.values())

    def tells_of_a_stop(self) -> bool:
        """Whether the monitor shows the stop.

        A fan that is told to stand still needs only the state, and no alarm.
        """
        told = any(each.name == "running" and not self.machine.plant_value(each) for each in self._inputs)
        return "stopped" in self.active or (told and self.frame is not None and self.frame.state == "stopped")

    def has_alarms(self) -> bool:
        """Whether any alarm is active. `unwatched` does not count, because it says nothing about the fan."""
        return bool(self.active.keys() - {"unwatched"})

    def note(self, text: str) -> None:
        if self._tell:
            self._tell(f"{self.second:6} s  {text}")

    def count(self, what: str, detail: str = "") -> None:
        self.counts[what] += 1
        self.note(f"{what} {detail}")

    def fail(self, what: str, detail: str = "") -> None:
        seen = f"seen as {self.frame.state} at {self.frame.rpm or 0:.0f} rpm" if self.frame else "no frame"
        context = f"[{self.fan}; at {self.speed:.0%}, {seen}; active: {' '.join(self.active) or 'none'}]"
        self.failures.append(Failure(self.seed, self.second, what, f"{detail} {context}".strip()))
        self.note(f"FAILED {what}: {detail}")

    def go(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Run for so long, or `until` something is true. Says whether it is."""
        for _ in range(round(seconds)):
            if until():
                break
            self._run_a_second()
        return bool(until())

    def set_speed(self, share: float) -> float:
        """Returns the time that the change takes. A motor on the mains starts quickly."""
        over_s = self.random.uniform(8, 60 if self.fan.inverter or not share else 30)
        for drive in self.machine.drives.values():
            drive.set_speed(share, over_s)
        self.count("changes of speed" if share else "stops", f"to {share:.0%} over {over_s:.0f} s")
        return over_s

    def restart(self) -> None:
        """The monitor starts again, with only what its state folder keeps."""
        for sensor in self._record.sensors.values():
            del sensor.recent
        active = list(self.active.values())
        self.pipeline = Pipeline(self.config, self._names, None, self._baseline, active, self._record)
        self._started_s = self.second
        self.count("restarts")

    def log(self, work: Work, channel: str | None = None) -> None:
        self.count(f"logs of {work}", channel or "")
        self._push(Maintenance(self.second - self._started_s, work, channel))

    def _run_a_second(self) -> None:
        machine, rate = self.machine, round(self.machine.stream.rate_hz)
        self._disturb()
        samples, time_s = machine.read(rate), self.second - self._started_s
        for each in self._inputs:
            self._push(each.value(time_s + 0.5, machine.plant_value(each)))
        self.second += 1
        if self.speed < STOPPED_BELOW or not all(each.is_driven for each in machine.drives.values()):
            self._slow_s = self.second
        self._push(Block(machine.stream, time_s * rate, samples))

    def _push(self, item: Block | ProcessValue | Maintenance) -> None:
        for event in self.pipeline.push(item):
            if isinstance(event, FrameReading):
                self._take_frame(event)
            elif isinstance(event, AlarmChange) and event.change != "updated":
                self._take_change(event)

    def _take_frame(self, frame: FrameReading) -> None:
        if self._tell and (not self.frame or frame.state != self.frame.state):
            self.note(f"    {frame.state} at {frame.rpm or 0:.0f} rpm, truly at {self.speed:.0%}")
        self.frame = frame
        self.counts["frames with a forecast"] += any(each.forecast for each in frame.levels)

    def _take_change(self, change: AlarmChange) -> None:
        self.changes.append(change)
        first = change.findings[0] if change.findings else None
        told = f"{first.channel or 'fan'}: {first.evidence}" if first else ""
        self.note(f"    {change.kind} {change.change}, {worst_severity(change.findings)}, {told}")
        if change.change != "raised" or change.kind in self.expected:
            return
        if change.kind == "unwatched":
            self.count("unwatched")
        elif change.kind != "stopped" or self.second > self._slow_s + STOP_LAG_S:
            self.fail(f"false {change.kind}", told)

    def _disturb(self) -> None:
        machine = self.machine
        for disturbance, due_s in self._due_s.items():
            if self.second >= due_s:
                self._due_s[disturbance] = self.second + self.random.exponential(
                    self._disturbances[disturbance]
                )
                disturbance()
        if self._blast and self.second >= self._blast[1]:
            self._blast[0].size.go(0, 0)
            self._blast = None
        machine.flow += min(max(self._damper - machine.flow, -0.02), 0.02)

    def _knock(self) -> None:
        self.machine.knock(peak_g := log_uniform(self.random, 1, 50))
        self.count("knocks", f"{peak_g:.0f} g")

    def blast(self) -> None:
        mm_s, seconds = self.random.uniform(2, 15), self.random.uniform(2, 12)
        source = outside.blast(self.machine.place(self.machine.housings[0]))
        self._blast = self.machine.add("blast", source, mm_s), self.second + seconds
        self.count("blasts", f"{mm_s:.1f} mm/s for {seconds:.0f} s")

    def _move_damper(self) -> None:
        self._damper = self.random.uniform(0.8, 1.25)
        self.count("damper moves", f"to {self._damper:.2f}")

    def _switch_neighbour(self) -> None:
        random, machine = self.random, self.machine
        if self._neighbour:
            self._neighbour.size.go(0, 20)
            self._neighbour = None
            self.count("neighbour stops")
            return
        rpm = machine.housings[0].rotor.rpm * pick(random, (0.5, 0.667, 0.75, 1.004, 1.33, 1.5))
        mm_s = log_uniform(random, 0.2, NEIGHBOUR_CEILING_SHARE * NEIGHBOUR_SHARE * self.limits.alarm)
        self._neighbour = machine.add(
            "neighbour", outside.neighbour(machine.place(machine.housings[0]), rpm), 0
        )
        self._neighbour.size.go(mm_s, 15)
        self.count("neighbour starts", f"{mm_s:.1f} mm/s at {rpm:.0f} rpm")
