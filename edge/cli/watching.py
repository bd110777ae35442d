"""What `run`, `replay` and `demo` share: starting the monitor, and showing what it finds."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog

from edge.acquire.source import Source
from edge.alarms.events import AlarmEvent, AlarmPayload
from edge.cli.output import console, print_json
from edge.config import Config
from edge.daemon.monitor import Display, Monitor
from edge.daemon.reload import ConfigFile
from edge.daemon.signals import stop_on_signal
from edge.diagnose.classifier import Classifier
from edge.diagnose.frames import FrameReading
from edge.pipeline import WindowReading
from edge.records import Role

log = structlog.get_logger()


def watch(
    config: Config,
    source: Source,
    model: Classifier | None,
    state: Path | None,
    role: Role,
    display: Display,
    config_file: Path | None = None,
) -> None:
    """Run the monitor until the source ends or the user stops it.

    Without `state`, nothing is kept after the run. SIGHUP reloads `config_file`.
    """
    file = ConfigFile(config_file) if config_file else None
    with (
        stop_on_signal(file.request_reload if file else None) as stop,
        _folder(state) as folder,
        closing(Monitor(config, source, model, folder, role, display, file)) as monitor,
    ):
        monitor.run(stop)


@contextmanager
def _folder(given: Path | None) -> Iterator[Path]:
    if given:
        yield given
    else:
        # Windows refuses to delete a file that a virus scanner or the page's process still has open.
        with TemporaryDirectory(prefix="fanwatch-", ignore_cleanup_errors=True) as name:
            yield Path(name)


class JsonDisplay:
    """Every window, frame and alarm, one object a line. If not `timed`, windows wait for the next frame."""

    def __init__(self, timed: bool = True) -> None:
        self._timed = timed

    def reading(self, reading: WindowReading | FrameReading) -> None:
        if isinstance(reading, WindowReading):
            fields = {name: getattr(reading, name) for name in ("mvaape", "fault", "severity", "confidence")}
            fields["rcmvmaape"] = None if reading.entropy is None else reading.entropy.tolist()
            print_json({"type": "window", "time_s": reading.time_s} | fields, flush=self._timed)
        else:
            channels = [
                {
                    "name": levels.channel,
                    "velocity_rms_mm_s": levels.velocity_mm_s,
                    "sensor": health.condition,
                }
                for levels, health in zip(reading.levels, reading.frame.sensors, strict=True)
            ]
            fields = {"state": reading.state, "rpm": reading.rpm, "not_assessed": reading.not_assessed}
            rotors = [{"name": each.name, "state": each.state, "rpm": each.rpm} for each in reading.rotors]
            fields |= {"rotors": rotors} if rotors else {}
            print_json({"type": "frame", "time_s": reading.time_s, "channels": channels} | fields)

    def alarm(self, alarm: AlarmEvent, time_s: float) -> None:
        print_json({"type": "alarm", "time_s": time_s, **alarm.payload()})


def _running(state: str, rpm: float | None) -> str:
    return f"{state} at {rpm:.0f} rpm" if rpm else state


class TextDisplay:
    """A line for each frame, and each alarm with its evidence."""

    def __init__(self) -> None:
        self._verdicts: Counter[str | None] = Counter()
        self._not_assessed: set[str] = set()

    def reading(self, reading: WindowReading | FrameReading) -> None:
        if isinstance(reading, WindowReading):
            self._verdicts[reading.fault] += 1
            return
        parts = [f"{each.name} {_running(each.state, each.rpm)}" for each in reading.rotors]
        parts = parts or [_running(reading.state, reading.rpm)]
        for levels, health in zip(reading.levels, reading.frame.sensors, strict=True):
            if not health.trusted:
                parts.append(f"{levels.channel} sensor {health.condition}")
            elif levels.velocity_mm_s is not None:
                parts.append(f"{levels.channel} {levels.velocity_mm_s:.2f} mm/s")
        if named := [f"{count} {fault}" for fault, count in self._verdicts.most_common() if fault]:
            parts.append(f"windows: {', '.join(named)}")
        self._verdicts.clear()
        print(f"{reading.time_s:7.1f} s  {'  '.join(parts)}", flush=True)
        for reason in sorted(set(reading.not_assessed) - self._not_assessed):
            self._not_assessed.add(reason)
            print(f"{'':11}not assessed: {reason}")

    def alarm(self, alarm: AlarmEvent, time_s: float) -> None:
        show_alarm(f"{time_s:7.1f} s", alarm.payload())


class LogDisplay:
    """Writes only the alarms, to the log, because a service runs for months."""

    def reading(self, reading: WindowReading | FrameReading) -> None:
        pass

    def alarm(self, alarm: AlarmEvent, time_s: float) -> None:
        log.log(logging.WARNING if alarm.active else logging.INFO, "alarm", alarm=alarm.payload())


def show_alarm(when: str, alarm: AlarmPayload) -> None:
    from rich.padding import Padding
    from rich.text import Text

    label = "ALARM" if alarm["change"] == "raised" else alarm["change"]
    own = (each["channel"] for each in alarm["findings"] if not each["supports"])
    channels = ", ".join(dict.fromkeys(filter(None, own)))
    about = [alarm["fault"] if alarm["kind"] == "other_fault" else None, channels, alarm["severity"]]
    headline = "  ".join([label, alarm["kind"], *filter(None, about)])
    screen = console()
    screen.print(Text.assemble(when, "  ", (headline, "bold red" if alarm["active"] else "bold green")))
    if alarm["active"]:
        summary = alarm["summary"] if alarm["change"] in ("raised", "worsened") or alarm["forecast"] else None
        for line in filter(None, (summary, alarm["evidence"], alarm["dissent"])):
            screen.print(Padding(line, (0, 0, 0, 11), expand=False))
