"""Many recordings: to diagnose them on every core, or to learn a baseline from them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path

from edge.analysis.job import Job, examine, learn_from, refusal
from edge.analysis.result import Result
from edge.analysis.snapshots import follow, series
from edge.diagnose.baseline import Baseline
from edge.errors import FanwatchError

__all__ = ["Job", "analyze", "analyze_all", "learn_baseline"]

WORTH_WORKERS_S = 3.0
"""The least work for which workers are started. Each takes a second or two to start."""
FEWEST_TO_READ_AHEAD = 64
"""The shortest history that is read ahead. A shorter one ends before a second process can help."""
FASTEST_S_A_FILE, FASTEST_S_A_BYTE = 5e-3, 2e-8


def analyze(path: Path, job: Job, keep_frame: bool = False) -> Result:
    recording, config = job.open(path)
    pipeline = job.pipeline(recording.stream, config, job.baseline)
    result = examine(path, recording.items(), pipeline, config, keep_frame=keep_frame)
    return replace(result, notes=tuple(recording.notes))


def analyze_all(paths: Sequence[Path], job: Job) -> Iterator[Result]:
    """The results, in the order given.

    A refused file gets a result that says why, and does not affect the others.
    """
    job.model  # noqa: B018 (a bad model is one error, not one for each file)
    runs = list(series(paths, job))
    costs_s = [sum(map(_least_s, run)) for run in runs]
    left_s, done_s, began_s = sum(costs_s), 0.0, 0.0
    longest_s = list(accumulate(reversed(costs_s), max))[::-1]
    for index, run in enumerate(runs):
        # The first run also pays for loading the kernels, so the pace is taken from those after it.
        slowness = (time.perf_counter() - began_s) / done_s if done_s else 1
        # A history cannot be shared out, as each snapshot is judged by those before it.
        if slowness * (left_s - longest_s[index]) > WORTH_WORKERS_S:
            from joblib import Parallel, delayed

            rest = (delayed(_listed)(each, job) for each in runs[index:])
            yield from chain.from_iterable(Parallel(n_jobs=-1, return_as="generator")(rest))
            return
        yield from _results(run, job, _is_worth_a_second_core(run))
        left_s -= costs_s[index]
        done_s, began_s = (done_s + costs_s[index], began_s) if index else (0, time.perf_counter())


def _least_s(path: Path) -> float:
    return FASTEST_S_A_FILE + FASTEST_S_A_BYTE * (path.stat().st_size if path.is_file() else 0)


def _is_worth_a_second_core(run: list[Path]) -> bool:
    if len(run) < FEWEST_TO_READ_AHEAD:
        return False
    from joblib import cpu_count

    return bool(cpu_count() > 1)


def _results(run: list[Path], job: Job, second_core: bool = False) -> Iterator[Result]:
    for result in follow(run, job, second_core) if len(run) > 1 else [_alone(run[0], job)]:
        yield result if job.explain else replace(result, checks={})


def _alone(path: Path, job: Job) -> Result:
    try:
        return analyze(path, job)
    except FanwatchError as error:
        return refusal(path, error)


def _listed(run: list[Path], job: Job) -> list[Result]:
    return list(_results(run, job))


def learn_baseline(paths: Sequence[Path], job: Job) -> Baseline:
    """Learn a baseline from recordings of the healthy machine."""

    def results(baseline: Baseline) -> Iterator[Result]:
        learning = replace(job, baseline=baseline)
        for run in series(paths, learning):
            yield from _results(run, learning)

    return learn_from(results)
