"""Analyses the snapshots of one machine as one history. Evidence adds up, and a damage alarm stays."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, repeat
from pathlib import Path
from statistics import median

from edge.alarms.conditions import IN_A_ROW
from edge.analysis.ahead import LoadedRecording, read_ahead
from edge.analysis.job import Job, examine, refusal
from edge.analysis.result import PackedAverage, Result
from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.record import FanRecord
from edge.errors import FanwatchError
from edge.formats import Recording, StartTime
from edge.formats.stamps import DAY_S
from edge.formats.start_time import best_start
from edge.pipeline import Pipeline

FIRST_SNAPSHOTS = 8
"""With no baseline given, this many snapshots give the first, wide limits."""
LEARNT_SNAPSHOTS = 20
"""With no baseline given, one is learnt from this many snapshots."""
SAME_SIZE = 1.5
ONE_MACHINE = "taken as one machine's history; if the files are of different machines, give --separate"
_MACHINE = re.compile(r"(?:fan|motor|pump|blower|machine|unit)[ _-]?([1-9]\d?)(?!\d)", re.IGNORECASE)


def series(paths: Sequence[Path], job: Job) -> Iterator[list[Path]]:
    """The paths in runs, each of which is one file or a history.

    A history's files lie in one folder and, without `--every`, have names that differ only in their numbers.
    They then also say when they were recorded, or are alike in size and no longer than a frame.
    """

    def family(path: Path) -> object:
        return path.parent, None if job.every_s else re.sub(r"\d+", "", path.name)

    groups = (list(group) for _, group in groupby(paths, family))
    for run in groups if job.every_s else chain.from_iterable(map(_by_machine, groups)):
        if len(run) >= IN_A_ROW and not job.separate and (job.every_s or _are_snapshots(run, job)):
            yield run
        else:
            yield from ([path] for path in run)


def _by_machine(paths: list[Path]) -> list[list[Path]]:
    """Group the files by machine.

    Names such as fan1 and fan2 are different machines, unless they count up like snapshots.
    """

    def machine(path: Path) -> str | None:
        return (named := _MACHINE.search(path.name)) and named[1]

    runs = [list(run) for _, run in groupby(paths, machine)]
    are_machines = len(runs) < FIRST_SNAPSHOTS or len(runs) * IN_A_ROW <= len(paths)
    is_named = all(map(machine, paths))
    return runs if is_named and are_machines else [paths]


def follow(paths: list[Path], job: Job, second_core: bool = False) -> Iterator[Result]:
    """One history's results, in order of time."""
    note, ordered = f"{len(paths)} files were {ONE_MACHINE}", _by_date(paths, job)
    snapshots = read_ahead(ordered, job) if second_core else repeat(None)
    for result in map(_History(job).add, ordered, snapshots):
        yield result if result.refused else replace(result, history=paths[0], notes=(*result.notes, note))


def _by_date(paths: list[Path], job: Job) -> list[Path]:
    """The files in order of their own dates, if all have one.

    By name, 01-04-2024 would come before 29-03-2024. Once a file agrees with the date in its name,
    the other names are trusted, which saves opening them.
    """
    dates: dict[Path, float] = {}
    names_agree = False
    for path in paths:
        with suppress(FanwatchError):
            named = best_start(None, path)
            start = named if named and names_agree else job.open(path)[0].start
            if not start or start.utc_s is None:
                return paths
            dates[path], names_agree = start.utc_s, start == named and start.seconds % DAY_S > 0
    return sorted(paths, key=lambda path: dates.get(path, math.inf))


def _are_snapshots(paths: Sequence[Path], job: Job) -> bool:
    sizes = sorted(path.stat().st_size for path in paths if path.is_file())
    for path in paths[:IN_A_ROW]:
        try:
            recording, config = job.open(path)
            if recording.start:
                return True
            alike = sizes[-1] <= SAME_SIZE * median(sizes)
            return alike and _length_s(recording, config) <= 1.01 * config.analysis.frame_s
        except FanwatchError:
            continue
    return False


def _length_s(recording: Recording | LoadedRecording, config: Config) -> float:
    """The recording's length, as far as it is read. At most two frames are read."""
    seconds = 0.0
    for block in recording.blocks():
        seconds += block.samples.shape[1] / recording.stream.rate_hz
        if seconds > 2 * config.analysis.frame_s:
            break
    return seconds


class _History:
    """One pipeline through all the snapshots. The machine is taken to have run between them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._pipeline: Pipeline | None = None
        self._layout: object = None
        self._record = FanRecord()
        self._start: StartTime | None = None
        self._steps_s: list[float] = []
        self._time_s = self._length_s = 0.0
        self._timed = True
        self._in_a_row: Counter[str] = Counter()
        self._averaged: dict[str, PackedAverage] = {}

    def add(self, path: Path, snapshot: LoadedRecording | None) -> Result:
        """Without a `snapshot`, the file is read here."""
        try:
            recording, config = (snapshot, snapshot.config) if snapshot else self._job.open(path)
            if (layout := (recording.stream.accelerometers, config)) != self._layout:
                self._layout, self._pipeline = layout, self._begin(recording, config)
            assert self._pipeline
            step_s = max(self._step_s(recording.start), self._length_s)
            self._time_s += step_s if self._length_s else 0  # the first is at zero, whatever --every is
            self._record.running_h = self._time_s / 3600
            recording = replace(recording, stream=replace(recording.stream, origin_s=self._time_s))
            if isinstance(recording, LoadedRecording):
                recording.offer_to(self._pipeline)
            result = examine(path, recording.items(), self._pipeline, config, in_history=True)
        except FanwatchError as error:
            return refusal(path, error)
        self._length_s = result.seconds
        return self._in_context(replace(result, notes=tuple(recording.notes)), self._pipeline)

    def _begin(self, recording: Recording | LoadedRecording, config: Config) -> Pipeline:
        baseline, self._record = self._job.baseline, FanRecord()
        if not baseline and config.analysis.learn_baseline:
            span_s = min(_length_s(recording, config), config.analysis.frame_hop_s)
            baseline = Baseline.begin((LEARNT_SNAPSHOTS - 0.5) * span_s / 3600)
            baseline.first_s = (FIRST_SNAPSHOTS - 0.5) * span_s
        return self._job.pipeline(recording.stream, config, baseline, self._record)

    def _step_s(self, start: StartTime | None) -> float:
        """The time since the last snapshot.

        A time of day that is far out of step is an error of the logger's clock.
        """
        before, self._start = self._start, start
        if not (start and before):
            self._timed &= bool(self._job.every_s or start)
            return self._job.every_s or 0.0
        step_s, usual_s = start.since(before), median(self._steps_s[-15:] or [self._job.every_s or 0])
        if step_s > 0:
            self._steps_s.append(step_s)
        slipped = step_s <= 0 or (start.utc_s is None and 0 < 3 * usual_s < step_s)
        self._timed &= bool(usual_s or not slipped)
        return usual_s if slipped else step_s

    def _in_context(self, result: Result, pipeline: Pipeline) -> Result:
        kinds = {finding.kind for diagnosis in result.diagnoses for finding in diagnosis.findings}
        self._in_a_row = Counter({kind: self._in_a_row[kind] + 1 for kind in kinds})
        notes = tuple(
            f"{finding.kind} is unconfirmed, in {count} of {IN_A_ROW} files in a row: {finding.evidence}"
            for finding, count in pipeline.conditions.unconfirmed
            if finding.kind not in kinds
        )
        # A fault that this snapshot does not show keeps the evidence of the last one that did.
        self._averaged = {**self._averaged, **result.averaged}
        named = {f.channel for diagnosis in result.diagnoses for f in diagnosis.findings if f.lines}
        result = replace(
            result,
            averaged={channel: each for channel, each in self._averaged.items() if channel in named},
            diagnoses=tuple(
                replace(d, files_in_a_row=self._in_a_row[d.first.kind]) for d in result.diagnoses
            ),
            doubt=notes[0] if notes else result.doubt,
            not_assessed=result.not_assessed + notes,
            unconfirmed=bool(notes),
        )
        if not self._timed:
            return result.without_forecasts("the files give no times; give --every")
        return replace(result, running_h=self._time_s / 3600)
