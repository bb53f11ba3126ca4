"""Newton's method in the primal, for a linear kernel on dense rows with few features.

Under a ridge, a row's β follows from its error a = y − f, and w is optimal when it equals Xᵀβ:

    β = clip((a + κ·centre) / (ridge + κ), lo, hi)

That is the gradient of a piecewise quadratic in w, whose Hessian has a row for each feature, so a
few steps find it whatever the scale of the features. A hinge has no ridge. It is given κ, which
rounds off its corner over a `width` of errors and pulls β to a centre. Moving the centre to β, and
narrowing the width, converges to the hinge's own optimum: it is the augmented Lagrangian method.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from svm_verify.core.arrays import Floats
from svm_verify.kernels.compiling import compiled
from svm_verify.kernels.linear import by_bands
from svm_verify.optimum.linear import LinearProblem

# The width narrows to this share, unless the violation has just fallen to less than its square.
NARROWING = 0.1
# κ stays above this share of the longest ‖x‖², or the Hessian would round its identity away.
LEAST_KAPPA = 1e-12
# Steps at one width, widths in a row that may gain nothing, and trials in a line search.
MOST_STEPS, IDLE_ROUNDS, MOST_TRIALS = 60, 6, 40
# Steps end when one moves no score by more than this share of κ·|β − centre|.
STEP_SHARE = 0.1
# Fewer rows than this are not worth setting aside.
FEW_ROWS = 200


def newton_in_primal(
    problem: LinearProblem, e: Floats, beta: Floats, missing: Floats, tol: float
) -> None:
    """Improve β in place, given its slacks and what each group's sum lacks. It may stop short."""
    width = float(problem.pull(e, beta).max())
    gradient = np.append(np.zeros(problem.X.shape[1]), missing)
    _Descent(problem, e + problem.ridge * beta, beta, gradient).run(max(width, tol), tol)


@dataclass(eq=False)
class _Descent:
    """A primal point, known by its errors a, and a β. All are changed in place."""

    problem: LinearProblem
    a: Floats
    beta: Floats
    # w − Xᵀβ, followed by what each group's sum lacks.
    gradient: Floats

    def __post_init__(self) -> None:
        size = len(self.gradient)
        self.moved = np.zeros(size)
        # Σ weightᵢ x̃ᵢx̃ᵢᵀ, where x̃ is a row followed by a 1 for its group.
        self.curvature, self.weight = np.zeros((size, size)), np.zeros(len(self.a))
        scale = self.problem.bias_scale
        self.penalty = np.ones(size)
        self.penalty[self.problem.X.shape[1] :] = 1 / scale if scale else 0.0
        self.unknowns = size - (scale == 0)

    def run(self, width: float, tol: float) -> None:
        problem, last, lowest, idle = self.problem, width, np.inf, 0
        while idle < IDLE_ROUNDS:
            movement = self._solve_smoothed(width, tol)
            pull = problem.pull(self.a - problem.ridge * self.beta, self.beta)
            if (violation := self._violation(pull)) <= max(tol, problem.noise(self.beta)):
                return
            if (worst := float(pull.max())) > max(NARROWING**2 * last, tol):
                width *= NARROWING
            last = worst
            unsettled = np.flatnonzero(pull > -movement - min(width, worst))
            if len(pull) > FEW_ROWS and 0 < len(unsettled) < len(pull) / 3:
                part = _Descent(
                    problem.part(unsettled), self.a[unsettled], self.beta[unsettled], self.gradient
                )
                part.run(width, tol)
                self.moved += part.moved
                self.a -= self._scores(part.moved)
                self.a[unsettled], self.beta[unsettled] = part.a, part.beta
                pull = problem.pull(self.a - problem.ridge * self.beta, self.beta)
                if pull.max() <= max(tol, pull[unsettled].max()):
                    return
            idle, lowest = 0 if violation < lowest / 2 else idle + 1, min(lowest, violation)

    def _violation(self, pull: Floats) -> float:
        """A bound for β's own scores, which differ from the primal's by X·gradient."""
        problem, features = self.problem, self.problem.X.shape[1]
        off = np.linalg.norm(self.gradient[:features]) * np.sqrt(problem.longest)
        cost = problem.longest if problem.bias_scale is None else problem.bias_scale
        return float(max(pull.max(), 0.0) + off + cost * np.abs(self.gradient[features:]).sum())

    def _solve_smoothed(self, width: float, tol: float) -> float:
        """Take Newton steps around the present β. Return how far the scores moved."""
        problem, box, before = self.problem, self.problem.box, self.a.copy()
        kappa = np.maximum(
            width / np.maximum(box.hi - box.lo, 1e-100), LEAST_KAPPA * problem.longest
        )
        kappa[problem.ridge > 0] = 0.0
        give, centre = 1 / (problem.ridge + kappa), self.beta.copy()
        # The unclipped β is what is updated, so that its rounding is relative to β and not to y.
        z = centre + (self.a - problem.ridge * centre) * give
        self._take(z)
        for _ in range(MOST_STEPS if kappa.any() else 1):
            direction = self._direction(give * ((box.lo < z) & (z < box.hi)))
            u = self._scores(direction)
            length = self._line_search(direction, u, z, give)
            z -= length * u * give
            self.moved += length * direction
            self.gradient += length * self.penalty * direction
            self._take(z)
            left = max(float(np.abs(kappa * (self.beta - centre)).max()), tol)
            if max(length, 1.0) * np.abs(u).max() <= STEP_SHARE * left or not length:
                break
        self.a[:] = (z - centre) / give + problem.ridge * centre
        return float(np.abs(self.a - before).max())

    def _take(self, z: Floats) -> None:
        problem = self.problem
        beta = np.clip(z, problem.box.lo, problem.box.hi)
        change = beta - self.beta
        self.gradient -= np.append(problem.weights(change), problem.group_sums(change))
        self.beta[:] = beta

    def _scores(self, step: Floats) -> Floats:
        return self.problem.scores(step[: self.problem.X.shape[1]], step[self.problem.X.shape[1] :])

    def _direction(self, weight: Floats) -> Floats:
        """The Newton step, if the rows with this weight are the free ones."""
        if np.count_nonzero(weight != self.weight) < np.count_nonzero(weight) / 2:
            self.curvature += _curvature(self.problem, weight - self.weight)
        else:
            self.curvature = _curvature(self.problem, weight)
        self.weight, known, direction = weight, slice(self.unknowns), np.zeros(len(self.gradient))
        hessian = self.curvature + np.diag(self.penalty)
        # A level with no free row has no curvature: the line search will find how far it goes.
        diagonal = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1 / self.problem.longest)
        for damping in (0.0, 1e-14, 1e-10, 1e-6, 1.0):
            np.fill_diagonal(hessian, diagonal * (1 + damping))
            _, direction[known], failed = dposv(
                hessian[known, known], -self.gradient[known], lower=1
            )
            if not failed:
                break
        return direction

    def _line_search(self, direction: Floats, u: Floats, z: Floats, give: Floats) -> float:
        """Where the primal stops falling along the direction, by Newton's method in a bracket."""
        box, start = self.problem.box, float(direction @ self.gradient)
        own, low, high, length = float(direction**2 @ self.penalty), 0.0, np.inf, 1.0
        for _ in range(MOST_TRIALS if start < 0 else 0):
            slope, bend = _slope(u, z, give, self.beta, box.lo, box.hi, length)
            slope, bend = start + length * own + slope, own + bend
            if abs(slope) <= -0.01 * start:
                return length
            low, high = (length, high) if slope < 0 else (low, length)
            length = length - slope / bend if bend else np.inf
            if not low < length < high:
                length = (low + high) / 2 if high < np.inf else 8 * low
        return low


def _curvature(problem: LinearProblem, weight: Floats) -> Floats:
    """Σ weightᵢ x̃ᵢx̃ᵢᵀ. Only its lower triangle is complete."""
    X, groups, features = problem.X, problem.box.groups, problem.X.shape[1]
    total = problem.on_rows(weight)
    second = problem.on_rows(weight * problem.box.group) if groups == 2 else None

    def of_band(band: slice) -> Floats:
        rows = np.flatnonzero((total[band] != 0) if second is None else touched[band])
        own, found = total[band][rows], np.zeros((features + groups, features + groups))
        part = X[band][rows]
        by_group = (
            own[None]
            if second is None
            else np.stack([own - second[band][rows], second[band][rows]])
        )
        found[features:, :features] = by_group @ part
        found[features:, features:] = np.diag(by_group.sum(axis=1))
        part *= np.sqrt(np.abs(own))[:, None]
        # A matrix times itself takes half the work.
        signed = part if own.min(initial=0.0) >= 0 else part * np.sign(own)[:, None]
        found[:features, :features] = signed.T @ part
        return found

    touched = total if second is None else (total != 0) | (second != 0)
    share = max(np.count_nonzero(touched) / len(total), 1 / len(total))
    tiles = int(max(2, features**2 / 2**13) / share)
    return np.asarray(sum(by_bands(X, of_band, tiles)))


@compiled
def _slope(
    u: Floats, z: Floats, give: Floats, beta: Floats, lo: Floats, hi: Floats, length: float
) -> tuple[float, float]:
    """What the rows add to the primal's first and second derivatives along a line."""
    slope = bend = 0.0
    for i in range(len(u)):
        moved = z[i] - length * u[i] * give[i]
        clipped = min(max(moved, lo[i]), hi[i])
        slope += u[i] * (beta[i] - clipped)
        bend += u[i] * u[i] * give[i] if clipped == moved else 0.0
    return slope, bend
