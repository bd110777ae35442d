"""Timing for benchmarks. Rivals take turns, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(
    jobs: Mapping[str, Callable[[], object]], budget_s: float = 1.0, rounds: int = 5
) -> dict[str, float]:
    """Median seconds a call for each job, after one call to warm it up."""
    calls = {}
    for name, job in jobs.items():
        job()
        calls[name] = max(1, int(budget_s / rounds / _seconds(job, 1)))
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(_seconds(job, calls[name]))
    return {name: statistics.median(each) for name, each in times.items()}


def _seconds(job: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        job()
    return (time.perf_counter() - start) / calls
