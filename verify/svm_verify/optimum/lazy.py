"""Solve a batch of small RBF problems with Σβ = 0, without leaving compiled code.

On such problems Python's own overhead would cost more than the arithmetic. SMO computes each kernel
row when it first needs it, and runs on all rows to a loose tolerance. The rows that are then near
the margin are finished on their own Gram matrix. What this leaves undone, the caller finishes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.compiling import compiled, compiled_part
from svm_verify.kernels.fused import constants_for, empty_panels, fill_panels
from svm_verify.optimum.box import Box
from svm_verify.optimum.smo import LazyRows, slot_of, smo

# The loose tolerance, as a share of the first violation, and how often to go back to all rows.
LOOSE, ROUNDS = 0.02, 4
# A bounded row is near the margin if the scores' moving by so many violations would free it.
NEAR = 2.0
# SMO steps for each row, on all rows and then on the near ones. Past that, Newton is faster.
LOOSE_STEPS, FINAL_STEPS = 4, 50


class Batch(NamedTuple):
    """Problems end to end: problem p has the entries from `starts[p]` up to `starts[p + 1]`."""

    starts: Indices
    # The row of the kernel's table behind each β.
    rows: Indices
    y: Floats
    box: Box


def improve_lazily(K: CompiledGaussians, batch: Batch, tol: float) -> tuple[Floats, Floats, Floats]:
    """Return β, and Kβ and its size, which are summed afresh at the end."""
    tables, box, longest = K.tables, batch.box, int(np.diff(batch.starts).max())
    features, dtype = tables.left.shape[1], tables.left.dtype
    panels = empty_panels(longest, features, dtype)
    lazy = LazyRows(
        np.empty(longest + 1, np.intp), K.rows[batch.rows], tables.left, panels,
        tables.gamma is not None, constants_for(dtype, tables.gamma),
        np.empty((1, features)), np.empty((1, features + 1), np.intp),
    )  # fmt: skip
    # Only the pages that get used cost memory.
    kept = np.empty((longest, panels[:, 0].size))
    r, (beta, value, size) = batch.y.copy(), np.zeros((3, len(batch.y)))
    _improve_all(
        batch.starts, r, beta, box.lo, box.hi, box.group, tol, kept, lazy, tables.right, value, size
    )  # fmt: skip
    return beta, value, size


@compiled
def _improve_all(
    starts: Indices, r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    tol: float, kept: Floats, every: LazyRows, right: Floats, value: Floats, size: Floats,
) -> None:  # fmt: skip
    slots, rows, left, panels, takes_differences, constants, values, places = every
    for p in range(len(starts) - 1):
        own, n = slice(starts[p], starts[p + 1]), starts[p + 1] - starts[p]
        lazy = LazyRows(
            slots[: n + 1], rows[own], left, panels[: -(-n // panels.shape[2])], takes_differences,
            constants, values, places,
        )  # fmt: skip
        fill_panels(right, lazy.rows, right[:0, :0], lazy.panels)
        for i in range(n):
            slots[i] = -1
        slots[n] = 0
        _improve(kept, lazy, r[own], beta[own], lo[own], hi[own], group[own], tol)
        _sum_rows(kept, lazy, beta[own], value[own], size[own])


@compiled_part
def _sum_rows(kept: Floats, lazy: LazyRows, beta: Floats, value: Floats, size: Floats) -> None:
    for i in range(len(beta)):
        if beta[i] != 0:
            weight, row = beta[i], kept[lazy.slots[i]]
            for k in range(len(beta)):
                value[k] += weight * row[k]
                size[k] += abs(weight) * row[k]


@compiled
def _improve(
    kept: Floats, lazy: LazyRows, r: Floats, beta: Floats, lo: Floats, hi: Floats,
    group: NDArray[np.uint8], tol: float,
) -> None:  # fmt: skip
    n, near = len(r), np.empty(len(r), np.intp)
    groups = min(n, 1)  # For a literal 1, numba would compile SMO once more.
    violation = _survey(r, beta, lo, hi, near)[0]
    for _ in range(ROUNDS):
        loose = max(LOOSE * violation, tol)
        smo(kept, r, beta, lo, hi, group, groups, loose, LOOSE_STEPS * n, lazy)
        violation, count = _survey(r, beta, lo, hi, near)
        if not violation > tol:
            return
        gram, own = np.empty((count, count)), np.empty((4, count))
        for a in range(count):
            i = near[a]
            own[0, a], own[1, a], own[2, a], own[3, a] = r[i], beta[i], lo[i], hi[i]
            row = kept[slot_of(i, kept, lazy)]
            for c in range(count):
                gram[a, c] = row[np.uintp(near[c])]
        steps = FINAL_STEPS * count
        _, left = smo(gram, own[0], own[1], own[2], own[3], group, groups, tol, steps, None)
        for a in range(count):
            row, move = kept[lazy.slots[near[a]]], own[1, a] - beta[near[a]]
            beta[near[a]] = own[1, a]
            for k in range(n if move != 0 else 0):
                r[k] -= move * row[k]
        violation = _survey(r, beta, lo, hi, near)[0]
        if left > tol or not violation > 1.5 * tol:
            return


@compiled_part
def _survey(r: Floats, beta: Floats, lo: Floats, hi: Floats, near: Indices) -> tuple[float, int]:
    """List the rows near the margin. Return the violation, and how many they are."""
    highest, lowest, count = -np.inf, np.inf, 0
    for k in range(len(r)):
        highest = max(highest, r[k] if beta[k] < hi[k] else -np.inf)
        lowest = min(lowest, r[k] if beta[k] > lo[k] else np.inf)
    violation = (highest - lowest) / 2
    for k in range(len(r)):
        may_rise = (beta[k] < hi[k]) & (r[k] >= lowest - NEAR * violation)
        may_fall = (beta[k] > lo[k]) & (r[k] <= highest + NEAR * violation)
        near[count] = k
        count += may_rise | may_fall
    return violation, count
