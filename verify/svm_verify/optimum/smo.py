"""Compiled SMO on a Gram matrix: cheap steps that find out which β are free.

Each step takes the row i that most wants to rise, pairs it with the row j that gains most,
(rᵢ − rⱼ)² / η with η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, and moves βᵢ up and βⱼ down by (rᵢ − rⱼ) / η, clipped
to the box (Fan, Chen and Lin, 2005).

A search for the best row does not vectorise, but a maximum of integers does. Positive floats sort
like their bits, so each search takes the maximum of the bits with the row number in the lowest.
"""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.optimum.compiling import compiled, compiled_part

# Stands in for η ≤ 0, where W rises all the way to the edge of the box.
FLAT = 1e-100
# Enough for any Gram matrix in memory: 2¹⁹ rows would take 2 TiB.
ROW_BITS = 2**19 - 1
LEAST = -(2**63)
# Overshooting a pair's peak, as in SOR, saves a third of the steps. Any factor below 2 raises W.
# A few rows are better off landing exactly.
OVERSHOOT, FEW_ROWS = 1.4, 100


@compiled_part
def _bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


@compiled
def smo(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, tol: float, steps: int
) -> tuple[float, float]:
    """Update β and r in place. Return the violation before and after, stopping at `tol`."""
    n = len(r)
    diagonal, can_rise, can_fall = np.empty(n), np.empty(n, np.bool_), np.empty(n, np.bool_)
    level = np.inf  # Near the best rᵢ, so that the bits given to the row number are not missed.
    for k in range(n):
        diagonal[k], can_rise[k], can_fall[k] = K[k, k], beta[k] < hi[k], beta[k] > lo[k]
        if can_fall[k] and r[k] < level:
            level = r[k]
    stride = OVERSHOOT if n > FEW_ROWS else 1.0
    i = j = 0
    step = before = after = 0.0
    for taken in range(steps + 1):
        first, second, widest = LEAST, 0, 0
        Ki, Kj = K[i], K[j]
        for k in range(n):
            r[k] -= step * (Ki[k] - Kj[k])
            lead = _bits(r[k] - level)
            lead ^= (lead >> 63) & ~LEAST  # Negative floats sort backwards.
            first = max(first, (lead & ~ROW_BITS | k) if can_rise[k] else LEAST)
        if taken == steps:
            break
        i = first & ROW_BITS
        Ki, top, own = K[i], r[i], diagonal[i]
        for k in range(n):
            lead = _bits(top - r[k]) if can_fall[k] else 0
            eta = own + diagonal[k] - 2 * Ki[k]
            gain = (top - r[k]) * (top - r[k]) / (eta if eta > FLAT else FLAT)
            second = max(second, (_bits(gain) & ~ROW_BITS | k) if lead > 0 else 0)
            widest = max(widest, lead)
        j = second & ROW_BITS
        after = 0.0 if first == LEAST else np.int64(widest).view(np.float64) / 2
        before = before if taken else after
        if not after > tol:
            break
        up, down = hi[i] - beta[i], beta[j] - lo[j]
        step = min(stride * (top - r[j]) / max(own + diagonal[j] - 2 * Ki[j], FLAT), up, down)
        beta[i] = hi[i] if step == up else beta[i] + step
        beta[j] = lo[j] if step == down else beta[j] - step
        for k in (i, j):
            can_rise[k], can_fall[k] = beta[k] < hi[k], beta[k] > lo[k]
        level = top
    return before, after
