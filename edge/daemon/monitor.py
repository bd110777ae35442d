"""The worker: takes a source through the pipeline to the journal, and from there to every output."""

import gc
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import Protocol

import structlog

from edge.acquire.clock import Clock
from edge.acquire.source import Item, Source
from edge.alarms.events import AlarmEvent
from edge.config import Config
from edge.config.loading import log_corrections
from edge.daemon.intake import Intake
from edge.daemon.notify import SystemdNotifier
from edge.daemon.outputs import OUTPUTS
from edge.daemon.reader import SILENT, item_time_s, read_live
from edge.daemon.reload import ConfigFile, describe_changes, judging_settings, reloaded_model
from edge.daemon.resonances import ResonanceWatch
from edge.daemon.warmup import warm_up
from edge.diagnose.classifier import Classifier
from edge.diagnose.frames import FrameReading
from edge.diagnose.sensors import SensorReading
from edge.outputs import Context
from edge.pipeline import Event as PipelineEvent
from edge.pipeline import Pipeline, WindowReading
from edge.records import (
    WINDOW_RATE_HZ,
    AlarmChange,
    Assessment,
    Block,
    Finding,
    Maintenance,
    Outage,
    ProcessValue,
    Role,
)
from edge.status import Status
from edge.store import control, requests
from edge.store.baseline import StoredBaseline
from edge.store.capture_request import CAPTURE_WITHIN_S, requested_options
from edge.store.folder import claim
from edge.store.history import History
from edge.store.journal import Journal
from edge.store.maintenance import WORK, LogEntry
from edge.store.wear import StoredRecord

log = structlog.get_logger()

TICK_S = 1.0


class Display(Protocol):
    """Whoever started the daemon, and wants to see what it finds."""

    def reading(self, reading: WindowReading | FrameReading) -> None: ...

    def alarm(self, alarm: AlarmEvent, time_s: float) -> None: ...


class _Timer:
    """A timer that counts the stream's time.

    It also fires by the clock, so that a slow replay does not look hung.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._due_s = self._overdue_s = 0.0

    def due(self, time_s: float, at_once: bool) -> bool:
        now_s = time.monotonic()
        if due := at_once or time_s >= self._due_s or now_s > self._overdue_s:
            self._due_s, self._overdue_s = time_s + self._period_s, now_s + 2 * self._period_s
        return due


class Monitor:
    """Holds the state folder and its `outputs` from its construction until `close`."""

    def __init__(
        self,
        config: Config,
        source: Source,
        model: Classifier | None,
        folder: Path,
        role: Role,
        display: Display,
        config_file: ConfigFile | None = None,
    ) -> None:
        self._config, self._source, self._display = config, source, display
        self._config_file, self._model = config_file, model
        self._clock, self._intake = Clock(), Intake(source.live)
        self._window: WindowReading | None = None
        self._sensors: SensorReading | None = None
        self._frame: FrameReading | None = None
        self._process: dict[object, ProcessValue] = {}
        self._time_s = self._ticked_s = 0.0
        names, rows = source.channel_names, [row for row in OUTPUTS if row.wanted(config)]
        with ExitStack() as stack:
            stack.enter_context(claim(folder, role))
            outboxes = [row.name for row in rows if row.outbox]
            self._journal = stack.enter_context(closing(Journal(folder, config, role, outboxes)))
            self.context = context = Context(config, role, self._journal, names)
            answer = partial(requests.answer, self._journal, context.state)
            context.control_problem = stack.enter_context(control.listen(folder, answer))
            self._log = self._journal.log
            self._journal.note("channels", list(names))
            self._log_settings()
            self._history = stack.enter_context(closing(History(folder, config, context.tags)))
            self._resonances = stack.enter_context(closing(ResonanceWatch(folder, config)))
            self._baseline = StoredBaseline(folder, config)
            stack.callback(self._baseline.sync)
            self._stored_record = StoredRecord(folder)
            stack.callback(self._stored_record.save)
            # Compiling holds up other threads, so it is done before any output starts.
            warm_up(config, names, model)
            self.outputs = context.outputs
            for row in rows:
                self.outputs[row.name] = stack.enter_context(closing(row.open(context)))
            self.outputs["history"] = self._history
            self._timers = {name: _Timer(output.period_s) for name, output in self.outputs.items()}
            self._ticker = _Timer(TICK_S)
            active = self._journal.active_conditions()
            self._pipeline = Pipeline(
                config, names, model, self._baseline.baseline, active, self._stored_record.record
            )
            # A full collection over the libraries' objects would hold up an alarm for 100 ms.
            gc.freeze()
            stack.callback(gc.unfreeze)
            self.close = stack.pop_all().close

    def run(self, stop: Event) -> None:
        """Run until the source ends or `stop` is set."""
        source, notifier = self._source, SystemdNotifier()
        notifier.send("READY=1")
        for item in read_live(source, self._clock, stop) if source.live else source.read(stop):
            if not self._clock.started:
                self._clock.steer(item_time_s(item), time.time())
            for each in (*self.context.take_values(self._time_s), item):
                self._take(each)
            self._report(at_once=isinstance(item, Outage))
            if not (isinstance(item, Outage) and item.reason == SILENT):
                notifier.progress()
        notifier.send("STOPPING=1")
        if self._clock.started:
            self._handle(self._pipeline.finish())
            self._report(at_once=True)

    def _take(self, item: Item) -> None:
        self._time_s = max(self._time_s, item_time_s(item))
        if isinstance(item, Block | Outage):
            self._intake.note(item)
        if isinstance(item, Block):
            self._history.add_block(item, self._utc_s())
            self._resonances.add_block(item, self._utc_s())
        if isinstance(item, ProcessValue):
            self._process[item.name, item.channel] = self._pipeline.believed(item)
            self._history.add_value(item)
        self._handle(self._pipeline.push(item))
        if isinstance(item, Outage):
            self._window = self._sensors = self._frame = None

    def _handle(self, events: Iterable[PipelineEvent]) -> None:
        for event in events:
            match event:
                case SensorReading():
                    self._sensors = event
                case WindowReading():
                    self._window = event
                    self._display.reading(event)
                case FrameReading():
                    self._frame = event
                    self._resonances.add_reading(event)
                    self._journal.set_running(event.state != "stopped")
                    self._display.reading(event)
                case AlarmChange():
                    displaced = self._journal.end_tests([event.kind])
                    alarm = self._journal.record(event, self._clock.utc_s(event.time_s))
                    self._announce([*displaced, alarm], event.time_s)

    def _announce(self, alarms: Iterable[AlarmEvent], time_s: float) -> None:
        for alarm in alarms:
            status = self._status()
            for output in self.outputs.values():
                output.alarm(alarm, status)
            self._display.alarm(alarm, time_s)

    def _report(self, at_once: bool) -> None:
        """Do what is due after an item of the source."""
        if ticked := self._ticker.due(self._time_s, at_once):
            self._tick()
        elif self._journal.has_requests:
            self._announce(self._journal.poll(self._utc_s()), self._time_s)
        due = [name for name, timer in self._timers.items() if timer.due(self._time_s, at_once)]
        if ticked or due:
            update = self.context.update(self._status())
            for name in due:
                self.outputs[name].publish(update)

    def _tick(self) -> None:
        """Take in the commands and values from outside, and raise the monitor's own alarms."""
        span_s, self._ticked_s = self._time_s - self._ticked_s, self._time_s
        if self._config_file:
            self._config_file.poll(self._config, self._reload)
        self._baseline.sync()
        self._stored_record.sync()
        for entry in self._log.waiting():
            self._act_on(entry)
        self._announce(self._journal.poll(self._utc_s()), self._time_s)
        self._pipeline.set_in_service(not self._journal.out_of_service)
        status = self._status()
        problems = {"daq": self._intake.fault(self._time_s), "storage": status.storage_problem}
        findings = tuple(Finding(kind, kind, "system", why) for kind, why in problems.items() if why)
        working = {"daq": status.daq_ok, "storage": not status.storage_problem}
        absent = frozenset((kind, None) for kind in working if working[kind])
        self._handle(self._pipeline.push(Assessment("system", self._time_s, span_s, findings, absent)))

    def _act_on(self, entry: LogEntry) -> None:
        if entry.kind in WORK:
            self._take(Maintenance(self._time_s, entry.kind, entry.channel))
            self._baseline.sync()
            self._stored_record.save()
        elif entry.kind == "capture" and time.time() - entry.utc_s < CAPTURE_WITHIN_S:
            options = requested_options(self._journal.folder, entry)
            self._history.capture_now(entry.utc_s, self._status(), options)

    def _reload(self, config: Config) -> None:
        model, old = reloaded_model(config, self._model, self._source), self._model
        if model and not (old and old.identity == model.identity and config.model == self._config.model):
            self._pipeline.swap_model(model, config)
            self._model = model
        log_corrections(config)
        self._pipeline.reconfigure(config)
        self._config = config
        self._journal.configure(config)
        self._history.configure(config)
        self._resonances.configure(config)
        log.info("reloaded the configuration", changes=self._log_settings() or "none")

    def _log_settings(self) -> str:
        """Enter what has changed since the last run or reload."""
        before, now = self._journal.recall("settings"), judging_settings(self._config, self._model)
        if changes := "" if before is None else describe_changes(before, now):
            self._log.add_when_possible(LogEntry(time.time(), "settings_changed", changes))
        self._journal.note("settings", now)
        return changes

    def _utc_s(self) -> float:
        return self._clock.utc_s(self._time_s)

    def _status(self) -> Status:
        analysis, now_s = self._config.analysis, self._time_s
        oldest_s = now_s - analysis.frame_s - max(analysis.frame_hop_s, analysis.hop / WINDOW_RATE_HZ)
        window, sensors, frame = self._window, self._sensors, self._frame
        stores, file = (
            (self._journal, self._history, self._baseline, self._stored_record, self._log),
            self._config_file,
        )
        witness, fresh = self._pipeline.model_witness, bool(window and window.time_s >= oldest_s)
        return Status(
            self._utc_s(),
            window if fresh else None,
            sensors if sensors and sensors.time_s >= oldest_s else None,
            frame if frame and frame.time_s >= oldest_s else None,
            self._intake.gaps,
            now_s,
            tuple(self._process.values()),
            daq_problem=self._intake.outage.reason if self._intake.outage else self._intake.fault(now_s),
            storage_problem=next(filter(None, (store.problem for store in stores)), None),
            clock_problem=self._clock.problem,
            config_problem=file.problem if file else None,
            config_changed=bool(file and file.changed),
            model=witness.status(now_s, fresh) if witness else None,
        )
