"""Hold an estimator with the reference's interface against each oracle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import svm

from svm_fixtures import Fixture
from svm_reference.estimator import NotSeparable
from svm_verify.adapters.translate import evidence_from_estimator
from svm_verify.checks.judge import judge
from svm_verify.checks.placement import place
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.findings import Finding, Status, within, worst_of_each_check
from svm_verify.core.model import Model
from svm_verify.core.problem import Fit
from svm_verify.core.task import Task
from svm_verify.diagnosis.explain import diagnose
from svm_verify.golden.vectors import Vector
from svm_verify.oracles.qp import NotCertified, solve_qp
from svm_verify.oracles.symbolic import ExactDual, solve_exactly
from svm_verify.selfcheck.problems import CheckProblem, fitted_to
from svm_verify.tolerances.agreement import (
    ORACLE_BAR,
    REFERENCE_BAR,
    ROUNDING_RESIDUE,
    SKLEARN_BAR,
    objective_allowance,
    score_allowance,
)


@dataclass(frozen=True, eq=False)
class CertifiedFit:
    """A certificate for each class pair, and the outputs at the probes."""

    certificates: Sequence[Certificate]
    scores: Floats
    labels: Indices | None = None

    @classmethod
    def of(cls, fitted: Any, task: Task, probes: Floats) -> Self:
        shown = evidence_from_estimator(fitted, task, probes)
        assert shown.scores is not None
        certificates = [dual.certificate for dual in place(task, shown, REFERENCE_BAR).posed.duals]
        return cls(certificates, shown.scores, shown.labels)


def against_certificate(estimator: type, example: CheckProblem) -> list[Finding]:
    """Judge the estimator's fit as an audit would, at the reference's far smaller tolerance."""
    evidence = evidence_from_estimator(example.fit(estimator), example.task, example.probes)
    return diagnose(judge(example.task, example.probes, evidence, REFERENCE_BAR))


def against_cvxpy(estimator: type, example: CheckProblem) -> list[Finding]:
    try:
        optimum = [solve_qp(problem) for problem in example.task.problems()]
    except NotCertified as error:
        return [Finding("cvxpy.certified", Status.INCONCLUSIVE, str(error))]
    return _against_optimum("cvxpy", estimator, example, optimum, ORACLE_BAR.tol)


def against_sympy(estimator: type, fixture: Fixture) -> list[Finding]:
    example = CheckProblem(fixture.name, fixture.X, fixture.y, fixture.settings)
    exact = solve_exactly(ExactDual.of(fixture.exact_X, fixture.y, **fixture.exact_settings))
    if exact is None:
        return [_refusal(estimator, example)]
    (problem,) = example.task.problems()
    fit = Fit(fixture.y * np.array(exact.alpha, float), float(exact.bias_interval[0]))
    optimum = [measure(problem, fit)]
    return _against_optimum("sympy", estimator, example, optimum, REFERENCE_BAR.tol)


def against_sklearn(estimator: type, example: CheckProblem) -> list[Finding]:
    ours = CertifiedFit.of(example.fit(estimator), example.task, example.probes)
    theirs = CertifiedFit.of(
        example.fit(svm.SVC, tol=SKLEARN_BAR.tol), example.task, example.probes
    )
    t = SKLEARN_BAR.level(max(certificate.S for certificate in theirs.certificates))
    doubt = _score_limits(ours, theirs, t) + np.abs(_bias_shifts(ours, theirs))
    clear = (np.abs(theirs.scores) > doubt).all(axis=1)
    differing = (clear & (ours.labels != theirs.labels)).sum()
    message = f"{differing} of {clear.sum()} labels differ, away from the boundary"
    labels = within("sklearn.labels", differing, 0, message)
    return [*_agreement("sklearn", ours, theirs, t), labels]


def against_golden(estimator: type, vector: Vector) -> list[Finding]:
    task = vector.task.to_task()
    answer = CertifiedFit.of(fitted_to(estimator, task), task, np.array(vector.probes))
    (ours,) = answer.certificates
    # The vector's own limit for W is meant for a solver at 1e-3.
    scores, _ = vector.judge(answer.scores[:, 0], ours.fit.bias, ours.objective)
    proved_beta, W = np.array(vector.optimum.coef, float), float(vector.optimum.objective)
    return [_objective("golden", ours, W, proved_beta, REFERENCE_BAR.tol), scores]


def _refusal(estimator: type, example: CheckProblem) -> Finding:
    try:
        example.fit(estimator)
    except NotSeparable:
        return Finding("sympy.inseparable", Status.PASS, "there is no hard margin, and it says so")
    return Finding("sympy.inseparable", Status.FAIL, "it fitted a hard margin where there is none")


def _against_optimum(
    oracle: str, estimator: type, example: CheckProblem, optimum: Sequence[Certificate], t: float
) -> list[Finding]:
    ours = CertifiedFit.of(example.fit(estimator), example.task, example.probes)
    model = Model.from_fits(example.task, optimum)
    return _agreement(oracle, ours, CertifiedFit(optimum, model.scores(example.probes)), t)


def _agreement(oracle: str, ours: CertifiedFit, theirs: CertifiedFit, t: float) -> list[Finding]:
    objectives = worst_of_each_check(
        _objective(oracle, one, other.objective, other.fit.beta, t)
        for one, other in zip(ours.certificates, theirs.certificates, strict=True)
    )
    due, limits = theirs.scores + _bias_shifts(ours, theirs), _score_limits(ours, theirs, t)
    error = np.abs(ours.scores - due)
    worst = np.unravel_index(np.argmax(error / limits), error.shape)
    message = f"a probe scores {ours.scores[worst]:.9g}; {oracle} gives {due[worst]:.9g}"
    return [*objectives, within(f"{oracle}.scores", error[worst], limits[worst[1]], message)]


def _objective(oracle: str, ours: Certificate, W: float, beta: Floats, t: float) -> Finding:
    limit = objective_allowance(t, ours.fit.beta, beta)
    message = f"W is {ours.objective:.12g}; {oracle} gives {W:.12g}"
    return within(f"{oracle}.objective", abs(ours.objective - W), limit, message)


def _score_limits(ours: CertifiedFit, theirs: CertifiedFit, t: float) -> Floats:
    largest = max(certificate.largest_kernel_value for certificate in theirs.certificates)
    pairs = zip(ours.certificates, theirs.certificates, strict=True)
    return np.array([score_allowance(t, a.fit.beta, b.fit.beta, largest) for a, b in pairs])


def _bias_shifts(ours: CertifiedFit, theirs: CertifiedFit) -> Floats:
    """How far to move each of their biases before scores are compared.

    Where the optimal bias is an interval, all of it is right: move theirs towards ours.
    """
    shifts = []
    for one, other in zip(ours.certificates, theirs.certificates, strict=True):
        low, high = other.bias_range(ROUNDING_RESIDUE * other.B)
        shifts.append(np.clip(one.fit.bias, low, high) - other.fit.bias if low < high else 0.0)
    return np.array(shifts)
