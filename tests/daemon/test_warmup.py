"""A kernel that first compiles on real samples would hold up the outputs for seconds."""

import sys
from unittest.mock import Mock

from numba.extending import is_jitted

from edge.config import Config
from edge.daemon.warmup import warm_up


def test_every_kernel_of_the_diagnosis_is_called(monkeypatch):
    signals = ("envelope", "fourier", "levels", "shaft", "spectra")
    packages, spies = ("edge.acquire", "edge.diagnose", *(f"edge.dsp.{name}" for name in signals)), {}
    for module in [module for name, module in sys.modules.items() if name.startswith(packages)]:
        kernels = {name: each for name, each in vars(module).items() if is_jitted(each)}
        called_by_kernels = {name for each in kernels.values() for name in each.py_func.__code__.co_names}
        for name in kernels.keys() - called_by_kernels:
            spies[name] = Mock(wraps=kernels[name])
            monkeypatch.setattr(module, name, spies[name])
    warm_up(Config(), ("a",), None)
    assert len(spies) > 5 and [name for name, spy in spies.items() if not spy.called] == []
