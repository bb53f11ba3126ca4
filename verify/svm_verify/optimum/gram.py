"""Solve a problem whose Gram matrix is in memory, by SMO and Newton steps in turn.

Nobody knows beforehand which of the two will finish first, so they get like shares of the work,
and the shares grow.
"""

import math

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Fit
from svm_verify.kernels.tiles import ALL, Tiles
from svm_verify.optimum.box import Box, feasible
from svm_verify.optimum.working_set import Survey
from svm_verify.tolerances.optimum import LARGEST_TERM, largest_hard_margin_sum, noise

# SMO steps for each row: in its first turn, and before we conclude that rounding blocks the way.
FIRST_TURN, PATIENCE = 4, 2**12
# Entries of K that one turn of SMO may read, since Ctrl-C must wait for it.
LONGEST_TURN = 2**28
# Newton's turn comes once SMO has spent this share of its cost, and may read this many times more.
NEWTON_DUE, NEWTON_SHARE = 0.2, 8
# The share of its violation that a turn on float32 values can leave at best, and should at most.
FLOAT32_GAIN, FAIR_GAIN = 1e-5, 1e-2
NO_MARGIN = (
    "the classes are not separable with this kernel, so there is no hard margin "
    "(or none wide enough for float64): give a finite C"
)
# The violation before and after a turn of SMO.
Turn = tuple[float, float]


class NotSeparable(InputError):
    """A hard margin was asked for, and there is none."""


def solve_gram(K: Floats, y: Floats, lo: Floats, hi: Floats, start: Floats, tol: float) -> Fit:
    """The fit of a classifier, without a certificate. `start` need not be feasible."""
    beta, box = feasible(start, lo, hi, 0.0), Box.one_group(lo, hi)
    r = y - K @ beta
    improve(np.ascontiguousarray(K), r, beta, box, tol)
    return Fit(beta, float(box.levels(r, beta)[0]))


def improve(
    K: Floats, r: Floats, beta: Floats, box: Box, tol: float, turn: Turn | None = None
) -> float:
    """Update a feasible β and its r in place, until the violation is `tol`.

    Return `tol`, raised if rounding put it out of reach. `turn` is SMO's first, if it has had it.
    """
    # Only now, so that a program that may need the solver does not wait for numba unless it does.
    from svm_verify.optimum.newton import newton
    from svm_verify.optimum.smo import smo

    lo, hi = box.lo, box.hi
    n, lengths, widest = len(r), np.abs(K.diagonal(), dtype=np.float64), (hi - lo).max()
    is_hard = box.is_hard and widest == np.inf
    if is_hard:
        limit = largest_hard_margin_sum(max(K.max(), -K.min()))
    else:
        limit = max(LARGEST_TERM / float(lengths.max() or math.ulp(0)), np.abs(beta).max())
    if widest > limit:
        lo, hi = lo.clip(-limit), hi.clip(None, limit)
    spent, since_newton, solved = 0, 0, False
    while not solved and spent < PATIENCE * n:
        steps = min(max(FIRST_TURN * n, spent // 2), LONGEST_TURN // n)
        before, after = turn or smo(K, r, beta, lo, hi, box.group, box.groups, tol, steps, None)
        spent, since_newton, turn = spent + steps, since_newton + steps, None
        tol = max(tol, noise(np.abs(beta) * lengths))
        if not (solved := not after > tol):
            cost = _newton_cost(n, int(np.count_nonzero((lo < beta) & (beta < hi))))
            smo_is_slower = steps * math.log(after / tol) > cost * math.log(before / after or 1.0)
            if smo_is_slower and since_newton >= NEWTON_DUE * cost:
                work = NEWTON_SHARE * min(max(since_newton, cost) * n, 4.0 * LONGEST_TURN)
                K = K.astype(np.float64, copy=False)
                solved, since_newton = newton(K, r, beta, lo, hi, box.group, tol, work), 0
        if is_hard and np.abs(beta).sum() >= limit:
            raise NotSeparable(NO_MARGIN)
    return tol


def improve_by_refinement(
    K: Tiles, rough: Floats, r: Floats, beta: Floats, box: Box, tol: float
) -> Turn | None:
    """Try to reach `tol` by SMO on a float32 copy of K, correcting r from K itself between turns.

    That halves the memory that SMO reads. Once a turn is slow, return it, with β and r still true.
    """
    from svm_verify.optimum.smo import smo

    violation = Survey.of(r, beta, box).violation
    while violation > 1.5 * tol:
        start, asked = beta.copy(), max(tol, FLOAT32_GAIN * violation)
        steps = FIRST_TURN * len(r)
        smo(rough, r.copy(), beta, box.lo, box.hi, box.group, box.groups, asked, steps, None)
        moved = np.flatnonzero(beta != start)
        r -= K.select(ALL, moved).times((beta - start)[moved])
        before, violation = violation, Survey.of(r, beta, box).violation
        if not violation <= max(1.5 * tol, FAIR_GAIN * before):
            return before, violation
    return None


def _newton_cost(n: int, free: int) -> float:
    """Factoring a face and a few steps on it take as long as this many SMO steps, as measured."""
    out_of_cache = 3 if n > 1500 else 1
    return ((free**3 / 100 + 20 * free**2 + 100_000) / n + 4 * free) / out_of_cache
