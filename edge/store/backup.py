"""A state folder as one ZIP file. Databases are copied through SQLite, so each is whole at one moment."""

import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from edge import __version__
from edge.alarms.events import iso_utc
from edge.errors import ConfigError, StateError
from edge.records import Role
from edge.saving import FileKind, check_target
from edge.store.database import is_damage, open_to_read
from edge.store.folder import claim, give_to_owner, owner
from edge.store.journal_file import FILE, SEQ_FILE, read_saved_notes

VERSION = 1
LABEL = "fanwatch-backup.json"
BACKUP = FileKind("backup", rb"PK\x03\x04.{26}fanwatch-backup\.json")
# The daemon makes these again, or they belong to one running process.
_NOT_SAVED = ("*lock", "*.role", "*-wal", "*-shm", "*.partial", "*.damaged-*", "*.zip", SEQ_FILE)
# These are no part of the state, and stay where they are in a restore.
_STAYING = ("lock", "*.role", "*.zip", "*.toml", "standin", "before-restore-*", ".*")


class BackupLabel(BaseModel):
    """The first file in a backup. `left_out` names the databases that were damaged."""

    version: int
    fanwatch: str
    fan: str | None
    role: Role
    utc: str
    left_out: list[str] = []


@dataclass(frozen=True, slots=True)
class Saved:
    """`left_out` gives the fault of each damaged database. `earlier` is a kept backup that still has one."""

    files: int
    left_out: dict[str, str]
    earlier: Path | None


def write_backup(folder: Path, out: Path) -> Saved:
    """Only its owner may read the backup, as it may hold a server's key."""
    check_target(out, BACKUP)
    if out.exists() and not out.is_file():
        raise ConfigError(f"{out}: give the name of a file, such as fan.zip")
    target, utc = out.resolve(), iso_utc(time.time())
    try:
        with TemporaryDirectory(prefix=".fanwatch-", dir=target.parent) as scratch:
            files = {
                path.relative_to(folder).as_posix(): path
                for path in _state_files(folder)
                if path.resolve() != target
            }
            left_out, fan = {}, None
            for number, name in enumerate([name for name in files if name.endswith(".db")]):
                copy = Path(scratch, f"{number}.db")
                if damage := _copy_database(files.pop(name), copy):
                    left_out[name] = damage
                else:
                    files[name] = copy
            try:
                fan = read_saved_notes(folder).get("config", {}).get("name")
            except StateError as error:
                files.pop(FILE, None)
                left_out.setdefault(FILE, str(error).removeprefix(f"{folder / FILE}: "))
            role = owner(folder) or "live"
            label = BackupLabel(
                version=VERSION, fanwatch=__version__, fan=fan, role=role, utc=utc, left_out=list(left_out)
            )
            count = _write_zip(partial := Path(scratch, "backup"), label, files)
            earlier = _keep_if_it_holds(target, left_out)
            partial.replace(target)
    except OSError as error:
        raise StateError(f"{error.filename or out}: {error.strerror}; no backup was made") from error
    return Saved(count, left_out, earlier)


def restore_backup(file: Path, folder: Path, fan: str | None = None) -> tuple[BackupLabel, Path | None]:
    """Gives the backup's label, and where the folder's earlier state went. `fan` must be the backup's.

    Nothing is moved until all of the backup has been unpacked and has passed its checksums.
    """
    try:
        with ZipFile(file) as archive:
            label = _label(file, archive, fan)
            if folder.is_dir() and not owner(folder) and _state_entries(folder):
                raise StateError(f"{folder}: holds files that are not a daemon's state; give an empty folder")
            with (
                claim(folder, label.role),
                TemporaryDirectory(prefix=".fanwatch-", dir=folder) as scratch,
            ):
                _unpack(file, archive, Path(scratch))
                kept = _move_aside(folder)
                for path in Path(scratch).iterdir():
                    path.rename(folder / path.name)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ValidationError) as error:
        raise StateError(f"{file}: damaged, or not a fanwatch backup; nothing was restored") from error
    except OSError as error:
        raise StateError(f"{error.filename or folder}: {error.strerror}; nothing was restored") from error
    return label, kept


def _state_entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not any(fnmatch(path.name, each) for each in _STAYING))


def _state_files(folder: Path) -> Iterator[Path]:
    for entry in _state_entries(folder):
        for path in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            if path.is_file() and not any(fnmatch(path.name, each) for each in _NOT_SAVED):
                yield path


def _copy_database(path: Path, copy: Path) -> str | None:
    """Gives the database's damage, if it has any. Other trouble, such as a full disk, stops the backup."""
    try:
        with closing(open_to_read(path)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
            found = target.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        if not (is_damage(error) or error.sqlite_errorcode == sqlite3.SQLITE_IOERR_READ):
            raise StateError(f"{path}: {error}; no backup was made") from error
        found = str(error)
    return None if found == "ok" else f"it is damaged ({found.splitlines()[-1]})"


def _write_zip(path: Path, label: BackupLabel, files: Mapping[str, Path]) -> int:
    """Gives the number of files that were saved."""
    path.touch(0o600)
    with path.open("wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(LABEL, label.model_dump_json())
            for name, source in files.items():
                # The daemon may have dropped a capture since it was listed. Raw samples hardly compress.
                with suppress(FileNotFoundError):
                    archive.write(source, name, ZIP_DEFLATED if name.endswith(".db") else ZIP_STORED)
        file.flush()
        os.fsync(file.fileno())
    return len(archive.namelist()) - 1


def _keep_if_it_holds(backup: Path, names: Iterable[str]) -> Path | None:
    """Renames an earlier backup that has one of these files, because it may be their last good copy."""
    try:
        with ZipFile(backup) as archive:
            if set(names).isdisjoint(archive.namelist()):
                return None
    except (FileNotFoundError, BadZipFile):
        return None
    return backup.rename(backup.with_stem(f"{backup.stem}-earlier-{time.time_ns() // 1_000_000}"))


def _label(file: Path, archive: ZipFile, fan: str | None) -> BackupLabel:
    with archive.open(LABEL) as stream:
        label = BackupLabel.model_validate_json(stream.read(4096))
    if FILE not in label.left_out:
        archive.getinfo(FILE)
    if label.version > VERSION:
        raise StateError(f"{file}: made by a newer fanwatch, {label.fanwatch}; restore it with that one")
    if fan and label.fan and label.fan != fan:
        raise StateError(
            f"{file}: is a backup of {label.fan!r}, not of {fan!r}; if the fan was renamed, give --state"
        )
    return label


def _unpack(file: Path, archive: ZipFile, scratch: Path) -> None:
    members = [member for member in archive.infolist() if member.filename != LABEL]
    if (size := sum(member.file_size for member in members)) > shutil.disk_usage(scratch).free:
        raise StateError(f"{file}: needs {size / 1e6:,.0f} MB, which the state folder's disk does not have")
    for member in members:
        path = Path(archive.extract(member, scratch))
        if path.is_file():
            path.chmod(member.external_attr >> 16 & 0o666 | 0o600)
    for path in scratch.rglob("*"):
        give_to_owner(path, scratch.parent)


def _move_aside(folder: Path) -> Path | None:
    if not (entries := _state_entries(folder)):
        return None
    kept = folder / f"before-restore-{time.time_ns() // 1_000_000}"
    kept.mkdir()
    for path in entries:
        path.rename(kept / path.name)
    (kept / f"{owner(folder)}.role").touch()
    return kept
