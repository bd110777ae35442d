"""From TOML and command-line options to settings, with every refusal on one line.

A refusal never repeats the text of a value: it could be a password.
"""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, SecretStr, ValidationError

from edge.config.rig import Config
from edge.errors import ConfigError

MAX_BYTES = 2**17
MAX_LINE_CHARACTERS = 2000

Place = tuple[str | int, ...]

_QUOTE_PATHS = r"write a Windows path in single quotes, as 'C:\fans\main'"
_TOML_CURES = {
    r"^\s*```": "delete the lines of ``` that were copied with it",
    r'^[^"#]*[^\S \t]': "type its spaces again: one is a special space, such as a non-breaking one",
    r'=\s*"[^"]*\\': _QUOTE_PATHS,
    r"[“”‘’]": "use straight quotes",  # noqa: RUF001
    r"=\s*-?\d+,\d": "write numbers with a decimal point and no thousands mark",
    r"(?i)=\s*(true|false)\b": "write true and false in lower case, and each key once",
    r"=\s*[\d.]+\s*[^\W\d]": "leave the unit out of a number, and put text in quotes",
    r"=\s*[^\W\d]": "put text in quotes",
    r"^\s*[\w.]+\s*:": "write key = value",
}
_PLAINER = {
    "missing": "is required",
    "string_too_short": "is empty",
    "model_type": "should be a table, as [name] or [[name]]",
    "dict_type": "should be a table",
    "tuple_type": "should be a list",
    "float_parsing": "should be a number such as 1.5, with no unit",
    "int_parsing": "should be a whole number, with no unit",
}


def load_config(path: Path | None) -> Config:
    """The settings in a file, or the defaults if there is none. Paths in it start at its folder."""
    if path is None:
        return Config()
    config = _Reader(str(path), path.absolute().parent).validate(_parse(path))
    return config if "CREDENTIALS_DIRECTORY" in os.environ else _with_service_secrets(config, path)


def _with_service_secrets(config: Config, path: Path) -> Config:
    """systemd hands the service the files beside its configuration. Other commands must log in as it does."""
    mqtt, found = config.mqtt, {}
    for key, suffix, is_wanted in (
        ("password_file", ".mqtt-password", mqtt.username and not mqtt.password_file),
        ("key_file", ".key", mqtt.cert_file and not mqtt.key_file),
    ):
        with suppress(OSError):
            if is_wanted and (file := path.absolute().with_suffix(suffix)).stat().st_size:
                found[key] = file
    return override(config, mqtt=found) if found else config


def as_config(given: Config | str | os.PathLike[str] | None) -> Config:
    """For a Python caller, who may give the settings or their file."""
    return given if isinstance(given, Config) else load_config(Path(given) if given else None)


def log_corrections(config: Config) -> None:
    """Say which of the bearings' orders are not used as they were given."""
    bearings = (each for sensor in (None, *config.channels) for each in config.machine.bearings_at(sensor))
    for bearing in dict.fromkeys(each for each in bearings if each.note):
        import structlog  # slow to import, and seldom needed here

        structlog.get_logger().warning(f"bearing {bearing.name or 'orders'}: {bearing.note}")


def override(config: Config, **changes: Any) -> Config:
    """`config` with options laid over it, as in `machine={"rpm": 990}`. None leaves a setting alone."""
    table = config.model_dump(exclude_unset=True)
    for key, change in changes.items():
        if isinstance(change, dict):
            if given := {name: value for name, value in change.items() if value is not None}:
                table[key] = (table.get(key) or {}) | given
        elif change is not None:
            table[key] = change
    return _Reader("options", folder=None).validate(table)


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    lines = text.split("\n")
    if len(text) > MAX_BYTES or max(map(len, lines)) > MAX_LINE_CHARACTERS:
        limits = f"{MAX_BYTES // 1024} KiB, and {MAX_LINE_CHARACTERS:,} characters a line"
        raise ConfigError(f"{path}: too large for a configuration, whose limits are {limits}")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ConfigError(f"{path}: its lists or tables are nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = lines[int(number[1]) - 1] if number else lines[-1]
        cures = (f"; {cure}" for sign, cure in _TOML_CURES.items() if re.search(sign, line))
        raise ConfigError(f"{path}: not valid TOML: {error}{next(cures, '')}") from None


@dataclass(frozen=True, slots=True)
class _Reader:
    """Takes what people type to what each setting's type expects, then lets pydantic judge it."""

    origin: str
    folder: Path | None

    def validate(self, table: dict[str, Any]) -> Config:
        try:
            config = Config.model_validate(self._section(table, Config, ()))
        except ValidationError as error:
            first = error.errors()[0]
            cause = _PLAINER.get(first["type"]) or re.sub(r"^(Input|Value error,) ", "", first["msg"])
            raise self._refusal(first["loc"], re.sub(r"://\S*@", "://", cause)) from None
        # A sensor's bearing may be in the machine's catalogue, so neither section can check it alone.
        for number, sensor in enumerate((None, *config.channels), -1):
            try:
                config.machine.bearings_at(sensor)
            except ValueError as error:
                place = ("channels", number) if sensor else ("machine",)
                raise self._refusal((*place, "bearing"), str(error)) from None
        return config

    def _section(self, table: Mapping[str, Any], model: type[BaseModel], place: Place) -> dict[str, Any]:
        settings = {}
        for typed, value in table.items():
            key = _fold(typed)
            if key not in model.model_fields:
                raise self._refusal((*place, typed), f"unknown key; {_advice(key, model)}")
            if key in settings:
                raise self._refusal((*place, key), "is given twice")
            settings[key] = self._value(value, model.model_fields[key].annotation, (*place, key))
        return settings

    def _value(self, value: Any, annotation: Any, place: Place) -> Any:
        kinds = _alternatives(annotation)
        kind, origin, parts = kinds[0], get_origin(kinds[0]), get_args(kinds[0])
        if value is None:
            return None
        if isinstance(value, dict) and _is_section(kind):
            return self._section(value, kind, place)
        if isinstance(value, dict) and origin in (dict, Mapping):
            keys = [_fold(key) for key in value]
            if len(set(keys)) < len(keys):
                raise self._refusal(place, "has a key twice")
            return {
                k: self._value(v, parts[1], (*place, k)) for k, v in zip(keys, value.values(), strict=True)
            }
        if origin in (tuple, list, frozenset) and (len(kinds) == 1 or isinstance(value, list)):
            items = value if isinstance(value, list | tuple | frozenset) else [value]
            alike = set(parts) <= {parts[0], ...}
            return [
                self._value(item, parts[0] if alike else Any, (*place, n)) for n, item in enumerate(items)
            ]
        if isinstance(value, str):
            return self._text(value, kinds, place)
        if isinstance(value, bool) and bool not in kinds and {int, float} & set(kinds):
            raise self._refusal(place, "should be a number")
        # bearing = 6205, password = 1234
        return str(value) if type(value) is int and set(kinds) <= {str, SecretStr} else value

    def _text(self, text: str, kinds: list[Any], place: Place) -> Any:
        choices = (choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind))
        for choice in choices:
            if _fold(str(choice)) == _fold(text):
                return choice
        if Path in kinds or (place == ("model", "file") and re.search(r"[./\\\x00-\x1f]", text)):
            return self._path(text, place)
        # 0,5 can only mean a half. 1,500 could mean 1.5 or 1500, so it is refused.
        if float in kinds and str not in kinds and re.fullmatch(r"\s*-?(0,\d+|\d+,(?!\d{3}\b)\d+)\s*", text):
            return text.replace(",", ".")
        return unicodedata.normalize("NFC", text) if str in kinds else text

    def _path(self, text: str, place: Place) -> str:
        if self.folder is None:
            return text
        # In double quotes TOML reads the \t of "C:\temp" as a tab.
        if re.search(r"[\x00-\x1f]", text):
            raise self._refusal(place, f"holds a control character; {_QUOTE_PATHS}")
        if not text.strip():
            raise self._refusal(place, "is empty; give a path, or leave the key out")
        if os.name != "nt" and re.match(r"[A-Za-z]:[\\/]|\\\\", text):
            raise self._refusal(place, "is a Windows drive or share, which this computer does not have")
        return str(self.folder / os.path.expanduser(text.replace("\\", "/")))  # noqa: PTH111 (it never raises)

    def _refusal(self, place: Place, cause: str) -> ConfigError:
        """Entries of a list are counted from 1, as people count them."""
        key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part[:64]}" for part in place)
        return ConfigError(": ".join(filter(None, (self.origin, key.lstrip("."), cause))))


def _fold(word: str) -> str:
    return re.sub(r"[-\s]+", "_", word.strip().casefold())


def _alternatives(annotation: Any) -> list[Any]:
    """The types a setting may have, but for None."""
    if get_origin(annotation) is Annotated:
        return _alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for part in get_args(annotation) if part is not NoneType for kind in _alternatives(part)]
    return [annotation]


def _is_section(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel)


def _advice(key: str, model: type[BaseModel]) -> str:
    if homes := [heading for heading, section in _sections(Config, "") if key in section.model_fields]:
        return f"it belongs {' or '.join(homes)}"
    longer = [name for name in model.model_fields if name.startswith(f"{key}_")]
    if near := longer or get_close_matches(key, model.model_fields, n=1):
        return f"did you mean {near[0]}?"
    return f"the keys here are {', '.join(model.model_fields)}"


def _sections(
    model: type[BaseModel], name: str, listed: bool = False
) -> Iterator[tuple[str, type[BaseModel]]]:
    yield f"under [[{name}]]" if listed else f"under [{name}]" if name else "above the first [table]", model
    for key, field in model.model_fields.items():
        kind = _alternatives(field.annotation)[0]
        many = get_origin(kind) in (tuple, list)
        if _is_section(inner := get_args(kind)[0] if many else kind):
            yield from _sections(inner, f"{name}.{key}".lstrip("."), many)
