"""Reads and measures a history's snapshots in a second process, while the first judges the ones before."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from signal import SIG_IGN, SIGINT, signal
from typing import cast

import numpy as np

from edge.acquire.windows import Window
from edge.analysis.job import Job
from edge.config import Config
from edge.diagnose.frames import Frame
from edge.diagnose.measure import Premeasured, measure
from edge.diagnose.sensors import SensorHealth
from edge.errors import FanwatchError
from edge.formats import StartTime
from edge.pipeline import Pipeline, UnbrokenRun
from edge.records import Block, ProcessValue, Samples, Stream

WHILE_STARTING = 32
"""The second process takes about as long to start as this many snapshots take, so it begins after them."""
LARGEST_BYTES = 16e6
"""Of one file, and of its samples. A larger one is streamed, so that its length does not matter to memory."""


@dataclass(frozen=True)
class _MeasuredWindow(Window):
    """All that is read of a window if there is no model. It has no samples, so it is quick to send."""

    entropy: Samples = field(kw_only=True)
    valid: bool = field(kw_only=True)


@dataclass(frozen=True, slots=True)
class LoadedRecording:
    """A whole recording in memory. It offers what a history asks of a `Recording`."""

    stream: Stream
    start: StartTime | None
    notes: Sequence[str]
    config: Config
    contents: Sequence[Block | ProcessValue]
    measured: Premeasured
    windows: Sequence[Sequence[Window]]

    def offer_to(self, pipeline: Pipeline) -> None:
        origin_s = self.stream.origin_s
        windows = ([replace(each, start_s=origin_s + each.start_s) for each in step] for step in self.windows)
        pipeline.offer(self.measured, windows)

    def items(self) -> Iterator[Block | ProcessValue]:
        return (
            replace(each, stream=self.stream) if isinstance(each, Block) else each for each in self.contents
        )

    def blocks(self) -> Iterator[Block]:
        return (each for each in self.items() if isinstance(each, Block))


def read_ahead(paths: Sequence[Path], job: Job) -> Iterator[LoadedRecording | None]:
    """One for each path. None leaves the file to the caller, which also words any refusal."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    worker = context.Process(target=_serve, args=(theirs,), daemon=True)
    worker.start()
    theirs.close()
    try:
        with closing(ours):
            yield from [None] * min(WHILE_STARTING, len(paths))
            left = len(paths[WHILE_STARTING:])
            # If the worker dies, the caller reads the rest.
            with suppress(EOFError, ConnectionError):
                ours.send((paths[WHILE_STARTING:], job))
                while left:
                    snapshot, left = pickle.loads(ours.recv_bytes()), left - 1
                    yield snapshot
            yield from [None] * left
    finally:
        worker.kill()
        worker.join()


def _serve(pipe: Connection) -> None:
    """Sending waits until the caller reads, so this is never more than a snapshot or two ahead."""
    signal(SIGINT, SIG_IGN)
    with suppress(EOFError, ConnectionError):
        paths, job = pipe.recv()
        for path in paths:
            # `send` would use an older protocol, which copies each array once more.
            pipe.send_bytes(pickle.dumps(_snapshot(path, job), protocol=5))


def _snapshot(path: Path, job: Job) -> LoadedRecording | None:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            return None
        recording, config = job.open(path)
        contents, size_bytes = [], 0
        for item in recording.items():
            contents.append(item)
            size_bytes += item.samples.nbytes if isinstance(item, Block) else 0
            if size_bytes > LARGEST_BYTES:
                return None
    except (OSError, FanwatchError):
        return None
    blocks = [each for each in contents if isinstance(each, Block)]
    measured, windows = _measured(blocks, config), [] if config.model.file else _windows(blocks, config)
    return LoadedRecording(
        recording.stream, recording.start, tuple(recording.notes), config, contents, measured, windows
    )


def _windows(blocks: Sequence[Block], config: Config) -> list[list[Window]]:
    """The windows of each step, as the pipeline would cut them. A recording with a gap is left to it."""
    if not all(later.follows(earlier) for earlier, later in pairwise(blocks)):
        return []
    run = UnbrokenRun(blocks[0], config, None)
    cuts = [list(run.windows.push(step)) for block in blocks for _, step in run.steps.push(block.samples)]
    cuts.append(list(run.windows.push(run.rest, last=True)))
    return [list(map(_without_samples, step)) for step in cuts]


def _without_samples(window: Window) -> Window:
    return _MeasuredWindow(
        window.samples[:0], window.rate_hz, window.start_s, entropy=window.entropy, valid=window.valid
    )


def _measured(blocks: Sequence[Block], config: Config) -> Premeasured:
    """Its first frame, which is the only one in most snapshots."""
    stream = blocks[0].stream
    rows = [each.samples[stream.rows("acceleration")] for each in blocks]
    length = round(config.analysis.frame_s * stream.rate_hz)
    # The pipeline holds its frames in single precision.
    with np.errstate(all="ignore"):
        samples = cast(Samples, np.concatenate(rows, axis=1, dtype=np.float32)[:, :length])
    frame = Frame(stream, 0.0, 0.0, samples, tuple(SensorHealth(each.name) for each in stream.accelerometers))
    channels = measure(frame)
    for channel in channels:
        if channel.is_fit_for_envelope((config.machine.rpm or stream.rpm or 0) / 60):
            channel.modulation()
    return Premeasured(stream, channels)
