"""The output that keeps trends and captures. The worker hands things over and never waits for the disk."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import cast

import numpy as np
import structlog

from edge.alarms.events import AlarmEvent
from edge.config import Config
from edge.config.kinds import KINDS
from edge.records import Block, ProcessValue, Samples, Stream
from edge.status import Status
from edge.store import captures
from edge.store.archive import Archive
from edge.store.capture_request import LONGEST_S, CaptureOptions
from edge.store.captures import MANUAL, ROUTINE, Notes
from edge.store.long_capture import LongCapture
from edge.tags import Snapshot, Tag, Update

log = structlog.get_logger()

USUAL_BEFORE_BYTES = 20e6
"""The limit on the signal from before an alarm. With very many fast channels, a capture gets shorter."""
MOST_BEFORE_BYTES = 48e6
"""The larger limit that applies when a capture must reach back to where the condition began."""
MOST_AFTER_BYTES = 10e6
"""The limit on the signal from after an alarm."""
MOST_WAITING_BYTES = 128e6
WRITE_EVERY_S, MOST_SNAPSHOTS = 5.0, 600
RETRY_S = 60.0
LONG_CAPTURE_SHARE = 0.25
"""The most of the quota that one long capture may take, so that it leaves room for alarms' evidence."""
LONGEST_GAP_S = 5.0
"""A long capture ends when no samples have come for this long."""
MOST_VALUES = 10_000
# The writer waits this long after an alarm, so that the MQTT sender gets the processor and the disk first.
HEAD_START_S = 0.05
# The alarms whose beginning shows in the signal.
_WITH_ONSET = KINDS.keys() - {"unwatched", "temperature", "stall_margin"}


@dataclass
class _Open:
    """An alarm's capture that is still taking in what came after."""

    path: Path
    kind: str
    blocks: list[Block]
    offset_s: float
    notes: Notes
    until_utc_s: float


class History:
    """`problem` says why history is not being kept. No storage failure makes a method raise."""

    def __init__(self, folder: Path, config: Config, tags: Sequence[Tag]) -> None:
        self._folder, self._settings, self._frame_s = folder, config.history, config.analysis.frame_s
        self.period_s = config.mqtt.publish_s
        self._archive = Archive(folder, tags, config.history.quota_mb * 1e6)
        self._writer = ThreadPoolExecutor(1, "history")
        self._waiting: deque[tuple[Future[None], int]] = deque()
        self._taken_bytes = 0
        self._too_slow = False
        self.configure(config)
        self._recent: deque[Block] = deque()
        self._values: deque[ProcessValue] = deque(maxlen=MOST_VALUES)
        self._earlier_values: dict[object, ProcessValue] = {}
        self._offset_s = 0.0
        self._open: list[_Open] = []
        self._long: LongCapture | None = None
        self._snapshots: list[Snapshot] = []
        self._written_s = -math.inf
        routine = [each.utc_s for each in captures.listed(folder) if each.kind == ROUTINE]
        self._unsteady_utc_s = -math.inf
        self._routine_utc_s = max(routine, default=-math.inf)

    @property
    def problem(self) -> str | None:
        return "history is being lost: the disk is too slow" if self._too_slow else self._archive.problem

    def configure(self, config: Config) -> None:
        # An alarm comes its on-delay, and at worst two frames, after its condition began.
        delays_s = (config.alarms.on_delay_s.get(name, KINDS[name].on_delay_s) for name in _WITH_ONSET)
        self._delay_s = max(delays_s) + 2 * self._frame_s

    def add_block(self, block: Block, utc_s: float) -> None:
        """Keep raw samples, the last of which was taken at `utc_s`, in case an alarm wants them."""
        stream, recent = block.stream, self._recent
        with np.errstate(over="ignore"):
            # Single precision holds all that a 24-bit converter gives.
            samples = cast(Samples, block.samples.astype(np.float32))
        # Numbered from the start of the run, so that one recording or DAQ task joins on to the last.
        kept = Block(stream, round(stream.origin_s * stream.rate_hz) + block.start, samples)
        if recent and not _continues(recent[-1], kept):
            self._finish(math.inf)
            recent.clear()
        recent.append(kept)
        oldest = kept.end - max(
            _samples(stream, self._settings.before_s + self._delay_s, USUAL_BEFORE_BYTES),
            _samples(stream, self._delay_s, MOST_BEFORE_BYTES),
        )
        while recent[0].end <= oldest:
            recent.popleft()
        self._offset_s = utc_s - kept.end / stream.rate_hz
        self._taken_bytes += samples.nbytes
        for each in self._open:
            if kept.start / stream.rate_hz + each.offset_s < each.until_utc_s:
                each.blocks.append(kept)
        if long := self._long:
            if kept.start < long.end:
                self._later(long.write, kept)
            if kept.end >= long.end:
                self._finish_long(long)

    def add_value(self, value: ProcessValue) -> None:
        """Keep a process value for as long as the samples beside it, and the last one before those."""
        self._values.append(value)
        if self._long and len(self._long.values) < 10 * MOST_VALUES:
            self._long.values.append(value)
        kept = [each.blocks[0] for each in self._open] + list(islice(self._recent, 1))
        oldest_s = min((block.start / block.stream.rate_hz for block in kept), default=value.time_s)
        while self._values and self._values[0].time_s < oldest_s:
            earlier = self._values.popleft()
            self._earlier_values[earlier.name, earlier.channel] = earlier

    def publish(self, update: Update) -> None:
        snapshot = update.snapshot
        self._snapshots.append(snapshot)
        if len(self._snapshots) >= MOST_SNAPSHOTS or time.monotonic() - self._written_s >= WRITE_EVERY_S:
            self._write_trends()
        self._finish(snapshot.utc_s)
        interval_s = RETRY_S if self._archive.capture_problem else self._settings.routine_h * 3600
        if abs(snapshot.utc_s - self._routine_utc_s) >= interval_s:
            self._take_routine(update)

    def alarm(self, event: AlarmEvent, status: Status) -> None:
        """An alarm that is raised or has worsened takes a capture.

        What came before is written at once, in case the power fails next, and again with what came after.
        """
        if event.change == "updated":
            for each in self._open:
                if each.kind == event.kind and (notes := notes_on(status, self._frame_s)).found:
                    each.notes = notes
        elif (
            event.change in ("raised", "worsened")
            and event.kind != "storage"
            and event.test_until_s is None
            and self._recent
        ):
            stream = self._recent[-1].stream
            after_s = _samples(stream, self._settings.after_s, MOST_AFTER_BYTES) / stream.rate_hz
            path = captures.path_for(self._folder, event.utc_s, event.kind, event.id)
            notes = notes_on(status, self._frame_s)
            opened = _Open(path, event.kind, list(self._recent), self._offset_s, notes, event.utc_s + after_s)
            self._open.append(opened)
            self._write_capture(path, opened.blocks, self._offset_s, notes)

    def capture_now(self, requested_utc_s: float, status: Status, options: CaptureOptions) -> None:
        """Take a capture on request, if the signal is still arriving.

        Only one long capture is made at a time.
        """
        if not (self._recent and status.daq_ok):
            return
        path, notes = (
            captures.path_for(self._folder, requested_utc_s, MANUAL),
            notes_on(status, self._frame_s),
        )
        if options.seconds is None:
            self._write_capture(path, self._latest()[1], self._offset_s, notes, options.properties)
        elif not self._long:
            first, most_bytes = self._recent[-1], LONG_CAPTURE_SHARE * self._settings.quota_mb * 1e6
            count = _samples(first.stream, min(options.seconds, LONGEST_S), most_bytes)
            self._long = long = LongCapture(path, first, count, notes)
            long.values += [*self._earlier_values.values(), *self._values]
            start_utc_s = self._offset_s + long.stream.time_s(long.start)
            self._writer.submit(long.open, self._archive, start_utc_s, options.properties)
            self._writer.submit(long.write, first)

    def close(self) -> None:
        self._finish(math.inf)
        self._write_trends()
        self._writer.shutdown()
        self._archive.close()

    def _take_routine(self, update: Update) -> None:
        """Take a routine capture, if the signal is unbroken and the fan has run steadily all through it."""
        snapshot = update.snapshot
        state, rpm, daq_ok = (snapshot.values[name][0] for name in ("state", "rpm", "daq_ok"))
        if not (self._recent and daq_ok) or state in ("stopped", "changing"):
            self._unsteady_utc_s = snapshot.utc_s
        if state is None or snapshot.utc_s - self._unsteady_utc_s < self._settings.before_s:
            return
        start, blocks = self._latest()
        if blocks[0].start <= start and all(a.end == b.start for a, b in pairwise(blocks)):
            self._routine_utc_s = snapshot.utc_s
            notes = replace(
                notes_on(update.status, self._frame_s), rpm=rpm if isinstance(rpm, float) else None
            )
            self._write_capture(
                captures.path_for(self._folder, snapshot.utc_s, ROUTINE), blocks, self._offset_s, notes
            )

    def _latest(self) -> tuple[int, list[Block]]:
        """The sample at which the last `before_s` began, and the blocks since."""
        last = self._recent[-1]
        start = last.end - _samples(last.stream, self._settings.before_s, USUAL_BEFORE_BYTES)
        return start, [block for block in self._recent if block.end > start]

    def _finish(self, utc_s: float) -> None:
        for each in self._open:
            if each.until_utc_s <= utc_s:
                self._write_capture(each.path, each.blocks, each.offset_s, each.notes)
        self._open = [each for each in self._open if each.until_utc_s > utc_s]
        if long := self._long:
            latest_utc_s = self._offset_s + long.stream.time_s(self._recent[-1].end)
            if utc_s - latest_utc_s > LONGEST_GAP_S:
                self._finish_long(long)

    def _finish_long(self, long: LongCapture) -> None:
        self._long, time_s = None, long.stream.time_s
        self._writer.submit(long.write, _values_within(long.values, time_s(long.start), time_s(long.end)))

    def _write_capture(
        self,
        path: Path,
        blocks: list[Block],
        offset_s: float,
        notes: Notes,
        properties: Mapping[str, str] | None = None,
    ) -> None:
        stream = replace(blocks[-1].stream, origin_s=0.0, rpm=notes.rpm or blocks[-1].stream.rpm)
        joined = [Block(stream, block.start, block.samples) for block in blocks]
        start_s, end_s = stream.time_s(joined[0].start), joined[-1].end_s
        values = _values_within([*self._earlier_values.values(), *self._values], start_s, end_s)
        self._later(self._archive.add_capture, path, joined, offset_s + start_s, notes, values, properties)

    def _write_trends(self) -> None:
        snapshots, self._snapshots, self._written_s = self._snapshots, [], time.monotonic()
        if snapshots:
            self._later(self._archive.add_trends, snapshots)

    def _later(self, job: Callable[..., None], *arguments: object) -> None:
        """Queue a job. Each holds signal in memory, so the queue is limited in case the disk hangs."""
        while self._waiting and self._waiting[0][0].done():
            if error := self._waiting.popleft()[0].exception():
                log.error("history was not written", exc_info=error)
        self._too_slow = bool(self._waiting) and self._taken_bytes - self._waiting[0][1] > MOST_WAITING_BYTES
        if not self._too_slow:
            self._waiting.append(
                (
                    self._writer.submit(_run_at, time.monotonic() + HEAD_START_S, job, *arguments),
                    self._taken_bytes,
                )
            )


def notes_on(status: Status, frame_s: float) -> Notes:
    sensors = (
        {health.channel: health.condition for health in status.sensors.channels} if status.sensors else {}
    )
    if (reading := status.frame) is None:
        return Notes(status.utc_s, frame_s, sensors=sensors)
    findings = [finding for assessment in reading.assessments for finding in assessment.findings]
    found = {
        levels.channel: lines
        for levels in reading.levels
        if (lines := tuple(line for f in findings if f.channel == levels.channel for line in f.lines))
    }
    entropy = reading.frame.entropy
    return Notes(
        status.utc_s - (status.time_s - reading.time_s),
        frame_s,
        reading.rpm,
        sensors,
        {levels.channel: levels.markers for levels in reading.levels},
        found,
        reading.velocity_limits_mm_s,
        () if entropy is None else tuple(entropy.tolist()),
        tuple(tuple(curve.tolist()) for curve in reading.entropy_band or ()),
        {f"{each.channel}/{name}": limits for each in reading.levels for name, limits in each.limits.items()},
        {f"{each.channel}/{name}": usual for each in reading.levels for name, usual in each.usual.items()},
        {each.channel: captures.Average.of(each.averaged) for each in reading.levels if each.averaged},
    )


def _values_within(values: Sequence[ProcessValue], start_s: float, end_s: float) -> list[ProcessValue]:
    """Timed from `start_s`. Those that were still valid then come first, with what was left of their time."""
    before = {(value.name, value.channel): value for value in values if value.time_s < start_s}
    return [
        replace(value, time_s=0.0, valid_s=left_s)
        for value in before.values()
        if (left_s := value.time_s + value.valid_s - start_s) > 0
    ] + [replace(value, time_s=value.time_s - start_s) for value in values if start_s <= value.time_s < end_s]


def _run_at(due_s: float, job: Callable[..., None], *arguments: object) -> None:
    time.sleep(max(due_s - time.monotonic(), 0))
    job(*arguments)


def _continues(last: Block, block: Block) -> bool:
    alike = last.stream.rate_hz == block.stream.rate_hz and last.stream.channels == block.stream.channels
    return alike and block.start >= last.end


def _samples(stream: Stream, seconds: float, most_bytes: float) -> int:
    return max(round(min(seconds * stream.rate_hz, most_bytes / 4 / len(stream.channels))), 1)
