"""What an analyst would make of one frame: speed, levels, bearings, rotor, and change from the baseline."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from edge.config import Config
from edge.diagnose import bearings, rotor
from edge.diagnose.baseline import Baseline, Departure
from edge.diagnose.casebook import Casebook
from edge.diagnose.change import ChangeWatch
from edge.diagnose.channel import Measured, measure
from edge.diagnose.drivetrain import Drivetrain, drivetrain
from edge.diagnose.frames import Frame, FrameReading, Levels
from edge.diagnose.limits import lowest_hz, velocity_limits
from edge.diagnose.orders import Orders, read_orders
from edge.diagnose.speed import Heard, Speed, SpeedWatch, near_comb
from edge.dsp.envelope import BAND_HZ, Modulation, modulation
from edge.dsp.levels import FEWEST_CYCLES
from edge.records import Line

LOWEST_ENVELOPE_RATE_HZ = 2000.0
MONITOR_KINDS = frozenset({"sensor", "daq", "storage", "stopped"})


@dataclass
class _Work:
    """What has been made of a frame so far."""

    frame: Frame
    speed: Speed
    book: Casebook = field(default_factory=lambda: Casebook("physics"))
    trains: dict[str, Drivetrain] = field(default_factory=dict)
    lines: dict[str, bearings.Lines] = field(default_factory=dict)
    gaps: dict[str, list[str]] = field(default_factory=dict)

    def cannot(self, what: str, channel: str | None = None) -> None:
        """`what` has `{}` where the channels it holds for are to be named."""
        self.gaps.setdefault(what, []).extend([channel] if channel else [])


class Physics:
    def __init__(self, config: Config, baseline: Baseline | None = None) -> None:
        self._config = config
        self._limits = velocity_limits(config.machine)
        self._speed = SpeedWatch(config.machine)
        self._change = ChangeWatch(config, baseline or Baseline())
        # Enough frames that one blow cannot fall in all of them.
        self._confirmations = math.ceil(config.analysis.frame_s / config.analysis.frame_hop_s) + 1

    def assess(self, frame: Frame, standing: frozenset[str]) -> FrameReading:
        """`standing` are the kinds now in alarm."""
        low_hz = lowest_hz(self._config.machine.rpm or frame.stream.rpm)
        channels = measure(frame, low_hz)
        trusted = [channel for channel in channels if not channel.clipped]
        level = max((channel.rms for channel in channels), default=0.0)
        heard = Heard([c.spectrum for c in channels], level, all(c.calibrated for c in channels))
        work = _Work(frame, self._speed.follow(frame, heard))
        for health in frame.sensors:
            if not health.trusted:
                work.cannot(f"{{}}: the sensor is {health.condition.replace('_', '-')}", health.channel)
        self._state(work)

        change = Casebook("baseline")
        compared: set[str] = set()
        if work.speed.state in ("steady", "unknown"):
            self._bearings(work, trusted)
            orders = {channel.name: self._orders(work, channel) for channel in trusted}
            features = self._change.features(frame, trusted, orders)
            growth = self._change.assess(change, work.speed, trusted, features)
            compared = set(growth)
            for channel in trusted:
                self._rotor(work, channel, orders[channel.name], growth.get(channel.name, {}))
            if why := self._change.why_not(work.speed, trusted, growth):
                work.cannot(f"change from the baseline: {why}")
        if work.speed.state != "stopped":
            for channel in channels:
                self._velocity(work, channel, low_hz)
        if work.speed.state in ("steady", "unknown"):
            sound = not (work.book.findings or change.findings or standing - MONITOR_KINDS)
            self._change.learn(frame, work.speed, trusted, features, sound)
        return self._reading(work, channels, change, compared)

    def _state(self, work: _Work) -> None:
        speed, book = work.speed, work.book
        if speed.state == "stopped":
            work.cannot("the machine: it is stopped")
            # Of a fan that has merely gone quiet, the sensor check has said all there is to say.
            if speed.note:
                book.report("stopped", None, 1, speed.note)
            return
        if speed.hz or speed.state == "unknown":
            book.rule_out(["stopped"], None)
        if speed.note:
            work.cannot(speed.note)
        if speed.state == "changing":
            work.cannot("bearings, rotor and baseline: the speed is changing")
        elif not speed.hz:
            work.cannot("bearings and rotor: no speed; give --rpm or machine.rpm")

    def _bearings(self, work: _Work, channels: list[Measured]) -> None:
        if not (fan_hz := work.speed.hz):
            return
        envelopes: dict[str, Modulation] = {}
        for channel in channels:
            name, spectrum = channel.name, channel.spectrum
            train = work.trains[name] = drivetrain(self._config, name, fan_hz)
            if train.shaft_hz < bearings.FEWEST_TURNS * spectrum.step_hz:
                work.cannot(f"bearings on {{}}: under {bearings.FEWEST_TURNS} turns of signal", name)
            elif 2 * spectrum.top_hz < max(LOWEST_ENVELOPE_RATE_HZ, 50 * train.shaft_hz):
                work.cannot("bearings on {}: the sample rate is too low for an envelope", name)
            else:
                width_hz = max(BAND_HZ, 7 * train.defects_hz.get("inner_race", 0))
                envelopes[name] = modulation(spectrum, width_hz, work.speed.warp)
        if envelopes and not work.speed.measured:
            self._speed_from_envelopes(work, list(envelopes.values()), fan_hz)
        for name, envelope in envelopes.items():
            lines = work.lines[name] = bearings.find_lines(envelope)
            train = work.trains[name]
            for kind in bearings.assess_bearing(work.book, name, envelope, lines, train, work.speed.measured):
                work.cannot(f"{kind} on {{}}: its line is hidden by another, or beyond the band", name)
            if ("anomaly", name) in work.book.absent and all(f.channel != name for f in work.book.findings):
                work.book.rule_out(["other_fault"], name)

    def _speed_from_envelopes(self, work: _Work, envelopes: list[Modulation], fan_hz: float) -> None:
        """A well balanced shaft may show nowhere else."""
        length = min(each.power.shape[1] for each in envelopes)
        prominence = np.vstack([(each.power / each.floor)[:, :length] for each in envelopes]).max(axis=0)
        comb = near_comb(prominence, envelopes[0].step_hz, fan_hz, self._config.machine)
        if comb and {1, 2} & set(comb.harmonics):
            work.speed = replace(work.speed, state="steady", hz=comb.hz, measured=True)
            work.trains = {name: drivetrain(self._config, name, comb.hz) for name in work.trains}

    def _orders(self, work: _Work, channel: Measured) -> Orders | None:
        if not (train := work.trains.get(channel.name)):
            return None
        if not work.speed.measured:
            work.cannot("rotor and fan: the shaft's lines were not found, so its speed is taken as given")
            return None
        orders = read_orders(channel.spectrum, 1000 * channel.scale, train, work.speed.drift)
        if not orders or not channel.velocity:
            work.cannot("rotor and fan on {}: too little signal", channel.name)
            return None
        return orders

    def _rotor(
        self, work: _Work, channel: Measured, orders: Orders | None, growth: dict[str, Departure]
    ) -> None:
        if not orders or not channel.velocity:
            return
        name, book = channel.name, work.book
        rattled = any(finding.kind in (*bearings.KINDS, "anomaly") for finding in book.findings)
        limits = self._limits.mm_s if channel.calibrated else None
        scene = rotor.Scene(name, work.trains[name], orders, channel.velocity, limits, growth, rattled)
        rotor.assess_rotor(book, scene)
        rotor.assess_gears(book, scene, 1000 * channel.rms, work.lines.get(name))
        if not limits and "1× line" not in growth:
            work.cannot("rotor and fan on {}: no unit and no baseline", name)
            if self._change.empty:  # so that an alarm does not outlive the baseline it rested on
                book.rule_out(rotor.KINDS, name)

    def _velocity(self, work: _Work, channel: Measured, low_hz: float) -> None:
        name, velocity, limits = channel.name, channel.velocity, self._limits
        if not channel.calibrated:
            return work.cannot("velocity on {}: the unit is not g or m/s2; give --unit", name)
        if velocity is None:
            needs = f"{FEWEST_CYCLES / low_hz:g} s of signal at {20 * low_hz:g} Hz or more"
            return work.cannot(f"velocity on {{}}: it needs {needs}", name)
        for kind, limit in (("velocity", limits.mm_s.alarm), ("velocity_shutdown", limits.mm_s.shutdown)):
            if channel.clipped and velocity < limit:
                continue
            if work.book.weigh(kind, name, velocity / limit):
                line = _largest_line(channel, work.trains.get(name), low_hz)
                evidence = (
                    f"Velocity is {'at least ' * channel.clipped}{velocity:.1f} mm/s RMS, against {limit:g}"
                    f" ({limits.source}). The largest line is at {line.hz:.1f} Hz: {line.name}."
                )
                work.book.report(kind, name, velocity / limit, evidence, [line])
        return None

    def _reading(
        self, work: _Work, channels: list[Measured], change: Casebook, compared: set[str]
    ) -> FrameReading:
        frame, speed = work.frame, work.speed
        levels = {each.name: Levels(each.name) for each in frame.stream.accelerometers}
        for channel in channels:
            train = work.trains.get(channel.name)
            levels[channel.name] = channel.levels(self._limits, train.markers if train else ())
        known = speed.measured or speed.state in ("steady", "stopped")
        return FrameReading(
            frame,
            speed.state,
            60 * speed.hz if known and speed.hz is not None else None,
            tuple(levels.values()),
            tuple(book.close(frame.end_s, frame.span_s, self._confirmations) for book in (work.book, change)),
            tuple(what.replace("{}", ", ".join(names)) for what, names in work.gaps.items()),
            tuple(self._limits.mm_s),
            *self._change.standing(frame, speed),
            examined=frozenset(compared | work.lines.keys()),
        )


def _largest_line(channel: Measured, train: Drivetrain | None, low_hz: float) -> Line:
    spectrum = channel.spectrum
    bins = np.arange(int(low_hz / spectrum.step_hz), int(min(1000, spectrum.top_hz) / spectrum.step_hz))
    hz = float(bins[np.argmax(spectrum.power[bins] / bins**2)]) * spectrum.step_hz
    name = train and train.name_of(hz, spectrum.step_hz + 0.002 * hz)
    return Line(name or "not identified", hz, "velocity")
