"""The search before the proof: an active-set method in high precision.

A float64 answer can sit on the wrong face, when a β or a margin is within rounding of its limit.
Nothing here needs to be right for the proof to be sound, except that β is exactly feasible.
"""

from fractions import Fraction

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.problem import Problem
from svm_verify.oracles.exact import Arithmetic, Numbers, array, ball, middle
from svm_verify.tolerances.proof import NOISE, RIDGE


def feasible(problem: Problem, start: Floats | Numbers) -> Numbers:
    """Fractions near `start` with lo ≤ β ≤ hi and Σβ = 0, exactly."""
    beta = array(map(Fraction, np.clip(start, problem.lo, problem.hi)))
    excess = beta.sum()
    # Free rows take up the excess first, which keeps the face.
    for row in np.argsort(~is_free(problem, beta), kind="stable"):
        moved = Fraction(min(max(beta[row] - excess, problem.lo[row]), problem.hi[row]))
        excess, beta[row] = excess + moved - beta[row], moved
    return beta


def is_free(problem: Problem, beta: Numbers) -> Numbers:
    return np.asarray((beta > problem.lo) & (beta < problem.hi))


def polished(problem: Problem, beta: Numbers, rounds: int) -> Numbers:
    """Climb from a feasible β, letting one violating pair onto the face in each round."""
    balls = Arithmetic(problem)
    entering: list[int] = []
    for _ in range(rounds):
        rows = np.union1d(np.flatnonzero(is_free(problem, beta)), entering).astype(np.intp)
        beta = _top_of_face(balls, beta, rows)
        entering = _violating_pair(balls, beta)
        if not entering:
            break
    return beta


def _top_of_face(balls: Arithmetic, beta: Numbers, rows: Indices) -> Numbers:
    """Take Newton steps on `rows`, dropping each row that runs into a bound."""
    problem = balls.problem
    while len(rows) > 1:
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
    system = balls.bordered(rows)
    ridge = RIDGE * (balls.problem.kernel.largest(balls.problem.X) or 1.0)
    system[np.diag_indices(len(rows))] += ridge
    r = np.append(balls.residual(balls.numbers(beta), rows), 0)
    solution = balls.matrix(system).solve(balls.matrix(r[:, None]), algorithm="approx")
    return array(map(middle, solution.entries()[:-1]))


def _snapped(problem: Problem, beta: Numbers, rows: Indices) -> Numbers:
    noise = NOISE * np.abs(beta).max()
    for row in rows:
        for bound in (problem.lo[row], problem.hi[row]):
            if np.isfinite(bound) and abs(beta[row] - Fraction(bound)) <= noise:
                beta[row] = Fraction(bound)
    return beta


def _violating_pair(balls: Arithmetic, beta: Numbers) -> list[int]:
    """The row that most wants to rise and the one that most wants to fall, if they disagree."""
    # On a grid, so that ties go to the first row and not to the luckier rounding.
    r = array(round(middle(value / NOISE)) for value in balls.residual(balls.numbers(beta)))
    rising = max(np.flatnonzero(beta < balls.problem.hi), key=r.__getitem__)
    falling = min(np.flatnonzero(beta > balls.problem.lo), key=r.__getitem__)
    return [int(rising), int(falling)] if r[rising] > r[falling] + 1 else []
