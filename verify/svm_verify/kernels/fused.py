"""RBF values in one compiled loop: the product, the exp and the sum never leave the registers.

The columns are cut into panels. For each row and panel, the exponents are held in `Lanes`: eight of
the processor's vector registers, which numba has no type for. The first half of this file adds one.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model
from numpy.polynomial import Chebyshev, Polynomial

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiling import compiled, compiled_part
from svm_verify.kernels.gaussians import LOWEST_EXPONENT
from svm_verify.kernels.threads import spread, spread_sum
from svm_verify.kernels.tiles import cut

_intrinsic: Callable[[Any], Any] = intrinsic
_CHOSEN = getattr(config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN
LANE_BYTES = 8 * (64 if "+avx512f" in _FEATURES else 32)
# Rows that use a panel while it is in the cache.
BAND = 48
# A thread takes about this many multiplications at a time.
JOB = 2**23
# By item size: the degree of the polynomial for exp, which is then good to the last bit or two.
DEGREE = {8: 11, 4: 5}


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * LANE_BYTES // dtype.bitwidth
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any, count: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(kind.dtype), count)
    return builder.bitcast(builder.gep(data, [place]), vector.as_pointer())


@_intrinsic
def _load(_: Any, array: Any, place: Any) -> Any:
    """The lanes that start at this place of the flattened array."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(
            _address(context, builder, array, given[0], given[1], lanes.count), align=4
        )

    return lanes(array, types.intp), generate


@_intrinsic
def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, given[0], given[1], lanes.count)
        wide = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        value = given[2] if array.dtype == lanes.dtype else builder.fpext(given[2], wide)
        builder.store(value, address, align=4)

    return types.void(array, types.intp, lanes), generate


@_intrinsic
def _splat(_: Any, number: Any) -> Any:
    """The number in every lane."""
    lanes = Lanes(number)

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        blank = context.get_value_type(lanes)(ir.Undefined)
        first = builder.insert_element(blank, given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(
            first, blank, ir.VectorType(ir.IntType(32), lanes.count)(None)
        )

    return lanes(number), generate


@_intrinsic
def _dot(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        terms, count = builder.fmul(*given, flags=["contract"]), a.count
        while count := count // 2:
            places = ir.VectorType(ir.IntType(32), count)
            halves = [places(list(range(start, start + count))) for start in (0, count)]
            low, high = (builder.shuffle_vector(terms, terms, half) for half in halves)
            terms = builder.fadd(low, high, flags=["contract"])
        return builder.extract_element(terms, ir.IntType(32)(0))

    return a.dtype(a, b), generate


def _on_lanes(emit: Callable[..., Any]) -> Any:
    """An operation on two `Lanes`, from the code that it emits."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, given: emit(builder, *given)

    return intrinsic(typed)


def _emit_scaling(builder: Any, value: Any, power: Any) -> Any:
    """Add the lowest bits of `power` to the exponent of `value`."""
    bits, mantissa = (64, 52) if isinstance(value.type.element, ir.DoubleType) else (32, 23)
    whole = ir.VectorType(ir.IntType(bits), value.type.count)
    shifted = builder.shl(builder.bitcast(power, whole), whole(mantissa))
    return builder.bitcast(builder.add(builder.bitcast(value, whole), shifted), value.type)


# Only "contract" is allowed, which fuses a product with a sum. Reordering would undo the rounding.
_add = _on_lanes(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_subtract = _on_lanes(lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_multiply = _on_lanes(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_larger = _on_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_scaled = _on_lanes(_emit_scaling)


@lru_cache(16)
def constants_for(dtype: Any, gamma: float | None) -> Floats:
    """What `_exp` needs, in the order in which it uses them."""
    # Adding this rounds to a whole number, and leaves that number in the lowest bits.
    rounder, ln2 = 1.5 * 2.0 ** np.finfo(dtype).nmant, math.log(2)
    factor, lowest = 1.0 if gamma is None else -gamma, LOWEST_EXPONENT[dtype.itemsize]
    polynomial = _polynomial(DEGREE[dtype.itemsize])
    return np.array([factor, lowest, 1 / ln2, rounder, ln2, *polynomial[::-1]], dtype)


@cache
def _polynomial(degree: int) -> Floats:
    """The coefficients of one that is near exp from −½ ln 2 to ½ ln 2."""
    taylor, half = np.array([1 / math.factorial(k) for k in range(degree + 6)]), math.log(2) / 2
    # Fold the next terms into the lower ones, which spreads their error over the interval.
    tail = Polynomial(taylor * (np.arange(len(taylor)) > degree))
    folded = tail.convert(kind=Chebyshev, domain=[-half, half]).cutdeg(degree)
    return taylor[: degree + 1] + folded.convert(kind=Polynomial).coef


def exponentials(
    left: Floats, rows: Indices, right: Floats, columns: Indices, gamma: float | None,
    weights: Floats, out: Floats, is_symmetric: bool,
) -> None:  # fmt: skip
    """Compute exp(z·x) or, given gamma, exp(−γ‖z − x‖²), for z in left[rows], x in right[columns].

    `out` gains those values times `weights`, or receives the values if that has no columns.
    If the matrix `is_symmetric`, the panels left of its diagonal are not computed. That
    takes float64.
    """
    dtype, features = left.dtype, left.shape[1]
    panels = empty_panels(len(columns), features + weights.shape[1], dtype)
    fixed = right, weights, panels, gamma is not None, constants_for(dtype, gamma)
    step = BAND * (1 + JOB // (BAND * (len(columns) + 1) * (features + 16)))
    unmirrored = np.empty((0, 0), dtype)
    if len(rows) <= step and not is_symmetric:
        _exponentials(left, rows, out, columns, *fixed, unmirrored, 0)
        return
    _exponentials(left, rows[:0], out, columns, *fixed, unmirrored, 0)  # Only fills the panels.

    def add(own: slice, mirrored: Floats = unmirrored) -> None:
        _exponentials(left, rows[own], out[own], rows[:0], *fixed, mirrored, own.start)

    if is_symmetric:
        shape = weights.shape[1], panels[:, 0].size
        out += spread_sum(add, cut(len(rows), 2 * step), shape).T[: len(out)]
    else:
        spread(add, cut(len(rows), step))


def empty_panels(columns: int, lines: int, dtype: Any) -> Floats:
    """They start on a cache line, since a load that straddles two costs double."""
    lanes = LANE_BYTES // dtype.itemsize
    count = -(-columns // lanes)
    space = np.empty(count * lines * LANE_BYTES + 64, np.uint8)
    return np.ndarray((count, lines, lanes), dtype, space, -space.ctypes.data % 64)


@compiled
def _exponentials(
    left: Floats, rows: Indices, out: Floats, columns: Indices, right: Floats, weights: Floats,
    panels: Floats, takes_differences: bool, constants: Floats, mirrored: Floats, first: int,
) -> None:  # fmt: skip
    """A panel has a line for each feature, then one for each column of weights.

    Of a symmetric matrix, whose rows from `first` on these are, `mirrored` has a line for each
    column of weights too. It gains what a value right of the diagonal owes to its mirror image.
    """
    features, (_, lines, lanes) = left.shape[1], panels.shape
    fill_panels(right, columns, weights, panels)
    values, edge = np.empty((BAND, features), left.dtype), np.empty((1, lanes), left.dtype)
    places = np.empty((BAND, features + 1), np.intp)
    for top in range(0, len(rows), BAND):
        band = min(BAND, len(rows) - top)
        for i in range(band):
            _list_features(left, rows[top + i], takes_differences, values, places, i)
        for panel in range(len(panels)):
            start, column = panel * lines * lanes, panel * lanes
            for i in range(min(band, column + lanes - first - top) if len(mirrored) else band):
                value = _exp(
                    _exponents(panels, start, values, places, i, takes_differences), constants
                )
                if lines > features:
                    for k in range(features, lines):
                        out[top + i, k - features] += _dot(value, _load(panels, start + k * lanes))
                    for k in range(len(mirrored) if first + top + i < column else 0):
                        weight = left.dtype.type(weights[first + top + i, k])
                        _add_to(mirrored, k * mirrored.shape[1] + column, value, weight)
                elif column + lanes <= out.shape[1]:
                    _store(out, (top + i) * out.shape[1] + column, value)
                else:
                    _store(edge, 0, value)
                    for k in range(out.shape[1] - column):
                        out[top + i, np.uintp(column + k)] = edge[0, k]


@compiled_part
def _add_to(sums: Floats, place: int, value: Any, weight: float) -> None:
    _store(sums, place, _add(_load(sums, place), _multiply(value, _splat(weight))))


@compiled_part
def fill_row(
    left: Floats, row: int, panels: Floats, takes_differences: bool, constants: Floats,
    values: Floats, places: Indices, out: Floats,
) -> None:  # fmt: skip
    """One row's values against every panel, for another compiled loop. `out` is as wide as they."""
    _list_features(left, row, takes_differences, values, places, 0)
    for panel in range(len(panels)):
        x = _exponents(panels, panel * panels[0].size, values, places, 0, takes_differences)
        _store(out, panel * panels.shape[2], _exp(x, constants))


@compiled_part
def fill_panels(right: Floats, columns: Indices, weights: Floats, panels: Floats) -> None:
    """The last panel is made up with copies of the last column, at a weight of 0."""
    features, lanes = right.shape[1], panels.shape[2]
    for panel in range(len(panels) if len(columns) else 0):
        for lane in range(lanes):
            j = min(panel * lanes + lane, len(columns) - 1)
            for k in range(features):
                panels[panel, k, lane] = right[columns[j], k]
            for k in range(weights.shape[1]):
                panels[panel, features + k, lane] = weights[j, k] * (j == panel * lanes + lane)


@compiled_part
def _list_features(
    left: Floats, row: int, keeps_zeros: bool, values: Floats, places: Indices, i: int
) -> None:
    """Note the row's values and which features they are. The last place holds their number."""
    count = 0
    for k in range(left.shape[1]):
        values[i, count], places[i, count] = left[row, k], k
        count += keeps_zeros | (left[row, k] != 0)
    places[i, left.shape[1]] = count


@compiled_part
def _exponents(
    panels: Floats, start: int, values: Floats, places: Indices, row: int,
    takes_differences: bool,
) -> Any:  # fmt: skip
    """A row's products with a panel, or its squared distances."""
    total, lanes, count = _splat(panels.dtype.type(0)), panels.shape[2], places[row, -1]
    if takes_differences:
        for k in range(count):
            gap = _subtract(_splat(values[row, k]), _load(panels, start + k * lanes))
            total = _add(total, _multiply(gap, gap))
    else:
        for k in range(count):
            line = _load(panels, start + places[row, k] * lanes)
            total = _add(total, _multiply(_splat(values[row, k]), line))
    return total


@compiled_part
def _exp(x: Any, constants: Floats) -> Any:
    """exp(factor·x), as 2ⁿ times a polynomial in factor·x − n·ln 2."""
    x = _larger(_multiply(x, _splat(constants[0])), _splat(constants[1]))
    rounder = _splat(constants[3])
    power = _add(_multiply(x, _splat(constants[2])), rounder)
    x = _subtract(x, _multiply(_subtract(power, rounder), _splat(constants[4])))
    value = _splat(constants[5])
    for k in range(6, len(constants)):
        value = _add(_multiply(value, x), _splat(constants[k]))
    return _scaled(value, power)
