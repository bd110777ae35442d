"""One recording through the pipeline."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from edge.acquire.source import Item
from edge.analysis.resonances import SweepFinder
from edge.analysis.result import Result
from edge.analysis.tally import Tally
from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.classifier import Classifier, load_model
from edge.diagnose.detect import PLAIN
from edge.diagnose.inputs import Choices, open_input, renamed
from edge.diagnose.record import FanRecord
from edge.errors import FanwatchError, RecordingError
from edge.formats import Recording
from edge.pipeline import Pipeline
from edge.records import Block, ProcessValue, Stream

_load_model = cache(load_model)


@dataclass(frozen=True, slots=True)
class Job:
    """The settings for analysing files. They are small enough to send to a worker.

    `every_s` is the time between snapshots. `separate` files are never taken for one machine's history.
    Results keep their checks only if `explain` is set.
    """

    config: Config
    choices: Choices
    baseline: Baseline | None = None
    every_s: float | None = None
    separate: bool = False
    explain: bool = False

    @property
    def model(self) -> Classifier | None:
        return _load_model(self.config.model.file) if self.config.model.file else None

    def open(self, path: Path) -> tuple[Recording, Config]:
        recording, config = open_input(path, self.choices, self.config, self.model)
        own, learnt = recording.stream.accelerometers, self.baseline.sensor_names if self.baseline else []
        # Some loggers name a file's only signal after the file.
        if len(own) == len(learnt) == 1 and own[0].name.casefold() != learnt[0] and not config.channels:
            names = [learnt[0] if each in own else each.name for each in recording.stream.channels]
            recording = renamed(recording, names)
        return recording, config.for_recording(recording.stream.rpm)

    def pipeline(
        self, stream: Stream, config: Config, baseline: Baseline | None, record: FanRecord | None = None
    ) -> Pipeline:
        """A pipeline for one recording. It does not wait for a run command, because no PLC is connected."""
        names = [channel.name for channel in stream.accelerometers]
        pipeline = Pipeline(config, names, self.model, baseline, record=record)
        for each in config.process_inputs:
            if each.name == "running":
                list(pipeline.push(ProcessValue(0.0, "running", None, each.rotor)))
        return pipeline


def examine(
    path: Path,
    items: Iterable[Item],
    pipeline: Pipeline,
    config: Config,
    in_history: bool = False,
    keep_frame: bool = False,
) -> Result:
    """Analyse one recording. Its items are streamed, so a long one needs no more memory."""
    tally, seconds, end_s = Tally(config), 0.0, 0.0
    sweeps = SweepFinder(config)
    for item in items:
        if isinstance(item, Block):
            seconds, end_s = seconds + item.samples.shape[1] / item.stream.rate_hz, item.end_s
        tally.add(sweeps.listen(item, pipeline.push(item)))
    tally.add(pipeline.finish())
    pipeline.conclude(end_s, in_history)
    tally.add(pipeline.conditions.active.values())
    return replace(tally.result(path, seconds, keep_frame), sweeps=sweeps.finish())


def learn_from(results: Callable[[Baseline], Iterable[Result]]) -> Baseline:
    """`results` puts healthy recordings through pipelines with the baseline that it is given.

    One that plainly shows a fault is refused. Anything fainter is taken for the machine's own.
    """
    baseline, count, failure = Baseline(open_s=math.inf), 0, ""
    for result in results(baseline):
        if result.refused:
            raise RecordingError(result.doubt)
        for fault in (each.first for each in result.diagnoses if each.first.witness != "model"):
            if fault.strength >= PLAIN or not fault.damage:
                raise RecordingError(
                    f"{result.path}: not fit for a baseline, as it shows {fault.kind}: {fault.evidence}"
                    " Give recordings of the healthy machine"
                )
        count += 1
        failure = (
            f"{result.path}: no steady running to learn a baseline from: {result.doubt or 'it is knocked'}"
        )
    if not baseline.states:
        raise RecordingError(failure)
    baseline.freeze(count)
    return baseline


def refusal(path: Path, error: FanwatchError) -> Result:
    return Result(path, doubt=str(error), refused=True)
