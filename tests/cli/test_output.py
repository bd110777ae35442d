import errno
import io
import sys

import pytest

from edge.cli.output import guarded_stdout
from edge.errors import FanwatchError


def test_a_character_that_the_code_page_lacks_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", newline=""))
    with guarded_stdout():
        print("2× α")
    assert written.getvalue() == b"2\xd7 \\u03b1\n"


@pytest.mark.parametrize(
    ("number", "ending"),
    [(errno.ENOSPC, FanwatchError), (errno.EPIPE, SystemExit), (errno.EINVAL, SystemExit)],
)
def test_output_that_cannot_be_written_ends_without_a_traceback(monkeypatch, tmp_path, number, ending):
    class Failing(io.FileIO):
        failing = True

        def write(self, data):
            if self.failing:
                raise OSError(number, "refused")
            return super().write(data)

    with io.TextIOWrapper(io.BufferedWriter(file := Failing(tmp_path / "out", "w"))) as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        with pytest.raises(ending), guarded_stdout():
            print("line", flush=True)
        file.failing = False
