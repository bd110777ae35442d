"""The configuration file of a running daemon: whether it has changed, and what a reload may take from it."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import structlog

from edge.acquire.live import LiveSource
from edge.acquire.source import Source
from edge.config import Config, load_config
from edge.config.bands import Band
from edge.config.machine import Machine, Placement
from edge.config.rotors import Rotor
from edge.diagnose.classifier import Classifier, load_model
from edge.errors import ConfigError, FanwatchError

log = structlog.get_logger()

# The settings that a reload may change. All others have already gone to a driver, a server or a file.
RELOADABLE: dict[str, Any] = {
    "machine": Machine.model_fields.keys() - {"speed_topic", "rotor"},
    "rotors": {"__all__": Rotor.model_fields.keys() - {"name", "tachometer"}},
    "channels": {"__all__": set(Placement.model_fields)},
    "bands": True,
    "stall_points": True,
    "alarms": True,
    "model": True,
}


class ConfigFile:
    """`changed` says that the file differs from the settings in use, and `problem` why it was refused."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp, self._in_use = self._read_stamp(), load_config(path)
        self._bands = set(map(_as_published, self._in_use.bands))
        self._requested = self.changed = False
        self.problem: str | None = None

    def request_reload(self) -> None:
        """Safe in a signal handler."""
        self._requested = True

    def poll(self, running: Config, apply: Callable[[Config], None]) -> None:
        """If a reload was asked for, `apply` gets `running` with the file's settings, and may refuse them."""
        if requested := self._requested:
            self._requested = False
        elif self._read_stamp() == self._stamp:
            return
        self._stamp = self._read_stamp()
        self.changed = True
        try:
            new = load_config(self._path)
            self.changed = new != self._in_use
            self._refuse_what_needs_a_restart(new)
            if requested:
                apply(running.model_copy(update={table: getattr(new, table) for table in RELOADABLE}))
                self._in_use, self.changed = new, False
            self.problem = None
        except FanwatchError as error:
            if requested:
                self.problem = f"the reload was refused, and the old settings stay: {error}"
                log.error(self.problem)

    def _refuse_what_needs_a_restart(self, new: Config) -> None:
        before, after = (_flat(each.model_dump(exclude=RELOADABLE)) for each in (self._in_use, new))
        if keys := [key for key in before | after if before.get(key) != after.get(key)]:
            if new.machine.rpm != self._in_use.machine.rpm and "analysis.frame_s" in keys:
                keys = ["machine.rpm, which sets the length of a slow fan's frames,"]
            raise ConfigError(f"{self._path}: a change of {', '.join(keys[:3])} needs a restart")
        if added := [each for each in new.bands if _as_published(each) not in self._bands]:
            raise ConfigError(f"{self._path}: the band {added[0].name} has a new tag, which needs a restart")

    def _read_stamp(self) -> object:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size


def reloaded_model(config: Config, in_use: Classifier | None, source: Source) -> Classifier | None:
    """The model that `config` names, read again. Refuses one that is damaged or does not fit the source."""
    if not config.model.file:
        if in_use:
            raise ConfigError("taking model.file away needs a restart")
        return None
    model = load_model(config.model.file)
    model.rows(cast(LiveSource, source).stream, config.model.channels)
    return model


def judging_settings(config: Config, model: Classifier | None) -> dict[str, Any]:
    """The limits, bearings, delays and model that are not at their defaults, by key, as JSON holds them."""
    settings = config.model_dump(
        mode="json", include=RELOADABLE, exclude={"model": {"file"}}, exclude_defaults=True
    )
    names = (sensor.name for sensor in config.channels)
    flat = _flat(settings | {"channels": dict(zip(names, settings.get("channels", ()), strict=True))})
    return flat | ({"model": model.identity} if model else {})


def describe_changes(before: dict[str, Any], after: dict[str, Any]) -> str:
    def shown(settings: dict[str, Any], key: str) -> str:
        return json.dumps(settings[key], ensure_ascii=False) if key in settings else "the default"

    changed = (key for key in before | after if before.get(key) != after.get(key))
    return "; ".join(f"{key} from {shown(before, key)} to {shown(after, key)}" for key in changed)


def _as_published(band: Band) -> tuple[str, str, int | None]:
    return band.channel.casefold(), band.tag, band.modbus_address


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    def leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict):
            for name, inner in value.items():
                yield from leaves(f"{key}.{name}", inner)
        else:
            yield key, value

    return dict(leaf for key, value in settings.items() for leaf in leaves(key, value))
