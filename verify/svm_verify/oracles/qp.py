"""The dual as a general quadratic program, solved by CVXPY with Clarabel's interior-point method.

The solver's status is never believed: its answer counts only once the certificate accepts it.
"""

import warnings
from contextlib import suppress
from dataclasses import replace

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import quad_form

from svm_verify.core.certificate import Certificate, judge_coefficients, measure
from svm_verify.core.findings import Status
from svm_verify.core.problem import Fit, Problem
from svm_verify.optimum.margin import NoMargin, in_model_units, without_margin
from svm_verify.tolerances.agreement import ORACLE_BAR

# Where a row is on the margin with α = 0, β is only as accurate as the square root of the gap, so
# ask for all that float64 holds. An iteration that cannot get there may diverge: then ask for less.
REQUESTS = (1e-14, 1e-12, 1e-10)
# The default regularisation, 1e-8, and full steps stall the solver far sooner. But with less, a
# singular K under two equalities can break it down at once: then use more.
REGULARISATIONS = (1e-12, 1e-10, 1e-8)
SETTINGS = {"max_step_fraction": 0.9}


class NotCertified(Exception):
    """The QP solver gave no answer, or one that the certificate does not accept."""


def solve_qp(problem: Problem) -> Certificate:
    """A fit that passes at `ORACLE_BAR`. Meant for a few hundred rows: it holds the whole of K.

    Under `per_margin` it is in the units of the model, as `solve_problem`'s is.
    """
    *attempts, last = [
        dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], request)
        | {"static_regularization_constant": constant}
        for constant in REGULARISATIONS
        for request in REQUESTS
    ]
    for settings in attempts:
        with suppress(NotCertified, NoMargin):
            return _certified(problem, settings)
    return _certified(problem, last)


def _certified(problem: Problem, settings: dict[str, float]) -> Certificate:
    posed = without_margin(problem) if problem.per_margin else problem
    certificate = _onto_bounds(measure(posed, _interior_point(posed, settings)))
    if problem.per_margin:
        certificate = in_model_units(problem, certificate)
    for finding in judge_coefficients(certificate, ORACLE_BAR):
        if finding.status is not Status.PASS:
            raise NotCertified(f"Clarabel's answer was refused: {finding.message}")
    return certificate


def _interior_point(problem: Problem, settings: dict[str, float]) -> Fit:
    K = problem.kernel.matrix(problem.X, problem.X) + problem.bias_scale
    if problem.ridge is not None:
        K += np.diag(problem.ridge)
    # The solver's tolerances are absolute for small numbers, so β = scale·x keeps x large.
    scale = min(1.0, problem.C.max())
    lo, hi = problem.lo / scale, problem.hi / scale
    x = cp.Variable(len(K), bounds=[lo, hi])
    sums: list[cp.Expression] = [x.sum()] if problem.side is None else [x.sum(), x @ problem.side]
    equalities = [own == due / scale for own, due in zip(sums, problem.sums, strict=False)]
    objective = quad_form(x, scale * K, assume_PSD=True) / 2 - problem.y @ x
    program = cp.Problem(cp.Minimize(objective), equalities)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            program.solve(cp.CLARABEL, accept_unknown=True, **settings, **SETTINGS)
    except cp.SolverError as error:
        raise NotCertified("Clarabel stopped without an answer") from error
    if x.value is None:
        raise NotCertified(f"Clarabel gave no answer: it calls the problem {program.status}")
    beta = np.clip(scale * np.asarray(x.value, np.float64), problem.lo, problem.hi)
    multipliers = [float(equality.dual_value) for equality in equalities]
    return Fit(beta, *(multipliers or [problem.bias_scale * float(beta.sum())]))


def _onto_bounds(certificate: Certificate) -> Certificate:
    """Put each row that is off the margin on its bound, which an interior point only nears."""
    problem, fit, e = certificate.problem, certificate.fit, certificate.e
    bound = np.where(e > 0, problem.hi, problem.lo)
    unit = min(abs(fit.tube), 1.0) if problem.per_margin else 1.0
    beta = np.where((np.abs(e) > unit * ORACLE_BAR.tol / 2) & np.isfinite(bound), bound, fit.beta)
    return measure(problem, replace(fit, beta=beta))
