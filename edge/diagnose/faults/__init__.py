"""The rules that name faults. Each row of `config.kinds` names the file that holds its `FAULT`."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from edge.config.kinds import KINDS
from edge.diagnose.baseline.features import Feature
from edge.diagnose.detect import Check
from edge.diagnose.sensor import Rule, Sensor
from edge.diagnose.tones import LineSet


class Fault(NamedTuple):
    """Rules of a lower `rank` claim first. `lines` are those that only this fault makes.

    The fault shows in `groups`. Its alarm clears when they are back to normal and it is `also_absent`, unless
    it alone knows which of its kinds are `absent`. `checks` are indicators that only this fault needs.
    Where another fault may keep some of the groups high, the alarm `clears_by` the rest.
    An `occasional` indicator cannot be read in every frame. An alarm that it raised needs it to clear.
    """

    rank: int
    rule: Rule
    groups: tuple[str, ...]
    lines: tuple[LineSet, ...] = ()
    absent: Callable[[Sensor], Iterable[str]] | None = None
    also_absent: Callable[[Sensor], object] = lambda _: True
    checks: Callable[[Sensor], Iterable[Check]] | None = None
    clears_by: tuple[str, ...] = ()
    occasional: Feature | None = None


@cache
def faults() -> dict[str, Fault]:
    """By kind, in order of rank."""
    named = {
        name: import_module(f"{__name__}.{kind.rule}").FAULT for name, kind in KINDS.items() if kind.rule
    }
    return dict(sorted(named.items(), key=lambda each: each[1].rank))
