import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from edge.dsp import pattern_ir
from edge.dsp.entropy import rcmvmaape
from edge.dsp.pattern_ir import LANES, QUEUE, tally
from edge.dsp.patterns import IR_CHECKSUM


def test_a_change_to_the_ir_renews_the_cached_kernel():
    source = Path(pattern_ir.__file__).read_text(encoding="utf-8")
    assert hashlib.sha256(source.encode()).hexdigest()[:16] == IR_CHECKSUM, (
        "put the new checksum in patterns.py"
    )


def test_this_numba_builds_the_ir_and_it_counts_rises_and_falls():
    """Compiled afresh, so that a cache cannot hide a change in numba's or llvmlite's interfaces."""

    @numba.njit
    def count(rows, homes, histograms, cells, weights):
        return tally(rows, 0, len(rows) - 1, 1, (0, 0), None, homes, 0, histograms, cells, weights, 0)

    rows = np.random.default_rng(0).standard_normal((50, LANES))
    histograms, cells, weights = (
        np.zeros(2 * LANES),
        np.zeros(QUEUE * LANES, np.int64),
        np.zeros(QUEUE * LANES),
    )
    assert count(rows, 2 * np.arange(LANES)[None], histograms, cells, weights) == 49 % QUEUE
    np.add.at(histograms, cells, weights)
    falls = (np.diff(rows, axis=0) < 0).sum(axis=0)
    assert histograms.reshape(LANES, 2).T.tolist() == [(49 - falls).tolist(), falls.tolist()]


def test_a_processor_without_avx512_has_four_lanes_and_the_same_entropy():
    code = (
        "import numpy as np; from edge.dsp import entropy, pattern_ir;"
        "print(pattern_ir.LANES, *entropy.rcmvmaape(np.random.default_rng(0).normal(size=(23, 777))))"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    lanes, *curve = subprocess.check_output([sys.executable, "-c", code], env=environment).split()
    assert int(lanes) == 4
    assert [*map(float, curve)] == pytest.approx(rcmvmaape(np.random.default_rng(0).normal(size=(23, 777))))
