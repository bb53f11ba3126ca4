"""Rule 3 where the envelope is loose: ask whether some fit with V ≤ T has these scores.

Scores at the training rows give their errors y − f, and so their slacks e. A row with |eᵢ| > T must
be at the bound that eᵢ sends it to, so only the β of rows on the margin are unknown. Under a ridge,
each β is within T/ridge of the one that its error implies.

A fit with V ≤ T is the exact optimum once each row with |eᵢ| ≤ T is labelled by its own score. So
that problem is solved, and the case passes if its scores are within min(T + rounding, cap) of the
target's at every probe. Otherwise the unknown β and the bias are fitted by least squares, along
with a nu-SVR's tube or a nu-SVC's scale. A root mean square error over 2(T + rounding) is a fail,
since no fit could have given those scores. Anything between the two is inconclusive.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.checks.anchors import MOST_ANCHORS
from svm_verify.checks.envelope import free_rows, level_of
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.findings import Finding, Status, within
from svm_verify.core.problem import Fit, Problem
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.margin import NoMargin
from svm_verify.tolerances.bar import RESIDUE_SHARE, Bar
from svm_verify.tolerances.envelopes import recovery_limits

# Equations for the least squares: a few times the most unknowns.
MOST_EQUATIONS = 3 * MOST_ANCHORS


def judge_by_recovery(
    check: str, optimum: Certificate, probes: Rows, scores: Floats, rounding: Floats, bar: Bar
) -> Finding | None:
    """Look for a fit within tol that has these scores.

    Pass if such a fit is found, and fail if none can exist. Every row must be a probe.
    """
    problem, T = optimum.problem, level_of(optimum, bar)
    places = _places(problem.X, probes)
    if places is None:
        return None
    errors = problem.y - scores[places]
    limit, failing = recovery_limits(T, float(rounding.max()))
    capped = min(limit, bar.cap)
    distance = np.inf
    for witness in _witnesses(optimum, errors, min(T, bar.cap)):
        distance = min(distance, _distance(witness, probes, scores))
        if distance <= capped:
            message = "the scores are those of a fit that is within tol"
            return within(check, distance, capped, message)
    least = _least_misfit(problem, errors, limit, probes, scores)
    if least > failing:
        message = f"no coefficients that suit the margins give these scores, to within {least:.1e}"
        return within(check, least, failing, message)
    message = f"the scores are {distance:.1e} from the nearest fit within tol that was found"
    if np.isinf(distance):
        return Finding(check, Status.INCONCLUSIVE, "no fit within tol was found for these scores")
    return Finding(check, Status.INCONCLUSIVE, message, distance, capped)


def _witnesses(optimum: Certificate, errors: Floats, T: float) -> Iterator[Certificate]:
    """Fits that may have these errors, each for labels within T of the problem's.

    A fit with V ≤ T is the optimum once its rows on the margin are labelled by their scores.
    """
    problem, start = optimum.problem, optimum.fit.beta
    if problem.ridge is not None:
        yield from _witness_under_ridge(problem, errors, T, start)
        return
    for e in _likely_slacks(optimum, errors):
        moved = replace(problem, y=problem.y - np.where(np.abs(e) <= T, e, 0))
        with suppress(NoMargin):
            witness = solve_problem(moved, start)
            # Dividing by the margin also divides the labels' move, so a second solve mends that.
            yield solve_problem(witness.problem, witness.fit.beta) if moved.per_margin else witness


def _likely_slacks(optimum: Certificate, errors: Floats) -> list[Floats]:
    """Each row's slack, from its error and the likeliest tube.

    Scores do not show a nu-SVR's tube. The rows that are free at the optimum suggest it.
    """
    side, free = optimum.problem.side, free_rows(optimum)
    if side is None or optimum.problem.per_margin:
        return [errors]
    widths = (side * errors)[free] if free.size else np.array([optimum.fit.tube])
    tubes = (widths.min() + widths.max()) / 2, np.median(widths), optimum.fit.tube
    return [errors - side * tube for tube in tubes]


def _witness_under_ridge(
    problem: Problem, errors: Floats, T: float, start: Floats
) -> Iterator[Certificate]:
    """Of the β that these errors allow, the one whose own scores come nearest."""
    lo, hi = _allowed_box(problem, errors - T, errors + T)
    if problem.side is not None or np.isinf(hi - lo).any():
        return
    if problem.sums and not lo.sum() <= problem.total <= hi.sum():
        return
    nearest = solve_problem(replace(problem, y=problem.y - errors, lo=lo, hi=hi, ridge=None), start)
    fit = Fit(nearest.fit.beta, float(np.median(nearest.r)) if problem.sums else nearest.fit.bias)
    yield measure(replace(problem, y=problem.y - measure(problem, fit).e.clip(-T, T)), fit)


def _distance(witness: Certificate, probes: Rows, scores: Floats) -> float:
    """How far the scores are from the witness's, under the valid bias that suits them best."""
    problem, bias = witness.problem, witness.fit.bias
    offsets = scores - problem.kernel_sums(probes, witness.fit.beta)
    if problem.sums:
        low, high = sorted(witness.bias_interval)
        if problem.side is not None and not problem.per_margin:  # The tube may move as well.
            ends = [witness.bias_range(0.0, own) for own in problem.groups]
            low, high = sorted(np.mean(ends, axis=0))
        bias = np.clip(np.median(offsets), low, high)
    return float(np.abs(offsets - bias).max() + witness.violation)


def _allowed_box(problem: Problem, least: Floats, most: Floats) -> tuple[Floats, Floats]:
    """Where each β can be, if its slack plus ridge·β would lie between `least` and `most`."""
    ridge = np.zeros(len(least)) if problem.ridge is None else problem.ridge
    lo = np.divide(least, ridge, out=np.where(least > 0, np.inf, -np.inf), where=ridge > 0)
    hi = np.divide(most, ridge, out=np.where(most < 0, -np.inf, np.inf), where=ridge > 0)
    return lo.clip(problem.lo, problem.hi), hi.clip(problem.lo, problem.hi)


def _tube_terms(problem: Problem, errors: Floats, reach: float) -> tuple[Floats, Floats]:
    """The least and the most that side·tube can be, if each side is to make up its sum."""
    least, most = np.zeros((2, len(errors)))
    if problem.side is None or problem.per_margin:
        return least, most
    for own, sign in zip(problem.groups, (-1, 1), strict=True):
        order = np.flatnonzero(own)[np.argsort(errors[own])]
        passed, total = problem.C[order].cumsum(), (problem.sums[0] + sign * problem.sums[1]) / 2
        # As the level passes a row, its β falls from hi to lo. Residue may make up some of the sum.
        due = problem.hi[own].sum() - total + np.array([-1, 1]) * RESIDUE_SHARE * passed[-1]
        ends = np.r_[-np.inf, errors[order], np.inf][np.searchsorted(np.r_[0, passed], due)]
        least[own], most[own] = ends[0] - reach, ends[1] + reach
    return least, most


def _least_misfit(
    problem: Problem, errors: Floats, reach: float, probes: Rows, scores: Floats
) -> float:
    """The root mean square error that remains whatever the bias and the unknown β are."""
    least, most = _tube_terms(problem, errors, reach)
    lo, hi = _allowed_box(problem, errors - most - reach, errors - least + reach)
    unknown, beta = np.flatnonzero(lo < hi), np.where(lo < hi, 0.0, lo)
    if len(unknown) > MOST_ANCHORS:
        return 0.0
    if np.isinf(beta).any():
        return np.inf
    Z, left = probes[:MOST_EQUATIONS], scores[:MOST_EQUATIONS]
    known = problem.kernel_sums(Z, beta) + problem.bias_scale * beta.sum()
    K = problem.kernel.matrix(Z, problem.X, unknown) + problem.bias_scale
    if problem.sums and unknown.size:
        # Σβ fixes the first unknown, given the others. Ignoring a second sum only fits better.
        known += K[:, 0] * (problem.total - beta.sum())
        K = K[:, 1:] - K[:, :1]
    # The bias is free under an equality, and so is the scale of a fit divided by its margin.
    columns = np.column_stack(
        [*[np.ones(len(left))] * bool(problem.sums), *[known] * problem.per_margin, K]
    )
    left, basis = left - known, np.linalg.qr(columns)[0]
    return float(np.sqrt(np.mean((left - basis @ (basis.T @ left)) ** 2)))


def _places(X: Rows, probes: Rows) -> Indices | None:
    """Where each training row stands among the probes, found by a random projection."""
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    # A sparse product sums each row in one order, so equal rows get equal keys.
    wanted, keys = (sparse.csr_array(rows).sorted_indices() @ direction for rows in (X, probes))
    place = {key: index for index, key in enumerate(keys)}
    return np.array([place[key] for key in wanted]) if place.keys() >= set(wanted) else None
