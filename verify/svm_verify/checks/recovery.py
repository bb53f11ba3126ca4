"""Rule 3 where the envelope is loose: ask whether some fit with V ≤ T has these scores.

Scores at the training rows give e = y − f. A row with |eᵢ| > T must be at the bound that eᵢ sends
it to, so only the β of rows on the margin are unknown.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.checks.envelope import MOST_ANCHORS, level_of
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.findings import Finding, Status, within
from svm_verify.core.problem import Problem
from svm_verify.optimum.api import solve_problem
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import recovery_limits

# Equations for the least squares: a few times the most unknowns.
MOST_EQUATIONS = 3 * MOST_ANCHORS


def judge_by_recovery(
    check: str, optimum: Certificate, probes: Rows, scores: Floats, rounding: Floats, bar: Bar
) -> Finding | None:
    """Pass if such a fit is found, and fail if none can exist. Every row must be a probe."""
    problem, T = optimum.problem, level_of(optimum, bar)
    places = _places(problem.X, probes)
    if places is None:
        return None
    e = problem.y - scores[places]
    limit, failing = recovery_limits(T, float(rounding.max()))
    capped = min(limit, bar.cap)
    distance = _distance_from_witness(optimum, e, min(T, bar.cap), probes, scores)
    if distance <= capped:
        return within(check, distance, capped, "the scores are those of a fit that is within tol")
    least = _least_misfit(problem, e, limit, probes, scores)
    if least > failing:
        message = f"no coefficients that suit the margins give these scores, to within {least:.1e}"
        return within(check, least, failing, message)
    message = f"the scores are {distance:.1e} from the nearest fit within tol that was found"
    return Finding(check, Status.INCONCLUSIVE, message, distance, capped)


def _distance_from_witness(
    optimum: Certificate, e: Floats, T: float, probes: Rows, scores: Floats
) -> float:
    """A fit with V ≤ T is the optimum once its rows on the margin are labelled by their scores."""
    problem = optimum.problem
    moved = replace(problem, y=problem.y - np.where(np.abs(e) <= T, e, 0))
    witness = solve_problem(moved, optimum.fit.beta)
    offsets = scores - problem.kernel_sums(probes, witness.fit.beta)
    low, high = sorted(witness.bias_interval)
    bias = np.clip(np.median(offsets), low, high)
    return float(np.abs(offsets - bias).max() + witness.violation)


def _least_misfit(problem: Problem, e: Floats, reach: float, probes: Rows, scores: Floats) -> float:
    """The root mean square error that remains whatever the bias and the unknown β are."""
    unknown = np.flatnonzero(np.abs(e) <= reach)
    if len(unknown) > MOST_ANCHORS:
        return 0.0
    beta = np.where(e > 0, problem.hi, problem.lo)
    beta[unknown] = 0
    if np.isinf(beta).any():
        return np.inf
    Z = probes[:MOST_EQUATIONS]
    left = scores[:MOST_EQUATIONS] - problem.kernel_sums(Z, beta)
    columns = np.ones((len(left), 1))
    if unknown.size:
        # Σβ = 0 fixes the first unknown, given the others.
        K = problem.kernel.matrix(Z, problem.X, unknown)
        left += K[:, 0] * beta.sum()
        columns = np.hstack([columns, K[:, 1:] - K[:, :1]])
    basis = np.linalg.qr(columns)[0]
    return float(np.sqrt(np.mean((left - basis @ (basis.T @ left)) ** 2)))


def _places(X: Rows, probes: Rows) -> Indices | None:
    """Where each training row stands among the probes, found by a random projection."""
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # A sparse product sums each row in one order, so equal rows get equal keys.
    wanted, keys = (sparse.csr_array(rows).sorted_indices() @ direction for rows in (X, probes))
    place = {key: index for index, key in enumerate(keys)}
    return np.array([place[key] for key in wanted]) if place.keys() >= set(wanted) else None
