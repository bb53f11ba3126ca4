"""The findings on a posed model: rule 1 on each QP, and what its type and storage add."""

from dataclasses import replace

import numpy as np

from svm_verify.certifying.duals import Dual, Posed
from svm_verify.certifying.inference import shows_its_bound
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.matching import NO_POINT
from svm_verify.core.certificate import judge_coefficients
from svm_verify.core.findings import Finding, Status, blame, graded, within, worst_of_each_check
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import class_pairs
from svm_verify.formats.models.trained import SvmType, Trained
from svm_verify.tolerances.stored import (
    balance_limit,
    failing_drift,
    loosest_tube_edge,
    nu_sum_limit,
)

TOO_FEW_DIGITS = Cause(
    Mistake.DIGITS, "the vectors are stored with too few digits: centre and scale X"
)


def judge_posed(trained: Trained, posed: Posed, data: TrainingSet) -> list[Finding]:
    svm_type, settings = trained.svm_type, trained.settings
    findings = worst_of_each_check(
        replace(finding, message=finding.message + pair)
        for dual, pair in zip(posed.duals, _pair_names(data), strict=True)
        for finding in judge_dual(trained, dual)
    )
    if svm_type is SvmType.NU_SVR and settings.nu is not None:
        findings.append(_judge_nu(posed, settings.nu))
    elif svm_type is SvmType.EPSILON_SVR and settings.epsilon is None:
        findings += _unless_edges_show(posed.duals[0], "epsilon")
    elif svm_type is SvmType.NU_SVR and not (settings.C or shows_its_bound(data.model.coef)):
        findings += _unless_edges_show(posed.duals[0], "nu")
    return findings


def judge_dual(trained: Trained, dual: Dual) -> list[Finding]:
    """Rule 1 forgives a solver's residue in Σβ. A file is also held to the digits that it has."""
    findings = judge_coefficients(dual.certificate(), dual.bar)
    if trained.coef_u is None:
        return findings
    limit = balance_limit(trained.coef_u, dual.bare.fit.beta)
    return [
        within(finding.check, finding.measured, limit, finding.message.partition("; rounding")[0])
        if finding.check == "dual.equality" and finding.measured and finding.measured > limit
        else finding
        for finding in findings
    ]


def _unless_edges_show(dual: Dual, setting: str) -> list[Finding]:
    """With no vector near one edge of the tube, an inferred ε can make up for a wrong bias."""
    certificate = dual.bare
    problem, beta, e = certificate.problem, certificate.fit.beta, certificate.e
    leeway = max(
        e[edge & (beta > problem.lo)].min(initial=np.inf)
        - e[edge & (beta < problem.hi)].max(initial=-np.inf)
        for edge in (problem.hi > 0, problem.lo < 0)
    )
    limit = loosest_tube_edge(dual.bar)
    if not leeway / 2 > limit:
        return []
    message = "no vector pins an edge of the tube, so a wrong bias could pass for another epsilon"
    cause = f"nothing is wrong as far as can be seen: give {setting} to settle it"
    return [Finding("dual.epsilon", Status.INCONCLUSIVE, message, leeway / 2, limit, cause=cause)]


def _pair_names(data: TrainingSet) -> list[str]:
    labels = data.labels
    if len(labels) <= 2:
        return [""]
    return [f" (classes {labels[i]} and {labels[j]})" for i, j in class_pairs(len(labels))]


def _judge_nu(posed: Posed, nu: float) -> Finding:
    """Σ|β| = ν·C·Σw, or less if the tube may have closed: a row's two α then cancel in β."""
    assert posed.nu is not None
    assert posed.least_epsilon is not None
    [dual] = posed.duals
    certificate, room = dual.bare, dual.bare.problem.hi.sum()
    excess, narrowest = (posed.nu - nu) * room, posed.least_epsilon
    limit = nu_sum_limit(dual.bar.u, certificate.B, nu * room)
    message = f"sum|alpha| is {posed.nu * room:.6g}; nu = {nu:g} requires {nu * room:.6g}"
    strict, lenient = (
        within("dual.nu", max(excess, 0.0) if narrowest <= level else abs(excess), limit, message)
        for level in (dual.bar.passing_level(certificate.S), dual.bar.level(certificate.S))
    )
    return graded(strict, lenient, "less is right if the tube has closed, which tol cannot tell")


def judge_storage(posed: Posed, data: TrainingSet) -> list[Finding]:
    """The certificate is of the true rows, but the model scores with its rounded vectors."""
    model, points = data.model, data.points
    rows = np.flatnonzero(points.of_row != NO_POINT)
    first = np.unique(points.of_vector, return_index=True)[1]
    if len(rows) == 0 or abs(data.X[rows] - model.vectors[first[points.of_row[rows]]]).max() == 0:
        return []
    findings = [_judge_drift(dual, data, column) for column, dual in enumerate(posed.duals)]
    return blame(worst_of_each_check(findings), TOO_FEW_DIGITS)


def _judge_drift(dual: Dual, data: TrainingSet, column: int) -> Finding:
    certificate, model, rows = dual.bare, data.model, np.unique(dual.rows)
    stored = model.kernel.sums(data.X[rows], model.vectors, model.coef[:, column]).value
    drift = np.abs(stored - (certificate.problem.y - certificate.r)[: len(rows)]).max()
    message = f"rounding in the stored vectors moves a score by {drift:.1e}"
    finding = within("model.vectors", drift, dual.bar.unseen_limit, message)
    if finding.failed and drift <= failing_drift(dual.bar, certificate.S):
        return replace(finding, status=Status.INCONCLUSIVE)
    return finding
