"""The kernel under every permutation entropy: weighted histograms of ordinal patterns, scale by scale.

The blocks of all s offsets interleave into one moving sum, read at stride s, and each scale's sum is the last
one plus a shifted copy of the channel. Sums serve for means, since the histograms are normalised.
The four quarters of a channel run side by side in the lanes of a vector register.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

_LANES = 4
_QUEUE = 8
_CACHED_SAMPLES = 16_384
_INDEX = ir.IntType(64)
_REALS = ir.VectorType(ir.DoubleType(), _LANES)
_ANY_ORDER = {"reassoc", "contract", "nsz"}  # lets sums vectorise, and keeps NaN meaningful


class Plan(NamedTuple):
    """What the kernel needs beside the window."""

    vector: tuple[int, ...]
    """Any tuple of length m: numba compiles once for each length, which makes m a constant."""
    scales: int
    delay: int
    balance: float | None
    """A weight is `balance` × Σ |sample| + Σ |difference|, or 1 where this is None."""
    refined: bool
    batch: int
    """Channels taken through all scales together: as many as stay in cache."""
    bins: int
    homes: np.ndarray
    """Row s (s − 1) / 2 + o: where each quarter's histogram starts when the first is at scale s, offset o."""


def plan(shape: tuple[int, ...], scales: int, m: int, delay: int, A: float | None, refined: bool) -> Plan:
    channels, samples = shape
    batch = min(channels, max(1, _CACHED_SAMPLES // samples))
    bins = -(-math.factorial(m) // 16) * 16  # whole turns of a vectorised loop
    below, offset = (column[:, None] for column in np.tril_indices(scales))
    homes = (offset + np.arange(_LANES, dtype=np.int64) * -(-samples // _LANES)) % (below + 1)
    if batch < channels:  # every scale's histograms must then last until the final batch
        homes += below * (below + 1) // 2
    # Only the ratio of the weight's two terms survives normalising.
    balance = None if A is None else A * (m - 1) / (m * (1 - A or 1e-20))
    return Plan((0,) * m, scales, delay, balance, refined, batch, bins, homes * bins)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def pattern_entropies(
    x: np.ndarray,
    vector: tuple[int, ...],
    scales: int,
    delay: int,
    balance: float | None,
    refined: bool,
    batch: int,
    bins: int,
    homes: np.ndarray,
) -> np.ndarray:
    """The entropy at each scale, given a window and the fields of its `Plan`; NaN if a channel is invalid."""
    entropies = np.full(scales, np.nan)
    quarter = -(-x.shape[1] // _LANES)
    width = (quarter + (len(vector) - 1) * delay * scales) * _LANES
    dealt, sums = np.empty((batch, width + scales * _LANES)), np.empty((batch, width))
    histograms, shares = np.zeros(homes[-1, 0] + bins), np.empty(bins + scales)
    cells, weights, turn = np.zeros(_QUEUE * _LANES, np.int64), np.zeros(_QUEUE * _LANES), 0
    for done in range(0, len(x), batch):
        channels = min(batch, len(x) - done)
        for channel in range(channels):
            if not _deal(x[done + channel], quarter, dealt[channel]):
                return entropies
        sums.fill(0)
        for scale in range(1, scales + 1):
            first, lag = scale * (scale - 1) // 2, scale * delay
            start = homes[first, 0]
            for channel in range(channels):
                for i in range(width):
                    sums[channel, i] += dealt[channel, np.uint64(i + (scale - 1) * _LANES)]
                home, top = first, channel * width // _LANES
                for row in range(top, top + min(lag, quarter)):
                    if refined or start in homes[home]:
                        turn = _tally(
                            sums, row, top + quarter, lag, vector, balance,
                            homes, home, histograms, cells, weights, turn,
                        )  # fmt: skip
                    home = home + 1 if home + 1 < first + scale else first
            if done + channels == len(x):
                for i in range(cells.size):
                    histograms[np.uint64(cells[i])] += weights[i]
                    weights[i] = 0
                entropies[scale - 1] = _entropy(histograms, start, scale if refined else 1, bins, shares)
                for i in range(scale * bins):
                    histograms[np.uint64(start + i)] = 0
    return entropies


@register_jitable
def _deal(samples: np.ndarray, quarter: int, dealt: np.ndarray) -> bool:
    """Lay a channel's quarters side by side, each running on into the next, and NaN past the end.

    False if the channel is constant or not finite.
    """
    dealt[(samples.size - min(samples.size, (_LANES - 1) * quarter)) * _LANES :] = np.nan
    for lane in range(_LANES):
        for row in range(min(dealt.size // _LANES, samples.size - lane * quarter)):
            dealt[row * _LANES + lane] = samples[np.uint64(lane * quarter + row)]
    varies, finite = False, True
    for i in range(samples.size):
        varies |= samples[i] != samples[0]
        finite &= abs(samples[i]) < 1e250  # leaves room for the sums
    return varies and finite


@register_jitable(error_model="numpy", fastmath=_ANY_ORDER)
def _entropy(histograms: np.ndarray, start: int, count: int, bins: int, scratch: np.ndarray) -> float:
    """−Σ p ln p of the mean of `count` normalised histograms, leaving out any of no weight."""
    counted = 0
    for k in range(count):
        total = 0.0
        for i in range(bins):
            total += histograms[np.uint64(start + k * bins + i)]
        scratch[bins + k] = 1 / total if total > 1e-300 else 0.0
        counted += total > 1e-300
    for i in range(bins):
        scratch[i] = 0
    for k in range(0, count, 2):  # two at a time halves the stores
        other = min(k + 1, count - 1)
        a, b = scratch[bins + k], scratch[bins + other] * (other - k)
        for i in range(bins):
            scratch[i] += (
                a * histograms[np.uint64(start + k * bins + i)]
                + b * histograms[np.uint64(start + other * bins + i)]
            )
    entropy, part = 0.0, 1 / max(counted, 1)
    for i in range(bins):
        entropy -= part * scratch[i] * _log(part * scratch[i])
    return entropy


@register_jitable(error_model="numpy", fastmath=_ANY_ORDER, forceinline=True)
def _log(p: float) -> float:
    """A logarithm that vectorises, which the library's does not, and that is finite at 0.

    With p = 2^e × f and f within √2 of 1, ln p = e ln 2 + 2 artanh((f − 1) / (f + 1)).
    Six terms of that series are good to 2e-11.
    """
    biased = np.float64(p * math.sqrt(2)).view(np.uint64) >> np.uint64(52)
    f = p * np.uint64((np.uint64(2046) - biased) << np.uint64(52)).view(np.float64)
    z = (f - 1) / (f + 1)
    series = 0.0
    for odd in range(11, 0, -2):
        series = series * (z * z) + 2 / odd
    return (np.int32(biased) - 1023.0) * math.log(2) + z * series


def _tally_code(_, sums, row, rows, lag, vector, balance, homes, home, histograms, cells, weights, turn):  # type: ignore[no-untyped-def]
    """Add the vectors that start at `row`, `row + lag`, ... below `rows` to the histograms.

    This is LLVM IR because numba will not vectorise a loop that carries values from step to step. Carrying
    them is the gain: a step loads one sample a lane and makes m − 1 comparisons, not m (m − 1) / 2.
    Results wait in a short queue (`cells`, `weights`), so that the scattered additions never stall on them.
    `turn` is the place in that queue, and its new value is returned.
    """
    types = (sums, row, rows, lag, vector, balance, homes, home, histograms, cells, weights, turn)

    def generate(context: Any, b: ir.IRBuilder, _: Any, values: list[Any]) -> Any:
        sums, row, rows, lag, _, balance, homes, home, histograms, cells, weights, turn = (
            context.make_array(kind)(context, b, value).data if isinstance(kind, numba.types.Array) else value
            for kind, value in zip(types, values, strict=True)
        )
        m = len(types[4])
        walk = _Walk(b, m, None if types[5] == numba.none else balance)
        homes = b.load(_lanes(b, homes, home), align=8)
        turn = cgutils.alloca_once_value(b, turn)
        for _ in range(m - 1):
            walk.step(b.load(_lanes(b, sums, row), align=8))
            row, rows = b.add(row, lag), b.add(rows, lag)
        with cgutils.for_range_slice(b, row, rows, lag) as (row, _):
            pattern, weight = walk.step(b.load(_lanes(b, sums, row), align=8))
            slot = b.load(turn)
            for lane in range(_LANES):
                due = b.add(b.mul(slot, _INDEX(_LANES)), _INDEX(lane))
                cell = b.gep(histograms, [b.load(b.gep(cells, [due]))])
                b.store(b.fadd(b.load(cell), b.load(b.gep(weights, [due]))), cell)
            b.store(b.add(homes, pattern), _lanes(b, cells, slot), align=8)
            b.store(weight, _lanes(b, weights, slot), align=8)
            b.store(b.urem(b.add(slot, _INDEX(1)), _INDEX(_QUEUE)), turn)
        return b.load(turn)

    return numba.int64(*types), generate


_tally: Any = intrinsic(_tally_code)


def _lanes(b: ir.IRBuilder, data: Any, row: Any) -> Any:
    """The address of one row of an array that is `_LANES` wide."""
    return b.gep(b.bitcast(data, ir.VectorType(data.type.pointee, _LANES).as_pointer()), [row])


class _Walk:
    """Emits the code that takes in one sample a lane and completes the vector that ends with it.

    Each sample belongs to m vectors, so m − 1 unfinished patterns and weights are carried along. A pattern's
    number is Σ k! × (how many of the k samples before sample k exceed it); the unfinished numbers are the
    bit fields of one integer. A weight is `balance` × Σ |sample| + Σ |difference|, and zero past the end.
    """

    def __init__(self, b: ir.IRBuilder, m: int, balance: Any) -> None:
        self.b, self.m = b, m
        self.balance = balance and b.shuffle_vector(
            b.insert_element(_REALS(None), balance, _INDEX(0)),
            _REALS(None),
            ir.VectorType(ir.IntType(32), _LANES)(None),
        )
        self.whole = ir.VectorType(ir.IntType(64 if m <= 5 else 128), _LANES)
        self.numbers = cgutils.alloca_once_value(b, self.whole(None))
        self.samples = [cgutils.alloca_once_value(b, _REALS(None)) for _ in range(m - 1)]
        self.weights = [cgutils.alloca_once_value(b, _REALS(None)) for _ in range(m - 1)]

    def step(self, sample: Any) -> tuple[Any, Any]:
        b, m, whole = self.b, self.m, self.whole
        earlier = self._shift(self.samples, sample)
        numbers = b.lshr(b.load(self.numbers), whole(16))
        for back, other in enumerate(earlier, 1):
            worth = sum(math.factorial(k) << 16 * (m - 1 - k) for k in range(back, m))
            exceeds = b.sext(b.fcmp_ordered(">", other, sample), whole)
            numbers = b.add(numbers, b.and_(exceeds, whole(worth)))
        b.store(numbers, self.numbers)
        pattern = b.trunc(b.and_(numbers, whole(0xFFFF)), ir.VectorType(_INDEX, _LANES))
        if self.balance is None:
            return pattern, b.select(b.fcmp_ordered("ord", sample, sample), _REALS(1.0), _REALS(None))
        weight = size = self._abs(sample)
        term = self._weigh(size, self._abs(b.fsub(sample, earlier[0])))
        for k, carried in enumerate(self.weights):
            longer = b.fadd(b.load(carried), term) if k else self._weigh(b.load(carried), term)
            b.store(weight, carried)
            weight = longer
        return pattern, b.select(b.fcmp_ordered(">", weight, _REALS(None)), weight, _REALS(None))

    def _shift(self, variables: list[Any], newest: Any) -> list[Any]:
        values = [self.b.load(variable) for variable in variables]
        for variable, value in zip(variables, [newest, *values], strict=False):
            self.b.store(value, variable)
        return values

    def _weigh(self, size: Any, plus: Any) -> Any:
        return self.b.fadd(self.b.fmul(self.balance, size, flags=("contract",)), plus, flags=("contract",))

    def _abs(self, value: Any) -> Any:
        kind = ir.FunctionType(_REALS, [_REALS])
        return self.b.call(
            cgutils.get_or_insert_function(self.b.module, kind, f"llvm.fabs.v{_LANES}f64"), [value]
        )
