"""The inner loop of `patterns`, written as LLVM IR. It is the only code here that uses numba's internals.

numba will not vectorise a loop that carries values from step to step. Carrying them is the gain: a step loads
one sample a lane and makes m − 1 comparisons, not m (m − 1) / 2. pyproject.toml bounds numba and llvmlite to
the versions tried, and tests/dsp/test_pattern_ir.py fails if what this relies on moves.
"""

import math
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic


def _has_avx512() -> bool:
    """Whether numba compiles for it. numba keeps a cached kernel for each set of features."""
    if (chosen := numba.config.CPU_FEATURES) is not None:  # type: ignore[attr-defined]
        return "+avx512f" in chosen
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot tell on this system
        return False


LANES = 8 if _has_avx512() else 4
"""The values that a vector register holds. The wrong number of the two takes a third longer."""
QUEUE = 8
_INDEX = ir.IntType(64)
_REALS = ir.VectorType(ir.DoubleType(), LANES)


def _tally_code(_, sums, row, rows, lag, vector, balance, homes, home, histograms, cells, weights, turn):  # type: ignore[no-untyped-def]
    """Add the vectors that start at `row`, `row + lag`, ... below `rows` to the histograms.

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
            for lane in range(LANES):
                due = b.add(b.mul(slot, _INDEX(LANES)), _INDEX(lane))
                cell = b.gep(histograms, [b.load(b.gep(cells, [due]))])
                b.store(b.fadd(b.load(cell), b.load(b.gep(weights, [due]))), cell)
            b.store(b.add(homes, pattern), _lanes(b, cells, slot), align=8)
            b.store(weight, _lanes(b, weights, slot), align=8)
            b.store(b.urem(b.add(slot, _INDEX(1)), _INDEX(QUEUE)), turn)
        return b.load(turn)

    return numba.int64(*types), generate


tally: Any = intrinsic(_tally_code)


def _lanes(b: ir.IRBuilder, data: Any, row: Any) -> Any:
    """The address of one row of an array that is `LANES` wide."""
    return b.gep(b.bitcast(data, ir.VectorType(data.type.pointee, LANES).as_pointer()), [row])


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
            ir.VectorType(ir.IntType(32), LANES)(None),
        )
        self.whole = ir.VectorType(ir.IntType(64 if m <= 5 else 128), LANES)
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
        pattern = b.trunc(b.and_(numbers, whole(0xFFFF)), ir.VectorType(_INDEX, LANES))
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
            cgutils.get_or_insert_function(self.b.module, kind, f"llvm.fabs.v{LANES}f64"), [value]
        )
