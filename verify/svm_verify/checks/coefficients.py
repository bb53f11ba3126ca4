"""Place the coefficients that a target showed on the training rows of each class pair."""

import numpy as np

from svm_verify.checks.matching import UnmatchedVectors, place_coefficients
from svm_verify.core.arrays import Floats, Indices, dense
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Pair, Task
from svm_verify.tolerances.bar import Bar, rounding


class Misplaced(Exception):
    """The coefficients cannot be read as a solution of this task."""

    def __init__(self, message: str, cause: Cause) -> None:
        self.finding = Finding(
            "support.rows", Status.FAIL, message, cause=cause.text, mistake=cause.mistake
        )


def check_indices(task: Task, evidence: Evidence, bar: Bar) -> None:
    """Indices must name training rows and, where vectors come with them, those very rows."""
    support, vectors = evidence.support, evidence.vectors
    if support is None:
        return
    if ((support < 0) | (support >= len(task.y))).any():
        message = f"a support index is outside 0..{len(task.y) - 1}"
        raise Misplaced(message, Cause(Mistake.INDICES, "do the indices start at 1?"))
    if vectors is None or len(support) == 0:
        return
    rows = task.X[support]
    if vectors.shape == rows.shape:
        excess = abs(rows - vectors) - rounding(bar.u, 1.0) * abs(rows)
        if excess.max() <= 0:
            return
    cause = _why_other_rows(task, evidence)
    raise Misplaced("the support vectors are not the rows that their indices name", cause)


def _why_other_rows(task: Task, evidence: Evidence) -> Cause:
    assert evidence.vectors is not None
    if (task.row_C == 0).any():
        return Cause(
            Mistake.INDICES, "are rows of weight 0 removed before the indices are counted?"
        )
    if evidence.vectors.shape[1] == task.X.shape[1]:
        first = dense(evidence.vectors[:1])
        if any((dense(task.X[row : row + 1]) == first).all() for row in range(len(task.y))):
            return Cause(Mistake.INDICES, "the indices are shifted, or count rows in another order")
    return _ALTERED


_ALTERED = Cause(
    Mistake.SCALING, "the stored vectors are altered: is there hidden scaling, or rounding?"
)


def betas(pair: Pair, column: int, evidence: Evidence, bar: Bar) -> Floats:
    """β for each row of the pair, from that column of the coefficients."""
    assert evidence.coef is not None
    used = np.flatnonzero(evidence.coef[:, column])
    coef = evidence.coef[used, column]
    if evidence.support is not None:
        return _by_index(pair, evidence.support[used], coef)
    assert evidence.vectors is not None
    try:
        return place_coefficients(pair.problem, evidence.vectors[used], coef, bar.u)
    except UnmatchedVectors as error:
        raise Misplaced(str(error), _ALTERED) from error


def _by_index(pair: Pair, support: Indices, coef: Floats) -> Floats:
    if not np.isin(support, pair.rows).all():
        raise Misplaced(
            "a class pair has a coefficient on a row of a third class",
            Cause(Mistake.LAYOUT, "the one-against-one coefficients are laid out in another order"),
        )
    return np.bincount(np.searchsorted(pair.rows, support), coef, len(pair.rows)).astype(float)
