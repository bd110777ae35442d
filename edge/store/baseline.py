"""The baseline in the state folder: one JSON file, which the daemon and `fanwatch baseline` both write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.errors import StateError

NAME = "baseline.json"
FORMAT, VERSION = "fanwatch baseline", 1
SAVE_EVERY_S = 60.0
AGE_EVERY_S = 3600.0
MAX_BYTES = 64_000_000


class _Label(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)

    format: str
    version: int


class _File(_Label):
    baseline: Baseline

    @model_validator(mode="after")
    def _usable(self) -> Self:
        for state in self.baseline.states:
            bands = [band for bands in state.limits.values() for band in bands.values()]
            spreads = [spread for spreads in state.spreads.values() for spread in spreads.values()]
            if (
                (state.rpm is not None and state.rpm <= 0)
                or not all(-200 < low < mean < high < 200 for low, mean, high in bands)
                or not all(n > 0 and abs(mean) < 200 and squares >= 0 for n, mean, squares in spreads)
            ):
                raise ValueError("impossible limits")
        return self


def read_baseline(path: Path) -> Baseline:
    """Refuses a file that is damaged, foreign or newer."""
    try:
        with path.open("rb") as file:
            text = file.read(MAX_BYTES)
        label = _Label.model_validate_json(text)
        if (label.format, label.version) == (FORMAT, VERSION):
            return _File.model_validate_json(text).baseline
    except OSError as error:
        raise StateError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        raise StateError(f"{path}: damaged, or not a {FORMAT}; move it away to learn a new one") from error
    raise StateError(
        f"{path}: is {label.format[:40]!r} version {label.version}, and this fanwatch reads {FORMAT!r}"
        f" version {VERSION}; upgrade fanwatch, or move the file away"
    )


def replace_baseline(folder: Path, baseline: Baseline) -> None:
    """A running daemon takes it up within a second. The one it replaces is kept beside it."""
    path = folder / NAME
    with _writing(folder):
        if path.exists() and read_baseline(path).states:
            _write(path.with_suffix(".previous.json"), read_baseline(path))
        _write(path, baseline)


def fresh_baseline(config: Config) -> Baseline:
    """What a site without one starts from."""
    analysis = config.analysis
    return Baseline.begin(analysis.baseline_hours) if analysis.learn_baseline else Baseline()


class StoredBaseline:
    """The daemon's baseline. `problem` says why it cannot be read or stored; the fan is watched anyway."""

    def __init__(self, folder: Path, config: Config) -> None:
        self.baseline = fresh_baseline(config)
        self.problem: str | None = None
        self._path, self._config = folder / NAME, config
        self._seen: tuple[int, int] | None = None
        self._unreadable = False
        self._saved = self._progress()
        self.sync()

    def sync(self) -> None:
        """Save what was learnt and take up what `fanwatch baseline` asked for. Called once a second."""
        try:
            if self._stamp() != self._seen:
                self._load()
            elif not self._unreadable and self._progress() != self._saved:
                with _writing(self._path.parent, wait_s=0.1):
                    if self._stamp() == self._seen:
                        _write(self._path, self.baseline)
                        self._seen, self._saved, self.problem = self._stamp(), self._progress(), None
        except StateError as error:
            self.problem = str(error)

    def _load(self) -> None:
        self._seen, self._unreadable = self._stamp(), True
        stored = read_baseline(self._path) if self._seen else fresh_baseline(self._config)
        vars(self.baseline).update(vars(stored))  # in place, as the pipeline holds it
        self._saved, self._unreadable, self.problem = self._progress(), False, None

    def _stamp(self) -> tuple[int, int] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def _progress(self) -> object:
        """Changes when there is enough that is new to be worth a write."""
        states = self.baseline.states
        learnt = [(state.seconds // SAVE_EVERY_S, state.ready, bool(state.limits)) for state in states]
        return learnt, self.baseline.open_s // AGE_EVERY_S


@contextmanager
def _writing(folder: Path, wait_s: float = 5.0) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = folder / "baseline.lock"
        with FileLock(lock, timeout=wait_s, mode=0o666):  # root may run the command, and a service the daemon
            yield
    except OSError as error:
        raise StateError(f"{folder / NAME}: cannot be written: {error.strerror or 'it is locked'}") from error


def _write(path: Path, baseline: Baseline) -> None:
    """Whole or not at all, even if the power fails."""
    partial = path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(_File(format=FORMAT, version=VERSION, baseline=baseline).model_dump_json())
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
