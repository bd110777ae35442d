"""Measures each start and stop for the daemon. The work is done in a thread, so no alarm waits for it."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import structlog

from edge.config import Config
from edge.diagnose.frames import FrameReading
from edge.dynamics.lowband import LowBand
from edge.dynamics.resonances import KnownResonance
from edge.dynamics.sweeps import find_sweeps
from edge.dynamics.watch import HELD_S, SweepWatch
from edge.errors import StateError
from edge.records import Block
from edge.store.maintenance import enter
from edge.store.sweeps import add_sweep, read_sweeps

log = structlog.get_logger()

MOST_WAITING = 4


class ResonanceWatch:
    """Enters it in the maintenance log when a resonance has moved, and when the fan keeps running on one."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._watch = folder, SweepWatch(config)
        self._thread = ThreadPoolExecutor(1, "resonances")
        self._waiting: list[Future[None]] = []
        self._offset_s = self._unsteady_s = 0.0
        self._parked = False
        self._known = self._read()

    def configure(self, config: Config) -> None:
        """A change of speed that is under way is measured up to here, with the settings it began with."""
        self._measure_later(self._watch.finish())
        self._watch = SweepWatch(config)

    def add_block(self, block: Block, utc_s: float) -> None:
        """`utc_s` is the time of its last sample."""
        self._measure_later(self._watch.add_block(block))
        self._offset_s = utc_s - block.end_s

    def add_reading(self, reading: FrameReading) -> None:
        self._measure_later(self._watch.add_speed(reading.time_s, reading.rpm, reading.state))
        if reading.state != "steady":
            self._unsteady_s = reading.time_s
        if not any(each.parked(reading.rpm) for each in self._known):
            # A frame without a speed does not show that the fan has left the resonance.
            self._parked = self._parked and not reading.rpm and reading.state != "stopped"
        elif not self._parked and reading.time_s - self._unsteady_s > HELD_S:
            self._parked = True
            self._thread.submit(self._enter_if_parked, reading.rpm)

    def close(self) -> None:
        self._measure_later(self._watch.finish())
        self._thread.shutdown()

    def _measure_later(self, bands: Iterable[LowBand]) -> None:
        for band in bands:
            self._waiting = [each for each in self._waiting if not each.done()]
            if len(self._waiting) < MOST_WAITING:
                self._waiting.append(self._thread.submit(self._measure, band, self._offset_s))

    def _measure(self, band: LowBand, offset_s: float) -> None:
        try:
            for sweep in find_sweeps(band):
                moved = sum(each.moved for each in self._read())
                add_sweep(self._folder, replace(sweep, start_s=(utc_s := offset_s + sweep.start_s)))
                self._known = self._read()
                moves = [(each.move, each.seen_s[-1]) for each in self._known if each.move]
                for text, seen_s in moves if len(moves) > moved else ():
                    if seen_s == utc_s:
                        self._enter("resonance_moved", text)
        except Exception:
            # Nobody waits for this thread's result, so a failure would go unseen.
            log.exception("a start or stop was not stored")

    def _enter_if_parked(self, rpm: float | None) -> None:
        """The resonances are read again, as a user may have reset them."""
        self._known = self._read()
        for text in filter(None, (each.parked(rpm) for each in self._known)):
            self._enter("on_resonance", text)

    def _enter(self, kind: str, text: str) -> None:
        log.warning(text)
        enter(self._folder, kind, text)

    def _read(self) -> list[KnownResonance]:
        try:
            stored = read_sweeps(self._folder)
        except StateError as error:
            log.error("the resonances cannot be read", why=str(error))
            return []
        for problem in stored.problems:
            log.warning("a start or stop is left out", why=problem)
        return stored.resonances
