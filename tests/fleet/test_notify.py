"""`fleet --notify`, from a real uplink through a real broker to mail and HTTP servers on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex
from string import Template
from threading import Thread

import pytest
from aiosmtpd.controller import Controller
from structlog.testing import capture_logs

from edge.errors import StateError
from testbed.mosquitto import free_port, wait_for
from testbed.uplink import snapshot
from tests.fleet.rig import SENSORS, alarm, get, health, retain, watching
from tests.prometheus import lint, samples


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server(port):
    server = Controller(
        mailbox := Mailbox(), "127.0.0.1", port, ready_timeout=30, server_hostname="localhost"
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


def mail_url(port):
    return (
        f"mailto://127.0.0.1:{port}?smtp=127.0.0.1&mode=insecure&from=fleet@mine.example&to=desk@mine.example"
    )


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.status
        (self.server.accepted if status == 200 else self.server.refused).append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status, server.accepted, server.refused = 200, [], []
        server.url = f"json://user:secret@127.0.0.1:{server.server_port}/alarms"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_an_alarm_and_a_silence_reach_mail_and_http(
    broker, start, dialect, hook, quick, tmp_path, monkeypatch
):
    port, fan = free_port(), start(broker.url, name="<b>north", dialect=dialect).connected()
    with (
        mail_server(port) as mails,
        watching(broker.url, tmp_path, mail_url(port) + "&format=html", hook.url) as watch,
    ):
        fan.publish(snapshot(), sensors=SENSORS)
        wait_for(lambda: watch.listing.rows and watch.listing.rows[0].watched)
        fan.alarm("outer_race", severity="severe")
        wait_for(lambda: mails and hook.accepted)
        monkeypatch.setattr("edge.fleet.notices.SILENT_S", 0)
        fan.close()
        wait_for(lambda: mails[1:] and hook.accepted[1:])
    titles = ["<b>north: outer race at DE, severe", "<b>north: silent"]
    assert [mail["Subject"] for mail in mails] == [body["title"] for body in hook.accepted] == titles
    assert (
        "have the standby fan ready" in hook.accepted[0]["message"] and hook.accepted[0]["type"] == "failure"
    )
    html = mails[0].get_body(["html"]).get_content()
    assert "&lt;b&gt;north" in html and "<b>" not in html


def test_a_receiver_that_is_down_loses_nothing_and_holds_up_no_other(broker, hook, quick, tmp_path):
    port, plant = free_port(), broker.subscribe("nothing").client
    retain(plant, health("north", valid_for_s=600), alarm("north", "ball"))
    with capture_logs() as logs, watching(broker.url, tmp_path, mail_url(port), hook.url) as watch:
        wait_for(
            lambda: hook.accepted and "address 1 (E-Mail) cannot be sent" in get(f"{watch.url}healthz")[1]
        )
        hook.status = 500
        retain(plant, alarm("north", "gear"))
        wait_for(lambda: hook.refused)
        status, why = get(f"{watch.url}healthz")
        assert status == 503
        assert samples(get(f"{watch.url}metrics")[1])["fanwatch_fleet_notices_waiting", "1 (E-Mail)"] == 2
        with (
            pytest.raises(StateError, match="another fleet --notify"),
            watching(broker.url, tmp_path, hook.url),
        ):
            pass
    assert "secret" not in f"{logs} {why} {(tmp_path / 'fleet.db').read_bytes()}"
    broker.kill()
    hook.status = 200
    with mail_server(port) as mails, watching(broker.url, tmp_path, mail_url(port), hook.url):
        wait_for(lambda: mails and hook.accepted[1:])
    assert [mail["Subject"] for mail in mails] == ["north: ball, and 1 more"]
    assert [body["title"] for body in hook.accepted] == ["north: ball", "north: gear"]


def test_the_command_loses_nothing_when_it_is_killed(broker, hook, tmp_path):
    (tmp_path / "urls").write_text(f"# The desk\n{hook.url}\n")
    command = [
        sys.executable,
        "-c",
        "from edge.cli.main import main; main()",
        "fleet",
        "--broker",
        broker.url,
    ]
    retain(broker.subscribe("nothing").client, health("north", valid_for_s=600), alarm("north", "ball"))
    hook.status = 503
    with subprocess.Popen([*command, "--notify", hook.url], stderr=subprocess.DEVNULL) as first:
        try:
            wait_for(lambda: hook.refused or first.poll() is not None, 60)
        finally:
            first.kill()
    broker.kill()
    hook.status = 200
    with subprocess.Popen([*command, "--notify-file", tmp_path / "urls"], stderr=subprocess.PIPE) as second:
        try:
            wait_for(lambda: hook.accepted or second.poll() is not None, 60)
        finally:
            second.send_signal(signal.SIGTERM)
        assert b"secret" not in second.stderr.read()
    assert (second.returncode, [body["title"] for body in hook.accepted]) == (0, ["north: ball"])


@pytest.mark.skipif(sys.platform != "linux", reason="systemd needs Linux")
def test_the_installed_service_starts_feeds_its_watchdog_and_sends(broker, hook, fanwatch, tmp_path):
    assert fanwatch("install", "--fleet", "--root", tmp_path).code == 0
    folder = tmp_path / "etc/fanwatch/fleet"
    assert (folder / "fleet.notify").stat().st_mode & 0o777 == 0o600
    settings = (folder / "fleet.toml").read_text().replace("/var/lib", str(tmp_path))
    login = f'[mqtt]\nurl = "{broker.url}"\nprotocol = "3.1.1"'
    (folder / "fleet.toml").write_text(settings.replace("[mqtt]", login))
    (tmp_path / "notify").write_text((folder / "fleet.notify").read_text() + hook.url)
    unit = (tmp_path / "etc/systemd/system/fanwatch-fleet.service").read_text()
    words = re.search(r'ExecStart=".*" (.*)', unit)[1].replace("/etc", f"{tmp_path}/etc")
    words = Template(words).substitute(CREDENTIALS_DIRECTORY=tmp_path, FLEET_OPTIONS="--web 0").split()
    retain(broker.subscribe("nothing").client, health("north", valid_for_s=600), alarm("north", "ball"))
    environment = os.environ | {"NOTIFY_SOCKET": f"@{token_hex(8)}", "WATCHDOG_USEC": "1"}
    command = [sys.executable, "-c", "from edge.cli.main import main; main()", *words]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(environment["NOTIFY_SOCKET"].replace("@", "\0"))
        systemd.settimeout(60)
        with subprocess.Popen(command, env=environment) as service:
            try:
                assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
                wait_for(lambda: hook.accepted, 60)
            finally:
                service.terminate()
    assert service.returncode == 0 and list((tmp_path / "fanwatch-fleet").glob("*.db"))


def test_metrics_and_healthz_follow_the_broker(broker, hook, quick, tmp_path):
    growing = {"soonest_h": 2, "likely_h": 9}
    retain(
        broker.subscribe("nothing").client,
        health('a"\\', valid_for_s=600, version="0.2.0", utc="2027-01-01T00:00:00Z"),
        alarm('a"\\', "ball", severity="severe", forecast=growing),
    )
    with watching(broker.url, tmp_path, hook.url) as watch:
        text = wait_for(lambda: "alarm_active" in (text := get(f"{watch.url}metrics")[1]) and text)
        wait_for(lambda: get(f"{watch.url}healthz") == (200, "ok\n"))
        broker.kill()
        wait_for(lambda: get(f"{watch.url}healthz")[0] == 503)
        lost = get(f"{watch.url}metrics")[1]
    found = samples(text)
    assert found["fanwatch_fleet_fan_info", 'a"\\', "watching", "0.2.0"] == 1
    assert found["fanwatch_fleet_urgency", 'a"\\'] == 5
    assert found["fanwatch_fleet_soonest_severe_seconds", 'a"\\'] == 7200
    assert samples(lost)["fanwatch_fleet_healthy",] == 0 and not re.search("fan=", lost)
    assert lint(text) == ""


@pytest.mark.parametrize("url", ["nosuch://user:secret@host", "secret", "json://"])
def test_a_wrong_address_is_refused_and_not_shown(fanwatch, url):
    result = fanwatch("fleet", "--broker", f"mqtt://127.0.0.1:{free_port()}", "--notify", url)
    assert result.code == 2 and "address 1 is not one" in result.err and "secret" not in result.err


def test_a_file_without_addresses_is_refused(fanwatch, tmp_path):
    (tmp_path / "urls").write_text("# none yet\n")
    for name, cause in (("urls", "one on each line"), ("missing", "No such file")):
        assert cause in fanwatch("fleet", "--notify-file", tmp_path / name).err
