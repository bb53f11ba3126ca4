"""The dual as a general quadratic program, solved by CVXPY with Clarabel's interior-point method.

The solver's status is never believed: its answer counts only once the certificate accepts it.
"""

import warnings
from contextlib import suppress

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import quad_form

from svm_verify.core.certificate import Certificate, judge_coefficients, measure
from svm_verify.core.findings import Status
from svm_verify.core.problem import Fit, Problem
from svm_verify.tolerances.agreement import ORACLE_BAR

# Where a row is on the margin with α = 0, β is only as accurate as the square root of the gap, so
# ask for all that float64 holds. An iteration that cannot get there may diverge: then ask for less.
REQUESTS = (1e-14, 1e-12, 1e-10)
# The default regularisation, 1e-8, and full steps would stall the solver far sooner.
SETTINGS = {"static_regularization_constant": 1e-12, "max_step_fraction": 0.9}


class NotCertified(Exception):
    """The QP solver gave no answer, or one that the certificate does not accept."""


def solve_qp(problem: Problem) -> Certificate:
    """A fit that passes at `ORACLE_BAR`. Meant for a few hundred rows: it holds the whole of K."""
    for request in REQUESTS[:-1]:
        with suppress(NotCertified):
            return _certified(problem, request)
    return _certified(problem, REQUESTS[-1])


def _certified(problem: Problem, request: float) -> Certificate:
    certificate = _onto_bounds(measure(problem, _interior_point(problem, request)))
    for finding in judge_coefficients(certificate, ORACLE_BAR):
        if finding.status is not Status.PASS:
            raise NotCertified(f"Clarabel's answer was refused: {finding.message}")
    return certificate


def _interior_point(problem: Problem, request: float) -> Fit:
    K = problem.kernel.matrix(problem.X, problem.X)
    # The solver's tolerances are absolute for small numbers, so β = scale·x keeps x large.
    scale = min(1.0, problem.C.max())
    lo, hi = problem.lo / scale, problem.hi / scale
    x = cp.Variable(len(K), bounds=[lo, hi])
    balance = x.sum() == problem.total / scale
    objective = quad_form(x, scale * K, assume_PSD=True) / 2 - problem.y @ x
    program = cp.Problem(cp.Minimize(objective), [balance])
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], request)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            program.solve(cp.CLARABEL, accept_unknown=True, **tolerances, **SETTINGS)
    except cp.SolverError as error:
        raise NotCertified("Clarabel stopped without an answer") from error
    if x.value is None:
        raise NotCertified(f"Clarabel gave no answer: it calls the problem {program.status}")
    beta = scale * np.asarray(x.value, np.float64)
    return Fit(beta.clip(problem.lo, problem.hi), float(balance.dual_value))


def _onto_bounds(certificate: Certificate) -> Certificate:
    """An interior point only nears the bounds: put each row that is off the margin on one."""
    problem, fit, e = certificate.problem, certificate.fit, certificate.e
    bound = np.where(e > 0, problem.hi, problem.lo)
    beta = np.where((np.abs(e) > ORACLE_BAR.tol / 2) & np.isfinite(bound), bound, fit.beta)
    return measure(problem, Fit(beta, fit.bias))
