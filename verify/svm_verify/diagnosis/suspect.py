"""A fit that fails rule 1, narrowed to its worst column, and the test of a hypothesis about it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import SparseEfficiencyWarning

from svm_verify.checks.placement import Placed
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.findings import Finding, Status, any_failed
from svm_verify.core.formulation import ColumnDual
from svm_verify.core.mistakes import Cause
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.tolerances.causes import UNEXPLAINED_SHARE

# A hypothesis that needs new kernel sums is screened on this many rows before all are computed.
SCREENED_ROWS = 96

# Each cause, with the fit as it would be judged if that were the whole mistake: the worst
# column's certificate under another problem, or the model and task to be posed afresh.
Hypotheses: TypeAlias = Iterator[tuple[Cause, Certificate | Placed]]


class Suspect:
    def __init__(self, placed: Placed, optimum: Sequence[Certificate] | None = None) -> None:
        duals = placed.posed.duals
        self.placed, self.task = placed, placed.task
        self.index = max(range(len(duals)), key=lambda index: _severity(duals[index]))
        self.dual, self.part = duals[self.index], placed.task.parts[self.index]
        self.certificate, self.bar = self.dual.certificate, self.dual.bar
        self.optimum = optimum[self.index] if optimum else None
        self.unmet = {f.check for f in self.dual.findings if f.status is not Status.PASS}
        self.is_feasible = self.unmet <= {"dual.kkt", "dual.size"}
        self.violation = _violation(self.dual.findings)
        self.level = self.bar.level(self.certificate.S)

    def first_that_holds(self, hypotheses: Hypotheses) -> Cause | None:
        return next((cause for cause, variant in hypotheses if self.holds(variant)), None)

    def holds(self, variant: Certificate | Placed) -> bool:
        """Whether the fit would not fail under that hypothesis."""
        if isinstance(variant, Certificate):
            checks = [*ColumnDual(variant, self.bar).findings, *self.placed.posed.extra_checks]
        else:
            posed = variant.posed
            checks = [*(f for dual in posed.duals for f in dual.findings), *posed.extra_checks]
        # A fit that only just fails would pass under many a hypothesis that explains nothing.
        is_marginal = self.level < self.violation < 2 * self.level and (
            _violation(checks) > UNEXPLAINED_SHARE * self.violation
        )
        return not (any_failed(checks) or is_marginal)

    def under(self, task: Task, model: Model | None = None) -> Placed:
        """The model posed afresh. What is inferred depends on every column, so all then count."""
        chosen = () if task.formulation.inferred else [self.index]
        return replace(self.placed, task=task, model=model or self.placed.model, chosen=chosen)

    def with_column(self, coef: Floats, bias: float | None = None) -> Placed:
        """The model with other coefficients, and perhaps another bias, in the worst column."""
        model = self.placed.model
        changes: dict[str, Any] = {"coef": model.coef.copy(), "bias": model.bias.copy()}
        changed = np.flatnonzero(coef != self.coef)
        with warnings.catch_warnings(action="ignore", category=SparseEfficiencyWarning):
            changes["coef"][changed, self.index] = coef[changed]
        changes["bias"][self.index] = self.certificate.fit.bias if bias is None else bias
        return self.under(self.task, replace(model, **changes))

    @property
    def coef(self) -> Floats:
        return self.placed.model.column_coef(self.index)

    @cached_property
    def screened(self) -> Indices:
        """Some of the problem's rows. Free ones come first, since each gives an equation."""
        return np.lexsort((np.abs(self.certificate.e), ~self.certificate.free))[:SCREENED_ROWS]

    def data_of(self, rows: Indices) -> Rows:
        return self.task.X[self.certificate.problem.data_rows[rows]]

    def edges(self, rows: Indices) -> Floats:
        """Which edge of a regression's tube each row is on. Without a tube, all are 0."""
        count = len(self.part.rows)
        return np.where(rows < count, 1.0, -1.0) * (len(self.certificate.e) > count)

    @property
    def sides(self) -> list[NDArray[np.bool_]]:
        """The two sets of β that ν gives a sum and a level each, the negative first, or none."""
        problem = self.certificate.problem
        sides = [problem.lo < 0, problem.hi > 0]
        return sides if self.task.formulation.shares and sides[0].any() else []

    def with_best_tube(self, variant: Certificate) -> Certificate:
        """The variant in the tube that suits it best, if the type infers its tube."""
        if not self.sides or self.task.has_labels:
            return variant
        below, above = (variant.level(own) for own in self.sides)
        shift = self.edges(np.arange(len(variant.r))) * (above - below) / 2
        return replace(variant, r=variant.r - shift)

    def without_tube(self, rows: Indices, errors: Floats) -> Floats:
        """The errors at those rows, less what another ε would take from the free ones.

        A mistake can spoil an inferred ε, which must not then hide the mistake.
        """
        edges = self.edges(rows)
        free = edges * self.certificate.free[rows]
        return errors - np.multiply.outer(edges, free @ errors) / max(free @ free, 1)


def _violation(findings: list[Finding]) -> float:
    return max((f.measured or 0.0 for f in findings if f.check == "dual.kkt"), default=0.0)


def _severity(dual: ColumnDual) -> tuple[bool, bool, float]:
    """Sort key for columns: the highest is the one to diagnose.

    A broken sum first: it can spoil what is inferred for the other columns.
    """
    failed = [finding for finding in dual.findings if finding.failed]
    worst = max((finding.measured or 0.0 for finding in failed), default=0.0)
    return bool(failed), dual.imbalance.failed, worst
