"""Keeps out of the daemon what its libraries import just in case, which would cost it 16 MB."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without(*names: str) -> Iterator[None]:
    """Meanwhile these modules look uninstalled. Whoever needs one later still gets it."""
    hidden = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def load_numba() -> None:
    """No kernel here calls BLAS or C, and numba's settings come from the environment."""
    with without("scipy.linalg", "cffi", "yaml"):
        from numba.core.registry import cpu_target

        cpu_target.target_context.refresh()
