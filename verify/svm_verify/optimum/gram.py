"""Solve a problem whose Gram matrix is in memory, by SMO and Newton steps in turn.

Nobody knows beforehand which of the two will finish first, so they get like shares of the work,
and the shares grow.
"""

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.errors import InputError
from svm_verify.optimum.box import feasible, middle_bias
from svm_verify.optimum.newton import newton
from svm_verify.optimum.smo import smo
from svm_verify.problem import Fit
from svm_verify.tolerances.optimum import aim, largest_hard_margin_sum

# SMO steps for each row, after which rounding is taken to have stopped all progress.
PATIENCE = 2**12
# Entries of K that one compiled call may read, since Ctrl-C must wait for it.
LONGEST_CALL = 2**28
FIRST = 4.0
NW = 8.0
NC = 0.3


class NotSeparable(InputError):
    """A hard margin was asked for, and there is none."""


def solve_gram(K: Floats, y: Floats, lo: Floats, hi: Floats, start: Floats, tol: float) -> Fit:
    """The fit of a classifier, without a certificate. `start` need not be feasible."""
    beta = feasible(start, lo, hi)
    r = y - K @ beta
    improve(np.ascontiguousarray(K), r, beta, lo, hi, tol)
    return Fit(beta, middle_bias(r, beta, lo, hi))


def improve(K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, tol: float) -> bool:
    """Update a feasible β and its r in place, and say whether the violation reached `tol`."""
    n, spent, limit = len(r), 0, np.inf
    if np.isinf(hi - lo).any():
        limit = largest_hard_margin_sum(np.abs(K).max())
        lo, hi = lo.clip(-limit), hi.clip(None, limit)
    solved, due = False, 0
    while not solved and spent < PATIENCE * n:
        steps = min(max(int(FIRST * n), spent // 2), LONGEST_CALL // n)
        solved, free = smo(K, r, beta, lo, hi, tol, steps)
        spent += steps
        if not solved and spent >= due + NC * _newton_cost(n, free):
            tol = max(tol, aim(np.abs(beta * K.diagonal()).max()) if tol >= aim(1.0) else 0)
            solved = newton(
                K, r, beta, lo, hi, tol, min(NW * (spent - due) * n, 32.0 * LONGEST_CALL)
            )
            due = spent
        if limit < np.inf and np.abs(beta).sum() >= limit:
            raise NotSeparable(
                "the classes are not separable with this kernel, so there is no hard margin "
                "(or none wide enough for float64): give a finite C"
            )
    return solved


def _newton_cost(n: int, free: int) -> float:
    """Factoring a face and a few steps on it take as long as this many SMO steps."""
    out_of_cache = 3 if n > 1500 else 1
    return ((free**3 / 60 + 20 * free**2 + 100_000) / n + 4 * free) / out_of_cache
