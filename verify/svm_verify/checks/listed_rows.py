"""Judge a list of support vectors that comes without their coefficients."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from svm_verify.checks.against_optimum import slack_allowance
from svm_verify.checks.envelope import stable_envelope_of
from svm_verify.checks.placement import Misplaced, check_indices, find_points
from svm_verify.core.certificate import Certificate
from svm_verify.core.columns import NO_POINT
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar


def judge_listed_rows(
    task: Task, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """A row well inside the margin must be listed, and none well outside in a needed one's place.

    So must those on the margin, where no fit that meets the bar can do without them.
    Further rows alone are no fault, since their coefficients may be 0 or rounding residue.
    Only a failure is reported.
    """
    if evidence.listed_rows is None and evidence.listed_vectors is None:
        return []
    needed, usual, possible = np.zeros((3, len(task.y)), bool)
    for part, best in zip(task.parts, optimum, strict=True):
        own = task.formulation.tolerance(bar, part, best)
        rows, is_clear = best.problem.data_rows, np.abs(best.e) > slack_allowance(best, own)
        is_used = np.abs(best.fit.beta) > best.residue
        needed[rows[is_used & (is_clear | stable_envelope_of(best, own).stable)]] = True
        usual[rows[is_used]] = True
        possible[rows[is_used | ~is_clear]] = True
    return _judge(task, evidence, bar, needed, usual, possible)


def judge_exported_rows(task: Task, evidence: Evidence, bar: Bar, model: Model) -> list[Finding]:
    """An exporter must list the support vectors of the model that it was given."""
    own = np.isin(np.arange(len(task.y)), [] if model.support is None else model.support)
    return _judge(task, evidence, bar, own, own, own)


def _judge(
    task: Task,
    evidence: Evidence,
    bar: Bar,
    needed: NDArray[np.bool_],
    usual: NDArray[np.bool_],
    possible: NDArray[np.bool_],
) -> list[Finding]:
    support, vectors = evidence.listed_rows, evidence.listed_vectors
    if support is not None:
        try:
            check_indices(task, Evidence(support=support, vectors=vectors), bar)
        except Misplaced as error:
            return _failure(str(error))
        listed = np.isin(np.arange(len(task.y)), support)
    elif vectors is not None:
        points = find_points(task.X, vectors, bar.u)
        if strangers := points.unmatched():
            return _failure(f"{strangers:,} of its support vectors are not among the rows")
        listed = points.of_row != NO_POINT
        possible = np.isin(points.of_row, points.of_row[possible])  # A vector names its copies too.
    else:
        return []
    if (missing := np.flatnonzero(needed & ~listed)).size:
        return _failure(f"row {missing[0]} must be a support vector, and is not listed as one")
    if (usual & ~listed).any() and (stray := np.flatnonzero(listed & ~possible)).size:
        return _failure(f"row {stray[0]} is listed as a support vector, and cannot be one")
    return []


def _failure(message: str) -> list[Finding]:
    return [Finding("support.rows", Status.FAIL, message)]
