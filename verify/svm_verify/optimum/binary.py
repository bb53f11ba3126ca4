"""Solve one box QP, and certify the answer on a residual that the solver did not compute."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svm_verify.certificate import Certificate, measure
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.kernel import compacted
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.kernels.tiles import ALL, Stored, Tiles
from svm_verify.optimum.ascent import Ascent
from svm_verify.optimum.box import feasible, middle_bias
from svm_verify.optimum.gram import improve
from svm_verify.optimum.working_set import LARGEST, Survey
from svm_verify.tolerances.optimum import aim

# Up to this many rows, the whole Gram matrix costs less than choosing parts of it.
WHOLE = 600
# Where float32 tiles hand over to float64 at the latest, as a share of the scores' scale.
ROUGH_VIOLATION = 1e-4


def solve_problem(
    problem: Problem,
    start: Floats | None = None,
    observe: Callable[[Survey], None] = lambda survey: None,
) -> Certificate:
    """The optimum, or the best that float64 allows: `is_certified` tells which.

    `start` is a guess at β, which need not be feasible. `observe` is called before each round.
    """
    beta = np.zeros(len(problem.y))
    if start is not None or problem.total:
        beta = feasible(beta if start is None else start, problem.lo, problem.hi, problem.total)
    with borrowed_cores():
        X = _centred(problem)
        solver = _Solver(problem, problem.kernel.tiles(X, X), observe)
        solver.first_pass(beta)
        return solver.refine(_certify(problem, beta))


@dataclass(frozen=True)
class _Solver:
    problem: Problem
    K: Tiles
    observe: Callable[[Survey], None]

    def first_pass(self, beta: Floats) -> None:
        """Improve β in place, aiming to need one certificate only: it costs as much as the rest."""
        problem, scale = self.problem, _scale_of_scores(self.problem)
        if (gram := self._whole_gram()) is not None:
            improve(gram, problem.y - gram @ beta, beta, problem.lo, problem.hi, aim(scale))
            return
        ascent = self._ascent(beta, self._residual(ALL, beta))
        if (rough := self.K.rough()) is None:
            ascent.climb(aim(scale))
            return
        survey = replace(ascent, rough=rough).climb(ROUGH_VIOLATION * scale, stop_short=True)
        if survey.fits:
            self._finish(ascent, survey.working_set(ascent.random), aim(scale))

    def refine(self, best: Certificate) -> Certificate:
        """Restart from each certificate's residual, until one holds or they stop improving."""
        while best.violation > 2 * aim(best.S):
            beta = best.fit.beta.copy()
            self._ascent(beta, best.e.copy()).climb(aim(best.S))
            latest = _certify(self.problem, beta)
            if not latest.violation < best.violation / 2:
                return min(best, latest, key=lambda certificate: certificate.violation)
            best = latest
        return best

    def _whole_gram(self) -> Floats | None:
        if isinstance(self.K, Stored) and isinstance(self.K.values, np.ndarray):
            return self.K.values
        return self.K.matrix() if len(self.problem.y) <= WHOLE else None

    def _ascent(self, beta: Floats, r: Floats) -> Ascent:
        lo, hi, random = self.problem.lo, self.problem.hi, np.random.default_rng(0)
        space = np.empty(min(len(r), LARGEST + 2) ** 2)  # Only the pages that get used cost memory.
        return Ascent(self.K, None, r, beta, lo, hi, space, self.observe, random)

    def _finish(self, ascent: Ascent, rows: Indices, tol: float) -> None:
        """Solve the last working set, on a float64 residual that is computed for its rows alone."""
        last, others = ascent.part(rows), ascent.beta.copy()
        others[rows] = 0.0
        gram = last.K.matrix(ascent.space)
        r = self._residual(rows, others) - gram @ last.beta
        improve(gram, r, last.beta, last.lo, last.hi, tol)
        ascent.beta[rows] = last.beta

    def _residual(self, rows: Indices | slice, beta: Floats) -> Floats:
        support = np.flatnonzero(beta)
        return self.problem.y[rows] - self.K.select(rows, support).times(beta[support])


def _centred(problem: Problem) -> Rows:
    """Shifting a linear kernel's rows changes only b, and keeps the sums from cancelling."""
    if problem.kernel.name != "linear" or problem.total:
        return problem.X
    X, _ = compacted(problem.X, problem.X[:1])
    return X - X.mean(axis=0) if isinstance(X, np.ndarray) else X


def _scale_of_scores(problem: Problem) -> float:
    """1, or less where C is so small that no sum can reach 1."""
    lengths = np.abs(problem.kernel.diagonal(problem.X))
    return min(1.0, float(lengths @ np.minimum(problem.C, 1e100))) or 1.0


def _certify(problem: Problem, beta: Floats) -> Certificate:
    beta = feasible(beta, problem.lo, problem.hi, problem.total)
    certificate = measure(problem, Fit(beta, 0.0))
    return certificate.with_bias(middle_bias(certificate.r, beta, problem.lo, problem.hi))
