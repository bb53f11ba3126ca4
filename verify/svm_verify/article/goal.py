"""The optimum that a trace is heading for, found without its SMO."""

from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import Any

import numpy as np

from svm_reference.smo import Array, Number
from svm_verify.article.example import Example
from svm_verify.article.tracing import too_long
from svm_verify.core.certificate import Certificate
from svm_verify.optimum.api import NotSeparable, solve_problem
from svm_verify.optimum.solution import is_certified

# Beyond this the exact solve takes seconds, and its fractions are too long to read.
MOST_FREE_ROWS = 25


@dataclass(frozen=True, eq=False)
class Goal:
    """The optimum: in Fractions if it was confirmed exactly, and otherwise in certified floats."""

    alpha: Array
    bias: Number
    objective: Number


def goal_of(example: Example) -> Goal | str:
    """The optimum, or a sentence that says why there is none to show."""
    if not example.problem.kernel.known_psd:
        return (
            "This kernel is not known to be positive semidefinite. Unless it is, the KKT "
            "condition shows only a stationary point, and the gap bounds nothing."
        )
    try:
        found = solve_problem(example.problem)
    except NotSeparable as error:
        return f"There is no optimum: {error}."
    if example.is_exact and (exact := _confirmed(example, found)):
        return exact
    if not is_certified(found):
        return "The optimum is not shown, because float64 cannot certify it."
    return Goal(abs(found.fit.beta), found.fit.bias, found.objective)


def _confirmed(example: Example, found: Certificate) -> Goal | None:
    """Solve exactly for the rows that are free in floats, and check the KKT condition."""
    from sympy import QQ

    from svm_verify.oracles.symbolic import ExactDual, try_active_set

    alpha, C = abs(found.fit.beta), found.problem.C
    free = np.flatnonzero((alpha > 0) & (alpha < C)).tolist()
    if len(free) > MOST_FREE_ROWS:
        return None
    K = [[QQ(*entry.as_integer_ratio()) for entry in row] for row in example.dual.K]
    bound = None if example.C == inf else QQ(*example.C.as_integer_ratio())
    dual = ExactDual.classification(QQ, K, example.y.tolist(), bound)
    best = try_active_set(dual, tuple(free), tuple(np.flatnonzero(alpha >= C).tolist())).optimum
    if best is None:
        return None
    exact: list[Any] = [best.objective, sum(best.bias_interval) / 2, *best.alpha]
    objective, bias, *rest = numbers = [Fraction(number.p, number.q) for number in exact]
    return None if too_long(numbers) else Goal(np.array(rest), bias, objective)
