"""Compiled SMO on a Gram matrix: cheap steps that find out which β are free.

Each step takes the row i that most wants to rise, pairs it with the row j that gains most,
(rᵢ − rⱼ)² / η with η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, and moves βᵢ up and βⱼ down by (rᵢ − rⱼ) / η, clipped
to the box (Fan, Chen and Lin, 2005). Both rows are from one group, and the groups take turns.

A search for the best row does not vectorise, but a maximum of integers does. Positive floats sort
like their bits, so each search takes the maximum of the bits with the row number in the lowest.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiling import compiled, compiled_part
from svm_verify.kernels.fused import fill_row

# Stands in for η ≤ 0, where W rises all the way to the edge of the box.
FLAT = 1e-100
# Enough for any Gram matrix in memory: 2¹⁹ rows would take 2 TiB.
ROW_BITS = 2**19 - 1
LEAST = -(2**63)
# Overshooting a pair's peak, as in SOR, saves a third of the steps. Any factor below 2 raises W.
# A few rows are better off landing exactly.
OVERSHOOT, FEW_ROWS = 1.4, 100


class LazyRows(NamedTuple):
    """A Gram matrix whose rows are fetched when first used, from `stored` if that is not empty.

    Otherwise the kernel is RBF, and they are computed by `fill_row`, which takes the later fields.
    """

    # Where each row is kept, or −1; and last, how many are kept.
    slots: Indices
    rows: Indices
    stored: Floats
    left: Floats
    panels: Floats
    takes_differences: bool
    constants: Floats
    values: Floats
    places: Indices


@compiled_part
def slot_of(i: int, K: Floats, lazy: LazyRows | None) -> int:
    """The row of K that holds row i."""
    if lazy is None:
        return i
    slots, rows, stored, left, panels, takes_differences, constants, values, places = lazy
    if slots[i] < 0:
        out = K[slots[-1]]
        if len(stored):
            for k in range(len(rows)):
                out[k] = stored[rows[i], np.uintp(rows[k])]
        else:
            fill_row(left, rows[i], panels, takes_differences, constants, values, places, out)
        slots[i], slots[-1] = slots[-1], slots[-1] + 1
    return int(slots[i])


@compiled_part
def _bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


@compiled_part
def _prepare(
    r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    rising: NDArray[np.bool_], falling: NDArray[np.bool_], levels: Floats,
) -> None:  # fmt: skip
    for g in range(2):
        levels[g] = np.inf
        for k in range(len(r)):
            rising[g, k] = group[k] == g and beta[k] < hi[k]
            falling[g, k] = group[k] == g and beta[k] > lo[k]
            if falling[g, k] and r[k] < levels[g]:
                levels[g] = r[k]


@compiled
def smo(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    groups: int, tol: float, steps: int, lazy: LazyRows | None,
) -> tuple[float, float]:  # fmt: skip
    """Update β and r in place. Return the violation before and after, stopping at `tol`."""
    n = len(r)
    diagonal, rising, falling = np.empty(n), np.empty((2, n), np.bool_), np.empty((2, n), np.bool_)
    # A level is near its group's best rᵢ, so that the bits given to the row number are not missed.
    levels, violations = np.empty(2), np.empty(2)
    _prepare(r, beta, lo, hi, group, rising, falling, levels)
    for k in range(n):
        if lazy is None:
            diagonal[k] = K[k, k]
        else:
            diagonal[k] = lazy.stored[lazy.rows[k], lazy.rows[k]] if len(lazy.stored) else 1.0
    violations[0] = violations[1] = 0.0
    stride = OVERSHOOT if n > FEW_ROWS else 1.0
    i = j = content = 0
    step = before = after = 0.0
    for taken in range(steps + 1):
        g = taken & (groups - 1)
        can_rise, can_fall, level = rising[g], falling[g], levels[g]
        first, second, widest = LEAST, 0, 0
        Ki, Kj = K[slot_of(i, K, lazy)], K[slot_of(j, K, lazy)]
        for k in range(n):
            r[k] -= step * (Ki[k] - Kj[k])
            lead = _bits(r[k] - level)
            lead ^= (lead >> 63) & ~LEAST  # Negative floats sort backwards.
            first = max(first, (lead & ~ROW_BITS | k) if can_rise[k] else LEAST)
        if taken == steps:
            break
        i = first & ROW_BITS
        Ki, top, own = K[slot_of(i, K, lazy)], r[i], diagonal[i]
        for k in range(n):
            lead = _bits(top - r[k]) if can_fall[k] else 0
            eta = own + diagonal[k] - 2 * Ki[k]
            gain = (top - r[k]) * (top - r[k]) / (eta if eta > FLAT else FLAT)
            second = max(second, (_bits(gain) & ~ROW_BITS | k) if lead > 0 else 0)
            widest = max(widest, lead)
        j = second & ROW_BITS
        violations[g] = 0.0 if first == LEAST else np.int64(widest).view(np.float64) / 2
        after = max(violations[0], violations[1])
        before = before if taken >= groups else after
        if not violations[g] > tol:
            j, step, content = i, 0.0, content + 1
            if content == groups:
                break
            continue
        up, down = hi[i] - beta[i], beta[j] - lo[j]
        step = min(stride * (top - r[j]) / max(own + diagonal[j] - 2 * Ki[j], FLAT), up, down)
        beta[i] = hi[i] if step == up else beta[i] + step
        beta[j] = lo[j] if step == down else beta[j] - step
        for k in (i, j):
            can_rise[k], can_fall[k] = beta[k] < hi[k], beta[k] > lo[k]
        levels[g], content = top, 0
    return before, after
