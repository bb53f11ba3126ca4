"""The certified optimum of a classification task."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.certificate import Certificate, measure
from svm_verify.errors import InputError
from svm_verify.model import Model
from svm_verify.optimum.box import feasible
from svm_verify.optimum.newton import newton
from svm_verify.optimum.smo import smo
from svm_verify.optimum.solution import Solution
from svm_verify.problem import Fit, Problem
from svm_verify.task import Task, make_task
from svm_verify.tolerances.optimum import aim, largest_hard_margin_sum

__all__ = ["NotSeparable", "Solution", "solve", "solve_problem", "solve_task"]


class NotSeparable(InputError):
    """A hard margin was asked for, and there is none."""


def solve(
    X: Any, y: Any, *, progress: Callable[[int, int], None] | None = None, **settings: Any
) -> Solution:
    return solve_task(make_task(X, y, **settings), progress)


def solve_task(task: Task, progress: Callable[[int, int], None] | None = None) -> Solution:
    certificates = [solve_problem(pair.problem) for pair in task.pairs()]
    return Solution(Model.from_fits(task, [c.fit for c in certificates]), certificates)


def solve_problem(problem: Problem, start: Floats | None = None) -> Certificate:
    X, n = problem.X, len(problem.y)
    if problem.kernel.name == "linear" and isinstance(X, np.ndarray):
        X = X - X.mean(axis=0)
    inner = replace(problem, X=X)
    K = np.ascontiguousarray(problem.kernel.matrix(X, X))
    largest = float(np.abs(K).max())
    limit = largest_hard_margin_sum(largest) if np.isinf(problem.C).any() else np.inf
    lo, hi = problem.lo.clip(-limit), problem.hi.clip(None, limit)
    beta = feasible(problem, np.zeros(n) if start is None else start)
    r, tol = problem.y - K @ beta, aim(min(1, largest * problem.C.clip(0, 1e300).sum()))
    for turn in range(14):
        if not smo(K, K.diagonal().copy(), r, beta, lo, hi, tol, n * 2**turn):
            newton(K, r, beta, lo, hi, tol, 50.0 * n * n * 2**turn)
        if np.abs(beta).sum() >= limit:
            raise NotSeparable("the classes are not separable with this kernel; use a finite C")
        beta = feasible(problem, beta)
        certificate = measure(inner, Fit(beta, 0.0))
        low, high = certificate.bias_interval
        r, tol = certificate.r.copy(), aim(certificate.S)
        if low - high <= 4 * tol:
            break
    if X is not problem.X:
        certificate = measure(problem, Fit(beta, 0.0))
    ends = [end for end in certificate.bias_interval if np.isfinite(end)]
    return certificate.with_bias(sum(ends) / len(ends) if ends else 0.0)
