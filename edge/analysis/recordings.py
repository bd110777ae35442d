"""Recordings through the pipeline: to diagnose them on every core, or to learn a baseline from them."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from edge.analysis.result import Result
from edge.analysis.tally import Tally
from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.diagnose.classifier import load_model
from edge.diagnose.inputs import Choices, open_input
from edge.diagnose.limits import velocity_limits
from edge.errors import FanwatchError, RecordingError
from edge.pipeline import Pipeline

WORTH_WORKERS_S = 3.0
"""Each worker takes a second or two to start."""
FASTEST_S_A_BYTE = 2e-8

_model = cache(load_model)


@dataclass(frozen=True, slots=True)
class Job:
    """Everything but the file, small enough to send to a worker."""

    config: Config
    choices: Choices
    baseline: Baseline | None = None


def analyze(path: Path, job: Job, keep_frame: bool = False) -> Result:
    """The file is streamed, so its length does not matter to memory."""
    model = _model(job.config.model.file) if job.config.model.file else None
    recording, config = open_input(path, job.choices, job.config, model)
    config = config.for_recording(recording.stream.rpm)
    names = [channel.name for channel in recording.stream.accelerometers]
    pipeline, tally = Pipeline(config, names, model, job.baseline), Tally(velocity_limits(config.machine))
    samples = 0
    for block in recording.blocks():
        samples += block.samples.shape[1]
        for event in pipeline.push(block):
            tally.hear(event)
    for event in pipeline.finish():
        tally.hear(event)
    return tally.result(path, samples / recording.stream.rate_hz, keep_frame)


def analyze_all(paths: Sequence[Path], job: Job) -> Iterator[Result]:
    """In the order given. A file that is refused gets a result that says why, and costs no other its own."""
    if job.config.model.file:
        _model(job.config.model.file)  # a bad model is one error, not one for each file
    sizes = [path.stat().st_size if path.is_file() else 0 for path in paths]
    total, done, began_s = sum(sizes), 0, 0.0
    for index, path in enumerate(paths):
        # The first file also pays for loading the kernels, so the pace is taken from those after it.
        s_a_byte = (time.perf_counter() - began_s) / done if done else FASTEST_S_A_BYTE
        if index < len(paths) - 1 and s_a_byte * (total - done - sizes[0] * bool(index)) > WORTH_WORKERS_S:
            from joblib import Parallel, delayed

            rest = (delayed(_try)(each, job) for each in paths[index:])
            yield from Parallel(n_jobs=-1, return_as="generator")(rest)
            return
        yield _try(path, job)
        done, began_s = (done + sizes[index], began_s) if index else (0, time.perf_counter())


def _try(path: Path, job: Job) -> Result:
    try:
        return analyze(path, job)
    except FanwatchError as error:
        return Result(path, doubt=str(error), refused=True)


def learn_baseline(paths: Sequence[Path], job: Job) -> Baseline:
    """From recordings of the healthy machine. One that shows a fault is refused."""
    baseline, reason = Baseline(open_s=math.inf), None
    for path in paths:
        result = analyze(path, replace(job, baseline=baseline))
        if faults := [each.first for each in result.diagnoses if each.first.witness != "model"]:
            raise RecordingError(
                f"{path}: not fit for a baseline, as it shows {faults[0].kind}: {faults[0].evidence}"
                " Give recordings of the healthy machine"
            )
        reason = result.doubt or reason
    if not baseline.states:
        raise RecordingError(
            f"{paths[0]}: no steady running to learn a baseline from: {reason or 'it is knocked'}"
        )
    baseline.freeze(len(paths))
    return baseline
