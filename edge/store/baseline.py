"""The baseline in the state folder: one JSON file, which the daemon and `fanwatch baseline` both write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from edge.config import Config
from edge.diagnose.baseline import Baseline
from edge.errors import StateError
from edge.store.baseline_format import FILE, decode, encode
from edge.store.documents import read_document, write_document

NAME = "baseline.json"
SAVE_EVERY_S = 60.0
AGE_EVERY_S = 3600.0


def read_baseline(path: Path) -> Baseline:
    """Refuses a file that is damaged, foreign or newer."""
    return read_document(path, FILE, decode)


def replace_baseline(folder: Path, baseline: Baseline) -> None:
    """Replace the baseline, and keep the old one beside it. A running daemon takes it up within a second."""
    path = folder / NAME
    with _writing(folder):
        if path.exists() and (previous := read_baseline(path)).states:
            write_document(path.with_suffix(".previous.json"), FILE, encode(previous))
        write_document(path, FILE, encode(baseline))


def fresh_baseline(config: Config) -> Baseline:
    """The empty baseline that a new site starts from."""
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
                        write_document(self._path, FILE, encode(self.baseline))
                        self._seen, self._saved, self.problem = self._stamp(), self._progress(), None
        except StateError as error:
            self.problem = str(error)

    def _load(self) -> None:
        self._seen, self._unreadable = self._stamp(), True
        fresh = fresh_baseline(self._config)
        stored = read_baseline(self._path) if self._seen else fresh
        # One that was made from recordings still learns a sensor that is added or repaired.
        stored.wanted_s = stored.wanted_s or fresh.wanted_s * bool(stored.states)
        vars(self.baseline).update(vars(stored))  # in place, as the pipeline holds it
        self._saved, self._unreadable, self.problem = self._progress(), False, None

    def _stamp(self) -> tuple[int, int] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def _progress(self) -> object:
        """A value that changes when enough has been learnt to be worth a write."""
        baseline = self.baseline
        return baseline.learnt_s // SAVE_EVERY_S, baseline.revision, baseline.open_s // AGE_EVERY_S


@contextmanager
def _writing(folder: Path, wait_s: float = 5.0) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = folder / "baseline.lock"
        # The lock is open to all, because root may run the command while a service runs the daemon.
        with FileLock(lock, timeout=wait_s, mode=0o666):
            yield
    except OSError as error:
        raise StateError(f"{folder / NAME}: cannot be written: {error.strerror or 'it is locked'}") from error
