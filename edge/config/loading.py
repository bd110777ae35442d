"""From TOML and command-line options to settings, with every refusal on one line."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge.config.rig import Config
from edge.errors import ConfigError


def load_config(path: Path | None) -> Config:
    """The settings in a file, or the defaults if there is none."""
    if path is None:
        return Config()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: {error}") from error
    return _validate(table, str(path))


def override(config: Config, **changes: Any) -> Config:
    """`config` with options laid over it, as in `machine={"rpm": 990}`. None leaves a setting alone."""
    table = config.model_dump(exclude_unset=True)
    for key, change in changes.items():
        if isinstance(change, dict):
            table[key] = table.get(key, {}) | {name: v for name, v in change.items() if v is not None}
        elif change is not None:
            table[key] = change
    return _validate(table, "options")


def _validate(table: dict[str, Any], origin: str) -> Config:
    try:
        return Config.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        raise ConfigError(f"{origin}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
