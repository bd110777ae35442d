"""A library that crashes or hangs costs one file, not the process."""

import os
import signal
import time

import pytest

from edge.formats.contents import Unreadable
from edge.formats.isolation import isolated


def test_the_child_is_replaced_after_a_crash_or_a_hang():
    with pytest.raises(Unreadable, match="crashed or hung"):
        isolated(60, signal.raise_signal, signal.SIGSEGV)
    with pytest.raises(Unreadable, match="crashed or hung"):
        isolated(0.01, time.sleep, 60)
    assert isolated(60, os.getpid) != os.getpid()


def test_its_errors_come_back_as_they_were():
    with pytest.raises(ValueError, match="invalid literal"):
        isolated(60, int, "x")
