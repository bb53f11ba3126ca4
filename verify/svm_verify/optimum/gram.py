"""Solve a problem whose Gram matrix is in memory, by SMO and Newton steps in turn.

Nobody knows beforehand which of the two will finish first, so they get like shares of the work,
and the shares grow.
"""

import math
from collections.abc import Iterator

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.errors import InputError
from svm_verify.optimum.box import feasible, middle_bias
from svm_verify.optimum.newton import newton
from svm_verify.optimum.smo import smo
from svm_verify.problem import Fit
from svm_verify.tolerances.bar import FLOAT64_UNIT
from svm_verify.tolerances.optimum import largest_hard_margin_sum

# SMO steps for each row: in its first turn, and before we conclude that rounding blocks the way.
FIRST_TURN, PATIENCE = 4, 2**12
# Entries of K that one turn of SMO may read, since Ctrl-C must wait for it.
LONGEST_TURN = 2**28
# Newton's turn comes once SMO has spent this share of its cost, and may read this many times more.
NEWTON_DUE, NEWTON_SHARE = 0.2, 8


class NotSeparable(InputError):
    """A hard margin was asked for, and there is none."""


def solve_gram(K: Floats, y: Floats, lo: Floats, hi: Floats, start: Floats, tol: float) -> Fit:
    """The fit of a classifier, without a certificate. `start` need not be feasible."""
    beta = feasible(start, lo, hi)
    r = y - K @ beta
    improve(np.ascontiguousarray(K), r, beta, lo, hi, tol)
    return Fit(beta, middle_bias(r, beta, lo, hi))


def improve(K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, tol: float) -> None:
    """Update a feasible β and its r in place, until the violation is `tol` or rounding stops it."""
    limit = np.inf
    if np.isinf(hi - lo).any():
        limit = largest_hard_margin_sum(max(K.max(), -K.min()))
        lo, hi = lo.clip(-limit), hi.clip(None, limit)
    for _ in _turns(K, r, beta, lo, hi, tol):
        if limit < np.inf and np.abs(beta).sum() >= limit:
            raise NotSeparable(
                "the classes are not separable with this kernel, so there is no hard margin "
                "(or none wide enough for float64): give a finite C"
            )


def _turns(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, tol: float
) -> Iterator[None]:
    n, spent, since_newton, solved = len(r), 0, 0, False
    while not solved and spent < PATIENCE * n:
        steps = min(max(FIRST_TURN * n, spent // 2), LONGEST_TURN // n)
        before, after = smo(K, r, beta, lo, hi, tol, steps)
        spent, since_newton = spent + steps, since_newton + steps
        if not (solved := not after > tol):
            tol = max(tol, FLOAT64_UNIT * np.abs(beta * K.diagonal()).max())
            cost = _newton_cost(n, int(np.count_nonzero((lo < beta) & (beta < hi))))
            smo_is_slower = steps * math.log(after / tol) > cost * math.log(before / after)
            if smo_is_slower and since_newton >= NEWTON_DUE * cost:
                work = NEWTON_SHARE * min(max(since_newton, cost) * n, 4.0 * LONGEST_TURN)
                solved, since_newton = newton(K, r, beta, lo, hi, tol, work), 0
        yield


def _newton_cost(n: int, free: int) -> float:
    """Factoring a face and a few steps on it take as long as this many SMO steps, as measured."""
    out_of_cache = 3 if n > 1500 else 1
    return ((free**3 / 30 + 20 * free**2 + 100_000) / n + 4 * free) / out_of_cache
