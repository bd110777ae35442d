"""The whole analysis: blocks of samples in, readings and alarm changes out.

    block ─ steps ─ sensor check ┬ resample ─ windows ─ entropy ─ model ─────────┬ conditions ─ alarms
                                 └ frames ─ speed ─ levels, spectra, baseline ───┤
    process values ─ temperatures, run command ──────────────────────────────────┘

Each witness says what it finds and what it finds absent: the sensor check for every step, the model for
every window, physics and the baseline for every frame. `Conditions` turns what persists into alarms.

It has no clock, thread or I/O. Blocks are first cut into steps of one size, so results depend neither
on how the samples arrive nor on how fast.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from edge.acquire.ring import Ring, pick_rows
from edge.acquire.source import Item
from edge.acquire.windows import Window, Windower
from edge.alarms.conditions import Conditions
from edge.alarms.verdicts import ModelWitness
from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.classifier import Classifier
from edge.diagnose.frames import Frame, FrameReading
from edge.diagnose.framing import Framer
from edge.diagnose.levels import with_alarms
from edge.diagnose.measure import Premeasured
from edge.diagnose.plant import Plant
from edge.diagnose.record import FanRecord
from edge.diagnose.rotors import Rotors
from edge.diagnose.sensors import OF_THE_SPECTRUM, SensorReading
from edge.diagnose.speed.search import first_speed_rpm
from edge.diagnose.stall_margin import StallMargin
from edge.records import (
    WINDOW,
    WINDOW_RATE_HZ,
    AlarmChange,
    Assessment,
    Block,
    Maintenance,
    ModuleFlag,
    Outage,
    ProcessValue,
    Samples,
    Witness,
)

STEP_S = WINDOW / WINDOW_RATE_HZ
SHORTEST_STEP = 256
FIRST_SPEED_S = 2.0
"""A model could alarm before the first frame, so the speed is sought once before that."""


@dataclass(frozen=True, slots=True)
class WindowReading:
    """All but the time is None for a window that cannot be believed; the verdict also without a model."""

    time_s: float
    entropy: Samples | None = None
    fault: str | None = None
    severity: str | None = None
    confidence: float | None = None

    @property
    def mvaape(self) -> float | None:
        return None if self.entropy is None else float(self.entropy[0])


Event = SensorReading | WindowReading | FrameReading | AlarmChange


class UnbrokenRun:
    """The state that lasts only until the next gap, so that no step, window or frame spans one.

    `windowed` are the accelerometers that windows are cut from. A window that starts before
    `doubted_until_s` holds samples from a doubted sensor or a quiet fan. `rpm` is the latest found.
    `cut_ahead` has the windows of each step, if another process has cut them already.
    """

    def __init__(self, first: Block, config: Config, model: Classifier | None) -> None:
        stream = first.stream
        self.first = self.latest = first
        self.step = max(round(STEP_S * stream.rate_hz), SHORTEST_STEP)
        self.steps = Ring(len(stream.channels), self.step, self.step)
        self.accelerometers = stream.rows("acceleration")
        self.nominal_rpm = config.machine.rpm or stream.rpm
        self.frames = Framer(first, config.analysis)
        self.start_windows(config, model)
        self.flags: dict[str, ModuleFlag] = {}
        self.sensors: SensorReading | None = None
        self.doubted_until_s = -1.0
        self.rpm: float | None = None
        self.speed_sought = model is None
        self.cut_ahead: deque[Sequence[Window]] = deque()

    @property
    def rest(self) -> Samples:
        """The samples after the last whole step."""
        return self.steps.latest(self.steps.written % self.step)

    def start_windows(self, config: Config, model: Classifier | None) -> None:
        """Cut windows for this model, from the next step on."""
        stream, stepped = self.first.stream, self.steps.written - self.steps.written % self.step
        rows = model.rows(stream, config.model.channels) if model else self.accelerometers
        self.windowed = [self.accelerometers.index(row) for row in rows]
        channels = tuple(stream.channels[row] for row in dict.fromkeys(rows))
        self.frames.start_windows(
            replace(stream, rate_hz=model.rate_hz, channels=channels) if model else None
        )
        self.windows = Windower(
            Block(replace(stream, rpm=self.nominal_rpm), self.first.start + stepped, self.latest.samples),
            rows,
            model.rate_hz if model else WINDOW_RATE_HZ,
            config.analysis.hop,
            config.machine.pulses_per_turn if model else None,
        )


class Pipeline:
    """`push` what a source gives, then `finish`. `active` are the alarms from before a restart."""

    def __init__(
        self,
        config: Config,
        channel_names: Sequence[str],
        model: Classifier | None = None,
        baseline: Baseline | None = None,
        active: Sequence[AlarmChange] = (),
        record: FanRecord | None = None,
    ) -> None:
        self._config, self._model = config, model
        self.model_witness = model and ModelWitness(model, config.analysis.hop / model.rate_hz)
        self._plant = Plant(config, channel_names)
        record = record or FanRecord()
        record.baseline = baseline or record.baseline
        self._rotors = Rotors(config, record, self._plant, active)
        witnesses: list[Witness] = ["sensors", "system", "physics", "baseline", "process"]
        witnesses += ["model"] if model else []
        new_names = [name for name in channel_names if name.casefold() not in record.sensors]
        self.conditions = Conditions(
            config.alarms, channel_names, witnesses, active, new_names, config.rotor_names
        )
        self._state = "unknown"
        self._note_doubted_sensors()
        self._run: UnbrokenRun | None = None
        self._offered: deque[Sequence[Window]] = deque()
        self._stall_margin = StallMargin()

    def push(self, item: Item) -> Iterator[Event]:
        """Samples, a time without any, a process value, a repair, or the daemon's own assessment."""
        match item:
            case Block():
                yield from self._block(item)
            case Outage():
                yield from self.finish()
                if not item.expected:
                    self._state = "unknown"
                    self.conditions.interrupt()
                yield from self._weigh(self._plant.advance(item.time_s))
            case Assessment():
                yield from self.conditions.weigh(item)
            case ProcessValue():
                self._plant.take(item)
            case Maintenance():
                for channel in self._config.housing_of(item.channel) if item.channel else (None,):
                    self._rotors.maintain(replace(item, channel=channel), self.conditions.findings)
                    yield from self.conditions.maintain(replace(item, channel=channel))

    def finish(self) -> Iterator[Event]:
        """End the run, and analyse what it has left over."""
        if run := self._run:
            self._run = None
            yield from self._step(run, run.rest, run.steps.written, last=True)

    def conclude(self, time_s: float, in_history: bool = False) -> None:
        """A recording has ended, so what was on its way to an alarm is decided now."""
        self._rotors.search_next()
        self.conditions.conclude(time_s, in_history)

    def reconfigure(self, config: Config) -> None:
        """Take new limits, bearings and delays, with no gap. Frames keep their length."""
        self._config = config
        self._plant.reconfigure(config)
        self.conditions.settings = config.alarms
        self._rotors.reconfigure(config)
        if run := self._run:
            run.nominal_rpm = config.machine.rpm or run.first.stream.rpm
            run.windows.set_speed(run.nominal_rpm, config.machine.pulses_per_turn)

    def believed(self, value: ProcessValue) -> ProcessValue:
        """The value, or one of bad quality if it cannot be true."""
        return self._plant.believed(value)

    def swap_model(self, model: Classifier, config: Config) -> None:
        """The next window is this model's. Frames and alarms go on."""
        if self._run:
            self._run.start_windows(config, model)
        self._model, self.model_witness = model, ModelWitness(model, config.analysis.hop / model.rate_hz)

    def offer(self, measured: Premeasured, windows: Iterable[Sequence[Window]] = ()) -> None:
        """Work that was done ahead: the next frame, and the windows of each step of the next run."""
        self._rotors.offer(measured)
        self._offered = deque(windows)

    def set_in_service(self, in_service: bool) -> None:
        self._rotors.set_in_service(in_service)

    def _block(self, block: Block) -> Iterator[Event]:
        if self._run and not block.follows(self._run.latest):
            yield from self.finish()
        if not (run := self._run):
            run = self._run = UnbrokenRun(block, self._config, self._model)
            run.cut_ahead, self._offered = self._offered, deque()
        run.latest = block
        run.flags |= block.flags
        for start, step in run.steps.push(block.samples):
            yield from self._step(run, step, start + run.step)
            run.flags = dict(block.flags)

    def _step(self, run: UnbrokenRun, step: Samples, end: int, last: bool = False) -> Iterator[Event]:
        """The sensors are checked first, so that nothing is diagnosed from a broken one."""
        end_s = run.first.stream.time_s(run.first.start + end)
        yield from self._weigh(self._plant.advance(end_s))
        if step.shape[1] >= SHORTEST_STEP:
            yield from self._check_sensors(run, step, end_s)
        if run.sensors is None:
            return
        rpm = self._model_rpm(run)
        for window in run.cut_ahead.popleft() if run.cut_ahead else run.windows.push(step, last, rpm):
            yield from self._classify(run, window)
        for frame in run.frames.push(step, run.sensors, self._plant, last):
            yield from self._diagnose(run, frame)
        for jump in self._rotors.jumps(run.frames, run.sensors):
            yield from self.conditions.raise_at_once(jump, end_s)

    def _check_sensors(self, run: UnbrokenRun, step: Samples, end_s: float) -> Iterator[Event]:
        reading, assessment = self._rotors.check_sensors(
            pick_rows(step, run.accelerometers), run.first.stream, end_s, run.flags
        )
        run.sensors = reading = reading.with_conditions(self._doubted)
        if reading.all_quiet or not all(reading.channels[each].trusted for each in run.windowed):
            run.doubted_until_s = end_s
        yield reading
        yield from self._weigh(assessment)

    def _model_rpm(self, run: UnbrokenRun) -> float | None:
        """The speed for a model's features, where it is not the nominal one that it was trained with."""
        if not run.speed_sought and (samples := run.frames.latest(FIRST_SPEED_S)) is not None:
            run.speed_sought = True
            run.rpm = run.rpm or first_speed_rpm(samples, run.first.stream, self._config)
        return None if run.rpm and run.nominal_rpm and abs(run.rpm / run.nominal_rpm - 1) < 0.02 else run.rpm

    def _classify(self, run: UnbrokenRun, window: Window) -> Iterator[Event]:
        """A window gives entropy, and with a model a verdict."""
        verdict = None
        if window.start_s + 1e-6 < run.doubted_until_s or not window.valid:
            yield WindowReading(window.end_s)
        else:
            run.frames.note(window)
            if self._model and self._state != "stopped" and self._model.reaches(window.rpm):
                verdict = self._model.classify(window)
            fields = (verdict.fault, verdict.severity, verdict.confidence) if verdict else ()
            yield WindowReading(window.end_s, window.entropy, *fields)
        if self.model_witness:
            # No model was trained at every speed that a fan passes while it changes speed.
            steady = self._state != "changing"
            yield from self._weigh(
                self.model_witness.assess(verdict, window.end_s, steady, self._rotors.severity)
            )

    def _diagnose(self, run: UnbrokenRun, frame: Frame) -> Iterator[Event]:
        """A frame gives speed, levels, and the findings of physics and the baseline."""
        reading = self._rotors.assess(frame, self.conditions.findings)
        self._state, run.rpm = "stopped" if reading.partly_stopped else reading.state, reading.rpm or None
        if gap := self._model_gap(run, reading):
            reading = replace(reading, not_assessed=(*reading.not_assessed, gap))
        reading = self._stall_margin.assess(reading, self._config, self.conditions.findings)
        changes = [change for assessment in reading.assessments for change in self._weigh(assessment)]
        self._note_doubted_sensors()
        if self.model_witness:
            self.model_witness.hear(reading.assessments, self.conditions.findings)
        yield with_alarms(reading, self.conditions.findings)
        yield from changes

    def _model_gap(self, run: UnbrokenRun, reading: FrameReading) -> str | None:
        """Why the model cannot judge a fan that runs."""
        if not self._model or reading.state == "stopped":
            return None
        if reading.partly_stopped:
            return "the model: it judges only while every rotor runs"
        covered = self._model.covers(reading.rpm or run.nominal_rpm)
        return None if covered else f"the model: it was trained only for {self._model.speeds_text}"

    def _note_doubted_sensors(self) -> None:
        found = (each for each in self.conditions.findings if each.severity in OF_THE_SPECTRUM)
        self._doubted = {each.channel: each.severity for each in found}

    def _weigh(self, assessment: Assessment | None) -> list[AlarmChange]:
        return self.conditions.weigh(assessment) if assessment else []
