"""Fixtures for the real parts. Where one is missing its tests skip; in CI a skip is a failure."""

import json
import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from edge.cli.main import main
from edge.cli.output import start_logging
from testbed.mosquitto import PROGRAM, EmbeddedBroker, Mosquitto


def pytest_addoption(parser):
    parser.addoption(
        "--embedded-broker",
        action="store_true",
        help="Run only the tests that can use any broker, and give them the embedded one.",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--embedded-broker"):
        items[:] = [item for item in items if {"broker", "mosquitto"} & {*item.fixturenames} == {"broker"}]


def pytest_terminal_summary(terminalreporter):
    """Lists the reasons for skipping. Each reason names the missing part and says how to get it."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        terminalreporter.section(f"{len(skipped)} skipped, and how to run them", yellow=True)
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count:5}  {reason}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def logs_on_stderr():
    """Or a daemon that a test runs before any command would log into that command's output."""
    start_logging()


@pytest.fixture(scope="session", autouse=True)
def page_at_full_priority():
    """Or a test of the page would wait for the tests that run beside it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edge.web.server.NICENESS", 0)
        yield


@pytest.fixture(scope="session")
def cwru():
    """The folder of CWRU records."""
    folder = Path(os.environ.get("FANWATCH_DATA", "")) / "cwru"
    if not (folder / "105.mat").exists():
        pytest.skip("needs the CWRU records: set FANWATCH_DATA to a folder and run `fanwatch fetch cwru`")
    return folder


@pytest.fixture(scope="session")
def unpacked():
    """Gives the folder of another set that lies beside the CWRU records."""

    def folder(name):
        if not (path := Path(os.environ.get("FANWATCH_DATA", "")) / name).is_dir():
            pytest.skip(f"needs {name} in FANWATCH_DATA, as docs/development.md says")
        return path

    return folder


@pytest.fixture(scope="session")
def recordings():
    """The folder of other public recordings."""
    folder = Path(os.environ.get("FANWATCH_RECORDINGS", ""))
    if not (folder / "mfpt").is_dir():
        pytest.skip("needs public recordings: set FANWATCH_RECORDINGS as docs/development.md says")
    return folder


@pytest.fixture
def mosquitto(tmp_path):
    """Mosquitto on loopback, already started, for a test that needs one of its features.

    The embedded broker has no MQTT 5 and no process to signal. It also changes a message's QoS, sends
    retained messages that were not asked for, and may lose some while several fans connect at once.
    """
    with Mosquitto(tmp_path / "mosquitto") as broker:
        yield broker


@pytest.fixture
def broker(request):
    """Any broker on loopback, already started. It is Mosquitto where that is installed."""
    if request.config.getoption("--embedded-broker") or not (PROGRAM or "mosquitto" in request.fixturenames):
        with EmbeddedBroker() as embedded:
            yield embedded
    else:
        yield request.getfixturevalue("mosquitto")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def fanwatch(capsys, monkeypatch):
    """Runs the command in this process, which spares each test the imports."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["fanwatch", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code, *capsys.readouterr())

    return run
