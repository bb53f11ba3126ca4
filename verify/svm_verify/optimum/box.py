"""The box lo ≤ β ≤ hi: staying in it, and what its rows say about b."""

import math

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.optimum import BOUND_RESIDUE


def feasible(beta: Floats, lo: Floats, hi: Floats, total: float = 0.0) -> Floats:
    """A point near β with Σβ = total, exactly on each bound that it meets to within rounding.

    The rows deepest in the box make up the sum first, so bounded rows stay bounded.
    """
    beta = np.minimum(np.maximum(beta, lo), hi)
    above, below = hi - beta, beta - lo
    if missing := total - math.fsum(beta[beta != 0].tolist()):
        order = np.argsort(-np.minimum(above, below))
        room = np.minimum((above if missing > 0 else below)[order], abs(missing))
        share = np.minimum(np.maximum(abs(missing) - (room.cumsum() - room), 0), room)
        beta[order] += np.copysign(share, missing)
        above, below = hi - beta, beta - lo
    depth, size = np.minimum(above, below), np.abs(beta)
    # A lone free row is what the sum of all the others leaves, with the rounding of them all.
    on_bound = depth <= BOUND_RESIDUE * (size.sum() if np.count_nonzero(depth) == 1 else size.max())
    return np.where(on_bound, np.where(above < below, hi, lo), beta)


def bias_ends(r: Floats, beta: Floats, lo: Floats, hi: Floats) -> tuple[float, float]:
    """The highest r that can rise and the lowest that can fall. b belongs between them."""
    return float(r[beta < hi].max(initial=-np.inf)), float(r[beta > lo].min(initial=np.inf))


def middle_bias(r: Floats, beta: Floats, lo: Floats, hi: Floats) -> float:
    ends = [end for end in bias_ends(r, beta, lo, hi) if math.isfinite(end)]
    return sum(ends) / len(ends) if ends else 0.0
