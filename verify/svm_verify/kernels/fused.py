"""RBF values in one compiled loop: the product, the exp and the sum never leave the registers.

The columns are cut into panels. For each row and panel, the exponents are held in `Lanes`: eight of
the processor's vector registers, which numba has no type for. The first half of this file adds one.
It must stay here, because numba's cache notices changes to the loop's own file only.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats
from svm_verify.kernels.compiling import compiled
from svm_verify.kernels.threads import spread
from svm_verify.kernels.tiles import cut

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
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


@intrinsic
def _load(_: Any, array: Any, place: Any) -> Any:
    """The lanes that start at this place of the flattened array."""
    lanes = Lanes(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, array, *given, lanes.count), align=4)

    return lanes(array, types.intp), generate


@intrinsic
def _store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        address = _address(context, builder, array, given[0], given[1], lanes.count)
        wide = ir.VectorType(context.get_value_type(array.dtype), lanes.count)
        value = given[2] if array.dtype == lanes.dtype else builder.fpext(given[2], wide)
        builder.store(value, address, align=4)

    return types.void(array, types.intp, lanes), generate


@intrinsic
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


@intrinsic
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


@cache
def _constants(dtype: Any, lowest: float) -> Floats:
    """What `_exponentials` needs for exp x = 2ⁿ·p(x − n·ln 2), with p's coefficients last."""
    degree, half = DEGREE[dtype.itemsize], math.log(2) / 2
    taylor = np.array([1 / math.factorial(k) for k in range(degree + 6)])
    # Fold the next terms into the lower ones, which spreads their error over the interval.
    tail = Polynomial(taylor * (np.arange(len(taylor)) > degree))
    folded = tail.convert(kind=Chebyshev, domain=[-half, half]).cutdeg(degree)
    coefficients = taylor[: degree + 1] + folded.convert(kind=Polynomial).coef
    # Adding this rounds to a whole number, and leaves that number in the lowest bits.
    rounder = 1.5 * 2.0 ** np.finfo(dtype).nmant
    return np.array([lowest, 1 / math.log(2), rounder, math.log(2), *coefficients[::-1]], dtype)


def exponentials(
    left: Floats, right: Floats, gamma: float | None, lowest: float, weights: Floats, out: Floats
) -> None:
    """Compute exp(z·x) or, given gamma, exp(−γ‖z − x‖²), for rows z of `left` and x of `right`.

    `out` receives those values times `weights`, or the values themselves if it has no columns.
    Exponents are raised to `lowest`.
    """
    dtype, (width, features) = left.dtype, right.shape
    lanes = LANE_BYTES // dtype.itemsize
    whole, rest = divmod(width, lanes)
    panels = _aligned((whole + bool(rest), features + weights.shape[1], lanes), dtype)
    panels[whole:] = 0.0
    for table, places in ((right, slice(features)), (weights, slice(features, None))):
        full = table[: whole * lanes].reshape(whole, lanes, table.shape[1])
        panels[:whole, places] = full.transpose(0, 2, 1)
        panels[whole:, places, :rest] = table[whole * lanes :].T
    constants, factor = _constants(dtype, lowest), np.array([-(gamma or 0.0)], dtype)

    def work(rows: slice) -> None:
        found = np.empty((BAND, features), np.intp)
        spare = np.empty((BAND, features), dtype), found, np.empty(BAND, np.intp), np.empty(lanes)
        _exponentials(
            np.ascontiguousarray(left[rows]),
            panels,
            gamma is not None,
            factor,
            constants,
            out[rows],
            *spare,
        )

    spread(work, cut(len(left), BAND * (1 + JOB // (BAND * width * (features + 16)))))


def _aligned(shape: tuple[int, ...], dtype: Any) -> Floats:
    """An empty array that starts on a cache line. A load that straddles two costs double."""
    size = math.prod(shape) * dtype.itemsize
    space = np.empty(size + 64, np.uint8)
    start = -space.ctypes.data % 64
    return space[start : start + size].view(dtype).reshape(shape)


@compiled
def _exponentials(
    left: Floats, panels: Floats, takes_differences: bool, factor: Floats, constants: Floats,
    out: Floats, values: Floats, places: NDArray[np.intp], counts: NDArray[np.intp], edge: Floats,
) -> None:  # fmt: skip
    """A panel has a line for each feature, then one for each column of weights."""
    (height, features), (_, lines, lanes) = left.shape, panels.shape
    for top in range(0, height, BAND):
        band = min(BAND, height - top)
        for i in range(band):  # List each row's features, without the zeros of a product.
            count = 0
            for k in range(features):
                values[i, count], places[i, count] = left[top + i, k], k * lanes
                count += takes_differences | (left[top + i, k] != 0)
            counts[i] = count
        for panel in range(len(panels)):
            start, column = panel * lines * lanes, panel * lanes
            for i in range(band):
                x = _splat(factor[0] - factor[0])
                if takes_differences:
                    for k in range(features):
                        gap = _subtract(_splat(values[i, k]), _load(panels, start + k * lanes))
                        x = _add(x, _multiply(gap, gap))
                    x = _multiply(x, _splat(factor[0]))
                else:
                    for k in range(counts[i]):
                        line = _load(panels, start + places[i, k])
                        x = _add(x, _multiply(_splat(values[i, k]), line))
                x, rounder = _larger(x, _splat(constants[0])), _splat(constants[2])
                power = _add(_multiply(x, _splat(constants[1])), rounder)
                x = _subtract(x, _multiply(_subtract(power, rounder), _splat(constants[3])))
                value = _splat(constants[4])
                for k in range(5, len(constants)):
                    value = _add(_multiply(value, x), _splat(constants[k]))
                value = _scaled(value, power)
                if lines > features:
                    for k in range(features, lines):
                        out[top + i, k - features] += _dot(value, _load(panels, start + k * lanes))
                elif column + lanes <= out.shape[1]:
                    _store(out, (top + i) * out.shape[1] + column, value)
                else:
                    _store(edge, 0, value)
                    for k in range(out.shape[1] - column):
                        out[top + i, column + k] = edge[k]
