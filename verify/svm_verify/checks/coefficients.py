"""Rule 1 for a whole model: each column's certificate, and what its type and its storage add."""

from dataclasses import dataclass, replace

import numpy as np

from svm_verify.checks.placement import Placed
from svm_verify.core.findings import (
    Finding,
    Status,
    because,
    blame,
    within,
    worst_of_each_check,
)
from svm_verify.core.formulation import ColumnDual
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.tolerances.stored import failing_drift

TOO_FEW_DIGITS = Cause(
    Mistake.DIGITS, "the vectors are stored with too few digits: centre and scale X"
)


@dataclass(frozen=True, eq=False)
class JudgedFit:
    placed: Placed
    findings: list[Finding]

    @property
    def violation(self) -> float:
        kkt = (finding.measured for finding in self.findings if finding.check == "dual.kkt")
        return next((value for value in kkt if value is not None), np.nan)

    @property
    def can_score(self) -> bool:
        """Whether the coefficients give scores that outputs could be held to."""
        duals = self.placed.posed.duals
        return bool(duals) and all(finding.check != "dual.finite" for finding in self.findings)


def judge_fit(placed: Placed) -> JudgedFit:
    judged = JudgedFit(placed, judge_posed(placed))
    if not judged.can_score:
        return judged
    drift = _judge_stored_vectors(placed)
    is_why = any(finding.failed for finding in drift)
    return JudgedFit(placed, blame([*judged.findings, *drift], TOO_FEW_DIGITS if is_why else None))


def judge_posed(placed: Placed) -> list[Finding]:
    """Each check at its worst column, and the checks that the type adds."""
    posed, is_one = placed.posed, placed.task.column_count == 1
    findings = worst_of_each_check(
        finding if is_one else replace(finding, message=f"{finding.message} ({column.part})")
        for column, dual in zip(placed.columns, posed.duals, strict=False)
        for finding in dual.findings
    )
    return [
        because(replace(finding, status=Status.INCONCLUSIVE), posed.doubt)
        if posed.doubt and finding.failed and finding.check == "dual.kkt"
        else finding
        for finding in findings
    ] + posed.extra_checks


def _judge_stored_vectors(placed: Placed) -> list[Finding]:
    """Check that rounding in the stored vectors does not move a score.

    The certificate is of the true rows, but the model scores with its rounded vectors.
    """
    X, model, points = placed.task.X, placed.model, placed.points
    rows, vectors = points.matches()
    if len(rows) == 0 or abs(X[rows] - model.vectors[vectors]).max() == 0:
        return []
    duals = enumerate(placed.posed.duals)
    return worst_of_each_check(_judge_drift(placed, index, dual) for index, dual in duals)


def _judge_drift(placed: Placed, index: int, dual: ColumnDual) -> Finding:
    certificate, rows = dual.certificate, placed.task.parts[index].rows
    stored = placed.model.column(index).scores(placed.task.X[rows])[:, 0] - certificate.fit.bias
    drift = np.abs(stored - certificate.sums[: len(rows)]).max()
    message = f"rounding in the stored vectors moves a score by {drift:.1e}"
    finding = within("model.vectors", drift, dual.bar.unseen_limit, message)
    if finding.failed and drift <= failing_drift(dual.bar, certificate.S):
        return replace(finding, status=Status.INCONCLUSIVE)
    return finding
