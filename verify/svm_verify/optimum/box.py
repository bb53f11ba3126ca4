"""Keep β feasible: inside its box, exactly on the bounds that it has met, and with the right sum."""

import math

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.problem import Problem
from svm_verify.tolerances.optimum import BOUND_RESIDUE


def feasible(problem: Problem, beta: Floats) -> Floats:
    """A feasible point near β. Free rows make up the sum first, so bounded ones stay bounded."""
    lo, hi = problem.lo, problem.hi
    beta = beta.clip(lo, hi)
    if missing := problem.total - math.fsum(beta[beta != 0].tolist()):
        room = hi - beta if missing > 0 else beta - lo
        order = np.argsort(-np.minimum(hi - beta, beta - lo))
        room = np.minimum(room[order], abs(missing))
        beta[order] += math.copysign(1, missing) * (abs(missing) - room.cumsum() + room).clip(
            0, room
        )
    residue = np.minimum(BOUND_RESIDUE * np.abs(beta).max(), (hi - lo) / 2)
    return np.where(beta - lo <= residue, lo, np.where(hi - beta <= residue, hi, beta))
