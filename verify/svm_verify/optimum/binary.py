"""Solve one box QP, and certify the answer on a residual that the solver did not compute."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.certificate import Certificate
from svm_verify.core.problem import Problem
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.kernel import DENSE_SHARE, DENSE_WIDTH, MOST_FEATURES
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.kernels.tiles import ALL, LARGEST_VALUE, Tiles
from svm_verify.optimum.ascent import OUT_OF_CACHE, Ascent
from svm_verify.optimum.gram import improve, improve_by_refinement
from svm_verify.optimum.linear import LinearProblem
from svm_verify.optimum.margin import in_model_units, without_margin
from svm_verify.optimum.standard_form import StandardForm
from svm_verify.optimum.working_set import LARGEST, Observer, Survey
from svm_verify.tolerances.optimum import aim, certified_limit

# With no more free rows than this, a linear problem is finished on their Gram matrix.
FEW_FREE = 2048
LinearSolver = Callable[[LinearProblem, Floats, Floats, Floats, float], None]
# Where float32 tiles hand over to float64 at the latest, as a share of the scores' scale.
ROUGH_VIOLATION = 1e-4


def solve_problem(
    problem: Problem,
    start: Floats | None = None,
    observe: Observer = None,
    shared: Tiles | None = None,
) -> Certificate:
    """The optimum, or the best that float64 allows: `is_certified` tells which.

    `start` is a guess at β, which need not be feasible. `observe` is called before each round.
    Under `per_margin` the certificate is of the problem with its box and sums rescaled, so that
    the margin is 1 and the tube 0. Sums that cannot be met, or that leave no margin, raise
    `InputError`. `shared` is the kernel on all of `problem.data`, if that exists already.
    """
    if joined := problem.halves_joined():
        return _solve_joined(problem, joined, start, observe)
    with borrowed_cores():
        form = StandardForm.of(without_margin(problem) if problem.per_margin else problem, shared)
        solver, beta = _Solver(form, observe), form.start(start)
        solver.first_pass(beta)
        best = solver.refine(form.certify(beta))
    return in_model_units(problem, best) if problem.per_margin else best


def _solve_joined(
    problem: Problem, joined: Problem, start: Floats | None, observe: Observer
) -> Certificate:
    """Solve a regression whose tube has no width, with one β for each row.

    Left apart, a row's two β could both grow and cancel, which the solver would have to undo.
    """
    start = None if start is None else start.reshape(2, -1).sum(axis=0)
    best = solve_problem(joined, start, observe)
    whole, r = best.fit.beta, np.tile(best.r, (2, 1))
    beta = np.stack([np.maximum(whole, 0.0), np.minimum(whole, 0.0)])
    if joined.ridge is not None:  # Each half has a ridge on its own β only.
        r += joined.ridge * beta[::-1]
    return replace(best, problem=problem, fit=replace(best.fit, beta=beta.ravel()), r=r.ravel())


@dataclass(frozen=True)
class _Solver:
    form: StandardForm
    observe: Observer

    def first_pass(self, beta: Floats) -> None:
        """Improve β in place, aiming to need one certificate only: it costs as much as the rest."""
        form = self.form
        S = form.largest_sum()
        loose = ROUGH_VIOLATION * min(S, form.spread)
        if self._linear_solver():
            if form.problem.per_margin:
                self._improve_linear(self._residual(ALL, beta), beta, loose)
            r = self._residual(ALL, beta)
            self._improve_linear(r, beta, self._first_aim(S, r, beta))
            return
        if (gram := form.whole_H) is not None:
            r = form.y - gram @ beta
            if form.problem.per_margin:  # The aim depends on the margin, so find that first.
                improve(gram, r, beta, form.box, loose)
            improve(gram, r, beta, form.box, self._first_aim(S, r, beta))
            return
        rough = form.H.rough()
        ascent = self._ascent(beta, self._residual(ALL, beta))
        if rough or form.problem.per_margin:
            survey = replace(ascent, rough=rough).climb(loose, stop_short=True)
        tol = self._first_aim(S, ascent.r, beta)
        if not rough:
            ascent.climb(tol)
        elif survey.fits:
            self._finish(ascent, survey.working_set(ascent.random), tol)

    def refine(self, best: Certificate) -> Certificate:
        """Restart from each certificate's residual, until one holds or they stop improving."""
        form, tries_linear = self.form, self._linear_solver() is not None
        while best.violation > 2 * (tol := self._aim(best.S, -best.fit.tube)):
            beta, r = form.extended(best.fit.beta), form.slack(best)
            if is_linear := tries_linear and np.count_nonzero(best.free) > FEW_FREE:
                self._improve_linear(r, beta, tol)
            else:
                self._ascent(beta, r).climb(tol)
            latest = form.certify(beta)
            has_stalled = not latest.violation < best.violation / 2
            best = min(best, latest, key=lambda certificate: certificate.violation)
            if has_stalled:
                if not is_linear or best.violation <= certified_limit(best.magnitude):
                    break
                tries_linear = False  # Working sets are slower here, but surer.
        return best

    def _linear_solver(self) -> LinearSolver | None:
        """A solver that never forms K, where there is one and it is the faster."""
        form = self.form
        if form.problem.kernel.name != "linear" or form.is_small or form.box.is_hard:
            return None
        if not 0 < form.lengths.max() < LARGEST_VALUE:
            return None
        from svm_verify.optimum.coordinates import descend_coordinates
        from svm_verify.optimum.primal import newton_in_primal

        rows, features = form.X.shape
        fits_primal = features <= min(rows / 2, MOST_FEATURES)
        if isinstance(form.X, np.ndarray):
            return newton_in_primal if fits_primal else None
        is_text = features > DENSE_WIDTH and form.X.nnz < DENSE_SHARE * rows * features
        return newton_in_primal if fits_primal and not is_text else descend_coordinates

    def _improve_linear(self, r: Floats, beta: Floats, tol: float) -> None:
        form, solver, count = self.form, self._linear_solver(), len(self.form.problem.y)
        assert solver is not None
        if self.observe:
            self.observe(Survey.of(r, beta, form.box))
        if form.problem.sums:
            e = r - form.box.levels(r, beta)[form.box.group]
            solver(form.linear, e, beta, np.zeros(form.box.groups), tol)
        else:
            solver(form.linear, r[:count] - r[count], beta[:count], np.zeros(1), tol)

    def _aim(self, S: float, margin: float) -> float:
        """The violation to work towards. A nu-SVC's will be divided by its margin."""
        if self.form.problem.per_margin:
            return aim(S, max(margin, 0.0), max(margin, 0.0), unit=max(margin, 0.0))
        return aim(S, self.form.spread, self.form.largest_target)

    def _first_aim(self, largest_S: float, r: Floats, beta: Floats) -> float:
        """The aim before S is known. Guessing it low costs a few steps, and high a certificate."""
        margin = 0.0
        if self.form.problem.per_margin:
            margin = -self.form.fit(beta, self.form.box.levels(r, beta)).tube / 2
        return self._aim(min(largest_S, self.form.spread), margin)

    def _ascent(self, beta: Floats, r: Floats) -> Ascent:
        form, random = self.form, np.random.default_rng(0)
        space = np.empty(min(len(r), LARGEST + 4) ** 2)  # Only the pages that get used cost memory.
        return Ascent(form.H, None, r, beta, form.box, space, self.observe, random)

    def _finish(self, ascent: Ascent, rows: Indices, tol: float) -> None:
        """Solve the last working set, on a float64 residual that is computed for its rows alone."""
        last = ascent.part(rows)
        if len(rows) >= OUT_OF_CACHE and isinstance(self.form.K, CompiledGaussians):
            r, rough = self._residual(rows, ascent.beta), last.K.rough()
            assert rough is not None
            gram = rough.matrix(ascent.space.view(np.float32))
            if slow := improve_by_refinement(last.K, gram, r, last.beta, last.box, tol):
                improve(last.K.matrix(ascent.space), r, last.beta, last.box, tol, slow)
        else:
            gram, others = last.K.matrix(ascent.space), ascent.beta.copy()
            others[rows] = 0.0
            improve(gram, self._residual(rows, others) - gram @ last.beta, last.beta, last.box, tol)
        ascent.beta[rows] = last.beta

    def _residual(self, rows: Indices | slice, beta: Floats) -> Floats:
        y, support = self.form.y[rows], np.flatnonzero(beta)
        return y - self.form.H.select(rows, support).times(beta[support]) if support.size else +y
