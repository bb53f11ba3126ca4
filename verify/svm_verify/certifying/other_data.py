"""Say how the data differs from what a model was trained on."""

import numpy as np

from svm_verify.checks.judge import Judgement
from svm_verify.checks.placement import Mismatch, find_points
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.core.columns import Points
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, because
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.data import NOT_THE_DATA
from svm_verify.tolerances.causes import NEARLY

MISMATCH = "data.match"
# Support vectors lie among the rows, so the range of ten is not five times narrower by chance.
TELLING, NARROWER = 10, 5


class OtherData(InputError):
    """The model cannot be held to this data. `certify` reports that as inconclusive."""

    def __init__(self, observed: str, likely: str, *, is_about_vectors: bool = False) -> None:
        super().__init__(f"{NOT_THE_DATA}: {observed}; {likely}")
        finding = Finding(MISMATCH, Status.INCONCLUSIVE, f"{NOT_THE_DATA}: {observed}")
        self.finding = because(finding, Cause(Mistake.DATA, likely))
        self.is_about_vectors = is_about_vectors


def other_data_in(judgement: Judgement) -> OtherData | None:
    """Why the coefficients fit no rows, if they do not.

    That fails an audit, which knows the data. Here it is the data that is in doubt.
    """
    error, X, vectors = judgement.misplaced, judgement.task.X, judgement.evidence.vectors
    if error is None:
        return None
    if error.kind is Mismatch.ROW_OF_ANOTHER_CLASS:
        return OtherData(str(error), "the labels were changed or recoded")
    if error.points is None or vectors is None:
        return OtherData(str(error), "a subset of the training rows, or indices that start at 1")
    return OtherData(str(error), _why_unmatched(X, vectors, error.points), is_about_vectors=True)


def _why_unmatched(X: Rows, vectors: Rows, points: Points) -> str:
    missing, total = points.unmatched(), vectors.shape[0]
    if find_points(X, vectors, NEARLY).unmatched() == 0:
        return "they agree to a few digits only: the data or the model was saved with too few"
    if missing == 1 < total:
        return "a row is missing or changed, or that vector is damaged: is the file cut short?"
    if missing < total and _some_are_varied(X, points):
        return "a subset of the training rows, or another split of the same data"
    return (
        _added_column(X, vectors)
        or _other_scale(X, vectors)
        or "another split or data set, or features in another order or on another scale"
    )


def _some_are_varied(X: Rows, points: Points) -> bool:
    """Whether a matched row is more than zeros, which match under any scale."""
    return bool(abs(X[np.flatnonzero(points.of_row >= 0)]).sum() > 0)


def _added_column(X: Rows, vectors: Rows) -> str | None:
    """A LIBSVM model does not state its width, but it would use a feature that most rows have."""
    last = [X.shape[1] - 1]
    if dense(vectors[:, last]).any() or 2 * np.count_nonzero(dense(X[:, last])) <= X.shape[0]:
        return None
    return f"the model uses fewer than the data's {X.shape[1]} features: is a column added?"


def _other_scale(X: Rows, vectors: Rows) -> str | None:
    (low, high), (own_low, own_high) = _range(X), _range(vectors)
    span, own_span = high - low, own_high - own_low
    beyond = np.maximum(low - own_low, own_high - high)
    narrower = (span > NARROWER * own_span) & (own_span > 0) & (vectors.shape[0] >= TELLING)
    differs = (beyond > span / 2) | narrower
    if differs.sum() < ((span > 0) | (own_span > 0)).sum() / 3 or not differs.any():
        return None
    column = int(np.argmax(differs * (np.abs(low - own_low) + np.abs(high - own_high))))
    return (
        f"the features are scaled differently: feature {column + 1} spans "
        f"[{low[column]:.4g}, {high[column]:.4g}] in the data and "
        f"[{own_low[column]:.4g}, {own_high[column]:.4g}] in the model"
    )


def _range(rows: Rows) -> tuple[Floats, Floats]:
    return dense(rows.min(axis=0)), dense(rows.max(axis=0))
