"""Certificates that OpenSSL has made, as node-opcua's `connect` takes them."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from edge.plc.certificates import read_certificate

AUTHORITY = ["basicConstraints=CA:TRUE", "keyUsage=keyCertSign,cRLSign"]
USAGE = "keyUsage=digitalSignature,nonRepudiation,keyEncipherment,dataEncipherment,keyCertSign"


def openssl(*words):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl: `apt install openssl`")
    return subprocess.run(["openssl", *map(str, words)], capture_output=True, text=True, check=True).stdout


def certificate(folder, name, extensions=None, issuer=None):
    """Without `extensions` it is a client's, marked as an authority as many clients do."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key.pem"
    extensions = extensions or [f"subjectAltName=URI:urn:{name}", USAGE, "basicConstraints=CA:TRUE"]
    words = [word for each in extensions for word in ("-addext", each)]
    words += ["-config", os.devnull, "-subj", f"/CN={name}", "-out", cert, "-keyout", key]
    words += ["-CA", issuer["certificateFile"], "-CAkey", issuer["privateKeyFile"]] if issuer else []
    openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", *words)
    security = {"mode": "SignAndEncrypt", "policy": "Basic256Sha256", "applicationUri": f"urn:{name}"}
    return security | {"certificateFile": cert, "privateKeyFile": key}


def revocation_list(issuer, *clients):
    authority, now = read_certificate(issuer["certificateFile"]), datetime.now(UTC)
    serials = (read_certificate(each["certificateFile"]).serial_number for each in clients)
    entries = [x509.RevokedCertificateBuilder(serial, now).build() for serial in serials]
    builder = x509.CertificateRevocationListBuilder(authority.subject, now, now + timedelta(1), [], entries)
    key = serialization.load_pem_private_key(issuer["privateKeyFile"].read_bytes(), None)
    file = issuer["certificateFile"].with_suffix(".crl")
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    return file


def expired(client, issuer):
    """The same client with a certificate that ended yesterday, which OpenSSL's command cannot make."""
    old, now = read_certificate(client["certificateFile"]), datetime.now(UTC)
    period = now - timedelta(days=9), now - timedelta(days=1)
    builder = x509.CertificateBuilder(
        old.issuer, old.subject, old.public_key(), 7, *period, list(old.extensions)
    )
    key = serialization.load_pem_private_key(issuer["privateKeyFile"].read_bytes(), None)
    file = client["certificateFile"].with_name("expired.pem")
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
    return client | {"certificateFile": file}
