"""Trials of one added signal at one size, each on a copy of the pipeline as the fan's own signal left it."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

import numpy as np

from edge.analysis.proof.loop import Loop
from edge.config import Config
from edge.config.kinds import MACHINE_FAULTS, NAMED_FAULTS
from edge.diagnose.bearings.running import MOST_FRAMES
from edge.diagnose.classifier import Classifier
from edge.diagnose.frames import FrameReading
from edge.pipeline import Event, Pipeline
from edge.records import M_S2_PER_UNIT, AlarmChange, Block, Finding, Samples

LONGEST_S = 60.0
"""A finding that has not alarmed after this long, and after the site's own delay, counts as missed."""

AddedSignal = Mapping[int, Samples]
"""The signal in g to add to each row of the stream. It is repeated if a trial outlasts it."""


@dataclass(frozen=True, slots=True)
class Detection:
    """`after_s` is the time to the first alarm. `kinds` are all that were raised, named faults first."""

    after_s: float
    kinds: tuple[str, ...]


class Trials:
    """Runs trials on one fan, after a first run with nothing added.

    `reading` is the last of that run, and `standing` has the kind and channel of each alarm that it raised.

    A trial ends once nothing new has been found for as many frames as the diagnosis averages.
    """

    def __init__(self, config: Config, loop: Loop, pipeline: Pipeline, model: Classifier | None) -> None:
        self._loop, self._pipeline = loop, pipeline
        self._shared = {id(each): each for each in (config, model)}
        self._hop = round(config.analysis.frame_hop_s * loop.stream.rate_hz)
        self._longest_s = LONGEST_S + max(config.alarms.on_delay_s.values(), default=0)
        self._start = 0
        self.standing: set[tuple[str, str | None]] = set()
        for value in loop.values:
            list(self._pipeline.push(value))
        for events in self._run(self._pipeline, {}, 0):
            self.standing |= {_key(each) for alarm in self.alarms for each in alarm.findings}
            for event in events:
                if isinstance(event, FrameReading):
                    self.reading = event
        list(self._pipeline.finish())
        self._start = round(self.reading.time_s * loop.stream.rate_hz) + self._hop

    @property
    def alarms(self) -> list[AlarmChange]:
        """The alarms that the fan's own signal raises."""
        return list(self._pipeline.conditions.active.values())

    def detect(self, added: AddedSignal, size: float, until: str | None = None) -> Detection | None:
        """One trial, which ends at the first new alarm. With `until`, it waits a little for that kind."""
        pipeline = deepcopy(self._pipeline, dict(self._shared))
        first_s, kinds, frames_since = None, dict[str, None](), 0
        start_s = self._loop.stream.time_s(self._start)
        for events in self._run(pipeline, added, size):
            for change in (each for each in events if isinstance(each, AlarmChange) and each.active):
                if any(self._is_new(each) and not each.supports for each in change.findings):
                    first_s, kinds[change.kind] = first_s or change.time_s - start_s, None
            frames_since += bool(kinds)
            if kinds and (until in (None, *kinds) or frames_since > MOST_FRAMES):
                break
        if first_s is None:
            return None
        return Detection(first_s, tuple(sorted(kinds, key=lambda kind: kind not in NAMED_FAULTS)))

    def _run(self, pipeline: Pipeline, added: AddedSignal, size: float) -> Iterator[list[Event]]:
        """The events of each hop, until the trial ends."""
        stream, quiet_frames = self._loop.stream, 0
        for at in count(0, self._hop):
            events = list(pipeline.push(Block(stream, self._start + at, self._mixed(at, added, size))))
            yield events
            for reading in (each for each in events if isinstance(each, FrameReading)):
                found = (finding for each in reading.assessments for finding in each.findings)
                quiet_frames = 0 if any(map(self._is_new, found)) else quiet_frames + 1
            if quiet_frames >= MOST_FRAMES or at > self._longest_s * stream.rate_hz:
                return

    def _mixed(self, at: int, added: AddedSignal, size: float) -> Samples:
        """One hop of the fan's signal plus the added one, clipped at the input's full scale."""
        samples = self._loop.read(at, self._hop)
        for row, in_g in added.items():
            channel = self._loop.stream.channels[row]
            scale = size * M_S2_PER_UNIT["g"] / M_S2_PER_UNIT[channel.unit or ""]
            most = channel.full_scale or np.inf
            more = in_g.take(np.arange(at, at + self._hop) % len(in_g))
            samples[row] = (samples[row] + scale * more).clip(-most, most)
        return samples

    def _is_new(self, finding: Finding) -> bool:
        return finding.kind in MACHINE_FAULTS and _key(finding) not in self.standing


def _key(finding: Finding) -> tuple[str, str | None]:
    return finding.kind, finding.channel
