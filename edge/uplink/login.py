"""Passwords and certificates. They can be renewed in place: the next connection uses the new ones."""

import os
import ssl
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from edge.config.scada import Mqtt, broker_address
from edge.errors import ConfigError

LONGEST_PASSWORD = 65_535


def password(settings: Mqtt) -> bytes | None:
    path = settings.password_file or _credential("mqtt-password")
    if not (path and settings.username):
        return None
    try:
        with path.open("rb") as file:
            secret = file.read(LONGEST_PASSWORD + 1)
    except OSError as error:
        raise ConfigError(f"mqtt.password_file: {path}: {error.strerror}") from error
    if len(secret) > LONGEST_PASSWORD:
        raise ConfigError(f"mqtt.password_file: {path}: too long; it should hold the password alone")
    return secret.rstrip(b"\r\n")


def tls_context(settings: Mqtt) -> ssl.SSLContext | None:
    """The broker's chain and name are always verified."""
    if not (settings.url and broker_address(settings.url).tls):
        return None
    key = settings.key_file or _credential("mqtt-key")
    versions = []
    for path in filter(None, (settings.ca_file, settings.cert_file, key)):
        with suppress(OSError):
            status = path.stat()
            versions.append((status.st_ino, status.st_size, status.st_ctime_ns))
    return _context(settings.ca_file, settings.cert_file, key, tuple(versions))


@lru_cache(maxsize=1)
def _context(
    ca_file: Path | None, cert_file: Path | None, key: Path | None, _versions: object
) -> ssl.SSLContext:
    """The TLS context.

    It is cached, because loading the system's authorities at each retry would take 1 % of a core throughout
    an outage.
    """
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ConfigError(f"mqtt.ca_file: {ca_file}: no PEM certificate read: {error}") from error
    # Stated, so that a Python upgrade changes nothing. From 3.13 the default is strict, and refuses an
    # authority without the key usage extension, such as Mosquitto's own recipe makes.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    if cert_file:
        try:
            # Given no password, OpenSSL would ask the terminal for one.
            context.load_cert_chain(cert_file, key, password=b"")
        except OSError as error:
            raise ConfigError(
                f"mqtt.cert_file: {cert_file} and {key or 'the key in it'} are not a PEM "
                f"certificate and its unencrypted key: {error}"
            ) from error
    return context


def _credential(name: str) -> Path | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, name) if folder and Path(folder, name).exists() else None
