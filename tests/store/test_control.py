"""The socket through which commands reach the running daemon."""

import errno
import shutil
import socket
from multiprocessing.connection import Listener
from pathlib import Path
from threading import Event

import pytest

from edge.errors import StateError
from edge.store import control
from hwsim.fan import SETTINGS, SimulatedFan
from testbed.rig import ScriptedDaemon, endless

pytestmark = pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="needs Unix sockets")


def test_it_answers_again_after_the_daemon_was_out_of_files(tmp_path, monkeypatch):
    accept, failures = Listener.accept, [OSError(errno.EMFILE, "Too many open files")]

    def failing_once(listener):
        if failures:
            raise failures.pop()
        return accept(listener)

    monkeypatch.setattr(Listener, "accept", failing_once)
    with control.listen(tmp_path, bytes.upper):
        assert (control.call(tmp_path, b"ack"), failures) == (b"ACK", [])
    assert control.call(tmp_path, b"ack") is None and not list(tmp_path.iterdir())


def test_a_caller_that_says_nothing_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(control, "ANSWER_S", 0.01)
    monkeypatch.chdir(tmp_path)
    with control.listen(tmp_path, bytes.upper), socket.socket(socket.AF_UNIX) as mute:
        mute.settimeout(30)
        mute.connect(control.NAME)
        assert mute.recv(1) == b""


def test_a_daemon_with_no_socket_watches_and_says_so_in_health_and_in_the_list(tmp_path, fanwatch):
    (tmp_path / control.NAME).mkdir()
    run = ScriptedDaemon(SETTINGS)

    def script():
        yield lambda: run.context.health().status == "watching"
        assert "cannot give commands" in run.context.health().problem
        assert "may not be watched" in fanwatch("alarms", "--state", tmp_path).err

    run.play(tmp_path, script(), source=endless(SimulatedFan()))


def test_a_daemon_that_has_hung_costs_a_backup_no_journal(tmp_path, fanwatch, monkeypatch):
    state, freed = shutil.copytree(Path(__file__).parents[1] / "stored" / "0.2.0", tmp_path / "s"), Event()
    monkeypatch.setattr(control, "ANSWER_S", 0.01)
    with control.listen(state, lambda _: b"null" * freed.wait(30)):
        with pytest.raises(StateError, match="did not answer"):
            control.call(state, b"")
        result = fanwatch("backup", tmp_path / "fan.zip", "--state", state)
        freed.set()
    assert (result.code, result.err) == (0, "")
