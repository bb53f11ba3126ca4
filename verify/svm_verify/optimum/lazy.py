"""Solve a batch of small problems with one or two equalities, without leaving compiled code.

On such problems Python's own overhead would cost more than the arithmetic. SMO fetches each kernel
row when it first needs it, and runs on all rows to a loose tolerance. The rows that are then near
the margin are finished on their own Gram matrix. What this leaves undone, the caller finishes.
"""

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.compiling import compiled, compiled_part
from svm_verify.kernels.fused import constants_for, empty_panels, fill_panels
from svm_verify.optimum.box import Batch
from svm_verify.optimum.smo import LazyRows, slot_of, smo

# The loose tolerance, as a share of the first violation, and how often to go back to all rows.
LOOSE, ROUNDS = 0.02, 4
# A bounded row is near the margin if the scores' moving by so many violations would free it.
NEAR = 2.0
# SMO steps for each row, on all rows and then on the near ones. Past that, Newton is faster.
LOOSE_STEPS, FINAL_STEPS = 4, 50


def improve_lazily(
    K: CompiledGaussians | Floats, batch: Batch, tol: float
) -> tuple[Floats, Floats, Floats]:
    """Return β, and Kβ and its size, which are summed afresh at the end.

    With two groups, `tol` is a share of the margin between their levels.
    """
    box, longest, nothing = batch.box, int(np.diff(batch.starts).max()), np.empty((0, 0))
    if isinstance(K, np.ndarray):
        rows, stored, left, right, gamma = batch.rows, K, nothing, nothing, None
    else:
        rows, stored = K.rows[batch.rows], nothing
        left, right, gamma = K.tables.left, K.tables.right, K.tables.gamma
    features = left.shape[1]
    panels = empty_panels(longest, features, left.dtype)
    lazy = LazyRows(
        np.empty(longest + 1, np.intp), rows, stored, left, panels, gamma is not None,
        constants_for(left.dtype, gamma), np.empty((1, features)),
        np.empty((1, features + 1), np.intp),
    )  # fmt: skip
    # Only the pages that get used cost memory.
    kept = np.empty((longest, len(panels) * panels.shape[2]))
    r, (beta, value, size) = batch.y.copy(), np.zeros((3, len(batch.y)))
    _improve_all(
        batch.starts, batch.totals, r, beta, box.lo, box.hi, box.group, tol, kept, lazy, right,
        value, size,
    )  # fmt: skip
    return beta, value, size


@compiled
def _improve_all(
    starts: Indices, totals: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats,
    group: NDArray[np.uint8], tol: float, kept: Floats, every: LazyRows, right: Floats,
    value: Floats, size: Floats,
) -> None:  # fmt: skip
    slots, rows, stored, left, panels, takes_differences, constants, values, places = every
    for p in range(len(starts) - 1):
        own, n = slice(starts[p], starts[p + 1]), starts[p + 1] - starts[p]
        lazy = LazyRows(
            slots[: n + 1], rows[own], stored, left, panels[: -(-n // panels.shape[2])],
            takes_differences, constants, values, places,
        )  # fmt: skip
        fill_panels(right, lazy.rows, right[:0, :0], lazy.panels)
        for i in range(n):
            slots[i] = -1
        slots[n] = 0
        _start(kept, lazy, r[own], beta[own], lo[own], hi[own], group[own], totals[p])
        _improve(kept, lazy, r[own], beta[own], lo[own], hi[own], group[own], totals.shape[1], tol)
        _sum_rows(kept, lazy, beta[own], value[own], size[own])


@compiled_part
def _start(
    kept: Floats, lazy: LazyRows, r: Floats, beta: Floats, lo: Floats, hi: Floats,
    group: NDArray[np.uint8], totals: Floats,
) -> None:  # fmt: skip
    """Give each group its sum, by filling its first rows."""
    for g in range(len(totals)):
        lacking = totals[g]
        for i in range(len(r)):
            if group[i] == g and lacking != 0:
                beta[i] = min(max(lacking, lo[i]), hi[i])
                lacking -= beta[i]
                _move(r, beta[i], kept[slot_of(i, kept, lazy)])


@compiled_part
def _move(r: Floats, change: float, row: Floats) -> None:
    for k in range(len(r) if change != 0 else 0):
        r[k] -= change * row[k]


@compiled_part
def _sum_rows(kept: Floats, lazy: LazyRows, beta: Floats, value: Floats, size: Floats) -> None:
    for i in range(len(beta)):
        if beta[i] != 0:
            weight, row = beta[i], kept[lazy.slots[i]]
            for k in range(len(beta)):
                value[k] += weight * row[k]
                size[k] += abs(weight * row[k])


@compiled
def _improve(
    kept: Floats, lazy: LazyRows, r: Floats, beta: Floats, lo: Floats, hi: Floats,
    group: NDArray[np.uint8], groups: int, share: float,
) -> None:  # fmt: skip
    n, near = len(r), np.empty(len(r) + 1, np.intp)
    violation, count, unit = _survey(r, beta, lo, hi, group, groups, near)
    for _ in range(ROUNDS):
        loose = max(LOOSE * violation, share * unit)
        smo(kept, r, beta, lo, hi, group, groups, loose, LOOSE_STEPS * n, lazy)
        violation, count, unit = _survey(r, beta, lo, hi, group, groups, near)
        tol = share * unit
        if not violation > tol:
            return
        if not tol > 0:  # No margin shows yet.
            continue
        gram, own, side = np.empty((count, count)), np.empty((4, count)), np.empty(count, np.uint8)
        for a in range(count):
            i = near[a]
            own[0, a], own[1, a], own[2, a], own[3, a] = r[i], beta[i], lo[i], hi[i]
            row, side[a] = kept[slot_of(i, kept, lazy)], group[i]
            for c in range(count):
                gram[a, c] = row[np.uintp(near[c])]
        steps = FINAL_STEPS * count
        _, left = smo(gram, own[0], own[1], own[2], own[3], side, groups, tol, steps, None)
        for a in range(count):
            _move(r, own[1, a] - beta[near[a]], kept[lazy.slots[near[a]]])
            beta[near[a]] = own[1, a]
        violation, count, unit = _survey(r, beta, lo, hi, group, groups, near)
        if left > tol or not violation > 1.5 * share * unit:
            return


@compiled_part
def _survey(
    r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8], groups: int,
    near: Indices,
) -> tuple[float, int, float]:  # fmt: skip
    """List the rows near the margin. Return the violation, their number, and the scores' unit."""
    violation, count, margin = 0.0, 0, 0.0
    for g in range(groups):
        highest, lowest = -np.inf, np.inf
        for k in range(len(r)):
            highest = max(highest, r[k] if (beta[k] < hi[k]) & (group[k] == g) else -np.inf)
            lowest = min(lowest, r[k] if (beta[k] > lo[k]) & (group[k] == g) else np.inf)
        violation = max(violation, (highest - lowest) / 2)
        margin += (1 - 2 * g) * (highest + lowest) / 4
        for k in range(len(r)):
            may_rise = (beta[k] < hi[k]) & (r[k] >= lowest - NEAR * violation)
            may_fall = (beta[k] > lo[k]) & (r[k] <= highest + NEAR * violation)
            near[count] = k
            count += (may_rise | may_fall) & (group[k] == g)
    return violation, count, 1.0 if groups == 1 else margin
