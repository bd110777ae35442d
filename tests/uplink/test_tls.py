"""Certificates. The same ones must pass and fail on every version of Python."""

import subprocess

import pytest
import trustme

from edge.errors import FanwatchError
from testbed.mosquitto import Mosquitto, free_port
from testbed.uplink import probe


@pytest.fixture
def secure(tmp_path):
    """A broker that wants a client certificate, and the settings that satisfy it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trustme.CA().cert_pem.write_to_path(tmp_path / "stranger.pem")
    for name, subject in [("broker", "127.0.0.1"), ("client", "fan.example")]:
        authority.issue_cert(subject).private_key_and_cert_chain_pem.write_to_path(tmp_path / f"{name}.pem")
    settings = (
        f"allow_anonymous true\nrequire_certificate true\ncafile {tmp_path}/ca.pem\n"
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.pem"
    )
    with Mosquitto(tmp_path / "broker", settings) as broker:
        files = {"ca_file": tmp_path / "ca.pem", "cert_file": tmp_path / "client.pem"}
        yield {"url": f"mqtts://127.0.0.1:{broker.port}"} | files


def test_alarms_go_through_tls_with_a_client_certificate(secure, start, dialect):
    fan = start(**secure, dialect=dialect)
    fan.alarm("ball")
    fan.drained()
    assert fan.connected().uplink.problem is None


def test_a_certificate_renewed_in_place_is_used_without_a_restart(secure, start, tmp_path):
    good = secure["ca_file"].read_bytes()
    secure["ca_file"].write_bytes((tmp_path / "stranger.pem").read_bytes())
    fan = start(**secure)
    fan.troubled("bad certificate")
    secure["ca_file"].write_bytes(good)
    fan.connected()


def test_each_tls_failure_is_named(secure, tmp_path):
    for mistake, words in [
        ({"ca_file": tmp_path / "stranger.pem"}, "bad certificate"),
        ({"ca_file": None}, "bad certificate"),
        ({"url": secure["url"].replace("127.0.0.1", "localhost")}, "bad certificate .*mismatch"),
        ({"cert_file": None}, "client certificate"),
        ({"url": secure["url"].replace("mqtts", "mqtt"), "ca_file": None, "cert_file": None}, "mqtts://"),
        ({"ca_file": tmp_path / "missing.pem"}, "mqtt.ca_file"),
        ({"cert_file": tmp_path / "ca.pem"}, "mqtt.cert_file"),
        ({"url": f"mqtts://127.0.0.1:{free_port()}"}, "cannot be reached"),
    ]:
        with pytest.raises(FanwatchError, match=words):
            probe(**secure | mistake)


def test_an_authority_made_by_mosquittos_recipe_is_accepted_and_chain_and_name_are_still_checked(tmp_path):
    """Its authority has no key usage extension, and its server has only a common name."""
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for step in (
        f"req -new -x509 -days 2 -extensions v3_ca {key} -keyout ca.key -out ca.crt -subj /CN=plant",
        f"req -new -x509 -days 2 -extensions v3_ca {key} -keyout other.key -out other.crt -subj /CN=plant",
        f"req -new {key} -keyout server.key -out server.csr -subj /CN=localhost",
        "x509 -req -days 2 -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ):
        subprocess.run(["openssl", *step.split()], cwd=tmp_path, check=True, capture_output=True)
    files = f"cafile {tmp_path}/ca.crt\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\n{files}") as broker:
        assert "accepts" in probe(f"mqtts://localhost:{broker.port}", ca_file=tmp_path / "ca.crt")
        for host, authority in [("127.0.0.1", "ca.crt"), ("localhost", "other.crt")]:
            with pytest.raises(FanwatchError, match="bad certificate"):
                probe(f"mqtts://{host}:{broker.port}", ca_file=tmp_path / authority)


def test_the_authority_that_signed_the_broker_is_enough_though_it_is_no_root(tmp_path):
    authority = trustme.CA().create_child_ca()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "broker.pem")
    files = f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.pem"
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\n{files}") as broker:
        assert "accepts" in probe(f"mqtts://127.0.0.1:{broker.port}", ca_file=tmp_path / "ca.pem")
