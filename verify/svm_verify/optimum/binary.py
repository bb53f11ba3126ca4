"""Solve one box QP, and certify the answer on a residual that the solver did not compute."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svm_verify.arrays import Floats, Indices, Rows
from svm_verify.certificate import Certificate, measure
from svm_verify.kernels import compacted
from svm_verify.optimum.ascent import Ascent
from svm_verify.optimum.box import feasible, middle_bias
from svm_verify.optimum.gram import improve
from svm_verify.optimum.working_set import LARGEST, Survey
from svm_verify.problem import Fit, Problem
from svm_verify.threads import borrowed_cores
from svm_verify.tiles import ALL, Stored
from svm_verify.tolerances.optimum import aim

# Up to this many rows, the whole Gram matrix costs less than choosing parts of it.
WHOLE = 600
# Where float32 tiles hand over to float64, as a share of the scores' scale.
ROUGH_VIOLATION = 1e-4


def solve_problem(
    problem: Problem,
    start: Floats | None = None,
    observe: Callable[[Survey], None] = lambda survey: None,
) -> Certificate:
    """The optimum, or the best that float64 allows: `is_certified` tells which.

    `start` is a guess at β, which need not be feasible.
    """
    with borrowed_cores():
        ascent = _begin(problem, start, observe)
        _first_pass(problem, ascent)
        return _refine(problem, ascent)


def _centred(problem: Problem) -> Rows:
    """Shifting a linear kernel's rows changes only b, and keeps the sums from cancelling."""
    if problem.kernel.name != "linear" or problem.total:
        return problem.X
    X, _ = compacted(problem.X, problem.X[:1])
    return X - X.mean(axis=0) if isinstance(X, np.ndarray) else X


def _begin(problem: Problem, start: Floats | None, observe: Callable[[Survey], None]) -> Ascent:
    n, X = len(problem.y), _centred(problem)
    K = problem.kernel.tiles(X, X)
    beta = np.zeros(n)
    if start is not None or problem.total:
        beta = feasible(beta if start is None else start, problem.lo, problem.hi, problem.total)
    ascent = Ascent(
        K,
        None,
        problem.y.astype(float),
        beta,
        problem.lo,
        problem.hi,
        np.empty(min(n, LARGEST + 2) ** 2),
        observe,
        np.random.default_rng(0),
    )
    if (support := np.flatnonzero(beta)).size:
        ascent.r[:] -= K.select(ALL, support).times(beta[support])
    return ascent


def _first_pass(problem: Problem, ascent: Ascent) -> None:
    """Aim to need one certificate only: it costs as much as all the rest."""
    diagonal = np.abs(problem.kernel.diagonal(problem.X))
    scale = min(1.0, diagonal @ np.minimum(problem.C, 1e100)) or 1.0
    if isinstance(ascent.K, Stored) and isinstance(K := ascent.K.values, np.ndarray):
        improve(K, ascent.r, ascent.beta, ascent.lo, ascent.hi, aim(scale))
    elif len(problem.y) <= WHOLE:
        ascent.solve_whole(aim(scale))
    elif rough := ascent.K.rough():
        survey = replace(ascent, rough=rough).approach(ROUGH_VIOLATION * scale)
        if survey.fits:
            _finish(problem, ascent, survey.working_set(ascent.random), aim(scale))
    else:
        ascent.climb(aim(scale))


def _finish(problem: Problem, ascent: Ascent, rows: Indices, tol: float) -> None:
    """Solve the last working set, on a float64 residual that is computed for its rows alone."""
    last, others = ascent.part(rows), np.setdiff1d(np.flatnonzero(ascent.beta), rows, True)
    K = last.K.matrix(ascent.space)
    r = problem.y[rows] - K @ last.beta - ascent.K.select(rows, others).times(ascent.beta[others])
    improve(K, r, last.beta, last.lo, last.hi, tol)
    ascent.beta[rows] = last.beta


def _refine(problem: Problem, ascent: Ascent) -> Certificate:
    """Restart from each certificate's residual, until it holds or stops improving."""
    best = _certify(problem, ascent.beta)
    while best.violation > 2 * aim(best.S):
        ascent.beta[:], ascent.r[:] = best.fit.beta, best.e
        ascent.climb(aim(best.S))
        latest = _certify(problem, ascent.beta)
        if not latest.violation < best.violation / 2:
            return min(best, latest, key=lambda certificate: certificate.violation)
        best = latest
    return best


def _certify(problem: Problem, beta: Floats) -> Certificate:
    beta = feasible(beta, problem.lo, problem.hi, problem.total)
    certificate = measure(problem, Fit(beta, 0.0))
    return certificate.with_bias(middle_bias(certificate.r, beta, problem.lo, problem.hi))
