"""The passes of `primal` over every β, compiled so that each reads its arrays once.

A table comes as `Cells`. Dense rows have no `columns`, and numba compiles that case apart.
"""

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiling import compiled

Columns = NDArray[np.uint32]
# Trials in a line search.
MOST_TRIALS = 40


@compiled
def smooth(
    a: Floats, beta: Floats, lo: Floats, hi: Floats, ridge: Floats, width: float, least: float,
    give: Floats, z: Floats, centre: Floats,
) -> None:  # fmt: skip
    """Centre on β. Set each `give`, which is 1/(ridge + κ), and each z, which is β unclipped."""
    for i in range(len(a)):
        kappa = max(width / max(hi[i] - lo[i], 1e-100), least)
        give[i] = 1 / (ridge[i] if ridge[i] > 0 else kappa)
        centre[i] = beta[i]
        z[i] = beta[i] + (a[i] - ridge[i] * beta[i]) * give[i]


@compiled
def advance(
    first: int, last: int, length: float, u: Floats, give: Floats, z: Floats, centre: Floats,
    beta: Floats, base: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8], bend: Floats,
    source: Indices, values: Floats, columns: Columns | None, starts: Indices, features: int,
    moved: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Lower some errors by length·u, let their β follow, and add Σ (β − base)·x̃ to `moved`.

    `bend` becomes each row's weight in the Hessian. Return max|u| and max|β − centre|/give.
    """
    step = reach = 0.0
    for i in range(np.uintp(first), np.uintp(last)):
        z[i] -= length * u[i] * give[i]
        clipped = min(max(z[i], lo[i]), hi[i])
        bend[i] = give[i] if lo[i] < z[i] < hi[i] else 0.0
        step = max(step, abs(u[i]))
        if clipped != centre[i]:
            reach = max(reach, abs(clipped - centre[i]) / give[i])
        change, beta[i] = clipped - base[i], clipped
        if change == 0:
            continue
        row = np.uintp(source[i])
        moved[features + group[i]] += change
        if columns is None:
            at = row * np.uintp(features)
            for k in range(np.uintp(features)):
                moved[k] += change * values[at + k]
        else:
            for k in range(np.uintp(starts[row]), np.uintp(starts[row + np.uintp(1)])):
                moved[columns[k]] += change * values[k]
    return step, reach


@compiled
def settle(a: Floats, z: Floats, centre: Floats, give: Floats, ridge: Floats) -> float:
    """Set each error from its z. Return how far they moved."""
    movement = 0.0
    for i in range(len(a)):
        error = (z[i] - centre[i]) / give[i] + ridge[i] * centre[i]
        movement, a[i] = max(movement, abs(error - a[i])), error
    return movement


@compiled
def pulls(a: Floats, beta: Floats, lo: Floats, hi: Floats, ridge: Floats, pull: Floats) -> None:
    """How far each slack is on the side that its β could move to. Negative if it is held."""
    for i in range(len(a)):
        e = a[i] - ridge[i] * beta[i]
        pull[i] = max(e if beta[i] < hi[i] else -np.inf, -e if beta[i] > lo[i] else -np.inf)


@compiled
def line_search(
    start: float, own: float, u: Floats, z: Floats, give: Floats, beta: Floats, lo: Floats,
    hi: Floats,
) -> float:  # fmt: skip
    """Where the primal stops falling along a line, by Newton's method in a bracket.

    `start` is its first slope, and `own` the second derivative that ½‖w‖² adds.
    """
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(MOST_TRIALS if start < 0 else 0):
        slope, bend = start + length * own, own
        for i in range(len(u)):
            moved = z[i] - length * u[i] * give[i]
            clipped = min(max(moved, lo[i]), hi[i])
            slope += u[i] * (beta[i] - clipped)
            bend += u[i] * u[i] * give[i] if clipped == moved else 0.0
        if abs(slope) <= -0.01 * start:
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length = length - slope / bend if bend else np.inf
        if not low < length < high:
            length = (low + high) / 2 if high < np.inf else 8 * low
    return low


@compiled
def scaled_rows(
    chosen: Indices, weight: Floats, group: NDArray[np.uint8], source: Indices, X: Floats,
    out: Floats,
) -> int:  # fmt: skip
    """Write each √|weight|·x̃: those of positive weight first. Return how many those are."""
    top, bottom, features = 0, len(chosen), X.shape[1]
    for place in range(len(chosen)):
        i, root = chosen[place], np.sqrt(abs(weight[place]))
        if weight[place] > 0:
            at, top = top, top + 1
        else:
            at = bottom = bottom - 1
        row = source[i]
        for k in range(features):
            out[at, k] = root * X[row, k]
        for k in range(features, out.shape[1]):
            out[at, k] = root if k == features + group[i] else 0.0
    return top


@compiled
def outer_products(
    chosen: Indices, weight: Floats, group: NDArray[np.uint8], source: Indices, values: Floats,
    columns: Columns, starts: Indices, features: int, out: Floats,
) -> None:  # fmt: skip
    """Add each weight·x̃x̃ᵀ to the lower triangle, for sparse rows whose columns are in order."""
    for place in range(len(chosen)):
        i = chosen[place]
        first, last = np.uintp(starts[source[i]]), np.uintp(starts[source[i] + 1])
        level = np.uintp(features + group[i])
        out[level, level] += weight[place]
        for j in range(first, last):
            down, scaled = columns[j], weight[place] * values[j]
            out[level, down] += scaled
            for k in range(first, j + np.uintp(1)):
                out[down, columns[k]] += scaled * values[k]
