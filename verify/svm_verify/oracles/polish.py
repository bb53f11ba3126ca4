"""The search before the proof: an active-set method in high precision.

A float64 answer can sit on the wrong face, when a β or a margin is within rounding of its limit.
Nothing here needs to be right for the proof to be sound, except that β is exactly feasible.
"""

from fractions import Fraction

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.problem import Problem
from svm_verify.oracles.exact import (
    Arithmetic,
    Numbers,
    array,
    ball,
    groups_among,
    is_free,
    middle,
    totals,
)
from svm_verify.tolerances.proof import NOISE, RIDGE


def feasible(problem: Problem, start: Floats | Numbers) -> Numbers:
    """Fractions near `start` with lo ≤ β ≤ hi and the required sums, exactly."""
    beta = array(map(Fraction, np.clip(start, problem.lo, problem.hi)))
    # Free rows take up the excess first, which keeps the face.
    order = np.argsort(~is_free(problem, beta), kind="stable")
    for own, total in zip(problem.groups, totals(problem), strict=True):
        excess = beta[own].sum() - total
        for row in order[own[order]]:
            moved = Fraction(min(max(beta[row] - excess, problem.lo[row]), problem.hi[row]))
            excess, beta[row] = excess + moved - beta[row], moved
    return beta


def polished(problem: Problem, beta: Numbers, rounds: int) -> Numbers:
    """Climb from a feasible β, letting the worst violators onto the face in each round."""
    balls = Arithmetic(problem)
    entering: list[int] = []
    for _ in range(rounds):
        rows = np.union1d(np.flatnonzero(is_free(problem, beta)), entering).astype(np.intp)
        beta = _top_of_face(balls, beta, rows)
        entering = _worst_violators(balls, beta)
        if not entering:
            break
    return beta


def _top_of_face(balls: Arithmetic, beta: Numbers, rows: Indices) -> Numbers:
    """Take Newton steps on `rows`, dropping each row that runs into a bound."""
    problem = balls.problem
    while len(rows) > groups_among(problem, rows).shape[1]:
        step = _newton_step(balls, beta, rows)
        walls = np.where(step > 0, problem.hi[rows], problem.lo[rows])
        reach = [
            (Fraction(wall) - value) / change if change and np.isfinite(wall) else np.inf
            for wall, value, change in zip(walls, beta[rows], step, strict=True)
        ]
        length = min(Fraction(1), *reach)
        beta = beta.copy()
        beta[rows] = [middle(ball(value)) for value in beta[rows] + length * step]
        beta = feasible(problem, _snapped(problem, beta, rows))
        if length == 1:
            break
        rows = rows[np.array(reach) > length * (1 + Fraction(NOISE))]
    return beta


def _newton_step(balls: Arithmetic, beta: Numbers, rows: Indices) -> Numbers:
    system, right = balls.newton_system(balls.numbers(beta), rows)
    ridge = RIDGE * (balls.problem.kernel.largest(balls.X) or 1.0)
    system[np.diag_indices(len(rows))] += ridge
    solution = balls.matrix(system).solve(balls.matrix(right), algorithm="approx")
    return array(map(middle, solution.entries()[: len(rows)]))


def _snapped(problem: Problem, beta: Numbers, rows: Indices) -> Numbers:
    noise = NOISE * np.abs(beta).max()
    for row in rows:
        for bound in (problem.lo[row], problem.hi[row]):
            if np.isfinite(bound) and abs(beta[row] - Fraction(bound)) <= noise:
                beta[row] = Fraction(bound)
    return beta


def _worst_violators(balls: Arithmetic, beta: Numbers) -> list[int]:
    """The rows of one group that most want to rise and to fall, if they disagree.

    With no equality, a row can move alone.
    """
    problem = balls.problem
    # On a grid, so that ties go to the first row and not to the luckier rounding.
    r = array(round(middle(value / NOISE)) for value in balls.residual(balls.numbers(beta)))
    rises, falls = beta < problem.hi, beta > problem.lo
    if not problem.sums:
        pull = np.abs(r) * np.where(r > 0, rises, falls)
        return [int(pull.argmax())] if pull.max() > 1 else []
    worst, widest = [], 1
    for own in problem.groups:
        rising = max(np.flatnonzero(rises & own), key=r.__getitem__)
        falling = min(np.flatnonzero(falls & own), key=r.__getitem__)
        if r[rising] - r[falling] > widest:
            worst, widest = [int(rising), int(falling)], r[rising] - r[falling]
    return worst
