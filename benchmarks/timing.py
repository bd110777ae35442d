"""Timing for benchmarks. Rivals take turns, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Clock = Callable[[], float]


def race(
    jobs: Mapping[str, Callable[[], object]],
    budget_s: float = 1.0,
    rounds: int = 5,
    clock: Clock = time.perf_counter,
) -> dict[str, float]:
    """Median seconds a call for each job, after one call to warm it up."""
    calls = {}
    for name, job in jobs.items():
        job()
        calls[name] = max(1, int(budget_s / rounds / _seconds(job, 1, clock)))
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(_seconds(job, calls[name], clock))
    return {name: statistics.median(each) for name, each in times.items()}


def _seconds(job: Callable[[], object], calls: int, clock: Clock) -> float:
    start = clock()
    for _ in range(calls):
        job()
    return (clock() - start) / calls
