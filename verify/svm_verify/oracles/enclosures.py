"""Two ways to enclose an optimum, given an exactly feasible β near it. Each either holds or fails.

By its face: solve for the rows on the margin, then check the rest of

    lo ≤ β ≤ hi        max{rᵢ : βᵢ < hiᵢ} ≤ b ≤ min{rᵢ : βᵢ > loᵢ}        r = y − Kβ

By the gap: for a positive semidefinite K, any primal point P bounds the optimum W* from above, and

    ½‖w − w*‖² ≤ W* − W(β) ≤ P − W(β)
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from svm_verify.core.arrays import Indices, dense
from svm_verify.core.problem import Problem
from svm_verify.oracles.exact import Arithmetic, Numbers, array, ball, ends, largest, middle


class Enclosure(NamedTuple):
    """Balls around W, both ends of the bias interval and, if known, one β that attains them.

    `isolated` says that no other β on the margin's rows gives the same scores.
    """

    objective: arb
    bias_interval: tuple[arb, arb]
    beta: Numbers | None = None
    isolated: bool = False


def by_face_in_balls(problem: Problem, start: Numbers) -> Enclosure | None:
    """Holds if the margin's distinct rows are independent and no other inequality is tight."""
    balls = Arithmetic(problem)
    # Copies of a row share their residual, so one equation puts them all on the margin.
    copy_of = _copies(problem)
    rises, falls = start < problem.hi, start > problem.lo
    groups = np.intersect1d(copy_of[rises], copy_of[falls])
    margin = np.isin(copy_of, groups) & (rises | falls)
    basis = np.array([np.argmax((copy_of == g) * (1 + (rises & falls))) for g in groups], np.intp)
    beta = balls.numbers(start)
    if len(basis) > 1:
        right = balls.matrix(np.append(balls.residual(beta, basis), 0)[:, None])
        beta[basis] += balls.matrix(balls.bordered(basis)).solve(right, nonstop=True).entries()[:-1]
        if not ((beta[basis] > problem.lo[basis]) & (beta[basis] < problem.hi[basis])).all():
            return None
    r = balls.residual(beta)
    below, above = r[rises & ~margin], r[falls & ~margin]
    if len(basis):
        low = high = r[basis[0]]
        holds = (below < low).all() and (above > high).all()
    else:
        low, high = largest(below), -largest(-above)
        holds = low < high
    isolated = bool(margin.sum() == len(basis))
    return Enclosure(_objective(balls, beta, r), (low, high), beta, isolated) if holds else None


def _copies(problem: Problem) -> Indices:
    """A number for each row, shared by rows with the same label and kernel values."""
    X = dense(problem.X)
    columns = [problem.y, X, X.T] if problem.kernel.name == "precomputed" else [problem.y, X]
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def by_face_in_rationals(problem: Problem, start: Numbers) -> Enclosure | None:
    """For kernels with rational values. Dependent rows and tight inequalities are no obstacle."""
    rationals = Arithmetic(problem, exact=True)
    free = np.flatnonzero((start > problem.lo) & (start < problem.hi))
    beta = rationals.numbers(start)
    beta[free] += _exact_step(rationals, beta, free)
    fractions = array(Fraction(int(value.p), int(value.q)) for value in beta)
    if fractions.sum() != 0 or (fractions < problem.lo).any() or (fractions > problem.hi).any():
        return None
    r = rationals.residual(beta)
    low, high = r[fractions < problem.hi].max(), r[fractions > problem.lo].min()
    if low > high:
        return None
    margin = np.flatnonzero((r == low) & (r == high) & (problem.C > 0))
    isolated = not margin.size or _rank(rationals, margin) > len(margin)
    objective = arb(_objective(rationals, beta, r))
    return Enclosure(objective, (arb(low), arb(high)), array(map(arb, beta)), isolated)


def _exact_step(rationals: Arithmetic, beta: Numbers, free: Indices) -> Numbers:
    """A change of β that gives the free rows one residual, if any does."""
    right = np.append(rationals.residual(beta, free), 0)
    reduced, rank = rationals.matrix(np.c_[rationals.bordered(free), right]).rref()
    step = np.zeros(len(free) + 2, dtype=object)
    for row in reduced.tolist()[:rank]:
        step[row.index(1)] = row[-1]
    return step[:-2]


def _rank(rationals: Arithmetic, rows: Indices) -> int:
    return int(rationals.matrix(rationals.bordered(rows)).rank())


def _objective(arithmetic: Arithmetic, beta: Numbers, r: Numbers) -> Any:
    return (beta * (arithmetic.numbers(arithmetic.problem.y) + r)).sum() / 2


def by_gap(problem: Problem, start: Numbers) -> Enclosure | None:
    """Always holds for a positive semidefinite K, and is as narrow as `start` is good."""
    balls = Arithmetic(problem)
    beta = balls.numbers(start)
    r = balls.residual(beta)
    dual = _objective(balls, beta, r)
    primal = _primal(balls, beta, r)
    if primal is None:
        return None
    # |rᵢ − rᵢ*| ≤ ‖w − w*‖·√Kᵢᵢ, and each end of the bias interval rises with every rᵢ.
    diagonal = [balls.gram(row, row)[0, 0] for row in np.arange(len(beta))[:, None]]
    slack = (2 * (primal - dual) * largest(diagonal)).abs_upper().sqrt()
    lowest = _best_biases(problem, array(ends(value - slack)[0] for value in r))
    highest = _best_biases(problem, array(ends(value + slack)[1] for value in r))
    low, high = (ball(a).union(ball(b)) for a, b in zip(lowest, highest, strict=True))
    return Enclosure(dual.union(primal), (low, high))


def _primal(balls: Arithmetic, beta: Numbers, r: Numbers) -> arb | None:
    """½‖w‖² + Σ Cᵢ(1 − mᵢ)₊, with f stretched until it meets every hard margin."""
    problem = balls.problem
    y = balls.numbers(problem.y)
    bias = ball(sum(_best_biases(problem, array(map(middle, r))), Fraction(0)) / 2)
    margins, hard = y * (y - r + bias), np.isinf(problem.C)
    smallest = min([arb(1), *(margin.lower() for margin in margins[hard])])
    if not smallest > 0:
        return None
    losses = array((1 - margin / smallest).max(0) for margin in margins[~hard])
    squared_norm = (beta * (y - r)).sum() / (smallest * smallest)
    return squared_norm / 2 + (balls.numbers(problem.C[~hard]) * losses).sum()


def _best_biases(problem: Problem, r: Numbers) -> tuple[Fraction, Fraction]:
    """The ends of the interval of b that minimises the primal, for exactly these residuals."""
    if np.isinf(problem.C).any():
        return r[problem.hi > 0].max(), r[problem.lo < 0].min()
    # The loss falls at the rate Σhi for b far left, and passing rᵢ takes Cᵢ off that rate.
    order = np.argsort(r)
    passed = np.cumsum(array(map(Fraction, problem.C[order])))
    rate = sum(map(Fraction, problem.hi))
    return r[order[np.argmax(passed >= rate)]], r[order[np.argmax(passed > rate)]]
