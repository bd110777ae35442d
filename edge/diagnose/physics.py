"""What an analyst would make of each frame. The stages are listed in this package's docstring."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from edge.config import Config
from edge.config.kinds import DAMAGE_FAULTS, MACHINE_FAULTS
from edge.diagnose import damage, learning, levels
from edge.diagnose.bands import band_levels
from edge.diagnose.baseline.law import Point
from edge.diagnose.bearings.watch import BearingWatch, Listener
from edge.diagnose.coverage import Coverage
from edge.diagnose.drivetrain import Drivetrain, Motor, OtherRotor, drivetrain, supplies_hz
from edge.diagnose.entropy import Entropy
from edge.diagnose.explain import explain, line_sets, own_checks
from edge.diagnose.faults import band
from edge.diagnose.findings import Findings
from edge.diagnose.forecast import with_forecasts
from edge.diagnose.frames import Frame, FrameReading
from edge.diagnose.housings import one_for_each_housing
from edge.diagnose.indicators import indicators
from edge.diagnose.latch import latch, velocity_severity
from edge.diagnose.limits import limits_of
from edge.diagnose.measure import Measured, Premeasured, measure
from edge.diagnose.record import FanRecord
from edge.diagnose.sensor import Sensor
from edge.diagnose.speed.estimates import Confidence
from edge.diagnose.speed.motor import find_motor
from edge.diagnose.speed.noise import Noise
from edge.diagnose.speed.search import CREEP, ShaftSearch
from edge.diagnose.speed.state import RunState, Speed
from edge.dsp.shaft import first_order_phases
from edge.records import Finding, Maintenance, worst

_OF_A_SENSOR = MACHINE_FAULTS | {"sensor"}


class Physics:
    """Nothing is learnt while the fan is not `in_service`, as work on it is not its normal running."""

    def __init__(self, config: Config, record: FanRecord | None = None) -> None:
        self.record = record or FanRecord()
        self.run_state = RunState(config, bool(self.record.stopped))
        self.in_service = True
        self.premeasured: Premeasured | None = None
        self.channels: Sequence[Measured] = ()
        self.sensors: Sequence[Sensor] = ()
        self._entropy: Entropy
        self._config, self._bearings, self._coverage = config, BearingWatch(), Coverage()

    def reconfigure(self, config: Config) -> None:
        self._config = self.run_state.estimator.config = config
        self.search_next()

    def search_next(self) -> None:
        """Search the next frame's envelopes, even if it is like the last one."""
        self._bearings.search_next()

    def maintain(self, work: Maintenance, alarms: Sequence[Finding]) -> None:
        loud = (each.channel for each in alarms if each.damage or each.kind == "lubrication")
        self.record.reset(work.work, work.channel, filter(None, loud))
        self.search_next()

    def severity(self, kind: str) -> str | None:
        """How bad a fault of this kind would be at the latest levels, for a model that names one."""
        graders = [damage.severity] + [velocity_severity] * (kind not in DAMAGE_FAULTS)
        return worst(grade(sensor) for sensor in self.sensors for grade in graders) if self.sensors else None

    def assess(self, frame: Frame, alarms: Sequence[Finding] = ()) -> FrameReading:
        """`alarms` are the findings of the alarms that are present."""
        return assess_together([self], [frame], alarms)[0]

    def follow(self, frame: Frame) -> Speed:
        """The first stages: measure the frame, and find the speed and state."""
        ready, self.premeasured = self.premeasured, None
        self.channels = self.sensors = ()  # frees the last frame's spectra before the new ones are made
        self.channels = ready.channels if ready and ready.fits(frame) else measure(frame)
        channels, quiet = self._of_the_impeller(frame)
        frame = replace(frame, all_quiet=True) if quiet else frame
        return self.run_state.follow(frame, Noise(channels, self.record.learnt, frame.plant.duty))

    def _of_the_impeller(self, frame: Frame) -> tuple[Sequence[Measured], bool]:
        """The sensors that show whether the impeller turns, and whether they fell quiet as it slowed.

        A motor runs on when its belts snap. So its sensors are asked only if the impeller's have failed.
        """
        own = {
            each.channel: each for each in frame.sensors if self._config.sensor(each.channel).shaft_ratio == 1
        }
        if channels := [each for each in self.channels if each.name in own]:
            return channels, False
        quiet = any(each.condition == "quiet" for each in own.values()) and not self.run_state.speed.settled
        return () if quiet else self.channels, quiet

    def detect(self, frame: Frame, beside: Sequence[OtherRotor], alarms: Sequence[Finding]) -> list[Sensor]:
        """The sensors with their checks. `beside` are the other rotors that run."""
        speed, channels = self.run_state.speed, self.channels
        point = Point(speed.rpm, *frame.plant.duty)
        self._entropy = Entropy(self._config, frame, self.record.baseline, point, speed.settled)
        motor = find_motor(self._config, channels, speed.hz) if speed.hz and channels else None
        trains = [
            self._drivetrain(each, speed.hz, motor, beside) if speed.hz and motor else None
            for each in channels
        ]
        # Sensors that hear the same parts share one object, and so what is worked out from it.
        sensors = [
            self._sensor(channel, speed, point, trains[trains.index(train)], alarms)
            for channel, train in zip(channels, trains, strict=True)
        ]
        return self._detect(frame, sensors, self._entropy, alarms)

    def conclude(self, frame: Frame, explained: Sequence[Sensor], alarms: Sequence[Finding]) -> FrameReading:
        """`explained` are the sensors of all rotors, with their claims."""
        speed, own = self.run_state.speed, {each.name for each in self.channels}
        self.sensors = [each for each in explained if each.name in own]
        return self._reading(frame, speed, self._entropy, self._latch(frame, self._entropy, alarms))

    @property
    def as_other_rotor(self) -> OtherRotor | None:
        machine, speed = self._config.machine, self.run_state.speed
        return OtherRotor(machine.rotor, speed.hz, machine.blades) if speed.hz and machine.blades else None

    def learns(self, frame: Frame) -> bool:
        return self._is_trusted(frame) and self.in_service and not frame.plant.awaits_command

    def _is_trusted(self, frame: Frame) -> bool:
        speed = self.run_state.speed
        return speed.settled and speed.trusted and frame.plant.running is not False

    def _latch(self, frame: Frame, entropy: Entropy, alarms: Sequence[Finding]) -> Findings:
        """Every fault fades as a fan coasts down, and what is heard of a stopped one is its neighbour."""
        sensors, findings = self.sensors, Findings()
        trusted = self._is_trusted(frame)
        for sensor in sensors:
            latch(findings, sensor, [each for each in alarms if each.channel == sensor.name], trusted)
        band.judge(findings, sensors, self._config, frame.stream, alarms, trusted)
        entropy.report(findings, sensors, trusted)
        if self.learns(frame):
            learning.learn(self.record, sensors, entropy, frame.span_s, self._bearings.fresh)
        found = one_for_each_housing(findings.found, sensors, alarms)
        findings.found = with_forecasts(found, sensors, alarms, self._bearings.fresh)
        return findings

    def _reading(self, frame: Frame, speed: Speed, entropy: Entropy, findings: Findings) -> FrameReading:
        config, record, analysis = self._config, self.record, self._config.analysis
        unwatched = self._coverage.add(findings, frame, speed, self.sensors, config, record.baseline)
        # Enough frames that one blow cannot fall in all of them.
        confirmations = math.ceil(analysis.frame_s / analysis.frame_hop_s) + 1
        state = record.baseline.state_at(entropy.point) if speed.state != "stopped" else None
        return FrameReading(
            frame,
            speed.state,
            0.0 if speed.state == "stopped" else speed.rpm if speed.known else None,
            levels.of_frame(frame, self.sensors, findings.found),
            tuple(findings.assessments(frame.end_s, frame.span_s, confirmations)),
            findings.not_assessed(),
            tuple(limits_of(config).mm_s),
            state.status if state else "none",
            entropy.band if state else None,
            frozenset(findings.examined),
            unwatched,
            speed.estimate.sources,
            record.running_h,
            record.starts,
            tuple(findings.to_watch),
        )

    def _sensor(
        self,
        channel: Measured,
        speed: Speed,
        point: Point,
        train: Drivetrain | None,
        alarms: Sequence[Finding],
    ) -> Sensor:
        """A stopped fan has only its limits. The lines of a sensor that clips are not read."""
        config, record = self._config, self.record.of(channel)
        own = [each for each in alarms if each.channel == channel.name]
        record.damage = record.damage or next((each.size for each in own if each.size), None)
        lines_of = train if speed.known and not channel.clipped else None
        return Sensor(
            channel,
            limits_of(config, channel.name),
            speed,
            train,
            supplies_hz(config.machine),
            line_sets(),
            self.record.reference(channel, point) if speed.state != "stopped" else {},
            record,
            None,
            _alarmed(alarms, channel.name, config.housing_of(channel.name)),
            indicators(channel, channel.spectrum.power, lines_of, line_sets(), speed.estimate.drift),
            math.inf if record.greased_h is None else self.record.running_h - record.greased_h,
            self._phase_deg(channel, speed),
            bands=band_levels(config, channel, train.shaft_hz if train and speed.known else None),
        ).checked()

    def _phase_deg(self, channel: Measured, speed: Speed) -> float | None:
        """Only a tachometer with one pulse a turn marks an angle of the shaft."""
        rotation, config = speed.estimate.rotation, self._config
        marked = config.machine.pulses_per_turn == 1 and config.sensor(channel.name).shaft_ratio == 1
        if not (rotation and marked) or rotation.pulses is None:
            return None
        return float(first_order_phases(channel.samples[np.newaxis], rotation.pulses)[0])

    def _detect(
        self, frame: Frame, sensors: list[Sensor], entropy: Entropy, alarms: Sequence[Finding]
    ) -> list[Sensor]:
        """Add the checks that need more than one frame or one sensor: the envelope's, and the entropy's."""
        if not sensors:
            return sensors
        speed = sensors[0].speed
        listeners = [
            Listener(each.channel, each.train, each.reference, each.growth, each.record.recent.spectrum)
            for each in sensors
            if not each.channel.clipped
        ]
        # A family that is there from the first moment is taken for the machine's own, if it is no defect's.
        learns = bool(self.record.baseline.wanted_s) and speed.estimate.confidence >= Confidence.CERTAIN
        verdicts = self._bearings.verdicts(
            listeners, speed, frame.end_s, learns, {each.kind for each in alarms}
        )
        for sensor in sensors:
            learning.add_to_averages(sensor, frame)
        return [
            each.with_checks(verdicts.get(each.name), own_checks(each) | ({} if at else entropy.checks))
            for at, each in enumerate(sensors)
        ]

    def _drivetrain(
        self, channel: Measured, fan_hz: float, motor: Motor, beside: Sequence[OtherRotor]
    ) -> Drivetrain:
        train = drivetrain(self._config, channel.name, fan_hz, motor, beside)
        if train.shaft_hz in (fan_hz, motor.hz):
            return train
        comb = ShaftSearch([channel.spectrum], self._config.machine, 0).near(train.shaft_hz, CREEP)
        return replace(train, shaft_hz=comb.hz) if comb else train


def _alarmed(alarms: Sequence[Finding], name: str, housing: Collection[str]) -> frozenset[str]:
    """The kinds of one sensor's alarms. A hot bearing's alarm holds for all sensors of its housing."""
    return frozenset(
        each.kind
        for each in alarms
        if each.channel == name or (each.kind == "temperature" and each.channel in housing)
    )


def assess_together(
    rotors: Sequence[Physics], frames: Sequence[Frame], alarms: Sequence[Finding]
) -> list[FrameReading]:
    """The rotors of one fan, each with its own part of a frame. They share one record.

    Every sensor hears every rotor, so all speeds are found first, and the rules see all sensors.
    """
    alarms = [each for each in alarms if each.witness != "model" and each.kind in _OF_A_SENSOR]
    record, span_s, parts = rotors[0].record, frames[0].span_s, list(zip(rotors, frames, strict=True))
    stops = [rotor.follow(frame).state == "stopped" for rotor, frame in parts]
    if all(stops) or any(rotor.channels for rotor, stopped in zip(rotors, stops, strict=True) if not stopped):
        record.count(all(stops), span_s)
    sensors: list[Sensor] = []
    for rotor, frame in parts:
        beside = filter(None, (each.as_other_rotor for each in rotors if each is not rotor))
        sensors += rotor.detect(frame, tuple(beside), alarms)
    sensors = explain(sensors)
    learning.note_frame(sensors, frames[0].end_s)
    readings = [rotor.conclude(frame, sensors, alarms) for rotor, frame in parts]
    if any(rotor.learns(frame) for rotor, frame in parts):
        record.learnt.age(span_s)
    return readings
