"""Recordings as one stream. A bad one is reported and left out; the others still play."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from edge.config import Config
from edge.diagnose.classifier import Classifier
from edge.diagnose.inputs import Choices, open_input, renamed
from edge.errors import ModelError, RecordingError
from edge.formats import Recording
from edge.pipeline import STEP_S
from edge.records import Block


class Playlist:
    """Opens every file at once. All then give the channels they have in common, as tags need fixed ones."""

    def __init__(
        self,
        paths: Sequence[Path],
        choices: Choices,
        config: Config,
        model: Classifier | None,
        report: Callable[[Exception], None],
    ) -> None:
        self.config, self.refused, self._report = config, False, report
        self.recordings: list[Recording] = []
        self.channel_names: tuple[str, ...] = ()
        for path in paths:
            with self._reporting():
                recording, fitted = open_input(path, choices, config, model)
                if not self.recordings:
                    self.config = fitted
                elif choices.channels:
                    recording = renamed(recording, self.channel_names)
                self._admit(recording)
        shared = replace(choices, channels=self.channel_names)
        self.recordings = [
            each if _names(each) == self.channel_names else open_input(each.path, shared, config, model)[0]
            for each in self.recordings
        ]

    def blocks(self, loop: bool) -> Iterator[Block]:
        end_s, waiting = 0.0, list(self.recordings)
        while waiting:
            recording = waiting.pop(0)
            stream = replace(recording.stream, origin_s=end_s)
            with self._reporting():
                for block in recording.blocks():
                    end_s = stream.time_s(block.end)
                    yield replace(block, stream=stream)
                waiting += [recording] * loop

    def _admit(self, recording: Recording) -> None:
        path = recording.path
        if not any(block.end_s >= STEP_S for block in recording.blocks()):
            raise RecordingError(f"{path}: too short for one window; `fanwatch analyze` takes snapshots")
        names = _names(recording)
        shared = tuple(name for name in self.channel_names or names if name in names)
        if not shared:
            first = self.recordings[0].path
            raise RecordingError(f"{path}: has no channel in common with {first}; pair them with --channels")
        self.channel_names = shared
        self.recordings.append(recording)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (RecordingError, ModelError) as error:
            self.refused = True
            self._report(error)


def _names(recording: Recording) -> tuple[str, ...]:
    return tuple(channel.name for channel in recording.stream.accelerometers)
