"""Newton's method in the primal, for a linear kernel on rows with few features.

Under a ridge, a row's β follows from its error a = y − f, and w is optimal when it equals Xᵀβ:

    β = clip((a + κ·centre) / (ridge + κ), lo, hi)

That is the gradient of a piecewise quadratic in w, whose Hessian has a row for each feature, so a
few steps find it whatever the scale of the features. A hinge has no ridge. It is given κ, which
rounds off its corner over a `width` of errors and pulls β to a centre. Moving the centre to β, and
narrowing the width, converges to the hinge's own optimum: it is the augmented Lagrangian method.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.threads import gathered
from svm_verify.kernels.tiles import TILE_ENTRIES, cut
from svm_verify.optimum import primal_loops as loops
from svm_verify.optimum.linear import LinearProblem

# The width narrows to this share, unless the violation has just fallen to less than its square.
NARROWING = 0.1
# κ stays above this share of the longest ‖x‖², or the Hessian would round its identity away.
LEAST_KAPPA = 1e-12
# Steps at one width, and widths in a row that may gain nothing.
MOST_STEPS, IDLE_ROUNDS = 60, 6
# Steps end when one moves no score by more than this share of κ·|β − centre|.
STEP_SHARE = 0.1
# Fewer rows than this are not worth setting aside.
FEW_ROWS = 2000
# A thread takes so many β at a time.
BAND = 2**14


def newton_in_primal(
    problem: LinearProblem, e: Floats, beta: Floats, missing: Floats, tol: float
) -> None:
    """Improve β in place, given its slacks and what each group's sum lacks. It may stop short."""
    gradient = np.concatenate([np.zeros(problem.X.shape[1]), missing])
    descent = _Descent(problem, e + problem.ridge * beta, beta, gradient)
    descent.run(max(descent.worst_pull(), tol), tol)


@dataclass(eq=False)
class _Descent:
    """A primal point, known by its errors a, and a β. All are changed in place."""

    problem: LinearProblem
    a: Floats
    beta: Floats
    # w − Xᵀβ, followed by what each group's sum lacks.
    gradient: Floats

    def __post_init__(self) -> None:
        problem, size = self.problem, len(self.gradient)
        self.features, self.moved = problem.X.shape[1], np.zeros(size)
        # Σ weightᵢ x̃ᵢx̃ᵢᵀ, where x̃ is a row followed by a 1 for its group.
        self.curvature = np.zeros((size, size))
        # The unclipped β, z, is what is updated, so that its rounding is relative to β and not y.
        self.z, self.give, self.centre, self.pull, self.weight, self.bend = np.zeros(
            (6, len(self.a))
        )
        self.penalty = np.ones(size)
        self.penalty[self.features :] = 1 / problem.bias_scale if problem.bias_scale else 0.0
        self.unknowns = size - (problem.bias_scale == 0)
        self.bands = cut(len(self.a), BAND)
        # A row of weight 0 has no ridge, and no corner either.
        self.has_corners = bool(((problem.ridge == 0) & (problem.box.lo < problem.box.hi)).any())
        self.start = self.beta.copy(), self.gradient.copy()
        self.is_centred = False

    def run(self, width: float, tol: float) -> None:
        problem, pull, last, lowest, idle = self.problem, self.pull, width, np.inf, 0
        while idle < IDLE_ROUNDS:
            movement, worst = self._solve_smoothed(width, tol), self.worst_pull()
            violation = self._violation(worst)
            if violation <= tol or problem.is_noise(violation, self.beta):
                return
            if worst > max(NARROWING**2 * last, tol):
                width *= NARROWING
            last = worst
            is_unsettled = pull > -movement - min(width, worst)
            if len(pull) > FEW_ROWS and 0 < np.count_nonzero(is_unsettled) < len(pull) / 3:
                self._solve_part(unsettled := np.flatnonzero(is_unsettled), width, tol)
                if self.worst_pull() <= max(tol, pull[unsettled].max()):
                    return
            idle, lowest = 0 if violation < lowest / 2 else idle + 1, min(lowest, violation)

    def worst_pull(self) -> float:
        """Bring each row's pull up to date, and return the largest."""
        box = self.problem.box
        loops.pulls(self.a, self.beta, box.lo, box.hi, self.problem.ridge, self.pull)
        return float(self.pull.max())

    def _solve_part(self, rows: Indices, width: float, tol: float) -> None:
        part = _Descent(self.problem.part(rows), self.a[rows], self.beta[rows], self.gradient)
        part.run(width, tol)
        self.moved += part.moved
        self.a -= self._scores(part.moved)
        self.a[rows], self.beta[rows], self.is_centred = part.a, part.beta, False

    def _violation(self, worst_pull: float) -> float:
        """A bound for β's own scores, which differ from the primal's by X·gradient."""
        problem, off = self.problem, self.gradient[: self.features]
        cost = problem.longest if problem.bias_scale is None else problem.bias_scale
        lacking = sum(map(abs, self.gradient[self.features :].tolist()))
        return max(worst_pull, 0.0) + math.sqrt(off @ off * problem.longest) + cost * lacking

    def _solve_smoothed(self, width: float, tol: float) -> float:
        """Take Newton steps around the present β. Return how far the scores moved."""
        problem, box, z, give = self.problem, self.problem.box, self.z, self.give
        if self.has_corners or not self.is_centred:
            least, self.is_centred = LEAST_KAPPA * problem.longest, True
            loops.smooth(
                self.a, self.beta, box.lo, box.hi, problem.ridge, width, least, give, z, self.centre
            )
            self._advance(0.0, self.a)
        for _ in range(MOST_STEPS if self.has_corners else 1):
            direction = self._direction()
            u, pushed = self._scores(direction), self.penalty * direction
            slope, bend = float(direction @ self.gradient), float(direction @ pushed)
            length = loops.line_search(slope, bend, u, z, give, self.beta, box.lo, box.hi)
            self.moved += length * direction
            self.gradient += length * pushed
            step, reach = self._advance(length, u)
            if max(length, 1.0) * step <= STEP_SHARE * max(reach, tol) or not length:
                break
        return loops.settle(self.a, z, self.centre, give, problem.ridge)

    def _advance(self, length: float, u: Floats) -> tuple[float, float]:
        """Lower the errors by length·u. Return max|u| and the largest κ·|β − centre|.

        Under a ridge nearly every β moves, so the gradient may as well be counted from the start.
        That keeps the rounding of the first steps' large sums out of it.
        """
        problem, box, base = self.problem, self.problem.box, self.beta
        if not self.has_corners:
            base, self.gradient[:] = self.start[0], self.start[1] + self.penalty * self.moved

        def in_band(band: slice) -> tuple[Floats, float, float]:
            moved = np.zeros(len(self.gradient))
            return moved, *loops.advance(
                band.start, band.stop, length, u, self.give, self.z, self.centre, self.beta,
                base, box.lo, box.hi, box.group, self.bend, *problem.cells, self.features, moved,
            )  # fmt: skip

        moved, steps, reaches = zip(*gathered(in_band, self.bands), strict=True)
        self.gradient -= sum(moved[1:], moved[0])
        return max(steps), max(reaches)

    def _scores(self, step: Floats) -> Floats:
        return self.problem.scores(step[: self.features], step[self.features :])

    def _direction(self) -> Floats:
        """The Newton step for the rows that are free now."""
        self._update_curvature()
        known, direction = slice(self.unknowns), np.zeros(len(self.gradient))
        hessian, diagonal = self.curvature.copy(), self.curvature.diagonal() + self.penalty
        # A level with no free row has no curvature: the line search will find how far it goes.
        diagonal[diagonal <= 0] = 1 / self.problem.longest
        for damping in (0.0, 1e-14, 1e-10, 1e-6, 1.0):
            hessian.ravel()[:: len(diagonal) + 1] = diagonal * (1 + damping)
            _, direction[known], failed = dposv(hessian[known, known], self.gradient[known], 1)
            if not failed:
                break
        return -direction

    def _update_curvature(self) -> None:
        """Add the rows whose weight has changed or, if they are many, start afresh."""
        is_free, has_changed = self.bend != 0, self.bend != self.weight
        if np.count_nonzero(has_changed) < np.count_nonzero(is_free) / 2:
            [rows] = has_changed.nonzero()
            self.curvature += _curvature(self.problem, rows, self.bend[rows] - self.weight[rows])
        else:
            [rows] = is_free.nonzero()
            self.curvature = _curvature(self.problem, rows, self.bend[rows])
        self.weight, self.bend = self.bend, self.weight


def _curvature(problem: LinearProblem, rows: Indices, weight: Floats) -> Floats:
    """Σ weightᵢ x̃ᵢx̃ᵢᵀ over those rows. Only its lower triangle is complete."""
    X, group, cells = problem.X, problem.box.group, problem.cells
    size = X.shape[1] + problem.box.groups

    def of_dense(band: slice) -> Floats:
        scaled = np.empty((band.stop - band.start, size))
        count = loops.scaled_rows(rows[band], weight[band], group, cells.source, X, scaled)
        added, removed = scaled[:count], scaled[count:]
        # A matrix times itself takes half the work.
        return added.T @ added - removed.T @ removed if len(removed) else added.T @ added

    def of_sparse(band: slice) -> Floats:
        found = np.zeros((size, size))
        loops.outer_products(rows[band], weight[band], group, *cells, X.shape[1], found)
        return found

    if isinstance(X, np.ndarray):
        parts = gathered(of_dense, cut(len(rows), max(TILE_ENTRIES // size, 8 * size)))
    else:
        parts = gathered(of_sparse, cut(len(rows), max(BAND // 2, size**2 // 8)))
    return sum(parts[1:], parts[0]) if parts else np.zeros((size, size))
