"""A fan as its rotors. Each has its own sensors, speed and state, and their readings are merged into one.

Most fans have one rotor, whose readings pass through as they are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from edge.config import Config
from edge.config.rotors import tachometer_rows
from edge.diagnose.frames import Frame, FrameReading, Levels, RotorReading
from edge.diagnose.framing import Framer
from edge.diagnose.jump import JumpWatch
from edge.diagnose.measure import Premeasured
from edge.diagnose.physics import Physics, assess_together
from edge.diagnose.plant import Plant
from edge.diagnose.record import FanRecord
from edge.diagnose.sensors import SensorCheck, SensorReading
from edge.diagnose.speed.state import STOPPED, RunState
from edge.records import AlarmChange, Assessment, Finding, Maintenance, ModuleFlag, Samples, Stream, worst

STOPPED_ADVICE = (
    "Confirm that enough air is moving: a fan gives far less with a rotor stopped."
    " Check that rotor's motor and its supply."
)
_BASELINES = ("none", "learning", "ready")


class _Rotor:
    """`rows` are its places among the accelerometers, and `stream` has only those.

    `tachometer` is its place among the tachometers. Its sensors were last all quiet at `quiet_s`.
    """

    def __init__(self, config: Config, record: FanRecord, active: Sequence[AlarmChange]) -> None:
        self.name, self.physics = config.machine.rotor, Physics(config, record)
        self.sensor_check, self.jumps = SensorCheck(), JumpWatch()
        self.stream, self.rows = Stream(1, ()), list[int]()
        self.tachometer: int | None = None
        self.quiet_s = -math.inf
        # A sudden stop is alarmed before a frame has shown it, and so before the record has it.
        stops = {each.channel for alarm in active if alarm.kind == "stopped" for each in alarm.findings}
        if self.name in record.stopped_rotors or stops & {None, self.name}:
            self.physics.run_state = RunState(config, stopped=True)

    def part_of(self, frame: Frame, plant: Plant) -> Frame:
        start_s = frame.end_s - frame.samples.shape[1] / frame.stream.rate_hz
        return replace(
            frame,
            stream=self.stream,
            samples=frame.samples[self.rows],
            sensors=tuple(frame.sensors[row] for row in self.rows),
            all_quiet=self.quiet_s > start_s,
            tachometer=None if self.tachometer is None else frame.tachometers[self.tachometer],
            entropy=None,
            plant=plant.values_of(self.name),
        )


class Rotors:
    def __init__(
        self, config: Config, record: FanRecord, plant: Plant, active: Sequence[AlarmChange]
    ) -> None:
        self._config, self._record, self._plant = config, record, plant
        self._rotors = [
            _Rotor(config.of_rotor(number), record, active) for number in range(len(config.rotors) + 1)
        ]
        self._first, self._alone = self._rotors[0], not config.rotors
        self._stream: Stream | None = None

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for number, rotor in enumerate(self._rotors):
            rotor.physics.reconfigure(config.of_rotor(number))

    def set_in_service(self, in_service: bool) -> None:
        for rotor in self._rotors:
            rotor.physics.in_service = in_service

    def offer(self, measured: Premeasured) -> None:
        self._first.physics.premeasured = measured

    def search_next(self) -> None:
        for rotor in self._rotors:
            rotor.physics.search_next()

    def maintain(self, work: Maintenance, alarms: Sequence[Finding]) -> None:
        """The rotors share one record, so the work is noted once."""
        self._first.physics.maintain(work, alarms)
        self.search_next()

    def severity(self, kind: str) -> str | None:
        known = [each for rotor in self._rotors if (each := rotor.physics.severity(kind))]
        return worst(known) if known else None

    def check_sensors(
        self, samples: Samples, stream: Stream, end_s: float, flags: Mapping[str, ModuleFlag]
    ) -> tuple[SensorReading, Assessment]:
        """One step of the accelerometers. The assessment has the alarm `stopped` too.

        A sensor is compared only with those of its own rotor, as another rotor may be running alone.
        """
        if self._alone:
            reading = self._first.sensor_check.check(samples, stream, end_s, flags)
            run_state = self._first.physics.run_state
            return reading, run_state.assess(reading.assessment, reading.all_quiet, self._plant.values)
        if stream is not self._stream:
            self._follow(stream)
        readings, assessments = [], []
        for rotor in self._rotors:
            reading = rotor.sensor_check.check(samples[rotor.rows], rotor.stream, end_s, flags)
            rotor.quiet_s = end_s if reading.all_quiet else rotor.quiet_s
            values, run_state = self._plant.values_of(rotor.name), rotor.physics.run_state
            assessments.append(
                _named(run_state.assess(reading.assessment, reading.all_quiet, values), rotor.name)
            )
            readings.append(reading)
        health = {each.channel: each for reading in readings for each in reading.channels}
        whole = SensorReading(
            end_s,
            tuple(health[each.name] for each in stream.accelerometers),
            all(each.all_quiet for each in readings),
            _joined([each.assessment for each in readings]),
        )
        return whole, _joined(assessments)

    def jumps(self, frames: Framer, sensors: SensorReading) -> list[Finding]:
        return [jump for rotor in self._rotors if (jump := rotor.jumps.check(frames, sensors))]

    def assess(self, frame: Frame, alarms: Sequence[Finding]) -> FrameReading:
        reading = self._first.physics.assess(frame, alarms) if self._alone else self._together(frame, alarms)
        for rotor in self._rotors:
            rotor.jumps.follow(frame.stream, rotor.physics.sensors)
            if rotor.physics.run_state.speed.state == "stopped":
                self._plant.note_stop(rotor.name)
        return reading

    def _together(self, frame: Frame, alarms: Sequence[Finding]) -> FrameReading:
        """Entropy pools all sensors. So the first rotor judges it for all, and only while all of them run."""
        parts = [rotor.part_of(frame, self._plant) for rotor in self._rotors]
        if all(rotor.physics.run_state.speed.settled for rotor in self._rotors):
            parts[0] = replace(parts[0], entropy=frame.entropy)
        readings = assess_together([rotor.physics for rotor in self._rotors], parts, alarms)
        by_name = {rotor.name: reading for rotor, reading in zip(self._rotors, readings, strict=True)}
        self._record.stopped_rotors = [name for name, each in by_name.items() if each.state == "stopped"]
        return _merged(frame, by_name)

    def _follow(self, stream: Stream) -> None:
        config, channels, self._stream = self._config, stream.accelerometers, stream
        for rotor, row in zip(self._rotors, tachometer_rows(config, stream), strict=True):
            rotor.rows = [at for at, each in enumerate(channels) if config.rotor_at(each.name) == rotor.name]
            rotor.stream = replace(stream, channels=tuple(channels[at] for at in rotor.rows))
            rotor.tachometer = None if row is None else stream.rows("tachometer").index(row)


def _named(assessment: Assessment, rotor: str) -> Assessment:
    """Give a stop its rotor's name, as a fault has its bearing's.

    A second rotor's stop is then a new alarm.
    """

    def named(finding: Finding) -> Finding:
        if finding.kind == "stopped":
            finding = replace(finding, channel=rotor, advice=STOPPED_ADVICE)
        of_the_rotor = finding.kind in ("stopped", "unwatched")
        return replace(finding, evidence=f"{rotor}: {finding.evidence}") if of_the_rotor else finding

    absent = frozenset(("stopped", rotor) if key == STOPPED else key for key in assessment.absent)
    return replace(assessment, findings=tuple(map(named, assessment.findings)), absent=absent)


def _joined(assessments: Sequence[Assessment]) -> Assessment:
    """Join the rotors' assessments of one witness and time. No rotor can rule out what another has found."""
    findings = sorted(
        (finding for each in assessments for finding in each.findings), key=lambda each: -each.strength
    )
    found = {(each.kind, None) for each in findings if not each.channel}
    absent = frozenset(key for each in assessments for key in each.absent) - found
    return replace(assessments[0], findings=tuple(findings), absent=absent)


def _merged(frame: Frame, readings: Mapping[str, FrameReading]) -> FrameReading:
    """The fan's state and speed are those of the first rotor that runs."""
    every = list(readings.values())
    running = [each for each in every if each.state != "stopped"]
    assessments = ([_named(own, name) for own in each.assessments] for name, each in readings.items())
    return replace(
        (running or every)[0],
        frame=frame,
        levels=_in_order(frame.stream, every),
        assessments=tuple(map(_joined, zip(*assessments, strict=True))),
        not_assessed=_texts({name: each.not_assessed for name, each in readings.items()}),
        baseline=min((each.baseline for each in running), key=_BASELINES.index, default="none"),
        examined=frozenset(name for each in every for name in each.examined),
        unwatched=_texts({name: each.unwatched for name, each in readings.items()}),
        to_watch=tuple(text for each in every for text in each.to_watch),
        rotors=tuple(map(_of_rotor, readings, every)),
    )


def _in_order(stream: Stream, readings: Sequence[FrameReading]) -> tuple[Levels, ...]:
    levels = {own.channel: own for each in readings for own in each.levels}
    return tuple(levels[each.name] for each in stream.accelerometers)


def _of_rotor(name: str, own: FrameReading) -> RotorReading:
    return RotorReading(
        name, own.state, own.rpm, own.speeds, own.frame.tachometer is not None, own.frame.plant
    )


def _texts(by_rotor: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Join the rotors' reasons. What holds for all is given once, and the rest under each rotor's name."""
    common = set.intersection(*map(set, by_rotor.values()))
    texts = (text if text in common else f"{name}: {text}" for name, own in by_rotor.items() for text in own)
    return tuple(dict.fromkeys(texts))
