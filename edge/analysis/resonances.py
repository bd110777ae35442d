"""The starts and stops in recordings."""

from collections.abc import Iterable, Iterator, Sequence

from edge.acquire.source import Item
from edge.analysis.result import Result
from edge.config import Config
from edge.diagnose.frames import FrameReading
from edge.dynamics.lowband import LowBand
from edge.dynamics.sweeps import Sweep, find_sweeps
from edge.dynamics.watch import SweepWatch
from edge.pipeline import Event
from edge.records import Block

MOST_SWEEPS = 100
"""The most starts and stops that are kept from one recording. This limits the memory."""


class SweepFinder:
    """Finds the starts and stops while one recording goes through the pipeline."""

    def __init__(self, config: Config) -> None:
        self._watch = SweepWatch(config)
        self._sweeps: list[Sweep] = []

    def listen(self, item: Item, events: Iterable[Event]) -> Iterator[Event]:
        """Passes on the `events` that the pipeline makes of `item`."""
        if isinstance(item, Block):
            self._measure(self._watch.add_block(item))
        for event in events:
            if isinstance(event, FrameReading):
                self._measure(self._watch.add_speed(event.time_s, event.rpm, event.state))
            yield event

    def finish(self) -> tuple[Sweep, ...]:
        self._measure(self._watch.finish())
        return tuple(self._sweeps)

    def _measure(self, bands: Iterable[LowBand]) -> None:
        for band in bands:
            if len(self._sweeps) < MOST_SWEEPS:
                self._sweeps += find_sweeps(band)


def sweeps_until(last: Result, results: Sequence[Result]) -> dict[str, Sweep]:
    """A recording's sweeps by name. In a history of one fan, those of the earlier recordings come first."""
    earlier = results[: results.index(last)] if last.sweeps and last.history else []
    history = [*(each for each in earlier if each.history == last.history), last]
    return {
        f"{result.path.name}, {sweep.name}{f' {count}' * (len(result.sweeps) > 1)}": sweep
        for result in history
        for count, sweep in enumerate(result.sweeps, 1)
    }
