"""The OPC UA server's own certificate, and those of the clients that it trusts."""

import socket
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any, TypeVar

import psutil
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey, generate_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from edge.errors import ConfigError
from edge.plc.messages import ServerSetup
from edge.saving import FileKind, check_target

CERT_NAME = "opcua-server.der"
KEY_NAME = "opcua-server.key"
VALID_DAYS = 20 * 365
LONGEST_NAME_BYTES = 64
LARGEST_FILE_BYTES = 2**22
_MADE_HERE = FileKind("certificate", rb"\x30\x82.{,100}fanwatch")  # DER, with the issuer's name

T = TypeVar("T")


def read_certificate(path: Path) -> x509.Certificate:
    return _read(path, "a certificate", x509.load_pem_x509_certificate, x509.load_der_x509_certificate)


def read_bundle(path: Path) -> list[x509.Certificate]:
    """A PEM file may hold several certificates, such as a root and the authority below it."""
    from_der = x509.load_der_x509_certificate
    return _read(path, "a certificate", x509.load_pem_x509_certificates, lambda data: [from_der(data)])


def read_revoked(path: Path, trusted: Sequence[x509.Certificate]) -> set[tuple[x509.Name, int]]:
    """The issuer and serial number of each certificate in a revocation list, however old the list is."""
    crl = _read(path, "one revocation list", _one_pem_crl, x509.load_der_x509_crl)
    keys: list[Any] = [each.public_key() for each in trusted if each.subject == crl.issuer]
    if not any(map(crl.is_signature_valid, keys)):
        raise ConfigError(f"{path}: no authority in opcua.trusted signed this revocation list")
    return {(crl.issuer, entry.serial_number) for entry in crl}


def _one_pem_crl(data: bytes) -> x509.CertificateRevocationList:
    if data.count(b"-----BEGIN X509 CRL") > 1:
        raise ValueError("only the first list would be read")
    return x509.load_pem_x509_crl(data)


def identity(setup: ServerSetup, uri: str) -> tuple[x509.Certificate, RSAPrivateKey, str]:
    """The certificate, its key, and the application URI in it. A certificate made here has `uri`."""
    cert_file, key_file = (
        setup.cert_file or setup.folder / CERT_NAME,
        setup.key_file or setup.folder / KEY_NAME,
    )
    if not setup.cert_file and not (cert_file.exists() and key_file.exists()):
        _make(cert_file, key_file, uri, setup)
    certificate = read_certificate(cert_file)
    key = _read_key(key_file)
    if key.public_key() != certificate.public_key():
        raise ConfigError(f"{key_file}: is not the RSA key of {cert_file}")
    if not (uris := _uris(certificate)):
        raise ConfigError(
            f"{cert_file}: OPC UA needs a URI among the certificate's subject alternative names"
        )
    return certificate, key, uris[0]


def is_issued_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    """Whether `issuer` is an authority, and signed this certificate for an OPC UA application.

    Many clients mark their own certificate as an authority, which must not let them admit others.
    """
    try:
        certificate.verify_directly_issued_by(issuer)
        return _is_authority(issuer) and not _is_application(issuer) and bool(_uris(certificate))
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.DuplicateExtension):
        return False


def is_valid_now(certificate: x509.Certificate) -> bool:
    return certificate.not_valid_before_utc <= datetime.now(UTC) <= certificate.not_valid_after_utc


def server_problem(cert_file: Path, address: str) -> str | None:
    """Why a client may refuse the certificate of a server that listens on `address`."""
    certificate = read_certificate(cert_file)
    named = _alternative_names(certificate, x509.IPAddress)
    if missing := [str(each) for each in _addresses(address) if each not in named]:
        return f"lacks the address {', '.join(missing)}"
    if _is_authority(certificate):
        return "is marked as an authority"
    return None if is_valid_now(certificate) else "has expired, or is not valid yet"


def _alternative_names(certificate: x509.Certificate, kind: type[x509.GeneralName]) -> list[Any]:
    lists = (
        each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName)
    )
    return [name.value for names in lists for name in names if isinstance(name, kind)]


def _uris(certificate: x509.Certificate) -> list[str]:
    return _alternative_names(certificate, x509.UniformResourceIdentifier)


def _is_authority(certificate: x509.Certificate) -> bool:
    return any(
        isinstance(each.value, x509.BasicConstraints) and each.value.ca for each in certificate.extensions
    )


def _is_application(certificate: x509.Certificate) -> bool:
    """It has a URI, and its key may encrypt data. An authority's key only signs."""
    usages = [each.value for each in certificate.extensions if isinstance(each.value, x509.KeyUsage)]
    return bool(_uris(certificate)) and all(usage.data_encipherment for usage in usages)


def _addresses(listening: str) -> list[IPv4Address | IPv6Address]:
    """The addresses at which clients reach the server. Link-local ones come and go, and are left out."""
    address = ip_address(listening)
    if not address.is_unspecified:
        return [address]
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    interfaces = psutil.net_if_addrs().values()
    own = {
        ip_address(each.address) for interface in interfaces for each in interface if each.family == family
    }
    return sorted((each for each in own if not each.is_link_local), key=int)


def _read_key(path: Path) -> RSAPrivateKey:
    key = _read(
        path,
        "an unencrypted key",
        lambda data: serialization.load_pem_private_key(data, None),
        lambda data: serialization.load_der_private_key(data, None),
    )
    if not isinstance(key, RSAPrivateKey):
        raise ConfigError(f"{path}: is not an RSA key")
    return key


def _read(path: Path, what: str, from_pem: Callable[[bytes], T], from_der: Callable[[bytes], T]) -> T:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE_BYTES)
        return from_pem(data) if b"-----BEGIN" in data else from_der(data)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except (ValueError, TypeError):
        raise ConfigError(f"{path}: is not {what} in DER or PEM form") from None


def _make(cert_file: Path, key_file: Path, uri: str, setup: ServerSetup) -> None:
    """A key that is there is used, and someone else's certificate is never replaced."""
    check_target(cert_file, _MADE_HERE)
    has_key = key_file.exists() and key_file.stat().st_size > 0
    key = _read_key(key_file) if has_key else generate_private_key(65537, 2048)
    certificate = _self_signed(key, uri, setup)
    try:
        if not has_key:
            form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            key_file.touch(0o600)
            key_file.write_bytes(key.private_bytes(*form))
        cert_file.write_bytes(certificate.public_bytes(serialization.Encoding.DER))
    except OSError as error:
        cert_file.unlink(missing_ok=True)
        raise ConfigError(f"{cert_file}: {error.strerror}") from None


def _self_signed(key: RSAPrivateKey, uri: str, setup: ServerSetup) -> x509.Certificate:
    """An application instance certificate, as OPC UA part 6, 6.2.2 defines it."""
    fields = {
        NameOID.COMMON_NAME: setup.application,
        NameOID.ORGANIZATION_NAME: setup.organisation or setup.fan,
    }
    subject = x509.Name(
        x509.NameAttribute(field, text.encode()[:LONGEST_NAME_BYTES].decode(errors="ignore"))
        for field, text in fields.items()
    )
    hosts = [x509.DNSName(socket.gethostname()), *map(x509.IPAddress, _addresses(setup.address))]
    usage = x509.KeyUsage(
        digital_signature=True, content_commitment=True, key_encipherment=True, data_encipherment=True,
        key_cert_sign=True, key_agreement=False, crl_sign=False, encipher_only=False, decipher_only=False,
    )  # fmt: skip
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    public_key, now = key.public_key(), datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(public_key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # a PLC's clock may be on another time zone
        .not_valid_after(now + timedelta(days=VALID_DAYS))
        .add_extension(x509.SubjectAlternativeName([x509.UniformResourceIdentifier(uri), *hosts]), False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), True)
        .add_extension(usage, True)
        .add_extension(x509.ExtendedKeyUsage(purposes), False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public_key), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public_key), False)
        .sign(key, hashes.SHA256())
    )
