"""Seeded damage to every format, under a memory and time cap: only our own error may come out.

For a longer run: `python -m tests.formats.test_fuzz FOLDER ROUNDS`.
"""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from edge.cli.info_summary import summarise
from edge.config import load_config
from edge.errors import FanwatchError
from edge.formats import open_recording
from edge.formats.tables import read_table
from tests.formats.samples import WRITERS, X

resource = pytest.importorskip("resource")

TEXTS = {
    "timed.csv": "fs: 8 kHz\nt,a,b\ns,g,g\n" + "".join(f"{n / 8000},{a},1\n" for n, a in enumerate(X[0])),
    "dated.txt": "".join(f'5.3.24 10:00:00,{n:03};"0,{n * 37 % 91}";ok\r\n' for n in range(96)),
    "bare.txt": "\n" + "".join(f" {a:.4e}  {b:.2f}\t\n" for a, b in X.T),
    "manifest.csv": 'Runs\nfile,label\n"a,b.csv",normal\nc.csv,ball\n',
    "fan.toml": "state='s'\n[machine]\nrpm = 990\n[[channels]]\nname = 'DE'\n[alarms.on_delay_s]\nball=4\n",
}
SPLINTERS = [
    *(bytes([b]) for b in b'\n\r\t ,;."-:#e0[=\0\xff'),
    b"1e999",
    b"nan",
    b"9" * 400,
    b"\xff\xff\xff\x7f",
]


def damaged(raw, rng):
    raw = bytearray(raw)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(raw), rng.choice([300, 10**6])) + 1)
        splinter = rng.choice([rng.choice(SPLINTERS), rng.randbytes(1)])
        match rng.randrange(8):
            case 0:
                del raw[at : at + rng.choice([1, 10, 10**6])]
            case 1:
                raw[at:at] = rng.choice([splinter, raw[at : at + 40]]) * rng.choice([1, 1, 300])
            case _:
                raw[at : at + len(splinter)] = splinter
    return raw


def fuzz(folder, rounds):
    for name in (*TEXTS, *WRITERS):
        path, rng = folder / name, random.Random(name)
        path.write_text(TEXTS[name]) if name in TEXTS else WRITERS[name](path)
        intact = path.read_bytes()
        for _ in range(rounds):
            path.write_bytes(damaged(intact, rng))
            try:
                if name == "fan.toml":
                    load_config(path)
                elif name == "manifest.csv":
                    read_table(path, ("file", "label"))
                else:
                    summarise(open_recording(path, rate_hz=8000 if name == "bare.txt" else None))
            except FanwatchError as error:
                # A library may fail as it likes on a binary file. Text is all ours, and has to know why.
                assert error.__cause__ is None or name in WRITERS, f"{name}: {error.__cause__!r}"


def test_damage_gives_only_our_own_error(tmp_path):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.formats.test_fuzz", tmp_path, "30"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr[-2000:]


if __name__ == "__main__":
    rounds = int(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_CPU, (60 + rounds // 10,) * 2)
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (2**32,) * 2)
    fuzz(Path(sys.argv[1]), rounds)
    if sys.platform == "linux":
        # Unlike getrusage, this leaves out what the parent process had before the fork.
        peak_kib = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
        assert int(peak_kib) < 600 * 1024
