"""What `run`, `replay` and `demo` share: starting the monitor, and showing what it finds."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.acquire.source import Source
from edge.cli.output import print_json
from edge.config import Config
from edge.daemon.monitor import Display, Monitor, stop_on_signal
from edge.diagnose.classifier import Classifier
from edge.diagnose.frames import FrameReading
from edge.pipeline import WindowReading
from edge.records import Role
from edge.store.journal import AlarmEvent


def watch(
    config: Config, source: Source, model: Classifier | None, state: Path | None, role: Role, display: Display
) -> None:
    """Until the source ends or the user stops it. Without `state`, nothing outlasts the run."""
    with (
        stop_on_signal() as stop,
        _folder(state) as folder,
        closing(Monitor(config, source, model, folder, role, display)) as monitor,
    ):
        monitor.run(stop)


@contextmanager
def _folder(given: Path | None) -> Iterator[Path]:
    if given:
        yield given
    else:
        with TemporaryDirectory(prefix="fanwatch-") as name:
            yield Path(name)


class JsonDisplay:
    def reading(self, reading: WindowReading | FrameReading) -> None:
        if isinstance(reading, WindowReading):
            fields = {name: getattr(reading, name) for name in ("mvaape", "fault", "severity", "confidence")}
            print_json({"type": "window", "time_s": reading.time_s} | fields)

    def alarm(self, alarm: AlarmEvent, time_s: float) -> None:
        print_json({"type": "alarm", "time_s": time_s} | alarm.payload())
