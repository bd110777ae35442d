"""Running the installed command, and sampling what its process uses."""

import subprocess
import sysconfig
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

FANWATCH = str(Path(sysconfig.get_path("scripts"), "fanwatch"))
T = TypeVar("T")


def sampled(
    words: Sequence[object], probe: Callable[[psutil.Process], T], every_s: float
) -> tuple[float, list[T]]:
    """The seconds that `fanwatch WORDS` takes, and what `probe` gave while it ran."""
    command = [FANWATCH, *map(str, words)]
    began_s, samples = time.perf_counter(), []
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            samples.append(probe(process))
        time.sleep(every_s)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - began_s, samples
