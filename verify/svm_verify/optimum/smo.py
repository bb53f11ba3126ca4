"""Compiled SMO on a Gram matrix: cheap steps that find out which β are free.

Each step takes the row i that most wants to rise, pairs it with the row j that gains most,
(rᵢ − rⱼ)² / η with η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, and moves βᵢ up and βⱼ down by (rᵢ − rⱼ) / η, clipped
to the box (Fan, Chen and Lin, 2005).
"""

import numpy as np
from numba import njit

from svm_verify.arrays import Floats

# Stands in for η ≤ 0, where W rises all the way to the edge of the box.
FLAT = 1e-100


@njit(cache=True, nogil=True, error_model="numpy")
def smo(
    K: Floats,
    diagonal: Floats,
    r: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    tol: float,
    steps: int,
) -> bool:
    """Update β and r in place, and say whether the violation reached `tol` within `steps`."""
    n = len(r)
    for _ in range(steps):
        i, highest, lowest = 0, -np.inf, np.inf
        for k in range(n):
            if beta[k] < hi[k] and r[k] > highest:
                i, highest = k, r[k]
            if beta[k] > lo[k] and r[k] < lowest:
                lowest = r[k]
        if not highest - lowest > 2 * tol:
            return True
        j, best = 0, -1.0
        for k in range(n):
            if beta[k] > lo[k] and r[k] < highest:
                gain = (highest - r[k]) ** 2 / max(diagonal[i] + diagonal[k] - 2 * K[i, k], FLAT)
                if gain > best:
                    j, best = k, gain
        eta = max(diagonal[i] + diagonal[j] - 2 * K[i, j], FLAT)
        up, down = hi[i] - beta[i], beta[j] - lo[j]
        step = min((r[i] - r[j]) / eta, up, down)
        beta[i] = hi[i] if step == up else beta[i] + step
        beta[j] = lo[j] if step == down else beta[j] - step
        for k in range(n):
            r[k] -= step * (K[i, k] - K[j, k])
    return False
